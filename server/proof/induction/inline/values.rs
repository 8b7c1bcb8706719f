//! The core's expressions and places, over the graph's variables.

use super::super::Op;
use super::super::expr::Expr;
use super::super::graph::Step;
use super::objects::{Binding, Pointer, Slot, leaves};
use super::{Inlined, Inliner};
use crate::core::{self, Fault, Kind, Memory, Place, Type};

const OPAQUE: &str = "a union, a bit-field, or a pointer in an array or a struct";

#[derive(Clone, Debug)]
pub enum Value {
    Number(Expr),
    Pointer(Pointer),
    /// A struct, where it is stored.
    Whole(Slot),
}

impl Value {
    pub(super) fn into_number(self, inliner: &Inliner<'_>) -> Inlined<Expr> {
        if let Self::Number(number) = self { Ok(number) } else { inliner.decline("this value") }
    }
}

fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    let open = conditions.into_iter().filter(|condition| condition.constant() != Some(1));
    open.reduce(|so_far, next| so_far.and(&next)).unwrap_or(Expr::truth(true))
}

impl Inliner<'_> {
    pub(super) fn number(&mut self, expr: &core::Expr) -> Inlined<Expr> {
        self.value(expr)?.into_number(self)
    }

    fn pointer(&mut self, expr: &core::Expr) -> Inlined<Pointer> {
        if let Value::Pointer(pointer) = self.value(expr)? {
            Ok(pointer)
        } else {
            self.decline("this pointer")
        }
    }

    fn target(&self, pointer: &Pointer) -> Inlined<Slot> {
        pointer.target.clone().map_or_else(|| self.decline("a pointer to no known object"), Ok)
    }

    pub(super) fn value(&mut self, expr: &core::Expr) -> Inlined<Value> {
        let number = match expr.kind() {
            Kind::Number(bits) if expr.scalar().is_float() => {
                Expr::float(expr.scalar(), f64::from_bits(*bits as u64))
            }
            Kind::Number(value) => Expr::number(expr.scalar(), *value),
            Kind::Null => {
                return Ok(Value::Pointer(Pointer {
                    target: None,
                    is_set: Expr::truth(true),
                    is_not_null: Expr::truth(false),
                }));
            }
            Kind::Load(place) => {
                return match place.step() {
                    core::Step::Variable(var) => self.read(*var),
                    _ => self.accessed(place).and_then(|slot| self.value_in(slot)),
                };
            }
            Kind::Address(place) => return self.address(place).map(Value::Pointer),
            Kind::Offset(start, by, of) => return self.moved(start, by, of).map(Value::Pointer),
            Kind::Distance(end, start, of) => {
                self.positions(end, start, Some(of)).map(|[end, start]| end.binary(Op::Sub, &start))?
            }
            Kind::Not(operand) => self.number(operand)?.negated(),
            Kind::Cast(operand) => match operand.kind() {
                // This is how the core looks at the byte of a `_Bool`.
                Kind::Load(place) if (operand.of(), expr.of()) == (&Type::BOOL, &Type::BYTE) => {
                    self.accessed(place).and_then(|slot| self.held_in(&slot))?
                }
                _ => self.number(operand)?,
            },
            Kind::Binary(Op::Eq, pointer, null) | Kind::Binary(Op::Eq, null, pointer)
                if matches!(null.kind(), Kind::Null) =>
            {
                self.pointer(pointer)?.is_not_null.negated()
            }
            Kind::Binary(op, left, right) if *left.of() == Type::Pointer => {
                self.positions(left, right, None).map(|[left, right]| left.binary(*op, &right))?
            }
            Kind::Binary(op, left, right) => self.number(left)?.binary(*op, &self.number(right)?),
            Kind::Choice(test, yes, no) if matches!(expr.of(), Type::Scalar(_)) => {
                self.number(test)?.choose(&self.number(yes)?, &self.number(no)?)
            }
            Kind::Choice(..) => return self.decline("a choice between two pointers or structs"),
            Kind::Holds(memory) => self.condition(memory)?,
            Kind::ObjectSize(_) => return self.decline("`realloc`"),
        };
        Ok(Value::Number(number.cast(expr.scalar())))
    }

    fn condition(&mut self, memory: &Memory) -> Inlined<Expr> {
        let (pointer, may_be_end, writes) = match memory {
            Memory::Reaches { place, writes } => (self.address(place)?, false, *writes),
            Memory::Stays(moved) => (self.pointer(moved)?, true, false),
            // Taking their positions checks the rest.
            Memory::SameObject(one, other) | Memory::Comparable(one, other) => {
                return self.positions(one, other, None).map(|_| Expr::truth(true));
            }
            Memory::Spans { .. } => return self.decline("`memcpy`, `memmove`, `memset` or `memcmp`"),
            Memory::Freeable(_) => return self.decline("`free`"),
        };
        let slot = self.target(&pointer)?;
        let is_allowed = Expr::truth(self.is_alive[slot.object] && !(writes && slot.is_constant));
        Ok(all([is_allowed, pointer.is_set, pointer.is_not_null]
            .into_iter()
            .chain(self.bounds(&slot, may_be_end))))
    }

    /// That each index is in its array.
    fn bounds(&self, slot: &Slot, may_be_end: bool) -> Vec<Expr> {
        let inside = |(dimension, (index, length)): (usize, &(Expr, Expr))| {
            let below = if may_be_end && slot.in_array && dimension + 1 == slot.indices.len() {
                Op::Le
            } else {
                Op::Lt
            };
            Expr::number(self.core.index, 0).binary(Op::Le, index).and(&index.binary(below, length))
        };
        slot.indices.iter().enumerate().map(inside).collect()
    }

    /// Where two pointers stand in the one array that they share.
    fn positions(
        &mut self,
        one: &core::Expr,
        other: &core::Expr,
        element: Option<&Type>,
    ) -> Inlined<[Expr; 2]> {
        let pointers = [self.pointer(one)?, self.pointer(other)?];
        let slots = [self.target(&pointers[0])?, self.target(&pointers[1])?];
        let is_row = slots[0].in_array
            && slots[0].indices.len() == 1
            && element.is_none_or(|element| *element == slots[0].of);
        if !slots[0].shares_array_with(&slots[1]) || !is_row || !self.is_alive[slots[0].object] {
            return self.decline("this operation on pointers");
        }
        let flags = pointers.into_iter().flat_map(|pointer| [pointer.is_set, pointer.is_not_null]);
        self.check(all(flags), Fault::NullPointer, self.at);
        Ok(slots.map(|mut slot| slot.indices.remove(0).0))
    }

    fn moved(&mut self, start: &core::Expr, by: &core::Expr, element: &Type) -> Inlined<Pointer> {
        let (pointer, by) = (self.pointer(start)?, self.number(by)?);
        let mut slot = self.target(&pointer)?;
        let Some((last, _)) = slot.indices.last_mut().filter(|_| slot.in_array && slot.of == *element) else {
            return self.decline("arithmetic on a pointer that is not into an array of its type");
        };
        *last = match (by.kind(), by.operands()) {
            _ if last.constant() == Some(0) => by.clone(),
            (super::super::Kind::Binary(Op::Sub), [zero, back]) if zero.constant() == Some(0) => {
                last.binary(Op::Sub, back)
            }
            _ => last.binary(Op::Add, &by),
        };
        Ok(Pointer { target: Some(slot), ..pointer })
    }

    fn address(&mut self, place: &Place) -> Inlined<Pointer> {
        let (whole, part) = match place.step() {
            core::Step::Variable(var) => {
                let Binding::Object(slot) = self.binding(*var)? else {
                    return self.decline("the address of a pointer");
                };
                return Ok(Pointer {
                    target: Some(slot),
                    is_set: Expr::truth(true),
                    is_not_null: Expr::truth(true),
                });
            }
            core::Step::Deref(pointer) => {
                let pointer = self.pointer(pointer)?;
                return if self.target(&pointer)?.of == *place.of() {
                    Ok(pointer)
                } else {
                    self.decline("a pointer that is cast to another type")
                };
            }
            core::Step::Field(whole, _) | core::Step::Element(whole, _) => {
                (self.address(whole)?, place.step())
            }
        };
        let mut slot = self.target(&whole)?;
        match (part, &slot.of.clone()) {
            (core::Step::Element(_, index), Type::Array(_, length)) => {
                slot.indices.push((self.number(index)?, self.length(*length)?));
                slot.in_array = true;
            }
            (&core::Step::Field(_, index), Type::Record(record)) => {
                let before = record.fields[..index].iter().filter(|field| field.position.is_some());
                slot.is_opaque |= record.fields[index].position.is_none() || leaves(place.of()) == 0;
                slot.var += if slot.is_opaque { 0 } else { before.map(|field| leaves(&field.of)).sum() };
                (slot.in_array, slot.in_record) = (false, true);
            }
            _ => return self.decline("this object"),
        }
        Ok(Pointer { target: Some(Slot { of: place.of().clone(), ..slot }), ..whole })
    }

    /// With no check of memory, an access is taken to stay in its object, but not in its row or field.
    fn accessed(&mut self, place: &Place) -> Inlined<Slot> {
        let slot = self.address(place).and_then(|pointer| self.target(&pointer))?;
        if !self.core.checks_memory {
            let bounds = self.bounds(&slot, false).into_iter().skip(usize::from(!slot.in_record));
            bounds.for_each(|inside| self.check(inside, Fault::OutOfBounds, self.at));
        }
        Ok(slot)
    }

    pub(super) fn value_in(&self, slot: Slot) -> Inlined<Value> {
        match slot.of {
            Type::Scalar(scalar) => self.held_in(&slot).map(|held| Value::Number(held.cast(scalar))),
            Type::Record(_) if !slot.is_opaque => Ok(Value::Whole(slot)),
            _ => self.decline(OPAQUE),
        }
    }

    /// A number as its variable holds it. For a `_Bool` that may be unset, that is as a byte.
    fn held_in(&self, slot: &Slot) -> Inlined<Expr> {
        match slot.is_opaque {
            true => self.decline(OPAQUE),
            false => Ok(Expr::load(slot.var, self.variables[slot.var].scalar, indices(slot))),
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: &core::Expr) -> Inlined<()> {
        if let core::Step::Variable(var) = place.step() {
            return self.value(value).and_then(|value| self.write(*var, value));
        }
        match self.accessed(place)? {
            slot if slot.is_opaque => Ok(()),
            slot => self.value(value).and_then(|value| self.put(&slot, value)),
        }
    }

    pub(super) fn put(&mut self, slot: &Slot, value: Value) -> Inlined<()> {
        // The indices must not read what an earlier part of the copy writes.
        let is_steady = |side: &Slot| {
            indices(side).iter().flat_map(Expr::reads).all(|var| !slot.variables().contains(&var))
        };
        match value {
            Value::Number(number) => {
                self.step(Step::Store(slot.var, indices(slot), number.cast(self.variables[slot.var].scalar)))
            }
            Value::Whole(from)
                if is_steady(slot)
                    && is_steady(&from)
                    && slot
                        .variables()
                        .all(|var| self.variables[var].lengths.len() == slot.indices.len()) =>
            {
                for (to, source) in slot.variables().zip(from.variables()) {
                    self.step(Step::Store(
                        to,
                        indices(slot),
                        Expr::load(source, self.variables[source].scalar, indices(&from)),
                    ));
                }
            }
            _ => return self.decline("a copy of a struct that holds an array"),
        }
        Ok(())
    }
}

fn indices(slot: &Slot) -> Vec<Expr> {
    slot.indices.iter().map(|(index, _)| index.clone()).collect()
}
