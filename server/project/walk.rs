//! Finds the sources that a check of a whole folder covers.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::includes;
use super::{is_driver, is_generated_test, is_header, is_source};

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

/// The files that may include one of these names, directly or not. Folders are not compared, so there can be too many.
pub fn includers_by_name(root: &Path, sources: &[PathBuf], mut names: HashSet<OsString>) -> HashSet<PathBuf> {
    let everything = ignore::Walk::new(root).flatten().map(ignore::DirEntry::into_path);
    let with_includes = |file: PathBuf| (includes(&std::fs::read(&file).unwrap_or_default()), file);
    let headers = everything.filter(|file| is_header(file) && file.is_file());
    let mut others: Vec<_> = headers.chain(sources.iter().cloned()).map(with_includes).collect();
    let mut found = HashSet::new();
    loop {
        let is_named =
            |(name, _): &(PathBuf, bool)| name.file_name().is_some_and(|name| names.contains(name));
        let more: Vec<_> = others.extract_if(.., |(included, _)| included.iter().any(is_named)).collect();
        if more.is_empty() {
            return found;
        }
        names.extend(more.iter().filter_map(|(_, file)| Some(file.file_name()?.to_owned())));
        found.extend(more.into_iter().map(|(_, file)| file));
    }
}
