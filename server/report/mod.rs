//! Results as text, JSON and generated tests.

pub mod json;
pub mod test_file;

use std::path::{Path, PathBuf};

use crate::race::UnitResult;

/// All that one run found.
#[derive(Debug, Default)]
pub struct Report {
    pub files: Vec<FileReport>,
    /// The files that could not be checked.
    pub problems: Vec<crate::project::LoadError>,
}

#[derive(Debug)]
pub struct FileReport {
    /// The file that was asked for: for a task, its `.yml`.
    pub path: PathBuf,
    pub notes: Vec<String>,
    pub results: Vec<UnitResult>,
}

/// A path as it is shown: from the working folder, when it is inside that.
pub fn shown(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    inside.filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).to_string_lossy().into_owned()
}
