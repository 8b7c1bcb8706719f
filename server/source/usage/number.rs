//! How a function uses an integer parameter.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{ALLOCATORS, Usage, call_site, operator};
use crate::source::asserts::asserted_conditions;
use crate::source::syntax::{declared_name, descendants};
use crate::source::translation::{Function, Translation};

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

pub(super) fn follow(
    usage: &Usage<'_>,
    source: &Translation,
    function: &Function,
    parameter: &str,
) -> NumberUse {
    let asserted = asserted_conditions(source, function);
    let mut found = NumberUse::default();
    // The variables and fields whose value comes from it, by their text.
    let mut carriers = BTreeSet::from([parameter]);
    let mut unevaluated_until = 0;
    for node in descendants(source.body(function)) {
        if node.kind() == "sizeof_expression" {
            unevaluated_until = unevaluated_until.max(node.end_byte());
        }
        if node.start_byte() < unevaluated_until {
            continue;
        }
        if !matches!(node.kind(), "identifier" | "field_expression")
            || !carriers.contains(source.code_of(node))
        {
            continue;
        }
        let in_assert = asserted.iter().any(|range| range.contains(&node.start_byte()));
        let (mut child, mut multiplied, mut is_value, mut counts) = (node, false, true, false);
        while let Some(parent) = child.parent() {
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
                ("argument_list", _) => is_value &= passed(usage, source, parent, child, &mut found),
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
            child = parent;
        }
    }
    found
}

/// Adds what the callee does with it. Returns whether the call's result may carry its value.
fn passed(
    usage: &Usage<'_>,
    source: &Translation,
    list: Node<'_>,
    argument: Node<'_>,
    found: &mut NumberUse,
) -> bool {
    let Some((callee, position)) = call_site(source, list, argument) else { return false };
    let Some((_, definition)) = usage.definition(callee) else {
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
