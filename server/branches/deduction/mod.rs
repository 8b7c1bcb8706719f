//! Proposes invariants for a proof by deduction, and says what is in the way of one. Nothing here is trusted.

mod candidates;
mod explain;
mod houdini;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::job::off_the_runtime;
use super::{Branch, Job, Outcome, Stage};
use crate::core::Sources;
use crate::harness::opening::{Module, Opening};
use crate::project::settings::BranchName;
use crate::proof::deduction::logic::Stop;
use crate::proof::deduction::{self, Certificate, Prover};
use crate::proof::{Obstacle, Refused};
use crate::reason::{Code, Reason};
use houdini::Miss;

/// How many passes of each loop run as they are, in the later attempts.
const PEELS: [u32; 2] = [1, 10];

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
            prove(job).await.unwrap_or_else(|reason| job.tell(Outcome::unknown(reason)));
        } else if self.of_capped.is_none() {
            let words = "no proof: deduction does not cover `main`, a driver's inputs or a format";
            job.tell(Outcome::unknown(Reason::new(Code::Unsupported, words)));
        }
    }
}

async fn prove(job: &Job) -> Result<(), Reason> {
    let sources = job.subject().sources().await.map_err(Obstacle::from)?;
    let (leash, copy) = (Leash::default(), job.clone());
    let (is_dropped, deadline) = (leash.0.clone(), job.deadline);
    let stop: Stop = Arc::new(move || is_dropped.load(Ordering::Relaxed) || Instant::now() >= deadline);
    let certificate = off_the_runtime(move || search(&copy, &sources, &stop)).await?;
    match certificate.conclude(&job.subject(), &job.replayer).await {
        Ok(proof) => job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => return Err(obstacle.into()),
    }
    Ok(())
}

/// Those that assume least come first: any object and any statics, then invariants of one or the other, then of both.
fn openings(whole: &Opening) -> Vec<Opening> {
    let (has_lives, has_module) = (!whole.lives.is_empty(), !whole.module.variables.is_empty());
    let choices = [(false, false), (false, true), (true, false), (true, true)];
    let choices =
        choices.into_iter().filter(|&(lives, module)| (has_lives || !lives) && (has_module || !module));
    let opening = |(lives, module): (bool, bool)| Opening {
        entry: whole.entry.clone(),
        lives: if lives { whole.lives.clone() } else { Vec::new() },
        module: if module { whole.module.clone() } else { Module::default() },
    };
    choices.map(opening).collect()
}

fn search(job: &Job, sources: &Arc<Sources>, stop: &Stop) -> Result<Certificate, Reason> {
    let mut reason = None;
    let mut worth_peeling = Vec::new();
    let mut attempt = |opening: &Opening, lowered: &_, peels: u32| -> Result<Certificate, bool> {
        let started = Instant::now();
        let mut prover = Prover::new(lowered, opening, peels, stop.clone()).ok_or(false)?;
        let (built, result) = (started.elapsed(), houdini::search(&mut prover));
        let (name, size) = (
            &job.unit().function,
            (prover.solver.terms.count(), prover.obligations().len(), prover.cuts().len()),
        );
        tracing::debug!(
            "deduction of {name}, {peels} peels: terms, obligations and cuts {size:?} in {built:.1?}, all in {:.1?}: {:?}",
            started.elapsed(),
            result.as_ref().err().map(|miss| explain::reason(&mut prover, miss).to_string())
        );
        result.map_err(|miss| {
            let is_in_entry =
                !matches!(miss, Miss::Open { obligation, .. } if prover.obligations()[obligation].is_earlier);
            if peels == 0 && is_in_entry && !stop() {
                job.tell(Outcome::unknown(reason.insert(explain::reason(&mut prover, &miss)).clone()));
            }
            prover
                .cuts()
                .iter()
                .any(|cut| matches!(cut.subject, deduction::Subject::Loop { is_recursion: false, .. }))
                && miss.may_yield(&prover)
        })
    };
    for opening in job.unit().opening.iter().flat_map(openings).take_while(|_| !stop()) {
        let lowered = deduction::lower(&job.subject(), sources.clone(), &opening)?;
        match attempt(&opening, &lowered, 0) {
            Ok(certificate) => return Ok(certificate),
            Err(is_worth_it) => worth_peeling.extend(is_worth_it.then_some((opening, lowered))),
        }
    }
    for peels in PEELS {
        for (opening, lowered) in worth_peeling.iter().take_while(|_| !stop()) {
            if let Ok(certificate) = attempt(opening, lowered, peels) {
                return Ok(certificate);
            }
        }
    }
    Err(reason.unwrap_or_else(|| match stop() {
        true => Reason::new(Code::OutOfBudget, "deduction ran out of time"),
        false => Reason::new(Code::Unsupported, "no proof: the code is too large for deduction"),
    }))
}
