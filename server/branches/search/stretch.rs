//! Makes an input as long, as repetitive or as deeply nested as a size that the code names.

use super::buffers::Buffer;
use super::bytes::skewed;
use super::corpus::stream;
use super::words::Words;
use crate::harness::sites::{Role, Sites};
use crate::harness::tape::{Draw, Kind, Value};

const MOST_DRAWS: usize = 150_000;
const LONGEST_TURN: usize = 4096;

pub struct Stretcher<'a> {
    pub random: &'a mut fastrand::Rng,
    pub words: &'a Words,
    pub sites: &'a Sites,
    pub sizes: &'a [u32],
    /// The site that chooses the calls before the entry, and how many there may be.
    pub calls: Option<(u32, u32)>,
    /// The choice there that calls the entry's own function.
    pub own_call: Option<u64>,
}

impl Stretcher<'_> {
    /// At or next to a size, up to `most`. Some bytes of a long input may go to a header, or grow as they are copied.
    fn target(&mut self, most: usize) -> usize {
        let fitting = &self.sizes[..self.sizes.partition_point(|&size| size as usize <= most)];
        let size = fitting.get(self.random.usize(..=fitting.len())).map_or(most, |&size| size as usize);
        match self.random.u8(..16) {
            0 => size / 2 + 1,
            1 => size.saturating_sub(self.random.usize(..12)),
            2 | 3 => size + self.random.usize(..12),
            _ => (size + self.random.usize(..4)).saturating_sub(2) + usize::from(self.random.bool()),
        }
        .min(most)
    }

    pub fn bytes(&mut self, bytes: &[u8], most: usize) -> Vec<u8> {
        if self.random.u8(..5) == 0 {
            return self.words_that_fit_only_apart(bytes, most);
        }
        let filler = match self.random.u8(..4) {
            0 => self.words.string(self.random).to_vec(),
            1 => vec![self.words.byte(self.random)],
            _ => vec![b"a0"[self.random.usize(..2)]],
        };
        self.elements(bytes, &filler, most)
    }

    /// Grows two or three words to just over half of a size, for code that joins them.
    fn words_that_fit_only_apart(&mut self, bytes: &[u8], most: usize) -> Vec<u8> {
        let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let ends = (0..bytes.len()).filter(|&at| is_letter(at) && !is_letter(at + 1));
        let (count, added) = (self.random.usize(2..=3), self.target(most) / 2 + 2);
        let ends = self.random.choose_multiple(ends, count);
        let copies = |at: usize| vec![bytes[at]; if ends.contains(&at) { 1 + added } else { 1 }];
        (0..bytes.len()).flat_map(copies).collect()
    }

    /// Repeats one piece, or two that may open and close something.
    fn elements<T: Copy>(&mut self, all: &[T], filler: &[T], most: usize) -> Vec<T> {
        let target = self.target(most);
        let size = all.len();
        let at = self.random.usize(..=size);
        let piece = &all[at..size.min(at + 1 + skewed(self.random, 8))];
        let piece = if piece.is_empty() || self.random.u8(..4) == 0 { filler } else { piece };
        if piece.is_empty() {
            return all.to_vec();
        }
        let later = self.random.usize(at..=size);
        let closing = &all[later..size.min(later + 1 + skewed(self.random, 3))];
        let (times, closing) = match self.random.u8(..4) {
            0 => (target.min(most / (piece.len() + closing.len())), closing),
            1 => (target.min(most / piece.len()), &[][..]),
            way => {
                let added = if way == 2 {
                    target.saturating_sub(size)
                } else {
                    target.saturating_sub(skewed(self.random, 16))
                };
                let copies = piece.repeat(added.div_ceil(piece.len()));
                return [&all[..at], &copies[..added], &all[at..]].concat();
            }
        };
        [&all[..at], &piece.repeat(times), &all[at..later], &closing.repeat(times), &all[later..]].concat()
    }

    /// For all but buffers of bytes.
    pub fn tape(&mut self, original: &[Draw], buffers: &[Buffer]) -> Vec<Draw> {
        let mut draws = original.to_vec();
        let is_call = |at: usize| self.calls.is_some_and(|(site, _)| draws[at].site == site);
        if let Some((own, at)) = self.own_call.zip((0..draws.len()).rfind(|&at| is_call(at)))
            && self.random.u8(..4) == 0
        {
            // What the entry has just done once, it may do wrong the next time.
            let mut earlier = draws[at..].to_vec();
            earlier[0].value.bits = own;
            let times = (1 + skewed(self.random, 8)).min(MOST_DRAWS / earlier.len());
            draws.splice(at..at, earlier.repeat(times));
            return draws;
        }
        let starts: Vec<usize> = (0..draws.len().min(LONGEST_TURN))
            .filter(|&at| match draws[at].value.kind {
                Kind::Length => true,
                _ if is_call(at) => draws[at].value.bits != 0,
                _ => self.sites.is_asked_for(draws[at].site),
            })
            .collect();
        let Some(&at) = self.random.choice(&starts) else { return draws };
        if draws[at].value.kind != Kind::Length {
            let most = self.calls.filter(|_| is_call(at)).map_or(MOST_DRAWS, |(_, most)| most as usize);
            self.repeat_turns(&mut draws, at, most);
        } else if let Some(buffer) = buffers.iter().find(|buffer| buffer.length_at == Some(at)) {
            let elements =
                self.elements(&original[buffer.elements.clone()], &[buffer.like], buffer.longest());
            buffer.replace(&mut draws, elements);
        } else {
            // Sizes that are multiplied are too large only together.
            let with_others = self.random.u8(..3) == 0;
            let is_bare = |other: &usize| {
                original[*other].value.kind == Kind::Length
                    && buffers.iter().all(|it| it.length_at != Some(*other))
            };
            for at in starts.iter().copied().filter(|other| *other == at || (with_others && is_bare(other))) {
                let most = self.sites.get(draws[at].site).map_or(0, |site| site.most);
                draws[at].value.bits = self.target(most as usize) as u64;
            }
        }
        draws
    }

    /// Repeats one or two turns of a loop. Their values stay, or count up so that keys differ.
    fn repeat_turns(&mut self, draws: &mut Vec<Draw>, at: usize, most: usize) {
        let turns =
            (at + 1..draws.len()).take(LONGEST_TURN).filter(|&it| stream(&draws[it]) == stream(&draws[at]));
        let turns: Vec<usize> = turns.take(2).collect();
        let count = 1 + usize::from(turns.len() > 1 && self.random.u8(..4) == 0);
        let end = turns.get(count - 1).copied().unwrap_or(draws.len());
        let most = self.sizes.last().map_or(most, |&largest| most.min(2 * largest as usize));
        let times = self.target(most / count).min(MOST_DRAWS / (end - at));
        let mut copies = draws[at..end].repeat(times);
        if self.random.bool() {
            let is_key = |draw: &Draw| matches!(self.sites.role(draw.site), Role::Raw | Role::Byte);
            let keys: Vec<usize> = (0..end - at).filter(|&offset| is_key(&draws[at + offset])).collect();
            let first = self.random.usize(..keys.len().max(1));
            for (turn, copy) in copies.chunks_mut(end - at).enumerate() {
                let mut rest = turn as i128;
                for &offset in keys.iter().skip(first).take(3) {
                    let Value { kind, .. } = copy[offset].value;
                    let (number, is_byte) = (copy[offset].value.integer(), kind.width() == 8);
                    copy[offset].value =
                        Value::from_integer(kind, if is_byte { 97 + rest % 26 } else { number + rest });
                    rest = if is_byte { rest / 26 } else { 0 };
                }
            }
        }
        draws.splice(at..at, copies);
    }
}
