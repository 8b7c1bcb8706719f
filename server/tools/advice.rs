//! How to install a tool that is missing.

use std::path::Path;

pub fn install(packages: &str) -> String {
    match which::which("apt-get") {
        Ok(_) => format!("Install it: sudo apt-get install {packages}"),
        Err(_) => format!("Install it with your package manager. Debian calls it {packages}."),
    }
}

/// The script knows which package each system has, and needs no root.
pub fn run_set_up() -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/setup");
    let script =
        if script.exists() { script.to_string_lossy() } else { "scripts/setup in disprove's source".into() };
    format!("Install it: run {script}")
}

pub fn install_cbmc() -> String {
    format!(
        "{}\nOr take version 6 from your package manager, or https://github.com/diffblue/cbmc/releases",
        run_set_up()
    )
}
