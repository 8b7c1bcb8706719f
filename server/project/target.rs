//! A snapshot of one file to check, with all that its project says about it.

use std::path::PathBuf;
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
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub path: PathBuf,
    pub flags: Vec<String>,
}

impl Target {
    pub fn is_32_bit(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-m32")
    }
}
