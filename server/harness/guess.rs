//! The parts of a plan that rest on no evidence. A failure that needs one is a hint, which names it.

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
    /// Any too, but an assert on a field has only refused the guess, and is no finding.
    State,
    /// Those that a zero explains: a NULL pointer, a division or an assertion.
    Zeros,
    /// Those in the entry itself.
    OwnLines,
    /// Those that go outside the block with this guess's tag. If there are sites, one of them must not be zero.
    Overrun(#[serde(skip)] Vec<u32>),
    /// Those that go away when the values at these sites change.
    Values(#[serde(skip)] Vec<u32>),
    /// Those that need at least this many bits to be set at this site.
    Bits(u32, #[serde(skip)] u32),
}
