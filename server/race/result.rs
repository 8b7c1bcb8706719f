//! What is known about a unit.

use crate::branches::{ModelUsage, Proposer};
use crate::project::settings::BranchName;
use crate::proof::Proof;
use crate::reason::{Code, Reason};
use crate::replay::{Finding, Lines};
use crate::source::translation::Location;

/// From the strongest to the weakest. A unit takes the first that any branch reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Violated,
    Proved,
    Scaled,
    Bounded,
    Unknown,
    Skipped,
}

#[derive(Clone, Debug)]
pub struct UnitResult {
    pub function: String,
    /// Where the function's name stands: in the checked file, or in its own header.
    pub location: Location,
    pub conclusion: Conclusion,
    /// One for each line and kind, errors first. Two units can share one.
    pub findings: Vec<Finding>,
    pub model: Option<ModelUsage>,
}

/// The part of a result that the cache may store. A finding is not, since only a replay makes one.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub branch: Option<BranchName>,
    pub proposer: Option<Proposer>,
    /// Until the verdict was reached.
    pub seconds: f64,
    /// The bound, the shrunk sizes, or why there is no better verdict.
    pub reasons: Vec<Reason>,
    pub assumptions: Vec<String>,
    pub proof: Option<Proof>,
    /// Of the dependence slices, for `scaled`.
    pub similarity: Option<f64>,
    /// What the search had reached when it ended.
    pub lines: Option<Lines>,
}

impl Conclusion {
    /// The lines of a `bounded` unit. With any other verdict, the search did not run its course.
    pub fn bounding_lines(&self) -> Option<&Lines> {
        self.lines.as_ref().filter(|_| self.verdict == Verdict::Bounded)
    }

    /// All the reasons as one text.
    pub fn reason(&self) -> Option<String> {
        self.reasons.iter().map(Reason::to_string).reduce(|all, next| format!("{all}; {next}"))
    }

    /// Each once, in the order of the reasons.
    pub fn codes(&self) -> Vec<Code> {
        without_repeats(self.reasons.iter().map(|reason| reason.code))
    }
}

pub(super) fn without_repeats<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
