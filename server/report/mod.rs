//! Results as text, JSON, SARIF and generated tests.

pub mod baseline;
pub mod json;
pub mod sarif;
mod source_line;
pub mod test_file;
pub mod test_suite;
pub mod text;

use std::collections::HashSet;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use baseline::Baseline;

use crate::harness::scenario::Input;
use crate::project::LoadError;
use crate::race::UnitResult;
use crate::replay::{FailureKind, Finding, Severity};

/// All that one run found.
#[derive(Debug, Default)]
pub struct Report {
    pub files: Vec<FileReport>,
    /// The files that could not be checked.
    pub problems: Vec<LoadError>,
    pub baseline: Option<Baseline>,
}

#[derive(Debug)]
pub struct FileReport {
    /// The file that was asked for: for a task, its `.yml`.
    pub path: PathBuf,
    pub notes: Vec<String>,
    pub results: Vec<UnitResult>,
}

impl Report {
    pub fn results(&self) -> impl Iterator<Item = &UnitResult> {
        self.files.iter().flat_map(|file| &file.results)
    }

    pub fn is_known(&self, finding: &Finding) -> bool {
        self.baseline.as_ref().is_some_and(|baseline| baseline.has(finding))
    }

    pub fn has_new_error(&self) -> bool {
        distinct(self.results())
            .iter()
            .any(|finding| finding.severity == Severity::Error && !self.is_known(finding))
    }
}

/// What makes two findings one.
fn identity(finding: &Finding) -> (&Path, u32, FailureKind) {
    (&finding.location.file, finding.location.line, finding.kind)
}

/// One finding for each line and kind, in source order: the most severe, with the shortest way to it.
pub fn distinct<'a>(results: impl IntoIterator<Item = &'a UnitResult>) -> Vec<&'a Finding> {
    let mut findings: Vec<&Finding> = results.into_iter().flat_map(|result| &result.findings).collect();
    findings.sort_by_key(|it| (identity(it), it.severity, it.scenario.calls_before.len(), it.stack.len()));
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(identity(finding)));
    findings
}

/// A path as it is shown: from the working folder, when it is inside that.
pub fn shown(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    inside.filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).to_string_lossy().into_owned()
}

/// `name = value` for each.
pub fn assignments(values: &[Input]) -> Vec<String> {
    values.iter().map(|input| format!("{} = {}", input.name, input.value)).collect()
}

/// Replaces a file in one step, so that a full disk leaves the old one whole.
pub fn save(path: &Path, text: &str) -> Result<(), LoadError> {
    let write = || -> std::io::Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if path.exists() && !path.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |old| old.permissions());
        if permissions.readonly() {
            return Err(std::io::Error::other("it is read-only"));
        }
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        // Some file systems tell only now that they are full.
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| LoadError::new(path, format!("cannot be written: {error}")))
}
