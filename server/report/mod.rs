//! Results as text, JSON, SARIF and generated tests.

pub mod baseline;
pub mod comparison;
pub mod coverage;
pub mod driver_file;
pub mod fuzz_target;
pub mod github;
pub mod json;
pub mod patch;
pub mod plan;
pub mod sarif;
mod source_line;
pub mod test_file;
pub mod test_suite;
pub mod text;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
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
    /// For one of them, that is because this machine cannot run code.
    pub cannot_run: bool,
    pub baseline: Option<Baseline>,
    /// With `--changed`, the commit whose findings are known too.
    pub since: Option<String>,
}

#[derive(Debug)]
pub struct FileReport {
    /// The file that was asked for: for a task, its `.yml`.
    pub path: PathBuf,
    pub notes: Vec<String>,
    pub results: Vec<UnitResult>,
    /// With `--changed`, the fingerprints of the findings that were there before.
    pub old_findings: Vec<String>,
}

impl Report {
    pub fn results(&self) -> impl Iterator<Item = &UnitResult> {
        self.files.iter().flat_map(|file| &file.results)
    }

    /// Whether "no error" would mislead.
    pub fn has_failed(&self) -> bool {
        self.cannot_run || (self.files.is_empty() && !self.problems.is_empty())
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

/// A long run of one call is one line.
pub fn calls_before(finding: &Finding) -> Vec<String> {
    const MOST_SPELLED_OUT: usize = 8;
    let shown = |same: &[String]| match same.len() {
        ..=MOST_SPELLED_OUT => same.to_vec(),
        count => vec![format!("{} ×{count}", same[0])],
    };
    finding.scenario.calls_before.chunk_by(|one, next| one == next).flat_map(shown).collect()
}

/// Refuses a file that has contents of another kind, which writing would destroy.
fn may_replace(path: &Path, kind: &str, is_of_kind: impl FnOnce() -> bool) -> Result<(), LoadError> {
    match path.metadata() {
        Ok(old) if !old.is_file() || (old.len() > 0 && !is_of_kind()) => Err(LoadError::new(
            path,
            format!("it is not {kind}, so it is not replaced. Choose another name, or remove it"),
        )),
        _ => Ok(()),
    }
}

/// Replaces a file in one step, so that a full disk leaves the old one whole. It keeps its mode and its owner.
pub fn save(path: &Path, text: &str) -> Result<(), LoadError> {
    let write = || -> std::io::Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if path.exists() && !path.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(std::io::Error::other("it is read-only"));
        }
        // Made and written as a plain file, so that the umask applies and no error names the draft.
        let file = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have no modes.
            _ = fchown(file.as_file(), None, Some(old.gid()));
            _ = fchown(file.as_file(), Some(old.uid()), None);
            _ = file.as_file().set_permissions(old.permissions());
        }
        file.as_file().write_all(text.as_bytes())?;
        // Some file systems tell only now that they are full.
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| LoadError::new(path, format!("cannot be written: {error}")))
}
