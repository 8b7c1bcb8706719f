//! Finds what a file uses and does not define: in the project's other sources, or nowhere.

use std::collections::BTreeSet;
use std::ffi::CString;

use super::program::Linked;
use crate::project::target::Target;
use crate::source::preprocess::{Front, SourceError};
use crate::source::syntax::{declarator_chain, declared_name, descendants};
use crate::source::translation::{Function, Translation};
use crate::tools::cc::CompileError;

pub const MOST_LINKED: usize = 64;

/// The names that the code needs from elsewhere, those of the C library among them.
pub fn needed_names(source: &Translation) -> BTreeSet<&str> {
    let in_functions = source.functions.iter().flat_map(|function| &function.mentions);
    let mentioned = in_functions.chain(source.globals.values().flat_map(|global| &global.mentions));
    let is_declared_only = |name: &&String| {
        source.globals.get(*name).map_or(source.prototypes.contains_key(*name), |global| global.is_extern)
    };
    let undeclared = source.functions.iter().flat_map(|function| undeclared_callees(source, function));
    let needed = mentioned.filter(is_declared_only).map(String::as_str).chain(undeclared);
    needed.filter(|name| source.function(name).is_none()).collect()
}

/// Functions that are called with no declaration at file scope.
fn undeclared_callees<'a>(source: &Translation, function: &'a Function) -> Vec<&'a str> {
    let is_unknown =
        |name: &&String| !source.declares(name) && !function.parameters.contains(name) && !is_built_in(name);
    let mut callees: Vec<&str> = function.calls.iter().filter(is_unknown).map(String::as_str).collect();
    if callees.is_empty() {
        return callees;
    }
    for declaration in descendants(source.body(function))
        .filter(|node| matches!(node.kind(), "declaration" | "type_definition"))
    {
        for declarator in declaration.children_by_field_name("declarator", &mut declaration.walk()) {
            let parts: Vec<_> = declarator_chain(declarator).map(|part| part.kind()).collect();
            if !parts.ends_with(&["function_declarator", "identifier"]) {
                callees.retain(|callee| {
                    declared_name(declarator).is_none_or(|name| source.code_of(name) != *callee)
                });
            }
        }
    }
    callees
}

fn is_built_in(name: &str) -> bool {
    let is_reserved = name.starts_with("__")
        || name.strip_prefix('_').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    (is_reserved && !name.starts_with("__VERIFIER_") && !name.starts_with("__CPROVER_"))
        || matches!(name, "typeof" | "asm" | "alloca")
}

/// Whether the C library or the compiler defines the name.
pub fn in_c_library(name: &str) -> bool {
    let Ok(symbol) = CString::new(name) else { return false };
    // SAFETY: both libraries are the system's own, and the symbol is only looked up.
    let exports = |library: &std::ffi::CStr| unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        !handle.is_null() && !libc::dlsym(handle, symbol.as_ptr()).is_null()
    };
    let is_linked_statically = matches!(name, "alloca" | "atexit" | "at_quick_exit" | "pthread_atfork");
    is_linked_statically || name.starts_with("__builtin_") || exports(c"libc.so.6") || exports(c"libm.so.6")
}

/// Whether other files can link to its definition of the name.
pub fn exports(source: &Translation, name: &str) -> bool {
    source.function(name).is_some_and(|function| !function.is_static)
        || source.globals.get(name).is_some_and(|global| !global.is_extern && !global.is_static)
}

fn is_from_system_header(source: &Translation, name: &str) -> bool {
    let declaration = source.prototypes.get(name).or(source.globals.get(name).map(|global| &global.range));
    declaration.is_some_and(|range| source.lines.in_system_header(range.start))
}

/// Functions of the project's headers that look as if they make a type that this file's functions take.
fn likely_constructors(source: &Translation) -> impl Iterator<Item = &str> {
    let own = source.functions.iter().filter(|function| !source.lines.in_system_header(function.range.start));
    let parameters = own.flat_map(|function| source.parameter_nodes(function));
    let named_types = parameters.flat_map(descendants).filter(|node| node.kind() == "type_identifier");
    let taken: BTreeSet<&str> = named_types.map(|node| source.code_of(node)).collect();
    source.prototypes.iter().filter_map(move |(name, range)| {
        let sounds_like_one =
            ["init", "new", "create", "make", "alloc"].iter().any(|word| name.to_lowercase().contains(word));
        let has_type = || {
            descendants(source.node_at(range))
                .any(|node| node.kind() == "type_identifier" && taken.contains(source.code_of(node)))
        };
        (sounds_like_one && source.function(name).is_none() && has_type()).then_some(name.as_str())
    })
}

/// The neighbours that define what the file needs, and what they need in turn.
pub async fn link(
    front: Front<'_>,
    target: &Target,
    source: &Translation,
) -> Result<Vec<Linked>, SourceError> {
    if target.neighbours.is_empty() {
        return Ok(Vec::new());
    }
    let wanted_by = |source: &Translation, more: Vec<&str>| -> Vec<String> {
        let names = needed_names(source).into_iter().chain(more);
        names
            .filter(|name| !is_from_system_header(source, name) && !name.starts_with("__VERIFIER_"))
            .map(str::to_owned)
            .collect()
    };
    let mut wanted = wanted_by(source, likely_constructors(source).collect());
    let mut linked: Vec<Linked> = Vec::new();
    let mut candidates = Vec::new();
    if !wanted.is_empty() {
        let others = target.neighbours.iter().filter(|neighbour| neighbour.path != target.path);
        candidates.extend(others.filter_map(|neighbour| {
            Some((neighbour, std::fs::read(&neighbour.path).ok()?, None::<Translation>))
        }));
    }
    while let Some(name) = wanted.pop().filter(|_| linked.len() < MOST_LINKED) {
        if exports(source, &name) || linked.iter().any(|linked| exports(&linked.translation, &name)) {
            continue;
        }
        // A definition starts its line, or follows a type that does.
        let Ok(definition) = regex::bytes::Regex::new(&format!(
            r"(?m-u)^(\w[^\n=(]*|\w+\([^\n]*\) *)?\b{}\b",
            regex::escape(&name)
        )) else {
            continue;
        };
        for (neighbour, text, parsed) in
            candidates.iter_mut().filter(|(_, text, _)| definition.is_match(text))
        {
            if parsed.is_none() {
                let flags = [&neighbour.flags[..], &["-Dmain=__disprove_other_main".into()]].concat();
                let preprocessed = match front.preprocess(&neighbour.path, text, &flags, "").await {
                    // That is no sign that the name is defined nowhere.
                    Err(fault @ (SourceError::Compile(CompileError::Run(_)) | SourceError::Scratch(_))) => {
                        return Err(fault);
                    }
                    other => other.ok(),
                };
                *parsed =
                    preprocessed.and_then(|text| Translation::parse_within_limit(text, &neighbour.path).ok());
                if parsed.is_none() {
                    text.clear();
                }
            }
            // One that defines our own functions too is another version of this file, or includes it.
            let is_rival = |other: &Translation| {
                other.functions.iter().any(|function| {
                    !function.is_static && !function.is_inline && exports(source, &function.name)
                })
            };
            if let Some(translation) = parsed.take_if(|other| exports(other, &name) && !is_rival(other)) {
                wanted.extend(wanted_by(&translation, Vec::new()));
                linked.push(Linked {
                    path: neighbour.path.clone(),
                    flags: neighbour.flags.clone(),
                    translation,
                });
                text.clear();
                break;
            }
        }
    }
    Ok(linked)
}
