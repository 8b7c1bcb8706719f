//! Races the branches on one unit.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use super::cache::{Cache, Recalled};
use super::outcomes::{Attribution, Outcomes};
use super::turns::{Shares, Turns};
use super::{Event, UnitResult};
use crate::branches::{Answer, Branch, Job, Lessons, Outcome, Proposer, Seeds, Stage, contenders};
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::project::settings::Settings;
use crate::proof::Reading;
use crate::reason::{Code, Reason};
use crate::replay::{Replayed, Replayer};
use crate::tools::cc::Compiler;
use crate::tools::toolbox::Toolbox;

/// After an error, the search may look for failures on other lines for one part in this many of the budget.
const GRACE_PARTS: u32 = 5;
/// After a proof, it may look for the kinds that the proof leaves open for one part in this many.
const GRACE_PARTS_AFTER_PROOF: u32 = 25;

/// What the races of one file share.
pub struct FileRace<'a> {
    pub program: Arc<Program>,
    pub reading: Arc<Reading>,
    pub settings: Arc<Settings>,
    pub tools: Arc<Toolbox>,
    pub replayer: Arc<Replayer>,
    pub lessons: Arc<Lessons>,
    pub contenders: Vec<Arc<dyn Branch>>,
    /// One for each unit that may use the processor.
    pub slots: Semaphore,
    pub cache: Option<Cache<'a>>,
    pub on_event: &'a (dyn Fn(Event) + Send + Sync),
}

impl<'a> FileRace<'a> {
    pub fn new(
        program: &'a Arc<Program>,
        settings: &Arc<Settings>,
        tools: &Arc<Toolbox>,
        compiler: &Compiler,
        on_event: &'a (dyn Fn(Event) + Send + Sync),
    ) -> Self {
        Self {
            reading: Arc::default(),
            lessons: Arc::default(),
            program: program.clone(),
            settings: settings.clone(),
            tools: tools.clone(),
            replayer: Arc::new(Replayer::new(program.clone(), compiler, settings.clone())),
            contenders: contenders(settings).into_iter().map(Arc::from).collect(),
            slots: Semaphore::new(settings.jobs.max(1)),
            cache: Cache::open(program, settings, tools),
            on_event,
        }
    }
}

/// When units outnumber the cores, each gets its cheap rounds before any gets its long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    /// For a first answer.
    SearchOnly,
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
    outcomes: Outcomes,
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
            outcomes: Outcomes::default(),
            finished: Vec::new(),
        }
    }

    pub fn result(&self, program: &Program) -> UnitResult {
        self.recalled.result.clone().unwrap_or_else(|| {
            self.outcomes.result(&program.units[self.index], &program.target.notes, self.spent)
        })
    }

    /// Tries the tapes that failed last time, and gives the search the last corpus.
    pub async fn resume(&mut self, file: &FileRace<'_>) {
        let (unit, started) = (&file.program.units[self.index], Instant::now());
        let Recalled { failing, corpus, fails_as_before, lines, .. } = std::mem::take(&mut self.recalled);
        let mut all_fail = !failing.is_empty();
        if let Some((branch, proposer)) = fails_as_before {
            let _slot = file.slots.acquire().await;
            for tape in &failing {
                let replay = file.replayer.replay(unit, tape, Instant::now() + file.settings.timeout);
                // This is not in a task of its own, so a panic would end the file's other units.
                match AssertUnwindSafe(replay).catch_unwind().await {
                    Ok(Ok(Replayed::Failed(findings))) => {
                        for finding in findings {
                            self.outcomes.add(
                                Outcome::Violated(finding),
                                Attribution { contender: 0, branch, proposer, elapsed: started.elapsed() },
                            );
                        }
                    }
                    _ => all_fail = false,
                }
            }
        }
        failing.into_iter().chain(corpus).for_each(|tape| self.seeds.offer(tape));
        if all_fail && fails_as_before.is_some() {
            self.outcomes.lines = lines;
            self.finish(file);
        }
    }

    fn finish(&mut self, file: &FileRace<'_>) {
        self.is_over = true;
        let result = self.result(&file.program);
        (file.on_event)(Event::Result { result: result.clone().into(), is_final: true });
        if let Some(cache) = file.cache.as_ref().filter(|_| file.replayer.fault().is_none()) {
            cache.remember(&file.program.units[self.index], &result, self.seeds.take());
        }
    }

    pub async fn run(&mut self, file: &FileRace<'_>, round: Round) {
        let mut slot = file.slots.acquire().await.ok();
        let (settings, started) = (&file.settings, Instant::now());
        let origin = started.checked_sub(self.spent).unwrap_or(started);
        let mut deadline = (origin + settings.timeout).min(
            started
                + match round {
                    Round::SearchOnly => Duration::from_millis(60),
                    Round::Short => Duration::from_millis(1200),
                    Round::Full => settings.timeout,
                },
        );
        let model_deadline = origin + settings.model_timeout().unwrap_or_default();
        let (unit, profile) = (&file.program.units[self.index], file.program.target.profile);
        let may_be_proved = unit.caps.is_empty() || unit.any_length.is_some();
        let has_quick_builds_to_make = profile.budget_covers_builds && file.replayer.builds_quickly();
        let mut turns = Turns::new(Shares::new(settings, has_quick_builds_to_make, self.spent), started);
        let (answers, mut inbox) = mpsc::unbounded_channel();
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
        for (contender, branch) in file.contenders.iter().enumerate() {
            let is_model = branch.proposer() == Proposer::Model;
            let takes_part = round == Round::Full
                || (!is_model
                    && ((round == Round::Short && (may_be_proved || branch.lifts_caps()))
                        || branch.stage() == Stage::Search));
            if takes_part && !self.finished.contains(&contender) {
                let job = Job {
                    program: file.program.clone(),
                    reading: file.reading.clone(),
                    unit_index: self.index,
                    settings: settings.clone(),
                    tools: file.tools.clone(),
                    replayer: file.replayer.clone(),
                    seeds: self.seeds.clone(),
                    lessons: file.lessons.clone(),
                    // A round ends its branches itself. They plan for the unit's whole budget.
                    deadline: if is_model { model_deadline } else { origin + settings.timeout },
                    contender,
                    answers: answers.clone(),
                };
                let (branch, turn) = (branch.clone(), turns.enter(contender, branch.stage()));
                let task = tasks.spawn(async move {
                    if turn.await.is_ok() {
                        branch.run(&job).await;
                    }
                });
                running.insert(task.id(), (contender, task));
            }
        }
        let is_model = |contender: usize| file.contenders[contender].proposer() == Proposer::Model;
        let mut is_in_grace = false;
        while !running.is_empty() {
            let has_built_in = running.values().any(|(contender, _)| !is_model(*contender));
            // A model mostly waits, so the next unit may have the processor, and the user the verdict.
            if !has_built_in && slot.take().is_some() && !(0..file.contenders.len()).all(is_model) {
                (file.on_event)(Event::AwaitsModel(self.result(&file.program).into()));
            }
            let next_turn = turns.start_due(Instant::now());
            let mut is_news = false;
            tokio::select! {
                biased;
                Some(answer) = inbox.recv() => {
                    if matches!(answer.outcome, Outcome::FirstRunsDone) {
                        turns.first_runs_are_done(Instant::now());
                    }
                    is_news = self.hear(file, answer, origin);
                }
                Some(ended) = tasks.join_next_with_id() => {
                    let id = ended.as_ref().map_or_else(|error| error.id(), |(id, ())| *id);
                    if let Some((contender, _)) = running.remove(&id) {
                        self.finished.push(contender);
                        turns.has_finished(contender, Instant::now());
                        if ended.is_err() {
                            let words = "a branch stopped on a fault in disprove itself. Please report it";
                            let outcome = Outcome::unknown(Reason::new(Code::Internal, words));
                            self.hear(file, Answer { contender, outcome }, origin);
                        }
                    }
                }
                () = tokio::time::sleep_until(if has_built_in { deadline } else { model_deadline }.into()) => {
                    running.extract_if(|_, (contender, _)| !has_built_in || !is_model(*contender)).for_each(|(_, (_, task))| task.abort());
                }
                () = tokio::time::sleep_until(next_turn.unwrap_or(deadline).into()), if next_turn.is_some() => {}
            }
            self.spent = origin.elapsed();
            if self.outcomes.is_settled(settings.accept_scaled) && !std::mem::replace(&mut is_in_grace, true)
            {
                let has_error = self.outcomes.has_error();
                let looks_further =
                    (has_error || self.outcomes.has_proof_with_exceptions()) && !profile.has_one_failure;
                let goes_on =
                    |contender: usize| looks_further && file.contenders[contender].stage() == Stage::Search;
                running
                    .extract_if(|_, (contender, _)| !goes_on(*contender))
                    .for_each(|(_, (_, task))| task.abort());
                let grace = settings.timeout / if has_error { GRACE_PARTS } else { GRACE_PARTS_AFTER_PROOF };
                deadline = (origin + settings.timeout).min(Instant::now() + grace);
            }
            if is_news && !running.is_empty() {
                (file.on_event)(Event::Result { result: self.result(&file.program).into(), is_final: false });
            }
        }
        // Their processes die as the tasks are dropped.
        tasks.shutdown().await;
        while let Ok(answer) = inbox.try_recv() {
            self.hear(file, answer, origin);
        }
        self.outcomes.is_complete = self.finished.len() == file.contenders.len();
        if round == Round::Full
            || self.outcomes.is_settled(settings.accept_scaled)
            || self.outcomes.is_complete
        {
            self.finish(file);
        }
    }

    fn hear(&mut self, file: &FileRace<'_>, Answer { contender, outcome }: Answer, origin: Instant) -> bool {
        let branch = &file.contenders[contender];
        self.outcomes.add(
            outcome,
            Attribution {
                contender,
                branch: branch.name(),
                proposer: branch.proposer(),
                elapsed: origin.elapsed(),
            },
        )
    }
}
