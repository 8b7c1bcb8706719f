//! `compile_commands.json` and `compile_flags.txt`, found where clangd finds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use super::flags::{self, Flags};
use super::response::ResponseFiles;
use super::{LoadError, absolute, distance, is_driver, is_source, read_text};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The C sources of a compile database, each with the safe flags of every way in which it is built.
#[derive(Debug)]
pub struct Database {
    pub sources: BTreeMap<PathBuf, Vec<Flags>>,
    responses: ResponseFiles,
}

pub enum Described {
    Commands(Arc<Database>),
    /// The same flags for every file.
    Flags(Flags),
}

/// What the nearest folder above `path` that says anything says about compiling it.
pub fn find(path: &Path) -> Result<Option<Described>, LoadError> {
    for folder in path.ancestors().skip(1) {
        let candidates =
            ["compile_commands.json", "build/compile_commands.json"].map(|name| folder.join(name));
        if let Some(file) = candidates.iter().find(|file| file.is_file()) {
            return Ok(Some(Described::Commands(Database::load(file)?)));
        }
        let file = folder.join("compile_flags.txt");
        if file.is_file() {
            let text = read_text(&file)?;
            let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
            let words = ResponseFiles::default().expand(lines.flat_map(flags::words_of).collect(), folder);
            return Ok(Some(Described::Flags(flags::allowed(&words, folder))));
        }
    }
    Ok(None)
}

impl Database {
    /// The last database is kept, since every file of a project asks for the same one.
    fn load(file: &Path) -> Result<Arc<Self>, LoadError> {
        static LAST: Mutex<Option<(PathBuf, blake3::Hash, Arc<Database>)>> = Mutex::new(None);
        let text = read_text(file)?;
        let hash = blake3::hash(text.as_bytes());
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, _, database)) =
            last.as_ref().filter(|last| last.0 == file && last.1 == hash && last.2.responses.are_unchanged())
        {
            return Ok(database.clone());
        }
        let database =
            Self::parse(&text, file.parent().unwrap_or(file)).map(Arc::new).map_err(|problem| {
                LoadError::new(file, format!("{problem}. Have your build write it again, or delete it"))
            })?;
        *last = Some((file.to_owned(), hash, database.clone()));
        Ok(database)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let (mut sources, mut responses) = (BTreeMap::<_, Vec<_>>::new(), ResponseFiles::default());
        for entry in serde_json::from_str::<Vec<Entry>>(text).map_err(|error| error.to_string())? {
            let directory = folder.join(entry.directory);
            let path = absolute(&directory.join(&entry.file));
            if !is_source(&path) || is_driver(&path) {
                continue;
            }
            let Some(words) = entry.arguments.or_else(|| shlex::split(&entry.command?)) else {
                return Err(format!(
                    "the command for {} is missing or has an open quote",
                    entry.file.display()
                ));
            };
            let flags = flags::allowed(&responses.expand(words, &directory), &directory);
            let builds = sources.entry(path).or_default();
            if !builds.contains(&flags) {
                builds.push(flags);
            }
        }
        Ok(Self { sources, responses })
    }

    /// The entry of this very file. The build may know it by another path, through a symbolic link.
    pub fn entry(&self, path: &Path) -> Option<(&PathBuf, &Vec<Flags>)> {
        self.sources.get_key_value(path).or_else(|| {
            let real = path.canonicalize().ok()?;
            let same_name =
                |source: &Path| [path, &real].iter().any(|it| it.file_name() == source.file_name());
            let is_it = |source: &Path| same_name(source) && source.canonicalize().is_ok_and(|it| it == real);
            self.sources.iter().find(|(source, _)| is_it(source))
        })
    }

    /// For a header or a new file: the flags of a source with the same stem, else of the nearest.
    pub fn borrowed_flags(&self, path: &Path) -> Option<&Flags> {
        let rank = |source: &Path| (source.file_stem() != path.file_stem(), distance(source, path));
        self.sources.iter().min_by_key(|(source, _)| rank(source)).and_then(|(_, builds)| builds.first())
    }
}
