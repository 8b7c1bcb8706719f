//! Proposes small edits that may mend a failure, and offers the first that holds up. No file is written here.

mod bounds;
mod calls;
mod file;
mod guards;
mod hazards;
mod lifetimes;
mod loops;
mod model;
mod numbers;
mod site;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::HashSet;
use std::sync::Arc;

use crate::harness::program::Program;
use crate::project::settings::Settings;
use crate::race::{CheckError, Verdict};
use crate::replay::{FailureKind, Finding, ReplayError};
use crate::source::syntax::{Edit, apply_edits};
use crate::tools::wording::counted;
pub use file::{Attempt, all};
use site::Site;
use trial::{Author, Trial};
pub use trial::{moved, nearest_entries};

const MOST_CANDIDATES: usize = 24;
/// The failing function and its nearest callers.
const MOST_FRAMES: usize = 3;

/// An edit that nothing has checked yet.
#[derive(Clone, Debug)]
struct Candidate {
    title: String,
    edits: Vec<Edit>,
}

impl Candidate {
    fn new(title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { title: title.into(), edits: edits.into_iter().collect() }
    }
}

/// Only a trial makes one.
#[derive(Clone, Debug)]
pub struct Fix {
    title: String,
    author: Author,
    /// Of the new check: `proved` or `bounded`.
    verdict: Verdict,
    /// The findings of that check which the old code has too.
    remaining: usize,
    before: Arc<str>,
    edits: Vec<Edit>,
}

impl Fix {
    /// Such as ``Fix (proved): change `i <= 64` to `i < 64` ``.
    pub fn title(&self) -> String {
        let verdict = if self.verdict == Verdict::Proved { "proved" } else { "bounded" };
        let rest = match self.remaining {
            0 => String::new(),
            count => format!(", {} left", counted(count, "other finding")),
        };
        let author = if self.author == Author::Model { " by the model" } else { "" };
        format!("Fix{author} ({verdict}{rest}): {}", self.title)
    }

    /// The text of the file that the edits are for.
    pub fn before(&self) -> &str {
        &self.before
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn after(&self) -> String {
        apply_edits(&self.before, self.edits.clone())
    }

    /// Where a line of the old text is in the new one.
    pub fn moved(&self, line: u32) -> u32 {
        moved(&self.before, &self.edits, line)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NoFix {
    #[error("no small edit is known for this failure")]
    NoCandidate,
    #[error("{} tried, and none held up", counted(*.0, "edit"))]
    NoneHeld(usize),
    #[error(
        "the index seems to count from 1, and `{0}` would change what the other inputs give. Only you can say whether it should"
    )]
    ChangesResults(String),
    #[error("{0}")]
    CannotTry(String),
}

impl From<CheckError> for NoFix {
    fn from(error: CheckError) -> Self {
        Self::CannotTry(error.to_string())
    }
}

impl From<ReplayError> for NoFix {
    fn from(error: ReplayError) -> Self {
        Self::CannotTry(error.to_string())
    }
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The one in which the finding was made. Only its own file is edited.
    pub program: &'a Program,
    pub entry: &'a str,
    pub finding: &'a Finding,
    /// The user's own compiler flags.
    pub flags: &'a [String],
    pub settings: &'a Settings,
}

pub async fn find(subject: Subject<'_>) -> Result<Fix, NoFix> {
    let Subject { program, finding, .. } = subject;
    let text = str::from_utf8(&program.target.text)
        .map_err(|_| NoFix::CannotTry("the file is not UTF-8, so it is not edited".into()))?;
    let candidates = candidates(program, finding, text)?;
    if candidates.is_empty() && finding.location.file != program.target.path {
        let file = finding.location.file.file_name().unwrap_or_default().display();
        return Err(NoFix::CannotTry(format!(
            "the failure is in {file}. Ask for a fix in a check of that file"
        )));
    }
    let none = if candidates.is_empty() { NoFix::NoCandidate } else { NoFix::NoneHeld(candidates.len()) };
    let model = subject.settings.model.as_ref().filter(|model| !model.only);
    if candidates.is_empty() && model.is_none() {
        return Err(none);
    }
    let mut trial = Trial::start(subject, text).await?;
    for Candidate { title, edits } in candidates {
        match trial.of(title.clone(), edits, Author::Template).await? {
            Ok(fix) => return Ok(fix),
            Err(why) => tracing::debug!("no fix: {title}: {why}"),
        }
    }
    match model {
        Some(model) => model::ask(subject, model, &mut trial, text, none).await,
        None => Err(none),
    }
}

/// The likeliest first: what mends the cause comes before a test that turns the input away.
fn candidates(program: &Program, finding: &Finding, text: &str) -> Result<Vec<Candidate>, NoFix> {
    let tree = site::outline(text);
    let callers = finding.frames_outwards().iter().map(|frame| &frame.location);
    let mut places: Vec<_> = [&finding.location].into_iter().chain(callers).collect();
    let mut seen = HashSet::new();
    places.retain(|place| place.file == program.target.path && seen.insert(place.line));
    let mut all = Vec::new();
    for (depth, place) in places.into_iter().take(MOST_FRAMES).enumerate() {
        let Some(site) = Site::at(&program.source, text, &tree, place) else { continue };
        if let Some(access) =
            bounds::counted_from_one(&site).filter(|_| finding.kind == FailureKind::OutOfBounds)
        {
            return Err(NoFix::ChangesResults(access));
        }
        let makers: &[fn(&Site<'_>) -> Vec<Candidate>] = match finding.kind {
            FailureKind::OutOfBounds => {
                &[calls::room, bounds::off_by_one, bounds::wrapped, bounds::reordered, calls::bounded]
            }
            FailureKind::NullDereference => &[bounds::reordered],
            FailureKind::DivisionByZero | FailureKind::InvalidShift => {
                &[numbers::unsigned, bounds::off_by_one]
            }
            FailureKind::SignedOverflow => &[numbers::midpoint, numbers::unsigned, numbers::widened],
            FailureKind::Assertion => &[numbers::midpoint, numbers::wider_variables, bounds::off_by_one],
            FailureKind::Leak => &[lifetimes::released],
            FailureKind::UseAfterFree | FailureKind::InvalidFree => &[lifetimes::kept],
            FailureKind::Uninitialized => &[lifetimes::initialised],
            FailureKind::Hang => &[loops::progress],
            _ => &[],
        };
        let hazards = hazards::of(&site, finding.kind);
        // A caller gets fewer turns, since the fault is mostly where it shows.
        let share = MOST_CANDIDATES / (2 + 2 * depth);
        all.extend(makers.iter().flat_map(|make| make(&site)).take(share));
        all.extend(guards::against(&site, &hazards, finding.kind).into_iter().take(share));
    }
    let mut seen = HashSet::from([text.to_owned()]);
    all.retain(|candidate| {
        are_apart(&candidate.edits) && seen.insert(apply_edits(text, candidate.edits.clone()))
    });
    all.truncate(MOST_CANDIDATES);
    Ok(all)
}

fn are_apart(edits: &[Edit]) -> bool {
    let mut ranges: Vec<_> = edits.iter().map(|edit| (edit.range.start, edit.range.end)).collect();
    ranges.sort_unstable();
    ranges.windows(2).all(|pair| pair[0].1 <= pair[1].0)
}
