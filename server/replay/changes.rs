//! Which variables the failing expression changed before it failed, so that they are shown as it read them.

use tree_sitter::Node;

use super::observe::nodes_on;
use crate::harness::program::Program;
use crate::source::syntax::{descendants, evaluated, without_parentheses};
use crate::source::translation::{Location, Translation};

const CAN_FAIL: [&str; 7] = [
    "subscript_expression",
    "pointer_expression",
    "binary_expression",
    "unary_expression",
    "update_expression",
    "assignment_expression",
    "call_expression",
];

/// Each place that may have changed, with what was added to it where that is certain.
#[derive(Default)]
pub struct Changes<'a>(Vec<(&'a str, Option<i64>)>);

impl<'a> Changes<'a> {
    /// The location's column is that of the preprocessed line.
    pub fn before_failure(program: &'a Program, location: &Location) -> Self {
        let innermost = nodes_on(program, location).into_iter().rfind(|(_, node, line_start)| {
            node.byte_range().contains(&(line_start + location.column as usize).saturating_sub(1))
        });
        let Some((source, node, _)) = innermost else { return Self::default() };
        let failing = outwards(node).find(|node| CAN_FAIL.contains(&node.kind())).unwrap_or(node);
        let is_part =
            |node: &Node<'_>| node.kind().ends_with("_expression") || node.kind() == "argument_list";
        let whole = outwards(failing).skip(1).take_while(is_part).last().unwrap_or(failing);
        let change = |node: Node<'a>| {
            let place = match node.kind() {
                // What holds the failure has not stored its result.
                _ if outwards(failing).any(|outer| outer == node) => None,
                "update_expression" => node.child_by_field_name("argument"),
                "assignment_expression" => node.child_by_field_name("left"),
                _ => None,
            }?;
            // An operation fails after its operands are evaluated. Elsewhere, C leaves the order open.
            let has_run = outwards(node).skip(1).find(|outer| *outer == failing || may_skip(*outer));
            let step = match operator(node) {
                "++" => Some(1),
                "--" => Some(-1),
                _ => None,
            };
            let is_certain = has_run == Some(failing) && !may_skip(failing);
            Some((source.code_of(without_parentheses(place)), step.filter(|_| is_certain)))
        };
        Self(evaluated(whole).filter_map(change).collect())
    }

    /// What was added to a place since the line read it. `None` when that cannot be told.
    pub fn added_to(&self, source: &Translation, place: Node<'_>) -> Option<i64> {
        let steps = |node| self.0.iter().filter(move |(changed, _)| *changed == source.code_of(node));
        // After `i++`, `a[i]` is another element.
        if descendants(place).skip(1).any(|part| steps(part).next().is_some()) {
            return None;
        }
        steps(place).map(|(_, step)| *step).sum()
    }
}

fn outwards(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

fn operator(node: Node<'_>) -> &str {
    node.child_by_field_name("operator").map_or("", |sign| sign.kind())
}

fn may_skip(node: Node<'_>) -> bool {
    matches!(node.kind(), "conditional_expression" | "compound_statement")
        || matches!(operator(node), "&&" | "||")
}
