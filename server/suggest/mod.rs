//! What a model can add to the source: a driver, a precondition, or the invariants of a proof.
//!
//! Each is tried on a copy, with no model, and then only shown. It counts once the user has kept it.

mod driver;
mod effect;
mod invariants;
mod requires;
mod rounds;

use std::path::PathBuf;
use std::sync::Arc;

use crate::harness::program::Program;
use crate::project::is_preprocessed;
use crate::project::model_settings::ModelSettings;
use crate::project::settings::Settings;
use crate::project::target::Target;
use crate::race::{self, CheckError, Checked, Selection, UnitResult};
use crate::source::syntax::{Edit, apply_edits};
pub use invariants::can_be_kept;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// C that builds the function's objects and calls it
    Driver,
    /// The function's doc comment, as `requires` clauses
    Requires,
    /// The loop invariants of a proof that needed the model
    Invariants,
}

#[derive(Debug)]
pub struct Suggestion {
    /// With what a check of the edited copy gave.
    pub title: String,
    /// What it rests on, and each finding that comes or goes with it.
    pub notes: Vec<String>,
    pub path: PathBuf,
    /// Empty for a new file.
    pub before: String,
    pub edits: Vec<Edit>,
}

impl Suggestion {
    pub fn after(&self) -> String {
        apply_edits(&self.before, self.edits.clone())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum NoSuggestion {
    /// The model was asked, or need not be.
    #[error("{0}")]
    NoneHeld(String),
    #[error("{0}")]
    CannotAsk(String),
}

impl From<CheckError> for NoSuggestion {
    fn from(error: CheckError) -> Self {
        Self::CannotAsk(error.to_string())
    }
}

#[derive(Clone, Copy)]
struct Subject<'a> {
    /// With all its entries.
    program: &'a Program,
    function: &'a str,
    text: &'a str,
    settings: &'a Settings,
    model: &'a ModelSettings,
}

/// The published configuration has none of these.
pub fn model_of(settings: &Settings) -> Option<&ModelSettings> {
    settings.model.as_ref().filter(|model| !model.only)
}

pub async fn ask(
    kind: Kind,
    target: Target,
    function: &str,
    settings: &Settings,
) -> Result<Suggestion, NoSuggestion> {
    let cannot = |why: &str| NoSuggestion::CannotAsk(why.into());
    let model = model_of(settings).ok_or_else(|| {
        cannot("this needs a model. Set DISPROVE_BASE_URL and DISPROVE_MODEL, and leave `model.only` off")
    })?;
    if is_preprocessed(&target.path) || !target.profile.follows_annotations {
        return Err(cannot("name a .c or .h file"));
    }
    let program = &race::plan(Target { other_builds: Vec::new(), ..target }, &[], settings).await?;
    let (source, path) = (&program.source, &program.target.path);
    if source.function(function).is_none_or(|it| source.locate(it.name_range.start).file != *path) {
        return Err(cannot(&format!("the file defines no function `{function}`")));
    }
    let text = str::from_utf8(&program.target.text);
    let text = text.map_err(|_| cannot("the file is not UTF-8, so it is not edited"))?;
    let subject = Subject { program, function, text, settings, model };
    match kind {
        Kind::Driver => driver::ask(subject).await,
        Kind::Requires => requires::ask(subject).await,
        Kind::Invariants => invariants::ask(subject).await,
    }
}

impl Subject<'_> {
    /// What CI would run with, and what leaves nothing in the cache.
    fn without_model(&self) -> Settings {
        Settings { model: None, use_cache: false, ..self.settings.clone() }
    }

    fn edited(&self, edits: &[Edit]) -> Target {
        let text = apply_edits(self.text, edits.to_vec()).into_bytes().into();
        Target { text, ..self.program.target.clone() }
    }

    /// One comment for each clause, above this line and indented as it is.
    fn annotations(&self, line: u32, clauses: impl Iterator<Item = String>) -> Edit {
        let start: usize = self.text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
        let rest = self.text[start..].trim_start_matches('\u{feff}');
        let indent = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let comments: String = clauses.map(|clause| format!("{indent}/*@ {clause}; */{ending}")).collect();
        Edit::insert(self.text.len() - rest.len(), comments)
    }

    fn in_source(&self, title: String, notes: Vec<String>, edits: Vec<Edit>) -> Suggestion {
        Suggestion { title, notes, path: self.program.target.path.clone(), before: self.text.into(), edits }
    }
}

async fn check(target: Target, only: &[String], settings: Settings) -> Result<Checked, CheckError> {
    check_after(&[], target, only, settings).await
}

/// The failing inputs of `earlier` go first, so that the search's luck does not pass for an edit's effect.
async fn check_after(
    earlier: &[UnitResult],
    target: Target,
    only: &[String],
    settings: Settings,
) -> Result<Checked, CheckError> {
    let seeds = earlier
        .iter()
        .flat_map(|it| it.findings.iter().map(|found| (it.function.clone(), found.tape.clone())));
    let selection = Selection { only: only.to_vec(), seeds: seeds.collect(), ..Selection::default() };
    race::check(target, &selection, Arc::new(settings), &|_| {}).await
}
