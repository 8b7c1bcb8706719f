//! What a variable holds, and what a pointer can point to.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::logic::{Range, Term, Terms};
use super::memory::Contents;
use super::numbers::values_of;
use crate::core::{Scalar, Type};

/// An index into the run's objects. 0 is what NULL points to.
pub type ObjectId = usize;
/// Beyond every offset in an object.
pub const FAR: i128 = 1 << 63;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(Term),
    Pointer(Pointer),
    /// A struct or a union, from offset 0.
    Bytes(Contents),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub object: Term,
    pub offset: Term,
    /// The offsets of the field or row that it may reach.
    pub low: Term,
    pub high: Term,
    /// Unless it is wild, it is NULL or points into one of these.
    pub targets: Rc<BTreeSet<ObjectId>>,
    pub is_wild: bool,
}

/// What one access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    /// No `_Bool`: that is a byte in memory.
    Number(Scalar),
    Pointer,
}

impl Unit {
    pub const BYTE: Self = Self::Number(Scalar::BYTE);

    pub fn of(of: &Type) -> Option<Self> {
        match *of {
            Type::Scalar(Scalar::Bool) => Some(Self::BYTE),
            Type::Scalar(scalar) => Some(Self::Number(scalar)),
            Type::Pointer => Some(Self::Pointer),
            Type::Array(..) | Type::Record(_) => None,
        }
    }
}

impl Value {
    pub fn number(&self) -> Term {
        let Self::Number(term) = self else { panic!("the core is well typed") };
        *term
    }

    pub fn pointer(self) -> Pointer {
        let Self::Pointer(pointer) = self else { panic!("the core is well typed") };
        pointer
    }
}

impl Terms {
    pub(super) fn start_of(&mut self, object: ObjectId) -> Pointer {
        let (zero, targets) = (self.number(0), BTreeSet::from_iter((object != 0).then_some(object)).into());
        let (object, high) = (self.number(object as i128), self.number(FAR));
        Pointer { object, offset: zero, low: zero, high, targets, is_wild: false }
    }

    /// It may be NULL, dangle, or point anywhere. No access through it passes its check.
    pub(super) fn wild(&mut self) -> Pointer {
        let (object, offset) = (self.symbol(Range::new(0, FAR)), self.symbol(Range::new(0, FAR)));
        Pointer { object, offset, is_wild: true, ..self.start_of(0) }
    }

    pub(super) fn any_value(&mut self, unit: Unit) -> Value {
        match unit {
            Unit::Number(scalar) => Value::Number(self.symbol(values_of(scalar))),
            Unit::Pointer => Value::Pointer(self.wild()),
        }
    }

    pub(super) fn is_null(&mut self, pointer: &Pointer) -> Term {
        self.is(pointer.object, 0)
    }

    pub(super) fn points_into(&mut self, pointer: &Pointer, object: ObjectId) -> Term {
        self.is(pointer.object, object as i128)
    }

    pub(super) fn moved(&mut self, pointer: &Pointer, bytes: Term) -> Pointer {
        Pointer { offset: self.add(pointer.offset, bytes), ..pointer.clone() }
    }

    pub(super) fn choose_pointer(&mut self, test: Term, yes: &Pointer, no: &Pointer) -> Pointer {
        match test {
            super::logic::TRUE => yes.clone(),
            super::logic::FALSE => no.clone(),
            _ => Pointer {
                object: self.choice(test, yes.object, no.object),
                offset: self.choice(test, yes.offset, no.offset),
                low: self.choice(test, yes.low, no.low),
                high: self.choice(test, yes.high, no.high),
                targets: yes.targets.union(&no.targets).copied().collect::<BTreeSet<_>>().into(),
                is_wild: yes.is_wild || no.is_wild,
            },
        }
    }
}
