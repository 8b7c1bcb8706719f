//! The branches that race on a unit. They share one trait, and know nothing of each other.
//!
//! `job` and `model` are no branches: they are what any branch may use.

mod bmc;
mod deduction;
mod induction;
mod job;
pub mod model;
mod scale;
mod search;
mod values;

use crate::project::settings::{BranchName, Route, Settings};
pub use job::{Answer, Branch, Job, Lessons, ModelUsage, Outcome, Proposer, Seeds, Stage};

/// Every proposer that these settings turn on.
pub fn contenders(settings: &Settings) -> Vec<Box<dyn Branch>> {
    if !settings.replayed.is_empty() {
        return vec![Box::new(search::Imported)];
    }
    match settings.route {
        Some(Route::Unrolling) => return vec![Box::new(bmc::Bmc)],
        Some(Route::Induction) => return vec![Box::new(induction::Induction)],
        Some(Route::Deduction) => return vec![Box::new(deduction::Deduction::ALWAYS)],
        Some(Route::Exhaustive) => return vec![Box::new(induction::EveryInput)],
        Some(Route::Values) => return vec![Box::new(values::ValueAnalysis)],
        None => {}
    }
    let mut all: Vec<Box<dyn Branch>> = vec![
        Box::new(search::Search),
        Box::new(bmc::Bmc),
        Box::new(induction::Induction),
        Box::new(induction::EveryInput),
        Box::new(scale::Shrinker),
        Box::new(deduction::Deduction::OF_CAPPED),
        Box::new(deduction::Deduction::OF_OTHERS),
    ];
    if let Some(model) = &settings.model {
        if model.only {
            // `bmc` proposes nothing, and is part of the published race.
            all.retain(|branch| branch.name() == BranchName::Bmc);
        }
        all.push(Box::new(scale::ModelSizes(model.clone())));
        if !model.only {
            all.push(Box::new(induction::ModelInvariants(model.clone())));
        }
        all.push(Box::new(search::Counterexamples(model.clone())));
    }
    all.retain(|branch| settings.branches.contains(&branch.name()));
    all
}
