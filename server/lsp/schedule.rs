//! Decides what to check when files and settings change.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tower_lsp::lsp_types::MessageType;

use super::anchor::real_path;
use super::run::{self, Request};
use super::session::Session;
use super::state::{State, file_path};
use super::text::Text;
use crate::project::{Overrides, driver_of, is_driver, is_header, read_text};

/// Files that say how the others are compiled and checked.
pub const PROJECT_FILES: [&str; 3] = ["disprove.toml", "compile_commands.json", "compile_flags.txt"];

/// A library's header that the user only jumped into is not checked until they save it or ask.
pub fn opened(session: &Arc<Session>, path: &Path) {
    session.update(|state| {
        let spelled = state.documents.get(path).and_then(|document| file_path(&document.uri));
        let holds =
            |folder| path.starts_with(real_path(folder)) || spelled.iter().any(|p| p.starts_with(folder));
        if state.folders.is_empty() || state.folders.iter().any(|folder| holds(folder)) {
            // An editor that watches no files opens one again when another program has changed it.
            let was_known = state.disk_hashes.contains_key(path);
            if note_disk_contents(state, path) {
                let users = if was_known { users_of(state, path) } else { lacking_what_is_in(state, path) };
                check_later(session, state, users);
            }
            run::start(session, state, path, Request::default());
        }
    });
}

pub fn closed(session: &Arc<Session>, path: &Path) {
    session.update(|state| {
        state.documents.remove(path);
        if state.checks.get(path).is_some_and(|check| !check.is_kept) {
            state.checks.remove(path);
        }
    });
}

pub fn saved(session: &Arc<Session>, path: &Path) {
    session.update(|state| {
        let is_repeat = !note_disk_contents(state, path);
        state.forget_failures_changed_in(path);
        run::start(session, state, path, Request { is_repeat, ..Request::default() });
        let users = users_of(state, path);
        check_later(session, state, users);
    });
}

/// Another program wrote, made or removed a file or a folder.
pub fn changed_on_disk(session: &Arc<Session>, path: &Path) {
    session.update(|state| {
        if PROJECT_FILES.iter().any(|name| path.ends_with(name)) {
            return check_all_again(session, state);
        }
        if !path.exists() {
            state.checks.retain(|checked, _| !checked.starts_with(path));
        }
        if !note_disk_contents(state, path) {
            return;
        }
        state.forget_failures_changed_in(path);
        if path.is_file() && (state.checks.contains_key(path) || state.documents.contains_key(path)) {
            run::start(session, state, path, Request::queued());
        }
        let users = users_of(state, path);
        check_later(session, state, users);
    });
}

/// Wrong settings are named, and the last right ones stay.
pub fn configure(session: &Arc<Session>, settings: Value) {
    // Lua cannot tell an empty table from an empty list.
    let is_empty = settings.is_null() || settings.as_array().is_some_and(Vec::is_empty);
    match if is_empty { Ok(Overrides::default()) } else { Overrides::from_json(settings) } {
        Ok(overrides) => session.update(|state| {
            if std::mem::replace(&mut state.overrides, overrides) != state.overrides {
                check_all_again(session, state);
            }
        }),
        Err(problem) => {
            session.tell(MessageType::WARNING, format!("{problem}. The earlier settings still apply."));
        }
    }
}

pub fn cancel_all(session: &Session) {
    session.update(|state| state.checks.values_mut().for_each(|check| check.cancel()));
}

fn check_all_again(session: &Arc<Session>, state: &mut State) {
    let mut paths: Vec<PathBuf> = state.checks.keys().cloned().collect();
    paths.sort_by_key(|path| !state.documents.contains_key(path));
    check_later(session, state, paths);
}

fn check_later(session: &Arc<Session>, state: &mut State, paths: impl IntoIterator<Item = PathBuf>) {
    for path in paths {
        run::start(session, state, &path, Request::queued());
    }
}

/// A file that did not compile may have lacked just this header.
fn users_of(state: &State, changed: &Path) -> BTreeSet<PathBuf> {
    let users = state.checks.iter().filter(|(path, check)| {
        let uses_are_unknown = check.problem.is_some() || check.text_hash.is_none();
        let is_its_driver = is_driver(changed) && real_path(&driver_of(path)) == changed;
        *path != changed
            && (check.uses.contains(changed) || is_its_driver || is_header(changed) && uses_are_unknown)
    });
    users.map(|(path, _)| path.clone()).chain(lacking_what_is_in(state, changed)).collect()
}

/// The files that were checked with a stub for something which this source may define.
fn lacking_what_is_in(state: &State, source: &Path) -> BTreeSet<PathBuf> {
    let is_source = source.extension().is_some_and(|extension| extension == "c")
        && source.is_file()
        && !is_driver(source);
    let names = LazyCell::new(|| Text::new(&read_text(source).unwrap_or_default()).words_at_file_scope());
    let lacking = state.checks.iter().filter(|(path, check)| {
        is_source && *path != source && check.stubs.iter().any(|stub| names.contains(stub))
    });
    lacking.map(|(path, _)| path.clone()).collect()
}

/// Whether the file differs from when this was last asked.
fn note_disk_contents(state: &mut State, path: &Path) -> bool {
    let mut hasher = blake3::Hasher::new();
    if !path.is_file() || std::fs::File::open(path).and_then(|file| hasher.update_reader(file)).is_err() {
        state.disk_hashes.remove(path);
        return true;
    }
    state.disk_hashes.insert(path.to_owned(), hasher.finalize()) != Some(hasher.finalize())
}
