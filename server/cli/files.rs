//! Which files a run checks: folders are walked, and a shard takes its share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::output::complain;
use crate::project::{LoadError, absolute, sources_under};

/// Part `number` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub fn keep_own<T>(self, files: &mut Vec<T>, path_of: impl Fn(&T) -> PathBuf) {
        files.sort_by_cached_key(path_of);
        *files = std::mem::take(files).into_iter().skip(self.number - 1).step_by(self.count).collect();
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        parse()
            .filter(|it| (1..=it.count).contains(&it.number))
            .ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

pub fn to_check(paths: &[PathBuf]) -> Result<Vec<PathBuf>, LoadError> {
    let mut files = Vec::new();
    for path in paths.iter().map(|path| absolute(path)) {
        match path.metadata().map_err(|error| LoadError::unreadable(&path, &error))?.is_dir() {
            true => files.extend(sources_in(&path)?),
            false => files.push(path),
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    Ok(files)
}

fn sources_in(folder: &Path) -> Result<Vec<PathBuf>, LoadError> {
    let found = sources_under(folder).map(|entry| entry.inspect_err(|error| complain("warning", error)));
    let sources: Vec<_> = found.flatten().collect();
    if sources.is_empty() {
        let problem = "the folder has no .c file that is not ignored. To check headers or tasks, name them";
        return Err(LoadError::new(folder, problem));
    }
    Ok(sources)
}
