//! The lens on a function that differs from the last commit, and the command that compares the two.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tower_lsp::lsp_types::{CodeLens, MessageType, Position, Range};

use super::commands::{COMPARE, Subject};
use super::session::Session;
use super::state::State;
use super::text::{Definition, Text};
use crate::compare::{self, Comparison};
use crate::project::git::Revision;
use crate::project::settings::Settings;
use crate::project::{LoadError, load_target};
use crate::report::comparison;

const REVISION: &str = "HEAD";
/// Lenses are asked for often, and nothing tells us of a commit.
const TRUSTED_FOR: Duration = Duration::from_secs(5);
/// Neovim orders a line's lenses by column, and this one goes last.
const COLUMN: u32 = 8;

/// By name: each function's code, without its spaces.
type Functions = Arc<HashMap<String, String>>;

#[derive(Debug, Default)]
pub struct Committed(Mutex<HashMap<PathBuf, (Instant, Functions)>>);

fn code(text: &Text, function: &Definition) -> String {
    text.slice(function.head..function.range.end).split_whitespace().collect()
}

impl Committed {
    fn known(&self) -> MutexGuard<'_, HashMap<PathBuf, (Instant, Functions)>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|_, (read, _)| read.elapsed() < TRUSTED_FOR);
        known
    }

    pub async fn functions(&self, path: &Path) -> Functions {
        if !path.ancestors().any(|folder| folder.join(".git").exists()) {
            return Functions::default();
        }
        if let Some((_, functions)) = self.known().get(path) {
            return functions.clone();
        }
        let read = async { Revision::named(path, REVISION).await.ok()?.text_of(path).await };
        let text = Text::new(&String::from_utf8_lossy(&read.await.unwrap_or_default()));
        let functions =
            Arc::new(text.definitions.iter().map(|it| (it.name.clone(), code(&text, it))).collect());
        self.known().entry(path.to_owned()).or_insert((Instant::now(), functions)).1.clone()
    }
}

pub fn lenses(state: &State, path: &Path, committed: &Functions) -> Vec<CodeLens> {
    let Some(document) = state.documents.get(path) else { return Vec::new() };
    let text = &document.text;
    let changed = text
        .definitions
        .iter()
        .filter(|it| committed.get(&it.name).is_some_and(|old| *old != code(text, it)));
    let lens = |function: &Definition| {
        let subject = Subject { function: Some(function.name.clone()), ..Subject::file(&document.uri) };
        let start = text.position(function.head);
        let place = Position::new(start.line, start.character + COLUMN);
        let command = Some(subject.command(&format!("compare with {REVISION}"), COMPARE));
        CodeLens { range: Range::new(place, place), command, data: None }
    };
    changed.map(lens).collect()
}

/// The buffer is compared, saved or not.
pub async fn run(session: &Session, path: &Path, function: &str) -> Result<Value, String> {
    let buffer =
        session.state().documents.get(path).map(|it| it.text.slice(it.text.all()).into_bytes().into());
    let compared = async {
        let settings = Settings { background: true, ..session.settings_for(path)? };
        let (new, tree) =
            (load_target(path, buffer, &[])?, Revision::named(path, REVISION).await?.tree().await?);
        let old =
            tree.target(&new).ok_or_else(|| LoadError::new(path, format!("{REVISION} has no such file")))?;
        let results = compare::compare(old, new, &[function.to_owned()], &settings).await;
        results.map_err(|error| LoadError::new(path, tree.as_now(&error.to_string())))
    };
    let results =
        compared.await.map_err(|error| format!("{function} cannot be compared: {}.", error.problem))?;
    let compared = Comparison { results, problems: Vec::new() };
    let level = if comparison::has_difference(&compared) { MessageType::WARNING } else { MessageType::INFO };
    let lines = compared.results.iter().map(comparison::in_one_line).reduce(|all, next| all + "\n" + &next);
    session.tell(
        level,
        lines.unwrap_or(format!(
            "{function} compiles to the same code as in {REVISION}, or nothing there called it."
        )),
    );
    Ok(comparison::json(&compared)["results"].take())
}
