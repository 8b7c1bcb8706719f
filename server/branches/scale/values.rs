//! Tries Frama-C's value analysis, once the cheaper steps have had their turn.

use std::time::{Duration, Instant};

use crate::branches::{Branch, Job, Outcome};
use crate::project::settings::BranchName;
use crate::proof::Subject;
use crate::proof::{Refused, values};
use crate::tools::process::Limits;

pub struct ValueAnalysis;

#[async_trait::async_trait]
impl Branch for ValueAnalysis {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    async fn run(&self, job: &Job) {
        let Some(frama_c) = &job.tools.frama_c else { return };
        if !job.unit().caps.is_empty() || job.program.text.len() > super::LONGEST_TEXT {
            return;
        }
        let budget = job.deadline.saturating_duration_since(Instant::now());
        if job.settings.route.is_none() {
            tokio::time::sleep((budget / 10).min(Duration::from_secs(1))).await;
        }
        let subject = Subject {
            limits: Limits { deadline: job.deadline - budget / 4, ..job.limits() },
            ..job.subject()
        };
        match values::prove(&subject, frama_c, &job.replayer).await {
            Ok(proof) => job.tell(Outcome::Proved(proof)),
            Err(Refused::Failed(findings)) => job.tell_failures(findings),
            // Eva doubts most programs, and the other routes say better why there is no proof.
            Err(Refused::Obstacle(obstacle)) => tracing::debug!("no proof by value analysis: {obstacle}"),
        }
    }
}
