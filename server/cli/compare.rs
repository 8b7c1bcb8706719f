//! `disprove compare`.

use std::process::ExitCode;

use super::arguments::{CompareArguments, ComparisonFormat};
use super::output::{complain, described, print};
use crate::compare::{self, Scope};
use crate::project::git::Revision;
use crate::report::comparison;

pub async fn run(arguments: CompareArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    let status = tokio::spawn(compare_all(arguments)).await;
    status.unwrap_or_else(|_| Err("disprove crashed. Please report it".into())).unwrap_or_else(|message| {
        complain("error", message);
        ExitCode::from(2)
    })
}

async fn compare_all(arguments: CompareArguments) -> Result<ExitCode, String> {
    let CompareArguments { revision: name, paths, functions, flags, .. } = &arguments;
    let revision = Revision::named(&paths[0], name).await.map_err(|error| {
        match std::path::Path::new(name).exists() {
            true => format!("the commit comes first, as in `disprove compare HEAD {name}`"),
            false => described(error),
        }
    })?;
    let scope = Scope { revision: &revision, paths, functions, flags, overrides: &arguments.overrides() };
    let compared = compare::since(scope).await.map_err(described)?;
    compared.problems.iter().for_each(|problem| complain("error", described(problem.clone())));
    let has_failed = compared.results.is_empty() && !compared.problems.is_empty();
    match arguments.format {
        ComparisonFormat::Text if has_failed => {}
        ComparisonFormat::Text => print(&comparison::text(&compared, name))?,
        ComparisonFormat::Json => print(&format!("{:#}\n", comparison::json(&compared)))?,
    }
    Ok(ExitCode::from(if has_failed { 2 } else { u8::from(comparison::has_difference(&compared)) }))
}
