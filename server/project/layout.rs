//! Guesses a project's include folders and sources from its files, when no build describes it.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::overrides::PROJECT_FILE;
use super::{DRIVERS_FOLDER, TESTS_FOLDER, absolute, distance, flags, is_header, without_byte_order_mark};

const MOST_LEVELS_UP: usize = 6;
const MOST_ENTRIES: usize = 20_000;

const SOURCE_FOLDERS: [&str; 4] = ["src", "source", "sources", "lib"];
const INCLUDE_FOLDERS: [&str; 3] = ["include", "includes", "inc"];
const NEVER_ENTERED: [&str; 5] = ["node_modules", "target", "CMakeFiles", TESTS_FOLDER, DRIVERS_FOLDER];

/// Words in the name of a file or folder that is no part of the product.
const SIDE_WORDS: &str = "test tests unittest unittests example examples demo demos sample samples bench \
                          benchmark benchmarks fuzz fuzzer fuzzing doc docs mock mocks stub stubs";

/// These come with the compiler, so `/usr/include` does not have them.
const COMPILER_HEADERS: &str =
    "stddef.h stdarg.h stdbool.h stdalign.h stdatomic.h stdnoreturn.h float.h iso646.h";

/// The top folder of the project that holds `path`. A folder that many projects share is never one.
pub fn root_of(path: &Path) -> Option<&Path> {
    let shared = [dirs::home_dir(), Some(std::env::temp_dir()), Some("/tmp".into()), Some("/".into())];
    let is_own = |folder: &&Path| !shared.iter().flatten().any(|shared| shared == folder);
    let folders: Vec<&Path> = path.ancestors().skip(1).take_while(is_own).collect();
    let holding = |names: &[&str], levels: usize| {
        let holds = |folder: &&Path| names.iter().any(|name| folder.join(name).exists());
        folders.iter().take(levels).position(holds)
    };
    if let Some(level) = holding(&[".git", PROJECT_FILE], usize::MAX) {
        return Some(folders[level]);
    }
    let level =
        holding(&["LICENSE", "LICENSE.txt", "LICENSE.md", "COPYING", "README.md", "README"], MOST_LEVELS_UP)
            .or_else(|| holding(&["CMakeLists.txt", "Makefile", "meson.build"], MOST_LEVELS_UP));
    let is_inner = |folder: &&Path| is_named(folder, &SOURCE_FOLDERS) || is_named(folder, &INCLUDE_FOLDERS);
    let level = level.unwrap_or(0);
    folders.iter().skip(level).copied().find(|folder| !is_inner(folder)).or(folders.last().copied())
}

fn is_named(folder: &Path, names: &[&str]) -> bool {
    folder.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
}

/// Whether `path` is a test, an example or the like, judging by the part that it does not share with `from`.
pub fn is_aside(path: &Path, from: &Path) -> bool {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    path.iter().skip(shared).any(|part| {
        let name = part.to_string_lossy().to_ascii_lowercase();
        name.split(['.', '-', '_']).any(|word| SIDE_WORDS.split_whitespace().any(|side| side == word))
    })
}

/// The C files of the project around one file, nearest first.
pub struct Layout<'a> {
    path: &'a Path,
    root: &'a Path,
    headers: Vec<PathBuf>,
    sources: Vec<PathBuf>,
}

impl<'a> Layout<'a> {
    pub fn around(path: &'a Path) -> Option<Self> {
        let root = root_of(path)?;
        let mut layout = Self { path, root, headers: Vec::new(), sources: Vec::new() };
        // The folders on the way to the file go first, so that the limit cuts off only what is far away.
        let mut pending: VecDeque<PathBuf> = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(root))
            .map(Path::to_owned)
            .collect();
        let mut budget = MOST_ENTRIES;
        while let Some(folder) = pending.pop_front().filter(|_| budget > 0) {
            let mut entries: Vec<_> =
                folder.read_dir().into_iter().flatten().flatten().take(budget).collect();
            budget -= entries.len();
            entries.sort_by_key(std::fs::DirEntry::file_name);
            for entry in
                entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            {
                let found = entry.path();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.extend(
                        (!path.starts_with(&found) && !is_named(&found, &NEVER_ENTERED)).then_some(found),
                    );
                } else if is_header(&found) {
                    layout.headers.push(found);
                } else if found.extension().is_some_and(|extension| extension == "c") && found.is_file() {
                    layout.sources.push(found);
                }
            }
        }
        layout.headers.sort_by_cached_key(|header| (is_aside(header, path), distance(header, path)));
        layout.sources.sort_by_cached_key(|source| distance(source, path));
        Some(layout)
    }

    /// Adds to `flags` a folder for each header of the project that `text` needs, directly or not, and
    /// would not find. Returns all the project's headers that it includes.
    pub fn complete_includes(&self, text: &[u8], flags: &mut Vec<String>) -> BTreeSet<PathBuf> {
        let mut included = BTreeSet::new();
        let mut pending = VecDeque::from([(self.path.to_owned(), includes(text))]);
        while let Some((includer, names)) = pending.pop_front() {
            for (name, is_quoted) in names {
                let given = flags.iter().filter_map(|flag| flags::split_path(flag));
                let given = given
                    .filter(|(option, _)| is_quoted || *option != "-iquote")
                    .map(|(_, it)| Path::new(it));
                let mut candidates = includer.parent().filter(|_| is_quoted).into_iter().chain(given);
                let mut header =
                    candidates.find_map(|it| Some(absolute(&it.join(&name))).filter(|it| it.is_file()));
                if header.is_none() && (is_quoted || !is_system_header(&name)) {
                    header = self.headers.iter().find(|header| header.ends_with(&name)).cloned();
                    let folder = header.as_ref().and_then(|it| it.ancestors().nth(name.components().count()));
                    // With -iquote, the folder cannot hide a header of the system's.
                    let option = if is_quoted { "-iquote" } else { "-I" };
                    flags.extend(folder.map(|folder| format!("{option}{}", folder.display())));
                }
                if let Some(header) =
                    header.filter(|it| it.starts_with(self.root) && included.insert(it.clone()))
                {
                    let names = includes(&std::fs::read(&header).unwrap_or_default());
                    pending.push_back((header, names));
                }
            }
        }
        included
    }

    /// The sources beside the file, in the project's source folders, or named like a header that it includes.
    pub fn neighbours(&self, included: &BTreeSet<PathBuf>) -> Vec<&Path> {
        let stems: BTreeSet<_> = included.iter().map(|header| header.file_stem()).collect();
        let is_wanted = |source: &&Path| {
            let mut inside = source.ancestors().skip(1).take_while(|folder| *folder != self.root);
            [self.path.parent(), Some(self.root)].contains(&source.parent())
                || inside.any(|folder| is_named(folder, &SOURCE_FOLDERS))
                || stems.contains(&source.file_stem())
                || included.iter().any(|header| header.parent() == source.parent())
        };
        let others = self.sources.iter().map(PathBuf::as_path).filter(|source| *source != self.path);
        let mut found: Vec<&Path> =
            others.filter(is_wanted).filter(|source| !is_aside(source, self.path)).collect();
        found.sort_by_key(|source| !stems.contains(&source.file_stem()));
        found
    }

    /// Flags that let the other sources find the project's headers, without reading each of them.
    pub fn usual_includes(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for header in self.headers.iter().filter(|header| !is_aside(header, self.path)) {
            let mut inside = header.ancestors().skip(1).take_while(|folder| *folder != self.root);
            let usual = inside.find(|it| is_named(it, &INCLUDE_FOLDERS) || is_named(it, &SOURCE_FOLDERS));
            let flag = usual.map(|folder| format!("-iquote{}", folder.display()));
            flags.extend(flag.filter(|flag| !flags.contains(flag) && flags.len() < 16));
        }
        flags
    }
}

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?mR)^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)[">]?"#).expect("the pattern is valid")
});

fn included(found: &Captures<'_>) -> (PathBuf, bool) {
    (String::from_utf8_lossy(&found[2]).into_owned().into(), &found[1] == b"\"")
}

/// The name in each `#include`, and whether it is in quotes.
pub fn includes(text: &[u8]) -> Vec<(PathBuf, bool)> {
    INCLUDE.captures_iter(without_byte_order_mark(text)).map(|found| included(&found)).collect()
}

/// Gives an `#include` another file, where `instead` has one for its name and C can spell that. No line moves.
pub fn with_includes(text: &[u8], instead: impl Fn(&Path, bool) -> Option<PathBuf>) -> Vec<u8> {
    let replaced = |found: &Captures<'_>| {
        let (name, is_quoted) = included(found);
        match instead(&name, is_quoted).as_deref().and_then(Path::to_str) {
            Some(file) if !file.contains(['"', '\n', '\r']) => format!("#include \"{file}\"").into_bytes(),
            Some(file) if !file.contains(['>', '\n', '\r']) => format!("#include <{file}>").into_bytes(),
            _ => found[0].to_vec(),
        }
    };
    INCLUDE.replace_all(text, replaced).into_owned()
}

fn is_system_header(name: &Path) -> bool {
    name.starts_with("sys")
        || COMPILER_HEADERS.split(' ').any(|known| name == Path::new(known))
        || Path::new("/usr/include").join(name).exists()
}
