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

/// The old code is searched from the new failures' inputs, for one part in this many of the budget.
const OLD_SEARCH_PARTS: u32 = 4;

#[derive(Debug)]
pub struct Change {
    pub revision: Revision,
    tree: OldTree,
    files: BTreeSet<PathBuf>,
}

/// What a change means for one source.
#[derive(Debug, Default)]
pub struct Affected {
    /// With no function in `only`, nothing is.
    pub selection: Selection,
    /// The functions through which other sources can reach the change.
    pub exported: BTreeSet<String>,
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
    pub async fn affected(&self, target: &Target, settings: &Settings) -> Result<Affected, CheckError> {
        let no_unit = [String::new()];
        let old = async { plan(self.tree.target(target)?, &no_unit, settings).await.ok() };
        let (new, old) = tokio::join!(plan(target.clone(), &[], settings), old);
        let new = new?;
        let edited = match old {
            Some(old) => edited_functions(&old, &new, |code| self.tree.as_now(code)),
            None => new.source.functions().map(|function| function.name.to_owned()).collect(),
        };
        // Only the first build was read, so an edit that is in another must count for all.
        let is_unknown =
            edited.is_empty() && !target.other_builds.is_empty() && self.files.contains(&target.path);
        let reaching = new
            .units
            .iter()
            .filter(|unit| is_unknown || edited.iter().any(|name| unit.reaches.contains(name)));
        let exported = new.source.functions().filter(|function| {
            let reach = || new.graph.reach([new.graph.symbol_of(*function)]);
            !function.is_static && function.name != "main" && reach().iter().any(|name| edited.contains(name))
        });
        Ok(Affected {
            exported: exported.map(|function| function.name.to_owned()).collect(),
            selection: Selection {
                only: reaching.map(|unit| unit.function.clone()).collect(),
                edited: edited.iter().cloned().collect(),
                ..Selection::default()
            },
        })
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
        let Some(old) = self.tree.target(target).filter(|_| failed().count() > 0) else { return Vec::new() };
        let seeds = failed()
            .flat_map(|it| it.findings.iter().map(|finding| (it.function.clone(), finding.tape.clone())));
        let only = failed().map(|result| result.function.clone()).collect();
        let selection = Selection { only, seeds: seeds.collect(), ..Selection::default() };
        let (branches, timeout) = (vec![BranchName::Search], settings.timeout / OLD_SEARCH_PARTS);
        let settings =
            Settings { branches, timeout, route: None, model: None, use_cache: false, ..settings.clone() };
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
