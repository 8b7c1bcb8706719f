//! The commands that build something: add a failure to a test file, run that file, or debug the failure.

use std::path::Path;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{MessageType, TextEdit};

use super::anchor::real_path;
use super::own_files::{self, Contents};
use super::session::Session;
use super::state::Failure;
use super::text::Text;
use crate::project::is_generated_test;
use crate::report::test_file::{self, Change};

const KEPT_DEBUG_BUILDS: usize = 4;

fn sentence(error: impl ToString) -> String {
    error.to_string()
}

pub async fn add(session: &Session, failure: &Failure) -> Result<Value, String> {
    let _turn = session.adding_test.lock().await;
    let source = &failure.program.target.path;
    let settings = session.settings_for(source).map_err(sentence)?;
    let spelled = test_file::path_for(&failure.program.target);
    let (path, name) = (real_path(&spelled), spelled.file_name().unwrap_or_default().display());
    let before = Contents::read(session, &path)?;
    let addition = test_file::add(&failure.program, &failure.finding, before.text.as_deref(), &settings);
    let addition = addition.await.map_err(sentence)?;
    if Contents::read(session, &path)? != before {
        return Err(format!("{name} changed while the test was being built. Please try again."));
    }
    let uri = own_files::uri(session, &spelled);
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
        own_files::apply(session, &uri, &spelled, &before, edits).await?;
    }
    if let Some(warning) = &addition.warning {
        session.tell(MessageType::WARNING, format!("The test was added, but {warning}"));
    }
    let tests = test_file::tests_in(&addition.change.applied_to(before.text.as_deref()));
    let line = tests.into_iter().find(|(name, _)| *name == addition.name).map_or(0, |(_, line)| line);
    own_files::show(session, &uri, line).await;
    Ok(json!({"uri": uri, "name": addition.name}))
}

/// Builds a test file once, and runs the test that is named, or else each one.
pub async fn run(session: &Session, path: &Path, only: Option<&str>) -> Result<Value, String> {
    let text = Contents::read(session, path)?.text.filter(|_| is_generated_test(path));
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
    let function = match failure
        .finding
        .frames_outwards()
        .first()
        .map_or(&failure.entry_name, |frame| &frame.function)
    {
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
