//! Typed expressions without side effects: the operands of steps, and invariants.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::core::{Op, Scalar};

/// An index into [`super::Graph::variables`].
pub type Var = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Constant(i128),
    /// A variable. The operands are its indices, one for each dimension.
    Load(Var),
    /// Only in an invariant, which must hold for every value of each ghost.
    Ghost(usize),
    /// Only in an invariant: its operand as it was when the loop was entered.
    AtEntry,
    Not,
    Cast,
    Binary(Op),
    /// The condition, then the two values.
    Choice,
}

/// The constructors convert their operands, so an expression is always well typed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr {
    kind: Kind,
    scalar: Scalar,
    operands: Arc<[Expr]>,
}

impl Expr {
    fn new(kind: Kind, scalar: Scalar, operands: impl Into<Arc<[Expr]>>) -> Self {
        Self { kind, scalar, operands: operands.into() }
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    pub fn operands(&self) -> &[Expr] {
        &self.operands
    }

    pub fn number(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::Float { .. } => Self::float(scalar, value as f64),
            _ => Self::new(Kind::Constant(scalar.wrap(value)), scalar, []),
        }
    }

    /// `value` must be exact in that type.
    pub fn float(scalar: Scalar, value: f64) -> Self {
        Self::new(Kind::Constant(value.to_bits().into()), scalar, [])
    }

    pub fn truth(value: bool) -> Self {
        Self::number(Scalar::Bool, value.into())
    }

    pub(super) fn load(variable: Var, scalar: Scalar, indices: Vec<Expr>) -> Self {
        Self::new(Kind::Load(variable), scalar, indices)
    }

    pub(super) fn ghost(number: usize, scalar: Scalar) -> Self {
        Self::new(Kind::Ghost(number), scalar, [])
    }

    pub fn at_entry(&self) -> Self {
        Self::new(Kind::AtEntry, self.scalar, [self.clone()])
    }

    pub fn cast(&self, to: Scalar) -> Self {
        match (&self.kind, self.operands()) {
            _ if self.scalar == to => self.clone(),
            (Kind::Constant(value), _) if !self.scalar.is_float() && !to.is_float() => {
                Self::number(to, *value)
            }
            (Kind::Cast, [inner]) if self.scalar.holds(inner.scalar) => inner.cast(to),
            _ => Self::new(Kind::Cast, to, [self.clone()]),
        }
    }

    pub fn negated(&self) -> Self {
        let condition = self.cast(Scalar::Bool);
        match (&condition.kind, condition.operands()) {
            (Kind::Not, [inner]) => inner.clone(),
            (Kind::Constant(value), _) => Self::truth(*value == 0),
            _ => Self::new(Kind::Not, Scalar::Bool, [condition]),
        }
    }

    /// With C's conversions: those of a shift, or the usual arithmetic ones.
    pub fn binary(&self, op: Op, right: &Self) -> Self {
        let scalar = match op {
            Op::Shl | Op::Shr => self.scalar.promoted(),
            Op::And | Op::Or if self.scalar == Scalar::Bool && right.scalar == Scalar::Bool => Scalar::Bool,
            _ => self.scalar.common(right.scalar),
        };
        Self::new(Kind::Binary(op), op.result(scalar), [self.cast(scalar), right.cast(scalar)])
    }

    /// The operator that C spells so, if it suits these types.
    pub fn spelled(&self, symbol: &str, right: &Self) -> Option<Self> {
        let integers = !self.scalar.is_float() && !right.scalar.is_float();
        let op = match symbol {
            "&&" => return Some(self.and(right)),
            "||" => return Some(self.or(right)),
            "!=" => return Some(self.binary(Op::Eq, right).negated()),
            ">" => return Some(right.binary(Op::Lt, self)),
            ">=" => return Some(right.binary(Op::Le, self)),
            "==" => Op::Eq,
            "<" => Op::Lt,
            "<=" => Op::Le,
            "+" => Op::Add,
            "-" => Op::Sub,
            "*" => Op::Mul,
            "/" => Op::Div,
            "%" if integers => Op::Rem,
            "&" if integers => Op::And,
            "|" if integers => Op::Or,
            "^" if integers => Op::Xor,
            "<<" if integers => Op::Shl,
            ">>" if integers => Op::Shr,
            _ => return None,
        };
        Some(self.binary(op, right))
    }

    pub fn and(&self, right: &Self) -> Self {
        self.cast(Scalar::Bool).binary(Op::And, &right.cast(Scalar::Bool))
    }

    pub fn or(&self, right: &Self) -> Self {
        self.cast(Scalar::Bool).binary(Op::Or, &right.cast(Scalar::Bool))
    }

    pub fn implies(&self, right: &Self) -> Self {
        self.negated().or(right)
    }

    pub fn choose(&self, yes: &Self, no: &Self) -> Self {
        let scalar = yes.scalar.common(no.scalar);
        Self::new(Kind::Choice, scalar, [self.cast(Scalar::Bool), yes.cast(scalar), no.cast(scalar)])
    }

    /// Its value, if it is an integer that depends on no variable.
    pub fn constant(&self) -> Option<i128> {
        match (&self.kind, self.operands()) {
            _ if self.scalar.is_float() => None,
            (Kind::Constant(value), _) => Some(*value),
            (Kind::Not, [inner]) => Some((inner.constant()? == 0).into()),
            (Kind::Cast, [inner]) => Some(self.scalar.wrap(inner.constant()?)),
            (Kind::Binary(op), [left, right]) => op.apply(left.scalar, left.constant()?, right.constant()?),
            (Kind::Choice, [test, yes, no]) => if test.constant()? != 0 { yes } else { no }.constant(),
            _ => None,
        }
    }

    /// It and all that is in it.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.operands.iter().rev());
            Some(next)
        })
    }

    pub fn reads(&self) -> BTreeSet<Var> {
        self.parts()
            .filter_map(|part| if let Kind::Load(var) = part.kind { Some(var) } else { None })
            .collect()
    }

    /// Replaces the outermost parts for which `with` has an answer.
    pub fn replace(&self, with: &impl Fn(&Expr) -> Option<Expr>) -> Self {
        if let Some(replacement) = with(self) {
            return replacement.cast(self.scalar);
        }
        let operands: Vec<Expr> = self.operands.iter().map(|operand| operand.replace(with)).collect();
        match self.kind {
            Kind::Cast => operands[0].cast(self.scalar),
            Kind::Not => operands[0].negated(),
            _ => Self::new(self.kind.clone(), self.scalar, operands),
        }
    }
}
