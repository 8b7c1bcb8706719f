//! One file made ready to check: preprocessed, with its units and their harnesses.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::assemble::with_primitives;
use super::contracts::{self, Contract, Contracts, ENSURES};
use super::linking::{MOST_LINKED, exports};
use super::native::Native;
use super::pairing::Pairing;
use super::scenario::Supplied;
use super::sites::Sites;
use super::unit::Unit;
use super::world::StandIns;
use crate::project::target::{Neighbour, Target};
use crate::source::comments::Clause;
use crate::source::constants::{Constants, Ranked};
use crate::source::devices::Devices;
use crate::source::graph::Graph;
use crate::source::syntax::apply_edits;
use crate::source::translation::{Function, Location, Translation};
use crate::source::{columns, comments};
use crate::tools::scratch::Scratch;

/// Another source of the project that defines something which the file needs.
#[derive(Clone, Debug)]
pub struct Linked {
    pub path: PathBuf,
    pub flags: Vec<String>,
    pub translation: Arc<Translation>,
    /// The translation's text with its contracts checked. Every checker reads this.
    pub text: String,
    /// Our own C at the end of `text`.
    pub ending: String,
    pub(super) contracts: Contracts,
}

impl Linked {
    pub(super) fn new(neighbour: &Neighbour, translation: Arc<Translation>, contracts: Contracts) -> Self {
        let (edits, ending) = contracts::checks(&translation, &contracts, |function| !function.is_static);
        let text = match edits.is_empty() {
            true => translation.text.clone(),
            false => with_primitives(&apply_edits(&translation.text, edits), &ending),
        };
        let (path, flags) = (neighbour.path.clone(), neighbour.flags.clone());
        Self { path, flags, translation, text, ending, contracts }
    }

    pub(super) fn exported_contracts(&self) -> impl Iterator<Item = (&String, &Contract)> {
        self.contracts.iter().filter(|(name, _)| exports(&self.translation, name))
    }
}

#[derive(Debug)]
pub struct Program {
    pub target: Target,
    /// The user's file, preprocessed and otherwise as written.
    pub source: Arc<Translation>,
    pub linked: Vec<Linked>,
    /// `primitives.h`, then `source` with its contracts checked, then the harnesses, the
    /// nondeterministic functions and the stubs. It is preprocessed C, and every checker reads it.
    pub text: String,
    /// What the native build has in place of that and of the linked texts. A task has none.
    pub native: Native,
    /// What the file as it is written needs at its end, for a harness to call it.
    pub ending: String,
    /// C for the native build alone: stubs for the undefined names whose types are unknown.
    pub untyped: String,
    pub units: Vec<Unit>,
    pub sites: Sites,
    /// Every undefined function and variable, by the number that its stub tells the runtime.
    pub stubs: Vec<String>,
    /// What a test has to define for the file to link.
    pub supplied: Vec<Supplied>,
    pub graph: Arc<Graph>,
    /// The functions of the C library that the model of the outside world stands in for.
    pub stand_ins: StandIns,
    pub devices: Devices,
    /// What the user should know was not read: clauses that are left out, and code that libclang rejects.
    pub notes: Vec<String>,
    /// Of the functions that the file can call.
    pub(super) contracts: Contracts,
    pub(super) stray_clauses: Vec<Clause>,
    /// A note for each source that may define what is needed, and could not be read.
    pub(super) unlinked: Vec<String>,
    pub(super) pairing: Option<Pairing>,
    constants: Constants,
    /// Where each line of the target's text ends.
    line_ends: OnceLock<Vec<usize>>,
    scratch: Scratch,
}

impl Program {
    pub(super) fn unharnessed(
        target: Target,
        source: Arc<Translation>,
        linked: Vec<Linked>,
        graph: Arc<Graph>,
        scratch: Scratch,
    ) -> Self {
        Self {
            stand_ins: if target.profile.states_its_inputs {
                StandIns::default()
            } else {
                StandIns::of(&graph)
            },
            devices: match target.profile.checks_safety {
                true => Devices::of(&graph, target.is_foreign()),
                false => Devices::default(),
            },
            graph,
            target,
            source,
            linked,
            text: String::new(),
            native: Native::default(),
            ending: String::new(),
            untyped: String::new(),
            units: Vec::new(),
            sites: Sites::default(),
            stubs: Vec::new(),
            supplied: Vec::new(),
            notes: Vec::new(),
            contracts: Contracts::new(),
            stray_clauses: Vec::new(),
            unlinked: Vec::new(),
            pairing: None,
            constants: Constants::default(),
            line_ends: OnceLock::new(),
            scratch,
        }
    }

    /// A folder that goes when the program does.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The file's own translation, then those of the linked sources.
    pub fn translations(&self) -> Vec<&Translation> {
        self.graph.sources().collect()
    }

    /// Why a name has a stub, as the end of "it is".
    pub fn why_stubbed(&self) -> String {
        match self.linked.len() {
            ..MOST_LINKED => "defined nowhere".into(),
            _ => format!("not in the sources that were linked before the limit of {MOST_LINKED}"),
        }
    }

    /// The function of this name whose text holds a place.
    pub fn function_at(&self, name: &str, place: &Location) -> Option<Function<'_>> {
        let named = self.graph.sources().filter_map(|source| source.function(name));
        named.min_by_key(|function| function.home.locate(function.name_range.start).file != place.file)
    }

    pub(super) fn contracts_by_source(&self) -> impl Iterator<Item = (&Translation, &Contracts)> {
        let linked = self.linked.iter().map(|linked| (&*linked.translation, &linked.contracts));
        [(&*self.source, &self.contracts)].into_iter().chain(linked)
    }

    pub fn contract_of(&self, function: Function<'_>) -> Option<&Contract> {
        let in_home = || self.contracts_by_source().find(|(source, _)| std::ptr::eq(*source, function.home));
        let is_callable = !function.is_static && self.source.function(function.name).is_none();
        if is_callable { self.contracts.get(function.name) } else { in_home()?.1.get(function.name) }
    }

    /// The constants in the code that a unit reaches.
    pub fn constants(&self, unit: &Unit) -> Ranked {
        self.constants.ranked(&self.graph, &unit.reaches)
    }

    /// The checked file as it was read, or another as it is now.
    pub fn file_text(&self, file: &Path) -> Cow<'_, [u8]> {
        match self.target.text_of(file) {
            Some(text) if file == self.target.path => Cow::Borrowed(text),
            Some(text) => text.to_vec().into(),
            None => std::fs::read(file).unwrap_or_default().into(),
        }
    }

    /// Whether the user's code may test the macro itself. The preprocessed text does not show that.
    pub fn names_ndebug(&self) -> bool {
        let mut files = self.translations().into_iter().flat_map(|source| source.lines.user_files());
        files.any(|file| self.file_text(file).windows(6).any(|word| word == b"NDEBUG"))
    }

    /// A file's text, up to the end of the location's line.
    fn text_through(&self, location: &Location) -> Cow<'_, [u8]> {
        let find_ends = |text: &[u8]| -> Vec<usize> {
            text.iter().zip(1..).filter(|(byte, _)| **byte == b'\n').map(|(_, end)| end).collect()
        };
        let end = |ends: &[usize]| ends.get((location.line as usize).saturating_sub(1)).copied();
        match self.file_text(&location.file) {
            Cow::Borrowed(text) => {
                text[..end(self.line_ends.get_or_init(|| find_ends(text))).unwrap_or(text.len())].into()
            }
            Cow::Owned(mut text) => {
                text.truncate(end(&find_ends(&text)).unwrap_or(text.len()));
                text.into()
            }
        }
    }

    /// Turns a column of the preprocessed line into one of the line that the user wrote.
    pub fn in_original(&self, location: Location) -> Location {
        let lines = self.translations().into_iter().find_map(|source| {
            source
                .lines
                .ranges_of(&location.file, location.line)
                .map(|range| &source.code[range])
                .find(|line| !line.trim().is_empty())
        });
        let text = self.text_through(&location);
        let original = text.split_inclusive(|&byte| byte == b'\n').next_back().unwrap_or_default();
        Location {
            column: columns::in_original(lines.unwrap_or_default().as_bytes(), location.column, original),
            ..location
        }
    }

    pub fn is_silenced(&self, function: Function<'_>) -> bool {
        comments::is_last_line_silenced(&self.text_through(&function.home.locate(function.range.start)))
    }

    /// Whether the line is in an opening assert of this function, which makes it the caller's fault.
    pub fn is_precondition(&self, function: &str, line: u32) -> bool {
        self.contracts_by_source().filter(|(source, _)| source.function(function).is_some()).any(
            |(source, contracts)| {
                let mut opening = contracts.get(function).into_iter().flat_map(|contract| &contract.opening);
                opening.any(|assertion| {
                    (source.locate(assertion.statement.start).line
                        ..=source.locate(assertion.statement.end).line)
                        .contains(&line)
                })
            },
        )
    }
}

/// The user's function that a function of the native build stands for, if any.
pub fn user_function(symbol: &str) -> Option<&str> {
    symbol.strip_prefix(ENSURES).or((!symbol.starts_with("__disprove_")).then_some(symbol))
}
