//! The folders that hold tools for disprove alone, each with a `bin` and a `lib`.

use std::path::PathBuf;

/// A release has this beside the program. `scripts/release` fills it.
pub const BUNDLE: &str = "disprove-tools";

/// Where `file` may be: in the release, whose tools were tested with this program, then where the set-up put it.
pub fn places_of(file: &str) -> impl Iterator<Item = PathBuf> {
    // The kernel gives the program's real path, even if it was started through a link.
    let bundle = std::env::current_exe().ok().map(|program| program.with_file_name(BUNDLE));
    let set_up = dirs::data_dir().map(|data| data.join("disprove"));
    bundle.into_iter().chain(set_up).map(move |home| home.join(file))
}
