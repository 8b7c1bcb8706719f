//! One input, written out as C.

/// One named part of an input, or a value that the failing run held.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Input {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// As C, shortened with `…` when it is long.
    pub value: String,
}

/// A function that the code calls and nothing defines: a nondeterministic one, or a stub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Supplied {
    pub name: String,
    /// Its C definition. Each value that it needs is `next_input()`, a `long double` that is cast.
    pub definition: String,
}

/// What one device register gives, read after read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterReads {
    pub address: u32,
    pub values: Vec<String>,
}

/// What a test must check itself, since the sanitizers do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    NoLeak,
    SameWithAnyFill,
    /// The same, with that fill in each object before its constructor too.
    SameWithUnsetObjects,
    Ends,
    ReadableResult,
    EmptyBlocksUnused,
}

/// All that a test needs to repeat a run. It may use `stdlib.h`, `string.h`, `math.h` and `assert.h`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario {
    /// The parts of the input, for display.
    pub inputs: Vec<Input>,
    /// The public calls that come before the failing one, for display.
    pub calls_before: Vec<String>,
    /// The body of the test, such as `days_in(12);`. It calls the file's own `main` as `program_main`.
    pub statements: Vec<String>,
    /// The callbacks that the statements name. One name always has one definition.
    pub callbacks: Vec<Supplied>,
    /// C constants: what `next_input()` gives, in order. After them it gives zero.
    pub supplied_values: Vec<String>,
    pub standard_input: Option<Vec<u8>>,
    /// The statements that set up the outside world, if the code can tell that there is one.
    pub world: Vec<String>,
    /// `None` unless the code may use a device.
    pub registers: Option<Vec<RegisterReads>>,
    /// Which of the code's own calls of `malloc`, `calloc`, `realloc`, `strdup` and `strndup` fail, from 0.
    pub failing_allocations: Vec<usize>,
}
