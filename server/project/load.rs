//! Makes a [`Target`] of a path.

use std::path::Path;
use std::sync::Arc;

use super::database::{self, Described};
use super::flags::{self, Flags};
use super::layout::{self, Layout};
use super::overrides::ProjectFile;
use super::profile::Profile;
use super::target::{Neighbour, Target};
use super::task::{self, Task, TypeSizes};
use super::{LoadError, absolute, distance, is_generated_test};

/// Several times the SQLite amalgamation.
pub const MOST_SOURCE_BYTES: u64 = 64 << 20;

const MOST_NEIGHBOURS: usize = 2000;

const CPP_EXTENSIONS: [&str; 10] = ["cpp", "cc", "cxx", "c++", "C", "hpp", "hh", "hxx", "H", "ii"];

/// `text` is an editor's buffer; without it the file is read. `extra_flags` are the user's own.
pub fn load_target(
    path: &Path,
    text: Option<Arc<[u8]>>,
    extra_flags: &[String],
) -> Result<Target, LoadError> {
    let path = absolute(path);
    if task::is_task(&path) {
        return load_task(Task::read(&path)?, extra_flags);
    }
    if is_generated_test(&path) {
        return Err(LoadError::new(&path, "this file holds generated tests, which are run and not checked"));
    }
    let text = source_text(&path, text)?;
    let mut added = ProjectFile::above(&path)?.map_or_else(Flags::default, |project| {
        let words: Vec<String> = project.flags.iter().flat_map(|flag| flags::words_of(flag)).collect();
        flags::allowed(&words, &project.folder)
    });
    added.flags.extend(flags::own(extra_flags, Path::new(".")));
    let (flags, neighbours) = build_of(&path, &text, &added)?;
    Ok(Target { path, text, profile: Profile::ORDINARY, flags: flags.flags, neighbours, notes: flags.notes })
}

/// A task stands alone: no project gives it flags or neighbours.
pub fn load_task(task: Task, extra_flags: &[String]) -> Result<Target, LoadError> {
    let mut flags = flags::own(extra_flags, Path::new("."));
    flags.extend((task.sizes == TypeSizes::Ilp32).then(|| "-m32".to_owned()));
    let (text, profile) = (source_text(&task.source, None)?, Profile::TASK);
    Ok(Target { path: task.source, text, profile, flags, neighbours: Vec::new(), notes: Vec::new() })
}

/// A file's flags and its neighbours. `added` comes after the flags that the build gives.
fn build_of(path: &Path, text: &[u8], added: &Flags) -> Result<(Flags, Vec<Neighbour>), LoadError> {
    let with_added = |flags: &Flags| Flags {
        flags: [&flags.flags[..], &added.flags].concat(),
        notes: [&flags.notes[..], &added.notes].concat(),
    };
    let (mut own, database) = match database::find(path)? {
        Some(Described::Commands(database)) => {
            let flags =
                database.entry(path).map(|(_, flags)| flags).or_else(|| database.borrowed_flags(path));
            (with_added(flags.unwrap_or(&Flags::default())), flags.is_some().then(|| database.clone()))
        }
        Some(Described::Flags(flags)) => (with_added(&flags), None),
        None => (added.clone(), None),
    };
    let listed_as = database.as_ref().and_then(|database| database.entry(path)).map(|(listed, _)| listed);
    let mut neighbours = Vec::new();
    if listed_as.is_none()
        && let Some(layout) = Layout::around(path)
    {
        let included = layout.complete_includes(text, &mut own.flags);
        let mut flags = own.flags.clone();
        flags.extend(layout.usual_includes().into_iter().filter(|flag| !own.flags.contains(flag)));
        let unlisted = |source: &&Path| database.as_ref().is_none_or(|it| !it.sources.contains_key(*source));
        let beside = |source: &&Path| database.is_none() || source.parent() == path.parent();
        let sources =
            layout.neighbours(&included).into_iter().filter(unlisted).filter(beside).take(MOST_NEIGHBOURS);
        neighbours.extend(sources.map(|source| Neighbour { path: source.to_owned(), flags: flags.clone() }));
    }
    if let Some(database) = &database {
        let here = listed_as.map_or(path, |listed| listed);
        let mut others: Vec<_> = database.sources.iter().filter(|(source, _)| *source != here).collect();
        others.sort_by_cached_key(|(source, _)| distance(source, here));
        let usable =
            others.into_iter().filter(|(source, _)| !layout::is_aside(source, here) && source.is_file());
        let listed =
            usable.map(|(path, flags)| Neighbour { path: path.clone(), flags: with_added(flags).flags });
        neighbours.splice(..0, listed.take(MOST_NEIGHBOURS));
    }
    Ok((own, neighbours))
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
