//! All that the server knows: the open buffers, and what the checks found. Files go by their real paths.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::task::AbortHandle;
use tower_lsp::lsp_types::{self as lsp, Url};

use super::anchor::{Anchor, real_path};
use super::problem::Problem;
use super::text::Text;
use super::trial::Trial;
use crate::harness::program::Program;
use crate::project::Overrides;
use crate::race::UnitResult;
use crate::replay::Finding;
use crate::tools::scratch::Scratch;

pub type RunId = u64;

#[derive(Debug)]
pub struct Document {
    /// As the client spells it.
    pub uri: Url,
    pub version: i32,
    pub text: Text,
    /// The protocol has no cursor. This is the function that the user last edited or asked about.
    pub visited_function: Option<String>,
}

impl Document {
    pub fn visit(&mut self, position: lsp::Position) {
        if let Some(function) = self.text.definition_at(self.text.byte(position)) {
            self.visited_function = Some(function.name.clone());
        }
    }
}

/// A finding, tied to the text that it was found in.
#[derive(Debug)]
pub struct Failure {
    pub finding: Finding,
    pub entry_name: String,
    pub place: Anchor,
    pub entry: Anchor,
    /// One for each frame of the finding's stack.
    pub frames: Vec<Anchor>,
    pub program: Arc<Program>,
    pub trial: Trial,
}

impl Failure {
    pub fn anchors(&self) -> impl Iterator<Item = &Anchor> {
        [&self.place, &self.entry].into_iter().chain(&self.frames)
    }
}

#[derive(Debug)]
pub struct Unit {
    pub function: String,
    pub name: Anchor,
    /// The only run that may still answer for it.
    pub run: Option<RunId>,
    /// `None` from when the code changes until there is a new verdict.
    pub result: Option<UnitResult>,
    /// These stay until a new run has its verdict, so that diagnostics do not blink, and a cancel loses none.
    pub failures: Vec<Arc<Failure>>,
    pub stage: Stage,
    /// Of the precondition that its result proposes.
    pub trial: Trial,
}

impl Unit {
    pub fn take_answer(&mut self, result: UnitResult, mut failures: Vec<Arc<Failure>>, stage: Stage) {
        for failure in &mut failures {
            // One that this run told before may have a trial under way.
            let is_same = |known: &&Arc<Failure>| {
                let (old, new) = (&known.finding, &failure.finding);
                Arc::ptr_eq(&known.program, &failure.program)
                    && (old.kind, old.severity, &old.location) == (new.kind, new.severity, &new.location)
            };
            *failure = self.failures.iter().find(is_same).unwrap_or(failure).clone();
        }
        let earlier = std::mem::replace(&mut self.failures, failures);
        if let Stage::Racing(_) = stage {
            let is_told = |old: &Arc<Failure>| self.failures.iter().any(|new| Arc::ptr_eq(old, new));
            let untold: Vec<_> = earlier.into_iter().filter(|old| !is_told(old)).collect();
            self.failures.extend(untold);
            self.failures.sort_by_key(|failure| failure.finding.severity);
        } else {
            (self.result, self.trial) = (Some(result), Trial::default());
        }
        self.run.take_if(|_| matches!(stage, Stage::Finished));
        self.stage = stage;
    }
}

/// How far the latest run got with a unit.
#[derive(Debug)]
pub enum Stage {
    /// With its best answer so far, which is no verdict yet.
    Racing(Option<Box<UnitResult>>),
    AwaitsModel,
    Finished,
    Cancelled,
}

/// Dropping this cancels the run.
#[derive(Debug)]
pub struct Running {
    pub task: AbortHandle,
    /// The one function that it checks, unless it checks them all.
    pub function: Option<String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The checks of one file.
#[derive(Debug, Default)]
pub struct Check {
    pub units: Vec<Unit>,
    pub runs: HashMap<RunId, Running>,
    /// It is not shown as checking.
    pub idle_run: Option<(RunId, Running)>,
    /// Why nothing could be checked.
    pub problem: Option<Problem>,
    /// The hash of the text that the units come from.
    pub text_hash: Option<u64>,
    /// The hash of that text together with all that it includes and links.
    pub program_hash: Option<blake3::Hash>,
    /// The hashes of the functions that the preprocessor leaves out.
    pub uncompiled_functions: HashSet<u64>,
    /// The hashes of the functions that a run has seen through to its end.
    pub finished_functions: HashSet<u64>,
    /// The headers and linked sources that the verdicts rest on.
    pub uses: BTreeSet<PathBuf>,
    /// The names that the file uses and nothing defines.
    pub stubs: Vec<String>,
    /// Its last run was stopped by the user.
    pub is_cancelled: bool,
    /// It is part of a check of the workspace, so it outlives its buffer.
    pub is_kept: bool,
}

impl Check {
    pub fn lists(&self, id: RunId) -> bool {
        self.runs.contains_key(&id) || self.idle_run.as_ref().is_some_and(|(idle, _)| *idle == id)
    }

    /// Every verdict and failure stays as it is.
    pub fn cancel(&mut self) {
        self.is_cancelled |= !self.runs.is_empty();
        self.runs.clear();
        self.idle_run = None;
        for unit in &mut self.units {
            unit.failures.iter().for_each(|failure| failure.trial.cancel());
            unit.trial.cancel();
            if unit.run.take().is_some() {
                unit.stage = Stage::Cancelled;
            }
        }
    }

    /// A unit that the run never answered for is no longer in the file.
    pub fn end_run(&mut self, id: RunId) {
        self.runs.remove(&id);
        self.units.retain(|unit| unit.run != Some(id));
    }
}

#[derive(Debug, Default)]
pub struct State {
    pub documents: BTreeMap<PathBuf, Document>,
    pub checks: BTreeMap<PathBuf, Check>,
    pub folders: Vec<PathBuf>,
    /// The files of the check of the workspace, while there is one.
    pub workspace_files: BTreeSet<PathBuf>,
    pub overrides: Overrides,
    /// What each file held when we last acted on it, since one save can be announced twice.
    pub disk_hashes: HashMap<PathBuf, blake3::Hash>,
    /// Messages that are shown once in a session.
    pub told: HashSet<String>,
    pub last_run: RunId,
    /// The latest builds for a debugger, which may still be using them.
    pub debug_builds: Vec<Scratch>,
}

impl State {
    /// An open file keeps its path even when it is deleted, or its link is.
    pub fn path_of(&self, uri: &Url) -> Option<PathBuf> {
        match self.documents.iter().find(|(_, document)| document.uri == *uri) {
            Some((path, _)) => Some(path.clone()),
            None => file_path(uri).map(|path| real_path(&path)),
        }
    }

    pub fn uri_of(&self, path: &Path) -> Url {
        match self.documents.get(path) {
            Some(document) => document.uri.clone(),
            None => Url::from_file_path(path).expect("our paths are absolute"),
        }
    }

    /// Where an anchor is now.
    pub fn locate(&self, anchor: &Anchor) -> Option<lsp::Location> {
        let range = match self.documents.get(&anchor.path) {
            Some(document) => document.text.range(&anchor.find_in(&document.text)?),
            None => anchor.saved_range,
        };
        Some(lsp::Location::new(self.uri_of(&anchor.path), range))
    }

    /// Where an anchor is now, or else where it was.
    pub fn locate_roughly(&self, anchor: &Anchor) -> lsp::Location {
        let saved = || lsp::Location::new(self.uri_of(&anchor.path), anchor.saved_range);
        self.locate(anchor).unwrap_or_else(saved)
    }

    /// Where an anchor is now, if that is in the open file `path`.
    pub fn bytes_in(&self, path: &Path, anchor: &Anchor) -> Option<Range<usize>> {
        anchor.find_in(&self.documents.get(path).filter(|_| anchor.path == path)?.text)
    }

    /// Whether no function on the way to the failure has been edited since.
    pub fn still_holds(&self, failure: &Failure) -> bool {
        failure.anchors().all(|anchor| {
            self.documents.get(&anchor.path).is_none_or(|document| anchor.find_in(&document.text).is_some())
        })
    }

    pub fn all_failures(&self) -> impl Iterator<Item = &Arc<Failure>> {
        self.checks.values().flat_map(|check| &check.units).flat_map(|unit| &unit.failures)
    }

    /// The failures that still hold, with their places: for each line and kind, the gravest and then the
    /// one with the shortest path to it.
    pub fn shown_failures(&self) -> Vec<(lsp::Location, &Arc<Failure>)> {
        self.shown_among(self.all_failures())
    }

    /// Placing a failure is slow, so a question about one file must not place those of all the others.
    pub fn shown_failures_in(&self, path: &Path) -> Vec<(lsp::Location, &Arc<Failure>)> {
        self.shown_among(
            self.all_failures().filter(|failure| failure.place.path.as_os_str() == path.as_os_str()),
        )
    }

    fn shown_among<'a>(
        &self,
        failures: impl Iterator<Item = &'a Arc<Failure>>,
    ) -> Vec<(lsp::Location, &'a Arc<Failure>)> {
        let holding = failures.filter(|failure| self.still_holds(failure));
        let mut shown: Vec<_> =
            holding.filter_map(|failure| Some((self.locate(&failure.place)?, failure))).collect();
        let identity = |(place, failure): &(lsp::Location, &Arc<Failure>)| {
            (failure.place.path.clone(), place.range.start.line, failure.finding.kind)
        };
        shown.sort_by_cached_key(|item| {
            let finding = &item.1.finding;
            (identity(item), finding.severity, finding.stack.len(), finding.scenario.calls_before.len())
        });
        shown.dedup_by_key(|item| identity(item));
        shown
    }

    /// The failures on a line of an open file, or else those of the function that the line is in.
    pub fn failures_near(&self, path: &Path, line: u32) -> Vec<Arc<Failure>> {
        let on_line = self.failures_on(path, line);
        let Some(document) = self.documents.get(path).filter(|_| on_line.is_empty()) else { return on_line };
        let Some(function) = document.text.definition_at(document.text.line(line as usize).end) else {
            return Vec::new();
        };
        let is_inside =
            |anchor| self.bytes_in(path, anchor).is_some_and(|bytes| function.range.contains(&bytes.start));
        let mut failures: Vec<_> = self
            .all_failures()
            .filter(|failure| {
                (is_inside(&failure.entry) || is_inside(&failure.place)) && self.still_holds(failure)
            })
            .cloned()
            .collect();
        failures.sort_by_key(|failure| failure.finding.severity);
        failures
    }

    pub fn failures_on(&self, path: &Path, line: u32) -> Vec<Arc<Failure>> {
        let here =
            self.shown_failures_in(path).into_iter().filter(|(place, _)| place.range.start.line == line);
        here.map(|(_, failure)| failure.clone()).collect()
    }

    /// Forgets the failures that a file's new contents put in doubt.
    pub fn forget_failures_changed_in(&mut self, path: &Path) {
        let text = self.documents.get(path).map(|document| &document.text);
        let survives =
            |anchor: &Anchor| anchor.path != path || text.is_some_and(|text| anchor.find_in(text).is_some());
        for unit in self.checks.values_mut().flat_map(|check| &mut check.units) {
            unit.failures.retain(|failure| failure.anchors().all(survives));
        }
    }
}

/// The path that a `file:` URI spells.
pub fn file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}
