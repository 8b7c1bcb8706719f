//! The status of each function of an open file, in the words that lenses, hovers and marks share.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::anchor::real_path;
use super::state::{Failure, Stage, State, Unit};
use crate::race::{UnitResult, Verdict};
use crate::replay::{Finding, Severity};
use crate::report::{assignments, coverage};
use crate::tools::wording::counted;

const CANCELLED: &str = "not checked: cancelled";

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
pub struct FunctionStatus<'a> {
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
pub fn statuses<'a>(state: &'a State, path: &Path) -> Vec<FunctionStatus<'a>> {
    let (Some(document), Some(check)) = (state.documents.get(path), state.checks.get(path)) else {
        return Vec::new();
    };
    if check.text_hash.is_none() && (!check.is_cancelled || check.problem.is_some()) {
        return Vec::new();
    }
    let is_edited = check.text_hash != Some(document.text.hash);
    let is_unplanned =
        !check.runs.is_empty() && check.units.iter().all(|unit| matches!(unit.stage, Stage::Racing(None)));
    let mut all: Vec<FunctionStatus> = Vec::new();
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
        let is_running = !is_known && is_unplanned;
        let is_compiled = !is_known || !check.uncompiled_functions.contains(&definition.hash);
        let (mark, summary) = match failure {
            Some(failure) => {
                (mark_of(&failure.finding), format!("fails when called from {}", failure.entry_name))
            }
            None if is_running => (Mark::Checking, "checking…".into()),
            None if !is_compiled => (Mark::Unchecked, "not compiled: the preprocessor leaves it out".into()),
            None if is_known => (Mark::Unchecked, "checked only through its callers".into()),
            None if check.is_cancelled => (Mark::Unchecked, CANCELLED.into()),
            None => (Mark::Unchecked, "edited: save to check".into()),
        };
        all.push(FunctionStatus {
            function: &definition.name,
            name_bytes: definition.name_range.clone(),
            mark,
            summary,
            result: None,
            failure,
            is_running,
            can_be_checked: is_known && is_compiled,
        });
    }
    all.sort_by_key(|status| status.name_bytes.start);
    all
}

/// The lines, from 0, that a `bounded` function can reach and no run of the file's functions did.
/// Any edit may open or close the way to one, so an edited file has none.
pub fn unreached_lines(state: &State, path: &Path) -> Vec<u32> {
    let saved = state.documents.get(path).map(|document| document.text.hash);
    let Some(check) = state.checks.get(path).filter(|check| check.text_hash == saved) else {
        return Vec::new();
    };
    let results = check.units.iter().filter_map(|unit| unit.result.as_ref());
    let files = coverage::merged(results, |verdict| verdict == Verdict::Bounded);
    let own = files.into_iter().filter(|(file, _)| *file == path || real_path(file) == path);
    own.flat_map(|(_, file)| file.lines)
        .filter(|(_, count)| *count == 0)
        .map(|(line, _)| line.saturating_sub(1))
        .collect()
}

fn of_unit<'a>(
    state: &State,
    unit: &'a Unit,
    name_bytes: Range<usize>,
    is_edited: bool,
) -> FunctionStatus<'a> {
    let failure = unit.failures.iter().find(|failure| state.still_holds(failure));
    let is_running = unit.run.is_some();
    let result = match &unit.stage {
        Stage::Racing(so_far) => so_far.as_deref(),
        _ => unit.result.as_ref(),
    };
    let is_racing = matches!(unit.stage, Stage::Racing(_));
    let (mark, mut summary) = match (failure, result) {
        (Some(failure), _) => (mark_of(&failure.finding), failure_summary(&failure.finding)),
        (None, None) if is_running => (Mark::Checking, "checking…".into()),
        (None, None) => (Mark::Unchecked, CANCELLED.into()),
        (None, Some(result)) => match result.conclusion.verdict {
            Verdict::Violated => {
                (Mark::Unchecked, "a function that it calls was edited: save to check".into())
            }
            // An edit anywhere in the file can break a proof.
            Verdict::Proved if is_edited => (Mark::Unchecked, "proved before your edits".into()),
            Verdict::Proved => (Mark::Proved, "proved".into()),
            Verdict::Skipped => (Mark::Unchecked, verdict_summary(result)),
            _ if is_racing => (Mark::Checking, format!("checking… so far {}", verdict_summary(result))),
            _ => (Mark::Open, verdict_summary(result)),
        },
    };
    // In front, since a lens shows only the start of a long summary.
    match unit.stage {
        Stage::AwaitsModel => summary.insert_str(0, "asking the model… "),
        Stage::Cancelled if summary != CANCELLED => summary.insert_str(0, "cancelled; known so far: "),
        _ => {}
    }
    // A verdict from a run that has not met the failure again would contradict it.
    let result = result.filter(|result| failure.is_none() || result.conclusion.verdict == Verdict::Violated);
    FunctionStatus {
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
    let reason = plain(result.conclusion.reason().as_deref().unwrap_or("no reason was given"));
    match result.conclusion.verdict {
        // A bound says by itself that nothing failed.
        Verdict::Bounded => reason,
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
    if let calls @ 1.. = finding.scenario.calls_before.len() {
        words += &format!(" after {}", counted(calls, "call"));
    }
    words
}

/// Without the backticks that quote code for a terminal. An odd one is the user's own.
pub fn plain(message: &str) -> String {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new("`([^`]+)`").expect("a valid pattern"));
    QUOTED.replace_all(message, "$1").into_owned()
}

/// For places that have one line to give.
pub fn shorten(text: &str, most: usize) -> String {
    let text = text.replace(['\r', '\n'], " ");
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text,
    }
}
