//! Runs a tape on the real code and shrinks it. Only this module can construct a [`Finding`].

mod account;
mod behaviour;
mod blame;
mod build;
mod changes;
mod compiled_runtime;
mod diagnose;
mod examination;
mod exchange;
mod fault;
mod finding;
mod fuzzer;
mod hang;
mod lines;
mod memory_fault;
mod objects;
mod observe;
mod registers;
mod session;
mod shrink;
mod steering;
mod unset;

use std::sync::Arc;
use std::time::{Duration, Instant};

use dashmap::DashSet;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

pub use account::Account;
pub use behaviour::{Moment, Record, Run, Runner, Seen, Shown, UNKNOWN_BYTE};
pub use exchange::{Batch, Compare, Encoded, Ending, MOST_WORDS, Mode, Reply, Request};
pub use finding::{FailureKind, Finding, Frame, Severity};
pub use fuzzer::{FUZZER_WRAPS, runtime_source};
pub use lines::{BlockIndex, FunctionBlocks, Lines};
pub use session::{CUT_SHORT, Session};
pub use shrink::{Property, smallest_with};
pub use steering::{ComparedTexts, Feature, MOST_TIES, Steering, place_of};

use crate::harness::program::Program;
use crate::harness::sites::Role;
use crate::harness::tape::{Draw, Tape, Value};
use crate::harness::unit::Unit;
use crate::project::settings::Settings;
use crate::reason::{Code, Reason};
use crate::source::translation::Location;
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::process::RunError;

use build::{Executable, Flavour};
use diagnose::{Diagnosis, Stop};
use examination::{Source, Variant};

/// The race's deadline ends a build sooner, by dropping it.
const LONGEST_BUILD: Duration = Duration::from_secs(600);
const LARGEST_QUICK_BUILD: usize = 150_000;
/// Shrinking waits no longer for one, which must not cost us the finding that we have.
const SLOW_RUN: Duration = Duration::from_millis(100);
/// How often a hint is taken out of an input, to see what fails after it.
const MOST_UNMASKINGS: usize = 3;

/// A build that starts when it is first awaited, and goes on for the others if that caller gives up.
type Build = Shared<BoxFuture<'static, Result<Arc<Executable>, ReplayError>>>;

/// The native builds of one program, shared by all its units.
#[derive(Debug)]
pub struct Replayer {
    program: Arc<Program>,
    settings: Arc<Settings>,
    sanitized: Build,
    /// With coverage. For ordinary C it is the sanitized build.
    for_search: Build,
    /// The units with a known use of an unset value in which a zero does no harm. They are replayed with zeros.
    past_unset: DashSet<usize>,
}

#[derive(Debug)]
pub enum Replayed {
    /// The real code failed. The input is shrunk, and each finding is on another line or of another kind.
    Failed(Vec<Finding>),
    Missed(Miss),
}

/// What happened instead of a failure.
#[derive(Debug, thiserror::Error)]
#[error("{words}")]
pub struct Miss {
    pub cause: Cause,
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Returned,
    /// It did fail, where the user does not want to hear of it.
    Silenced,
    Stopped,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ReplayError {
    /// The compiler's first error.
    #[error("{0}")]
    DoesNotCompile(String),
    #[error(
        "checked code is not run, because {0}. To run it unconfined, set `allow-unsandboxed = true` in your own config file"
    )]
    NoSandbox(String),
    /// What it said, if anything.
    #[error("the checked program stopped before it could be run{0}")]
    Stopped(String),
    /// A build has not run once, for this reason.
    #[error("no code could be run: {0}")]
    CannotRun(String),
    #[error("{0}")]
    Other(Reason),
}

impl From<ReplayError> for Reason {
    fn from(error: ReplayError) -> Self {
        let code = match error {
            ReplayError::DoesNotCompile(_) => Code::NoHarness,
            ReplayError::NoSandbox(_) => Code::MissingTool,
            ReplayError::Stopped(_) | ReplayError::CannotRun(_) => Code::Mishap,
            ReplayError::Other(reason) => return reason,
        };
        Self::new(code, error)
    }
}

impl From<std::io::Error> for ReplayError {
    fn from(error: std::io::Error) -> Self {
        Self::Other(Reason::new(Code::Mishap, format!("cannot use the temporary folder: {error}")))
    }
}

impl From<CompileError> for ReplayError {
    fn from(error: CompileError) -> Self {
        match error {
            CompileError::Rejected(message) => Self::DoesNotCompile(message),
            CompileError::Run(error @ RunError::Timeout { .. }) => {
                let words = format!("{error}, at the limit of {} s for a build", LONGEST_BUILD.as_secs());
                Self::Other(Reason::new(Code::OutOfBudget, words))
            }
            CompileError::Run(error) => Self::Other(error.into()),
        }
    }
}

impl Replayer {
    pub fn new(program: Arc<Program>, compiler: &Compiler, settings: Arc<Settings>) -> Self {
        let lazily = |flavour| {
            let (program, compiler, settings) = (program.clone(), compiler.clone(), settings.clone());
            let build = async move {
                let limits = settings.limits(Instant::now() + LONGEST_BUILD);
                build::build(&program, &compiler, flavour, &settings, limits).await.map(Arc::new)
            };
            build.boxed().shared()
        };
        let sanitized = lazily(Flavour::Sanitized);
        let for_search = if program.target.profile.searches_unsanitized {
            lazily(Flavour::Fast)
        } else {
            sanitized.clone()
        };
        Self { program, settings, sanitized, for_search, past_unset: DashSet::new() }
    }

    /// Waits until the code can be searched.
    pub async fn build(&self) -> Result<(), ReplayError> {
        self.for_search.clone().await.map(drop)
    }

    /// Whether both builds are quick enough to make before any failure asks for the sanitized one.
    pub fn builds_quickly(&self) -> bool {
        self.program.text.len() <= LARGEST_QUICK_BUILD
    }

    /// Waits until a failure can be replayed. Whoever needs a build that failed hears why.
    pub async fn build_for_replay(&self) {
        _ = self.sanitized.clone().await;
    }

    /// Why a build failed or has never run, if one was needed.
    pub fn fault(&self) -> Option<ReplayError> {
        [&self.for_search, &self.sanitized].into_iter().find_map(|build| match build.peek()? {
            Ok(executable) => executable.why_it_never_ran().map(ReplayError::CannotRun),
            Err(error) => Some(error.clone()),
        })
    }

    /// A fork server for a search. What fails in it is only a proposal, until it is replayed.
    pub async fn search_session(&self, unit: &Unit, deadline: Instant) -> Result<Session, ReplayError> {
        Session::new(self.for_search.clone().await?, self.settings.clone(), unit.index, deadline)
    }

    async fn sanitized_session(&self, unit: &Unit, deadline: Instant) -> Result<Session, ReplayError> {
        let session =
            Session::new(self.sanitized.clone().await?, self.settings.clone(), unit.index, deadline)?;
        session.examination.examine_every_run()?;
        Ok(session)
    }

    /// Runs the tape on the sanitized build, in a fresh process.
    pub async fn replay(&self, unit: &Unit, tape: &Tape, deadline: Instant) -> Result<Replayed, ReplayError> {
        if let Some(small) = self.shrunk_unsanitized(unit, tape, deadline).await
            && let failed @ Replayed::Failed(_) = self.replay_as(unit, &small, true, deadline).await?
        {
            return Ok(failed);
        }
        self.replay_as(unit, tape, false, deadline).await
    }

    /// A build with coverage alone is ready sooner and runs faster, so it shrinks while the other is made.
    async fn shrunk_unsanitized(&self, unit: &Unit, tape: &Tape, deadline: Instant) -> Option<Tape> {
        let fast = self.for_search.peek()?.as_ref().ok().filter(|built| built.flavour == Flavour::Fast)?;
        if tape.0.iter().all(|value| value.bits == 0) {
            return None;
        }
        let mut session = Session::new(fast.clone(), self.settings.clone(), unit.index, deadline).ok()?;
        let budget = self.shrinking_budget(deadline);
        let shrunk = shrink::shrink(&mut session, &self.program.sites, &tape.0, budget);
        Some(Tape::of(&tokio::time::timeout(budget * 2 + SLOW_RUN, shrunk).await.ok()??))
    }

    fn shrinking_budget(&self, deadline: Instant) -> Duration {
        let most = self.program.target.profile.longest_shrinking;
        most.min(deadline.saturating_duration_since(Instant::now()) / 4)
    }

    async fn replay_as(
        &self,
        unit: &Unit,
        tape: &Tape,
        is_shrunk: bool,
        deadline: Instant,
    ) -> Result<Replayed, ReplayError> {
        let mut session = self.sanitized_session(unit, deadline).await?;
        if self.past_unset.contains(&unit.index) {
            session.go_past_unset_values()?;
        }
        let (mut tape, mut findings) = (tape.0.clone(), Vec::<Finding>::new());
        for _ in 0..=MOST_UNMASKINGS {
            let (diagnosis, drawn) = self.judge(unit, &mut session, &tape).await?;
            let whole = match diagnosis {
                Diagnosis::Found(finding) => finding,
                Diagnosis::Dismissed(miss) if findings.is_empty() => return Ok(Replayed::Missed(miss)),
                Diagnosis::Dismissed(_) => break,
            };
            let (finding, smallest) = match is_shrunk {
                true => (whole, Some(drawn.clone())),
                false => self.smallest(unit, &mut session, whole, deadline).await,
            };
            let finding = match blame::blame(
                &self.program.sites,
                unit,
                &mut session,
                finding,
                smallest.as_ref().unwrap_or(&drawn),
            )
            .await
            {
                Some(finding) => finding,
                None if findings.is_empty() => {
                    let words =
                        "it failed on a struct that the harness made up. A driver can make a legal one"
                            .into();
                    return Ok(Replayed::Missed(Miss { cause: Cause::Stopped, words }));
                }
                None => break,
            };
            let is_raw =
                |site| matches!(self.program.sites.role(site), Role::Raw | Role::Supplied | Role::Register);
            let needed = smallest.iter().flatten().filter(|draw| is_raw(draw.site) && draw.value.bits != 0);
            let needed: Vec<u32> = needed.map(|draw| draw.site).collect();
            let is_hint = finding.severity == Severity::Hint;
            if findings
                .iter()
                .any(|known| (known.kind, known.location.line) == (finding.kind, finding.location.line))
            {
                break;
            }
            let unset = (finding.kind == FailureKind::Uninitialized).then(|| finding.tape.0.clone());
            findings.push(finding);
            if let Some(smallest) = unset {
                // Where a zero does no harm, what else fails with it is another fault.
                session.go_past_unset_values()?;
                if let Diagnosis::Found(_) = self.judge(unit, &mut session, &smallest).await?.0 {
                    break;
                }
                self.past_unset.insert(unit.index);
                continue;
            }
            if !is_hint || needed.is_empty() {
                break;
            }
            // The numbers that the hint needs may hide an error later in the same run.
            tape.iter_mut()
                .zip(&drawn)
                .filter(|(_, draw)| needed.contains(&draw.site))
                .for_each(|(value, _)| value.bits = 0);
        }
        Ok(Replayed::Failed(findings))
    }

    /// Runs the tape, and then its variants, each in a fresh process. Also returns what the plain run drew.
    async fn judge(
        &self,
        unit: &Unit,
        session: &mut Session,
        tape: &[Value],
    ) -> Result<(Diagnosis, Vec<Draw>), ReplayError> {
        let reply = inspect_as(session, tape, Variant::Plain, 0).await?;
        let draws = session.exchange.draws(reply.map_or(0, |reply| reply.drawn))?;
        let diagnose = |session: &Session, reply, unset| {
            diagnose::diagnose(&Stop { program: &self.program, unit, session, reply, unset }, &draws)
        };
        let mut diagnosis = match reply {
            Some(reply) if reply.ending.is_failure() => diagnose(session, reply, None)?,
            _ => {
                let has_returned = reply.is_some_and(|reply| reply.ending == Ending::Returned);
                let cause = if has_returned { Cause::Returned } else { Cause::Stopped };
                Diagnosis::Dismissed(Miss { cause, words: account::ending(session, reply.as_ref())? })
            }
        };
        let Some(plain) = reply.filter(|_| self.program.target.profile.checks_safety) else {
            return Ok((diagnosis, draws));
        };
        let has_ended = matches!(plain.ending, Ending::Returned | Ending::Quit);
        let may_rest_on_fill = has_ended || (Ending::Assertion..Ending::Leak).contains(&plain.ending);
        if may_rest_on_fill
            && session.examination.looks_for_unset_values()
            && let Some((reply, source)) = unset::find(session, tape, &plain).await?
        {
            let lacks_terminator = matches!((&diagnosis, source), (Diagnosis::Found(found), Source::Block { .. })
                if found.kind == FailureKind::OutOfBounds && unset::reads_string(&self.program, &found.location));
            if !lacks_terminator {
                diagnosis = diagnose(session, reply, Some(source))?;
            }
        } else if has_ended
            && let Some(reply) = inspect_as(session, tape, Variant::DeadFrames, 0).await?
            && reply.ending == Ending::MemoryFault
        {
            diagnosis = diagnose(session, reply, None)?;
        }
        Ok((diagnosis, draws))
    }

    /// The same failure on the smallest input that can be found, and what that run draws.
    async fn smallest(
        &self,
        unit: &Unit,
        session: &mut Session,
        whole: Finding,
        deadline: Instant,
    ) -> (Finding, Option<Vec<Draw>>) {
        if whole.tape.0.iter().all(|value| value.bits == 0) {
            return (whole, None);
        }
        let budget = self.shrinking_budget(deadline);
        let shrunk = async {
            let draws = shrink::shrink(session, &self.program.sites, &whole.tape.0, budget).await?;
            match self.judge(unit, session, &Tape::of(&draws).0).await.ok()?.0 {
                Diagnosis::Found(finding) => Some((finding, Some(draws))),
                Diagnosis::Dismissed(_) => None,
            }
        };
        let shrunk = tokio::time::timeout(budget * 2 + SLOW_RUN, shrunk).await;
        shrunk.ok().flatten().unwrap_or((whole, None))
    }

    /// Runs the tape and tells how it went. `watch` is a line whose variables to read.
    pub async fn account(
        &self,
        unit: &Unit,
        tape: &Tape,
        watch: Option<&Location>,
        deadline: Instant,
    ) -> Result<Account, ReplayError> {
        account::account(&self.program, &mut self.search_session(unit, deadline).await?, tape, watch).await
    }

    /// Runs a few varied tapes, and returns the failures of the first that fails.
    pub async fn spot_check(&self, unit: &Unit, deadline: Instant) -> Result<Vec<Finding>, ReplayError> {
        const RUNS: u64 = 32;
        let mut session = self.search_session(unit, deadline).await?;
        let request = Request { mode: Mode::Search, step_limit: 1_000_000, watch: (0, 0) };
        for seed in 0..RUNS {
            let Some(reply) = session.run(request, &Batch::of([], seed), Duration::from_secs(2)).await?
            else {
                break;
            };
            if reply.ending.is_failure() {
                match self.replay(unit, &Tape::of(&session.exchange.draws(reply.drawn)?), deadline).await? {
                    // A search only suspects these.
                    Replayed::Missed(_)
                        if matches!(reply.ending, Ending::Leak | Ending::UnsetValue | Ending::Hang) => {}
                    Replayed::Missed(miss) if self.program.target.profile.checks_safety => {
                        let words = format!("a native run disagrees: {miss}");
                        return Err(ReplayError::Other(Reason::new(Code::PossibleFailure, words)));
                    }
                    Replayed::Missed(_) => break,
                    Replayed::Failed(findings) => return Ok(findings),
                }
            }
        }
        Ok(Vec::new())
    }
}

async fn inspect_as(
    session: &mut Session,
    tape: &[Value],
    variant: Variant,
    first_filled: u64,
) -> Result<Option<Reply>, ReplayError> {
    session.examination.ask(variant, first_filled)?;
    inspect(session, tape, u64::MAX, (0, 0)).await
}

/// Runs a tape in a fresh process, which then waits where it ended.
async fn inspect(
    session: &mut Session,
    tape: &[Value],
    step_limit: u64,
    watch: (u64, u64),
) -> Result<Option<Reply>, ReplayError> {
    session
        .run(
            Request { mode: Mode::Inspect, step_limit, watch },
            &Batch::of(tape.iter().copied(), 0),
            LONGEST_BUILD,
        )
        .await
}
