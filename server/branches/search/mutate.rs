//! Changes a tape in ways that keep it meaningful: values by their type, and buffers with their lengths.

use super::bytes::skewed;
use super::corpus::{Corpus, Entry, stream};
use super::words::Words;
use crate::harness::LONGEST;
use crate::harness::sites::{Role, Sites};
use crate::harness::tape::{Draw, Kind, Value};
use crate::replay::Compare;

const MOST_SOLUTIONS: usize = 96;
/// How far back from a comparison its operand is looked for.
const LOOK_BACK: usize = 320;
const NEARBY: usize = 8;
const LONGEST_GROWN: usize = 20_000;

/// Changes of one value that would make a comparison come out the other way.
pub fn solutions(draws: &[Draw], compares: &[Compare]) -> Vec<(usize, Value)> {
    let mut latest_first: Vec<&Compare> = compares.iter().rev().collect();
    latest_first.sort_by_key(|compare| std::cmp::Reverse(compare.drawn));
    let (mut exact, mut guessed) = (Vec::new(), Vec::new());
    for compare in latest_first {
        let end = compare.drawn.min(draws.len());
        for (have, want) in [(compare.left, compare.right), (compare.right, compare.left)] {
            let spare = 64 - if compare.width == 0 { 64 } else { compare.width };
            let signed = |bits: u64| i128::from((bits << spare) as i64 >> spare);
            let holds_it = |&index: &usize| match draws[index].value {
                value if value.kind.is_float() => compare.width == 0 && value.float().to_bits() == have,
                value => compare.width != 0 && value.bits << spare == have << spare,
            };
            for index in (end.saturating_sub(LOOK_BACK)..end).rev().filter(holds_it).take(2) {
                let (kind, toward) = (draws[index].value.kind, signed(want).cmp(&signed(have)) as i128);
                let values = match compare.width {
                    0 => [f64::from_bits(want), f64::from_bits(want) * (1.0 + 1e-6 * toward as f64)]
                        .map(|float| Value::from_float(kind, float)),
                    _ => [signed(want), signed(want) + if toward == 0 { 1 } else { toward }]
                        .map(|integer| Value::from_integer(kind, integer)),
                };
                exact.extend(values.map(|value| (index, value)));
            }
            // The operand may be the last value drawn, with something added.
            if let Some(index) = end.checked_sub(1).filter(|_| compare.width != 0 && have != want) {
                let value = draws[index].value;
                guessed.push((
                    index,
                    Value::from_integer(value.kind, value.integer() + signed(want) - signed(have)),
                ));
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    exact
        .into_iter()
        .chain(guessed)
        .filter(|&(index, value)| draws[index].value != value && seen.insert((index, value)))
        .take(MOST_SOLUTIONS)
        .collect()
}

pub struct Mutator<'a> {
    pub random: &'a mut fastrand::Rng,
    pub words: &'a Words,
    pub corpus: &'a Corpus,
    pub sites: &'a Sites,
}

impl Mutator<'_> {
    /// An entry's first mutants are the solutions of its comparisons. The rest are random.
    pub fn mutant(&mut self, index: usize, attempt: usize) -> Vec<Draw> {
        let entry = &self.corpus.entries[index];
        let mut draws = entry.draws.clone();
        if let Some(&(at, value)) = entry.study.as_ref().and_then(|study| study.solutions.get(attempt)) {
            draws[at].value = value;
            return draws;
        }
        for _ in 0..1 << self.skewed(4) {
            if !draws.is_empty() {
                self.change(entry, &mut draws);
            }
        }
        draws
    }

    fn skewed(&mut self, limit: usize) -> usize {
        skewed(self.random, limit)
    }

    fn change(&mut self, entry: &Entry, draws: &mut Vec<Draw>) {
        let last = draws.len() - 1;
        let at = match self.random.u8(..4) {
            0 => entry.focus.saturating_sub(1 + self.skewed(8)).min(last),
            1 => last.saturating_sub(self.skewed(8)),
            _ => self.random.usize(..=last),
        };
        if let Some(length_at) = self.buffer_around(draws, at).filter(|_| self.random.bool()) {
            return self.change_buffer(draws, length_at, at);
        }
        match self.random.u8(..19) {
            0 | 1 => draws.truncate(at + usize::from(self.random.bool())),
            2 => {
                let (value, chosen, from) =
                    (self.value(draws[at]), stream(&draws[at]), if self.random.bool() { 0 } else { at });
                draws[from..]
                    .iter_mut()
                    .filter(|draw| stream(draw) == chosen)
                    .for_each(|draw| draw.value = value);
            }
            3 => {
                let end = self.later_turn(draws, at);
                draws.drain(at..end);
            }
            4..=6 => self.repeat_turns(draws, at),
            7 => self.splice(draws, at),
            8 | 9 => {
                // Values that must stay equal can only change together.
                let (old, value) = (draws[at].value, self.value(draws[at]));
                let twins = (at.saturating_sub(NEARBY)..draws.len().min(at + NEARBY))
                    .filter(|&index| index != at && draws[index].value == old);
                let twins: Vec<usize> = twins.collect();
                let changed = if self.random.u8(..4) == 0 { twins.len() } else { 1 };
                for index in self.random.choose_multiple(twins, changed).into_iter().chain([at]) {
                    draws[index].value = value;
                }
            }
            10 => {
                let other = self.random.usize(at.saturating_sub(NEARBY)..draws.len().min(at + NEARBY));
                draws[at].value = draws[other].value;
            }
            _ => draws[at].value = self.value(draws[at]),
        }
    }

    /// Where the program next comes back to the draw at `at`, or some time after that.
    fn later_turn(&mut self, draws: &[Draw], at: usize) -> usize {
        let mut turns =
            (at + 1..draws.len()).take(4096).filter(|&index| stream(&draws[index]) == stream(&draws[at]));
        turns.nth(self.skewed(4)).unwrap_or(draws.len())
    }

    /// Repeats some turns of a loop, as they are or with other values that have worked.
    fn repeat_turns(&mut self, draws: &mut Vec<Draw>, at: usize) {
        let end = self.later_turn(draws, at);
        let times = (1 + self.skewed(40)).min(LONGEST_GROWN.saturating_sub(draws.len()) / (end - at));
        let mut copies = draws[at..end].repeat(times);
        let variety = [0.0, 0.3, 1.0][self.random.usize(..3)];
        for copy in copies.iter_mut().filter(|copy| copy.value.kind != Kind::Length) {
            if self.random.f64() < variety {
                copy.value = self.random.choice(self.corpus.pool(copy)).copied().unwrap_or(copy.value);
            }
        }
        draws.splice(at..at, copies);
    }

    /// Goes on as another entry did from the same place in the program.
    fn splice(&mut self, draws: &mut Vec<Draw>, at: usize) {
        let other = &self.corpus.entries[self.random.usize(..self.corpus.entries.len())].draws;
        let start = self.random.usize(..=other.len());
        let from = (start..other.len())
            .chain(0..start)
            .take(4096)
            .find(|&index| stream(&other[index]) == stream(&draws[at]));
        if let Some(from) = from {
            let (end, kept) = if self.random.bool() {
                (other.len(), draws.len())
            } else {
                (self.later_turn(other, from), at)
            };
            draws.splice(at..kept, other[from..end].iter().copied());
        }
    }

    /// The length of the buffer that the draw at `at` belongs to.
    fn buffer_around(&self, draws: &[Draw], at: usize) -> Option<usize> {
        let length_at = (at.saturating_sub(LOOK_BACK)..=at)
            .rev()
            .find(|&index| draws[index].value.kind == Kind::Length)?;
        (at <= length_at + draws[length_at].value.bits as usize + 1).then_some(length_at)
    }

    fn change_buffer(&mut self, draws: &mut Vec<Draw>, length_at: usize, at: usize) {
        // Between a length and its elements there may be the choice of NULL.
        let is_null_choice = |draw: &Draw| {
            draw.value.kind == Kind::Choice
                && self
                    .sites
                    .get(draw.site)
                    .zip(self.sites.get(draws[length_at].site))
                    .is_some_and(|(a, b)| a.name != b.name)
                && draw.site > draws[length_at].site
        };
        let start = length_at + 1 + usize::from(draws.get(length_at + 1).is_some_and(is_null_choice));
        let end = (start + draws[length_at].value.bits as usize).min(draws.len());
        let at = if self.random.u8(..4) == 0 { end } else { at.clamp(start, end) };
        let like = draws.get(at.min(end.saturating_sub(1))).copied().filter(|_| end > start);
        let is_text = like.is_none_or(|draw| self.sites.role(draw.site) == Role::Byte);
        let like = like.unwrap_or(Draw { value: Value::from_bits(Kind::U8, 0), ..draws[length_at] });
        let mut added: Vec<Draw> = match self.random.u8(..6) {
            0 => Vec::new(),
            1 | 2 if is_text => self
                .words
                .string(self.random)
                .iter()
                .map(|&byte| Draw { value: Value::from_bits(like.value.kind, byte.into()), ..like })
                .collect(),
            3 => draws[at..end.min(at + 1 + self.skewed(16))].repeat(1 + self.skewed(8)),
            4 => vec![
                if self.random.bool() { like } else { Draw { value: self.value(like), ..like } };
                1 << self.skewed(9)
            ],
            _ => vec![Draw { value: self.value(like), ..like }],
        };
        let removed = match self.random.u8(..4) {
            _ if added.is_empty() => 1 + self.skewed(16),
            0 => added.len(),
            _ => 0,
        }
        .min(end - at);
        added.truncate(LONGEST.saturating_sub((end - start - removed) as u32) as usize);
        draws[length_at].value.bits = (end - start - removed + added.len()) as u64;
        draws.splice(at..at + removed, added);
    }

    fn value(&mut self, draw: Draw) -> Value {
        let (old, kind) = (draw.value, draw.value.kind);
        let word = self.words.numbers.get(self.skewed(self.words.numbers.len())).copied().unwrap_or(old);
        let known = self.random.choice(self.corpus.pool(&draw)).copied().unwrap_or(old);
        let sign = if self.random.bool() { 1 } else { -1 };
        // Only a stretch makes a length much larger.
        let longest = i128::from(LONGEST).max(old.integer() + 1);
        let integer = |number: i128| {
            Value::from_integer(
                kind,
                if kind == Kind::Length { number.rem_euclid(longest + 1) } else { number },
            )
        };
        match (kind, self.random.u8(..12)) {
            (Kind::Bool, _) => integer(1 - old.integer()),
            (Kind::Choice, _) => integer(self.random.i128(0..64)),
            (_, 0 | 1) => known,
            (Kind::Length, 2) => integer(old.integer() ^ 1 << self.random.u32(..9)),
            (_, 2) => Value::from_bits(kind, old.bits ^ 1 << self.random.u32(..kind.width())),
            (Kind::F32 | Kind::F64, 3) => Value::from_float(kind, word.float() * f64::from(sign)),
            (Kind::F32 | Kind::F64, 4) => Value::from_bits(kind, self.random.u64(..)),
            (Kind::F32 | Kind::F64, 5) => Value::from_float(kind, self.random.f64() * 2.0 - 1.0),
            (Kind::F32 | Kind::F64, _) => Value::from_float(
                kind,
                old.float() * (1.0 + f64::from(sign) * self.random.f64() / f64::from(1 << self.skewed(24))),
            ),
            (_, 3 | 4) => integer(word.integer()),
            (_, 5) => integer(word.integer() + i128::from(sign)),
            (_, 6) => integer(old.integer() + i128::from(sign)),
            (_, 7) => integer(old.integer() + (i128::from(sign) << self.skewed(kind.width() as usize))),
            (_, 8) => integer(self.skewed(12) as i128),
            (Kind::Length, _) => integer(self.skewed(64) as i128),
            (Kind::I8 | Kind::U8, 9) => integer(self.random.i128(32..127)),
            (_, 9) => integer((1 << self.random.u32(..=kind.width())) - self.random.i128(0..2)),
            (_, 10) => integer(self.random.i128(-2..2)),
            _ => Value::from_bits(kind, self.random.u64(..)),
        }
    }
}
