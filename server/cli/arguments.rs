//! The commands and their flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::files::Shard;
use super::model_flags::ModelFlags;
use crate::project::Overrides;
use crate::project::overrides::Seconds;
use crate::project::settings::{BranchName, OptionalKind, Route};
use crate::project::task::TypeSizes;

/// Verifies C: replayed failures and sound proofs, with no harness.
#[derive(Debug, Parser)]
#[command(name = "disprove", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check C files, folders or SV-COMP tasks
    #[command(
        after_help = "Exit status: 0 no error was found, 1 at least one was, 2 nothing could be checked, or no code could be run."
    )]
    Check(Box<CheckArguments>),
    /// Run each changed function and its version at a commit on the same inputs, and show where they differ
    #[command(
        after_help = "Exit status: 0 no difference was found, 1 at least one was, 2 nothing could be compared."
    )]
    Compare(CompareArguments),
    /// Show how each function's input is built, and its harness. No code is run
    Plan(PlanArguments),
    /// Write the first draft of a driver: C that calls a function as its callers would
    Driver(DriverArguments),
    /// Ask the model for an edit to keep, check it, and print it as a patch
    #[command(
        after_help = "Exit status: 0 there is a patch, 1 there is none, 2 the model could not be asked."
    )]
    Suggest(SuggestArguments),
    /// Write a function's harness as a libFuzzer target, with the corpus of a search
    Export(ExportArguments),
    /// Run the language server, on standard input and output
    Lsp {
        /// Some editors pass this. It changes nothing.
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve the project in this folder to a coding agent, by MCP on standard input and output
    Mcp,
    /// Show which tools were found, which are missing, and how to install them
    Doctor,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub struct CompareArguments {
    /// A commit, a branch or a tag
    #[arg(value_name = "REF", default_value = "HEAD")]
    pub revision: String,
    /// A .c or .h file, or a folder
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Compare only this function, or those that call this helper (may repeat)
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// The budget for each function [default: 10]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// The form of the report on standard output
    #[arg(long, default_value = "text")]
    pub format: ComparisonFormat,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
}

impl CompareArguments {
    pub fn overrides(&self) -> Overrides {
        Overrides { timeout: self.timeout, ..Overrides::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ComparisonFormat {
    Text,
    Json,
}

#[derive(Debug, Args)]
pub struct PlanArguments {
    /// A .c, .i or .h file, or an SV-COMP task (.yml)
    pub file: PathBuf,
    /// Show only this function (may repeat)
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
}

#[derive(Debug, Args)]
pub struct DriverArguments {
    /// A .c or .h file
    pub file: PathBuf,
    /// The function to drive
    pub function: String,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
}

#[derive(Debug, Args)]
pub struct SuggestArguments {
    pub kind: crate::suggest::Kind,
    /// A .c or .h file
    pub file: PathBuf,
    /// The function that the edit is for
    pub function: String,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
}

#[derive(Debug, Args)]
pub struct ExportArguments {
    /// A .c or .h file
    pub file: PathBuf,
    /// The function to fuzz
    pub function: String,
    /// Wall clock for the search that makes the corpus [default: 10]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<Seconds>,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Debug, Args)]
pub struct CheckArguments {
    /// A .c, .i or .h file, a folder, or an SV-COMP task (.yml)
    #[arg(required_unless_present = "changed", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Check only what differs from this commit, and fail only on what it does not have [default: the main branch]
    #[arg(long, value_name = "REF", conflicts_with_all = ["functions", "write_baseline", "unreach_call", "fix", "diff"])]
    pub changed: Option<Option<String>>,
    /// Wall clock for the whole run, shared among its files and functions
    #[arg(long, value_name = "SECONDS")]
    pub budget: Option<Seconds>,
    /// List every function's verdict, however many there are
    #[arg(long, short)]
    pub verbose: bool,
    /// Check only this function (may repeat)
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// Wall clock for each function [default: 10]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// The branches that race, with commas between them [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    branches: Option<Vec<BranchName>>,
    /// Run one route to a proof and nothing else, to test or measure it
    #[arg(long, value_name = "NAME", conflicts_with = "branches")]
    route: Option<Route>,
    /// Stop at the verdict `scaled`, without trying for a proof
    #[arg(long)]
    accept_scaled: bool,
    /// Treat allocation failure as an input
    #[arg(long)]
    malloc_may_fail: bool,
    /// Do not look for these kinds of failure, with commas between them
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    ignore_kinds: Option<Vec<OptionalKind>>,
    /// The form of the report on standard output
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// Add each failing input to a C test file, in disprove-tests beside its source
    #[arg(long)]
    pub write_tests: bool,
    /// Apply a checked fix for each error that has one, and then report what is left
    #[arg(long, conflicts_with_all = ["baseline", "unreach_call", "route"])]
    pub fix: bool,
    /// Print those fixes as a patch, in place of the report, and change no file
    #[arg(long, conflicts_with_all = ["fix", "format", "baseline", "write_baseline", "write_tests", "unreach_call", "route"])]
    pub diff: bool,
    /// Write the loop-free C program behind each proof by induction into this folder
    #[arg(long, value_name = "FOLDER")]
    write_proofs: Option<PathBuf>,
    /// Write the lines that the search reached, and those that it did not, as an lcov tracefile
    #[arg(long, value_name = "FILE")]
    pub lcov: Option<PathBuf>,
    /// Run only this input, which the function's exported libFuzzer target wrote (may repeat)
    #[arg(long, value_name = "FILE", requires = "functions", conflicts_with_all = ["branches", "route", "lcov"])]
    pub replay: Vec<PathBuf>,
    /// How many functions to check at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check only part K of N of the files
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Findings in this file are known, and do not fail the run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write this run's findings to a baseline file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "shard"])]
    pub write_baseline: Option<PathBuf>,
    /// Check C files as SV-COMP tasks with this data model
    #[arg(long, value_name = "DATA MODEL")]
    pub unreach_call: Option<TypeSizes>,
    /// Write a task's failing input to this folder, as a Test-Comp test suite
    #[arg(long, value_name = "FOLDER")]
    pub test_suite: Option<PathBuf>,
    /// Run the checked code even where there is no sandbox
    #[arg(long)]
    allow_unsandboxed: bool,
    /// Flags for the compiler, such as -Iinclude -DBOARD=2
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    pub flags: Vec<String>,
    #[command(flatten)]
    model: ModelFlags,
}

impl CheckArguments {
    pub fn overrides(&self) -> Overrides {
        Overrides {
            timeout: self.timeout,
            branches: self.branches.clone(),
            accept_scaled: self.accept_scaled.then_some(true),
            malloc_may_fail: self.malloc_may_fail.then_some(true),
            ignore_kinds: self.ignore_kinds.clone(),
            cache: (self.no_cache || self.route.is_some() || self.write_proofs.is_some()).then_some(false),
            write_proofs: self.write_proofs.clone(),
            route: self.route,
            jobs: self.jobs,
            allow_unsandboxed: self.allow_unsandboxed.then_some(true),
            model: self.model.options(self.timeout),
            ..Overrides::default()
        }
    }
}
