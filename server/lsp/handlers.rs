//! The protocol's entry points. Handlers start in order but reorder at their first `await`, so each
//! changes the state before it, and leaves slow work to a task.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;

use super::session::Session;
use super::state::{Document, State, file_path};
use super::text::Text;
use super::{
    actions, annotations, commands, comparisons, hover, publish, requirements, schedule, transport, trial,
};

/// An editor shows no quick fix until every server has answered.
const LONGEST_WAIT_FOR_TRIALS: Duration = Duration::from_secs(3);

pub struct Handlers {
    pub session: Arc<Session>,
    pub ended: CancellationToken,
}

impl Handlers {
    fn path(&self, uri: &Url) -> Option<PathBuf> {
        self.session.state().path_of(uri)
    }

    /// Answers a question about an open file. One about a `position` also shows where the user is.
    fn ask<T>(
        &self,
        uri: &Url,
        position: Option<Position>,
        question: impl FnOnce(&State, &Path) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut state = self.session.state();
        let Some(path) = state.path_of(uri) else { return Ok(None) };
        if let (Some(document), Some(position)) = (state.documents.get_mut(&path), position) {
            document.visit(position);
        }
        Ok(question(&state, &path))
    }

    /// Only for the first line of a selection, since a file can have many failures.
    fn start_trials(&self, state: &State, path: &Path, range: Range) -> Vec<trial::Ending> {
        let failures = state.failures_on(path, range.start.line);
        let of_proofs =
            requirements::start_trials(&self.session, state, path, Range::new(range.start, range.start));
        failures.iter().map(|failure| trial::start(&self.session, failure)).chain(of_proofs).collect()
    }

    /// In a task, since tower-lsp panics on the answer to a request whose future was dropped.
    fn fetch_settings(&self) {
        let session = self.session.clone();
        if session.client_can("/workspace/configuration") {
            tokio::spawn(async move {
                let section = ConfigurationItem { scope_uri: None, section: Some("disprove".into()) };
                let answer = session.client.configuration(vec![section]).await.unwrap_or_default();
                if let Some(settings) = answer.into_iter().next().filter(|settings| !settings.is_null()) {
                    schedule::configure(&session, settings);
                }
            });
        }
    }

    fn watch_files(&self) {
        let patterns = schedule::PROJECT_FILES.iter().chain(&["*.c", "*.h"]);
        let watchers: Vec<_> = patterns.map(|name| json!({"globPattern": format!("**/{name}")})).collect();
        let registration = Registration {
            id: "disprove/files".into(),
            method: "workspace/didChangeWatchedFiles".into(),
            register_options: Some(json!({"watchers": watchers})),
        };
        if self.session.client_can("/workspace/didChangeWatchedFiles/dynamicRegistration") {
            let client = self.session.client.clone();
            tokio::spawn(async move { client.register_capability(vec![registration]).await });
        }
    }
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(SaveOptions { include_text: Some(false) }.into()),
        ..Default::default()
    };
    let kinds = Some(vec![CodeActionKind::QUICKFIX]);
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        code_action_provider: Some(
            CodeActionOptions { code_action_kinds: kinds, ..Default::default() }.into(),
        ),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: commands::ALL.map(String::from).into(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        _ = self.session.capabilities.set(json!(params.capabilities));
        let folders = params.workspace_folders.map(|all| all.into_iter().map(|folder| folder.uri).collect());
        let folders: Vec<Url> = folders.unwrap_or_else(|| params.root_uri.into_iter().collect());
        self.session.state().folders = folders.iter().filter_map(file_path).collect();
        schedule::configure(&self.session, params.initialization_options.unwrap_or_default());
        if let Some(process) = params.process_id {
            tokio::spawn(transport::watch_editor(process, self.ended.clone()));
        }
        let version = Some(env!("CARGO_PKG_VERSION").into());
        Ok(InitializeResult {
            capabilities: capabilities(),
            server_info: Some(ServerInfo { name: "disprove".into(), version }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        publish::start(&self.session);
        self.watch_files();
    }

    async fn shutdown(&self) -> Result<()> {
        self.session.stop().await;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        let Some(path) = self.path(&uri) else { return };
        let document = Document { uri, version, text: Text::new(&text), visited_function: None };
        self.session.state().documents.insert(path.clone(), document);
        schedule::opened(&self.session, &path);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.session.update(|state| {
            if let Some(document) = state.documents.values_mut().find(|document| document.uri == uri) {
                let place = params.content_changes.last().and_then(|change| change.range);
                document.version = version;
                document.text.apply(params.content_changes);
                place.inspect(|range| document.visit(range.start));
            }
        });
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        if let Some(path) = self.path(&params.text_document.uri) {
            schedule::saved(&self.session, &path);
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let uri = params.text_document.uri;
        // The file may be open under a second name too.
        if let Some(path) = self.path(&uri).filter(|path| self.session.state().uri_of(path) == uri) {
            schedule::closed(&self.session, &path);
        }
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        for path in params.changes.iter().filter_map(|change| self.path(&change.uri)) {
            schedule::changed_on_disk(&self.session, &path);
        }
    }

    async fn did_change_configuration(&self, mut params: DidChangeConfigurationParams) {
        match params.settings.get_mut("disprove") {
            Some(settings) => schedule::configure(&self.session, settings.take()),
            None => self.fetch_settings(),
        }
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| folders.iter().filter_map(|f| file_path(&f.uri)).collect();
        let (added, removed): (Vec<_>, Vec<_>) = (paths(&params.event.added), paths(&params.event.removed));
        let mut state = self.session.state();
        state.folders.retain(|folder| !removed.contains(folder));
        state.folders.extend(added);
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        self.ask(&text_document.uri, Some(position), |state, path| {
            // Whoever reads about a failure is likely to ask for its fixes next.
            self.start_trials(state, path, Range::new(position, position));
            hover::at(state, path, position)
        })
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let is_ours =
            |kind: &CodeActionKind| [CodeActionKind::QUICKFIX, CodeActionKind::EMPTY].contains(kind);
        if params.context.only.is_some_and(|kinds| !kinds.iter().any(is_ours)) {
            return Ok(None);
        }
        let (uri, range) = (&params.text_document.uri, params.range);
        let trials =
            self.ask(uri, Some(range.start), |state, path| Some(self.start_trials(state, path, range)))?;
        _ = tokio::time::timeout(LONGEST_WAIT_FOR_TRIALS, join_all(trials.unwrap_or_default())).await;
        self.ask(uri, None, |state, path| Some(actions::in_range(&self.session, state, path, range)))
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let can_debug = self.session.client_is_ours();
        let Some(path) = self.path(&params.text_document.uri) else { return Ok(None) };
        let committed = self.session.committed.functions(&path).await;
        self.ask(&params.text_document.uri, None, |state, path| {
            Some(
                [annotations::lenses(state, path, can_debug)?, comparisons::lenses(state, path, &committed)]
                    .concat(),
            )
        })
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.ask(&params.text_document.uri, None, |state, path| {
            annotations::inlay_hints(state, path, params.range)
        })
    }

    /// In a task, so that `$/cancelRequest` cannot drop a request of ours to the client.
    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let command = commands::execute(self.session.clone(), params.command, params.arguments);
        let failed = |message: String| Error { message: message.into(), ..Error::internal_error() };
        tokio::spawn(command).await.map_err(|error| failed(error.to_string()))?.map_err(failed)
    }
}
