//! One function's harness as a libFuzzer target. It includes the sources as they are written, so it follows their edits.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{may_replace, save};
use crate::harness::program::Program;
use crate::project::settings::Settings;
use crate::project::{DRIVER_MACRO, FUZZ_PREFIX, LoadError, TESTS_FOLDER, flags, read_text, relative};
use crate::replay::{FUZZER_WRAPS, runtime_source};

const MARK: &str = "Written by `disprove export`, which replaces it.";
const SCRIPT: &str = "build.sh";

pub struct FuzzTarget {
    pub name: String,
    pub folder: PathBuf,
    files: Vec<(String, String)>,
}

impl FuzzTarget {
    /// The function is the program's only unit. Nothing is written yet.
    pub fn of(program: &Program, function: &str, settings: &Settings) -> Result<Self, LoadError> {
        let target = &program.target;
        if program.units[0].uses_devices {
            let why =
                format!("{function} uses a device's registers, which a libFuzzer target has no model of");
            return Err(LoadError::new(&target.path, why));
        }
        let name =
            format!("{FUZZ_PREFIX}{}_{function}", target.path.file_stem().unwrap_or_default().display());
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let folder = target.path.with_file_name(TESTS_FOLDER).join(&name);

        let mut checked = include(target.compiled_path(), &folder)?;
        if let Some(driver) = &target.driver {
            checked += &format!("#define {DRIVER_MACRO} 1\n{}", include(&driver.path, &folder)?);
        }
        let ending = format!(
            "{}void disprove_harness(void) {{ {}(); }}\n",
            program.ending,
            program.units[0].harness_name()
        );
        let mut sources = vec![("harness.c".to_owned(), part(&checked, &ending), &target.flags[..])];
        for (linked, number) in program.linked.iter().zip(1..) {
            let text = part(&include(&linked.path, &folder)?, &linked.ending);
            sources.push((format!("linked_{number}.c"), text, &linked.flags));
        }
        if !program.untyped.is_empty() {
            sources.push(("stubs.c".into(), part("", &program.untyped), &[]));
        }

        let compile = |(file, _, flags): &(String, String, &[String])| {
            let words: Vec<String> = flags.iter().map(|flag| quoted(flag, &folder)).collect();
            format!("compile {file} {}", words.join(" ")).trim_end().to_owned()
        };
        let wraps = FUZZER_WRAPS.into_iter().chain(program.stand_ins.names());
        let machine = if target.is_32_bit() { "-m32" } else { "" };
        let allocation =
            if settings.malloc_may_fail { "-fno-builtin -DDISPROVE_MALLOC_MAY_FAIL" } else { "" };
        // The user's words go in last, so that none is taken for a blank.
        let script = include_str!("build.sh")
            .replace("@MARK@", MARK)
            .replace("@NAME@", &name)
            .replace("@FLAGS@", format!("{machine} {allocation}").trim())
            .replace("@WRAPS@", &wraps.map(|name| format!("--wrap={name}")).collect::<Vec<_>>().join(","))
            .replace("@SOURCES@", &sources.iter().map(compile).collect::<Vec<_>>().join("\n"));

        let own = [("runtime.c", "fuzzer.c"), ("marker.c", "marker.c"), ("primitives.h", "primitives.h")];
        let own = own.map(|(file, source)| (file.to_owned(), runtime_source(source)));
        let files = sources.into_iter().map(|(file, text, _)| (file, text)).chain(own);
        let mut files: Vec<_> = files.map(|(file, text)| (file, format!("/* {MARK} */\n{text}"))).collect();
        files.push((SCRIPT.into(), script));
        let fuzz_target = Self { name, folder, files };
        fuzz_target.may_write()?;
        Ok(fuzz_target)
    }

    fn may_write(&self) -> Result<(), LoadError> {
        self.files.iter().map(|(file, _)| self.folder.join(file)).try_for_each(|path| {
            let is_ours = || read_text(&path).is_ok_and(|text| text.contains(MARK));
            may_replace(&path, "a file that `disprove export` wrote", is_ours)
        })
    }

    /// What the corpus already holds stays.
    pub fn write(&self, corpus: &[Vec<u8>]) -> Result<(), LoadError> {
        self.may_write()?;
        self.files.iter().try_for_each(|(file, text)| save(&self.folder.join(file), text))?;
        let script = self.folder.join(SCRIPT);
        // Some file systems have no modes.
        _ = script.metadata().and_then(|file| {
            let mode = file.permissions().mode();
            std::fs::set_permissions(&script, PermissionsExt::from_mode(mode | (mode & 0o444) >> 2))
        });
        let folder = self.folder.join("corpus");
        let add = |input: &Vec<u8>| std::fs::write(folder.join(&blake3::hash(input).to_hex()[..16]), input);
        let written = std::fs::create_dir_all(&folder).and_then(|()| corpus.iter().try_for_each(add));
        written.map_err(|error| LoadError::new(&folder, format!("cannot be written: {error}")))
    }
}

/// One translation unit: the user's sources, and then our C without its line markers.
fn part(includes: &str, ending: &str) -> String {
    let lines = ending.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    let ending: String = lines.map(|line| format!("{line}\n")).collect();
    let (opening, middle) =
        include_str!("part.in").split_once("@SOURCES@\n").expect("the template has its blank");
    [opening, includes, middle, &ending].concat()
}

fn include(source: &Path, folder: &Path) -> Result<String, LoadError> {
    match relative(source, folder).to_str() {
        Some(name) if !name.contains(['"', '\n', '\r']) => Ok(format!("#include \"{name}\"\n")),
        _ => Err(LoadError::new(source, "C cannot #include a file of this name. Rename it to export it")),
    }
}

/// A compiler flag as a word of the script. A path in it is relative, so the project may move.
fn quoted(flag: &str, folder: &Path) -> String {
    let flag = match flags::split_path(flag)
        .filter(|(_, path)| path.starts_with('/') && !path.starts_with("/usr/"))
    {
        Some((option, path)) => format!("{option}./{}", relative(Path::new(path), folder).display()),
        None => flag.to_owned(),
    };
    shlex::try_quote(&flag).unwrap_or_default().into_owned()
}
