//! What an object needs between its constructor and a call: other calls, and fields that the caller assigns.

use super::handles::{Handle, Makes, handle_of};
use super::lengths::{Member, sounds_like_length, words};
use super::shapes::WRITE_A_DRIVER;
use super::{Library, Planner, Refusal};
use crate::harness::guess::Scope;
use crate::harness::plan::{Assigned, Call, Count, Object, Shape};
use crate::harness::sites::Scalar;
use crate::source::fields::FieldUse;
use crate::source::graph::Symbol;
use crate::source::summary::PointerUse;
use crate::source::translation::Function;
use crate::source::types::{Field, Type};

const MOST_PROVIDERS: usize = 4;

/// A pointer field that a function counts on, with the public functions that set it and their parameter for the object.
pub(super) struct Need<'a> {
    field: &'a str,
    providers: Vec<(Function<'a>, usize)>,
}

impl<'a> Library<'a> {
    fn reaches_any(&self, function: Function<'a>, users: &[Symbol]) -> bool {
        let reached = self.reaches(function);
        users.iter().any(|&user| reached.has(user))
    }

    /// Each field of the struct that a type leads to, with its use if it is a pointer.
    fn field_uses(&self, of_type: &Type) -> Vec<(&'a Field, Option<&FieldUse>)> {
        let record_type =
            std::iter::successors(Some(of_type), |outer| outer.pointee()).last().unwrap_or(of_type);
        let record = record_type.record_key().and_then(|key| self.source.typed.records.get(&key));
        let fields = record.filter(|record| !record.is_union).into_iter().flat_map(|record| &record.fields);
        fields.map(|field| (field, self.fields().get(record_type, &field.name))).collect()
    }

    /// Whether it only stores a callback or a context, in a field that a constructor has set for its own use.
    pub(super) fn rewires(
        &self,
        method: Function<'a>,
        object: usize,
        constructors: &[(Function<'a>, Makes)],
    ) -> bool {
        let (usage, parameters) = (self.pointer_use(method, object), self.parameters(method));
        let is_wire =
            |of_type: &Type| of_type.pointee().is_some_and(|to| to.is_void() || to.signature().is_some());
        let stores_one =
            usage.stored_parameters.iter().any(|&at| parameters.get(at).is_some_and(|(_, it)| is_wire(it)));
        stores_one
            && !self.allocates(method)
            && self.field_uses(parameters[object].1).into_iter().any(|(field, field_use)| {
                let is_set =
                    |it: &FieldUse| constructors.iter().any(|&(by, _)| self.reaches_any(by, &it.set_by));
                is_wire(&field.of_type)
                    && usage.fields_written.contains(&field.name)
                    && field_use.is_some_and(is_set)
            })
    }

    /// The fields that no code expects to be NULL, and that neither the function nor a constructor sets.
    pub(super) fn needs(&self, function: Function<'a>, handle: &Handle, of_type: &Type) -> Vec<Need<'a>> {
        if !self.stated_constructors(handle).is_empty() {
            return Vec::new();
        }
        let constructors = self.constructors(handle);
        let need = |(field, usage): (&'a Field, Option<&FieldUse>)| {
            let usage = usage.filter(|usage| !usage.is_tested && usage.replaced_by.is_empty())?;
            let sets = |function| self.reaches_any(function, &usage.set_by);
            if !self.reaches_any(function, &usage.relied_on_by)
                || sets(function)
                || constructors.iter().any(|&(constructor, _)| sets(constructor))
            {
                return None;
            }
            let provider = |&function: &Function<'a>| match self.taking(function, handle)[..] {
                [(parameter, 1)] if sets(function) => Some((function, parameter)),
                _ => None,
            };
            let providers: Vec<_> = self.public.iter().filter_map(provider).collect();
            (!providers.is_empty()).then_some(Need { field: &field.name, providers })
        };
        self.field_uses(of_type).into_iter().filter_map(need).collect()
    }
}

impl<'a> Planner<'a, '_> {
    /// For each need that no earlier call meets, a choice of the calls that do.
    pub(super) fn set_up_calls(
        &mut self,
        object: &Object,
        needs: &[Need<'a>],
    ) -> Result<Vec<(Scalar, Vec<Call>)>, Refusal> {
        let mut stages: Vec<(Scalar, Vec<Call>)> = Vec::new();
        for Need { field, providers } in needs {
            let provides = |call: &Call| providers.iter().any(|(provider, _)| provider.name == call.function);
            if stages.iter().any(|(_, calls)| calls.iter().all(provides)) {
                continue;
            }
            let calls: Vec<Call> = providers
                .iter()
                .filter_map(|&(provider, parameter)| {
                    let makes = Makes::Through { parameter, depth: 0 };
                    self.optional(|planner| planner.construction(provider, makes, object))
                })
                .take(MOST_PROVIDERS)
                .collect();
            if calls.is_empty() {
                return Err(format!(
                    "needs the field `{field}` to be set, and {} cannot be called from here. {WRITE_A_DRIVER}",
                    providers[0].0.name
                ));
            }
            stages.push((self.sites.choice(&object.name, calls.len() - 1), calls));
        }
        Ok(stages)
    }

    /// A buffer and its length that the function reads from an object, and that only the object's users can have put there.
    pub(super) fn assigned_fields(
        &mut self,
        function: Function<'a>,
        of_type: &Type,
        object: &str,
    ) -> Result<Vec<Assigned>, Refusal> {
        let library = self.library;
        let mut assigned = Vec::new();
        if handle_of(of_type).is_some_and(|(handle, _)| !library.stated_constructors(&handle).is_empty()) {
            return Ok(assigned);
        }
        for pair in library.field_uses(of_type).windows(2) {
            let [(buffer, Some(usage)), (length, _)] = pair else { continue };
            let is_length = sounds_like_length(&length.name)
                || words(&length.name)
                    .iter()
                    .any(|word| ["avail", "left", "remaining"].contains(&word.as_str()));
            let is_callers = is_length
                && length.of_type.is_count()
                && buffer.of_type.pointee().is_some_and(|element| element.is_byte() || element.is_void())
                && usage.set_by.is_empty()
                && usage.replaced_by.is_empty();
            if !is_callers || !library.reaches_any(function, &usage.read_by) {
                continue;
            }
            let members = [buffer, length].map(|field| Member {
                name: &field.name,
                of_type: &field.of_type,
                pointer: PointerUse::unfollowed(&field.of_type).into(),
                number: Default::default(),
                is_taken: true,
            });
            let counts = vec![Some(Count::Sibling(1)), None];
            let mut fields = self.slots(&members, vec![None, None], counts, 0)?;
            if let (false, Shape::Block(block)) = (usage.is_set_by_a_user, &mut fields[0].shape) {
                let condition = format!("{} is the length of {}", length.name, buffer.name);
                block.tag = Some(self.guess(condition, Scope::Overrun(Vec::new())));
            }
            self.cap(format!("the caller sets {} and {}", buffer.name, length.name));
            let object =
                object.strip_prefix('&').map_or_else(|| format!("{object}->"), |name| format!("{name}."));
            assigned.push(Assigned { object, fields });
        }
        Ok(assigned)
    }
}
