//! Proposes loop invariants, for a proof at the real sizes. Nothing here is trusted.

mod candidates;
mod cells;
mod equations;
mod every_input;
mod flow;
mod houdini;
mod model_invariants;
mod runs;
mod scalars;
#[cfg(test)]
mod tests;
mod written;

use std::path::PathBuf;

use candidates::Candidates;
pub use every_input::EveryInput;
use houdini::{Miss, Solvers};
pub use model_invariants::ModelInvariants;

use super::job::off_the_runtime;
use super::{Branch, Job, Outcome, Stage};
use crate::core::Position;
use crate::project::settings::BranchName;
use crate::proof::induction::{Certificate, Claim, Failure, Graph, Invariant, Prover, Step, describe};
use crate::proof::short_place;
use crate::proof::{Obstacle, Refused};
use crate::reason::{Code, Reason};
use crate::source::translation::Location;

pub struct Induction;

#[async_trait::async_trait]
impl Branch for Induction {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        Stage::Provers
    }

    async fn run(&self, job: &Job) {
        if let Err(reason) = prove(job).await {
            give_up(job, reason);
        }
    }
}

fn give_up(job: &Job, reason: Reason) {
    tracing::debug!("no induction for {}: {reason}", job.unit().function);
    job.tell(Outcome::unknown(reason));
}

async fn prove(job: &Job) -> Result<(), Reason> {
    let Some(session) = Session::open(job).await? else { return Ok(()) };
    session.offer(&[], |reason| give_up(job, reason)).await.map(drop)
}

/// A unit that induction covers. Any proposer can offer it invariants.
struct Session<'a> {
    job: &'a Job,
    prover: Prover,
    candidates: Candidates,
}

/// An invariant as text, for the loop that starts on a line.
struct Offer {
    file: PathBuf,
    line: u32,
    text: String,
}

impl<'a> Session<'a> {
    /// `None` if the unit has no loop.
    async fn open(job: &'a Job) -> Result<Option<Self>, Reason> {
        let Some(prover) = prover_for(job).await? else { return Ok(None) };
        let graph = prover.graph().clone();
        let candidates = off_the_runtime(move || candidates::propose(&graph)).await;
        if let Some(at) = candidates.failure {
            let words = format!("induction found no proof, as a trial run fails at {}", place(&prover, at));
            return Err(Reason::new(Code::PossibleFailure, words));
        }
        for (tier, Invariant { of_loop, condition }) in &candidates.all {
            tracing::trace!(
                "{tier:?} for loop {of_loop}: {}",
                describe::invariant(prover.graph(), condition)
            );
        }
        Ok(Some(Self { job, prover, candidates }))
    }

    /// Where each loop starts. A loop whose function is called twice is there twice.
    fn loops(&self) -> impl Iterator<Item = Location> {
        self.prover.graph().loops.iter().map(|found| self.prover.locate(found.landmark.at))
    }

    /// Tries these with the user's own and the built-in candidates. If that settles the unit, it tells
    /// the race and returns true. `on_miss` hears why each attempt failed.
    async fn offer(&self, offers: &[Offer], mut on_miss: impl FnMut(Reason)) -> Result<bool, Reason> {
        let Self { job, prover, candidates } = self;
        let target = &job.program.target;
        let own = written::annotations(&String::from_utf8_lossy(&target.text));
        let own: Vec<Offer> =
            own.into_iter().map(|(line, text)| Offer { file: target.path.clone(), line, text }).collect();
        let (mut given, mut unread) = (Vec::new(), String::new());
        for (index, start) in self.loops().enumerate() {
            for Offer { file, line, text } in own.iter().chain(offers) {
                match (start.line == *line && start.file == *file)
                    .then(|| written::parse(prover.graph(), index, text))
                {
                    Some(Ok(invariant)) => given.push(invariant),
                    Some(Err(why)) => {
                        unread += &format!(
                            "; an invariant of the loop at {} cannot be read: {why}",
                            short_place(file, *line)
                        )
                    }
                    None => {}
                }
            }
        }
        let on_miss = |miss| {
            let reason = explain(prover, miss, &given);
            on_miss(Reason::new(reason.code, format!("{reason}{unread}")))
        };
        // A proof that is written out must be one that CBMC can check again.
        let whole_numbers = job.settings.write_proofs.is_none();
        let solvers = Solvers { cadical: job.tools.cadical.as_deref(), whole_numbers };
        match houdini::search(prover, candidates, &given, solvers, job.limits(), on_miss).await {
            Some(certificate) => conclude(job, prover, &certificate).await.map(|()| true),
            None => Ok(false),
        }
    }
}

/// `None` if the unit has no loop.
async fn prover_for(job: &Job) -> Result<Option<Prover>, Reason> {
    let (job, sources) = (job.clone(), job.subject().sources().await.map_err(Obstacle::from)?);
    off_the_runtime(move || Prover::new(&job.subject(), sources)).await.map_err(Reason::from)
}

async fn conclude(job: &Job, prover: &Prover, certificate: &Certificate) -> Result<(), Reason> {
    match prover.conclude(certificate, &job.subject(), &job.replayer).await {
        Ok(proof) => {
            write_out(job, certificate).map_err(|error| {
                Reason::new(Code::Mishap, error).after("the proof could not be written out: ")
            })?;
            job.tell(Outcome::Proved(proof));
        }
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => return Err(obstacle.into()),
    }
    Ok(())
}

/// The name has a hash of the source's path, since two folders can each hold a `main.c`.
fn write_out(job: &Job, certificate: &Certificate) -> std::io::Result<()> {
    let Some(folder) = &job.settings.write_proofs else { return Ok(()) };
    let source = &job.program.target.path;
    let hash = blake3::hash(source.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!(
        "{}-{}-{}.c",
        source.file_stem().unwrap_or_default().display(),
        job.unit().function,
        &hash[..6]
    );
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(name), certificate.text())
}

fn place(prover: &Prover, at: Position) -> String {
    let location = prover.locate(at);
    short_place(&location.file, location.line)
}

/// `given` are the invariants that someone wrote, and so wants to hear about.
fn explain(prover: &Prover, miss: Miss, given: &[Invariant]) -> Reason {
    let graph = prover.graph();
    match miss {
        Miss::Open { failure, dropped } => {
            let loop_place = |index: usize| place(prover, graph.loops[index].landmark.at);
            let mut reason = format!(
                "no invariant was found that rules out {} at {}",
                graph.risks[failure.risk],
                place(prover, failure.at)
            );
            if let Some(index) = nearest_loop(graph, &failure) {
                reason += &format!(", in or after the loop at {}", loop_place(index));
            }
            for (invariant, claim) in dropped.iter().filter(|(invariant, _)| given.contains(invariant)) {
                let when = if matches!(claim, Claim::Established(_)) {
                    "on entry to"
                } else {
                    "after a pass through"
                };
                let text = describe::invariant(graph, &invariant.condition);
                reason +=
                    &format!("; `{text}` may not hold {when} the loop at {}", loop_place(invariant.of_loop));
            }
            Reason::new(Code::PossibleFailure, reason)
        }
        Miss::Vacuous => Obstacle::Vacuous.into(),
        Miss::TooLarge => Reason::new(Code::Unsupported, "the code is too large for induction"),
        Miss::NoAnswer(why) => Reason::from(why).after("induction has no answer: "),
    }
}

/// The last loop that starts before the failure's check.
fn nearest_loop(graph: &Graph, failure: &Failure) -> Option<usize> {
    let is_it = |step: &Step| matches!(step, Step::Check(_, other) if other == failure);
    let block = graph.blocks.iter().position(|block| block.steps.iter().any(is_it))?;
    graph.loops.iter().rposition(|found| found.head <= block)
}
