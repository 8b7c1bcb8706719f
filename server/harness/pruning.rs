//! Takes the bodies that a unit cannot reach out of CBMC's copy, which it would else read again for each unit.

use std::collections::BTreeSet;

use super::linking::in_c_library;
use super::program::Program;
use super::unit::Unit;
use crate::source::syntax::Edit;
use crate::source::translation::{Function, Translation, reachable_names};

/// No proof rests on the guess: if such a function can run after all, this fails.
const TRAP: &str = r#"__CPROVER_assert(0, "a function that was left out is called");"#;
/// With these attributes, a function can run that no code names.
const HIDDEN_CALLS: [&str; 5] = ["constructor", "destructor", "alias", "weakref", "ifunc"];

/// Adds to the edits of the program's own text, and then of each linked one. A body that has an edit stays.
pub fn prune(program: &Program, unit: &Unit, edits: &mut Vec<Vec<Edit>>) {
    let linked = program.linked.iter().map(|linked| &linked.translation);
    let translations: Vec<&Translation> = [program.harnessed()].into_iter().chain(linked).collect();
    if translations.iter().any(|source| has_hidden_call(source)) {
        return;
    }
    // The C library calls the program's own `malloc`, for one.
    let names = translations.iter().flat_map(|source| &source.functions).map(|function| &function.name);
    let harness = unit.harness_name();
    let roots = names.filter(|name| in_c_library(name)).chain([&harness]);
    let reached: BTreeSet<&str> = roots.flat_map(|root| reachable_names(&translations, root)).collect();
    edits.resize(translations.len(), Vec::new());
    for (source, edits) in translations.iter().zip(edits) {
        let is_needless = |function: &&Function| {
            !reached.contains(function.name.as_str())
                && !edits.iter().any(|edit| function.body.contains(&edit.range.start))
                && !source.node_at(&function.range).has_error()
        };
        let needless = source.functions.iter().filter(is_needless);
        let traps: Vec<Edit> = needless.map(|function| source.body_replaced(function, TRAP)).collect();
        edits.extend(traps);
    }
}

fn has_hidden_call(source: &Translation) -> bool {
    let attributes =
        source.code.split("__attribute").skip(1).filter_map(|rest| rest.split([';', '{']).next());
    attributes
        .flat_map(|text| text.split(|letter: char| !letter.is_alphabetic()))
        .any(|word| HIDDEN_CALLS.contains(&word))
}
