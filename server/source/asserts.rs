//! Finds assertions in preprocessed code.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{self, descendants};
use super::translation::{Function, Translation};

/// What `assert` calls when its condition is false.
const FAILURE_CALLS: [&str; 3] = ["__assert_fail", "__assert_rtn", "__assert"];

#[derive(Clone, Debug)]
pub struct Assertion {
    /// The whole statement.
    pub statement: Range<usize>,
    /// C that is true when the assertion holds.
    pub condition: String,
    /// The condition as the user wrote it.
    pub written: String,
}

fn is_failure_call(source: &Translation, node: Node<'_>) -> bool {
    node.kind() == "call_expression"
        && node
            .child_by_field_name("function")
            .is_some_and(|callee| FAILURE_CALLS.contains(&source.code_of(callee)))
}

/// The conditions that assertions test, anywhere in a function.
pub fn asserted_conditions(source: &Translation, function: &Function) -> Vec<Range<usize>> {
    if !FAILURE_CALLS.iter().any(|name| function.calls.contains(*name)) {
        return Vec::new();
    }
    let calls = descendants(source.body(function)).filter(|node| is_failure_call(source, *node));
    calls.filter_map(guard).map(|(condition, _)| condition.byte_range()).collect()
}

/// The condition that decides whether a failure call runs, and the value that makes it run.
fn guard(call: Node<'_>) -> Option<(Node<'_>, bool)> {
    let decides =
        |node: &Node| matches!(node.kind(), "if_statement" | "conditional_expression" | "binary_expression");
    let choice = std::iter::successors(call.parent(), Node::parent).find(decides)?;
    if let Some(left) = choice.child_by_field_name("left") {
        return Some((left, choice.child_by_field_name("operator")?.kind() == "&&"));
    }
    let when_true = choice.child_by_field_name("consequence")?.byte_range().contains(&call.start_byte());
    Some((choice.child_by_field_name("condition")?, when_true))
}

/// The assertion that a statement is, when it is nothing else.
fn assertion(source: &Translation, statement: Node<'_>) -> Option<Assertion> {
    let mut calls = descendants(statement).filter(|node| is_failure_call(source, *node));
    let (call, None) = (calls.next()?, calls.next()) else { return None };
    let (condition, fails_when) = guard(call)?;
    let does_more = descendants(statement).any(|node| match node.kind() {
        "assignment_expression"
        | "update_expression"
        | "return_statement"
        | "goto_statement"
        | "declaration"
        | "ERROR" => true,
        "for_statement" | "while_statement" | "switch_statement" => true,
        "if_statement" => node.child_by_field_name("condition") != Some(condition),
        "conditional_expression" => {
            node.child_by_field_name("condition") != Some(condition)
                && node.byte_range().contains(&call.start_byte())
        }
        "call_expression" => node.start_byte() > condition.end_byte() && node != call,
        _ => false,
    });
    let text = source.code_of(syntax::without_parentheses(condition));
    let quoted =
        descendants(call).find(|node| node.kind() == "string_literal").map(|literal| source.code_of(literal));
    let unquoted = |literal: &str| {
        String::from_utf8_lossy(&super::c_text::unescape(&literal[1..literal.len() - 1])).into_owned()
    };
    (!does_more).then(|| Assertion {
        statement: statement.byte_range(),
        condition: format!("{}({text})", if fails_when { "!" } else { "" }),
        written: quoted.map_or(text.to_owned(), unquoted),
    })
}

/// The asserts on parameters that come before every other statement of a function that goes on to do something.
pub fn opening_asserts(source: &Translation, function: &Function) -> Vec<Assertion> {
    let (mut found, mut locals) = (Vec::new(), Vec::new());
    for statement in syntax::children(source.body(function)) {
        let names = || {
            descendants(statement)
                .filter(|node| node.kind().ends_with("identifier"))
                .map(|node| source.code_of(node))
        };
        let has_effect = |node: Node| {
            matches!(node.kind(), "call_expression" | "assignment_expression" | "update_expression")
        };
        if statement.kind() == "declaration" && !descendants(statement).any(has_effect) {
            let mut cursor = statement.walk();
            let declarators = statement.children_by_field_name("declarator", &mut cursor);
            locals.extend(declarators.filter_map(syntax::declared_name).map(|name| source.code_of(name)));
            continue;
        }
        if statement.kind() == "expression_statement" && statement.named_child_count() == 0 {
            continue;
        }
        let on_parameters = names().any(|name| function.parameters.iter().any(|parameter| parameter == name));
        let on_locals = names().any(|name| locals.contains(&name));
        match assertion(source, statement) {
            Some(assertion) if on_parameters && !on_locals => found.push(assertion),
            Some(_) => {}
            // A function that only asserts is a test of its arguments.
            None if is_trivial_return(statement) => break,
            None => return found,
        }
    }
    Vec::new()
}

fn is_trivial_return(statement: Node<'_>) -> bool {
    statement.kind() == "return_statement"
        && syntax::children(statement).iter().all(|value| value.kind() == "number_literal")
}
