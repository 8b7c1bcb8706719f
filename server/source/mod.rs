//! What the C says: the typed program, what its functions do, and its contracts.

pub mod acsl;
pub mod amount;
pub mod assertions;
pub mod attributes;
pub mod c_text;
pub mod clang;
pub mod columns;
pub mod comments;
pub mod constants;
pub mod conventions;
pub mod debug_info;
pub mod devices;
pub mod documentation;
pub mod fields;
mod foreign;
pub mod graph;
pub mod invariants;
pub mod libc;
pub mod line_map;
pub mod preconditions;
pub mod preprocess;
pub mod summary;
pub mod syntax;
pub mod translation;
pub mod typed;
pub mod types;
pub mod unassigned;
