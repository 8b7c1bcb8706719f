//! Takes what a unit cannot reach out of CBMC's copy, which it would else read again for each unit.
//!
//! A definition that nothing else names goes whole. Any other function keeps its head.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use tree_sitter::Node;

use super::program::Program;
use super::unit::Unit;
use crate::source::comments::words;
use crate::source::libc::is_in_library;
use crate::source::parsed::{Function, Parsed as Translation, reachable_names};
use crate::source::syntax::Edit;

/// No proof rests on the guess: if such a function can run after all, this fails.
const TRAP: &str = r#"{__CPROVER_assert(0, "a function that was left out is called");"#;
/// With these attributes, a function can run that no code names.
const HIDDEN_CALLS: [&str; 5] = ["constructor", "destructor", "alias", "weakref", "ifunc"];

/// Adds to the edits of the program's own text, and then of each linked one. What has an edit stays.
pub fn prune<'a>(program: &'a Program, unit: &Unit, edits: &mut Vec<Vec<Edit>>) {
    let translations = program.harnessed_translations();
    if translations.iter().any(|source| has_hidden_call(source)) {
        return;
    }
    // The C library calls the program's own `malloc`, for one.
    let names = translations.iter().flat_map(|source| &source.functions).map(|function| &function.name);
    let harness = unit.harness_name();
    let roots = names.filter(|name| is_in_library(name)).chain([&harness]);
    let reached: BTreeSet<&str> = roots.flat_map(|root| reachable_names(&translations, root)).collect();
    edits.resize(translations.len(), Vec::new());
    let needless = |(source, edits): (&&'a Translation, &Vec<Edit>)| -> Vec<&'a Function> {
        let is_needless = |function: &&Function| {
            !reached.contains(function.name.as_str())
                && !is_edited(&function.range, edits)
                && !source.node_at(&function.range).has_error()
        };
        source.functions.iter().filter(is_needless).collect()
    };
    let needless: Vec<_> = translations.iter().zip(&*edits).map(needless).collect();
    let counts = word_counts(&translations, &needless);
    for ((source, functions), edits) in translations.iter().zip(needless).zip(edits) {
        let is_unnamed = |name: &str, range: &Range<usize>| {
            !reached.contains(name)
                && counts.get(name) == Some(&(1 + usize::from(source.prototypes.contains_key(name))))
                && declares_one_name(source, range)
        };
        let variables = source.globals.iter().filter(|(name, global)| {
            global.is_static && is_unnamed(name, &global.range) && !is_edited(&global.range, edits)
        });
        let mut cuts: Vec<Edit> =
            variables.map(|(_, global)| source.replaced(&global.range, "", "")).collect();
        cuts.extend(functions.into_iter().map(|function| {
            match is_unnamed(&function.name, &function.range) {
                true => source.replaced(&function.range, "", ""),
                false => source.replaced(&function.body, TRAP, "}"),
            }
        }));
        edits.extend(cuts);
    }
}

fn is_edited(range: &Range<usize>, edits: &[Edit]) -> bool {
    edits.iter().any(|edit| range.contains(&edit.range.start))
}

/// How often each word stands outside the needless bodies.
fn word_counts<'a>(translations: &[&'a Translation], needless: &[Vec<&Function>]) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for (source, functions) in translations.iter().zip(needless) {
        let starts = [0].into_iter().chain(functions.iter().map(|function| function.body.end));
        let ends = functions.iter().map(|function| function.body.start).chain([source.code.len()]);
        for word in starts.zip(ends).flat_map(|(start, end)| words(&source.code[start..end])) {
            *counts.entry(word).or_default() += 1;
        }
    }
    counts
}

/// Whether the definition can go whole: it brings in no second variable and no tag.
fn declares_one_name(source: &Translation, definition: &Range<usize>) -> bool {
    let node = source.node_at(definition);
    let is_tagged = |of_type: Node<'_>| {
        matches!(of_type.kind(), "struct_specifier" | "union_specifier" | "enum_specifier")
    };
    node.children_by_field_name("declarator", &mut node.walk()).count() == 1
        && !node.child_by_field_name("type").is_some_and(is_tagged)
        && node.parent().is_some_and(|parent| parent.kind() == "translation_unit")
        && !node.has_error()
}

fn has_hidden_call(source: &Translation) -> bool {
    let attributes =
        source.code.split("__attribute").skip(1).filter_map(|rest| rest.split([';', '{']).next());
    attributes.flat_map(words).any(|word| HIDDEN_CALLS.contains(&word.trim_matches('_')))
        || source.code.contains("[[")
}
