//! What a branch needs to ask a language model. Nothing that it says is a verdict: replay and CBMC decide.

pub mod conversation;
pub mod excerpt;
mod memo;
pub mod prompt;
pub mod vetting;

use excerpt::Excerpt;

use super::{Job, Stage};
use crate::project::model_settings::ModelSettings;
use crate::project::settings::BranchName;

/// In the published race, the model starts together with CBMC.
pub fn stage(model: &ModelSettings) -> Stage {
    if model.only { Stage::Provers } else { Stage::Model }
}

/// The unit's tokens are shared out beforehand, so neither branch can starve the other.
pub fn share_of_tokens(job: &Job, model: &ModelSettings, branch: BranchName) -> u64 {
    let is_shared =
        [BranchName::Scale, BranchName::Search].iter().all(|name| job.settings.branches.contains(name));
    let share = match branch {
        _ if !is_shared => model.tokens,
        BranchName::Scale => model.tokens / 4,
        _ => model.tokens - model.tokens / 4,
    };
    // `scale` asks for sizes and for invariants.
    if branch == BranchName::Scale && !model.only { share / 2 } else { share }
}

pub fn excerpt_of(job: &Job) -> Excerpt {
    commented(job, Excerpt::of(&job.program.graph, &job.unit().function))
}

/// Also with the functions that the model may have called first, unless that is most of a library.
pub fn excerpt_with_earlier_calls(job: &Job) -> Excerpt {
    const MOST_LINES: usize = 800;
    let whole = Excerpt::of_all(&job.program.graph, &job.unit().reaches);
    if whole.locations().count() > MOST_LINES { excerpt_of(job) } else { commented(job, whole) }
}

/// A task's comments may give its verdict away, and the published race has none.
fn commented(job: &Job, excerpt: Excerpt) -> Excerpt {
    let is_published = job.settings.model.as_ref().is_some_and(|model| model.only);
    if job.profile().follows_annotations && !is_published {
        excerpt.with_comments(&job.program)
    } else {
        excerpt
    }
}

/// What counts as a failure, in words.
pub fn property_of(job: &Job) -> String {
    let program = &job.program;
    if !job.profile().checks_safety {
        return prompt::PROPERTY_UNREACH_CALL.to_owned();
    }
    let mut checked = Vec::new();
    for reached in program.graph.functions(&job.unit().reaches) {
        let (function, contract) = (reached.name, program.contract_of(reached));
        for clause in contract.iter().flat_map(|it| &it.clauses).filter(|clause| clause.code.is_some()) {
            // What the entry requires is among its assumptions.
            let is_assumed = clause.is_precondition() && function == job.unit().function;
            if !is_assumed {
                let keyword = clause.keyword.word();
                checked.push(format!("`{function}` {keyword} `{}`", clause.written));
            }
        }
    }
    if checked.is_empty() {
        return prompt::PROPERTY_SAFETY.to_owned();
    }
    checked.sort();
    let contracts = prompt::fill(prompt::PROPERTY_CONTRACTS, &[("contracts", &prompt::list(&checked, ""))]);
    format!("{}{contracts}", prompt::PROPERTY_SAFETY)
}
