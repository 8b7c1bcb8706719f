//! The commands of `workspace/executeCommand`. Their names and arguments are public: see `docs/editors.md`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::{Command, Url};

use super::run::{self, Request};
use super::session::Session;
use super::state::{Failure, State};
use super::{comparisons, drivers, fixes, schedule, suggestions, test_commands, workspace};

pub const CHECK_FUNCTION: &str = "disprove.checkFunction";
pub const CHECK_FILE: &str = "disprove.checkFile";
pub const CHECK_WORKSPACE: &str = "disprove.checkWorkspace";
pub const CANCEL: &str = "disprove.cancel";
pub const ADD_TEST: &str = "disprove.addTest";
pub const RUN_TEST: &str = "disprove.runTest";
pub const DEBUG: &str = "disprove.debug";
pub const WRITE_DRIVER: &str = "disprove.writeDriver";
pub const FIX: &str = "disprove.fix";
pub const COMPARE: &str = "disprove.compare";
pub const SUGGEST: &str = "disprove.suggest";

pub const ALL: [&str; 11] = [
    CHECK_FUNCTION,
    CHECK_FILE,
    CHECK_WORKSPACE,
    CANCEL,
    ADD_TEST,
    RUN_TEST,
    DEBUG,
    WRITE_DRIVER,
    FIX,
    COMPARE,
    SUGGEST,
];

/// The one argument of a command: what it is about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub uri: Option<Url>,
    /// From 0.
    pub line: Option<u32>,
    pub function: Option<String>,
    /// Which of a line's failures, or which suggestion.
    pub kind: Option<String>,
    pub longer: bool,
}

impl Subject {
    pub fn file(uri: &Url) -> Self {
        Self { uri: Some(uri.clone()), ..Self::default() }
    }

    pub fn failure(state: &State, failure: &Failure) -> Option<Self> {
        let place = state.locate(&failure.place)?;
        Some(Self {
            line: Some(place.range.start.line),
            function: Some(failure.entry_name.clone()),
            kind: Some(<&str>::from(failure.finding.kind).into()),
            ..Self::file(&place.uri)
        })
    }

    pub fn command(&self, title: &str, name: &str) -> Command {
        Command::new(title.into(), name.into(), Some(vec![json!(self)]))
    }

    fn path(&self, state: &State) -> Result<PathBuf, String> {
        self.uri.as_ref().and_then(|uri| state.path_of(uri)).ok_or("Open a saved C file first.".into())
    }

    fn find_function(&self, state: &State) -> Result<String, String> {
        let path = self.path(state)?;
        let on_line = || {
            let text = &state.documents.get(&path)?.text;
            let line = text.trimmed_line(self.line? as usize);
            Some(text.definition_at(line.start).or(text.definition_at(line.end))?.name.clone())
        };
        self.function.clone().or_else(on_line).ok_or("Put the cursor in a function first.".into())
    }

    fn find_failure(&self, state: &State) -> Result<Arc<Failure>, String> {
        let (path, line) = (self.path(state)?, self.line.unwrap_or(0));
        let is_named = |failure: &&Arc<Failure>| {
            self.function.as_ref() == Some(&failure.entry_name)
                && self.kind.as_deref() == Some(failure.finding.kind.into())
                && failure.place.path == path
                && state.locate(&failure.place).is_some_and(|place| place.range.start.line == line)
        };
        let named = state.all_failures().find(is_named).cloned();
        let failure = named.or_else(|| state.failures_near(&path, line).into_iter().next());
        failure.ok_or("There is no failure here. Put the cursor in a function that fails.".into())
    }
}

/// The error is a sentence for the user.
pub async fn execute(
    session: Arc<Session>,
    name: String,
    arguments: Vec<Value>,
) -> Result<Option<Value>, String> {
    let subject = arguments.into_iter().next().map(serde_json::from_value::<Subject>).transpose();
    let subject =
        subject.map_err(|error| format!("{name} has a wrong argument: {error}"))?.unwrap_or_default();
    let failure = || subject.find_failure(&session.state());
    let check = |function| {
        let request = Request {
            is_idle: false,
            function,
            is_longer: subject.longer,
            ignores_cache: true,
            is_repeat: true,
            is_queued: false,
        };
        session.update(|state| subject.path(state).map(|path| run::start(&session, state, &path, request)))
    };
    match name.as_str() {
        CHECK_FUNCTION => {
            let function = subject.find_function(&session.state())?;
            check(Some(function))?;
        }
        CHECK_FILE => check(None)?,
        CHECK_WORKSPACE => workspace::check(&session).await?,
        CANCEL if subject.uri.is_none() => schedule::cancel_all(&session),
        CANCEL => session.update(|state| {
            subject
                .path(state)
                .map(|path| state.checks.get_mut(&path).into_iter().for_each(|check| check.cancel()))
        })?,
        ADD_TEST => return test_commands::add(&session, &*failure()?).await.map(Some),
        DEBUG => return test_commands::build_for_debugger(&session, &*failure()?).await.map(Some),
        WRITE_DRIVER => {
            let path = subject.path(&session.state())?;
            let function = subject.find_function(&session.state())?;
            return drivers::write(&session, &path, &function).await.map(Some);
        }
        FIX => return fixes::find(&session, &failure()?).await.map(Some),
        COMPARE => {
            let path = subject.path(&session.state())?;
            let function = subject.find_function(&session.state())?;
            return comparisons::run(&session, &path, &function).await.map(Some);
        }
        SUGGEST => {
            let path = subject.path(&session.state())?;
            let function = subject.find_function(&session.state())?;
            return suggestions::ask(&session, &path, &function, subject.kind.as_deref()).await.map(Some);
        }
        RUN_TEST => {
            let path = subject.path(&session.state())?;
            return test_commands::run(&session, &path, subject.function.as_deref()).await.map(Some);
        }
        _ => return Err(format!("{name} is not a command of disprove.")),
    }
    Ok(None)
}
