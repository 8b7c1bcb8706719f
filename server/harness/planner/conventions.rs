//! Doubts a failure that needs what several of the program's functions take on trust.

use super::Planner;
use super::lengths::{Member, sounds_like_length};
use crate::harness::guess::Scope;
use crate::harness::plan::{Shape, Slot};
use crate::harness::sites::Role;
use crate::source::conventions::FEWEST_WITNESSES;
use crate::source::graph::Reach;
use crate::source::types::Type;

impl Planner<'_, '_> {
    /// An untested length is a common bug, however often it is repeated.
    fn raw_site(&self, slot: &Slot) -> Option<u32> {
        let Shape::Scalar(scalar) = &slot.shape else { return None };
        let is_count =
            slot.of_type.number().is_some_and(|it| it.enumerators.is_empty()) && slot.of_type.is_count();
        (is_count && !sounds_like_length(&slot.name) && self.sites.role(scalar.site) == Role::Raw)
            .then_some(scalar.site)
    }

    /// A number that several functions take under one name, and none tests, is a handle such as a port's number.
    pub(super) fn doubt_trusted_numbers(&mut self, members: &[Member<'_>], slots: &[Slot]) {
        let library = self.library;
        for (member, slot) in members.iter().zip(slots).filter(|(member, _)| !member.number.compared) {
            let Some(site) = self.raw_site(slot) else { continue };
            let uses = library.public.iter().filter_map(|&function| {
                let at = function.typed_parameters().position(|it| it == (member.name, member.of_type))?;
                Some(library.summaries.of(function).numbers[at])
            });
            let uses: Vec<_> = uses.collect();
            if uses.len() >= FEWEST_WITNESSES && uses.iter().all(|it| !it.compared) {
                let condition = format!("callers may pass this {}, which no function tests", member.name);
                self.guess(condition, Scope::Index(site));
            }
        }
    }

    pub(super) fn doubt_trusted_fields(&mut self, name: &str, record: &Type, slots: &[Slot]) {
        for slot in slots.iter().filter(|slot| self.library.conventions().trusts_field(record, &slot.name)) {
            if let Some(site) = self.raw_site(slot) {
                let condition = format!("{name}.{}, which no function tests, may have this value", slot.name);
                self.guess(condition, Scope::Values(vec![site]));
            }
        }
    }

    pub(super) fn doubt_trusted_pointers(&mut self, reached: &Reach) {
        let library = self.library;
        let is_pointer = |&symbol: &_| library.mutable(symbol).is_some_and(|(_, it)| it.pointee().is_some());
        for global in
            reached.symbols().filter(is_pointer).filter(|&it| library.conventions().trusts_pointer(it))
        {
            let name = library.graph.name(global);
            self.guess(format!("it may be called before {name} is set"), Scope::Null(name.to_owned()));
        }
    }
}
