//! Shares the search's time between its tactics, by what each has lately found.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tactic {
    /// Fresh runs, and changes anywhere in a tape.
    Values,
    /// Changes to one buffer of bytes.
    Bytes,
    /// Inputs of the sizes that the code names.
    Stretch,
    /// Contents from the project and from other units.
    Samples,
}

/// In seconds. What a tactic found this long ago counts about a third.
const MEMORY: f64 = 1.0;

#[derive(Debug, Default)]
pub struct Shares {
    /// The time of each, weighed by its share when it was spent.
    charged: [f64; 4],
    finds: [f64; 4],
    pub is_out_of_lines: bool,
}

impl Shares {
    /// One that was not open has saved nothing up.
    pub fn next(&mut self, is_open: impl Fn(Tactic) -> bool) -> Tactic {
        use Tactic::*;
        let mut next = Values;
        for tactic in [Bytes, Stretch, Samples] {
            if !is_open(tactic) {
                self.charged[tactic as usize] = self.charged[Values as usize];
            } else if self.charged[tactic as usize] < self.charged[next as usize] {
                next = tactic;
            }
        }
        next
    }

    pub fn record(&mut self, tactic: Tactic, time: Duration, finds: usize) {
        let base = match tactic {
            Tactic::Values => 1.0,
            Tactic::Bytes => 2.0,
            Tactic::Stretch if self.is_out_of_lines => 1.5,
            Tactic::Stretch => 0.35,
            Tactic::Samples => 3.0,
        };
        let part = self.finds[tactic as usize] / (self.finds.iter().sum::<f64>() + 1.0);
        self.charged[tactic as usize] += time.as_secs_f64() / (base * (1.0 + 2.0 * part));
        self.finds = self.finds.map(|old| old * (-time.as_secs_f64() / MEMORY).exp());
        self.finds[tactic as usize] += finds as f64;
    }
}
