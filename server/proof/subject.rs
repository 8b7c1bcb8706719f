//! A unit as the provers get it: read with its harness, and lowered to the core.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use tokio::sync::{Mutex, OnceCell};
use tokio_util::task::AbortOnDropHandle;

use super::deduction::Summary;
use super::{Obstacle, flags};
use crate::core::{self, Core, Purpose, Rules, Source, Sources, Start};
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::project::machine::Unlike;
use crate::project::settings::Settings;
use crate::source::clang::{ReadError, Reader};
use crate::source::foreign;
use crate::source::libc;
use crate::source::line_map::LineMap;
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

/// All the units share one reading, so it may take longer than any one of them.
const LONGEST_READING: Duration = Duration::from_secs(60);

type ReadingTask = AbortOnDropHandle<Result<Arc<Sources>, ReadError>>;

/// A program's harnessed text, typed. The first prover to ask starts the reading, which outlives that prover's turn.
#[derive(Debug, Default)]
pub struct Reading {
    sources: OnceCell<Arc<Sources>>,
    task: Mutex<Option<ReadingTask>>,
    /// By name, each callee that deduction has tried to prove by itself.
    pub summaries: DashMap<String, Option<Arc<Summary>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub program: &'a Program,
    /// That of `program`.
    pub reading: &'a Reading,
    pub unit: &'a Unit,
    pub settings: &'a Settings,
    pub tools: &'a Toolbox,
    pub limits: Limits,
}

/// One version of a unit in the core.
#[derive(Debug)]
pub struct Lowered {
    pub core: Core,
    pub sources: Arc<Sources>,
    /// What rules out a proof, whatever a prover shows of this core.
    pub obstacle: Option<Obstacle>,
}

impl Subject<'_> {
    /// The flags of the checked file, and then of each linked one.
    pub(super) fn flags(&self) -> impl Iterator<Item = &[String]> {
        [&self.program.target.flags]
            .into_iter()
            .chain(self.program.linked.iter().map(|linked| &linked.flags))
            .map(Vec::as_slice)
    }

    /// The very texts that the native build compiles.
    pub async fn sources(&self) -> Result<Arc<Sources>, ReadError> {
        let wait = || async {
            let mut task = self.reading.task.lock().await;
            let deadline = self.limits.deadline.max(Instant::now() + LONGEST_READING);
            let patient = Subject { limits: Limits { deadline, ..self.limits }, ..*self };
            let start = || AbortOnDropHandle::new(tokio::spawn(patient.read(&self.program.text)));
            let result = task.get_or_insert_with(start).await;
            *task = None;
            result.expect("reading does not panic")
        };
        self.reading.sources.get_or_try_init(wait).await.cloned()
    }

    /// With `text` in place of the program's own.
    pub fn read(&self, text: &str) -> impl Future<Output = Result<Arc<Sources>, ReadError>> + use<> {
        let Self { program, tools, limits, .. } = *self;
        let reader = Reader::start(tools.libclang.as_deref(), program.scratch(), limits);
        let texts = [text].into_iter().chain(program.linked.iter().map(|linked| linked.text.as_str()));
        let library: Vec<String> = program.target.is_32_bit().then(|| "-m32".into()).into_iter().collect();
        let texts = texts.zip(self.flags()).chain([(libc::BODIES, &library[..])]);
        let texts: Vec<_> = texts.map(|(text, flags)| (text.to_owned(), flags.to_vec())).collect();
        let path = program.target.path.clone();
        async move {
            let (reader, mut all) = (reader?, Vec::new());
            for (text, flags) in texts {
                let (lines, _) = LineMap::read(&text, &path);
                let (overflow_wraps, drops_asserts) =
                    (flags::wrap_overflow(&flags), flags::drop_asserts(&flags));
                all.push(Source {
                    typed: reader.read(&text, &lines, &flags).await?,
                    lines,
                    overflow_wraps,
                    drops_asserts,
                });
            }
            Ok(Sources::link(all).into())
        }
    }

    /// The unit as its harness calls it.
    pub fn lower(&self, sources: Arc<Sources>, purpose: Purpose) -> Lowered {
        let cap = self.unit.caps.first().cloned().map(Obstacle::Cap);
        self.lower_from(sources, Start::Harness(&self.unit.harness_name()), purpose, cap)
    }

    /// The same, or with buffers of every length where their lengths are the harness's only caps.
    pub(super) fn lower_uncapped(&self, sources: Arc<Sources>) -> Lowered {
        match self.unit.any_length.as_ref().filter(|_| !self.unit.caps.is_empty()) {
            Some(parameters) => {
                self.lower_from(sources, Start::Entry(&self.unit.function, parameters), Purpose::Proof, None)
            }
            None => self.lower(sources, Purpose::Proof),
        }
    }

    /// These functions, for a prover that calls them itself.
    pub(super) fn lower_open(&self, sources: Arc<Sources>, functions: &[String]) -> Lowered {
        self.lower_from(sources, Start::Open(functions), Purpose::Proof, None)
    }

    fn lower_from(
        &self,
        sources: Arc<Sources>,
        start: Start<'_>,
        purpose: Purpose,
        cap: Option<Obstacle>,
    ) -> Lowered {
        let target = &self.program.target;
        let rules = Rules {
            checks_safety: target.profile.checks_safety,
            // What cannot be proved anyway is searched for failures that replay.
            starts_fresh: self.unit.function == "main" || cap.is_some(),
            purpose,
            malloc_may_fail: self.settings.malloc_may_fail,
            has_unseen_commons: self.flags().any(|flags| flags::has(flags, "-fcommon"))
                && !target.neighbours.is_empty(),
            reverses_arguments: self.tools.cc.as_ref().is_some_and(|compiler| !compiler.is_clang),
        };
        let flag = self.flags().find_map(flags::unfollowed).map(|flag| Obstacle::Flag(flag.into()));
        let has_rare_types =
            || target.is_foreign() && self.program.graph.sources().any(foreign::has_rare_types);
        let unlike =
            self.flags().find_map(Unlike::among).or_else(|| has_rare_types().then_some(Unlike::RareTypes));
        let unlike = unlike.map(Obstacle::Unlike);
        let is_mixed =
            sources.all.iter().any(|source| source.typed.pointer_bytes != sources.all[0].typed.pointer_bytes);
        let partial = (purpose != Purpose::Proof).then(|| Obstacle::Cap("some runs are left out".into()));
        let obstacle = unlike.or(flag).or(is_mixed.then_some(Obstacle::MixedTypeSizes)).or(cap).or(partial);
        Lowered { core: core::lower(&sources, start, rules), sources, obstacle }
    }
}

#[cfg(test)]
impl Lowered {
    /// For a function of a preprocessed text, with no harness and no native runs to catch a wrong proof.
    pub fn of_text(text: &str, entry: &str, checks_safety: bool, flags: &[String]) -> Self {
        let read = |text: &str| {
            let (lines, _) = LineMap::read(text, "code.c".as_ref());
            let typed = crate::source::clang::read_now(text, &lines, flags);
            Source { typed, lines, overflow_wraps: flags::wrap_overflow(flags), drops_asserts: false }
        };
        Self::of_sources(Sources::link(vec![read(text), read(libc::BODIES)]).into(), entry, checks_safety)
    }

    pub fn of_sources(sources: Arc<Sources>, entry: &str, checks_safety: bool) -> Self {
        let rules = Rules {
            checks_safety,
            purpose: Purpose::Proof,
            starts_fresh: true,
            malloc_may_fail: false,
            has_unseen_commons: false,
            reverses_arguments: false,
        };
        Self { core: core::lower(&sources, Start::Harness(entry), rules), sources, obstacle: None }
    }
}
