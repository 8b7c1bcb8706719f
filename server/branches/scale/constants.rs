//! Finds the constants that set array sizes and loop bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::Node;

use super::spelling::Spelling;
use crate::harness::GENERATED_FILE;
use crate::source::syntax::{Edit, apply_edits, children, declared_name, descendants, integer_literal};
use crate::source::translation::Location;

/// CBMC can unroll anything smaller as it is.
const SMALLEST: u64 = 20;

/// One value, wherever the code spells it. Preprocessing has already replaced a macro's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    pub value: u64,
    /// The first thing that it sets, such as "the size of `table`".
    pub description: String,
    /// Each line that holds it.
    pub places: Vec<Location>,
    literals: Vec<Range<usize>>,
}

/// A constant with the value that takes its place.
pub type Choice = (Constant, u64);

/// The size constants that the unit can reach, smallest first.
pub fn find(spelling: &Spelling) -> Vec<Constant> {
    find_with(spelling, false)
}

/// The same, and the numbers that may have to shrink with them, such as a late index or an expected total.
pub fn find_related(spelling: &Spelling) -> Vec<Constant> {
    find_with(spelling, true)
}

fn find_with(spelling: &Spelling, wants_related: bool) -> Vec<Constant> {
    let is_users = |item: &Node<'_>| {
        let (lines, start) = (&spelling.lines, item.start_byte());
        !lines.in_system_header(start) && lines.locate(start).file != std::path::Path::new(GENERATED_FILE)
    };
    let nodes: Vec<Node<'_>> = spelling.items(true).filter(is_users).flat_map(descendants).collect();
    let value_of = |node: &Node<'_>| {
        let value = (node.kind() == "number_literal").then(|| integer_literal(spelling.code_of(*node)))??;
        u64::try_from(value).ok().filter(|&value| value >= SMALLEST)
    };
    let mut descriptions: BTreeMap<u64, String> = BTreeMap::new();
    for (expression, description) in sizes(spelling, &nodes) {
        for value in terms(expression).iter().filter_map(value_of) {
            descriptions.entry(value).or_insert_with(|| description.clone());
        }
    }
    if wants_related && !descriptions.is_empty() {
        let is_test = |node: &&Node<'_>| {
            node.child_by_field_name("operator")
                .is_some_and(|it| matches!(it.kind(), "<" | "<=" | ">" | ">=" | "==" | "!="))
        };
        let indices = nodes.iter().filter_map(|node| node.child_by_field_name("index"));
        for value in nodes
            .iter()
            .filter(is_test)
            .copied()
            .chain(indices)
            .flat_map(terms)
            .filter_map(|it| value_of(&it))
        {
            descriptions.entry(value).or_insert_with(|| {
                "no size, but an index or a compared number that may depend on one".into()
            });
        }
    }
    // A table's contents cannot be shrunk with it.
    let is_table =
        |node: &&Node<'_>| node.child_by_field_name("value").is_some_and(|value| children(value).len() > 1);
    let tables = nodes.iter().filter(|node| node.kind() == "init_declarator").filter(is_table);
    for node in tables.filter_map(|table| table.child_by_field_name("declarator")).flat_map(descendants) {
        value_of(&node).map(|value| descriptions.remove(&value));
    }
    let mut literals: BTreeMap<u64, Vec<Range<usize>>> = BTreeMap::new();
    for node in &nodes {
        // `assert` passes its line number.
        let is_line = || {
            node.parent()
                .and_then(|list| list.prev_sibling())
                .is_some_and(|it| spelling.code_of(it) == "__assert_fail")
        };
        if let Some(value) = value_of(node).filter(|value| descriptions.contains_key(value) && !is_line()) {
            literals.entry(value).or_default().push(node.byte_range());
        }
    }
    let constant = |(value, description)| {
        let literals = literals.remove(&value)?;
        let mut places: Vec<Location> =
            literals.iter().map(|range| spelling.lines.locate(range.start)).collect();
        places.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        Some(Constant { value, description, places, literals })
    };
    descriptions.into_iter().filter_map(constant).collect()
}

/// Shrinks the smallest constant to `size`. The others keep their order, and close ones their distance.
pub fn shrink_all(constants: &[Constant], size: u64) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for constant in constants {
        let small = match choices.last() {
            None => size,
            Some((last, small)) if constant.value == last.value * 2 => small * 2,
            Some((last, small)) => small + (constant.value - last.value).min(2),
        };
        choices.push((constant.clone(), small));
    }
    choices.retain(|(constant, small)| *small < constant.value);
    choices
}

pub fn edits(text: &str, choices: &[Choice]) -> Vec<Edit> {
    let edit = |range: &Range<usize>, small: u64| {
        let literal = &text[range.clone()];
        let suffix = &literal[literal.trim_end_matches(['u', 'U', 'l', 'L']).len()..];
        Edit { range: range.clone(), text: format!("{small}{suffix}") }
    };
    let all = choices.iter().flat_map(|(constant, small)| {
        constant.literals.iter().map(|range| (range.start, edit(range, *small)))
    });
    all.collect::<BTreeMap<_, _>>().into_values().collect()
}

pub fn shrunk(text: &str, choices: &[Choice]) -> String {
    apply_edits(text, edits(text, choices))
}

/// Each expression that decides a size, directly or through variables, with what it decides.
fn sizes<'t>(spelling: &Spelling, nodes: &[Node<'t>]) -> Vec<(Node<'t>, String)> {
    let code = |node| spelling.code_of(node);
    let mut found: Vec<(Node<'t>, String)> = Vec::new();
    let mut limits: BTreeMap<&str, Vec<Node<'t>>> = BTreeMap::new();
    for &node in nodes {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "array_declarator" => {
                let name = declared_name(node).map_or("an array", code);
                found.extend(field("size").map(|size| (size, format!("the size of `{name}`"))));
            }
            "for_statement" | "while_statement" | "do_statement" => {
                found.extend(field("condition").map(|condition| (condition, "a loop's bound".to_owned())));
            }
            "call_expression"
                if field("function").is_some_and(|name| matches!(code(name), "malloc" | "calloc")) =>
            {
                let arguments = field("arguments").map(children).unwrap_or_default();
                found
                    .extend(arguments.into_iter().map(|size| (size, "the size of an allocation".to_owned())));
            }
            _ => {}
        }
        let pair = match (node.kind(), field("operator").map(code)) {
            ("init_declarator", _) => field("declarator").zip(field("value")),
            ("enumerator", _) => field("name").zip(field("value")),
            ("assignment_expression", Some("=")) | ("binary_expression", Some("<" | "<=" | ">" | ">=")) => {
                field("left").zip(field("right"))
            }
            _ => None,
        };
        if let Some((name, limit)) = pair.filter(|(name, _)| name.kind() == "identifier") {
            limits.entry(code(name)).or_default().push(limit);
        }
    }
    let counters: BTreeSet<&str> = nodes.iter().filter_map(stepped).map(code).collect();
    let mut next = 0;
    while let Some((expression, _)) = found.get(next) {
        for name in terms(*expression).into_iter().map(code) {
            // A counter takes its size from where it starts, and not from a test inside the loop.
            let is_start =
                |limit: &Node<'_>| limit.parent().is_some_and(|it| it.kind() != "binary_expression");
            let own = limits
                .remove(name)
                .unwrap_or_default()
                .into_iter()
                .filter(|limit| !counters.contains(name) || is_start(limit));
            found.extend(own.map(|limit| (limit, format!("the value of `{name}`"))));
        }
        next += 1;
    }
    found
}

/// The variable that `i++`, `i += 2` or `i = i + 1` steps.
fn stepped<'t>(node: &Node<'t>) -> Option<Node<'t>> {
    match node.kind() {
        "update_expression" => node.child_by_field_name("argument"),
        "assignment_expression" => {
            let is_step = node.child_by_field_name("operator")?.kind() != "="
                || node.child_by_field_name("right")?.kind() == "binary_expression";
            node.child_by_field_name("left").filter(|_| is_step)
        }
        _ => None,
    }
}

/// The names and literals of an expression, outside calls, elements and masks.
fn terms(expression: Node<'_>) -> Vec<Node<'_>> {
    let (mut terms, mut pending) = (Vec::new(), vec![expression]);
    while let Some(node) = pending.pop() {
        let operator = node.child_by_field_name("operator").map(|operator| operator.kind());
        match node.kind() {
            "identifier" | "number_literal" => terms.push(node),
            "binary_expression" if matches!(operator, Some("&" | "|" | "^" | "%" | "<<" | ">>")) => {}
            "binary_expression"
            | "parenthesized_expression"
            | "cast_expression"
            | "update_expression"
            | "unary_expression" => {
                pending.extend(children(node));
            }
            _ => {}
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrunk_code(code: &str) -> String {
        let (lines, _) = crate::source::line_map::LineMap::read(code, "a.c".as_ref());
        let typed = crate::source::clang::read_now(code, &lines, &[]);
        shrunk(code, &shrink_all(&find(&Spelling::of(code, &typed, "a.c".as_ref(), "f")), 8))
    }

    #[test]
    fn sizes_shrink_and_data_stays() {
        let code =
            "int n = 500u; void f(void) { int a[n]; for (int i = 0; i < n; i++) a[i] = i > 70 ? 42 : 0; }";
        assert_eq!(shrunk_code(code), code.replace("500u", "8u"));
    }

    #[test]
    fn neighbours_keep_their_distance() {
        let code = "void f(void) { int a[100]; for (int i = 0; i <= 99; i++) a[i] = 0; }";
        assert_eq!(shrunk_code(code), code.replace("99", "8").replace("100", "9"));
    }

    #[test]
    fn tables_and_other_functions_stay() {
        let code = "int t[64] = {1, 2}; int f(void) { return t[1]; } void g(void) { int b[900]; }";
        assert_eq!(shrunk_code(code), code);
    }
}
