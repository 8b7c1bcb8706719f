//! Why there is no proof.

use std::path::Path;

use crate::core::{Fault, Gap, Position, Sources};
use crate::project::machine::Unlike;
use crate::reason::{Code, Reason};
use crate::source::clang::ReadError;
use crate::tools::cbmc::NoAnswer;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    /// The harness leaves some legal inputs out.
    #[error("{0}")]
    Cap(String),
    #[error("a proof cannot follow the compiler flag {0}")]
    Flag(String),
    #[error("there is no proof, since the target {}", .0.words())]
    Unlike(Unlike),
    #[error("the linked files differ in their data model")]
    MixedTypeSizes,
    #[error("{0}{1}")]
    Gap(Gap, Line),
    #[error("CBMC cannot rule out {0}{1}")]
    MayFail(Fault, Line),
    #[error("a loop or recursion can go past the bound{0}")]
    PastBound(Line),
    #[error("induction does not cover {0}{1}")]
    NotInductive(&'static str, Line),
    #[error("Frama-C's value analysis cannot see {0}")]
    Values(&'static str),
    #[error("Frama-C's value analysis was not clean: {0}")]
    Alarm(String),
    #[error("no run meets the assumptions and ends, so nothing was checked")]
    Vacuous,
    /// A tool gave no answer, or one that cannot be trusted.
    #[error("{0}")]
    Tool(Reason),
}

/// A line of the user's, as ` (a.c:12)`. It is nothing for a place in our own code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Option<String>);

impl Line {
    pub fn of(sources: &Sources, at: Position) -> Self {
        let place = sources.locate(at);
        Self(sources.is_users(at).then(|| short_place(&place.file, place.line)))
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|place| write!(formatter, " ({place})"))
    }
}

pub fn short_place(file: &Path, line: u32) -> String {
    format!("{}:{line}", file.file_name().unwrap_or_default().display())
}

impl Obstacle {
    /// Whether CBMC sees each run that it tries as it really is, and only tries too few.
    pub fn only_narrows(&self) -> bool {
        match self {
            Self::Gap(gap, _) => gap.only_narrows(),
            other => matches!(other, Self::Cap(_) | Self::PastBound(_)),
        }
    }
}

impl From<Obstacle> for Reason {
    fn from(obstacle: Obstacle) -> Self {
        use Obstacle::*;
        let code = match obstacle {
            Cap(_) => Code::CappedInput,
            Flag(_) | Unlike(_) | MixedTypeSizes | Gap(..) | NotInductive(..) | Values(_) => {
                Code::Unsupported
            }
            MayFail(..) | Alarm(_) => Code::PossibleFailure,
            PastBound(_) => Code::Bound,
            Vacuous => Code::NoCompleteRun,
            Tool(reason) => return reason,
        };
        Self::new(code, &obstacle).after(if obstacle.only_narrows() { "no proof: " } else { "" })
    }
}

impl From<NoAnswer> for Obstacle {
    fn from(reason: NoAnswer) -> Self {
        Self::Tool(reason.into())
    }
}

impl From<ReadError> for Obstacle {
    fn from(error: ReadError) -> Self {
        Self::Tool(match error {
            ReadError::Run(error) => error.into(),
            ReadError::Missing => Reason::new(Code::MissingTool, error),
            ReadError::Unusable(_) => Reason::new(Code::ToolFailed, error),
        })
    }
}
