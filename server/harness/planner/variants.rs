//! Tells apart the constructors of a type that is only the head of several larger structs.

use super::Library;
use super::handles::{Handle, Makes};
use crate::source::summary::PointerUse;
use crate::source::translation::Function;
use crate::source::typed::Node;

/// How many calls below a constructor its struct may be filled in.
const DEEPEST: usize = 2;

impl<'a> Library<'a> {
    /// The constructors that make none of the larger structs to which the object is cast, if another one does.
    pub(super) fn of_other_variants(
        &self,
        constructors: &[(Function<'a>, Makes)],
        usage: &PointerUse,
        handle: &Handle,
    ) -> Vec<&'a str> {
        let Some(head) = self.record(handle).and_then(|record| record.bytes) else { return Vec::new() };
        let larger = usage.cast_to.iter().filter(|(_, bytes)| **bytes > head).map(|(spelling, _)| spelling);
        let larger: Vec<&String> = larger.collect();
        if larger.is_empty() {
            return Vec::new();
        }
        let others = constructors.iter().filter(|(it, _)| !self.points_to_any(*it, &larger, DEEPEST));
        let others: Vec<_> = others.map(|(it, _)| it.name).collect();
        if others.len() < constructors.len() { others } else { Vec::new() }
    }

    fn points_to_any(&self, function: Function<'a>, records: &[&String], depth: usize) -> bool {
        let typed = &function.home.typed;
        function.definition.nodes().filter_map(Node::expr).any(|expr| {
            let record = typed[expr.of_type].pointee().filter(|to| to.record_key().is_some());
            record.is_some_and(|record| records.contains(&&record.spelling()))
                || (depth > 0
                    && self
                        .graph
                        .called(function.home, expr)
                        .is_some_and(|it| self.points_to_any(it, records, depth - 1)))
        })
    }
}
