//! The code action that adds the `requires` with which a result says that its function would be proved.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tower_lsp::lsp_types::{CodeAction, CodeActionKind, Range, WorkspaceEdit};

use super::actions::{above_line, looking_for_precondition};
use super::anchor::Anchor;
use super::session::Session;
use super::state::{State, Unit};
use super::trial::{self, Ending, Outcome};
use crate::project::load_target;
use crate::race::{self, Selection, Verdict};

/// The functions that are named in the range and have such a result, each with its condition.
fn proposed<'a>(state: &'a State, path: &'a Path, range: Range) -> impl Iterator<Item = (&'a Unit, &'a str)> {
    state.checks.get(path).into_iter().flat_map(|check| &check.units).filter_map(move |unit| {
        let condition = unit.result.as_ref()?.conclusion.reasons.iter().find_map(|it| it.precondition())?;
        let line = state.locate(&unit.name).filter(|_| unit.name.path == path)?.range.start.line;
        (range.start.line..=range.end.line).contains(&line).then_some((unit, condition))
    })
}

pub fn start_trials(session: &Arc<Session>, state: &State, path: &Path, range: Range) -> Vec<Ending> {
    let start = |(unit, condition): (&Unit, &str)| {
        unit.trial.start(session, || {
            confirm(session.clone(), unit.function.clone(), unit.name.clone(), condition.into())
        })
    };
    proposed(state, path, range).map(start).collect()
}

/// A contract also changes how inputs are planned, so only a check of a copy shows that the proof follows.
async fn confirm(session: Arc<Session>, function: String, name: Anchor, condition: String) -> Option<String> {
    let target = load_target(&name.path, None, &[]).ok()?;
    let (settings, line) = trial::setting(&session, &target, &name)?;
    let selection = Selection { only: vec![function], ..Selection::default() };
    let checked =
        race::check(trial::with_contract(&target, line, &condition), &selection, settings, &|_| ()).await;
    (checked.ok()?.results.pop()?.conclusion.verdict == Verdict::Proved).then_some(condition)
}

pub fn actions(session: &Session, state: &State, path: &Path, range: Range) -> Vec<CodeAction> {
    let action = |(unit, _): (&Unit, &str)| match unit.trial.outcome()? {
        Outcome::Clears(condition) => {
            let text = &state.documents.get(path)?.text;
            let line = trial::contract_line(text, unit.name.find_in(text)?.start);
            let edits = vec![above_line(text, line, &trial::contract(&condition))];
            let edit = Some(WorkspaceEdit::new(HashMap::from([(state.uri_of(path), edits)])));
            let title = format!("Get a proof: {} requires {condition}", unit.function);
            Some(CodeAction { title, edit, ..CodeAction::default() })
        }
        Outcome::Pending => looking_for_precondition(session),
        Outcome::NoneFound => None,
    };
    let actions = proposed(state, path, range).filter_map(action);
    actions.map(|action| CodeAction { kind: Some(CodeActionKind::QUICKFIX), ..action }).collect()
}
