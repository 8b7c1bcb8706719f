//! `disprove doctor`: what was found, what is missing, and the command that installs it.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::output::{complain, print};
use super::probe::{CBMC, FRAMA_C, PROBES};
use crate::project::overrides::user_file;
use crate::project::settings::Settings;
use crate::project::{Overrides, load_settings};
use crate::source::clang::Reader;
use crate::source::line_map::LineMap;
use crate::tools::advice::{install, install_bundled, install_cbmc, install_frama_c};
use crate::tools::cc::Compiler;
use crate::tools::process::{self, Limits};
use crate::tools::scratch::Scratch;
use crate::tools::toolbox::Toolbox;
use crate::tools::{chat, sandbox};

/// What was found, or else what is wrong and what to do.
type Found = Result<String, String>;

// What a line says when it is not `ok`.
const OPTIONAL: &str = "missing";
const NEEDED: &str = "MISSING";
const BROKEN: &str = "BROKEN";

/// Exits with 1 when something is missing without which no failure can be replayed, or a branch that has its tools fails.
pub async fn run() -> ExitCode {
    let scratch = match Scratch::new() {
        Ok(scratch) => scratch,
        Err(error) => {
            complain(
                "error",
                format!("no scratch folder could be made: {error}. Set TMPDIR to a writable folder"),
            );
            return ExitCode::FAILURE;
        }
    };
    let scratch = scratch.path();
    let mut is_usable = true;
    let mut tell = |name: &str, failure: &str, found: Found| {
        is_usable &= found.is_ok() || failure == OPTIONAL;
        let status = if found.is_ok() { "ok" } else { failure };
        let detail = found.unwrap_or_else(|problem| problem).replace('\n', &format!("\n{:22}", ""));
        _ = print(&format!("{status:9}{name:13}{detail}\n"));
    };
    tell("disprove", NEEDED, Ok(env!("CARGO_PKG_VERSION").into()));
    let settings = load_settings(Some(Path::new(".")), &Overrides::default());
    let own_file = user_file().unwrap_or_default();
    let source = format!(
        "{}{}",
        if own_file.exists() { "" } else { "the defaults; yours go in " },
        own_file.display()
    );
    tell("settings", NEEDED, settings.as_ref().map(|_| source).map_err(ToString::to_string));
    let settings = settings.unwrap_or_default();
    let (tools, named) = (Toolbox::find(&settings.tools), &settings.tools);

    let cc = tools.cc.as_ref().map(|compiler| compiler.path.as_path());
    let found = version(cc, named.cc.as_deref(), "--version", scratch).await;
    tell("compiler", NEEDED, found.map_err(|why| format!("{why}\n{}", install("gcc libc6-dev"))));
    if let Some(compiler) = &tools.cc {
        let runtime = if compiler.is_clang { "libclang-rt-dev" } else { "gcc" };
        let found =
            runs_sanitized(compiler, &[], scratch).await.map(|()| "ASan and UBSan build and run".into());
        tell("sanitizers", NEEDED, found.map_err(|why| format!("{why}\n{}", install(runtime))));
        let found =
            runs_sanitized(compiler, &["-m32"], scratch).await.map(|()| "-m32 builds and runs".into());
        let advice = format!("Only ILP32 tasks and 32-bit projects need it.\n{}", install("gcc-multilib"));
        tell("32-bit", OPTIONAL, found.map_err(|why| format!("{why}\n{advice}")));
    }
    let found = reads_c(tools.libclang.as_deref(), scratch).await;
    let can_read = found.is_ok();
    tell("libclang", NEEDED, found.map_err(|why| format!("{why}\n{}", install_bundled())));
    tell("sandbox", NEEDED, sandbox_status(&settings));

    let cbmc =
        version(tools.cbmc.as_deref(), named.cbmc.as_deref(), "--version", scratch).await.and_then(|text| {
            let major = text.split('.').next().and_then(|digits| digits.parse::<u32>().ok());
            if major.is_some_and(|major| major >= 6) {
                Ok(text)
            } else {
                Err(format!("version 6 is needed, and this is {text}"))
            }
        });
    let frama_c = version(tools.frama_c.as_deref(), named.frama_c.as_deref(), "-version", scratch).await;
    let cadical = version(tools.cadical.as_deref(), named.cadical.as_deref(), "--version", scratch).await;
    let mut present = Vec::new();
    for (name, found, loss, advice) in [
        (CBMC, cbmc, "little is proved", install_cbmc()),
        (FRAMA_C, frama_c, "no verdict is `scaled`", install_frama_c()),
        ("CaDiCaL", cadical, "CBMC uses its own solver", install_bundled()),
    ] {
        present.extend(found.is_ok().then_some(name));
        tell(name, OPTIONAL, found.map_err(|why| format!("{why}\nWithout it {loss}.\n{advice}")));
    }
    if tools.cc.is_some() && can_read {
        for probe in PROBES.iter().filter(|probe| probe.needs.iter().all(|tool| present.contains(tool))) {
            tell(probe.name, BROKEN, probe.run(&settings).await);
        }
    }
    tell("model", NEEDED, model_status(&settings).await);
    if is_usable { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn limits() -> Limits {
    Limits { memory_mb: None, ..Limits::until(Instant::now() + Duration::from_secs(30)) }
}

async fn version(program: Option<&Path>, named: Option<&Path>, flag: &str, scratch: &Path) -> Found {
    let program = program.ok_or_else(|| match named {
        Some(named) => format!("your settings name {}, which is not a program", named.display()),
        None => "not found".to_owned(),
    })?;
    let mut command = process::command(program, scratch);
    command.arg(flag);
    let output = process::run(command, limits()).await.map_err(|error| error.to_string())?;
    match String::from_utf8_lossy(&output.stdout).lines().next() {
        Some(line) if output.status.success() => Ok(format!("{}, at {}", line.trim(), program.display())),
        _ => Err(format!("{} does not tell its version, and ends with {}", program.display(), output.status)),
    }
}

async fn runs_sanitized(compiler: &Compiler, flags: &[&str], scratch: &Path) -> Result<(), String> {
    std::fs::write(scratch.join("empty.c"), "#include <stdlib.h>\nint main(void) { _Exit(0); }\n")
        .map_err(|error| error.to_string())?;
    let arguments = [flags, &["-fsanitize=address,undefined", "empty.c", "-o", "empty"]].concat();
    compiler.run(arguments, scratch, limits()).await.map_err(|error| format!("does not build: {error}"))?;
    let output = process::run(process::command(scratch.join("empty"), scratch), limits()).await;
    let status = output.map_err(|error| error.to_string())?.status;
    if status.success() { Ok(()) } else { Err(format!("builds, but the program ends with {status}")) }
}

async fn reads_c(library: Option<&Path>, scratch: &Path) -> Found {
    let (library, code) =
        (library.ok_or("version 17 or later was not found")?, "int one(void) { return 1; }");
    let reader = Reader::start(Some(library), scratch, limits()).map_err(|error| error.to_string())?;
    let typed = reader.read(code, &LineMap::read(code, Path::new("one.c")).0, &[]).await;
    match typed.map_err(|error| error.to_string())?.functions.len() {
        1 => Ok(format!("reads C, at {}", library.display())),
        _ => Err(format!("{} finds no function in a file that has one", library.display())),
    }
}

fn sandbox_status(settings: &Settings) -> Found {
    match sandbox::unavailable() {
        None => Ok("Landlock and seccomp confine the checked code".into()),
        Some(why) if settings.allow_unsandboxed => Ok(format!("none, and you have allowed that: {why}")),
        Some(why) => {
            Err(format!("{why}\nTo run code that you trust without one, set allow-unsandboxed = true."))
        }
    }
}

async fn model_status(settings: &Settings) -> Found {
    let Some(model) = &settings.model else {
        return Ok("none is set, so no code leaves this machine".into());
    };
    let (client, deadline) =
        (chat::Client::shared(&model.endpoint), Instant::now() + Duration::from_secs(60));
    let answered = client.test(model.temperature, model.reply_tokens, deadline).await;
    answered.map_err(|error| error.explain(&model.endpoint))?;
    Ok(format!("{} answers at {}", model.endpoint.model, model.endpoint.address()))
}
