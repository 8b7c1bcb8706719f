//! Globals start at their initial values, and change only through public calls.

use super::handles::sounds_final;
use super::lengths::words;
use super::{Library, Planner};
use crate::harness::plan::{Call, Shape};
use crate::source::graph::{Reach, Symbol};
use crate::source::translation::{Function, Named};
use crate::source::typed::{Storage, Variable};
use crate::source::types::Type;

const MOST_WRITERS: usize = 24;

/// What a call may do with a variable at file scope.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effect {
    reads: bool,
    writes: bool,
    /// It gives the whole variable a value, and does not look at the old one.
    sets: bool,
}

impl<'a> Library<'a> {
    /// With its type, if it is a variable that is defined and may change.
    pub(super) fn mutable(&self, symbol: Symbol) -> Option<(&'a Variable, &'a Type)> {
        let (home, Named::Variable(id)) = self.graph.definition(symbol)? else { return None };
        Some((&home.typed[id], &home.typed[home.typed[id].of_type]))
            .filter(|(_, of_type)| !of_type.is_const())
    }

    /// `reached` is what `function` reaches. That includes what it hands to the C library to call.
    fn effect(&self, function: Function<'a>, reached: &Reach, global: Symbol) -> Effect {
        let find = || {
            let (mut effect, mut is_kept) = (Effect::default(), false);
            for &user in self.graph.users_of(global).iter().filter(|&&user| reached.has(user)) {
                // An initial value can only take its address.
                let Some(user) = self.graph.function(user) else {
                    is_kept = true;
                    continue;
                };
                let found = self.summaries.of(user).statics.get(&global).cloned().unwrap_or_default();
                is_kept |= found.escapes || user.error.is_some();
                effect.reads |= found.read || found.returned;
                effect.writes |= found.written;
                effect.sets |= found.written_whole && !found.reads_first;
            }
            let summary = self.summaries.of(function);
            effect.reads |= is_kept;
            effect.writes |= summary.statics.get(&global).is_some_and(|found| found.written)
                || (is_kept && summary.writes_elsewhere);
            effect
        };
        if reached.has(global) {
            self.known.effects.get((function.name, global), find)
        } else {
            Effect::default()
        }
    }
}

impl<'a> Planner<'a, '_> {
    /// Adds the public calls that set up or change the static state which the entry reaches.
    pub(super) fn add_global_state(
        &mut self,
        entry: Function<'a>,
        set_up: &mut Vec<Call>,
        steps: &mut Vec<Call>,
    ) {
        let (library, reached) = (self.library, self.library.reaches(entry));
        let variables = reached.symbols().filter_map(|symbol| Some((symbol, library.mutable(symbol)?)));
        let (keepers, mut state): (Vec<_>, Vec<_>) =
            variables.partition(|(_, (variable, _))| variable.storage == Storage::StaticLocal);
        state.retain(|&(global, _)| library.effect(entry, &reached, global).reads);
        if state.is_empty() && keepers.is_empty() {
            return;
        }
        let empty = state
            .iter()
            .filter(|(_, (variable, of_type))| of_type.pointee().is_some() && variable.value.is_none());
        // One function is enough to fill each. The others that could may come later.
        let mut empty_pointers: Vec<Symbol> = empty.map(|(global, _)| *global).collect();
        let mut callers = library.public.clone();
        callers.extend((callers.iter().all(|function| function.name != entry.name)).then_some(entry));
        for function in
            callers.into_iter().filter(|function| function.name != "main" && !sounds_final(function.name))
        {
            let names = library.reaches(function);
            let effect = |global| library.effect(function, &names, global);
            let writes = state.iter().any(|&(global, _)| effect(global).writes)
                || keepers.iter().any(|&(keeper, _)| names.has(keeper));
            if !writes || steps.iter().any(|step| step.function == function.name) {
                continue;
            }
            let sounds_first = words(function.name)
                .iter()
                .any(|word| ["init", "setup", "begin"].iter().any(|start| word.starts_with(start)));
            let filled: Vec<Symbol> =
                empty_pointers.iter().copied().filter(|&global| effect(global).sets).collect();
            let comes_first = (sounds_first || !filled.is_empty()) && function.name != entry.name;
            if !comes_first && steps.len() >= MOST_WRITERS {
                continue;
            }
            let object_count = self.objects.len();
            // One that needs an object of its own would be handed the entry's, or free it.
            let call = self.optional(|planner| {
                planner.call(function, None).and_then(|call| {
                    match planner.objects.len() == object_count
                        && call.arguments.iter().all(|slot| !matches!(slot.shape, Shape::Named(_)))
                    {
                        true => Ok(call),
                        false => Err(String::new()),
                    }
                })
            });
            match call {
                Some(call) if comes_first => {
                    empty_pointers.retain(|global| !filled.contains(global));
                    self.limitations.caps.push(format!("{} is called first", function.name));
                    set_up.push(Call { must_be: library.success(function), ..call });
                }
                Some(call) if !sounds_first => steps.push(call),
                _ => {}
            }
        }
    }
}
