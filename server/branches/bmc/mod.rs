//! The `bmc` branch: CBMC on the program at its real sizes, at rising loop bounds.

mod bounds;
mod traces;

use std::time::Instant;

use bounds::Schedule;
use traces::Traces;

use super::{Branch, Job, Outcome, Stage};
use crate::project::settings::BranchName;
use crate::proof::checker::Checker;
use crate::proof::unrolling::{Round, Unrolling};
use crate::proof::{Obstacle, Refused};
use crate::reason::{Code, Reason};
use crate::tools::cbmc::{NoAnswer, Query};
use crate::tools::process::Limits;

pub struct Bmc;

#[async_trait::async_trait]
impl Branch for Bmc {
    fn name(&self) -> BranchName {
        BranchName::Bmc
    }

    fn stage(&self) -> Stage {
        Stage::Provers
    }

    async fn run(&self, job: &Job) {
        let unrolling = match Unrolling::start(job.subject()).await {
            Ok(unrolling) => unrolling,
            Err(obstacle) => return job.tell(Outcome::unknown(obstacle)),
        };
        let mut has_answered = false;
        match deepen(job, &unrolling, &mut has_answered).await {
            Ok(()) => {}
            Err(NoAnswer::Timeout | NoAnswer::OutOfMemory) if has_answered => {}
            Err(reason) => job.tell(Outcome::unknown(reason)),
        }
    }
}

async fn deepen(job: &Job, unrolling: &Unrolling<'_>, has_answered: &mut bool) -> Result<(), NoAnswer> {
    let mut schedule = Schedule::new(job, unrolling.checker().lowered());
    let mut traces = Traces::new(job);
    // The core with only the runs that a tape can repeat, once the others have got in the way.
    let mut repeatable: Option<Checker> = None;
    let mut bound = bounds::FIRST;
    loop {
        let (started, query) = (Instant::now(), Query::at(bound));
        let limits = Limits { deadline: schedule.deadline, ..job.limits() };
        let goes_deeper = if let Some(checker) = &repeatable {
            let verdicts = checker.check(&query, limits).await?;
            traces.follow(checker, &verdicts, Query { unsliced: true, ..query }, limits).await?;
            verdicts.is_past_bound()
        } else {
            let round = unrolling.round(&query, limits).await?;
            *has_answered = true;
            if !round.verdicts().has_fault() {
                conclude(job, &round, bound).await;
            }
            let is_hindered = traces.follow(unrolling.checker(), round.verdicts(), query, limits).await?;
            if is_hindered && !traces.is_over() {
                repeatable = Some(traces.repeatable_only(unrolling.checker()).await?);
                continue;
            }
            // A gap stays at every bound, so only a failure is left to find.
            if round.verdicts().obstacles().iter().any(|one| matches!(one, Obstacle::Gap(..))) {
                schedule.give_up_proof(job);
            }
            round.verdicts().is_past_bound()
        };
        match schedule.after(bound, started.elapsed()) {
            Some(next) if goes_deeper && !traces.is_over() => bound = next,
            _ => return Ok(()),
        }
    }
}

/// Tells what follows from a round in which nothing failed.
async fn conclude(job: &Job, round: &Round<'_, '_>, bound: u32) {
    let obstacle = match round.prove(&job.replayer).await {
        Ok(proof) => return job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => return job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => obstacle,
    };
    let within =
        if round.verdicts().is_past_bound() { format!(" up to loop bound {bound}") } else { String::new() };
    let passed = Reason::new(Code::Bound, format!("CBMC found no failure{within}"));
    job.tell(match obstacle {
        Obstacle::PastBound(_) => Outcome::Bounded(vec![passed]),
        _ if obstacle.only_narrows() => Outcome::Bounded(vec![passed, obstacle.into()]),
        // CBMC's silence then says nothing about the real code.
        _ => Outcome::unknown(obstacle),
    });
}
