//! `disprove driver`.

use std::process::ExitCode;

use super::arguments::DriverArguments;
use super::output::{complain, described, print};
use crate::project::{LoadError, Overrides, driver_of, load_settings, load_target};
use crate::report::{driver_file, save, shown};

pub async fn run(arguments: DriverArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    let said = tokio::spawn(async move { write(&arguments).await.map_err(described) }).await;
    let said = said.unwrap_or_else(|_| Err("disprove crashed on this file. Please report it".into()));
    match said.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            complain("error", message);
            ExitCode::from(2)
        }
    }
}

async fn write(DriverArguments { file, function, flags }: &DriverArguments) -> Result<String, LoadError> {
    let settings = load_settings(Some(file), &Overrides::default())?;
    let target = load_target(file, None, flags)?;
    let path = driver_of(&target.path);
    let read = || {
        let text = path.exists().then(|| std::fs::read_to_string(&path)).transpose();
        text.map_err(|error| LoadError::unreadable(&path, &error))
    };
    let existing = read()?;
    let draft = driver_file::draft(target, function, existing.as_deref(), &settings).await;
    let draft = draft.map_err(|problem| LoadError::new(file, problem))?;
    let Some(addition) = draft.addition else {
        return Ok(format!("{} already has {}, and is left as it is\n", shown(&path), draft.name));
    };
    if read()? != existing {
        return Err(LoadError::new(&path, "it changed while the draft was being made. Run this again"));
    }
    save(&draft.path, &(existing.unwrap_or_default() + &addition))?;
    Ok(format!("added {} to {}\n", draft.name, shown(&path)))
}
