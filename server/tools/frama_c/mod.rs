//! Frama-C: the dependence graph of a whole program.

mod graph;

use std::path::Path;

pub use graph::Graph;

use super::process::{self, Limits, RunError};

#[derive(Debug, thiserror::Error)]
pub enum NoGraph {
    #[error("Frama-C gave no dependence graph: {0}")]
    Rejected(String),
    #[error("Frama-C's files could not be written: {0}")]
    Scratch(#[from] std::io::Error),
    #[error(transparent)]
    Run(#[from] RunError),
}

/// The graph of `entry` with every call inlined. `text` is preprocessed C.
pub async fn dependences(
    frama_c: &Path,
    text: &str,
    entry: &str,
    is_32_bit: bool,
    scratch: &Path,
    limits: Limits,
) -> Result<Graph, NoGraph> {
    let folder = tempfile::tempdir_in(scratch)?;
    std::fs::write(folder.path().join("program.i"), text)?;
    std::fs::write(folder.path().join("library.i"), specifications(text))?;
    let mut command = process::command(frama_c, folder.path());
    command.args(arguments(entry, is_32_bit));
    let output = process::run(command, limits).await?;
    let printed = String::from_utf8_lossy(&output.stdout);
    Graph::read(&printed).filter(|_| output.status.success()).ok_or_else(|| {
        let mut complaint =
            printed.lines().skip_while(|line| !line.contains("rror") && !line.contains("not supported"));
        let words: Vec<&str> = complaint.by_ref().take(2).flat_map(str::split_whitespace).take(30).collect();
        NoGraph::Rejected(if words.is_empty() {
            format!("it ended with {}", output.status)
        } else {
            words.join(" ")
        })
    })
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

fn arguments(entry: &str, is_32_bit: bool) -> Vec<&str> {
    let machine = if is_32_bit { "gcc_x86_32" } else { "gcc_x86_64" };
    [
        // Loading every plug-in would take most of the time.
        &["-no-autoload-plugins", "-load-module", "eva,pdg,from,inout,scope"][..],
        &["program.i", "library.i", "-c11", "-machdep", machine, "-main", entry],
        // The graph is per function, so inlining makes it whole. It needs Eva's values.
        &["-inline-calls", "@all", "-eva", "-eva-no-print", "-eva-verbose", "0"],
        // To CBMC an uninitialised local is an input. To Eva it would end the path.
        &["-eva-initialized-locals"],
        // The dot files lack the calls' control nodes, so we read the printed form.
        &["-then", "-fct-pdg", entry, "-pdg-print"],
    ]
    .concat()
}
