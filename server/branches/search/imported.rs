//! Replays the inputs that an exported libFuzzer target wrote.

use super::incomplete;
use crate::branches::{Branch, Job, Outcome, Stage};
use crate::project::settings::BranchName;
use crate::replay::{Ending, Replayed};
use crate::tools::wording::counted;

const ADVICE: &str =
    "If the fuzzer saw a failure there, export the function again: its harness may have changed";

pub struct Imported;

#[async_trait::async_trait]
impl Branch for Imported {
    fn name(&self) -> BranchName {
        BranchName::Search
    }

    fn stage(&self) -> Stage {
        Stage::Search
    }

    async fn run(&self, job: &Job) {
        let (replayer, unit, mut passed) = (&job.replayer, job.unit(), 0);
        for input in &job.settings.replayed {
            let replayed = async {
                let (tape, ending) = replayer.tape_of(unit, &input.bytes, job.deadline).await?;
                replayer.replay(unit, &tape, job.deadline).await.map(|replayed| (replayed, ending))
            };
            match replayed.await {
                Ok((Replayed::Failed(findings), _)) => job.tell_failures(findings),
                Ok((_, Some(Ending::Returned | Ending::Quit))) => passed += 1,
                Ok((Replayed::Missed(miss), _)) => job.tell(incomplete(format!("on {}, {miss}", input.name))),
                Err(error) => return job.tell(Outcome::unknown(error)),
            }
        }
        if passed == job.settings.replayed.len() {
            job.tell(Outcome::bounded(format!("no failure on {}. {ADVICE}", counted(passed, "given input"))));
        }
    }
}
