//! One running fork server for one unit, in the sandbox.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::ReplayError;
use super::build::{Executable, Flavour};
use super::examination::Examination;
use super::exchange::{Batch, Exchange, Mode, Reply, Request};
use crate::project::settings::Settings;
use crate::tools::process::{self, Child, Limits};
use crate::tools::sandbox;

const MOST_RESIDENT_MB: u64 = 2048;
/// Many programs keep large arrays on the stack.
const STACK_BYTES: u64 = 256 << 20;
pub const CUT_SHORT: &str = "a run did not end in time, or went over the limit of 2 GiB of memory";
const WATCH_PERIOD: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Session {
    executable: Arc<Executable>,
    settings: Arc<Settings>,
    unit: usize,
    limits: Limits,
    /// Started on demand, and again after a run that had to be killed.
    server: Option<Child>,
    /// The mode of the last request, which tells what the server's child is doing.
    last_mode: Option<Mode>,
    pub exchange: Exchange,
    pub(super) examination: Examination,
    folder: tempfile::TempDir,
}

impl Session {
    pub(super) fn new(
        executable: Arc<Executable>,
        settings: Arc<Settings>,
        unit: usize,
        deadline: Instant,
    ) -> Result<Self, ReplayError> {
        let make = || {
            let folder = tempfile::tempdir_in(executable.path.parent().unwrap_or(&executable.path))?;
            let examination = Examination::create(folder.path(), executable.kinds.as_deref())?;
            Ok((Exchange::create(folder.path())?, examination, folder))
        };
        let (exchange, examination, folder) = make().inspect_err(|error| executable.note_error(error))?;
        let memory_mb = (executable.flavour == Flavour::Fast).then_some(MOST_RESIDENT_MB);
        let limits = Limits { memory_mb, ..settings.limits(deadline) };
        Ok(Self {
            executable,
            settings,
            unit,
            limits,
            server: None,
            last_mode: None,
            exchange,
            examination,
            folder,
        })
    }

    /// Where the checked code runs.
    pub(super) fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    pub(super) fn executable(&self) -> Arc<Executable> {
        self.executable.clone()
    }

    /// One use of an unset value may end every run, and so hide all other failures.
    pub fn go_past_unset_values(&mut self) -> Result<(), ReplayError> {
        Ok(self.examination.go_past_unset_values()?)
    }

    /// Gives the other branches more of the processor from now on.
    pub fn lower_priority(&mut self, niceness: i32) {
        self.limits.niceness += niceness;
        self.server = None;
    }

    fn start(&self) -> Result<Child, ReplayError> {
        let mut command = process::command(&self.executable.path, self.folder.path());
        command.env_clear().stdin(Stdio::piped());
        process::set_stack_size(&mut command, STACK_BYTES);
        match sandbox::unavailable() {
            None => sandbox::confine(
                &mut command,
                &self.executable.path,
                self.executable.libraries.as_deref(),
                self.folder.path(),
            )?,
            Some(_) if self.settings.allow_unsandboxed => {}
            Some(reason) => return Err(ReplayError::NoSandbox(reason)),
        }
        Child::spawn(command, self.limits).map_err(|error| ReplayError::Other(error.into()))
    }

    /// Starts a batch. `None` means that it took longer than `patience` or too much memory, and was killed.
    pub async fn run(
        &mut self,
        request: Request,
        batch: &Batch,
        patience: Duration,
    ) -> Result<Option<Reply>, ReplayError> {
        self.start_batch(request, batch, patience)
            .await
            .inspect_err(|error| self.executable.note_error(error))
    }

    async fn start_batch(
        &mut self,
        request: Request,
        batch: &Batch,
        patience: Duration,
    ) -> Result<Option<Reply>, ReplayError> {
        if self.server.is_none() {
            self.server = Some(self.start()?);
            self.last_mode = None;
        }
        match self.last_mode.replace(request.mode) {
            Some(Mode::Inspect) => self.send().await,
            Some(_) if request.mode == Mode::Inspect => {
                self.exchange.ask(self.unit, false, request, &Batch::default())?;
                if self.resume(patience).await?.is_none() {
                    return Ok(None);
                }
            }
            _ => {}
        }
        self.exchange.ask(self.unit, self.settings.malloc_may_fail, request, batch)?;
        let reply = self.resume(patience).await?;
        // A child that died is not there to be released.
        if request.mode == Mode::Inspect && reply.is_some_and(|reply| reply.ending == super::Ending::Crashed)
        {
            self.server = None;
        }
        Ok(reply)
    }

    /// A server that has gone is noticed when its reply is read.
    async fn send(&mut self) {
        if let Some(requests) = self.server.as_mut().and_then(|server| server.inner.stdin.as_mut()) {
            _ = requests.write_all(&[0]).await;
        }
    }

    /// Goes on with the rest of the batch.
    pub async fn resume(&mut self, patience: Duration) -> Result<Option<Reply>, ReplayError> {
        self.send().await;
        let stopped = || ReplayError::Stopped(String::new());
        // Held outside `self`, so that a caller who stops waiting takes the server down.
        let mut server = self.server.take().ok_or_else(stopped)?;
        let give_up = self.limits.deadline.min(Instant::now() + patience);
        loop {
            let replies = server.inner.stdout.as_mut().ok_or_else(stopped)?;
            match tokio::time::timeout(WATCH_PERIOD, replies.read_u8()).await {
                Ok(Ok(_)) => break,
                Ok(Err(_)) => return Err(ReplayError::Stopped(last_words(server).await)),
                Err(_) if Instant::now() >= give_up || server.resident_mb() > MOST_RESIDENT_MB => {
                    return Ok(None);
                }
                Err(_) => {}
            }
        }
        self.server = Some(server);
        self.executable.note_run();
        Ok(Some(self.exchange.reply()?))
    }

    /// The memory of a run that waits to be inspected.
    pub(super) fn memory(&self) -> Memory {
        let child = self.server.as_ref().and_then(|server| server.children().pop());
        Memory(child.and_then(|child| File::open(format!("/proc/{child}/mem")).ok()))
    }
}

/// Why a server did not start. The runtime closes standard error at once, so only the loader and the sanitizer write there.
async fn last_words(mut server: Child) -> String {
    let mut said = Vec::new();
    if let Some(stream) = server.inner.stderr.take() {
        _ = tokio::time::timeout(Duration::from_secs(1), stream.take(1000).read_to_end(&mut said)).await;
    }
    let said = String::from_utf8_lossy(&said);
    // The sanitizer starts a line with its process's id, which would make one cause read as many.
    let lines = said.lines().take(2).map(|line| line.rsplit("==").next().unwrap_or(line));
    lines.map(|line| format!(". {}", line.trim_end_matches('.'))).collect()
}

pub(super) struct Memory(Option<File>);

impl Memory {
    /// A little-endian number of up to 8 bytes.
    pub fn read(&self, address: u64, bytes: u64) -> Option<u64> {
        let mut word = [0; 8];
        self.0.as_ref()?.read_exact_at(word.get_mut(..bytes as usize)?, address).ok()?;
        Some(u64::from_le_bytes(word))
    }
}
