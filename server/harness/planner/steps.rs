//! Plans the calls that may change the entry's objects before it runs.

use super::Planner;
use super::handles::{Handle, handle_of};
use super::lengths::words;
use super::objects::reference;
use crate::harness::plan::{Call, Object, Shape};
use crate::source::translation::Function;

/// Each brings its own constructors into the harness.
const MOST_THAT_TAKE_ANOTHER: usize = 4;

fn sounds_like_a_copy(name: &str) -> bool {
    words(name).iter().any(|word| ["create", "new", "dup", "duplicate", "clone"].contains(&word.as_str()))
}

impl<'a> Planner<'a, '_> {
    pub(super) fn methods(&mut self, entry: &Call) -> Vec<Call> {
        let is_argument = |object: &Object| {
            entry.arguments.iter().any(|slot| matches!(slot.shape.without_null(), Shape::Named(name) if name.trim_start_matches(['&', '*']) == object.name))
        };
        let objects: Vec<_> =
            self.objects.iter().filter(|(_, object)| is_argument(object)).cloned().collect();
        let mut calls: Vec<Call> = Vec::new();
        for (handle, object) in objects {
            for (function, index) in self.library.methods(&handle) {
                let mut set_up = object.set_up.iter().flat_map(|(_, calls)| calls);
                let has_room =
                    calls.iter().filter(|it| !it.fresh.is_empty()).count() < MOST_THAT_TAKE_ANOTHER;
                if !set_up.any(|call| call.function == function.name) {
                    calls.extend(self.step(function, index, &handle, &object, has_room));
                }
            }
        }
        calls
    }

    /// `index` is the parameter that takes the object.
    fn step(
        &mut self,
        function: Function<'a>,
        index: usize,
        handle: &Handle,
        object: &Object,
        may_take_another: bool,
    ) -> Option<Call> {
        let library = self.library;
        let (parameters, usage) = (library.parameters(function), library.pointer_use(function, index));
        let is_another = |&at: &usize| {
            let of_type = parameters[at].1;
            let is_filled_in =
                |(other, _)| library.constructors(&other).iter().any(|it| it.0.name == function.name);
            at != index
                && !handle_of(of_type).is_some_and(is_filled_in)
                && of_type.pointee().is_some_and(|pointee| !pointee.is_const())
                && (self.is_constructed(of_type) || (usage.escapes && handle_of(of_type).is_some()))
        };
        // A second object is new each time, so it suits only a call that keeps it. Any other may want one of its own.
        let taken = match (0..parameters.len()).filter(is_another).collect::<Vec<_>>()[..] {
            [] => None,
            [at] if may_take_another
                && self.is_constructed(parameters[at].1)
                && library.pointer_use(function, at).escapes =>
            {
                Some((parameters[at].0, handle_of(parameters[at].1).filter(|(_, depth)| *depth == 1)?.0))
            }
            _ => return None,
        };
        let depth = handle_of(parameters[index].1).map_or(0, |(_, depth)| depth);
        let mut needs = Vec::new();
        let argument = reference(object, depth, &usage, &mut needs)?;
        let is_pointer = object.of_type.pointee().is_some() && !object.on_heap;
        let moves = is_pointer
            && depth == 1
            && library.returned_depth(function, handle) == Some(1)
            && (usage.freed
                || (usage.returned && !sounds_like_a_copy(function.name))
                || object.constructors.is_none());
        if usage.freed && !moves {
            return None;
        }
        let lasting = self.objects.len();
        self.step_takes = Some(taken.iter().map(|(_, handle)| handle.clone()).collect());
        let call = self.optional(|planner| planner.call(function, Some((index, argument))));
        self.step_takes = None;
        let mut call = call?;
        call.fresh = self.objects.drain(lasting..).map(|(_, object)| object).collect();
        self.doubt_negative_moves(&call, &usage);
        call.marks.extend(self.doubt_going_on(function, index, &object.name));
        call.marks.extend(taken.map(|(name, _)| self.mark_given(function.name, name)));
        call.needs.extend(needs);
        call.assigned_to = moves.then(|| object.name.clone());
        call.must_be = (moves && object.constructors.is_some()).then(|| "!= 0".into());
        Some(call)
    }
}
