//! Fixes a file's errors one after another, each on the text that the one before has left.

use std::sync::Arc;

use super::{Fix, NoFix, Subject, find};
use crate::project::settings::Settings;
use crate::project::{LoadError, load_target};
use crate::race::{self, Selection};
use crate::replay::{Finding, Severity};

/// An error, as it was when its turn came.
pub struct Attempt {
    pub finding: Finding,
    pub outcome: Result<Fix, NoFix>,
}

/// A hint rests on a guess, and so is left alone. Empty `functions` means every entry.
pub async fn all(
    path: &std::path::Path,
    functions: &[String],
    flags: &[String],
    settings: &Settings,
    may_ask_model: bool,
) -> Result<Vec<Attempt>, LoadError> {
    let (mut attempts, mut text) = (Vec::new(), None);
    let mut selection = Selection { only: functions.to_vec(), ..Selection::default() };
    let mut tried = Vec::new();
    'text: loop {
        let settings =
            Arc::new(Settings { use_cache: settings.use_cache && text.is_none(), ..settings.clone() });
        let target = load_target(path, text.clone(), flags)?;
        if !target.profile.checks_safety {
            return Err(LoadError::new(path, "a task is not fixed. Name a C file"));
        }
        let checked = race::check(target, &selection, settings.clone(), &|_| {}).await;
        let checked = checked.map_err(|error| LoadError::new(path, error.to_string()))?;
        let findings =
            checked.results.iter().flat_map(|it| it.findings.iter().map(|finding| (&it.function, finding)));
        let mut errors: Vec<_> =
            findings.filter(|(_, finding)| finding.severity == Severity::Error).collect();
        errors.sort_by_key(|(_, it)| (it.location.line, it.scenario.calls_before.len(), it.stack.len()));
        selection.only = errors.iter().map(|(entry, _)| (*entry).clone()).collect();
        for (position, &(entry, finding)) in errors.iter().enumerate() {
            let identity = |it: &Finding| (it.location.file.clone(), it.location.line, it.kind);
            if tried.contains(&identity(finding)) {
                continue;
            }
            tried.push(identity(finding));
            let program = checked.program_of(finding);
            let settings =
                Settings { model: settings.model.clone().filter(|_| may_ask_model), ..(*settings).clone() };
            let outcome = find(Subject { program, entry, finding, flags, settings: &settings }).await;
            attempts.push(Attempt { finding: finding.clone(), outcome: outcome.clone() });
            let Ok(fix) = outcome else { continue };
            if errors[position..].iter().all(|(_, other)| tried.contains(&identity(other))) {
                break;
            }
            let own = tried.iter_mut().filter(|(file, ..)| *file == program.target.path);
            own.for_each(|(_, line, _)| *line = fix.moved(*line));
            text = Some(fix.after().into_bytes().into());
            continue 'text;
        }
        return Ok(attempts);
    }
}
