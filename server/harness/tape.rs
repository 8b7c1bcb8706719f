//! The tape: the one form of an input. It holds the values that the harness draws, in order.
//! Past its end, every draw gives zero.

use std::fmt;

/// The most values that one run may draw.
pub const MOST_VALUES: usize = 1 << 21;

/// The type of a draw: one for each `__disprove_*` function of `primitives.h`, in the runtime's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    Choice,
    Length,
}

impl Kind {
    pub const ALL: [Self; 13] = {
        use Kind::*;
        [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Choice, Length]
    };

    /// The primitive that draws it is `__disprove_` and this.
    pub fn name(self) -> &'static str {
        ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64", "choice", "length"]
            [self as usize]
    }

    pub fn width(self) -> u32 {
        [1, 8, 8, 16, 16, 32, 32, 64, 64, 32, 64, 32, 32][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// A draw of another kind converts the value as C would, so a proposer need not know the kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Value {
    pub kind: Kind,
    /// An integer extended to 64 bits by its signedness, or the bits of a float.
    pub bits: u64,
}

impl Value {
    /// From the low `kind.width()` bits of a machine value.
    pub fn from_bits(kind: Kind, bits: u64) -> Self {
        let spare = 64 - kind.width();
        let bits =
            if kind.is_signed() { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare };
        Self { kind, bits }
    }

    pub fn from_integer(kind: Kind, number: i128) -> Self {
        match kind {
            Kind::F32 | Kind::F64 => Self::from_float(kind, number as f64),
            Kind::Bool => Self::from_bits(kind, u64::from(number != 0)),
            _ => Self::from_bits(kind, number as u64),
        }
    }

    pub fn from_float(kind: Kind, number: f64) -> Self {
        match kind {
            Kind::F32 => Self { kind, bits: (number as f32).to_bits().into() },
            Kind::F64 => Self { kind, bits: number.to_bits() },
            _ => Self::from_integer(kind, number as i128),
        }
    }

    pub fn integer(self) -> i128 {
        match self.kind {
            // Short of the limit, so that callers can add to it.
            Kind::F32 | Kind::F64 => (self.float() as i128).clamp(-1 << 65, 1 << 65),
            kind if kind.is_signed() => (self.bits as i64).into(),
            _ => self.bits.into(),
        }
    }

    pub fn float(self) -> f64 {
        match self.kind {
            Kind::F32 => f32::from_bits(self.bits as u32).into(),
            Kind::F64 => f64::from_bits(self.bits),
            _ => self.integer() as f64,
        }
    }
}

/// The value as a C constant.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (float, integer) = (self.float(), self.integer());
        let sign = if float.is_sign_negative() { "-" } else { "" };
        match self.kind {
            _ if float.is_nan() => write!(out, "{sign}NAN"),
            _ if float.is_infinite() => write!(out, "{sign}INFINITY"),
            Kind::F32 => write!(out, "{:?}f", float as f32),
            Kind::F64 => write!(out, "{float:?}"),
            // Its digits alone fit no signed type.
            Kind::I64 if integer == i64::MIN.into() => write!(out, "(-{} - 1)", i64::MAX),
            _ if integer > i64::MAX.into() => write!(out, "{integer}u"),
            _ => write!(out, "{integer}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Tape(pub Vec<Value>);

/// A value that a run drew, and what for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    /// An index into the program's sites.
    pub site: u32,
    /// For a nondeterministic function, the address to which it returned.
    pub caller: u32,
    pub value: Value,
}

impl Tape {
    pub fn of(draws: &[Draw]) -> Self {
        Self(draws.iter().map(|draw| draw.value).collect())
    }
}
