//! Tells the model what its input really did.

use std::collections::HashSet;
use std::path::Path;

use super::Proposal;
use crate::branches::Job;
use crate::branches::model::excerpt::{Excerpt, file_name};
use crate::replay::{Account, Finding, ReplayError};
use crate::source::translation::Location;
use crate::source::typed::{Node, Stmt, StmtKind};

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
    if !account.has_returned {
        return Ok(facts);
    }
    let ran = lines_that_ran(job, &account);
    match (target, departure(&proposal.path, |step| ran.contains(step))) {
        (None, _) => {}
        (Some(target), None) => {
            facts.push(format!("Line {} ran and did not fail.{}", line(target), values(&account)));
        }
        (_, Some((Some(last), missed))) => facts.push(format!(
            "The run left your path after line {}: line {} never ran.{}",
            line(last),
            line(missed),
            values(&run(Some(last)).await?)
        )),
        (_, Some((None, missed))) => facts.push(format!("Line {} never ran.", line(missed))),
    }
    let mut listed: Vec<String> = excerpt.locations().filter(|shown| ran.contains(shown)).map(line).collect();
    if listed.len() > MOST_LINES_LISTED {
        listed.splice(MOST_LINES_LISTED / 2..listed.len() - MOST_LINES_LISTED / 2, ["…".to_owned()]);
    }
    if !listed.is_empty() {
        facts.push(format!("Lines that ran: {}.", listed.join(", ")));
    }
    Ok(facts)
}

/// An account has only the line on which each block starts. This adds those that follow with no branch between.
fn lines_that_ran(job: &Job, account: &Account) -> HashSet<Location> {
    let mut ran: HashSet<Location> = account.lines.iter().cloned().collect();
    for function in job.program.graph.functions(&job.unit().reaches) {
        let line_at = |byte| Location { column: 1, ..function.home.locate(byte) };
        let was_entered = [function.name_range.start, function.body.range.start]
            .iter()
            .any(|&byte| ran.contains(&line_at(byte)));
        for node in function.nodes() {
            let Node::Stmt(block @ Stmt { kind: StmtKind::Block(body), .. }) = node else { continue };
            let mut is_running = block.range == function.body.range && was_entered;
            for statement in body {
                let line = line_at(statement.range.start);
                is_running |= ran.contains(&line);
                if is_running {
                    ran.insert(line);
                }
                is_running &=
                    matches!(statement.kind, StmtKind::Declare { .. } | StmtKind::Expr(_) | StmtKind::Empty);
            }
        }
    }
    ran
}

pub fn on_hint(finding: &Finding) -> String {
    format!(
        "Line {} {}. That is noted, but it is minor: it needs an extreme value or an undefined function.",
        finding.location.line, finding.message
    )
}

/// The last step of a path that ran, and the step after it. `None` when its end ran.
fn departure(
    path: &[Location],
    has_run: impl Fn(&Location) -> bool,
) -> Option<(Option<&Location>, &Location)> {
    match path.iter().rposition(has_run) {
        Some(index) => Some((Some(&path[index]), path.get(index + 1)?)),
        None => Some((None, path.first()?)),
    }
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
