//! Chooses the next loop bound, and when to stop.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::branches::Job;
use crate::core::{Core, Expr, Stmt};
use crate::proof::Lowered;

pub const FIRST: u32 = 3;

/// Past this, unrolling has no chance in any budget.
const HIGHEST: u32 = 1 << 17;

/// Two more than the longest input that the core draws, for its terminator and the last test.
const HIGHEST_WITH_CAPS: u32 = 10;

pub struct Schedule {
    pub deadline: Instant,
    highest: u32,
    /// Bounds that just finish a loop which counts to a constant.
    promising: BTreeSet<u32>,
    /// The time of the fastest round, which is mostly CBMC's start.
    overhead: Duration,
}

impl Schedule {
    pub fn new(job: &Job, lowered: &Lowered) -> Self {
        let promising = loop_limits(&lowered.core);
        let mut schedule =
            Self { deadline: job.deadline, highest: HIGHEST, promising, overhead: Duration::MAX };
        if lowered.obstacle.is_some() {
            schedule.give_up_proof(job);
        }
        schedule
    }

    /// With no proof to gain, a file's other units need the time more.
    pub fn give_up_proof(&mut self, job: &Job) {
        if !job.profile().checks_only_main {
            let now = Instant::now();
            self.deadline = self.deadline.min(now + job.deadline.saturating_duration_since(now) / 4);
            self.highest = if job.unit().caps.is_empty() { HIGHEST } else { HIGHEST_WITH_CAPS };
        }
    }

    pub fn after(&mut self, bound: u32, took: Duration) -> Option<u32> {
        self.overhead = self.overhead.min(took);
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.next(bound, took, left)
    }

    fn next(&self, bound: u32, took: Duration, left: Duration) -> Option<u32> {
        if bound >= self.highest || took > left {
            return None;
        }
        // Nested loops and recursion make the cost grow fast, so only cheap rounds take long steps.
        let work = took.saturating_sub(self.overhead).as_secs_f64() / left.as_secs_f64();
        let step = match work {
            _ if bound < 12 => bound * 2,
            ..0.01 => bound * 4,
            ..0.1 => bound * 2,
            _ => bound + bound / 2,
        };
        let nearby = self.promising.range(bound + bound / 4 + 1..=step + step / 2).next_back();
        Some(nearby.map_or(step, |&limit| limit).min(self.highest))
    }
}

fn loop_limits(core: &Core) -> BTreeSet<u32> {
    let passes =
        core.statements().filter_map(|one| if let Stmt::Loop(body, _) = one { Some(body) } else { None });
    let exits = passes.flatten().filter_map(|one| match one {
        Stmt::If(test, yes, _) if matches!(yes.last(), Some(Stmt::Goto(_))) => Some(test),
        _ => None,
    });
    exits.flat_map(Expr::parts).filter_map(|part| u32::try_from(part.constant()? + 2).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounds(highest: u32, promising: &[u32], milliseconds_each: u64) -> Vec<u32> {
        let promising = promising.iter().copied().collect();
        let schedule = Schedule { deadline: Instant::now(), highest, promising, overhead: Duration::ZERO };
        let took = |bound: u32| Duration::from_millis(milliseconds_each * u64::from(bound));
        std::iter::successors(Some(FIRST), |&bound| {
            schedule.next(bound, took(bound), Duration::from_secs(10))
        })
        .collect()
    }

    #[test]
    fn cheap_rounds_leap_to_a_constant_of_the_code() {
        assert_eq!(bounds(HIGHEST, &[66], 0)[..4], [3, 6, 12, 66]);
    }

    #[test]
    fn it_stops_at_the_cap_or_when_no_round_can_finish() {
        assert_eq!(bounds(HIGHEST_WITH_CAPS, &[], 0), [3, 6, 10]);
        assert_eq!(bounds(HIGHEST, &[], 1000), [3, 6, 12]);
    }
}
