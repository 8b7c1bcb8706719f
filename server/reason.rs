//! Why a unit has no better verdict. Decisions read the code, and people read the words.

use serde::{Deserialize, Serialize};

/// The JSON report shows these. One may be added, and none is renamed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// Nothing failed in so many runs, or up to a loop bound.
    Bound,
    /// It is about a copy with smaller sizes.
    SmallerSizes,
    /// The harness leaves some legal inputs out.
    CappedInput,
    /// A prover does not cover a construct, a flag, or code of this size.
    Unsupported,
    /// A prover cannot rule out a failure, and no run has shown it.
    PossibleFailure,
    NoCompleteRun,
    NoHarness,
    /// A language model gave nothing that held up.
    Model,
    /// Of time, or of memory.
    OutOfBudget,
    MissingTool,
    /// A tool ran and gave no usable answer, as it would again.
    ToolFailed,
    /// Such as a killed tool or a full disk. The next check may do better.
    Mishap,
    /// A fault in disprove itself.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{words}")]
pub struct Reason {
    pub code: Code,
    words: String,
    /// The condition of a `requires` that would lead to a proof.
    precondition: Option<String>,
}

impl Reason {
    pub fn new(code: Code, words: impl ToString) -> Self {
        Self { code, words: words.to_string(), precondition: None }
    }

    pub fn with_precondition(self, condition: String) -> Self {
        Self { precondition: Some(condition), ..self }
    }

    pub fn precondition(&self) -> Option<&str> {
        self.precondition.as_deref()
    }

    /// The same reason, with `context` in front of its words.
    pub fn after(self, context: &str) -> Self {
        Self { words: format!("{context}{}", self.words), ..self }
    }

    /// Whether it is `other` with some context in front.
    pub fn leads_up_to(&self, other: &Self) -> bool {
        self != other && self.code == other.code && self.words.ends_with(&other.words)
    }
}
