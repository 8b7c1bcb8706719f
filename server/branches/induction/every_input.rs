//! Tries for a proof by running the unit on every input, where its inputs or its states are few.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{flow, off_the_runtime, prover_for};
use crate::branches::{Branch, Job, Outcome};
use crate::project::settings::BranchName;
use crate::proof::Refused;
use crate::proof::induction::exhaust;
use crate::tools::process::lower_thread_priority;

/// Induction settles most simple loops in this time, and its proofs say more.
const INDUCTION_FIRST: Duration = Duration::from_millis(300);

pub struct EveryInput;

#[async_trait::async_trait]
impl Branch for EveryInput {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    async fn run(&self, job: &Job) {
        if !job.unit().caps.is_empty() {
            return;
        }
        if job.settings.route.is_none() {
            // Only induction has a program to write out.
            let wants_program = job.settings.write_proofs.is_some();
            tokio::time::sleep(if wants_program { job.settings.timeout / 2 } else { INDUCTION_FIRST }).await;
        }
        // Induction says better why there is no proof.
        if let Err(reason) = prove(job).await {
            tracing::debug!("no exhaustive run of {}: {reason}", job.unit().function);
        }
    }
}

async fn prove(job: &Job) -> Result<(), String> {
    let deadline = Instant::now() + job.deadline.saturating_duration_since(Instant::now()) / 2;
    let Some(prover) = prover_for(job).await? else { return Ok(()) };
    // It is dropped with this future, which tells the thread to stop.
    let interest = Arc::new(());
    let (is_wanted, own_job) = (Arc::downgrade(&interest), job.clone());
    let (prover, exhausted) = off_the_runtime(move || {
        lower_thread_priority(own_job.limits().niceness);
        let (live, _) = flow::liveness(prover.graph());
        let goes_on = || is_wanted.strong_count() > 0 && Instant::now() < deadline;
        let exhausted = exhaust(prover.graph(), &live, goes_on).map_err(|stop| format!("{stop:?}"))?;
        Ok::<_, String>((prover, exhausted))
    })
    .await?;
    match prover.conclude_exhausted(&exhausted, &job.subject(), &job.replayer).await {
        Ok(proof) => job.tell(Outcome::Proved(proof)),
        Err(Refused::Failed(findings)) => job.tell_failures(findings),
        Err(Refused::Obstacle(obstacle)) => return Err(obstacle.to_string()),
    }
    Ok(())
}
