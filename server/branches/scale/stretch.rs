//! Guesses, from an input that fails a shrunk program, inputs that fail the real one.

use crate::harness::tape::{MOST_VALUES, Tape, Value};
use crate::proof::checker::Drawn;

/// The most draws in one turn of a loop.
const LONGEST_TURN: usize = 6;

/// Where a loop's added turns go, and so which of its turns they copy.
#[derive(Clone, Copy)]
enum Padding {
    End,
    Start,
    Middle,
    Cycle,
}

/// `sizes` pairs each small size with the real one. The likeliest tape comes first.
pub fn tapes(draws: &[Drawn], sizes: &[(u64, u64)]) -> Vec<Tape> {
    let mut tapes = vec![Tape(draws.iter().map(|draw| draw.value).collect())];
    for moves_values in [false, true] {
        for padding in [Padding::End, Padding::Start, Padding::Middle, Padding::Cycle] {
            let tape = stretched(draws, sizes, padding, moves_values);
            if !tapes.contains(&tape) {
                tapes.push(tape);
            }
        }
    }
    tapes
}

fn stretched(mut draws: &[Drawn], sizes: &[(u64, u64)], padding: Padding, moves_values: bool) -> Tape {
    let mut values = Vec::new();
    while let Some(first) = draws.first() {
        let (length, turns) = leading_loop(draws);
        let Some(real_turns) = real_count(turns as u64, sizes).filter(|_| turns > 1) else {
            // A lone value near a size is likely to be a size or an index.
            let real = u64::try_from(first.value.integer()).ok().and_then(|small| real_count(small, sizes));
            let moved =
                real.filter(|_| moves_values).map(|real| Value::from_integer(first.value.kind, real.into()));
            values.push(moved.unwrap_or(first.value));
            draws = &draws[1..];
            continue;
        };
        let real_turns = real_turns.min((MOST_VALUES.saturating_sub(values.len()) / length) as u64) as usize;
        let added = real_turns.saturating_sub(turns);
        for turn in 0..real_turns {
            let copied = match padding {
                Padding::End => turn.min(turns - 1),
                Padding::Start => turn.saturating_sub(added),
                Padding::Middle => turn.min(turns / 2).max(turn.saturating_sub(added)),
                Padding::Cycle => turn % turns,
            };
            values.extend(draws[copied * length..][..length].iter().map(|draw| draw.value));
        }
        draws = &draws[turns * length..];
    }
    values.truncate(MOST_VALUES);
    Tape(values)
}

/// The length of a turn and the number of turns, for the loop that covers the most leading draws.
fn leading_loop(draws: &[Drawn]) -> (usize, usize) {
    let turns = |length: usize| {
        let is_like_first =
            |turn: &&[Drawn]| turn.iter().zip(draws).all(|(a, b)| (a.site, a.line) == (b.site, b.line));
        draws.chunks_exact(length).take_while(is_like_first).count()
    };
    let loops =
        (1..=LONGEST_TURN).rev().map(|length| (length, turns(length))).filter(|&(_, turns)| turns > 1);
    loops.max_by_key(|(length, turns)| length * turns).unwrap_or((1, 1))
}

/// What a count near a small size, its half, a multiple or its square becomes at the real size.
fn real_count(count: u64, sizes: &[(u64, u64)]) -> Option<u64> {
    let scalings = sizes.iter().flat_map(|&(small, real)| {
        let times = |factor: u64| (small.saturating_mul(factor), real.saturating_mul(factor));
        [
            (small, real, 2),
            (small / 2, real / 2, 0),
            (small.saturating_mul(small), real.saturating_mul(real), 0),
        ]
        .into_iter()
        .chain([2, 3, 4].map(|factor| (times(factor).0, times(factor).1, 0)))
    });
    let near = scalings.filter(|&(small, _, slack)| small.abs_diff(count) <= slack);
    let (small, real, _) = near.min_by_key(|&(small, ..)| small.abs_diff(count))?;
    Some(real.saturating_add(count).saturating_sub(small))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::tape::Kind;

    #[test]
    fn each_loop_grows_and_the_draws_between_keep_their_place() {
        let draw = |&(line, number)| Drawn { site: 0, line, value: Value::from_integer(Kind::I32, number) };
        let small = [(1, 3), (2, 10), (3, 20), (2, 11), (3, 21), (2, 12), (3, 22), (2, 13), (3, 23), (4, 99)];
        let tapes = tapes(&small.iter().map(draw).collect::<Vec<_>>(), &[(4, 6)]);
        let numbers: Vec<Vec<i128>> =
            tapes.iter().map(|tape| tape.0.iter().map(|value| value.integer()).collect()).collect();
        assert_eq!(numbers[1], [3, 10, 20, 11, 21, 12, 22, 13, 23, 13, 23, 13, 23, 99]);
        assert!(numbers.contains(&vec![5, 10, 20, 10, 20, 10, 20, 11, 21, 12, 22, 13, 23, 99]));
    }
}
