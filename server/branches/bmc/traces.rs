//! Turns the checks that CBMC fails into tapes, and replays them.

use std::collections::HashMap;

use crate::branches::{Job, Outcome};
use crate::core::{Fault, Position, Purpose};
use crate::harness::tape::Tape;
use crate::proof::checker::{Checker, Verdicts};
use crate::proof::{Line, Obstacle};
use crate::reason::{Code, Reason};
use crate::replay::{Cause, FailureKind, Replayed, Severity};
use crate::tools::cbmc::{NoAnswer, Query};
use crate::tools::process::Limits;

/// How many traces one round asks for.
const MOST_TRACES: usize = 6;
/// At how many bounds a check may give a trace that does not replay.
const MOST_TRIES: u32 = 3;

pub struct Traces<'a> {
    job: &'a Job,
    tries: HashMap<String, u32>,
    /// What the core does not see as it is, which may be why a trace does not replay.
    cause: Option<Obstacle>,
    is_over: bool,
}

impl<'a> Traces<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, tries: HashMap::new(), cause: None, is_over: false }
    }

    /// An error was found, or CBMC's view is too far from the real code to find one.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// The same unit, without the runs that no tape can repeat or that a native build would end early.
    pub async fn repeatable_only(&mut self, whole: &Checker) -> Result<Checker, NoAnswer> {
        self.tries.clear();
        let subject = self.job.subject();
        Checker::new(&subject, subject.lower(whole.lowered().sources.clone(), Purpose::Refutation)).await
    }

    /// Returns whether an overflow or a difference from the native run may hide an error.
    pub async fn follow(
        &mut self,
        checker: &Checker,
        verdicts: &Verdicts<'_>,
        query: Query,
        limits: Limits,
    ) -> Result<bool, NoAnswer> {
        let tries = |id: &str| self.tries.get(id).copied().unwrap_or(0);
        let mut failed: Vec<(&str, Fault, Position)> =
            verdicts.faults().filter(|(id, ..)| tries(id) < MOST_TRIES).collect();
        failed.sort_by_key(|(id, fault, _)| (tries(id), fault.is_arithmetic()));
        failed.dedup_by_key(|(_, fault, at)| (*fault, *at));
        failed.truncate(MOST_TRACES);
        if failed.is_empty() {
            return Ok(false);
        }
        let only = failed.iter().map(|(id, ..)| id.to_string()).collect();
        let traced = checker.check(&Query { only, traces: true, ..query }, limits).await?;
        let cause = verdicts
            .obstacles()
            .into_iter()
            .find(|one| !one.only_narrows() && !matches!(one, Obstacle::MayFail(..)));
        self.cause = self.cause.take().or(cause);
        let cause = self.cause.clone().map(Reason::from);
        let mut is_hindered = false;
        for (id, draws) in traced.traces() {
            let Some(&(_, fault, at)) = failed.iter().find(|(known, ..)| *known == id) else { continue };
            let tape = Tape(draws.iter().map(|draw| draw.value).collect());
            is_hindered |= self.replay(id, tape).await.unwrap_or_else(|instead| {
                let line = Line::of(&checker.lowered().sources, at);
                let reason = instead.after(&format!("CBMC reported {fault}{line} that did not replay: "));
                self.job.tell(Outcome::Unknown([reason].into_iter().chain(cause.clone()).collect()));
                true
            });
        }
        let is_spent = |(id, ..): (&str, _, _)| self.tries.get(id) == Some(&MOST_TRIES);
        self.is_over |= self.job.profile().has_one_failure && verdicts.faults().all(is_spent);
        Ok(is_hindered)
    }

    /// Whether what failed may hide another error, or else what happened instead.
    async fn replay(&mut self, id: &str, tape: Tape) -> Result<bool, Reason> {
        let (job, tries) = (self.job, self.tries.entry(id.to_owned()).or_default());
        let instead = match job.replayer.replay(job.unit(), &tape, job.deadline).await {
            Ok(Replayed::Failed(findings)) => {
                *tries = MOST_TRIES;
                self.is_over |= findings.iter().any(|finding| finding.severity == Severity::Error);
                let is_arithmetic =
                    |kind| matches!(kind, FailureKind::SignedOverflow | FailureKind::InvalidShift);
                let may_hide = findings.iter().any(|finding| is_arithmetic(finding.kind));
                job.tell_failures(findings);
                return Ok(may_hide);
            }
            Ok(Replayed::Missed(miss)) if miss.cause == Cause::Silenced => {
                *tries = MOST_TRIES;
                job.tell(Outcome::unknown(Reason::new(Code::PossibleFailure, miss)));
                return Ok(true);
            }
            Ok(Replayed::Missed(miss)) => Reason::new(Code::PossibleFailure, miss),
            Err(error) => {
                self.is_over = true;
                error.into()
            }
        };
        *tries += 1;
        job.seeds.offer(tape);
        Err(instead)
    }
}
