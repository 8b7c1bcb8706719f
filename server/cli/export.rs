//! `disprove export`.

use std::process::ExitCode;

use super::arguments::ExportArguments;
use super::output::{complain, described, print};
use crate::project::{LoadError, Overrides, load_settings, load_target};
use crate::race;
use crate::report::fuzz_target::FuzzTarget;
use crate::report::shown;
use crate::report::text::printable;
use crate::tools::wording::counted;

pub async fn run(arguments: ExportArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    let said = tokio::spawn(async move { export(&arguments).await.map_err(described) }).await;
    let said = said.unwrap_or_else(|_| Err("disprove crashed on this file. Please report it".into()));
    match said.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            complain("error", message);
            ExitCode::from(2)
        }
    }
}

async fn export(
    ExportArguments { file, function, timeout, flags }: &ExportArguments,
) -> Result<String, LoadError> {
    let settings = load_settings(Some(file), &Overrides { timeout: *timeout, ..Overrides::default() })?;
    let target = load_target(file, None, flags)?;
    if !target.profile.checks_safety {
        return Err(LoadError::new(
            file,
            "a task cannot be exported. Name a C file and one of its functions",
        ));
    }
    let problem = |error: race::CheckError| LoadError::new(file, error.to_string());
    let program = race::plan(target, std::slice::from_ref(function), &settings).await.map_err(problem)?;
    let Some(unit) = program.units.first() else {
        return Err(LoadError::new(file, format!("the file defines no function `{function}`")));
    };
    if let Some(why) = &unit.skipped {
        return Err(LoadError::new(file, why));
    }
    let fuzz_target = FuzzTarget::of(&program, function, &settings)?;
    let (result, corpus) = race::explore(program, settings).await.map_err(problem)?;
    fuzz_target.write(&corpus)?;
    let folder = printable(&shown(&fuzz_target.folder));
    let mut said = format!("wrote {folder}, with {} in its corpus\n", counted(corpus.len(), "input"));
    for finding in &result.findings {
        let place = printable(&format!("{}:{}", shown(&finding.location.file), finding.location.line));
        said += &format!(
            "it already fails at {place}, where a fuzzer will stop too. `disprove check` shows how\n"
        );
    }
    Ok(said + &format!("in that folder, run: ./build.sh && ./{} corpus\n", fuzz_target.name))
}
