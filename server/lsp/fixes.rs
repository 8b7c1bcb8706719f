//! The command that looks for a checked fix, and the code actions that start it and apply its result.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::Value;
use tokio::sync::OnceCell;
use tower_lsp::lsp_types::{CodeAction, MessageType, WorkspaceEdit};

use super::anchor::real_path;
use super::commands::{FIX, Subject};
use super::offer::{self, Offer};
use super::session::Session;
use super::state::{Failure, State};
use crate::fix::{self, Fix, NoFix};
use crate::project::settings::Settings;

type Search = Arc<OnceCell<Result<Fix, NoFix>>>;

/// A search costs several checks, so it starts only on request, and its answer lasts as long as the failure.
#[derive(Debug, Default)]
pub struct Searches(Mutex<Vec<(Weak<Failure>, Search)>>);

impl Searches {
    fn of(&self, failure: &Arc<Failure>) -> Search {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(failure, _)| failure.strong_count() > 0);
        if let Some((_, search)) = all.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(failure)) {
            return search.clone();
        }
        let search = Search::default();
        all.push((Arc::downgrade(failure), search.clone()));
        search
    }
}

/// `which` tells its command from those of the other failures.
pub fn action(session: &Session, state: &State, failure: &Arc<Failure>, which: &str) -> Option<CodeAction> {
    match session.fixes.of(failure).get() {
        None => {
            let title = format!("Find a checked fix{which}");
            let command = Some(Subject::failure(state, failure)?.command(&title, FIX));
            Some(CodeAction { title, command, ..CodeAction::default() })
        }
        Some(found) => {
            let (fix, path) = (found.as_ref().ok()?, real_path(&failure.program.target.path));
            let text = &state.documents.get(&path)?.text;
            let edits = offer::in_buffer(fix.before(), fix.edits(), &text.slice(text.all()))?;
            let edit = Some(WorkspaceEdit::new(HashMap::from([(state.uri_of(&path), edits)])));
            Some(CodeAction { title: fix.title(), edit, is_preferred: Some(true), ..CodeAction::default() })
        }
    }
}

/// Shows the fix, and applies it if the user says so.
pub async fn find(session: &Session, failure: &Arc<Failure>) -> Result<Value, String> {
    let (source, search) = (&failure.program.target.path, session.fixes.of(failure));
    let settings =
        Settings { background: true, ..session.settings_for(source).map_err(|error| error.to_string())? };
    let (program, entry, finding) = (&*failure.program, &*failure.entry_name, &failure.finding);
    let look = || {
        session.tell(MessageType::INFO, format!("looking for a fix of line {}…", finding.location.line));
        fix::find(fix::Subject { program, entry, finding, flags: &[], settings: &settings })
    };
    let fix = tokio::select! {
        found = search.get_or_init(look) => found.as_ref().map_err(|why| format!("No fix: {why}."))?,
        () = outdated(session, failure) => return Err("The search for a fix has stopped, since the code has changed.".into()),
    };
    let offer =
        Offer { title: &fix.title(), notes: &[], path: source, before: fix.before(), edits: fix.edits() };
    offer::make(session, offer).await
}

async fn outdated(session: &Session, failure: &Arc<Failure>) {
    let mut changes = session.changes();
    let is_current = || {
        let state = session.state();
        state.all_failures().any(|known| Arc::ptr_eq(&known.program, &failure.program))
            && state.still_holds(failure)
    };
    while is_current() && changes.changed().await.is_ok() {}
}
