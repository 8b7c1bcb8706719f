//! Tests of the built program, against the real tools. One binary, so that it links once.

mod command_line;
mod induction;
mod lsp;

mod support;

mod bmc;

mod scale;

mod cache;
mod cases;
mod inputs;
mod limits;
mod model;
mod sandbox;
mod soundness;
