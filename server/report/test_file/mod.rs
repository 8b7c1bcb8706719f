//! Turns a finding into a test in a C file of the user's. Text is only ever inserted, so edits are kept.

mod command;
mod compose;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

pub use command::{build, run, scratch};
use compose::{Case, Linking, Subject};

use crate::harness::program::Program;
use crate::project::TESTS_FOLDER;
use crate::project::settings::Settings;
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
pub fn path_for(source: &Path) -> PathBuf {
    let mut name = source.file_stem().unwrap_or_default().to_owned();
    if let Some(extension) = source.extension().filter(|extension| *extension != "c") {
        name.push("_");
        name.push(extension);
    }
    name.push("_test.c");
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
    build(&addition.path, &addition.change.applied_to(None), output, settings).await?;
    Ok(addition.name)
}

async fn add_case(
    subject: &Subject<'_>,
    case: &Case<'_>,
    existing: Option<&str>,
    settings: &Settings,
) -> Result<Addition, TestError> {
    let (path, name) = (path_for(&subject.target.path), case.name());
    let existing = existing.filter(|text| !text.trim().is_empty());
    let changes = match existing {
        Some(text) if tests_in(text).iter().any(|(known, _)| *known == name) => {
            return Ok(Addition { path, name, change: Change::AlreadyThere });
        }
        Some(text) => vec![Change::Insert(compose::insertions(subject, case, text)?)],
        None if subject.linked.is_empty() => {
            vec![Change::Create(compose::file(subject, case, Linking::Included)?)]
        }
        None => vec![
            Change::Create(compose::file(subject, case, Linking::Included)?),
            Change::Create(compose::file(subject, case, Linking::OnCommandLine)?),
        ],
    };
    let scratch = command::scratch()?;
    let program = scratch.path().join("test");
    let mut refusal = TestError(String::new());
    for change in changes {
        match build(&path, &change.applied_to(existing), &program, settings).await {
            Ok(()) => {
                command::see_it_fail(&program, &name, scratch.path(), settings).await?;
                return Ok(Addition { path, name, change });
            }
            Err(error) => refusal = error,
        }
    }
    Err(refusal)
}
