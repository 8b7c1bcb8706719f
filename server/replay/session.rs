//! One running fork server for one unit, in the sandbox.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::ReplayError;
use super::build::{Executable, Flavour};
use super::exchange::{Batch, Exchange, Mode, Reply, Request};
use crate::project::settings::Settings;
use crate::tools::process::{self, Child, Limits};
use crate::tools::sandbox;

const MOST_RESIDENT_MB: u64 = 2048;
/// Many programs keep large arrays on the stack.
const STACK_BYTES: u64 = 256 << 20;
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
    folder: tempfile::TempDir,
}

impl Session {
    pub(super) fn new(
        executable: Arc<Executable>,
        settings: Arc<Settings>,
        unit: usize,
        deadline: Instant,
    ) -> Result<Self, ReplayError> {
        let folder = tempfile::tempdir_in(executable.path.parent().unwrap_or(&executable.path))?;
        let exchange = Exchange::create(folder.path())?;
        let memory_mb = (executable.flavour == Flavour::Fast).then_some(MOST_RESIDENT_MB);
        let limits = Limits { memory_mb, ..settings.limits(deadline) };
        Ok(Self { executable, settings, unit, limits, server: None, last_mode: None, exchange, folder })
    }

    pub(super) fn executable(&self) -> Arc<Executable> {
        self.executable.clone()
    }

    /// Gives the other branches more of the processor from now on.
    pub fn lower_priority(&mut self, niceness: i32) {
        self.limits.niceness += niceness;
        self.server = None;
    }

    fn start(&self) -> Result<Child, ReplayError> {
        let mut command = process::command(&self.executable.path, self.folder.path());
        command.env_clear().stdin(Stdio::piped()).stderr(Stdio::null());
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
        Child::spawn(command, self.limits).map_err(|error| ReplayError::Other(error.to_string()))
    }

    /// Starts a batch. `None` means that it took longer than `patience` or too much memory, and was killed.
    pub async fn run(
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
            Some(Mode::Inspect) => self.send().await?,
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

    async fn send(&mut self) -> Result<(), ReplayError> {
        let requests = self
            .server
            .as_mut()
            .and_then(|server| server.inner.stdin.as_mut())
            .ok_or(ReplayError::Stopped)?;
        requests.write_all(&[0]).await.map_err(|_| ReplayError::Stopped)
    }

    /// Goes on with the rest of the batch.
    pub async fn resume(&mut self, patience: Duration) -> Result<Option<Reply>, ReplayError> {
        self.send().await?;
        // Held outside `self`, so that a caller who stops waiting takes the server down.
        let mut server = self.server.take().ok_or(ReplayError::Stopped)?;
        let give_up = self.limits.deadline.min(Instant::now() + patience);
        loop {
            let replies = server.inner.stdout.as_mut().ok_or(ReplayError::Stopped)?;
            match tokio::time::timeout(WATCH_PERIOD, replies.read_u8()).await {
                Ok(Ok(_)) => break,
                Ok(Err(_)) => return Err(ReplayError::Stopped),
                Err(_) if Instant::now() >= give_up || server.resident_mb() > MOST_RESIDENT_MB => {
                    return Ok(None);
                }
                Err(_) => {}
            }
        }
        self.server = Some(server);
        Ok(Some(self.exchange.reply()?))
    }

    /// The memory of a run that waits to be inspected.
    pub(super) fn memory(&self) -> Memory {
        let child = self.server.as_ref().and_then(|server| server.children().pop());
        Memory(child.and_then(|child| File::open(format!("/proc/{child}/mem")).ok()))
    }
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
