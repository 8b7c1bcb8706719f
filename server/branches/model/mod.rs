//! What a branch needs to ask a language model. Nothing that it says is a verdict: replay and CBMC decide.

pub mod conversation;
pub mod excerpt;
mod memo;
pub mod prompt;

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
    Excerpt::of(&job.program.graph, &job.unit().function)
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
