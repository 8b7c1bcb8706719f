//! What the search and the runtime tell each other beyond a batch and its reply. `runtime/steering.h` has the layout.

use std::io;
use std::ops::RangeInclusive;

use super::exchange::{Exchange, STEERING};

pub const MOST_TIES: usize = 8;
const MOST_FEATURES: u64 = 4096;
const MOST_TEXTS: u64 = 256;
const LONGEST_TEXT: usize = 56;
const TEXTS_BYTES: usize = 16 + 2 * LONGEST_TEXT;
const BLOCK_MAP_SIZE: u64 = 1 << 21;

const REALIGNS: u64 = STEERING + 8 * 3;
const TIES: u64 = REALIGNS + 8;
const COUNTS: u64 = TIES + 8 * (1 + MOST_TIES as u64);
const FEATURES: u64 = COUNTS + 8 * 4;
const TEXTS: u64 = FEATURES + 4 * MOST_FEATURES;
const REACHED: u64 = TEXTS + TEXTS_BYTES as u64 * MOST_TEXTS;
pub(super) const END: u64 = REACHED + BLOCK_MAP_SIZE + (1 << 17);

/// The place of the comparison whose call returns to this address, as `slot_of` in the runtime has it.
pub fn place_of(address: u64) -> u32 {
    (address as u32).wrapping_mul(2_654_435_761) >> 15
}

/// What holds for a whole search.
#[derive(Clone, Copy, Debug)]
pub struct Steering {
    /// A run counts as new if it takes a known edge at less cost.
    pub rewards_cheaper: bool,
    /// How many of its latest comparisons each place logs: 1, 2 or 4.
    pub compares_per_place: u64,
    /// The site that chooses the calls before the entry. The runtime invents only a few of them.
    pub calls_site: Option<u32>,
}

/// One thing that a run did and no run before it had, with its slot in the runtime's map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    NewEdge(u32),
    CheaperEdge(u32),
    /// A comparison came closer to equality.
    Closer(u32),
    /// An edge was taken a new number of times.
    NewCount,
}

/// The operands of `strcmp` or one of its kin, cut to a few dozen bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ComparedTexts {
    pub place: u32,
    pub texts: [Vec<u8>; 2],
    pub is_equal: bool,
    /// The second text was looked for in one that starts with the first.
    pub is_search: bool,
}

/// Which blocks in a range of addresses any run of a session has entered.
pub struct ReachedBlocks {
    first: u64,
    marks: Vec<u8>,
}

impl ReachedBlocks {
    pub fn has(&self, block: u64) -> bool {
        let index = (block / 4).wrapping_sub(self.first) % BLOCK_MAP_SIZE;
        self.marks.get(index as usize).is_some_and(|&mark| mark != 0)
    }
}

impl Exchange {
    pub fn steer(
        &self,
        Steering { rewards_cheaper, compares_per_place, calls_site }: Steering,
    ) -> io::Result<()> {
        self.set(STEERING, &[rewards_cheaper.into(), compares_per_place, calls_site.unwrap_or(0).into()])
    }

    /// Whether the runtime skips or invents bytes where a job has more or fewer than its run draws.
    pub fn set_realigning(&self, realigns: bool) -> io::Result<()> {
        self.set(REALIGNS, &[realigns.into()])
    }

    /// The places of the comparisons that the runtime keeps equal, by mending each job that breaks one.
    pub fn set_ties(&self, places: &[u32]) -> io::Result<()> {
        let places = places.iter().take(MOST_TIES).map(|&place| u64::from(place));
        self.set(TIES, &[places.len() as u64].into_iter().chain(places).collect::<Vec<_>>())
    }

    /// Those of the last run.
    pub fn features(&self) -> io::Result<Vec<Feature>> {
        let count = self.words(COUNTS, 1)?[0].min(MOST_FEATURES);
        let feature = |&[low, middle, high, kind]: &[u8; 4]| {
            let slot = u32::from_le_bytes([low, middle, high, 0]);
            match kind {
                0 => Feature::NewEdge(slot),
                1 => Feature::CheaperEdge(slot),
                2 => Feature::Closer(slot),
                _ => Feature::NewCount,
            }
        };
        Ok(self.bytes(FEATURES, 4 * count)?.as_chunks().0.iter().map(feature).collect())
    }

    pub fn compared_texts(&self) -> io::Result<Vec<ComparedTexts>> {
        let count = self.words(COUNTS + 8, 1)?[0].min(MOST_TEXTS);
        let read = |entry: &[u8; TEXTS_BYTES]| ComparedTexts {
            place: u32::from_le_bytes(entry.as_chunks().0[0]),
            is_equal: entry[4] != 0,
            is_search: entry[6] != 0,
            texts: [0, 1].map(|side| {
                entry[16 + side * LONGEST_TEXT..][..LONGEST_TEXT.min(entry[8 + 4 * side].into())].to_vec()
            }),
        };
        Ok(self.bytes(TEXTS, TEXTS_BYTES as u64 * count)?.as_chunks().0.iter().map(read).collect())
    }

    pub fn reached_blocks(&self, addresses: RangeInclusive<u64>) -> io::Result<ReachedBlocks> {
        let first = addresses.start() / 4 % BLOCK_MAP_SIZE;
        let count = (addresses.end() / 4 + 1).saturating_sub(addresses.start() / 4);
        let (first, count) =
            if first + count > BLOCK_MAP_SIZE { (0, BLOCK_MAP_SIZE) } else { (first, count) };
        Ok(ReachedBlocks { first, marks: self.bytes(REACHED + first, count)? })
    }
}
