//! `disprove plan`.

use std::process::ExitCode;

use super::arguments::PlanArguments;
use super::output::{complain, described, print};
use crate::project::{LoadError, Overrides, load_settings, load_target};
use crate::race;
use crate::report::plan;

pub async fn run(arguments: PlanArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    let plans = tokio::spawn(async move { plans(&arguments).await.map_err(described) }).await;
    let plans = plans.unwrap_or_else(|_| Err("disprove crashed on this file. Please report it".into()));
    match plans.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            complain("error", message);
            ExitCode::from(2)
        }
    }
}

async fn plans(PlanArguments { file, functions, flags }: &PlanArguments) -> Result<String, LoadError> {
    let settings = load_settings(Some(file), &Overrides::default())?;
    let program = race::plan(load_target(file, None, flags)?, functions, &settings).await;
    let program = program.map_err(|error| LoadError::new(file, error.to_string()))?;
    match functions.iter().find(|name| program.units.iter().all(|unit| unit.function != **name)) {
        Some(name) => Err(LoadError::new(
            file,
            format!("the file defines no function `{name}`. Without --function, all are listed"),
        )),
        None => Ok(program.units.iter().map(plan::render).collect::<Vec<_>>().join("\n")),
    }
}
