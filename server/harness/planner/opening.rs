//! Reads a plan's shapes without their caps. What has no form there may be anything.

use super::Library;
use super::handles::{Handle, handle_of};
use crate::harness::opening::{self, Count, Handed, Holds, Input, Integer, Member, Part, Truths};
use crate::harness::plan::{self, Call, Object, Opened, Shape, Slot, length_of_null};
use crate::harness::supplied::is_buffer_with_length;
use crate::harness::tape::Kind;
use crate::source::amount::Amount;
use crate::source::types::{Field, NumberClass, Qualifier, Record, Signature, Type};

const MOST_PARTS: usize = 48;
/// How many pointers an invariant follows.
const DEEPEST: usize = 2;
const MOST_NESTING: usize = 8;
const MOST_FIELDS: usize = 200;

/// The parts of a call that are being read.
struct Reader<'a, 'b> {
    library: &'b Library<'a>,
    function: &'b str,
    /// The entry's plan lists its own.
    is_entry: bool,
    assumptions: Vec<String>,
}

fn integer(of_type: &Type) -> Option<Integer> {
    let number = of_type.number().filter(|number| number.class != NumberClass::Float && number.bytes <= 8)?;
    Some(Integer { bits: number.bytes as u32 * 8, is_signed: number.class == NumberClass::Signed })
}

fn is_truth(of_type: &Type) -> bool {
    match of_type.bare() {
        Type::Array(element, _) => is_truth(element),
        other => other.number().is_some_and(|number| number.class == NumberClass::Bool),
    }
}

fn handed(signature: &Signature) -> Vec<Handed> {
    let one = |(at, of_type): (usize, &Type)| Handed {
        is_written: of_type.pointee().is_some_and(|to| !to.is_const()),
        has_length: is_buffer_with_length(signature, at),
        bytes: of_type.pointee().filter(|to| !to.is_byte()).and_then(Type::number).map_or(0, |it| it.bytes),
    };
    signature.parameters.iter().enumerate().map(one).collect()
}

impl<'a> Library<'a> {
    pub(super) fn bytes_of(&self, of_type: &Type) -> Option<u64> {
        of_type.size(&self.source.typed.records, self.source.typed.pointer_bytes)
    }

    fn struct_of(&self, of_type: &Type) -> Option<&'a Record> {
        self.source.typed.records.get(&of_type.record_key()?).filter(|record| !record.is_union)
    }

    /// `None` if it has no `_Bool`, but for those in unions and in arrays of structs within its elements.
    fn truths(&self, of_type: &Type) -> Option<Truths> {
        let mut element = of_type;
        while let Type::Array(inner, _) = element.bare() {
            element = inner;
        }
        let (mut pending, mut offsets) = (vec![(0, element)], Vec::new());
        for _ in 0..MOST_FIELDS {
            let Some((start, next)) = pending.pop() else { break };
            offsets.extend(is_truth(next).then(|| start..start + self.bytes_of(next).unwrap_or(0)));
            let fields = self.struct_of(next).into_iter().flat_map(|record| &record.fields);
            pending.extend(fields.filter(|it| it.bits.is_none()).map(|it| (start + it.offset, &it.of_type)));
        }
        offsets.retain(|it| !it.is_empty());
        Some(Truths { bytes: self.bytes_of(of_type)?, element_bytes: self.bytes_of(element)?, offsets })
            .filter(|it| !it.offsets.is_empty())
    }

    /// Any value of the type in which each `_Bool` is 0 or 1.
    fn valid(&self, of_type: &Type, nesting: usize) -> Input {
        match self.struct_of(of_type).filter(|_| nesting < MOST_NESTING) {
            Some(record) => {
                let members = record.fields.iter().filter(|field| field.bits.is_none()).map(|field| Member {
                    name: field.name.clone(),
                    offset: field.offset,
                    input: self.valid(&field.of_type, nesting + 1),
                });
                let members: Vec<_> =
                    members.filter(|it| !matches!(it.input, Input::Any)).take(MOST_PARTS).collect();
                if members.is_empty() { Input::Any } else { Input::Struct(members) }
            }
            None => self.truths(of_type).map_or(Input::Any, Input::Truths),
        }
    }

    /// `name` is the object as C. `around` are the structs that pointers have led through.
    pub(super) fn parts(
        &self,
        name: &str,
        of_type: &Type,
        offset: u64,
        around: &[usize],
        parts: &mut Vec<Part>,
    ) {
        let holds = match (of_type.bare(), integer(of_type)) {
            _ if of_type.is(Qualifier::Volatile) || parts.len() >= MOST_PARTS || name.len() > 200 => return,
            (Type::Array(..), _) if let Some(truths) = self.truths(of_type) => Holds::Truths(truths),
            (_, Some(integer)) => Holds::Integer(integer),
            (Type::Array(element, Some(length @ 1..)), _) if element.is_char() => Holds::Characters(*length),
            (Type::Pointer(to), _) if let Some(signature) = to.signature() => {
                Holds::Function(handed(signature))
            }
            (Type::Pointer(to), _) => {
                let mut inner = Vec::new();
                if let Some(key) =
                    to.record_key().filter(|key| !around.contains(key) && around.len() < DEEPEST)
                {
                    self.parts(&format!("*{name}"), to, 0, &[around, &[key]].concat(), &mut inner);
                }
                let element_bytes = self.bytes_of(to).unwrap_or(1).max(1);
                let whole = |name: &str| {
                    name.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').to_owned()
                };
                let is_alike = |part: &&Part| {
                    matches!(part.holds, Holds::Pointer { element_bytes: its, .. } if its == element_bytes)
                        && whole(&part.name) == whole(name)
                };
                let anchor = parts.iter().find(is_alike).map(|part| part.name.clone());
                Holds::Pointer { element_bytes, is_text: to.is_char(), inner, anchor }
            }
            _ => {
                let fields = self.struct_of(of_type).into_iter().flat_map(|record| &record.fields);
                fields.for_each(|field| self.parts_of_field(name, field, offset, around, parts));
                return;
            }
        };
        parts.push(Part { name: name.to_owned(), offset, holds });
    }

    pub(super) fn parts_of_field(
        &self,
        whole: &str,
        field: &Field,
        offset: u64,
        around: &[usize],
        parts: &mut Vec<Part>,
    ) {
        let name = match whole.strip_prefix('*') {
            _ if field.bits.is_some() => return,
            _ if field.name.is_empty() => whole.to_owned(),
            Some(pointer) => format!("{pointer}->{}", field.name),
            None => format!("{whole}.{}", field.name),
        };
        self.parts(&name, &field.of_type, offset + field.offset, around, parts);
    }

    /// `objects` are those that its arguments may name.
    pub(super) fn opened(&self, call: &Call, objects: &[Object], is_entry: bool) -> Option<opening::Call> {
        let mut reader =
            Reader { library: self, function: &call.function, is_entry, assumptions: Vec::new() };
        let mut arguments = reader.members(&call.arguments, &vec![0; call.arguments.len()]);
        let function = self.graph.function(self.graph.find(&call.function)?)?;
        for (position, (slot, member)) in call.arguments.iter().zip(&mut arguments).enumerate() {
            let Shape::Named(name) = slot.shape.without_null() else { continue };
            let Some(object) = objects.iter().find(|it| it.name == name.trim_start_matches(['&', '*']))
            else {
                continue;
            };
            let is_freed = self.pointer_use(function, position).freed;
            member.input = reader.object(&slot.name, &slot.of_type, is_freed);
            // A list that starts empty starts as NULL.
            let may_be_empty = object.constructors.is_none() && !object.on_heap && *name == object.name;
            if matches!(slot.shape, Shape::Nullable(..)) || may_be_empty && !call.needs.contains(name) {
                member.input = Input::Nullable(member.input.clone().into(), None);
            }
        }
        let result_is = call.must_be.as_deref().and_then(|condition| {
            let (sign, value) = condition.split_once(' ')?;
            let value = value.trim_matches(['(', ')']);
            let enumerator = || Some(self.source.typed.enumerators.iter().find(|(name, _)| name == value)?.1);
            let value = value.parse().ok().or_else(enumerator)?;
            let most = if sign == ">=" { u64::MAX.into() } else { value };
            ["==", "!=", ">="].contains(&sign).then_some((sign != "!=", value, most))
        });
        if let Some(condition) =
            call.must_be.as_ref().filter(|_| result_is.is_some() && call.assigned_to.is_none())
        {
            reader.assumptions.push(format!(
                "the result of {} was {}",
                call.function,
                condition.replace(['(', ')'], "")
            ));
        }
        let (function, assumptions) = (call.function.clone(), reader.assumptions);
        call.format.is_none().then_some(opening::Call { function, arguments, result_is, assumptions })
    }
}

impl Reader<'_, '_> {
    fn assume(&mut self, assumption: String) {
        self.assumptions.extend(self.is_entry.then_some(assumption));
    }

    fn note_freed(&mut self, name: &str, is_freed: bool) -> bool {
        is_freed.then(|| self.assume(format!("{name} is a block from malloc")));
        is_freed
    }

    fn object(&mut self, name: &str, of_type: &Type, is_freed: bool) -> Input {
        let (Some((Handle::Record(key), depth)), Some(pointee)) = (handle_of(of_type), of_type.pointee())
        else {
            return self.library.valid(of_type, 0);
        };
        self.assume(format!("{name} points to one `{}`", pointee.writable().declare("")));
        Input::Block(Box::new(opening::Block {
            count: Count::Computed(Amount::constant(1), None),
            element_bytes: self.library.bytes_of(pointee).unwrap_or(0),
            first: self.library.valid(pointee, 0),
            is_terminated: false,
            is_freed: self.note_freed(name, is_freed),
            life: (depth == 1).then_some(key),
        }))
    }

    fn members(&mut self, slots: &[Slot], offsets: &[u64]) -> Vec<Member> {
        let member = |(index, (slot, &offset)): (usize, (&Slot, &u64))| {
            let input = match self.input(&slot.name, &slot.of_type, &slot.shape) {
                Input::Nullable(inner, _) => Input::Nullable(inner, length_of_null(slots, index)),
                other => other,
            };
            Member { name: slot.name.clone(), offset, input }
        };
        slots.iter().zip(offsets).enumerate().map(member).collect()
    }

    fn input(&mut self, name: &str, of_type: &Type, shape: &Shape) -> Input {
        match shape {
            Shape::Scalar(scalar) if let Some((number, integer)) = of_type.number().zip(integer(of_type)) => {
                let allowed = match scalar.kind {
                    Kind::Bool => return self.library.valid(of_type, 0),
                    Kind::Length if scalar.least > 0 && !self.is_entry => {
                        self.assumptions.push(format!(
                            "{} was given a {name} of at least {}",
                            self.function, scalar.least
                        ));
                        vec![(scalar.least.into(), u64::MAX.into())]
                    }
                    // The plan lists either of these.
                    Kind::Choice
                        if scalar.of_type.number() == Some(number) && !number.enumerators.is_empty() =>
                    {
                        let value = |&(_, value): &(String, i128)| {
                            let value =
                                if integer.is_signed { value } else { value & ((1 << integer.bits) - 1) };
                            (value, value)
                        };
                        number.enumerators.iter().map(value).collect()
                    }
                    Kind::Choice if scalar.of_type.is_count() && !number.enumerators.is_empty() => {
                        vec![(0, scalar.most.into())]
                    }
                    _ => vec![(i64::MIN.into(), u64::MAX.into())],
                };
                Input::Integer(integer, allowed)
            }
            Shape::Nullable(_, inner) => Input::Nullable(self.input(name, of_type, inner).into(), None),
            Shape::Text(text) => Input::Text { is_freed: self.note_freed(name, text.freed), longest: None },
            Shape::Callback(..) if let Some(signature) = of_type.pointee().and_then(Type::signature) => {
                Input::Callback(handed(signature))
            }
            Shape::Struct(slots) if let Some(record) = self.library.struct_of(of_type) => {
                let mut members =
                    self.members(slots, &Vec::from_iter(record.fields.iter().map(|it| it.offset)));
                for (member, field) in members.iter_mut().zip(&record.fields) {
                    field.bits.is_some().then(|| member.input = Input::Any);
                }
                Input::Struct(members)
            }
            Shape::Block(block) => self.block(name, block),
            Shape::Opened(Opened::Stream, _) => {
                self.assume(format!("{name} is an open stream"));
                Input::Stream
            }
            Shape::Named(_) if of_type.pointee().is_some() => Input::Any,
            _ => self.library.valid(of_type, 0),
        }
    }

    fn block(&mut self, name: &str, block: &plan::Block) -> Input {
        let is_read_text = block.element_type.is_char() && !matches!(*block.element, Shape::Zero);
        if is_read_text && matches!(block.count, plan::Count::Guessed { .. }) && self.is_entry {
            self.assume(format!("{name} is a string"));
            return Input::Text { is_freed: self.note_freed(name, block.freed), longest: None };
        }
        let count = match block.count {
            plan::Count::Fixed(count) => Count::Computed(Amount::constant(count as i64), None),
            plan::Count::Sibling(at) | plan::Count::BehindSibling(at) => {
                Count::Computed(Amount::parameter(at), None)
            }
            plan::Count::Computed { amount, least } => Count::Computed(amount, Some(least)),
            plan::Count::Guessed { .. } if block.element_type.record_key().is_some() => {
                self.assume(format!("{name} points to at least one `{}`", block.element_type.declare("")));
                Count::AtLeast(1)
            }
            plan::Count::Guessed { .. } | plan::Count::Drawn { .. } => Count::AtLeast(0),
        };
        let is_one = block.count == plan::Count::Fixed(1);
        Input::Block(Box::new(opening::Block {
            count,
            element_bytes: self.library.bytes_of(&block.element_type).unwrap_or(0),
            first: match is_one {
                true => self.input(&format!("*{name}"), &block.element_type, &block.element),
                false => {
                    let of_each = self.library.truths(&block.element_type);
                    of_each.map_or(Input::Any, |it| Input::Truths(Truths { bytes: i64::MAX as u64, ..it }))
                }
            },
            is_terminated: block.terminated && block.element_type.is_byte(),
            is_freed: self.note_freed(name, block.freed),
            life: None,
        }))
    }
}
