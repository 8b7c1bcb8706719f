//! The commands that build something: add a failure to a test file, run that file, or debug the failure.

use std::path::Path;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{MessageType, Range, ShowDocumentParams, TextEdit, Url, WorkspaceEdit};

use super::anchor::real_path;
use super::session::Session;
use super::state::Failure;
use super::text::Text;
use crate::project::{is_generated_test, read_text};
use crate::report::test_file::{self, Change};

const KEPT_DEBUG_BUILDS: usize = 4;

/// A test file as the user sees it: its buffer with that buffer's version, or else the file.
#[derive(PartialEq)]
struct TestSource {
    text: Option<String>,
    version: Option<i32>,
}

impl TestSource {
    fn read(session: &Session, path: &Path) -> Result<Self, String> {
        if let Some(document) = session.state().documents.get(path) {
            let text = Some(document.text.slice(document.text.all()));
            return Ok(Self { text, version: Some(document.version) });
        }
        let text = path.exists().then(|| read_text(path)).transpose().map_err(sentence)?;
        Ok(Self { text, version: None })
    }
}

fn sentence(error: impl ToString) -> String {
    error.to_string()
}

pub async fn add(session: &Session, failure: &Failure) -> Result<Value, String> {
    let _turn = session.adding_test.lock().await;
    let source = &failure.program.target.path;
    let settings = session.settings_for(source).map_err(sentence)?;
    let spelled = test_file::path_for(source);
    let (path, name) = (real_path(&spelled), spelled.file_name().unwrap_or_default().display());
    let before = TestSource::read(session, &path)?;
    let addition = test_file::add(&failure.program, &failure.finding, before.text.as_deref(), &settings);
    let addition = addition.await.map_err(sentence)?;
    if TestSource::read(session, &path)? != before {
        return Err(format!("{name} changed while the test was being built. Please try again."));
    }
    let open_as = session.state().documents.get(&path).map(|document| document.uri.clone());
    let uri = open_as.unwrap_or_else(|| Url::from_file_path(&spelled).expect("a target's path is absolute"));
    let text = Text::new(before.text.as_deref().unwrap_or_default());
    let edits = match &addition.change {
        Change::AlreadyThere => Vec::new(),
        Change::Create(content) => vec![TextEdit::new(text.range(&text.all()), content.clone())],
        Change::Insert(edits) => {
            edits.iter().map(|e| TextEdit::new(text.range(&e.range), e.text.clone())).collect()
        }
    };
    if edits.is_empty() {
        session.tell(MessageType::INFO, format!("{name} already has this input, as {}.", addition.name));
    } else {
        let edit = workspace_edit(session, &uri, &spelled, &before, edits)
            .map_err(|error| format!("{} could not be made: {error}", spelled.display()))?;
        let answer = session.client.apply_edit(edit).await.map_err(sentence)?;
        if !answer.applied {
            let reason = answer.failure_reason.unwrap_or("it gave no reason".into());
            return Err(format!("The editor did not change {name}: {reason}"));
        }
    }
    if let Some(warning) = &addition.warning {
        session.tell(MessageType::WARNING, format!("The test was added, but {warning}"));
    }
    let tests = test_file::tests_in(&addition.change.applied_to(before.text.as_deref()));
    let line = tests.into_iter().find(|(name, _)| *name == addition.name).map_or(0, |(_, line)| line);
    if session.client_can("/window/showDocument/support") {
        let start = tower_lsp::lsp_types::Position::new(line as u32, 0);
        let (take_focus, selection) = (Some(true), Some(Range::new(start, start)));
        let show = ShowDocumentParams { uri: uri.clone(), external: None, take_focus, selection };
        _ = session.client.show_document(show).await;
    }
    Ok(json!({"uri": uri, "name": addition.name}))
}

fn workspace_edit(
    session: &Session,
    uri: &Url,
    path: &Path,
    before: &TestSource,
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

/// Builds a test file once, and runs the test that is named, or else each one.
pub async fn run(session: &Session, path: &Path, only: Option<&str>) -> Result<Value, String> {
    let text = TestSource::read(session, path)?.text.filter(|_| is_generated_test(path));
    let text = text.ok_or_else(|| format!("{} is not a test file that disprove wrote.", path.display()))?;
    let settings = session.settings_for(path).map_err(sentence)?;
    let scratch = test_file::scratch().map_err(sentence)?;
    let program = scratch.path().join("test");
    test_file::build(path, &text, &program, &settings).await.map_err(sentence)?;
    let mut outcomes = Vec::new();
    for (name, _) in test_file::tests_in(&text) {
        if only.is_none_or(|only| only == name) {
            let (passed, output) = match test_file::run(&program, &name, scratch.path(), true, &settings)
                .await
            {
                Ok(run) => {
                    (run.status.success(), String::from_utf8_lossy(&[run.stderr, run.stdout].concat()).into())
                }
                Err(problem) => (false, problem),
            };
            outcomes.push(json!({"name": name, "passed": passed, "output": output}));
        }
    }
    Ok(Value::Array(outcomes))
}

/// The build aborts where it fails, so a debugger stops in the very pass through the line that went wrong.
pub async fn build_for_debugger(session: &Session, failure: &Failure) -> Result<Value, String> {
    let settings = session.settings_for(&failure.program.target.path).map_err(sentence)?;
    let scratch = test_file::scratch().map_err(sentence)?;
    let program = scratch.path().join("failure");
    let test = test_file::build_failure(&failure.program, &failure.finding, &program, &settings);
    let test = test.await.map_err(sentence)?;
    // A test file renames the user's `main`.
    let function = match failure.finding.stack.first().map_or(&failure.entry_name, |frame| &frame.function) {
        main if main == "main" => "program_main",
        function => function,
    };
    let frame = format!("frame function {function}");
    let mut gdb = vec!["-q", "-iex", "set pagination off", "-iex", "set debuginfod enabled off"];
    gdb.extend(["-ex", "run", "-ex", &frame, "-ex", "info locals", "--args", "./failure", &test]);
    let launch =
        json!({"program": program, "arguments": [test], "folder": scratch.path(), "gdbArguments": gdb});
    let builds = &mut session.state().debug_builds;
    builds.insert(0, scratch);
    builds.truncate(KEPT_DEBUG_BUILDS);
    Ok(launch)
}
