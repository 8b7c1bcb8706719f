//! The process runner, scratch folders, the sandbox, and an adapter for each outside program.

pub mod advice;
pub mod cbmc;
pub mod cc;
pub mod cc_messages;
pub mod chat;
pub mod frama_c;
mod homes;
pub mod libclang;
pub mod process;
pub mod sandbox;
pub mod scratch;
pub mod store;
pub mod toolbox;
pub mod wording;
