//! Shares a run's total budget among its files, by their sizes. What one does not use goes to the rest.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub struct Budget {
    deadline: Instant,
    /// Of the files that have not started.
    weight_left: AtomicU64,
}

fn weight(file: &Path) -> u64 {
    1 + file.metadata().map_or(0, |file| file.len())
}

impl Budget {
    pub fn new<'a>(deadline: Instant, files: impl Iterator<Item = &'a Path>) -> Self {
        Self { deadline, weight_left: files.map(weight).sum::<u64>().into() }
    }

    /// For a file that starts now, on this part of the cores.
    pub fn take(&self, file: &Path, part_of_cores: f64) -> Duration {
        let own = weight(file);
        let lessen = |left: u64| Some(left.saturating_sub(own));
        let all = self.weight_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, lessen).unwrap_or(own);
        let part = own as f64 / all.max(own) as f64 / part_of_cores;
        self.deadline.saturating_duration_since(Instant::now()).mul_f64(part.min(1.0))
    }
}
