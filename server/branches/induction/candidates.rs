//! Gathers candidate invariants for each loop, and drops those that a state seen in a run breaks.

use std::collections::BTreeSet;

use super::flow::{Flow, Summary, conjuncts};
use super::runs::{self, Sample};
use super::{cells, equations, scalars};
use crate::proof::induction::{Expr, Graph, Invariant, Kind, Loop, Op, Scalar};

const MOST_IN_A_TIER: usize = 120;
const MOST_LOOPS: usize = 40;

/// Each attempt takes one more tier, so that an easy proof has few invariants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// What the code itself asserts.
    Asserted,
    Likely,
    Possible,
}

#[derive(Default)]
pub struct Candidates {
    pub all: Vec<(Tier, Invariant)>,
    /// Where a run at the real sizes failed.
    pub failure: Option<crate::core::Position>,
}

/// One loop, with all that is known of it.
pub struct Scene<'a> {
    pub graph: &'a Graph,
    pub flow: &'a Flow,
    pub index: usize,
    pub own: &'a Loop,
    pub summary: &'a Summary,
    pub samples: &'a [Sample],
}

pub fn propose(graph: &Graph) -> Candidates {
    if graph.loops.len() > MOST_LOOPS {
        return Candidates::default();
    }
    let flow = Flow::of(graph);
    let seen = runs::observe(graph, &flow);
    let mut all: Vec<(Tier, Invariant)> = Vec::new();
    for (index, own) in graph.loops.iter().enumerate() {
        let scene = Scene {
            graph,
            flow: &flow,
            index,
            own,
            summary: &flow.summaries[index],
            samples: &seen.samples[index],
        };
        // An inner loop has to keep what an outer one says of the variables that it writes.
        let is_inherited = |(_, outer): &&(Tier, Invariant)| {
            graph.loops[outer.of_loop].blocks.contains(&own.head)
                && outer.condition.parts().all(|part| *part.kind() != Kind::AtEntry)
        };
        let mut guesses: Vec<(Tier, Expr)> =
            all.iter().filter(is_inherited).map(|(tier, outer)| (*tier, outer.condition.clone())).collect();
        guesses.extend(scalars::propose(&scene));
        guesses.extend(equations::propose(&scene));
        guesses.extend(cells::propose(&scene).into_iter().map(|fact| (Tier::Likely, fact)));
        guesses.sort_by_key(|(tier, _)| *tier);
        let (mut tried, mut counts) = (BTreeSet::new(), [0; 3]);
        for (tier, guess) in guesses {
            if counts[tier as usize] < MOST_IN_A_TIER
                && scene.is_relevant(&guess)
                && tried.insert(guess.clone())
                && let Some(condition) = scene.fitted(guess.clone(), tier)
                && (condition == guess || tried.insert(condition.clone()))
            {
                counts[tier as usize] += 1;
                all.push((tier, Invariant { of_loop: index, condition }));
            }
        }
    }
    Candidates { all, failure: seen.failure }
}

impl Scene<'_> {
    pub fn is_live(&self, expr: &Expr) -> bool {
        expr.reads()
            .iter()
            .all(|&var| self.graph.is_array(var) || self.flow.live[self.own.head].contains(&var))
    }

    pub fn changes(&self, expr: &Expr) -> bool {
        !expr.reads().is_disjoint(&self.own.written)
    }

    fn is_relevant(&self, guess: &Expr) -> bool {
        self.is_live(guess) && self.changes(guess)
    }

    /// Its value when the loop is entered: a number, if that was always the same small one.
    pub fn start_of(&self, quantity: &Expr) -> Expr {
        let at_entry = quantity.at_entry();
        let values: BTreeSet<i128> = self.samples.iter().map(|sample| sample.value(&at_entry, &[])).collect();
        match values.first() {
            Some(&value) if values.len() == 1 && value.abs() < 3 => Expr::number(quantity.scalar(), value),
            _ => at_entry,
        }
    }

    /// The live integers: variables, and cells that the loop names by constant indices.
    pub fn quantities(&self) -> Vec<Expr> {
        let live = &self.flow.live[self.own.head];
        let mut all: BTreeSet<Expr> = live
            .iter()
            .filter(|&&var| !self.graph.is_array(var))
            .map(|&var| self.graph.load(var, &[]))
            .collect();
        for step in self.own.blocks.iter().flat_map(|&block| &self.graph.blocks[block].steps) {
            let is_cell = |part: &&Expr| {
                matches!(part.kind(), Kind::Load(var) if self.graph.is_array(*var))
                    && part.operands().iter().all(|index| index.constant().is_some())
            };
            all.extend(step.operands().into_iter().flat_map(Expr::parts).filter(is_cell).cloned());
        }
        all.into_iter().filter(|quantity| !quantity.scalar().is_float()).collect()
    }

    /// True before the first pass, and after it only if a counter has wrapped.
    pub fn is_unstarted(&self) -> Option<Expr> {
        let mut counters = self.summary.counters.keys().map(|&var| self.graph.load(var, &[]));
        let counter = counters.find(|counter| self.is_live(counter))?;
        Some(counter.binary(Op::Eq, &self.start_of(&counter)))
    }

    /// The guess, or a weaker one, if every sample agrees with it.
    fn fitted(&self, guess: Expr, tier: Tier) -> Option<Expr> {
        let ghost = |part: &Expr| if let Kind::Ghost(number) = part.kind() { Some(number + 1) } else { None };
        if let Some(ghosts) = guess.parts().filter_map(ghost).max() {
            return self.fits_cells(&guess, ghosts).then_some(guess);
        }
        let mut broken = self.samples.iter().filter(|sample| sample.value(&guess, &[]) == 0).peekable();
        if broken.peek().is_none() {
            return Some(guess);
        }
        let may_weaken = tier == Tier::Asserted && self.samples.iter().any(|sample| !sample.is_first);
        (may_weaken && broken.all(|sample| sample.is_first)).then(|| Some(self.is_unstarted()?.or(&guess)))?
    }

    fn fits_cells(&self, fact: &Expr, ghosts: usize) -> bool {
        let mut random = fastrand::Rng::with_seed(1);
        // A fact whose range is always empty is of no use. What the cells hold may just be rare.
        let mut range = conjuncts(&fact.operands().first().unwrap_or(fact).negated());
        range.retain(|part| !part.reads().iter().any(|&var| self.graph.is_array(var)));
        let range = all_of(&range);
        let (mut applied, stride) = (self.samples.is_empty(), self.samples.len() / 60 + 1);
        for sample in self.samples.iter().step_by(stride) {
            for turn in 0..if ghosts == 1 { 14 } else { 40 * ghosts as i128 } {
                let values: Vec<i128> =
                    (0..ghosts).map(|_| if ghosts == 1 { turn - 1 } else { random.i128(-1..6) }).collect();
                if sample.value(fact, &values) == 0 {
                    return false;
                }
                applied = applied || sample.value(&range, &values) != 0;
            }
        }
        applied
    }
}

pub fn int(value: i128) -> Expr {
    Expr::number(if Scalar::INT.wrap(value) == value { Scalar::INT } else { Scalar::signed(64) }, value)
}

pub fn all_of(conditions: &[Expr]) -> Expr {
    conditions.iter().cloned().reduce(|all, next| all.and(&next)).unwrap_or_else(|| Expr::truth(true))
}
