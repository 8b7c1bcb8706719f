//! A unit: one entry function with its harness.

use crate::source::translation::Location;

#[derive(Debug)]
pub struct Unit {
    pub function: String,
    /// Where the function's name stands.
    pub location: Location,
    /// Its harness is the C function `void __disprove_unit_<index>(void)`.
    pub index: usize,
    /// Why it cannot be checked, and what to do about it. Such a unit has no harness.
    pub skipped: Option<String>,
    /// Each rule that narrowed its inputs.
    pub assumptions: Vec<String>,
    /// Each limit that the harness put on sizes or calls. With any, nothing can be proved.
    pub caps: Vec<String>,
    /// The undefined functions and variables that it may reach. With any, nothing can be proved.
    pub stubs: Vec<String>,
    /// What the harness draws before the call, in order and in words, for a proposer that reads.
    pub tape_layout: Vec<String>,
}

impl Unit {
    pub fn harness_name(&self) -> String {
        format!("__disprove_unit_{}", self.index)
    }
}
