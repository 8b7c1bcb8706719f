//! A unit's plan and harness, for a person who wants to know what is tried.

use std::fmt::Write;

use super::text::printable;
use crate::harness::unit::Unit;

pub fn render(unit: &Unit) -> String {
    let doubts = [
        (unit.invents_state, "its input has a made-up struct"),
        (unit.trusts_arguments, "it stores a number that its callers answer for"),
    ];
    let doubts: Vec<String> =
        doubts.iter().filter(|(holds, _)| *holds).map(|(_, why)| (*why).into()).collect();
    let mut text = format!("{}\n", unit.function);
    for (label, lines) in [
        ("skipped", unit.skipped.as_slice()),
        ("draws", &unit.tape_layout),
        ("assumes", &unit.assumptions),
        ("cap", &unit.caps),
        ("hints", &doubts),
    ] {
        lines.iter().for_each(|line| _ = writeln!(text, "  {label:9}{}", printable(line)));
    }
    let mut depth = 1;
    for line in unit.harness.lines().map(str::trim) {
        depth -= usize::from(line == "}");
        _ = writeln!(text, "{}{}", "  ".repeat(depth), printable(line));
        depth += usize::from(line.ends_with('{'));
    }
    text
}
