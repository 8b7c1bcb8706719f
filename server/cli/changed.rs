//! `disprove check --changed`: which files to check, and which of their functions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::StreamExt;

use super::arguments::CheckArguments;
use crate::project::{load_settings, load_target};
use crate::race::{Change, Outline, Selection};

/// A file gets at least one part in this many of `--timeout`.
const SMALLEST_SHARE: u32 = 5;

pub struct Affected {
    /// The sources that a change touches, and then those that call into it.
    pub files: Vec<(PathBuf, Selection)>,
    pub share: Share,
}

/// Each edited file brings the time of one function, and all the affected files share that.
#[derive(Clone, Copy)]
pub struct Share(f64);

impl Share {
    pub fn of(self, timeout: Duration) -> Duration {
        timeout.mul_f64(self.0).max(timeout / SMALLEST_SHARE)
    }
}

pub async fn affected(
    change: &Change,
    sources: Vec<PathBuf>,
    arguments: &CheckArguments,
    jobs: usize,
) -> Affected {
    let of_each = async |paths: Vec<PathBuf>| -> Vec<(PathBuf, Option<Outline>)> {
        let of_one = async |path: PathBuf| {
            let outline = of_file(change, &path, arguments).await;
            (path, outline)
        };
        futures_util::stream::iter(paths).map(of_one).buffered(jobs).collect().await
    };
    let touched = change.touched(&sources);
    let mut all = of_each(touched.clone()).await;
    let outlines = || all.iter().flat_map(|(_, outline)| outline);
    let edited_files = outlines().filter(|it| !it.edited.is_empty()).count().max(1);
    let edited: BTreeSet<String> = outlines().flat_map(|it| it.edited.clone()).collect();
    let ways_in: BTreeSet<String> = outlines().flat_map(|it| it.ways_in(&edited)).collect();
    let is_caller = |source: &PathBuf| {
        !ways_in.is_empty() && !touched.contains(source) && Change::may_call(source, &ways_in)
    };
    all.extend(of_each(sources.into_iter().filter(is_caller).collect()).await);
    // A file that cannot be read is left to the check, which says why.
    let selected = |(path, outline): (PathBuf, Option<Outline>)| {
        Some((path, outline.map_or(Some(Selection::default()), |it| it.selection(&edited))?))
    };
    let files: Vec<_> = all.into_iter().filter_map(selected).collect();
    Affected { share: Share(edited_files as f64 / files.len().max(edited_files) as f64), files }
}

async fn of_file(change: &Change, path: &Path, arguments: &CheckArguments) -> Option<Outline> {
    let settings = load_settings(Some(path), &arguments.overrides()).ok()?;
    change.outline(load_target(path, None, &arguments.flags).ok()?, &settings).await.ok()
}
