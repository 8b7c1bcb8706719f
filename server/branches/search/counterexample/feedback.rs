//! Tells the model what its input really did.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::Proposal;
use crate::branches::Job;
use crate::branches::model::excerpt::{Excerpt, file_name};
use crate::harness::tape::{Draw, Kind, Tape, Value};
use crate::replay::{Account, Batch, Finding, Lines, Mode, ReplayError, Request, Steering};
use crate::source::translation::Location;
use crate::source::typed::{Node, Stmt, StmtKind};

const MOST_LINES_LISTED: usize = 60;
const MOST_COMPARISONS: usize = 6;

pub async fn on_miss(job: &Job, excerpt: &Excerpt, proposal: &Proposal) -> Result<Vec<String>, ReplayError> {
    let run = |watch| job.replayer.account(job.unit(), &proposal.tape, watch, job.deadline);
    let line = |location| label(location, &job.unit().location.file);
    let target = proposal.path.last();
    let account = run(target).await?;
    let mut facts = vec![
        format!("How it ended: {}.", account.ending),
        format!("Values given: {}. Values taken: {}.", proposal.tape.0.len(), account.draws.len()),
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
    facts.extend(comparisons(job, &proposal.tape).await?);
    Ok(facts)
}

/// The first value that the run did not take as it was given, and why.
pub async fn alteration(job: &Job, tape: &Tape) -> Result<Option<String>, ReplayError> {
    let draws = job.replayer.account(job.unit(), tape, None, job.deadline).await?.draws;
    let altered = |(index, (given, Draw { site, value: taken, .. })): (usize, (&Value, Draw))| {
        let (kind, number, place) = (taken.kind, given.integer(), job.program.sites.get(site)?);
        let calls = job
            .unit()
            .calls_first()
            .filter(|calls| calls.0 == site && (0..=place.most.into()).contains(&number));
        let why = match (kind, calls) {
            _ if kind.is_float() || kind == Kind::Bool || number == taken.integer() => return None,
            (_, Some((_, most))) => format!("at most {most} calls may come first"),
            (Kind::Choice | Kind::Length, _) => format!("it may only be from 0 to {}", place.most),
            _ if !(-1 << (kind.width() - 1)..1 << kind.width()).contains(&number) => {
                format!("it has {} bits", kind.width())
            }
            // The same bits, read with the other signedness.
            _ if Value::from_integer(kind, number) == taken => return None,
            _ => "a precondition bounds it".into(),
        };
        Some(format!("value {} ({}) is {given} and was taken as {taken}, since {why}", index + 1, place.name))
    };
    Ok(tape.0.iter().zip(draws).enumerate().find_map(altered))
}

/// The operands that no variable holds, such as a checksum as it was computed.
async fn comparisons(job: &Job, tape: &Tape) -> Result<Option<String>, ReplayError> {
    let mut session = job.replayer.search_session(job.unit(), job.deadline).await?;
    session.exchange.steer(Steering { rewards_cheaper: false, compares_per_place: 1, calls_site: None })?;
    let request = Request { mode: Mode::Compare, step_limit: 50_000_000, watch: (0, 0) };
    let Some(reply) =
        session.run(request, &Batch::of(tape.0.iter().copied(), 0), Duration::from_secs(10)).await?
    else {
        return Ok(None);
    };
    let mut unequal = session.exchange.compares(&reply)?;
    unequal.retain(|it| it.left != it.right && it.width > 0);
    let last = &unequal[unequal.len().saturating_sub(MOST_COMPARISONS)..];
    let pairs: Vec<_> = last.iter().map(|it| format!("{} with {}", it.left, it.right)).collect();
    Ok((!pairs.is_empty())
        .then(|| format!("Its last tests compared, as unsigned numbers: {}.", pairs.join("; "))))
}

/// The lines that the built-in search has not got to, as a paragraph of the first question.
pub fn unreached(job: &Job) -> Option<String> {
    let functions = job.lessons.blocks.get()?.as_ref().ok()?.reachable(&job.program, job.unit()).ok()?;
    let reached = job.lessons.learnt().reached.get(&job.unit_index)?.clone();
    let mut labels = Vec::new();
    for function in Lines::of(&functions, |block| reached.contains(&block)).functions {
        let places =
            function.unreached.iter().map(|&line| Location { file: function.file.clone(), line, column: 1 });
        labels.extend(places.map(|place| label(&place, &job.unit().location.file)));
    }
    labels.truncate(MOST_LINES_LISTED);
    (!labels.is_empty()).then(|| {
        format!("\n\nRandom inputs have not got to these lines, so look there first: {}.", labels.join(", "))
    })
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
