//! Checks a change: finds the functions that it can affect, and the failures that were there before it.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CheckError, Checked, Selection, check, plan};
use crate::harness::edits::edited_functions;
use crate::project::git::{OldTree, Revision};
use crate::project::settings::{BranchName, Settings};
use crate::project::target::Target;
use crate::project::{LoadError, driver_of, includers_by_name};
use crate::replay::Finding;
use crate::source::comments::words;
use crate::source::graph::Reach;

/// The old code is searched from the new failures' inputs, for one part in this many of the budget.
const OLD_SEARCH_PARTS: u32 = 4;

#[derive(Debug)]
pub struct Change {
    pub revision: Revision,
    tree: OldTree,
    files: BTreeSet<PathBuf>,
}

/// One source as it is now, and what the change has done to it.
#[derive(Debug)]
pub struct Outline {
    /// Its own functions that differ.
    pub edited: BTreeSet<String>,
    defined: HashSet<String>,
    /// Each unit, and each function that other sources can call, with what it reaches.
    units: Vec<(String, Reach)>,
    exported: Vec<(String, Reach)>,
    /// It was edited, and in a build that was not read.
    has_unseen_edit: bool,
}

impl Outline {
    /// `edited` are the functions that differ in any source.
    fn reaching<'a>(&'a self, among: &'a [(String, Reach)], edited: &'a BTreeSet<String>) -> Vec<String> {
        let edited = self.own_and_linked(edited);
        let reaching = among.iter().filter(|(_, reach)| edited.iter().any(|name| reach.contains(name)));
        reaching.map(|(name, _)| name.clone()).collect()
    }

    fn own_and_linked(&self, edited: &BTreeSet<String>) -> Vec<String> {
        edited.iter().filter(|name| !self.defined.contains(*name)).chain(&self.edited).cloned().collect()
    }

    /// The functions through which other sources can reach the change.
    pub fn ways_in(&self, edited: &BTreeSet<String>) -> Vec<String> {
        self.reaching(&self.exported, edited)
    }

    /// `None` if no unit is affected.
    pub fn selection(&self, edited: &BTreeSet<String>) -> Option<Selection> {
        let only = match self.has_unseen_edit {
            true => self.units.iter().map(|(name, _)| name.clone()).collect(),
            false => self.reaching(&self.units, edited),
        };
        (!only.is_empty()).then(|| Selection {
            only,
            edited: self.own_and_linked(edited),
            ..Selection::default()
        })
    }
}

impl Change {
    pub async fn since(revision: Revision) -> Result<Self, LoadError> {
        Ok(Self { tree: revision.tree().await?, files: revision.changed_files().await?, revision })
    }

    /// Those that were edited, or whose driver was, or that may include an edited file.
    pub fn touched(&self, sources: &[PathBuf]) -> Vec<PathBuf> {
        let names: HashSet<OsString> =
            self.files.iter().filter_map(|file| Some(file.file_name()?.into())).collect();
        let including = includers_by_name(self.revision.root(), sources, names);
        let is_touched = |source: &&PathBuf| {
            self.files.contains(*source)
                || self.files.contains(&driver_of(source))
                || including.contains(*source)
        };
        sources.iter().filter(is_touched).cloned().collect()
    }

    pub fn may_call(source: &Path, functions: &BTreeSet<String>) -> bool {
        let text = std::fs::read(source).unwrap_or_default();
        words(&String::from_utf8_lossy(&text)).any(|word| functions.contains(word))
    }

    /// A file that was not there, or did not compile, is new as a whole.
    pub async fn outline(&self, target: Target, settings: &Settings) -> Result<Outline, CheckError> {
        let has_unread_builds = !target.other_builds.is_empty() && self.files.contains(&target.path);
        let (new, no_unit) = (plan(target, &[], settings).await?, [String::new()]);
        // Each linked source that has changed gets an outline of its own.
        let alone = Target { neighbours: Vec::new(), other_builds: Vec::new(), ..new.target.clone() };
        let old = async { plan(self.tree.target(&alone)?, &no_unit, settings).await.ok() };
        let defined: HashSet<String> = new.source.functions().map(|it| it.name.to_owned()).collect();
        let mut edited = match old.await {
            Some(old) => edited_functions(&old, &new, |code| self.tree.as_now(code)),
            None => defined.iter().cloned().collect(),
        };
        edited.retain(|name| defined.contains(name));
        let exported = new.source.functions().filter(|it| !it.is_static && it.name != "main");
        Ok(Outline {
            has_unseen_edit: has_unread_builds && edited.is_empty(),
            units: new.units.iter().map(|unit| (unit.function.clone(), unit.reaches.clone())).collect(),
            exported: exported
                .map(|it| (it.name.to_owned(), new.graph.reach([new.graph.symbol_of(it)])))
                .collect(),
            edited,
            defined,
        })
    }

    /// A neighbour that the change has not touched is linked where it is, since that one is read and compiled already.
    fn old_target(&self, now: &Target) -> Option<Target> {
        let (mut old, paths) = (self.tree.target(now)?, now.neighbours.iter().map(|it| it.path.clone()));
        let touched = self.touched(&paths.collect::<Vec<_>>());
        for same in now.neighbours.iter().filter(|it| it.path != now.path && !touched.contains(&it.path)) {
            let then = self.tree.then(&same.path);
            old.neighbours.iter_mut().filter(|it| it.path == then).for_each(|it| it.clone_from(same));
        }
        Some(old)
    }

    /// The findings that the old code has too: of one kind and function, and with the same input or `same_line`.
    pub async fn old_findings<'a>(
        &self,
        target: &Target,
        checked: &'a Checked,
        settings: &Settings,
        same_line: impl Fn(&Finding, &Finding) -> bool,
    ) -> Vec<&'a Finding> {
        let failed = || checked.results.iter().filter(|result| !result.findings.is_empty());
        let Some(old) = failed().next().and_then(|_| self.old_target(target)) else { return Vec::new() };
        let seeds = failed()
            .flat_map(|it| it.findings.iter().map(|finding| (it.function.clone(), finding.tape.clone())));
        let only = failed().map(|result| result.function.clone()).collect();
        let selection = Selection { only, seeds: seeds.collect(), ..Selection::default() };
        let (branches, timeout) = (vec![BranchName::Search], settings.timeout / OLD_SEARCH_PARTS);
        let settings = Settings { branches, timeout, route: None, model: None, ..settings.clone() };
        let Ok(before) = check(old, &selection, Arc::new(settings), &|_| {}).await else { return Vec::new() };
        let function =
            |finding: &Finding| finding.frames_outwards().first().map(|frame| frame.function.clone());
        let was_there = |new: &&Finding| {
            before.results.iter().flat_map(|result| &result.findings).any(|old| {
                (old.kind, function(old)) == (new.kind, function(new))
                    && old.severity <= new.severity
                    && (old.tape == new.tape || same_line(old, new))
            })
        };
        failed().flat_map(|result| &result.findings).filter(was_there).collect()
    }
}
