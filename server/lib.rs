//! disprove verifies C on save. This crate is a program: its interface is the command line, the
//! JSON report and the language server. `docs/architecture.md` maps the modules.

mod branches;
mod cli;
mod compare;
mod core;
mod fix;
#[cfg(test)]
mod fuzz;
mod harness;
mod lsp;
mod mcp;
mod project;
mod proof;
mod race;
mod reason;
mod replay;
mod report;
mod source;
mod suggest;
mod tools;

pub use cli::run;
