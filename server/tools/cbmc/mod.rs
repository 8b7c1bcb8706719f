//! CBMC: load some C once, then ask about it at any bound.

mod command;
mod output;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use command::{Machine, Query, Solver};
pub use output::{Class, Input, Property, Report, Status};

use super::process::{self, Limits, Output, RunError};
use crate::reason::{Code, Reason};

/// Why CBMC gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("CBMC is not installed; `disprove doctor` shows how to get it")]
    Missing,
    #[error("CBMC {0} is too old, as 6 or later is needed; `disprove doctor` shows how to get it")]
    TooOld(String),
    #[error("CBMC cannot read this code: {0}")]
    Rejected(String),
    #[error("CBMC ran out of time")]
    Timeout,
    #[error("CBMC ran out of memory")]
    OutOfMemory,
    #[error("CBMC gave up: {0}")]
    GaveUp(String),
    #[error("CBMC gave up: it ended with {0} and no result")]
    Killed(std::process::ExitStatus),
    #[error("CBMC's files could not be written: {0}")]
    Scratch(#[from] std::io::Error),
    #[error(transparent)]
    Run(RunError),
}

impl From<RunError> for NoAnswer {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Timeout { .. } => Self::Timeout,
            other => Self::Run(other),
        }
    }
}

impl From<NoAnswer> for Reason {
    fn from(why: NoAnswer) -> Self {
        let code = match why {
            NoAnswer::Missing | NoAnswer::TooOld(_) => Code::MissingTool,
            NoAnswer::Rejected(_) | NoAnswer::GaveUp(_) => Code::ToolFailed,
            NoAnswer::Timeout | NoAnswer::OutOfMemory => Code::OutOfBudget,
            NoAnswer::Killed(_) | NoAnswer::Scratch(_) => Code::Mishap,
            NoAnswer::Run(error) => return error.into(),
        };
        Self::new(code, why)
    }
}

/// Some C with a `main`, ready for queries.
#[derive(Debug)]
pub struct LoadedProgram {
    cbmc: PathBuf,
    machine: Machine,
    folder: tempfile::TempDir,
    /// The arguments that name the program.
    input: Vec<OsString>,
    warnings: Vec<String>,
}

impl LoadedProgram {
    /// `text` is preprocessed. This starts no process.
    pub fn new(cbmc: &Path, text: &str, machine: Machine, scratch: &Path) -> Result<Self, NoAnswer> {
        const SOURCE: &str = "program.i";
        let folder = tempfile::tempdir_in(scratch)?;
        std::fs::write(folder.path().join(SOURCE), text)?;
        tracing::trace!("CBMC gets:\n{text}");
        Ok(Self {
            cbmc: cbmc.to_owned(),
            machine,
            folder,
            input: command::front_end(SOURCE, machine),
            warnings: Vec::new(),
        })
    }

    pub async fn check(&self, query: &Query, limits: Limits) -> Result<Report, NoAnswer> {
        let output = self.run(query.arguments(), limits).await?;
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let mut report = output::report(&stdout, output.status.code())
            .ok_or_else(|| output::why_no_answer(&stdout, &stderr, output.status))?;
        report.warnings = [self.warnings.clone(), output::warnings(&stderr)].concat();
        Ok(report)
    }

    /// Parses the C once and for all. It pays from the second query on.
    pub async fn compiled(mut self, limits: Limits) -> Result<Self, NoAnswer> {
        let binary = OsString::from("program.goto");
        let output = self.run(command::export(&binary), limits).await?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(output::why_no_answer(
                &String::from_utf8_lossy(&output.stdout),
                &stderr,
                output.status,
            ));
        }
        // CBMC does not notice a full disk, and would later call its own file unreadable.
        tempfile::tempfile_in(self.folder.path())?.write_all(&[0])?;
        self.warnings.extend(output::warnings(&stderr));
        self.input = vec![binary];
        Ok(self)
    }

    async fn run(&self, flags: Vec<OsString>, limits: Limits) -> Result<Output, NoAnswer> {
        let mut command = process::command(&self.cbmc, self.folder.path());
        command.args(&self.input).args(command::always(self.machine)).args(flags);
        let started = std::time::Instant::now();
        let arguments: Vec<_> = command.as_std().get_args().map(ToOwned::to_owned).collect();
        let output = process::run(command, limits).await?;
        tracing::debug!("cbmc took {:.2?} for {}", started.elapsed(), arguments.join(" ".as_ref()).display());
        match output::old_version(&output.stdout) {
            Some(version) => Err(NoAnswer::TooOld(version)),
            None => Ok(output),
        }
    }
}
