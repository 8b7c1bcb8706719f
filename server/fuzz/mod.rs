//! Feeds a parser damaged copies of samples. Those in `samples/` are what the real tools wrote.
//!
//! Each such test has "damaged" in its name, so `DISPROVE_FUZZ_CASES=50000 cargo test --lib damaged` is a long run.

use std::fmt;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// What tends to break a parser of any format.
const AWKWARD: [&str; 16] = [
    "\n",
    "\r\n",
    " ",
    "\0",
    "\"",
    "\\",
    "é",
    "😀",
    "\u{feff}",
    "0",
    "-1",
    "4294967296",
    "18446744073709551615",
    "999999999999999999999999999999999999999999",
    "٣",
    "/*",
];

#[derive(Clone, Debug)]
enum Insertion {
    Bytes(Vec<u8>),
    /// This many bytes from elsewhere in the sample.
    Copy(Index, usize),
    /// The sample ends here.
    End,
}

struct Damaged(Vec<u8>);

impl fmt::Debug for Damaged {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "b\"{}\"", self.0.escape_ascii())
    }
}

fn damage(mut bytes: Vec<u8>, changes: Vec<(Index, usize, Insertion)>) -> Damaged {
    for (place, removed, insertion) in changes {
        let span = |place: Index, length: usize| {
            let start = place.index(bytes.len() + 1);
            start..bytes.len().min(start.saturating_add(length))
        };
        let (range, inserted) = match insertion {
            Insertion::Bytes(inserted) => (span(place, removed), inserted),
            Insertion::Copy(from, length) => (span(place, removed), bytes[span(from, length)].to_vec()),
            Insertion::End => (span(place, usize::MAX), Vec::new()),
        };
        bytes.splice(range, inserted);
    }
    Damaged(bytes)
}

/// Runs `check` on seeded cases, and reports the smallest one that makes it panic.
pub fn for_all<S: Strategy>(strategy: S, check: impl Fn(S::Value)) {
    let cases = std::env::var("DISPROVE_FUZZ_CASES").map_or(300, |cases| cases.parse().expect("a number"));
    let config =
        Config { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(8), ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        check(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// `words` are the format's own, to be put in wrong places.
pub fn bytes(samples: &[impl AsRef<[u8]>], words: &[&str], check: impl Fn(&[u8])) {
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    let words: Vec<Vec<u8>> = words.iter().chain(&AWKWARD).map(|word| word.as_bytes().to_vec()).collect();
    let insertion = prop_oneof![
        4 => prop::collection::vec(any::<u8>(), 0..3).prop_map(Insertion::Bytes),
        8 => select(words).prop_map(Insertion::Bytes),
        4 => (any::<Index>(), 1..80usize).prop_map(|(from, length)| Insertion::Copy(from, length)),
        1 => Just(Insertion::End),
    ];
    let changes =
        prop::collection::vec((any::<Index>(), prop_oneof![0..3usize, 0..40usize], insertion), 1..6);
    let damaged = (select(samples), changes).prop_map(|(sample, changes)| damage(sample, changes));
    for_all(damaged, |Damaged(bytes)| check(&bytes));
}

pub fn text(samples: &[impl AsRef<[u8]>], words: &[&str], check: impl Fn(&str)) {
    bytes(samples, words, |bytes| check(&String::from_utf8_lossy(bytes)));
}
