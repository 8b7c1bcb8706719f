//! The core's type for each C type, with the compiler's sizes and offsets.

use std::ops::Range;
use std::sync::Arc;

use super::{Lowered, Lowering};
use crate::core::{Field, Gap, Length, Record, Scalar, Type};
use crate::source::typed;
use crate::source::types::{self as c, NumberClass, Qualifier};

const DEEPEST_RECORD: usize = 300;
/// Padding is described byte by byte.
const MOST_PADDING: u64 = 1 << 16;

#[derive(Clone)]
pub(super) struct Layout {
    record: Arc<Record>,
    has_volatile: bool,
}

pub(super) fn unsupported(of: &c::Type) -> Gap {
    Gap::Construct(format!("the type `{}`", of.declare("")))
}

impl Lowering<'_> {
    pub(super) fn core_type(&mut self, of: &c::Type) -> Lowered<Type> {
        self.core_type_in(self.frame.source, of)
    }

    pub(super) fn core_type_in(&mut self, source: usize, of: &c::Type) -> Lowered<Type> {
        self.convert_type(source, of, 0).ok_or_else(|| unsupported(of))
    }

    /// Whether any part of such an object may change between two reads.
    pub(super) fn is_volatile(&self, of: &c::Type) -> bool {
        self.rules.checks_safety
            && self.rules.purpose == super::Purpose::Proof
            && self.holds_volatile(self.frame.source, of)
    }

    /// Whether a read through the new pointer would take as steady what is not. A struct may still be cleared.
    pub(super) fn sheds_volatile(&self, from: &typed::Expr, to: &typed::Expr) -> bool {
        let Some((from, to)) = self.type_of(from).pointee().zip(self.type_of(to).pointee()) else {
            return false;
        };
        let is_cleared = !from.is(Qualifier::Volatile) && to.is_void() && !to.is_const();
        let is_same = from.record_key().is_some()
            && from.record_key() == to.record_key()
            && !from.is(Qualifier::Volatile);
        self.rules.checks_safety
            && self.rules.purpose == super::Purpose::Proof
            && !(to.is(Qualifier::Volatile) || is_cleared || is_same)
            && from.holds(&self.typed().records, |it| it.is(Qualifier::Volatile))
    }

    /// A record in it must have been laid out.
    fn holds_volatile(&self, source: usize, of: &c::Type) -> bool {
        of.is(Qualifier::Volatile)
            || match of.bare() {
                c::Type::Array(element, _) => self.holds_volatile(source, element),
                c::Type::Record(key, _) => {
                    self.records.get(&(source, *key)).into_iter().flatten().any(|it| it.has_volatile)
                }
                _ => false,
            }
    }

    fn convert_type(&mut self, source: usize, of: &c::Type, depth: usize) -> Option<Type> {
        match of.bare() {
            _ if of.is(Qualifier::Atomic) => None,
            c::Type::Number(number) if number.bytes <= 8 && number.name != "long double" => {
                let bits = number.bytes as u32 * 8;
                Some(Type::Scalar(match number.class {
                    NumberClass::Bool => Scalar::Bool,
                    NumberClass::Float => Scalar::Float { bits },
                    class => Scalar::Int { bits, signed: class == NumberClass::Signed },
                }))
            }
            c::Type::Pointer(_) => Some(Type::Pointer),
            c::Type::Array(element, Some(length @ 1..)) => {
                Some(self.convert_type(source, element, depth)?.array_of(Length::Fixed(*length)))
            }
            c::Type::Record(key, _) if depth < DEEPEST_RECORD => {
                if !self.records.contains_key(&(source, *key)) {
                    let layout =
                        self.lay_out(source, &self.sources.all[source].typed.records[key], depth + 1);
                    self.records.insert((source, *key), layout);
                }
                Some(Type::Record(self.records[&(source, *key)].as_ref()?.record.clone()))
            }
            _ => None,
        }
    }

    fn lay_out(&mut self, source: usize, written: &c::Record, depth: usize) -> Option<Layout> {
        let bytes = written.bytes.filter(|&bytes| bytes > 0)?;
        let (mut fields, mut used, mut has_volatile) = (Vec::new(), Vec::new(), false);
        for (position, field) in written.fields.iter().enumerate() {
            let is_empty = matches!(field.of_type.bare(), c::Type::Array(_, None | Some(0)));
            match &field.bits {
                // gcc and clang align an `_Atomic` struct differently.
                _ if field.of_type.is(Qualifier::Atomic) && field.of_type.record_key().is_some() => {
                    return None;
                }
                Some(bits) => used.extend((!field.is_padding()).then(|| bits.clone())),
                None if is_empty => {}
                // One whose type has no place in the core is padding, and each use of it is a gap.
                None => {
                    let of = self.convert_type(source, &field.of_type, depth);
                    let (name, offset, position) = (field.name.clone(), field.offset, Some(position));
                    fields.extend(of.map(|of| Field { name, of, offset, position, padding: Vec::new() }));
                }
            }
            has_volatile |= self.holds_volatile(source, &field.of_type);
        }
        let end = |field: &Field| Some(field.offset + self.core.bytes_of(&field.of)?);
        let mut all = Vec::new();
        if written.is_union {
            used.extend(fields.iter().filter_map(|field| Some(0..end(field)? * 8)));
            all.push(filler(0..bytes, &used)?);
            all.extend(fields);
        } else {
            let mut done = 0;
            for field in fields {
                if done < field.offset {
                    all.push(filler(done..field.offset, &used)?);
                }
                done = end(&field).filter(|_| done <= field.offset)?;
                all.push(field);
            }
            if done != bytes {
                all.push(filler(done..bytes, &used)?);
            }
        }
        Some(Layout { record: Record::new(written.is_union, bytes, all).into(), has_volatile })
    }
}

/// The array for these bytes of a record. `used` are the bits of the record that are no padding.
fn filler(bytes: Range<u64>, used: &[Range<u64>]) -> Option<Field> {
    let length = bytes.end.checked_sub(bytes.start).filter(|&length| length <= MOST_PADDING)?;
    let is_padding = |bit: u64| !used.iter().any(|range| range.contains(&bit));
    let mask = |byte: u64| (0..8).filter(|bit| is_padding(byte * 8 + bit)).map(|bit| 1 << bit).sum();
    let of = Type::BYTE.array_of(Length::Fixed(length));
    Some(Field {
        name: String::new(),
        of,
        offset: bytes.start,
        position: None,
        padding: bytes.map(mask).collect(),
    })
}
