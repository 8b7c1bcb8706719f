//! Writes what a run read from device registers: as inputs to show, and as the opening lines of a test.

use super::Decoder;
use super::show::list_with_runs;
use crate::harness::scenario::{Input, RegisterReads};
use crate::harness::sites::Role;
use crate::harness::tape::Draw;

const MOST_REGISTERS_SHOWN: usize = 40;

impl Decoder<'_> {
    pub(super) fn registers(&mut self, draws: &[Draw]) {
        let (sites, scenario) = (&self.program.sites, &mut self.decoded.scenario);
        let mut registers: Vec<(u32, RegisterReads)> = Vec::new();
        for draw in draws.iter().filter(|draw| sites.role(draw.site) == Role::Register) {
            let (address, value) = (draw.caller, format!("{:#x}", draw.value.bits));
            match registers.iter_mut().find(|(_, known)| known.address == address) {
                Some((_, known)) => known.values.push(value),
                None => registers.push((draw.site, RegisterReads { address, values: vec![value] })),
            }
        }
        for (site, RegisterReads { address, values }) in registers.iter().take(MOST_REGISTERS_SHOWN) {
            scenario.inputs.extend(sites.get(*site).map(|site| Input {
                name: format!("{} at {address:#x}", site.name),
                type_name: site.of_type.declare(""),
                value: match &values[..] {
                    [only] => only.clone(),
                    _ => list_with_runs(values.iter().cloned()),
                },
            }));
        }
        scenario.registers = Some(registers.into_iter().map(|(_, reads)| reads).collect());
    }
}
