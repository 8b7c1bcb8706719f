//! The bytes of an object, as the writes that made them. A read looks back through those.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::logic::{FALSE, Range, TRUE, Term, Terms};
use super::values::{FAR, Unit, Value};
use crate::core::{Place, Scalar};

/// An index into [`Memory::layers`].
pub type Contents = usize;
/// From one offset up to another.
pub type Extent = (i128, i128);
pub const EVERYWHERE: Extent = (-FAR, FAR);

const MOST_ENDS: usize = 10;
const LONGEST_HISTORY: usize = 2000;
/// A read at an unknown index of a longer table gives any value between its least and its most.
const LONGEST_EXACT_TABLE: usize = 16;

#[derive(Clone, Debug)]
pub enum Layer {
    /// The number is that of an unknown array.
    Unknown(usize),
    /// The same, where nothing has been stored yet.
    Unset(usize),
    /// Each byte is 0 or 1.
    Truths(usize),
    /// The first zero is at this offset.
    Text(usize, Term),
    /// These elements, and then zeros.
    Table(usize, Scalar, Rc<[i128]>),
    /// This byte everywhere.
    Uniform(Term),
    Store {
        under: Contents,
        at: Term,
        unit: Unit,
        value: Value,
        within: Extent,
        place: Option<Place>,
    },
    Copy {
        under: Contents,
        at: Term,
        bytes: Term,
        from: Contents,
        from_at: Term,
        within: Extent,
    },
    Choice(Term, Contents, Contents),
    /// These cells are those of `from`. With `may_stay`, each may also be as it was.
    Every {
        under: Contents,
        cells: Cells,
        from: Contents,
        may_stay: bool,
    },
    /// It reads as `now`, which stands for any number of passes of a loop. What was unset `before` may still be.
    Passes {
        now: Contents,
        before: Contents,
    },
}

/// The same bytes of each element of an array. With an `each` of 1, that is all of `within`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cells {
    /// Otherwise they are `_Bool`s. Those sort first, so that anything else that a loop writes comes over them.
    pub is_any: bool,
    pub within: Extent,
    pub each: i128,
    /// The offset of one of them, and its size.
    pub start: i128,
    pub bytes: i128,
}

impl Cells {
    pub fn all(within: Extent) -> Self {
        Self { is_any: true, within, each: 1, start: 0, bytes: 1 }
    }

    /// Whether an access touches one, and whether it lies wholly in them.
    fn meet(self, terms: &mut Terms, at: Term, width: i128) -> (Term, Term) {
        let (low, high) = self.within;
        let mut touches = vec![terms.between(low - width + 1, at, high - 1)];
        let mut is_inside = vec![terms.between(low, at, high - width)];
        if self.bytes < self.each {
            let past = terms.plus(at, -self.start);
            let rest = terms.remainder(past, self.each);
            let is_between = terms.between(self.bytes, rest, self.each - width);
            touches.push(terms.not(is_between));
            is_inside.push(terms.between(0, rest, self.bytes - width));
        }
        (terms.all(&touches), terms.all(&is_inside))
    }
}

impl Layer {
    /// Those that a read may go on to, each with what is added to the offset there.
    fn sources(&self, terms: &mut Terms) -> Vec<(Contents, Term)> {
        let zero = terms.number(0);
        match *self {
            Self::Store { under, .. } | Self::Every { under, .. } | Self::Passes { now: under, .. } => {
                vec![(under, zero)]
            }
            Self::Copy { under, at, from, from_at, .. } => {
                vec![(under, zero), (from, terms.subtract(from_at, at))]
            }
            Self::Choice(_, yes, no) => vec![(yes, zero), (no, zero)],
            Self::Unknown(_)
            | Self::Unset(_)
            | Self::Truths(_)
            | Self::Text(..)
            | Self::Table(..)
            | Self::Uniform(_) => Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Memory {
    pub layers: Vec<Layer>,
    pub pointer_bytes: i128,
    reads: HashMap<(Contents, Term, Unit), Value>,
    ranges: HashMap<usize, Range>,
    unset: HashMap<(Contents, Term, Term), Term>,
    /// For each layer.
    may_be_unset: Vec<bool>,
}

impl Memory {
    pub fn add(&mut self, layer: Layer) -> Contents {
        self.may_be_unset.push(match layer {
            Layer::Unset(_) => true,
            Layer::Store { under, .. }
            | Layer::Copy { under, .. }
            | Layer::Every { under, .. }
            | Layer::Passes { before: under, .. } => self.may_be_unset[under],
            Layer::Choice(_, yes, no) => self.may_be_unset[yes] || self.may_be_unset[no],
            _ => false,
        });
        self.layers.push(layer);
        self.layers.len() - 1
    }

    pub fn unknown(&mut self, terms: &mut Terms) -> Contents {
        self.add(Layer::Unknown(terms.unknown()))
    }

    pub fn unset(&mut self, terms: &mut Terms) -> Contents {
        self.add(Layer::Unset(terms.unknown()))
    }

    /// False only if all these bytes have been set, given that no unset byte was ever copied.
    pub fn is_unset(&mut self, terms: &mut Terms, contents: Contents, at: Term, bytes: Term) -> Term {
        if let Some(known) =
            self.unset.get(&(contents, at, bytes)).or((!self.may_be_unset[contents]).then_some(&FALSE))
        {
            return *known;
        }
        let truth = match self.layers[contents] {
            Layer::Copy { under, at: start, bytes: size, .. } => {
                self.is_unset_beside(terms, under, (at, bytes), (start, size))
            }
            Layer::Store { under, at: start, unit, .. } => {
                let size = terms.number(self.width(unit));
                self.is_unset_beside(terms, under, (at, bytes), (start, size))
            }
            Layer::Every { under, .. } | Layer::Passes { before: under, .. } => {
                self.is_unset(terms, under, at, bytes)
            }
            Layer::Choice(test, yes, no) => {
                let [yes, no] = [yes, no].map(|side| self.is_unset(terms, side, at, bytes));
                terms.either(test, yes, no)
            }
            _ => TRUE,
        };
        self.unset.insert((contents, at, bytes), truth);
        truth
    }

    /// The same for what a write leaves of a read. Each is an offset and a size.
    fn is_unset_beside(
        &mut self,
        terms: &mut Terms,
        under: Contents,
        (at, bytes): (Term, Term),
        (start, size): (Term, Term),
    ) -> Term {
        let (end, its_end, fewer) =
            (terms.add(at, bytes), terms.add(start, size), terms.subtract(bytes, size));
        let is_inside = [terms.at_most(start, at), terms.at_most(end, its_end)];
        let is_inside = terms.all(&is_inside);
        let (at, bytes) = match () {
            () if is_inside == TRUE => return FALSE,
            () if end == its_end => (at, fewer),
            () if at == start => (its_end, fewer),
            () => (at, bytes),
        };
        let both = [terms.not(is_inside), self.is_unset(terms, under, at, bytes)];
        terms.all(&both)
    }

    /// The layers that a read may get to, each with what is added to its offsets to give those of `contents`.
    fn history(&self, terms: &mut Terms, contents: Contents) -> Vec<(Contents, Term)> {
        let (mut pending, mut seen, mut all) =
            (vec![(contents, terms.number(0))], HashSet::new(), Vec::new());
        while let Some((contents, shift)) = pending.pop().filter(|_| all.len() < LONGEST_HISTORY) {
            if seen.insert((contents, shift)) {
                all.push((contents, shift));
                let sources = self.layers[contents].sources(terms);
                pending.extend(sources.into_iter().map(|(source, by)| (source, terms.subtract(shift, by))));
            }
        }
        all
    }

    /// Offsets at which there may be a pointer. Each is only a guess.
    pub fn stored_pointers(&self, terms: &mut Terms, contents: Contents) -> Vec<Term> {
        let stored = |(contents, shift)| match self.layers[contents] {
            Layer::Store { at, unit: Unit::Pointer, .. } => Some((at, shift)),
            _ => None,
        };
        let all: Vec<(Term, Term)> = self.history(terms, contents).into_iter().filter_map(stored).collect();
        all.into_iter().map(|(at, shift)| terms.add(at, shift)).collect()
    }

    pub fn width(&self, unit: Unit) -> i128 {
        if let Unit::Number(scalar) = unit { (scalar.bits() / 8).into() } else { self.pointer_bytes }
    }

    pub fn store(&mut self, under: Contents, at: Term, unit: Unit, value: Value) -> Contents {
        self.add(Layer::Store { under, at, unit, value, within: EVERYWHERE, place: None })
    }

    pub fn choose_contents(&mut self, test: Term, yes: Contents, no: Contents) -> Contents {
        match test {
            FALSE => no,
            _ if test == TRUE || yes == no => yes,
            _ => self.add(Layer::Choice(test, yes, no)),
        }
    }

    pub fn choose(&mut self, terms: &mut Terms, test: Term, yes: &Value, no: &Value) -> Value {
        match (yes, no) {
            _ if yes == no => yes.clone(),
            (&Value::Number(yes), &Value::Number(no)) => Value::Number(terms.choice(test, yes, no)),
            (Value::Pointer(yes), Value::Pointer(no)) => Value::Pointer(terms.choose_pointer(test, yes, no)),
            (&Value::Bytes(yes), &Value::Bytes(no)) => Value::Bytes(self.choose_contents(test, yes, no)),
            _ => panic!("the core is well typed"),
        }
    }

    /// Computes only the sides that the test leaves possible.
    fn either(
        &mut self,
        terms: &mut Terms,
        test: Term,
        side: impl Fn(&mut Self, &mut Terms, bool) -> Value,
    ) -> Value {
        if test == TRUE || test == FALSE {
            return side(self, terms, test == TRUE);
        }
        let (yes, no) = (side(self, terms, true), side(self, terms, false));
        self.choose(terms, test, &yes, &no)
    }

    pub fn byte(&mut self, terms: &mut Terms, contents: Contents, at: Term) -> Term {
        self.read(terms, contents, at, Unit::BYTE).number()
    }

    pub fn read(&mut self, terms: &mut Terms, contents: Contents, at: Term, unit: Unit) -> Value {
        if let Some(known) = self.reads.get(&(contents, at, unit)) {
            return known.clone();
        }
        let width = self.width(unit);
        let value = match self.layers[contents].clone() {
            Layer::Choice(test, yes, no) => self.either(terms, test, |this, terms, is_yes| {
                this.read(terms, if is_yes { yes } else { no }, at, unit)
            }),
            Layer::Store { under, at: start, unit: stored, value, .. } => {
                let past = terms.subtract(at, start);
                let (overlaps, is_same) =
                    (terms.between(1 - width, past, self.width(stored) - 1), terms.is(past, 0));
                let is_exact = if overlaps == is_same { TRUE } else { is_same };
                self.either(terms, overlaps, |this, terms, overlaps| match overlaps {
                    true => this.either(terms, is_exact, |this, terms, is_exact| match is_exact {
                        true => this.seen_as(terms, &value, stored, unit),
                        false => terms.any_value(unit),
                    }),
                    false => this.read(terms, under, at, unit),
                })
            }
            Layer::Copy { under, at: start, bytes, from, from_at, .. } => {
                let (past, zero) = (terms.subtract(at, start), terms.number(0));
                let (end, source) = (terms.plus(past, width), terms.add(from_at, past));
                let overlaps = [terms.less(zero, end), terms.less(past, bytes)];
                let is_inside = [terms.at_most(zero, past), terms.at_most(end, bytes)];
                let (overlaps, is_inside) = (terms.all(&overlaps), terms.all(&is_inside));
                let is_inside = if overlaps == is_inside { TRUE } else { is_inside };
                self.either(terms, overlaps, |this, terms, overlaps| match overlaps {
                    true => this.either(terms, is_inside, |this, terms, is_inside| match is_inside {
                        true => this.read(terms, from, source, unit),
                        false => terms.any_value(unit),
                    }),
                    false => this.read(terms, under, at, unit),
                })
            }
            Layer::Passes { now, .. } => self.read(terms, now, at, unit),
            Layer::Every { under, cells, from, may_stay } => {
                let (touches, is_inside) = cells.meet(terms, at, width);
                let is_inside = if touches == is_inside { TRUE } else { is_inside };
                let stays = if may_stay { terms.flag() } else { FALSE };
                let changes = [touches, terms.not(stays)];
                let changes = terms.all(&changes);
                self.either(terms, changes, |this, terms, changes| match changes {
                    true => this.either(terms, is_inside, |this, terms, is_inside| match is_inside {
                        true => this.read(terms, from, at, unit),
                        false => terms.any_value(unit),
                    }),
                    false => this.read(terms, under, at, unit),
                })
            }
            Layer::Uniform(byte) if terms.constant(byte) == Some(0) => match unit {
                Unit::Number(_) => Value::Number(byte),
                Unit::Pointer => Value::Pointer(terms.start_of(0)),
            },
            Layer::Table(array, scalar, values)
                if terms.divisor(at) % i128::from(scalar.bits().div_ceil(8)) == 0 =>
            {
                let scalar = if scalar == Scalar::Bool { Scalar::BYTE } else { scalar };
                let value =
                    Value::Number(self.look_up(terms, array, &values, at, (scalar.bits() / 8).into()));
                self.seen_as(terms, &value, Unit::Number(scalar), unit)
            }
            // Both kinds of character see the same cells.
            _ if width == 1 && unit != Unit::BYTE => {
                let byte = self.read(terms, contents, at, Unit::BYTE);
                self.seen_as(terms, &byte, Unit::BYTE, unit)
            }
            Layer::Uniform(byte) if width == 1 => Value::Number(byte),
            Layer::Truths(array) if width == 1 => Value::Number(terms.cell(array, at, Range::new(0, 1))),
            Layer::Text(array, length) if width == 1 => {
                let (is_before, is_end) = (terms.less(at, length), terms.at_most(at, length));
                let [letter, any] = [1, 0].map(|least| terms.cell(array, at, Range::new(least, 255)));
                let zero = terms.number(0);
                let rest = terms.choice(is_end, zero, any);
                Value::Number(terms.choice(is_before, letter, rest))
            }
            Layer::Unknown(array) | Layer::Unset(array)
                if let Unit::Number(scalar @ Scalar::Int { .. }) = unit =>
            {
                Value::Number(terms.cell(array, at, Range::of(scalar)))
            }
            _ => terms.any_value(unit),
        };
        self.reads.insert((contents, at, unit), value.clone());
        value
    }

    fn look_up(&mut self, terms: &mut Terms, array: usize, values: &[i128], at: Term, width: i128) -> Term {
        let (index, zero) = (terms.quotient(at, width), terms.number(0));
        if let Some(index) = terms.constant(index) {
            return terms
                .number(usize::try_from(index).ok().and_then(|it| values.get(it)).copied().unwrap_or(0));
        }
        let is_listed = terms.between(0, index, values.len() as i128 - 1);
        if values.len() <= LONGEST_EXACT_TABLE {
            return values.iter().enumerate().rev().fold(zero, |further, (position, &value)| {
                let (is_it, value) = (terms.between(0, index, position as i128), terms.number(value));
                terms.choice(is_it, value, further)
            });
        }
        let ends =
            || values.iter().fold((values[0], values[0]), |(low, high), &it| (low.min(it), high.max(it)));
        let range = *self.ranges.entry(array).or_insert_with(|| Range::new(ends().0, ends().1));
        let cell = terms.cell(array, index, range);
        if range.least == Some(0) { cell } else { terms.choice(is_listed, cell, zero) }
    }

    fn seen_as(&self, terms: &mut Terms, value: &Value, stored: Unit, unit: Unit) -> Value {
        match (stored, unit) {
            _ if stored == unit => value.clone(),
            (Unit::Number(Scalar::Int { bits, .. }), Unit::Number(to @ Scalar::Int { .. }))
                if bits == to.bits() =>
            {
                Value::Number(terms.wrap(value.number(), to))
            }
            _ => terms.any_value(unit),
        }
    }

    /// Offsets at which a zero may end a string. Each is only a guess, which its user must test.
    pub fn ends(&self, terms: &mut Terms, contents: Contents) -> Vec<Term> {
        let (mut ends, mut stored) = (Vec::new(), Vec::new());
        for (contents, shift) in self.history(terms, contents) {
            match self.layers[contents] {
                Layer::Text(_, length) => ends.push(terms.add(length, shift)),
                Layer::Table(_, _, ref values) => ends.push(terms.plus(shift, values.len() as i128)),
                Layer::Store { at, unit, ref value, ref place, .. }
                    if self.width(unit) == 1 && terms.is(value.number(), 0) != FALSE =>
                {
                    let is_plain = terms.constant(value.number()).is_some() || place.is_none();
                    if is_plain { &mut ends } else { &mut stored }.push(terms.add(at, shift));
                }
                Layer::Copy { at, bytes, from, .. } if matches!(self.layers[from], Layer::Uniform(_)) => {
                    ends.push(terms.sum(&[(at, 1), (bytes, 1), (shift, 1)], -1));
                }
                _ => {}
            }
        }
        let mut seen = HashSet::new();
        ends.into_iter().chain(stored).filter(|&end| seen.insert(end)).take(MOST_ENDS).collect()
    }
}
