//! The code action and the command that write the first draft of a driver.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tower_lsp::lsp_types::{CodeAction, CodeActionKind, MessageType, Range, TextEdit};

use super::anchor::{Anchor, real_path};
use super::commands::{Subject, WRITE_DRIVER};
use super::own_files::{self, Contents};
use super::session::Session;
use super::state::{State, Unit, file_path};
use super::text::Text;
use crate::project::{driver_of, is_driver, is_preprocessed, load_target};
use crate::race::{Conclusion, Verdict};
use crate::report::driver_file;

/// Many functions can reach one failing line.
const MOST_UNITS: usize = 3;

/// With their sources: those that fail in the range, and those named there whose conclusion `is_open`.
pub fn units_at<'a>(
    state: &'a State,
    path: &Path,
    range: Range,
    is_open: impl Fn(&Conclusion) -> bool,
) -> Vec<(&'a PathBuf, &'a Unit)> {
    let is_here = |anchor: &Anchor| {
        anchor.path == path
            && state
                .locate(anchor)
                .is_some_and(|it| (range.start.line..=range.end.line).contains(&it.range.start.line))
    };
    let is_offered = |(_, unit): &(_, &Unit)| {
        let is_open = unit.result.as_ref().is_some_and(|it| is_open(&it.conclusion));
        let on_failure = unit.failures.iter().any(|failure| is_here(&failure.place));
        !is_driver(&unit.name.path) && (on_failure || (is_open && is_here(&unit.name)))
    };
    let checks = state.checks.iter().filter(|(source, _)| !is_preprocessed(source));
    let units = checks.flat_map(|(source, check)| check.units.iter().map(move |unit| (source, unit)));
    units.filter(is_offered).take(MOST_UNITS).collect()
}

/// For each function that has no proof, on its name and on each line where it fails.
pub fn actions(state: &State, path: &Path, range: Range) -> Vec<CodeAction> {
    let action = |(source, unit): (&PathBuf, &Unit)| {
        let title = format!("Write a driver for {}", unit.function);
        let subject =
            Subject { function: Some(unit.function.clone()), ..Subject::file(&state.uri_of(source)) };
        let (command, kind) = (Some(subject.command(&title, WRITE_DRIVER)), Some(CodeActionKind::QUICKFIX));
        CodeAction { title, command, kind, ..CodeAction::default() }
    };
    units_at(state, path, range, |it| it.verdict != Verdict::Proved).into_iter().map(action).collect()
}

pub async fn write(session: &Session, source: &Path, function: &str) -> Result<Value, String> {
    let _turn = session.adding_test.lock().await;
    let source = file_path(&session.state().uri_of(source)).unwrap_or_else(|| source.to_owned());
    let settings = session.settings_for(&source).map_err(|error| error.to_string())?;
    let target = load_target(&source, None, &[]).map_err(|error| error.to_string())?;
    let path = real_path(&driver_of(&source));
    let before = Contents::read(session, &path)?;
    let draft = driver_file::draft(target, function, before.text.as_deref(), &settings).await?;
    if Contents::read(session, &path)? != before {
        return Err("The driver changed while the draft was being made. Please try again.".into());
    }
    let (uri, existing) = (own_files::uri(session, &draft.path), before.text.as_deref().unwrap_or_default());
    match &draft.addition {
        Some(addition) => {
            let text = Text::new(existing);
            let edit = TextEdit::new(text.range(&(text.all().end..text.all().end)), addition.clone());
            own_files::apply(session, &uri, &draft.path, &before, vec![edit]).await?;
        }
        None => session.tell(MessageType::INFO, format!("the driver already has {}.", draft.name)),
    }
    let whole = format!("{existing}{}", draft.addition.unwrap_or_default());
    let head = format!("{}(", draft.name);
    own_files::show(session, &uri, whole.lines().position(|line| line.contains(&head)).unwrap_or(0)).await;
    Ok(json!({"uri": uri, "name": draft.name}))
}
