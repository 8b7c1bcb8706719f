//! Finds libclang, without loading it.

use std::path::{Path, PathBuf};

const OLDEST: u32 = 17;
/// Where distributions put it. On most, its name or its folder's has the version.
const FOLDERS: [&str; 6] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
    "/usr/local/lib64",
];

/// The release's or the set-up's, else the system's newest.
pub fn find() -> Option<PathBuf> {
    super::homes::places_of("lib/libclang.so")
        .find(|path| path.exists())
        .or_else(|| FOLDERS.iter().find_map(|folder| newest_in(folder.as_ref())))
}

fn newest_in(folder: &Path) -> Option<PathBuf> {
    let versioned = folder.read_dir().ok()?.flatten().filter_map(|entry| {
        let version = version_in(entry.file_name().to_str()?).filter(|&version| version >= OLDEST)?;
        Some((version, entry.path())).filter(|(_, path)| path.exists())
    });
    versioned.max().map(|(_, path)| path)
}

/// 19 for `libclang-19.so.1` and for `libclang.so.19.1`.
fn version_in(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("libclang-").or(name.strip_prefix("libclang.so."))?;
    rest.split('.').next()?.parse().ok()
}

/// A test reads C in its own process, and clang-sys takes the library's path only from the environment.
#[cfg(test)]
pub fn point_tests_to_it() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: every thread that calls libclang waits here first, and Rust's own reads take a lock.
    ONCE.call_once(|| unsafe { std::env::set_var("LIBCLANG_PATH", find().expect("libclang is installed")) });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_that_is_new_enough_is_taken() {
        let folder = tempfile::tempdir().unwrap();
        let add = |name| std::fs::write(folder.path().join(name), "").unwrap();
        ["libclang-14.so.1", "libclang-cpp.so.21", "libclang.so.13"].into_iter().for_each(add);
        assert_eq!(newest_in(folder.path()), None);
        ["libclang.so.18.1", "libclang-19.so.1"].into_iter().for_each(add);
        assert_eq!(newest_in(folder.path()), Some(folder.path().join("libclang-19.so.1")));
    }
}
