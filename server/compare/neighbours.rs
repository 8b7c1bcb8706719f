//! Inputs that lie close to a known one. A slip in a bound shows on one side of it only.

use crate::harness::tape::{Kind, Value};

/// Of the values at each end of a tape.
const NUDGED: usize = 12;

/// Each early or late value one up and one down, and the tape without each of them.
pub fn adjacent(tape: &[Value]) -> impl Iterator<Item = Vec<Value>> {
    let positions = (0..tape.len()).filter(|at| *at < NUDGED || at + NUDGED >= tape.len());
    positions.flat_map(move |at| {
        let without = |count: usize| [&tape[..at], &tape[(at + count).min(tape.len())..]].concat();
        [nudged(tape, at, -1), nudged(tape, at, 1), without(1), without(2)]
    })
}

/// The tape with each of the code's constants as its last value. An edit of a bound changes what is done with that one.
pub fn ending_in(tape: &[Value], words: &[Value]) -> Vec<Vec<Value>> {
    let Some((last, rest)) = tape.split_last().filter(|(last, _)| !last.kind.is_float()) else {
        return Vec::new();
    };
    let with = |word: &Value| [rest, &[Value::from_integer(last.kind, word.integer())]].concat();
    words.iter().take(4 * NUDGED).map(with).collect()
}

/// A length takes its last element with it, as far as that is a single value.
fn nudged(tape: &[Value], at: usize, step: i128) -> Vec<Value> {
    let (mut tape, value) = (tape.to_vec(), tape[at]);
    let last = at + value.bits.min(tape.len() as u64) as usize;
    tape[at] = match value.kind {
        Kind::F32 | Kind::F64 => Value::from_float(value.kind, value.float() + step as f64),
        kind => Value::from_integer(kind, value.integer() + step),
    };
    match tape.get(last).copied().filter(|_| value.kind == Kind::Length && last > at) {
        Some(_) if step < 0 => _ = tape.remove(last),
        Some(element) => tape.insert(last, element),
        None => {}
    }
    tape
}

/// One of the tape's buffers, with its end replaced by the end of one of `other`'s. A change of grammar shows
/// only where two constructs meet, and no new line marks that.
pub fn spliced(tape: &[Value], other: &[Value], random: &mut fastrand::Rng) -> Option<Vec<Value>> {
    let mut buffer = |tape: &[Value]| {
        let elements = |at: usize| {
            let end =
                (at + 1).checked_add(tape[at].bits as usize).filter(|_| tape[at].kind == Kind::Length)?;
            let (first, rest) = tape.get(at + 1..end)?.split_first()?;
            rest.iter().all(|it| it.kind == first.kind).then_some(at + 1..end)
        };
        random.choice((0..tape.len()).filter_map(elements).collect::<Vec<_>>())
    };
    let (own, theirs) = (buffer(tape)?, buffer(other)?);
    let kept = if random.bool() { own.end } else { random.usize(own.clone()) };
    let added = &other[if random.bool() { theirs.start } else { random.usize(theirs.clone()) }..theirs.end];
    let length = Value::from_bits(Kind::Length, (kept - own.start + added.len()) as u64);
    (added[0].kind == tape[own.start].kind).then(|| {
        [&tape[..own.start - 1], &[length], &tape[own.start..kept], added, &tape[own.end..]].concat()
    })
}

/// With the seed for what is drawn past its end.
pub fn random(tape: &[Value], words: &[Value], random: &mut fastrand::Rng) -> (Vec<Value>, u64) {
    let seed = random.u64(1..);
    if tape.is_empty() || random.u8(..8) == 0 {
        return (Vec::new(), seed);
    }
    // The entry's own arguments are at the end.
    let from = if random.bool() { 0 } else { tape.len().saturating_sub(NUDGED) };
    let at = random.usize(from..tape.len());
    let (mut changed, kind) = (tape.to_vec(), tape[at].kind);
    let like = |other: Value| match kind.is_float() {
        true => Value::from_float(kind, other.float()),
        false => Value::from_integer(kind, other.integer()),
    };
    match random.u8(..8) {
        0 | 1 => changed.truncate(at),
        2 => return (nudged(tape, at, if random.bool() { 1 } else { -1 }), seed),
        3 => changed[at] = Value::from_bits(kind, tape[at].bits ^ 1 << random.u32(..kind.width())),
        4 => changed[at] = like(tape[random.usize(..tape.len())]),
        _ => {
            changed[at] = random.choice(words).map_or(Value::from_bits(kind, 0), |word| like(*word));
            return (nudged(&changed, at, random.i128(-1..=1)), seed);
        }
    }
    (changed, seed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_splice_keeps_its_length_right_and_the_values_around_it() {
        let tape = |text: &str| {
            let bytes = text.bytes().map(|it| Value::from_bits(Kind::U8, it.into()));
            let length = Value::from_bits(Kind::Length, text.len() as u64);
            [length].into_iter().chain(bytes).chain([Value::from_bits(Kind::I32, 7)]).collect::<Vec<_>>()
        };
        let mut random = fastrand::Rng::with_seed(0);
        let all: Vec<_> = (0..99).map(|_| spliced(&tape("ab"), &tape("cd"), &mut random).unwrap()).collect();
        let possible = ["abcd", "abd", "acd", "ad", "cd", "d"].map(tape);
        assert!(all.iter().all(|it| possible.contains(it)) && all.contains(&possible[0]));
    }
}
