//! Runs a tape on the real code and shrinks it. Only this module can construct a [`Finding`].

mod finding;

use std::time::Instant;

pub use finding::{FailureKind, Finding, Frame, Severity};

use crate::harness::scenario::Input;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::source::translation::Location;

/// The native builds of one program, shared by all its units.
#[derive(Debug)]
pub struct Replayer {}

#[derive(Debug)]
pub enum Replayed {
    /// The real code failed. The input is shrunk, and each finding is on another line or of another kind.
    Failed(Vec<Finding>),
    /// It did not, and this says what happened instead.
    Missed(String),
}

/// What one run did, for a proposer that learns from its misses.
#[derive(Debug)]
pub struct Account {
    /// How it ended, such as "the assumption at a.c:12 refused the input".
    pub ending: String,
    pub values_drawn: usize,
    /// The user's lines that ran, in the order in which each first did.
    pub lines: Vec<Location>,
    /// The variables that the watched line reads, when it was last reached.
    pub watched: Vec<Input>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReplayError(String);

impl Replayer {
    /// Runs the tape on the sanitized build, in a fresh process.
    pub async fn replay(
        &self,
        _unit: &Unit,
        _tape: &Tape,
        _deadline: Instant,
    ) -> Result<Replayed, ReplayError> {
        Err(ReplayError("not built yet".into()))
    }

    /// Runs the tape and tells how it went. `watch` is a line whose variables to read.
    pub async fn account(
        &self,
        _unit: &Unit,
        _tape: &Tape,
        _watch: Option<&Location>,
        _deadline: Instant,
    ) -> Result<Account, ReplayError> {
        Err(ReplayError("not built yet".into()))
    }

    /// Runs a few varied tapes, and returns a failure that one of them met.
    pub async fn spot_check(&self, _unit: &Unit, _deadline: Instant) -> Result<Replayed, ReplayError> {
        Err(ReplayError("not built yet".into()))
    }
}
