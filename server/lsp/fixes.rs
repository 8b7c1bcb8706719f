//! The command that looks for a checked fix, and the code actions that start it and apply its result.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tower_lsp::lsp_types::{CodeAction, MessageActionItem, MessageType, TextEdit, WorkspaceEdit};

use super::anchor::real_path;
use super::commands::{FIX, Subject};
use super::own_files::{self, Contents};
use super::session::Session;
use super::state::{Failure, State};
use super::text::Text;
use crate::fix::{self, Fix, NoFix};
use crate::project::settings::Settings;
use crate::report::patch;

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
            let edits = edits(fix, &text.slice(text.all()))?;
            let edit = Some(WorkspaceEdit::new(HashMap::from([(state.uri_of(&path), edits)])));
            Some(CodeAction { title: fix.title(), edit, is_preferred: Some(true), ..CodeAction::default() })
        }
    }
}

/// `None` unless `now` is the very text that the fix was checked on.
fn edits(fix: &Fix, now: &str) -> Option<Vec<TextEdit>> {
    let mark = fix.before().len() - fix.before().trim_start_matches('\u{feff}').len();
    let text = (now == &fix.before()[mark..]).then(|| Text::new(now))?;
    let mut edits = fix.edits().to_vec();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let in_buffer = |edit: crate::source::syntax::Edit| {
        TextEdit::new(text.range(&(edit.range.start - mark..edit.range.end - mark)), edit.text)
    };
    Some(edits.into_iter().map(in_buffer).collect())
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
    let diff = patch::unified(source, fix.before(), &fix.after());
    let changes = diff.lines().skip(2).filter(|line| line.starts_with(['+', '-']));
    let preview = changes.fold(format!("disprove: {}", fix.title()), |all, line| all + "\n" + line);
    let apply = MessageActionItem { title: "Apply".into(), properties: HashMap::new() };
    let answer = session.client.show_message_request(MessageType::INFO, preview, Some(vec![apply])).await;
    let (path, uri, is_wanted) =
        (real_path(source), own_files::uri(session, source), matches!(answer, Ok(Some(_))));
    if is_wanted {
        let now = Contents::read(session, &path)?;
        let edits = edits(fix, now.text.as_deref().unwrap_or_default());
        let edits = edits.ok_or("The file has changed since the fix was checked. Save it, and ask again.")?;
        own_files::apply(session, &uri, &path, &now, edits).await?;
    }
    Ok(json!({"uri": uri, "title": fix.title(), "diff": diff, "applied": is_wanted}))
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
