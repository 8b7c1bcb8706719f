//! Plans a program's units, and puts its text together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::contracts::Contract;
use super::environment::Environment;
use super::planner::{self, Library, Planned, entries};
use super::prepare::Request;
use super::program::Program;
use super::sites::{MOST_SITES, Sites};
use super::unit::Unit;
use super::{emit, layout};
use crate::project::target::Property;
use crate::source::preprocess::line_marker;
use crate::source::syntax::{Edit, apply_edits};
use crate::source::translation::{Function, Translation};
use crate::source::types::Type;
use crate::source::usage::{ALLOCATORS, Usage};

/// The file that the harness's own lines come from.
pub const GENERATED_FILE: &str = "<disprove>";
/// Each harness has its own range of line numbers, so that an error in one names its unit.
const LINES_FOR_EACH_UNIT: u32 = 100_000;

/// The index of the unit in whose harness the compiler found this error.
pub fn unit_of_error(error: &str) -> Option<usize> {
    let line: u32 = error.strip_prefix(GENERATED_FILE)?.split(':').nth(1)?.parse().ok()?;
    (line / LINES_FOR_EACH_UNIT).checked_sub(1).map(|index| index as usize)
}

fn generated(line: u32) -> String {
    line_marker(Path::new(GENERATED_FILE), line)
}

/// Fills in the program's units and its text.
pub fn assemble(program: &mut Program, request: Request<'_>) {
    let Program { target, source, types, .. } = &*program;
    let mut sites = Sites::default();
    let mut environment =
        Environment::of(target, &program.translations(), &program.undefined, types, &mut sites);
    let mut edits = std::mem::take(&mut environment.edits);
    let mut ending = generated(1) + &inline_symbols(source);
    ending.extend(environment.definitions.iter().map(|definition| definition.for_harness.as_str()));
    add_contracts(program, &mut edits, &mut ending);

    let is_public = |(home, function): &(&Translation, &Function)| {
        !std::ptr::eq(*home, source) || entries::is_public(target, source, function)
    };
    let new_library = || Library {
        source,
        usage: Usage::new(program.translations()),
        graph: &program.graph,
        types,
        public: entries::callable(target, source, &program.linked)
            .filter(is_public)
            .map(|(_, function)| function)
            .collect(),
        nondeterministic: &environment.nondeterministic,
        known: Default::default(),
    };
    let (mut library, mut units) = (new_library(), Vec::new());
    for (index, function) in entries::entries(target, source, request.only).into_iter().enumerate() {
        // The race refuses such a program, so the rest need no plan.
        if sites.count() > MOST_SITES {
            break;
        }
        let location = program.in_original(source.locate(function.name_range.start));
        let mut unit = Unit::named(function.name.clone(), location, index);
        let left_out = request.left_out.iter().find(|(name, _)| *name == function.name);
        match left_out.map_or_else(
            || {
                contained(&mut library, new_library, |library| {
                    plan(program, library, function, index, &mut sites)
                })
            },
            |(_, reason)| Err(reason.clone()),
        ) {
            Ok(planned) => {
                unit.harness =
                    planned.callbacks.iter().map(|callback| callback.for_harness.as_str()).collect();
                unit.harness +=
                    &emit::harness(&unit.harness_name(), &planned.plan, &program.contracts, types);
                ending += &generated(LINES_FOR_EACH_UNIT.saturating_mul(index as u32 + 1));
                ending += &unit.harness;
                describe(&mut unit, planned, program, &library, &environment);
                if !request.settings.malloc_may_fail
                    && ALLOCATORS.iter().any(|name| unit.reaches.contains(name))
                {
                    unit.assumptions.push("allocation succeeds".into());
                }
            }
            Err(reason) => unit.skipped = Some(format!("{} {reason}.", function.name)),
        }
        units.push(unit);
    }
    drop(library);
    let code = apply_edits(&source.text, edits);
    program.text = [&generated(1)[1..], include_str!("primitives.h"), &code, &ending, &generated(1)].concat();
    program.supplied = environment.definitions.iter().map(|definition| definition.supplied()).collect();
    (program.units, program.sites) = (units, sites);
    (program.untyped, program.stubs) = (environment.untyped, environment.stubs);
}

/// A panic skips only the function that was being planned. What it may have left half done is made afresh.
fn contained<State, Plan>(
    state: &mut State,
    fresh: impl FnOnce() -> State,
    plan: impl FnOnce(&State) -> Result<Plan, String>,
) -> Result<Plan, String> {
    catch_unwind(AssertUnwindSafe(|| plan(state))).unwrap_or_else(|_| {
        *state = fresh();
        Err("could not be planned, for a fault in disprove itself. Please report it".into())
    })
}

/// A C99 `inline` definition is no symbol until something declares it `extern`.
fn inline_symbols(source: &Translation) -> String {
    let inlines = source.functions.iter().filter(|function| {
        function.is_inline && !function.is_static && !source.lines.in_system_header(function.range.start)
    });
    inlines.map(|function| format!("extern __typeof__({0}) {0};\n", function.name)).collect()
}

fn add_contracts(program: &Program, edits: &mut Vec<Edit>, ending: &mut String) {
    let mut contracts: Vec<(&String, &Contract)> = program.contracts.iter().collect();
    contracts.sort_by_key(|(name, _)| *name);
    for (name, contract) in contracts {
        let Some(function) = program.source.function(name) else { continue };
        edits.push(contract.edit(function));
        if let Some(signature) = program.types.of_name.get(name).and_then(Type::signature) {
            *ending += &(generated(1) + &contract.definitions(&program.source, function, signature));
        }
    }
}

/// The error is why the function is skipped, as the end of a sentence that starts with its name.
fn plan<'a>(
    program: &Program,
    library: &Library<'a>,
    function: &'a Function,
    index: usize,
    sites: &mut Sites,
) -> Result<Planned, String> {
    if program.target.property == Property::Safety {
        if program.is_silenced(function) {
            return Err("is silenced by a `disprove: ignore` comment".into());
        }
        if let Some(address) = library.device_address(function) {
            return Err(format!(
                "uses a hardware register at {address:#x}. Move the access into a function of another file to check the rest"
            ));
        }
    }
    let sites_before = sites.count();
    planner::plan(library, function, index, sites).inspect_err(|_| sites.keep(sites_before))
}

fn describe(
    unit: &mut Unit,
    planned: Planned,
    program: &Program,
    library: &Library<'_>,
    environment: &Environment,
) {
    let contracts = &program.contracts;
    let contract = contracts.get(&unit.function);
    let Planned { plan, limitations, .. } = planned;
    unit.reaches = library.graph.reach(plan.calls().map(|call| call.function.as_str()));
    unit.stubs = environment.stubs.iter().filter(|stub| unit.reaches.contains(stub)).cloned().collect();
    unit.assumptions =
        contract.into_iter().flat_map(Contract::assumptions).chain(limitations.assumptions).collect();
    unit.assumptions.extend(
        unit.stubs
            .iter()
            .map(|stub| format!("{stub} is {}, so a stub stands in for it", program.why_stubbed())),
    );
    let reached = unit.reaches.iter().filter_map(|name| contracts.get(name));
    unit.assumptions.extend(reached.flat_map(Contract::left_out));
    unit.caps = limitations.caps;
    // An opening assert that calls a function makes the harness call it once more than a caller would.
    if contract.is_some_and(|contract| contract.calls_functions(library.source)) {
        unit.caps.push("its precondition calls a function".into());
    } else if contract.is_none_or(|contract| !contract.checks_result()) {
        unit.any_length = planner::any_length(&plan);
    }
    for name in environment.partly_drawn.iter().filter(|name| unit.reaches.contains(name)) {
        unit.caps.push(format!("{name} makes up only some of what a function could return or write"));
        unit.any_length = None;
    }
    unit.invents_state = limitations.invents_state;
    unit.trusts_arguments = limitations.trusts_arguments;
    unit.tape_layout = layout::describe(&plan);
    unit.promises = contract.map_or_else(Vec::new, Contract::promises);
    unit.result_type = library
        .types
        .of_name
        .get(&unit.function)
        .and_then(Type::signature)
        .map_or(Type::Void, |signature| signature.result.writable());
    unit.plan = Some(plan);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_planning_skips_one_function_and_leaves_nothing_half_done() {
        let mut state = "half done";
        let skipped = contained(&mut state, || "fresh", |_| -> Result<(), String> { panic!("a fault") });
        assert!(skipped.unwrap_err().contains("a fault in disprove itself"));
        assert_eq!(contained(&mut state, || "unused", |state| Ok(*state)), Ok("fresh"));
    }
}
