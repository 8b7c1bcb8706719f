//! The one way to start a child: in its own process group, with limits, killed on drop.
//!
//! Cancelling work means dropping its future.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Instant;

use tokio::io::{AsyncRead, AsyncReadExt};
pub use tokio::process::Command;

use crate::reason::{Code, Reason};

/// Children get these variables and no others, so no secret of ours can reach them.
const INHERITED_VARIABLES: [&str; 6] =
    ["PATH", "HOME", "LD_LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH"];

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deadline: Instant,
    /// Address space. `None` is for sanitized programs, which reserve terabytes: their caller
    /// watches [`Child::resident_mb`] instead.
    pub memory_mb: Option<u64>,
    /// For standard output and standard error, each.
    pub output_bytes: u64,
    /// Added to our own niceness.
    pub niceness: i32,
    /// How many cores it may use. All children with a cap share the same ones.
    pub cores: Option<usize>,
}

impl Limits {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, memory_mb: Some(4096), output_bytes: 256 << 20, niceness: 0, cores: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{program} could not be started: {source}")]
    Start { program: String, source: io::Error },
    #[error("{program} ran out of time")]
    Timeout { program: String },
    #[error("{program} printed too much")]
    TooMuchOutput { program: String },
    /// It failed for a reason that is not in the user's code.
    #[error("{program} broke down: {how}")]
    BrokeDown { program: String, how: String },
    #[error("the temporary folder is full ({0}). Make room, or set TMPDIR to another folder")]
    NoRoom(&'static str),
    #[error("lost contact with {program}: {source}")]
    Io { program: String, source: io::Error },
}

impl From<RunError> for Reason {
    fn from(error: RunError) -> Self {
        let code = match error {
            RunError::Timeout { .. } => Code::OutOfBudget,
            RunError::TooMuchOutput { .. } => Code::ToolFailed,
            RunError::Start { .. }
            | RunError::BrokeDown { .. }
            | RunError::NoRoom(_)
            | RunError::Io { .. } => Code::Mishap,
        };
        Self::new(code, error)
    }
}

/// Whether the system or a person ended the child, and not a fault of its own.
pub fn was_killed(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;
    matches!(status.signal(), Some(libc::SIGKILL | libc::SIGTERM | libc::SIGBUS | libc::SIGXFSZ))
}

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A command with a clean environment, whose working and temporary files go to `scratch`.
pub fn command(program: impl AsRef<OsStr>, scratch: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(scratch).env("TMPDIR", scratch).env("LC_ALL", "C");
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs a command to its end and collects what it printed.
pub async fn run(mut command: Command, limits: Limits) -> Result<Output, RunError> {
    let program = name_of(&command);
    let lost = |source| RunError::Io { program: program.clone(), source };
    let lifeline = Lifeline::pass_to(&mut command).map_err(lost)?;
    let mut child = Child::spawn(command, limits)?;
    let _held = lifeline.tie(child.group);
    let capped = async |stream: Option<Box<dyn AsyncRead + Send + Unpin>>| {
        let mut bytes = Vec::new();
        if let Some(stream) = stream {
            stream.take(limits.output_bytes + 1).read_to_end(&mut bytes).await.map_err(lost)?;
        }
        if bytes.len() as u64 > limits.output_bytes {
            return Err(RunError::TooMuchOutput { program: program.clone() });
        }
        Ok(bytes)
    };
    let stdout = capped(child.inner.stdout.take().map(|stream| Box::new(stream) as _));
    let stderr = capped(child.inner.stderr.take().map(|stream| Box::new(stream) as _));
    let finish = async {
        let (stdout, stderr) = tokio::try_join!(stdout, stderr)?;
        let status = child.inner.wait().await.map_err(lost)?;
        Ok(Output { status, stdout, stderr })
    };
    tokio::time::timeout_at(limits.deadline.into(), finish)
        .await
        .unwrap_or_else(|_| Err(RunError::Timeout { program: program.clone() }))
}

fn name_of(command: &Command) -> String {
    Path::new(command.as_std().get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A pipe that a child and its descendants inherit. When our end closes, even because we were killed outright,
/// the kernel kills their process group. A death signal would reach only the child, and leave its `cc1` running.
struct Lifeline {
    theirs: PipeReader,
    ours: PipeWriter,
}

impl Lifeline {
    fn pass_to(command: &mut Command) -> io::Result<Self> {
        let (theirs, ours) = io::pipe()?;
        let inherited = theirs.as_raw_fd();
        // SAFETY: the closure makes one async-signal-safe system call.
        unsafe {
            command.pre_exec(move || {
                libc::fcntl(inherited, libc::F_SETFD, 0);
                Ok(())
            });
        }
        Ok(Self { theirs, ours })
    }

    /// Returns our end.
    fn tie(self, group: libc::pid_t) -> PipeWriter {
        const F_SETSIG: libc::c_int = 10;
        let theirs = self.theirs.as_raw_fd();
        // SAFETY: plain system calls, on a pipe that is still open.
        unsafe {
            libc::fcntl(theirs, libc::F_SETOWN, -group);
            libc::fcntl(theirs, F_SETSIG, libc::SIGKILL);
            libc::fcntl(theirs, libc::F_SETFL, libc::O_ASYNC | libc::O_NONBLOCK);
        }
        self.ours
    }
}

/// A running child. Dropping it kills the child and all that it started.
#[derive(Debug)]
pub struct Child {
    pub inner: tokio::process::Child,
    group: libc::pid_t,
}

impl Child {
    /// Call this from async code, not a blocking thread: the child dies with the thread that starts it.
    pub fn spawn(mut command: Command, limits: Limits) -> Result<Self, RunError> {
        let program = name_of(&command);
        // This ends a busy child even while we are suspended.
        let cpu_seconds = limits.deadline.saturating_duration_since(Instant::now()).as_secs() + 2;
        let cores = limits.cores.and_then(last_cores);
        command.process_group(0).kill_on_drop(true);
        // SAFETY: the closure makes only async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::nice(limits.niceness);
                if let Some(cores) = &cores {
                    libc::sched_setaffinity(0, size_of_val(cores), cores);
                }
                set_limit(libc::RLIMIT_CORE as _, 0);
                set_limit(libc::RLIMIT_CPU as _, cpu_seconds);
                if let Some(megabytes) = limits.memory_mb {
                    set_limit(libc::RLIMIT_AS as _, megabytes << 20);
                }
                Ok(())
            });
        }
        match command.spawn() {
            Ok(inner) => {
                let group = inner.id().map_or(0, |id| id as libc::pid_t);
                Ok(Self { inner, group })
            }
            Err(source) => Err(RunError::Start { program, source }),
        }
    }

    /// The ids of the child's own children.
    pub fn children(&self) -> Vec<libc::pid_t> {
        let list = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.group));
        list.unwrap_or_default().split_whitespace().filter_map(|id| id.parse().ok()).collect()
    }

    /// The memory that the child and its own children occupy.
    pub fn resident_mb(&self) -> u64 {
        let pages = |id| {
            std::fs::read_to_string(format!("/proc/{id}/statm")).ok()?.split(' ').nth(1)?.parse::<u64>().ok()
        };
        self.children().into_iter().chain([self.group]).filter_map(pages).sum::<u64>() / 256
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.group > 0 {
            // SAFETY: a plain system call, on the group that we made.
            unsafe { libc::killpg(self.group, libc::SIGKILL) };
        }
    }
}

/// The last `count` of the cores that we may use.
fn last_cores(count: usize) -> Option<libc::cpu_set_t> {
    // SAFETY: all zeros is the empty set, and each index is within the set's size.
    unsafe {
        let (mut allowed, mut chosen) = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut allowed) != 0 {
            return None;
        }
        let cores = (0..libc::CPU_SETSIZE as usize).rev().filter(|&core| libc::CPU_ISSET(core, &allowed));
        cores.take(count).for_each(|core| libc::CPU_SET(core, &mut chosen));
        Some(chosen)
    }
}

/// For a thread of our own that computes for long. On Linux, each thread has its own niceness.
pub fn lower_thread_priority(niceness: i32) {
    // SAFETY: a plain system call.
    unsafe { libc::nice(niceness) };
}

pub fn set_stack_size(command: &mut Command, bytes: u64) {
    // SAFETY: the closure makes one async-signal-safe system call.
    unsafe {
        command.pre_exec(move || {
            set_limit(libc::RLIMIT_STACK as _, bytes);
            Ok(())
        });
    }
}

/// Lowers a resource limit. It stays as it is when the hard limit is lower already.
pub(super) fn set_limit(resource: libc::c_int, value: u64) {
    let limit = libc::rlimit { rlim_cur: value, rlim_max: value };
    // SAFETY: `limit` outlives the call.
    unsafe { libc::setrlimit(resource as _, &limit) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn shell(script: &str, folder: &Path) -> Command {
        let mut command = command("sh", folder);
        command.args(["-c", script]);
        command
    }

    fn limits(milliseconds: u64) -> Limits {
        Limits::until(Instant::now() + Duration::from_millis(milliseconds))
    }

    #[tokio::test]
    async fn a_deadline_kills_the_whole_tree() {
        let folder = tempfile::tempdir().unwrap();
        let result = run(shell("sleep 60 & echo $! > pid; wait", folder.path()), limits(1000)).await;
        assert!(matches!(result, Err(RunError::Timeout { .. })));
        let id = std::fs::read_to_string(folder.path().join("pid")).unwrap();
        let alive =
            || std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|s| !s.contains(") Z"));
        for _ in 0..100 {
            if alive() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        assert!(!alive());
    }

    #[tokio::test]
    async fn a_cap_on_cores_reaches_grandchildren() {
        let folder = tempfile::tempdir().unwrap();
        let output =
            run(shell("nproc; true", folder.path()), Limits { cores: Some(1), ..limits(30_000) }).await;
        assert_eq!(output.unwrap().stdout, b"1\n");
    }

    #[tokio::test]
    async fn endless_output_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let result = run(shell("yes", folder.path()), Limits { output_bytes: 1000, ..limits(30_000) }).await;
        assert!(matches!(result, Err(RunError::TooMuchOutput { .. })));
    }

    #[tokio::test]
    async fn children_do_not_inherit_our_environment() {
        let folder = tempfile::tempdir().unwrap();
        let output = run(shell("env", folder.path()), limits(30_000)).await.unwrap();
        assert!(!String::from_utf8_lossy(&output.stdout).contains("CARGO"));
    }
}
