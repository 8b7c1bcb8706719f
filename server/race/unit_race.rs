//! Races the branches on one unit.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use super::cache::{Cache, Recalled, Unfinished};
use super::outcomes::{Attribution, Outcomes};
use super::turns::{Shares, Turns};
use super::{Event, Selection, UnitResult, Verdict};
use crate::branches::{Answer, Branch, Job, Lessons, Outcome, Proposer, Seeds, Stage, contenders};
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::project::settings::Settings;
use crate::proof::Reading;
use crate::reason::{Code, Reason};
use crate::replay::{Lines, Replayed, Replayer};
use crate::tools::cc::Compiler;
use crate::tools::toolbox::Toolbox;

/// After an error, the search may look for failures on other lines for one part in this many of the budget.
const GRACE_PARTS: u32 = 5;
/// After a proof, it may look for the kinds that the proof leaves open for one part in this many.
const GRACE_PARTS_AFTER_PROOF: u32 = 25;
const LONGEST_GRACE_AFTER_PROOF: Duration = Duration::from_secs(1);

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

/// Each unit of a file gets its cheap rounds before any gets its long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    /// For a first answer.
    SearchOnly,
    /// Long enough to settle a simple function. The provers join in where a proof is possible.
    Short,
    /// The rest of the unit's budget, or this much of it.
    Full(Option<Duration>),
}

impl Round {
    /// The work after which the search pauses.
    fn work(self) -> Option<Duration> {
        match self {
            Self::SearchOnly => Some(Duration::from_millis(40)),
            Self::Short => Some(Duration::from_millis(300)),
            Self::Full(_) => None,
        }
    }

    /// The wall clock for the provers, and the last stop for the search.
    fn lengths(self, timeout: Duration) -> [Duration; 2] {
        match self {
            Self::SearchOnly => [Duration::from_secs(1); 2],
            Self::Short => [Duration::from_millis(1200), Duration::from_secs(4)],
            Self::Full(turn) => [turn.unwrap_or(timeout); 2],
        }
    }
}

#[derive(Debug)]
pub struct UnitRace {
    pub index: usize,
    pub seeds: Arc<Seeds>,
    pub spent: Duration,
    pub is_over: bool,
    pub has_met_provers: bool,
    has_run: bool,
    outcomes: Outcomes,
    recalled: Recalled,
    /// The contenders that have said all they can.
    finished: Vec<usize>,
}

impl UnitRace {
    pub fn new(unit: &Unit, file: &FileRace<'_>, selection: &Selection) -> Self {
        let cache = file.cache.as_ref().filter(|_| unit.skipped.is_none());
        let recalled = cache.map(|cache| cache.recall(unit)).unwrap_or_default();
        let open = recalled.unfinished.filter(|it| !(it.had_its_share && selection.leaves_unfinished));
        let seeds = Seeds::default();
        selection
            .seeds
            .iter()
            .filter(|(name, _)| *name == unit.function)
            .for_each(|(_, tape)| seeds.offer(tape.clone()));
        Self {
            index: unit.index,
            seeds: seeds.into(),
            spent: open.map_or(Duration::ZERO, |open| open.spent),
            is_over: unit.skipped.is_some() || (recalled.result.is_some() && open.is_none()),
            has_met_provers: open.is_some_and(|open| open.has_met_provers),
            has_run: false,
            recalled,
            outcomes: Outcomes::default(),
            finished: Vec::new(),
        }
    }

    pub fn result(&self, program: &Program) -> UnitResult {
        let new = self.outcomes.result(&program.units[self.index], &program.target.notes, self.spent);
        let is_better = |old: &&UnitResult| !self.has_run || old.conclusion.verdict < new.conclusion.verdict;
        self.recalled.result.as_ref().filter(is_better).cloned().unwrap_or(new)
    }

    fn lines(&self) -> Option<&Lines> {
        self.outcomes.lines.as_ref().or(self
            .recalled
            .latest
            .as_ref()
            .and_then(|latest| latest.lines.as_ref()))
    }

    pub fn lines_reached_in(&self, functions: &[String]) -> usize {
        let all = self.lines().into_iter().flat_map(|lines| &lines.functions);
        all.filter(|it| functions.contains(&it.name)).map(|it| it.reached.len()).sum()
    }

    pub fn lines_unreached(&self) -> usize {
        self.lines().map_or(0, |lines| lines.reachable.saturating_sub(lines.reached))
    }

    /// The verdict of the last check, perhaps on other code.
    pub fn last_verdict(&self) -> Option<Verdict> {
        self.recalled.latest.as_ref().map(|latest| latest.verdict)
    }

    /// Tries the tapes that failed last time.
    pub async fn resume(&mut self, file: &FileRace<'_>) {
        let (unit, started) = (&file.program.units[self.index], Instant::now());
        let failing = std::mem::take(&mut self.recalled.failing);
        let mut all_fail = !failing.is_empty();
        if let Some((branch, proposer)) = self.recalled.fails_as_before {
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
        failing.into_iter().for_each(|tape| self.seeds.offer(tape));
        if all_fail && self.recalled.fails_as_before.is_some() {
            (self.outcomes.lines, self.has_run) = (self.lines().cloned(), true);
            self.finish(file, None);
        }
    }

    fn unfinished(&self, had_its_share: bool) -> Unfinished {
        Unfinished { spent: self.spent, has_met_provers: self.has_met_provers, had_its_share }
    }

    /// Ends it with what it has. A later check may go on from here.
    pub fn put_off(&mut self, file: &FileRace<'_>, had_its_share: bool) {
        self.outcomes.last_stop = Some(Reason::new(Code::Bound, "the file's budget left it no more time"));
        self.finish(file, Some(self.unfinished(had_its_share)));
    }

    /// For a check that is cancelled.
    pub fn interrupt(&self, file: &FileRace<'_>) {
        let is_settled = self.outcomes.is_settled(file.settings.accept_scaled);
        self.remember(file, &self.result(&file.program), (!is_settled).then(|| self.unfinished(false)));
    }

    fn remember(&self, file: &FileRace<'_>, result: &UnitResult, unfinished: Option<Unfinished>) {
        if let Some(cache) = file.cache.as_ref().filter(|_| self.has_run && file.replayer.fault().is_none()) {
            cache.remember(&file.program.units[self.index], result, unfinished);
        }
    }

    fn finish(&mut self, file: &FileRace<'_>, unfinished: Option<Unfinished>) {
        self.is_over = true;
        let result = self.result(&file.program);
        (file.on_event)(Event::Result { result: result.clone().into(), is_final: true });
        self.remember(file, &result, unfinished);
        if file.cache.is_some() {
            self.seeds = Arc::default();
        }
    }

    /// It does nothing if its turn comes after `last_start`.
    pub async fn run(&mut self, file: &FileRace<'_>, round: Round, last_start: Option<Instant>) {
        let mut slot = file.slots.acquire().await.ok();
        let (settings, started) = (&file.settings, Instant::now());
        if last_start.is_some_and(|last| started > last) {
            return;
        }
        if let Some(cache) = file.cache.as_ref().filter(|_| !self.has_run) {
            let earlier =
                std::mem::replace(&mut self.seeds, cache.seeds(&file.program.units[self.index]).into());
            earlier.take().into_iter().for_each(|tape| self.seeds.offer(tape));
        }
        self.has_run = true;
        let origin = started.checked_sub(self.spent).unwrap_or(started);
        let [for_provers, mut deadline] =
            round.lengths(settings.timeout).map(|length| (origin + settings.timeout).min(started + length));
        let mut provers_deadline = Some(for_provers).filter(|end| *end < deadline);
        let (is_full, has_all_the_rest) =
            (matches!(round, Round::Full(_)), deadline == origin + settings.timeout);
        let model_deadline = origin + settings.model_timeout().unwrap_or_default();
        let (unit, profile) = (&file.program.units[self.index], file.program.target.profile);
        let may_be_proved = unit.caps.is_empty() || unit.any_length.is_some();
        let has_quick_builds_to_make = profile.budget_covers_builds && file.replayer.builds_quickly();
        let mut turns = Turns::new(Shares::new(settings, has_quick_builds_to_make, self.spent), started);
        let (answers, mut inbox) = mpsc::unbounded_channel();
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
        for (contender, branch) in file.contenders.iter().enumerate() {
            let is_model = branch.proposer() == Proposer::Model;
            let takes_part = is_full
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
                    pause_after: round.work(),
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
        let is_search = |contender: usize| file.contenders[contender].stage() == Stage::Search;
        let (mut is_in_grace, mut paused) = (false, None);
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
                    paused = paused.or(matches!(answer.outcome, Outcome::Paused).then_some(answer.contender));
                    is_news = self.hear(file, answer, origin);
                }
                Some(ended) = tasks.join_next_with_id() => {
                    let id = ended.as_ref().map_or_else(|error| error.id(), |(id, ())| *id);
                    if let Some((contender, _)) = running.remove(&id) {
                        self.finished.extend((paused != Some(contender)).then_some(contender));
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
                () = tokio::time::sleep_until(for_provers.into()), if provers_deadline.is_some() => {
                    provers_deadline = None;
                    running.extract_if(|_, (contender, _)| !is_search(*contender)).for_each(|(_, (_, task))| task.abort());
                }
                () = tokio::time::sleep_until(next_turn.unwrap_or(deadline).into()), if next_turn.is_some() => {}
            }
            self.spent = origin.elapsed();
            if self.outcomes.is_settled(settings.accept_scaled) && !std::mem::replace(&mut is_in_grace, true)
            {
                let has_error = self.outcomes.has_error();
                let looks_further =
                    (has_error || self.outcomes.has_proof_with_exceptions()) && !profile.has_one_failure;
                running
                    .extract_if(|_, (contender, _)| !(looks_further && is_search(*contender)))
                    .for_each(|(_, (_, task))| task.abort());
                let grace = match has_error {
                    true => settings.timeout / GRACE_PARTS,
                    false => LONGEST_GRACE_AFTER_PROOF.min(settings.timeout / GRACE_PARTS_AFTER_PROOF),
                };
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
        self.has_met_provers |= round != Round::SearchOnly;
        let was_stopped = |contender: usize| is_search(contender) && !self.finished.contains(&contender);
        if is_full && !profile.checks_only_main && (0..file.contenders.len()).any(was_stopped) {
            let words = format!("the clock stopped the search after {} s", settings.timeout.as_secs_f64());
            self.outcomes.last_stop = Some(Reason::new(Code::Bound, words));
        }
        let mut unfinished =
            (0..file.contenders.len()).filter(|contender| !self.finished.contains(contender));
        self.outcomes.has_unfinished_prover = is_full
            && unfinished.any(|it| matches!(file.contenders[it].stage(), Stage::Provers | Stage::Exhaustive));
        if (is_full && has_all_the_rest)
            || self.outcomes.is_settled(settings.accept_scaled)
            || self.outcomes.is_complete
        {
            self.finish(file, None);
        } else if is_full {
            self.put_off(file, true);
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
