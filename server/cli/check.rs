//! `disprove check`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::arguments::CheckArguments;
use crate::project::{LoadError, absolute, load_settings, load_target};
use crate::race::{self, Selection};
use crate::replay::Severity;
use crate::report::{FileReport, Report, json};

pub async fn run(arguments: &CheckArguments) -> ExitCode {
    let mut report = Report::default();
    for path in &arguments.paths {
        match check_file(&absolute(path), arguments).await {
            Ok(file) => report.files.push(file),
            Err(error) => {
                eprintln!("error: {error}");
                report.problems.push(error);
            }
        }
    }
    println!("{:#}", json::render(&report));
    let results = || report.files.iter().flat_map(|file| &file.results);
    if results().flat_map(|result| &result.findings).any(|finding| finding.severity == Severity::Error) {
        return ExitCode::from(1);
    }
    ExitCode::from(if report.files.is_empty() { 2 } else { 0 })
}

async fn check_file(path: &Path, arguments: &CheckArguments) -> Result<FileReport, LoadError> {
    let settings = Arc::new(load_settings(Some(path), &arguments.overrides())?);
    let target = load_target(path, None, &arguments.flags)?;
    let selection = Selection { only: arguments.functions.clone(), ..Selection::default() };
    let checked = race::check(target, &selection, settings, &|_| {})
        .await
        .map_err(|error| LoadError::new(path, error.to_string()))?;
    Ok(FileReport {
        path: path.to_owned(),
        notes: checked.program.target.notes.clone(),
        results: checked.results,
    })
}
