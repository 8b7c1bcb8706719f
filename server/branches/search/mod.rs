//! The search: runs the compiled code on many inputs, steered by the edges and comparisons that each reaches.

mod batches;
mod buffers;
mod bytes;
mod clock;
mod corpus;
mod counterexample;
mod imported;
mod kin;
mod mutate;
mod pace;
mod progress;
mod rewrites;
mod samples;
mod shares;
mod stretch;
mod stubborn;
mod words;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Branch, Job, Outcome, Stage};
use crate::harness::tape::{Kind, MOST_VALUES, Tape};
use crate::project::settings::BranchName;
use crate::reason::{Code, Reason};
use crate::replay::{
    CUT_SHORT, Cause, Ending, FailureKind, Feature, Miss, ReplayError, Replayed, Reply, Session, Severity,
    Steering,
};
use crate::tools::wording::counted;
use batches::{Attempt, Contents};
use clock::Clock;
use corpus::{Corpus, Entry};
pub use counterexample::Counterexamples;
pub use imported::Imported;
use pace::Pace;
use progress::Progress;
use shares::{Shares, Tactic};
use stubborn::Stubborn;
use words::Words;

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
    contents: Contents,
    pace: Pace,
    shares: Shares,
    stubborn: Stubborn,
    /// Counting lines waits until the first runs are done.
    progress: Option<Progress>,
    random: fastrand::Rng,
    /// How often each failure has been met, or `None` once it is reported as an error.
    failures: HashMap<(Ending, u64), Option<u32>>,
    runs: u64,
    legal_runs: u64,
    /// Those that met the step limit. They did not pass.
    cut_runs: u64,
    longest_length: u64,
    /// Whether any run has drawn a value.
    has_input: bool,
    /// Whether a run has drawn as many values as a tape holds.
    has_filled_tape: bool,
    last_ending: Ending,
    last_miss: Option<Miss>,
    clock: Clock,
    last_novelty: Duration,
}

impl<'a> Searcher<'a> {
    async fn start(job: &'a Job) -> Result<Self, ReplayError> {
        let words = Words::of(&job.program, job.unit());
        let mut session = job.replayer.search_session(job.unit(), job.deadline).await?;
        session.exchange.set_words(&words.numbers)?;
        let is_function = !is_whole_program(job);
        session.exchange.steer(Steering {
            rewards_cheaper: is_function,
            compares_per_place: if is_function { 4 } else { 1 },
            calls_site: job.unit().calls_first().map(|(site, _)| site),
        })?;
        kin::borrow_complete(job);
        Ok(Self {
            job,
            session,
            words,
            corpus: Corpus::new(is_function),
            contents: Contents::default(),
            pace: Pace::default(),
            shares: Shares::default(),
            stubborn: Stubborn::default(),
            progress: None,
            // The same code gets the same runs, but a second round does not repeat the first.
            random: fastrand::Rng::with_seed(job.seeds.next_round()),
            failures: HashMap::new(),
            runs: 0,
            legal_runs: 0,
            cut_runs: 0,
            longest_length: 0,
            has_input: false,
            has_filled_tape: false,
            last_ending: Ending::Crashed,
            last_miss: None,
            clock: Clock::of(job),
            last_novelty: Duration::ZERO,
        })
    }

    async fn search(&mut self) -> Result<(), ReplayError> {
        let job = self.job;
        let is_whole_program = is_whole_program(job);
        let (mut reported, mut is_past_first_runs, mut has_made_way) = (None::<Instant>, false, false);
        let mut counted = None::<Duration>;
        while Instant::now() < job.deadline {
            let began = self.clock.now();
            // An answer is among the seeds by now, and so in this batch.
            let mut awaits_answer = self.stubborn.is_asking();
            let attempt = self.next_attempt().await?;
            let (level, finds) = (attempt.level, self.run_batch(&attempt).await?);
            self.shares.record(attempt.tactic, self.clock.now() - began, finds);
            let now = self.clock.now();
            if now > FIRST_RUNS && !std::mem::replace(&mut is_past_first_runs, true) {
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
            let counts_lines = if is_whole_program { has_made_way } else { is_past_first_runs };
            if counts_lines && counted.is_none_or(|last| now - last > REPORT_PERIOD) {
                self.count_lines()?;
                self.gather_samples();
                counted = Some(now);
            }
            let idle = now - self.last_novelty;
            let has_error = self.failures.values().any(Option::is_none);
            let patience = Progress::patience(self.progress.as_ref(), job.settings.timeout, has_error);
            let is_spent = idle > patience && idle > self.last_novelty;
            if let Some(progress) =
                self.progress.as_ref().filter(|_| !awaits_answer && !is_spent && !has_error)
            {
                awaits_answer = self.stubborn.ask(job, progress, idle);
            }
            if (has_error || !is_whole_program) && is_spent && !awaits_answer {
                break;
            }
            if !has_error && job.pause_after.is_some_and(|work| now > work) {
                job.tell(Outcome::Paused);
                break;
            }
            if is_whole_program && idle > STALLED && !std::mem::replace(&mut has_made_way, true) {
                self.session.lower_priority(super::job::PROVER_NICENESS + 4);
            }
        }
        self.report();
        Ok(())
    }

    fn count_lines(&mut self) -> Result<(), ReplayError> {
        let progress = match &mut self.progress {
            Some(progress) => progress,
            None => self.progress.insert(Progress::new(self.job, &self.session)?),
        };
        progress.update(self.job, &self.session)?;
        self.shares.is_out_of_lines = progress.is_complete();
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
        let cut_short = counted(self.cut_runs, "run");
        self.job.tell(match &self.last_miss {
            _ if self.legal_runs > 0 => {
                let others =
                    if self.cut_runs > 0 { format!(", not counting {cut_short} cut short") } else { String::new() };
                Outcome::bounded(format!("no failure in {}{lengths}{others}", counted(self.legal_runs, "run")))
            }
            _ if self.has_filled_tape => incomplete(format!(
                "no run reached its end, and some met the limit of {}",
                counted(MOST_VALUES, "drawn value")
            )),
            _ if self.cut_runs > 0 => {
                incomplete(format!("no run reached its end: {cut_short} had not failed when cut short"))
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

    /// Returns how many of its runs took a new edge.
    async fn run_batch(&mut self, attempt: &Attempt) -> Result<usize, ReplayError> {
        let Attempt { level, ref batch, request, tactic, .. } = *attempt;
        let (start, mut counted, mut finds) = (self.clock.now(), 0, 0);
        let mut next = self.session.run(request, batch, LONGEST_BATCH).await?;
        let patience = pace::TARGET * if attempt.has_seeds { 300 } else { 20 };
        // Checked code can write over the reply, so it is not trusted to count up.
        for resumed in 1.. {
            match &next {
                Some(reply) => {
                    self.clock.count(reply.work.saturating_sub(std::mem::replace(&mut counted, reply.work)))
                }
                None => self.clock.pass(LONGEST_BATCH),
            }
            let busy = self.clock.now() - start;
            let Some(reply) = next else {
                self.last_miss = Some(Miss { cause: Cause::Stopped, words: CUT_SHORT.into() });
                self.pace.record(level, busy, None);
                self.runs += 1;
                break;
            };
            finds += usize::from(self.keep(attempt, &reply)?);
            self.consider(&reply).await?;
            if reply.jobs_done >= batch.count() || resumed >= batch.count() || busy > patience {
                self.runs += reply.jobs_done.clamp(1, batch.count());
                self.legal_runs += reply.legal_runs.min(batch.count());
                self.cut_runs += reply.long_runs.min(batch.count());
                if tactic == Tactic::Values {
                    self.pace.record(level, busy, Some(&reply));
                }
                break;
            }
            next = self.session.resume(LONGEST_BATCH).await?;
        }
        Ok(finds)
    }

    /// Keeps a run that did something new. Returns whether it took a new edge.
    fn keep(&mut self, attempt: &Attempt, reply: &Reply) -> Result<bool, ReplayError> {
        if reply.novelty == 0 {
            return Ok(false);
        }
        let is_cut_short = reply.ending == Ending::OutOfSteps;
        let kept = if is_cut_short { reply.drawn.min(reply.focus + 16) } else { reply.drawn };
        let (draws, features) = (self.session.exchange.draws(kept)?, self.session.exchange.features()?);
        let lengths =
            draws.iter().filter(|draw| draw.value.kind == Kind::Length && !reply.ending.is_failure());
        self.longest_length = lengths.map(|draw| draw.value.bits).fold(self.longest_length, u64::max);
        let is_new_code = features.iter().any(|feature| matches!(feature, Feature::NewEdge(_)));
        if is_new_code && !is_whole_program(self.job) {
            self.contents.note_find(self.job, &draws, attempt.changed_site);
            if reply.ending == Ending::Returned {
                kin::note_complete(self.job, &draws);
            }
        }
        let (focus, novelty, steps) = (reply.focus as usize, reply.novelty, reply.steps);
        self.corpus
            .add(Entry { draws, focus, novelty, steps, level: attempt.level, ..Entry::default() }, &features);
        // Closer comparisons and new loop counts trickle in for ever, so later on only new code keeps a function's search alive.
        let is_early = self.clock.now() < self.job.settings.timeout / 10;
        let is_more = features.iter().any(|feature| !matches!(feature, Feature::CheaperEdge(_)));
        if is_new_code || (is_early && is_more) || is_whole_program(self.job) {
            self.last_novelty = self.clock.now();
        }
        Ok(is_new_code)
    }

    /// Replays a run that failed.
    async fn consider(&mut self, reply: &Reply) -> Result<(), ReplayError> {
        self.has_input |= reply.drawn > 0;
        self.has_filled_tape |= reply.drawn >= MOST_VALUES as u64;
        self.last_ending = reply.ending;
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
                if findings.iter().any(|finding| finding.kind == FailureKind::Uninitialized) {
                    self.session.go_past_unset_values()?;
                }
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

fn is_whole_program(job: &Job) -> bool {
    job.unit().function == "main" && job.unit().caps.is_empty()
}

fn incomplete(words: impl ToString) -> Outcome {
    Outcome::unknown(Reason::new(Code::NoCompleteRun, words))
}

/// What the search has learnt goes to the next one of the same unit, and to those of the others.
impl Drop for Searcher<'_> {
    fn drop(&mut self) {
        // A task that is settled at once must not wait for its debug information to be read.
        let is_worth_counting =
            !self.job.profile().has_one_failure || self.progress.is_some() || !self.has_input;
        if is_worth_counting && !std::thread::panicking() && self.count_lines().is_ok() {
            self.progress.iter().for_each(|progress| progress.hand_on(self.job, self.clock.now()));
        }
        tracing::debug!(
            "searched {} for {:?}: {} runs, {} kept, {:?}",
            self.job.unit().function,
            self.clock.now(),
            self.runs,
            self.corpus.entries.len(),
            self.pace
        );
        self.corpus.best_tapes().for_each(|tape| self.job.seeds.offer(tape));
    }
}
