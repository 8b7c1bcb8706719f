//! `disprove suggest`.

use std::process::ExitCode;

use super::arguments::SuggestArguments;
use super::output::{complain, described, print};
use crate::project::{LoadError, Overrides, load_settings, load_target};
use crate::report::patch;
use crate::report::text::printable;
use crate::suggest::{self, NoSuggestion};
use crate::tools::chat;

pub async fn run(arguments: SuggestArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    let status = tokio::spawn(show(arguments)).await;
    chat::take_warnings().iter().for_each(|warning| complain("warning", warning));
    status.unwrap_or_else(|_| Err("disprove crashed. Please report it".into())).unwrap_or_else(|message| {
        complain("error", message);
        ExitCode::from(2)
    })
}

async fn show(
    SuggestArguments { kind, file, function, flags }: SuggestArguments,
) -> Result<ExitCode, String> {
    let settings = load_settings(Some(&file), &Overrides::default()).map_err(described)?;
    let target = load_target(&file, None, &flags).map_err(described)?;
    match suggest::ask(kind, target, &function, &settings).await {
        Ok(found) => {
            print(&patch::unified(&found.path, &found.before, &found.after()))?;
            [found.title].iter().chain(&found.notes).for_each(|note| complain("note", printable(note)));
            Ok(ExitCode::SUCCESS)
        }
        Err(NoSuggestion::NoneHeld(why)) => {
            complain("note", printable(&format!("No suggestion: {why}")));
            Ok(ExitCode::FAILURE)
        }
        Err(NoSuggestion::CannotAsk(why)) => Err(described(LoadError::new(&file, why))),
    }
}
