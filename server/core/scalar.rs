//! C's arithmetic types, and what each operator does to machine integers.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    /// A value of such a type is held as the bits of an `f64`.
    Float {
        bits: u32,
    },
}

impl Scalar {
    pub const INT: Self = Self::signed(32);
    pub const BYTE: Self = Self::unsigned(8);

    pub const fn signed(bits: u32) -> Self {
        Self::Int { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self::Int { bits, signed: false }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int { bits, .. } | Self::Float { bits } => bits,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int { signed: true, .. })
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float { .. })
    }

    pub fn least(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn most(self) -> i128 {
        self.least() + (1 << self.bits()) - 1
    }

    /// Whether every value of `other` is one of this type too.
    pub fn holds(self, other: Self) -> bool {
        !self.is_float() && !other.is_float() && self.least() <= other.least() && other.most() <= self.most()
    }

    /// Converts an integer to this integer type, as gcc and clang do.
    pub fn wrap(self, value: i128) -> i128 {
        match self {
            Self::Bool => i128::from(value != 0),
            _ => (value.wrapping_sub(self.least()) & ((1 << self.bits()) - 1)) + self.least(),
        }
    }

    pub fn promoted(self) -> Self {
        if !self.is_float() && self.bits() < 32 { Self::INT } else { self }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let rank = |scalar: &Self| (scalar.is_float(), scalar.bits(), !scalar.is_signed());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }

    /// A constant of this type in C. A float is given as the bits of a finite `f64`.
    pub fn spell(self, value: i128) -> String {
        match self {
            Self::Float { .. } => {
                // Hexadecimal involves no rounding.
                let sign = if value >> 63 == 1 { "-" } else { "" };
                let (exponent, fraction) = ((value >> 52 & 0x7ff) as i32, value & ((1 << 52) - 1));
                format!(
                    "(({}){sign}0x{}.{fraction:013x}p{})",
                    self.name(),
                    u8::from(exponent != 0),
                    exponent.max(1) - 1023
                )
            }
            Self::INT | Self::Bool if value >= 0 => value.to_string(),
            _ if value < 0 => format!("(({})({}LL - 1))", self.name(), value + 1),
            _ => format!("(({}){value}ULL)", self.name()),
        }
    }

    /// Its name in C, the same in ILP32 and LP64.
    pub fn name(self) -> &'static str {
        match (self, self.bits(), self.is_signed()) {
            (Self::Bool, ..) => "_Bool",
            (Self::Float { .. }, 32, _) => "float",
            (Self::Float { .. }, ..) => "double",
            (_, 8, true) => "signed char",
            (_, 8, false) => "unsigned char",
            (_, 16, true) => "short",
            (_, 16, false) => "unsigned short",
            (_, 32, true) => "int",
            (_, 32, false) => "unsigned",
            (_, _, true) => "long long",
            (_, _, false) => "unsigned long long",
        }
    }
}

/// Both operands have one type. On `Bool`, `And` and `Or` are the logical operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Lt,
    Le,
    AddOverflows,
    SubOverflows,
    MulOverflows,
}

impl Op {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Lt | Self::Le)
    }

    pub fn tests_overflow(self) -> bool {
        matches!(self, Self::AddOverflows | Self::SubOverflows | Self::MulOverflows)
    }

    pub fn result(self, operands: Scalar) -> Scalar {
        if self.is_comparison() || self.tests_overflow() { Scalar::Bool } else { operands }
    }

    pub fn symbol(self, operands: Scalar) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And if operands == Scalar::Bool => "&&",
            Self::Or if operands == Scalar::Bool => "||",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Eq => "==",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::AddOverflows => "__CPROVER_overflow_plus",
            Self::SubOverflows => "__CPROVER_overflow_minus",
            Self::MulOverflows => "__CPROVER_overflow_mult",
        }
    }

    /// The result for two integers. There is none for a zero divisor or a shift out of range.
    pub fn apply(self, operands: Scalar, left: i128, right: i128) -> Option<i128> {
        let overflows = |exact: Option<i128>| exact.is_none_or(|value| operands.wrap(value) != value).into();
        let distance = || (0..i128::from(operands.bits())).contains(&right).then_some(right);
        let exact = match self {
            _ if operands.is_float() => return None,
            Self::Add => left + right,
            Self::Sub => left - right,
            Self::Mul => left.wrapping_mul(right),
            Self::Div => left.checked_div(right)?,
            Self::Rem => left.checked_rem(right)?,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Shl => left << distance()?,
            Self::Shr => left >> distance()?,
            Self::Eq => (left == right).into(),
            Self::Lt => (left < right).into(),
            Self::Le => (left <= right).into(),
            Self::AddOverflows => overflows(left.checked_add(right)),
            Self::SubOverflows => overflows(left.checked_sub(right)),
            Self::MulOverflows => overflows(left.checked_mul(right)),
        };
        Some(self.result(operands).wrap(exact))
    }
}
