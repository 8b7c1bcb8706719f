//! Decides which heap blocks the entry answers for, and how its object is torn down.

use super::Planner;
use super::handles::{Handle, handle_of, sounds_final};
use super::lengths::words;
use crate::harness::plan::{Object, Ownership, Teardown};
use crate::source::libc::{self, Does};
use crate::source::translation::Function;

/// A second call of such a function is its caller's mistake, so it need not free what the first one made.
const STARTS_LIFE: [&str; 11] =
    ["init", "open", "start", "begin", "create", "setup", "connect", "alloc", "new", "mount", "construct"];

impl<'a> Planner<'a, '_> {
    /// `None` when no block can be called a leak.
    pub(super) fn ownership(&self, entry: Function<'a>) -> Option<Ownership> {
        let reached = self.library.reaches(entry);
        if libc::any_does(self.library.graph.undefined(&reached), Does::HidePointer) {
            return None;
        }
        let starts_life = |word: &String| STARTS_LIFE.iter().any(|start| word.starts_with(start));
        let teardown = match &self.objects[..] {
            [(handle, object)] => self.teardown(entry, handle, object),
            // One may have taken the other over.
            _ => None,
        };
        // Of several objects, one may be an output, which the caller should have emptied.
        let answers_for_earlier_blocks = self.objects.len() < 2
            && !words(entry.name).iter().any(starts_life)
            && !self.objects.iter().any(|(handle, _)| self.leaves_to_caller(entry, handle));
        Some(Ownership { answers_for_earlier_blocks, teardown })
    }

    /// Whether the entry only stores its caller's block, or tears down an object whose product was never collected.
    fn leaves_to_caller(&self, entry: Function<'a>, handle: &Handle) -> bool {
        let library = self.library;
        let [(object, _)] = library.taking(entry, handle)[..] else { return false };
        let (usage, parameters) = (library.pointer_use(entry, object), library.parameters(entry));
        let is_block =
            |&at: &usize| at != object && parameters.get(at).is_some_and(|(_, it)| it.pointee().is_some());
        let collects = |other: &Function<'a>| {
            let result = library.signature(*other).and_then(|it| it.result.pointee());
            sounds_final(other.name)
                && result.is_some_and(|it| !it.is_const())
                && !library.taking(*other, handle).is_empty()
                && library.returned_depth(*other, handle).is_none()
        };
        match sounds_final(entry.name) {
            true => !collects(&entry) && library.public.iter().any(collects),
            false => {
                usage.stored_parameters.iter().any(is_block)
                    && !usage.frees_field
                    && !library.allocates(entry)
            }
        }
    }

    fn teardown(&self, entry: Function<'a>, handle: &Handle, object: &Object) -> Option<Teardown> {
        let library = self.library;
        let is_pointer = object.of_type.pointee().is_some();
        let tears_down = |function: &&Function<'a>| {
            let [(_, of_type)] = library.parameters(**function)[..] else { return false };
            let usage = library.pointer_use(**function, 0);
            let frees = if is_pointer { usage.freed } else { usage.frees_field && !usage.freed };
            handle_of(of_type) == Some((handle.clone(), 1))
                && frees
                && sounds_final(function.name)
                && !library.allocates(**function)
        };
        // Where there are several, each frees some of what the object holds.
        let [only] = library.public.iter().filter(tears_down).collect::<Vec<_>>()[..] else { return None };
        let entry_ends_it = library
            .taking(entry, handle)
            .into_iter()
            .any(|(position, _)| library.pointer_use(entry, position).freed || sounds_final(entry.name));
        let is_entry = only.name == entry.name;
        let function = (!is_entry).then(|| only.name.to_owned());
        (!object.on_heap && (is_entry || !entry_ends_it)).then(|| Teardown {
            object: object.name.clone(),
            is_pointer,
            function,
        })
    }
}
