//! What a check guards against.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Risk {
    #[error("{0}")]
    Fault(#[from] Fault),
    #[error("{0}")]
    Gap(#[from] Gap),
}

/// A failure of the user's code, which a run can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a failed assertion")]
    Assertion,
    #[error("an access out of bounds")]
    OutOfBounds,
    #[error("an invalid access through a pointer")]
    BadAccess,
    #[error("a use of a null pointer")]
    NullPointer,
    #[error("a write to a constant")]
    WriteToConstant,
    #[error("an invalid free")]
    InvalidFree,
    #[error("a call through an invalid pointer")]
    BadCall,
    #[error("an array length that is not positive")]
    BadLength,
    #[error("an argument that the C library does not allow")]
    BadArgument,
    #[error("a division by zero")]
    DivisionByZero,
    #[error("a signed overflow")]
    SignedOverflow,
    #[error("an invalid shift")]
    InvalidShift,
}

/// Something past which the core does not know what the code does. No run may get there, or there is no proof.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    /// What the lowering has no case for.
    #[error("a proof cannot cover {0}")]
    Construct(String),
    #[error("libclang cannot read this code: {0}")]
    Unreadable(String),
    #[error("a proof has no definition of `{0}`")]
    NoBody(String),
    #[error("it can call a function that is not defined")]
    Stub,
    #[error("the variable `{0}` is not defined in any file that was found")]
    UndefinedVariable(String),
    #[error("the compiler chooses the order of these side effects")]
    Order,
    /// It is no gap for a prover that shows that each loop ends.
    #[error("a loop that may not end can run before or after another operand's check")]
    LoopBesideCheck,
    /// The same.
    #[error("nothing gets smaller with each recursive call, or each pass of a loop")]
    Endless,
    #[error("this assert has a side effect, which a build with NDEBUG lacks")]
    EffectInAssert,
    #[error("the arguments do not fit the format")]
    Format,
    #[error("a string may have no terminator")]
    Unterminated,
    #[error("a pointer may be moved outside its array")]
    StrayPointer,
    #[error("an access may run from one field or row into the next")]
    NextField,
    #[error("the result depends on where objects lie in memory")]
    Placement,
    #[error("a float may not fit the integer that it is converted to")]
    FloatRange,
    #[error("a `_Bool` may hold neither 0 nor 1")]
    BadBool,
    #[error("an object may be larger than CBMC can address")]
    TooLarge,
    #[error("CBMC cannot follow a `memcpy`, `memmove` or `memset` of this size")]
    InexactCopy,
}

impl Fault {
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::SignedOverflow | Self::InvalidShift)
    }
}

impl Gap {
    pub fn construct(what: impl Into<String>) -> Self {
        Self::Construct(what.into())
    }

    /// Whether the code that follows is still seen as it is, on the runs that matter to a search for failures.
    pub fn only_narrows(&self) -> bool {
        use Gap::*;
        matches!(
            self,
            Stub | EffectInAssert
                | StrayPointer
                | NextField
                | Placement
                | FloatRange
                | BadBool
                | TooLarge
                | InexactCopy
        )
    }
}
