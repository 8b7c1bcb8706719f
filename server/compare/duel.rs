//! Runs both versions of one function on each input, and makes sure of a difference before it counts.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::values::{Gap, gaps};
use super::{Difference, neighbours};
use crate::harness::decode;
use crate::harness::tape::{Draw, Kind, Tape, Value};
use crate::harness::unit::Unit;
use crate::race::Version;
use crate::replay::{
    Ending, Lines, MOST_WORDS, Mode, Property, ReplayError, Replayed, Run, Runner, smallest_with,
};

/// So many runs are made however slow the machine is.
const FEWEST_RUNS: u32 = 150;
const MOST_RUNS_A_SECOND: f64 = 2000.0;
/// A difference that does not hold up, such as one of addresses, tends to come on every input.
const MOST_FALSE_ALARMS: usize = 8;
const MOST_GAPS: usize = 6;
/// The runners' own limit. Each step of a hunt has a nearer one.
const LONGEST_DUEL: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The function itself does anything else, given the same start.
    AnyDifference,
    /// An input that passed fails now, or any of its calls does something else.
    KeepsWhatPassed,
}

/// From the least to the most worth telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    FailedBefore,
    FailsNow,
    Values,
}

enum Judgement {
    Same,
    /// The runs did not start alike.
    Spoilt,
    /// The input is not legal, or both fail.
    Void,
    Differs(Sort),
}

#[derive(Debug)]
pub struct Found {
    sort: Sort,
    draws: Vec<Draw>,
    pub difference: Difference,
}

#[derive(Debug, Default)]
pub struct Hunt {
    /// Those that did something new in either version.
    pub inputs: Vec<Tape>,
    pub best: Option<Found>,
    /// In which both ended well and alike.
    pub runs: u64,
    pub spoilt: u64,
    pub false_alarms: usize,
    tried: HashSet<Tape>,
}

impl Hunt {
    /// A failure that has gone is only told if nothing else has changed.
    pub fn is_over(&self) -> bool {
        self.best.as_ref().is_some_and(|found| found.sort > Sort::FailedBefore)
    }
}

pub struct Duel<'a> {
    versions: [&'a Version; 2],
    /// The old one and the new one.
    pub units: [&'a Unit; 2],
    runners: [Runner; 2],
    rule: Rule,
    words: Vec<Value>,
    random: fastrand::Rng,
}

impl<'a> Duel<'a> {
    /// The inner error says why the function cannot be compared.
    pub async fn start(
        old: &'a Version,
        new: &'a Version,
        function: &str,
        rule: Rule,
    ) -> Result<Result<Self, String>, ReplayError> {
        let (Some(first), Some(second)) = (old.unit(function), new.unit(function)) else {
            return Ok(Err(format!("{function} is not in the same file in both versions.")));
        };
        if let Some(why) = first.skipped.as_ref().or(second.skipped.as_ref()) {
            return Ok(Err(why.clone()));
        }
        if first.driver.is_some() {
            return Ok(Err(format!("{function} has a driver, which keeps its results to itself.")));
        }
        let (versions, units) = ([old, new], [first, second]);
        let mut words = Vec::new();
        for constants in [old.program.constants(first), new.program.constants(second)] {
            let integers = constants.integers.into_iter().map(|it| Value::from_integer(Kind::I64, it));
            let floats = constants.floats.into_iter().map(|it| Value::from_float(Kind::F64, it));
            words.extend(integers.take(MOST_WORDS / 4).chain(floats.take(MOST_WORDS / 4)));
        }
        let mut runners = runners(versions, units).await?;
        runners.iter_mut().try_for_each(|runner| runner.set_words(&words))?;
        Ok(Ok(Self { versions, units, runners, rule, words, random: fastrand::Rng::with_seed(0) }))
    }

    /// Runs the old version, and then the new one on what that drew.
    pub async fn run(&mut self, tape: &[Value], seed: u64) -> Result<Option<[Run; 2]>, ReplayError> {
        run_both(&mut self.runners, tape, seed, Mode::Search).await
    }

    pub fn old_lines(&self) -> Result<Lines, ReplayError> {
        self.runners[0].lines(&self.versions[0].program, self.units[0])
    }

    pub fn new_lines(&self) -> Result<Lines, ReplayError> {
        self.runners[1].lines(&self.versions[1].program, self.units[1])
    }

    pub async fn try_all(&mut self, hunt: &mut Hunt, tapes: Vec<Tape>) -> Result<(), ReplayError> {
        for tape in tapes {
            if !hunt.is_over() && hunt.tried.insert(tape.clone()) {
                self.try_one(hunt, &tape.0, 0, true).await?;
            }
        }
        Ok(())
    }

    /// The inputs right beside this one.
    pub async fn try_adjacent(&mut self, hunt: &mut Hunt, tape: &Tape) -> Result<(), ReplayError> {
        let all = neighbours::adjacent(&tape.0).chain(neighbours::ending_in(&tape.0, &self.words));
        self.try_all(hunt, all.map(Tape).collect()).await
    }

    /// Random inputs, most of them near those that the hunt has kept.
    pub async fn try_neighbours(&mut self, hunt: &mut Hunt, time: Duration) -> Result<(), ReplayError> {
        let (start, most) = (Instant::now(), (time.as_secs_f64() * MOST_RUNS_A_SECOND) as u32);
        self.try_all(hunt, vec![Tape::default()]).await?;
        for run in 0..most.max(FEWEST_RUNS) {
            let is_late = start.elapsed() > if run < FEWEST_RUNS { time * 10 } else { time };
            if hunt.is_over() || is_late {
                break;
            }
            let parent = self.random.choice(&hunt.inputs).map_or(&[][..], |tape| &tape.0);
            let other = self.random.choice(&hunt.inputs).filter(|_| run % 3 == 2);
            let (tape, seed) = match other.and_then(|it| neighbours::spliced(parent, &it.0, &mut self.random))
            {
                Some(tape) => (tape, 0),
                None => neighbours::random(parent, &self.words, &mut self.random),
            };
            // With nothing to draw, one run says all.
            if self.try_one(hunt, &tape, seed, false).await? == Some(0) {
                break;
            }
        }
        Ok(())
    }

    /// Returns how many values were drawn.
    async fn try_one(
        &mut self,
        hunt: &mut Hunt,
        tape: &[Value],
        seed: u64,
        is_kept: bool,
    ) -> Result<Option<usize>, ReplayError> {
        let Some(runs) = self.run(tape, seed).await? else { return Ok(None) };
        if is_kept || runs.iter().any(|run| run.is_novel) {
            hunt.inputs.push(Tape(runs[0].tape()));
        }
        match self.judge(&runs) {
            Judgement::Same => hunt.runs += 1,
            Judgement::Spoilt => hunt.spoilt += 1,
            Judgement::Differs(sort)
                if hunt.best.as_ref().is_none_or(|best| sort > best.sort)
                    && (sort > Sort::FailedBefore || hunt.false_alarms < MOST_FALSE_ALARMS) =>
            {
                match self.confirm(&runs[0].draws, sort).await? {
                    Some(found) => hunt.best = Some(found),
                    None => hunt.false_alarms += 1,
                }
            }
            Judgement::Differs(_) | Judgement::Void => {}
        }
        Ok(Some(runs[0].draws.len()))
    }

    /// One tape is one input only while both versions ask for the same things in the same order.
    fn have_one_input(&self, [old, new]: &[Run; 2]) -> bool {
        let name =
            |side: usize, draw: &Draw| self.versions[side].program.sites.get(draw.site).map(|it| &it.name);
        let is_same = |(old, new): (&Draw, &Draw)| old.site == new.site || name(0, old) == name(1, new);
        old.draws.iter().zip(&new.draws).all(is_same)
            && old.facts.iter().zip(&new.facts).all(|(old, new)| old == new)
    }

    fn judge(&self, runs: &[Run; 2]) -> Judgement {
        let ([old, new], is_strict) = (runs, self.rule == Rule::KeepsWhatPassed);
        let mut gaps = gaps(&old.shown, &new.shown);
        let has_earlier_gap = gaps.iter().any(|gap| gap.is_earlier);
        let has_one_input = self.have_one_input(runs);
        gaps.retain(|gap| gap.what != "stdout" || (old.has_ended_well() && new.has_ended_well()));
        match (old.has_ended_well(), new.has_ended_well()) {
            (false, _) if is_strict => Judgement::Void,
            (true, false) if is_strict => Judgement::Differs(Sort::FailsNow),
            _ if !has_one_input || (has_earlier_gap && !is_strict) => Judgement::Spoilt,
            (true, true) if gaps.is_empty() && old.ending == new.ending => Judgement::Same,
            (true, true) => Judgement::Differs(Sort::Values),
            (true, false) if new.ending.is_failure() => Judgement::Differs(Sort::FailsNow),
            (false, true) if old.ending.is_failure() => Judgement::Differs(Sort::FailedBefore),
            _ => Judgement::Void,
        }
    }

    /// A failure must replay. A value must be the same in a fresh process as in one that has run much else,
    /// which an address, or anything made of one, is not.
    async fn confirm(&mut self, draws: &[Draw], sort: Sort) -> Result<Option<Found>, ReplayError> {
        let tape = Tape::of(draws);
        let mut others = runners(self.versions, self.units).await?;
        let (Some(warm), Some(fresh)) =
            (self.run(&tape.0, 0).await?, run_both(&mut others, &tape.0, 0, Mode::Inspect).await?)
        else {
            return Ok(None);
        };
        let ending = |old: String, new: String| Gap { what: "ending".into(), old, new, is_earlier: false };
        let mut words = fresh.each_ref().map(|run| ending_of(run.ending).to_owned());
        let mut found = Vec::new();
        match sort {
            Sort::Values => {
                let steady = gaps(&warm[0].shown, &warm[1].shown);
                found.extend((words[0] != words[1]).then(|| ending(words[0].clone(), words[1].clone())));
                found.extend(
                    gaps(&fresh[0].shown, &fresh[1].shown).into_iter().filter(|it| steady.contains(it)),
                );
                found.retain(|_| matches!(self.judge(&fresh), Judgement::Differs(Sort::Values)));
            }
            // To refuse a fix, a suspicion is enough.
            Sort::FailsNow if self.rule == Rule::KeepsWhatPassed => {
                found.push(ending(words[0].clone(), "fails".into()))
            }
            Sort::FailsNow | Sort::FailedBefore => {
                let failing = usize::from(sort == Sort::FailsNow);
                let deadline = Instant::now() + self.versions[0].settings.timeout;
                let replay = async |side: usize| {
                    self.versions[side].replayer.replay(self.units[side], &tape, deadline).await
                };
                if self.have_one_input(&fresh)
                    && fresh[1 - failing].has_ended_well()
                    && let Replayed::Missed(_) = replay(1 - failing).await?
                    && let Replayed::Failed(findings) = replay(failing).await?
                    && let Some(finding) = findings.first()
                {
                    let (file, line) =
                        (finding.location.file.file_name().unwrap_or_default(), finding.location.line);
                    words[failing] =
                        format!("fails at {}:{line}: {}", file.display(), <&str>::from(finding.kind));
                    let [old, new] = words;
                    found.push(ending(old, new));
                }
            }
        }
        found.truncate(MOST_GAPS);
        // The run that got further has drawn more of the input.
        let side = usize::from(sort == Sort::FailedBefore);
        let (program, run) = (&self.versions[side].program, &fresh[side]);
        let input = decode(program, self.units[side], &run.draws, &run.facts, &|_| None, None).scenario;
        let difference = Difference { input, gaps: found };
        Ok((!difference.gaps.is_empty()).then(|| Found { sort, draws: draws.to_vec(), difference }))
    }

    pub async fn smallest(&mut self, found: Found) -> Result<Difference, ReplayError> {
        let (old, sort) = (self.versions[0], found.sort);
        let budget = (old.settings.timeout / 2).max(Duration::from_secs(2));
        let draws = smallest_with(Differing(self, sort), &old.program.sites, found.draws, budget).await;
        Ok(self.confirm(&draws, sort).await?.map_or(found.difference, |smaller| smaller.difference))
    }
}

struct Differing<'a, 'b>(&'a mut Duel<'b>, Sort);

impl Property for Differing<'_, '_> {
    async fn draws_if_held(&mut self, tape: Vec<Value>, _: Duration) -> Option<Vec<Draw>> {
        let runs = self.0.run(&tape, 0).await.ok()??;
        let is_held = matches!(self.0.judge(&runs), Judgement::Differs(sort) if sort == self.1);
        let [old, _] = runs;
        is_held.then_some(old.draws)
    }
}

fn ending_of(ending: Ending) -> &'static str {
    if ending == Ending::Quit { "calls exit() or abort()" } else { "returns" }
}

async fn runners([old, new]: [&Version; 2], units: [&Unit; 2]) -> Result<[Runner; 2], ReplayError> {
    let deadline = Instant::now() + LONGEST_DUEL.max(old.settings.timeout * 4);
    Ok([old.replayer.runner(units[0], deadline).await?, new.replayer.runner(units[1], deadline).await?])
}

async fn run_both(
    [old, new]: &mut [Runner; 2],
    tape: &[Value],
    seed: u64,
    mode: Mode,
) -> Result<Option<[Run; 2]>, ReplayError> {
    let Some(first) = old.run(tape, seed, mode).await? else { return Ok(None) };
    Ok(new.run(&first.tape(), 0, mode).await?.map(|second| [first, second]))
}
