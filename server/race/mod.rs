//! Checks a file: schedules its units, and races the branches on each.

mod result;

use std::sync::Arc;

pub use result::{UnitResult, Verdict};

use crate::harness::program::Program;
use crate::project::settings::Settings;
use crate::project::target::Target;

/// Which functions of a file to check.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only these, static helpers too. Names that the file does not define are left out. Empty means every entry.
    pub only: Vec<String>,
    /// These, and the units that reach them, go first.
    pub first: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The file is understood, and these are its units.
    Planned(Arc<Program>),
    /// The best answer so far for a unit. `is_final` marks the last one.
    Result { result: UnitResult, is_final: bool },
}

#[derive(Debug)]
pub struct Checked {
    pub program: Arc<Program>,
    /// One for each unit, in source order.
    pub results: Vec<UnitResult>,
}

/// Why nothing in a file could be checked.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CheckError {
    /// The compiler's first error.
    #[error("the code does not compile: {0}")]
    DoesNotCompile(String),
    /// The message says what to do.
    #[error("{0}")]
    Other(String),
}

/// Dropping the future cancels the check and kills its children.
pub async fn check(
    _target: Target,
    _selection: &Selection,
    _settings: Arc<Settings>,
    _on_event: &(dyn Fn(Event) + Send + Sync),
) -> Result<Checked, CheckError> {
    Err(CheckError::Other("not built yet".into()))
}
