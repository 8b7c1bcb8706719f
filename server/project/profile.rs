//! All that differs between ordinary C and an SV-COMP task. Loading a file chooses the profile, and other code
//! reads the field that it needs, never which profile it has.

use std::time::Duration;

#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    /// Every kind of fault is a failure. If not, only a call of `reach_error()` is, and signed arithmetic wraps.
    pub checks_safety: bool,
    /// The first error is the only one, so nothing is gained by looking elsewhere.
    pub has_one_failure: bool,
    /// `main` is the only unit. It has all the time to itself, and is not skipped for what it touches.
    pub checks_only_main: bool,
    /// Contracts, opening asserts and `disprove: ignore` comments count.
    pub follows_annotations: bool,
    /// Places are reported where line markers say, and not as lines of the file itself.
    pub follows_line_markers: bool,
    /// The program says which inputs are legal, so only a stub can make a failure a hint.
    pub states_its_inputs: bool,
    /// The time limit is for the whole command, so reading and building are part of the race.
    pub budget_covers_builds: bool,
    /// The search gets a second build with coverage alone, and the sanitized one only replays.
    pub searches_unsanitized: bool,
    /// In bytes. A longer text gets no debug information for its variables, which is slow to build.
    pub largest_fully_described: usize,
    /// For making one failing input small.
    pub longest_shrinking: Duration,
}

impl Profile {
    pub const ORDINARY: &Self = &Self {
        checks_safety: true,
        has_one_failure: false,
        checks_only_main: false,
        follows_annotations: true,
        follows_line_markers: true,
        states_its_inputs: false,
        budget_covers_builds: false,
        searches_unsanitized: false,
        largest_fully_described: usize::MAX,
        longest_shrinking: Duration::from_secs(1),
    };

    /// The property `unreach-call`.
    pub const TASK: &Self = &Self {
        checks_safety: false,
        has_one_failure: true,
        checks_only_main: true,
        follows_annotations: false,
        follows_line_markers: false,
        states_its_inputs: true,
        budget_covers_builds: true,
        searches_unsanitized: true,
        largest_fully_described: 100_000,
        longest_shrinking: Duration::from_millis(20),
    };
}
