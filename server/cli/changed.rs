//! `disprove check --changed`: which files to check, and which of their functions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use futures_util::StreamExt;

use super::arguments::CheckArguments;
use crate::project::{load_settings, load_target};
use crate::race::{Affected, Change, Selection};

/// The sources that a change touches, and then those that call into it.
pub async fn affected(
    change: &Change,
    sources: Vec<PathBuf>,
    arguments: &CheckArguments,
    jobs: usize,
) -> Vec<(PathBuf, Selection)> {
    let of_each = async |paths: Vec<PathBuf>| -> Vec<(PathBuf, Option<Affected>)> {
        let of_one = async |path: PathBuf| {
            let affected = of_file(change, &path, arguments).await;
            (path, affected)
        };
        futures_util::stream::iter(paths).map(of_one).buffered(jobs).collect().await
    };
    let touched = change.touched(&sources);
    let mut all = of_each(touched.clone()).await;
    let exported: BTreeSet<String> =
        all.iter().flat_map(|(_, it)| it).flat_map(|it| it.exported.clone()).collect();
    let is_caller = |source: &PathBuf| {
        !exported.is_empty() && !touched.contains(source) && Change::may_call(source, &exported)
    };
    all.extend(of_each(sources.into_iter().filter(is_caller).collect()).await);
    // A file that cannot be read is left to the check, which says why.
    all.retain(|(_, affected)| affected.as_ref().is_none_or(|it| !it.selection.only.is_empty()));
    all.into_iter().map(|(path, affected)| (path, affected.unwrap_or_default().selection)).collect()
}

async fn of_file(change: &Change, path: &Path, arguments: &CheckArguments) -> Option<Affected> {
    let settings = load_settings(Some(path), &arguments.overrides()).ok()?;
    change.affected(&load_target(path, None, &arguments.flags).ok()?, &settings).await.ok()
}
