//! What must hold for a proof to cover leaks and unset values. Each is more than the absence of such a failure needs.

use std::collections::BTreeSet;

use super::Extra;
use super::logic::{FALSE, TRUE, Term};
use super::memory::Contents;
use super::run::{Object, Origin, Run};
use super::state::State;
use super::values::{ObjectId, Pointer, Unit, Value};
use crate::project::settings::OptionalKind;

/// How many new blocks may lie between a block and what keeps it.
const LONGEST_CHAIN: usize = 3;

impl Run<'_> {
    /// Unless it is shown, the proof leaves this kind open.
    pub fn hope(&mut self, state: &State, truth: Term, kind: OptionalKind) {
        if !self.is_earlier && state.is_reached() && !state.knows(&self.terms, truth) {
            self.extras.push(Extra { guard: state.guard(), truth, kind });
        }
    }

    /// No unset byte may be read, not even to be copied.
    pub fn note_read(&mut self, state: &State, start: &Pointer, bytes: Term) {
        let is_unset = self.for_target(start, |this, object| {
            let contents = this.held(state, object).contents;
            vec![this.memory.is_unset(&mut this.terms, contents, start.offset, bytes)]
        });
        if is_unset != FALSE {
            let either = [self.terms.not(is_unset), self.terms.is(bytes, 0)];
            let is_set = self.terms.any(&either);
            self.hope(state, is_set, OptionalKind::Uninitialized);
        }
    }

    /// The blocks from this object on, each with the truth that it was made and is still there.
    fn new_blocks(&mut self, state: &State, first: ObjectId) -> Vec<(ObjectId, Term)> {
        let block = |object: ObjectId| {
            let Origin::Allocated(is_made) = self.objects[object].origin else { return None };
            Some((object, [is_made, self.held(state, object).is_live]))
        };
        let blocks: Vec<_> = (first..self.objects.len()).filter_map(block).collect();
        blocks.into_iter().map(|(object, both)| (object, self.terms.all(&both))).collect()
    }

    /// The run has lost track of what a pass allocates once the next one starts.
    pub fn hope_all_are_freed(&mut self, state: &State, first: ObjectId) {
        for (_, is_there) in self.new_blocks(state, first) {
            let is_gone = self.terms.not(is_there);
            self.hope(state, is_gone, OptionalKind::Leak);
        }
    }

    fn holds_pointer_to(&mut self, contents: Contents, block: ObjectId) -> Term {
        let mut cases = Vec::new();
        for at in BTreeSet::from_iter(self.memory.stored_pointers(&mut self.terms, contents)) {
            let pointer = self.memory.read(&mut self.terms, contents, at, Unit::Pointer).pointer();
            cases.extend(pointer.targets.contains(&block).then(|| self.terms.points_into(&pointer, block)));
        }
        self.terms.any(&cases)
    }

    /// The entry has returned. It made the objects from `first` on.
    pub fn hope_all_are_kept(&mut self, state: &State, result: Option<&Value>, first: ObjectId) {
        let blocks = self.new_blocks(state, first);
        // Any other place may have held the only pointer to an older block.
        let is_output = |it: &Object| {
            it.origin == Origin::Given && self.terms.constant(it.size) == Some(self.memory.pointer_bytes)
        };
        let older =
            state.objects.iter().filter(|(object, _)| **object < first && is_output(&self.objects[**object]));
        let mut holders: Vec<(Term, Contents)> =
            older.map(|(_, held)| (held.is_live, held.contents)).collect();
        if let Some(&Value::Bytes(contents)) = result {
            holders.push((TRUE, contents));
        }
        let mut are_kept = Vec::new();
        for &(block, _) in &blocks {
            are_kept.push(match result {
                Some(Value::Pointer(pointer)) if pointer.targets.contains(&block) => {
                    self.terms.points_into(pointer, block)
                }
                _ => FALSE,
            });
        }
        for _ in 0..LONGEST_CHAIN.min(blocks.len()) {
            for (&(block, is_there), &is_kept) in blocks.iter().zip(&are_kept) {
                holders.push((self.terms.all(&[is_there, is_kept]), self.held(state, block).contents));
            }
            for (&(block, _), is_kept) in blocks.iter().zip(&mut are_kept) {
                for &(is_holder, contents) in &holders {
                    let both = [is_holder, self.holds_pointer_to(contents, block)];
                    let holds = self.terms.all(&both);
                    *is_kept = self.terms.any(&[*is_kept, holds]);
                }
            }
        }
        for ((_, is_there), is_kept) in blocks.into_iter().zip(are_kept) {
            let is_no_leak = self.terms.implies(is_there, is_kept);
            self.hope(state, is_no_leak, OptionalKind::Leak);
        }
    }
}
