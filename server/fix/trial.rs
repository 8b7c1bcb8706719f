//! Decides whether an edit is a fix. The cheap tests come first, and a new check last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Fix, NoFix, Subject};
use crate::branches::model::vetting;
use crate::compare::{Difference, Duel, Gap, Hunt, Rule};
use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::project::load_target;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::race::{self, CheckError, Selection, Verdict, Version};
use crate::replay::{Finding, Lines, Replayed, Severity};
use crate::source::syntax::{Edit, apply_edits};

const MOST_ENTRIES: usize = 4;
/// A longer timeout is for the new check. The runs before it get their shares of no more than this.
const MOST_EFFORT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Template,
    Model,
}

pub struct Trial<'a> {
    subject: Subject<'a>,
    text: &'a str,
    settings: Settings,
    entries: Vec<String>,
    old: Version,
    /// It fails in `old` as the finding did.
    failing: Tape,
    /// For each entry, once an edit has got that far.
    inputs: Vec<Option<Vec<Tape>>>,
}

/// The verdict of the new check and how many old findings it still has, or why the edit is no fix.
type Outcome = Result<(Verdict, usize), String>;

impl<'a> Trial<'a> {
    pub async fn start(subject: Subject<'a>, text: &'a str) -> Result<Self, NoFix> {
        let Subject { program, entry, finding, .. } = subject;
        let settings = Settings { model: None, accept_scaled: false, ..subject.settings.clone() };
        let whole = race::plan(program.target.clone(), &[], &settings).await?;
        let entries = entries(&whole, entry, finding);
        let old = Version::build(&whole, &entries, None, &settings).await?;
        let inputs = vec![None; entries.len()];
        let mut trial = Self { subject, text, settings, entries, old, failing: finding.tape.clone(), inputs };
        // The finding's own tape has values for unassigned locals, which a pair does not draw.
        let mut tapes = vec![finding.tape.clone()];
        for is_last_try in [false, true] {
            for tape in tapes.drain(..).rev() {
                if trial.fails_before(entry, &tape, |it| is_same(it, finding, finding.location.line)).await? {
                    return Ok(Self { failing: tape, ..trial });
                }
            }
            if !is_last_try {
                tapes = trial.inputs_of(0).await;
            }
        }
        Err(NoFix::CannotTry("the failure did not come again in the build that compares".into()))
    }

    async fn fails_before(
        &self,
        entry: &str,
        tape: &Tape,
        is_it: impl Fn(&Finding) -> bool,
    ) -> Result<bool, NoFix> {
        let Some(unit) = self.old.unit(entry).filter(|unit| unit.skipped.is_none()) else { return Ok(false) };
        let replayed = self.old.replayer.replay(unit, tape, Instant::now() + self.settings.timeout).await?;
        Ok(matches!(replayed, Replayed::Failed(findings) if findings.iter().any(is_it)))
    }

    /// Those that were stored, and what a short search of the old code adds.
    async fn inputs_of(&mut self, position: usize) -> Vec<Tape> {
        if self.inputs[position].is_none()
            && let Some(unit) = self.old.unit(&self.entries[position]).filter(|unit| unit.skipped.is_none())
        {
            let stored = self.old.stored_inputs(unit);
            let found = self.old.explore(unit, &stored, self.settings.timeout.min(MOST_EFFORT) / 10).await;
            self.inputs[position] = Some([stored, found].concat());
        }
        self.inputs[position].clone().unwrap_or_default()
    }

    /// The inner error says why the edits are no fix.
    pub async fn of(
        &mut self,
        title: String,
        edits: Vec<Edit>,
        author: Author,
    ) -> Result<Result<Fix, String>, NoFix> {
        let (outcome, before) = (self.outcome(&edits, author).await?, self.text.into());
        Ok(outcome.map(|(verdict, remaining)| Fix { title, author, verdict, remaining, before, edits }))
    }

    /// What a model's edit does that no run in the sandbox would show.
    fn vet(&self, new: &Program) -> Result<(), String> {
        let old = &self.old.program;
        vetting::expansion(old, new)?;
        for function in new.source.functions() {
            let before = old.source.function(function.name).ok_or("it defines a new function")?;
            let known = old.graph.reach([old.graph.symbol_of(before)]);
            let reach = new.graph.reach([new.graph.symbol_of(function)]);
            if let Some(name) =
                new.graph.undefined(&reach).find(|name| !known.contains(name) && !vetting::is_harmless(name))
            {
                return Err(format!("it calls {name}, which {} did not", function.name));
            }
        }
        Ok(())
    }

    async fn outcome(&mut self, edits: &[Edit], author: Author) -> Result<Outcome, NoFix> {
        let text: Arc<[u8]> = apply_edits(self.text, edits.to_vec()).into_bytes().into();
        let target = Target { text: text.clone(), ..self.subject.program.target.clone() };
        let built = async {
            let read = race::plan(target, &self.entries[..1], &self.settings).await?;
            if author == Author::Model {
                self.vet(&read).map_err(CheckError::DoesNotCompile)?;
            }
            Version::build(&read, &self.entries, Some(&self.old), &self.settings).await
        };
        let new = match built.await {
            Err(CheckError::DoesNotCompile(why)) => return Ok(Err(why)),
            built => built?,
        };
        if let Some(why) = self.objection_to_failing_input(&new).await? {
            return Ok(Err(why));
        }
        for position in 0..self.entries.len() {
            let inputs = self.inputs_of(position).await;
            if let Some(why) = self.objection_to_behaviour(&new, position, inputs, edits).await? {
                return Ok(Err(why));
            }
        }
        self.check_again(text, edits).await
    }

    async fn objection_to_failing_input(&self, new: &Version) -> Result<Option<String>, NoFix> {
        let duel = Duel::start(&self.old, new, &self.entries[0], Rule::KeepsWhatPassed).await?;
        let mut duel = duel.map_err(NoFix::CannotTry)?;
        let passes = duel.run(&self.failing.0, 0).await?.is_some_and(|[_, new]| new.has_ended_well());
        Ok((!passes).then(|| "the input still fails".into()))
    }

    async fn objection_to_behaviour(
        &self,
        new: &Version,
        position: usize,
        inputs: Vec<Tape>,
        edits: &[Edit],
    ) -> Result<Option<String>, NoFix> {
        let (entry, budget) = (&self.entries[position], self.settings.timeout.min(MOST_EFFORT));
        let Ok(mut duel) = Duel::start(&self.old, new, entry, Rule::KeepsWhatPassed).await? else {
            return Ok(None);
        };
        let mut hunt = Hunt::default();
        if position == 0 {
            duel.try_all(&mut hunt, vec![self.failing.clone()]).await?;
            duel.try_adjacent(&mut hunt, &self.failing).await?;
        }
        duel.try_all(&mut hunt, inputs).await?;
        if !hunt.is_over() {
            // The edit's own tests draw the search to their edges.
            let near_the_edit = new.explore(duel.units[1], &hunt.inputs, budget / 20).await;
            duel.try_all(&mut hunt, near_the_edit).await?;
        }
        duel.try_neighbours(&mut hunt, budget / 20).await?;
        if let Some(Difference { input, gaps }) = hunt.best.as_ref().map(|found| &found.difference) {
            let values: Vec<_> =
                input.inputs.iter().map(|it| format!("{} = {}", it.name, it.value)).collect();
            let (values, Gap { what, old, new, .. }) = (values.join(", "), &gaps[0]);
            return Ok(Some(format!(
                "for an input of {entry} that passed ({values}), {what} was {old}, and is now {new}"
            )));
        }
        let is_dead = position == 0 && self.is_turned_off(&duel, edits)?;
        Ok(is_dead.then(|| "no run gets to the line any more".into()))
    }

    /// Under a test that can never hold, the compiler makes no code for the line at all.
    fn is_turned_off(&self, duel: &Duel<'_>, edits: &[Edit]) -> Result<bool, NoFix> {
        let place = &self.subject.finding.location;
        let is_here = place.file == self.subject.program.target.path;
        let line = if is_here { moved(self.text, edits, place.line) } else { place.line };
        let is_reached = |lines: Lines, line| {
            let mut functions = lines.functions.into_iter().filter(|it| it.file == place.file);
            let counting = functions.find(|it| it.reached.contains(&line) || it.unreached.contains(&line));
            counting.map(|it| it.reached.contains(&line))
        };
        let line_of = |byte: usize| self.text.bytes().take(byte).filter(|it| *it == b'\n').count() as u32 + 1;
        let is_replaced = |edit: &Edit| {
            !edit.range.is_empty()
                && (line_of(edit.range.start)..=line_of(edit.range.end - 1)).contains(&place.line)
        };
        Ok(match is_reached(duel.new_lines()?, line) {
            Some(is_reached) => !is_reached,
            None => {
                is_reached(duel.old_lines()?, place.line).is_some()
                    && !(is_here && edits.iter().any(is_replaced))
            }
        })
    }

    async fn check_again(&self, text: Arc<[u8]>, edits: &[Edit]) -> Result<Outcome, NoFix> {
        let Subject { program, finding, flags, .. } = self.subject;
        let path = &program.target.path;
        let target =
            load_target(path, Some(text), flags).map_err(|error| NoFix::CannotTry(error.to_string()))?;
        let selection = Selection { only: self.entries.clone(), ..Selection::default() };
        let settings = Arc::new(Settings { use_cache: false, ..self.settings.clone() });
        let checked = match race::check(target, &selection, settings, &|_| {}).await {
            Err(CheckError::DoesNotCompile(why)) => return Ok(Err(why)),
            checked => checked?,
        };
        let line_now = |old: &Finding| match old.location.file == *path {
            true => moved(self.text, edits, old.location.line),
            false => old.location.line,
        };
        let (mut remaining, mut verdict) = (Vec::new(), Verdict::Proved);
        for result in &checked.results {
            for new in &result.findings {
                // Another entry's guess may break the same line for a reason of its own.
                let is_apart = new.severity == Severity::Hint && result.function != self.entries[0];
                let is_old = (is_apart || !is_same(new, finding, line_now(finding)))
                    && self
                        .fails_before(&result.function, &new.tape, |old| is_same(new, old, line_now(old)))
                        .await?;
                if !is_old {
                    return Ok(Err(format!("a new check finds line {}: {}", new.location.line, new.message)));
                }
                remaining.push((&new.location.file, new.location.line, new.kind));
            }
            match result.conclusion.verdict {
                Verdict::Proved => {}
                Verdict::Unknown | Verdict::Skipped if result.function == self.entries[0] => {
                    return Ok(Err(format!("a new check settles nothing: {:?}", result.conclusion.reason())));
                }
                _ => verdict = Verdict::Bounded,
            }
        }
        remaining.sort_unstable();
        remaining.dedup();
        let has_entry = checked.results.iter().any(|result| result.function == self.entries[0]);
        Ok(if has_entry { Ok((verdict, remaining.len())) } else { Err("the function is gone".into()) })
    }
}

/// `line` is where the other's line is in the text of the first.
fn is_same(finding: &Finding, other: &Finding, line: u32) -> bool {
    (finding.kind, &finding.location.file, finding.location.line) == (other.kind, &other.location.file, line)
}

fn entries(program: &Program, entry: &str, finding: &Finding) -> Vec<String> {
    let mut frames = finding.frames_outwards().iter();
    let edited = frames.find(|it| it.location.file == program.target.path).map_or(entry, |it| &it.function);
    nearest_entries(program, entry, edited)
}

/// `entry`, and then those that reach the edited function by the least code.
pub fn nearest_entries(program: &Program, entry: &str, edited: &str) -> Vec<String> {
    let others = program.units.iter().filter(|unit| unit.skipped.is_none() && unit.function != entry);
    let reaches =
        others.map(|unit| (program.graph.reach(program.graph.find(&unit.function)), &unit.function));
    let mut others: Vec<_> = reaches.filter(|(reach, _)| reach.contains(edited)).collect();
    others.sort_by_key(|(reach, _)| reach.symbols().count());
    [entry.to_owned()]
        .into_iter()
        .chain(others.into_iter().map(|(_, name)| name.clone()))
        .take(MOST_ENTRIES)
        .collect()
}

/// Where the code of a line is after the edits.
pub fn moved(text: &str, edits: &[Edit], line: u32) -> u32 {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take((line as usize).saturating_sub(1)).map(str::len).sum();
    let code = start + lines.next().map_or(0, |line| line.len() - line.trim_start().len());
    let breaks = |text: &str| text.matches('\n').count() as i64;
    let earlier = edits.iter().filter(|edit| edit.range.end <= code);
    let shift: i64 = earlier.map(|edit| breaks(&edit.text) - breaks(&text[edit.range.clone()])).sum();
    (i64::from(line) + shift) as u32
}
