//! A tape as the plain bytes that libFuzzer mutates. `replay/runtime/fuzzer.c` reads the same form.
//!
//! A value of one byte comes from the front, and any other from the back, low byte first. So a text stays in one piece.
//! A length may be given by how many bytes it spares of those that are left: its buffer then grows with the input.

use super::tape::{Kind, Value};

const IS_RELATIVE: u64 = 1 << 23;

fn is_at_front(kind: Kind) -> bool {
    matches!(kind, Kind::I8 | Kind::U8)
}

fn size_of(kind: Kind) -> usize {
    match kind {
        Kind::Choice => 2,
        Kind::Length => 3,
        _ => kind.width().div_ceil(8) as usize,
    }
}

pub fn encode(values: &[Value]) -> Vec<u8> {
    let lengths = values.iter().enumerate().filter(|(_, value)| value.kind == Kind::Length);
    let longest = lengths.max_by_key(|(_, value)| value.bits).map(|(at, _)| at);
    let mut left: usize = values.iter().map(|value| size_of(value.kind)).sum();
    let (mut front, mut back) = (Vec::new(), Vec::new());
    for (at, &Value { kind, bits }) in values.iter().enumerate() {
        left -= size_of(kind);
        let spared = (left as u64).checked_sub(bits).filter(|&it| Some(at) == longest && it < IS_RELATIVE);
        let bits = spared.map_or(bits, |spared| IS_RELATIVE | spared);
        let end = if is_at_front(kind) { &mut front } else { &mut back };
        end.extend(&bits.to_le_bytes()[..size_of(kind)]);
    }
    front.extend(back.iter().rev());
    front
}

pub struct Reader<'a>(std::slice::Iter<'a, u8>);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.iter())
    }

    /// Past the end, every byte is zero.
    pub fn read(&mut self, kind: Kind) -> Value {
        let mut bytes = [0; 8];
        for byte in &mut bytes[..size_of(kind)] {
            *byte = *if is_at_front(kind) { self.0.next() } else { self.0.next_back() }.unwrap_or(&0);
        }
        let bits = u64::from_le_bytes(bytes);
        let is_relative = kind == Kind::Length && bits & IS_RELATIVE != 0;
        let bits = if is_relative { (self.0.len() as u64).saturating_sub(bits - IS_RELATIVE) } else { bits };
        Value::from_bits(kind, bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_tape_is_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 0..200 {
            let value = |_| match random.choice(Kind::ALL).unwrap() {
                kind @ (Kind::Choice | Kind::Length) => Value::from_bits(kind, random.u64(..=4 * size)),
                kind => Value::from_bits(kind, random.u64(..)),
            };
            let tape: Vec<Value> = (0..size).map(value).collect();
            let bytes = encode(&tape);
            let mut reader = Reader::new(&bytes);
            assert_eq!(tape.iter().map(|value| reader.read(value.kind)).collect::<Vec<_>>(), tape);
        }
    }

    #[test]
    fn a_byte_that_is_put_into_a_text_makes_it_longer() {
        let tape = [(Kind::Length, 2), (Kind::U8, 0x61), (Kind::U8, 0x62), (Kind::I32, 7)];
        let mut bytes = encode(&tape.map(|(kind, bits)| Value::from_bits(kind, bits)));
        bytes.insert(1, 0x2d);
        let mut reader = Reader::new(&bytes);
        let kinds = [Kind::Length, Kind::U8, Kind::U8, Kind::U8, Kind::I32];
        assert_eq!(kinds.map(|kind| reader.read(kind).bits), [3, 0x61, 0x2d, 0x62, 7]);
    }
}
