//! The inputs that each did something new, and which to work on next.

use std::collections::HashMap;

use super::buffers::Buffer;
use super::rewrites::{Rewrite, Tie};
use crate::harness::tape::{Draw, Tape, Value};
use crate::replay::Feature;

/// What the runtime adds to a run's novelty for an edge that no run had taken.
pub const NEW_EDGE: u64 = 16;
const MOST_DRAWS_KEPT: usize = 600_000;
const COST_OF_ANY_RUN: u64 = 200;
/// What a new entry counts as having had already, so that it does not take all the time.
const HEAD_START: u64 = 200_000;
const MOST_IN_POOL: usize = 64;
const MOST_HANDED_ON: usize = 600;
const LONGEST_HANDED_ON: usize = 2000;

#[derive(Debug, Default)]
pub struct Entry {
    pub draws: Vec<Draw>,
    /// How many values it had drawn when it last did something new.
    pub focus: usize,
    pub novelty: u64,
    /// The level of step limit that it ran at.
    pub level: usize,
    pub steps: u64,
    pub tries: usize,
    pub study: Option<Study>,
    /// Entries rise in it.
    pub number: usize,
    /// The edges that no other entry takes at less cost.
    pub edges_held: u32,
    /// The comparisons in which no other comes closer, and its new counts of an edge.
    pub others_held: u32,
    /// The cost of all its mutants.
    pub spent: u64,
}

/// What a run of an entry with its comparisons logged has shown.
#[derive(Debug, Default)]
pub struct Study {
    /// Changes of one value that would flip a comparison.
    pub solutions: Vec<(usize, Value)>,
    pub buffers: Vec<Buffer>,
    /// For some of those that hold bytes, by position: their rewrites, and how many have been tried.
    pub rewrites: HashMap<usize, (Vec<Rewrite>, usize)>,
    pub ties: Vec<Tie>,
}

impl Entry {
    /// Of one run, in steps.
    pub fn cost(&self) -> u64 {
        self.steps.min(1 << 32) + self.draws.len() as u64 + COST_OF_ANY_RUN
    }

    fn worth(&self) -> f64 {
        0.05 + (4.0 * f64::from(self.edges_held).sqrt() + f64::from(self.others_held).sqrt() / 2.0)
    }
}

/// Draws of one stream come from the same place in the program.
pub fn stream(draw: &Draw) -> (u32, u32) {
    (draw.site, draw.caller)
}

#[derive(Debug, Default)]
pub struct Corpus {
    pub entries: Vec<Entry>,
    /// For each stream, values after which a run went on.
    pools: HashMap<(u32, u32), Vec<Value>>,
    draws_kept: usize,
    /// Time goes to the entries that are best at something, and is counted in steps. Otherwise it goes
    /// to new ones, and is counted in runs: in a whole program the way to a failure is often long.
    prefers_cheap: bool,
    /// The number of the entry that holds each edge, or each comparison.
    holders: HashMap<(bool, u32), usize>,
    added: usize,
}

impl Corpus {
    pub fn new(prefers_cheap: bool) -> Self {
        Self { prefers_cheap, ..Self::default() }
    }

    fn take_over(&mut self, entry: &mut Entry, features: &[Feature]) {
        for feature in features {
            let held = match *feature {
                Feature::NewEdge(edge) | Feature::CheaperEdge(edge) => Some((true, edge)),
                Feature::Closer(place) => Some((false, place)),
                Feature::NewCount => None,
            };
            let count = |entry: &mut Entry, change| {
                let is_edge = held.is_some_and(|(is_edge, _)| is_edge);
                let count = if is_edge { &mut entry.edges_held } else { &mut entry.others_held };
                *count = count.saturating_add_signed(change);
            };
            count(entry, 1);
            let Some(loser) = held.and_then(|held| self.holders.insert(held, entry.number)) else { continue };
            match self.entries.binary_search_by_key(&loser, |entry| entry.number) {
                Ok(index) => count(&mut self.entries[index], -1),
                Err(_) if loser == entry.number => count(entry, -1),
                Err(_) => {}
            }
        }
    }

    pub fn add(&mut self, mut entry: Entry, features: &[Feature]) {
        self.added += 1;
        entry.number = self.added;
        if self.prefers_cheap {
            self.take_over(&mut entry, features);
        }
        let went_on = &entry.draws[..entry.draws.len().saturating_sub(1)];
        for draw in went_on.iter().rev().take(256) {
            let pool = self.pools.entry(stream(draw)).or_default();
            if pool.len() < MOST_IN_POOL && !pool.contains(&draw.value) {
                pool.push(draw.value);
            }
        }
        self.draws_kept += entry.draws.len() + 16;
        while self.draws_kept > MOST_DRAWS_KEPT && !self.entries.is_empty() {
            let worth = |entry: &Entry| match self.prefers_cheap {
                true => entry.worth().powi(2) / (entry.draws.len() + 16) as f64,
                false => {
                    (entry.novelty as f64).sqrt() / ((entry.draws.len() + 16) * (entry.tries + 100)) as f64
                }
            };
            let least = (0..self.entries.len())
                .min_by(|&a, &b| worth(&self.entries[a]).total_cmp(&worth(&self.entries[b])))
                .unwrap_or(0);
            self.draws_kept -= self.entries.remove(least).draws.len() + 16;
        }
        self.entries.push(entry);
    }

    /// Prefers entries that are new, that found much, and that have been tried little.
    pub fn choose(&self, random: &mut fastrand::Rng, level: usize) -> Option<usize> {
        let count = self.entries.len();
        let mut candidate = |_| {
            let reach = if random.bool() { count } else { 1 + random.usize(..count.min(32)) };
            count - 1 - random.usize(..reach)
        };
        let promise = |&index: &usize| {
            let entry = &self.entries[index];
            let fit = if entry.level == level { 1.0 } else { 0.25 };
            match self.prefers_cheap {
                true => fit * entry.worth() / (entry.spent + 32 * entry.cost() + HEAD_START) as f64,
                false => fit * if entry.novelty >= NEW_EDGE { 4.0 } else { 1.0 } / (entry.tries + 200) as f64,
            }
        };
        let candidates = (0..count.min(if self.prefers_cheap { 24 } else { 4 }))
            .map(&mut candidate)
            .filter(|&index| self.entries[index].level <= level);
        candidates.max_by(|a, b| promise(a).total_cmp(&promise(b)))
    }

    pub fn pool(&self, draw: &Draw) -> &[Value] {
        self.pools.get(&stream(draw)).map_or(&[], Vec::as_slice)
    }

    /// The latest entries that reached new code, oldest first.
    pub fn best_tapes(&self) -> impl Iterator<Item = Tape> {
        let best: Vec<&Entry> = self
            .entries
            .iter()
            .rev()
            .filter(|entry| if self.prefers_cheap { entry.edges_held > 0 } else { entry.novelty >= NEW_EDGE })
            .filter(|entry| entry.draws.len() <= LONGEST_HANDED_ON)
            .take(MOST_HANDED_ON)
            .collect();
        best.into_iter().rev().map(|entry| Tape::of(&entry.draws))
    }
}
