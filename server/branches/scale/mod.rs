//! The `scale` branch: checks a copy of the program whose size constants are small.

mod constants;
mod model_sizes;
mod slices;
mod spelling;
mod stretch;

use std::time::Instant;

pub use model_sizes::ModelSizes;

use super::{Branch, Job, Outcome, Stage};
use crate::core::Purpose;
use crate::project::settings::BranchName;
use crate::proof::Obstacle;
use crate::proof::checker::{Checker, Verdicts};
use crate::reason::{Code, Reason};
use crate::replay::Replayed;
use crate::tools::cbmc::{NoAnswer, Query};
use crate::tools::process::Limits;
use constants::{Choice, Constant};
use spelling::Spelling;

/// Frama-C inlines every call, and CBMC is slow on a long program at any size.
const LONGEST_TEXT: usize = 200_000;

/// With more constants than this, they are data more than sizes.
const MOST_CONSTANTS: usize = 6;

/// How an attempt ended. [`try_sizes`] has told the race already.
#[derive(Clone, Debug, PartialEq)]
enum Attempt {
    /// The unit is `scaled` or violated, or no other size can do better.
    Settled,
    /// CBMC did not finish, so a smaller size may help.
    TooSlow(Reason),
    /// The small program behaves otherwise than the real one, so a larger size may help.
    Unlike(Reason),
}

pub struct Shrinker;

#[async_trait::async_trait]
impl Branch for Shrinker {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        Stage::Provers
    }

    async fn run(&self, job: &Job) {
        let constants = candidates(job, constants::find).await;
        if constants.is_empty() || constants.len() > MOST_CONSTANTS {
            return;
        }
        for size in [8, 4, 16] {
            match try_sizes(job, &constants::shrink_all(&constants, size)).await {
                Attempt::Settled => return,
                Attempt::TooSlow(_) if size != 8 => return,
                Attempt::TooSlow(_) | Attempt::Unlike(_) => {}
            }
        }
    }
}

/// The constants that are worth shrinking, smallest first. A capped unit has none: it cannot be proved at any size.
async fn candidates(job: &Job, find: fn(&Spelling) -> Vec<Constant>) -> Vec<Constant> {
    if !job.unit().caps.is_empty() || job.program.text.len() > LONGEST_TEXT {
        return Vec::new();
    }
    spelling_of(job).await.as_ref().map(find).unwrap_or_default()
}

/// The other provers say why, if the text cannot be read.
async fn spelling_of(job: &Job) -> Option<Spelling> {
    let (sources, program) = (job.subject().sources().await.ok()?, &job.program);
    Some(Spelling::of(&program.text, &sources.all[0].typed, &program.target.path, &job.unit().harness_name()))
}

/// Shrinks the program, checks it with CBMC, compares the slices, and tells the race the outcome.
async fn try_sizes(job: &Job, choices: &[Choice]) -> Attempt {
    let sizes: Vec<String> =
        choices.iter().map(|(one, small)| format!("{} shrunk to {small}", one.value)).collect();
    let trial = Trial { job, choices, sizes: sizes.join(" and ") };
    let attempt = trial.run().await.unwrap_or_else(|reason| Attempt::TooSlow(reason.into()));
    if let Attempt::TooSlow(reason) | Attempt::Unlike(reason) = &attempt {
        job.tell(Outcome::unknown(reason.clone().after(&format!("with {}, ", trial.sizes))));
    }
    attempt
}

struct Trial<'a> {
    job: &'a Job,
    choices: &'a [Choice],
    /// The choices in words.
    sizes: String,
}

impl Trial<'_> {
    async fn run(&self) -> Result<Attempt, NoAnswer> {
        let job = self.job;
        // The other branches can decide the real program, so they get most of the time.
        let now = Instant::now();
        let limits =
            Limits { deadline: now + job.deadline.saturating_duration_since(now) / 3, ..job.limits() };
        let (subject, text) = (job.subject(), constants::shrunk(&job.program.text, self.choices));
        let checker = match subject.read(&text).await {
            Ok(sources) => Checker::new(&subject, subject.lower(sources, Purpose::Proof)).await?,
            Err(error) => return Ok(self.settle(Outcome::unknown(Obstacle::from(error)))),
        };
        let largest = self.choices.iter().map(|&(_, small)| small).max().unwrap_or(0);
        let first_bound = u32::try_from(largest).unwrap_or(u32::MAX).saturating_add(2);
        for bound in [first_bound, first_bound.saturating_mul(3)] {
            let verdicts = checker.check(&Query::at(bound), limits).await?;
            if verdicts.has_fault() {
                return self.stretch(&checker, &verdicts, bound, limits).await;
            }
            return Ok(match verdicts.obstacles().into_iter().next() {
                None => self.compare().await,
                Some(obstacle @ (Obstacle::Flag(_) | Obstacle::Unlike(_) | Obstacle::Gap(..)))
                    if !obstacle.only_narrows() =>
                {
                    self.settle(Outcome::unknown(obstacle))
                }
                Some(_) if verdicts.is_past_bound() => continue,
                Some(obstacle) => Attempt::Unlike(obstacle.into()),
            });
        }
        Ok(Attempt::TooSlow(Reason::new(Code::SmallerSizes, "a loop is still too long to unroll")))
    }

    fn settle(&self, outcome: Outcome) -> Attempt {
        self.job.tell(outcome);
        Attempt::Settled
    }

    async fn compare(&self) -> Attempt {
        let (job, passed) = (self.job, format!("nothing fails with {}", self.sizes));
        let bounded = |obstacle| {
            self.settle(Outcome::Bounded(vec![Reason::new(Code::SmallerSizes, &passed), obstacle]))
        };
        let Some((frama_c, spelling)) = job.tools.frama_c.as_ref().zip(spelling_of(job).await) else {
            return bounded(Reason::new(
                Code::MissingTool,
                "install Frama-C to compare that with the real program",
            ));
        };
        match slices::similarity(job, &spelling, frama_c, self.choices, job.limits()).await {
            Ok(Some(similarity @ 1.0..)) => self.settle(Outcome::Scaled {
                reason: Reason::new(
                    Code::SmallerSizes,
                    format!("{passed}, and the dependence slices are equal"),
                ),
                similarity,
            }),
            Ok(Some(similarity)) => {
                let rounded_down = (similarity * 100.0).floor() / 100.0;
                Attempt::Unlike(Reason::new(
                    Code::SmallerSizes,
                    format!("nothing fails, but the dependence slices differ (similarity {rounded_down})"),
                ))
            }
            Ok(None) => bounded(Reason::new(Code::ToolFailed, "Frama-C found no property to slice from")),
            Err(reason) => bounded(reason.into()),
        }
    }

    /// A failure of the small program only proposes inputs for the real one.
    async fn stretch(
        &self,
        checker: &Checker,
        verdicts: &Verdicts<'_>,
        bound: u32,
        limits: Limits,
    ) -> Result<Attempt, NoAnswer> {
        let job = self.job;
        let only = verdicts.faults().take(2).map(|(id, ..)| id.to_owned()).collect();
        // Slicing would drop the steps that tell which line took each draw.
        let query = Query { only, traces: true, unsliced: true, ..Query::at(bound) };
        let traced = checker.check(&query, limits).await?;
        let sizes: Vec<(u64, u64)> =
            self.choices.iter().map(|(constant, small)| (*small, constant.value)).collect();
        for (_, draws) in traced.traces() {
            for tape in stretch::tapes(&draws, &sizes) {
                match job.replayer.replay(job.unit(), &tape, job.deadline).await {
                    Ok(Replayed::Failed(findings)) => {
                        job.tell_failures(findings);
                        return Ok(Attempt::Settled);
                    }
                    Ok(Replayed::Missed(_)) => job.seeds.offer(tape),
                    Err(error) => return Ok(self.settle(Outcome::unknown(error))),
                }
            }
        }
        Ok(Attempt::Unlike(Reason::new(
            Code::PossibleFailure,
            "the program fails, but that gave no finding at the real size",
        )))
    }
}
