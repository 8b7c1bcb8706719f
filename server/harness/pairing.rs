//! Gives two versions of a file the same plans, so that one tape is one input to both.

use std::collections::HashMap;

use super::plan::Call;
use super::planner::Planned;
use super::program::Program;
use super::sites::Sites;
use crate::source::translation::Translation;
use crate::source::types::Type;

/// A program that has this shows what its calls do, and draws no value for an unassigned local.
#[derive(Default)]
pub struct Pairing {
    /// Those of the leader's plans. A follower's own come after them.
    pub(super) sites: Sites,
    plans: HashMap<String, Result<Planned, String>>,
}

impl std::fmt::Debug for Pairing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.plans.keys()).finish()
    }
}

impl Pairing {
    pub(super) fn following(leader: &Program, own: &Translation) -> Self {
        let plans = leader.pairing.iter().flat_map(|pairing| &pairing.plans);
        let fit = |planned: &Result<Planned, String>| fitted(planned.clone()?, &leader.source, own);
        let plans = plans.map(|(name, planned)| (name.clone(), fit(planned))).collect();
        Self { sites: leader.sites.clone(), plans }
    }

    /// The leader's plan, or else a new one, which is kept for the followers.
    pub(super) fn plan(
        &mut self,
        function: &str,
        make: impl FnOnce() -> Result<Planned, String>,
    ) -> Result<Planned, String> {
        self.plans.entry(function.to_owned()).or_insert_with(make).clone()
    }
}

/// An earlier call that the follower cannot take becomes one that ends the run, which then counts for nothing.
fn fitted(planned: Planned, leader: &Translation, own: &Translation) -> Result<Planned, String> {
    let fits = |call: &Call| match (leader.signature(&call.function), own.signature(&call.function)) {
        (Some(old), Some(new)) => {
            let same = |(old, new): (&Type, &Type)| essence(old) == essence(new);
            old.parameters.len() == new.parameters.len()
                && old.parameters.iter().zip(&new.parameters).all(same)
        }
        (old, _) => old.is_none(),
    };
    if !fits(&planned.plan.entry) {
        return Err("has other parameters now, so no one input suits both versions".into());
    }
    let mut planned = planned;
    let entry = planned.plan.entry.clone();
    for step in planned.plan.steps.iter_mut().flat_map(|(_, calls)| calls).filter(|call| !fits(call)) {
        *step = Call { needs: vec!["0".into()], ..entry.clone() };
    }
    let misfit = planned.plan.calls().find(|call| !fits(call)).map(|call| call.function.clone());
    match misfit {
        Some(name) => Err(format!("needs a call of {name}, which is gone or has other parameters now")),
        None => Ok(planned),
    }
}

/// What is left of a type without its typedefs and qualifiers, at any depth.
fn essence(of_type: &Type) -> String {
    match of_type.as_parameter().bare() {
        Type::Pointer(to) if to.signature().is_some() => "function".into(),
        Type::Pointer(to) => essence(to) + "*",
        Type::Number(number) => format!("{:?}{}", number.class, number.bytes),
        other => other.declare(""),
    }
}
