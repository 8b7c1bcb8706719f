//! Which files a run checks: folders are walked, and a shard takes its share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::project::{LoadError, absolute, is_generated_test};

/// Part `number` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    count: usize,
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

pub fn to_check(paths: &[PathBuf], shard: Option<Shard>) -> Result<Vec<PathBuf>, LoadError> {
    let mut files = Vec::new();
    for path in paths.iter().map(|path| absolute(path)) {
        match path.metadata().map_err(|error| LoadError::unreadable(&path, &error))?.is_dir() {
            true => files.extend(sources_in(&path)?),
            false => files.push(path),
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    if let Some(Shard { number, count }) = shard {
        files.sort();
        files = files.into_iter().skip(number - 1).step_by(count).collect();
    }
    Ok(files)
}

fn sources_in(folder: &Path) -> Result<Vec<PathBuf>, LoadError> {
    let mut walk = ignore::WalkBuilder::new(folder);
    // A user's global ignore file would make their run differ from CI's.
    walk.require_git(false).git_global(false).add_custom_ignore_filename(".disproveignore");
    let mut sources = Vec::new();
    for entry in walk.sort_by_file_name(Ord::cmp).build() {
        match entry.map(ignore::DirEntry::into_path) {
            Ok(path) if path.extension().is_some_and(|it| it == "c") && path.is_file() => sources.push(path),
            Ok(_) => {}
            Err(error) => eprintln!("warning: {error}"),
        }
    }
    sources.retain(|source| !is_generated_test(source));
    if sources.is_empty() {
        let problem = "the folder has no .c file that is not ignored. To check headers or tasks, name them";
        return Err(LoadError::new(folder, problem));
    }
    Ok(sources)
}
