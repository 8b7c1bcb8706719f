//! Takes the longest buffer and the most calls from the sizes that the code itself names.

use std::rc::Rc;

use super::lengths::sounds_like_length;
use super::{Library, Planner};
use crate::harness::plan::{Call, LONGEST, MOST_CALLS};
use crate::source::graph::Reach;
use crate::source::libc::{Does, Entry};
use crate::source::translation::{Named, Translation};
use crate::source::typed::{Binary, Expr, ExprKind, Initialiser, Node, Origin, StmtKind};
use crate::source::types::Type;

/// Smaller sizes are met without aiming at them, and larger ones make every run slow.
const SMALLEST: i128 = 8;
const LARGEST: i128 = 1 << 16;
const LARGEST_FOR_CALLS: u32 = 4096;
/// For a header before the long part, or the call after the one that fills a table.
const SLACK: u32 = 16;

impl Library<'_> {
    /// In rising order, each once.
    fn sizes(&self, reach: &Reach) -> Vec<u32> {
        let mut all = Vec::new();
        for symbol in reach.symbols() {
            let find = || self.graph.definition(symbol).map(|(home, named)| named_in(home, named));
            all.extend(self.known.sizes.get(symbol, || Rc::from(find().unwrap_or_default())).iter());
        }
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl Planner<'_, '_> {
    /// The most elements in a buffer. Twice the largest size leaves room to close what was opened that often.
    pub(super) fn longest(&self) -> u32 {
        let library = self.library;
        *self.longest.get_or_init(|| {
            let entry = library.source.function(self.entry);
            let largest = entry.and_then(|entry| library.sizes(&library.reaches(entry)).pop()).unwrap_or(0);
            LONGEST.max((2 * largest).min(LARGEST as u32 + SLACK) + SLACK)
        })
    }

    /// The sizes in all that these calls reach.
    pub(super) fn sizes<'c>(&self, calls: impl Iterator<Item = &'c Call>) -> Vec<u32> {
        let graph = self.library.graph;
        self.library.sizes(&graph.reach(calls.filter_map(|call| graph.find(&call.function))))
    }
}

pub(super) fn most_calls(sizes: &[u32]) -> u32 {
    let largest = sizes.iter().copied().rfind(|&size| size <= LARGEST_FOR_CALLS).unwrap_or(0);
    MOST_CALLS.max(largest + SLACK)
}

/// The lengths of arrays that may change, and the constants that serve as a limit or a size.
fn named_in(source: &Translation, named: Named) -> Vec<u32> {
    let length = |of_type: &Type| match of_type.bare() {
        Type::Array(element, Some(length)) if !element.is_const() => Some(i128::from(*length)),
        _ => None,
    };
    let constant = |expr: &Expr| match expr.unconverted().kind {
        ExprKind::Integer(_, Origin::Character) => None,
        _ => expr.constant(),
    };
    let is_size = |place: &Expr| match &place.kind {
        ExprKind::Variable(id) => sounds_like_length(&source.typed[*id].name),
        ExprKind::Member(whole, position) => source.typed[whole.of_type]
            .record_key()
            .and_then(|key| source.typed.records.get(&key)?.fields.get(*position))
            .is_some_and(|field| sounds_like_length(&field.name)),
        _ => false,
    };
    let takes_size = |entry: Entry| entry.takes_size() || entry.does == Does::Allocate;
    let mut found = Vec::new();
    for node in source.nodes(named) {
        match node {
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Variable(_) | ExprKind::Member(..) => {
                    found.extend(length(&source.typed[expr.of_type]))
                }
                ExprKind::Binary(Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge, left, right) => {
                    found.extend(constant(left).or(constant(right)))
                }
                ExprKind::Binary(Binary::Eq | Binary::Ne, left, right) => {
                    let is_counted = left.walk().any(is_size);
                    found.extend(constant(right).filter(|_| is_counted))
                }
                ExprKind::Assign(None, place, value) if is_size(place) => found.extend(constant(value)),
                ExprKind::Call(_, arguments) if source.library_call(expr).is_some_and(takes_size) => {
                    found.extend(arguments.iter().filter_map(constant))
                }
                _ => {}
            },
            Node::Stmt(statement) => {
                if let StmtKind::Declare { variable, value: Some(Initialiser::Value(value)), .. } =
                    &statement.kind
                    && sounds_like_length(&source.typed[*variable].name)
                {
                    found.extend(constant(value));
                }
            }
        }
    }
    found.into_iter().filter(|size| (SMALLEST..=LARGEST).contains(size)).map(|size| size as u32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_limits_and_allocations_are_sizes_and_masks_tables_and_characters_are_not() {
        let source = Translation::of(
            "void *malloc(unsigned long); struct ring { int count, items[100]; };
            static const int table[200] = {1};
            int f(struct ring *ring, int c) {
                char line[1024]; int capacity = 40;
                if (ring->count == 50 || c == 60 || c > 'z' || c >= 2 * 35 || c > 1 << 20) line[0] = table[c & 255];
                return ring->items[capacity] + !malloc(900);
            }",
        );
        let mut sizes = named_in(&source, source.named("f").unwrap());
        sizes.sort_unstable();
        assert_eq!(sizes, [40, 50, 70, 100, 900, 1024]);
    }
}
