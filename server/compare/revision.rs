//! Compares a project's files with what they were at a commit.

use std::path::{Path, PathBuf};

use super::{Compared, compare};
use crate::project::git::Revision;
use crate::project::target::Target;
use crate::project::{
    LoadError, Overrides, absolute, is_driver, is_generated_test, is_header, load_settings, load_target,
    sources_under,
};
use crate::race;

#[derive(Debug, Default)]
pub struct Comparison {
    pub results: Vec<Compared>,
    /// The files that could not be compared.
    pub problems: Vec<LoadError>,
}

pub struct Scope<'a> {
    pub revision: &'a Revision,
    /// Files and folders.
    pub paths: &'a [PathBuf],
    pub functions: &'a [String],
    pub flags: &'a [String],
    pub overrides: &'a Overrides,
}

pub async fn since(scope: Scope<'_>) -> Result<Comparison, LoadError> {
    let changed = scope.revision.changed_files().await?;
    let is_source = |path: &Path| path.extension().is_some_and(|it| it == "c");
    let is_included =
        |path: &Path| path.extension().is_some_and(|it| it == "h" || it == "inc" || it == "def");
    // With whether it may be of no concern.
    let mut files: Vec<(PathBuf, bool)> = Vec::new();
    for path in scope.paths.iter().map(|path| absolute(path)) {
        if !path.metadata().map_err(|error| LoadError::unreadable(&path, &error))?.is_dir() {
            files.push((path, false));
            continue;
        }
        let inside = || changed.iter().filter(|it| it.starts_with(&path) && it.is_file());
        let sources = inside().filter(|it| is_source(it) && !is_driver(it) && !is_generated_test(it));
        files.extend(sources.map(|source| (source.clone(), false)));
        if changed.iter().any(|it| is_included(it)) {
            let alone = inside().filter(|it| is_header(it) && !it.with_extension("c").exists()).cloned();
            let others = sources_under(&path).flatten().filter(|it| !changed.contains(it));
            files.extend(alone.chain(others).map(|file| (file, true)));
        }
    }
    files.sort();
    files.dedup_by(|later, first| later.0 == first.0);
    let mut comparison = Comparison::default();
    if files.is_empty() || changed.is_empty() {
        return Ok(comparison);
    }
    let tree = scope.revision.tree().await?;
    for (path, is_doubtful) in files {
        let of_file = async {
            let (settings, new) =
                (load_settings(Some(&path), scope.overrides)?, load_target(&path, None, scope.flags)?);
            let uses_a_change = async |target: Target| {
                let program = race::plan(target, &[], &settings).await;
                program.is_ok_and(|it| {
                    it.source.lines.user_files().any(|file| changed.contains(&absolute(file)))
                })
            };
            match tree.target(&new) {
                Some(old) if !is_doubtful || uses_a_change(new.clone()).await => {
                    let compared = compare(old, new, scope.functions, &settings).await;
                    compared.map_err(|error| LoadError::new(&path, tree.as_now(&error.to_string())))
                }
                _ => Ok(Vec::new()),
            }
        };
        match of_file.await {
            Ok(results) => comparison.results.extend(results),
            Err(problem) => comparison.problems.push(problem),
        }
    }
    Ok(comparison)
}
