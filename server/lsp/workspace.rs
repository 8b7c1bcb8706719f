//! The check of every C file in the workspace: its start, its progress and its end.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tower_lsp::lsp_types::MessageType;

use super::anchor::real_path;
use super::run::{self, Request};
use super::session::Session;
use super::state::{Check, State};
use crate::project::sources_under;
use crate::race::Verdict;
use crate::replay::Severity;
use crate::tools::wording::counted;

/// Returns once the checks have started. The error is a sentence for the user.
pub async fn check(session: &Arc<Session>) -> Result<(), String> {
    let folders = session.state().folders.clone();
    if folders.is_empty() {
        return Err("Open a folder first.".into());
    }
    let walk = move || {
        let sources = folders.iter().flat_map(|folder| sources_under(folder).flatten());
        sources.map(|path| real_path(&path)).collect()
    };
    let sources: BTreeSet<PathBuf> =
        tokio::task::spawn_blocking(walk).await.map_err(|error| error.to_string())?;
    if sources.is_empty() {
        session.tell(MessageType::INFO, "the workspace has no C files.");
        return Ok(());
    }
    session.update(|state| {
        for path in &sources {
            run::start(session, state, path, Request { is_repeat: true, ..Request::queued() });
            state.checks.entry(path.clone()).and_modify(|check| check.is_kept = true);
        }
        if std::mem::replace(&mut state.workspace_files, sources).is_empty() {
            tokio::spawn(announce_the_end(session.clone()));
        }
    });
    Ok(())
}

fn checks(state: &State) -> impl Iterator<Item = &Check> {
    state.workspace_files.iter().filter_map(|path| state.checks.get(path))
}

/// How far it is, while it runs.
pub fn activity(state: &State) -> Option<String> {
    let (all, done) = (checks(state).count(), checks(state).filter(|check| check.runs.is_empty()).count());
    (done < all).then(|| format!("{done} of {}", counted(all, "file")))
}

async fn announce_the_end(session: Arc<Session>) {
    let mut changes = session.changes();
    loop {
        {
            let mut state = session.state();
            if activity(&state).is_none() {
                // It has none once the server is shutting down.
                if !state.workspace_files.is_empty() {
                    session.tell(MessageType::INFO, summary(&state));
                }
                return state.workspace_files.clear();
            }
        }
        _ = changes.changed().await;
    }
}

fn summary(state: &State) -> String {
    let files = |is_so: fn(&Check) -> bool| checks(state).filter(|check| is_so(check)).count();
    let (all, cancelled) = (files(|_| true), files(|check| check.is_cancelled));
    let failures = state.shown_failures();
    let errors = failures.iter().filter(|(_, failure)| failure.finding.severity == Severity::Error).count();
    let results = checks(state).flat_map(|check| &check.units).flat_map(|unit| &unit.result);
    let proved = results.filter(|result| result.conclusion.verdict == Verdict::Proved).count();
    let start = match cancelled {
        0 => format!("checked {}", counted(all, "file")),
        _ => format!("cancelled after {} of {}", all - cancelled, counted(all, "file")),
    };
    let refused = match files(|check| check.problem.is_some()) {
        0 => String::new(),
        count => format!(" {} could not be checked.", counted(count, "file")),
    };
    let (errors, hints) = (counted(errors, "error"), counted(failures.len() - errors, "hint"));
    format!("{start}: {errors}, {hints}, {} proved.{refused}", counted(proved, "function"))
}
