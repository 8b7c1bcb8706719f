//! Tries Frama-C's value analysis. It runs only for `--route values`.

use crate::branches::{Branch, Job, Outcome, Stage};
use crate::project::settings::BranchName;
use crate::proof::{Refused, values};
use crate::reason::{Code, Reason};

pub struct ValueAnalysis;

#[async_trait::async_trait]
impl Branch for ValueAnalysis {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        Stage::Provers
    }

    async fn run(&self, job: &Job) {
        let Some(frama_c) = &job.tools.frama_c else {
            let words = "Frama-C is not installed; `disprove doctor` shows how to get it";
            return job.tell(Outcome::unknown(Reason::new(Code::MissingTool, words)));
        };
        match values::prove(&job.subject(), frama_c, &job.replayer).await {
            Ok(proof) => job.tell(Outcome::Proved(proof)),
            Err(Refused::Failed(findings)) => job.tell_failures(findings),
            Err(Refused::Obstacle(obstacle)) => job.tell(Outcome::unknown(obstacle)),
        }
    }
}
