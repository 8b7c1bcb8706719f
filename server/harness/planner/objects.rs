//! Plans a constructed object: how it is made, and how it is passed.

use std::cmp::Reverse;

use super::formats::is_va_list;
use super::handles::{Handle, Makes, handle_of};
use super::lengths::{Member, sounds_like_length, words};
use super::shapes::{WRITE_A_DRIVER, is_stream};
use super::{Planner, Refusal};
use crate::harness::guess::Scope;
use crate::harness::plan::{Block, Call, Mark, Object, Shape};
use crate::source::summary::PointerUse;
use crate::source::translation::Function;
use crate::source::types::Type;

const MOST_CONSTRUCTORS: usize = 12;
/// For an object that only an earlier call takes.
const FEW_CONSTRUCTORS: usize = 4;

impl<'a> Planner<'a, '_> {
    pub(super) fn is_constructed(&self, of_type: &Type) -> bool {
        handle_of(of_type).is_some_and(|(handle, _)| {
            (!is_stream(of_type) && !self.library.constructors(&handle).is_empty())
                || !self.library.stated_constructors(&handle).is_empty()
        })
    }

    /// The argument for a parameter that takes a constructed value. `None` when it takes no such value.
    pub(super) fn object_argument(
        &mut self,
        function: Function<'a>,
        position: usize,
        member: &Member<'_>,
        needs: &mut Vec<String>,
    ) -> Result<Option<Shape>, Refusal> {
        let library = self.library;
        let is_the_projects =
            !is_stream(member.of_type) && !is_va_list(member.of_type) && !library.is_device(member.of_type);
        let is_stated =
            |(handle, _): &(_, _)| is_the_projects || !library.stated_constructors(handle).is_empty();
        let Some((handle, depth)) = handle_of(member.of_type).filter(is_stated) else { return Ok(None) };
        let (usage, record) = (&member.pointer, library.record(&handle));
        // One that is cast to a larger struct is only the head of what its constructors make.
        let is_head = record.and_then(|it| it.bytes).is_some_and(|bytes| bytes < usage.largest_struct());
        let is_plain = !is_head && record.is_some_and(|it| it.bytes.is_some() && !library.has_state(it));
        let mut constructors = library.constructors(&handle);
        if constructors.is_empty()
            && record.is_some()
            && !is_plain
            && !usage.freed
            && !usage.frees_field
            && library.empty_depth(&handle).is_none()
        {
            constructors = library.accessors(&handle);
        }
        library.keep_kin(function, &handle, &mut constructors);
        let next = library.parameters(function).get(position + 1).copied();
        let is_counted = member.of_type.pointee().is_some_and(Type::is_const)
            && next.is_some_and(|(name, of_type)| of_type.is_count() && sounds_like_length(name));
        let is_array = record.is_some()
            && depth == 1
            && usage.indexed
            && !usage.written_whole
            && (is_plain || is_counted);
        let is_filled_in = library.makes(function, &handle).is_some()
            && (is_plain || constructors.iter().any(|(constructor, _)| constructor.name == function.name));
        let is_output = depth == 2 && !usage.reads_first;
        let stated = library.stated_constructors(&handle);
        let (is_plain, mut constructors) =
            if stated.is_empty() { (is_plain, constructors) } else { (false, stated) };
        // Its callers zero what they do not set, and fields that we made up would only be blamed later.
        let starts_as_zero = is_filled_in
            && depth == 1
            && !is_plain
            && usage.reads_first
            && !is_array
            && !record.is_some_and(|it| library.names_device(it));
        if let Some(pointee) =
            member.of_type.pointee().filter(|it| starts_as_zero && it.record_key().is_some())
            && record.is_some_and(|record| record.bytes.is_some())
        {
            self.cap(format!("what {} points to starts as zero", member.name));
            let block = Shape::Block(Block::one(pointee.writable(), Shape::Zero));
            return Ok(Some(self.nullable(member.name, usage, block)));
        }
        if is_array || is_filled_in || is_output || (depth == 0 && is_plain) || (depth == 2 && usage.indexed)
        {
            return Ok(None);
        }
        let needed = library.needs(function, &handle, member.of_type);
        let Some(own_depth) = constructors
            .first()
            .map(|(_, makes)| makes.depth())
            .or_else(|| (!needed.is_empty()).then_some(0).or_else(|| library.empty_depth(&handle)))
        else {
            return Ok(None);
        };
        let is_too_small =
            (is_head && constructors.is_empty()) || record.is_some_and(super::counted::is_flexible);
        if own_depth == 0 && is_too_small {
            return Ok(None);
        }
        let is_only_read = record.is_some_and(|it| it.bytes.is_some())
            && member.of_type.pointee().is_some_and(Type::is_const);
        let cannot = || {
            format!(
                "takes a `{}`, and none of its constructors can be called from here. {WRITE_A_DRIVER}",
                member.of_type.declare("")
            )
        };
        if self.under_construction.contains(&handle) {
            return Err(cannot());
        }
        let existing = self
            .objects
            .iter()
            .find(|(known, _)| *known == handle && !self.is_entry)
            .filter(|_| !self.step_takes.iter().flatten().any(|taken| *taken == handle))
            .map(|(_, object)| object.clone());
        let object = match existing {
            Some(object) => object,
            None => {
                let on_heap = own_depth == 0 && (usage.freed || depth == 2 || self.step_takes.is_some());
                let of_type = at_depth(member.of_type, depth, own_depth + usize::from(on_heap));
                let mut object = Object {
                    name: self.variable_name(member.name),
                    of_type,
                    on_heap,
                    needs_zeros: constructors.iter().any(|&(function, makes)| {
 matches!(makes, Makes::Through { parameter, .. } if library.pointer_use(function, parameter).reads_first) }),
                    constructors: None,
                    set_up: Vec::new(),
                };
                self.under_construction.push(handle.clone());
                let most = if self.step_takes.is_some() { FEW_CONSTRUCTORS } else { MOST_CONSTRUCTORS };
                if constructors.len() > most {
                    let own = words(function.name);
                    let shared = |other: &str| words(other).iter().filter(|word| own.contains(word)).count();
                    constructors.sort_by_cached_key(|(constructor, _)| Reverse(shared(constructor.name)));
                }
                // Shrinking prefers the first, so a failure that any variant has is not blamed on another.
                let strangers = library.of_other_variants(&constructors, usage, &handle);
                constructors.sort_by_key(|(constructor, _)| strangers.contains(&constructor.name));
                let mut calls: Vec<Call> = constructors
                    .iter()
                    .filter_map(|&(function, makes)| {
                        self.optional(|planner| planner.construction(function, makes, &object))
                    })
                    .take(most)
                    .collect();
                self.doubt_parts(&handle, &mut calls);
                for call in calls.iter_mut().filter(|call| strangers.contains(&call.function.as_str())) {
                    let condition = format!(
                        "{} may come from {}, which makes another struct",
                        member.name, call.function
                    );
                    call.marks.push(self.mark(condition));
                }
                let set_up = self.set_up_calls(&object, &needed);
                self.under_construction.pop();
                object.set_up = set_up?;
                let names: Vec<&str> = calls.iter().map(|call| call.function.as_str()).collect();
                match (calls.is_empty(), constructors.is_empty()) {
                    (true, false) if self.is_entry && is_only_read => return Ok(None),
                    (true, false) => return Err(cannot()),
                    (true, true) => self.cap(format!("{} starts empty", member.name)),
                    _ => self.cap(format!("{} comes from {}", member.name, names.join(" or "))),
                }
                for (_, calls) in &object.set_up {
                    let names: Vec<&str> = calls.iter().map(|call| call.function.as_str()).collect();
                    self.cap(format!("{} is then set up by {}", member.name, names.join(" or ")));
                }
                object.constructors =
                    (!calls.is_empty()).then(|| (self.sites.choice(member.name, calls.len() - 1), calls));
                self.objects.push((handle, object.clone()));
                object
            }
        };
        if self.is_entry && library.is_raw_setter(function, position) {
            self.guess("callers may pass this".into(), Scope::OwnLines);
        }
        let argument = reference(&object, depth, usage, needs).ok_or_else(cannot)?;
        Ok(Some(if self.is_entry && depth > 0 {
            self.nullable(member.name, usage, argument)
        } else {
            argument
        }))
    }

    /// Where an object can be made by itself, nothing says in which state another may be to become a part of it.
    fn doubt_parts(&mut self, handle: &Handle, constructors: &mut [Call]) {
        let part = |call: &Call| {
            let is_part = |of_type: &Type| {
                handle_of(of_type).is_some_and(|(other, _)| other != *handle && self.has_methods(&other))
                    && self.is_constructed(of_type)
            };
            call.arguments.iter().find(|slot| is_part(&slot.of_type)).map(|slot| slot.name.clone())
        };
        let parts: Vec<Option<String>> = constructors.iter().map(part).collect();
        if parts.contains(&None) && self.library.stated_constructors(handle).is_empty() {
            for (call, part) in constructors.iter_mut().zip(parts) {
                let mark = part.map(|part| self.mark_given(&call.function, &part));
                call.marks.extend(mark);
            }
        }
    }

    fn has_methods(&self, handle: &Handle) -> bool {
        !self.library.methods(handle).is_empty()
    }

    pub(super) fn mark_given(&mut self, function: &str, parameter: &str) -> Mark {
        self.mark(format!("{function} may be given such an object as {parameter}"))
    }

    /// A guess that any run which makes the call needs.
    fn mark(&mut self, condition: String) -> Mark {
        Mark { results: Vec::new(), tag: self.guess(condition, Scope::Marked) }
    }

    pub(super) fn construction(
        &mut self,
        function: Function<'a>,
        makes: Makes,
        object: &Object,
    ) -> Result<Call, Refusal> {
        match makes {
            Makes::AsResult(depth) => {
                let assigned_to =
                    Some(if object.on_heap { format!("*{}", object.name) } else { object.name.clone() });
                Ok(Call {
                    assigned_to,
                    must_be: (depth > 0).then(|| "!= 0".into()),
                    ..self.call(function, None)?
                })
            }
            Makes::Through { parameter, depth } => {
                let is_pointer = object.of_type.pointee().is_some() && (object.on_heap || depth == 0);
                let address = if is_pointer { object.name.clone() } else { format!("&{}", object.name) };
                let is_in_place = depth == 0 && self.library.pointer_use(function, parameter).reads_first;
                let settings = if is_in_place { self.device_settings(object)? } else { None };
                let mut call = self.call(function, Some((parameter, Shape::Named(address))))?;
                call.assigned.extend(settings);
                Ok(Call { must_be: self.library.success_in_filling(function, parameter), ..call })
            }
        }
    }
}

/// The object, as an argument that is behind `depth` pointers.
pub(super) fn reference(
    object: &Object,
    depth: usize,
    usage: &PointerUse,
    needs: &mut Vec<String>,
) -> Option<Shape> {
    let (name, is_pointer) = (&object.name, object.of_type.pointee().is_some());
    let copes_with_null = usage.null_tested || usage.alias_null_tested || !(usage.read || usage.written);
    if is_pointer && (depth == 0 || (depth == 1 && !copes_with_null)) {
        needs.push(name.clone());
    }
    Some(Shape::Named(match (depth, is_pointer) {
        (0, true) => format!("*{name}"),
        (0, false) | (1, true) => name.clone(),
        (1, false) | (2, true) => format!("&{name}"),
        _ => return None,
    }))
}

/// The type of a variable that holds the same handle behind `wanted` pointers.
fn at_depth(of_type: &Type, depth: usize, wanted: usize) -> Type {
    match (of_type.pointee(), depth.cmp(&wanted)) {
        (_, std::cmp::Ordering::Less) => at_depth(of_type, depth, wanted - 1).pointer_to(),
        (Some(pointee), std::cmp::Ordering::Greater) => at_depth(pointee, depth - 1, wanted),
        (Some(pointee), _) if pointee.is_const() && pointee.record_key().is_some() => {
            pointee.writable().pointer_to()
        }
        _ => of_type.writable(),
    }
}
