//! Makes a [`Target`] of a path.

use std::path::Path;
use std::sync::Arc;

use super::target::{Property, Target};
use super::task::{self, Task};
use super::{LoadError, absolute};

/// Several times the SQLite amalgamation.
const MOST_SOURCE_BYTES: u64 = 64 << 20;

const CPP_EXTENSIONS: [&str; 10] = ["cpp", "cc", "cxx", "c++", "C", "hpp", "hh", "hxx", "H", "ii"];

/// `text` is an editor's buffer; without it the file is read. `extra_flags` are the user's own.
pub fn load_target(
    path: &Path,
    text: Option<Arc<[u8]>>,
    extra_flags: &[String],
) -> Result<Target, LoadError> {
    let path = absolute(path);
    if task::is_task(&path) {
        let task = Task::read(&path)?;
        let flags =
            task.is_32_bit.then(|| "-m32".to_owned()).into_iter().chain(extra_flags.to_vec()).collect();
        let text = source_text(&task.source, None)?;
        let (neighbours, notes) = Default::default();
        return Ok(Target {
            path: task.source,
            text,
            property: Property::UnreachCall,
            flags,
            neighbours,
            notes,
        });
    }
    let text = source_text(&path, text)?;
    let (neighbours, notes) = Default::default();
    Ok(Target { path, text, property: Property::Safety, flags: extra_flags.to_vec(), neighbours, notes })
}

fn source_text(path: &Path, buffer: Option<Arc<[u8]>>) -> Result<Arc<[u8]>, LoadError> {
    let refuse = |problem: &str| Err(LoadError::new(path, problem));
    let size = match &buffer {
        Some(text) => text.len() as u64,
        None => match path.metadata().map_err(|error| LoadError::unreadable(path, &error))? {
            file if file.is_file() => file.len(),
            _ => return refuse("this is not a regular file"),
        },
    };
    match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "c" | "i" | "h" => {}
        other if CPP_EXTENSIONS.contains(&other) => return refuse("this is C++, and disprove checks only C"),
        _ => return refuse("disprove checks .c, .i and .h files, folders, and SV-COMP tasks (.yml)"),
    }
    if size > MOST_SOURCE_BYTES {
        return refuse(&format!("the file is over the limit of {} MB. Split it", MOST_SOURCE_BYTES >> 20));
    }
    let text = match buffer {
        Some(text) => text,
        None => std::fs::read(path).map_err(|error| LoadError::unreadable(path, &error))?.into(),
    };
    if text.contains(&0) {
        return refuse("the file holds NUL bytes, so it is binary or UTF-16. If it is C, save it as UTF-8");
    }
    Ok(text)
}
