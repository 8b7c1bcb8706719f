//! How each function of an open file stands, in the words that lenses, hovers and marks share.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::state::{Failure, State, Unit};
use crate::race::{UnitResult, Verdict};
use crate::replay::{Finding, Severity};
use crate::report::assignments;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Proved,
    Violated,
    /// It was checked, and neither proved nor seen to fail with an error.
    Open,
    Checking,
    /// It has no verdict of its own for the text as it is.
    Unchecked,
}

#[derive(Debug)]
pub struct Standing<'a> {
    pub function: &'a str,
    pub name_bytes: Range<usize>,
    pub mark: Mark,
    pub summary: String,
    pub result: Option<&'a UnitResult>,
    pub failure: Option<&'a Arc<Failure>>,
    pub is_running: bool,
    /// The function is as it was saved, so a check of the file on disk would be about it.
    pub can_be_checked: bool,
}

/// In source order. Empty for a file that has no check, or could not be checked.
pub fn standings<'a>(state: &'a State, path: &Path) -> Vec<Standing<'a>> {
    let (Some(document), Some(check)) = (state.documents.get(path), state.checks.get(path)) else {
        return Vec::new();
    };
    let Some(checked_hash) = check.text_hash else { return Vec::new() };
    let is_edited = checked_hash != document.text.hash;
    let mut all: Vec<Standing> = Vec::new();
    for unit in &check.units {
        all.extend(state.bytes_in(path, &unit.name).map(|bytes| of_unit(state, unit, bytes, is_edited)));
    }
    let placed: std::collections::HashSet<usize> = all.iter().map(|unit| unit.name_bytes.start).collect();
    let shown = state.shown_failures_in(path);
    for definition in document.text.definitions.iter().filter(|f| !placed.contains(&f.name_range.start)) {
        let is_inside = |failure: &&Arc<Failure>| {
            state.bytes_in(path, &failure.place).is_some_and(|bytes| definition.range.contains(&bytes.start))
        };
        let inside = shown.iter().map(|(_, failure)| *failure).filter(is_inside);
        let failure = inside.min_by_key(|failure| failure.finding.severity);
        let is_known = !is_edited || check.finished_functions.contains(&definition.hash);
        let is_running =
            !is_known && !check.runs.is_empty() && check.units.iter().all(|u| u.result.is_none());
        let (mark, summary) = match failure {
            Some(failure) => {
                (mark_of(&failure.finding), format!("fails when called from {}", failure.entry_name))
            }
            None if is_running => (Mark::Checking, "checking…".into()),
            None if is_known => (Mark::Unchecked, "checked only through its callers".into()),
            None => (Mark::Unchecked, "edited: save to check".into()),
        };
        all.push(Standing {
            function: &definition.name,
            name_bytes: definition.name_range.clone(),
            mark,
            summary,
            result: None,
            failure,
            is_running,
            can_be_checked: is_known,
        });
    }
    all.sort_by_key(|standing| standing.name_bytes.start);
    all
}

fn of_unit<'a>(state: &State, unit: &'a Unit, name_bytes: Range<usize>, is_edited: bool) -> Standing<'a> {
    let failure = unit.failures.iter().find(|failure| state.still_holds(failure));
    let is_running = unit.run.is_some();
    let (mark, summary) = match (failure, &unit.result) {
        (Some(failure), _) => (mark_of(&failure.finding), failure_summary(&failure.finding)),
        (None, None) if is_running => (Mark::Checking, "checking…".into()),
        (None, None) => (Mark::Unchecked, "not checked: cancelled".into()),
        (None, Some(result)) => match result.conclusion.verdict {
            Verdict::Violated => {
                (Mark::Unchecked, "a function that it calls was edited: save to check".into())
            }
            // An edit anywhere in the file can break a proof.
            Verdict::Proved if is_edited => (Mark::Unchecked, "proved before your edits".into()),
            Verdict::Proved => (Mark::Proved, "proved".into()),
            Verdict::Skipped => (Mark::Unchecked, verdict_summary(result)),
            _ if is_running => (Mark::Checking, format!("checking… so far {}", verdict_summary(result))),
            _ => (Mark::Open, verdict_summary(result)),
        },
    };
    let result = unit.result.as_ref();
    Standing {
        function: &unit.function,
        name_bytes,
        mark,
        summary,
        result,
        failure,
        is_running,
        can_be_checked: true,
    }
}

fn mark_of(finding: &Finding) -> Mark {
    if finding.severity == Severity::Error { Mark::Violated } else { Mark::Open }
}

fn verdict_summary(result: &UnitResult) -> String {
    let reason = result.conclusion.reason.as_deref().unwrap_or("no reason was given");
    match result.conclusion.verdict {
        Verdict::Bounded if reason.starts_with("no") || reason.contains("no failure") => reason.to_owned(),
        Verdict::Bounded => format!("no failure found: {reason}"),
        Verdict::Scaled => format!("safe at smaller sizes only: {reason}"),
        Verdict::Skipped => format!("not checked: {reason}"),
        _ => format!("no verdict: {reason}"),
    }
}

fn failure_summary(finding: &Finding) -> String {
    let tier = if finding.severity == Severity::Hint { "hint: " } else { "" };
    format!("{tier}fails{}", circumstances(finding))
}

/// Such as ` for month = 12`, or nothing for a run with no inputs.
pub fn circumstances(finding: &Finding) -> String {
    let mut words = match &finding.scenario.inputs[..] {
        [] => String::new(),
        inputs => format!(" for {}", shorten(&assignments(inputs).join(", "), 80)),
    };
    match finding.scenario.calls_before.len() {
        0 => {}
        1 => words += " after 1 call",
        calls => words += &format!(" after {calls} calls"),
    }
    words
}

/// For places that have one line to give.
pub fn shorten(text: &str, most: usize) -> String {
    let text = text.replace(['\r', '\n'], " ");
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text,
    }
}
