//! Objects: finding one, reading it, writing it, and taking its address.

use std::ops::Range;

use super::{Lowered, Lowering};
use crate::core::{
    Expr, Fault, Gap, Kind, Length, Memory, Mutability, Op, Place, Scalar, Step, Stmt, Type, Var,
};
use crate::source::devices::is_fixed;
use crate::source::typed::{self, ExprKind, Storage};
use crate::source::types as c;

/// What the place is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Access,
    /// It may be the element just past the last.
    Address,
    /// It is read or written, and is a device's register or holds one.
    Register,
}

/// A place, or some bits of one.
#[derive(Clone)]
pub(super) struct Target {
    pub place: Place,
    /// For a bit-field: its bits in the array of bytes that `place` is, and its type.
    pub bits: Option<(Range<u64>, Scalar)>,
    pub is_volatile: bool,
}

impl From<Place> for Target {
    fn from(place: Place) -> Self {
        Self { place, bits: None, is_volatile: false }
    }
}

impl Target {
    pub fn of(&self) -> Type {
        self.bits.as_ref().map_or_else(|| self.place.of().clone(), |(_, scalar)| Type::Scalar(*scalar))
    }
}

impl Lowering<'_> {
    /// The target of a read or a write.
    pub(super) fn accessed(&mut self, place: &typed::Expr) -> Lowered<Target> {
        let of = self.type_of(place);
        let is_register = of.number().is_some() && self.is_volatile(of) && is_fixed(self.typed(), place);
        self.target(place, if is_register { Use::Register } else { Use::Access })
    }

    pub(super) fn target(&mut self, expr: &typed::Expr, purpose: Use) -> Lowered<Target> {
        let mut target = match &expr.kind {
            ExprKind::Variable(id) if self.typed()[*id].storage == Storage::Automatic => {
                let var = self
                    .frame
                    .locals
                    .get(id)
                    .ok_or_else(|| super::layout::unsupported(self.type_of(expr)))?;
                self.whole(*var).into()
            }
            ExprKind::Variable(id) => self.static_variable(*id)?.into(),
            ExprKind::String(bytes) => self.string(bytes, self.type_of(expr))?.into(),
            ExprKind::Literal(id, value) => self.compound_literal(*id, value)?.into(),
            ExprKind::Member(whole, position) => {
                let place = self.around(whole, purpose)?;
                // One member may give a pointer that another took, or an address that another shares.
                self.doubts.mixes_types |= matches!(place.of(), Type::Record(record) if record.is_union);
                self.member(&place, self.type_of(whole), *position)?
            }
            // A read of it gives any value, so a write may go to a variable that nothing reads.
            ExprKind::Deref(_) if purpose == Use::Register => {
                let of = self.core_type(self.type_of(expr))?;
                let stand_in = self.temporary(of);
                self.whole(stand_in).into()
            }
            ExprKind::Deref(pointer) => {
                Place::behind(self.pointer(pointer)?, self.core_type(self.type_of(expr))?).into()
            }
            ExprKind::Index(pointer, index) => self.element(expr, pointer, index, purpose)?.into(),
            // A part of a value, as in `f().x`.
            _ => {
                let value = self.operand(expr)?;
                let copy = self.temporary(value.of().clone());
                self.emit(Stmt::Store(self.whole(copy), value));
                self.whole(copy).into()
            }
        };
        // Nothing else can change a local whose address is never taken.
        let is_private = matches!(expr.kind, ExprKind::Variable(id) if self.frame.locals.contains_key(&id) && !self.sources.is_addressed(self.frame.source, id));
        target.is_volatile = self.is_volatile(self.type_of(expr)) && !is_private;
        Ok(target)
    }

    /// The struct or array around a place that has this purpose.
    fn around(&mut self, expr: &typed::Expr, purpose: Use) -> Lowered<Place> {
        let purpose = if purpose == Use::Register { purpose } else { Use::Access };
        let target = self.nested(expr.range.start, |this| this.target(expr, purpose));
        target.map(|target| target.place).ok_or_else(|| Gap::construct("this object"))
    }

    /// `written` is the C type of the whole.
    pub(super) fn member(&mut self, whole: &Place, written: &c::Type, position: usize) -> Lowered<Target> {
        let (Type::Record(record), Some(key)) = (whole.of(), written.record_key()) else {
            return Err(super::layout::unsupported(written));
        };
        let field = &self.typed().records[&key].fields[position];
        let Some(bits) = &field.bits else {
            let index = record.fields.iter().position(|one| one.position == Some(position));
            return Ok(whole.field(index.ok_or_else(|| super::layout::unsupported(&field.of_type))?).into());
        };
        let index =
            record.fields.iter().rposition(|one| one.position.is_none() && one.offset * 8 <= bits.start);
        match (index, self.core_type(&field.of_type)?) {
            // gcc computes with a wider one in its own width, and clang in that of its type.
            (Some(index), Type::Scalar(scalar))
                if bits.end - bits.start < 32 + u64::from(scalar.bits() <= 32) =>
            {
                let start = record.fields[index].offset * 8;
                Ok(Target {
                    bits: Some((bits.start - start..bits.end - start, scalar)),
                    ..whole.field(index).into()
                })
            }
            _ => Err(Gap::construct("a bit-field that is wider than an `int`")),
        }
    }

    /// Whether an array is the last field, and may go on past the end of its struct.
    fn is_open_ended(&self, array: &typed::Expr) -> bool {
        let (ExprKind::Member(whole, position), c::Type::Array(_, length)) =
            (&array.kind, self.type_of(array).bare())
        else {
            return false;
        };
        let Some(record) = self.type_of(whole).record_key().map(|key| &self.typed().records[&key]) else {
            return false;
        };
        let is_allocated = matches!(whole.kind, ExprKind::Deref(_));
        position + 1 == record.fields.len()
            && length.is_none_or(|length| length == 0 || (length == 1 && is_allocated))
    }

    fn element(
        &mut self,
        expr: &typed::Expr,
        pointer: &typed::Expr,
        index: &typed::Expr,
        purpose: Use,
    ) -> Lowered<Place> {
        let array = match &pointer.kind {
            ExprKind::Decay(array) if !self.is_open_ended(array) && !self.is_bare_pointer(array) => array,
            _ => {
                let [pointer, index] = self.unordered([pointer, index])?;
                let of = self.core_type(self.type_of(expr))?;
                return Ok(Place::behind(self.moved(&pointer, &index, Op::Add, of.clone())?, of));
            }
        };
        let mut group = self.group();
        let array = self.around(array, purpose)?;
        group.close(self, array.operands());
        let index = self.number(index)?.cast(self.core.index);
        group.close(self, [&index]);
        group.finish(self, None);
        let Type::Array(_, length) = array.of() else {
            return Err(super::layout::unsupported(self.type_of(pointer)));
        };
        let below = if purpose == Use::Address { Op::Le } else { Op::Lt };
        let inside = self.index_of(0).binary(Op::Le, &index).and(&index.binary(below, &self.length(*length)));
        self.check(inside, Fault::OutOfBounds);
        Ok(array.element(index))
    }

    /// Whether it is `*p` for a pointer to an array of unknown length, which is no more than that pointer.
    fn is_bare_pointer(&self, array: &typed::Expr) -> bool {
        matches!((&array.kind, self.type_of(array).bare()), (ExprKind::Deref(_), c::Type::Array(_, None)))
    }

    pub(super) fn length(&self, length: Length) -> Expr {
        match length {
            Length::Fixed(length) => self.index_of(length),
            Length::Variable(var) => self.whole(var).load(),
        }
    }

    /// The pointer to an array's first element.
    pub(super) fn decay(&mut self, array: &typed::Expr) -> Lowered<Expr> {
        match &array.kind {
            _ if !array.is_place() => Err(Gap::construct("an array in a struct that is only a value")),
            ExprKind::Deref(pointer) if self.is_bare_pointer(array) => self.pointer(pointer),
            ExprKind::Member(whole, position) if self.is_open_ended(array) => {
                let key = self.type_of(whole).record_key().ok_or_else(|| Gap::construct("this member"))?;
                let offset = self.index_of(self.typed().records[&key].fields[*position].offset);
                let start = self.address(whole)?;
                self.check(start.is_true(), Fault::NullPointer);
                self.moved(&start, &offset, Op::Add, Type::BYTE)
            }
            _ => match self.around(array, Use::Access)? {
                place if matches!(place.of(), Type::Array(..)) => {
                    Ok(self.address_of(&place.element(self.index_of(0))))
                }
                _ => Err(super::layout::unsupported(self.type_of(array))),
            },
        }
    }

    pub(super) fn address(&mut self, expr: &typed::Expr) -> Lowered<Expr> {
        match &expr.kind {
            ExprKind::Function(id) => self.function_address(*id),
            ExprKind::Deref(pointer) => self.pointer(pointer),
            _ if self.is_open_ended(expr) => self.decay(expr),
            _ if !expr.is_place() => Err(Gap::construct("this address")),
            _ => self.target(expr, Use::Address).map(|target| self.address_of(&target.place)),
        }
    }

    pub(super) fn address_of(&mut self, place: &Place) -> Expr {
        let outermost = place.path().last().unwrap_or(place);
        match (outermost.step(), place.step()) {
            (_, Step::Deref(pointer)) => return pointer.clone(),
            (Step::Variable(var), _) => self.core.variables[*var].is_addressed = true,
            (Step::Deref(pointer), _) => self.check(pointer.is_true(), Fault::NullPointer),
            _ => {}
        }
        Expr::new(Kind::Address(place.clone()), Type::Pointer)
    }

    fn check_access(&mut self, place: &Place, writes: bool) {
        match place.root() {
            Some(var) if writes && self.core.variables[var].mutability != Mutability::Writable => {
                self.check(Expr::truth(false), Fault::WriteToConstant);
            }
            Some(_) => {}
            None => {
                self.check(Expr::holds(Memory::Reaches { place: place.clone(), writes }), Fault::BadAccess)
            }
        }
    }

    pub(super) fn load(&mut self, target: &Target) -> Expr {
        self.check_access(&target.place, false);
        let value = match &target.bits {
            _ if !target.is_volatile && target.bits.is_none() => target.place.load(),
            None => return self.any(target.of()),
            Some((bits, scalar)) => {
                let word = if target.is_volatile {
                    self.any(Type::Scalar(WORD))
                } else {
                    self.word(&target.place, bits)
                };
                return narrowed(&word, bits.end - bits.start, *scalar);
            }
        };
        let is_only_assigned =
            |var: Var| !self.core.variables[var].may_be_unset && !self.core.variables[var].is_addressed;
        if *value.of() == Type::BOOL
            && !matches!(target.place.step(), &Step::Variable(var) if is_only_assigned(var))
        {
            // Not a cast that could be simplified away.
            self.check(Expr::new(Kind::Cast(value.clone()), Type::BYTE).with(Op::Le, 1), Gap::BadBool);
        }
        value
    }

    /// Returns the value as the target holds it.
    pub(super) fn store(&mut self, target: &Target, value: Expr) -> Expr {
        self.check_access(&target.place, true);
        self.effects += 1;
        self.put(target, value)
    }

    /// A store with no check, as for an initial value.
    pub(super) fn put(&mut self, target: &Target, value: Expr) -> Expr {
        let Some((bits, scalar)) = &target.bits else {
            self.emit(Stmt::Store(target.place.clone(), value.clone()));
            self.forget_padding(&target.place);
            return value;
        };
        let (word, place) = (self.snapshot(value.cast(WORD)), self.pinned(&target.place));
        let (mask, moved) = (
            ((1_i128 << (bits.end - bits.start)) - 1) << (bits.start % 8),
            word.with(Op::Shl, (bits.start % 8).into()),
        );
        for (step, byte) in (bits.start / 8..bits.end.div_ceil(8)).enumerate() {
            self.replace_bits(
                &place,
                byte,
                (mask >> (8 * step)) as u8,
                &moved.with(Op::Shr, 8 * step as i128),
            );
        }
        narrowed(&word, bits.end - bits.start, *scalar)
    }

    /// The same place, which stays the same whatever is written.
    fn pinned(&mut self, place: &Place) -> Place {
        match place.step() {
            Step::Variable(_) => place.clone(),
            Step::Deref(pointer) => Place::behind(self.snapshot(pointer.clone()), place.of().clone()),
            Step::Field(whole, index) => self.pinned(whole).field(*index),
            Step::Element(array, index) => self.pinned(array).element(self.snapshot(index.clone())),
        }
    }

    /// The bytes that hold these bits, as one number that starts with the first of them.
    fn word(&self, bytes: &Place, bits: &Range<u64>) -> Expr {
        let part = |(step, byte): (usize, u64)| {
            bytes.element(self.index_of(byte)).load().cast(WORD).with(Op::Shl, 8 * step as i128)
        };
        let parts = (bits.start / 8..bits.end.div_ceil(8)).enumerate().map(part);
        parts
            .fold(Expr::number(WORD, 0), |word, part| word.binary(Op::Or, &part))
            .with(Op::Shr, (bits.start % 8).into())
    }

    pub(super) fn replace_bits(&mut self, bytes: &Place, byte: u64, mask: u8, with: &Expr) {
        let cell = bytes.element(self.index_of(byte));
        let (old, new) = (cell.load().cast(WORD), with.cast(WORD));
        let mixed = if mask == u8::MAX {
            new
        } else {
            old.with(Op::And, (!mask).into()).binary(Op::Or, &new.with(Op::And, mask.into()))
        };
        self.emit(Stmt::Store(cell, mixed.cast(Scalar::BYTE)));
    }
}

/// Wide enough for a bit-field at any offset in a byte.
const WORD: Scalar = Scalar::unsigned(64);

/// The low bits of a word, as a bit-field of this type holds them.
fn narrowed(word: &Expr, width: u64, scalar: Scalar) -> Expr {
    let low = word.with(Op::And, (1 << width) - 1);
    let sign = 1 << (width - 1);
    if scalar.is_signed() { low.with(Op::Xor, sign).with(Op::Sub, sign) } else { low }.cast(scalar)
}
