//! A model's driver, for a function whose objects the planner cannot build.

use std::collections::BTreeSet;

use super::effect::{Effect, described};
use super::rounds::{Refusal, until_one_holds};
use super::{NoSuggestion, Subject, Suggestion, check};
use crate::branches::model::excerpt::{Excerpt, file_name};
use crate::branches::model::{prompt, vetting};
use crate::harness::program::Program;
use crate::harness::{DRIVES, MAKES};
use crate::project::driver_of;
use crate::project::settings::{BranchName, Settings};
use crate::project::target::{Snapshot, Target};
use crate::race::{self, Checked, UnitResult, Verdict};
use crate::replay::Severity;
use crate::report::driver_file;
use crate::source::syntax::Edit;

/// A driver must be small enough to read.
const MOST_LINES: usize = 120;
const MOST_LINES_SHOWN: usize = 1500;

#[derive(serde::Deserialize)]
struct Answer {
    driver: String,
}

struct Trial<'a> {
    subject: Subject<'a>,
    name: String,
    /// The text of the driver's file.
    existing: &'a str,
    /// The search alone, since a driver is judged by the lines that runs reach. A proof would cut that short.
    settings: Settings,
    old: Checked,
}

pub async fn ask(subject: Subject<'_>) -> Result<Suggestion, NoSuggestion> {
    let Subject { program, function, .. } = subject;
    let name = format!("{DRIVES}{function}");
    if program.source.declares(&name) {
        return Err(NoSuggestion::NoneHeld(format!("{name} is there already")));
    }
    let existing = str::from_utf8(program.target.driver.as_ref().map_or(&[], |driver| &driver.text));
    let existing = existing.map_err(|_| NoSuggestion::CannotAsk("the driver is not UTF-8".into()))?;
    let settings = Settings { branches: vec![BranchName::Search], ..subject.without_model() };
    let old = check(program.target.clone(), &[function.into()], settings.clone()).await?;
    let trial = &Trial { subject, name, existing, settings, old };
    until_one_holds(subject, "driver", trial.question(), |answer: Answer| trial.of(answer.driver)).await
}

fn reached(result: &UnitResult) -> usize {
    result.conclusion.lines.as_ref().map_or(0, |lines| lines.reached)
}

/// How far a check got, in words.
fn account(result: &UnitResult) -> Vec<String> {
    let lines = result.conclusion.lines.iter().flat_map(|lines| &lines.functions);
    let own = lines.filter(|it| it.name == result.function && !it.unreached.is_empty());
    let unreached = own.map(|it| format!("no run got to the lines {:?} of {}", it.unreached, it.name));
    result
        .conclusion
        .reason()
        .into_iter()
        .chain(unreached)
        .chain(result.findings.iter().map(described))
        .collect()
}

impl Trial<'_> {
    fn question(&self) -> String {
        let Subject { program, function, .. } = self.subject;
        let (graph, source) = (&program.graph, &program.source);
        let public: Vec<_> =
            source.functions().filter(|it| !it.is_static && !it.is_in_system_header()).collect();
        let all = graph.reach(public.iter().map(|it| graph.symbol_of(*it)).chain(graph.find(function)));
        let whole = Excerpt::of_all(graph, &all);
        let (code, heads) = match whole.locations().count() {
            ..=MOST_LINES_SHOWN => (whole, Vec::new()),
            _ => {
                let heads = public.iter().map(|it| source.code_of(&(it.range.start..it.body.range.start)));
                let heads = heads.map(|head| head.split_whitespace().collect::<Vec<_>>().join(" "));
                (Excerpt::of(graph, function), heads.collect())
            }
        };
        let facts: Vec<_> = self.old.results.iter().flat_map(account).collect();
        let values = [
            ("function", function),
            ("file", &file_name(&program.target.path)),
            ("code", &code.with_comments(program).numbered()),
            ("heads", &prompt::list(&heads, "None.")),
            ("facts", &prompt::list(&facts, "Nothing.")),
            ("harmless", &vetting::HARMLESS.join(", ")),
        ];
        prompt::fill(prompt::DRIVER, &values)
    }

    async fn of(&self, code: String) -> Result<Option<Suggestion>, Refusal> {
        let Subject { program, function, .. } = self.subject;
        if code.trim().is_empty() {
            return Ok(None);
        }
        vetting::text(&code)?;
        if code.lines().count() > MOST_LINES {
            return Err(format!("it has over {MOST_LINES} lines").into());
        }
        let code: String = code.trim().lines().flat_map(|line| [line, "\n"]).collect();
        let (path, only) = (driver_of(&program.target.path), [function.to_owned()]);
        let addition = driver_file::addition(&program.target, self.existing, &code);
        let text = [self.existing, &addition].concat().into_bytes().into();
        let target = Target { driver: Some(Snapshot { path: path.clone(), text }), ..program.target.clone() };
        self.vet(&race::plan(target.clone(), &only, &self.settings).await?)?;
        let new = check(target, &only, self.settings.clone()).await?;
        let effect = Effect::between(&self.old, &new, |place| place.line);
        let result = new.results.first().ok_or(format!("{function} is no longer checked"))?;
        self.judge(result, &effect)?;
        let lines = result.conclusion.lines.as_ref().map(|it| format!("reaches {it}"));
        let title = format!(
            "Driver by the model ({}{}): add {}",
            lines.unwrap_or("calls it".into()),
            effect.counts(),
            self.name
        );
        let (before, edits) = (self.existing.into(), vec![Edit::insert(self.existing.len(), addition)]);
        Ok(Some(Suggestion { title, notes: effect.notes(), path, before, edits }))
    }

    /// It may change how its one function is called, and nothing else. No run in the sandbox would show the rest.
    fn vet(&self, new: &Program) -> Result<(), String> {
        let (old, source, graph) = (self.subject.program, &*new.source, &new.graph);
        vetting::expansion(old, new)?;
        // The added text comes last.
        let added = source.typed.items.get(old.source.typed.items.len()..).unwrap_or_default();
        let added: BTreeSet<&str> = added.iter().map(|item| item.name.as_str()).collect();
        if !added.contains(self.name.as_str()) {
            return Err(format!("it does not define {}", self.name));
        }
        for name in added {
            if old.source.declares(name) {
                return Err(format!("it declares {name}, which the file has already"));
            }
            let Some(named) = source.named(name) else { continue };
            let is_special = [DRIVES, MAKES].iter().any(|start| name.starts_with(start));
            if name != self.name && (is_special || source.is_external(named)) {
                return Err(format!("{name} must be static, and not be named {DRIVES}* or {MAKES}*"));
            }
            let used = graph.uses_of(graph.symbol(source, named)).iter();
            let mut undefined = used.filter(|it| graph.definition(**it).is_none()).map(|it| graph.name(*it));
            if let Some(callee) = undefined.find(|it| !vetting::is_harmless(it)) {
                return Err(format!("it uses {callee}, which is not allowed"));
            }
        }
        Ok(())
    }

    fn judge(&self, result: &UnitResult, effect: &Effect<'_>) -> Result<(), String> {
        let (function, driver) = (self.subject.function, driver_of(&self.subject.program.target.path));
        let is_its_own = |finding: &&crate::replay::Finding| {
            finding.location.file == driver || !finding.stack.iter().any(|frame| frame.function == function)
        };
        if let Some(finding) = result.findings.iter().find(is_its_own) {
            return Err(format!("it fails outside {function}: {}", described(finding)));
        }
        if let Some(error) = effect.gone.iter().find(|it| it.severity == Severity::Error) {
            return Err(format!("it hides a failure that a caller can cause: {}", described(error)));
        }
        let lines = result.conclusion.lines.iter().flat_map(|lines| &lines.functions);
        let is_shallow =
            lines.filter(|it| it.name == function).any(|it| it.reached.len() < it.unreached.len());
        let before = self.old.results.first().map_or(0, reached);
        let is_better = reached(result) > before || (reached(result) == before && !effect.gone.is_empty());
        let problem = match result.conclusion.verdict {
            Verdict::Unknown | Verdict::Skipped => "nothing could be checked with it",
            // A failure keeps runs from the lines after it.
            _ if !effect.new.is_empty() => return Ok(()),
            _ if is_shallow => "its runs miss most of the function",
            _ if !is_better => "its runs get no further than those without it",
            _ => return Ok(()),
        };
        Err(format!("{problem}: {}", account(result).join("; ")))
    }
}
