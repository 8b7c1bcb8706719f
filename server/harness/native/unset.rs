//! Has the runtime fill each local that is declared with no value.

use std::collections::BTreeSet;

use super::Wrap;
use crate::harness::is_verifier_helper;
use crate::source::comments::words;
use crate::source::translation::Function;
use crate::source::typed::{ExprKind, Node, StmtKind, Storage, VariableId};
use crate::source::unassigned::read_before_assigned;

/// `number` gives the number by which the runtime knows a local.
pub(super) fn fills(function: Function<'_>, mut number: impl FnMut(VariableId) -> usize) -> Vec<Wrap> {
    let (source, mut wraps) = (function.home, Vec::new());
    // In a harness that was written for a verifier, a local with no value stands for any value.
    let is_verifiers = |name: &str| is_verifier_helper(name) || name.starts_with("__CPROVER_");
    if source.uses[&function.named()].iter().any(|&used| is_verifiers(source.name(used))) {
        return wraps;
    }
    let addressed = addressed_variables(function);
    let drawn = read_before_assigned(function);
    for node in function.nodes() {
        let Node::Stmt(statement) = node else { continue };
        let StmtKind::Declare { variable: id, value: None, .. } = statement.kind else { continue };
        let variable = &source.typed[id];
        let (name, of_type, end) = (&variable.name, &source.typed[variable.of_type], variable.range.end);
        let ends_here = source.code[end..].trim_start().starts_with([',', ';']);
        if variable.storage != Storage::Automatic || !variable.attributes.is_empty() || !ends_here {
            continue;
        }
        let has_address = !words(source.code_of(&variable.range)).any(|word| word == "register");
        let is_scalar = of_type.number().is_some() || of_type.pointee().is_some();
        let number = number(id);
        if is_scalar && !addressed.contains(&id) {
            wraps.push(Wrap::at(end, format!(" = (__typeof__({name}))__disprove_unset({number})")));
        } else if has_address {
            // A declarator of its own, so that the fill comes before the next one's value.
            let fill = format!("__disprove_unset_at({number}, (void *)&{name}, sizeof {name})");
            wraps.push(Wrap::at(end, format!(", *__disprove_unset_{number} = {fill}")));
        }
        if has_address && drawn.iter().any(|local| local.name == name && local.after == statement.range.end) {
            let fill = format!(" __disprove_drawn_at({number}, &{name}, sizeof {name});");
            wraps.push(Wrap::at(statement.range.end, fill));
        }
    }
    wraps
}

/// The variables whose address, or that of a part, the function takes.
pub(super) fn addressed_variables(function: Function<'_>) -> BTreeSet<VariableId> {
    let addressed = function.nodes().filter_map(Node::expr).filter_map(|expr| {
        let (ExprKind::Address(place) | ExprKind::Decay(place)) = &expr.kind else { return None };
        let mut whole = place;
        while let ExprKind::Member(outer, _) = &whole.kind {
            whole = outer;
        }
        if let ExprKind::Variable(id) | ExprKind::Literal(id, _) = whole.kind { Some(id) } else { None }
    });
    addressed.collect()
}
