//! What can be done through a pointer, and when that is allowed.

use super::Access;
use super::logic::{FALSE, TRUE, Term};
use super::memory::{Contents, EVERYWHERE, Extent, Layer};
use super::run::{Origin, Run};
use super::state::{Held, State};
use super::values::{FAR, ObjectId, Pointer, Unit, Value};
use crate::core::{Expr, Gap, Kind, Memory, Mutability, Op, Place};

impl Run<'_> {
    /// That it points into a known object for which the condition holds.
    pub fn for_target(
        &mut self,
        pointer: &Pointer,
        mut holds: impl FnMut(&mut Self, ObjectId) -> Vec<Term>,
    ) -> Term {
        let mut cases = Vec::new();
        for &object in pointer.targets.iter() {
            let mut all = holds(self, object);
            all.push(self.terms.points_into(pointer, object));
            cases.push(self.terms.all(&all));
        }
        self.terms.any(&cases)
    }

    pub fn is_data(&self, object: ObjectId, writes: bool) -> bool {
        match self.objects[object].origin {
            Origin::Variable(mutability) => !writes || mutability == Mutability::Writable,
            Origin::Allocated(_) | Origin::Given | Origin::ErrorNumber => true,
            Origin::Stream | Origin::Callback(_) | Origin::Hook(_) => false,
        }
    }

    /// That so many bytes may be read or written there.
    pub fn spans(&mut self, state: &State, start: &Pointer, bytes: Term, writes: bool) -> Term {
        let (zero, end) = (self.terms.number(0), self.terms.add(start.offset, bytes));
        let in_object = self.for_target(start, |this, object| {
            let may = if this.is_data(object, writes) { this.held(state, object).is_live } else { FALSE };
            vec![
                may,
                this.terms.at_most(zero, start.offset),
                this.terms.at_most(end, this.objects[object].size),
            ]
        });
        let is_unlimited = self.terms.constant(start.high) == Some(FAR);
        let below = if is_unlimited { TRUE } else { self.terms.at_most(end, start.high) };
        let above = self.terms.at_most(start.low, start.offset);
        self.terms.all(&[in_object, above, below])
    }

    /// Keeps what a reason will need, should the check that this is for be left open.
    pub fn note_access(&mut self, state: &State, pointer: &Pointer, written: Option<&Expr>) {
        let is_known = self.for_target(pointer, |_, _| Vec::new());
        let is_live = self.for_target(pointer, |this, object| vec![this.held(state, object).is_live]);
        let objects = pointer.targets.iter().map(|&object| self.objects[object].name.clone()).collect();
        let is_null = self.terms.is_null(pointer);
        let passed = || self.library_call.iter().find(|it| it.0 == pointer.object).map(|it| &it.1);
        let written = if self.is_in_library() { passed() } else { written };
        self.access = Some(Access { pointer: written.cloned(), objects, is_null, is_known, is_live });
    }

    pub fn holds(&mut self, state: &State, condition: &Memory) -> Term {
        match condition {
            Memory::Reaches { place, writes } => {
                let (start, bytes) = (self.place_of(state, place), self.size_of(state, place.of()));
                self.note_access(state, &start, place.operands().last());
                self.spans(state, &start, bytes, *writes)
            }
            Memory::Spans { start: written, bytes, writes } => {
                let (start, bytes) =
                    (self.value(state, written).pointer(), self.value(state, bytes).number());
                self.note_access(state, &start, None);
                if !writes {
                    self.note_read(state, &start, bytes);
                }
                self.spans(state, &start, bytes, *writes)
            }
            Memory::Stays(moved) => {
                let Kind::Offset(start, by, _) = moved.kind() else {
                    unreachable!("only an offset is said to stay")
                };
                let (end, by, zero) = (
                    self.value(state, moved).pointer(),
                    self.value(state, by).number(),
                    self.terms.number(0),
                );
                self.note_access(state, &end, Some(start));
                let is_inside = self.for_target(&end, |this, object| {
                    vec![
                        this.terms.at_most(zero, end.offset),
                        this.terms.at_most(end.offset, this.objects[object].size),
                    ]
                });
                let is_unmoved = self.terms.is(by, 0);
                self.terms.any(&[is_unmoved, is_inside])
            }
            Memory::SameObject(one, other) => {
                let [one, other] = [one, other].map(|pointer| self.value(state, pointer).pointer());
                self.terms.equal(one.object, other.object)
            }
            // Where the result depends on the placement, a comparison gives either.
            Memory::Comparable(..) => TRUE,
            Memory::Freeable(written) => {
                let pointer = self.value(state, written).pointer();
                self.note_access(state, &pointer, Some(written));
                let is_start = self.terms.is(pointer.offset, 0);
                let is_block = self.for_target(&pointer, |this, object| {
                    vec![is_start, this.objects[object].is_freeable, this.held(state, object).is_live]
                });
                let is_null = self.terms.is_null(&pointer);
                self.terms.any(&[is_null, is_block])
            }
        }
    }

    pub fn compare_pointers(&mut self, state: &State, op: Op, one: &Pointer, other: &Pointer) -> Term {
        let (is_same, nulls) =
            (self.terms.equal(one.object, other.object), [one, other].map(|it| self.terms.is_null(it)));
        if op == Op::Eq && nulls.contains(&TRUE) {
            return self.terms.all(&nulls);
        }
        let by_offset = self.terms.compare(op, self.core.index, one.offset, other.offset);
        let in_one = self.terms.either(nulls[0], if op == Op::Lt { FALSE } else { TRUE }, by_offset);
        let has = |pointer: &Pointer, test: fn(&Origin) -> bool| {
            pointer.targets.iter().any(|&it| test(&self.objects[it].origin))
        };
        let may_share =
            [one, other].iter().all(|it| has(it, |origin| *origin == Origin::Variable(Mutability::Literal)));
        let mut are_apart = vec![if op == Op::Eq && !may_share { TRUE } else { FALSE }];
        for pointer in [one, other] {
            let (start, byte) = (
                Pointer { low: self.terms.number(0), high: self.terms.number(FAR), ..pointer.clone() },
                self.terms.number(1),
            );
            are_apart.push(self.spans(state, &start, byte, false));
        }
        let (are_apart, has_null) =
            (self.terms.all(&are_apart), if op == Op::Eq { self.terms.any(&nulls) } else { FALSE });
        let (differ, any) = (self.terms.any(&[are_apart, has_null]), self.terms.flag());
        let in_two = self.terms.either(differ, FALSE, any);
        self.terms.either(is_same, in_one, in_two)
    }

    /// Chooses by the target. Through NULL no run goes on, so then any of them will do.
    fn by_target(
        &mut self,
        pointer: &Pointer,
        mut of: impl FnMut(&mut Self, Option<ObjectId>) -> Value,
    ) -> Value {
        let mut targets = pointer.targets.iter().copied();
        let last = of(self, if pointer.is_wild { None } else { targets.next() });
        targets.fold(last, |other, object| {
            let (is_it, value) = (self.terms.points_into(pointer, object), of(self, Some(object)));
            self.memory.choose(&mut self.terms, is_it, &value, &other)
        })
    }

    /// With no unit, it gives the bytes from there on.
    pub fn load(&mut self, state: &State, pointer: &Pointer, unit: Option<Unit>) -> Value {
        let contents = |this: &Self, object: ObjectId| {
            (this.objects[object].origin != Origin::ErrorNumber).then(|| this.held(state, object).contents)
        };
        self.by_target(pointer, |this, object| match (object.and_then(|it| contents(this, it)), unit) {
            (Some(contents), Some(unit)) => this.memory.read(&mut this.terms, contents, pointer.offset, unit),
            (None, Some(unit)) => this.terms.any_value(unit),
            (Some(from), None) if this.terms.constant(pointer.offset) == Some(0) => Value::Bytes(from),
            (Some(from), None) => {
                let (at, bytes) = (this.terms.number(0), this.terms.number(FAR));
                let under = this.objects[0].contents;
                Value::Bytes(this.memory.add(Layer::Copy {
                    under,
                    at,
                    bytes,
                    from,
                    from_at: pointer.offset,
                    within: EVERYWHERE,
                }))
            }
            (None, None) => Value::Bytes(this.memory.unknown(&mut this.terms)),
        })
    }

    pub fn bytes_at(&mut self, state: &State, pointer: &Pointer) -> Contents {
        let Value::Bytes(contents) = self.load(state, pointer, None) else {
            unreachable!("there is no unit")
        };
        contents
    }

    /// Changes the object that it points into. Nothing could be said of any object after a change through a wild one.
    fn change(
        &mut self,
        state: &mut State,
        pointer: &Pointer,
        mut change: impl FnMut(&mut Self, Held) -> Held,
        may_be_null: bool,
    ) {
        if pointer.is_wild {
            let known = [self.for_target(pointer, |_, _| Vec::new()), self.terms.is_null(pointer)];
            let is_known = self.terms.any(&known);
            self.demand(
                state,
                is_known,
                Gap::construct("a change through a pointer that may point anywhere"),
            );
        }
        for &object in pointer.targets.iter() {
            let is_only = pointer.targets.len() == 1 && !may_be_null;
            let is_it = if is_only { TRUE } else { self.terms.points_into(pointer, object) };
            let old = self.held(state, object);
            let new = change(self, old);
            let contents = self.memory.choose_contents(is_it, new.contents, old.contents);
            state.objects.insert(
                object,
                Held { contents, is_live: self.terms.either(is_it, new.is_live, old.is_live) },
            );
        }
    }

    /// The offsets that a write is shown to stay within. A loop forgets only those.
    fn extent(&mut self, state: &mut State, to: &Pointer, bytes: Term) -> Extent {
        let end = self.terms.add(to.offset, bytes);
        if let (Some(start), Some(end)) = (self.terms.constant(to.offset), self.terms.constant(end)) {
            return (start, end.max(start));
        }
        let (Some(low), Some(high @ ..FAR)) =
            (self.terms.range(to.low).least, self.terms.range(to.high).most)
        else {
            return EVERYWHERE;
        };
        let (least, most) = (self.terms.number(low), self.terms.number(high));
        let is_within = [self.terms.at_most(least, to.offset), self.terms.at_most(end, most)];
        let is_within = self.terms.all(&is_within);
        self.demand(state, is_within, Gap::NextField);
        (low, high.max(low))
    }

    /// Code that we do not run may come to write through this value.
    pub fn note_escape(&mut self, value: &Value) {
        let Value::Pointer(pointer) = value else { return };
        let (low, high) = (self.terms.range(pointer.low).least, self.terms.range(pointer.high).most);
        let is_whole = self.terms.constant(pointer.high) == Some(FAR);
        let extent = if is_whole { EVERYWHERE } else { (low.unwrap_or(0).max(0), high.unwrap_or(FAR)) };
        self.escapes.extend(pointer.targets.iter().map(|&object| (object, extent)));
    }

    pub fn write(&mut self, state: &mut State, to: &Pointer, unit: Unit, value: Value, place: &Place) {
        self.note_escape(&value);
        let width = self.terms.number(self.memory.width(unit));
        let (within, at) = (self.extent(state, to, width), to.offset);
        let store = |this: &mut Self, old: Held| {
            let layer = Layer::Store {
                under: old.contents,
                at,
                unit,
                value: value.clone(),
                within,
                place: Some(place.clone()),
            };
            Held { contents: this.memory.add(layer), ..old }
        };
        self.change(state, to, store, false);
    }

    /// Takes the bytes of `from` from its start.
    pub fn copy(&mut self, state: &mut State, to: &Pointer, from: Contents, bytes: Term) {
        let (within, at, from_at) = (self.extent(state, to, bytes), to.offset, self.terms.number(0));
        let copy = |this: &mut Self, old: Held| Held {
            contents: this.memory.add(Layer::Copy { under: old.contents, at, bytes, from, from_at, within }),
            ..old
        };
        let may_be_null = self.terms.constant(bytes).is_none_or(|bytes| bytes == 0);
        self.change(state, to, copy, may_be_null);
    }

    pub fn free(&mut self, state: &mut State, pointer: &Pointer) {
        self.change(state, pointer, |_, old| Held { is_live: FALSE, ..old }, true);
    }

    /// No allocator gives a block that is larger than `PTRDIFF_MAX`.
    pub fn allocate(&mut self, state: &State, size: Term, is_zeroed: bool) -> Pointer {
        let most = self.terms.number(self.largest());
        let fits = self.terms.at_most(size, most);
        let is_made = self.terms.all(&[state.guard(), fits]);
        let object = self.new_object("", size, TRUE, Origin::Allocated(is_made));
        self.objects[object].contents = match is_zeroed {
            true => self.memory.add(Layer::Uniform(self.terms.number(0))),
            false => self.memory.unset(&mut self.terms),
        };
        let (block, null) = (self.terms.start_of(object), self.terms.start_of(0));
        self.terms.choose_pointer(fits, &block, &null)
    }
}
