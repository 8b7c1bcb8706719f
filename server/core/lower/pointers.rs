//! Arithmetic on pointers, and the uses of an address as a number that do not depend on its value.

use super::arithmetic::{compared, comparison};
use super::{Lowered, Lowering};
use crate::core::{Expr, Gap, Kind, Memory, Op, Scalar, Type};
use crate::harness::CALLBACK;
use crate::source::libc::{self, Does};
use crate::source::typed::{self, Binary, ExprKind};
use crate::source::types::{self as c, NumberClass};

impl Lowering<'_> {
    pub(super) fn conversion(&mut self, operand: &typed::Expr, to: &c::Type) -> Lowered<Expr> {
        let Some(pointee) = to.pointee() else {
            let to = self.core_type(to)?;
            return self.operand(operand).and_then(|value| self.convert(value, &to));
        };
        self.doubts.mixes_types |=
            self.changes_pointee(operand, pointee) && self.sources.is_users(self.here());
        let is_offset =
            |start: &typed::Expr| self.is_address_sized(operand) && self.as_address(start).is_some();
        match &operand.kind {
            // An allocation takes its type from here.
            ExprKind::Call(pointer, arguments) if self.type_of(operand).pointee().is_some() => {
                let element = self.core_type(pointee).ok();
                self.call(operand, pointer, arguments, element)?.ok_or_else(|| Gap::construct("this call"))
            }
            ExprKind::Binary(operator @ (Binary::Add | Binary::Sub), start, bytes) if is_offset(start) => {
                let [start, bytes] = self.unordered([self.as_address(start).unwrap_or(start), bytes])?;
                self.moved(
                    &start,
                    &bytes,
                    if *operator == Binary::Add { Op::Add } else { Op::Sub },
                    Type::BYTE,
                )
            }
            _ => self
                .operand(self.as_address(operand).unwrap_or(operand))
                .and_then(|value| self.convert(value, &Type::Pointer)),
        }
    }

    /// Whether the conversion may give a pointer to an object that is also used as another type.
    fn changes_pointee(&mut self, operand: &typed::Expr, to: &c::Type) -> bool {
        let library = operand.callee().and_then(|id| libc::find(&self.typed()[id].name));
        let is_new = library.is_some_and(|entry| entry.does == Does::Allocate);
        if is_new || to.is_void() || matches!(operand.unconverted().kind, ExprKind::Integer(..)) {
            return false;
        }
        match self.type_of(operand).pointee().map(|from| (self.core_type(from).ok(), self.core_type(to).ok()))
        {
            Some((Some(Type::Scalar(from)), Some(Type::Scalar(to)))) => from.bits() != to.bits(),
            Some((from, to)) => from != to,
            None => true,
        }
    }

    fn is_address_sized(&self, expr: &typed::Expr) -> bool {
        let is_integer =
            |number: &&c::Number| matches!(number.class, NumberClass::Signed | NumberClass::Unsigned);
        self.type_of(expr)
            .number()
            .filter(is_integer)
            .is_some_and(|number| number.bytes * 8 == u64::from(self.core.pointer_bits))
    }

    /// The pointer, if this is one that is cast to an integer of its own size.
    pub(super) fn as_address<'e>(&self, expr: &'e typed::Expr) -> Option<&'e typed::Expr> {
        match &expr.kind {
            ExprKind::Convert { operand, .. } if self.is_address_sized(expr) => {
                match self.type_of(operand).pointee() {
                    Some(_) => Some(operand),
                    None => self.as_address(operand),
                }
            }
            _ => None,
        }
    }

    /// A comparison or a difference of two addresses as numbers is that of the pointers.
    pub(super) fn on_addresses(
        &mut self,
        operator: Binary,
        left: &typed::Expr,
        right: &typed::Expr,
    ) -> Option<Lowered<Expr>> {
        let is_zero = |expr: &typed::Expr| matches!(expr.unconverted().kind, ExprKind::Integer(0, _));
        let is_unsigned = self.type_of(left).number()?.class == NumberClass::Unsigned;
        let operands = match (self.as_address(left), self.as_address(right), operator) {
            (Some(left), Some(right), Binary::Eq | Binary::Ne | Binary::Sub) => [left, right],
            (Some(left), Some(right), _) if comparison(operator).is_some() && is_unsigned => [left, right],
            (Some(left), None, Binary::Eq | Binary::Ne) if is_zero(right) => [left, right],
            (None, Some(right), Binary::Eq | Binary::Ne) if is_zero(left) => [left, right],
            _ => return None,
        };
        Some(
            self.unordered(operands)
                .and_then(|[left, right]| self.on_pointers(operator, &left, &right, &c::Type::Void)),
        )
    }

    pub(super) fn on_pointers(
        &mut self,
        operator: Binary,
        left: &Expr,
        right: &Expr,
        pointee: &c::Type,
    ) -> Lowered<Expr> {
        if let Some(how) = comparison(operator) {
            let (left, right) =
                (self.convert(left.clone(), &Type::Pointer)?, self.convert(right.clone(), &Type::Pointer)?);
            let has_null = [&left, &right].iter().any(|pointer| matches!(pointer.kind(), Kind::Null));
            match how.0 {
                Op::Eq if has_null => {}
                // A harness's callback stands for any function, and so also for the one that it is compared with.
                Op::Eq if pointee.signature().is_some() => {
                    if self.sources.all[0].typed.functions.iter().any(|it| it.name.starts_with(CALLBACK)) {
                        return Err(Gap::construct("a comparison of two functions, where callers pass one"));
                    }
                }
                Op::Eq => {
                    self.check(Expr::holds(Memory::Comparable(left.clone(), right.clone())), Gap::Placement)
                }
                _ => self.check(Expr::holds(Memory::SameObject(left.clone(), right.clone())), Gap::Placement),
            }
            return Ok(compared(how, &left, &right));
        }
        let element = if pointee.is_void() { Type::BYTE } else { self.core_type(pointee)? };
        match (operator, left.of(), right.of()) {
            (Binary::Sub, Type::Pointer, Type::Pointer) => {
                self.check(Expr::holds(Memory::SameObject(left.clone(), right.clone())), Gap::Placement);
                let of = Type::Scalar(Scalar::signed(self.core.pointer_bits));
                Ok(Expr::new(Kind::Distance(left.clone(), right.clone(), element), of))
            }
            (Binary::Sub, ..) => self.moved(left, right, Op::Sub, element),
            (Binary::Add, Type::Pointer, _) => self.moved(left, right, Op::Add, element),
            (Binary::Add, ..) => self.moved(right, left, Op::Add, element),
            _ => Err(Gap::construct("this operation")),
        }
    }

    pub(super) fn moved(&mut self, pointer: &Expr, by: &Expr, op: Op, element: Type) -> Lowered<Expr> {
        let (Type::Pointer, Type::Scalar(Scalar::Bool | Scalar::Int { .. })) = (pointer.of(), by.of()) else {
            return Err(Gap::construct("this operation"));
        };
        let (may_wrap, by) = (!self.core.index.holds(by.scalar()), by.cast(self.core.index));
        if may_wrap {
            self.check(self.index_of(0).binary(Op::Le, &by), Gap::StrayPointer);
        }
        if by.constant() == Some(0) {
            return Ok(pointer.clone());
        }
        let by = if op == Op::Sub { self.index_of(0).binary(Op::Sub, &by) } else { by };
        let moved = Expr::new(Kind::Offset(pointer.clone(), by, element), Type::Pointer);
        self.check(Expr::holds(Memory::Stays(moved.clone())), Gap::StrayPointer);
        Ok(moved)
    }
}
