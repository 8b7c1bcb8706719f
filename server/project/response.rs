//! Expands `@file` words. What comes out is filtered like any other flags.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::read_text;

/// For one command. A file may name itself.
const MOST_EXPANSIONS: usize = 64;
const MOST_BYTES: u64 = 1 << 20;

type Stamp = Option<(u64, SystemTime)>;

/// The response files that have been asked for. Many commands share one.
#[derive(Debug, Default)]
pub struct ResponseFiles(HashMap<PathBuf, (Stamp, Option<Vec<String>>)>);

fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok().filter(|it| it.is_file())?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl ResponseFiles {
    /// Names start from `folder`, in nested files too, as the compiler has it. One that cannot be read stays.
    pub fn expand(&mut self, mut words: Vec<String>, folder: &Path) -> Vec<String> {
        let (mut expanded, mut left) = (Vec::new(), MOST_EXPANSIONS);
        words.reverse();
        while let Some(word) = words.pop() {
            match word.strip_prefix('@').filter(|_| left > 0).and_then(|name| self.words(folder.join(name))) {
                Some(inner) => {
                    left -= 1;
                    words.extend(inner.iter().rev().cloned());
                }
                None => expanded.push(word),
            }
        }
        expanded
    }

    fn words(&mut self, file: PathBuf) -> Option<&[String]> {
        let read = |file: &PathBuf| {
            let stamp = stamp(file);
            let text = stamp.filter(|(bytes, _)| *bytes <= MOST_BYTES).and_then(|_| read_text(file).ok());
            (stamp, text.and_then(|text| shlex::split(&text.replace('\r', ""))))
        };
        self.0.entry(file).or_insert_with_key(read).1.as_deref()
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(file, (old, _))| stamp(file) == *old)
    }
}
