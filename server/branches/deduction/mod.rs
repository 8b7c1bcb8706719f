//! Proposes invariants for a proof by deduction, and says what is in the way of one. Nothing here is trusted.

mod attempts;
mod callers;
mod candidates;
mod explain;
mod houdini;
mod preconditions;
mod written;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::job::off_the_runtime;
use super::{Branch, Job, Outcome, Stage};
use crate::core::Sources;
use crate::harness::opening::Opening;
use crate::project::settings::BranchName;
use crate::proof::deduction::Certificate;
use crate::proof::deduction::logic::Stop;
use crate::proof::{Obstacle, Refused};
use crate::reason::{Code, Reason};
use attempts::Attempts;

pub struct Deduction {
    /// It takes only the units that have caps, or only the others.
    of_capped: Option<bool>,
}

impl Deduction {
    pub const ALWAYS: Self = Self { of_capped: None };
    pub const OF_CAPPED: Self = Self { of_capped: Some(true) };
    /// The other routes get the first turn at these, and assume less.
    pub const OF_OTHERS: Self = Self { of_capped: Some(false) };
}

/// Stops the work on its thread when the race drops the branch.
#[derive(Default)]
struct Leash(Arc<AtomicBool>);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[async_trait::async_trait]
impl Branch for Deduction {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        if self.of_capped == Some(false) { Stage::Exhaustive } else { Stage::Provers }
    }

    fn lifts_caps(&self) -> bool {
        self.of_capped != Some(false)
    }

    async fn run(&self, job: &Job) {
        let is_capped = !job.unit().caps.is_empty();
        if job.unit().opening.is_some() && self.of_capped.is_none_or(|wanted| wanted == is_capped) {
            prove(job).await.unwrap_or_else(|reasons| job.tell(Outcome::Unknown(reasons)));
        } else if self.of_capped.is_none() {
            let words = "no proof: deduction does not cover `main`, a driver's inputs or a format";
            job.tell(Outcome::unknown(Reason::new(Code::Unsupported, words)));
        }
    }
}

async fn prove(job: &Job) -> Result<(), Vec<Reason>> {
    let sources = job.subject().sources().await.map_err(|error| vec![Obstacle::from(error).into()])?;
    let (leash, copy) = (Leash::default(), job.clone());
    let (is_dropped, deadline) = (leash.0.clone(), job.deadline);
    let stop: Stop = Arc::new(move || is_dropped.load(Ordering::Relaxed) || Instant::now() >= deadline);
    let certificate = off_the_runtime(move || search(&copy, &sources, &stop)).await?;
    match certificate.conclude(&job.subject(), &job.replayer).await {
        Ok(proof) => job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => return Err(vec![obstacle.into()]),
    }
    Ok(())
}

fn search(job: &Job, sources: &Arc<Sources>, stop: &Stop) -> Result<Certificate, Vec<Reason>> {
    let whole = job.unit().opening.as_ref().expect("it has an opening");
    let attempts = Attempts { job, sources, stop, written: written::of(&job.program) };
    let mut last: Option<(Reason, Opening)> = None;
    // A body says more than a contract, so it goes first unless there is too much of it.
    for by_contract in [whole.is_large, !whole.is_large] {
        let summaries = if by_contract { attempts.summaries(&whole.callees) } else { Vec::new() };
        if by_contract && summaries.is_empty() {
            continue;
        }
        let is_telling = !by_contract || last.is_none();
        let on_miss = |reason: Reason, opening: &Opening| {
            if is_telling {
                job.tell(Outcome::unknown(reason.clone()));
                last = Some((reason, opening.clone()));
            }
        };
        if let Some(certificate) = attempts.all(whole, &summaries, on_miss).map_err(|it| vec![it.into()])? {
            return Ok(certificate);
        }
    }
    Err(match last {
        Some((reason, opening)) => {
            // `--route` asks for a proof and nothing else.
            let wants_advice = reason.code == Code::PossibleFailure && job.settings.route.is_none();
            let advice = wants_advice.then(|| preconditions::advice(&attempts, opening)).flatten();
            [reason].into_iter().chain(advice).collect()
        }
        None if stop() => vec![Reason::new(Code::OutOfBudget, "deduction ran out of time")],
        None => vec![Reason::new(Code::Unsupported, "no proof: the code is too large for deduction")],
    })
}
