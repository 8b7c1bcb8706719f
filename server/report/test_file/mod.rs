//! Turns a finding into a test in a C file of the user's. Text is only ever inserted, so edits are kept.

mod command;
mod complaint;
mod compose;
#[cfg(test)]
mod tests;
mod world;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

pub use command::{build, run, scratch};
use compose::{Case, Linking, Subject};

use crate::harness::program::Program;
use crate::project::TESTS_FOLDER;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::replay::Finding;
use crate::source::syntax::{Edit, apply_edits};

/// The message says what happened, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TestError(String);

#[derive(Clone, Debug)]
pub struct Addition {
    pub path: PathBuf,
    /// The test program runs only this test when given this name.
    pub name: String,
    pub change: Change,
    /// Why the file did not build even before the change.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    AlreadyThere,
    /// The whole text, for a file that is missing or blank. Its folder may be missing too.
    Create(String),
    /// Insertions at byte offsets of the existing text, in order.
    Insert(Vec<Edit>),
}

impl Change {
    /// The file's text after the change.
    pub fn applied_to(&self, existing: Option<&str>) -> String {
        match self {
            Self::AlreadyThere => existing.unwrap_or_default().to_owned(),
            Self::Create(text) => text.clone(),
            Self::Insert(edits) => apply_edits(existing.unwrap_or_default(), edits.clone()),
        }
    }
}

/// Where the tests of a source go: `disprove-tests/month_test.c` beside `month.c`. A folder of their
/// own keeps them out of a build that takes `*.c`.
/// A file has one set of flags, so each build of a source has its own.
pub fn path_for(target: &Target) -> PathBuf {
    let source = &target.path;
    let mut name = source.file_stem().unwrap_or_default().to_owned();
    if let Some(extension) = source.extension().filter(|extension| *extension != "c") {
        name.push("_");
        name.push(extension);
    }
    name.push(target.build_suffix() + "_test.c");
    source.with_file_name(TESTS_FOLDER).join(name)
}

/// The name of each test in a file, with its line, from 0.
pub fn tests_in(text: &str) -> Vec<(String, usize)> {
    static TEST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*TEST\s*\(\s*(\w+)\s*\)").expect("the pattern is valid"));
    text.lines()
        .enumerate()
        .filter_map(|(line, text)| Some((TEST.captures(text)?[1].to_owned(), line)))
        .collect()
}

/// The change that adds a finding's input to the test file, whose text is `existing`. It writes nothing.
/// The new test has been built and seen to fail.
pub async fn add(
    program: &Program,
    finding: &Finding,
    existing: Option<&str>,
    settings: &Settings,
) -> Result<Addition, TestError> {
    add_case(&Subject::of(program), &Case::of(finding), existing, settings).await
}

/// Builds a program at `output` that repeats this one failure, for a debugger, and returns the name to
/// pass it. The project is left as it is. The failure raises `SIGABRT`.
pub async fn build_failure(
    program: &Program,
    finding: &Finding,
    output: &Path,
    settings: &Settings,
) -> Result<String, TestError> {
    let addition = add(program, finding, None, settings).await?;
    let (path, text) = (&addition.path, addition.change.applied_to(None));
    // gcc finds guarded local arrays through a register that it reuses once the code is done with them, and
    // the debugger then reads rubbish. So they go unguarded, unless the failure needs the guards.
    command::build_with(&["--param=asan-stack=0"], path, &text, output, settings).await?;
    let file = finding.location.file.file_name().unwrap_or_default().display();
    let place = Regex::new(&format!(r"{}:{}\b", regex::escape(&file.to_string()), finding.location.line));
    let unguarded =
        run(output, &addition.name, scratch()?.path(), true, settings).await.map_err(TestError)?;
    if !place.is_ok_and(|place| place.is_match(&String::from_utf8_lossy(&unguarded.stderr))) {
        // A report that may return at least keeps the register while the code has a use for it.
        command::build_with(&["-fsanitize-recover=address"], path, &text, output, settings).await?;
    }
    Ok(addition.name)
}

async fn add_case(
    subject: &Subject<'_>,
    case: &Case<'_>,
    existing: Option<&str>,
    settings: &Settings,
) -> Result<Addition, TestError> {
    let (path, name) = (path_for(subject.target), case.name());
    let Some(text) = existing.filter(|text| !text.trim().is_empty()) else {
        return Ok(Addition { path, name, change: new_file(subject, case, settings).await?, warning: None });
    };
    if tests_in(text).iter().any(|(known, _)| *known == name) {
        return Ok(Addition { path, name, change: Change::AlreadyThere, warning: None });
    }
    let change = Change::Insert(compose::insertions(subject, case, text)?);
    let scratch = command::scratch()?;
    let program = scratch.path().join("test");
    let warning = match build(&path, &change.applied_to(existing), &program, settings).await {
        Ok(()) => command::see_it_fail(&program, &name, scratch.path(), settings).await.map(|()| None)?,
        Err(refusal) => {
            // An old test may call what has since been renamed. The new one is then tried in a file of its own.
            let Err(older) = build(&path, text, &program, settings).await else { return Err(refusal) };
            new_file(subject, case, settings).await?;
            Some(format!("{older}. Bring its older tests up to date"))
        }
    };
    Ok(Addition { path, name, change, warning })
}

/// A file with this one test, which has been seen to fail.
async fn new_file(subject: &Subject<'_>, case: &Case<'_>, settings: &Settings) -> Result<Change, TestError> {
    let (path, scratch) = (path_for(subject.target), command::scratch()?);
    let program = scratch.path().join("test");
    let mut text = compose::file(subject, case, Linking::Included)?;
    let mut built = build(&path, &text, &program, settings).await;
    if built.is_err() && !subject.linked.is_empty() {
        text = compose::file(subject, case, Linking::OnCommandLine)?;
        built = build(&path, &text, &program, settings).await;
    }
    built?;
    command::see_it_fail(&program, &case.name(), scratch.path(), settings).await?;
    Ok(Change::Create(text))
}
