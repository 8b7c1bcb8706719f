//! A failure that was seen.

use std::ops::Deref;

use crate::harness::Term;
use crate::harness::scenario::{Input, Scenario};
use crate::harness::tape::Tape;
use crate::project::target::BuildName;
use crate::source::translation::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(into = "&str")]
pub enum FailureKind {
    Assertion,
    OutOfBounds,
    NullDereference,
    UseAfterFree,
    InvalidFree,
    DivisionByZero,
    SignedOverflow,
    InvalidShift,
    ReadOnlyWrite,
    Leak,
    Uninitialized,
    Hang,
}

impl From<FailureKind> for &'static str {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::Assertion => "assertion",
            FailureKind::OutOfBounds => "out-of-bounds",
            FailureKind::NullDereference => "null-dereference",
            FailureKind::UseAfterFree => "use-after-free",
            FailureKind::InvalidFree => "invalid-free",
            FailureKind::DivisionByZero => "division-by-zero",
            FailureKind::SignedOverflow => "signed-overflow",
            FailureKind::InvalidShift => "invalid-shift",
            FailureKind::ReadOnlyWrite => "read-only-write",
            FailureKind::Leak => "leak",
            FailureKind::Uninitialized => "uninitialized",
            FailureKind::Hang => "hang",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Hint,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: String,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub severity: Severity,
    pub location: Location,
    pub message: String,
    /// The user's functions that were running, innermost first.
    pub stack: Vec<Frame>,
    /// The variables that the failing line reads, as the run held them.
    pub observed: Vec<Input>,
    pub scenario: Scenario,
    /// The arguments of the last call that a `requires` could speak of.
    pub arguments: Vec<(String, Term)>,
    pub tape: Tape,
    /// In which build of the file, when it has several.
    pub build: Option<BuildName>,
    /// The tag of the harness's block that it went outside.
    pub(super) overran: Option<usize>,
}

impl Failure {
    /// The stack from the failing line outwards. A leak's whole stack may start further in, in a wrapper of `malloc`.
    pub fn frames_outwards(&self) -> &[Frame] {
        &self.stack[self.stack.iter().position(|frame| frame.location == self.location).unwrap_or(0)..]
    }
}

/// A [`Failure`] that replay saw. Others can read it, and cannot make or change one.
#[derive(Clone, Debug)]
pub struct Finding(pub(super) Box<Failure>);

impl Deref for Finding {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0
    }
}
