//! Finds what a file uses and does not define: in the project's other sources, or nowhere.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::contracts::{Contracts, of_linked};
use super::program::Linked;
use super::readings::{self, Reading};
use super::vetting::vet;
use crate::project::parts_of;
use crate::project::target::{Neighbour, Target};
use crate::source::clang::ReadError;
use crate::source::preprocess::{Front, SourceError};
use crate::source::translation::{Named, Translation};
use crate::source::types::Type;
use crate::tools::cc::CompileError;

pub const MOST_LINKED: usize = 64;

/// What the code needs from elsewhere, that of the C library too.
pub fn needed(source: &Translation) -> BTreeSet<Named> {
    let is_built_in = |named| source.declaration(named).is_none() && is_reserved(source.name(named));
    let used = source.uses.values().flatten().copied();
    used.filter(|&named| !source.defines(named) && !is_built_in(named)).collect()
}

fn is_reserved(name: &str) -> bool {
    let has_prefix = name.starts_with("__")
        || name.strip_prefix('_').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    has_prefix && !name.starts_with("__VERIFIER_") && !name.starts_with("__CPROVER_")
}

/// Whether other files can link to its definition of the name.
pub fn exports(source: &Translation, name: &str) -> bool {
    source.named(name).is_some_and(|named| source.is_external(named) && source.defines(named))
}

/// What tells a struct or a typedef of a pointer from any other type, behind any pointers.
fn own_name(of_type: &Type) -> Option<String> {
    let mut layers = std::iter::successors(Some(of_type), |outer| outer.pointee());
    let record = layers.clone().find_map(Type::record_key).map(|key| key.to_string());
    record.or_else(|| Some(layers.find(|it| it.pointee().is_some())?.typedef_names().last()?.to_owned()))
}

/// Functions of the project's headers that look as if they make a type that this file's functions take.
fn likely_constructors(source: &Translation) -> impl Iterator<Item = Named> {
    let own = source.functions().filter(|function| !function.is_in_system_header());
    let mut taken: BTreeSet<String> = own
        .clone()
        .flat_map(|function| function.typed_parameters())
        .filter_map(|(_, of_type)| own_name(of_type))
        .collect();
    // A type that the file sets up itself needs no other's constructor.
    let sets_up = own.filter(|function| !function.is_static && function.name.to_lowercase().contains("init"));
    sets_up
        .filter_map(|function| own_name(function.typed_parameters().next()?.1))
        .for_each(|name| _ = taken.remove(&name));
    source.all_named().filter(move |&named| {
        let name = source.name(named).to_lowercase();
        let types = source
            .type_of(named)
            .signature()
            .into_iter()
            .flat_map(|it| it.parameters.iter().chain([&it.result]));
        ["init", "new", "create", "make", "alloc"].iter().any(|word| name.contains(word))
            && !source.defines(named)
            && types.filter_map(own_name).any(|name| taken.contains(&name))
    })
}

fn wanted_by(source: &Translation, more: impl IntoIterator<Item = Named>) -> Vec<String> {
    let is_the_systems =
        |named| source.declaration(named).is_some_and(|at| source.lines.in_system_header(at.end - 1));
    let all = needed(source)
        .into_iter()
        .chain(more)
        .filter(|&named| !is_the_systems(named) && !source.defines(named));
    let names: BTreeSet<&str> = all.map(|named| source.name(named)).collect();
    names.into_iter().filter(|name| !name.starts_with("__VERIFIER_")).map(str::to_owned).collect()
}

/// What opening asserts name. If they are compiled out, no code needs it.
fn asserted<'a>(source: &'a Translation, contracts: &'a Contracts) -> impl Iterator<Item = Named> {
    let opening = contracts.values().flat_map(|contract| &contract.opening);
    opening.flat_map(|assertion| source.named_in(&assertion.condition))
}

/// The neighbours that define what the file needs, and what they need in turn. `notes` gains those that do not compile.
pub async fn link(
    front: Front<'_>,
    target: &Target,
    source: &Translation,
    contracts: &mut Contracts,
    assume_opening_asserts: bool,
    notes: &mut Vec<String>,
) -> Result<Vec<Linked>, SourceError> {
    let mut found = match target.neighbours.is_empty() {
        true => Vec::new(),
        false => find(front, target, source, contracts, assume_opening_asserts, notes).await?,
    };
    let (sources, own): (Vec<_>, Vec<_>) = found.iter_mut().map(|(_, source, own)| (&**source, own)).unzip();
    // An assert that is compiled out may call what only a debug build defines.
    for (home, contracts) in sources.iter().copied().zip(own).chain([(source, contracts)]) {
        let needed = needed(home);
        let is_at_hand = |named: Named| {
            !matches!(named, Named::Function(_))
                || home.defines(named)
                || needed.contains(&named)
                || sources.iter().chain([&source]).any(|other| exports(other, home.name(named)))
        };
        for contract in contracts.values_mut() {
            contract.opening.retain(|assertion| home.named_in(&assertion.condition).all(is_at_hand));
        }
    }
    Ok(found.into_iter().map(|(neighbour, source, own)| Linked::new(neighbour, source, own)).collect())
}

/// `Parse`, for a definition that starts like `int PREFIXED(Parse)(`.
fn stems_of_made_names(text: &[u8]) -> Vec<String> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m-u)^\w[\w *]*\w\((\w{3,})\) *\(").expect("a valid pattern"));
    HEAD.captures_iter(text).map(|head| String::from_utf8_lossy(&head[1]).into_owned()).collect()
}

async fn find<'a>(
    front: Front<'_>,
    target: &'a Target,
    source: &Translation,
    contracts: &Contracts,
    assume_opening_asserts: bool,
    notes: &mut Vec<String>,
) -> Result<Vec<(&'a Neighbour, Arc<Translation>, Contracts)>, SourceError> {
    let mut wanted = wanted_by(source, likely_constructors(source).chain(asserted(source, contracts)));
    let mut linked: Vec<(&Neighbour, Arc<Translation>, Contracts)> = Vec::new();
    let mut candidates = Vec::new();
    if !wanted.is_empty() {
        let others = target.neighbours.iter().filter(|neighbour| neighbour.path != target.path);
        candidates.extend(others.filter_map(|neighbour| {
            let text = std::fs::read(&neighbour.path).ok()?;
            let parts = parts_of(&neighbour.path, &text, &neighbour.flags);
            let stems = stems_of_made_names(&text);
            Some((neighbour, text, parts, stems, None::<Reading>))
        }));
    }
    while let Some(name) = wanted.pop().filter(|_| linked.len() < MOST_LINKED) {
        if exports(source, &name) || linked.iter().any(|(_, other, _)| exports(other, &name)) {
            continue;
        }
        // Only a file that may define it is worth reading. A definition starts its line, or follows a type that does.
        // An indented one has a type before it and no `;` after it.
        let Ok(definition) = Regex::new(&format!(
            r"(?m-u)^(\w[^\n=(]*|\w+\([^\n]*\) *)?\b{{start-half}}{0}\b{{end-half}}|^[ \t]+\w[\w *]*[ *]{0} *\([^;{{]*\{{",
            regex::escape(&name)
        )) else {
            continue;
        };
        for (neighbour, text, parts, stems, read) in
            candidates.iter_mut().filter(|(_, text, ..)| !text.is_empty())
        {
            if !definition.is_match(text)
                && !parts.iter().any(|part| definition.is_match(&part.text))
                && !stems.iter().any(|stem| name.contains(stem))
            {
                continue;
            }
            if read.is_none() {
                let flags = [&neighbour.flags[..], &["-Dmain=__disprove_other_main".into()]].concat();
                *read = match readings::read(front, &neighbour.path, text, &flags).await {
                    // That is no sign that the name is defined nowhere.
                    Err(
                        fault @ (SourceError::Compile(CompileError::Run(_))
                        | SourceError::Read(ReadError::Run(_))
                        | SourceError::Scratch(_)),
                    ) => return Err(fault),
                    Err(error) => {
                        let file = neighbour.path.file_name().unwrap_or_default().display();
                        notes.push(format!("{file} may define {name}, but is not linked: {error}"));
                        None
                    }
                    Ok(read) => Some(read),
                };
                if read.is_none() {
                    text.clear();
                }
            }
            // One that defines our own functions too is another version of this file, or includes it.
            let is_rival = |other: &Translation| {
                let has_own =
                    |name| exports(source, name) && source.named(name).is_some_and(|it| !source.is_weak(it));
                other.functions().any(|it| {
                    !it.is_static && !it.is_inline && !other.is_weak(it.named()) && has_own(it.name)
                })
            };
            if let Some((translation, clauses)) =
                read.take_if(|(other, _)| exports(other, &name) && !is_rival(other))
            {
                let mut contracts = of_linked(&translation, clauses, contracts, assume_opening_asserts);
                wanted.extend(wanted_by(&translation, asserted(&translation, &contracts)));
                vet(front, &translation, &neighbour.flags, &mut contracts).await?;
                linked.push((*neighbour, translation, contracts));
                text.clear();
                break;
            }
        }
    }
    Ok(linked)
}
