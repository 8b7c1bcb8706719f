//! How a function uses an integer parameter.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{ALLOCATORS, Body, Usage, operator};
use crate::source::syntax::declared_name;

#[derive(Clone, Debug, Default)]
pub struct NumberUse {
    pub sizes_allocation: bool,
    /// It is in a comparison, outside any assert.
    pub compared: bool,
    /// A loop's condition compares it or counts it down, or it is the size in a call such as `memcpy`.
    pub bounds_loop: bool,
    /// It is multiplied inside an index, as the width of a matrix is.
    pub scales_index: bool,
}

pub(super) fn follow<'a>(usage: &Usage<'a>, body: &Body<'a>, parameter: &str) -> NumberUse {
    let (source, mut found) = (body.source, NumberUse::default());
    // The variables and fields whose value comes from it, by their text.
    let mut carriers = BTreeSet::from([parameter]);
    for &node in &body.names {
        if !carriers.contains(source.code_of(node)) {
            continue;
        }
        let in_assert = body.is_in_assert(node);
        let (mut multiplied, mut is_value, mut counts) = (false, true, false);
        for (child, parent) in body.way_up(node) {
            let is = |field| parent.child_by_field_name(field) == Some(child);
            match (parent.kind(), operator(parent)) {
                ("binary_expression", "<" | "<=" | ">" | ">=" | "==" | "!=") => {
                    found.compared |= !in_assert;
                    counts = true;
                    is_value = false;
                }
                ("binary_expression", "*") => multiplied = true,
                ("update_expression", _) => counts = true,
                ("subscript_expression", _) => {
                    found.scales_index |= multiplied;
                    break;
                }
                ("array_declarator", _) => found.sizes_allocation = true,
                ("argument_list", _) => is_value &= passed(usage, body, parent, child, &mut found),
                ("assignment_expression", _) if is_value && is("right") => {
                    carriers.extend(parent.child_by_field_name("left").map(|left| source.code_of(left)));
                }
                ("init_declarator", _) if is_value && is("value") => {
                    carriers.extend(declared_name(parent).map(|name| source.code_of(name)))
                }
                ("for_statement" | "while_statement" | "do_statement", _) if !is("body") => {
                    found.bounds_loop |= counts
                }
                _ => {}
            }
            if parent.kind().ends_with("statement") || parent.kind() == "declaration" {
                break;
            }
        }
    }
    found
}

/// Adds what the callee does with it. Returns whether the call's result may carry its value.
fn passed<'a>(
    usage: &Usage<'a>,
    body: &Body<'a>,
    list: Node<'a>,
    argument: Node<'a>,
    found: &mut NumberUse,
) -> bool {
    let Some((callee, position)) = body.call_site(list, argument) else { return false };
    let Some(definition) = usage.callee(callee) else {
        // An allocator that is called through a pointer has only its name to show it.
        let allocates = ALLOCATORS.contains(&callee) || callee.to_lowercase().contains("alloc");
        found.sizes_allocation |= allocates && !callee.starts_with("str");
        found.bounds_loop |= ["mem", "strn"].iter().any(|start| callee.starts_with(start))
            || ["read", "write", "send", "recv"].iter().any(|end| callee.ends_with(end));
        return !allocates;
    };
    if let Some(parameter) = definition.parameters.get(position) {
        let inner = usage.of_number(callee, parameter);
        found.sizes_allocation |= inner.sizes_allocation;
        found.compared |= inner.compared;
        found.bounds_loop |= inner.bounds_loop;
        found.scales_index |= inner.scales_index;
    }
    true
}
