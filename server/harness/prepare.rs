//! Makes a file ready to check.

use std::collections::HashMap;
use std::path::Path;

use super::contracts::{Contract, contracts};
use super::environment::{Environment, needs_type, undefined_names};
use super::planner::{self, Library, entries};
use super::program::{Linked, Program};
use super::sites::{MOST_SITES, Sites};
use super::unit::Unit;
use super::{emit, layout, linking};
use crate::project::settings::Settings;
use crate::project::target::{Property, Target};
use crate::source::comments::{self, Clause};
use crate::source::preprocess::{Front, SourceError, Types, line_marker};
use crate::source::syntax::apply_edits;
use crate::source::translation::{Function, Translation, reachable_names};
use crate::source::types::Type;
use crate::source::usage::Usage;
use crate::tools::cc::Compiler;
use crate::tools::process::Limits;

/// The file that the harness's own lines come from.
pub const GENERATED_FILE: &str = "<disprove>";
/// Each harness has its own range of line numbers, so that an error in one names its unit.
const LINES_FOR_EACH_UNIT: u32 = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Only these functions. Empty means every entry.
    pub only: &'a [String],
    /// Functions to skip, each with the reason.
    pub left_out: &'a [(String, String)],
    pub settings: &'a Settings,
    pub compiler: &'a Compiler,
    pub limits: Limits,
}

/// The index of the unit in whose harness the compiler found this error.
pub fn unit_of_error(error: &str) -> Option<usize> {
    let line: u32 = error.strip_prefix(GENERATED_FILE)?.split(':').nth(1)?.parse().ok()?;
    (line / LINES_FOR_EACH_UNIT).checked_sub(1).map(|index| index as usize)
}

pub async fn prepare(mut target: Target, request: Request<'_>) -> Result<Program, SourceError> {
    let scratch = tempfile::Builder::new().prefix("disprove-").tempdir()?;
    let front = Front { compiler: request.compiler, scratch: scratch.path(), limits: request.limits };
    if target.property == Property::UnreachCall {
        target.text = without_line_markers(&target.text).into();
    }
    target.flags.extend(implementation_switches(&target));
    let (source, clauses) = read(front, &target).await?;
    let linked = linking::link(front, &target, &source).await;
    let questions = type_questions(&target, &source, &linked);
    let types = front
        .types(&source, &questions.iter().map(String::as_str).collect::<Vec<_>>(), &target.flags)
        .await?;
    let mut program = Program::unharnessed(target, source, linked, scratch);
    program.contracts = match program.target.property {
        Property::Safety => contracts(&program.source, clauses, !request.settings.check_opening_asserts),
        Property::UnreachCall => HashMap::new(),
    };
    harness(&mut program, &types, request);
    Ok(program)
}

/// A task's markers name the files that it was made from, which its user does not have.
fn without_line_markers(text: &[u8]) -> Vec<u8> {
    let marker = regex::bytes::Regex::new(r"(?m-u)^#\s*(line\s+)?\d.*$").expect("a valid pattern");
    marker.replace_all(text, b"").into_owned()
}

/// A single-header library keeps its code behind a macro that its one user defines.
fn implementation_switches(target: &Target) -> Vec<String> {
    let Ok(test) = regex::bytes::Regex::new(
        r"(?m-u)^\s*#\s*if(?:def\s+|\s+defined\s*\(?\s*)(\w+_IMPL(?:EMENTATION)?)\b",
    ) else {
        return Vec::new();
    };
    let tests = test
        .captures_iter(&target.text)
        .filter(|_| target.path.extension().is_some_and(|extension| extension == "h"));
    tests
        .map(|test| format!("-D{}", String::from_utf8_lossy(&test[1])))
        .filter(|flag| !target.flags.contains(flag))
        .take(1)
        .collect()
}

/// Preprocesses the file, and with it the contracts in its comments and in those of its headers.
async fn read(front: Front<'_>, target: &Target) -> Result<(Translation, Vec<Clause>), SourceError> {
    let expand = async |mut clauses: Vec<Clause>| {
        let mut text = front
            .preprocess(&target.path, &target.text, &target.flags, &comments::clauses_to_expand(&clauses))
            .await?;
        comments::take_expanded(&mut text, &mut clauses);
        Ok::<_, SourceError>((Translation::parse(text, &target.path), clauses))
    };
    if target.property == Property::UnreachCall {
        return expand(Vec::new()).await;
    }
    let own = comments::clauses(&target.path, &target.text);
    let (source, clauses) = expand(own.clone()).await?;
    let headers = source.lines.user_files().filter(|file| *file != target.path);
    let in_headers: Vec<Clause> = headers
        .flat_map(|header| comments::clauses(header, &std::fs::read(header).unwrap_or_default()))
        .collect();
    if in_headers.is_empty() { Ok((source, clauses)) } else { expand([own, in_headers].concat()).await }
}

fn translations<'a>(source: &'a Translation, linked: &'a [Linked]) -> Vec<&'a Translation> {
    std::iter::once(source).chain(linked.iter().map(|linked| &linked.translation)).collect()
}

/// The file's own functions, and those of linked sources that it declares.
fn callable<'a>(
    target: &Target,
    source: &'a Translation,
    linked: &'a [Linked],
) -> impl Iterator<Item = (&'a Translation, &'a Function)> {
    let is_own = |function: &&Function| entries::belongs_to_file(target, source, function);
    let own: Vec<_> = source.functions.iter().filter(is_own).map(|function| (source, function)).collect();
    let others = linked.iter().flat_map(|linked| {
        linked.translation.functions.iter().map(|function| (&linked.translation, function))
    });
    own.into_iter().chain(others.filter(|(_, function)| {
        !function.is_static
            && source.prototypes.contains_key(&function.name)
            && source.function(&function.name).is_none()
    }))
}

fn type_questions(target: &Target, source: &Translation, linked: &[Linked]) -> Vec<String> {
    let undefined = undefined_names(&translations(source, linked));
    let mut questions: Vec<String> =
        undefined.into_iter().filter(|name| needs_type(source, name)).map(str::to_owned).collect();
    for (home, function) in callable(target, source, linked) {
        if target.property == Property::UnreachCall
            && (function.name != "main" || function.parameters.is_empty())
        {
            continue;
        }
        questions.push(function.name.clone());
        let sizes = planner::arguments::declared_sizes(home, function).into_iter().flatten();
        let is_constant = |size: &&str| {
            let mut names = size
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()));
            names.all(|name| {
                std::ptr::eq(home, source)
                    && !function.parameters.iter().any(|parameter| parameter == name)
                    && !source.globals.contains_key(name)
            })
        };
        questions.extend(sizes.filter(is_constant).map(|size| format!("char[{size}]")));
    }
    questions
}

/// Fills in the program's units and its text.
fn harness(program: &mut Program, types: &Types, request: Request<'_>) {
    let (target, source) = (&program.target, &program.source);
    let translations = translations(source, &program.linked);
    let mut sites = Sites::default();
    let mut environment = Environment::of(target, &translations, types, &mut sites);
    let is_public = |(home, function): &(&Translation, &Function)| {
        !std::ptr::eq(*home, source) || entries::is_public(target, source, function)
    };
    let public =
        callable(target, source, &program.linked).filter(is_public).map(|(_, function)| function).collect();
    let library = Library {
        source,
        usage: Usage::new(translations),
        types,
        public,
        nondeterministic: &environment.nondeterministic,
    };
    let generated = |line| line_marker(Path::new(GENERATED_FILE), line);

    let mut ending = generated(1);
    // A C99 `inline` definition is no symbol until something declares it `extern`.
    for function in source.functions.iter().filter(|function| {
        function.is_inline && !function.is_static && !source.lines.in_system_header(function.range.start)
    }) {
        ending += &format!("extern __typeof__({0}) {0};\n", function.name);
    }
    ending.extend(environment.definitions.iter().map(|definition| definition.for_harness.as_str()));
    let mut edits = std::mem::take(&mut environment.edits);
    let mut contracts: Vec<(&String, &Contract)> = program.contracts.iter().collect();
    contracts.sort_by_key(|(name, _)| *name);
    for (name, contract) in contracts {
        edits.extend(source.function(name).map(|function| contract.edit(function)));
        if let (Some(function), Some(signature)) =
            (source.function(name), types.of_name.get(name).and_then(Type::signature))
        {
            ending += &(generated(1) + &contract.definitions(source, function, signature));
        }
    }

    let mut units = Vec::new();
    for (index, function) in entries::entries(target, source, request.only).into_iter().enumerate() {
        let mut unit = Unit::named(
            function.name.clone(),
            program.in_original(source.locate(function.name_range.start)),
            index,
        );
        let left_out = request
            .left_out
            .iter()
            .find(|(name, _)| *name == function.name)
            .map(|(_, reason)| reason.clone());
        let planned = match left_out.or_else(|| obstacle(program, &library, function, &sites)) {
            Some(reason) => Err(reason),
            None => planner::plan(&library, function, index, &mut sites),
        };
        match planned {
            Ok(planned) => {
                ending += &generated(LINES_FOR_EACH_UNIT.saturating_mul(index as u32 + 1));
                unit.harness =
                    planned.callbacks.iter().map(|callback| callback.for_harness.as_str()).collect();
                unit.harness +=
                    &emit::harness(&unit.harness_name(), &planned.plan, &program.contracts, types);
                ending += &unit.harness;
                describe(
                    &mut unit,
                    planned,
                    program.contracts.get(&function.name),
                    &library,
                    &environment.stubs,
                );
                for name in environment.partly_drawn.intersection(&unit.reaches) {
                    unit.caps
                        .push(format!("{name} makes up only some of what a function could return or write"));
                    unit.any_length = None;
                }
                if !request.settings.malloc_may_fail
                    && unit
                        .reaches
                        .iter()
                        .any(|name| crate::source::usage::ALLOCATORS.contains(&name.as_str()))
                {
                    unit.assumptions.push("allocation succeeds".into());
                }
            }
            Err(reason) => unit.skipped = Some(format!("{} {reason}.", function.name)),
        }
        units.push(unit);
    }
    program.text = [
        &generated(1)[1..],
        include_str!("primitives.h"),
        &apply_edits(&source.text, edits),
        &ending,
        &generated(1),
    ]
    .concat();
    program.supplied = environment.definitions.iter().map(|definition| definition.supplied()).collect();
    (program.units, program.sites) = (units, sites);
    (program.untyped, program.stubs) = (environment.untyped, environment.stubs);
}

fn obstacle(program: &Program, library: &Library<'_>, function: &Function, sites: &Sites) -> Option<String> {
    if program.target.property == Property::UnreachCall {
        return None;
    }
    if program.is_silenced(function) {
        return Some("is silenced by a `disprove: ignore` comment".into());
    }
    if sites.count() > MOST_SITES - 4096 {
        return Some(
            "comes after too many other functions with inputs. Check it alone with --function".into(),
        );
    }
    let reached = reachable_names(library.usage.translations(), &function.name);
    let address = entries::device_address(library.usage.translations(), &reached)?;
    Some(format!(
        "uses a hardware register at {address:#x}. Move the access into a function of another file to check the rest"
    ))
}

fn describe(
    unit: &mut Unit,
    planned: planner::Planned,
    contract: Option<&Contract>,
    library: &Library<'_>,
    stubs: &[String],
) {
    let planner::Planned { plan, limitations, .. } = planned;
    let functions = plan.calls().map(|call| call.function.as_str());
    let reached = functions.flat_map(|function| reachable_names(library.usage.translations(), function));
    unit.reaches = reached.map(str::to_owned).collect();
    unit.stubs = stubs.iter().filter(|stub| unit.reaches.contains(*stub)).cloned().collect();
    unit.assumptions =
        contract.into_iter().flat_map(Contract::assumptions).chain(limitations.assumptions).collect();
    unit.assumptions.extend(
        unit.stubs.iter().map(|stub| format!("{stub} is defined nowhere, so a stub stands in for it")),
    );
    unit.caps = limitations.caps;
    // An opening assert that calls a function makes the harness call it once more than a caller would.
    if contract.is_some_and(|contract| contract.calls_functions(library.source)) {
        unit.caps.push("its precondition calls a function".into());
    } else if contract.is_none_or(|contract| !contract.checks_result()) {
        unit.any_length = planner::any_length(&plan);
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
