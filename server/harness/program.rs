//! One file made ready to check: preprocessed, with its units and their harnesses.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::scenario::Supplied;
use super::unit::Unit;
use crate::project::target::Target;
use crate::source::translation::Translation;

/// Another source of the project that defines something which the file needs.
#[derive(Debug)]
pub struct Linked {
    pub path: PathBuf,
    pub flags: Vec<String>,
    pub translation: Translation,
}

#[derive(Debug)]
pub struct Program {
    pub target: Target,
    /// The user's file, preprocessed and otherwise as written.
    pub source: Translation,
    pub linked: Vec<Linked>,
    /// `primitives.h`, then `source` with its contracts checked, then the harnesses, the
    /// nondeterministic functions and the stubs. It is preprocessed C, and every checker reads it.
    pub text: String,
    pub units: Vec<Unit>,
    /// What a test has to define for the file to link.
    pub supplied: Vec<Supplied>,
    harnessed: OnceLock<Translation>,
    scratch: tempfile::TempDir,
}

impl Program {
    /// `text`, parsed.
    pub fn harnessed(&self) -> &Translation {
        self.harnessed.get_or_init(|| Translation::parse(self.text.clone(), &self.target.path))
    }

    /// A folder that goes when the program does.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}
