//! Tests of the built program, against the real tools. One binary, so that it links once.

mod command_line;
mod induction;
mod lsp;

mod support;

mod bmc;

mod scale;

mod builds;
mod bundle;
mod cache;
mod cases;
mod changes;
mod compare;
mod deduction;
mod devices;
mod drivers;
mod evidence;
mod export;
mod faults;
mod fixes;
mod inputs;
mod kinds;
mod layering;
mod limits;
mod machine;
mod mcp;
mod model;
mod plans;
mod reading;
mod released;
mod sandbox;
mod schedule;
mod search;
mod setup;
mod soundness;
mod stated;
mod toolchains;
mod world;
mod written_files;
