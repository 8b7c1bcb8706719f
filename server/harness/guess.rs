//! The parts of a plan that rest on no evidence. A failure that needs one is a hint, which names it.

use std::ops::RangeInclusive;

use serde::Serialize;

/// The tag of a block that the code only borrows. Any other tag is the position of a guess.
pub const BORROWED: usize = 0xfffe;

#[derive(Clone, Debug, Serialize)]
pub struct Guess {
    /// What would make a failure real, as the end of "if".
    pub condition: String,
    pub scope: Scope,
}

/// Which failures need a guess. Sites are left out of the cache's key, since they depend on the other units.
#[derive(Clone, Debug, Serialize)]
pub enum Scope {
    Any,
    /// Any too. One that needs a made-up pointer, an assert on a field or the numbers at these sites is no finding.
    State(#[serde(skip)] Vec<u32>),
    /// Those that a zero explains: a NULL pointer, a division or an assertion.
    Zeros,
    /// Those in the entry itself.
    OwnLines,
    /// Those that go outside the block with this guess's tag. If there are sites, one of them must not be zero.
    Overrun(#[serde(skip)] Vec<u32>),
    /// Those that go away when the values at these sites change.
    Values(#[serde(skip)] Vec<u32>),
    /// Those that need the number at this site to be 0, and not 1.
    Zero(#[serde(skip)] u32),
    /// Those that need at least this many bits to be set at this site.
    Bits(u32, #[serde(skip)] u32),
    /// Those outside any object that need the number at this site to be below zero.
    Negative(#[serde(skip)] u32),
    /// Those outside an object that need the number at this site not to be 0.
    Index(#[serde(skip)] u32),
    /// Those that go through any NULL pointer.
    AnyNull,
    /// Those on a line that goes through this variable while it is NULL.
    Null(String),
    /// Those that need the values at these sites to differ from each other.
    Varying(#[serde(skip)] Vec<u32>),
    /// Those of a run that gave this guess's tag to no block, as a marked call does.
    Marked,
    /// Those that need this draw at this site.
    Drawn(#[serde(skip)] u32, u64),
    /// Those in which the number at the first site is negative, or above that at the second.
    Beyond(#[serde(skip)] u32, #[serde(skip)] u32),
    HandedOn(Precondition),
}

/// An opening assert of a callee, at one call.
#[derive(Clone, Debug, Serialize)]
pub struct Precondition {
    pub callee: String,
    pub written: String,
    /// How many frames there are from the entry to the call.
    pub depth: usize,
    #[serde(skip)]
    pub lines: RangeInclusive<u32>,
}
