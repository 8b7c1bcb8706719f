//! Inputs that a project already has: its sample files, and its tests for the strings in them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::layout::is_aside;
use super::{DRIVERS_FOLDER, TESTS_FOLDER, distance, is_header, is_source, root_of};

const MOST_ENTRIES: usize = 20_000;
const MOST_FILES: usize = 300;
const MOST_TESTS: usize = 60;
const LONGEST_SAMPLE: u64 = 16 << 10;
const LONGEST_TEST: u64 = 1 << 20;

/// What another tool has found is no input of the project's own.
const FUZZING_WORDS: [&str; 8] = ["fuzz", "corpus", "corpora", "crash", "afl", "cve", "poc", "exploit"];
/// Code, build files, documents and keys.
const OTHER_EXTENSIONS: &str = "c h i cc cpp cxx hpp s o a so d py rb pl sh bat go rs lua cmake mk am ac in m4 \
                                md rst pem key crt p12 pfx env";
const OTHER_NAMES: [&str; 5] = ["makefile", "cmakelists", "readme", "license", "copying"];

#[derive(Debug, Default)]
pub struct Samples {
    /// The start of each file, with every kind of file among the first.
    pub files: Vec<Vec<u8>>,
    /// The text of each test and example in C, nearest first.
    pub tests: Vec<Vec<u8>>,
}

/// Hidden files, ignored ones and links are never read.
pub fn samples_around(source: &Path) -> Samples {
    let Some(root) = root_of(source) else { return Samples::default() };
    let mut walk = ignore::WalkBuilder::new(root);
    walk.require_git(false).git_global(false).parents(false).add_custom_ignore_filename(".disproveignore");
    walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry.path()));
    let entries = walk.build().take(MOST_ENTRIES).flatten();
    let (mut tests, mut kinds) = (Vec::new(), BTreeMap::<_, Vec<PathBuf>>::new());
    for path in
        entries.filter(|it| it.file_type().is_some_and(|kind| kind.is_file())).map(|it| it.into_path())
    {
        let (name, extension) = (lowercase(path.file_stem()), lowercase(path.extension()));
        // `toml.c` reads `.toml` files, wherever they are.
        let is_its_format = extension.len() > 2 && lowercase(source.file_stem()).contains(&extension);
        let is_other = OTHER_EXTENSIONS.split_whitespace().any(|it| it == extension)
            || OTHER_NAMES.contains(&name.as_str());
        if is_aside(&path, source) && (is_source(&path) || is_header(&path)) {
            tests.push(path);
        } else if !is_other && (is_its_format || is_aside(&path, source)) && name != "disprove" {
            kinds
                .entry((!is_its_format, extension, path.parent().map(Path::to_owned)))
                .or_default()
                .push(path);
        }
    }
    let ranked = kinds.iter().flat_map(|((is_other, ..), paths)| {
        paths.iter().enumerate().map(move |(rank, path)| (rank << (2 * u32::from(*is_other)), path))
    });
    let mut files: Vec<_> = ranked.collect();
    files.sort_by_key(|(rank, _)| *rank);
    tests.sort_by_cached_key(|test| distance(test, source));
    Samples {
        files: files.iter().take(MOST_FILES).filter_map(|(_, path)| start_of(path, LONGEST_SAMPLE)).collect(),
        tests: tests.iter().take(MOST_TESTS).filter_map(|path| start_of(path, LONGEST_TEST)).collect(),
    }
}

fn lowercase(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn is_foreign(path: &Path) -> bool {
    let name = lowercase(path.file_name());
    let is_fuzzing =
        |word: &str| FUZZING_WORDS.iter().any(|it| word == *it || (it.len() > 3 && word.contains(it)));
    [TESTS_FOLDER, DRIVERS_FOLDER, "node_modules"].contains(&name.as_str())
        || name.split(|letter: char| !letter.is_ascii_alphabetic()).any(is_fuzzing)
}

fn start_of(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes).filter(|bytes| !bytes.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_projects_own_samples_and_tests_are_read() {
        let root = tempfile::tempdir().unwrap();
        let taken = ["data/a.ini", "tests/inputs/first"];
        let left = [
            "README.md",
            "iniparse.c",
            "notes.txt",
            "tests/Makefile",
            "tests/.secret",
            "tests/server.key",
            "tests/ignored.bin",
            "tests/fuzz/a.ini",
            "tests/seed_corpus/b",
            "tests/crash-12ab",
            "fuzzing/test.c",
        ];
        for name in taken.iter().chain(&left).chain(&["tests/parse.c"]) {
            std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(name), name).unwrap();
        }
        std::fs::write(root.path().join(".gitignore"), "*.bin").unwrap();
        std::os::unix::fs::symlink("../notes.txt", root.path().join("tests/link")).unwrap();
        let samples = samples_around(&root.path().join("iniparse.c"));
        assert_eq!(samples.files, taken.map(str::as_bytes));
        assert_eq!(samples.tests, [b"tests/parse.c"]);
    }
}
