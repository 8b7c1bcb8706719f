//! Writes the text of a test file, and of each test that is added to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::command::{COVERAGE, SANITIZERS, commented_command};
use super::{TestError, path_for, world};
use crate::harness::program::Program;
use crate::harness::scenario::{RegisterReads, Scenario, Supplied};
use crate::harness::world::StandIns;
use crate::project::target::Target;
use crate::project::{DRIVER_MACRO, flags, relative};
use crate::replay::Finding;
use crate::source::c_text::string_literal;
use crate::source::syntax::{Edit, apply_edits};
use crate::source::{comments, libc};

const FORMAT_LABEL: &str = "disprove test format ";
const FORMAT: &str = "1";
const RUNNER_MARK: &str = "// ---- The runner.";
const MAIN_RENAMED: &str = "#define main program_main";
const LINE_WIDTH: usize = 100;

/// The headers that a scenario may use, and the names in each that it may need.
const HEADERS: [(&str, &[&str]); 4] = [
    ("assert.h", &["assert"]),
    ("math.h", &["NAN", "INFINITY"]),
    ("stdlib.h", &["malloc", "calloc", "realloc", "free", "abort", "exit", "_Exit", "NULL", "size_t"]),
    ("string.h", &["memcpy", "memset", "memcmp", "strcpy", "strlen", "strdup"]),
];

/// The macros that a test may open with, and the code behind each.
const MACROS: [(&str, &str); 5] = [
    ("DEVICES", include_str!("registers.c")),
    ("STANDARD_INPUT", include_str!("standard_input.c")),
    ("WATCH_THE_HEAP", include_str!("leaks.c")),
    ("WITH_EACH_FILL", include_str!("fills.c")),
    ("EXPECT_AN_END", include_str!("time_limit.c")),
];

/// The code under test.
pub struct Subject<'a> {
    pub target: &'a Target,
    pub linked: Vec<(&'a Path, &'a [String])>,
    pub supplied: &'a [Supplied],
    pub stand_ins: &'a StandIns,
    pub needs_maths: bool,
}

impl<'a> Subject<'a> {
    pub fn of(program: &'a Program) -> Self {
        let needs_maths = program.graph.sources().any(|source| {
            let undefined = source.uses.values().flatten().filter(|&&used| !source.defines(used));
            undefined.map(|&used| source.name(used)).any(libc::is_in_maths_library)
        });
        let linked = program.linked.iter().map(|linked| (linked.path.as_path(), &linked.flags[..])).collect();
        Self {
            target: &program.target,
            linked,
            supplied: &program.supplied,
            stand_ins: &program.stand_ins,
            needs_maths,
        }
    }

    fn tests_folder(&self) -> PathBuf {
        path_for(self.target).parent().map(Path::to_owned).unwrap_or_default()
    }

    fn include(&self, source: &Path) -> Result<String, TestError> {
        match relative(source, &self.tests_folder()).to_str() {
            Some(name) if !name.contains(['"', '\n', '\r']) => Ok(format!("#include \"{name}\"\n")),
            _ => {
                Err(TestError(format!("C cannot #include a file named {source:?}. Rename it to get a test")))
            }
        }
    }

    /// Another source may have a `main` of its own.
    fn include_linked(&self, source: &Path) -> Result<String, TestError> {
        let text = std::fs::read(source).unwrap_or_default();
        if !words(&String::from_utf8_lossy(&text)).contains("main") {
            return self.include(source);
        }
        let hash = blake3::hash(self.include(source)?.as_bytes()).to_hex();
        Ok(format!("#define main main_{}\n{}#undef main\n", &hash[..6], self.include(source)?))
    }
}

/// One failing input.
pub struct Case<'a> {
    pub function: &'a str,
    /// Where and how it failed.
    pub summary: String,
    pub scenario: &'a Scenario,
}

impl<'a> Case<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let file = finding.location.file.file_name().unwrap_or_default().to_string_lossy();
        Self {
            function: finding.stack.last().map_or("input", |frame| &frame.function),
            summary: format!("Failed at {file}:{}: {}", finding.location.line, finding.message),
            scenario: &finding.scenario,
        }
    }

    /// It depends on the input alone, so it outlasts edits to the code.
    pub fn name(&self) -> String {
        let function = self.function.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("{function}_{}", &blake3::hash(self.body().as_bytes()).to_hex()[..8])
    }

    fn body(&self) -> String {
        let Scenario { statements, supplied_values, standard_input, failing_allocations, .. } = self.scenario;
        let mut lines = self.scenario.world.clone();
        if let Some(registers) = &self.scenario.registers {
            lines.push("DEVICES();".into());
            lines.extend(registers.iter().map(|RegisterReads { address, values }| {
                macro_call("REGISTER_READS", &[&[format!("{address:#x}")], &values[..]].concat())
            }));
        }
        if let Some(last) = supplied_values.iter().rposition(|value| value != "0") {
            lines.push(macro_call("INPUTS", &supplied_values[..=last]));
        }
        if let Some(bytes) = standard_input {
            lines.push(format!("STANDARD_INPUT({});", string_literal(bytes)));
        }
        if !failing_allocations.is_empty() {
            let in_order: BTreeSet<_> = failing_allocations.iter().collect();
            lines.push(macro_call(
                "FAILING_ALLOCATIONS",
                &in_order.iter().map(|n| n.to_string()).collect::<Vec<_>>(),
            ));
        }
        lines
            .iter()
            .chain(statements)
            .flat_map(|text| text.lines())
            .map(|line| format!("    {line}\n"))
            .collect()
    }
}

/// How the project's other sources reach the test program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linking {
    /// The file builds alone, but static names can clash.
    Included,
    OnCommandLine,
}

/// A new test file, with one test.
pub fn file(subject: &Subject, case: &Case, linking: Linking) -> Result<String, TestError> {
    let target = subject.target;
    let folder = subject.tests_folder();
    // The other sources need their own include folders and macros, unless this file's say otherwise.
    let mut all_flags: Vec<&String> = Vec::new();
    let macro_name = |flag: &str| flag.strip_prefix("-D")?.split(['=', '(']).next().map(str::to_owned);
    let theirs = subject.linked.iter().flat_map(|(_, flags)| *flags);
    all_flags.extend(target.flags.iter().filter(|flag| macro_name(flag).is_none_or(|name| name != "NDEBUG")));
    for flag in theirs.filter(|flag| flags::split_path(flag).is_some() || flag.starts_with("-D")) {
        let is_same = |known: &&String| {
            *known == flag || macro_name(known).is_some_and(|n| Some(n) == macro_name(flag))
        };
        if !all_flags.iter().any(is_same) {
            all_flags.push(flag);
        }
    }
    // A forced header and a source on the command line do not see this file's macros.
    let macros_in_file = linking == Linking::Included
        && !all_flags.iter().any(|flag| flag.starts_with("-include") || flag.starts_with("-imacros"));
    let mut directives = String::new();
    let mut command = vec!["cc".to_owned(), "-g".to_owned()];
    if target.profile.checks_safety {
        command.extend(SANITIZERS.map(String::from));
    } else {
        command.push("-fwrapv".into());
    }
    for flag in all_flags {
        match (directive(flag).filter(|_| macros_in_file), flags::split_path(flag)) {
            (Some(directive), _) => directives += &directive,
            (_, Some((option, path))) => {
                command.push(format!("{option}{}", argument(Path::new(path), &folder)))
            }
            _ => command.push(flag.clone()),
        }
    }
    directives.extend(target.is_foreign().then_some(include_str!("foreign.c")));
    let path = path_for(target);
    command.push(argument(&path, &folder));
    if linking == Linking::OnCommandLine {
        command.extend(subject.linked.iter().map(|(path, _)| argument(path, &folder)));
    }
    command.extend(subject.needs_maths.then(|| "-lm".to_owned()));
    let quoted =
        |word: &String| match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,./+".contains(c)) {
            true => word.clone(),
            false => shlex::try_quote(word).unwrap_or_default().into_owned(),
        };
    let source_name = target.path.file_name().unwrap_or_default().to_string_lossy();
    let skeleton = [
        comment(&format!("Inputs on which {source_name} failed ({FORMAT_LABEL}{FORMAT}).")),
        comment("Edit freely: disprove only ever adds to this file. To run the tests, in this folder:"),
        comment(&format!("  {} && ./a.out", command.iter().map(quoted).collect::<Vec<_>>().join(" "))),
        comment("Give a.out the name of a test to run only that one."),
        format!(
            "\n#undef NDEBUG\n{directives}{MAIN_RENAMED}\n{}#undef main\n\n",
            subject.include(target.compiled_path())?
        ),
        format!("{}\n{}", include_str!("macro.c"), include_str!("runner.c")),
    ]
    .concat();
    Ok(apply_edits(&skeleton, insertions(subject, case, &skeleton)?))
}

/// What to insert into an existing file: the test, and whatever it needs that is not there yet.
pub fn insertions(subject: &Subject, case: &Case, text: &str) -> Result<Vec<Edit>, TestError> {
    let path = path_for(subject.target);
    let refuse = |why: &str| Err(TestError(format!("{} {why}", path.display())));
    match text.split_once(FORMAT_LABEL).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next())
    {
        Some(FORMAT) => {}
        Some(_) => return refuse("was written by a newer disprove. Update disprove to add to it"),
        None => {
            return refuse(&format!(
                "lacks the comment \"{FORMAT_LABEL}{FORMAT}\". Restore it, or rename the file"
            ));
        }
    }
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let mut edits = Vec::new();

    let on_command_line = commented_command(text).unwrap_or_default();
    let mut sources = String::new();
    for (source, _) in &subject.linked {
        if !text.contains(subject.include(source)?.trim_end())
            && !on_command_line.contains(&argument(source, &subject.tests_folder()))
        {
            sources += &subject.include_linked(source)?;
        }
    }
    let end = text.find(RUNNER_MARK).map_or(text.len(), line_start);
    let after_source = text.find("#undef main").and_then(|at| Some(at + text[at..].find('\n')? + 1));
    if let Some(driver) = &subject.target.driver
        && !text.contains(subject.include(&driver.path)?.trim_end())
    {
        // It may call the source's `main`, which has its other name only so far.
        let place = text.find("#undef main").map_or(end, line_start).min(end);
        edits.push(Edit::insert(
            place,
            format!("#define {DRIVER_MACRO} 1\n{}", subject.include(&driver.path)?),
        ));
    }
    edits.push(Edit::insert(after_source.unwrap_or(end).min(end), sources));

    let lacking =
        subject.supplied.iter().chain(&case.scenario.callbacks).filter(|needed| !defines(text, needed));
    let mut parts: Vec<String> =
        lacking.map(|needed| format!("{}\n", needed.definition.trim_end())).collect();
    parts.push(format!("{}TEST({}) {{\n{}}}\n", comment(&case.summary), case.name(), case.body()));
    let code = parts.join("\n");
    let used = words(&code);
    let mut helpers = vec![headers(&used, text, &subject.target.path)];
    let lacks_macro = |name: &str| !text.contains(&format!("#define {name}("));
    if (used.contains("next_input") || used.contains("INPUTS")) && lacks_macro("INPUTS") {
        helpers.push(include_str!("inputs.c").into());
    }
    let needs = |name: &str| used.contains(name) && lacks_macro(name);
    helpers.extend(MACROS.iter().filter(|(name, _)| needs(name)).map(|(_, code)| code.to_string()));
    if needs("WITH_EACH_FILL")
        && let Some(at) = text.find(SANITIZERS[1])
    {
        edits.push(Edit::insert(at + SANITIZERS[1].len(), format!(" {COVERAGE}")));
    }
    if needs("FAILING_ALLOCATIONS") || needs("GUARD_EMPTY_BLOCKS") {
        let before_source = text.find(MAIN_RENAMED).or_else(|| text.find("#include")).map_or(0, line_start);
        edits.insert(0, Edit::insert(before_source, include_str!("allocation_names.c")));
        helpers.insert(0, include_str!("allocations.c").into());
    }
    if !case.scenario.world.is_empty() {
        let opening = ["#undef NDEBUG", MAIN_RENAMED, "#include"].iter().find_map(|mark| text.find(mark));
        edits.insert(0, world::insertion(subject.stand_ins, &code, text, opening.map_or(0, line_start)));
    }
    helpers.retain(|helper| !helper.is_empty());
    helpers.push(code);
    let (before, after) = if end == text.len() { ("\n", "") } else { ("", "\n") };
    edits.push(Edit::insert(end, format!("{before}{}{after}", helpers.join("\n"))));

    edits.retain(|edit| !edit.text.is_empty());
    edits.sort_by_key(|edit| edit.range.start);
    if text.contains("\r\n") {
        edits.iter_mut().for_each(|edit| edit.text = edit.text.replace('\n', "\r\n"));
    }
    Ok(edits)
}

/// Only the headers that are needed, since each can clash with a name of the user's.
fn headers(used: &BTreeSet<&str>, text: &str, source: &Path) -> String {
    // Preprocessed code has lost its include guards, so no header can follow it.
    let is_preprocessed = source.extension().is_some_and(|extension| extension == "i");
    let mut lines = Vec::new();
    for (header, names) in HEADERS {
        for name in names.iter().filter(|name| used.contains(**name)) {
            let line = match *name {
                _ if !is_preprocessed => format!("#include <{header}>"),
                "assert" => "#define assert(holds) ((holds) ? (void)0 : __builtin_abort())".into(),
                "NAN" => "#define NAN __builtin_nanf(\"\")".into(),
                "INFINITY" => "#define INFINITY __builtin_inff()".into(),
                "NULL" => "#define NULL ((void *)0)".into(),
                "size_t" => "#define size_t __SIZE_TYPE__".into(),
                "exit" | "_Exit" => format!("void {name}(int);"),
                _ => format!("#define {name} __builtin_{name}"),
            };
            if !text.contains(&line) && !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// The user may have rewritten the definition, so any line at file scope that has the name counts.
fn defines(text: &str, needed: &Supplied) -> bool {
    let at_file_scope = |line: &&str| line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let declares = |line: &str| words(line.split(['{', '=']).next().unwrap_or(line)).contains(&*needed.name);
    let above_runner = text.split(RUNNER_MARK).next().unwrap_or(text);
    text.contains(needed.definition.trim()) || above_runner.lines().filter(at_file_scope).any(declares)
}

fn words(text: &str) -> BTreeSet<&str> {
    comments::words(text).collect()
}

/// `-DN=4` as `#define N 4`.
fn directive(flag: &str) -> Option<String> {
    if flag.contains(['\n', '\r']) || flag.contains("/*") || flag.ends_with('\\') {
        return None;
    }
    if let Some(name) = flag.strip_prefix("-U") {
        return Some(format!("#undef {name}\n"));
    }
    let definition = flag.strip_prefix("-D")?;
    let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
    Some(format!("#define {name} {value}\n"))
}

/// A path as a word of a command that runs in `folder`. The system's own paths stay absolute.
fn argument(path: &Path, folder: &Path) -> String {
    let is_near = path.is_absolute() && path.components().nth(1) == folder.components().nth(1);
    let word = if is_near { relative(path, folder) } else { path.to_owned() }.to_string_lossy().into_owned();
    if word.is_empty() || word.starts_with(['-', '@']) { format!("./{word}") } else { word }
}

/// One line of comment, which no text can end or continue.
fn comment(text: &str) -> String {
    let line = text.replace(char::is_control, " ").replace("??/", "?? /");
    format!("// {}\n", line.trim_end_matches([' ', '\\']))
}

fn macro_call(name: &str, values: &[String]) -> String {
    let mut lines = vec![format!("{name}(")];
    for (index, value) in values.iter().enumerate() {
        let piece = format!("{value}{}", if index + 1 == values.len() { ");" } else { "," });
        match lines.last_mut() {
            Some(line) if index == 0 => *line += &piece,
            Some(line) if line.len() + piece.len() < LINE_WIDTH - 5 => *line += &format!(" {piece}"),
            _ => lines.push(format!("{}{piece}", " ".repeat(name.len() + 1))),
        }
    }
    lines.join("\n")
}
