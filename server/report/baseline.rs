//! Fingerprints of findings, and the file that lists those which a project already has.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::source_line::SourceLine;
use super::{distinct, may_replace, save};
use crate::project::{LoadError, read_text, root_of};
use crate::race::UnitResult;
use crate::replay::Finding;

/// Names a finding by its file, function, kind and code. It outlasts moving the line, reformatting it and
/// moving the project. Baselines and SARIF readers store these, so the recipe must never change.
pub fn fingerprint(finding: &Finding) -> String {
    hash(finding, SourceLine::at(&finding.location).map(|line| (line.text, line.repeats)))
}

/// The same as if no line had a comment.
fn code_fingerprint(finding: &Finding) -> String {
    hash(finding, SourceLine::at(&finding.location).map(|line| line.code))
}

/// Whether two findings, perhaps in two versions of a file, are on lines that read the same.
pub fn have_same_line(one: &Finding, other: &Finding) -> bool {
    let code = |it: &Finding| {
        SourceLine::at(&it.location).map(|line| (line.code.0.replace([' ', '\t'], ""), line.code.1))
    };
    code(one).is_some_and(|line| Some(line) == code(other))
}

fn hash(finding: &Finding, line: Option<(String, usize)>) -> String {
    let (code, repeats) = line.unwrap_or_default();
    let code: String = code.chars().filter(char::is_ascii_graphic).collect();
    let kind: &str = finding.kind.into();
    let parts = format!(
        "{}\0{}\0{kind}\0{code}\0{repeats}",
        file_in_project(&finding.location.file),
        function(finding)
    );
    blake3::hash(parts.as_bytes()).to_hex()[..32].to_owned()
}

fn file_in_project(file: &Path) -> String {
    let inside = root_of(file).or(file.parent()).and_then(|root| file.strip_prefix(root).ok());
    inside.unwrap_or(file).to_string_lossy().into_owned()
}

fn function(finding: &Finding) -> &str {
    finding.frames_outwards().first().map_or("", |frame| &frame.function)
}

#[derive(Clone, Debug, Default)]
pub struct Baseline {
    fingerprints: BTreeSet<String>,
    /// As they are in the file.
    entries: Vec<Value>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        struct Entry {
            fingerprint: String,
            code_fingerprint: Option<String>,
        }
        let refuse =
            |why: String| LoadError::new(path, format!("{why}. Write a baseline with --write-baseline"));
        let file: Value =
            serde_json::from_str(&read_text(path)?).map_err(|error| refuse(error.to_string()))?;
        if file["version"].as_u64().is_some_and(|version| version > 1) {
            return Err(LoadError::new(path, "a newer disprove wrote this baseline. Update disprove"));
        }
        let entries = Vec::<Entry>::deserialize(&file["findings"])
            .map_err(|_| refuse("it has no list of findings with fingerprints".into()))?;
        Ok(Self {
            fingerprints: entries
                .into_iter()
                .flat_map(|entry| entry.code_fingerprint.into_iter().chain([entry.fingerprint]))
                .collect(),
            entries: file["findings"].as_array().cloned().unwrap_or_default(),
        })
    }

    pub fn may_write(path: &Path) -> Result<(), LoadError> {
        may_replace(path, "a baseline that this disprove can read", || Self::read(path).is_ok())
    }

    /// `whole_files` is for a run that left something out, and lists the files of which it checked all.
    /// The old entries of other files then stay, since the run says nothing about them.
    pub fn write(
        path: &Path,
        results: &[&UnitResult],
        whole_files: Option<&[&Path]>,
    ) -> Result<Self, LoadError> {
        Self::may_write(path)?;
        let entry = |finding: &Finding| {
            let mut entry = json!({
                "file": file_in_project(&finding.location.file),
                "function": function(finding),
                "kind": finding.kind,
                "fingerprint": fingerprint(finding),
            });
            if entry["fingerprint"] != code_fingerprint(finding) {
                entry["code_fingerprint"] = code_fingerprint(finding).into();
            }
            entry
        };
        let mut entries: Vec<Value> = distinct(results.iter().copied()).into_iter().map(entry).collect();
        if let Some(files) = whole_files {
            let checked: BTreeSet<String> = files.iter().map(|file| file_in_project(file)).collect();
            let mut old = Self::read(path).unwrap_or_default().entries;
            old.retain(|old| {
                !checked.contains(old["file"].as_str().unwrap_or_default())
                    && entries.iter().all(|new| new["fingerprint"] != old["fingerprint"])
            });
            entries.extend(old);
            entries.sort_by_cached_key(|entry| entry["file"].as_str().map(std::path::PathBuf::from));
        }
        save(path, &format!("{:#}\n", json!({"version": 1, "findings": entries})))?;
        Self::read(path)
    }

    pub fn has(&self, finding: &Finding) -> bool {
        self.fingerprints.contains(&fingerprint(finding))
            || self.fingerprints.contains(&code_fingerprint(finding))
    }

    /// For this run only.
    pub fn add(&mut self, fingerprints: impl IntoIterator<Item = String>) {
        self.fingerprints.extend(fingerprints);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_baseline_is_refused_or_knows_only_what_it_lists() {
        let sample = include_str!("../fuzz/samples/baseline.json");
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            Baseline::read(file.path())
        };
        let as_windows_saves_it = format!("\u{feff}{}", sample.replace('\n', "\r\n"));
        assert!(!read(as_windows_saves_it.as_bytes()).unwrap().fingerprints.is_empty());
        crate::fuzz::bytes(&[sample], &["<<<<<<< HEAD\n", "null", "[", "{", "},", "2"], |bytes| {
            match read(bytes) {
                Ok(baseline) => {
                    let listed = String::from_utf8_lossy(bytes).matches("fingerprint\"").count();
                    assert!(baseline.fingerprints.len() <= listed);
                }
                Err(error) => {
                    assert!(["baseline", "UTF-8"].iter().any(|advice| error.problem.contains(advice)))
                }
            }
        });
    }
}
