//! What the race gives a branch, and what a branch gives back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;

use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::project::profile::Profile;
use crate::project::settings::{BranchName, Settings};
use crate::proof::Proof;
use crate::proof::Reading;
use crate::proof::Subject;
use crate::reason::{Code, Reason};
use crate::replay::{BlockIndex, Finding, Lines, ReplayError, Replayer};
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

pub const PROVER_NICENESS: i32 = 4;
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proposer {
    BuiltIn,
    Model,
}

/// When a contender wants to start. The race alone decides how long each stage waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Search,
    /// Once the search's first runs are done.
    Provers,
    /// Once the provers have finished, or had their share.
    Exhaustive,
    /// Once all the others have finished, or had their share.
    Model,
}

#[async_trait::async_trait]
pub trait Branch: Send + Sync {
    fn name(&self) -> BranchName;

    fn stage(&self) -> Stage;

    fn proposer(&self) -> Proposer {
        Proposer::BuiltIn
    }

    /// Whether it can prove a unit that the other provers cannot, for its caps.
    fn lifts_caps(&self) -> bool {
        false
    }

    /// Tells each outcome as soon as it has it. The race drops this future at the deadline or
    /// when another branch wins, so an outcome that is held back is lost.
    async fn run(&self, job: &Job);
}

/// A branch's later `Bounded` or `Unknown` replaces its earlier one of that kind.
#[derive(Clone, Debug)]
pub enum Outcome {
    Violated(Finding),
    Proved(Proof),
    Scaled {
        reason: Reason,
        similarity: f64,
    },
    /// The bound within which nothing fails, and then what stands in the way of more.
    Bounded(Vec<Reason>),
    /// Why nothing was established.
    Unknown(Vec<Reason>),
    /// Not a verdict: what a model has cost since the branch last said so.
    Spent(ModelUsage),
    /// Not a verdict: the search has made the runs that find most failures.
    FirstRunsDone,
    /// Not a verdict: the search has done this round's work, and has more to do.
    Paused,
    /// Not a verdict: how far the search's runs have got.
    Reached(Lines),
}

impl Outcome {
    pub fn bounded(words: impl ToString) -> Self {
        Self::Bounded(vec![Reason::new(Code::Bound, words)])
    }

    pub fn unknown(reason: impl Into<Reason>) -> Self {
        Self::Unknown(vec![reason.into()])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct ModelUsage {
    pub rounds: u32,
    pub tokens: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug)]
pub struct Answer {
    /// Which of the race's contenders it came from.
    pub contender: usize,
    pub outcome: Outcome,
}

/// Tapes that did not fail but may be close to one that does. The search takes them up.
#[derive(Default)]
pub struct Seeds {
    tapes: Mutex<Vec<Tape>>,
    rounds: AtomicU64,
    keeper: Option<Box<dyn FnOnce(Vec<Tape>) + Send + Sync>>,
}

impl std::fmt::Debug for Seeds {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Seeds").finish_non_exhaustive()
    }
}

impl Drop for Seeds {
    fn drop(&mut self) {
        let tapes = self.take();
        if let Some(keep) = self.keeper.take().filter(|_| !tapes.is_empty()) {
            keep(tapes);
        }
    }
}

impl Seeds {
    /// `keep` gets the tapes that are left at the end. A search that is cancelled hands its own on after the race has gone.
    pub fn kept_by(tapes: Vec<Tape>, keep: impl FnOnce(Vec<Tape>) + Send + Sync + 'static) -> Self {
        Self { tapes: tapes.into(), rounds: 0.into(), keeper: Some(Box::new(keep)) }
    }

    pub fn offer(&self, tape: Tape) {
        self.tapes.lock().expect("nothing panics under this lock").push(tape);
    }

    /// Counts the searches of this unit.
    pub fn next_round(&self) -> u64 {
        self.rounds.fetch_add(1, Ordering::Relaxed)
    }

    pub fn take(&self) -> Vec<Tape> {
        std::mem::take(&mut self.tapes.lock().expect("nothing panics under this lock"))
    }
}

/// What the searches of one file's units share.
#[derive(Debug, Default)]
pub struct Lessons {
    pub blocks: OnceLock<Result<BlockIndex, ReplayError>>,
    /// The project's own inputs.
    pub samples: OnceLock<Vec<Arc<[u8]>>>,
    learnt: Mutex<Learnt>,
    shared: Mutex<Arc<Learnt>>,
}

#[derive(Clone, Debug, Default)]
pub struct Learnt {
    /// By unit: what a buffer held when it led to new code.
    pub contents: BTreeMap<usize, Vec<Arc<[u8]>>>,
    /// By unit: a few tapes whose runs made its objects, and returned.
    pub complete: BTreeMap<usize, Vec<Tape>>,
    /// By unit: the blocks of the lines that it has reached.
    pub reached: HashMap<usize, HashSet<u64>>,
    /// By block: the work that searches have spent on it.
    pub effort: HashMap<u64, Duration>,
    /// The blocks to which CBMC has given no way.
    pub unsolved: HashSet<u64>,
}

impl Lessons {
    pub fn learnt(&self) -> MutexGuard<'_, Learnt> {
        // A search that panics ends only its own unit.
        self.learnt.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// What was learnt before this round. What the others learn during it would depend on which of them ran first.
    pub fn shared(&self) -> Arc<Learnt> {
        self.shared.lock().expect("nothing panics under this lock").clone()
    }

    /// Ends a round.
    pub fn share(&self) {
        let learnt = self.learnt().clone();
        *self.shared.lock().expect("nothing panics under this lock") = learnt.into();
    }
}

#[derive(Clone, Debug)]
pub struct Job {
    pub program: Arc<Program>,
    pub reading: Arc<Reading>,
    pub unit_index: usize,
    pub settings: Arc<Settings>,
    pub tools: Arc<Toolbox>,
    pub replayer: Arc<Replayer>,
    pub seeds: Arc<Seeds>,
    pub lessons: Arc<Lessons>,
    pub deadline: Instant,
    /// The work that a search may do in this round.
    pub pause_after: Option<Duration>,
    pub contender: usize,
    pub answers: UnboundedSender<Answer>,
}

impl Job {
    pub fn unit(&self) -> &Unit {
        &self.program.units[self.unit_index]
    }

    pub fn profile(&self) -> &'static Profile {
        self.program.target.profile
    }

    pub fn tell(&self, outcome: Outcome) {
        // Nobody listens once the race is over.
        _ = self.answers.send(Answer { contender: self.contender, outcome });
    }

    pub fn tell_failures(&self, findings: Vec<Finding>) {
        findings.into_iter().for_each(|finding| self.tell(Outcome::Violated(finding)));
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject {
            program: &self.program,
            reading: &self.reading,
            unit: self.unit(),
            settings: &self.settings,
            tools: &self.tools,
            limits: self.limits(),
        }
    }

    /// The limits for a child that may use all the time that is left.
    pub fn limits(&self) -> Limits {
        // The search and its builds go first, since most failures come from them and come early.
        let limits = self.settings.limits(self.deadline);
        Limits { niceness: limits.niceness + PROVER_NICENESS, ..limits }
    }
}

/// For work that computes for a while, and recurses as deeply as the code is nested.
pub async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("prover".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(move || _ = sender.send(work())).expect("a thread can be started");
    receiver.await.expect("the work does not panic")
}
