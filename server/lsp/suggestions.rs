//! The code actions and the command that ask the model for an edit to keep.

use std::path::Path;

use clap::ValueEnum;
use serde_json::Value;
use tower_lsp::lsp_types::{CodeAction, CodeActionKind, MessageType, Range};

use super::commands::{SUGGEST, Subject};
use super::offer::{self, Offer};
use super::session::Session;
use super::state::{State, file_path};
use super::{drivers, own_files};
use crate::project::settings::Settings;
use crate::project::{load_settings, load_target};
use crate::race::Verdict;
use crate::suggest::{self, Kind};
use crate::tools::chat;

/// There are none without a model.
pub fn actions(state: &State, path: &Path, range: Range) -> Vec<CodeAction> {
    let mut actions = Vec::new();
    for (source, unit) in
        drivers::units_at(state, path, range, |it| it.verdict != Verdict::Proved || suggest::can_be_kept(it))
    {
        // The session's own way to the settings would lock the state again.
        if !load_settings(Some(source), &state.overrides).is_ok_and(|it| suggest::model_of(&it).is_some()) {
            continue;
        }
        let offered: &[_] = match unit.result.as_ref().is_some_and(|it| suggest::can_be_kept(&it.conclusion))
        {
            true => &[("invariants", "Keep the model's invariants")],
            false => {
                &[("driver", "Ask the model for a driver"), ("requires", "Ask the model for a precondition")]
            }
        };
        for (kind, words) in offered {
            let title = format!("{words} for {}", unit.function);
            let (function, kind) = (Some(unit.function.clone()), Some((*kind).to_owned()));
            let command =
                Subject { function, kind, ..Subject::file(&state.uri_of(source)) }.command(&title, SUGGEST);
            let (command, kind) = (Some(command), Some(CodeActionKind::QUICKFIX));
            actions.push(CodeAction { title, command, kind, ..CodeAction::default() });
        }
    }
    actions
}

pub async fn ask(
    session: &Session,
    source: &Path,
    function: &str,
    kind: Option<&str>,
) -> Result<Value, String> {
    let kind = Kind::from_str(kind.unwrap_or_default(), false)
        .map_err(|_| format!("{SUGGEST} needs the `kind` driver, requires or invariants."))?;
    let source = file_path(&session.state().uri_of(source)).unwrap_or_else(|| source.to_owned());
    let settings = session.settings_for(&source).map_err(|error| error.to_string())?;
    let settings = Settings { background: true, ..settings };
    let target = load_target(&source, None, &[]).map_err(|error| error.to_string())?;
    session.tell(MessageType::INFO, format!("checking the model's suggestion for {function}…"));
    let found = suggest::ask(kind, target, function, &settings).await;
    chat::take_warnings().iter().for_each(|warning| session.tell_once(MessageType::WARNING, warning));
    let suggest::Suggestion { title, notes, path, before, edits } =
        &found.map_err(|why| format!("No suggestion: {why}."))?;
    let result = offer::make(session, Offer { title, notes, path, before, edits }).await?;
    // It counts once it is saved, so the user must see its buffer.
    if kind == Kind::Driver && result["applied"] == true {
        own_files::show(session, &own_files::uri(session, path), before.lines().count()).await;
    }
    Ok(result)
}
