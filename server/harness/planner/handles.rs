//! Finds the types whose values only their own functions may make, with their constructors and methods.

use std::collections::HashSet;

use super::Library;
use super::lengths::words;
use crate::source::translation::Function;
use crate::source::types::{Record, Type};

const MOST_METHODS: usize = 40;
const SMALLEST_FAMILY: usize = 2;
const ENDS_LIFE: [&str; 16] = [
    "free", "destroy", "deinit", "uninit", "delete", "close", "release", "fini", "cleanup", "dispose",
    "unref", "decref", "final", "finalize", "finish", "term",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Record(usize),
    /// A typedef of a pointer to something other than a struct, as in `typedef char *string`.
    Named(String),
}

/// The handle that a type holds, and behind how many pointers. A named handle counts as one.
pub(super) fn handle_of(of_type: &Type) -> Option<(Handle, usize)> {
    if let Some(key) = of_type.record_key() {
        return Some((Handle::Record(key), 0));
    }
    let pointee = of_type.pointee().filter(|pointee| pointee.signature().is_none())?;
    let inner = handle_of(pointee).map(|(handle, depth)| (handle, depth + 1));
    inner.or_else(|| Some((Handle::Named(of_type.typedef_names().last()?.to_owned()), 1)))
}

/// How a function makes a value.
#[derive(Clone, Copy)]
pub(super) enum Makes {
    /// It returns the value, behind this many pointers.
    AsResult(usize),
    /// It fills in the struct, or the pointer to one, that this parameter points to.
    Through { parameter: usize, depth: usize },
}

impl Makes {
    pub(super) fn depth(self) -> usize {
        match self {
            Self::AsResult(depth) | Self::Through { depth, .. } => depth,
        }
    }
}

fn sounds_first(function: Function<'_>) -> bool {
    words(function.name).iter().any(|word| word.starts_with("init"))
}

pub fn sounds_final(name: &str) -> bool {
    // `close_v2` is a `close`.
    words(name)
        .iter()
        .rfind(|word| *word != "v")
        .is_some_and(|word| ENDS_LIFE.iter().any(|ending| word.ends_with(ending)))
}

impl<'a> Library<'a> {
    pub(super) fn record(&self, handle: &Handle) -> Option<&'a Record> {
        match handle {
            Handle::Record(key) => self.source.typed.records.get(key),
            Handle::Named(_) => None,
        }
    }

    /// The positions and depths of the parameters that hold this handle.
    pub(super) fn taking(&self, function: Function<'a>, handle: &Handle) -> Vec<(usize, usize)> {
        let held = |(index, (_, of_type)): (usize, (&str, &Type))| {
            handle_of(of_type).filter(|(held, _)| held == handle).map(|(_, depth)| (index, depth))
        };
        self.parameters(function).into_iter().enumerate().filter_map(held).collect()
    }

    pub(super) fn returned_depth(&self, function: Function<'_>, handle: &Handle) -> Option<usize> {
        handle_of(&self.signature(function)?.result)
            .filter(|(held, _)| held == handle)
            .map(|(_, depth)| depth)
    }

    /// Whether a zeroed or made-up struct would lack what its fields promise each other.
    pub(super) fn has_state(&self, record: &Record) -> bool {
        let (mut pending, mut seen) = (vec![record], HashSet::new());
        while let Some(record) = pending.pop() {
            if record.fields.iter().any(|field| field.of_type.pointee().is_some()) {
                return true;
            }
            let inner = record.fields.iter().filter_map(|field| field.of_type.record_key());
            pending.extend(
                inner.filter(|key| seen.insert(*key)).filter_map(|key| self.source.typed.records.get(&key)),
            );
        }
        false
    }

    /// How the function makes a value of this type, and how much of the value it sets.
    pub(super) fn makes(&self, function: Function<'a>, handle: &Handle) -> Option<(Makes, usize)> {
        let record = self.record(handle);
        let field_count = record.map_or(0, |record| record.fields.len());
        match (&self.taking(function, handle)[..], self.returned_depth(function, handle)) {
            ([], Some(1)) => {
                // One that is handed another object and allocates nothing only looks inside it.
                let looks_inside =
                    self.parameters(function).iter().any(|(_, of_type)| handle_of(of_type).is_some());
                let is_const = self.signature(function)?.result.pointee()?.is_const();
                (self.allocates(function) || !(looks_inside || is_const || record.is_none()))
                    .then_some((Makes::AsResult(1), field_count))
            }
            ([], Some(0)) => {
                record.filter(|record| self.has_state(record)).map(|_| (Makes::AsResult(0), field_count))
            }
            (&[(parameter, depth @ (1 | 2))], _) if !sounds_final(function.name) => {
                let usage = self.pointer_use(function, parameter);
                let set = if usage.written_whole { field_count } else { usage.fields_written.len() };
                let is_enough = match depth {
                    1 => {
                        (!usage.indexed || usage.written_whole)
                            && set > 0
                            && (2 * set >= field_count || sounds_first(function))
                    }
                    _ => usage.written_whole && self.allocates(function),
                };
                // One that builds on a zeroed struct looks at what its caller may have set.
                let builds_on_zeros = depth == 1
                    && sounds_first(function)
                    && (usage.written_whole
                        || self.allocates(function)
                        || record.is_some_and(|it| self.names_device(it)));
                (is_enough && !usage.freed && (builds_on_zeros || !(usage.reads_first || usage.frees_field)))
                    .then_some((Makes::Through { parameter, depth: depth - 1 }, set))
            }
            _ => None,
        }
    }

    pub(super) fn constructors(&self, handle: &Handle) -> Vec<(Function<'a>, Makes)> {
        self.known.constructors.get(handle.clone(), || self.find_constructors(handle))
    }

    fn find_constructors(&self, handle: &Handle) -> Vec<(Function<'a>, Makes)> {
        let mut found: Vec<_> = self
            .public
            .iter()
            .filter_map(|&function| Some((function, self.makes(function, handle)?)))
            .collect();
        // Another file's constructor makes the same struct for that file's functions.
        if found
            .iter()
            .any(|(function, _)| std::ptr::eq(function.home, self.source) && sounds_first(*function))
        {
            found.retain(|(function, _)| std::ptr::eq(function.home, self.source));
        }
        // One that sets fewer fields than another is a reset, and needs a value that is made already.
        let (most, depth) =
            found.iter().map(|(_, (makes, set))| (*set, makes.depth())).max().unwrap_or_default();
        found.retain(|(function, (makes, set))| {
            makes.depth() == depth && (*set == most || sounds_first(*function))
        });
        // One that only zeroes a struct with pointers is a reset too, when another gives them a value.
        let has_pointers = self.record(handle).is_some_and(|record| self.has_state(record));
        if has_pointers && depth == 0 && found.iter().any(|(function, _)| sounds_first(*function)) {
            found.retain(|(function, (makes, _))| {
                sounds_first(*function) || matches!(makes, Makes::AsResult(_))
            });
        }
        found.into_iter().map(|(function, (makes, _))| (function, makes)).collect()
    }

    /// Where one type serves several families of functions, as in `zip_reader_*` and `zip_writer_*`, each has its own
    /// constructors.
    pub(super) fn keep_kin(
        &self,
        function: Function<'a>,
        handle: &Handle,
        constructors: &mut Vec<(Function<'a>, Makes)>,
    ) {
        let own = words(function.name);
        let shared =
            |other: Function<'_>| words(other.name).iter().zip(&own).take_while(|(a, b)| a == b).count();
        let Some(most) = constructors.iter().map(|&(it, _)| shared(it)).max() else { return };
        if constructors.iter().all(|&(it, _)| shared(it) == most) {
            return;
        }
        let users = self
            .public
            .iter()
            .filter(|&&it| !self.taking(it, handle).is_empty() && self.makes(it, handle).is_none());
        let users: Vec<_> = users.map(|it| words(it.name)).collect();
        let is_family =
            |start: &[String]| users.iter().filter(|it| it.starts_with(start)).count() >= SMALLEST_FAMILY;
        constructors.retain(|&(constructor, _)| {
            let (name, shared) = (words(constructor.name), shared(constructor));
            shared == most || !name.get(..=shared).is_some_and(is_family) || !is_family(&own[..=shared])
        });
    }

    /// The functions that hand out such a value from inside another constructed one.
    pub(super) fn accessors(&self, handle: &Handle) -> Vec<(Function<'a>, Makes)> {
        let is_constructed =
            |of_type| handle_of(of_type).is_some_and(|(outer, _)| !self.constructors(&outer).is_empty());
        let looks_inside = |function: &Function<'a>| {
            self.returned_depth(*function, handle) == Some(1)
                && self.taking(*function, handle).is_empty()
                && self.parameters(*function).iter().any(|(_, of_type)| is_constructed(of_type))
        };
        self.public
            .iter()
            .filter(|it| looks_inside(it))
            .map(|&function| (function, Makes::AsResult(1)))
            .collect()
    }

    /// Whether it stores a number in the object without looking at it, so that its caller answers for that number.
    pub(super) fn is_raw_setter(&self, function: Function<'a>, object: usize) -> bool {
        let (summary, parameters) = (self.summaries.of(function), self.parameters(function));
        summary.pointers[object].stored_parameters.iter().any(|&stored| {
            parameters.get(stored).is_some_and(|(_, of_type)| of_type.is_count())
                && !summary.numbers[stored].compared
        })
    }

    /// The public functions that change one value of this type and leave it usable, with the parameter that takes it.
    pub(super) fn methods(&self, handle: &Handle) -> Vec<(Function<'a>, usize)> {
        self.known.methods.get(handle.clone(), || self.find_methods(handle))
    }

    fn takes_over(&self, function: Function<'a>, parameter: usize) -> bool {
        let is_const = self.parameters(function)[parameter].1.pointee().is_some_and(Type::is_const);
        !is_const && self.pointer_use(function, parameter).escapes
    }

    fn find_methods(&self, handle: &Handle) -> Vec<(Function<'a>, usize)> {
        let constructors = self.constructors(handle);
        let method = |&function: &Function<'a>| {
            let index = match self.taking(function, handle)[..] {
                [(index, 1 | 2)] => index,
                [(index, 1), (other, 1)] if !constructors.is_empty() && self.takes_over(function, other) => {
                    index
                }
                _ => return None,
            };
            let parameters = self.parameters(function);
            let (_, of_type) = parameters[index];
            let usage = self.pointer_use(function, index);
            let gives_back = self.returned_depth(function, handle) == Some(1);
            let destroys = sounds_final(function.name)
                || (usage.freed && !gives_back)
                || (usage.frees_field && !self.allocates(function));
            let is_unused = !(usage.read || usage.written || usage.escapes || usage.freed || usage.returned);
            let only_reads = is_unused || of_type.is_const() || of_type.pointee().is_some_and(Type::is_const);
            let is_constructor =
                constructors.iter().any(|(constructor, _)| constructor.name == function.name);
            let is_raw = self.is_raw_setter(function, index) || self.rewires(function, index, &constructors);
            (!destroys && !is_raw && !only_reads && !is_constructor).then_some((function, index))
        };
        let is_rival = |other: &Function<'a>| {
            sounds_first(*other)
                && self.makes(*other, handle).is_some()
                && constructors.iter().all(|(it, _)| !std::ptr::eq(it.home, other.home))
        };
        let rivals: Vec<_> =
            self.public.iter().filter(|other| is_rival(other)).map(|other| other.home).collect();
        let family =
            self.public.iter().filter(|it| rivals.iter().all(|rival| !std::ptr::eq(*rival, it.home)));
        family.filter_map(method).take(MOST_METHODS).collect()
    }

    /// For a type with no constructor that methods build up from nothing: 0 when that is a zeroed struct, 1 when it is NULL.
    pub(super) fn empty_depth(&self, handle: &Handle) -> Option<usize> {
        let record = self.record(handle).filter(|record| record.bytes.is_some())?;
        let holds = |test: &dyn Fn(&Type) -> bool| record.fields.iter().any(|field| test(&field.of_type));
        let methods = self.methods(handle);
        let changes = |&(function, index): &(Function<'a>, usize)| {
            let usage = self.pointer_use(function, index);
            usage.written && usage.reads_first
        };
        if holds(&|of_type| handle_of(of_type) == Some((handle.clone(), 1))) {
            methods.iter().any(|&(function, _)| self.allocates(function)).then_some(1)
        } else if self.has_state(record) {
            methods.iter().any(|method| changes(method) && self.allocates(method.0)).then_some(0)
        } else {
            let has_position =
                holds(&|of_type| matches!(of_type.bare(), Type::Array(..))) && holds(&Type::is_count);
            (has_position && methods.iter().any(changes)).then_some(0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_of_a_name_says_whether_it_ends_a_life() {
        let names = ["db_close_v2", "strFinish", "query_finalize", "free_slots"];
        assert_eq!(names.map(sounds_final), [true, true, true, false]);
    }
}
