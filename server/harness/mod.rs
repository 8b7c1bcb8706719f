//! Units, their legal inputs, the C harness that draws those inputs, and the tape that records them.

pub mod contracts;
mod decode;
mod emit;
mod environment;
pub mod fingerprint;
mod layout;
mod linking;
mod plan;
mod planner;
mod prepare;
pub mod program;
pub mod scenario;
pub mod sites;
mod supplied;
pub mod tape;
pub mod unit;

pub use decode::{Term, decode};
pub use plan::LONGEST;
pub use planner::entries::is_verifier_helper;
pub use prepare::{GENERATED_FILE, Request, prepare, unit_of_error};
