//! How to install a tool that is missing.

use std::path::Path;

use super::homes::BUNDLE;

pub fn install(packages: &str) -> String {
    match which::which("apt-get") {
        Ok(_) => format!("Install it: sudo apt-get install {packages}"),
        Err(_) => format!("Install it with your package manager. Debian calls it {packages}."),
    }
}

/// The script knows which package each system has, and needs no root.
fn run_set_up() -> Option<String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/setup");
    script.exists().then(|| format!("Install it: run {}", script.display()))
}

/// For a tool that a release holds. Its user has no source, and may have copied the program alone.
pub fn install_bundled() -> String {
    run_set_up().unwrap_or_else(|| {
        format!("Keep a release's {BUNDLE} beside this program, or run scripts/setup in disprove's source")
    })
}

pub fn install_frama_c() -> String {
    run_set_up().unwrap_or("Install it with your package manager, or from https://frama-c.com".into())
}

pub fn install_cbmc() -> String {
    format!(
        "{}\nOr take version 6 from your package manager, or https://github.com/diffblue/cbmc/releases",
        install_bundled()
    )
}
