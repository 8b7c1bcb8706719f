//! Finds the sources that a check of a whole folder covers.

use std::path::{Path, PathBuf};

use super::is_generated_test;

/// In order of name, without those that an ignore file names.
pub fn sources_under(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    // A user's global ignore file would make their run differ from CI's.
    walk.require_git(false).git_global(false).add_custom_ignore_filename(".disproveignore");
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "c") && path.is_file() && !is_generated_test(path)
    };
    let entries =
        walk.sort_by_file_name(Ord::cmp).build().map(|entry| entry.map(ignore::DirEntry::into_path));
    entries.filter(move |entry| entry.as_ref().map_or(true, is_source))
}
