//! Values and places. Evaluating one has no effect and cannot fail: its checks are statements before it.

use std::sync::Arc;

use super::{Op, Scalar, Type, Var};

#[derive(Clone, Debug)]
pub struct Expr {
    kind: Arc<Kind>,
    of: Type,
    /// How many nodes it has when it is written out.
    size: usize,
}

#[derive(Debug)]
pub enum Kind {
    /// A float is held as the bits of an `f64`.
    Number(i128),
    Null,
    Load(Place),
    /// The pointer may reach only the field, or the innermost array, that the place is or is in.
    Address(Place),
    /// The pointer, moved by so many objects of that type.
    Offset(Expr, Expr, Type),
    /// How many objects of that type the first pointer is past the second.
    Distance(Expr, Expr, Type),
    /// The size in bytes of the object that it points into.
    ObjectSize(Expr),
    Not(Expr),
    /// In an open core, a pointer may be cast too. That gives any number.
    Cast(Expr),
    /// Integers wrap. Pointers can only be compared.
    Binary(Op, Expr, Expr),
    Choice(Expr, Expr, Expr),
    Holds(Memory),
}

/// A condition that each prover decides in its own view of memory.
#[derive(Debug)]
pub enum Memory {
    /// The place is in a live object, and in what its pointer may reach.
    Reaches {
        place: Place,
        writes: bool,
    },
    /// The same for so many bytes.
    Spans {
        start: Expr,
        bytes: Expr,
        writes: bool,
    },
    /// With no wrapping, this `Offset` is in its pointer's object, or just past it.
    Stays(Expr),
    SameObject(Expr, Expr),
    /// Whether the two are equal does not depend on where objects lie.
    Comparable(Expr, Expr),
    /// It is null, or the start of a live heap block.
    Freeable(Expr),
}

#[derive(Clone, Debug)]
pub struct Place {
    step: Arc<Step>,
    of: Type,
}

#[derive(Debug)]
pub enum Step {
    Variable(Var),
    Deref(Expr),
    Field(Place, usize),
    Element(Place, Expr),
}

impl Place {
    pub(super) fn variable(var: Var, of: Type) -> Self {
        Self { step: Step::Variable(var).into(), of }
    }

    pub(super) fn behind(pointer: Expr, of: Type) -> Self {
        assert_eq!(pointer.of, Type::Pointer);
        Self { step: Step::Deref(pointer).into(), of }
    }

    pub(super) fn field(&self, index: usize) -> Self {
        let Type::Record(record) = &self.of else { panic!("only a record has fields") };
        Self { step: Step::Field(self.clone(), index).into(), of: record.fields[index].of.clone() }
    }

    pub(super) fn element(&self, index: Expr) -> Self {
        let Type::Array(element, _) = &self.of else { panic!("only an array has elements") };
        Self { step: Step::Element(self.clone(), index).into(), of: (**element).clone() }
    }

    pub fn step(&self) -> &Step {
        &self.step
    }

    pub fn of(&self) -> &Type {
        &self.of
    }

    /// It, and each place that it is a part of, outward.
    pub fn path(&self) -> impl Iterator<Item = &Place> {
        std::iter::successors(Some(self), |place| match place.step() {
            Step::Field(whole, _) | Step::Element(whole, _) => Some(whole),
            Step::Variable(_) | Step::Deref(_) => None,
        })
    }

    /// The variable that it is in, unless it is behind a pointer.
    pub fn root(&self) -> Option<Var> {
        if let Step::Variable(var) = self.path().last()?.step() { Some(*var) } else { None }
    }

    /// What a pointer to it may reach, unless that is a whole variable, or all that another pointer may.
    pub fn enclosure(&self) -> Option<&Place> {
        match self.step() {
            Step::Field(..) => Some(self),
            Step::Element(array, _) if !matches!(array.step(), Step::Variable(_)) => Some(array),
            _ => None,
        }
    }

    /// Its indices and its pointer.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        self.path().filter_map(|place| match place.step() {
            Step::Deref(operand) | Step::Element(_, operand) => Some(operand),
            Step::Variable(_) | Step::Field(..) => None,
        })
    }

    pub(super) fn load(&self) -> Expr {
        Expr::new(Kind::Load(self.clone()), self.of.clone())
    }
}

impl Kind {
    fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Number(_) | Self::Null => Vec::new(),
            Self::Load(place) | Self::Address(place) | Self::Holds(Memory::Reaches { place, .. }) => {
                place.operands().collect()
            }
            Self::Not(only)
            | Self::Cast(only)
            | Self::ObjectSize(only)
            | Self::Holds(Memory::Stays(only) | Memory::Freeable(only)) => vec![only],
            Self::Offset(left, right, _)
            | Self::Distance(left, right, _)
            | Self::Binary(_, left, right)
            | Self::Holds(Memory::SameObject(left, right) | Memory::Comparable(left, right))
            | Self::Holds(Memory::Spans { start: left, bytes: right, .. }) => vec![left, right],
            Self::Choice(test, yes, no) => vec![test, yes, no],
        }
    }
}

impl Expr {
    pub(super) fn new(kind: Kind, of: Type) -> Self {
        Self {
            size: 1 + kind.operands().iter().map(|operand| operand.size).sum::<usize>(),
            kind: kind.into(),
            of,
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn of(&self) -> &Type {
        &self.of
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// It and all that is in it.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.kind.operands());
            Some(next)
        })
    }

    pub fn scalar(&self) -> Scalar {
        let Type::Scalar(scalar) = self.of else { panic!("only a number has a scalar type") };
        scalar
    }

    /// Its value, if it is an integer that is known.
    pub fn constant(&self) -> Option<i128> {
        match *self.kind {
            Kind::Number(value) if !self.scalar().is_float() => Some(value),
            _ => None,
        }
    }

    pub(super) fn number(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::Float { .. } => Self::float(scalar, value as f64),
            _ => Self::new(Kind::Number(scalar.wrap(value)), Type::Scalar(scalar)),
        }
    }

    /// `value` must be exact in that type.
    pub(super) fn float(scalar: Scalar, value: f64) -> Self {
        Self::new(Kind::Number(value.to_bits().into()), Type::Scalar(scalar))
    }

    pub(super) fn truth(value: bool) -> Self {
        Self::number(Scalar::Bool, value.into())
    }

    pub(super) fn null() -> Self {
        Self::new(Kind::Null, Type::Pointer)
    }

    pub(super) fn holds(condition: Memory) -> Self {
        Self::new(Kind::Holds(condition), Type::BOOL)
    }

    pub(super) fn cast(&self, to: Scalar) -> Self {
        match (self.constant(), self.kind()) {
            _ if self.scalar() == to => self.clone(),
            (Some(value), _) if !to.is_float() || value.abs() < 1 << 24 => Self::number(to, value),
            (_, Kind::Cast(inner)) if self.scalar().holds(inner.scalar()) => inner.cast(to),
            _ => Self::new(Kind::Cast(self.clone()), Type::Scalar(to)),
        }
    }

    /// Whether a number is not zero, or a pointer not null.
    pub(super) fn is_true(&self) -> Self {
        match self.of {
            Type::Pointer => self.binary(Op::Eq, &Self::null()).negated(),
            _ => self.cast(Scalar::Bool),
        }
    }

    pub(super) fn negated(&self) -> Self {
        let condition = self.is_true();
        match (condition.constant(), condition.kind()) {
            (Some(value), _) => Self::truth(value == 0),
            (_, Kind::Not(inner)) => inner.clone(),
            _ => Self::new(Kind::Not(condition), Type::BOOL),
        }
    }

    pub(super) fn binary(&self, op: Op, right: &Self) -> Self {
        assert_eq!(self.of, right.of, "both operands have one type");
        let result = if op.is_comparison() { Scalar::Bool } else { op.result(self.scalar()) };
        let known = self.constant().zip(right.constant());
        match known.and_then(|(left, right)| op.apply(self.scalar(), left, right)) {
            Some(value) => Self::number(result, value),
            None => Self::new(Kind::Binary(op, self.clone(), right.clone()), Type::Scalar(result)),
        }
    }

    /// With a constant of its own type.
    pub(super) fn with(&self, op: Op, value: i128) -> Self {
        self.binary(op, &Self::number(self.scalar(), value))
    }

    pub(super) fn and(&self, right: &Self) -> Self {
        match (self.constant(), right.constant()) {
            (Some(0), _) | (_, Some(1)) => self.clone(),
            (Some(_), _) => right.clone(),
            _ => self.binary(Op::And, right),
        }
    }

    pub(super) fn or(&self, right: &Self) -> Self {
        match (self.constant(), right.constant()) {
            (Some(1), _) | (_, Some(0)) => self.clone(),
            (Some(_), _) => right.clone(),
            _ => self.binary(Op::Or, right),
        }
    }

    pub(super) fn choose(&self, yes: &Self, no: &Self) -> Self {
        assert_eq!(yes.of, no.of, "both arms have one type");
        match self.constant() {
            Some(value) => if value != 0 { yes } else { no }.clone(),
            None => Self::new(Kind::Choice(self.clone(), yes.clone(), no.clone()), yes.of.clone()),
        }
    }
}
