//! Drops the candidates that fail until the rest are inductive, with more candidates at each attempt.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::candidates::{Candidates, Tier};
use super::off_the_runtime;
use crate::proof::induction::{
    Certificate, Checked, Claim, Expr, Failure, Invariant, Kind, Op, Plan, Prover, Rewritten, describe,
    rewrite,
};
use crate::tools::cbmc::{NoAnswer, Solver};
use crate::tools::process::Limits;

/// The highest tier of candidates, and the depth of k-induction.
const ATTEMPTS: [(Tier, u32); 5] =
    [(Tier::Asserted, 0), (Tier::Likely, 0), (Tier::Possible, 0), (Tier::Possible, 1), (Tier::Possible, 3)];

/// Arithmetic on whole numbers settles a plan at once, or is the wrong tool for the unit.
const LONGEST_ARITHMETIC: Duration = Duration::from_secs(2);

/// What claims are given to, beside CBMC's own solver.
#[derive(Clone, Copy, Debug)]
pub struct Solvers<'a> {
    pub cadical: Option<&'a Path>,
    pub whole_numbers: bool,
}

/// Why an attempt gave no proof.
#[derive(Debug)]
pub enum Miss {
    /// What may fail even so, and the invariants that were dropped on the way, each with its claim.
    Open {
        failure: Failure,
        dropped: Vec<(Invariant, Claim)>,
    },
    Vacuous,
    TooLarge,
    NoAnswer(NoAnswer),
}

/// `given` are in every attempt. `on_miss` hears of each that fails.
pub async fn search(
    prover: &Prover,
    candidates: &Candidates,
    given: &[Invariant],
    mut solvers: Solvers<'_>,
    limits: Limits,
    mut on_miss: impl FnMut(Miss),
) -> Option<Certificate> {
    // One hard query must not take the time of the attempts after it.
    let mut patience =
        (limits.deadline.saturating_duration_since(Instant::now()) / 3).max(Duration::from_secs(1));
    let mut plans: Vec<Plan> =
        ATTEMPTS.iter().map(|&(tier, depth)| plan(candidates, given, tier, depth)).collect();
    plans.dedup();
    while !plans.is_empty() && Instant::now() < limits.deadline {
        let mut unfinished = Vec::new();
        for mut plan in plans {
            // A deeper attempt is a harder query still.
            if plan.depth > 0 && !unfinished.is_empty() {
                unfinished.push(plan);
                continue;
            }
            match attempt(prover, &mut plan, &mut solvers, patience, limits).await {
                Ok(certificate) => return Some(certificate),
                Err(Miss::Vacuous) => {
                    on_miss(Miss::Vacuous);
                    return None;
                }
                Err(miss) => {
                    unfinished.extend(matches!(miss, Miss::NoAnswer(NoAnswer::Timeout)).then_some(plan));
                    on_miss(miss);
                }
            }
        }
        plans = unfinished;
        patience *= 4;
    }
    None
}

fn plan(candidates: &Candidates, given: &[Invariant], tier: Tier, depth: u32) -> Plan {
    let chosen = candidates.all.iter().filter(|(own, one)| *own <= tier && !given.contains(one));
    let mut invariants: Vec<Invariant> = given.iter().chain(chosen.map(|(_, one)| one)).cloned().collect();
    invariants.sort_by_key(|invariant| invariant.of_loop);
    Plan { invariants, depth }
}

/// Leaves in `plan` the candidates that have not failed.
async fn attempt(
    prover: &Prover,
    plan: &mut Plan,
    solvers: &mut Solvers<'_>,
    patience: Duration,
    limits: Limits,
) -> Result<Certificate, Miss> {
    let (mut dropped, mut solver, mut cadical) = (Vec::new(), Solver::BuiltIn, solvers.cadical);
    loop {
        let (graph, copy) = (prover.graph().clone(), plan.clone());
        let time = if solvers.whole_numbers { LONGEST_ARITHMETIC.min(patience / 2) } else { Duration::ZERO };
        let end = Instant::now() + time;
        let stop = Arc::new(move || Instant::now() >= end);
        let rewritten = off_the_runtime(move || rewrite(&graph, copy, stop)).await.ok_or(Miss::TooLarge)?;
        solvers.whole_numbers &= Instant::now() < end;
        let mut open = [too_hard(&rewritten, plan), rewritten.failing.clone()].concat();
        tracing::debug!(
            "induction leaves {} claims, {} failing",
            rewritten.left_for_cbmc().count(),
            open.len()
        );
        if open.is_empty() {
            tracing::debug!("induction tries {} invariants at depth {}", plan.invariants.len(), plan.depth);
            // The built-in solver is quicker to refute many candidates, and CaDiCaL to confirm hard ones.
            let patience = if cadical.is_some() { patience / 3 } else { patience };
            let limits = Limits { deadline: limits.deadline.min(Instant::now() + patience), ..limits };
            open = match prover.check(rewritten, solver.clone(), limits).await {
                Ok(Checked::Holds(certificate)) => return Ok(certificate),
                Ok(Checked::Vacuous) => return Err(Miss::Vacuous),
                Ok(Checked::Open(claims)) => claims,
                Err(NoAnswer::Timeout) if cadical.is_some() => {
                    solver = cadical.take().map_or(solver, |path| Solver::External(path.to_owned()));
                    continue;
                }
                Err(why) => return Err(Miss::NoAnswer(why)),
            };
        }
        let mut failed = BTreeSet::new();
        for &claim in &open {
            if let Claim::Established(number) | Claim::Preserved(number) = claim
                && failed.insert(number)
            {
                let invariant = &plan.invariants[number];
                tracing::trace!(
                    "{claim:?} fails: {}",
                    describe::invariant(prover.graph(), &invariant.condition)
                );
                dropped.push((invariant.clone(), claim));
            }
        }
        // With fewer invariants, a failure that is possible now stays possible.
        if let Some(&Claim::NoFailure(failure)) =
            open.iter().find(|claim| matches!(claim, Claim::NoFailure(_)))
        {
            return Err(Miss::Open { failure, dropped });
        }
        failed.into_iter().rev().for_each(|number| _ = plan.invariants.remove(number));
    }
}

/// A polynomial equality that algebra cannot show would only stall the SAT solver.
fn too_hard(rewritten: &Rewritten, plan: &Plan) -> Vec<Claim> {
    let is_product = |part: &Expr| {
        *part.kind() == Kind::Binary(Op::Mul)
            && part.operands().iter().all(|factor| factor.constant().is_none())
    };
    let is_polynomial =
        |condition: &Expr| *condition.kind() == Kind::Binary(Op::Eq) && condition.parts().any(is_product);
    let is_hard = |claim: &Claim| matches!(claim, Claim::Preserved(number) if is_polynomial(&plan.invariants[*number].condition));
    rewritten.left_for_cbmc().filter(is_hard).collect()
}
