//! The `bmc` branch: CBMC on the program as written, at rising loop bounds.

mod argument_order;
mod bounds;
mod traces;

use std::time::Instant;

use bounds::Schedule;
use traces::Hunt;

use super::{Branch, Job, Outcome};
use crate::project::settings::BranchName;
use crate::proof::Refused;
use crate::proof::checker::{Meaning, Verdicts};
use crate::proof::conditions::Obstacle;
use crate::proof::unrolling::{Round, Unrolling};
use crate::tools::cbmc::{NoAnswer, Query};
use crate::tools::process::Limits;

pub struct Bmc;

#[async_trait::async_trait]
impl Branch for Bmc {
    fn name(&self) -> BranchName {
        BranchName::Bmc
    }

    async fn run(&self, job: &Job) {
        let mut has_answered = false;
        match deepen(job, &mut has_answered).await {
            Ok(()) => {}
            Err(NoAnswer::Timeout | NoAnswer::OutOfMemory) if has_answered => {}
            Err(reason) => job.tell(Outcome::Unknown(reason.to_string())),
        }
    }
}

async fn deepen(job: &Job, has_answered: &mut bool) -> Result<(), NoAnswer> {
    let unrolling = Unrolling::start(job.subject()).await?;
    let mut schedule = Schedule::new(job, unrolling.obstacle().is_none());
    let limits = Limits { deadline: schedule.deadline, ..job.limits() };
    let mut hunt = Hunt::new(job, limits, unrolling.obstacle());
    let mut bound = bounds::FIRST;
    loop {
        let started = Instant::now();
        let query = Query::at(bound);
        let goes_deeper = if let Some(checker) = hunt.narrowed() {
            let verdicts = checker.check(&query, limits).await?;
            hunt.follow(unrolling.checker(), &verdicts, &query).await?;
            verdicts.any_failed(Meaning::PastBound)
        } else {
            let round = unrolling.round(&query, limits).await?;
            let verdicts = round.verdicts();
            *has_answered = true;
            if !verdicts.any_failed(Meaning::Failure) {
                conclude(job, &round, unrolling.obstacle(), bound).await;
            }
            hunt.follow(unrolling.checker(), verdicts, &query).await?;
            if hunt.narrowed().is_some() && !hunt.is_over() {
                continue;
            }
            verdicts.any_failed(Meaning::PastBound)
        };
        match schedule.after(bound, started.elapsed()) {
            Some(next) if goes_deeper && !hunt.is_over() => bound = next,
            _ => return Ok(()),
        }
    }
}

/// Tells what follows from a round in which nothing failed.
async fn conclude(job: &Job, round: &Round<'_, '_>, obstacle: Option<&Obstacle>, bound: u32) {
    let verdicts = round.verdicts();
    if let Some(reason) = blindness(verdicts, obstacle) {
        return job.tell(Outcome::Unknown(reason));
    }
    if verdicts.any_failed(Meaning::PastBound) {
        let within = format!("CBMC found no failure up to loop bound {bound}");
        let reason =
            obstacle.map_or_else(|| within.clone(), |obstacle| format!("{within}; no proof: {obstacle}"));
        return job.tell(Outcome::Bounded(reason));
    }
    match round.prove(&job.replayer).await {
        Ok(proof) => job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) if obstacle.only_narrows => {
            job.tell(Outcome::Bounded(format!("CBMC found no failure; no proof: {obstacle}")));
        }
        Err(Refused::Obstacle(obstacle)) => job.tell(Outcome::Unknown(obstacle.reason)),
    }
}

/// Why CBMC's silence says nothing about the real code.
fn blindness(verdicts: &Verdicts, obstacle: Option<&Obstacle>) -> Option<String> {
    let unseen = obstacle.filter(|obstacle| !obstacle.only_narrows).map(Obstacle::to_string);
    unseen.or_else(|| verdicts.failed(Meaning::NoModel).next().map(|property| verdicts.explain(property)))
}
