//! The search: runs the compiled code on many inputs, steered by the edges and comparisons that each reaches.

mod corpus;
mod counterexample;
mod mutate;
mod pace;
mod words;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Branch, Job, Outcome, Stage};
use crate::harness::tape::{Kind, MOST_VALUES, Tape};
use crate::project::settings::BranchName;
use crate::reason::{Code, Reason};
use crate::replay::{
    Batch, CUT_SHORT, Cause, Ending, Miss, Mode, ReplayError, Replayed, Reply, Request, Session, Severity,
};
use crate::tools::wording::counted;
use corpus::{Corpus, Entry};
pub use counterexample::Counterexamples;
use mutate::Mutator;
use pace::Pace;
use words::Words;

/// The first runs invent everything, and so try each style of value alone.
const FIRST_FRESH_RUNS: u64 = 256;
/// Most failures come this soon after the build.
const FIRST_RUNS: Duration = Duration::from_millis(60);
const LONGEST_BATCH: Duration = Duration::from_secs(3);
const REPORT_PERIOD: Duration = Duration::from_millis(250);
/// A search of a whole program that has found nothing new for this long makes way for the provers.
const STALLED: Duration = Duration::from_millis(700);

pub struct Search;

#[async_trait::async_trait]
impl Branch for Search {
    fn name(&self) -> BranchName {
        BranchName::Search
    }

    fn stage(&self) -> Stage {
        Stage::Search
    }

    async fn run(&self, job: &Job) {
        let searched = async { Searcher::start(job).await?.search().await };
        let built_ahead = async {
            if job.replayer.builds_quickly() {
                job.replayer.build_for_replay().await;
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            biased;
            ended = searched => ended,
            never = built_ahead => never,
        };
        if let Err(error) = ended {
            job.tell(Outcome::unknown(error));
        }
    }
}

struct Searcher<'a> {
    job: &'a Job,
    session: Session,
    words: Words,
    corpus: Corpus,
    pace: Pace,
    random: fastrand::Rng,
    /// How often each failure has been met, or `None` once it is reported as an error.
    failures: HashMap<(Ending, u64), Option<u32>>,
    runs: u64,
    legal_runs: u64,
    longest_length: u64,
    /// Whether any run has drawn a value.
    has_input: bool,
    /// Whether a run has drawn as many values as a tape holds.
    has_filled_tape: bool,
    last_ending: Ending,
    last_miss: Option<Miss>,
    start: Instant,
    last_novelty: Instant,
}

impl<'a> Searcher<'a> {
    async fn start(job: &'a Job) -> Result<Self, ReplayError> {
        let words = Words::of(&job.program, job.unit());
        let mut session = job.replayer.search_session(job.unit(), job.deadline).await?;
        session.exchange.set_words(&words.numbers)?;
        Ok(Self {
            job,
            session,
            words,
            corpus: Corpus::default(),
            pace: Pace::default(),
            // The same code gets the same runs, but a second round does not repeat the first.
            random: fastrand::Rng::with_seed(job.seeds.next_round()),
            failures: HashMap::new(),
            runs: 0,
            legal_runs: 0,
            longest_length: 0,
            has_input: false,
            has_filled_tape: false,
            last_ending: Ending::Crashed,
            last_miss: None,
            start: Instant::now(),
            last_novelty: Instant::now(),
        })
    }

    fn is_whole_program(&self) -> bool {
        self.job.unit().function == "main" && self.job.unit().caps.is_empty()
    }

    async fn search(&mut self) -> Result<(), ReplayError> {
        let job = self.job;
        let is_whole_program = self.is_whole_program();
        let (mut reported, mut is_past_first_runs, mut has_made_way) = (None::<Instant>, false, false);
        while Instant::now() < job.deadline {
            let level = self.pace.next_level();
            let batch = self.next_batch(level).await?;
            self.run_batch(level, &batch).await?;
            if self.start.elapsed() > FIRST_RUNS && !std::mem::replace(&mut is_past_first_runs, true) {
                job.tell(Outcome::FirstRunsDone);
            }
            if !self.has_input
                && (self.last_ending != Ending::OutOfSteps || self.pace.is_past_short_levels(level))
            {
                return self.run_without_input().await;
            }
            if reported.is_none_or(|last| last.elapsed() > REPORT_PERIOD) {
                self.report();
                reported = Some(Instant::now());
            }
            let idle = self.last_novelty.elapsed();
            let has_error = self.failures.values().any(Option::is_none);
            let patience = job.settings.timeout / if has_error { 25 } else { 12 };
            if (has_error || !is_whole_program) && idle > patience && idle > self.last_novelty - self.start {
                break;
            }
            if is_whole_program && idle > STALLED && !std::mem::replace(&mut has_made_way, true) {
                self.session.lower_priority(super::job::PROVER_NICENESS + 4);
            }
        }
        self.report();
        Ok(())
    }

    /// One run says all there is to say, so it gets all the time.
    async fn run_without_input(&mut self) -> Result<(), ReplayError> {
        if self.last_ending == Ending::OutOfSteps {
            self.job.tell(Outcome::unknown(Reason::new(Code::OutOfBudget, "its run did not end in time")));
            // This run may take all the time, and no other will follow.
            self.job.tell(Outcome::FirstRunsDone);
            self.replay(Tape::default()).await?;
        }
        self.job.tell(match (&self.last_miss, self.legal_runs) {
            (Some(miss), 0) if miss.cause != Cause::Returned => incomplete(miss),
            (None, 0) => incomplete("its run did not reach its end"),
            _ => Outcome::bounded("no failure in its one run, which takes no input"),
        });
        Ok(())
    }

    fn report(&self) {
        let lengths = if self.longest_length > 0 {
            format!(", lengths up to {}", self.longest_length)
        } else {
            String::new()
        };
        let completed = self.legal_runs + self.pace.long_runs();
        self.job.tell(match &self.last_miss {
            _ if self.legal_runs == 0 && self.has_filled_tape => Outcome::bounded(format!(
                "no failure in {}, each cut short, some at the limit of {}",
                counted(self.runs, "run"),
                counted(MOST_VALUES, "drawn value")
            )),
            _ if completed > 0 && self.legal_runs == 0 => {
                Outcome::bounded(format!("no failure in {}, each cut short", counted(completed, "run")))
            }
            _ if completed > 0 => {
                Outcome::bounded(format!("no failure in {}{lengths}", counted(completed, "run")))
            }
            Some(miss) => incomplete(format!("no run reached its end: {miss}")),
            None if self.runs == 0 => {
                Outcome::unknown(Reason::new(Code::OutOfBudget, "no run ended in time"))
            }
            None => incomplete(format!(
                "no run reached its end: an assumption or a crash stopped {}. A driver can make a legal input",
                counted(self.runs, "run")
            )),
        });
    }

    async fn next_batch(&mut self, level: usize) -> Result<Batch, ReplayError> {
        let mut batch = Batch::default();
        if self.runs == 0 {
            batch.push([], 0);
        }
        for seed in self.job.seeds.take() {
            if batch.is_full() {
                self.job.seeds.offer(seed);
            } else {
                batch.push(seed.0, self.random.u64(1..));
            }
        }
        let size = self.pace.batch_size(level);
        let chosen =
            self.corpus.choose(&mut self.random, level).filter(|_| self.runs > FIRST_FRESH_RUNS || level > 0);
        let Some(index) = chosen.filter(|_| self.random.u8(..8) >= if level == 0 { 1 } else { 4 }) else {
            (0..size).for_each(|_| batch.push([], self.random.u64(1..)));
            return Ok(batch);
        };
        if self.corpus.entries[index].compares.is_none() {
            let tape = Batch::of(self.corpus.entries[index].draws.iter().map(|draw| draw.value), 0);
            let reply = self
                .session
                .run(Request { mode: Mode::Compare, ..self.pace.request(level) }, &tape, LONGEST_BATCH)
                .await?;
            let compares = reply.map_or(Ok(Vec::new()), |reply| self.session.exchange.compares(&reply))?;
            self.corpus.entries[index].compares =
                Some(mutate::solutions(&self.corpus.entries[index].draws, &compares));
        }
        let mut mutator = Mutator {
            random: &mut self.random,
            words: &self.words,
            corpus: &self.corpus,
            sites: &self.job.program.sites,
        };
        let tried = self.corpus.entries[index].tries;
        let before = batch.count();
        while batch.count() < before + size && !batch.is_full() {
            let draws = mutator.mutant(index, tried + (batch.count() - before) as usize);
            let seed = if mutator.random.u8(..8) == 0 { 0 } else { mutator.random.u64(1..) };
            batch.push(draws.into_iter().map(|draw| draw.value), seed);
        }
        self.corpus.entries[index].tries += (batch.count() - before) as usize;
        Ok(batch)
    }

    async fn run_batch(&mut self, level: usize, batch: &Batch) -> Result<(), ReplayError> {
        let mut start = Instant::now();
        let mut busy = Duration::ZERO;
        let mut next = self.session.run(self.pace.request(level), batch, LONGEST_BATCH).await?;
        // Checked code can write over the reply, so it is not trusted to count up.
        for resumed in 1.. {
            busy += start.elapsed();
            let Some(reply) = next else {
                self.last_miss = Some(Miss { cause: Cause::Stopped, words: CUT_SHORT.into() });
                self.pace.record(level, busy, None);
                self.runs += 1;
                break;
            };
            self.consider(level, &reply).await?;
            if reply.jobs_done >= batch.count() || resumed >= batch.count() || busy > pace::TARGET * 20 {
                self.runs += reply.jobs_done.clamp(1, batch.count());
                self.legal_runs += reply.legal_runs.min(batch.count());
                self.pace.record(level, busy, Some(&reply));
                break;
            }
            start = Instant::now();
            next = self.session.resume(LONGEST_BATCH).await?;
        }
        Ok(())
    }

    /// Keeps a run that did something new, and replays one that failed.
    async fn consider(&mut self, level: usize, reply: &Reply) -> Result<(), ReplayError> {
        self.has_input |= reply.drawn > 0;
        self.has_filled_tape |= reply.drawn >= MOST_VALUES as u64;
        self.last_ending = reply.ending;
        if reply.novelty > 0 {
            let kept = if reply.ending == Ending::OutOfSteps {
                reply.drawn.min(reply.focus + 16)
            } else {
                reply.drawn
            };
            let draws = self.session.exchange.draws(kept)?;
            let lengths =
                draws.iter().filter(|draw| draw.value.kind == Kind::Length && !reply.ending.is_failure());
            self.longest_length = lengths.map(|draw| draw.value.bits).fold(self.longest_length, u64::max);
            self.corpus.add(Entry {
                draws,
                focus: reply.focus as usize,
                novelty: reply.novelty,
                level,
                tries: 0,
                compares: None,
            });
            // Closer comparisons and new loop counts trickle in for ever, so later on only new code keeps a function's search alive.
            let is_early = self.start.elapsed() < self.job.settings.timeout / 10;
            if reply.novelty >= corpus::NEW_EDGE || is_early || self.is_whole_program() {
                self.last_novelty = Instant::now();
            }
        }
        if !reply.ending.is_failure() {
            return Ok(());
        }
        let key = (reply.ending, reply.place);
        let Some(meetings) = self.failures.entry(key).or_insert(Some(0)) else { return Ok(()) };
        *meetings = meetings.saturating_add(1);
        // One that was dismissed, or was only a hint, may be an error on another input. Ask ever more rarely.
        if meetings.is_power_of_two() && (self.job.profile().has_one_failure || meetings.ilog2() % 4 == 0) {
            let tape = Tape::of(&self.session.exchange.draws(reply.drawn)?);
            if self.replay(tape).await? {
                self.failures.insert(key, None);
            }
        }
        Ok(())
    }

    /// Returns whether the tape's own failure is an error.
    async fn replay(&mut self, tape: Tape) -> Result<bool, ReplayError> {
        match self.job.replayer.replay(self.job.unit(), &tape, self.job.deadline).await? {
            Replayed::Failed(findings) => {
                let is_error = findings.first().is_some_and(|finding| finding.severity == Severity::Error);
                self.job.tell_failures(findings);
                Ok(is_error)
            }
            Replayed::Missed(reason) => {
                tracing::debug!("a failure of the search did not replay: {reason}");
                self.last_miss = Some(reason);
                Ok(false)
            }
        }
    }
}

fn incomplete(words: impl ToString) -> Outcome {
    Outcome::unknown(Reason::new(Code::NoCompleteRun, words))
}

/// What the search has learnt goes to the next one of the same unit.
impl Drop for Searcher<'_> {
    fn drop(&mut self) {
        tracing::debug!(
            "searched {}: {} runs, {} kept, {:?}",
            self.job.unit().function,
            self.runs,
            self.corpus.entries.len(),
            self.pace
        );
        self.corpus.best_tapes().for_each(|tape| self.job.seeds.offer(tape));
    }
}
