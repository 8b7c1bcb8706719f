//! The inputs that each did something new, and which to work on next.

use std::collections::HashMap;

use crate::harness::tape::{Draw, Tape, Value};

/// What the runtime adds to a run's novelty for an edge that no run had taken.
pub const NEW_EDGE: u64 = 16;
const MOST_DRAWS_KEPT: usize = 600_000;
const MOST_IN_POOL: usize = 64;
const MOST_HANDED_ON: usize = 200;
const LONGEST_HANDED_ON: usize = 2000;

#[derive(Debug)]
pub struct Entry {
    pub draws: Vec<Draw>,
    /// How many values it had drawn when it last did something new.
    pub focus: usize,
    pub novelty: u64,
    /// The level of step limit that it ran at.
    pub level: usize,
    pub tries: usize,
    /// Changes of one value that would flip one of its comparisons, once it has been run to find them.
    pub compares: Option<Vec<(usize, Value)>>,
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
}

impl Corpus {
    pub fn add(&mut self, entry: Entry) {
        let went_on = &entry.draws[..entry.draws.len().saturating_sub(1)];
        for draw in went_on.iter().rev().take(256) {
            let pool = self.pools.entry(stream(draw)).or_default();
            if pool.len() < MOST_IN_POOL && !pool.contains(&draw.value) {
                pool.push(draw.value);
            }
        }
        self.draws_kept += entry.draws.len() + 16;
        while self.draws_kept > MOST_DRAWS_KEPT && !self.entries.is_empty() {
            let worth = |entry: &Entry| {
                (entry.novelty as f64).sqrt() / ((entry.draws.len() + 16) * (entry.tries + 100)) as f64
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
            let weight = if entry.novelty >= NEW_EDGE { 4.0 } else { 1.0 }
                * if entry.level == level { 1.0 } else { 0.25 };
            weight / (entry.tries + 200) as f64
        };
        let candidates =
            (0..4.min(count)).map(&mut candidate).filter(|&index| self.entries[index].level <= level);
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
            .filter(|entry| entry.novelty >= NEW_EDGE && entry.draws.len() <= LONGEST_HANDED_ON)
            .take(MOST_HANDED_ON)
            .collect();
        best.into_iter().rev().map(|entry| Tape::of(&entry.draws))
    }
}
