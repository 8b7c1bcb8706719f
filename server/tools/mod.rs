//! The process runner, the sandbox, and an adapter for each outside program.

pub mod cbmc;

pub mod advice;

pub mod cc;

pub mod chat;

pub mod frama_c;

pub mod process;

pub mod sandbox;

pub mod toolbox;
