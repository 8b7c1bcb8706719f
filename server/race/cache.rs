//! Remembers verdicts and useful tapes from one check to the next.
//!
//! A failure is never read from the disk: its tape is, and is replayed.

use std::path::PathBuf;
use std::sync::LazyLock;

use dashmap::DashMap;
use serde::{Deserialize, Serialize};

use super::store::Store;
use super::{Conclusion, UnitResult, Verdict};
use crate::branches::Proposer;
use crate::harness::fingerprint::Fingerprints;
use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::project::settings::{BranchName, Settings};
use crate::reason::Code;
use crate::replay::Lines;
use crate::tools::toolbox::Toolbox;

const MOST_SEED_VALUES: usize = 10_000;
const LONGEST_FAILING_TAPE: usize = 200_000;

/// The failures that this process has seen in each file, for as long as not one byte of the program changes.
static SEEN: LazyLock<DashMap<PathBuf, (blake3::Hash, Vec<UnitResult>)>> = LazyLock::new(DashMap::new);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    fingerprint: String,
    /// Where the unit's functions started. A reason that names a line holds only while they stay there.
    lines: Vec<u32>,
    conclusion: Option<Conclusion>,
    failing: Vec<Tape>,
    corpus: Vec<Tape>,
}

/// What an earlier check left for a unit.
#[derive(Debug, Default)]
pub struct Recalled {
    pub result: Option<UnitResult>,
    /// The unit is as it was when `failing` made it fail, so replaying those is all that it needs.
    pub fails_as_before: Option<(BranchName, Proposer)>,
    /// What the search had reached then.
    pub lines: Option<Lines>,
    pub failing: Vec<Tape>,
    pub corpus: Vec<Tape>,
}

pub struct Cache<'a> {
    program: &'a Program,
    /// The file's path, and which of its builds this is.
    name: PathBuf,
    store: Store,
    fingerprints: Fingerprints<'a>,
    whole_program: blake3::Hash,
}

impl<'a> Cache<'a> {
    pub fn open(program: &'a Program, settings: &Settings, tools: &Toolbox) -> Option<Self> {
        let store = Store::open().filter(|_| settings.use_cache)?;
        let programs = [
            std::env::current_exe().ok(),
            tools.cc.clone().map(|cc| cc.path),
            tools.cbmc.clone(),
            tools.frama_c.clone(),
            tools.cadical.clone(),
            tools.libclang.clone(),
        ];
        // A program that is replaced has another size or time, and asking for versions would cost a save its speed.
        let versions = programs.map(|path| {
            path.map(|path| (path.metadata().map(|file| (file.len(), file.modified().ok())).ok(), path))
        });
        // These change when an answer comes, and not what it is.
        let deciding = Settings { jobs: 0, background: false, ..settings.clone() };
        let context = format!("{deciding:?} {versions:?}");
        let mut whole_program = blake3::Hasher::new();
        whole_program
            .update(context.as_bytes())
            .update(format!("{:?}", (&program.target.flags, &program.target.build)).as_bytes())
            .update(program.text.as_bytes());
        for source in program.translations() {
            whole_program.update(source.text.as_bytes());
            source.lines.user_files().for_each(|file| _ = whole_program.update(&program.file_text(file)));
        }
        let mut name = program.target.path.clone();
        name.as_mut_os_string().push(program.target.build_suffix());
        Some(Self {
            program,
            name,
            store,
            fingerprints: Fingerprints::new(program, &context),
            whole_program: whole_program.finalize(),
        })
    }

    fn lines(&self, unit: &Unit) -> Vec<u32> {
        let functions = self.program.graph.functions(&unit.reaches);
        functions
            .flat_map(|it| [it.range.start, it.range.end].map(|byte| it.home.locate(byte).line))
            .collect()
    }

    /// The stored tapes, whatever has changed since.
    pub fn inputs(&self, unit: &Unit) -> Vec<Tape> {
        let entry: Entry = self.store.read(&self.name, &unit.function).unwrap_or_default();
        [entry.failing, entry.corpus].concat()
    }

    pub fn recall(&self, unit: &Unit) -> Recalled {
        let seen = SEEN.get(&self.name).filter(|seen| seen.0 == self.whole_program);
        if let Some(result) =
            seen.as_ref().and_then(|seen| seen.1.iter().find(|result| result.function == unit.function))
        {
            return Recalled { result: Some(result.clone()), ..Recalled::default() };
        }
        drop(seen);
        let entry: Entry = self.store.read(&self.name, &unit.function).unwrap_or_default();
        let mut recalled = Recalled { failing: entry.failing, corpus: entry.corpus, ..Recalled::default() };
        let Some(mut conclusion) =
            entry.conclusion.filter(|_| entry.fingerprint == self.fingerprints.of(unit))
        else {
            return recalled;
        };
        conclusion.lines.iter_mut().for_each(|lines| lines.follow(self.program));
        let has_moved = entry.lines != self.lines(unit) && may_name_a_line(&conclusion);
        match conclusion.verdict {
            Verdict::Violated => {
                recalled.fails_as_before = conclusion.branch.zip(conclusion.proposer);
                recalled.lines = conclusion.lines;
            }
            Verdict::Proved | Verdict::Scaled | Verdict::Bounded if !has_moved => {
                let (function, location) = (unit.function.clone(), unit.location.clone());
                recalled.result =
                    Some(UnitResult { function, location, conclusion, findings: Vec::new(), model: None });
            }
            _ => {}
        }
        recalled
    }

    pub fn remember(&self, unit: &Unit, result: &UnitResult, mut corpus: Vec<Tape>) {
        let UnitResult { conclusion, findings, .. } = result;
        if conclusion.verdict == Verdict::Violated {
            let mut seen = SEEN.entry(self.name.clone()).or_insert((self.whole_program, Vec::new()));
            if seen.0 != self.whole_program {
                *seen = (self.whole_program, Vec::new());
            }
            seen.1.push(result.clone());
        }
        let mut values = 0;
        corpus.retain(|tape| {
            values += tape.0.len();
            values <= MOST_SEED_VALUES
        });
        let failing: Vec<Tape> = findings
            .iter()
            .map(|finding| finding.tape.clone())
            .filter(|tape| tape.0.len() <= LONGEST_FAILING_TAPE)
            .collect();
        let will_hold = failing.len() == findings.len() && !conclusion.codes().contains(&Code::Mishap);
        let entry = Entry {
            fingerprint: self.fingerprints.of(unit),
            lines: self.lines(unit),
            conclusion: will_hold.then(|| conclusion.clone()),
            failing,
            corpus,
        };
        self.store.write(&self.name, &unit.function, &entry);
    }
}

/// Each invariant is listed with the line of its loop.
fn may_name_a_line(conclusion: &Conclusion) -> bool {
    conclusion.proof.iter().any(|proof| !proof.invariants().is_empty())
        || conclusion.codes().into_iter().any(Code::may_name_a_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checksum stops damage, but not an entry that another version wrote.
    #[test]
    fn a_damaged_entry_is_refused_or_usable() {
        let sample = include_str!("../fuzz/samples/cache-entry.json");
        assert!(serde_json::from_str::<Entry>(sample).unwrap().conclusion.is_some());
        crate::fuzz::bytes(&[sample], &["null", "[]", "Bool", "F32", "F64", "I64", "1e999"], |json| {
            let Ok(entry) = serde_json::from_slice::<Entry>(json) else { return };
            let values = entry.failing.iter().chain(&entry.corpus).flat_map(|tape| &tape.0);
            assert!(values.map(ToString::to_string).all(|constant| !constant.is_empty()));
        });
    }
}
