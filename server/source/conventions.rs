//! What several functions all take on trust. One that omits a test may have a bug, but three show a rule of use.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::{Graph, Symbol};
use super::translation::{Function, Named};
use super::typed::{Binary, Expr, ExprKind, Node, Storage, Typed};
use super::types::Type;

pub const FEWEST_WITNESSES: usize = 3;

#[derive(Debug, Default)]
pub struct Conventions {
    /// By a struct's spelling: how many functions take a pointer to it.
    takers: HashMap<String, usize>,
    /// Each struct's spelling and field that some code compares with a constant.
    limited_fields: HashSet<(String, String)>,
    /// For a pointer at file scope: how many functions go through it, and do nothing else with it.
    trusters: HashMap<Symbol, usize>,
}

fn limited_field(typed: &Typed, expr: &Expr) -> Option<(String, String)> {
    use Binary::{Eq, Ge, Gt, Le, Lt, Ne};
    let ExprKind::Binary(Lt | Le | Gt | Ge | Eq | Ne, left, right) = &expr.kind else { return None };
    let value = if right.constant().is_some() { left } else { left.constant().map(|_| right)? };
    let ExprKind::Member(whole, position) = &value.loaded()?.kind else { return None };
    Some((typed[whole.of_type].spelling(), typed.field(whole, *position)?.name.clone()))
}

impl Conventions {
    pub fn of(graph: &Graph) -> Self {
        let mut found = Self::default();
        let functions = graph.sources().flat_map(|source| source.functions());
        let mut seen = HashSet::new();
        // Each source has its own copy of a header's inlines.
        for function in functions.filter(|it| !it.is_in_system_header() && seen.insert(it.name)) {
            found.note(graph, function);
        }
        found
    }

    fn note(&mut self, graph: &Graph, function: Function<'_>) {
        let typed = &function.home.typed;
        let taken = function.typed_parameters().filter_map(|(_, of_type)| of_type.pointee());
        for record in BTreeSet::from_iter(taken.filter(|it| it.record_key().is_some()).map(Type::spelling)) {
            *self.takers.entry(record).or_default() += 1;
        }
        let global = |pointer: &Expr| match pointer.loaded()?.kind {
            ExprKind::Variable(id) if typed[id].storage != Storage::Automatic => Some(id),
            _ => None,
        };
        let mut other_uses = HashMap::new();
        for expr in function.definition.nodes().filter_map(Node::expr) {
            self.limited_fields.extend(limited_field(typed, expr));
            match &expr.kind {
                ExprKind::Deref(pointer) if let Some(id) = global(pointer) => {
                    *other_uses.entry(id).or_insert(0) -= 1
                }
                ExprKind::Variable(id) => *other_uses.entry(*id).or_insert(0) += 1,
                _ => {}
            }
        }
        for (id, _) in other_uses.into_iter().filter(|(_, count)| *count == 0) {
            *self.trusters.entry(graph.symbol(function.home, Named::Variable(id))).or_default() += 1;
        }
    }

    /// Whether several functions take the struct, and none tests this field against a limit.
    pub fn trusts_field(&self, record: &Type, field: &str) -> bool {
        let record = record.spelling();
        self.takers.get(&record).is_some_and(|count| *count >= FEWEST_WITNESSES)
            && !self.limited_fields.contains(&(record, field.to_owned()))
    }

    /// Whether several functions go through this pointer without a test.
    pub fn trusts_pointer(&self, global: Symbol) -> bool {
        self.trusters.get(&global).is_some_and(|count| *count >= FEWEST_WITNESSES)
    }
}
