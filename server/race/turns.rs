//! When each contender of a round starts: once the stage before has made way, or has had its share of the time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::branches::Stage;
use crate::project::settings::Settings;

const LONGEST_SEARCH_SHARE: Duration = Duration::from_millis(400);
/// Induction settles most simple loops in this time, and its proofs say more than a run of every input.
const PROVERS_SHARE: Duration = Duration::from_millis(300);
const LONGEST_BUILT_IN_SHARE: Duration = Duration::from_secs(20);

/// The longest that a stage keeps the next one waiting.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    search: Duration,
    provers: Duration,
    /// Of all the stages before the model, so that a unit which settles at once costs no request.
    built_in: Duration,
}

impl Shares {
    /// With `has_quick_builds_to_make`, the search gets the processor for them and for its first runs, which find
    /// most failures. `spent` is what the unit's earlier rounds took.
    pub fn new(settings: &Settings, has_quick_builds_to_make: bool, spent: Duration) -> Self {
        let timeout = settings.timeout;
        let before_model = timeout.min(settings.model_timeout().unwrap_or(timeout)) / 5;
        Self {
            search: if has_quick_builds_to_make {
                LONGEST_SEARCH_SHARE.min(timeout / 20)
            } else {
                Duration::ZERO
            },
            // Only induction has a program to write out.
            provers: if settings.write_proofs.is_some() { timeout / 2 } else { PROVERS_SHARE },
            built_in: before_model.min(LONGEST_BUILT_IN_SHARE).saturating_sub(spent),
        }
    }
}

#[derive(Debug)]
pub struct Turns {
    shares: Shares,
    began: Instant,
    /// When the search made way, or else when it must.
    searched: Instant,
    /// The contenders that wait or run.
    unfinished: HashMap<usize, Stage>,
    waiting: Vec<(Stage, oneshot::Sender<()>)>,
}

impl Turns {
    pub fn new(shares: Shares, began: Instant) -> Self {
        Self { shares, began, searched: began, unfinished: HashMap::new(), waiting: Vec::new() }
    }

    /// Returns the contender's signal to start.
    pub fn enter(&mut self, contender: usize, stage: Stage) -> oneshot::Receiver<()> {
        let (sender, signal) = oneshot::channel();
        if stage == Stage::Search {
            self.searched = self.began + self.shares.search;
        }
        self.unfinished.insert(contender, stage);
        self.waiting.push((stage, sender));
        signal
    }

    pub fn first_runs_are_done(&mut self, now: Instant) {
        self.searched = self.searched.min(now);
    }

    pub fn has_finished(&mut self, contender: usize, now: Instant) {
        if self.unfinished.remove(&contender) == Some(Stage::Search) {
            self.first_runs_are_done(now);
        }
    }

    /// Starts those whose turn has come. Returns when the next one's will, unless an event brings it sooner.
    pub fn start_due(&mut self, now: Instant) -> Option<Instant> {
        for (stage, signal) in std::mem::take(&mut self.waiting) {
            if self.start_of(stage) <= now {
                // One that the race has dropped does not listen.
                _ = signal.send(());
            } else {
                self.waiting.push((stage, signal));
            }
        }
        self.waiting.iter().map(|(stage, _)| self.start_of(*stage)).min()
    }

    fn start_of(&self, stage: Stage) -> Instant {
        let mut unfinished = self.unfinished.values();
        match stage {
            Stage::Exhaustive if unfinished.any(|other| *other == Stage::Provers) => {
                self.searched + self.shares.provers
            }
            Stage::Model if unfinished.any(|other| *other != Stage::Model) => {
                self.began + self.shares.built_in
            }
            Stage::Provers | Stage::Exhaustive => self.searched,
            Stage::Search | Stage::Model => self.began,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Stage::*;

    const ALL: [Stage; 4] = [Search, Provers, Exhaustive, Model];

    /// The millisecond at which each stage starts, if `event` is called at every one.
    fn starts(stages: &[Stage], event: impl Fn(&mut Turns, u64, Instant)) -> Vec<u64> {
        let settings = Settings { timeout: Duration::from_secs(10), ..Settings::default() };
        let began = Instant::now();
        let mut turns = Turns::new(Shares::new(&settings, true, Duration::ZERO), began);
        let mut signals: Vec<_> =
            stages.iter().enumerate().map(|(at, stage)| turns.enter(at, *stage)).collect();
        let mut starts = vec![u64::MAX; stages.len()];
        for millisecond in 0..3000 {
            let now = began + Duration::from_millis(millisecond);
            event(&mut turns, millisecond, now);
            turns.start_due(now);
            for (signal, start) in signals.iter_mut().zip(&mut starts) {
                if signal.try_recv().is_ok() {
                    *start = millisecond;
                }
            }
        }
        starts
    }

    #[test]
    fn a_stage_waits_no_longer_than_the_share_of_the_one_before() {
        assert_eq!(starts(&ALL, |_, _, _| {}), [0, 400, 700, 2000]);
    }

    #[test]
    fn an_event_starts_the_next_stage_at_once() {
        let starts = starts(&ALL, |turns, millisecond, now| match millisecond {
            90 => turns.first_runs_are_done(now),
            120 => turns.has_finished(1, now),
            130 => turns.has_finished(2, now),
            800 => turns.has_finished(0, now),
            _ => {}
        });
        assert_eq!(starts, [0, 90, 120, 800]);
    }

    #[test]
    fn a_stage_alone_waits_for_nothing() {
        ALL.iter().for_each(|stage| assert_eq!(starts(&[*stage], |_, _, _| {}), [0]));
    }
}
