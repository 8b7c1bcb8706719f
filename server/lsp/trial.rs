//! Looks for a precondition that clears a failure, by checking a copy of the file with each candidate.
//! An input that still fails shapes the next candidate.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::anchor::{Anchor, real_path, split_lines};
use super::conditions::{Arguments, guesses};
use super::session::Session;
use super::state::Failure;
use super::text::Text;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::project::without_byte_order_mark;
use crate::race::{self, Event, Selection, Verdict};
use crate::replay::Finding;

const MOST_CANDIDATES: usize = 16;

/// Resolves to the condition, if one is found.
pub type Ending = Shared<BoxFuture<'static, Option<String>>>;

/// It costs several checks, so it starts only when the user turns to the failure. Dropping it cancels it.
#[derive(Debug, Default)]
pub struct Trial(Mutex<Option<(Ending, AbortHandle)>>);

pub enum Outcome {
    Pending,
    Clears(String),
    NoneFound,
}

impl Trial {
    fn started(&self) -> MutexGuard<'_, Option<(Ending, AbortHandle)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` unless it has started.
    pub fn outcome(&self) -> Option<Outcome> {
        let ended = self.started().as_ref()?.0.clone().now_or_never();
        Some(ended.map_or(Outcome::Pending, |found| found.map_or(Outcome::NoneFound, Outcome::Clears)))
    }

    /// Starts the search, unless it has started.
    pub fn start<F>(&self, session: &Session, search: impl FnOnce() -> F) -> Ending
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        let start = || {
            let task = session.runs.spawn(search());
            let handle = task.abort_handle();
            (task.map(|ended| ended.ok().flatten()).boxed().shared(), handle)
        };
        self.started().get_or_insert_with(start).0.clone()
    }

    pub fn cancel(&self) {
        if let Some((_, task)) = self.started().take_if(|(_, task)| !task.is_finished()) {
            task.abort();
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// A block comment, which is C in every standard.
pub fn contract(condition: &str) -> String {
    format!("/*@ requires {condition}; */")
}

/// The line above which the contract goes, for the function whose name is at `byte`.
pub fn contract_line(text: &Text, byte: usize) -> usize {
    text.line_of(text.definition_at(byte).map_or(byte, |function| function.head))
}

/// Starts the failure's trial, unless it has one.
pub fn start(session: &Arc<Session>, failure: &Failure) -> Ending {
    failure.trial.start(session, || {
        let subject = Subject {
            target: failure.program.target.clone(),
            finding: failure.finding.clone(),
            function: failure.entry_name.clone(),
            entry: failure.entry.clone(),
        };
        subject.search(session.clone())
    })
}

/// The settings for a copy, and the line above which its contract goes, for the function that has this name.
pub fn setting(session: &Session, target: &Target, name: &Anchor) -> Option<(Arc<Settings>, usize)> {
    // A header is read from disk, so a contract in it cannot be tried.
    (name.path == real_path(&target.path)).then_some(())?;
    let settings = session.settings_for(&target.path).ok()?;
    let text = Text::new(&String::from_utf8_lossy(without_byte_order_mark(&target.text)));
    let line = contract_line(&text, text.line(name.saved_range.start.line as usize).end);
    Some((Settings { background: true, use_cache: false, model: None, ..settings }.into(), line))
}

pub fn with_contract(target: &Target, line: usize, condition: &str) -> Target {
    let saved = without_byte_order_mark(&target.text);
    let (before, after) = saved.split_at(split_lines(saved).get(line).map_or(0, |line| line.start));
    Target { text: [before, contract(condition).as_bytes(), b"\n", after].concat().into(), ..target.clone() }
}

struct Subject {
    target: Target,
    finding: Finding,
    function: String,
    entry: Anchor,
}

enum Answer {
    Clear,
    StillFails(Arguments),
    Unknown,
}

impl Subject {
    async fn search(self, session: Arc<Session>) -> Option<String> {
        let (settings, line) = setting(&session, &self.target, &self.entry)?;
        let mut tried = Vec::new();
        for guess in guesses(self.finding.kind, &self.finding.arguments) {
            let mut failing = vec![self.finding.arguments.clone()];
            while let Some(condition) = guess.condition(self.finding.kind, &failing)
                && !tried.contains(&condition)
                && tried.len() < MOST_CANDIDATES
            {
                tried.push(condition.clone());
                tracing::debug!("trying {condition} for {}", self.function);
                match self.check(&condition, line, settings.clone()).await {
                    Answer::Clear => return Some(condition),
                    Answer::StillFails(arguments) => failing.push(arguments),
                    Answer::Unknown => break,
                }
            }
        }
        None
    }

    async fn check(&self, condition: &str, line: usize, settings: Arc<Settings>) -> Answer {
        let mut place = self.finding.location.clone();
        place.line += u32::from(place.file == self.target.path && place.line as usize > line);
        // Another kind of failure in the same expression would keep the underline.
        let is_it = |finding: &&Finding| {
            (&finding.location.file, finding.location.line) == (&place.file, place.line)
                && (finding.kind == self.finding.kind || finding.location.column == place.column)
        };
        let (refutations, mut refuted) = mpsc::unbounded_channel();
        let on_event = |event| {
            if let Event::Result { result, .. } = event
                && let Some(finding) = result.findings.iter().find(is_it)
            {
                _ = refutations.send(finding.arguments.clone());
            }
        };
        let selection = Selection { only: vec![self.function.clone()], ..Selection::default() };
        let checked = tokio::select! {
            Some(arguments) = refuted.recv() => return Answer::StillFails(arguments),
            checked = race::check(with_contract(&self.target, line, condition), &selection, settings, &on_event) => checked,
        };
        let Some(result) = checked.ok().and_then(|mut checked| checked.results.pop()) else {
            return Answer::Unknown;
        };
        let is_assumed = result.conclusion.assumptions.contains(&format!("requires {condition}"));
        match result.findings.iter().find(is_it) {
            Some(finding) => Answer::StillFails(finding.arguments.clone()),
            None if is_assumed && result.conclusion.verdict <= Verdict::Bounded => Answer::Clear,
            None => Answer::Unknown,
        }
    }
}
