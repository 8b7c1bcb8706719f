//! Tells how a run went, for a proposer that learns from its misses.

use super::changes::Changes;
use super::diagnose::user_frames;
use super::exchange::{Ending, Reply};
use super::observe::Stopped;
use super::session::Session;
use super::{CUT_SHORT, ReplayError, inspect};
use crate::harness::is_verifier_helper;
use crate::harness::program::Program;
use crate::harness::scenario::Input;
use crate::harness::tape::{Draw, MOST_VALUES, Tape};
use crate::source::translation::Location;

#[derive(Debug)]
pub struct Account {
    /// How it ended, such as "the assumption at a.c:12 refused the input".
    pub ending: String,
    /// It came to its end, so each block that it entered ran whole.
    pub has_returned: bool,
    pub draws: Vec<Draw>,
    /// The user's lines on which a branch was taken, in the order in which each first was.
    pub lines: Vec<Location>,
    /// The variables that the watched line reads, when it was last reached.
    pub watched: Vec<Input>,
}

/// How a run that is no finding ended.
pub fn ending(session: &Session, reply: Option<&Reply>) -> Result<String, ReplayError> {
    let Some(reply) = reply else { return Ok(CUT_SHORT.into()) };
    if reply.ending == Ending::Returned {
        return Ok("the run returned, and nothing failed".into());
    }
    let executable = session.executable();
    let frames = user_frames(executable.debug_info()?, &session.exchange.frames(reply)?);
    let is_assumption = reply.ending == Ending::Refused
        || frames.first().is_some_and(|(frame, _)| frame.function == "assume_abort_if_not");
    let place = frames.iter().find(|(frame, _)| !is_verifier_helper(&frame.function)).map(|(frame, _)| {
        format!(
            " at {}:{}",
            frame.location.file.file_name().unwrap_or_default().display(),
            frame.location.line
        )
    });
    Ok(match (reply.ending, place) {
        (Ending::Refused, None) => "a precondition refused the input".into(),
        (_, Some(place)) if is_assumption => format!("the assumption{place} refused the input"),
        (Ending::Quit, place) => format!("the run called exit() or abort(){}", place.unwrap_or_default()),
        (Ending::OutOfSteps, _) => "the run went on for too long".into(),
        (Ending::Exhausted, _) => {
            format!("the run needed too much memory, or over the limit of {MOST_VALUES} values")
        }
        (Ending::FailedInSetUp, place) => {
            format!("a call before the function's own failed{}", place.unwrap_or_default())
        }
        (Ending::Crashed, _) => "the run crashed in a way that names no line".into(),
        (_, place) => format!("the run failed{}", place.unwrap_or_default()),
    })
}

pub async fn account(
    program: &Program,
    session: &mut Session,
    tape: &Tape,
    watch: Option<&Location>,
) -> Result<Account, ReplayError> {
    const STEP_LIMIT: u64 = 50_000_000;
    let executable = session.executable();
    let info = executable.debug_info()?;
    let reply = inspect(session, &tape.0, STEP_LIMIT, (0, 0)).await?;
    let mut account = Account {
        ending: ending(session, reply.as_ref())?,
        has_returned: reply.as_ref().is_some_and(|reply| reply.ending == Ending::Returned),
        draws: Vec::new(),
        lines: Vec::new(),
        watched: Vec::new(),
    };
    let Some(reply) = reply else { return Ok(account) };
    account.draws = session.exchange.draws(reply.drawn)?;
    let blocks = session.exchange.blocks(&reply)?;
    // A block's address is just after the call that reports it, so it is on the block's first line.
    let starts = blocks.iter().map(|&address| super::exchange::MachineFrame { address, base: 0 });
    for (frame, _) in user_frames(info, &starts.collect::<Vec<_>>()) {
        let line = Location { column: 1, ..frame.location };
        if !account.lines.contains(&line) {
            account.lines.push(line);
        }
    }
    let Some((watch, start)) = watch.and_then(|watch| Some((watch, info.first_address_of(watch)?))) else {
        return Ok(account);
    };
    // The first block after the line's start runs once the line has, with its variables as the line saw them.
    let next_block = blocks
        .into_iter()
        .filter(|&block| block >= start && info.function_at(block) == info.function_at(start))
        .min();
    let Some(block) = next_block else { return Ok(account) };
    let visits = inspect(session, &tape.0, STEP_LIMIT, (block, 0)).await?.map_or(0, |reply| reply.visits);
    if let Some(reply) = inspect(session, &tape.0, STEP_LIMIT, (block, visits))
        .await?
        .filter(|reply| reply.ending == Ending::Watched)
        && let Some((_, frame)) = user_frames(info, &session.exchange.frames(&reply)?).first()
    {
        let frame = super::exchange::MachineFrame { address: start, ..*frame };
        account.watched = Stopped { info, memory: &session.memory(), frame }.values_on(
            program,
            watch,
            true,
            &Changes::default(),
        );
    }
    Ok(account)
}
