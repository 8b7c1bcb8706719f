//! Types whose values only their own functions may make: their constructors and methods.

use super::lengths::{Member, words};
use super::{Library, Planner, Refusal};
use crate::harness::plan::{Call, Object, Shape};
use crate::source::syntax::{self, descendants};
use crate::source::translation::Function;
use crate::source::types::{NumberClass, Record, Type};
use crate::source::usage::{ALLOCATORS, PointerUse};

const MOST_CONSTRUCTORS: usize = 12;
const MOST_METHODS: usize = 40;
const ENDS_LIFE: [&str; 14] = [
    "free", "destroy", "deinit", "uninit", "delete", "close", "release", "fini", "cleanup", "dispose",
    "unref", "decref", "final", "term",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Handle {
    Record(usize),
    /// A typedef of a pointer to something other than a struct, as in `typedef char *string`.
    Named(String),
}

/// The handle that a type holds, and behind how many pointers. A named handle counts as one.
fn handle_of(of_type: &Type) -> Option<(Handle, usize)> {
    if let Some(key) = of_type.record_key() {
        return Some((Handle::Record(key), 0));
    }
    let pointee = of_type.pointee().filter(|pointee| pointee.signature().is_none())?;
    let inner = handle_of(pointee).map(|(handle, depth)| (handle, depth + 1));
    inner.or_else(|| Some((Handle::Named(of_type.typedef_names().last()?.to_owned()), 1)))
}

/// How a function makes a value.
#[derive(Clone, Copy)]
enum Makes {
    /// It returns the value, behind this many pointers.
    AsResult(usize),
    /// It fills in the struct, or the pointer to one, that this parameter points to.
    Through { parameter: usize, depth: usize },
}

impl Makes {
    fn depth(self) -> usize {
        match self {
            Self::AsResult(depth) | Self::Through { depth, .. } => depth,
        }
    }
}

pub fn sounds_final(function: &Function) -> bool {
    words(&function.name).last().is_some_and(|word| ENDS_LIFE.iter().any(|ending| word.ends_with(ending)))
}

impl<'a> Library<'a> {
    fn record(&self, handle: &Handle) -> Option<&'a Record> {
        match handle {
            Handle::Record(key) => self.types.records.get(key),
            Handle::Named(_) => None,
        }
    }

    /// The positions and depths of the parameters that hold this handle.
    fn taking(&self, function: &'a Function, handle: &Handle) -> Vec<(usize, usize)> {
        let held = |(index, (_, of_type)): (usize, (&str, &Type))| {
            handle_of(of_type).filter(|(held, _)| held == handle).map(|(_, depth)| (index, depth))
        };
        self.parameters(function).into_iter().enumerate().filter_map(held).collect()
    }

    fn returned_depth(&self, function: &Function, handle: &Handle) -> Option<usize> {
        handle_of(&self.signature(function)?.result)
            .filter(|(held, _)| held == handle)
            .map(|(_, depth)| depth)
    }

    fn allocates(&self, function: &'a Function) -> bool {
        self.reaches(function).iter().any(|name| {
            ALLOCATORS.contains(name) || (name.contains("alloc") && self.usage.definition(name).is_none())
        })
    }

    /// Whether a zeroed or made-up struct would lack what its fields promise each other.
    fn has_state(&self, record: &Record) -> bool {
        let holds_state = |of_type: &Type| {
            of_type.pointee().is_some()
                || of_type
                    .record_key()
                    .and_then(|key| self.types.records.get(&key))
                    .is_some_and(|inner| self.has_state(inner))
        };
        record.fields.iter().any(|field| holds_state(&field.of_type))
    }

    /// How the function makes a value of this type, and how much of the value it sets.
    fn makes(&self, function: &'a Function, handle: &Handle) -> Option<(Makes, usize)> {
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
            (&[(parameter, depth @ (1 | 2))], _) if !sounds_final(function) => {
                let usage = self.usage.of_pointer(&function.name, &function.parameters[parameter]);
                let set = if usage.written_whole { field_count } else { usage.fields_written.len() };
                let is_enough = match depth {
                    1 => {
                        (!usage.indexed || usage.written_whole)
                            && set > 0
                            && (2 * set >= field_count
                                || words(&function.name).iter().any(|word| word.starts_with("init")))
                    }
                    _ => usage.written_whole && self.allocates(function),
                };
                (is_enough && !usage.reads_first && !usage.freed && !usage.frees_field)
                    .then_some((Makes::Through { parameter, depth: depth - 1 }, set))
            }
            _ => None,
        }
    }

    fn constructors(&self, handle: &Handle) -> Vec<(&'a Function, Makes)> {
        let mut found: Vec<_> = self
            .public
            .iter()
            .filter_map(|&function| Some((function, self.makes(function, handle)?)))
            .collect();
        // One that sets fewer fields than another is a reset, and needs a value that is made already.
        let (most, depth) =
            found.iter().map(|(_, (makes, set))| (*set, makes.depth())).max().unwrap_or_default();
        let sounds_first =
            |function: &Function| words(&function.name).iter().any(|word| word.starts_with("init"));
        found.retain(|(function, (makes, set))| {
            makes.depth() == depth && (*set == most || sounds_first(function))
        });
        // One that only zeroes a struct with pointers is a reset too, when another gives them a value.
        let has_pointers = self.record(handle).is_some_and(|record| self.has_state(record));
        if has_pointers && depth == 0 && found.iter().any(|(function, _)| sounds_first(function)) {
            found.retain(|(function, (makes, _))| {
                sounds_first(function) || matches!(makes, Makes::AsResult(_))
            });
        }
        found.into_iter().map(|(function, (makes, _))| (function, makes)).collect()
    }

    /// Whether it stores a number in the object without looking at it, so that its caller answers for that number.
    pub(super) fn is_raw_setter(&self, function: &'a Function, object: &str) -> bool {
        let stored = &self.usage.of_pointer(&function.name, object).stored_names;
        self.parameters(function).iter().any(|(name, of_type)| {
            of_type.is_count()
                && stored.contains(*name)
                && !self.usage.of_number(&function.name, name).compared
        })
    }

    /// The public functions that change one value of this type and leave it usable, with the parameter that takes it.
    fn methods(&self, handle: &Handle) -> Vec<(&'a Function, usize)> {
        let constructors = self.constructors(handle);
        let method = |&function: &&'a Function| {
            let [(index, 1 | 2)] = self.taking(function, handle)[..] else { return None };
            let parameters = self.parameters(function);
            let (name, of_type) = parameters[index];
            let usage = self.usage.of_pointer(&function.name, name);
            let gives_back = self.returned_depth(function, handle) == Some(1);
            let destroys = sounds_final(function)
                || (usage.freed && !gives_back)
                || (usage.frees_field && !self.allocates(function));
            let only_reads = of_type.is_const() || of_type.pointee().is_some_and(Type::is_const);
            let is_constructor =
                constructors.iter().any(|(constructor, _)| constructor.name == function.name);
            (!destroys && !self.is_raw_setter(function, name) && !only_reads && !is_constructor)
                .then_some((function, index))
        };
        self.public.iter().filter_map(method).take(MOST_METHODS).collect()
    }

    /// For a type with no constructor that methods build up from nothing: 0 when that is a zeroed struct, 1 when it is NULL.
    fn empty_depth(&self, handle: &Handle) -> Option<usize> {
        let record = self.record(handle).filter(|record| record.bytes.is_some())?;
        let holds = |test: &dyn Fn(&Type) -> bool| record.fields.iter().any(|field| test(&field.of_type));
        let methods = self.methods(handle);
        let changes = |&(function, index): &(&'a Function, usize)| {
            let usage = self.usage.of_pointer(&function.name, &function.parameters[index]);
            usage.written && usage.reads_first
        };
        if holds(&|of_type| handle_of(of_type) == Some((handle.clone(), 1))) {
            methods.iter().any(|(function, _)| self.allocates(function)).then_some(1)
        } else if self.has_state(record) {
            methods.iter().any(|method| changes(method) && self.allocates(method.0)).then_some(0)
        } else {
            let has_position =
                holds(&|of_type| matches!(of_type.bare(), Type::Array(..))) && holds(&Type::is_count);
            (has_position && methods.iter().any(changes)).then_some(0)
        }
    }

    /// What a constructor returns when it works: the constant of its last `return`, else the usual sign.
    pub(super) fn success(&self, function: &Function) -> Option<String> {
        let result = &self.signature(function)?.result;
        if result.pointee().is_some() {
            return Some("!= 0".into());
        }
        let number = result.number()?;
        let (source, function) = self.usage.definition(&function.name)?;
        let returns: Vec<_> = descendants(source.body(function))
            .filter(|node| node.kind() == "return_statement")
            .filter_map(|node| node.named_child(0))
            .collect();
        let is_constant = |node: &tree_sitter::Node<'_>| {
            descendants(*node).all(|part| {
                part.kind() != "identifier"
                    || number.enumerators.iter().any(|(name, _)| name == source.code_of(part))
            })
        };
        let is_failure = |node: &tree_sitter::Node<'_>| {
            source.code_of(syntax::without_parentheses(*node)).starts_with('-')
        };
        match returns.last().filter(|last| is_constant(last) && !is_failure(last)) {
            _ if number.class == NumberClass::Bool => Some("!= 0".into()),
            Some(last) => Some(format!("== ({})", source.code_of(*last))),
            None if number.enumerators.is_empty() => Some(">= 0".into()),
            None => Some("== 0".into()),
        }
    }
}

impl<'a> Planner<'a, '_> {
    pub(super) fn is_constructed(&self, of_type: &Type) -> bool {
        handle_of(of_type).is_some_and(|(handle, _)| !self.library.constructors(&handle).is_empty())
    }

    /// The argument for a parameter that takes a constructed value. `None` when it takes no such value.
    pub(super) fn object_argument(
        &mut self,
        function: &'a Function,
        member: &Member<'_>,
        needs: &mut Vec<String>,
    ) -> Result<Option<Shape>, Refusal> {
        let library = self.library;
        let Some((handle, depth)) = handle_of(member.of_type) else { return Ok(None) };
        let (usage, record) = (&member.pointer, library.record(&handle));
        let constructors = library.constructors(&handle);
        let is_plain = record.is_some_and(|record| record.bytes.is_some() && !library.has_state(record));
        let is_array = record.is_some() && depth == 1 && usage.indexed && !usage.written_whole && is_plain;
        let is_filled_in = library.makes(function, &handle).is_some()
            && (is_plain || constructors.iter().any(|(constructor, _)| constructor.name == function.name));
        let is_output = depth == 2 && !usage.reads_first;
        if is_array || is_filled_in || is_output || (depth == 0 && is_plain) || (depth == 2 && usage.indexed)
        {
            return Ok(None);
        }
        let Some(own_depth) =
            constructors.first().map(|(_, makes)| makes.depth()).or_else(|| library.empty_depth(&handle))
        else {
            return Ok(None);
        };
        let cannot = || {
            format!(
                "takes a `{}`, and none of its constructors can be called from here. Write a function that builds one and makes the call",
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
            .map(|(_, object)| object.clone());
        let object = match existing {
            Some(object) => object,
            None => {
                let on_heap = own_depth == 0 && (usage.freed || depth == 2);
                let of_type = at_depth(member.of_type, depth, own_depth + usize::from(on_heap));
                let mut object =
                    Object { name: self.variable_name(member.name), of_type, on_heap, constructors: None };
                self.under_construction.push(handle.clone());
                let calls: Vec<Call> = constructors
                    .iter()
                    .filter_map(|&(function, makes)| {
                        self.optional(|planner| planner.construction(function, makes, &object))
                    })
                    .take(MOST_CONSTRUCTORS)
                    .collect();
                self.under_construction.pop();
                let names: Vec<&str> = calls.iter().map(|call| call.function.as_str()).collect();
                match (calls.is_empty(), constructors.is_empty()) {
                    (true, false) => return Err(cannot()),
                    (true, true) => self.cap(format!("{} starts empty", member.name)),
                    _ => self.cap(format!("{} comes from {}", member.name, names.join(" or "))),
                }
                object.constructors =
                    (!calls.is_empty()).then(|| (self.sites.choice(member.name, calls.len() - 1), calls));
                self.objects.push((handle, object.clone()));
                object
            }
        };
        self.limitations.asserts_guard_arguments |=
            self.is_entry && library.is_raw_setter(function, member.name);
        let argument = reference(&object, depth, usage, needs).ok_or_else(cannot)?;
        Ok(Some(if self.is_entry && depth > 0 {
            self.nullable(member.name, usage, argument)
        } else {
            argument
        }))
    }

    fn construction(
        &mut self,
        function: &'a Function,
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
            Makes::Through { parameter, .. } => {
                let address = if object.on_heap { object.name.clone() } else { format!("&{}", object.name) };
                Ok(Call {
                    must_be: self.library.success(function),
                    ..self.call(function, Some((parameter, Shape::Named(address))))?
                })
            }
        }
    }

    /// The calls that may change the entry's objects before it runs.
    pub(super) fn methods(&mut self, entry: &Call) -> Vec<Call> {
        let library = self.library;
        let is_argument = |object: &Object| {
            entry.arguments.iter().any(|slot| matches!(slot.shape.without_null(), Shape::Named(name) if name.trim_start_matches(['&', '*']) == object.name))
        };
        let objects: Vec<_> =
            self.objects.iter().filter(|(_, object)| is_argument(object)).cloned().collect();
        let mut calls = Vec::new();
        for (handle, object) in objects {
            for (function, index) in library.methods(&handle) {
                let (name, of_type) = library.parameters(function)[index];
                let usage = library.usage.of_pointer(&function.name, name);
                // A method that takes a second object may take it over, and it would then be used twice.
                let takes_another = library.parameters(function).iter().any(|(other, of_type)| {
                    *other != name
                        && of_type.pointee().is_some_and(|pointee| !pointee.is_const())
                        && self.is_constructed(of_type)
                });
                let depth = handle_of(of_type).map_or(0, |(_, depth)| depth);
                let mut needs = Vec::new();
                let Some(argument) = reference(&object, depth, &usage, &mut needs).filter(|_| !takes_another)
                else {
                    continue;
                };
                let is_pointer = object.of_type.pointee().is_some() && !object.on_heap;
                let moves = is_pointer
                    && depth == 1
                    && library.returned_depth(function, &handle) == Some(1)
                    && (usage.freed || usage.returned || object.constructors.is_none());
                if usage.freed && !moves {
                    continue;
                }
                let call = self.optional(|planner| planner.call(function, Some((index, argument))));
                let must_be = (moves && object.constructors.is_some()).then(|| "!= 0".into());
                calls.extend(call.map(|call| Call {
                    assigned_to: moves.then(|| object.name.clone()),
                    must_be,
                    needs,
                    ..call
                }));
            }
        }
        calls
    }
}

/// The object, as an argument that is behind `depth` pointers.
fn reference(object: &Object, depth: usize, usage: &PointerUse, needs: &mut Vec<String>) -> Option<Shape> {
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
