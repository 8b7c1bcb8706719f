//! How many lines the search has reached, and so how long it is worth going on.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crate::branches::{Job, Outcome};
use crate::replay::{BlockIndex, FunctionBlocks, Lines, ReplayError, Session};

/// With this many lines unreached, the search waits half of its budget for a new one.
const HALF_PATIENT_LINES: f64 = 60.0;
/// With none, it waits this part.
const LEAST_PATIENCE: f64 = 1.0 / 12.0;
/// With every line reached and an error to show, a longer budget would only delay the verdict.
const LONGEST_LEAST_AFTER_ERROR: Duration = Duration::from_millis(800);

pub struct Progress {
    pub functions: Vec<Arc<FunctionBlocks>>,
    /// The block of each line that no run of this unit has reached.
    unreached: Vec<u64>,
    pub wanted: HashSet<u64>,
    /// How many of them are worth a search. Another unit may have reached one, or long tried to.
    worth: f64,
    has_told: bool,
}

impl Progress {
    pub fn new(job: &Job, session: &Session) -> Result<Self, ReplayError> {
        let index =
            job.lessons.blocks.get_or_init(|| BlockIndex::read(session)).as_ref().map_err(Clone::clone)?;
        let functions = index.reachable(&job.program, job.unit())?;
        let unreached = functions.iter().flat_map(|it| &it.lines).map(|(_, block)| *block).collect();
        Ok(Self { functions, unreached, wanted: HashSet::new(), worth: 0.0, has_told: false })
    }

    /// Reads what the runs have reached, and tells the race if that is more than it knows.
    pub fn update(&mut self, job: &Job, session: &Session) -> Result<(), ReplayError> {
        let (Some(&first), Some(&last)) = (self.unreached.iter().min(), self.unreached.iter().max()) else {
            return Ok(());
        };
        let (blocks, before) = (session.exchange.reached_blocks(first..=last)?, self.unreached.len());
        let mut lessons = job.lessons.learnt();
        // An earlier round may have reached more.
        let reached = lessons.reached.entry(job.unit_index).or_default();
        reached.extend(self.unreached.iter().filter(|&&block| blocks.has(block)));
        self.unreached.retain(|block| !reached.contains(block));
        if !std::mem::replace(&mut self.has_told, true) || self.unreached.len() < before {
            job.tell(Outcome::Reached(Lines::of(&self.functions, |block| reached.contains(&block))));
            self.wanted = self.unreached.iter().copied().collect();
        }
        let (budget, shared) = (job.settings.timeout, job.lessons.shared());
        let worth = |block| {
            shared.effort.get(block).map_or(1.0, |work| (1.0 + 4.0 * work.div_duration_f64(budget)).powi(-3))
        };
        self.worth = self.unreached.iter().map(worth).sum();
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.unreached.is_empty()
    }

    /// How long to go on with nothing new.
    pub fn patience(progress: Option<&Self>, budget: Duration, has_error: bool) -> Duration {
        let worth = progress.map_or(0.0, |progress| progress.worth);
        let left = worth / (worth + HALF_PATIENT_LINES);
        let (least, rest) = (budget.mul_f64(LEAST_PATIENCE), budget.mul_f64(1.0 - LEAST_PATIENCE));
        match has_error {
            // The few lines behind an error are often out of reach until it is mended.
            true => least.min(LONGEST_LEAST_AFTER_ERROR) / 2 + rest.mul_f64(left * left / 2.0),
            false => least + rest.mul_f64(left),
        }
    }

    /// Tells the file's other units how long this search took over its lines. One that it reached counts in full.
    pub fn hand_on(&self, job: &Job, took: Duration) {
        let mut lessons = job.lessons.learnt();
        let blocks: HashSet<u64> = self.functions.iter().flat_map(|it| &it.lines).map(|it| it.1).collect();
        for block in blocks {
            let spent = if self.wanted.contains(&block) { took } else { took.max(job.settings.timeout / 4) };
            *lessons.effort.entry(block).or_default() += spent;
        }
    }
}
