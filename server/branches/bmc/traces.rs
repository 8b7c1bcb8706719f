//! Turns the properties that CBMC fails into tapes, and replays them.

use std::collections::HashMap;

use super::argument_order;
use crate::branches::{Job, Outcome};
use crate::harness::tape::Tape;
use crate::proof::checker::{Checker, Meaning, Verdicts};
use crate::proof::conditions::{Obstacle, short_place};
use crate::replay::{FailureKind, Replayed, Severity};
use crate::tools::cbmc::{Class, NoAnswer, Property, Query};
use crate::tools::process::Limits;

/// How many traces one round asks for.
const MOST_TRACES: usize = 6;

/// At how many bounds a property may give a trace that does not replay.
const MOST_TRIES: u32 = 3;

pub struct Hunt<'a> {
    job: &'a Job,
    limits: Limits,
    obstacle: Option<&'a Obstacle>,
    tries: HashMap<String, u32>,
    /// The program without the runs that end early, once those have got in the way.
    narrowed: Option<Checker>,
    is_over: bool,
}

impl<'a> Hunt<'a> {
    pub fn new(job: &'a Job, limits: Limits, obstacle: Option<&'a Obstacle>) -> Self {
        Self { job, limits, obstacle, tries: HashMap::new(), narrowed: None, is_over: false }
    }

    pub fn narrowed(&self) -> Option<&Checker> {
        self.narrowed.as_ref()
    }

    /// An error was found, or CBMC's view is too far from the real code to find one.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// `verdicts` came from [`Self::narrowed`] if there is one, else from `whole`.
    pub async fn follow(
        &mut self,
        whole: &Checker,
        verdicts: &Verdicts,
        query: &Query,
    ) -> Result<(), NoAnswer> {
        let tries = |property: &Property| self.tries.get(&property.id).copied().unwrap_or(0);
        let mut failed: Vec<&Property> =
            verdicts.failed(Meaning::Failure).filter(|one| tries(one) < MOST_TRIES).collect();
        failed.sort_by_key(|property| (tries(property), property.class == Class::Arithmetic));
        // One bad access fails several of CBMC's checks.
        failed.dedup_by_key(|property| (&property.file, property.line, property.class));
        failed.truncate(MOST_TRACES);
        if failed.is_empty() {
            return Ok(());
        }
        let only = failed.iter().map(|property| property.id.clone()).collect();
        let query = Query { only, traces: true, unsliced: self.narrowed.is_some(), ..query.clone() };
        let traced = self.narrowed.as_ref().unwrap_or(whole).check(&query, self.limits).await?;
        let mut is_hindered = false;
        for (id, draws) in traced.traces() {
            let Some(property) = failed.iter().find(|property| property.id == id) else { continue };
            is_hindered |= self.replay(Tape(draws.iter().map(|draw| draw.value).collect()), property).await;
        }
        if is_hindered && self.narrowed.is_none() && !self.is_over {
            let is_clang = self.job.tools.cc.as_ref().is_some_and(|compiler| compiler.is_clang);
            let text = if is_clang {
                self.job.program.text.clone()
            } else {
                argument_order::as_gcc(self.job.program.harnessed())
            };
            self.narrowed = Some(Checker::without_early_faults(&self.job.subject(), &text).await?);
            self.tries.clear();
        }
        let is_spent = |property: &Property| self.tries.get(&property.id) == Some(&MOST_TRIES);
        self.is_over |= self.job.subject().is_task() && verdicts.failed(Meaning::Failure).all(is_spent);
        Ok(())
    }

    /// Returns whether an overflow or a difference from the native run may hide an error.
    async fn replay(&mut self, tape: Tape, property: &Property) -> bool {
        let job = self.job;
        let tries = self.tries.entry(property.id.clone()).or_default();
        let instead = match job.replayer.replay(job.unit(), &tape, job.deadline).await {
            Ok(Replayed::Failed(findings)) => {
                *tries = MOST_TRIES;
                self.is_over |= findings.iter().any(|finding| finding.severity == Severity::Error);
                let is_arithmetic =
                    |kind| matches!(kind, FailureKind::SignedOverflow | FailureKind::InvalidShift);
                let may_hide = findings.iter().any(|finding| is_arithmetic(finding.kind));
                job.tell_failures(findings);
                return may_hide;
            }
            Ok(Replayed::Missed(instead)) => instead,
            Err(error) => {
                self.is_over = true;
                error.to_string()
            }
        };
        *tries += 1;
        job.seeds.offer(tape);
        let place = short_place(&property.file, property.line);
        let place =
            if property.id.starts_with("__disprove_") { String::new() } else { format!(" at {place}") };
        let cause =
            self.obstacle.filter(|one| !one.only_narrows).map(|one| format!("; {one}")).unwrap_or_default();
        job.tell(Outcome::Unknown(format!(
            "CBMC reported a failure{place} that is not shown: {instead}{cause}"
        )));
        true
    }
}
