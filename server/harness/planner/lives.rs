//! Finds every function that can make or change an entry's objects and statics. An invariant must survive them all.

use std::collections::BTreeMap;

use super::handles::{Handle, handle_of, sounds_final};
use super::{Library, Planner};
use crate::harness::opening::{self, Input, Life, Made, Member, Module, Opening};
use crate::harness::plan::{Call, Object, Plan, Shape};
use crate::harness::sites::Sites;
use crate::source::translation::Function;
use crate::source::typed::Storage;
use crate::source::types::Type;

/// With more, there is little hope of a proof in time.
const MOST_CALLS: usize = 40;

pub fn opening<'a>(library: &Library<'a>, function: Function<'a>, plan: &Plan) -> Option<Opening> {
    let is_plain = plan.entry.function == function.name && function.name != "main";
    let entry = is_plain.then(|| library.opened(&plan.entry, &plan.objects, true))??;
    let (callees, is_large) = (library.worth_a_contract(function), library.is_large(function));
    let opening = Opening { callees, is_large, ..Opening::of(entry) };
    // A helper may be called while an invariant is broken.
    if !library.public.iter().any(|public| public.name == function.name) {
        return Some(opening);
    }
    let mut lives = BTreeMap::new();
    for slot in &plan.entry.arguments {
        if let (Shape::Named(name), Some((Handle::Record(key), 1))) =
            (slot.shape.without_null(), handle_of(&slot.of_type))
            && let Some(object) = plan.objects.iter().find(|it| it.name == name.trim_start_matches('&'))
        {
            lives
                .entry(key)
                .or_insert_with(|| library.life(key, &slot.name, slot.of_type.pointee()?, object, plan));
        }
    }
    let module = library.module(function, plan).unwrap_or_default();
    Some(Opening { lives: lives.into_values().flatten().collect(), module, ..opening })
}

impl<'a> Library<'a> {
    /// A call with legal arguments, or with any at all if there is no plan for them.
    pub(super) fn any_call(&self, function: Function<'a>, key: Option<usize>) -> opening::Call {
        self.known.open_calls.get((function.name, key), || {
            let taken = key.map_or_else(Vec::new, |key| self.taking(function, &Handle::Record(key)));
            let taken: Vec<_> =
                taken.into_iter().filter(|&(_, depth)| depth == 1).map(|(at, _)| at).collect();
            let mut sites = Sites::default();
            let mut planner = Planner::new(self, function, 0, &mut sites);
            let receiver = taken.first().map(|&at| (at, Shape::Named("&".into())));
            let planned = planner.call(function, receiver).ok().and_then(|mut call| {
                let mut objects: Vec<Object> =
                    planner.objects.iter().map(|(_, object)| object.clone()).collect();
                for &at in &taken {
                    let slot = call.arguments.get_mut(at)?;
                    let named = Shape::Named("&".into());
                    let is_nullable = self.pointer_use(function, at).null_tested;
                    slot.shape = if is_nullable {
                        Shape::Nullable(planner.sites.choice("", 1), named.into())
                    } else {
                        named
                    };
                    let of_type = slot.of_type.clone();
                    objects.push(Object {
                        name: String::new(),
                        of_type,
                        on_heap: false,
                        needs_zeros: false,
                        constructors: None,
                        set_up: Vec::new(),
                    });
                }
                self.opened(&call, &objects, false)
            });
            planned.unwrap_or_else(|| {
                let any = Member { name: String::new(), offset: 0, input: Input::Any };
                let (function, arguments) = (function.name.to_owned(), vec![any; function.parameters.len()]);
                opening::Call { function, arguments, result_is: None, assumptions: Vec::new() }
            })
        })
    }

    /// What the harness makes the object with, and every other callable function that returns one.
    fn makers_of(&self, key: usize, object: &Object, plan: &Plan) -> Option<Vec<(opening::Call, Made)>> {
        let constructor = |call: &Call| {
            let is_receiver = |shape: &Shape| matches!(shape, Shape::Named(it) if it.trim_start_matches('&') == object.name);
            let made = match call.arguments.iter().position(|slot| is_receiver(&slot.shape)) {
                None => Made::Returned,
                Some(at) if handle_of(&call.arguments[at].of_type)?.1 == 1 => Made::At(at),
                Some(at) => Made::Behind(at),
            };
            Some((self.opened(call, &plan.objects, false)?, made))
        };
        let planned = object.constructors.iter().flat_map(|(_, calls)| calls).map(constructor);
        let mut all: Vec<_> = planned.collect::<Option<_>>()?;
        for function in self.family_candidates() {
            let returns_one = matches!(self.returned_depth(function, &Handle::Record(key)), Some(0 | 1));
            if returns_one && all.iter().all(|(call, _)| call.function != function.name) {
                all.push((self.any_call(function, Some(key)), Made::Returned));
            }
            (all.len() <= MOST_CALLS).then_some(())?;
        }
        Some(all)
    }

    fn family_candidates(&self) -> impl Iterator<Item = Function<'a>> {
        let of_other_files = self.public.iter().filter(|it| !std::ptr::eq(it.home, self.source));
        self.callable().iter().chain(of_other_files).copied()
    }

    fn life(&self, key: usize, name: &str, of_type: &Type, object: &Object, plan: &Plan) -> Option<Life> {
        let constructors = self.makers_of(key, object, plan)?;
        let (mut methods, mut family) = (Vec::new(), Vec::new());
        for function in self.family_candidates() {
            let taken = self.taking(function, &Handle::Record(key));
            let made = constructors.iter().find(|(call, _)| call.function == function.name).map(|it| it.1);
            let destroys = |&(at, _): &(usize, usize)| {
                let usage = self.pointer_use(function, at);
                (usage.freed || usage.frees_field) && sounds_final(function.name) && !self.allocates(function)
            };
            let changes = |&(at, depth): &(usize, usize)| {
                let usage = self.pointer_use(function, at);
                let is_made_here = matches!(made, Some(Made::At(own)) if own == at);
                let may_write = usage.written || usage.frees_field || usage.escapes;
                depth == 1 && !is_made_here && (may_write || self.borrows_from(function, of_type))
            };
            let is_destructor = matches!(&taken[..], [only] if destroys(only));
            let is_method = !is_destructor && taken.iter().any(changes);
            methods.extend(is_method.then_some(function));
            family.extend((is_method || is_destructor || made.is_some()).then_some(function));
        }
        let mut changed = self.changed_outside(of_type, &family);
        let assigned = plan.calls().flat_map(|call| &call.assigned).flat_map(|it| &it.fields);
        changed.extend(assigned.map(|field| Some(field.name.clone())));
        let mut parts = Vec::new();
        for field in self.record(&Handle::Record(key)).filter(|it| !it.is_union)?.fields.iter() {
            if !changed.contains(&None) && !changed.contains(&Some(field.name.clone())) {
                self.parts_of_field(&format!("*{name}"), field, 0, &[key], &mut parts);
            }
        }
        let bytes = self.bytes_of(of_type).filter(|_| !parts.is_empty() && methods.len() <= MOST_CALLS)?;
        let methods = methods.into_iter().map(|function| self.any_call(function, Some(key))).collect();
        let starts_as_zero = object.constructors.is_none();
        Some(Life { key, name: name.to_owned(), bytes, parts, starts_as_zero, constructors, methods })
    }

    fn module(&self, entry: Function<'a>, plan: &Plan) -> Option<Module> {
        let (mut module, mut writers) = (Module::default(), BTreeMap::new());
        let is_handler = self.devices.is_firmware() && super::entries::is_handler(self.target, entry);
        for symbol in self.reaches(entry).symbols() {
            let Some((variable, of_type)) =
                self.mutable(symbol).filter(|(it, _)| it.storage != Storage::External)
            else {
                continue;
            };
            let mut parts = Vec::new();
            if self.graph.definition(symbol).is_some_and(|(home, _)| std::ptr::eq(home, self.source)) {
                self.parts(&variable.name, of_type, 0, &[], &mut parts);
            }
            // The prover finds it by its name.
            let is_namesake = |it: &&crate::source::typed::Variable| {
                it.storage != Storage::Automatic && it.name == variable.name
            };
            let is_unique = || self.source.typed.variables.iter().filter(is_namesake).count() == 1;
            let Some(own) = (!parts.is_empty() && is_unique()).then(|| self.writers(symbol)).flatten() else {
                continue;
            };
            // `main` may call the entry at any point, and an interrupt may come in the middle of any other function.
            let may_be_cut_short =
                |writer: &Function<'_>| writer.name == "main" || (is_handler && writer.id != entry.id);
            if own.len() <= MOST_CALLS && !own.iter().any(may_be_cut_short) {
                module.variables.push((variable.name.clone(), parts));
                writers.extend(own.into_iter().map(|function| (function.name, function)));
            }
        }
        module.set_up =
            plan.set_up.iter().map(|call| self.opened(call, &[], false)).collect::<Option<_>>()?;
        let undoes_set_up =
            |it: &Function<'_>| !plan.set_up.is_empty() && sounds_final(it.name) && it.parameters.is_empty();
        let (undoers, writers): (Vec<_>, Vec<_>) = writers.into_values().partition(undoes_set_up);
        if let Some(last) = module.set_up.last_mut() {
            last.assumptions.extend(undoers.iter().map(|it| format!("{} has not been called", it.name)));
        }
        module.writers = writers.into_iter().map(|it| self.any_call(it, None)).collect();
        Some(module).filter(|it| !it.variables.is_empty() && it.writers.len() <= MOST_CALLS)
    }
}
