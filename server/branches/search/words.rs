//! The values that a unit's own text suggests.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::bytes::skewed;
use crate::harness::program::Program;
use crate::harness::tape::{Kind, Value};
use crate::harness::unit::Unit;
use crate::replay::MOST_WORDS;

/// What parsers of numbers and text trip on, whatever their own literals are.
const USUAL_STRINGS: [&str; 12] = [
    " ",
    "\n",
    "-",
    "-1",
    "0",
    "1",
    "2147483647",
    "-2147483648",
    "4294967296",
    "99999999999999999999",
    "1.5",
    "%s",
];

const MOST_LEARNT: usize = 256;

pub struct Words {
    pub numbers: Vec<Value>,
    strings: Vec<Vec<u8>>,
    /// The numbers that fit a byte.
    bytes: Vec<u8>,
    /// What the code has compared its input with.
    learnt: Vec<Vec<u8>>,
}

impl Words {
    pub fn of(program: &Program, unit: &Unit) -> Self {
        let mut literals = program.constants(unit);
        literals.floats.truncate(MOST_WORDS / 4);
        literals.integers.truncate(MOST_WORDS / 2);
        let integers = literals.integers.iter().map(|&integer| Value::from_integer(Kind::I64, integer));
        let floats = literals.floats.iter().map(|&float| Value::from_float(Kind::F64, float));
        // A minus sign is not always part of its literal.
        let negated = literals
            .integers
            .iter()
            .filter(|&&integer| integer > 1)
            .map(|&integer| Value::from_integer(Kind::I64, -integer));
        let numbers = integers.chain(floats).chain(negated).take(MOST_WORDS).collect();
        let spelled = literals.integers.iter().take(16).map(|integer| integer.to_string().into_bytes());
        let usual = USUAL_STRINGS.iter().map(|text| text.as_bytes().to_vec());
        let scans = program.graph.undefined(&unit.reaches).any(|name| name.ends_with("scanf"));
        let matching =
            literals.strings.iter().filter(|it| scans && it.contains(&b'%')).map(|it| scanned_by(it));
        let strings = matching.chain(literals.strings.iter().cloned()).chain(spelled).chain(usual).collect();
        let bytes =
            literals.integers.iter().filter_map(|&integer| u8::try_from(integer).ok()).chain([0]).collect();
        Self { numbers, strings, bytes, learnt: Vec::new() }
    }

    pub fn learn(&mut self, text: &[u8]) {
        if text.len() > 1 && self.learnt.len() < MOST_LEARNT && self.learnt.iter().all(|known| known != text)
        {
            self.learnt.push(text.to_vec());
        }
    }

    pub fn string(&self, random: &mut fastrand::Rng) -> &[u8] {
        if !self.learnt.is_empty() && random.u8(..4) == 0 {
            return &self.learnt[random.usize(..self.learnt.len())];
        }
        &self.strings[skewed(random, self.strings.len() * 2) % self.strings.len()]
    }

    pub fn byte(&self, random: &mut fastrand::Rng) -> u8 {
        self.bytes[random.usize(..self.bytes.len())]
    }

    pub fn number(&self, random: &mut fastrand::Rng) -> i128 {
        self.numbers.get(random.usize(..self.numbers.len().max(1))).map_or(0, |number| number.integer())
    }
}

/// A text that a format of `scanf` accepts. The C library gives the search no sign of how close an input came.
fn scanned_by(format: &[u8]) -> Vec<u8> {
    static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s-u)%\*?(\d*)[hlLqjztm]*(?:\[(\^?)(.[^\]]*)\]|(.))").expect("the pattern is valid")
    });
    let text = |parts: &Captures<'_>| match (parts.get(3).map(|set| set.as_bytes()), parts.get(4)) {
        (Some(set), _) if parts[2].is_empty() => vec![set[0]],
        (Some(set), _) => b"a0_".iter().copied().filter(|byte| !set.contains(byte)).take(1).collect(),
        (None, letter) => {
            // With a width, the next conversion may follow at once.
            let width =
                str::from_utf8(&parts[1]).ok().and_then(|digits| digits.parse().ok()).filter(|&it| it <= 8);
            match letter.map_or(&[][..], |letter| letter.as_bytes()) {
                b"n" => Vec::new(),
                b"%" => b"%".to_vec(),
                b"s" | b"c" => vec![b'a'; width.unwrap_or(1)],
                _ => vec![b'1'; width.unwrap_or(1)],
            }
        }
    };
    CONVERSION.replace_all(format, text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_gives_a_text_that_it_accepts() {
        assert_eq!(scanned_by(b"%4d%02u-%*lf%% %63s%n"), b"111111-1% a");
        assert_eq!(scanned_by(b"[%[^]a]] %[x-z] = \"%[^\"]\""), b"[0] x = \"a\"");
    }
}
