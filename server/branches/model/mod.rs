//! A language model as a proposer. Nothing that it says is a verdict: replay and CBMC decide.

pub mod conversation;
mod counterexample;
mod excerpt;
mod feedback;
mod memo;
mod prompt;
mod tape_text;

use std::time::Duration;

use excerpt::Excerpt;

use super::{Branch, Job, Proposer};
use crate::project::model_settings::ModelSettings;
use crate::project::settings::{BranchName, Settings};
use crate::project::target::Property;

/// Why a branch established nothing.
type Reason = Box<dyn std::error::Error + Send + Sync>;

/// Adds the model's proposers, if a model is set, beside the built-in ones or in their place.
pub fn join(contenders: &mut Vec<Box<dyn Branch>>, settings: &Settings) {
    let Some(model) = &settings.model else { return };
    if model.only {
        // `bmc` proposes nothing, and is part of the published race.
        contenders.retain(|branch| branch.name() == BranchName::Bmc || branch.proposer() == Proposer::Model);
    }
    contenders.push(Box::new(counterexample::Counterexamples(model.clone())));
}

/// A unit that settles in its first moments should cost no request.
async fn let_others_go_first(job: &Job, model: &ModelSettings) {
    if !model.only {
        let budget = job.settings.timeout.min(model.timeout);
        tokio::time::sleep((budget / 5).min(Duration::from_secs(20))).await;
    }
}

/// The unit's tokens are shared out beforehand, so neither branch can starve the other.
fn share_of_tokens(job: &Job, model: &ModelSettings, branch: BranchName) -> u64 {
    let is_shared =
        [BranchName::Scale, BranchName::Search].iter().all(|name| job.settings.branches.contains(name));
    match branch {
        _ if !is_shared => model.tokens,
        BranchName::Scale => model.tokens / 4,
        _ => model.tokens - model.tokens / 4,
    }
}

fn excerpt_of(job: &Job) -> Excerpt {
    let linked = job.program.linked.iter().map(|linked| &linked.translation);
    let translations: Vec<_> = std::iter::once(&job.program.source).chain(linked).collect();
    Excerpt::of(&translations, &job.unit().function)
}

fn property_of(job: &Job) -> &'static str {
    match job.program.target.property {
        Property::Safety => prompt::PROPERTY_SAFETY,
        Property::UnreachCall => prompt::PROPERTY_UNREACH_CALL,
    }
}
