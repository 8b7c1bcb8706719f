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
