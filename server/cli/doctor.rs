//! `disprove doctor`: what was found, what is missing, and the command that installs it.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::output::{complain, print};
use crate::project::overrides::user_file;
use crate::project::settings::Settings;
use crate::project::{Overrides, load_settings};
use crate::tools::advice::{install, install_cbmc};
use crate::tools::cc::Compiler;
use crate::tools::process::{self, Limits};
use crate::tools::scratch::Scratch;
use crate::tools::toolbox::Toolbox;
use crate::tools::{chat, sandbox};

/// What was found, or else what is wrong and what to do.
type Found = Result<String, String>;

/// Exits with 1 when something is missing without which no failure can be replayed.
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
    let mut tell = |name: &str, is_needed: bool, found: Found| {
        is_usable &= found.is_ok() || !is_needed;
        let status = if found.is_ok() {
            "ok"
        } else if is_needed {
            "MISSING"
        } else {
            "missing"
        };
        let detail = found.unwrap_or_else(|problem| problem).replace('\n', &format!("\n{:22}", ""));
        _ = print(&format!("{status:9}{name:13}{detail}\n"));
    };
    tell("disprove", true, Ok(env!("CARGO_PKG_VERSION").into()));
    let settings = load_settings(Some(Path::new(".")), &Overrides::default());
    let own_file = user_file().unwrap_or_default();
    let source = format!(
        "{}{}",
        if own_file.exists() { "" } else { "the defaults; yours go in " },
        own_file.display()
    );
    tell("settings", true, settings.as_ref().map(|_| source).map_err(ToString::to_string));
    let settings = settings.unwrap_or_default();
    let (tools, named) = (Toolbox::find(&settings.tools), &settings.tools);

    let cc = tools.cc.as_ref().map(|compiler| compiler.path.as_path());
    let found = version(cc, named.cc.as_deref(), "--version", scratch).await;
    tell("compiler", true, found.map_err(|why| format!("{why}\n{}", install("gcc libc6-dev"))));
    if let Some(compiler) = &tools.cc {
        let runtime = if compiler.is_clang { "libclang-rt-dev" } else { "gcc" };
        let found =
            runs_sanitized(compiler, &[], scratch).await.map(|()| "ASan and UBSan build and run".into());
        tell("sanitizers", true, found.map_err(|why| format!("{why}\n{}", install(runtime))));
        let found =
            runs_sanitized(compiler, &["-m32"], scratch).await.map(|()| "-m32 builds and runs".into());
        let advice = format!("Only ILP32 tasks and 32-bit projects need it.\n{}", install("gcc-multilib"));
        tell("32-bit", false, found.map_err(|why| format!("{why}\n{advice}")));
    }
    tell("sandbox", true, sandbox_status(&settings));

    let found =
        version(tools.cbmc.as_deref(), named.cbmc.as_deref(), "--version", scratch).await.and_then(|text| {
            let major = text.split('.').next().and_then(|digits| digits.parse::<u32>().ok());
            if major.is_some_and(|major| major >= 6) {
                Ok(text)
            } else {
                Err(format!("version 6 is needed, and this is {text}"))
            }
        });
    tell(
        "CBMC",
        false,
        found.map_err(|why| format!("{why}\nWithout it nothing is proved.\n{}", install_cbmc())),
    );
    let optional = [
        ("Frama-C", &tools.frama_c, &named.frama_c, "-version", "no verdict is `scaled`", "frama-c-base"),
        ("CaDiCaL", &tools.cadical, &named.cadical, "--version", "CBMC uses its own solver", "cadical"),
    ];
    for (name, path, named, flag, loss, package) in optional {
        let found = version(path.as_deref(), named.as_deref(), flag, scratch).await;
        tell(name, false, found.map_err(|why| format!("{why}\nWithout it {loss}.\n{}", install(package))));
    }
    tell("model", true, model_status(&settings).await);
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
    std::fs::write(scratch.join("probe.c"), include_str!("probe.c")).map_err(|error| error.to_string())?;
    let arguments = [flags, &["-fsanitize=address,undefined", "probe.c", "-o", "probe"]].concat();
    compiler.run(arguments, scratch, limits()).await.map_err(|error| format!("does not build: {error}"))?;
    let output = process::run(process::command(scratch.join("probe"), scratch), limits()).await;
    let status = output.map_err(|error| error.to_string())?.status;
    if status.success() { Ok(()) } else { Err(format!("builds, but the program ends with {status}")) }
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
    chat::Client::shared(&model.endpoint).test(Instant::now() + Duration::from_secs(60)).await?;
    Ok(format!("{} answers at {}", model.endpoint.model, model.endpoint.address()))
}
