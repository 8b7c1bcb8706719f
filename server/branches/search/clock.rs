//! The search's own time. It counts the work that was done, so that a busy machine makes the same runs.

use std::time::{Duration, Instant};

use crate::branches::Job;

/// What one step of the runtime's count takes on an idle machine. A debug build needs longer to make each input.
const STEP: Duration = Duration::from_nanos(if cfg!(debug_assertions) { 20 } else { 8 });
/// To ask for runs and read the reply.
const STEPS_OF_A_REQUEST: u64 = 6000;

pub enum Clock {
    Work(Duration),
    /// A task has one failure and is raced against other tools, so there the real time is what counts.
    Wall(Instant),
}

impl Clock {
    pub fn of(job: &Job) -> Self {
        if job.profile().budget_covers_builds {
            Self::Wall(Instant::now())
        } else {
            Self::Work(Duration::ZERO)
        }
    }

    /// Since the search began.
    pub fn now(&self) -> Duration {
        match self {
            Self::Work(work) => *work,
            Self::Wall(start) => start.elapsed(),
        }
    }

    /// Counts one request, whose runs took this many steps.
    pub fn count(&mut self, steps: u64) {
        self.pass(STEP * u32::try_from(steps.saturating_add(STEPS_OF_A_REQUEST)).unwrap_or(u32::MAX));
    }

    pub fn pass(&mut self, time: Duration) {
        if let Self::Work(work) = self {
            *work += time;
        }
    }
}
