//! An object that is hard to make need be made by only one search: units with the same constructors share the way.

use crate::branches::Job;
use crate::harness::tape::{Draw, Tape};

const MOST_OF_A_UNIT: usize = 4;

/// For a run that returned.
pub fn note_complete(job: &Job, draws: &[Draw]) {
    let mut lessons = job.lessons.learnt();
    let tapes = lessons.complete.entry(job.unit_index).or_default();
    tapes.extend((tapes.len() < MOST_OF_A_UNIT).then(|| Tape::of(draws)));
}

/// Seeds a unit that has had no such run with those of its kin.
pub fn borrow_complete(job: &Job) {
    let (lessons, own) = (job.lessons.shared(), job.unit().constructors());
    if own.is_empty() || lessons.complete.contains_key(&job.unit_index) {
        return;
    }
    let of_kin = lessons.complete.iter().filter(|(unit, _)| job.program.units[**unit].constructors() == own);
    of_kin.flat_map(|(_, tapes)| tapes).for_each(|tape| job.seeds.offer(tape.clone()));
}
