//! Remembers verdicts and useful tapes from one check to the next.
//!
//! A failure is never read from the disk: its tape is, and is replayed.

use std::path::PathBuf;
use std::sync::LazyLock;

use dashmap::DashMap;
use serde::{Deserialize, Serialize};

use super::store::Store;
use super::{UnitResult, Verdict};
use crate::branches::Proposer;
use crate::harness::fingerprint::Fingerprints;
use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::project::settings::{BranchName, Settings};
use crate::proof::Proof;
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
    answer: Option<Answer>,
    failing: Vec<Tape>,
    corpus: Vec<Tape>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Answer {
    verdict: Verdict,
    branch: Option<BranchName>,
    proposer: Option<Proposer>,
    seconds: f64,
    reason: Option<String>,
    assumptions: Vec<String>,
    proof: Option<Proof>,
    similarity: Option<f64>,
}

/// What an earlier check left for a unit.
#[derive(Debug, Default)]
pub struct Recalled {
    pub result: Option<UnitResult>,
    /// The unit is as it was when `failing` made it fail, so replaying those is all that it needs.
    pub fails_as_before: Option<(BranchName, Proposer)>,
    pub failing: Vec<Tape>,
    pub corpus: Vec<Tape>,
}

pub struct Cache<'a> {
    program: &'a Program,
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
            .update(format!("{:?}", program.target.flags).as_bytes())
            .update(program.text.as_bytes());
        for source in program.translations() {
            whole_program.update(source.text.as_bytes());
            source.lines.user_files().for_each(|file| _ = whole_program.update(&program.file_text(file)));
        }
        Some(Self {
            program,
            store,
            fingerprints: Fingerprints::new(program, &context),
            whole_program: whole_program.finalize(),
        })
    }

    fn lines(&self, unit: &Unit) -> Vec<u32> {
        let definitions = unit.reaches.iter().filter_map(|name| self.program.definition(name));
        definitions
            .flat_map(|(source, function)| {
                [function.range.start, function.range.end].map(|byte| source.locate(byte).line)
            })
            .collect()
    }

    pub fn recall(&self, unit: &Unit) -> Recalled {
        let seen = SEEN.get(&self.program.target.path).filter(|seen| seen.0 == self.whole_program);
        if let Some(result) =
            seen.as_ref().and_then(|seen| seen.1.iter().find(|result| result.function == unit.function))
        {
            return Recalled { result: Some(result.clone()), ..Recalled::default() };
        }
        drop(seen);
        let entry: Entry = self.store.read(&self.program.target.path, &unit.function).unwrap_or_default();
        let mut recalled = Recalled { failing: entry.failing, corpus: entry.corpus, ..Recalled::default() };
        let Some(answer) = entry.answer.filter(|_| entry.fingerprint == self.fingerprints.of(unit)) else {
            return recalled;
        };
        static NAMES_A_LINE: LazyLock<regex::Regex> =
            LazyLock::new(|| regex::Regex::new(r"(lines? |\w:)\d").expect("a valid pattern"));
        let mut texts = answer.reason.iter().chain(answer.proof.iter().flat_map(Proof::invariants));
        let has_moved = entry.lines != self.lines(unit) && texts.any(|text| NAMES_A_LINE.is_match(text));
        match answer.verdict {
            Verdict::Violated => recalled.fails_as_before = answer.branch.zip(answer.proposer),
            Verdict::Proved | Verdict::Scaled | Verdict::Bounded if !has_moved => {
                let Answer { verdict, branch, proposer, seconds, reason, assumptions, proof, similarity } =
                    answer;
                let (function, location) = (unit.function.clone(), unit.location.clone());
                recalled.result = Some(UnitResult {
                    function,
                    location,
                    verdict,
                    branch,
                    proposer,
                    seconds,
                    reason,
                    assumptions,
                    findings: Vec::new(),
                    proof,
                    similarity,
                    model: None,
                });
            }
            _ => {}
        }
        recalled
    }

    pub fn remember(&self, unit: &Unit, result: &UnitResult, mut corpus: Vec<Tape>) {
        let UnitResult {
            verdict,
            branch,
            proposer,
            seconds,
            reason,
            assumptions,
            proof,
            similarity,
            findings,
            ..
        } = result.clone();
        if verdict == Verdict::Violated {
            let mut seen =
                SEEN.entry(self.program.target.path.clone()).or_insert((self.whole_program, Vec::new()));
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
        let answer = (failing.len() == findings.len()).then_some(Answer {
            verdict,
            branch,
            proposer,
            seconds,
            reason,
            assumptions,
            proof,
            similarity,
        });
        let entry = Entry {
            fingerprint: self.fingerprints.of(unit),
            lines: self.lines(unit),
            answer,
            failing,
            corpus,
        };
        self.store.write(&self.program.target.path, &unit.function, &entry);
    }
}
