//! Finds the asserts of callees that speak only of what the entry was given, and so are its caller's to meet too.

use std::collections::BTreeSet;

use super::Planner;
use crate::harness::guess::{Precondition, Scope};
use crate::source::comments::words;
use crate::source::translation::Function;
use crate::source::typed::{Expr, ExprKind, Node};

const DEEPEST: usize = 4;
const MOST_CALLS_FOLLOWED: usize = 200;

impl<'a> Planner<'a, '_> {
    pub(super) fn doubt_handed_on(&mut self, entry: Function<'a>) {
        let library = self.library;
        if library.has_contract(entry) || entry.name == "main" || library.contracts.is_empty() {
            return;
        }
        let mut pending = vec![(entry, (0..entry.parameters.len()).collect::<BTreeSet<_>>(), 1)];
        for _ in 0..MOST_CALLS_FOLLOWED {
            let Some((caller, given, depth)) = pending.pop() else { break };
            for call in caller.definition.nodes().filter_map(Node::expr) {
                let ExprKind::Call(_, arguments) = &call.kind else { continue };
                let Some(callee) = library.graph.called(caller.home, call) else { continue };
                let is_handed_on = |at: &usize| {
                    caller
                        .parameter_loaded_by(&arguments[*at])
                        .is_some_and(|it| given.contains(&it) && self.is_untouched(caller, it, call))
                };
                let handed: BTreeSet<usize> = (0..arguments.len()).filter(is_handed_on).collect();
                for assertion in library.contracts.get(callee.name).into_iter().flat_map(|it| &it.opening) {
                    let named = callee.typed_parameters().zip(arguments).enumerate();
                    let named =
                        named.filter(|(_, ((name, _), _))| words(&assertion.condition).any(|it| it == *name));
                    let open: Vec<usize> = named
                        .filter(|(_, (_, argument))| argument.constant().is_none())
                        .map(|(at, _)| at)
                        .collect();
                    if !open.is_empty() && open.iter().all(|at| handed.contains(at)) {
                        let line = |byte| caller.home.locate(byte).line;
                        let precondition = Precondition {
                            callee: callee.name.to_owned(),
                            written: assertion.written.clone(),
                            depth,
                            lines: line(call.range.start)..=line(call.range.end),
                        };
                        let condition = format!("callers of {} need not meet it", entry.name);
                        self.guess(condition, Scope::HandedOn(precondition));
                    }
                }
                if !handed.is_empty() && depth < DEEPEST {
                    pending.push((callee, handed, depth + 1));
                }
            }
        }
    }

    /// Whether the function never changes the parameter, and does nothing with it before the call but test it for NULL.
    fn is_untouched(&self, function: Function<'a>, parameter: usize, call: &Expr) -> bool {
        let own = self.library.contracts.get(function.name).map_or(&[][..], |contract| &contract.opening);
        let is_it = |expr: &Expr| function.parameter_loaded_by(expr) == Some(parameter);
        let is_pointer =
            function.typed_parameters().nth(parameter).is_some_and(|(_, it)| it.pointee().is_some());
        !function.definition.nodes().filter_map(Node::expr).any(|expr| {
            let is_earlier = expr.range.end <= call.range.start
                && !own.iter().any(|assertion| assertion.statement.contains(&expr.range.start));
            match &expr.kind {
                ExprKind::Assign(_, place, _) | ExprKind::Step { place, .. } | ExprKind::Address(place) => {
                    function.parameter_of(place) == Some(parameter)
                }
                ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) if is_pointer => {
                    is_earlier && is_it(pointer)
                }
                ExprKind::Call(_, arguments) if is_pointer => is_earlier && arguments.iter().any(is_it),
                _ => is_earlier && !is_pointer && is_it(expr),
            }
        })
    }
}
