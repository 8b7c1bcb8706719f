//! How a unit's input is built. `emit` writes a plan as the harness, and `decode` reads a tape against it.

use std::ops::Range;

use serde::Serialize;

use super::guess::Guess;
use super::sites::Scalar;
use super::supplied::Definition;
use crate::source::amount::Amount;
use crate::source::types::Type;

/// The caps where the code names no larger size.
pub const LONGEST: u32 = 300;
pub const MOST_CALLS: u32 = 24;
pub const GUESSED_BYTES: u64 = 4096;

/// It is serialised for the cache's key, without the numbering that depends on the other units.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// Buffers that every call shares.
    pub shared: Vec<Slot>,
    pub standard_input: Option<Text>,
    pub world: Option<World>,
    pub objects: Vec<Object>,
    /// Calls that come first, once each, to set up globals.
    pub set_up: Vec<Call>,
    /// The public calls that may come before the entry. The draw picks one, or 0 for the entry.
    pub steps: Option<(Scalar, Vec<Call>)>,
    pub most_calls: u32,
    /// The sizes that the code names, in rising order. Faults lie at lengths and numbers of calls near them.
    pub sizes: Vec<u32>,
    pub entry: Call,
    pub guesses: Vec<Guess>,
    /// With none, no leak is looked for.
    pub ownership: Option<Ownership>,
}

/// Which lost blocks are the entry's leaks.
#[derive(Clone, Debug, Serialize)]
pub struct Ownership {
    /// Those that earlier calls allocated count too.
    pub answers_for_earlier_blocks: bool,
    pub teardown: Option<Teardown>,
}

/// The end of an object's life, after which what it pointed to is lost.
#[derive(Clone, Debug, Serialize)]
pub struct Teardown {
    pub object: String,
    pub is_pointer: bool,
    /// What is called after the entry. `None` when the entry itself tears it down.
    pub function: Option<String>,
}

impl Teardown {
    /// The C statement that calls it.
    pub fn call(&self) -> Option<String> {
        let (function, object) = (self.function.as_ref()?, &self.object);
        Some(if self.is_pointer {
            format!("if ({object}) {function}({object});")
        } else {
            format!("{function}(&{object});")
        })
    }
}

/// What the runtime needs to draw files, variables and times when the code asks for them.
#[derive(Clone, Debug, Serialize)]
pub struct World {
    /// For an event, a length, a byte and a time.
    #[serde(skip)]
    pub sites: Range<u32>,
    pub longest: u32,
    /// Otherwise those that the caller opened are pipes or sockets.
    pub descriptors_are_files: bool,
}

/// A value that only its own type's functions may make and change.
#[derive(Clone, Debug, Serialize)]
pub struct Object {
    pub name: String,
    pub of_type: Type,
    /// The variable points to a zeroed heap block, for a constructor to fill in.
    pub on_heap: bool,
    /// A constructor reads it, so its callers must have zeroed it.
    pub needs_zeros: bool,
    /// The draw picks one. With none, the object starts zeroed.
    pub constructors: Option<(Scalar, Vec<Call>)>,
    /// Then one call of each of these follows.
    pub set_up: Vec<(Scalar, Vec<Call>)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Call {
    pub function: String,
    pub arguments: Vec<Slot>,
    /// The variable that takes its result.
    pub assigned_to: Option<String>,
    /// What its result must be for the run to go on, such as `!= 0`.
    pub must_be: Option<String>,
    /// Objects that must not be NULL for this call.
    pub needs: Vec<String>,
    pub assigned: Vec<Assigned>,
    /// For a function like `printf`. It is the last of `arguments`, and its own arguments follow.
    pub format: Option<Format>,
    pub marks: Vec<Mark>,
    /// Objects that are made anew for each such call, which may keep them.
    pub fresh: Vec<Object>,
    /// The positions of a number among the arguments, and of the one that it may not exceed.
    pub within: Vec<(usize, usize)>,
}

/// A guess that a run rests on from an earlier call on.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    /// If there are any, only when the call's result passes one of these tests, such as `< 0`.
    pub results: Vec<String>,
    pub tag: usize,
}

/// One conversion between two texts, in which a drawn `%` becomes `a`.
#[derive(Clone, Debug, Serialize)]
pub struct Format {
    pub choice: Scalar,
    pub conversions: Vec<Conversion>,
    pub before: Text,
    pub after: Text,
    /// For a function that takes a `va_list`: the variadic one that calls it, and its name in the harness.
    #[serde(skip)]
    pub through: Option<(String, Definition)>,
}

/// The conversions that take the same arguments.
#[derive(Clone, Debug, Serialize)]
pub struct Conversion {
    pub choice: Scalar,
    pub spellings: Vec<String>,
    pub arguments: Vec<Slot>,
}

/// Fields of an object that the caller sets before a call.
#[derive(Clone, Debug, Serialize)]
pub struct Assigned {
    /// What stands before a field's name, such as `stream->`.
    pub object: String,
    pub fields: Vec<Slot>,
}

/// A parameter, a field or a shared variable.
#[derive(Clone, Debug, Serialize)]
pub struct Slot {
    pub name: String,
    pub of_type: Type,
    pub shape: Shape,
}

#[derive(Clone, Debug, Serialize)]
pub enum Shape {
    Zero,
    Scalar(Scalar),
    Array(Box<Shape>, Type, u64),
    Struct(Vec<Slot>),
    Block(Block),
    Flexible(Box<Flexible>),
    Text(Text),
    /// With the bytes that it gives, if the code reads any.
    Opened(Opened, Option<Text>),
    /// The registers of a device. The draw picks its address, and a proof takes any object.
    Device(Scalar, Vec<u64>),
    /// Its name in the harness, and its definition.
    Callback(#[serde(skip)] String, Definition),
    /// An expression over the plan's own variables, such as `&queue`.
    Named(String),
    /// Just past the last element of this other slot, whose count is [`Count::Drawn`].
    End(usize),
    /// NULL when the draw gives 1.
    Nullable(Scalar, Box<Shape>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Opened {
    Stream,
    Descriptor,
}

#[derive(Clone, Debug, Serialize)]
pub struct Block {
    pub element_type: Type,
    pub element: Box<Shape>,
    pub count: Count,
    /// A NULL follows the last element, as in `argv`.
    pub terminated: bool,
    /// The code may free it.
    pub freed: bool,
    /// What the runtime tells replay about it. See [`super::guess`].
    pub tag: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Count {
    Fixed(u64),
    /// The value of this other slot.
    Sibling(usize),
    /// What this other slot points to.
    BehindSibling(usize),
    /// A length of its own.
    Drawn {
        #[serde(skip)]
        site: u32,
        most: u32,
    },
    /// What a contract computes from other slots.
    Computed {
        amount: Amount,
        least: u64,
    },
    /// Nothing says how many. There is room for `total`, and the first few are drawn.
    Guessed {
        drawn: u64,
        total: u64,
    },
}

/// A struct on the heap that ends in as many elements as one of its fields says.
#[derive(Clone, Debug, Serialize)]
pub struct Flexible {
    pub of_type: Type,
    pub count: Scalar,
    /// Its other fields.
    pub head: Shape,
    pub counter: String,
    pub array: String,
    pub offset: u64,
    pub element_type: Type,
    pub element: Shape,
    pub tag: Option<usize>,
}

/// What a contract says of a block's elements at the indices `from..to`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bound {
    pub from: Amount,
    pub to: Amount,
    pub limit: Amount,
    pub is_upper: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Text {
    pub length: Scalar,
    pub byte: Scalar,
    /// It sits in a large buffer, since the code may make it longer.
    pub has_room: bool,
    pub freed: bool,
    pub tag: Option<usize>,
}

impl Object {
    /// Whether it is a struct of the caller's that a constructor fills in.
    pub fn is_filled_in(&self) -> bool {
        let fills = |(_, calls): &(Scalar, Vec<Call>)| calls.iter().all(|call| call.assigned_to.is_none());
        self.of_type.record_key().is_some()
            && !self.needs_zeros
            && self.constructors.as_ref().is_some_and(fills)
    }
}

impl Plan {
    /// Every call that the harness may make.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let fresh = self.steps.iter().flat_map(|(_, calls)| calls).flat_map(|call| &call.fresh);
        let choices = self
            .objects
            .iter()
            .chain(fresh)
            .flat_map(|object| object.constructors.iter().chain(&object.set_up));
        self.set_up.iter().chain(choices.chain(&self.steps).flat_map(|(_, calls)| calls)).chain([&self.entry])
    }
}

impl Block {
    pub fn one(element_type: Type, element: Shape) -> Self {
        let (element, count) = (element.into(), Count::Fixed(1));
        Self { element_type, element, count, terminated: false, freed: false, tag: None }
    }
}

impl Shape {
    pub fn without_null(&self) -> &Shape {
        match self {
            Self::Nullable(_, inner) => inner,
            _ => self,
        }
    }

    pub fn without_null_mut(&mut self) -> &mut Shape {
        match self {
            Self::Nullable(_, inner) => inner,
            _ => self,
        }
    }

    /// Where it draws its numbers and bytes.
    pub fn sites(&self) -> Vec<u32> {
        match self {
            Self::Zero | Self::Callback(..) | Self::Named(_) | Self::End(_) | Self::Opened(_, None) => {
                Vec::new()
            }
            Self::Scalar(scalar) | Self::Device(scalar, _) => vec![scalar.site],
            Self::Flexible(it) => [vec![it.count.site], it.head.sites(), it.element.sites()].concat(),
            Self::Text(text) | Self::Opened(_, Some(text)) => vec![text.length.site, text.byte.site],
            Self::Array(inner, ..) | Self::Block(Block { element: inner, .. }) | Self::Nullable(_, inner) => {
                inner.sites()
            }
            Self::Struct(fields) => fields.iter().flat_map(|field| field.shape.sites()).collect(),
        }
    }

    /// The other slots that must be drawn before this one.
    fn needed_slots(&self) -> Vec<usize> {
        let Self::Block(block) = self.without_null() else { return Vec::new() };
        let mut amounts = Vec::new();
        if let Count::Computed { amount, .. } = block.count {
            amounts.push(amount);
        }
        if let Self::Scalar(scalar) = &*block.element {
            amounts.extend(scalar.bounds.iter().flat_map(|bound| [bound.from, bound.to, bound.limit]));
        }
        self.length_slot().into_iter().chain(amounts.into_iter().flat_map(Amount::parameters)).collect()
    }

    /// The other slot that holds this one's length.
    pub fn length_slot(&self) -> Option<usize> {
        match self.without_null() {
            Self::Block(Block { count: Count::Sibling(index) | Count::BehindSibling(index), .. }) => {
                Some(*index)
            }
            _ => None,
        }
    }
}

/// The length that is 0 when this slot is NULL: a number that is the length of nothing else.
pub fn length_of_null(slots: &[Slot], index: usize) -> Option<usize> {
    let length =
        slots[index].shape.length_slot().filter(|_| matches!(slots[index].shape, Shape::Nullable(..)))?;
    let sharers = slots.iter().filter(|slot| slot.shape.needed_slots().contains(&length)).count();
    (sharers == 1 && matches!(slots[length].shape, Shape::Scalar(_))).then_some(length)
}

/// The order in which slots are drawn: as declared, but with each length just before its buffer.
pub fn drawing_order(slots: &[Slot]) -> Vec<usize> {
    let lengths: Vec<usize> = slots.iter().flat_map(|slot| slot.shape.needed_slots()).collect();
    let mut order = Vec::new();
    for (index, slot) in slots.iter().enumerate().filter(|(index, _)| !lengths.contains(index)) {
        for needed in slot.shape.needed_slots() {
            order.extend((!order.contains(&needed)).then_some(needed));
        }
        order.push(index);
    }
    order
}
