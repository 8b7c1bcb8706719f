//! `=`, the compound assignments, `++` and `--`.

use super::places::Target;
use super::{Lowered, Lowering};
use crate::core::{Expr, Gap, Scalar};
use crate::source::typed::{self, Binary};

impl Lowering<'_> {
    pub(super) fn assignment(
        &mut self,
        operator: Option<Binary>,
        place: &typed::Expr,
        value: &typed::Expr,
        is_used: bool,
    ) -> Lowered<Expr> {
        let mut group = self.group();
        let target = self.accessed(place)?;
        let old = operator.map(|_| self.load(&target));
        group.close(self, target.place.operands().chain(&old));
        let mut new = self.operand(value)?;
        group.close(self, [&new]);
        group.finish(self, Some(&target.place));
        if let Some((operator, old)) = operator.zip(old) {
            new = self.compute(operator, &promoted(&target, old), &new, self.type_of(place).pointee())?;
        }
        self.assign(&target, new, is_used)
    }

    pub(super) fn step(
        &mut self,
        place: &typed::Expr,
        is_up: bool,
        is_postfix: bool,
        is_used: bool,
    ) -> Lowered<Expr> {
        let mut group = self.group();
        let target = self.accessed(place)?;
        group.close(self, []);
        group.finish(self, Some(&target.place));
        let mut old = self.load(&target);
        if is_postfix && is_used {
            // gcc then promotes the old value as a bit-field, and clang as its declared type.
            if target.bits.as_ref().is_some_and(|(_, scalar)| scalar.promoted() != Scalar::INT) {
                return Err(Gap::construct("the value of `++` or `--` on a bit-field"));
            }
            old = self.snapshot(old);
        }
        let (operator, one) = (if is_up { Binary::Add } else { Binary::Sub }, Expr::number(Scalar::INT, 1));
        let new =
            self.compute(operator, &promoted(&target, old.clone()), &one, self.type_of(place).pointee())?;
        let new = self.assign(&target, new, is_used && !is_postfix)?;
        Ok(if is_postfix { old } else { new })
    }

    fn assign(&mut self, target: &Target, value: Expr, is_used: bool) -> Lowered<Expr> {
        let value = self.convert(value, &target.of())?;
        let value = if is_used { self.snapshot(value) } else { value };
        Ok(self.store(target, value))
    }
}

/// A bit-field that an `int` can hold is computed with as one, whatever its declared type.
fn promoted(target: &Target, old: Expr) -> Expr {
    match &target.bits {
        Some((bits, _)) if bits.end - bits.start < 32 => old.cast(Scalar::INT),
        _ => old,
    }
}
