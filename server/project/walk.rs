//! Finds the sources that a check of a whole folder covers.

use std::path::{Path, PathBuf};

use super::{is_driver, is_generated_test, is_source};

/// In order of name, without those that an ignore file names.
pub fn sources_under(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    // A user's global ignore file would make their run differ from CI's.
    walk.require_git(false).git_global(false).add_custom_ignore_filename(".disproveignore");
    let is_checked =
        |path: &PathBuf| is_source(path) && path.is_file() && !is_generated_test(path) && !is_driver(path);
    let entries =
        walk.sort_by_file_name(Ord::cmp).build().map(|entry| entry.map(ignore::DirEntry::into_path));
    entries.filter(move |entry| entry.as_ref().map_or(true, is_checked))
}
