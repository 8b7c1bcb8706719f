//! What to do about a missing header that the project's own build may write. We never run that build.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::database::{self, Described};
use super::root_of;

/// A file that tells the kind of build, and the command that writes both its headers and a compile database.
const BUILDS: [(&str, &str); 8] = [
    ("CMakeLists.txt", "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build build"),
    ("meson.build", "meson setup build && meson compile -C build"),
    ("configure", "./configure && bear -- make -B"),
    ("configure.ac", "autoreconf -i && ./configure && bear -- make"),
    ("configure.in", "autoreconf -i && ./configure && bear -- make"),
    ("GNUmakefile", "bear -- make -B"),
    ("Makefile", "bear -- make -B"),
    ("makefile", "bear -- make -B"),
];

/// Words in the names of headers that builds write.
const USUAL_WORDS: [&str; 8] = ["conf", "version", "export", "generated", "build", ".pb.", ".tab.", "_gen."];
const MOST_ENTRIES: usize = 20_000;

/// A sentence to follow the compiler's `error` about `source`, if that is about such a header.
pub fn advice_on_missing_header(source: &Path, error: &str) -> Option<String> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"fatal error: (?:(.+): No such file or directory|'(.+)' file not found)")
            .expect("the pattern is valid")
    });
    let header = MISSING.captures(error)?.extract::<1>().1[0];
    let name = Path::new(header).file_name()?.to_str()?;
    let root = root_of(source)?;
    // A subfolder's build file is only a piece of the outermost.
    let builds =
        source.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).filter_map(|folder| {
            BUILDS.iter().find(|(file, _)| folder.join(file).is_file()).map(|(_, command)| (folder, command))
        });
    let (folder, command) = builds.last().filter(|_| is_probably_generated(name, root))?;
    if let Ok(Some(Described::Commands(_))) = database::find(source) {
        return Some(format!("Your build probably writes {name}. Run it once, since disprove never does"));
    }
    let folder = shlex::try_quote(folder.to_str()?).ok()?;
    Some(format!(
        "Your build probably writes {name}. To get it, and a compile database that says where it is, run: \
         cd {folder} && {command}"
    ))
}

/// Going by its name, by a template such as `name.in`, or by a build file that names it.
fn is_probably_generated(name: &str, root: &Path) -> bool {
    let is_sign = |path: &Path| {
        let Some(file) = path.file_name().and_then(|file| file.to_str()) else { return false };
        let is_build_file = BUILDS.iter().any(|(known, _)| *known == file)
            || [".cmake", ".mk", ".am"].iter().any(|it| file.ends_with(it));
        file.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
            || (is_build_file
                && path.is_file()
                && super::read_text(path).is_ok_and(|text| text.contains(name)))
    };
    USUAL_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word))
        || ignore::Walk::new(root).take(MOST_ENTRIES).flatten().any(|entry| is_sign(entry.path()))
}
