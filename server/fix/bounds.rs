//! Mends a test that is there already: one that is off by one, or that comes too late.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::Candidate;
use super::site::{Site, ancestors, binary, brief, comparison, is_loop, replace};
use crate::source::syntax::{descendants, without_parentheses};

/// The names on the line, and those that flow into them by one assignment.
fn related<'a>(site: &Site<'a>) -> BTreeSet<&'a str> {
    let mut names = site.names_on_line();
    let flows = |node: Node<'a>| {
        let part = |one, other| node.child_by_field_name(one).or(node.child_by_field_name(other));
        Some((part("left", "declarator")?, part("right", "value")?))
    };
    let assignments = site.all("assignment_expression").chain(site.all("init_declarator")).filter_map(flows);
    let sources = assignments.filter(|(place, _)| !site.names(*place).is_disjoint(&names));
    let more: Vec<_> = sources.flat_map(|(_, value)| site.names(value)).collect();
    names.extend(more);
    names
}

/// The nearest test comes first. Each is made stricter about what gets to the failing line.
pub fn off_by_one(site: &Site<'_>) -> Vec<Candidate> {
    let (names, on_line) = (related(site), site.names_on_line());
    let is_around =
        |test: Node<'_>| ancestors(test).any(|it| is_loop(it) && it.byte_range().contains(&site.at));
    let mut tests: Vec<_> = site.all("binary_expression").filter(|it| comparison(*it).is_some()).collect();
    tests.retain(|&it| {
        (it.start_byte() < site.at || is_around(it))
            && !site.is_asserted(it)
            && !site.names(it).is_disjoint(&names)
    });
    tests.sort_by_key(|it| (site.names(*it).is_disjoint(&on_line), it.start_byte().abs_diff(site.at)));
    let mut candidates = Vec::new();
    for test in tests {
        let Some((left, sign, right)) = comparison(test) else { continue };
        let statement = ancestors(test).find(|it| it.kind().ends_with("_statement"));
        let is_inside = |part: Node<'_>| part.byte_range().contains(&site.at);
        // Otherwise the test turns runs away, and must hold for more of them.
        let lets_in = statement.is_some_and(|it| {
            let is_in_or = ancestors(test)
                .any(|it| is_inside(it) && binary(it).is_some_and(|(_, sign, _)| sign == "||"));
            let is_in_else = it.child_by_field_name("alternative").is_some_and(is_inside);
            is_loop(it) || (is_inside(it) && !is_in_else && !is_in_or)
        });
        let (a, b) = (site.code(left), site.code(right));
        // What is compared with a letter or with NULL has no order that a bound could be off in.
        if matches!(right.kind(), "char_literal" | "null") {
            continue;
        }
        let new = match (sign, lets_in) {
            ("<=", true) => format!("{a} < {b}"),
            (">=", true) => format!("{a} > {b}"),
            ("<", false) => format!("{a} <= {b}"),
            (">", false) => format!("{a} >= {b}"),
            ("<", true) | (">=", false) if binary(left).is_none_or(|it| matches!(it.1, "+" | "-")) => {
                format!("{a} + 1 {sign} {b}")
            }
            ("!=", true) if b == "0" && statement.is_some_and(is_loop) => format!("{a} > 0"),
            ("!=", true) if statement.is_some_and(is_loop) => format!("{a} < {b}"),
            ("==", false) if b == "0" => format!("{a} <= 1"),
            ("==", false) => format!("{a} >= {b}"),
            _ => continue,
        };
        candidates.push(site.change(test, &new));
    }
    candidates
}

/// An index into a ring, where the file wraps another by the array's length.
pub fn wrapped(site: &Site<'_>) -> Vec<Candidate> {
    let wrap = |access: Node<'_>| {
        let index = access.child_by_field_name("index")?;
        let length = site.code(site.declared_length(access.child_by_field_name("argument")?)?);
        let wraps = |it: Node<'_>| {
            binary(it).is_some_and(|(_, sign, right)| sign == "%" && site.code(right) == length)
        };
        let is_sum = binary(index).is_some_and(|(_, sign, _)| sign == "+");
        (is_sum && descendants(site.root).any(wraps))
            .then(|| site.change(index, &format!("({}) % {length}", site.code(index))))
    };
    site.near("subscript_expression").filter_map(wrap).collect()
}

/// `a[i] && i < n` reads before it tests.
pub fn reordered(site: &Site<'_>) -> Vec<Candidate> {
    let swap = |chain| {
        let (left, sign, right) = binary(chain).filter(|(_, sign, _)| matches!(*sign, "&&" | "||"))?;
        let last = binary(left).filter(|it| it.1 == sign).map_or(left, |(.., last)| last);
        let is_test = site.value(without_parentheses(right)).is_some()
            && !site.names(right).is_disjoint(&site.names(last));
        let title = format!("test {} before {}", brief(site.code(right)), brief(site.code(last)));
        is_test.then(|| {
            Candidate::new(title, [replace(last, site.code(right)), replace(right, site.code(last))])
        })
    };
    site.near("binary_expression").filter_map(swap).collect()
}

/// The access as it should be, if its index is tested against 1 and against the array's length.
/// A stricter test would pass every trial there, and turn the last element away.
pub fn counted_from_one(site: &Site<'_>) -> Option<String> {
    site.near("subscript_expression").find_map(|access| {
        let (array, index) =
            (access.child_by_field_name("argument")?, site.code(access.child_by_field_name("index")?));
        let lengths = [
            site.array(array)?.1.to_string(),
            site.declared_length(array).map_or("", |it| site.code(it)).into(),
        ];
        let tests = site
            .all("binary_expression")
            .filter_map(comparison)
            .filter(|(left, ..)| site.code(*left) == index);
        let tests: Vec<_> = tests.map(|(_, sign, right)| (sign, site.code(right))).collect();
        let has_first = tests.iter().any(|it| matches!(it, ("<" | ">=", "1") | ("<=" | ">" | "==", "0")));
        let has_last = tests
            .iter()
            .any(|(sign, limit)| matches!(*sign, ">" | "<=") && lengths.iter().any(|it| it == limit));
        (has_first && has_last).then(|| format!("{}[{index} - 1]", site.code(array)))
    })
}
