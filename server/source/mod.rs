//! What the C says: its syntax, contracts and types.

pub mod c_text;

pub mod line_map;

pub mod syntax;

pub mod translation;
