//! Cuts a loop at its head: forgets all that a pass may change, and runs one pass from there.
//!
//! What may change is found by trial. The pass is run again until it leaves all else as it was.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::logic::{FALSE, Range, Term};
use super::memory::{Cells, Contents, EVERYWHERE, Extent, Layer};
use super::names::Name;
use super::numbers::values_of;
use super::run::{Jumps, Run};
use super::state::{Held, State};
use super::values::{FAR, ObjectId, Pointer, Unit, Value};
use super::{Arrival, Cut, Role, Slot, Subject};
use crate::core::{Place, Step, Stmt, Type, Var, statements};

/// With any peeling, a loop whose test is known runs as it is for up to this many passes.
const MOST_KNOWN_PASSES: u32 = 40;
const MOST_TRIALS: usize = 12;
const MOST_CELLS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    Variable(Var),
    Cell(ObjectId, i128, Unit),
}

/// How a pointer changes. A number needs none of it.
#[derive(Clone, Default, PartialEq)]
struct Change {
    /// Where else it may point, if it leaves its object.
    targets: Option<BTreeSet<ObjectId>>,
    is_wild: bool,
    /// Its offset moves by multiples of this.
    stride: i128,
    has_new_limits: bool,
}

/// All that a pass may change.
#[derive(Clone, Default)]
pub struct Frame {
    changes: BTreeMap<Location, Change>,
    extents: BTreeMap<ObjectId, BTreeSet<Cells>>,
    freed: BTreeSet<ObjectId>,
    /// How the code names each location.
    places: BTreeMap<Location, Place>,
}

/// What one pass comes to.
pub struct Pass<T> {
    /// The states in which another starts.
    pub again: Vec<State>,
    /// For a recursive function: the state in which it returns to an earlier pass.
    pub returned: Option<State>,
    pub outcome: T,
}

/// The state at the start of any pass.
struct Head {
    state: State,
    slots: Vec<Slot>,
    /// How to get each slot's value in another state.
    sources: Vec<Source>,
}

enum Source {
    Number(Location),
    Object(Location),
    /// So many strides from that offset.
    Offset(Location, Term, i128),
    Low(Location),
    High(Location),
    Byte(ObjectId, Term),
    IsLive(ObjectId),
}

impl Run<'_> {
    pub fn repeat(&mut self, state: &mut State, body: &[Stmt], jumps: &mut Jumps) {
        let at = self.at;
        for pass in 0..if self.peels > 0 { MOST_KNOWN_PASSES } else { 0 } {
            let test = body.iter().find_map(|it| if let Stmt::If(test, ..) = it { Some(test) } else { None });
            let is_simple = matches!(body.first(), Some(Stmt::If(..)));
            if pass >= self.peels && !test.is_some_and(|test| is_simple && self.truth(state, test) <= FALSE) {
                break;
            }
            self.block(state, body, jumps);
            if !state.is_reached() {
                return;
            }
        }
        let (entry, mut frame) = (std::mem::replace(state, State::unreached()), Frame::default());
        // Without this start, the first trial would take `all[i]` for the one cell that it is at first.
        for statement in statements(body) {
            if let Stmt::Store(place, _) = statement
                && let &Step::Variable(var) = place.step()
                && matches!(entry.values.get(&var), Some(Value::Number(_)))
            {
                frame.changes.insert(Location::Variable(var), Change::default());
                frame.places.insert(Location::Variable(var), place.clone());
            }
        }
        self.at = at;
        let exits = self.cut(entry, frame, false, |this, head, _| {
            let (mut end, mut exits) = (head.clone(), Jumps::new());
            this.block(&mut end, body, &mut exits);
            Pass { again: vec![end], returned: None, outcome: exits }
        });
        exits
            .into_iter()
            .flatten()
            .for_each(|(label, states)| jumps.entry(label).or_default().extend(states));
    }

    /// Returns the outcome of a pass that stands for every one. `frame` is a first guess.
    pub fn cut<T>(
        &mut self,
        entry: State,
        mut frame: Frame,
        is_recursion: bool,
        mut run_pass: impl FnMut(&mut Self, &State, &Frame) -> Pass<T>,
    ) -> Option<T> {
        let (at, older) = (self.at, self.objects.len());
        for _ in 0..MOST_TRIALS {
            let counts = [
                self.obligations.len(),
                self.extras.len(),
                self.cuts.len(),
                self.endings.len(),
                self.recursive_calls.len(),
            ];
            let (first, flag) = (self.terms.unknowns(), self.terms.flag());
            let mut head = self.head(&entry, &frame);
            let last = self.terms.unknowns();
            self.forget_extents(&mut head, &entry, &frame);
            head.state.assume(&mut self.terms, flag);
            let Pass { mut again, returned, outcome } = run_pass(self, &head.state, &frame);
            again.retain(State::is_reached);
            let known = frame.clone();
            for end in again.iter().chain(&returned).filter(|it| it.is_reached()) {
                self.widen(&mut frame, &entry, &head.state, end, older);
            }
            if (&frame.changes, &frame.extents, &frame.freed)
                == (&known.changes, &known.extents, &known.freed)
            {
                again.iter().chain(&returned).for_each(|end| self.hope_all_are_freed(end, older));
                let arrivals = [&entry].into_iter().chain(&again).map(|it| Arrival {
                    guard: it.guard(),
                    values: head.sources.iter().map(|source| self.observe(it, source)).collect(),
                });
                let (arrivals, symbols) =
                    (arrivals.collect(), head.slots.iter().map(|it| it.symbol).collect());
                let (subject, uses) = (
                    Subject::Loop { at, is_recursion, variables: self.visible(&head.state) },
                    vec![(flag, symbols)],
                );
                let is_earlier = self.is_earlier;
                self.cuts.push(Cut {
                    subject,
                    is_earlier,
                    slots: head.slots,
                    ages: first + 1..=last,
                    uses,
                    arrivals,
                });
                return Some(outcome);
            }
            self.obligations.truncate(counts[0]);
            self.extras.truncate(counts[1]);
            self.cuts.truncate(counts[2]);
            self.endings.truncate(counts[3]);
            self.recursive_calls.truncate(counts[4]);
            self.objects.truncate(older);
            self.homes.retain(|_, object| *object < older);
            self.escapes.retain(|(object, _)| *object < older);
        }
        self.is_abandoned = true;
        None
    }

    /// The state with all memory forgotten that the frame holds, and no invariant.
    pub fn after_any_passes(&mut self, state: &State, frame: &Frame) -> State {
        let mut frame = frame.clone();
        frame.changes.retain(|location, _| matches!(location, Location::Cell(..)));
        let mut head = self.head(state, &frame);
        self.forget_extents(&mut head, state, &frame);
        head.state
    }

    fn at_location(&mut self, state: &State, location: Location) -> Value {
        match location {
            Location::Variable(var) => self.variable(state, var),
            Location::Cell(object, offset, unit) => {
                let (contents, at) = (self.held(state, object).contents, self.terms.number(offset));
                self.memory.read(&mut self.terms, contents, at, unit)
            }
        }
    }

    fn observe(&mut self, state: &State, source: &Source) -> Term {
        match *source {
            Source::Number(location) => self.at_location(state, location).number(),
            Source::Object(location) => self.at_location(state, location).pointer().object,
            Source::Offset(location, start, stride) => {
                let offset = self.at_location(state, location).pointer().offset;
                let moved = self.terms.subtract(offset, start);
                self.terms.quotient(moved, stride)
            }
            Source::Low(location) => self.at_location(state, location).pointer().low,
            Source::High(location) => self.at_location(state, location).pointer().high,
            Source::Byte(object, at) => {
                let contents = self.held(state, object).contents;
                self.memory.byte(&mut self.terms, contents, at)
            }
            Source::IsLive(object) => {
                let is_live = self.held(state, object).is_live;
                self.terms.bit(is_live)
            }
        }
    }

    fn slot(&mut self, head: &mut Head, source: Source, range: Range, role: Role, name: Name) -> Term {
        let symbol = self.terms.symbol(range);
        self.names.insert(symbol, name);
        head.slots.push(Slot { symbol, role });
        head.sources.push(source);
        symbol
    }

    /// Each unknown that it makes is a slot, or says what the state was on entry.
    fn head(&mut self, entry: &State, frame: &Frame) -> Head {
        let mut head = Head { state: entry.clone(), slots: Vec::new(), sources: Vec::new() };
        for (&location, change) in &frame.changes {
            let place = &frame.places[&location];
            let value = match (self.at_location(entry, location), place.of()) {
                (Value::Pointer(old), _) => {
                    Value::Pointer(self.moving_pointer(&mut head, location, change, old, place))
                }
                (_, of) => {
                    let is_truth = matches!(location, Location::Variable(var) if *of == Type::BOOL && !self.core.variables[var].may_be_unset);
                    let Some(Unit::Number(scalar)) = Unit::of(of) else { unreachable!("it is a number") };
                    let range = if is_truth { Range::new(0, 1) } else { values_of(scalar) };
                    let role = if scalar.is_float() { Role::Other } else { Role::Number };
                    Value::Number(self.slot(
                        &mut head,
                        Source::Number(location),
                        range,
                        role,
                        Name::Place(place.clone()),
                    ))
                }
            };
            match location {
                Location::Variable(var) => _ = head.state.values.insert(var, value),
                Location::Cell(object, offset, unit) => {
                    let under = self.held(&head.state, object).contents;
                    let contents = self.with_cell(under, (offset, unit), value, place);
                    self.set_contents(&mut head.state, object, contents);
                }
            }
        }
        for &object in &frame.freed {
            let name = Name::Text(format!("is_live({})", self.objects[object].name));
            let is_live = self.slot(&mut head, Source::IsLive(object), Range::new(0, 1), Role::Truth, name);
            let held = Held { is_live: self.terms.is_true(is_live), ..self.held(&head.state, object) };
            head.state.objects.insert(object, held);
        }
        // A string that the loop writes to may keep its end.
        for &object in frame.extents.keys() {
            let (contents, size) = (self.held(entry, object).contents, self.objects[object].size);
            let (mut ends, last) = (self.memory.ends(&mut self.terms, contents), self.terms.plus(size, -1));
            ends.extend(matches!(self.memory.layers[contents], Layer::Uniform(_)).then_some(last));
            for end in ends.into_iter().take(3) {
                let name = Name::Element(self.objects[object].name.clone(), end);
                self.slot(&mut head, Source::Byte(object, end), Range::new(0, 255), Role::Terminator, name);
            }
        }
        head
    }

    /// A store that a loop around this one can tell from a change of the whole object.
    fn with_cell(
        &mut self,
        under: Contents,
        (offset, unit): (i128, Unit),
        value: Value,
        place: &Place,
    ) -> Contents {
        let (at, within) = (self.terms.number(offset), (offset, offset + self.memory.width(unit)));
        self.memory.add(Layer::Store { under, at, unit, value, within, place: Some(place.clone()) })
    }

    fn moving_pointer(
        &mut self,
        head: &mut Head,
        at: Location,
        change: &Change,
        old: Pointer,
        place: &Place,
    ) -> Pointer {
        let (mut new, offsets) = (old.clone(), Range::new(-FAR, FAR));
        let name = |what: &'static str| Name::Of(what, place.clone());
        if let Some(targets) = &change.targets {
            new.targets = old.targets.union(targets).copied().collect::<BTreeSet<_>>().into();
            new.is_wild |= change.is_wild;
            let role = Role::Object(new.targets.iter().copied().collect());
            new.object = self.slot(head, Source::Object(at), Range::new(0, FAR), role, name("\\base_addr"));
            if !new.is_wild {
                let cases = [self.terms.is_null(&new), self.for_target(&new, |_, _| Vec::new())];
                let is_known = self.terms.any(&cases);
                head.state.assume(&mut self.terms, is_known);
            }
        }
        if change.stride > 0 {
            let start = if change.stride == 1 { self.terms.number(0) } else { old.offset };
            let name = if change.stride == 1 {
                name("\\offset")
            } else {
                Name::Strides(place.clone(), change.stride)
            };
            let steps =
                self.slot(head, Source::Offset(at, start, change.stride), offsets, Role::Number, name);
            new.offset = self.terms.sum(&[(start, 1), (steps, change.stride)], 0);
        }
        if change.has_new_limits {
            new.low = self.slot(head, Source::Low(at), offsets, Role::Other, name("first_offset"));
            new.high = self.slot(head, Source::High(at), offsets, Role::Other, name("last_offset"));
        }
        new
    }

    /// These unknowns differ from pass to pass and are no slots, so no invariant may speak of them.
    fn forget_extents(&mut self, head: &mut Head, entry: &State, frame: &Frame) {
        for (&object, extents) in &frame.extents {
            let (before, any) =
                (self.held(&head.state, object).contents, self.memory.unknown(&mut self.terms));
            let truths = self.memory.add(Layer::Truths(self.terms.unknown()));
            let mut contents = extents.iter().fold(before, |under, &cells| {
                let (from, may_stay) = if cells.is_any { (any, false) } else { (truths, true) };
                self.memory.add(Layer::Every { under, cells, from, may_stay })
            });
            for (slot, source) in head.slots.iter().zip(&head.sources) {
                if let &Source::Byte(own, at) = source
                    && own == object
                {
                    let byte = self.memory.byte(&mut self.terms, contents, at);
                    let is_it = self.terms.equal(byte, slot.symbol);
                    head.state.assume(&mut self.terms, is_it);
                    if !self.memory.ends(&mut self.terms, contents).contains(&at) {
                        contents = self.memory.store(contents, at, Unit::BYTE, Value::Number(byte));
                    }
                }
            }
            for &location in frame.changes.keys() {
                if let Location::Cell(own, offset, unit) = location
                    && own == object
                {
                    let value = self.at_location(&head.state, location);
                    contents = self.with_cell(contents, (offset, unit), value, &frame.places[&location]);
                }
            }
            self.set_contents(&mut head.state, object, contents);
        }
        for object in Vec::from_iter(head.state.objects.keys().copied()) {
            let [now, before] = [&head.state, entry].map(|state| self.held(state, object).contents);
            if now != before {
                let contents = self.memory.add(Layer::Passes { now, before });
                self.set_contents(&mut head.state, object, contents);
            }
        }
    }

    /// Adds to the frame all that differs between the head and the end of a pass. Only the `older` objects last.
    fn widen(&mut self, frame: &mut Frame, entry: &State, head: &State, end: &State, older: usize) {
        for (&var, _) in head.values.iter().filter(|(var, value)| end.values.get(var) != Some(value)) {
            frame.changes.entry(Location::Variable(var)).or_default();
            frame.places.insert(Location::Variable(var), self.core.whole(var));
        }
        for object in BTreeSet::from_iter(
            head.objects.keys().chain(end.objects.keys()).copied().filter(|&it| it < older),
        ) {
            let (before, after) = (self.held(head, object), self.held(end, object));
            if before.is_live != after.is_live {
                frame.freed.insert(object);
            }
            self.add_writes(frame, object, before.contents, after.contents);
        }
        for (&location, change) in &mut frame.changes {
            let values = [entry, head, end].map(|state| self.at_location(state, location));
            let [Value::Pointer(first), Value::Pointer(before), Value::Pointer(after)] = values else {
                continue;
            };
            if after.object != before.object || change.targets.is_some() {
                change.targets.get_or_insert_default().extend(after.targets.iter().filter(|&&it| it < older));
                change.is_wild |= after.is_wild || after.targets.iter().any(|&it| it >= older);
            }
            let moved = self.terms.subtract(after.offset, first.offset);
            change.stride = self.terms.common_divisor(moved, change.stride);
            change.has_new_limits |= (after.low, after.high) != (before.low, before.high);
        }
    }

    /// The bytes of an object that may differ between two of its contents.
    pub fn written_between(&mut self, object: ObjectId, before: Contents, after: Contents) -> Vec<Extent> {
        let mut frame = Frame::default();
        self.add_writes(&mut frame, object, before, after);
        let cells = frame.changes.keys().filter_map(|location| match *location {
            Location::Cell(_, offset, unit) => Some((offset, offset + self.memory.width(unit))),
            Location::Variable(_) => None,
        });
        let all: BTreeSet<Extent> =
            cells.chain(frame.extents.values().flatten().map(|it| it.within)).collect();
        all.into_iter().collect()
    }

    fn add_writes(&mut self, frame: &mut Frame, object: ObjectId, before: Contents, after: Contents) {
        let (mut pending, mut seen) = (vec![after], HashSet::from([before]));
        while let Some(contents) = pending.pop() {
            let cells = match self.memory.layers[contents] {
                _ if !seen.insert(contents) => continue,
                _ if contents < before => Cells::all(EVERYWHERE),
                Layer::Choice(_, yes, no) => {
                    pending.extend([yes, no]);
                    continue;
                }
                Layer::Passes { now, .. } => {
                    pending.push(now);
                    continue;
                }
                Layer::Store { under, at, unit, within, ref place, .. } => {
                    pending.push(under);
                    let cell = self.terms.constant(at).map(|offset| Location::Cell(object, offset, unit));
                    let has_room = |cell: &Location| {
                        frame.changes.contains_key(cell) || frame.changes.len() < MOST_CELLS
                    };
                    if let Some((cell, place)) = cell.filter(has_room).zip(place.as_ref()) {
                        frame.changes.entry(cell).or_default();
                        frame.places.entry(cell).or_insert_with(|| place.clone());
                        continue;
                    }
                    // The offset is a constant plus a multiple of `each`, whatever the unknowns are.
                    let (bytes, (_, constant)) = (self.memory.width(unit), self.terms.parts(at));
                    let varying = self.terms.plus(at, -constant);
                    let each = self.terms.divisor(varying);
                    let is_any = each == 0 || place.as_ref().is_none_or(|place| *place.of() != Type::BOOL);
                    match each > bytes {
                        true => Cells { is_any, within, each, start: constant.rem_euclid(each), bytes },
                        false => Cells { is_any, ..Cells::all(within) },
                    }
                }
                Layer::Copy { under, within, .. } => {
                    pending.push(under);
                    Cells::all(within)
                }
                Layer::Every { under, cells, may_stay, .. } if may_stay || cells.is_any => {
                    pending.push(under);
                    cells
                }
                _ => Cells::all(EVERYWHERE),
            };
            frame.extents.entry(object).or_default().insert(cells);
        }
    }
}
