//! Reads and edits, through the editor, the files that we add to: tests and drivers.

use std::path::Path;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{Position, Range, ShowDocumentParams, TextEdit, Url, WorkspaceEdit};

use super::anchor::real_path;
use super::session::Session;
use crate::project::read_text;

/// A file as the user sees it: its buffer with that buffer's version, or else the file.
#[derive(PartialEq)]
pub struct Contents {
    pub text: Option<String>,
    version: Option<i32>,
}

impl Contents {
    pub fn read(session: &Session, path: &Path) -> Result<Self, String> {
        if let Some(document) = session.state().documents.get(path) {
            let text = Some(document.text.slice(document.text.all()));
            return Ok(Self { text, version: Some(document.version) });
        }
        let text = path.exists().then(|| read_text(path)).transpose().map_err(|error| error.to_string())?;
        Ok(Self { text, version: None })
    }
}

/// As the editor spells it, if the file is open.
pub fn uri(session: &Session, path: &Path) -> Url {
    let open_as = session.state().documents.get(&real_path(path)).map(|document| document.uri.clone());
    open_as.unwrap_or_else(|| Url::from_file_path(path).expect("a target's path is absolute"))
}

/// Makes the file first, if it is missing.
pub async fn apply(
    session: &Session,
    uri: &Url,
    path: &Path,
    before: &Contents,
    edits: Vec<TextEdit>,
) -> Result<(), String> {
    let edit = workspace_edit(session, uri, path, before, edits)
        .map_err(|error| format!("{} could not be made: {error}", path.display()))?;
    let answer = session.client.apply_edit(edit).await.map_err(|error| error.to_string())?;
    if answer.applied {
        return Ok(());
    }
    let reason = answer.failure_reason.unwrap_or("it gave no reason".into());
    Err(format!("The editor did not change {}: {reason}", path.file_name().unwrap_or_default().display()))
}

pub async fn show(session: &Session, uri: &Url, line: usize) {
    if session.client_can("/window/showDocument/support") {
        let start = Position::new(line as u32, 0);
        let (take_focus, selection) = (Some(true), Some(Range::new(start, start)));
        let show = ShowDocumentParams { uri: uri.clone(), external: None, take_focus, selection };
        _ = session.client.show_document(show).await;
    }
}

fn workspace_edit(
    session: &Session,
    uri: &Url,
    path: &Path,
    before: &Contents,
    edits: Vec<TextEdit>,
) -> std::io::Result<WorkspaceEdit> {
    let has_document_changes = session.client_can("/workspace/workspaceEdit/documentChanges");
    let operations =
        session.capability("/workspace/workspaceEdit/resourceOperations").and_then(Value::as_array);
    let mut changes = Vec::new();
    if !path.exists() {
        std::fs::create_dir_all(path.with_file_name(""))?;
        if has_document_changes && operations.is_some_and(|all| all.contains(&json!("create"))) {
            changes.push(json!({"kind": "create", "uri": uri, "options": {"ignoreIfExists": true}}));
        } else {
            std::fs::File::create_new(path)?;
        }
    }
    if !has_document_changes {
        return Ok(WorkspaceEdit::new([(uri.clone(), edits)].into()));
    }
    changes.push(json!({"textDocument": {"uri": uri, "version": before.version}, "edits": edits}));
    Ok(serde_json::from_value(json!({"documentChanges": changes}))?)
}
