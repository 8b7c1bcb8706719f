//! The branches that race on a unit. They share one trait, and know nothing of each other.

mod bmc;
mod induction;
mod job;
mod model;
mod scale;
mod search;

use crate::project::settings::{Route, Settings};
pub use job::{Answer, Branch, Job, ModelUsage, Outcome, Proposer, Seeds};

/// Every proposer that these settings turn on.
pub fn contenders(settings: &Settings) -> Vec<Box<dyn Branch>> {
    match settings.route {
        Some(Route::Unrolling) => return vec![Box::new(bmc::Bmc)],
        Some(Route::Induction) => return vec![Box::new(induction::Induction)],
        Some(Route::Exhaustive) => return vec![Box::new(induction::EveryInput)],
        Some(Route::Values) => return vec![Box::new(scale::ValueAnalysis)],
        None => {}
    }
    let mut all: Vec<Box<dyn Branch>> = vec![
        Box::new(search::Search),
        Box::new(bmc::Bmc),
        Box::new(induction::Induction),
        Box::new(induction::EveryInput),
        Box::new(scale::Shrinker),
        Box::new(scale::ValueAnalysis),
    ];

    model::join(&mut all, settings);
    all.retain(|branch| settings.branches.contains(&branch.name()));
    all
}
