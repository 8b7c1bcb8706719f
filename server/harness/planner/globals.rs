//! Globals start at their initial values, and change only through public calls.

use std::collections::BTreeSet;

use super::Planner;
use super::handles::sounds_final;
use super::lengths::words;
use crate::harness::plan::Call;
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

impl<'a> Planner<'a, '_> {
    /// Adds the public calls that set up or change the static state which the entry reaches.
    pub(super) fn add_global_state(
        &mut self,
        entry: &'a Function,
        reached: &BTreeSet<&'a str>,
        set_up: &mut Vec<Call>,
        steps: &mut Vec<Call>,
    ) {
        let (library, usage) = (self.library, &self.library.usage);
        let declaration = |name: &str| {
            usage.translations().iter().find_map(|source| {
                source
                    .globals
                    .get(name)
                    .filter(|global| !global.is_extern)
                    .map(|global| &source.code[global.range.clone()])
            })
        };
        let uses = |names: &BTreeSet<&'a str>, global: &str| {
            let users = names.iter().filter(|name| {
                usage.definition(name).is_some_and(|(_, function)| {
                    function.mentions.contains(global)
                        && !function.parameters.iter().any(|name| name == global)
                })
            });
            users.map(|name| usage.of_global(name, global)).collect::<Vec<_>>()
        };
        let is_read = |name: &&str| {
            declaration(name).is_some_and(|text| !text.contains("const") || text.contains('*'))
                && uses(reached, name).iter().any(|found| found.read || found.escapes)
        };
        let state: Vec<&str> = reached.iter().copied().filter(is_read).collect();
        let keepers: Vec<&str> = reached
            .iter()
            .copied()
            .filter(|name| {
                usage.definition(name).is_some_and(|(source, function)| keeps_static_local(source, function))
            })
            .collect();
        if state.is_empty() && keepers.is_empty() {
            return;
        }
        let mut callers = library.public.clone();
        callers.extend((callers.iter().all(|function| function.name != entry.name)).then_some(entry));
        for function in
            callers.into_iter().filter(|function| function.name != "main" && !sounds_final(function))
        {
            let names = library.reaches(function);
            let found: Vec<_> = state
                .iter()
                .flat_map(|&global| uses(&names, global).into_iter().map(move |found| (global, found)))
                .collect();
            let writes = found.iter().any(|(_, found)| found.written)
                || keepers.iter().any(|keeper| names.contains(keeper));
            if !writes
                || steps.len() >= MOST_WRITERS
                || steps.iter().any(|step| step.function == function.name)
            {
                continue;
            }
            let sounds_first = words(&function.name)
                .iter()
                .any(|word| ["init", "setup", "begin"].iter().any(|start| word.starts_with(start)));
            let fills_pointer = |(global, found): &(&str, std::rc::Rc<crate::source::usage::PointerUse>)| {
                found.written_whole
                    && !found.reads_first
                    && declaration(global).is_some_and(|text| text.contains('*') && !text.contains('='))
            };
            let comes_first =
                (sounds_first || found.iter().any(fills_pointer)) && function.name != entry.name;
            let object_count = self.objects.len();
            // One that needs an object of its own would be handed the entry's, or free it.
            let call = self.optional(|planner| {
                planner.call(function, None).and_then(|call| {
                    match planner.objects.len() == object_count
                        && call
                            .arguments
                            .iter()
                            .all(|slot| !matches!(slot.shape, crate::harness::plan::Shape::Named(_)))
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
