//! What to check and how: settings, compile databases and task files.

pub mod settings;

pub mod target;
