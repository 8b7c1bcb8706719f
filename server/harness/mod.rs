//! Units, their legal inputs, the C harness that draws those inputs, and the tape that records them.

mod assemble;
mod binding;
pub mod contracts;
mod decode;
mod draft;
mod drivers;
pub mod edits;
mod emit;
mod environment;
pub mod fingerprint;
pub mod guess;
pub mod in_use;
mod layout;
mod linking;
mod native;
pub mod opening;
mod pairing;
mod plan;
mod planner;
mod prepare;
pub mod program;
mod readings;
pub mod scenario;
pub mod sites;
mod supplied;
mod surroundings;
pub mod tape;
pub mod tape_bytes;
pub mod unit;
mod vetting;
pub mod world;

pub use assemble::{GENERATED_FILE, unit_of_error};
pub use decode::{Term, decode};
pub use draft::drafts;
pub use drivers::{DRIVES, MAKES};
pub use linking::exports;
pub use plan::LONGEST;
pub use planner::Audience;
pub use planner::entries::is_verifier_helper;
pub use prepare::{Request, prepare, prepare_again, prepare_paired};
pub use readings::share_readings;

/// How the name of each function that a harness passes starts.
pub const CALLBACK: &str = "__disprove_callback";
