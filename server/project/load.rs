//! Makes a [`Target`] of a path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::database::{self, Database, Described};
use super::flags::{self, Flags};
use super::layout::{self, Layout};
use super::overrides::ProjectFile;
use super::profile::Profile;
use super::response::ResponseFiles;
use super::target::{Neighbour, Snapshot, Target};
use super::task::{self, Task, TypeSizes};
use super::{
    LoadError, absolute, distance, driver_of, is_driver, is_generated_test, is_preprocessed, is_source, unity,
};

/// Several times the SQLite amalgamation.
pub const MOST_SOURCE_BYTES: u64 = 64 << 20;

const MOST_NEIGHBOURS: usize = 2000;

/// How many of them are asked whether they include a file that may well stand alone.
const LIKELY_INCLUDERS: usize = 100;

/// More than the race reads, so that it can say when some are left out.
const MOST_BUILDS: usize = 32;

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
    if is_driver(&path) {
        return Err(LoadError::new(&path, "this file is a driver. Check the source in the folder above it"));
    }
    let text = source_text(&path, text)?;
    let mut responses = ResponseFiles::default();
    let mut added = ProjectFile::above(&path)?.map_or_else(Flags::default, |project| {
        let words = project.flags.iter().flat_map(|flag| flags::words_of(flag)).collect();
        flags::allowed(&responses.expand(words, &project.folder), &project.folder)
    });
    let here = Path::new(".");
    added.flags.extend(flags::own(&responses.expand(extra_flags.to_vec(), here), here));
    let mut target = Target::alone(path, text, Profile::ORDINARY);
    let driver = driver_of(&target.path);
    if driver.exists() && !is_preprocessed(&target.path) {
        target.driver = Some(Snapshot { text: source_text(&driver, None)?, path: driver });
    }
    let described = database::find(&target.path)?;
    let mut builds = match &described {
        Some(Described::Commands(database)) => listed_builds(&target, database, &added),
        _ => Vec::new(),
    };
    if builds.is_empty() {
        return Ok(guessed_build(target, described.as_ref(), &added));
    }
    let first = builds.remove(0);
    Ok(Target { other_builds: builds, ..first })
}

/// A task stands alone: no project gives it flags or neighbours.
pub fn load_task(task: Task, extra_flags: &[String]) -> Result<Target, LoadError> {
    let mut flags = flags::own(extra_flags, Path::new("."));
    flags.extend((task.sizes == TypeSizes::Ilp32).then(|| "-m32".to_owned()));
    let text = source_text(&task.source, None)?;
    Ok(Target { flags, ..Target::alone(task.source, text, Profile::TASK) })
}

/// `added` comes after the flags that the build gives.
fn with_added(flags: &Flags, added: &Flags) -> Flags {
    Flags {
        flags: [&flags.flags[..], &added.flags].concat(),
        notes: [&flags.notes[..], &added.notes].concat(),
    }
}

/// The listed sources around `here`, nearest first.
fn nearest<'a>(database: &'a Database, here: &Path) -> Vec<(&'a PathBuf, &'a Vec<Flags>)> {
    let mut others: Vec<_> = database.sources.iter().filter(|(source, _)| *source != here).collect();
    others.sort_by_cached_key(|(source, _)| distance(source, here));
    let usable = others.into_iter().filter(|(source, _)| !layout::is_aside(source, here) && source.is_file());
    usable.take(MOST_NEIGHBOURS).collect()
}

/// Each in the build that is most like `own`, since another may give a struct other fields.
fn listed_neighbours(database: &Database, here: &Path, own: &Flags, added: &Flags) -> Vec<Neighbour> {
    let lacking =
        |one: &Flags, other: &Flags| one.flags.iter().filter(|it| !other.flags.contains(it)).count();
    let neighbour = |(path, builds): (&PathBuf, &Vec<Flags>)| {
        let flags = builds.iter().min_by_key(|flags| lacking(flags, own) + lacking(own, flags))?;
        Some(Neighbour { path: path.clone(), flags: with_added(flags, added).flags })
    };
    nearest(database, here).into_iter().filter_map(neighbour).collect()
}

/// Each way in which the database builds the file: by itself, or else as a part of the sources that include it.
fn listed_builds(target: &Target, database: &Database, added: &Flags) -> Vec<Target> {
    let entry = database.entry(&target.path);
    let sources = match entry {
        None if is_source(&target.path) => nearest(database, &target.path),
        _ => Vec::from_iter(entry),
    };
    let all = sources.into_iter().flat_map(|(source, builds)| builds.iter().map(move |own| (source, own)));
    let build = |(source, own): (&PathBuf, &Flags)| {
        let Flags { flags, notes } = with_added(own, added);
        let includers =
            if entry.is_some() { Vec::new() } else { unity::includers(source, &flags, &target.path)? };
        let neighbours = listed_neighbours(database, source, own, added);
        Some(Target { flags, notes, neighbours, includers, ..target.clone() })
    };
    all.filter_map(build).take(MOST_BUILDS).collect()
}

/// For a file that no database builds.
fn guessed_build(mut target: Target, described: Option<&Described>, added: &Flags) -> Target {
    let path = &target.path;
    let (given, database) = match described {
        Some(Described::Commands(database)) => {
            database.borrowed_flags(path).map(|flags| (flags, &**database)).unzip()
        }
        Some(Described::Flags(flags)) => (Some(flags), None),
        None => (None, None),
    };
    let given = given.cloned().unwrap_or_default();
    let mut own = with_added(&given, added);
    target.neighbours.extend(database.into_iter().flat_map(|it| listed_neighbours(it, path, &given, added)));
    if let Some(layout) = Layout::around(path) {
        let driver = target.driver.as_ref().map_or(&[][..], |driver| &driver.text);
        let included = layout.complete_includes(&[&target.text, &b"\n"[..], driver].concat(), &mut own.flags);
        let mut flags = own.flags.clone();
        flags.extend(layout.usual_includes().into_iter().filter(|flag| !own.flags.contains(flag)));
        let unlisted = |source: &&Path| database.is_none_or(|it| !it.sources.contains_key(*source));
        let beside = |source: &&Path| database.is_none() || source.parent() == path.parent();
        let sources =
            layout.neighbours(&included).into_iter().filter(unlisted).filter(beside).take(MOST_NEIGHBOURS);
        let neighbour = |source: &Path| Neighbour { path: source.to_owned(), flags: flags.clone() };
        target.neighbours.extend(sources.map(neighbour));
    }
    (target.flags, target.notes) = (own.flags, own.notes);
    // A file with headers of its own may be included for its types alone, so it is first tried by itself.
    match unity::as_part(&target, LIKELY_INCLUDERS) {
        Some(part) if layout::includes(&target.text).is_empty() => return part,
        Some(part) => target.notes.push(unity::checked_alone(part.compiled_path())),
        None => {}
    }
    target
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
