//! Which findings an edit takes away, and which it brings. The user reads both before keeping it.

use crate::race::Checked;
use crate::replay::{Finding, Severity};
use crate::report::distinct;
use crate::source::translation::Location;
use crate::tools::wording::counted;

pub struct Effect<'a> {
    pub gone: Vec<&'a Finding>,
    /// With the hints that have become errors.
    pub new: Vec<&'a Finding>,
}

impl<'a> Effect<'a> {
    /// `line_now` says where an old place is after the edit.
    pub fn between(old: &'a Checked, new: &'a Checked, line_now: impl Fn(&Location) -> u32) -> Self {
        let is_same = |old: &Finding, new: &Finding| {
            (old.kind, &old.location.file, line_now(&old.location))
                == (new.kind, &new.location.file, new.location.line)
        };
        let (before, after) = (distinct(&old.results), distinct(&new.results));
        let stays = |old: &Finding| after.iter().any(|new| is_same(old, new) && new.severity <= old.severity);
        let was = |new: &Finding| before.iter().any(|old| is_same(old, new) && old.severity <= new.severity);
        Self {
            gone: before.iter().copied().filter(|old| !stays(old)).collect(),
            new: after.iter().copied().filter(|new| !was(new)).collect(),
        }
    }

    /// For the end of a title's brackets.
    pub fn counts(&self) -> String {
        let count = |verb: &str, all: &[&Finding]| match all.len() {
            0 => String::new(),
            count => format!(", {verb} {}", counted(count, "finding")),
        };
        count("removes", &self.gone) + &count("adds", &self.new)
    }

    pub fn notes(&self) -> Vec<String> {
        let gone = self.gone.iter().map(|it| format!("only without it: {}", described(it)));
        gone.chain(self.new.iter().map(|it| format!("only with it: {}", described(it)))).collect()
    }
}

pub fn described(finding: &Finding) -> String {
    let level = if finding.severity == Severity::Error { "error" } else { "hint" };
    let (place, kind) = (&finding.location, <&str>::from(finding.kind));
    let inputs: String =
        finding.scenario.inputs.iter().map(|it| format!(", {} = {}", it.name, it.value)).collect();
    let file = place.file.file_name().unwrap_or_default().display();
    format!("{level}[{kind}] {file}:{}: {}{inputs}", place.line, finding.message)
}
