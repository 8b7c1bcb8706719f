//! Drops the candidates that fail until the rest are inductive, and keeps those that the proof needs.

use std::collections::{BTreeSet, HashMap};

use super::candidates::{self, Tier};
use super::written::Offer;
use crate::core::Risk;
use crate::project::settings::OptionalKind;
use crate::proof::deduction::logic::{Answer, FALSE, Given, TRUE, Term};
use crate::proof::deduction::{Certificate, Extra, Invariant, Prover};

#[derive(Debug)]
pub enum Miss {
    /// With the invariants that do hold.
    Open { obligation: usize, given: Vec<Given> },
    /// No run meets the assumptions, or there was no time to see.
    Refused,
}

impl Miss {
    /// Whether better invariants could help.
    pub fn may_yield(&self, prover: &Prover) -> bool {
        let Self::Open { obligation, .. } = self else { return false };
        let obligation = &prover.obligations()[*obligation];
        let is_untracked = obligation.access.as_ref().is_some_and(|access| access.objects.is_empty());
        !is_untracked && (obligation.truth != FALSE || matches!(obligation.risk, Risk::Fault(_)))
    }
}

/// The candidates that have not failed.
struct Pool {
    all: Vec<Invariant>,
    is_kept: Vec<bool>,
    /// For each candidate and arrival, the candidates that showed it.
    supports: Vec<Vec<Option<Vec<usize>>>>,
}

impl Pool {
    /// What may be assumed, and the candidate that each of those comes from.
    fn given(&self) -> (Vec<Given>, Vec<usize>) {
        let kept = self.all.iter().enumerate().filter(|(number, _)| self.is_kept[*number]);
        kept.flat_map(|(number, it)| it.given().iter().map(move |&given| (given, number))).unzip()
    }

    fn is_shown(&self, number: usize, arrival: usize) -> bool {
        self.supports[number][arrival].as_ref().is_some_and(|all| all.iter().all(|&it| self.is_kept[it]))
    }

    /// Returns whether it dropped any.
    fn sift(&mut self, prover: &mut Prover, cut: usize, arrival: usize) -> bool {
        let (guard, mut has_dropped) = (prover.cuts()[cut].arrivals[arrival].guard, false);
        let own: Vec<usize> = (0..self.all.len()).filter(|&it| self.all[it].cut() == cut).collect();
        let (mut given, mut origins) = self.given();
        for &number in &own {
            if !self.is_kept[number] || self.is_shown(number, arrival) {
                continue;
            }
            let claim = self.all[number].claims()[arrival];
            let answer = if claim == TRUE {
                Answer::Impossible(Vec::new())
            } else {
                prover.follows(guard, claim, &given)
            };
            match answer {
                Answer::Impossible(used) => {
                    self.supports[number][arrival] = Some(used.into_iter().map(|at| origins[at]).collect())
                }
                Answer::Open(model) => {
                    let mut known = HashMap::new();
                    for &other in &own {
                        let claim = self.all[other].claims()[arrival];
                        let fails = model
                            .as_ref()
                            .is_some_and(|it| it.value(&prover.solver.terms, claim, &mut known) == Some(0));
                        self.is_kept[other] &= other != number && (!fails || self.is_shown(other, arrival));
                    }
                    ((given, origins), has_dropped) = (self.given(), true);
                }
            }
        }
        has_dropped
    }

    fn of(prover: &mut Prover, tier: Tier, offers: &[Offer]) -> Self {
        let mut all: Vec<Invariant> =
            offers.iter().flat_map(|it| it.parts.iter().flatten()).cloned().collect();
        all.extend(candidates::propose(prover, tier));
        let supports = all.iter().map(|it| vec![None; it.claims().len()]).collect();
        let mut pool = Self { is_kept: vec![true; all.len()], all, supports };
        // Each cut's first arrival drops the most, and for the least work.
        let mut order: Vec<(usize, usize)> = (0..prover.cuts().len())
            .flat_map(|cut| (0..prover.cuts()[cut].arrivals.len()).map(move |it| (it, cut)))
            .collect();
        order.sort_by_key(|&(arrival, cut)| (arrival > 0, *prover.cuts()[cut].ages.start()));
        let mut has_dropped = true;
        while std::mem::take(&mut has_dropped) && !prover.solver.is_stopped() {
            order.iter().for_each(|&(arrival, cut)| has_dropped |= pool.sift(prover, cut, arrival));
        }
        tracing::debug!(
            "{tier:?}: {} of {} candidates hold",
            pool.is_kept.iter().filter(|it| **it).count(),
            pool.all.len()
        );
        for (it, is_kept) in pool.all.iter().zip(&pool.is_kept) {
            tracing::trace!(
                "{} cut {}: {}",
                if *is_kept { "kept" } else { "dropped" },
                it.cut(),
                prover.writer().text(it.truth())
            );
        }
        pool
    }

    /// These, and all that they rest on.
    fn closure(&self, mut pending: Vec<usize>) -> Vec<Invariant> {
        let mut needed = BTreeSet::new();
        while let Some(next) = pending.pop() {
            if needed.insert(next) {
                pending.extend(self.supports[next].iter().flatten().flatten());
            }
        }
        needed.into_iter().map(|number| self.all[number].clone()).collect()
    }
}

fn attempt(prover: &mut Prover, tier: Tier, offers: &[Offer]) -> Result<Certificate, Miss> {
    let pool = Pool::of(prover, tier, offers);
    let ((given, origins), mut used) = (pool.given(), Vec::new());
    // What rules out a proof whatever holds is the most worth telling, and the quickest to find.
    let mut order: Vec<usize> = (0..prover.obligations().len()).collect();
    order.retain(|&it| !prover.obligations()[it].is_about_ending());
    order.sort_by_key(|&it| prover.obligations()[it].is_earlier);
    for obligation in order {
        let (guard, truth) = (prover.obligations()[obligation].guard, prover.obligations()[obligation].truth);
        match prover.follows(guard, truth, &given) {
            Answer::Impossible(own) => used.extend(own.into_iter().map(|at| origins[at])),
            Answer::Open(_) => return Err(Miss::Open { obligation, given }),
        }
    }
    let mut measures: HashMap<usize, Term> = HashMap::new();
    for cut in (0..prover.cuts().len()).filter(|&cut| !prover.cuts()[cut].is_earlier).collect::<Vec<_>>() {
        for measure in candidates::measures(prover, cut) {
            if let Answer::Impossible(own) = prover.decreases(cut, measure, &given) {
                used.extend(own.into_iter().map(|at| origins[at]));
                measures.insert(cut, measure);
                break;
            }
        }
    }
    let mut hoped = vec![OptionalKind::Hang];
    for kind in [OptionalKind::Leak, OptionalKind::Uninitialized] {
        let extras: Vec<_> = prover.extras().iter().copied().filter(|it| it.kind == kind).collect();
        let show = |extra: &Extra| match prover.follows(extra.guard, extra.truth, &given) {
            Answer::Impossible(own) => Some(own),
            Answer::Open(_) => None,
        };
        if let Some(all) = extras.iter().map(show).collect::<Option<Vec<_>>>() {
            used.extend(all.into_iter().flatten().map(|at| origins[at]));
            hoped.push(kind);
        }
    }
    prover
        .certify(&pool.closure(used), &measures, &hoped)
        .map_err(|open| open.map_or(Miss::Refused, |obligation| Miss::Open { obligation, given }))
}

pub fn search(prover: &mut Prover, offers: &[Offer]) -> Result<Certificate, Miss> {
    let mut result = attempt(prover, Tier::Likely, offers);
    if result.as_ref().is_err_and(|miss| miss.may_yield(prover))
        && !prover.cuts().is_empty()
        && !prover.solver.is_stopped()
    {
        let further = attempt(prover, Tier::Possible, offers);
        result = if further.is_ok() || !prover.solver.is_stopped() { further } else { result };
    }
    result
}
