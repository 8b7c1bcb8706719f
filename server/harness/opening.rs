//! A unit's legal inputs with no cap, for a proof: buffers of every length, and any number of earlier calls.

use std::ops::Range;

use serde::Serialize;

use crate::source::amount::Amount;

#[derive(Clone, Debug, Serialize)]
pub struct Opening {
    pub entry: Call,
    /// Of the entry's objects.
    pub lives: Vec<Life>,
    pub module: Module,
    /// Those that are worth a proof of their own, which then stands for their bodies. Callees come before callers.
    pub callees: Vec<Call>,
    /// With its calls inlined, it is likely too much for a proof.
    pub is_large: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Call {
    pub function: String,
    pub arguments: Vec<Member>,
    /// The run goes on only if the result is in this range, or with `false`, only if it is not.
    pub result_is: Option<(bool, i128, i128)>,
    /// What a result does not list by itself.
    pub assumptions: Vec<String>,
}

/// A parameter or a field.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub input: Input,
}

#[derive(Clone, Debug, Serialize)]
pub enum Input {
    /// Any bits. As a pointer, it need not be valid.
    Any,
    /// A value in one of these ranges, each with its last.
    Integer(Integer, Vec<(i128, i128)>),
    Struct(Vec<Member>),
    Truths(Truths),
    /// An open `FILE`.
    Stream,
    /// With the position of the length that is then 0.
    Nullable(Box<Input>, Option<usize>),
    Block(Box<Block>),
    Text {
        is_freed: bool,
        /// The most characters, if there is a limit.
        longest: Option<u64>,
    },
    Callback(Vec<Handed>),
}

/// An array, or one element, whose `_Bool`s hold 0 or 1. The rest may hold anything.
#[derive(Clone, Debug, Serialize)]
pub struct Truths {
    pub bytes: u64,
    pub element_bytes: u64,
    /// Within each element.
    pub offsets: Vec<Range<u64>>,
}

/// What a function of the caller's may do with one of its arguments, unless that is NULL.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Handed {
    pub is_written: bool,
    /// It uses as many bytes there as the next argument says, or else this many.
    pub has_length: bool,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

/// An object of its own, which no other input points into.
#[derive(Clone, Debug, Serialize)]
pub struct Block {
    pub count: Count,
    pub element_bytes: u64,
    /// What is known of the first element, or with [`Input::Truths`], of each.
    pub first: Input,
    pub is_terminated: bool,
    pub is_freed: bool,
    /// The key of its struct, if only that type's functions may change it.
    #[serde(skip)]
    pub life: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Count {
    /// Over the numbers of its siblings, or those that they point to, and at least this.
    Computed(Amount, Option<u64>),
    AtLeast(u64),
}

/// How the objects of one type are made and changed.
#[derive(Clone, Debug, Serialize)]
pub struct Life {
    #[serde(skip)]
    pub key: usize,
    pub name: String,
    pub bytes: u64,
    pub parts: Vec<Part>,
    /// No constructor need be called.
    pub starts_as_zero: bool,
    pub constructors: Vec<(Call, Made)>,
    pub methods: Vec<Call>,
}

/// Where a constructor leaves its object.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Made {
    /// It returns the object, or a pointer to it.
    Returned,
    /// This argument points to it.
    At(usize),
    /// This argument points to a pointer to it.
    Behind(usize),
}

/// The statics that the entry uses, and the functions that may change them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Module {
    pub variables: Vec<(String, Vec<Part>)>,
    /// These are called first, in order.
    pub set_up: Vec<Call>,
    pub writers: Vec<Call>,
}

/// Something in an object that an invariant may speak of.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// As C, such as `ring->head`.
    pub name: String,
    pub offset: u64,
    pub holds: Holds,
}

#[derive(Clone, Debug, Serialize)]
pub enum Holds {
    Integer(Integer),
    /// An array of this many, which may hold a string.
    Characters(u64),
    Truths(Truths),
    Pointer {
        element_bytes: u64,
        is_text: bool,
        /// The parts of what it points to.
        inner: Vec<Part>,
        /// The name of an earlier pointer, whose block this one may point into, as a cursor or an end does.
        anchor: Option<String>,
    },
    Function(Vec<Handed>),
}

impl Input {
    /// Or a pointer to one. Either may be a sibling's length.
    pub fn is_number(&self) -> bool {
        matches!(if let Self::Block(block) = self { &block.first } else { self }, Self::Integer(..))
    }
}

impl Block {
    /// Of elements, where no sibling decides their number.
    pub fn fewest(&self) -> u64 {
        if let Count::AtLeast(least) = self.count { least } else { 0 }
    }
}

impl Opening {
    /// With any objects and any statics.
    pub fn of(entry: Call) -> Self {
        Self { entry, lives: Vec::new(), module: Module::default(), callees: Vec::new(), is_large: false }
    }

    /// Those that may come before the entry.
    pub fn earlier_calls(&self) -> impl Iterator<Item = &Call> {
        let of_objects =
            self.lives.iter().flat_map(|it| it.constructors.iter().map(|it| &it.0).chain(&it.methods));
        of_objects.chain(&self.module.set_up).chain(&self.module.writers)
    }
}
