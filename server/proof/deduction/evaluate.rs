//! The value of each expression of the core.

use super::logic::{FALSE, TRUE, Term};
use super::names::Name;
use super::numbers::{float_key, values_of};
use super::run::Run;
use super::state::State;
use super::values::{Pointer, Unit, Value};
use crate::core::{Expr, Kind, Op, Place, Scalar, Step, Type, Var};
use crate::project::settings::OptionalKind;

impl Run<'_> {
    pub fn variable(&mut self, state: &State, var: Var) -> Value {
        let of = &self.core.variables[var].of;
        match (state.values.get(&var), Unit::of(of)) {
            (Some(value), _) => value.clone(),
            (None, Some(unit)) if !self.is_in_memory(var) => self.terms.any_value(unit),
            (None, unit) => {
                let pointer = self.terms.start_of(self.homes[&var]);
                self.load(state, &pointer, unit)
            }
        }
    }

    /// As the code reads it.
    pub fn read(&mut self, state: &State, place: &Place) -> Value {
        let value = match *place.step() {
            Step::Variable(var) if !self.is_in_memory(var) => {
                let is_set = self.terms.not(state.unset.get(&var).copied().unwrap_or(FALSE));
                self.hope(state, is_set, OptionalKind::Uninitialized);
                self.variable(state, var)
            }
            _ => {
                let (pointer, bytes) = (self.place_of(state, place), self.size_of(state, place.of()));
                self.note_read(state, &pointer, bytes);
                self.load(state, &pointer, Unit::of(place.of()))
            }
        };
        self.name(&value, || Name::Place(place.clone()));
        value
    }

    pub fn assign(&mut self, state: &mut State, var: Var, value: Value) {
        if self.is_in_memory(var) {
            self.store(state, &self.core.whole(var), value);
        } else {
            self.name(&value, || Name::Place(self.core.whole(var)));
            state.values.insert(var, value);
            state.unset.remove(&var);
        }
    }

    pub fn store(&mut self, state: &mut State, place: &Place, value: Value) {
        if let &Step::Variable(var) = place.step()
            && !self.is_in_memory(var)
        {
            return self.assign(state, var, value);
        }
        let pointer = self.locate(state, place, true);
        match (value, Unit::of(place.of())) {
            (Value::Bytes(from), _) => {
                let bytes = self.size_of(state, place.of());
                self.copy(state, &pointer, from, bytes);
            }
            (value, unit) => self.write(state, &pointer, unit.expect("it is no record"), value, place),
        }
    }

    /// With `narrows`, the pointer may reach only the innermost array that the place is in.
    fn locate(&mut self, state: &State, place: &Place, narrows: bool) -> Pointer {
        match place.step() {
            Step::Variable(var) => self.terms.start_of(self.homes[var]),
            Step::Deref(pointer) => self.value(state, pointer).pointer(),
            Step::Field(whole, index) => {
                let Type::Record(record) = whole.of() else { unreachable!("only a record has fields") };
                let (start, by) = (
                    self.locate(state, whole, narrows),
                    self.terms.number(record.fields[*index].offset.into()),
                );
                self.terms.moved(&start, by)
            }
            Step::Element(array, index) => {
                let (mut start, index) =
                    (self.locate(state, array, narrows), self.value(state, index).number());
                if narrows && self.terms.constant(start.offset).is_some() {
                    start = self.narrowed(state, &start, start.offset, array.of());
                }
                let each = self.size_of(state, place.of());
                let by = self.terms.product(index, each);
                self.terms.moved(&start, by)
            }
        }
    }

    pub fn place_of(&mut self, state: &State, place: &Place) -> Pointer {
        self.locate(state, place, false)
    }

    fn narrowed(&mut self, state: &State, pointer: &Pointer, start: Term, of: &Type) -> Pointer {
        let size = self.size_of(state, of);
        let (end, is_later) = (self.terms.add(start, size), self.terms.at_most(pointer.low, start));
        let is_whole = self.terms.constant(pointer.low) == Some(0)
            && self.terms.constant(pointer.high) == Some(super::values::FAR);
        match is_whole {
            true => Pointer { low: start, high: end, ..pointer.clone() },
            false => Pointer {
                low: self.terms.choice(is_later, start, pointer.low),
                high: self.terms.lesser(end, pointer.high),
                ..pointer.clone()
            },
        }
    }

    pub fn truth(&mut self, state: &State, expr: &Expr) -> Term {
        match expr.kind() {
            Kind::Not(inner) => {
                let inner = self.truth(state, inner);
                self.terms.not(inner)
            }
            Kind::Holds(condition) => self.holds(state, condition),
            Kind::Cast(inner) if expr.scalar() == Scalar::Bool => self.truth(state, inner),
            Kind::Binary(op @ (Op::And | Op::Or), left, right) if expr.scalar() == Scalar::Bool => {
                let both = [self.truth(state, left), self.truth(state, right)];
                if *op == Op::And { self.terms.all(&both) } else { self.terms.any(&both) }
            }
            Kind::Binary(op, left, right) if op.is_comparison() || op.tests_overflow() => {
                match (self.value(state, left), self.value(state, right)) {
                    (Value::Pointer(one), Value::Pointer(other)) => {
                        self.compare_pointers(state, *op, &one, &other)
                    }
                    (one, other) if op.is_comparison() => {
                        if left.scalar().is_float() {
                            for (key, limit) in
                                [(one.number(), other.number()), (other.number(), one.number())]
                            {
                                self.float_limits.entry(key).or_default().extend(self.terms.constant(limit));
                            }
                        }
                        self.terms.compare(*op, left.scalar(), one.number(), other.number())
                    }
                    (one, other) => {
                        let (exact, _) = self.terms.exact(*op, left.scalar(), one.number(), other.number());
                        let fits = self.terms.fits(exact, left.scalar());
                        self.terms.not(fits)
                    }
                }
            }
            _ => {
                let value = self.value(state, expr).number();
                self.terms.is_true(value)
            }
        }
    }

    fn wrapped(&mut self, state: &State, exact: Term, to: Scalar) -> Term {
        let fits = self.terms.fits(exact, to);
        if state.knows(&self.terms, fits) { exact } else { self.terms.wrap(exact, to) }
    }

    pub fn value(&mut self, state: &State, expr: &Expr) -> Value {
        Value::Number(match expr.kind() {
            &Kind::Number(bits) if expr.scalar().is_float() => {
                self.terms.number(float_key(f64::from_bits(bits as u64)))
            }
            &Kind::Number(value) => self.terms.number(value),
            Kind::Null => return Value::Pointer(self.terms.start_of(0)),
            Kind::Load(place) => return self.read(state, place),
            Kind::Address(place) => {
                let pointer = self.place_of(state, place);
                let Some(part) = place.enclosure() else { return Value::Pointer(pointer) };
                let start = self.place_of(state, part).offset;
                return Value::Pointer(self.narrowed(state, &pointer, start, part.of()));
            }
            Kind::Offset(pointer, by, of) => {
                let (pointer, by) = (self.value(state, pointer).pointer(), self.value(state, by).number());
                let each = self.size_of(state, of);
                let bytes = self.terms.product(by, each);
                return Value::Pointer(self.terms.moved(&pointer, bytes));
            }
            Kind::Distance(end, start, of) => {
                let (end, start) = (self.value(state, end).pointer(), self.value(state, start).pointer());
                let (bytes, each) = (self.terms.subtract(end.offset, start.offset), self.size_of(state, of));
                let (count, is_same) = (
                    self.terms.divide(Op::Div, true, bytes, each),
                    self.terms.equal(end.object, start.object),
                );
                self.only_if(state, is_same, count, expr.scalar())
            }
            Kind::ObjectSize(pointer) => {
                let pointer = self.value(state, pointer).pointer();
                let any = self.terms.symbol(values_of(expr.scalar()));
                pointer.targets.iter().fold(any, |other, &object| {
                    let is_it = self.terms.points_into(&pointer, object);
                    self.terms.choice(is_it, self.objects[object].size, other)
                })
            }
            Kind::Choice(test, yes, no) => {
                let (test, yes, no) =
                    (self.truth(state, test), self.value(state, yes), self.value(state, no));
                let opposite = self.terms.not(test);
                let test = if state.knows(&self.terms, opposite) { FALSE } else { test };
                return self.memory.choose(&mut self.terms, test, &yes, &no);
            }
            _ if expr.scalar() == Scalar::Bool => {
                let truth = self.truth(state, expr);
                self.terms.bit(truth)
            }
            Kind::Cast(inner) if *inner.of() == Type::Pointer => {
                let pointer = self.value(state, inner);
                self.note_escape(&pointer);
                self.terms.symbol(values_of(expr.scalar()))
            }
            Kind::Cast(inner) => {
                let (value, from, to) = (self.value(state, inner).number(), inner.scalar(), expr.scalar());
                match () {
                    () if from.is_float() && !to.is_float() => {
                        let limits = self.float_limits.get(&value).cloned().unwrap_or_default();
                        let whole = self.terms.truncate(value, &limits, to);
                        // In an earlier call no check has shown that it fits.
                        let [least, most] = [to.least(), to.most()].map(|end| float_key(end as f64));
                        let fits =
                            if self.is_earlier { self.terms.between(least, value, most - 1) } else { TRUE };
                        self.only_if(state, fits, whole, to)
                    }
                    () if from.is_float() || to.is_float() => self.terms.convert_float(value, from, to),
                    () if to.holds(from) && from != Scalar::Bool => value,
                    () => self.wrapped(state, value, to),
                }
            }
            Kind::Binary(_, left, right) if expr.scalar().is_float() => {
                // Either may be unset.
                self.value(state, left);
                self.value(state, right);
                self.terms.symbol(values_of(expr.scalar()))
            }
            Kind::Binary(op, left, right) => {
                let (scalar, left, right) =
                    (expr.scalar(), self.value(state, left).number(), self.value(state, right).number());
                let known = self.terms.constant(left).zip(self.terms.constant(right));
                let known =
                    known.filter(|&(left, right)| scalar.wrap(left) == left && scalar.wrap(right) == right);
                match known.and_then(|(left, right)| op.apply(scalar, left, right)) {
                    Some(result) => self.terms.number(result),
                    None => match self.terms.exact(*op, scalar, left, right) {
                        (exact, true) => self.wrapped(state, exact, scalar),
                        (exact, false) => exact,
                    },
                }
            }
            Kind::Not(_) | Kind::Holds(_) => unreachable!("it is a truth"),
        })
    }

    /// The value where the truth holds, and else any.
    fn only_if(&mut self, state: &State, truth: Term, value: Term, scalar: Scalar) -> Term {
        if state.knows(&self.terms, truth) {
            return value;
        }
        let any = self.terms.symbol(values_of(scalar));
        self.terms.choice(truth, value, any)
    }
}
