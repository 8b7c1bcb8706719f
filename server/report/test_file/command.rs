//! Builds a test file by the command in its top comment, and runs one of its tests.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::TestError;
use super::complaint::in_users_terms;
use crate::project::settings::Settings;
use crate::project::{absolute, flags};
use crate::report::shown;
use crate::source::c_text::string_literal;
use crate::tools::process::{self, Limits};
use crate::tools::sandbox;
use crate::tools::scratch::Scratch;
use crate::tools::toolbox::Toolbox;

pub const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
/// For a test that compares the paths of its runs.
pub const COVERAGE: &str = "-fsanitize-coverage=trace-pc";

/// Long enough to build the SQLite amalgamation on a busy machine.
const BUILD_TIME: Duration = Duration::from_secs(300);
const RUN_TIME: Duration = Duration::from_secs(30);

pub fn scratch() -> Result<Scratch, TestError> {
    Scratch::new()
        .map_err(|error| TestError(format!("no scratch folder could be made for the test: {error}")))
}

/// Builds the test file at `path`, whose text is `text`, with `-g -O0`. The file need not exist: a copy
/// goes beside `output`. The program takes the name of a test, or runs them all. It prints `PASS name`
/// or `FAIL name` for each, and exits with 1 if any failed.
pub async fn build(path: &Path, text: &str, output: &Path, settings: &Settings) -> Result<(), TestError> {
    build_with(&[], path, text, output, settings).await
}

pub async fn build_with(
    more_flags: &[&str],
    path: &Path,
    text: &str,
    output: &Path,
    settings: &Settings,
) -> Result<(), TestError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(compiler) = Toolbox::find(&settings.tools).cc else {
        return Err(TestError("there is no C compiler to build the test with. Run `disprove doctor`".into()));
    };
    let folder = path.parent().unwrap_or(path);
    let (copy, output) = (absolute(&output.with_extension("c")), absolute(output));
    let mut source = with_absolute_includes(text.trim_start_matches('\u{feff}'), folder);
    if std::fs::read(path).is_ok_and(|saved| saved == text.as_bytes()) {
        source.insert_str(0, &format!("#line 1 {}\n", string_literal(path.as_os_str().as_bytes())));
    }
    std::fs::write(&copy, source + "\n#line 1 \"<disprove>\"" + include_str!("endings.c"))
        .map_err(|error| TestError(format!("{} could not be written: {error}", copy.display())))?;

    // The comment is part of the project, so it is trusted no more than a compile database is.
    let words = commented_command(text).unwrap_or_else(|| SANITIZERS.map(String::from).to_vec());
    let mut arguments = flags::allowed(&words, folder).flags;
    arguments.extend(
        words.iter().filter(|word| SANITIZERS.contains(&word.as_str()) || *word == COVERAGE).cloned(),
    );
    let sources = words.iter().filter(|word| word.ends_with(".c") && !word.starts_with('-'));
    let others = sources.map(|word| absolute(&folder.join(word))).filter(|source| source != path);
    let paths = [copy.clone()].into_iter().chain(others).chain(["-o".into(), output]);
    arguments.extend(paths.map(|path| path.to_string_lossy().into_owned()));
    arguments.extend(
        ["-g", "-O0", "-lm", "-Wl,--wrap=abort,--wrap=__assert_fail"]
            .iter()
            .chain(more_flags)
            .map(|flag| flag.to_string()),
    );
    let limits = settings.limits(Instant::now() + BUILD_TIME);
    match compiler.run(arguments, scratch()?.path(), limits).await {
        Ok(_) => Ok(()),
        Err(error) => {
            let error = error.to_string().replace(&*copy.to_string_lossy(), &shown(path));
            Err(TestError(format!("{name} does not build: {error}")))
        }
    }
}

/// The words after `cc` in the first comment that starts with it.
pub fn commented_command(text: &str) -> Option<Vec<String>> {
    let line = text.lines().find_map(|line| line.strip_prefix("//")?.trim().strip_prefix("cc "))?;
    Some(shlex::split(line)?.into_iter().take_while(|word| word != "&&").collect())
}

fn with_absolute_includes(text: &str, folder: &Path) -> String {
    let rewritten = |line: &str| {
        let name = line.trim().strip_prefix("#include")?.split('"').nth(1)?;
        let file = absolute(&folder.join(name));
        let file = file.to_str().filter(|_| file.is_file())?;
        Some(if file.contains('"') {
            format!("#include <{file}>\n")
        } else {
            format!("#include \"{file}\"\n")
        })
    };
    text.split_inclusive('\n').map(|line| rewritten(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// Runs one test of a built test file, in the sandbox. The error says why it could not be run.
pub async fn run(
    program: &Path,
    name: &str,
    scratch: &Path,
    symbolize: bool,
    settings: &Settings,
) -> Result<process::Output, String> {
    let mut command = process::command(program, scratch);
    // A sanitizer's abort() would fault in the sandbox, and be reported in turn.
    let options = format!("abort_on_error=0:print_summary=0:symbolize={}", u8::from(symbolize));
    command.arg(name).env("UBSAN_OPTIONS", &options).env("ASAN_OPTIONS", options + ":hard_rss_limit_mb=2048");
    match sandbox::unavailable() {
        None => {
            let libraries = match Toolbox::find(&settings.tools).cc {
                Some(compiler) => {
                    compiler.library_folder(scratch, settings.limits(Instant::now() + RUN_TIME)).await
                }
                None => None,
            };
            sandbox::confine(&mut command, program, libraries.as_deref(), scratch)
                .map_err(|error| error.to_string())?
        }
        Some(_) if settings.allow_unsandboxed => {}
        Some(why) => return Err(format!("{why}. Set allow-unsandboxed to run it with no sandbox")),
    }
    let limits = Limits { memory_mb: None, ..settings.limits(Instant::now() + RUN_TIME) };
    let output = process::run(command, limits).await.map_err(|error| error.to_string())?;
    Ok(process::Output { stderr: in_users_terms(&String::from_utf8_lossy(&output.stderr)).into(), ..output })
}

pub async fn see_it_fail(
    program: &Path,
    name: &str,
    scratch: &Path,
    settings: &Settings,
) -> Result<(), TestError> {
    let not_run =
        |why: String| TestError(format!("the test was not added, since it could not be run: {why}"));
    // Names for the stack take most of a failing run's time.
    let output = run(program, name, scratch, false, settings).await.map_err(not_run)?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    tracing::debug!("the test said: {complaint}");
    let has_aborted =
        output.status.code() == Some(128 + libc::SIGABRT) || output.status.signal() == Some(libc::SIGSEGV);
    let is_reported =
        ["runtime error: ", "ERROR: AddressSanitizer: "].iter().any(|it| complaint.contains(it));
    let said_so = output.stdout.ends_with(format!("FAIL {name}\n").as_bytes());
    if !output.status.success() && (said_so || has_aborted || is_reported) {
        return Ok(());
    }
    Err(if output.status.success() {
        TestError(
            "the test was not added, since it passes in a plain build. The failure may need what only \
             disprove supplies, such as a `requires` comment or the bounds of a field"
                .into(),
        )
    } else {
        not_run(format!("it ended with {}", output.status))
    })
}
