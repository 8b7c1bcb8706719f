//! The branches that race on a unit. They share one trait, and know nothing of each other.

mod bmc;

mod induction;

mod job;

mod model;

mod scale;

mod search;

pub use job::{Answer, Branch, Job, ModelUsage, Outcome, Proposer, Seeds};

use crate::project::settings::Settings;

/// Every proposer that these settings turn on.
pub fn contenders(settings: &Settings) -> Vec<Box<dyn Branch>> {
    let mut all: Vec<Box<dyn Branch>> = vec![
        Box::new(search::Search),
        Box::new(bmc::Bmc),
        Box::new(induction::Induction),
        Box::new(scale::Shrinker),
        Box::new(scale::ValueAnalysis),
    ];

    model::join(&mut all, settings);
    all.retain(|branch| settings.branches.contains(&branch.name()));
    all
}
