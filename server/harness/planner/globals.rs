//! Globals start at their initial values, and change only through public calls.

use super::handles::sounds_final;
use super::lengths::words;
use super::{Library, Planner};
use crate::harness::plan::{Call, Shape};
use crate::source::reach::Reach;
use crate::source::syntax::{self, descendants};
use crate::source::translation::{Function, Translation};

const MOST_WRITERS: usize = 24;

fn keeps_static_local(source: &Translation, function: &Function) -> bool {
    let is_mutable_static = |declaration: tree_sitter::Node<'_>| {
        let has = |word| syntax::children(declaration).iter().any(|child| source.code_of(*child) == word);
        has("static") && !has("const")
    };
    source.code[function.body.clone()].contains("static")
        && descendants(source.body(function))
            .filter(|node| node.kind() == "declaration")
            .any(is_mutable_static)
}

/// What a call may do with a variable at file scope.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effect {
    reads: bool,
    writes: bool,
    /// It gives the whole variable a value, and does not look at the old one.
    sets: bool,
}

impl<'a> Library<'a> {
    /// The name and the declaration of a variable that is defined and may change.
    fn mutable_global(&self, name: &str) -> Option<(&'a str, &'a str)> {
        let defined = self.usage.translations().iter().find_map(|&source| {
            let (name, global) =
                source.globals.get_key_value(name).filter(|(_, global)| !global.is_extern)?;
            Some((name.as_str(), &source.code[global.range.clone()]))
        });
        defined.filter(|(_, text)| !text.contains("const") || text.contains('*'))
    }

    fn is_keeper(&self, name: &str) -> bool {
        self.usage.definition(name).is_some_and(|(source, function)| {
            self.known.keeps_static_local.get(&function.name, || keeps_static_local(source, function))
        })
    }

    /// `reached` is what `function` reaches.
    fn effect(&self, function: &'a Function, reached: &Reach, global: &'a str) -> Effect {
        let is_user = |name: &&str| {
            reached.contains(name)
                && self.usage.definition(name).is_some_and(|(_, user)| {
                    user.mentions.contains(global) && !user.parameters.iter().any(|name| name == global)
                })
        };
        let find = || {
            let uses =
                self.graph.users_of(global).filter(is_user).map(|name| self.usage.of_global(name, global));
            uses.fold(Effect::default(), |effect, found| Effect {
                reads: effect.reads || found.read || found.escapes,
                writes: effect.writes || found.written,
                sets: effect.sets || (found.written_whole && !found.reads_first),
            })
        };
        if reached.contains(global) {
            self.known.effects.get((&function.name, global), find)
        } else {
            Effect::default()
        }
    }
}

impl<'a> Planner<'a, '_> {
    /// Adds the public calls that set up or change the static state which the entry reaches.
    pub(super) fn add_global_state(
        &mut self,
        entry: &'a Function,
        set_up: &mut Vec<Call>,
        steps: &mut Vec<Call>,
    ) {
        let (library, reached) = (self.library, self.library.reaches(entry));
        let globals = reached.iter().filter_map(|name| library.mutable_global(name));
        let state: Vec<_> =
            globals.filter(|(global, _)| library.effect(entry, &reached, global).reads).collect();
        let keepers: Vec<&String> = reached.iter().filter(|name| library.is_keeper(name)).collect();
        if state.is_empty() && keepers.is_empty() {
            return;
        }
        let mut callers = library.public.clone();
        callers.extend((callers.iter().all(|function| function.name != entry.name)).then_some(entry));
        for function in
            callers.into_iter().filter(|function| function.name != "main" && !sounds_final(function))
        {
            if steps.len() >= MOST_WRITERS {
                break;
            }
            let names = library.reaches(function);
            let effect = |global| library.effect(function, &names, global);
            let writes = state.iter().any(|(global, _)| effect(global).writes)
                || keepers.iter().any(|keeper| names.contains(keeper));
            if !writes || steps.iter().any(|step| step.function == function.name) {
                continue;
            }
            let sounds_first = words(&function.name)
                .iter()
                .any(|word| ["init", "setup", "begin"].iter().any(|start| word.starts_with(start)));
            let fills_pointer = |&(global, declaration): &(&'a str, &str)| {
                declaration.contains('*') && !declaration.contains('=') && effect(global).sets
            };
            let comes_first =
                (sounds_first || state.iter().any(fills_pointer)) && function.name != entry.name;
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
                    self.limitations.caps.push(format!("{} is called first", function.name));
                    set_up.push(Call { must_be: library.success(function), ..call });
                }
                Some(call) if !sounds_first => steps.push(call),
                _ => {}
            }
        }
    }
}
