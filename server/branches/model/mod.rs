//! A language model as a proposer. Nothing that it says is a verdict: replay and CBMC decide.

pub mod conversation;
mod counterexample;
mod excerpt;
mod feedback;
mod invariants;
mod memo;
mod prompt;
mod reduction;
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
    contenders.push(Box::new(reduction::Reduction(model.clone())));
    if !model.only {
        contenders.push(Box::new(invariants::Invariants(model.clone())));
    }
    contenders.push(Box::new(counterexample::Counterexamples(model.clone())));
}

/// A unit that settles in its first moments should cost no request.
async fn let_others_go_first(job: &Job, model: &ModelSettings) {
    if !model.only {
        let budget = job.settings.timeout.min(model.timeout);
        let unit_start = job.deadline - model.timeout;
        tokio::time::sleep_until((unit_start + (budget / 5).min(Duration::from_secs(20))).into()).await;
    }
}

/// The unit's tokens are shared out beforehand, so neither branch can starve the other.
fn share_of_tokens(job: &Job, model: &ModelSettings, branch: BranchName) -> u64 {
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

fn excerpt_of(job: &Job) -> Excerpt {
    Excerpt::of(&job.program.graph, &job.unit().function)
}

/// What counts as a failure, in words.
fn property_of(job: &Job) -> String {
    let program = &job.program;
    if program.target.property == Property::UnreachCall {
        return prompt::PROPERTY_UNREACH_CALL.to_owned();
    }
    let mut checked = Vec::new();
    for reached in program.graph.functions(&job.unit().reaches) {
        let (function, contract) = (reached.name, program.contract_of(reached));
        for clause in contract.iter().flat_map(|it| &it.clauses).filter(|clause| clause.code.is_some()) {
            // What the entry requires is among its assumptions.
            let is_assumed = clause.is_requires && function == job.unit().function;
            if !is_assumed {
                let keyword = if clause.is_requires { "requires" } else { "ensures" };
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
