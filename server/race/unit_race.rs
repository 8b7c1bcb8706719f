//! Races the branches on one unit.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use super::cache::{Cache, Recalled};
use super::standing::{Source, Standing};
use super::{Event, UnitResult};
use crate::branches::{Answer, Branch, Job, Outcome, Proposer, Seeds};
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::project::settings::{BranchName, Settings};
use crate::project::target::Property;
use crate::proof::Reading;
use crate::replay::{Replayed, Replayer};
use crate::tools::toolbox::Toolbox;

/// After an error, the search may look for failures on other lines for one part in this many of the budget.
const GRACE_PARTS: u32 = 5;

/// How long a task's provers leave the processor to its builds, and then to its search.
const LONGEST_HEAD_START: Duration = Duration::from_millis(400);
const FIRST_SEARCH: Duration = Duration::from_millis(60);

/// What the races of one file share.
pub struct Track<'a> {
    pub program: Arc<Program>,
    pub reading: Arc<Reading>,
    pub settings: Arc<Settings>,
    pub tools: Arc<Toolbox>,
    pub replayer: Arc<Replayer>,
    pub contenders: Vec<Arc<dyn Branch>>,
    /// One for each unit that may use the processor.
    pub slots: Semaphore,
    pub cache: Option<Cache<'a>>,
    pub on_event: &'a (dyn Fn(Event) + Send + Sync),
}

/// When units outnumber the cores, each gets its cheap rounds before any gets its long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    /// The search alone, for a first answer.
    Glance,
    /// Long enough to settle a simple function. The provers join in where a proof is possible.
    Short,
    Full,
}

#[derive(Debug)]
pub struct UnitRace {
    pub index: usize,
    pub seeds: Arc<Seeds>,
    pub spent: Duration,
    pub is_over: bool,
    standing: Standing,
    recalled: Recalled,
    /// The contenders that have said all they can.
    finished: Vec<usize>,
}

impl UnitRace {
    pub fn new(unit: &Unit, cache: Option<&Cache<'_>>) -> Self {
        let recalled =
            cache.filter(|_| unit.skipped.is_none()).map(|cache| cache.recall(unit)).unwrap_or_default();
        Self {
            index: unit.index,
            seeds: Arc::default(),
            spent: Duration::ZERO,
            is_over: unit.skipped.is_some() || recalled.result.is_some(),
            recalled,
            standing: Standing::default(),
            finished: Vec::new(),
        }
    }

    pub fn result(&self, program: &Program) -> UnitResult {
        self.recalled.result.clone().unwrap_or_else(|| {
            self.standing.result(&program.units[self.index], &program.target.notes, self.spent)
        })
    }

    /// Tries the tapes that failed last time, and gives the search the last corpus.
    pub async fn resume(&mut self, track: &Track<'_>) {
        let (unit, started) = (&track.program.units[self.index], Instant::now());
        let Recalled { failing, corpus, fails_as_before, .. } = std::mem::take(&mut self.recalled);
        let mut all_fail = !failing.is_empty();
        if let Some((branch, proposer)) = fails_as_before {
            let _slot = track.slots.acquire().await;
            for tape in &failing {
                let replay = track.replayer.replay(unit, tape, Instant::now() + track.settings.timeout);
                // This is not in a task of its own, so a panic would end the file's other units.
                match AssertUnwindSafe(replay).catch_unwind().await {
                    Ok(Ok(Replayed::Failed(findings))) => {
                        for finding in findings {
                            self.standing.add(
                                Outcome::Violated(finding),
                                Source { contender: 0, branch, proposer, elapsed: started.elapsed() },
                            );
                        }
                    }
                    _ => all_fail = false,
                }
            }
        }
        failing.into_iter().chain(corpus).for_each(|tape| self.seeds.offer(tape));
        if all_fail && fails_as_before.is_some() {
            self.finish(track);
        }
    }

    fn finish(&mut self, track: &Track<'_>) {
        self.is_over = true;
        let result = self.result(&track.program);
        (track.on_event)(Event::Result { result: result.clone().into(), is_final: true });
        if let Some(cache) = track.cache.as_ref().filter(|_| track.replayer.fault().is_none()) {
            cache.remember(&track.program.units[self.index], &result, self.seeds.take());
        }
    }

    pub async fn run(&mut self, track: &Track<'_>, round: Round) {
        let mut slot = track.slots.acquire().await.ok();
        let (settings, started) = (&track.settings, Instant::now());
        let origin = started.checked_sub(self.spent).unwrap_or(started);
        let mut deadline = (origin + settings.timeout).min(
            started
                + match round {
                    Round::Glance => Duration::from_millis(60),
                    Round::Short => Duration::from_millis(1200),
                    Round::Full => settings.timeout,
                },
        );
        let model_deadline = origin + settings.model_timeout().unwrap_or_default();
        let unit = &track.program.units[self.index];
        let may_be_proved = unit.caps.is_empty() || unit.any_length.is_some();
        let has_search = track
            .contenders
            .iter()
            .any(|branch| branch.name() == BranchName::Search && branch.proposer() == Proposer::BuiltIn);
        let (answers, mut inbox) = mpsc::unbounded_channel();
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
        for (contender, branch) in track.contenders.iter().enumerate() {
            let is_model = branch.proposer() == Proposer::Model;
            let takes_part = round == Round::Full
                || (!is_model
                    && ((round == Round::Short && may_be_proved) || branch.name() == BranchName::Search));
            if takes_part && !self.finished.contains(&contender) {
                let job = Job {
                    program: track.program.clone(),
                    reading: track.reading.clone(),
                    unit_index: self.index,
                    settings: settings.clone(),
                    tools: track.tools.clone(),
                    replayer: track.replayer.clone(),
                    seeds: self.seeds.clone(),
                    // A round ends its branches itself. They plan for the unit's whole budget.
                    deadline: if is_model { model_deadline } else { origin + settings.timeout },
                    contender,
                    answers: answers.clone(),
                };
                let (branch, waits) =
                    (branch.clone(), has_search && !is_model && branch.name() != BranchName::Search);
                let task = tasks.spawn(async move {
                    if waits {
                        head_start_of_search(&job).await;
                    }
                    branch.run(&job).await
                });
                running.insert(task.id(), (contender, task));
            }
        }
        let is_model = |contender: usize| track.contenders[contender].proposer() == Proposer::Model;
        let mut is_in_grace = false;
        while !running.is_empty() {
            let has_built_in = running.values().any(|(contender, _)| !is_model(*contender));
            // A model mostly waits, so the next unit may have the processor, and the user the verdict.
            if !has_built_in && slot.take().is_some() && !(0..track.contenders.len()).all(is_model) {
                (track.on_event)(Event::AwaitsModel(self.result(&track.program).into()));
            }
            let mut is_news = false;
            tokio::select! {
                biased;
                Some(answer) = inbox.recv() => is_news = self.hear(track, answer, origin),
                Some(ended) = tasks.join_next_with_id() => {
                    let id = ended.as_ref().map_or_else(|error| error.id(), |(id, ())| *id);
                    if let Some((contender, _)) = running.remove(&id) {
                        self.finished.push(contender);
                        if ended.is_err() {
                            let outcome = Outcome::Unknown("a branch stopped on a fault in disprove itself. Please report it".into());
                            self.hear(track, Answer { contender, outcome }, origin);
                        }
                    }
                }
                () = tokio::time::sleep_until(if has_built_in { deadline } else { model_deadline }.into()) => {
                    running.extract_if(|_, (contender, _)| !has_built_in || !is_model(*contender)).for_each(|(_, (_, task))| task.abort());
                }
            }
            self.spent = origin.elapsed();
            if self.standing.is_settled(settings.accept_scaled) && !std::mem::replace(&mut is_in_grace, true)
            {
                let looks_further =
                    self.standing.has_error() && track.program.target.property == Property::Safety;
                let goes_on = |contender: usize| {
                    looks_further
                        && track.contenders[contender].name() == BranchName::Search
                        && !is_model(contender)
                };
                running
                    .extract_if(|_, (contender, _)| !goes_on(*contender))
                    .for_each(|(_, (_, task))| task.abort());
                deadline = (origin + settings.timeout).min(Instant::now() + settings.timeout / GRACE_PARTS);
            }
            if is_news && !running.is_empty() {
                (track.on_event)(Event::Result {
                    result: self.result(&track.program).into(),
                    is_final: false,
                });
            }
        }
        // Their processes die as the tasks are dropped.
        tasks.shutdown().await;
        while let Ok(answer) = inbox.try_recv() {
            self.hear(track, answer, origin);
        }
        if round == Round::Full
            || self.standing.is_settled(settings.accept_scaled)
            || self.finished.len() == track.contenders.len()
        {
            self.finish(track);
        }
    }

    fn hear(&mut self, track: &Track<'_>, Answer { contender, outcome }: Answer, origin: Instant) -> bool {
        let branch = &track.contenders[contender];
        self.standing.add(
            outcome,
            Source {
                contender,
                branch: branch.name(),
                proposer: branch.proposer(),
                elapsed: origin.elapsed(),
            },
        )
    }
}

/// Most of a small task's failures come within a few runs, and its builds are not made before the race.
async fn head_start_of_search(job: &Job) {
    let is_task = job.program.target.property == Property::UnreachCall;
    if is_task && job.replayer.builds_quickly() {
        let first_search = async {
            _ = job.replayer.build().await;
            tokio::time::sleep(FIRST_SEARCH).await;
        };
        _ = tokio::time::timeout(LONGEST_HEAD_START.min(job.settings.timeout / 20), first_search).await;
    }
}
