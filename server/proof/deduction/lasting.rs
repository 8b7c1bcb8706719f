//! What lasts from call to call: an object of the caller's, or the statics of a file.
//!
//! It is cut like a loop whose passes are the public calls. Its slots describe it, and an invariant over them must
//! hold once it is made, and again after each call that may change it.

use std::collections::HashMap;

use super::inputs::scalar;
use super::logic::{FALSE, Range, TRUE, Term};
use super::memory::{Contents, EVERYWHERE};
use super::names::Name;
use super::run::{Origin, Run};
use super::state::State;
use super::values::{ObjectId, Pointer, Unit, Value};
use super::{Role, Slot};
use crate::harness::opening::{Handed, Holds, Part};
use crate::source::libc;

/// What the first slot of a pointer holds. Above these come the program's functions.
pub const WILD: i128 = -1;
pub const NULL: i128 = 0;
/// It points into a live block that nothing else here points into, or to a function of the caller's.
pub const OWN: i128 = 1;
/// For a pointer to data: it points into the block of its anchor, at the distance that the slot before says.
const BESIDE: i128 = 2;

const ALLOCATORS: [&str; 4] = ["malloc", "calloc", "realloc", "free"];

/// An object that something already stands for, where the truth holds.
pub struct Taken {
    pub name: String,
    pub is_taken: Term,
    pub start: Pointer,
}

impl Run<'_> {
    /// The objects that stand for functions, each with the function's name.
    fn tokens(&self) -> Vec<(ObjectId, &str)> {
        let tokens = self.core.open.iter().flat_map(|open| &open.tokens);
        tokens
            .map(|&(var, function)| (self.homes[&var], self.core.functions[function].name.as_str()))
            .collect()
    }

    pub fn add_slot(&mut self, slots: &mut Vec<Slot>, name: Name, range: Range, role: Role) {
        let symbol = self.terms.symbol(range);
        self.names.insert(symbol, name);
        slots.push(Slot { symbol, role });
    }

    /// In the order in which the functions below take and give their values.
    pub fn add_slots(&mut self, slots: &mut Vec<Slot>, parts: &[Part]) {
        let (sizes, truth) = (Range::new(0, self.largest()), Range::new(0, 1));
        for Part { name, holds, .. } in parts {
            let text = |what: &str| Name::Text(format!("{what}({name})"));
            match holds {
                Holds::Integer(integer) => {
                    self.add_slot(slots, Name::Text(name.clone()), Range::of(scalar(*integer)), Role::Number)
                }
                Holds::Truths(_) => {}
                Holds::Characters(length) => {
                    self.add_slot(slots, text("valid_string"), truth, Role::Truth);
                    self.add_slot(
                        slots,
                        text("terminator"),
                        Range::new(0, i128::from(*length) - 1),
                        Role::Other,
                    );
                }
                Holds::Function(_) => {
                    let functions = self
                        .tokens()
                        .into_iter()
                        .map(|(_, name)| name.trim_start_matches(libc::BODY_PREFIX).to_owned());
                    let kinds: Vec<_> = ["NULL".to_owned(), "a function of the caller's".into()]
                        .into_iter()
                        .chain(functions)
                        .collect();
                    let range = Range::new(WILD, kinds.len() as i128 - 1);
                    self.add_slot(slots, Name::Kinds(name.clone(), kinds), range, Role::Kind);
                }
                Holds::Pointer { element_bytes, is_text, inner, anchor } => {
                    let mut kinds = vec!["NULL".to_owned(), "valid".into()];
                    if let Some(anchor) = anchor {
                        let distances = Range::new(-self.largest(), self.largest());
                        self.add_slot(
                            slots,
                            Name::Text(format!("({name} - {anchor})")),
                            distances,
                            Role::Number,
                        );
                        kinds.push(format!("in the block of {anchor}"));
                    }
                    let range = Range::new(WILD, kinds.len() as i128 - 1);
                    self.add_slot(slots, Name::Kinds(name.clone(), kinds), range, Role::Kind);
                    self.add_slot(slots, text("\\freeable"), truth, Role::Truth);
                    self.add_slot(slots, text("\\block_length"), sizes, Role::Size((*element_bytes).into()));
                    if *is_text {
                        self.add_slot(slots, text("valid_string"), truth, Role::Truth);
                        self.add_slot(slots, text("terminator"), sizes, Role::Other);
                    }
                    self.add_slots(slots, inner);
                }
            }
        }
    }

    fn with_terminator(
        &mut self,
        under: Contents,
        start: u64,
        size: Term,
        values: &mut impl Iterator<Item = Term>,
    ) -> Contents {
        let [has, end] = [(); 2].map(|()| values.next().expect("each slot has a value"));
        let both = [self.terms.is_true(has), self.terms.less(end, size)];
        let (has, at, zero) =
            (self.terms.all(&both), self.terms.plus(end, start.into()), self.terms.number(0));
        let ended = self.memory.store(under, at, Unit::BYTE, Value::Number(zero));
        self.memory.choose_contents(has, ended, under)
    }

    /// Every contents that these values of the slots describe. `initial` is a static's first contents.
    pub fn described(
        &mut self,
        mut contents: Contents,
        parts: &[Part],
        initial: Option<Contents>,
        values: &mut impl Iterator<Item = Term>,
    ) -> Contents {
        // A string's end comes first, so that no field has to be read through it.
        let (mut stores, mut anchors) = (Vec::new(), HashMap::<&String, Pointer>::new());
        for Part { name, offset, holds } in parts {
            let (at, mut next) =
                (self.terms.number((*offset).into()), || values.next().expect("each slot has a value"));
            let (kind, targets) = match holds {
                Holds::Integer(integer) => {
                    stores.push((at, Unit::Number(scalar(*integer)), Value::Number(next())));
                    continue;
                }
                Holds::Truths(truths) => {
                    contents = self.with_truths(contents, *offset, truths);
                    continue;
                }
                Holds::Characters(length) => {
                    let size = self.terms.number((*length).into());
                    contents = self.with_terminator(contents, *offset, size, values);
                    continue;
                }
                Holds::Function(writes) => {
                    let (origin, size) = (self.stand_in(name, initial, at, writes), self.terms.number(1));
                    let own = self.new_object(name, size, FALSE, origin);
                    let all: Vec<ObjectId> =
                        [own].into_iter().chain(self.tokens().into_iter().map(|token| token.0)).collect();
                    (next(), all.into_iter().map(|object| self.terms.start_of(object)).collect())
                }
                Holds::Pointer { element_bytes, is_text, inner, anchor } => {
                    let beside = anchor.as_ref().map(|anchor| {
                        let bytes = self.terms.times(next(), (*element_bytes).into());
                        self.terms.moved(&anchors[anchor], bytes)
                    });
                    let (kind, is_freeable, size) = (next(), next(), next());
                    let is_freeable = self.terms.is_true(is_freeable);
                    let block = self.new_object(name, size, is_freeable, Origin::Given);
                    let mut held = self.objects[block].contents;
                    if *is_text {
                        held = self.with_terminator(held, 0, size, values);
                    }
                    self.objects[block].contents = self.described(held, inner, None, values);
                    let start = self.terms.start_of(block);
                    anchors.insert(name, start.clone());
                    (kind, Vec::from_iter([start].into_iter().chain(beside)))
                }
            };
            let mut pointer = self.terms.wild();
            for (code, start) in (NULL..).zip([self.terms.start_of(0)].into_iter().chain(targets)) {
                let is_it = self.terms.is(kind, code);
                pointer = self.terms.choose_pointer(is_it, &start, &pointer);
            }
            stores.push((at, Unit::Pointer, Value::Pointer(pointer)));
        }
        stores
            .into_iter()
            .fold(contents, |under, (at, unit, value)| self.memory.store(under, at, unit, value))
    }

    /// What a function of the caller's is, in a place that may start out with one of the C library's allocators.
    fn stand_in(&mut self, name: &str, initial: Option<Contents>, at: Term, writes: &[Handed]) -> Origin {
        let first =
            initial.map(|contents| self.memory.read(&mut self.terms, contents, at, Unit::Pointer).pointer());
        let first = first.and_then(|pointer| self.terms.constant(pointer.object));
        let allocator = self.tokens().into_iter().find_map(|(object, function)| {
            let function = function.strip_prefix(libc::BODY_PREFIX).filter(|it| ALLOCATORS.contains(it))?;
            (first == Some(object as i128)).then(|| (object, function.to_owned()))
        });
        match allocator {
            Some((object, function)) => {
                self.hooks.push((
                    name.to_owned(),
                    format!("a function that a caller puts in {name} acts as {function}"),
                ));
                Origin::Hook(object)
            }
            None => {
                let words = format!(
                    "a function that a caller puts in {name} changes nothing but its result and what it is handed"
                );
                self.hooks.push((name.to_owned(), words));
                Origin::Callback(writes.to_vec())
            }
        }
    }

    /// Whether there is a zero in so many bytes, and where.
    fn terminator(&mut self, state: &State, text: &Pointer, size: Term) -> (Term, Term) {
        let (mut has, mut at) = (FALSE, self.terms.number(0));
        for (end, is_zero) in self.zeros(state, text) {
            let index = self.terms.subtract(end, text.offset);
            let both = [is_zero, self.terms.less(index, size)];
            let is_it = self.terms.all(&both);
            (has, at) = (self.terms.any(&[has, is_it]), self.terms.choice(has, at, index));
        }
        let zero = self.terms.number(0);
        (has, self.terms.choice(has, at, zero))
    }

    /// How many bytes a pointer may reach from where it is.
    pub fn room(&mut self, pointer: &Pointer) -> Term {
        let mut size = self.terms.number(0);
        for &object in pointer.targets.iter() {
            let is_it = self.terms.points_into(pointer, object);
            size = self.terms.choice(is_it, self.objects[object].size, size);
        }
        let is_whole = self.terms.constant(pointer.high) == Some(super::values::FAR);
        let end = if is_whole { size } else { self.terms.lesser(size, pointer.high) };
        self.terms.subtract(end, pointer.offset)
    }

    /// As [`Self::describe`], but nothing is known of a part that a kept pointer may reach. A pointer to a whole object
    /// of the caller's does not count, since the planner has looked for all that writes that type.
    pub fn describe_whole(
        &mut self,
        state: &State,
        start: &Pointer,
        parts: &[Part],
        taken: &mut Vec<Taken>,
        values: &mut Vec<Term>,
    ) {
        for part in parts {
            let at = self.terms.constant(start.offset).map(|start| start + i128::from(part.offset));
            let has_escaped = self.escapes.iter().any(|&(object, (low, high))| {
                let is_static = || matches!(self.objects[object].origin, Origin::Variable(_));
                start.targets.contains(&object)
                    && ((low, high) != EVERYWHERE || is_static())
                    && at.is_none_or(|at| low <= at && at < high)
            });
            let mut own = Vec::new();
            self.describe(state, start, std::slice::from_ref(part), taken, &mut own);
            if has_escaped {
                let mut any = Vec::new();
                self.add_slots(&mut any, std::slice::from_ref(part));
                own = any.into_iter().map(|slot| slot.symbol).collect();
            }
            values.extend(own);
        }
    }

    /// Adds the value of each slot for the object at `start`.
    fn describe(
        &mut self,
        state: &State,
        start: &Pointer,
        parts: &[Part],
        taken: &mut Vec<Taken>,
        values: &mut Vec<Term>,
    ) {
        let zero = self.terms.number(0);
        for Part { name, offset, holds } in parts {
            let offset = self.terms.number((*offset).into());
            let place = self.terms.moved(start, offset);
            let (pointer, is_own, mut kind) = match holds {
                Holds::Integer(integer) => {
                    values.push(self.load(state, &place, Some(Unit::Number(scalar(*integer)))).number());
                    continue;
                }
                Holds::Truths(_) => continue,
                Holds::Characters(length) => {
                    let size = self.terms.number((*length).into());
                    let high = self.terms.add(place.offset, size);
                    let (has, at) = self.terminator(state, &Pointer { high, ..place }, size);
                    values.extend([self.terms.bit(has), at]);
                    continue;
                }
                Holds::Function(_) => {
                    let pointer = self.load(state, &place, Some(Unit::Pointer)).pointer();
                    let is_own = self.for_target(&pointer, |this, it| {
                        vec![if matches!(this.objects[it].origin, Origin::Callback(_) | Origin::Hook(_)) {
                            TRUE
                        } else {
                            FALSE
                        }]
                    });
                    let mut kind = self.terms.number(WILD);
                    for (code, object) in
                        (OWN + 1..).zip(Vec::from_iter(self.tokens().into_iter().map(|it| it.0)))
                    {
                        let is_it = if pointer.targets.contains(&object) {
                            self.terms.points_into(&pointer, object)
                        } else {
                            FALSE
                        };
                        let code = self.terms.number(code);
                        kind = self.terms.choice(is_it, code, kind);
                    }
                    (pointer, is_own, kind)
                }
                Holds::Pointer { element_bytes, anchor, .. } => {
                    let pointer = self.load(state, &place, Some(Unit::Pointer)).pointer();
                    let is_block = |origin: &Origin| matches!(origin, Origin::Allocated(_) | Origin::Given);
                    let mut all = vec![
                        self.spans(state, &pointer, zero, true),
                        self.for_target(&pointer, |this, it| {
                            vec![if is_block(&this.objects[it].origin) { TRUE } else { FALSE }]
                        }),
                    ];
                    for other in taken.iter() {
                        let both = [other.is_taken, self.terms.equal(other.start.object, pointer.object)];
                        let is_shared = self.terms.all(&both);
                        all.push(self.terms.not(is_shared));
                    }
                    let is_own = self.terms.all(&all);
                    let mut kind = self.terms.number(WILD);
                    if let Some(anchor) = anchor {
                        let anchor =
                            taken.iter().rfind(|it| it.name == *anchor).expect("it is an earlier part");
                        let (is_beside, distance) = self.distance(anchor, &pointer, (*element_bytes).into());
                        let beside = self.terms.number(BESIDE);
                        kind = self.terms.choice(is_beside, beside, kind);
                        values.push(distance);
                    }
                    taken.push(Taken { name: name.clone(), is_taken: is_own, start: pointer.clone() });
                    (pointer, is_own, kind)
                }
            };
            for (is_it, code) in [(is_own, OWN), (self.terms.is_null(&pointer), NULL)] {
                let code = self.terms.number(code);
                kind = self.terms.choice(is_it, code, kind);
            }
            values.push(kind);
            if let Holds::Pointer { is_text, inner, .. } = holds {
                self.describe_block(state, (&pointer, is_own), *is_text, inner, taken, values);
            }
        }
    }

    /// Whether the pointer may reach all that its anchor may, and then how many elements it is past that.
    fn distance(&mut self, anchor: &Taken, pointer: &Pointer, each: i128) -> (Term, Term) {
        let (bytes, zero) = (self.terms.subtract(pointer.offset, anchor.start.offset), self.terms.number(0));
        let rest = self.terms.remainder(bytes, each);
        let all = [
            anchor.is_taken,
            self.for_target(pointer, |_, _| Vec::new()),
            self.terms.equal(anchor.start.object, pointer.object),
            self.terms.is(rest, 0),
            self.terms.between(-self.largest(), bytes, self.largest()),
            self.terms.at_most(pointer.low, anchor.start.offset),
            self.terms.at_most(anchor.start.high, pointer.high),
        ];
        let (is_beside, elements) = (self.terms.all(&all), self.terms.quotient(bytes, each));
        (is_beside, self.terms.choice(is_beside, elements, zero))
    }

    fn describe_block(
        &mut self,
        state: &State,
        (pointer, is_own): (&Pointer, Term),
        is_text: bool,
        inner: &[Part],
        taken: &mut Vec<Taken>,
        values: &mut Vec<Term>,
    ) {
        let (is_start, zero) = (self.terms.is(pointer.offset, 0), self.terms.number(0));
        let is_freeable =
            self.for_target(pointer, |this, object| vec![is_start, this.objects[object].is_freeable]);
        let (freeable_if_own, size) = (self.terms.implies(is_own, is_freeable), self.room(pointer));
        values.extend([self.terms.bit(freeable_if_own), self.terms.choice(is_own, size, zero)]);
        if is_text {
            let (has, at) = self.terminator(state, pointer, size);
            let has_if_own = self.terms.implies(is_own, has);
            values.extend([self.terms.bit(has_if_own), self.terms.choice(is_own, at, zero)]);
        }
        // What is only borrowed may be changed through its lender, so nothing is known of the fields in it.
        let (mut ours, mut others) = (Vec::new(), Vec::new());
        self.describe(state, pointer, inner, taken, &mut ours);
        self.add_slots(&mut others, inner);
        let is_ours = self.terms.all(&[is_own, is_freeable]);
        values.extend(
            ours.into_iter().zip(others).map(|(own, other)| self.terms.choice(is_ours, own, other.symbol)),
        );
    }
}
