//! CBMC's command lines. Every choice is explicit, because the defaults change between versions.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub is_32_bit: bool,
    /// How many bits of a pointer number its object.
    pub object_bits: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Solver {
    #[default]
    BuiltIn,
    /// A SAT solver such as CaDiCaL. It starts afresh after each property that fails.
    External(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Each loop's body runs at most one time fewer than this.
    pub bound: u32,
    /// Check only the properties with these ids, and no unwinding assertion. Empty means all of both.
    pub only: Vec<String>,
    /// Leave out the runs that go past the bound, with no unwinding assertion. No proof can follow.
    pub cuts_loops: bool,
    /// Give a trace for each property that fails.
    pub traces: bool,
    /// Give true values also to the inputs that no property depends on. It is slower.
    pub unsliced: bool,
    pub solver: Solver,
}

impl Query {
    /// The status of every property and unwinding assertion.
    pub fn at(bound: u32) -> Self {
        Self { bound, ..Self::default() }
    }

    /// Whether no property is left out.
    pub fn is_whole(&self) -> bool {
        self.only.is_empty() && !self.cuts_loops
    }

    pub(super) fn arguments(&self) -> Vec<OsString> {
        // CBMC reads a bound of 0 as none.
        let mut flags = words(&["--unwind", &self.bound.max(1).to_string()]);
        // Without unwinding assertions, too low a bound passes a faulty program.
        flags.push(
            if self.is_whole() { "--unwinding-assertions" } else { "--no-unwinding-assertions" }.into(),
        );
        flags.extend(self.only.iter().flat_map(|id| words(&["--property", id])));
        flags.extend(self.traces.then(|| "--trace".into()));
        flags.extend((!self.unsliced).then(|| "--slice-formula".into()));
        match &self.solver {
            Solver::BuiltIn => {}
            Solver::External(path) => flags.extend(["--external-sat-solver".into(), path.into()]),
        }
        flags
    }
}

fn words(words: &[&str]) -> Vec<OsString> {
    words.iter().map(OsString::from).collect()
}

/// The output stays plain text: as JSON, every failed property comes with its whole trace.
pub(super) fn always(machine: Machine) -> Vec<OsString> {
    words(&[
        "--no-standard-checks",
        "--no-malloc-may-fail",
        "--object-bits",
        &machine.object_bits.to_string(),
    ])
}

pub(super) fn front_end(source: &str, machine: Machine) -> Vec<OsString> {
    // Dropping what is unused also drops its properties, which would be listed as holding.
    let mut flags = words(&[source, "--drop-unused-functions"]);
    flags.extend(machine.is_32_bit.then(|| "--32".into()));
    flags
}

/// This does the work of `goto-cc`, without a second program to find.
pub(super) fn export(binary: &OsStr) -> Vec<OsString> {
    vec!["--export-symex-ready-goto".into(), binary.into()]
}
