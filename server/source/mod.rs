//! What the C says: its syntax, contracts and types.

pub mod asserts;
pub mod c_text;
pub mod clang;
pub mod columns;
pub mod comments;
pub mod debug_info;
pub mod libc;
pub mod line_map;
pub mod literals;
pub mod preprocess;
pub mod reach;
mod repair;
pub mod syntax;
pub mod translation;
pub mod typed;
pub mod types;
pub mod unassigned;
pub mod usage;
