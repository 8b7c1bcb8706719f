//! What to check and how: settings, compile databases and task files.

mod database;
pub mod flags;
mod generated;
pub mod git;
mod layout;
mod load;
pub mod machine;
pub mod model_settings;
pub mod overrides;
pub mod profile;
mod response;
mod samples;
pub mod settings;
pub mod target;
pub mod task;
#[cfg(test)]
mod tests;
mod unity;
mod walk;

use std::path::{Component, Path, PathBuf};

pub use generated::advice_on_missing_header;
pub use layout::{root_of, with_includes};
pub use load::{MOST_SOURCE_BYTES, load_target, load_task};
pub use overrides::{Overrides, load_settings};
pub use samples::samples_around;
pub use unity::{as_part, parts_of, undefinitions_around};
pub use walk::{includers_by_name, sources_under};

/// The folder, beside a source, that holds its generated tests.
pub const TESTS_FOLDER: &str = "disprove-tests";

/// How the folder of an exported libFuzzer target starts. It is among the generated tests.
pub const FUZZ_PREFIX: &str = "fuzz_";

/// The folder, beside a source, that holds its driver.
pub const DRIVERS_FOLDER: &str = "disprove-drivers";

/// It is defined where a driver follows its source, and so not where an editor reads the driver alone.
pub const DRIVER_MACRO: &str = "DISPROVE_DRIVER";

/// The compile database of a kernel or a browser has hundreds of megabytes.
const MOST_SETTINGS_BYTES: u64 = 1 << 30;

/// Such a file is neither checked nor linked.
pub fn is_generated_test(path: &Path) -> bool {
    let is_fuzz_target = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FUZZ_PREFIX))
    };
    let folder = path.parent().filter(is_fuzz_target).unwrap_or(path).parent();
    folder.is_some_and(|folder| folder.ends_with(TESTS_FOLDER))
}

/// Such a file is only ever compiled at the end of its source.
pub fn is_driver(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with(DRIVERS_FOLDER))
}

/// `disprove-drivers/ring.c` beside `ring.c`, and `disprove-drivers/ring_h.c` beside `ring.h`.
pub fn driver_of(source: &Path) -> PathBuf {
    let mut name = source.file_stem().unwrap_or_default().to_owned();
    if let Some(extension) = source.extension().filter(|extension| *extension != "c") {
        name.push("_");
        name.push(extension);
    }
    name.push(".c");
    source.with_file_name(DRIVERS_FOLDER).join(name)
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "c")
}

pub fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "h")
}

pub fn is_preprocessed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "i")
}

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// A file that cannot be used, and why.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub problem: String,
}

impl LoadError {
    pub fn new(path: &Path, problem: impl Into<String>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }

    pub fn unreadable(path: &Path, error: &std::io::Error) -> Self {
        Self::new(path, format!("cannot be read: {error}"))
    }
}

/// The text of a settings file, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String, LoadError> {
    let unreadable = |error| LoadError::unreadable(path, &error);
    if path.metadata().map_err(unreadable)?.len() > MOST_SETTINGS_BYTES {
        let problem = format!("the file is over the limit of {} MB. Split it", MOST_SETTINGS_BYTES >> 20);
        return Err(LoadError::new(path, problem));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    if bytes.contains(&0) {
        return Err(LoadError::new(path, "the file is UTF-16 or binary. Save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(without_byte_order_mark(&bytes)).into_owned())
}

/// Without `.` and `..`. Symbolic links are kept, since editors know a file by the path they opened.
pub fn absolute(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part != Component::ParentDir {
            result.push(part);
            continue;
        }
        if result.is_symlink() {
            result = result.canonicalize().unwrap_or(result);
        }
        result.pop();
    }
    result
}

/// The way from `folder` to `path`. Both are absolute.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}

/// How many steps through folders lie between two files.
fn distance(one: &Path, other: &Path) -> usize {
    relative(one, other).components().count()
}
