//! The order in which a file's units get their turns, and how they share a budget.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::unit_race::{FileRace, Round, UnitRace};
use super::{Event, Selection, UnitResult, Verdict};
use crate::replay::ReplayError;

/// This many of the most urgent units never wait. It is not `--jobs`, which must not change a result.
const ALWAYS_RUN: usize = 2;
/// How many units try to make an object that none has made, before the others that need it.
const MOST_LEADERS: usize = 3;
/// A shorter turn in the last round would mostly repeat the one before.
const SHORTEST_FULL_TURN: Duration = Duration::from_millis(1500);

/// What the open units have learnt is kept, even if the check is cancelled.
struct Races<'a> {
    file: &'a FileRace<'a>,
    all: Vec<UnitRace>,
}

impl Races<'_> {
    fn open(&mut self) -> impl Iterator<Item = &mut UnitRace> {
        self.all.iter_mut().filter(|race| !race.is_over)
    }

    async fn run(&mut self, round: Round, last_start: Option<Instant>, is_in: impl Fn(&UnitRace) -> bool) {
        let file = self.file;
        join_all(self.open().filter(|race| is_in(race)).map(|race| race.run(file, round, last_start))).await;
        file.lessons.share();
    }

    /// Of the units that have not yet made the same objects, those that wait to see whether the first ones do.
    fn followers(&mut self) -> Vec<usize> {
        let (units, lessons) = (&self.file.program.units, self.file.lessons.shared());
        let mut by_constructors: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for race in self.open().filter(|race| !lessons.complete.contains_key(&race.index)) {
            by_constructors.entry(units[race.index].constructors()).or_default().push(race.index);
        }
        by_constructors.remove(&Vec::new());
        by_constructors.values().flat_map(|kin| kin.iter().skip(MOST_LEADERS)).copied().collect()
    }
}

impl Drop for Races<'_> {
    fn drop(&mut self) {
        let file = self.file;
        self.open().filter(|_| !std::thread::panicking()).for_each(|race| race.interrupt(file));
    }
}

pub async fn race_all(
    file: &FileRace<'_>,
    selection: &Selection,
    started: Instant,
) -> Result<Vec<UnitResult>, ReplayError> {
    let program = &file.program;
    let all = program.units.iter().map(|unit| UnitRace::new(unit, file, selection)).collect();
    let mut races = Races { file, all };
    let is_all_recalled =
        races.open().count() == 0 && program.units.iter().any(|unit| unit.skipped.is_none());
    if program.target.profile.budget_covers_builds {
        // A large program takes seconds to build, and CBMC does not wait for that.
        races.all.iter_mut().for_each(|race| race.spent = started.elapsed());
    } else if !is_all_recalled {
        file.replayer.build().await?;
    }
    (file.on_event)(Event::Planned(program.clone()));
    for race in races.all.iter().filter(|race| race.is_over) {
        (file.on_event)(Event::Result { result: race.result(program).into(), is_final: true });
    }
    races.all.sort_by_cached_key(|race| urgency(race, file, selection));
    join_all(races.open().map(|race| race.resume(file))).await;

    let started = if selection.spares_build { Instant::now() } else { started };
    // A model has a budget of its own, which no share would fit.
    let deadline = selection.budget.filter(|_| file.settings.model.is_none()).map(|budget| started + budget);
    if races.open().count() > 1 {
        races.run(Round::SearchOnly, None, |race| race.spent.is_zero()).await;
        races.all.sort_by_cached_key(|race| urgency(race, file, selection));
        let waits = |race: &&mut UnitRace| deadline.is_some() && can_wait(race, file, &selection.edited);
        races.open().skip(ALWAYS_RUN).filter(waits).for_each(|race| race.put_off(file, true));
        races.run(Round::Short, deadline, |race| !race.has_met_provers).await;
    }
    let (open, jobs) = (races.open().count().max(1) as u32, file.settings.jobs.clamp(1, 4096) as u32);
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let turn = left.map(|left| (left * jobs.min(open) / open).max(SHORTEST_FULL_TURN.min(left)));
    let is_first = races.open().all(|race| race.spent.is_zero());
    let last_start = deadline.filter(|_| !is_first).map(|deadline| deadline - SHORTEST_FULL_TURN * 2 / 3);
    let (last_round, later) = (Round::Full(turn.map(|it| it.max(SHORTEST_FULL_TURN / 3))), races.followers());
    races.run(last_round, last_start, |race| !later.contains(&race.index)).await;
    races.run(last_round, last_start, |race| later.contains(&race.index)).await;
    races.open().for_each(|race| race.put_off(file, race.has_met_provers));

    races.all.sort_by_key(|race| race.index);
    let results: Vec<UnitResult> = races.all.iter().map(|race| race.result(program)).collect();
    // Without a run there is no finding, so "nothing was found" would pass faulty code.
    let is_open =
        |result: &UnitResult| (Verdict::Scaled..=Verdict::Unknown).contains(&result.conclusion.verdict);
    match file.replayer.fault() {
        Some(error) if matches!(error, ReplayError::DoesNotCompile(_)) || results.iter().any(is_open) => {
            Err(error)
        }
        _ => Ok(results),
    }
}

/// Its runs do not get to the edit, and it has no proof to win back.
fn can_wait(race: &UnitRace, file: &FileRace<'_>, edited: &[String]) -> bool {
    let graph = &file.program.graph;
    let reach = graph.reach(graph.find(&file.program.units[race.index].function));
    let is_far = match race.last_verdict() {
        Some(verdict) => verdict != Verdict::Proved,
        // A first round says too little about where its runs can get.
        None => !edited.iter().any(|name| reach.contains(name)),
    };
    !edited.is_empty() && is_far && race.lines_reached_in(edited) == 0
}

/// The least goes first: an edited function, then those whose runs took most of the edited lines, nearest first.
fn urgency(race: &UnitRace, file: &FileRace<'_>, selection: &Selection) -> impl Ord + use<> {
    let (unit, graph) = (&file.program.units[race.index], &file.program.graph);
    let reach = graph.reach(graph.find(&unit.function));
    let calls = |names: &[String]| names.iter().any(|name| reach.contains(name));
    let place = selection.first.iter().position(|name| *name == unit.function);
    (
        !selection.edited.contains(&unit.function),
        Reverse(race.lines_reached_in(&selection.edited)),
        if calls(&selection.edited) { reach.symbols().count() } else { usize::MAX },
        place.unwrap_or(usize::MAX),
        !calls(&selection.first),
        race.last_verdict() != Some(Verdict::Proved),
        Reverse(race.lines_unreached()),
    )
}
