//! Tries for a proof by running the unit on every input, where its inputs or its states are few.

use std::sync::Arc;
use std::time::Instant;

use super::{flow, off_the_runtime, place, prover_for};
use crate::branches::{Branch, Job, Outcome, Stage};
use crate::project::settings::BranchName;
use crate::proof::induction::{Prover, Stop, exhaust};
use crate::proof::{Obstacle, Refused};
use crate::reason::{Code, Reason};
use crate::tools::process::lower_thread_priority;

pub struct EveryInput;

#[async_trait::async_trait]
impl Branch for EveryInput {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        Stage::Exhaustive
    }

    async fn run(&self, job: &Job) {
        if !job.unit().caps.is_empty() {
            return;
        }
        match prove(job).await {
            Ok(()) => {}
            Err(reason) if job.settings.route.is_some() => job.tell(Outcome::unknown(reason)),
            // In a race, the other routes say better why there is no proof.
            Err(reason) => tracing::debug!("no exhaustive run of {}: {reason}", job.unit().function),
        }
    }
}

async fn prove(job: &Job) -> Result<(), Reason> {
    let deadline = Instant::now() + job.deadline.saturating_duration_since(Instant::now()) / 2;
    let Some(prover) = prover_for(job).await? else { return Ok(()) };
    // It is dropped with this future, which tells the thread to stop.
    let interest = Arc::new(());
    let (is_wanted, own_job) = (Arc::downgrade(&interest), job.clone());
    let (prover, exhausted) = off_the_runtime(move || {
        lower_thread_priority(own_job.limits().niceness);
        let (live, _) = flow::liveness(prover.graph());
        let goes_on = || is_wanted.strong_count() > 0 && Instant::now() < deadline;
        let exhausted = exhaust(prover.graph(), &live, goes_on).map_err(|stop| explain(&prover, stop))?;
        Ok::<_, Reason>((prover, exhausted))
    })
    .await?;
    match prover.conclude_exhausted(&exhausted, &job.subject(), &job.replayer).await {
        Ok(proof) => job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => return Err(obstacle.into()),
    }
    Ok(())
}

fn explain(prover: &Prover, stop: Stop) -> Reason {
    match stop {
        Stop::MayFail(failure) => {
            let (risk, at) = (&prover.graph().risks[failure.risk], place(prover, failure.at));
            Reason::new(Code::PossibleFailure, format!("a run of every input cannot rule out {risk} at {at}"))
        }
        Stop::TooMany => Reason::new(Code::OutOfBudget, "it has too many inputs or states to run them all"),
        Stop::Vacuous => Obstacle::Vacuous.into(),
    }
}
