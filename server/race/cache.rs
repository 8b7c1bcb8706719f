//! Remembers verdicts and useful tapes from one check to the next.
//!
//! A failure is never read from the disk: its tape is, and is replayed.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use dashmap::DashMap;
use serde::{Deserialize, Serialize};

use super::places::{self, Place};
use super::{Conclusion, UnitResult, Verdict};
use crate::branches::{Proposer, Seeds};
use crate::harness::fingerprint::Fingerprints;
use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::project::settings::{BranchName, Settings};
use crate::reason::Code;
use crate::tools::store::Store;
use crate::tools::toolbox::Toolbox;

const MOST_SEED_VALUES: usize = 100_000;
/// For as many versions of a unit, so that an undo costs nothing.
const MOST_VERDICTS: usize = 4;
const LONGEST_FAILING_TAPE: usize = 200_000;

/// The failures that this process has seen in each file, for as long as not one byte of the program changes.
static SEEN: LazyLock<DashMap<PathBuf, (blake3::Hash, Vec<UnitResult>)>> = LazyLock::new(DashMap::new);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// The latest first.
    verdicts: Vec<Stored>,
    failing: Vec<Tape>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Stored {
    fingerprint: String,
    conclusion: Conclusion,
    places: Vec<Place>,
    unfinished: Option<Unfinished>,
    failing: Vec<Tape>,
}

/// How far a unit's race had got when it was cancelled, or the file's budget ended it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Unfinished {
    pub spent: Duration,
    pub has_met_provers: bool,
    /// It had all that a check with a budget owes it.
    pub had_its_share: bool,
}

/// What an earlier check left for a unit.
#[derive(Debug, Default)]
pub struct Recalled {
    /// About the code as it is.
    pub result: Option<UnitResult>,
    pub unfinished: Option<Unfinished>,
    /// The unit is as it was when `failing` made it fail, so replaying those is all that it needs.
    pub fails_as_before: Option<(BranchName, Proposer)>,
    pub failing: Vec<Tape>,
    /// Perhaps about other code, so it only says what to try first.
    pub latest: Option<Conclusion>,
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
        let store = Store::open("units").filter(|_| settings.use_cache)?;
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
        let deciding =
            Settings { jobs: 0, background: false, idle_budget: Duration::ZERO, ..settings.clone() };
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

    fn entry(&self, unit: &Unit) -> Entry {
        let json = self.store.read(&self.name, &unit.function);
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    /// The stored tapes, whatever has changed since.
    pub fn inputs(&self, unit: &Unit) -> Vec<Tape> {
        [self.entry(unit).failing, self.corpus(unit)].concat()
    }

    fn corpus(&self, unit: &Unit) -> Vec<Tape> {
        let bytes = self.store.read(&self.name, &corpus_key(unit));
        bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
    }

    pub fn recall(&self, unit: &Unit) -> Recalled {
        let seen = SEEN.get(&self.name).filter(|seen| seen.0 == self.whole_program);
        if let Some(result) =
            seen.as_ref().and_then(|seen| seen.1.iter().find(|result| result.function == unit.function))
        {
            return Recalled { result: Some(result.clone()), ..Recalled::default() };
        }
        drop(seen);
        let Entry { verdicts, failing } = self.entry(unit);
        let latest = verdicts.first().map(|stored| stored.conclusion.clone());
        let mut recalled = Recalled { failing, latest, ..Recalled::default() };
        let fingerprint = verdicts.first().map(|_| self.fingerprints.of(unit));
        let Some(stored) =
            verdicts.into_iter().find(|stored| Some(&stored.fingerprint) == fingerprint.as_ref())
        else {
            return recalled;
        };
        let Some(conclusion) = places::followed(&stored.conclusion, &stored.places, self.program, unit)
        else {
            return recalled;
        };
        if conclusion.verdict == Verdict::Violated {
            (recalled.fails_as_before, recalled.failing) =
                (conclusion.branch.zip(conclusion.proposer), stored.failing);
            recalled.latest = Some(conclusion);
        } else {
            let (function, location) = (unit.function.clone(), unit.location.clone());
            recalled.result =
                Some(UnitResult { function, location, conclusion, findings: Vec::new(), model: None });
            recalled.unfinished = stored.unfinished;
        }
        recalled
    }

    /// The last corpus. What the seeds hold when the last search lets go of them becomes the next.
    pub fn seeds(&self, unit: &Unit) -> Seeds {
        let (store, name, key) = (self.store.clone(), self.name.clone(), corpus_key(unit));
        Seeds::kept_by(self.corpus(unit), move |mut corpus: Vec<Tape>| {
            let mut values = 0;
            corpus.retain(|tape| {
                values += tape.0.len();
                values <= MOST_SEED_VALUES
            });
            store.write(&name, &key, &postcard::to_stdvec(&corpus).expect("every tape can be written"));
        })
    }

    pub fn remember(&self, unit: &Unit, result: &UnitResult, unfinished: Option<Unfinished>) {
        let UnitResult { conclusion, findings, .. } = result;
        if conclusion.verdict == Verdict::Violated {
            let mut seen = SEEN.entry(self.name.clone()).or_insert((self.whole_program, Vec::new()));
            if seen.0 != self.whole_program {
                *seen = (self.whole_program, Vec::new());
            }
            seen.1.push(result.clone());
        }
        let tapes = findings.iter().map(|finding| finding.tape.clone());
        let failing: Vec<Tape> = tapes.filter(|tape| tape.0.len() <= LONGEST_FAILING_TAPE).collect();
        let is_luck = |code: &Code| match code {
            Code::Mishap | Code::MissingTool => true,
            Code::OutOfBudget | Code::Model | Code::ToolFailed | Code::Internal => {
                conclusion.verdict == Verdict::Unknown
            }
            _ => false,
        };
        let will_hold = failing.len() == findings.len() && !conclusion.codes().iter().any(is_luck);
        let (fingerprint, mut verdicts) = (self.fingerprints.of(unit), self.entry(unit).verdicts);
        verdicts.retain(|stored| stored.fingerprint != fingerprint);
        if let Some(places) = places::named_in(conclusion, self.program, unit).filter(|_| will_hold) {
            let (conclusion, failing) = (conclusion.clone(), failing.clone());
            verdicts.insert(0, Stored { fingerprint, conclusion, places, unfinished, failing });
        }
        verdicts.truncate(MOST_VERDICTS);
        let json = serde_json::to_vec(&Entry { verdicts, failing }).expect("every entry can be written");
        self.store.write(&self.name, &unit.function, &json);
    }
}

fn corpus_key(unit: &Unit) -> String {
    format!("{} corpus", unit.function)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checksum stops damage, but not an entry that another version wrote.
    #[test]
    fn a_damaged_entry_is_refused_or_usable() {
        let sample = include_str!("../fuzz/samples/cache-entry.json");
        assert!(serde_json::from_str::<Entry>(sample).unwrap().verdicts.len() == 1);
        crate::fuzz::bytes(&[sample], &["null", "[]", "Bool", "F32", "F64", "I64", "1e999"], |json| {
            let Ok(entry) = serde_json::from_slice::<Entry>(json) else { return };
            let values = entry.failing.iter().flat_map(|tape| &tape.0);
            assert!(values.map(ToString::to_string).all(|constant| !constant.is_empty()));
        });
    }
}
