//! Runs an old and a new version of a function on the same inputs, and looks for one on which they differ.

mod changes;
mod duel;
mod neighbours;
mod revision;
mod twin;
mod values;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::StreamExt;

pub use duel::{Duel, Hunt, Rule};
pub use revision::{Comparison, Scope, since};
pub use values::Gap;

use crate::harness::program::Program;
use crate::harness::scenario::Scenario;
use crate::harness::world::PARTS;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::race::{self, CheckError, Version};
use crate::replay::{Lines, ReplayError};
use crate::source::libc;
use crate::source::translation::Location;

/// Most differences show this soon, and then no proof need be tried.
const FIRST_RUNS: Duration = Duration::from_millis(300);

#[derive(Debug)]
pub struct Compared {
    pub function: String,
    /// Where its name stands now.
    pub location: Location,
    pub sameness: Sameness,
}

#[derive(Debug)]
pub enum Sameness {
    Differs(Box<Difference>),
    /// With the route.
    Proved(String),
    /// `unseen` names the functions with no body, whose calls are not compared.
    Bounded {
        runs: u64,
        lines: Lines,
        unseen: Vec<String>,
    },
    Unknown(String),
}

/// Both versions were seen to do this, in fresh processes.
#[derive(Debug)]
pub struct Difference {
    pub input: Scenario,
    /// Never empty.
    pub gaps: Vec<Gap>,
}

/// One for each entry that both versions have, and whose code or whose callees' code has changed.
/// `only` names some entries, or helpers that entries call.
pub async fn compare(
    mut old: Target,
    new: Target,
    only: &[String],
    settings: &Settings,
) -> Result<Vec<Compared>, CheckError> {
    old.flags.extend(same_file_names(&old.path, &new.path));
    // The two would number their allocations differently.
    let settings = &Settings { malloc_may_fail: false, ..settings.clone() };
    let (old, new) = tokio::join!(race::plan(old, &[], settings), race::plan(new, &[], settings));
    let in_old = |error: CheckError| CheckError::Other(format!("in the old version, {error}"));
    let (new, old) = (new?, old.map_err(in_old)?);
    let changed = changes::changed_entries(&old, &new, only);
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let old = Version::build(&old, &changed, None, settings).await.map_err(in_old)?;
    let followed =
        Version::build(&new, &changed, Some(&old), settings).await.map_err(|error| match error {
            CheckError::DoesNotCompile(why) => {
                CheckError::Other(format!("the old version's inputs do not suit the new one's types: {why}"))
            }
            other => other,
        })?;
    let (old, followed, new) = (&old, &followed, &new);
    let each = futures_util::stream::iter(changed).map(|function| async move {
        let sameness = sameness(old, followed, &function).await;
        let sameness = sameness.unwrap_or_else(|error| Sameness::Unknown(error.to_string()));
        Compared { location: location_of(new, &function), function, sameness }
    });
    Ok(each.buffered(settings.jobs.max(1)).collect().await)
}

/// The stubs that it calls, and the library's functions for files and the like. One that the user declares and
/// does not define is no stub if the library happens to have its name.
fn unseen(program: &Program, function: &str) -> Vec<String> {
    let (graph, reach) = (&program.graph, program.graph.reach(program.graph.find(function)));
    let is_the_users = |name: &str| {
        graph.sources().any(|source| {
            let declared =
                source.signature(name).and(source.named(name)).and_then(|it| source.declaration(it));
            declared.is_some_and(|at| !source.lines.in_system_header(at.end - 1))
        })
    };
    let is_unseen = |name: &&str| {
        program.stubs.iter().any(|it| it == name)
            || PARTS.iter().any(|part| part.has(name))
            || match libc::find(name) {
                Some(entry) => entry.does == libc::Does::LeaveSandbox,
                None => is_the_users(name) && libc::is_in_library(name) && !libc::is_in_maths_library(name),
            }
    };
    graph.undefined(&reach).filter(is_unseen).map(str::to_owned).collect()
}

fn location_of(program: &Program, function: &str) -> Location {
    let unit = program.units.iter().find(|unit| unit.function == function);
    unit.expect("only a unit can have changed").location.clone()
}

/// The flag with which `__FILE__` in the old tree reads as in the new one.
fn same_file_names(old: &Path, new: &Path) -> Option<String> {
    let shared =
        old.components().rev().zip(new.components().rev()).take_while(|(old, new)| old == new).count();
    let root = |path: &Path| path.ancestors().nth(shared).map(PathBuf::from);
    Some(format!("-fmacro-prefix-map={}={}", root(old)?.display(), root(new)?.display()))
}

async fn sameness(old: &Version, new: &Version, function: &str) -> Result<Sameness, ReplayError> {
    let (budget, start) = (old.settings.timeout, Instant::now());
    let mut duel = match Duel::start(old, new, function, Rule::AnyDifference).await? {
        Ok(duel) => duel,
        Err(why) => return Ok(Sameness::Unknown(why)),
    };
    let mut hunt = Hunt::default();
    duel.try_all(&mut hunt, new.stored_inputs(duel.units[1])).await?;
    duel.try_neighbours(&mut hunt, (budget / 20).min(FIRST_RUNS)).await?;
    if !hunt.is_over() {
        match twin::prove(&old.program, &new.program, function, &old.settings).await {
            twin::Answer::Same(route) if hunt.best.is_none() => return Ok(Sameness::Proved(route)),
            twin::Answer::Suspects(tapes) => duel.try_all(&mut hunt, tapes).await?,
            twin::Answer::Same(_) => {}
        }
    }
    for (version, unit) in [old, new].into_iter().zip(duel.units) {
        if !hunt.is_over() {
            let tapes = version.explore(unit, &hunt.inputs, budget / 5).await;
            duel.try_all(&mut hunt, tapes).await?;
        }
    }
    duel.try_neighbours(&mut hunt, budget.saturating_sub(start.elapsed()).clamp(budget / 10, budget / 3))
        .await?;
    if let Some(found) = hunt.best.take() {
        return Ok(Sameness::Differs(duel.smallest(found).await?.into()));
    }
    Ok(match hunt.runs {
        0 if hunt.false_alarms > 0 => {
            Sameness::Unknown("what it gives differs from run to run, as an address does".into())
        }
        0 if hunt.spoilt > 0 => Sameness::Unknown(
            "on every input, the calls before it already differ or the two draw other values".into(),
        ),
        0 => Sameness::Unknown("no run of both versions reached its end".into()),
        runs => Sameness::Bounded { runs, lines: duel.new_lines()?, unseen: unseen(&new.program, function) },
    })
}
