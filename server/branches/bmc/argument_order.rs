//! Makes CBMC draw in the order of a gcc build, which evaluates a call's arguments from right to left.

use tree_sitter::Node;

use crate::source::parsed::Parsed as Translation;
use crate::source::syntax::{Edit, apply_edits, children, descendants};

/// Rewrites each `f(g(), h())` to take `h()` first. A call inside a rewritten one stays as it is.
pub fn as_gcc(translation: &Translation) -> String {
    let calls = |node: &Node<'_>| descendants(*node).any(|part| part.kind() == "call_expression");
    let mut edits: Vec<Edit> = Vec::new();
    let nodes = translation.functions.iter().flat_map(|function| descendants(translation.body(function)));
    for call in nodes.filter(|node| node.kind() == "call_expression" && !node.has_error()) {
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        let acting: Vec<Node<'_>> = arguments.into_iter().filter(calls).collect();
        if acting.len() < 2 || edits.last().is_some_and(|edit| call.start_byte() < edit.range.end) {
            continue;
        }
        let name = |argument: &Node<'_>| format!("__disprove_argument_{}", argument.start_byte());
        let declare = |argument: &Node<'_>| {
            let code = translation.code_of(*argument).replace('\n', " ");
            format!("__typeof__((0, {code})) {} = {code}; ", name(argument))
        };
        edits.push(Edit::insert(
            call.start_byte(),
            format!("({{ {}", acting.iter().rev().map(declare).collect::<String>()),
        ));
        edits.extend(
            acting.iter().map(|argument| Edit { range: argument.byte_range(), text: name(argument) }),
        );
        edits.push(Edit::insert(call.end_byte(), "; })"));
    }
    apply_edits(&translation.text, edits)
}
