//! Tries the ways to prove one function, from those that assume least.

use std::sync::Arc;
use std::time::Instant;

use super::houdini::{self, Miss};
use super::written::{self, Written};
use super::{Job, explain};
use crate::core::Sources;
use crate::harness::opening::{Call, Module, Opening};
use crate::proof::deduction::logic::Stop;
use crate::proof::deduction::{self, Certificate, Prover, Subject, Summary};
use crate::proof::{Lowered, Obstacle};
use crate::reason::Reason;

/// How many passes of each loop run as they are, in the later attempts.
const PEELS: [u32; 2] = [1, 10];

pub struct Attempts<'a> {
    pub job: &'a Job,
    pub sources: &'a Arc<Sources>,
    pub stop: &'a Stop,
    pub written: Vec<Written>,
}

/// Any object and any statics, then invariants of one or the other, then of both.
fn openings(whole: &Opening) -> Vec<Opening> {
    let (has_lives, has_module) = (!whole.lives.is_empty(), !whole.module.variables.is_empty());
    let choices = [(false, false), (false, true), (true, false), (true, true)];
    let choices =
        choices.into_iter().filter(|&(lives, module)| (has_lives || !lives) && (has_module || !module));
    let opening = |(lives, module): (bool, bool)| Opening {
        lives: if lives { whole.lives.clone() } else { Vec::new() },
        module: if module { whole.module.clone() } else { Module::default() },
        ..Opening::of(whole.entry.clone())
    };
    choices.map(opening).collect()
}

impl Attempts<'_> {
    pub fn lower(&self, opening: &Opening, summaries: &[Arc<Summary>]) -> Result<Arc<Lowered>, Obstacle> {
        deduction::lower(&self.job.subject(), self.sources.clone(), opening, summaries)
    }

    /// The error says whether it is worth peeling loops. `on_miss` hears what is in the way in the entry.
    pub fn one(
        &self,
        (opening, lowered): (&Opening, &Arc<Lowered>),
        summaries: &[Arc<Summary>],
        peels: u32,
        on_miss: Option<&mut dyn FnMut(Reason)>,
    ) -> Result<Certificate, bool> {
        let started = Instant::now();
        let mut prover = Prover::new(lowered, opening, summaries, peels, self.stop.clone()).ok_or(false)?;
        let offers = written::offers(&mut prover, &self.written);
        let (built, result) = (started.elapsed(), houdini::search(&mut prover, &offers));
        let size = (prover.solver.terms.count(), prover.obligations().len(), prover.cuts().len());
        tracing::debug!(
            "deduction of {}, {peels} peels: terms, obligations and cuts {size:?} in {built:.1?}, all in {:.1?}: {:?}",
            opening.entry.function,
            started.elapsed(),
            result.as_ref().err().map(|miss| explain::reason(&mut prover, miss, &offers).to_string())
        );
        result.map_err(|miss| {
            let is_in_entry =
                !matches!(miss, Miss::Open { obligation, .. } if prover.obligations()[obligation].is_earlier);
            if let Some(on_miss) = on_miss.filter(|_| is_in_entry && !(self.stop)()) {
                on_miss(explain::reason(&mut prover, &miss, &offers));
            }
            prover.cuts().iter().any(|cut| matches!(cut.subject, Subject::Loop { is_recursion: false, .. }))
                && miss.may_yield(&prover)
        })
    }

    pub fn all(
        &self,
        whole: &Opening,
        summaries: &[Arc<Summary>],
        mut on_miss: impl FnMut(Reason, &Opening),
    ) -> Result<Option<Certificate>, Obstacle> {
        let mut worth_peeling = Vec::new();
        for opening in openings(whole).into_iter().take_while(|_| !(self.stop)()) {
            let lowered = self.lower(&opening, summaries)?;
            let result = self.one((&opening, &lowered), summaries, 0, Some(&mut |it| on_miss(it, &opening)));
            match result {
                Ok(certificate) => return Ok(Some(certificate)),
                Err(is_worth_it) => worth_peeling.extend(is_worth_it.then_some((opening, lowered))),
            }
        }
        let later = PEELS.into_iter().flat_map(|peels| worth_peeling.iter().map(move |it| (peels, it)));
        Ok(later.take_while(|_| !(self.stop)()).find_map(|(peels, (opening, lowered))| {
            self.one((opening, lowered), summaries, peels, None).ok()
        }))
    }

    /// Of those that can be proved, each with the help of the ones before it. The file's units share that work.
    pub fn summaries(&self, callees: &[Call]) -> Vec<Arc<Summary>> {
        let (known, graph) = (&self.job.reading.summaries, &self.job.program.graph);
        let mut all: Vec<Arc<Summary>> = Vec::new();
        for call in callees.iter().take_while(|_| !(self.stop)()) {
            let found = known.get(&call.function).map(|it| it.clone());
            let found = found.unwrap_or_else(|| {
                let reach = graph.reach(graph.find(&call.function));
                let below: Vec<_> = all.iter().filter(|it| reach.contains(it.function())).cloned().collect();
                let certificate = self.all(&Opening::of(call.clone()), &below, |_, _| ()).ok().flatten();
                let summary = certificate.and_then(Certificate::into_summary).map(Arc::new);
                if !(self.stop)() {
                    known.insert(call.function.clone(), summary.clone());
                }
                summary
            });
            all.extend(found);
        }
        all
    }
}
