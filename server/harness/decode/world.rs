//! Writes what a run learnt of the outside world: as inputs to show, and as the opening lines of a test.

use super::show::{list_with_runs, shorten};
use super::{Decoder, Written};
use crate::harness::plan::{Opened, Text};
use crate::harness::scenario::Input;
use crate::harness::world::{Fact, Topic};
use crate::source::c_text::string_literal;
use crate::source::types::Type;

const MOST_FACTS_SHOWN: usize = 40;

impl Decoder<'_> {
    pub(super) fn opened(
        &mut self,
        name: &str,
        of_type: &Type,
        opened: Opened,
        text: Option<&Text>,
    ) -> Written {
        let bytes = string_literal(&text.map_or(Vec::new(), |text| self.bytes(text)));
        let world = self.unit.plan.as_ref().and_then(|plan| plan.world.as_ref());
        let (maker, what) = match opened {
            Opened::Stream => ("STREAM", "a file"),
            Opened::Descriptor if world.is_some_and(|it| it.descriptors_are_files) => ("OPEN_FILE", "a file"),
            Opened::Descriptor => ("PEER", "a pipe or socket"),
        };
        let variable = self.fresh(name);
        self.statement(format!("{} = WORLD_{maker}({bytes});", of_type.declare(&variable)));
        let shown = text.map_or(format!("/* {what} */"), |_| format!("/* {what} with */ {}", shorten(bytes)));
        Written { code: variable, shown, ..Written::default() }
    }

    pub(super) fn world(&mut self, facts: &[Fact]) {
        let (mut lines, mut inputs) = (vec!["WORLD();".to_owned()], Vec::new());
        for (index, fact @ Fact { topic, number, .. }) in facts.iter().enumerate() {
            let (name, bytes) = (string_literal(&fact.name), string_literal(&fact.bytes));
            let short_name = shorten(name.clone());
            let (line, what, type_name, value) = match (topic, number) {
                (Topic::Unmodelled, _) | (Topic::ReadOnly, 0) => continue,
                (Topic::File, 0) => (None, format!("file {short_name}"), "file", "missing".into()),
                (Topic::File, _) => {
                    (Some(format!("FILE({name}, {bytes})")), format!("file {short_name}"), "file", bytes)
                }
                (Topic::ReadOnly, _) => (
                    Some(format!("READ_ONLY({name})")),
                    format!("path {short_name}"),
                    "file",
                    "read-only".into(),
                ),
                (Topic::Variable, 0) => (None, format!("getenv({short_name})"), "char *", "NULL".into()),
                (Topic::Variable, _) => (
                    Some(format!("VARIABLE({name}, {bytes})")),
                    format!("getenv({short_name})"),
                    "char *",
                    bytes,
                ),
                (Topic::Descriptor, _) => {
                    let Ok(descriptor) = String::from_utf8_lossy(&fact.name).parse::<u16>() else { continue };
                    let line = format!("DESCRIPTOR({descriptor}, {number}, {bytes})");
                    (Some(line), format!("descriptor {descriptor}"), "file", bytes)
                }
                (Topic::Start, _) => {
                    (Some(format!("TIME({number})")), "the time".into(), "time_t", number.to_string())
                }
                (Topic::Transfer | Topic::Delay, _) => {
                    let Some(numbers) = series(facts, index) else { continue };
                    let list = numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
                    let shown = |word: fn(i64) -> String| match numbers[..] {
                        [only] => word(only),
                        _ => list_with_runs(numbers.iter().copied().map(word)),
                    };
                    match topic {
                        Topic::Delay => {
                            let what = "the time before each reading of the clock".into();
                            (Some(format!("DELAYS({list})")), what, "time", shown(delay))
                        }
                        _ => {
                            let what = format!("{}()", name.trim_matches('"'));
                            (Some(format!("TRANSFERS({name}, {list})")), what, "ssize_t", shown(transfer))
                        }
                    }
                }
            };
            lines.extend(line.map(|line| format!("WORLD_{line};")));
            inputs.push(Input { name: what, type_name: type_name.into(), value: shorten(value) });
        }
        let scenario = &mut self.decoded.scenario;
        scenario.inputs.extend(inputs.into_iter().take(MOST_FACTS_SHOWN));
        scenario.world = lines;
    }
}

/// The numbers of all the facts like this one, up to the last that is unusual. Only the first of them has a series.
fn series(facts: &[Fact], index: usize) -> Option<Vec<i64>> {
    let is_like = |fact: &&Fact| (fact.topic, &fact.name) == (facts[index].topic, &facts[index].name);
    if facts[..index].iter().rev().any(|fact| is_like(&fact)) {
        return None;
    }
    let mut numbers: Vec<i64> = facts.iter().filter(is_like).map(|fact| fact.number).collect();
    numbers.truncate(numbers.iter().rposition(|number| *number != 0)? + 1);
    Some(numbers)
}

fn transfer(number: i64) -> String {
    let errors = [
        (libc::EINTR, "EINTR"),
        (libc::EAGAIN, "EAGAIN"),
        (libc::EIO, "EIO"),
        (libc::ECONNRESET, "ECONNRESET"),
    ];
    match errors.iter().find(|(error, _)| -i64::from(*error) == number) {
        Some((_, name)) => format!("-1 with {name}"),
        None if number == 0 => "all".into(),
        None => number.to_string(),
    }
}

fn delay(microseconds: i64) -> String {
    match microseconds {
        ..0 => "none".into(),
        0 => "a moment".into(),
        1..1_000_000 => format!("{microseconds} µs"),
        _ => format!("{} s", microseconds / 1_000_000),
    }
}
