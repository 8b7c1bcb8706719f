//! Operators and conversions on numbers, each with the checks that it needs.

use super::{Lowered, Lowering, Purpose};
use crate::core::{Expr, Fault, Gap, Kind, Op, Risk, Scalar, Stmt, Type};
use crate::source::typed::{self, Binary, Unary};
use crate::source::types as c;

/// How an operator compares: with what, whether its operands change places, and whether it is negated.
pub(super) fn comparison(operator: Binary) -> Option<(Op, bool, bool)> {
    Some(match operator {
        Binary::Lt => (Op::Lt, false, false),
        Binary::Le => (Op::Le, false, false),
        Binary::Gt => (Op::Lt, true, false),
        Binary::Ge => (Op::Le, true, false),
        Binary::Eq => (Op::Eq, false, false),
        Binary::Ne => (Op::Eq, false, true),
        _ => return None,
    })
}

pub(super) fn compared((op, is_swapped, is_negated): (Op, bool, bool), left: &Expr, right: &Expr) -> Expr {
    let result = if is_swapped { right.binary(op, left) } else { left.binary(op, right) };
    if is_negated { result.negated() } else { result }
}

impl Lowering<'_> {
    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: &typed::Expr,
        right: &typed::Expr,
    ) -> Lowered<Expr> {
        if let Some(result) = self.on_addresses(operator, left, right) {
            return result;
        }
        let written = [left, right].into_iter().find_map(|operand| self.type_of(operand).pointee());
        let [left, right] = self.unordered([left, right])?;
        self.compute(operator, &left, &right, written)
    }

    /// `pointee` is what an operand points to, if one is a pointer.
    pub(super) fn compute(
        &mut self,
        operator: Binary,
        left: &Expr,
        right: &Expr,
        pointee: Option<&c::Type>,
    ) -> Lowered<Expr> {
        let (&Type::Scalar(first), &Type::Scalar(second)) = (left.of(), right.of()) else {
            return self.on_pointers(
                operator,
                left,
                right,
                pointee.ok_or_else(|| Gap::construct("this operation"))?,
            );
        };
        let scalar = first.common(second);
        if let Some(how) = comparison(operator) {
            return Ok(compared(how, &left.cast(scalar), &right.cast(scalar)));
        }
        let op = match operator {
            Binary::Add => Op::Add,
            Binary::Sub => Op::Sub,
            Binary::Mul => Op::Mul,
            Binary::Div => Op::Div,
            _ if scalar.is_float() => return Err(Gap::construct("this operation")),
            Binary::Rem => Op::Rem,
            Binary::BitAnd => Op::And,
            Binary::BitOr => Op::Or,
            Binary::BitXor => Op::Xor,
            Binary::Shl => return Ok(self.shift(Op::Shl, &left.cast(first.promoted()), right)),
            Binary::Shr => return Ok(self.shift(Op::Shr, &left.cast(first.promoted()), right)),
            _ => return Err(Gap::construct("this operation")),
        };
        Ok(self.checked(op, &left.cast(scalar), &right.cast(scalar)))
    }

    pub(super) fn unary(&mut self, operator: Unary, value: &Expr) -> Expr {
        let scalar = value.scalar().promoted();
        let value = value.cast(scalar);
        match operator {
            Unary::Plus => value,
            Unary::Not => value.negated(),
            Unary::Complement => value.with(Op::Xor, -1),
            Unary::Minus if scalar.is_float() => Expr::float(scalar, -0.0).binary(Op::Sub, &value),
            Unary::Minus => self.checked(Op::Sub, &Expr::number(scalar, 0), &value),
        }
    }

    fn checked(&mut self, op: Op, left: &Expr, right: &Expr) -> Expr {
        let scalar = left.scalar();
        let divides = matches!(op, Op::Div | Op::Rem) && !scalar.is_float();
        if divides {
            self.check(right.with(Op::Eq, 0).negated(), Fault::DivisionByZero);
        }
        let wraps = self.sources.all[self.frame.source].overflow_wraps;
        let overflows = match op {
            _ if !scalar.is_signed() => None,
            // The processor traps on this one, whatever the flags say.
            _ if divides => Some(right.with(Op::Eq, -1).and(&left.with(Op::Eq, scalar.least()))),
            _ if wraps => None,
            Op::Add => Some(left.binary(Op::AddOverflows, right)),
            Op::Sub => Some(left.binary(Op::SubOverflows, right)),
            Op::Mul => Some(left.binary(Op::MulOverflows, right)),
            _ => None,
        };
        overflows.into_iter().for_each(|overflows| self.check(overflows.negated(), Fault::SignedOverflow));
        left.binary(op, right)
    }

    fn shift(&mut self, op: Op, left: &Expr, by: &Expr) -> Expr {
        let (scalar, by) = (left.scalar(), by.cast(by.scalar().promoted()));
        let distance = by.cast(scalar);
        let mut valid =
            Expr::number(by.scalar(), 0).binary(Op::Le, &by).and(&by.with(Op::Lt, scalar.bits().into()));
        if op == Op::Shl && scalar.is_signed() && self.rules.checks_safety {
            let fits = left.binary(Op::Le, &Expr::number(scalar, scalar.most()).binary(Op::Shr, &distance));
            valid = valid.and(&Expr::number(scalar, 0).binary(Op::Le, left)).and(&fits);
        }
        self.check(valid, Fault::InvalidShift);
        // Where that is assumed and not checked, it shifts as the processor does.
        let masked = distance.with(Op::And, (scalar.bits() - 1).into());
        left.binary(op, if self.rules.checks_safety { &distance } else { &masked })
    }

    /// What C leaves undefined is checked, or else gives a proof any value.
    fn defined_if(&mut self, valid: Expr, result: Expr, risk: Risk) -> Expr {
        if !self.rules.checks_safety && self.rules.purpose == Purpose::Proof && valid.constant() != Some(1) {
            return valid.choose(&result, &self.any(result.of().clone()));
        }
        self.check(valid, risk);
        result
    }

    pub(super) fn convert(&mut self, value: Expr, to: &Type) -> Lowered<Expr> {
        match (value.of(), to) {
            (from, to) if from == to => Ok(value),
            (Type::Scalar(Scalar::Float { .. }), &Type::Scalar(to @ Scalar::Int { .. })) => {
                // The lower bound may round up, which only leaves out a valid value.
                let wide = value.cast(Scalar::Float { bits: 64 });
                let fits = Expr::number(wide.scalar(), to.least() - 1)
                    .binary(Op::Lt, &wide)
                    .and(&wide.with(Op::Lt, to.most() + 1));
                Ok(self.defined_if(fits, value.cast(to), Gap::FloatRange.into()))
            }
            (Type::Scalar(_), &Type::Scalar(to)) => Ok(value.cast(to)),
            (Type::Pointer, Type::Scalar(Scalar::Bool)) => Ok(value.is_true()),
            (Type::Scalar(_), Type::Pointer) if value.constant() == Some(0) => Ok(Expr::null()),
            (Type::Pointer, &Type::Scalar(to)) if matches!(value.kind(), Kind::Null) => {
                Ok(Expr::number(to, 0))
            }
            // As in a test of alignment, or a hash. No pointer can be made of it again.
            (Type::Pointer, Type::Scalar(_)) if self.core.open.is_some() => {
                let number = self.temporary(to.clone());
                self.emit(Stmt::Store(self.whole(number), Expr::new(Kind::Cast(value), to.clone())));
                Ok(self.whole(number).load())
            }
            (Type::Scalar(_), Type::Pointer) => Err(Gap::construct("a number that is used as a pointer")),
            (Type::Pointer, Type::Scalar(_)) => Err(Gap::construct("a pointer that is used as a number")),
            _ => Err(Gap::construct("this conversion")),
        }
    }
}
