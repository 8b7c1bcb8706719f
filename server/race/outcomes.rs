//! Gathers the branches' answers about one unit into its result.

use std::collections::BTreeMap;
use std::time::Duration;

use super::result::without_repeats;
use super::{Conclusion, UnitResult, Verdict};
use crate::branches::{ModelUsage, Outcome, Proposer};
use crate::harness::unit::Unit;
use crate::project::settings::BranchName;
use crate::proof::{Obstacle, Proof};
use crate::reason::{Code, Reason};
use crate::replay::{Finding, Lines, Severity};

/// Who said something, and when.
#[derive(Clone, Copy, Debug)]
pub struct Attribution {
    pub contender: usize,
    pub branch: BranchName,
    pub proposer: Proposer,
    pub elapsed: Duration,
}

#[derive(Debug, Default)]
pub struct Outcomes {
    findings: Vec<(Finding, Attribution)>,
    proof: Option<(Proof, Attribution)>,
    scaled: Option<(Reason, f64, Attribution)>,
    /// By contender.
    bounded: BTreeMap<usize, (Vec<Reason>, Attribution)>,
    unknown: BTreeMap<usize, Vec<Reason>>,
    model: Option<ModelUsage>,
    /// The contenders that have had a model's reply, or asked for one.
    asked: Vec<usize>,
    pub lines: Option<Lines>,
    /// What stopped its search, if that was the clock and not the amount of work done.
    pub last_stop: Option<Reason>,
    /// No contender was stopped before it had said all it can.
    pub is_complete: bool,
    /// A prover was stopped before it had said all it can.
    pub has_unfinished_prover: bool,
}

impl Outcomes {
    /// Returns whether a user who has seen the result should see it again.
    pub fn add(&mut self, outcome: Outcome, mut by: Attribution) -> bool {
        // A model's contender just runs a unit that takes no input.
        if by.proposer == Proposer::Model && !self.asked.contains(&by.contender) {
            by.proposer = Proposer::BuiltIn;
        }
        let before = self.verdict();
        match outcome {
            Outcome::Violated(finding) => return self.add_finding(finding, by),
            Outcome::Proved(proof) => _ = self.proof.get_or_insert((proof, by)),
            Outcome::Scaled { reason, similarity } => _ = self.scaled.get_or_insert((reason, similarity, by)),
            Outcome::Bounded(bound) => {
                // The search's reason for having no bound ends once it has one.
                if by.branch == BranchName::Search {
                    self.unknown.remove(&by.contender);
                }
                self.bounded.insert(by.contender, (bound, by));
            }
            Outcome::Unknown(reason) => _ = self.unknown.insert(by.contender, reason),
            Outcome::FirstRunsDone | Outcome::Paused => {}
            Outcome::Reached(lines) => self.lines = Some(lines),
            Outcome::Spent(spent) => {
                self.asked.push(by.contender);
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

    fn add_finding(&mut self, finding: Finding, by: Attribution) -> bool {
        let key = |finding: &Finding| (finding.kind, finding.location.file.clone(), finding.location.line);
        match self.findings.iter_mut().find(|(known, _)| key(known) == key(&finding)) {
            Some((known, _)) if known.severity <= finding.severity => return false,
            Some(known) => *known = (finding, by),
            None => self.findings.push((finding, by)),
        }
        true
    }

    pub fn has_error(&self) -> bool {
        self.findings.iter().any(|(finding, _)| finding.severity == Severity::Error)
    }

    pub fn has_proof_with_exceptions(&self) -> bool {
        self.proof.as_ref().is_some_and(|(proof, _)| proof.has_exceptions())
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
        findings.sort_by_key(|(finding, by)| (finding.severity, by.elapsed));
        // The search's bound is the one in a user's terms, so it comes first.
        let mut bounds: Vec<&(Vec<Reason>, Attribution)> = self.bounded.values().collect();
        bounds.sort_by_key(|(_, by)| by.branch != BranchName::Search);
        let obstacles = self.unknown.values().flatten().cloned();
        let (by, reasons) = match verdict {
            Verdict::Violated => (Some(findings[0].1), Vec::new()),
            Verdict::Proved => (self.proof.as_ref().map(|(_, by)| *by), Vec::new()),
            Verdict::Scaled => {
                let (by, reason) = self.scaled.as_ref().map(|(reason, _, by)| (*by, reason.clone())).unzip();
                (by, Vec::from_iter(reason))
            }
            Verdict::Bounded => (
                Some(bounds[0].1),
                bounds
                    .iter()
                    .flat_map(|(bound, _)| bound)
                    .cloned()
                    .chain(obstacles)
                    .chain(self.last_stop.clone())
                    .collect(),
            ),
            Verdict::Unknown if !self.unknown.is_empty() => (None, obstacles.collect()),
            Verdict::Unknown if self.is_complete => {
                (None, vec![Reason::new(Code::Unsupported, "no branch that is turned on applies to it")])
            }
            Verdict::Unknown => {
                (None, vec![Reason::new(Code::OutOfBudget, "no branch had an answer in time")])
            }
            Verdict::Skipped => {
                (None, unit.skipped.iter().map(|why| Reason::new(Code::NoHarness, why)).collect())
            }
        };
        let reasons = with_obstacle(
            unit,
            verdict,
            self.has_unfinished_prover,
            with_idle_driver(unit, verdict, reasons),
        );
        let proof =
            self.proof.as_ref().filter(|_| verdict == Verdict::Proved).map(|(proof, _)| proof.clone());
        let notes = notes.iter().filter(|_| proof.is_some());
        let further = proof.as_ref().map_or(&unit.caps[..], Proof::assumptions);
        let conclusion = Conclusion {
            verdict,
            branch: by.map(|by| by.branch),
            proposer: by.map(|by| by.proposer),
            seconds: by.filter(|_| verdict < Verdict::Bounded).map_or(elapsed, |by| by.elapsed).as_secs_f64(),
            reasons: each_once(reasons),
            assumptions: unit.assumptions.iter().chain(further).chain(notes).cloned().collect(),
            similarity: self
                .scaled
                .as_ref()
                .filter(|_| verdict == Verdict::Scaled)
                .map(|(_, similarity, _)| *similarity),
            proof,
            lines: self.lines.clone(),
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

/// Several branches can meet the same obstacle, and one may lead up to it with more words.
fn each_once(reasons: Vec<Reason>) -> Vec<Reason> {
    let all = without_repeats(reasons);
    all.iter().filter(|it| !all.iter().any(|other| other.leads_up_to(it))).cloned().collect()
}

/// A run under a driver is complete only if it called the function, so with none the driver comes under suspicion.
fn with_idle_driver(unit: &Unit, verdict: Verdict, mut reasons: Vec<Reason>) -> Vec<Reason> {
    if let Some(driver) = &unit.driver
        && verdict == Verdict::Unknown
        && reasons.iter().any(|reason| reason.code == Code::NoCompleteRun)
    {
        let words = format!("no run of {driver} called {} and returned. See what stops it", unit.function);
        reasons.insert(0, Reason::new(Code::NoCompleteRun, words));
    }
    reasons
}

/// A prover that finishes says what is in its way. This speaks for one that did not.
fn with_obstacle(
    unit: &Unit,
    verdict: Verdict,
    has_unfinished_prover: bool,
    mut reasons: Vec<Reason>,
) -> Vec<Reason> {
    if verdict == Verdict::Bounded
        && has_unfinished_prover
        && reasons.iter().all(|reason| reason.code == Code::Bound)
    {
        reasons.push(
            match unit.caps.first().filter(|_| unit.opening.is_none() && unit.any_length.is_none()) {
                Some(cap) => Obstacle::Cap(cap.clone()).into(),
                None => Reason::new(Code::OutOfBudget, "no proof: no prover had an answer in time"),
            },
        );
    }
    reasons
}
