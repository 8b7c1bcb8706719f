//! Expressions. Their effects and checks become statements, and what is left is the value.

use super::layout::unsupported;
use super::places::Use;
use super::{LARGEST_VALUE, Lowered, Lowering};
use crate::core::{Expr, Gap, Length, Op, Scalar, Stmt, Type};
use crate::source::typed::{self, Binary, ExprKind, StmtKind, Unary};

/// What one side of a choice does, and then gives.
type Arm = (Option<Expr>, Vec<Stmt>);

impl Lowering<'_> {
    /// There is none for `void`, or for a type that the core lacks. Past a gap, it is any value.
    pub(super) fn value(&mut self, expr: &typed::Expr) -> Option<Expr> {
        let of = self.core_type(self.type_of(expr)).ok().filter(|of| !matches!(of, Type::Array(..)));
        let value = self.nested(expr.range.start, |this| match (this.expression(expr, true)?, &of) {
            (Some(value), Some(of)) => this.convert(value, of).map(Some),
            (_, None) if this.type_of(expr).is_void() => Ok(None),
            _ => Err(unsupported(this.type_of(expr))),
        });
        match value {
            Some(Some(value)) if value.size() > LARGEST_VALUE => Some(self.snapshot(value)),
            Some(value) => value,
            None => of.map(|of| self.any(of)),
        }
    }

    pub(super) fn discard(&mut self, expr: &typed::Expr) {
        self.nested(expr.range.start, |this| this.expression(expr, false));
    }

    pub(super) fn operand(&mut self, expr: &typed::Expr) -> Lowered<Expr> {
        self.value(expr).ok_or_else(|| unsupported(self.type_of(expr)))
    }

    pub(super) fn number(&mut self, expr: &typed::Expr) -> Lowered<Expr> {
        Some(self.operand(expr)?)
            .filter(|value| matches!(value.of(), Type::Scalar(_)))
            .ok_or_else(|| unsupported(self.type_of(expr)))
    }

    pub(super) fn pointer(&mut self, expr: &typed::Expr) -> Lowered<Expr> {
        Some(self.operand(expr)?)
            .filter(|value| *value.of() == Type::Pointer)
            .ok_or_else(|| unsupported(self.type_of(expr)))
    }

    pub(super) fn condition(&mut self, expr: &typed::Expr) -> Expr {
        let expr = self.as_address(expr).unwrap_or(expr);
        let truth =
            self.attempt(|this| this.operand(expr).and_then(|value| this.convert(value, &Type::BOOL)));
        truth.unwrap_or_else(|| self.any(Type::BOOL))
    }

    fn expression(&mut self, expr: &typed::Expr, is_used: bool) -> Lowered<Option<Expr>> {
        let scalar = |this: &mut Self| match this.core_type(this.type_of(expr))? {
            Type::Scalar(scalar) => Ok(scalar),
            _ => Err(unsupported(this.type_of(expr))),
        };
        Ok(Some(match &expr.kind {
            ExprKind::Integer(value, _) => Expr::number(scalar(self)?, *value),
            ExprKind::Float(value) if value.is_finite() => Expr::float(scalar(self)?, *value),
            ExprKind::Float(_) => return Err(Gap::construct("this constant")),
            ExprKind::Load(place) if self.type_of(place).is_void() => {
                return Err(unsupported(self.type_of(place)));
            }
            ExprKind::Load(place) => self.accessed(place).map(|target| self.load(&target))?,
            ExprKind::Member(..) => self.target(expr, Use::Access).map(|target| self.load(&target))?,
            ExprKind::Address(place) => self.address(place)?,
            ExprKind::Decay(array) => self.decay(array)?,
            ExprKind::Convert { operand, .. } if self.type_of(expr).is_void() => {
                self.discard(operand);
                return Ok(None);
            }
            ExprKind::Convert { operand, .. } if self.sheds_volatile(operand, expr) => {
                return Err(Gap::construct("a pointer that loses its `volatile`"));
            }
            ExprKind::Convert { operand, .. } => self.conversion(operand, self.type_of(expr))?,
            ExprKind::Unary(Unary::Not, operand) => self.condition(operand).negated(),
            ExprKind::Unary(operator, operand) => {
                self.number(operand).map(|value| self.unary(*operator, &value))?
            }
            ExprKind::Binary(Binary::Comma, left, right) => {
                self.discard(left);
                return Ok(self.value_if(is_used, right));
            }
            ExprKind::Binary(operator @ (Binary::And | Binary::Or), left, right) => {
                self.logical(*operator == Binary::And, left, right)
            }
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            ExprKind::Assign(operator, place, value) => self.assignment(*operator, place, value, is_used)?,
            ExprKind::Step { place, is_up, is_postfix } => self.step(place, *is_up, *is_postfix, is_used)?,
            ExprKind::Choice(parts) => {
                let [test, yes, no] = &**parts;
                let test = self.test_of(test, &[yes, no]);
                return Ok(
                    self.either(test, |this, is_yes| this.value_if(is_used, if is_yes { yes } else { no }))
                );
            }
            ExprKind::Call(pointer, arguments) => return self.call(expr, pointer, arguments, None),
            ExprKind::Block(body) => return self.block_value(body, is_used),
            ExprKind::SizeOf(array) => {
                self.target(array, Use::Address).and_then(|target| self.size_of(target.place.of()))?
            }
            ExprKind::Unread(what, _) => return Err(Gap::construct(what)),
            ExprKind::String(_)
            | ExprKind::Variable(_)
            | ExprKind::Function(_)
            | ExprKind::Literal(..)
            | ExprKind::Deref(_)
            | ExprKind::Index(..) => return Err(Gap::construct("this expression")),
        }))
    }

    fn value_if(&mut self, is_used: bool, expr: &typed::Expr) -> Option<Expr> {
        if is_used {
            return self.value(expr);
        }
        self.discard(expr);
        None
    }

    fn size_of(&self, of: &Type) -> Lowered<Expr> {
        match (self.core.bytes_of(of), of) {
            (Some(bytes), _) => Ok(Expr::number(self.size_type(), bytes.into())),
            (None, &Type::Array(ref element, length @ (Length::Variable(_) | Length::Fixed(_)))) => {
                Ok(self.length(length).cast(self.size_type()).binary(Op::Mul, &self.size_of(element)?))
            }
            _ => Err(Gap::construct("the size of this type")),
        }
    }

    fn block_value(&mut self, body: &[typed::Stmt], is_used: bool) -> Lowered<Option<Expr>> {
        let (last, before) = match body.split_last() {
            Some((typed::Stmt { kind: StmtKind::Expr(last), .. }, before)) if is_used => (Some(last), before),
            _ => (None, body),
        };
        // gcc then promotes the value as a bit-field, and clang as its declared type.
        if let Some(last) = last.filter(|last| self.is_bit_field(last))
            && !matches!(self.core_type(self.type_of(last))?, Type::Scalar(of) if of.promoted() == Scalar::INT)
        {
            return Err(Gap::construct("a bit-field as the value of a statement expression"));
        }
        // Its statements may jump, or change what another operand reads.
        self.effects += 1;
        Ok(self.scoped(|this| {
            this.statements(before, |this| {
                last.and_then(|last| this.value(last)).map(|value| this.snapshot(value))
            })
        }))
    }

    /// Whether it is a bit-field, or hands on the value of one.
    fn is_bit_field(&self, expr: &typed::Expr) -> bool {
        match &expr.kind {
            ExprKind::Member(whole, position) => {
                let record = self.type_of(whole).record_key().map(|key| &self.typed().records[&key]);
                record.is_some_and(|record| record.fields[*position].bits.is_some())
            }
            ExprKind::Load(inner)
            | ExprKind::Convert { operand: inner, is_written: false }
            | ExprKind::Assign(_, inner, _)
            | ExprKind::Step { place: inner, .. }
            | ExprKind::Binary(Binary::Comma, _, inner) => self.is_bit_field(inner),
            _ => false,
        }
    }

    fn logical(&mut self, is_and: bool, left: &typed::Expr, right: &typed::Expr) -> Expr {
        let left = self.test_of(left, &[right]);
        let goes_on = if is_and { left.clone() } else { left.negated() };
        if goes_on.constant() == Some(0) {
            return left;
        }
        let (right, code) = self.aside(|this| this.condition(right));
        if only_checks(&code) {
            self.check_when(&goes_on, code);
            return if is_and { left.and(&right) } else { left.or(&right) };
        }
        let arms = [(Some(right), code), (Some(Expr::truth(!is_and)), Vec::new())];
        self.branch(goes_on, arms).expect("both arms give a truth")
    }

    fn either(&mut self, test: Expr, mut arm: impl FnMut(&mut Self, bool) -> Option<Expr>) -> Option<Expr> {
        if let Some(truth) = test.constant() {
            return arm(self, truth != 0);
        }
        match [true, false].map(|is_yes| self.aside(|this| arm(this, is_yes))) {
            [(Some(yes), first), (Some(no), second)]
                if yes.of() == no.of() && only_checks(&first) && only_checks(&second) =>
            {
                self.check_when(&test, first);
                self.check_when(&test.negated(), second);
                Some(test.choose(&yes, &no))
            }
            arms => self.branch(test, arms),
        }
    }

    fn branch(&mut self, test: Expr, arms: [Arm; 2]) -> Option<Expr> {
        let result = match &arms {
            [(Some(yes), _), (Some(no), _)] if yes.of() == no.of() => Some(self.temporary(yes.of().clone())),
            _ => None,
        };
        let [yes, no] = arms.map(|(value, mut code)| {
            code.extend(result.zip(value).map(|(result, value)| Stmt::Store(self.whole(result), value)));
            code
        });
        self.emit(Stmt::If(test, yes, no));
        result.map(|result| self.whole(result).load())
    }

    /// Appends code that only checks, so that it applies only when `test` holds.
    fn check_when(&mut self, test: &Expr, code: Vec<Stmt>) {
        for statement in code {
            if let Stmt::Check(condition, risk, at) = statement {
                self.emit(Stmt::Check(test.negated().or(&condition), risk, at));
            }
        }
    }
}

fn only_checks(code: &[Stmt]) -> bool {
    code.len() <= LARGEST_VALUE && code.iter().all(|statement| matches!(statement, Stmt::Check(..)))
}
