//! Calls by contract. A function that is proved by itself has a summary, which its callers use in place of its body.

use std::sync::Arc;

use super::admission::{Admission, Lent, can_be_shown};
use super::logic::{FALSE, Term};
use super::memory::Extent;
use super::promises::only_asks;
use super::run::{Origin, Run};
use super::state::State;
use super::values::{FAR, ObjectId, Pointer, Value};
use crate::core::{FunctionId, Position, Type};
use crate::harness::contracts::{ACCEPTS, ENSURES};
use crate::harness::opening::{Call, Opening};
use crate::project::settings::OptionalKind;

/// Only a [`super::Certificate`] gives one out. It goes by names, since each core has its own numbers.
#[derive(Debug)]
pub struct Summary {
    /// The arguments that the proof covers.
    call: Call,
    at: Position,
    has_preconditions: bool,
    /// Each block that it is given, and each static that it could use, with the bytes that it may write.
    blocks: Vec<(String, Vec<Extent>)>,
    statics: Vec<(String, Vec<Extent>)>,
    /// The kinds that a caller's proof cannot cover.
    pub(super) open_kinds: Vec<OptionalKind>,
}

impl Summary {
    pub fn function(&self) -> &str {
        &self.call.function
    }
}

/// What all those of this name say. `None` if there is none.
fn written(all: &[(String, Vec<Extent>)], name: &str) -> Option<Vec<Extent>> {
    all.iter().filter(|it| it.0 == name).map(|it| it.1.clone()).reduce(|all, next| [all, next].concat())
}

impl Run<'_> {
    /// For an entry that has returned, and that made the objects from `first` on. `None` if it cannot stand for a body.
    pub fn summarise(
        &mut self,
        opening: &Opening,
        before: &State,
        after: &State,
        first: ObjectId,
    ) -> Option<Summary> {
        let (core, call) = (self.core, &opening.entry);
        let function = &core.functions[self.entry_named(&call.function)?];
        let [accepts, ensures] =
            [ACCEPTS, ENSURES].map(|it| self.entry_named(&format!("{it}{}", call.function)));
        let is_plain = opening.lives.is_empty()
            && opening.module.variables.is_empty()
            && call.result_is.is_none()
            && call.arguments.iter().all(|it| can_be_shown(&it.input))
            && accepts.into_iter().chain(ensures).all(|it| only_asks(core, self.sources, it))
            // The proof takes each to be 0 or 1.
            && core.open.as_ref()?.changing.iter().all(|it| !core.variables[it.0].of.holds_bool())
            // A caller could do nothing with it.
            && function.result.is_none_or(|var| core.variables[var].of != Type::Pointer);
        is_plain.then_some(())?;
        let (mut blocks, mut statics) = (Vec::new(), Vec::new());
        for object in 1..first {
            let (old, new) = (self.held(before, object), self.held(after, object));
            (old.is_live == new.is_live).then_some(())?;
            let written =
                (self.objects[object].name.clone(), self.written_between(object, old.contents, new.contents));
            if object < self.first_input { &mut statics } else { &mut blocks }.push(written);
        }
        // A caller would lose track of a block that it is handed.
        let allocates = self.objects[first..].iter().any(|it| matches!(it.origin, Origin::Allocated(_)));
        let open_kinds = Vec::from_iter(allocates.then_some(OptionalKind::Leak));
        Some(Summary {
            call: call.clone(),
            at: function.at,
            has_preconditions: accepts.is_some(),
            blocks,
            statics,
            open_kinds,
        })
    }

    /// An earlier call runs its body, since an invariant needs to know what that stores.
    pub fn summary_of(&self, id: FunctionId) -> Option<Arc<Summary>> {
        let function = &self.core.functions[id];
        let is_it = |it: &&Arc<Summary>| it.at == function.at && it.function() == function.name;
        self.summaries.iter().find(is_it).filter(|_| !self.is_earlier).cloned()
    }

    pub fn call_by_contract(
        &mut self,
        state: &mut State,
        id: FunctionId,
        summary: &Summary,
        arguments: &[Value],
    ) -> Option<Value> {
        self.called_by_contract.insert(summary.function().to_owned());
        let statics: Vec<(ObjectId, Vec<Extent>)> = (1..self.first_input)
            .filter_map(|object| Some((object, written(&summary.statics, &self.objects[object].name)?)))
            .collect();
        let mut changes = self.admit(state, summary, arguments, &statics);
        for (object, extents) in statics {
            changes.push((self.terms.start_of(object), self.objects[object].size, extents));
        }
        for (start, bytes, extents) in changes {
            extents.into_iter().for_each(|extent| self.scramble(state, &start, bytes, extent));
        }
        summary.open_kinds.iter().for_each(|&kind| self.hope(state, FALSE, kind));
        let result = self.core.functions[id].result.map(|var| self.any_of(&self.core.variables[var].of));
        self.assume_promises(state, id, arguments, &result);
        result
    }

    /// Demands all that the callee's proof assumed. Returns each block with its size, and what may be written of it.
    fn admit(
        &mut self,
        state: &mut State,
        summary: &Summary,
        arguments: &[Value],
        statics: &[(ObjectId, Vec<Extent>)],
    ) -> Vec<(Pointer, Term, Vec<Extent>)> {
        let (mut admission, mut blocks) =
            (Admission { run: self, call: &summary.call, lent: Vec::new() }, Vec::new());
        admission.admit(state, arguments);
        for Lent { name, start, bytes } in std::mem::take(&mut admission.lent) {
            let (run, extents) = (&mut *admission.run, written(&summary.blocks, &name));
            let mut all = Vec::from_iter(extents.is_none().then_some(FALSE));
            for &(object, _) in statics.iter().filter(|it| start.targets.contains(&it.0)) {
                let is_it = run.terms.points_into(&start, object);
                all.push(run.terms.not(is_it));
            }
            let extents = extents.unwrap_or_default();
            if !extents.is_empty() {
                let either = [run.terms.is(bytes, 0), run.spans(state, &start, bytes, true)];
                all.push(run.terms.any(&either));
            }
            all.into_iter().for_each(|truth| admission.demand(state, truth));
            blocks.push((start, bytes, extents));
        }
        if summary.has_preconditions {
            let (at, run) = (admission.run.at, &mut *admission.run);
            let accepts = run.entry_named(&format!("{ACCEPTS}{}", summary.function()));
            let accepted = accepts.and_then(|it| run.call(state, it, arguments.to_vec()));
            let is_accepted = accepted.map_or(FALSE, |it| run.terms.is_true(it.number()));
            run.at = at;
            admission.demand(state, is_accepted);
        }
        blocks
    }

    /// Forgets as much of an extent as lies within so many bytes.
    fn scramble(&mut self, state: &mut State, start: &Pointer, bytes: Term, (low, high): Extent) {
        let [low, high] = [low, high.max(low)].map(|end| match end {
            ..=0 => self.terms.number(0),
            FAR.. => bytes,
            _ => {
                let end = self.terms.number(end);
                self.terms.lesser(end, bytes)
            }
        });
        let (to, count) = (self.terms.moved(start, low), self.terms.subtract(high, low));
        let any = self.memory.unknown(&mut self.terms);
        self.copy_unless_null(state, &to, any, count);
    }
}
