//! The core's types. A pointer has no pointee: each use says what it reads, so two files' types need no matching.

use std::sync::Arc;

use super::{Scalar, Var};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    Pointer,
    Array(Arc<Type>, Length),
    Record(Arc<Record>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    /// It is not 0.
    Fixed(u64),
    /// The value of this variable, which does not change while the array lives.
    Variable(Var),
}

/// The compiler's layout. A struct's fields leave no gap, and a union's first covers all of it.
#[derive(Debug, Eq)]
pub struct Record {
    pub is_union: bool,
    pub bytes: u64,
    pub fields: Vec<Field>,
    /// Of all the above, so that comparing two types does not descend into them.
    pub(super) digest: blake3::Hash,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub of: Type,
    pub offset: u64,
    /// Its position in the user's record. Without one, it is an array of bytes that holds padding and bit-fields.
    pub position: Option<usize>,
    /// For such an array, the bits of each byte that are padding.
    pub padding: Vec<u8>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl std::hash::Hash for Record {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Record {
    pub(super) fn new(is_union: bool, bytes: u64, fields: Vec<Field>) -> Self {
        let mut text = format!("{is_union} {bytes}");
        for Field { name, of, offset, position, padding } in &fields {
            text += &format!(";{name} {} {offset} {position:?} {padding:?}", of.key());
        }
        Self { is_union, bytes, fields, digest: blake3::hash(text.as_bytes()) }
    }
}

impl Type {
    pub const BYTE: Self = Self::Scalar(Scalar::BYTE);
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);

    pub fn holds_bool(&self) -> bool {
        match self {
            Self::Array(element, _) => element.holds_bool(),
            Self::Record(record) => record.fields.iter().any(|field| field.of.holds_bool()),
            _ => *self == Self::BOOL,
        }
    }

    pub fn array_of(self, length: Length) -> Self {
        Self::Array(self.into(), length)
    }

    /// `None` if it has a variable length.
    pub fn bytes(&self, pointer_bits: u32) -> Option<u64> {
        match self {
            Self::Scalar(scalar) => Some(scalar.bits().div_ceil(8).into()),
            Self::Pointer => Some((pointer_bits / 8).into()),
            Self::Array(element, Length::Fixed(length)) => element.bytes(pointer_bits)?.checked_mul(*length),
            Self::Array(_, Length::Variable(_)) => None,
            Self::Record(record) => Some(record.bytes),
        }
    }

    fn key(&self) -> String {
        match self {
            Self::Array(element, length) => format!("{length:?} {}", element.key()),
            Self::Record(record) => record.digest.to_string(),
            plain => format!("{plain:?}"),
        }
    }
}
