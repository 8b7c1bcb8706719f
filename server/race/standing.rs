//! Gathers the branches' answers about one unit into its result.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Conclusion, UnitResult, Verdict};
use crate::branches::{ModelUsage, Outcome, Proposer};
use crate::harness::unit::Unit;
use crate::project::settings::BranchName;
use crate::proof::Proof;
use crate::replay::{Finding, Severity};

/// Who said something, and when.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub contender: usize,
    pub branch: BranchName,
    pub proposer: Proposer,
    pub elapsed: Duration,
}

#[derive(Debug, Default)]
pub struct Standing {
    findings: Vec<(Finding, Source)>,
    proof: Option<(Proof, Source)>,
    scaled: Option<(String, f64, Source)>,
    /// By contender.
    bounded: BTreeMap<usize, (String, Source)>,
    unknown: BTreeMap<usize, String>,
    model: Option<ModelUsage>,
}

impl Standing {
    /// Returns whether a user who has seen the result should see it again.
    pub fn add(&mut self, outcome: Outcome, source: Source) -> bool {
        let before = self.verdict();
        match outcome {
            Outcome::Violated(finding) => return self.add_finding(finding, source),
            Outcome::Proved(proof) => _ = self.proof.get_or_insert((proof, source)),
            Outcome::Scaled { reason, similarity } => {
                _ = self.scaled.get_or_insert((reason, similarity, source))
            }
            Outcome::Bounded(bound) => {
                // The search's reason for having no bound ends once it has one.
                if source.branch == BranchName::Search {
                    self.unknown.remove(&source.contender);
                }
                self.bounded.insert(source.contender, (bound, source));
            }
            Outcome::Unknown(reason) => _ = self.unknown.insert(source.contender, reason),
            Outcome::Spent(spent) => {
                let total = self.model.get_or_insert_default();
                *total = ModelUsage {
                    rounds: total.rounds + spent.rounds,
                    tokens: total.tokens + spent.tokens,
                    seconds: total.seconds + spent.seconds,
                };
            }
        }
        self.verdict() != before
    }

    fn add_finding(&mut self, finding: Finding, source: Source) -> bool {
        let key = |finding: &Finding| (finding.kind, finding.location.file.clone(), finding.location.line);
        match self.findings.iter_mut().find(|(known, _)| key(known) == key(&finding)) {
            Some((known, _)) if known.severity <= finding.severity => return false,
            Some(known) => *known = (finding, source),
            None => self.findings.push((finding, source)),
        }
        true
    }

    pub fn has_error(&self) -> bool {
        self.findings.iter().any(|(finding, _)| finding.severity == Severity::Error)
    }

    /// Whether no more work can change the verdict.
    pub fn is_settled(&self, accept_scaled: bool) -> bool {
        self.has_error() || self.proof.is_some() || (accept_scaled && self.scaled.is_some())
    }

    fn verdict(&self) -> Verdict {
        match () {
            _ if !self.findings.is_empty() => Verdict::Violated,
            _ if self.proof.is_some() => Verdict::Proved,
            _ if self.scaled.is_some() => Verdict::Scaled,
            _ if !self.bounded.is_empty() => Verdict::Bounded,
            _ => Verdict::Unknown,
        }
    }

    /// `notes` say how the file was read, such as with flags left out. A proof is about that reading.
    pub fn result(&self, unit: &Unit, notes: &[String], elapsed: Duration) -> UnitResult {
        let verdict = if unit.skipped.is_some() { Verdict::Skipped } else { self.verdict() };
        let mut findings = self.findings.clone();
        findings.sort_by_key(|(finding, source)| (finding.severity, source.elapsed));
        // The search's bound is the one in a user's terms, so it comes first.
        let mut bounds: Vec<&(String, Source)> = self.bounded.values().collect();
        bounds.sort_by_key(|(_, source)| source.branch != BranchName::Search);
        let mut obstacles: Vec<&str> = self.unknown.values().map(String::as_str).collect();
        obstacles.dedup();
        let (source, reason) = match verdict {
            Verdict::Violated => (Some(findings[0].1), None),
            Verdict::Proved => (self.proof.as_ref().map(|(_, source)| *source), None),
            Verdict::Scaled => {
                self.scaled.as_ref().map(|(reason, _, source)| (*source, reason.clone())).unzip()
            }
            Verdict::Bounded => (
                Some(bounds[0].1),
                Some(
                    bounds
                        .iter()
                        .map(|(bound, _)| bound.as_str())
                        .chain(obstacles)
                        .collect::<Vec<_>>()
                        .join("; "),
                ),
            ),
            Verdict::Unknown if obstacles.is_empty() => {
                (None, Some("no branch had an answer in time".into()))
            }
            Verdict::Unknown => (None, Some(obstacles.join("; "))),
            Verdict::Skipped => (None, unit.skipped.clone()),
        };
        let proof =
            self.proof.as_ref().filter(|_| verdict == Verdict::Proved).map(|(proof, _)| proof.clone());
        let notes = notes.iter().filter(|_| proof.is_some());
        let further = proof.as_ref().map_or(&unit.caps[..], Proof::assumptions);
        let conclusion = Conclusion {
            verdict,
            branch: source.map(|source| source.branch),
            proposer: source.map(|source| source.proposer),
            seconds: source
                .filter(|_| verdict < Verdict::Bounded)
                .map_or(elapsed, |source| source.elapsed)
                .as_secs_f64(),
            reason,
            assumptions: unit.assumptions.iter().chain(further).chain(notes).cloned().collect(),
            similarity: self
                .scaled
                .as_ref()
                .filter(|_| verdict == Verdict::Scaled)
                .map(|(_, similarity, _)| *similarity),
            proof,
        };
        UnitResult {
            function: unit.function.clone(),
            location: unit.location.clone(),
            conclusion,
            findings: findings.into_iter().map(|(finding, _)| finding).collect(),
            model: self.model,
        }
    }
}
