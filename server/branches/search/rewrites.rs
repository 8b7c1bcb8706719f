//! Reads a run's comparisons against the bytes of a buffer: where one operand stands, the other may do better.

use std::collections::HashSet;
use std::ops::Range;

use super::bytes::replace;
use crate::replay::{Compare, ComparedTexts};

const MOST_REWRITES: usize = 192;
const MOST_COMPARES: usize = 160;
/// Of the places at which one operand stands: the last, and some others.
const MOST_PLACES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rewrite {
    range: Range<usize>,
    new: Vec<u8>,
}

impl Rewrite {
    pub fn apply(&self, bytes: &mut Vec<u8>) {
        if self.range.end <= bytes.len() {
            replace(bytes, self.range.clone(), &self.new);
        }
    }
}

/// Those for comparisons that have never come out equal are first.
pub fn rewrites(
    bytes: &[u8],
    compares: &[Compare],
    texts: &[ComparedTexts],
    random: &mut fastrand::Rng,
) -> Vec<Rewrite> {
    let mut places = vec![Vec::new(); 256];
    bytes.iter().enumerate().for_each(|(at, &byte)| places[usize::from(byte)].push(at));
    let mut finder = Finder { bytes, places, random, found: Vec::new() };
    let mut texts: Vec<&ComparedTexts> = texts.iter().filter(|it| !it.is_equal).collect();
    finder.random.shuffle(&mut texts);
    for ComparedTexts { texts: [left, right], is_search, .. } in texts.into_iter().take(MOST_COMPARES / 4) {
        if *is_search {
            finder.swap(left, &[&right[..], left].concat());
        } else {
            finder.swap_texts(left, right);
            finder.swap_texts(right, left);
        }
    }
    let mut compares: Vec<&Compare> =
        compares.iter().filter(|it| it.width != 0 && it.left != it.right).collect();
    finder.random.shuffle(&mut compares);
    let (old, new): (Vec<&Compare>, Vec<&Compare>) =
        compares.into_iter().partition(|compare| compare.was_ever_equal);
    for compare in new.into_iter().take(MOST_COMPARES * 2).chain(old.into_iter().take(MOST_COMPARES)) {
        if finder.found.len() >= MOST_REWRITES {
            break;
        }
        // The compiler puts a constant first.
        finder.swap_numbers(compare.right, compare.left, compare.width);
        if !compare.has_constant {
            finder.swap_numbers(compare.left, compare.right, compare.width);
        }
    }
    let mut seen = HashSet::new();
    finder.found.retain(|rewrite| seen.insert(rewrite.clone()));
    finder.found
}

struct Finder<'a> {
    bytes: &'a [u8],
    /// Where each value of a byte stands.
    places: Vec<Vec<usize>>,
    random: &'a mut fastrand::Rng,
    found: Vec<Rewrite>,
}

impl Finder<'_> {
    /// Returns whether `have` stands anywhere. An empty text stands at the end.
    fn swap(&mut self, have: &[u8], want: &[u8]) -> bool {
        let mut places = match have.first() {
            Some(&first) => self.places[usize::from(first)].clone(),
            None => vec![self.bytes.len()],
        };
        if have.len() > 1 {
            places.retain(|&at| self.bytes[at..].starts_with(have));
        }
        let is_there = !places.is_empty();
        for turn in 0..MOST_PLACES.min(places.len()) {
            let at = places.swap_remove(if turn == 0 {
                places.len() - 1
            } else {
                self.random.usize(..places.len())
            });
            self.found.push(Rewrite { range: at..at + have.len(), new: want.to_vec() });
        }
        is_there
    }

    /// The text may have been compared in lower case, or together with what follows the buffer.
    fn swap_texts(&mut self, have: &[u8], want: &[u8]) {
        let before_zero = &have[..memchr::memchr(0, have).unwrap_or(have.len())];
        _ = self.swap(have, want)
            || self.swap(before_zero, want)
            || self.swap(&have.to_ascii_uppercase(), want);
    }

    fn swap_numbers(&mut self, have: u64, want: u64, width: u32) {
        let signed = |bits: u64| (bits << (64 - width)) as i64 >> (64 - width);
        let (have, want) = (signed(have), signed(want));
        let beyond = want.wrapping_add(if want > have { 1 } else { -1 });
        let fits = |number: i64, size: u32| size == 8 || matches!(number >> (8 * size), 0 | -1);
        let size =
            [1, 2, 4, 8].into_iter().find(|&size| fits(have, size) && fits(want, size)).unwrap_or(8) as usize;
        let wanted = if self.random.u8(..4) == 0 { beyond } else { want };
        let (little, big) =
            (|it: i64| it.to_le_bytes()[..size].to_vec(), |it: i64| it.to_be_bytes()[8 - size..].to_vec());
        let is_there = self.swap(&little(have), &little(wanted));
        if size > 1 {
            self.swap(&big(have), &big(wanted));
        } else if have == 0 {
            // It may be the end of a string.
            self.swap(&[], &little(wanted));
        } else if !is_there && (have as u8).is_ascii_alphabetic() {
            self.swap(&[have as u8 ^ 0x20], &little(wanted));
        }
        let has_digit = |digit: i64| !self.places[usize::from(b'0') + digit as usize].is_empty();
        let (is_decimal, is_hex) =
            (has_digit((have % 10).abs()), have >= 0 && (have % 16 > 9 || has_digit(have % 16)));
        if is_decimal && (!is_there || have < 10) {
            let have = have.to_string();
            self.swap(have.as_bytes(), want.to_string().as_bytes());
            self.swap(have.as_bytes(), beyond.to_string().as_bytes());
        }
        if is_hex && !is_there && want >= 0 {
            let digits = (have.max(want) | 1).ilog2() as usize / 8 * 2 + 2;
            let (have, want) = (format!("{have:0digits$x}"), format!("{wanted:0digits$x}"));
            _ = self.swap(have.to_ascii_uppercase().as_bytes(), want.to_ascii_uppercase().as_bytes())
                || self.swap(have.as_bytes(), want.as_bytes());
        }
    }
}

/// A comparison of two computed values that came out equal each time, as that of a checksum or a length field does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tie {
    pub place: u32,
    /// Its value is too large to stand in the buffer by chance.
    pub is_sure: bool,
}

/// `loops` gathers the places that run through several values, over all runs.
pub fn ties(
    bytes: &[u8],
    compares: &[Compare],
    texts: &[ComparedTexts],
    loops: &mut HashSet<u32>,
) -> Vec<Tie> {
    let computed: Vec<&Compare> = compares.iter().filter(|it| !it.has_constant && it.width != 0).collect();
    let holds = |part: &[u8]| memchr::memmem::find(bytes, part).is_some();
    let mut found = Vec::new();
    for compare in computed.iter().filter(|it| it.left == it.right) {
        let (place, value) = (compare.place, compare.left & u64::MAX >> (64 - compare.width));
        let (size, is_sure) = ((value | 1).ilog2() as usize / 8 + 1, value > 255);
        if computed.iter().any(|other| other.place == place && other.left != other.right) {
            loops.insert(place);
        } else if (is_sure || !loops.contains(&place))
            && (holds(&value.to_le_bytes()[..size])
                || holds(&value.to_be_bytes()[8 - size..])
                || holds(format!("{value:02X}").as_bytes())
                || holds(format!("{value:02x}").as_bytes()))
        {
            found.push(Tie { place, is_sure });
        }
    }
    // A keyword is mended like a checksum, and then never changes, so no text is sure.
    let equal = texts.iter().filter(|it| it.is_equal && it.texts[0].len() > 1 && holds(&it.texts[0]));
    found.extend(equal.map(|it| Tie { place: it.place, is_sure: false }));
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(left: u64, right: u64, has_constant: bool) -> Compare {
        Compare { left, right, drawn: 0, width: 32, place: 7, has_constant, was_ever_equal: false }
    }

    fn results(bytes: &[u8], compares: &[Compare], texts: &[ComparedTexts]) -> Vec<Vec<u8>> {
        let all =
            (0..8).flat_map(|seed| rewrites(bytes, compares, texts, &mut fastrand::Rng::with_seed(seed)));
        let result = |rewrite: Rewrite| {
            let mut bytes = bytes.to_vec();
            rewrite.apply(&mut bytes);
            bytes
        };
        all.map(result).collect()
    }

    #[test]
    fn a_number_is_replaced_in_the_form_that_it_has() {
        let wanted = [compare(0x1234, 0x0201, true)];
        for (input, output) in [
            (&b"<\x01\x02>"[..], &b"<\x34\x12>"[..]),
            (b"<\x02\x01>", b"<\x12\x34>"),
            (b"<513>", b"<4660>"),
            (b"<0201>", b"<1234>"),
        ] {
            assert!(results(input, &wanted, &[]).contains(&output.to_vec()), "{input:?}");
        }
    }

    #[test]
    fn a_word_is_replaced_by_the_one_that_it_was_compared_with() {
        let texts = |is_search| ComparedTexts {
            place: 1,
            texts: [b"xy".to_vec(), b"gain".to_vec()],
            is_equal: false,
            is_search,
        };
        assert!(results(b"set xy 1", &[], &[texts(false)]).contains(&b"set gain 1".to_vec()));
        assert_eq!(results(b"set xy 1", &[], &[texts(true)])[0], b"set gainxy 1");
    }

    #[test]
    fn a_checksum_is_a_tie_and_a_magic_number_or_a_loop_is_none() {
        let found = |compares: &[Compare]| ties(b"\x03\x34\x12", compares, &[], &mut HashSet::new());
        assert_eq!(found(&[compare(0x1234, 0x1234, false)]), [Tie { place: 7, is_sure: true }]);
        assert_eq!(found(&[compare(0x1234, 0x1234, true)]), []);
        assert_eq!(found(&[compare(2, 3, false), compare(3, 3, false)]), []);
    }
}
