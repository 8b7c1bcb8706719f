//! Plans a program's units, and puts its text together.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use super::contracts::{self, ACCEPTS, Contract};
use super::environment::Environment;
use super::native::Native;
use super::native::sharing::SharedCalls;
use super::planner::{self, Audience, Library, Planned, entries};
use super::prepare::Request;
use super::program::Program;
use super::sites::{MOST_SITES, Sites};
use super::unit::Unit;
use super::{drivers, emit, layout};
use crate::source::comments::{Clause, Keyword};
use crate::source::libc::{self, Does};
use crate::source::preprocess::line_marker;
use crate::source::summary::Summaries;
use crate::source::syntax::apply_edits;
use crate::source::translation::{Function, Translation};
use crate::source::types::{Signature, Type};

/// The file that the harness's own lines come from.
pub const GENERATED_FILE: &str = "<disprove>";
/// Each harness has its own range of line numbers, so that an error in one names its unit.
const LINES_FOR_EACH_UNIT: u32 = 100_000;
const DEVICES_KEEP_APART: &str =
    "a fixed address is a device's register, and no device or interrupt changes what is not volatile";

/// The index of the unit in whose harness the compiler found this error.
pub fn unit_of_error(error: &str) -> Option<usize> {
    let line: u32 = error.strip_prefix(GENERATED_FILE)?.split(':').nth(1)?.parse().ok()?;
    (line / LINES_FOR_EACH_UNIT).checked_sub(1).map(|index| index as usize)
}

pub(super) fn generated(line: u32) -> String {
    line_marker(Path::new(GENERATED_FILE), line)
}

/// Some preprocessed C, between the declarations that our edits of it need and our own C.
pub(super) fn with_primitives(code: &str, ending: &str) -> String {
    [&generated(1)[1..], include_str!("primitives.h"), code, ending, &generated(1)].concat()
}

/// Fills in the program's units and its text.
pub fn assemble(program: &mut Program, request: Request<'_>) {
    let mut pairing = program.pairing.take();
    let Program { target, source, graph, .. } = &*program;
    let mut sites = pairing.as_ref().map_or_else(Sites::default, |pairing| pairing.sites.clone());
    let mut environment = Environment::of(target, source, graph, &mut sites);
    let mut edits = std::mem::take(&mut environment.edits);
    // Two versions with other locals would read one tape differently.
    edits.extend(environment.unassigned_draws.drain(..).filter(|_| pairing.is_none()));
    let mut ending = generated(1) + &inline_symbols(source);
    let mut native_ending = ending.clone();
    ending.extend(environment.definitions.iter().map(|definition| definition.for_harness.as_str()));
    native_ending.extend(environment.definitions.iter().map(|definition| definition.for_native.as_str()));
    let (checks, definitions) = contracts::checks(source, &program.contracts, |_| true);
    edits.extend(checks);
    let definitions = definitions + &generated(1) + &linked_preconditions(program);
    ending += &definitions;
    native_ending += &definitions;

    let (audience, is_firmware) = (Audience::of(program), program.devices.is_firmware());
    let new_library = || Library {
        target,
        source,
        makers: drivers::makers(target, source),
        summaries: Summaries::new(graph),
        graph,
        public: entries::public(target, source, &program.linked, &audience, is_firmware),
        devices: &program.devices,
        audience: &audience,
        contracts: &program.contracts,
        nondeterministic: &environment.nondeterministic,
        stand_ins: &program.stand_ins,
        known: Default::default(),
    };
    let (mut library, mut units, mut shared) = (new_library(), Vec::new(), SharedCalls::default());
    let entries = entries::entries(target, source, &audience, request.only, is_firmware);
    let is_replaced = |weak: &Function<'_>| {
        graph.function(graph.symbol_of(*weak)).is_some_and(|linked| !std::ptr::eq(linked.home, weak.home))
    };
    for (index, function) in entries.into_iter().filter(|it| !is_replaced(it)).enumerate() {
        // The race refuses such a program, so the rest need no plan.
        if sites.count() > MOST_SITES {
            break;
        }
        let location = program.in_original(source.locate(function.name_range.start));
        let mut unit = Unit::named(function.name.to_owned(), location, index);
        let left_out = request.left_out.iter().find(|(name, _)| *name == function.name);
        match left_out.map_or_else(
            || {
                let mut make = || {
                    contained(&mut library, new_library, |library| {
                        plan(program, library, function, index, &mut sites)
                    })
                };
                match &mut pairing {
                    Some(pairing) => pairing.plan(function.name, make),
                    None => make(),
                }
            },
            |(_, reason)| Err(reason.clone()),
        ) {
            Ok(planned) => {
                unit.harness =
                    planned.callbacks.iter().map(|callback| callback.for_harness.as_str()).collect();
                let shown = pairing.is_some().then_some(&**graph);
                let (mut harness, mut native) = emit::harness(
                    &unit.harness_name(),
                    &planned.plan,
                    &program.contracts,
                    source,
                    shown,
                    &mut shared,
                );
                edits.extend(drivers::watch(&mut unit, [&mut harness, &mut native], function, target));
                unit.harness += &harness;
                let start = generated(LINES_FOR_EACH_UNIT.saturating_mul(index as u32 + 1));
                ending.extend([start.as_str(), &unit.harness]);
                let callbacks = planned.callbacks.iter().map(|callback| callback.for_native.as_str());
                let native = shared.take_definitions() + &native;
                native_ending.extend([start.as_str()].into_iter().chain(callbacks).chain([native.as_str()]));
                describe(&mut unit, planned, program, &environment);
                drivers::describe(&mut unit, program);
                if !request.settings.malloc_may_fail
                    && libc::any_does(graph.undefined(&unit.reaches), Does::Allocate)
                {
                    unit.assumptions.push("allocation succeeds".into());
                }
            }
            Err(reason) => unit.skipped = Some(format!("{} {reason}.", function.name)),
        }
        units.push(unit);
    }
    drop(library);
    let native = target
        .profile
        .checks_safety
        .then(|| Native::of(program, request.settings, edits.clone(), native_ending, &mut sites));
    program.text = with_primitives(&apply_edits(&source.text, edits), &ending);
    program.native = native.unwrap_or_default();
    program.ending = environment.replaced_calls() + &ending;
    program.notes = [notes(program, &units), drivers::notes(program), program.unlinked.clone()].concat();
    program.supplied = environment.definitions.iter().map(|definition| definition.supplied()).collect();
    (program.units, program.sites, program.pairing) = (units, sites, pairing);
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
    let inlines = source.functions().filter(|it| it.is_inline && !it.is_static && !it.is_in_system_header());
    inlines.map(|function| format!("extern __typeof__({0}) {0};\n", function.name)).collect()
}

/// A harness assumes what a linked function requires, through a function of that file.
fn linked_preconditions(program: &Program) -> String {
    let narrowing = program.contracts.iter().filter(|(_, contract)| contract.narrows_inputs());
    let declarations =
        narrowing.filter(|(name, _)| program.source.function(name).is_none()).filter_map(|(name, _)| {
            let signature =
                Signature { result: Type::Other("int".into()), ..program.source.signature(name)?.clone() };
            Some(signature.declare(&format!("{ACCEPTS}{name}"), |_| String::new()) + ";\n")
        });
    declarations.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The clauses of what a unit reaches that are neither assumed nor checked.
fn left_out_of<'a>(program: &'a Program, unit: &'a Unit) -> impl Iterator<Item = &'a Clause> {
    let defined = program.graph.functions(&unit.reaches).filter_map(|function| program.contract_of(function));
    let undefined = program.graph.undefined(&unit.reaches).filter_map(|name| program.contracts.get(name));
    defined.chain(undefined).flat_map(Contract::left_out)
}

/// The stated shapes of the functions that a unit's code calls, each with its note.
fn shapes_of_callees<'a>(program: &'a Program, unit: &'a Unit) -> impl Iterator<Item = (&'a Clause, String)> {
    let reached = || program.graph.functions(&unit.reaches);
    let is_called = move |name: &str| {
        reached()
            .any(|it| it.home.named(name).is_some_and(|named| it.home.uses[&it.named()].contains(&named)))
    };
    reached().flat_map(move |function| {
        let shapes = program.contract_of(function).into_iter().flat_map(Contract::shapes);
        let shapes = shapes.filter(move |_| is_called(function.name));
        shapes.map(move |clause| (clause, contracts::left_out_at_calls(clause, function.name)))
    })
}

fn notes(program: &Program, units: &[Unit]) -> Vec<String> {
    // A header's other clauses are about functions that this file does not use.
    let own = program.contracts.values().flat_map(Contract::left_out).chain(&program.stray_clauses);
    let own = own.filter(|clause| clause.file == program.target.path);
    let clauses = own.chain(units.iter().flat_map(|unit| left_out_of(program, unit)));
    let mut notes: BTreeSet<_> =
        clauses.map(|it| (it.file.clone(), it.line, contracts::left_out(it))).collect();
    let shapes = units.iter().flat_map(|unit| shapes_of_callees(program, unit));
    let shapes = shapes.filter(|(clause, _)| clause.keyword == Keyword::Requires);
    notes.extend(shapes.map(|(clause, note)| (clause.file.clone(), clause.line, note)));
    // Later errors mostly follow from the first.
    if let Some((at, message)) = program.source.errors().min() {
        let place = program.source.locate(at);
        notes.insert((
            place.file,
            place.line,
            format!("libclang cannot read this line, though the compiler can ({message})"),
        ));
    }
    let note = |(file, line, text): (PathBuf, _, _)| {
        format!("{}:{line}: {text}", file.file_name().unwrap_or_default().display())
    };
    notes.into_iter().map(note).collect()
}

/// The error is why the function is skipped, as the end of a sentence that starts with its name.
fn plan<'a>(
    program: &Program,
    library: &Library<'a>,
    function: Function<'a>,
    index: usize,
    sites: &mut Sites,
) -> Result<Planned, String> {
    let profile = program.target.profile;
    if profile.follows_annotations && program.is_silenced(function) {
        return Err("is silenced by a `disprove: ignore` comment".into());
    }
    let sites_before = sites.count();
    planner::plan(library, function, index, sites).inspect_err(|_| sites.keep(sites_before))
}

fn describe(unit: &mut Unit, planned: Planned, program: &Program, environment: &Environment) {
    let (source, graph) = (&program.source, &program.graph);
    let contract = program.contracts.get(&planned.plan.entry.function);
    let Planned { plan, limitations, opening, .. } = planned;
    unit.opening = opening;
    unit.reaches = graph.reach(plan.calls().filter_map(|call| graph.find(&call.function)));
    let stubs =
        graph.undefined(&unit.reaches).filter(|name| environment.stubs.iter().any(|stub| stub == name));
    unit.stubs = stubs.map(str::to_owned).collect();
    unit.assumptions =
        contract.into_iter().flat_map(Contract::assumptions).chain(limitations.assumptions).collect();
    unit.assumptions.extend(
        unit.stubs
            .iter()
            .map(|stub| format!("{stub} is {}, so a stub stands in for it", program.why_stubbed())),
    );
    let at_calls = shapes_of_callees(program, unit).map(|(_, note)| note);
    let left_out: Vec<_> = left_out_of(program, unit).map(contracts::left_out).chain(at_calls).collect();
    unit.assumptions.extend(left_out);
    unit.uses_devices = program.devices.are_used_by(graph, &unit.reaches);
    unit.assumptions.extend(unit.uses_devices.then(|| DEVICES_KEEP_APART.into()));
    unit.caps = limitations.caps;
    // An opening assert that calls a function makes the harness call it once more than a caller would.
    if contract.is_some_and(|contract| contract.calls_functions(source)) {
        unit.caps.push("its precondition calls a function".into());
        unit.opening = None;
    } else if contract.is_none_or(|contract| !contract.checks_result()) {
        unit.any_length = planner::any_length(&plan);
    }
    for name in environment.partly_drawn.iter().filter(|name| unit.reaches.contains(name)) {
        unit.caps.push(format!("{name} makes up only some of what a function could return or write"));
        (unit.any_length, unit.opening) = (None, None);
    }
    for function in graph.functions(&unit.reaches) {
        if let Some((_, message)) = &function.error {
            unit.caps.push(format!("libclang cannot read {} ({message})", function.name));
            (unit.any_length, unit.opening) = (None, None);
        }
    }
    unit.tape_layout = layout::describe(&plan);
    unit.promises = contract.map_or_else(Vec::new, Contract::promises);
    unit.result_type =
        source.signature(&unit.function).map_or(Type::Void, |signature| signature.result.writable());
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
