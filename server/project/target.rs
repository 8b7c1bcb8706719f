//! A snapshot of one file to check, with all that its project says about it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::profile::Profile;

#[derive(Clone, Debug)]
pub struct Target {
    /// Absolute. For a task, its C source.
    pub path: PathBuf,
    pub text: Arc<[u8]>,
    pub profile: &'static Profile,
    /// Compiler flags that are safe to pass, with absolute paths. `-m32` among them means ILP32.
    pub flags: Vec<String>,
    /// The project's other sources, nearest first. Those that define what this file lacks are linked.
    pub neighbours: Vec<Neighbour>,
    /// What the user should know about how the file was read, such as flags that were dropped.
    pub notes: Vec<String>,
    /// In a unity build, the sources through which this one is compiled, outermost first.
    pub includers: Vec<Includer>,
    pub driver: Option<Snapshot>,
    /// The same file as its project also builds it.
    pub other_builds: Vec<Target>,
    /// Which build this is, once it is known that there are several that differ.
    pub build: Option<BuildName>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub path: PathBuf,
    pub text: Arc<[u8]>,
}

#[derive(Clone, Debug)]
pub struct Includer {
    pub file: Snapshot,
    /// As its `#include` spells the next file.
    pub name: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildName {
    /// From 1.
    pub number: usize,
    /// Such as `with -DLANES=4`.
    pub words: String,
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub path: PathBuf,
    pub flags: Vec<String>,
}

impl Target {
    /// A file of which no project says anything.
    pub fn alone(path: PathBuf, text: Arc<[u8]>, profile: &'static Profile) -> Self {
        let (flags, neighbours, notes, includers, other_builds) = Default::default();
        Self {
            path,
            text,
            profile,
            flags,
            neighbours,
            notes,
            includers,
            driver: None,
            other_builds,
            build: None,
        }
    }

    /// The file that the compiler is given.
    pub fn compiled_path(&self) -> &Path {
        self.includers.first().map_or(&self.path, |includer| &includer.file.path)
    }

    /// The text that was read of the file itself, of one that includes it, or of its driver.
    pub fn text_of(&self, file: &Path) -> Option<&[u8]> {
        let mut others = self.includers.iter().map(|includer| &includer.file).chain(&self.driver);
        if file == self.path { Some(&self.text) } else { Some(&others.find(|it| it.path == file)?.text) }
    }

    /// For the end of a message, when the file has several builds.
    pub fn build_remark(&self) -> String {
        self.build.as_ref().map_or(String::new(), |build| format!(" (built {})", build.words))
    }

    /// What tells a later build's files from those of the first, such as `_build2`.
    pub fn build_suffix(&self) -> String {
        let later = self.build.as_ref().filter(|build| build.number > 1);
        later.map_or(String::new(), |build| format!("_build{}", build.number))
    }

    pub fn is_foreign(&self) -> bool {
        self.flags.iter().any(|flag| flag == super::machine::FOREIGN)
    }

    pub fn is_32_bit(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-m32")
    }
}
