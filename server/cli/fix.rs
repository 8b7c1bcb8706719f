//! `disprove check --fix` and `--diff`.

use std::path::Path;
use std::process::ExitCode;

use super::arguments::CheckArguments;
use super::output::{complain, described, print};
use super::{check, files};
use crate::fix::{self, Attempt};
use crate::project::{LoadError, load_settings};
use crate::report::text::printable;
use crate::report::{patch, save, shown};

/// After `--fix`, the usual check says what is left.
pub async fn run(arguments: CheckArguments) -> ExitCode {
    // Only a worker's stack holds the deepest code.
    match tokio::spawn(async move { (fix_all(&arguments).await, arguments) }).await {
        Ok((Ok(has_errors), arguments)) if arguments.diff => ExitCode::from(u8::from(has_errors)),
        Ok((Ok(_), arguments)) => check::run(arguments).await,
        ended => {
            let message = ended.ok().and_then(|(outcome, _)| outcome.err());
            complain("error", message.unwrap_or("disprove crashed. Please report it".into()));
            ExitCode::from(2)
        }
    }
}

/// Returns whether there was any error.
async fn fix_all(arguments: &CheckArguments) -> Result<bool, String> {
    let (mut has_errors, mut has_checked) = (false, false);
    let mut paths = files::to_check(&arguments.paths).map_err(described)?;
    arguments.shard.iter().for_each(|shard| shard.keep_own(&mut paths, Clone::clone));
    for path in paths {
        let attempts = async {
            let settings = load_settings(Some(&path), &arguments.overrides())?;
            // What a model wrote is only ever shown.
            fix::all(&path, &arguments.functions, &arguments.flags, &settings, arguments.diff).await
        };
        match attempts.await {
            Ok(attempts) => {
                (has_errors, has_checked) = (has_errors || !attempts.is_empty(), true);
                deliver(&path, &attempts, arguments.diff)?;
            }
            Err(error) if arguments.diff => complain("error", described(error)),
            // The check that follows will say why.
            Err(_) => has_checked = true,
        }
    }
    if has_checked { Ok(has_errors) } else { Err("no file could be checked".into()) }
}

fn deliver(path: &Path, attempts: &[Attempt], is_preview: bool) -> Result<(), String> {
    let fixes: Vec<_> = attempts.iter().filter_map(|attempt| attempt.outcome.as_ref().ok()).collect();
    if let (Some(first), Some(last)) = (fixes.first(), fixes.last()) {
        if is_preview {
            print(&patch::unified(path, first.before(), &last.after()))?;
        } else if std::fs::read(path).is_ok_and(|now| now == first.before().as_bytes()) {
            save(path, &last.after()).map_err(described)?;
        } else {
            return Err(described(LoadError::new(
                path,
                "it changed while its fixes were checked. Run this again",
            )));
        }
    }
    for Attempt { finding, outcome } in attempts {
        let place = format!(
            "{}:{}: {}",
            shown(&finding.location.file),
            finding.location.line,
            <&str>::from(finding.kind)
        );
        let words = outcome.as_ref().map_or_else(|why| format!("No fix: {why}"), |fix| fix.title());
        complain("note", printable(&format!("{place}. {words}")));
    }
    Ok(())
}
