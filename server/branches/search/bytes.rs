//! Random changes to the bytes of one buffer.

use std::ops::Range;
use std::sync::Arc;

use super::rewrites::Rewrite;
use super::words::Words;
use crate::harness::LONGEST;

/// Below `limit`, and mostly small.
pub fn skewed(random: &mut fastrand::Rng, limit: usize) -> usize {
    let limit = random.usize(..limit.max(1));
    random.usize(..=limit)
}

/// Some whole lines of a text, or any part of other data, of at most `most` bytes.
pub fn piece<'a>(random: &mut fastrand::Rng, bytes: &'a [u8], most: usize) -> &'a [u8] {
    let at = random.usize(..=bytes.len());
    let start =
        if random.u8(..4) == 0 { at } else { memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |it| it + 1) };
    let rest = &bytes[start..bytes.len().min(start + 1 + random.usize(..most.max(1)))];
    memchr::memrchr(b'\n', rest).map_or(rest, |last| &rest[..=last])
}

pub struct ByteMutator<'a> {
    pub random: &'a mut fastrand::Rng,
    pub words: &'a Words,
    /// Those of the input that is changed.
    pub rewrites: &'a [Rewrite],
    /// The contents of the same buffer in other inputs, and samples.
    pub others: &'a [Arc<[u8]>],
}

impl ByteMutator<'_> {
    pub fn mutant(&mut self, original: &[u8]) -> Vec<u8> {
        let mut bytes = original.to_vec();
        if !self.rewrites.is_empty() && self.random.u8(..8) == 0 {
            self.rewrites[self.random.usize(..self.rewrites.len())].apply(&mut bytes);
        }
        for _ in 0..=skewed(self.random, 5) {
            self.change(&mut bytes);
        }
        // Only a stretch makes an input much longer.
        bytes.truncate((LONGEST as usize).max(original.len() + 64));
        bytes
    }

    fn change(&mut self, bytes: &mut Vec<u8>) {
        let size = bytes.len();
        // A parser mostly stops near the end of an input that has been kept short.
        let at = match self.random.u8(..4) {
            0 => size - skewed(self.random, 4).min(size),
            _ => self.random.usize(..=size),
        };
        let span = at..size.min(at + 1 + skewed(self.random, 16));
        match self.random.u8(..20) {
            0..=2 => replace(bytes, at..size.min(at + 1), &[self.byte()]),
            3 | 4 => bytes.insert(at, self.byte()),
            5 if at < size => bytes[at] ^= 1 << self.random.u8(..8),
            6 if at < size => bytes[at] = bytes[at].wrapping_add_signed(self.random.i8(-4..=4)),
            7 | 8 => replace(bytes, span, &[]),
            9 => {
                let end = if self.random.bool() { size } else { self.random.usize(at..=size) };
                replace(bytes, at..end, &[])
            }
            10 | 11 => {
                let copy = bytes[span].to_vec();
                let to = self.random.usize(..=size);
                self.put(bytes, to, &copy)
            }
            12 => {
                let copies = bytes[span].repeat(1 + skewed(self.random, 8));
                replace(bytes, at..at, &copies)
            }
            13 => {
                let run = vec![self.byte(); 2 + skewed(self.random, 32)];
                self.put(bytes, at, &run)
            }
            14 => self.change_digits(bytes, at),
            15 => {
                let number = self.binary_number(size - at);
                self.put(bytes, at, &number)
            }
            16 | 17 if !self.others.is_empty() => self.cross(bytes, at),
            _ => {
                let word = self.words.string(self.random);
                self.put(bytes, at, word)
            }
        }
    }

    /// Inserts, or writes over what is there.
    fn put(&mut self, bytes: &mut Vec<u8>, at: usize, new: &[u8]) {
        let end = if self.random.bool() { at } else { bytes.len().min(at + new.len()) };
        replace(bytes, at..end, new);
    }

    fn byte(&mut self) -> u8 {
        match self.random.u8(..6) {
            0 => self.random.u8(..),
            1 => self.random.u8(32..127),
            2 => b"\0\x01\x7f\x80\xff 0a\n"[self.random.usize(..9)],
            3 => {
                let word = self.words.string(self.random);
                word.get(self.random.usize(..word.len().max(1))).copied().unwrap_or(0)
            }
            _ => self.words.byte(self.random),
        }
    }

    fn number(&mut self) -> i128 {
        let step = self.random.i128(-1..=1);
        match self.random.u8(..4) {
            0 => (1 << [7, 8, 15, 16, 31, 32, 63, 64][self.random.usize(..8)]) + step,
            1 => skewed(self.random, 40) as i128,
            _ => self.words.number(self.random) + step,
        }
    }

    /// It may be the size of the `rest` of the buffer.
    fn binary_number(&mut self, rest: usize) -> Vec<u8> {
        let size = [1, 2, 2, 4, 4, 8][self.random.usize(..6)];
        let number =
            if self.random.u8(..4) == 0 { rest as i128 - self.random.i128(0..=8) } else { self.number() };
        let mut bytes = number.to_le_bytes()[..size].to_vec();
        if self.random.bool() {
            bytes.reverse();
        }
        bytes
    }

    /// Replaces the next number that is written out, or inserts one.
    fn change_digits(&mut self, bytes: &mut Vec<u8>, at: usize) {
        let start = at + bytes[at..].iter().take(64).position(u8::is_ascii_digit).unwrap_or(0);
        let end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = self.number();
        let text = match self.random.u8(..8) {
            0 => format!("-{number}"),
            1 => format!("{number:04x}"),
            _ => number.to_string(),
        };
        replace(bytes, start..end, text.as_bytes());
    }

    fn cross(&mut self, bytes: &mut Vec<u8>, at: usize) {
        let other = &self.others[self.random.usize(..self.others.len())];
        let from = self.random.usize(..=other.len());
        match self.random.u8(..4) {
            0 => replace(bytes, at..bytes.len(), &other[from..other.len().min(from + 128)]),
            1 => {
                let end = other.len().min(from + 1 + skewed(self.random, 24));
                self.put(bytes, at, &other[from..end])
            }
            _ => {
                let line = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |last| last + 1);
                let at = if self.random.bool() { at } else { line };
                replace(bytes, at..at, piece(self.random, other, 128))
            }
        }
    }
}

pub fn replace(bytes: &mut Vec<u8>, range: Range<usize>, new: &[u8]) {
    *bytes = [&bytes[..range.start], new, &bytes[range.end..]].concat();
}
