//! What a file's driver says: which functions it drives, and what a result then rests on. `docs/drivers.md` has the rules.

use super::planner::entries::belongs_to_file;
use super::planner::makes_a_value;
use super::program::Program;
use super::unit::Unit;
use crate::project::DRIVERS_FOLDER;
use crate::project::target::Target;
use crate::source::syntax::Edit;
use crate::source::translation::{Function, Named, Translation};

pub const DRIVES: &str = "drive_";
pub const MAKES: &str = "make_";
pub const FUZZ_TARGET: &str = "LLVMFuzzerTestOneInput";
pub const FUZZ_SET_UP: &str = "LLVMFuzzerInitialize";

fn is_drivers_text(target: &Target, source: &Translation, byte: usize) -> bool {
    target.driver.as_ref().is_some_and(|driver| source.locate(byte).file == driver.path)
}

pub fn is_in_driver(target: &Target, function: Function<'_>) -> bool {
    is_drivers_text(target, function.home, function.name_range.start)
}

/// The function that stands in for this one's harness.
pub fn driver<'a>(target: &Target, function: Function<'a>) -> Option<Function<'a>> {
    target.driver.as_ref()?;
    function.home.function(&format!("{DRIVES}{}", function.name)).filter(|&it| is_in_driver(target, it))
}

pub fn makers<'a>(target: &Target, source: &'a Translation) -> Vec<Function<'a>> {
    source.functions().filter(|&function| is_maker(target, function)).collect()
}

fn is_maker(target: &Target, function: Function<'_>) -> bool {
    function.name.starts_with(MAKES) && is_in_driver(target, function) && makes_a_value(function)
}

/// Whether a function of the driver is a unit itself. A fault in a maker would else only end runs quietly.
pub fn is_entry(target: &Target, function: Function<'_>) -> bool {
    is_maker(target, function) || (function.name == FUZZ_TARGET && is_in_driver(target, function))
}

/// libFuzzer calls these in its own way, and not on an input.
pub fn is_fuzzer_hook(function: Function<'_>) -> bool {
    function.name.starts_with("LLVMFuzzer")
        && function.name != FUZZ_TARGET
        && function.home.function(FUZZ_TARGET).is_some()
}

/// Makes a run count only if the driver got to its function, so that a driver which gives up early proves nothing.
/// Returns the edit by which the function tells that.
pub fn watch(
    unit: &mut Unit,
    harnesses: [&mut String; 2],
    function: Function<'_>,
    target: &Target,
) -> Option<Edit> {
    unit.driver = Some(driver(target, function)?.name.to_owned());
    let (flag, head) =
        (format!("__disprove_entered_{}", unit.index), format!("void {}(void) {{\n", unit.harness_name()));
    for harness in harnesses {
        let body = harness.strip_suffix("}\n")?.strip_prefix(&head)?;
        *harness = format!("int {flag};\n{head}{flag} = 0;\n{body}__disprove_assume({flag});\n}}\n");
    }
    Some(Edit::insert(function.body.range.start + 1, format!("{{ extern int {flag}; {flag} = 1; }}")))
}

/// Adds what the unit owes to the driver.
pub fn describe(unit: &mut Unit, program: &Program) {
    let (Some(file), Some(plan)) = (shown(&program.target), &unit.plan) else { return };
    let (target, source) = (&program.target, &*program.source);
    let is_the_drivers = |named: Named| match source.as_function(named) {
        Some(function) => is_in_driver(target, function),
        None => source.declaration(named).is_some_and(|at| is_drivers_text(target, source, at.start)),
    };
    let defined = unit.reaches.symbols().filter_map(|symbol| program.graph.definition(symbol));
    let mut assumptions = Vec::new();
    for (_, named) in defined.filter(|&(home, named)| std::ptr::eq(home, source) && is_the_drivers(named)) {
        match source.name(named) {
            name if name == unit.function => {}
            name if unit.driver.as_deref() == Some(name) => {
                assumptions.insert(0, format!("it is called only as {name} in {file} calls it"));
            }
            name if plan.calls().any(|call| call.function == name) => {
                assumptions.push(format!("its input comes from {name} in {file}"));
            }
            name if source.is_external(named) => assumptions.push(format!("{name} is as {file} defines it")),
            _ => {}
        }
    }
    unit.assumptions.splice(..0, assumptions);
    if unit.driver.is_some() {
        // Induction would start from the function itself, with the driver's parameters.
        (unit.any_length, unit.opening, unit.promises) = (None, None, Vec::new());
        if program.contracts.get(&unit.function).is_some_and(|contract| contract.checks_result()) {
            unit.caps.push("its `ensures` clauses are not checked under a driver".into());
        }
    }
}

fn shown(target: &Target) -> Option<String> {
    Some(format!("{DRIVERS_FOLDER}/{}", target.driver.as_ref()?.path.file_name()?.display()))
}

/// About the driver's functions that are named as if they did something, and are never called.
pub fn notes(program: &Program) -> Vec<String> {
    let (target, source) = (&program.target, &*program.source);
    let Some(file) = shown(target) else { return Vec::new() };
    let is_called =
        |function: &Function<'_>| source.uses.values().any(|used| used.contains(&function.named()));
    let note = |function: Function<'_>| {
        let name = function.name;
        let why = match name.strip_prefix(DRIVES) {
            Some(driven) if !source.function(driven).is_some_and(|it| belongs_to_file(target, it)) => {
                format!("the checked file defines no function {driven}")
            }
            None if name.starts_with(MAKES) && !makes_a_value(function) => {
                "it neither returns a struct or a handle, nor fills in one through its first parameter".into()
            }
            _ => return None,
        };
        let line = source.locate(function.name_range.start).line;
        Some(format!("{file}:{line}: {name} is not used, since {why}"))
    };
    source.functions().filter(|it| is_in_driver(target, *it) && !is_called(it)).filter_map(note).collect()
}
