//! The statics that a caller's pointer could point into. Every route gives each argument an object of its own.

use std::collections::{BTreeSet, HashSet};

use super::Subject;
use crate::source::graph::{Graph, Symbol};
use crate::source::translation::Named;
use crate::source::typed::{Expr, ExprKind, Node};
use crate::source::types::Type;

/// `None` if the entry takes no pointer, or uses no static whose address a caller can have.
pub fn assumption(Subject { program, unit, .. }: &Subject<'_>) -> Option<String> {
    let graph = &*program.graph;
    let entry = graph.find(&unit.function)?;
    let function = graph.function(entry).filter(|it| it.name != "main")?;
    function.typed_parameters().find(|(_, it)| it.holds_pointer(&function.home.typed.records))?;
    let is_shared = |&symbol: &Symbol| match graph.definition(symbol) {
        Some((home, named @ Named::Variable(_))) => {
            (home.is_external(named) && !is_constant(home.type_of(named))) || is_addressed(graph, symbol)
        }
        _ => false,
    };
    // A literal or a block has no name of its own.
    let points_on = |&symbol: &Symbol| {
        matches!(graph.definition(symbol), Some((home, named @ Named::Variable(_)))
            if home.type_of(named).holds_pointer(&home.typed.records))
    };
    let reach = graph.reach([entry]);
    let targets = reach.symbols().filter(points_on).map(|it| format!("what {} points to", graph.name(it)));
    let names: BTreeSet<String> =
        reach.symbols().filter(is_shared).map(|it| graph.name(it).to_owned()).chain(targets).collect();
    (!names.is_empty()).then(|| format!("no argument points into {}", Vec::from_iter(names).join(" or ")))
}

fn is_constant(of_type: &Type) -> bool {
    of_type.is_const() || matches!(of_type.bare(), Type::Array(element, _) if is_constant(element))
}

/// For more than a subscript.
fn is_addressed(graph: &Graph, variable: Symbol) -> bool {
    graph.users_of(variable).iter().filter_map(|&user| graph.definition(user)).any(|(home, user)| {
        let mut subscripted = HashSet::<*const Expr>::new();
        home.nodes(user).filter_map(Node::expr).any(|expr| match &expr.kind {
            ExprKind::Index(array, _) => {
                subscripted.insert(&**array);
                false
            }
            ExprKind::Address(place) | ExprKind::Decay(place)
                if !subscripted.contains(&std::ptr::from_ref(expr)) =>
            {
                matches!(place.path().last().map(|whole| &whole.kind),
                    Some(&ExprKind::Variable(id)) if home.typed[id].name == graph.name(variable))
            }
            _ => false,
        })
    })
}
