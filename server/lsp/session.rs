//! What the handlers and the background tasks share.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;
use tower_lsp::Client;
use tower_lsp::lsp_types::MessageType;

use super::comparisons::Committed;
use super::fixes::Searches;
use super::state::{Check, State};
use crate::project::settings::Settings;
use crate::project::{LoadError, load_settings};

/// How many files are checked at once when nobody waits for them in particular.
const QUEUED_FILES_AT_ONCE: usize = 2;

#[derive(Debug)]
pub struct Session {
    pub client: Client,
    pub capabilities: OnceLock<Value>,
    pub runs: TaskTracker,
    pub queue: Arc<Semaphore>,
    /// Two additions to one test file must not both start from its old text.
    pub adding_test: tokio::sync::Mutex<()>,
    pub fixes: Searches,
    pub committed: Committed,
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

impl Session {
    pub fn new(client: Client) -> Arc<Self> {
        Arc::new(Self {
            client,
            capabilities: OnceLock::new(),
            runs: TaskTracker::new(),
            queue: Semaphore::new(QUEUED_FILES_AT_ONCE).into(),
            adding_test: Default::default(),
            fixes: Searches::default(),
            committed: Committed::default(),
            state: Mutex::default(),
            changes: watch::Sender::new(()),
        })
    }

    /// Never hold this across an `await`.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes those who show it.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changes.send_replace(());
        result
    }

    /// Returns once every check's processes and scratch folders are gone.
    pub async fn stop(&self) {
        self.update(|state| {
            state.checks.values_mut().for_each(Check::cancel);
            state.checks.clear();
            state.workspace_files.clear();
            state.debug_builds.clear();
        });
        self.runs.close();
        self.runs.wait().await;
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Read afresh each time, so that an edit to any settings file applies to the next check.
    pub fn settings_for(&self, path: &Path) -> Result<Settings, LoadError> {
        let overrides = self.state().overrides.clone();
        load_settings(Some(path), &overrides)
    }

    /// One of the client's capabilities, by its JSON pointer.
    pub fn capability(&self, pointer: &str) -> Option<&Value> {
        self.capabilities.get()?.pointer(pointer)
    }

    pub fn client_can(&self, pointer: &str) -> bool {
        self.capability(pointer) == Some(&Value::Bool(true))
    }

    /// Whether the client takes `disprove/status`, and starts a debugger on what `disprove.debug` builds.
    pub fn client_is_ours(&self) -> bool {
        self.client_can("/experimental/disprove")
    }

    pub fn tell(&self, level: MessageType, message: impl AsRef<str>) {
        let (client, message) = (self.client.clone(), format!("disprove: {}", message.as_ref()));
        tokio::spawn(async move { client.show_message(level, message).await });
    }

    pub fn tell_once(&self, level: MessageType, message: &str) {
        if self.state().told.insert(message.to_owned()) {
            self.tell(level, message);
        }
    }
}
