//! Which functions differ between two versions of a program. Comments and moved lines are no difference.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::fingerprint::{code_in, code_of_function};
use super::program::Program;
use crate::source::translation::{Function, Translation};

/// `as_now` makes the paths in the old code, as in an assert's message, those of the new.
pub fn edited_functions(old: &Program, new: &Program, as_now: impl Fn(&str) -> String) -> BTreeSet<String> {
    let tokens = |code: &str| code.split_whitespace().collect::<Vec<_>>().join(" ");
    let describe = |program: &Program, function: Function<'_>| {
        let clauses = program.contract_of(function).into_iter().flat_map(|contract| &contract.clauses);
        tokens(&clauses.fold(code_of_function(function), |code, clause| code + &clause.written))
    };
    let mut before: HashMap<&str, Vec<String>> = HashMap::new();
    for function in old.graph.sources().flat_map(Translation::functions) {
        before.entry(function.name).or_default().push(as_now(&describe(old, function)));
    }
    // A changed type or initial value may matter anywhere, and a new declaration only where it is used.
    let now: HashSet<String> = new.graph.sources().flat_map(declarations).map(|it| tokens(&it)).collect();
    let is_kept = declarations(&old.source).iter().all(|it| now.contains(&tokens(&as_now(it))));
    let is_same = |function: &Function<'_>| {
        is_kept && before.get(function.name).is_some_and(|all| all.contains(&describe(new, *function)))
    };
    let functions = new.graph.sources().flat_map(Translation::functions);
    functions.filter(|it| !it.is_in_system_header() && !is_same(it)).map(|it| it.name.to_owned()).collect()
}

/// The code between the functions, cut after each `;` that ends a declaration.
fn declarations(source: &Translation) -> Vec<String> {
    let ends = source.functions().map(|it| it.range.clone()).chain(std::iter::once(source.text.len()..0));
    let (mut all, mut done) = (Vec::new(), 0);
    for range in ends {
        let mut depth = 0;
        let is_end = |letter: char| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            letter == ';' && depth <= 0
        };
        let between = code_in(source, done..range.start.max(done));
        all.extend(between.split(is_end).filter(|it| !it.trim().is_empty()).map(str::to_owned));
        done = done.max(range.end);
    }
    all
}
