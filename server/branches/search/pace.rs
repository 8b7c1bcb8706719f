//! Shares the search's time between short runs and long ones.
//!
//! Most faults need few steps, but some lie at the end of a loop over 100,000 elements. Each level
//! has a step limit, and gets time once runs of the level below it have been cut short.

use std::time::Duration;

use crate::replay::{Mode, Reply, Request};

/// How long a batch should take.
pub const TARGET: Duration = Duration::from_millis(3);
const STEP_LIMITS: [u64; 4] = [20_000, 500_000, 12_000_000, 300_000_000];
const SHARES: [f64; 4] = [4.0, 2.0, 2.0, 0.5];
const LARGEST_BATCH: u64 = 256;

#[derive(Debug, Default, Clone, Copy)]
struct Level {
    time: Duration,
    runs: u64,
    cut_short: u64,
    /// Runs that ended by themselves, after more steps than the level below allows.
    needed_it: u64,
}

#[derive(Debug, Default)]
pub struct Pace([Level; 4]);

impl Pace {
    pub fn next_level(&self) -> usize {
        let share = |level: usize| {
            let cut_below = level
                .checked_sub(1)
                .map_or(1.0, |below| self.0[below].cut_short as f64 / self.0[below].runs.max(1) as f64);
            let is_needed = self.0[level].needed_it > 0 && level > 0;
            // In a program that never ends, longer runs only go on walking.
            let is_endless = self.0[level].runs > 8 && !is_needed && level > 0;
            SHARES[level]
                * cut_below.sqrt().sqrt()
                * if is_needed {
                    3.0
                } else if is_endless {
                    0.3
                } else {
                    1.0
                }
        };
        // A level's first run is paid for in advance, since it may be long.
        let cost = |level: usize| {
            (self.0[level].time.as_secs_f64() + STEP_LIMITS[level] as f64 * 2e-10) / share(level)
        };
        (0..STEP_LIMITS.len())
            .filter(|&level| share(level) > 0.0)
            .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
            .unwrap_or(0)
    }

    pub fn is_past_short_levels(&self, level: usize) -> bool {
        level >= 2
    }

    pub fn request(&self, level: usize) -> Request {
        Request { mode: Mode::Search, step_limit: STEP_LIMITS[level], watch: (0, 0) }
    }

    pub fn batch_size(&self, level: usize) -> u64 {
        let Level { time, runs, .. } = self.0[level];
        ((TARGET.as_secs_f64() * runs as f64 / time.as_secs_f64().max(1e-6)) as u64).clamp(1, LARGEST_BATCH)
    }

    /// `None` is a batch that had to be killed.
    pub fn record(&mut self, level: usize, time: Duration, reply: Option<&Reply>) {
        let below = level.checked_sub(1).map_or(0, |below| STEP_LIMITS[below]);
        let own = &mut self.0[level];
        own.time += time;
        own.runs += reply.map_or(1, |reply| reply.jobs_done.clamp(1, 1 << 16));
        if let Some(reply) = reply {
            own.cut_short += reply.long_runs.min(1 << 16);
            own.needed_it +=
                u64::from(reply.steps > below && reply.steps < STEP_LIMITS[level] && reply.legal_runs > 0);
        }
    }
}
