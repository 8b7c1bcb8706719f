//! Shapes one value: a number, a struct, or what a pointer points to.

use std::collections::HashSet;

use super::formats::is_va_list;
use super::lengths::{Member, words};
use super::{Planner, Refusal, counted};
use crate::harness::CALLBACK;
use crate::harness::guess::{BORROWED, Scope};
use crate::harness::plan::{Block, Count, GUESSED_BYTES, Opened, Shape, Text};
use crate::harness::sites::Role;
use crate::harness::supplied::drawing_function;
use crate::harness::tape::Kind;
use crate::source::summary::PointerUse;
use crate::source::types::{Records, Signature, Type};

/// How many pointers are followed into a struct.
const DEEPEST: usize = 3;
const MOST_NESTING: usize = 256;
const MOST_VALUES: usize = 60_000;
const DRAWN_OF_GUESSED: u64 = 32;
const MOST_DRAWN_ELEMENTS: u64 = 4096;
pub(super) const WRITE_A_DRIVER: &str =
    "Write a driver that builds one: `disprove driver` makes a first draft";

pub(super) fn is_stream(of_type: &Type) -> bool {
    matches!(of_type.pointee().map(Type::bare), Some(Type::Record(_, name)) if name == "struct _IO_FILE")
}

/// Whether a callback looks as if it only computes a number from its arguments, as a hash or a comparison does.
fn is_mapping(name: &str, signature: &Signature) -> bool {
    const SOURCES: [&str; 10] =
        ["read", "get", "recv", "receive", "next", "poll", "rand", "time", "input", "sample"];
    let is_context = |of_type: &Type| of_type.pointee().is_some_and(|to| to.is_void() && !to.is_const());
    let mut data = signature.parameters.iter().filter(|of_type| !is_context(of_type)).peekable();
    signature.result.number().is_some()
        && data.peek().is_some()
        && data.all(|of_type| of_type.pointee().is_none_or(Type::is_const))
        && !words(name).iter().any(|word| SOURCES.iter().any(|source| word.starts_with(source)))
}

/// Whether a callback is handed a buffer to read, by its own name or else by that of the function.
fn is_sink(name: &str, function: &str) -> bool {
    const SINKS: [&str; 9] = ["write", "save", "send", "put", "dump", "print", "emit", "flush", "out"];
    const SOURCES: [&str; 8] = ["read", "load", "recv", "receive", "get", "fill", "input", "rand"];
    let direction = |name: &str| {
        let has =
            |starts: &[&str]| words(name).iter().any(|word| starts.iter().any(|it| word.starts_with(it)));
        (has(&SINKS) || has(&SOURCES)).then(|| !has(&SOURCES))
    };
    direction(name).or_else(|| direction(function)).unwrap_or(false)
}

/// Whether every value of the type can be drawn, with nothing made up or left zero.
fn is_only_numbers(of_type: &Type, records: &Records) -> bool {
    let (mut pending, mut seen) = (vec![of_type], HashSet::new());
    while let Some(next) = pending.pop() {
        match next.bare() {
            Type::Number(_) => {}
            Type::Array(element, Some(1..)) => pending.push(element),
            Type::Record(key, _) if !records[key].is_union => {
                pending.extend(
                    records[key].fields.iter().filter(|_| !seen.contains(key)).map(|field| &field.of_type),
                );
                seen.insert(key);
            }
            _ => return false,
        }
    }
    true
}

impl Planner<'_, '_> {
    /// Any value of a type, when nothing is known of its use.
    pub(super) fn value(
        &mut self,
        name: &str,
        of_type: &Type,
        role: Role,
        depth: usize,
    ) -> Result<Shape, Refusal> {
        if self.nesting >= MOST_NESTING {
            return Err(format!(
                "takes a type that is nested over the limit of {MOST_NESTING} levels. {WRITE_A_DRIVER}"
            ));
        }
        if self.values >= MOST_VALUES {
            return Err(format!("takes a type with over {MOST_VALUES} fields in all. {WRITE_A_DRIVER}"));
        }
        self.values += 1;
        self.nesting += 1;
        let shape = self.by_type(name, of_type, role, depth);
        self.nesting -= 1;
        shape
    }

    fn by_type(&mut self, name: &str, of_type: &Type, role: Role, depth: usize) -> Result<Shape, Refusal> {
        match of_type.bare() {
            Type::Number(number) => {
                if !number.enumerators.is_empty() {
                    self.assume(format!("{name} is a declared value of its enum"));
                } else if number.bytes > 8 {
                    self.cap(format!("{name} has 64 bits of precision"));
                }
                Ok(Shape::Scalar(self.sites.number(role, name, of_type, number)))
            }
            Type::Array(element, Some(count)) => {
                if *count > MOST_DRAWN_ELEMENTS {
                    self.cap(format!("{name} is zero after its first {MOST_DRAWN_ELEMENTS} elements"));
                }
                let shape = self.element(name, element, depth)?;
                Ok(Shape::Array(shape.into(), element.writable(), MOST_DRAWN_ELEMENTS.min(*count)))
            }
            Type::Record(key, _) => self.record(name, of_type, *key, depth),
            Type::Pointer(_) => self.pointer(&Self::field(name, of_type), None, false, true, depth),
            _ => Err(format!(
                "takes a `{}`, of which no value can be made up. {WRITE_A_DRIVER}",
                of_type.declare("")
            )),
        }
    }

    pub(super) fn element(&mut self, name: &str, of_type: &Type, depth: usize) -> Result<Shape, Refusal> {
        self.value(name, of_type, if of_type.is_byte() { Role::Byte } else { Role::Raw }, depth)
    }

    /// A field has no one function whose use of it we could follow.
    pub(super) fn field<'m>(name: &'m str, of_type: &'m Type) -> Member<'m> {
        Member {
            name,
            of_type,
            pointer: PointerUse::of_field(of_type).into(),
            number: Default::default(),
            is_taken: false,
        }
    }

    fn record(&mut self, name: &str, of_type: &Type, key: usize, depth: usize) -> Result<Shape, Refusal> {
        let Some(record) =
            self.library.source.typed.records.get(&key).filter(|record| record.bytes.is_some())
        else {
            return Err(format!(
                "takes a `{}`, and nothing here makes one. {WRITE_A_DRIVER}",
                of_type.declare("")
            ));
        };
        let fields =
            &record.fields[..if record.is_union { record.fields.len().min(1) } else { record.fields.len() }];
        if record.is_union {
            self.cap(format!("only the first member of the union {name} is set"));
        }
        // A constructor's options: callbacks, and the pointer that is handed back to them.
        let is_callback = |of_type: &Type| of_type.pointee().is_some_and(|to| to.signature().is_some());
        let is_options =
            !self.under_construction.is_empty() && fields.iter().any(|field| is_callback(&field.of_type));
        let (mut shapes, mut invents_state) = (Vec::new(), false);
        for field in fields {
            let is_option = is_options
                && (is_callback(&field.of_type) || field.of_type.pointee().is_some_and(Type::is_void));
            let is_padding = field.is_padding();
            let is_flexible = matches!(field.of_type.bare(), Type::Array(_, None | Some(0)));
            // The children of a tree's node. Each level would multiply them.
            let has_children = matches!(field.of_type.bare(), Type::Array(element, _)
                if element.innermost().pointee().is_some_and(|to| to.record_key().is_some()));
            let stays_zero = field.of_type.is_const()
                || is_flexible
                || (has_children && depth > 0)
                || field.of_type.pointee().is_some_and(|to| depth >= DEEPEST || !self.can_be_made_up(to));
            if stays_zero {
                self.cap(format!("{name}.{} is zero", field.name));
            }
            let is_pointer = field.of_type.pointee().is_some() && !self.library.is_device(&field.of_type);
            invents_state |= (((is_pointer && !is_option) || is_flexible)
                && counted::counter(fields, field).is_none())
                || has_children
                || record.is_union;
            shapes.push((stays_zero || is_padding).then_some(Shape::Zero));
        }
        let counts = counted::counts(fields, &mut shapes);
        let members: Vec<Member> = fields
            .iter()
            .zip(&shapes)
            .map(|(field, shape)| Member {
                is_taken: shape.is_some() || counted::counter(fields, field).is_some(),
                ..Self::field(&field.name, &field.of_type)
            })
            .collect();
        let slots = self.slots(&members, shapes, counts, depth + 1)?;
        if invents_state {
            let sites = slots.iter().flat_map(|slot| slot.shape.sites());
            self.limitations.made_up_sites.extend(sites.filter(|&site| self.sites.role(site) == Role::Raw));
            self.limitations.invents_state = true;
        }
        self.doubt_beside_count(name, fields, &slots);
        self.doubt_trusted_fields(name, of_type, &slots);
        for slot in slots.iter().filter(|slot| is_options && slot.of_type.pointee().is_none()) {
            self.guess(
                format!("{name}.{} may have this value", slot.name),
                Scope::Values(slot.shape.sites()),
            );
        }
        Ok(Shape::Struct(slots))
    }

    /// Whether a field can point to such a value. Nothing says how long a list of pointers is.
    fn can_be_made_up(&self, of_type: &Type) -> bool {
        let is_sized = of_type.size(&self.library.source.typed.records, 8).is_some();
        of_type.is_void() || of_type.signature().is_some() || (is_sized && of_type.pointee().is_none())
    }

    /// What a pointer points to, or NULL where the code tests for that.
    pub(super) fn pointer(
        &mut self,
        member: &Member<'_>,
        count: Option<Count>,
        is_buffer: bool,
        has_source: bool,
        depth: usize,
    ) -> Result<Shape, Refusal> {
        let Member { name, of_type, pointer: usage, .. } = member;
        let pointee = of_type.pointee().unwrap_or(of_type);
        if is_va_list(of_type) {
            return Err("takes a `va_list`. Check a function that calls it".into());
        }
        // A caller may pass a literal, or another object that is read-only.
        if pointee.is_const()
            && (usage.written || usage.escapes)
            && self.is_entry
            && self.library.sheds_const()
        {
            self.assume(format!("what {name} points to may be written"));
        }
        let is_read_as_string = usage.as_string || (usage.zero_tested && usage.reads_first);
        let is_string = pointee.is_byte() && (is_read_as_string || (pointee.is_char() && pointee.is_const()));
        let shape = if let Some(signature) = pointee.signature() {
            self.callback(name, signature)
        } else if let Some(device) = self.device(name, of_type) {
            device
        } else if is_stream(of_type) {
            self.opened(name, Opened::Stream)
        } else if is_string && count.is_none() && !is_buffer {
            self.assume(format!("{name} is a string"));
            let may_grow = !pointee.is_const() && (usage.written || usage.written_later) && has_source;
            if may_grow {
                self.assume(format!("{name} has room for {GUESSED_BYTES} bytes"));
            }
            let is_borrowed = pointee.is_const() && !usage.freed && self.is_entry && depth == 0;
            Shape::Text(Text {
                tag: is_borrowed.then_some(BORROWED),
                ..self.text(name, may_grow, usage.freed)
            })
        } else {
            self.block(member, pointee, count, depth)?
        };
        Ok(self.nullable(name, usage, shape))
    }

    pub(super) fn nullable(&mut self, name: &str, usage: &PointerUse, shape: Shape) -> Shape {
        self.assume("pointers are valid, and no two point into the same object".into());
        if usage.null_tested {
            return Shape::Nullable(self.sites.choice(name, 1), shape.into());
        }
        self.assume(format!("{name} is not NULL"));
        shape
    }

    fn block(
        &mut self,
        member: &Member<'_>,
        pointee: &Type,
        count: Option<Count>,
        depth: usize,
    ) -> Result<Shape, Refusal> {
        let Member { name, pointer: usage, .. } = member;
        let size = pointee.size(&self.library.source.typed.records, 8);
        let is_untouched = !usage.read && !usage.written;
        let is_opaque = pointee.is_void() || (size.is_none() && is_untouched);
        if size.is_none() && !is_opaque {
            return Err(format!(
                "takes a `{}`, and nothing here makes one. {WRITE_A_DRIVER}",
                member.of_type.declare("")
            ));
        }
        let element_type = if is_opaque { Type::byte() } else { pointee.writable() };
        let holds_pointers = pointee.pointee().is_some();
        if holds_pointers
            && usage.indexed
            && usage.reads_first
            && (count.is_none() || self.is_constructed(pointee))
        {
            return Err(format!(
                "takes a list of pointers in `{name}` that cannot be made up. {WRITE_A_DRIVER}"
            ));
        }
        let is_text = pointee.is_char() && (usage.written || usage.escapes);
        let is_many = is_opaque
            || usage.indexed
            || usage.recast
            || (usage.escapes && pointee.number().is_some())
            || (is_text && !usage.written_whole);
        let is_head =
            pointee.record_key().is_some() && size.is_some_and(|size| size < usage.largest_struct());
        let count = count.unwrap_or_else(|| match is_many {
            true => Count::Guessed {
                drawn: match element_type.number() {
                    Some(_) => DRAWN_OF_GUESSED,
                    None if is_head => 1,
                    None => 4,
                },
                total: (GUESSED_BYTES.max(usage.largest_struct()) / size.unwrap_or(1).max(1)).max(1024),
            },
            false => Count::Fixed(1),
        });
        if count == Count::Fixed(1)
            && let Some(flexible) = self.flexible(member, depth)?
        {
            return Ok(flexible);
        }
        // Zeros could hide a fault from a proof. Where there is none to be had, they only shorten the tape.
        let may_hide_fault = usage.may_read_first && self.is_entry && !matches!(count, Count::Guessed { .. });
        let is_input = usage.reads_first
            || (may_hide_fault && is_only_numbers(&element_type, &self.library.source.typed.records))
            || (usage.read && element_type.number().is_some())
            || (usage.escapes
                && (pointee.is_const() || (pointee.is_byte() && !matches!(count, Count::Guessed { .. }))));
        // Bytes that are drawn would be its pointers.
        let is_hidden_struct =
            is_opaque && usage.largest_struct() > 0 && matches!(count, Count::Guessed { .. });
        if (is_hidden_struct || is_head) && usage.read {
            self.guess(format!("{name} may point to a struct that starts as zero"), Scope::Zeros);
        }
        let element = match count {
            _ if is_hidden_struct => Shape::Zero,
            _ if !is_input || (holds_pointers && usage.zero_tested && !usage.indexed) => {
                if may_hide_fault {
                    self.cap(format!("what {name} points to starts as zero"));
                } else if !is_opaque || !matches!(count, Count::Guessed { .. }) {
                    self.assume(format!("what {name} points to starts as zero"));
                }
                Shape::Zero
            }
            Count::Fixed(1) => self.value(name, &element_type, Role::Raw, depth)?,
            _ => self.element(name, &element_type, depth)?,
        };
        match count {
            Count::Guessed { total, .. } => {
                self.cap(format!("nothing says how long {name} is, so it has {total} elements"))
            }
            Count::Fixed(1) => self.assume(format!("{name} points to one object")),
            Count::Fixed(count) => self.assume(format!("{name} points to {count} elements")),
            _ => {}
        }
        // A constructor that keeps a `str` and its length goes on to treat it as a string.
        let is_kept_string = pointee.is_char()
            && usage.escapes
            && !self.under_construction.is_empty()
            && words(name).iter().any(|word| word.starts_with("str"));
        let terminated =
            is_kept_string || (usage.as_string && pointee.is_const() && matches!(count, Count::Sibling(_)));
        if terminated {
            self.assume(format!("a zero follows the elements of {name}"));
        }
        Ok(Shape::Block(Block {
            element_type,
            element: element.into(),
            count,
            terminated,
            freed: usage.freed,
            tag: None,
        }))
    }

    pub(super) fn text(&mut self, name: &str, has_room: bool, freed: bool) -> Text {
        let longest = self.longest().min(if has_room { GUESSED_BYTES as u32 * 3 / 4 } else { u32::MAX });
        self.cap(format!("{name} has at most {longest} characters"));
        let length = self.sites.add(Role::Structure, name, &Type::Void, Kind::Length, longest);
        let byte = self.sites.add(Role::Byte, name, &Type::byte(), Kind::U8, 0);
        Text { length, byte, has_room, freed, tag: None }
    }

    fn callback(&mut self, name: &str, signature: &Signature) -> Shape {
        // The name tells the signature, so that two tests never give one name two definitions.
        let hash = blake3::hash(signature.declare("", |_| String::new()).as_bytes()).to_hex();
        let for_test = format!("fake_{name}_{}", &hash[..4]);
        let for_harness = format!("{CALLBACK}_{}_{}", self.unit_index, self.callbacks.len());
        let first_site = self.sites.count() as u32;
        let mut definition = drawing_function(
            &for_test,
            &format!("{name}()"),
            signature,
            "",
            !is_sink(name, self.entry),
            self.sites,
            &self.library.source.typed.records,
        );
        if is_mapping(name, signature) {
            let sites = (first_site..self.sites.count() as u32).collect();
            self.guess(
                format!("{name} may give other answers for the same arguments"),
                Scope::Varying(sites),
            );
        }
        definition.name_in_harness(&for_harness);
        let is_plain = |of_type: &Type| is_only_numbers(of_type, &self.library.source.typed.records);
        let takes_pointer = !signature.parameters.iter().all(is_plain);
        if !signature.parameters.iter().all(|of_type| is_plain(of_type.pointee().unwrap_or(of_type))) {
            self.assume(format!("{name} follows no pointer that is stored in what it is handed"));
        }
        if !signature.result.is_void() && signature.result.number().is_none_or(|number| number.bytes > 8)
            || takes_pointer
        {
            self.cap(format!("{name} makes up only some of what a function could return or write"));
        }
        if signature.result.number().is_some_and(|number| !number.enumerators.is_empty()) {
            self.assume(format!("{name} returns a declared value of its enum"));
        }
        self.assume(format!("{name} changes nothing but its result and what it is handed"));
        self.callbacks.push(definition.clone());
        Shape::Callback(for_harness, definition)
    }
}
