//! Tells the model what its input really did.

use std::path::Path;

use super::counterexample::Proposal;
use super::excerpt::{Excerpt, file_name};
use crate::branches::Job;
use crate::replay::{Account, Finding, ReplayError};
use crate::source::translation::Location;

const MOST_LINES_LISTED: usize = 60;

pub async fn on_miss(job: &Job, excerpt: &Excerpt, proposal: &Proposal) -> Result<Vec<String>, ReplayError> {
    let run = |watch| job.replayer.account(job.unit(), &proposal.tape, watch, job.deadline);
    let line = |location| label(location, &job.unit().location.file);
    let target = proposal.path.last();
    let account = run(target).await?;
    let mut facts = vec![
        format!("How it ended: {}.", account.ending),
        format!("Values given: {}. Values taken: {}.", proposal.tape.0.len(), account.values_drawn),
    ];
    match target {
        Some(target) if has_run(&account, target) => {
            facts.push(format!("Line {} ran and did not fail.{}", line(target), values(&account)));
        }
        _ => match departure(&proposal.path, |step| has_run(&account, step)) {
            Some((Some(last), missed)) => facts.push(format!(
                "The run left your path after line {}: line {} never ran.{}",
                line(last),
                line(missed),
                values(&run(Some(last)).await?)
            )),
            Some((None, missed)) => facts.push(format!("Line {} never ran.", line(missed))),
            None => {}
        },
    }
    let is_shown = |ran: &&Location| excerpt.locations().any(|shown| is_same_line(shown, ran));
    let mut ran: Vec<String> = account.lines.iter().filter(is_shown).map(line).collect();
    if ran.len() > MOST_LINES_LISTED {
        ran.splice(MOST_LINES_LISTED / 2..ran.len() - MOST_LINES_LISTED / 2, ["…".to_owned()]);
    }
    if !ran.is_empty() {
        facts.push(format!("Lines that ran, each listed once: {}.", ran.join(", ")));
    }
    Ok(facts)
}

pub fn on_hint(finding: &Finding) -> String {
    format!(
        "Line {} {}. That is noted, but it is minor: it needs an extreme value or an undefined function.",
        finding.location.line, finding.message
    )
}

/// The last step of a path that ran, and the step after it.
fn departure(
    path: &[Location],
    has_run: impl Fn(&Location) -> bool,
) -> Option<(Option<&Location>, &Location)> {
    match path.iter().rposition(has_run) {
        Some(index) => Some((Some(&path[index]), path.get(index + 1)?)),
        None => Some((None, path.first()?)),
    }
}

fn has_run(account: &Account, location: &Location) -> bool {
    account.lines.iter().any(|ran| is_same_line(ran, location))
}

fn is_same_line(one: &Location, other: &Location) -> bool {
    one.line == other.line && one.file == other.file
}

fn label(location: &Location, usual_file: &Path) -> String {
    if location.file == usual_file {
        return location.line.to_string();
    }
    format!("{}:{}", file_name(&location.file), location.line)
}

fn values(account: &Account) -> String {
    let values: Vec<_> =
        account.watched.iter().map(|input| format!("{} = {}", input.name, input.value)).collect();
    if values.is_empty() { String::new() } else { format!(" The values there: {}.", values.join(", ")) }
}
