//! A unit's plan and harness, for a person who wants to know what is tried.

use std::fmt::Write;

use super::text::printable;
use crate::harness::unit::Unit;

pub fn render(unit: &Unit) -> String {
    let mut doubts: Vec<String> =
        unit.guesses().iter().map(|guess| format!("if {}", guess.condition)).collect();
    doubts.sort();
    doubts.dedup();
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
