//! Frama-C: the dependence graph of a whole program, and its value analysis.

mod eva;
mod graph;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use dashmap::DashMap;

pub use graph::Graph;

use super::process::{self, Limits, RunError};
use crate::reason::{Code, Reason};

#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("Frama-C gave no answer: {0}")]
    Rejected(String),
    #[error("Frama-C gave no answer: it ended with {0}")]
    Killed(std::process::ExitStatus),
    #[error("Frama-C's files could not be written: {0}")]
    Scratch(#[from] std::io::Error),
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<NoAnswer> for Reason {
    fn from(why: NoAnswer) -> Self {
        match why {
            NoAnswer::Rejected(_) => Self::new(Code::ToolFailed, why),
            NoAnswer::Killed(_) | NoAnswer::Scratch(_) => Self::new(Code::Mishap, why),
            NoAnswer::Run(error) => error.into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FramaC<'a> {
    pub path: &'a Path,
    pub entry: &'a str,
    pub is_32_bit: bool,
    pub scratch: &'a Path,
    pub limits: Limits,
}

impl FramaC<'_> {
    /// The graph of the entry with every call inlined. `text` is preprocessed C.
    pub async fn dependences(&self, text: &str) -> Result<Graph, NoAnswer> {
        let flags = [
            // The graph is per function, so inlining makes it whole. It needs Eva's values.
            &["-inline-calls", "@all", "-eva", "-eva-no-print", "-eva-verbose", "0"][..],
            // The dot files lack the calls' control nodes, so we read the printed form.
            &["-then", "-fct-pdg", self.entry, "-pdg-print"],
        ];
        let printed = self.run([text, &specifications(text)], &flags.concat()).await?;
        Graph::read(&printed).ok_or_else(|| NoAnswer::Rejected("it printed no dependence graph".to_owned()))
    }

    /// Eva's first doubt about two translation units. With none, no run of theirs has undefined behaviour.
    pub async fn doubt(&self, texts: [&str; 2]) -> Result<Option<String>, NoAnswer> {
        Ok(eva::doubt(&self.run(texts, &eva::ARGUMENTS).await?))
    }

    /// From version 27 on C11 is the default, and the flag draws a warning.
    async fn needs_c11_flag(&self) -> Result<bool, RunError> {
        static KNOWN: LazyLock<DashMap<(PathBuf, Option<SystemTime>), bool>> = LazyLock::new(DashMap::new);
        let installed = (self.path.to_owned(), self.path.metadata().and_then(|file| file.modified()).ok());
        if let Some(known) = KNOWN.get(&installed) {
            return Ok(*known);
        }
        let mut command = process::command(self.path, self.scratch);
        command.args(["-no-autoload-plugins", "-version"]);
        let printed = process::run(command, self.limits).await?.stdout;
        let major = String::from_utf8_lossy(&printed).split('.').next().and_then(|text| text.parse().ok());
        let is_needed = major.is_some_and(|major: u32| major < 27);
        KNOWN.insert(installed, is_needed);
        Ok(is_needed)
    }

    async fn run(&self, texts: [&str; 2], flags: &[&str]) -> Result<String, NoAnswer> {
        const FILES: [&str; 2] = ["program.i", "library.i"];
        let folder = tempfile::tempdir_in(self.scratch)?;
        for (name, text) in FILES.into_iter().zip(texts) {
            std::fs::write(folder.path().join(name), text)?;
        }
        let mut command = process::command(self.path, folder.path());
        // Loading every plug-in would take most of the time.
        command.args(["-no-autoload-plugins", "-load-module", "eva,pdg,from,inout,scope"]).args(FILES);
        command.args(self.needs_c11_flag().await?.then_some("-c11"));
        command.args(["-machdep", if self.is_32_bit { "gcc_x86_32" } else { "gcc_x86_64" }]);
        // As for CBMC, an uninitialised local holds any value. Otherwise reading it would end the path.
        command.args(["-main", self.entry, "-eva-initialized-locals"]).args(flags);
        let output = process::run(command, self.limits).await?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        tracing::trace!("Frama-C said: {printed}");
        if output.status.success() {
            return Ok(printed);
        }
        if process::was_killed(output.status) {
            return Err(NoAnswer::Killed(output.status));
        }
        let complaint =
            printed.lines().skip_while(|line| !line.contains("rror") && !line.contains("not supported"));
        let words: Vec<&str> = complaint.take(2).flat_map(str::split_whitespace).take(30).collect();
        Err(NoAnswer::Rejected(if words.is_empty() {
            format!("it ended with {}", output.status)
        } else {
            words.join(" ")
        }))
    }
}

/// Those of `library.h`, one to a line, whose function the text names.
fn specifications(text: &str) -> String {
    let is_named = |line: &&str| {
        let name = line
            .rsplit_once("*/")
            .and_then(|(_, declaration)| declaration.split('(').next()?.rsplit([' ', '*']).next());
        name.is_some_and(|name| text.contains(name))
    };
    let lines = include_str!("library.h").lines().filter(|line| line.starts_with("/*@")).filter(is_named);
    lines.collect::<Vec<_>>().join("\n")
}
