//! A machine that is in trouble: a broken tool, a small or read-only disk, or a kernel with no sandbox.
//! Also what a run leaves on it.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::Project;

pub const PATIENCE: Duration = Duration::from_secs(180);

/// Where disprove would find this tool.
pub fn installed(tool: &str) -> PathBuf {
    let own = dirs::data_dir().unwrap().join("disprove/bin").join(tool);
    let found = which::which(own).or_else(|_| which::which(tool));
    found.unwrap_or_else(|_| panic!("{tool} is missing. Run scripts/setup --dev"))
}

/// Makes the user's settings name a shell script as this tool. In it, `$REAL` is the real one.
pub fn replace_tool(project: &Project, tool: &str, script: &str) {
    let real = installed(tool);
    let path = beside(project, tool);
    let variables = format!("REAL='{}' PROJECT='{}'", real.display(), project.root().display());
    // Another test's child could inherit a file that we have open for writing, and then it would not run.
    let source = beside(project, "script");
    std::fs::write(&source, format!("#!/bin/sh\n{variables}\n{script}\n")).unwrap();
    assert!(Command::new("cp").args([&source, &path]).status().unwrap().success());
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    project.write("../config/disprove/config.toml", format!("tools.{tool} = {path:?}"));
}

/// A path outside the project that goes when the project does.
fn beside(project: &Project, name: &str) -> PathBuf {
    project.root().with_file_name(name)
}

/// `disprove`, started as `"$@"` by a script whose mounts nobody else sees. They bind root too, as modes do not.
pub fn with_own_mounts(project: &Project, script: &str) -> Command {
    let (plain, mut command) = (project.command(), Command::new("unshare"));
    command.args(["--map-root-user", "--mount", "sh", "-ec", script, "sh"]).arg(plain.get_program());
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.current_dir(project.root());
    command
}

/// `disprove`, in a project that cannot be written to.
pub fn read_only(project: &Project) -> Command {
    with_own_mounts(
        project,
        r#"mount --bind "$PWD" "$PWD"; mount -o remount,bind,ro "$PWD"; cd "$PWD"; exec "$@""#,
    )
}

/// `disprove`, on a kernel that answers as one without Landlock does.
pub fn without_landlock(project: &Project) -> Command {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let mut command = project.command();
    // SAFETY: the closure makes only async-signal-safe system calls, and owns the filter.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
    command
}

/// This project's `disprove` processes and their tools: each has its temporary folder under the project's.
pub fn processes_of(project: &Project) -> Vec<u32> {
    let temporary = project.temporary_folder();
    let mark = format!("TMPDIR={}", temporary.display());
    let ids =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|e| e.file_name().to_str()?.parse().ok());
    ids.filter(|id: &u32| {
        // Checked code has no environment.
        std::fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|folder| folder.starts_with(&temporary)) || {
            let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|variable| variable.starts_with(mark.as_bytes()))
        }
    })
    .collect()
}

pub fn scratch_of(project: &Project) -> Vec<PathBuf> {
    project.temporary_folder().read_dir().unwrap().flatten().map(|entry| entry.path()).collect()
}

pub fn assert_nothing_is_left(project: &Project) {
    eventually("every process ends", || processes_of(project).is_empty());
    assert_eq!(scratch_of(project), [] as [PathBuf; 0], "scratch files are left");
}

pub fn eventually(awaited: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "it never happened that {awaited}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
