//! What a function does with a pointer and with what it points to.

use std::collections::{BTreeMap, BTreeSet};

use super::written::Bits;
use crate::source::types::Type;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PointerUse {
    /// It is subscripted or moved, so it points to more than one thing.
    pub indexed: bool,
    /// It is cast, so it may point to something larger than its type.
    pub recast: bool,
    /// The spelling and the size of each struct that it is cast to.
    pub cast_to: BTreeMap<String, u64>,
    pub read: bool,
    /// On some path a part is read before it is written. A store to one element is trusted to fill its array, and a
    /// callee to write all that it may.
    pub reads_first: bool,
    /// The same with nothing taken on trust. If this is false, what the caller left there cannot matter.
    pub may_read_first: bool,
    /// What it points to, or what a pointer in there points to.
    pub written: bool,
    pub written_whole: bool,
    pub fields_written: BTreeSet<String>,
    /// The parameters that are in the values which are stored straight into its fields.
    pub stored_parameters: BTreeSet<usize>,
    /// It is kept somewhere, or given to a function that we cannot see.
    pub escapes: bool,
    /// The planner sets this: it is kept, where something may write through it.
    pub written_later: bool,
    pub returned: bool,
    /// The function itself tests it for NULL, outside any assert.
    pub null_tested: bool,
    /// A copy of it is tested for NULL, as in a walk along a list.
    pub alias_null_tested: bool,
    /// An element is tested for zero, as a terminator is.
    pub zero_tested: bool,
    /// The C library reads it as a string.
    pub as_string: bool,
    pub as_path: bool,
    pub freed: bool,
    pub frees_field: bool,
    /// The parts that may be read first, each with whether it counts for `reads_first`.
    pub(super) first_reads: BTreeMap<Part, bool>,
    /// What every path that returns has written.
    pub(super) always_written: Vec<Bits>,
}

/// Some of what a pointer points to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    pub bits: Bits,
    /// Otherwise it is somewhere within `bits`.
    pub is_exact: bool,
    /// The outermost one.
    pub field: Option<String>,
}

impl Part {
    pub const START: Self = Self { bits: Bits::ALL, is_exact: true, field: None };
    pub const ANYWHERE: Self = Self { bits: Bits::ALL, is_exact: false, field: None };

    /// After pointer arithmetic, which stays inside a field.
    pub fn moved(&self) -> Self {
        Self {
            bits: if self.field.is_some() { self.bits } else { Bits::ALL },
            is_exact: false,
            field: self.field.clone(),
        }
    }

    /// `inner` is counted from the start of this.
    pub fn narrowed(&self, inner: &Self) -> Self {
        let field = self.field.clone().or_else(|| inner.field.clone());
        match self.is_exact && inner.bits != Bits::ALL {
            true => Self { bits: inner.bits.after(self.bits.start), is_exact: inner.is_exact, field },
            false => Self { field, ..self.moved() },
        }
    }
}

impl PointerUse {
    /// The size of the largest struct that it is cast to.
    pub fn largest_struct(&self) -> u64 {
        self.cast_to.values().copied().max().unwrap_or(0)
    }

    /// For a pointer of this type whose uses cannot be followed.
    pub fn unfollowed(of_type: &Type) -> Self {
        let is_record = of_type.pointee().is_some_and(|pointee| pointee.record_key().is_some());
        Self { escapes: true, indexed: !is_record, ..Self::reading(true) }
    }

    /// The same for a field. One that points to a struct may be the end of a list.
    pub fn of_field(of_type: &Type) -> Self {
        let usage = Self::unfollowed(of_type);
        Self { null_tested: !usage.indexed, ..usage }
    }

    /// By the letter that the table of the C library has for an argument.
    pub(super) fn of_role(role: u8) -> Self {
        Self {
            indexed: !b"f-".contains(&role),
            written: b"wau".contains(&role),
            written_whole: role == b'w',
            as_string: b"sap".contains(&role),
            zero_tested: role == b'n',
            freed: role == b'f',
            as_path: role == b'p',
            ..Self::reading(b"snrapu".contains(&role))
        }
    }

    fn reading(read: bool) -> Self {
        let first_reads = read.then_some((Part::ANYWHERE, true)).into_iter().collect();
        Self { read, reads_first: read, may_read_first: read, first_reads, ..Self::default() }
    }
}
