//! Decodes the values that the code asked for while it ran.

use super::Decoder;
use super::show::list_with_runs;
use crate::harness::scenario::Input;
use crate::harness::sites::{Role, spell};
use crate::harness::tape::Draw;

const MOST_INPUTS_SHOWN: usize = 40;

impl Decoder<'_> {
    pub(super) fn supplied(&mut self, draws: &[Draw], name_of: &dyn Fn(&Draw) -> Option<String>) {
        let scenario = &mut self.decoded.scenario;
        let mut groups: Vec<(&Draw, Vec<String>)> = Vec::new();
        let mut allocations = 0;
        for draw in draws {
            let Some(site) = self.program.sites.get(draw.site) else { continue };
            match site.role {
                Role::Allocation => {
                    scenario.failing_allocations.extend((draw.value.bits != 0).then_some(allocations));
                    allocations += 1;
                    continue;
                }
                Role::Supplied => scenario.supplied_values.push(spell(draw.value, &site.of_type)),
                Role::Unassigned => {}
                _ => continue,
            }
            let spelled = spell(draw.value, &site.of_type);
            let has_room = groups.len() < MOST_INPUTS_SHOWN;
            match groups.iter_mut().find(|(first, _)| (first.site, first.caller) == (draw.site, draw.caller))
            {
                Some((_, values)) => values.push(spelled),
                None if has_room => groups.push((draw, vec![spelled])),
                None => {}
            }
        }
        for (first, mut values) in groups {
            let Some(site) = self.program.sites.get(first.site) else { continue };
            let name = match site.role {
                Role::Unassigned => format!("{} (never assigned)", site.name),
                _ => name_of(first).unwrap_or_else(|| site.name.clone()),
            };
            let value = if values.len() == 1 { values.remove(0) } else { list_with_runs(values.into_iter()) };
            scenario.inputs.push(Input { name, type_name: site.of_type.declare(""), value });
        }
        for index in &scenario.failing_allocations {
            scenario.inputs.push(Input {
                name: format!("allocation {}", index + 1),
                type_name: "void *".into(),
                value: "NULL".into(),
            });
        }
    }
}
