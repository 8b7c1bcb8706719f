//! Checks a file: schedules its units, and races the branches on each.

mod builds;
mod cache;
mod change;
mod outcomes;
mod places;
mod result;
mod rounds;
#[cfg(test)]
mod tests;
mod turns;
mod unit_race;
mod version;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use change::{Change, Outline};
pub use result::{Conclusion, UnitResult, Verdict};
pub use version::Version;

use crate::harness::program::Program;
use crate::harness::sites::MOST_SITES;
use crate::harness::tape::Tape;
use crate::harness::{Request, prepare, prepare_again, unit_of_error};
use crate::project::settings::{BranchName, Settings};
use crate::project::target::Target;
use crate::project::{advice_on_missing_header, driver_of};
use crate::replay::{Finding, ReplayError};
use crate::source::clang::ReadError;
use crate::source::preprocess::SourceError;
use crate::tools::cc::CompileError;
use crate::tools::process::RunError;
use crate::tools::toolbox::Toolbox;
use rounds::race_all;
use unit_race::{FileRace, Round, UnitRace};

/// For reading a file, which is no unit's own time.
const LONGEST_PREPARATION: Duration = Duration::from_secs(120);
/// How many units' harnesses may turn out not to compile before the file is given up.
const MOST_LEFT_OUT: usize = 16;

/// Which functions of a file to check.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only these, static helpers too. Names that the file does not define are left out. Empty means every entry.
    pub only: Vec<String>,
    /// These, and the units that reach them, go first.
    pub first: Vec<String>,
    /// What has changed since the last check. Within a budget, a unit whose runs do not get there waits.
    pub edited: Vec<String>,
    /// Wall clock for the whole file. Every unit still gets its first round.
    pub budget: Option<Duration>,
    /// The budget starts when the file is built.
    pub spares_build: bool,
    /// A unit that has had its share of an earlier budget gets no more.
    pub leaves_unfinished: bool,
    /// Tapes to try first, each with its unit's function.
    pub seeds: Vec<(String, Tape)>,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The file is understood, and these are its units.
    Planned(Arc<Program>),
    /// The same for a further build of the file. Its functions are mostly those of the first.
    PlannedAnother(Arc<Program>),
    /// The best answer so far for a unit. `is_final` marks the last one.
    Result { result: Box<UnitResult>, is_final: bool },
    /// The built-in branches have said all they can about a unit, and only a model may still better it.
    AwaitsModel(Box<UnitResult>),
}

#[derive(Debug)]
pub struct Checked {
    pub program: Arc<Program>,
    pub other_builds: Vec<Arc<Program>>,
    /// About the builds that were not checked.
    pub notes: Vec<String>,
    /// One for each function, in source order.
    pub results: Vec<UnitResult>,
}

impl Checked {
    pub fn program_of(&self, finding: &Finding) -> &Program {
        self.other_builds.iter().find(|other| other.target.build == finding.build).unwrap_or(&self.program)
    }
}

/// Why nothing in a file could be checked.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CheckError {
    /// The compiler's first error.
    #[error("the code does not compile: {0}")]
    DoesNotCompile(String),
    /// This machine cannot run checked code, whatever the file.
    #[error("{0}")]
    CannotRun(String),
    /// The message says what to do.
    #[error("{0}")]
    Other(String),
}

impl CheckError {
    fn not_compiled(message: String, source: &Path) -> Self {
        let is_in_driver = message.starts_with(&format!("{}:", driver_of(source).display()));
        let advice = advice_on_missing_header(source, &message).or(is_in_driver
            .then(|| "That is the file's driver, which is compiled at its end. Mend it or remove it".into()));
        Self::DoesNotCompile(
            advice.into_iter().fold(message, |message, advice| format!("{message}. {advice}")),
        )
    }

    fn of(error: SourceError, source: &Path) -> Self {
        match error {
            SourceError::Compile(CompileError::Rejected(message)) => Self::not_compiled(message, source),
            SourceError::Read(error @ (ReadError::Missing | ReadError::Unusable(_))) => {
                Self::CannotRun(error.to_string())
            }
            SourceError::Compile(CompileError::Run(error @ RunError::Timeout { .. }))
            | SourceError::Read(ReadError::Run(error @ RunError::Timeout { .. })) => Self::Other(format!(
                "{error}, at the limit of {} s for reading a file",
                LONGEST_PREPARATION.as_secs()
            )),
            other => Self::Other(other.to_string()),
        }
    }
}

fn request<'a>(
    only: &'a [String],
    settings: &'a Settings,
    tools: &'a Toolbox,
) -> Result<Request<'a>, CheckError> {
    let compiler = tools.cc.as_ref().ok_or_else(|| {
        CheckError::Other("no C compiler was found. `disprove doctor` says how to install one".into())
    })?;
    let limits = settings.limits(Instant::now() + LONGEST_PREPARATION);
    Ok(Request { only, left_out: &[], settings, compiler, libclang: tools.libclang.as_deref(), limits })
}

/// What a check would race on. Nothing is built.
pub async fn plan(target: Target, only: &[String], settings: &Settings) -> Result<Program, CheckError> {
    let (path, tools) = (target.path.clone(), Toolbox::find(&settings.tools));
    prepare(target, request(only, settings, &tools)?).await.map_err(|error| CheckError::of(error, &path))
}

/// Searches a program's first unit. Gives its result, and its corpus as inputs for an exported libFuzzer target.
pub async fn explore(program: Program, settings: Settings) -> Result<(UnitResult, Vec<Vec<u8>>), CheckError> {
    let settings =
        Arc::new(Settings { branches: vec![BranchName::Search], model: None, use_cache: false, ..settings });
    let (program, tools) = (Arc::new(program), Arc::new(Toolbox::find(&settings.tools)));
    let file = FileRace::new(&program, &settings, &tools, request(&[], &settings, &tools)?.compiler, &|_| {});
    let (unit, failed) = (&program.units[0], |error: ReplayError| CheckError::Other(error.to_string()));
    file.replayer.build().await.map_err(failed)?;
    let mut race = UnitRace::new(unit, &file, &Selection::default());
    race.run(&file, Round::Full(None), None).await;
    let (tapes, deadline) = (race.seeds.take(), Instant::now() + LONGEST_PREPARATION);
    let corpus = file.replayer.fuzzer_inputs(unit, &tapes, deadline).await.map_err(failed)?;
    Ok((race.result(&program), corpus))
}

/// Dropping the future cancels the check and kills its children.
pub async fn check(
    target: Target,
    selection: &Selection,
    settings: Arc<Settings>,
    on_event: &(dyn Fn(Event) + Send + Sync),
) -> Result<Checked, CheckError> {
    let started = Instant::now();
    let tools = Arc::new(Toolbox::find(&settings.tools));
    let request = request(&selection.only, &settings, &tools)?;
    let mut builds = builds::read(target, request).await?;
    if builds.programs[0].target.build.is_none() {
        return check_build(builds.programs.remove(0), selection, &settings, &tools, started, on_event).await;
    }
    let tally = builds::Tally::new(on_event);
    let hear = |event| tally.hear(event);
    let check = |program| check_build(program, selection, &settings, &tools, started, &hear);
    builds::check_each(builds, &tally, check).await
}

async fn check_build(
    mut prepared: Program,
    selection: &Selection,
    settings: &Arc<Settings>,
    tools: &Arc<Toolbox>,
    started: Instant,
    on_event: &(dyn Fn(Event) + Send + Sync),
) -> Result<Checked, CheckError> {
    let request = request(&selection.only, settings, tools)?;
    let compiler = request.compiler;
    // A unit whose harness does not compile is left out, and the rest start again.
    let mut left_out = Vec::new();
    loop {
        if prepared.sites.count() > MOST_SITES {
            return Err(CheckError::Other(format!(
                "the file is over the limit of {MOST_SITES} places that draw an input value. \
                 Check fewer functions at once, or split the file"
            )));
        }
        let program = Arc::new(prepared);
        let file = FileRace::new(&program, settings, tools, compiler, on_event);
        let message = match race_all(&file, selection, started).await {
            Ok(results) => {
                return Ok(Checked {
                    program: program.clone(),
                    other_builds: Vec::new(),
                    notes: Vec::new(),
                    results,
                });
            }
            Err(ReplayError::DoesNotCompile(message)) => message,
            Err(error @ ReplayError::CannotRun(_)) => return Err(CheckError::CannotRun(error.to_string())),
            Err(error) => return Err(CheckError::Other(error.to_string())),
        };
        let unit = unit_of_error(&message).and_then(|index| program.units.get(index));
        let Some(unit) = unit else { return Err(CheckError::not_compiled(message, &program.target.path)) };
        let cause = message.split_once("error: ").map_or(message.as_str(), |(_, cause)| cause);
        if left_out.len() == MOST_LEFT_OUT {
            return Err(CheckError::Other(format!(
                "the file is over the limit of {MOST_LEFT_OUT} functions that cannot be given a harness \
                 ({}: {cause}). Check the others by name",
                unit.function
            )));
        }
        left_out.push((
            unit.function.clone(),
            format!("could not be given a harness ({cause}). Write a function that makes the call"),
        ));
        prepared = prepare_again(&program, Request { left_out: &left_out, ..request })
            .map_err(|error| CheckError::of(error, &program.target.path))?;
    }
}
