//! Plans one call: a shape for each parameter.

use std::rc::Rc;

use super::lengths::{self, Length, Member};
use super::{Planner, Refusal, drivers};
use crate::harness::guess::Scope;
use crate::harness::plan::{Block, Call, Count, Shape, Slot, length_of_null};
use crate::harness::sites::{Role, Scalar};
use crate::harness::tape::Kind;
use crate::source::translation::Function;
use crate::source::typed::{ExprKind, Node};
use crate::source::types::{NumberClass, Type};

/// Constructors may need constructors, and those that fail are tried again and again.
const MOST_CALLS_TRIED: usize = 1000;
const MOST_ARGUMENTS: u32 = 4;
const MOST_STRUCTURED_ELEMENTS: u32 = 32;
/// So that three of them multiplied stay inside a guessed block.
const LONGEST_SIDE: u32 = 8;

impl<'a> Planner<'a, '_> {
    /// `receiver` is a parameter whose argument is settled, as the object is in a call of its method.
    pub(super) fn call(
        &mut self,
        function: Function<'a>,
        receiver: Option<(usize, Shape)>,
    ) -> Result<Call, Refusal> {
        self.calls_tried += 1;
        if self.calls_tried > MOST_CALLS_TRIED {
            return Err("needs too many other calls first".into());
        }
        let library = self.library;
        let mut parameters = library.parameters(function);
        if parameters.len() != function.parameters.len() || parameters.iter().any(|(name, _)| name.is_empty())
        {
            return Err(
                "has parameters whose types could not be read. Give it a prototype that names each of them"
                    .into(),
            );
        }
        let mut call = Call {
            function: function.name.to_owned(),
            arguments: Vec::new(),
            assigned_to: None,
            must_be: None,
            needs: Vec::new(),
            assigned: Vec::new(),
            format: self.variable_arguments(function, &mut parameters)?,
            marks: Vec::new(),
            fresh: Vec::new(),
            within: Vec::new(),
        };
        let mut shapes: Vec<Option<Shape>> = vec![None; parameters.len()];
        if let Some((index, shape)) = receiver {
            *shapes.get_mut(index).ok_or("takes a `va_list`")? = Some(shape);
        }
        if call.format.is_some() {
            shapes[parameters.len() - 1] = Some(Shape::Zero);
        }
        self.outside_arguments(function, &parameters, &mut shapes)?;
        // A task's `main` has no parameters, and should not wait for a summary.
        let summary = std::cell::LazyCell::new(|| library.summaries.of(function));
        let member = |(index, &(name, of_type)): (usize, &(&'a str, &'a Type))| Member {
            name,
            of_type,
            pointer: summary.pointers[index].clone(),
            number: summary.numbers[index],
            is_taken: shapes[index].is_some(),
        };
        let mut members: Vec<Member> = parameters.iter().enumerate().map(member).collect();
        if (function.name == "main" || drivers::hands_on_command_line(function)) && members.len() >= 2 {
            // A command line that nothing reads must not cap the unit.
            if function.nodes().filter_map(Node::expr).any(|expr| function.parameter_of(expr).is_some()) {
                self.command_line(&members, &mut shapes);
            } else {
                shapes.fill(Some(Shape::Zero));
            }
        }
        let mut counts = self.stated_counts(function, &mut members, &mut shapes)?;
        if !library.has_contract(function) {
            self.ranges(&members, &mut shapes)?;
        }
        for index in 0..members.len() {
            let parameter = &function.parameters[index];
            // `typedef struct big number[1]` only spares callers an `&`.
            let is_object = members[index].of_type.pointee().is_some_and(|it| it.record_key().is_some());
            let fixed = parameter.fixed_length.filter(|&length| length != 1 || !is_object);
            let variable = parameter.lengths.first().and_then(|length| match &length.unconverted().kind {
                ExprKind::Load(place) if parameter.is_array => function.parameter_of(place),
                _ => None,
            });
            counts[index] = counts[index].or(fixed.map(Count::Fixed)).or(variable.map(Count::Sibling));
            if shapes[index].is_none() && counts[index].is_none() {
                shapes[index] = self.object_argument(function, index, &members[index], &mut call.needs)?;
            }
            members[index].is_taken = shapes[index].is_some() || counts[index].is_some();
        }
        let has_object = shapes.iter().flatten().any(|shape| matches!(shape.without_null(), Shape::Named(_)));
        for (member, shape) in members.iter().zip(&shapes) {
            if let (Some(Shape::Named(object)), Some(pointee)) =
                (shape.as_ref().map(Shape::without_null), member.of_type.pointee())
                && pointee.record_key().is_some()
                && self.under_construction.is_empty()
            {
                let assigned = self.assigned_fields(function, pointee, object)?;
                call.needs.extend((!assigned.is_empty() && !object.starts_with('&')).then(|| object.clone()));
                call.assigned.extend(assigned);
            }
        }
        // What it keeps, it may write to later.
        for member in members.iter_mut().filter(|member| member.pointer.escapes) {
            if has_object || summary.writes_elsewhere {
                Rc::make_mut(&mut member.pointer).written_later = true;
            }
        }
        call.arguments = self.slots(&members, shapes, counts, 0)?;
        // Whoever wrote a contract has said what is legal.
        if !library.has_contract(function) {
            call.within = self.used_lengths(&members, &mut call.arguments);
            self.doubt_lengths(&members, &call.arguments);
            self.doubt_negative(&members, &call.arguments);
            self.doubt_settings(function, &members, &call.arguments);
            self.doubt_trusted_numbers(&members, &call.arguments);
            self.doubt_cursor(&members, &call.arguments);
            self.doubt_sentinels(&members, &call.arguments);
            self.doubt_flags(&members, &mut call.arguments);
            self.doubt_documented(function, &mut call.arguments)?;
        }
        self.keep_to_stated(function, &mut call.arguments);
        if has_object {
            self.share_working_storage(&members, &mut call.arguments);
        }
        Ok(call)
    }

    /// In `init(buffer, size, count)`, a second length that is never tested says how much of the buffer is in use.
    fn used_lengths(&mut self, members: &[Member<'_>], slots: &mut [Slot]) -> Vec<(usize, usize)> {
        let lengths: Vec<usize> = slots.iter().filter_map(|slot| slot.shape.length_slot()).collect();
        let mut found = Vec::new();
        for &size in lengths.iter().filter(|_| !self.under_construction.is_empty()).collect::<Vec<_>>() {
            let is_spare =
                |it: &&Member<'_>| it.is_length() && !it.number.guarded && !lengths.contains(&(size + 1));
            if let Some(member) = members.get(size + 1).filter(is_spare)
                && let (Shape::Scalar(room), Shape::Scalar(used)) =
                    (&slots[size].shape, &slots[size + 1].shape)
                && used.kind != Kind::Length
            {
                slots[size + 1].shape = self.limited(member, member.of_type, room.least + room.most);
                found.push((size + 1, size));
            }
        }
        found
    }

    /// Makes each `start` and `end` the two ends of one block.
    fn ranges(&mut self, members: &[Member<'_>], shapes: &mut [Option<Shape>]) -> Result<(), Refusal> {
        for (index, pair) in members.windows(2).enumerate() {
            let [start, end] = pair else { continue };
            let (Some(element), Some(other)) = (start.of_type.pointee(), end.of_type.pointee()) else {
                continue;
            };
            let is_end = lengths::words(end.name)
                .iter()
                .any(|word| ["end", "limit", "stop", "last"].contains(&word.as_str()))
                && !(end.pointer.read || end.pointer.written || end.pointer.escapes);
            let is_sized = element.size(&self.library.source.typed.records, 8).is_some();
            let is_free = shapes[index].is_none() && shapes[index + 1].is_none();
            if !is_end || !is_sized || !is_free || element.bare() != other.bare() || !start.pointer.indexed {
                continue;
            }
            let (name, element_type) = (start.name, element.writable());
            // A call that comes first must not bring in structs that we made up.
            let is_empty = !self.is_entry && element.number().is_none();
            let most = match element.number() {
                Some(_) => self.longest(),
                None => {
                    if is_empty {
                        0
                    } else {
                        MOST_STRUCTURED_ELEMENTS
                    }
                }
            };
            let site = self.sites.add(Role::Structure, name, &Type::Void, Kind::Length, most).site;
            let is_input = start.pointer.read && !is_empty;
            let element = if is_input { self.element(name, &element_type, 0)? } else { Shape::Zero };
            self.cap(format!("{} is at most {most} elements after {name}", end.name));
            if start.pointer.as_string {
                self.assume(format!("a zero follows the elements of {name}"));
            }
            let tag =
                self.guess(format!("nothing may be used from {} on", end.name), Scope::Overrun(Vec::new()));
            shapes[index] = Some(Shape::Block(Block {
                count: Count::Drawn { site, most },
                terminated: start.pointer.as_string,
                tag: Some(tag),
                ..Block::one(element_type, element)
            }));
            shapes[index + 1] = Some(Shape::End(index));
        }
        Ok(())
    }

    fn command_line(&mut self, members: &[Member<'_>], shapes: &mut [Option<Shape>]) {
        let count = self.sites.add(
            Role::Structure,
            members[0].name,
            members[0].of_type,
            Kind::Length,
            MOST_ARGUMENTS,
        );
        let element = Shape::Text(self.text(members[1].name, false, false)).into();
        let element_type = members[1].of_type.pointee().map_or(Type::Void, Type::writable);
        self.cap(format!("there are at most {MOST_ARGUMENTS} arguments"));
        shapes.fill(Some(Shape::Block(Block::one(element_type.clone(), Shape::Zero))));
        shapes[0] = Some(Shape::Scalar(Scalar { least: 1, ..count }));
        shapes[1] = Some(Shape::Block(Block {
            element_type,
            element,
            count: Count::Sibling(0),
            terminated: true,
            freed: false,
            tag: None,
        }));
    }

    /// Shapes the parameters or fields that have none yet.
    pub(super) fn slots(
        &mut self,
        members: &[Member<'_>],
        mut shapes: Vec<Option<Shape>>,
        mut counts: Vec<Option<Count>>,
        depth: usize,
    ) -> Result<Vec<Slot>, Refusal> {
        let paired = lengths::pair(members);
        for (index, length) in paired.iter().enumerate() {
            if let Some(Length::In(length) | Length::Perhaps(length)) = *length {
                counts[index] = Some(if members[length].of_type.is_count() {
                    Count::Sibling(length)
                } else {
                    Count::BehindSibling(length)
                });
            }
        }
        for (buffer, count) in members.iter().zip(&counts) {
            let Some(Count::Sibling(index) | Count::BehindSibling(index)) = *count else { continue };
            let (length, name) = (&members[index], members[index].name);
            let is_structured = buffer
                .of_type
                .pointee()
                .is_some_and(|element| element.number().is_none() && !element.is_void());
            let star = if length.of_type.is_count() { "" } else { "*" };
            self.assume(format!(
                "{} points to {star}{name} {}",
                buffer.name,
                if buffer.of_type.pointee().is_some_and(Type::is_void) { "bytes" } else { "elements" }
            ));
            if shapes[index].is_none() {
                let of_type = length.of_type.pointee().unwrap_or(length.of_type);
                let scalar = self.limited(
                    length,
                    of_type,
                    if is_structured { MOST_STRUCTURED_ELEMENTS } else { self.longest() },
                );
                shapes[index] = Some(match length.of_type.pointee() {
                    Some(pointee) => Shape::Block(Block::one(pointee.writable(), scalar)),
                    None => scalar,
                });
            }
        }
        let has_unclear_buffer = paired.contains(&Some(Length::Unclear));
        let mut slots = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let is_side = has_unclear_buffer && (member.number.scales_index || member.number.bounds_loop);
            let shape = match shapes[index].take() {
                Some(shape) => shape,
                None if is_side => self.limited(member, member.of_type, LONGEST_SIDE),
                None if member.number.sizes_allocation => {
                    self.limited(member, member.of_type, self.longest())
                }
                None if member.of_type.pointee().is_some() => {
                    // Beside a string that is only kept, a writable buffer with a size is for output.
                    let may_be_appended = |(at, other): (usize, &Member<'_>)| {
                        let is_source =
                            |to: &Type| to.is_const() || paired[at].is_none() || member.pointer.written;
                        at != index && other.of_type.pointee().is_some_and(is_source)
                    };
                    let has_source = members.iter().enumerate().any(may_be_appended);
                    self.pointer(member, counts[index], paired[index].is_some(), has_source, depth)?
                }
                None => match member.combined_flags() {
                    Some(all) => {
                        self.assume(format!("{} is made of declared values of its enum", member.name));
                        let plain = Type::integer("unsigned", NumberClass::Unsigned, 4);
                        Shape::Scalar(self.sites.add(Role::Raw, member.name, &plain, Kind::Choice, all))
                    }
                    None => self.value(member.name, member.of_type, Role::Raw, depth)?,
                },
            };
            slots.push(Slot { name: member.name.to_owned(), of_type: member.of_type.clone(), shape });
        }
        let spare = (0..members.len()).find(|&at| {
            members[at].is_length() && slots.iter().all(|slot| slot.shape.length_slot() != Some(at))
        });
        for (index, member) in members.iter().enumerate() {
            let name = member.name;
            if let Some(length) = length_of_null(&slots, index) {
                self.assume(format!("{} is 0 when {name} is NULL", members[length].name));
            }
            match (slots[index].shape.without_null_mut(), paired[index]) {
                (Shape::Block(block), Some(Length::Perhaps(length))) => {
                    let condition = format!("{} is the length of {name}", members[length].name);
                    block.tag = Some(self.guess(condition, Scope::Overrun(Vec::new())));
                }
                (Shape::Text(text), _) if !member.pointer.as_string && spare.is_some() => {
                    text.tag = Some(self.guess(format!("{name} is a string"), Scope::Overrun(Vec::new())));
                }
                (Shape::Text(text), _) if spare == Some(index + 1) => {
                    let condition = format!("{name} may be shorter than {}", members[index + 1].name);
                    text.tag = Some(self.guess(condition, Scope::Overrun(Vec::new())));
                }
                _ => {}
            }
        }
        Ok(slots)
    }

    pub(super) fn limited(&mut self, member: &Member<'_>, of_type: &Type, most: u32) -> Shape {
        // Nobody makes a container with no room, so a constructor need not cope with that unless it tries to.
        let least = u32::from(!self.under_construction.is_empty() && !member.number.compared);
        let name = member.name;
        let most = match of_type.number().filter(|number| number.bytes <= 2) {
            Some(number) => {
                most.min((1 << (8 * number.bytes - u64::from(number.class != NumberClass::Unsigned))) - 1)
            }
            None => most,
        };
        self.cap(format!("{name} is from 0 to {most}"));
        Shape::Scalar(Scalar {
            least,
            ..self.sites.add(Role::Structure, name, of_type, Kind::Length, most - least)
        })
    }

    /// An array of structs that a method reads and writes is part of its object's state, as a
    /// parser's tokens are. So every call gets the same one.
    fn share_working_storage(&mut self, members: &[Member<'_>], slots: &mut [Slot]) {
        for index in 0..slots.len() {
            let Shape::Block(block @ Block { count: Count::Sibling(length), .. }) =
                slots[index].shape.without_null().clone()
            else {
                continue;
            };
            let usage = &members[index].pointer;
            if block.element_type.record_key().is_none() || !usage.written || !usage.read {
                continue;
            }
            let known = self
                .shared
                .iter()
                .position(|slot| slot.of_type == slots[index].of_type && slot.shape.length_slot().is_some());
            let place = known.unwrap_or_else(|| {
                let (length_name, name) =
                    (self.variable_name(&slots[length].name), self.variable_name(&slots[index].name));
                self.shared.push(Slot { name: length_name, ..slots[length].clone() });
                let shape = Shape::Block(Block {
                    element: Shape::Zero.into(),
                    count: Count::Sibling(self.shared.len() - 1),
                    ..block
                });
                self.shared.push(Slot { name, of_type: slots[index].of_type.clone(), shape });
                self.shared.len() - 1
            });
            self.assume(format!("what {} points to starts as zero", slots[index].name));
            self.assume(format!("every call gets the same {}", slots[index].name));
            slots[length].shape = Shape::Named(self.shared[place - 1].name.clone());
            let named = Shape::Named(self.shared[place].name.clone());
            match &mut slots[index].shape {
                Shape::Nullable(_, inner) => **inner = named,
                shape => *shape = named,
            }
        }
    }
}
