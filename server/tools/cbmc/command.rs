//! CBMC's command lines and input. Every choice is explicit, because the defaults change between versions.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What the compiler's flags make of C, as far as CBMC can follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    pub is_32_bit: bool,
    pub char_is_unsigned: bool,
}

impl Dialect {
    /// A pointer is an object's number and an offset. The default of 8 bits allows only 256 objects.
    fn object_bits(self) -> u32 {
        if self.is_32_bit { 11 } else { 16 }
    }

    /// The most bytes that a pointer's signed offset can span.
    pub fn largest_object(self) -> u64 {
        let width = if self.is_32_bit { 32 } else { 64 };
        (1 << (width - self.object_bits() - 1)) - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Bounds,
    Pointer,
    DivisionByZero,
    SignedOverflow,
    Shift,
    /// Every narrowing conversion, most of which are well defined.
    Conversion,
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

    pub(super) fn arguments(&self) -> Vec<OsString> {
        // CBMC reads a bound of 0 as none.
        let mut flags = words(&["--unwind", &self.bound.max(1).to_string()]);
        // Without unwinding assertions, too low a bound passes a faulty program.
        flags.push(
            if self.only.is_empty() { "--unwinding-assertions" } else { "--no-unwinding-assertions" }.into(),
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
pub(super) fn always(dialect: Dialect) -> Vec<OsString> {
    let object_bits = dialect.object_bits().to_string();
    // Our own `malloc` decides whether it fails.
    words(&["--no-standard-checks", "--no-malloc-may-fail", "--object-bits", &object_bits])
}

pub(super) fn front_end(entry: &str, dialect: Dialect) -> Vec<OsString> {
    // Dropping what is unused also drops its properties, which would be listed as holding.
    let mut flags = words(&["--function", entry, "--drop-unused-functions"]);
    flags.extend(dialect.is_32_bit.then(|| "--32".into()));
    flags.extend(dialect.char_is_unsigned.then(|| "--unsigned-char".into()));
    flags
}

pub(super) fn asserted(checks: &[Check]) -> Vec<OsString> {
    let flag = |check: &Check| match check {
        Check::Bounds => "--bounds-check",
        Check::Pointer => "--pointer-check",
        Check::DivisionByZero => "--div-by-zero-check",
        Check::SignedOverflow => "--signed-overflow-check",
        Check::Shift => "--undefined-shift-check",
        Check::Conversion => "--conversion-check",
    };
    checks.iter().map(flag).map(OsString::from).collect()
}

/// Despite its help text, the flag turns only the generated checks into assumptions.
pub(super) fn assumed(checks: &[Check]) -> Vec<OsString> {
    [asserted(checks), words(&["--assert-to-assume"])].concat()
}

/// This does the work of `goto-cc`, without a second program to find.
pub(super) fn export(binary: &OsStr) -> Vec<OsString> {
    vec!["--export-symex-ready-goto".into(), binary.into()]
}

/// CBMC crashes on a `\"` in a line marker, so there a quote in a file's name becomes an apostrophe.
pub(super) fn readable(text: &str) -> Cow<'_, str> {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^(# \d+ ")(.*\\".*)""#).expect("the pattern is valid"));
    QUOTED
        .replace_all(text, |marker: &Captures| format!("{}{}\"", &marker[1], marker[2].replace("\\\"", "'")))
}
