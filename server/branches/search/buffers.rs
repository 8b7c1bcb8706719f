//! Finds the buffers in a tape, and writes a tape with other contents for one of them.

use std::collections::HashMap;
use std::ops::Range;

use crate::harness::sites::Sites;
use crate::harness::tape::{Draw, Kind, Value};
use crate::replay::{Batch, Encoded};

/// A run of bytes with no length counts as a buffer from this size on.
const SHORTEST_FIXED: usize = 2;

/// Consecutive draws of one site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The draw that says how many there are. Without one, only a buffer that ends the tape may change its size.
    pub length_at: Option<usize>,
    pub elements: Range<usize>,
    /// Any one element.
    pub like: Draw,
    pub sizes: Range<usize>,
}

impl Buffer {
    pub fn holds_bytes(&self) -> bool {
        is_byte(&self.like)
    }

    pub fn bytes(&self, draws: &[Draw]) -> Vec<u8> {
        draws[self.elements.clone()].iter().map(|draw| draw.value.bits as u8).collect()
    }

    pub fn longest(&self) -> usize {
        self.sizes.end - 1
    }

    /// Gives it other elements, cut or padded to a size that it can have.
    pub fn replace(&self, draws: &mut Vec<Draw>, mut elements: Vec<Draw>) {
        elements.resize(elements.len().clamp(self.sizes.start, self.longest()), self.like);
        self.length_at
            .iter()
            .for_each(|&at| draws[at].value.bits = (elements.len() - self.sizes.start) as u64);
        draws.splice(self.elements.clone(), elements);
    }
}

fn is_byte(draw: &Draw) -> bool {
    matches!(draw.value.kind, Kind::I8 | Kind::U8)
}

/// What follows a length.
#[derive(Clone, Copy, Debug)]
struct Layout {
    /// The draws between it and its elements, such as the choice of NULL.
    gap: usize,
    /// How many elements there are when it is 0.
    least: usize,
    like: Draw,
}

/// By the site of each length. They are learnt from runs, since an empty buffer shows nothing of itself.
#[derive(Debug, Default)]
pub struct Layouts(HashMap<u32, Layout>);

impl Layouts {
    pub fn buffers(&mut self, draws: &[Draw], sites: &Sites, longest_stream: usize) -> Vec<Buffer> {
        let run_at = |start: usize| {
            let mut end = start;
            while end < draws.len() && draws[end].site == draws[start].site {
                end += 1;
            }
            start..end
        };
        let (mut found, mut at) = (Vec::new(), 0);
        while at < draws.len() {
            if draws[at].value.kind != Kind::Length {
                let elements = run_at(at);
                at = elements.end;
                if elements.len() >= SHORTEST_FIXED && is_byte(&draws[elements.start]) {
                    let size = elements.len();
                    let sizes =
                        if at == draws.len() { 0..size.max(longest_stream) + 1 } else { size..size + 1 };
                    found.push(Buffer { length_at: None, like: draws[elements.start], elements, sizes });
                }
                continue;
            }
            let (site, length) = (draws[at].site, draws[at].value.bits as usize);
            let gap = draws[at + 1..].iter().take(2).take_while(|it| it.value.kind == Kind::Choice).count();
            let run = run_at(at + 1 + gap);
            if length > 1
                && (length..=length + 1).contains(&run.len())
                && draws[run.start].value.kind != Kind::Length
            {
                self.0.insert(site, Layout { gap, least: run.len() - length, like: draws[run.start] });
            }
            let buffer = self.0.get(&site).and_then(|&Layout { gap, least, like }| {
                let elements = at + 1 + gap..(at + 1 + gap + least).checked_add(length)?;
                let ends = draws.get(elements.clone())?.iter().take(1).chain(draws[elements.clone()].last());
                let is_there = ends.into_iter().all(|draw| draw.site == like.site);
                let sizes = least..least + sites.get(site)?.most as usize + 1;
                is_there.then_some(Buffer { length_at: Some(at), elements, like, sizes })
            });
            at = buffer.as_ref().map_or(at + 1, |buffer| buffer.elements.end);
            found.extend(buffer);
        }
        found
    }
}

/// A tape with a hole where one buffer of bytes was. What is around the hole is encoded once for many jobs.
pub struct Frame<'a> {
    buffer: &'a Buffer,
    before_length: Encoded,
    before: Encoded,
    after: Encoded,
}

impl<'a> Frame<'a> {
    pub fn around(buffer: &'a Buffer, draws: &[Draw]) -> Self {
        let encode = |range: Range<usize>| Encoded::of(draws[range].iter().map(|draw| draw.value));
        Self {
            buffer,
            before_length: encode(0..buffer.length_at.unwrap_or(0)),
            before: encode(buffer.length_at.map_or(0, |at| at + 1)..buffer.elements.start),
            after: encode(buffer.elements.end..draws.len()),
        }
    }

    pub fn push(&self, batch: &mut Batch, mut bytes: Vec<u8>, seed: u64) {
        let Buffer { length_at, like, sizes, .. } = self.buffer;
        bytes.resize(bytes.len().clamp(sizes.start, self.buffer.longest()), 0);
        let length = length_at.map(|_| Value::from_bits(Kind::Length, (bytes.len() - sizes.start) as u64));
        let contents = Encoded::of_bytes(like.value.kind, &bytes);
        batch.push_encoded(
            &[&self.before_length, &Encoded::of(length), &self.before, &contents, &self.after],
            seed,
        );
    }
}
