//! Confines checked code: Landlock for files, seccomp for everything else.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod system_calls;

#[cfg(target_os = "linux")]
pub use linux::{confine, unavailable};

#[cfg(not(target_os = "linux"))]
pub fn unavailable() -> Option<String> {
    Some("the sandbox needs Linux".into())
}

#[cfg(not(target_os = "linux"))]
pub fn confine(
    _: &mut super::process::Command,
    _: &std::path::Path,
    _: Option<&std::path::Path>,
    _: &std::path::Path,
) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
