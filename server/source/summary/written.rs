//! What is written on every path to a point in a function.

use std::collections::BTreeMap;

use crate::source::graph::Symbol;

/// What a parameter points to, or a static variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Root {
    Parameter(usize),
    Static(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bits {
    pub start: u64,
    pub end: u64,
}

impl Bits {
    pub const ALL: Self = Self { start: 0, end: u64::MAX };

    pub fn of_bytes(count: u64) -> Self {
        Self { start: 0, end: count.saturating_mul(8) }
    }

    pub fn after(self, offset: u64) -> Self {
        Self { start: self.start.saturating_add(offset), end: self.end.saturating_add(offset) }
    }

    fn shared_with(self, other: Self) -> Option<Self> {
        Some(Self { start: self.start.max(other.start), end: self.end.min(other.end) })
            .filter(|it| it.start < it.end)
    }
}

/// `None` where no path leads, which is where it starts. No two of a root's ranges touch.
#[derive(Clone, Debug, Default)]
pub(super) struct Written(Option<BTreeMap<Root, Vec<Bits>>>);

impl Written {
    pub fn nothing() -> Self {
        Self(Some(BTreeMap::new()))
    }

    pub fn of(&self, root: Root) -> &[Bits] {
        self.0.as_ref().and_then(|all| all.get(&root)).map_or(&[], Vec::as_slice)
    }

    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.0.iter().flat_map(BTreeMap::keys).copied()
    }

    pub fn covers(&self, root: Root, bits: Bits) -> bool {
        self.0.is_none()
            || self.of(root).iter().any(|known| known.start <= bits.start && bits.end <= known.end)
    }

    pub fn touches(&self, root: Root, bits: Bits) -> bool {
        self.of(root).iter().any(|known| known.shared_with(bits).is_some())
    }

    pub fn add(&mut self, root: Root, mut bits: Bits) {
        let Some(all) = &mut self.0 else { return };
        let ranges = all.entry(root).or_default();
        ranges.retain(|known| {
            let is_apart = known.end < bits.start || bits.end < known.start;
            if !is_apart {
                bits = Bits { start: bits.start.min(known.start), end: bits.end.max(known.end) };
            }
            is_apart
        });
        ranges.insert(ranges.partition_point(|known| *known < bits), bits);
    }

    /// Where another path comes in.
    pub fn join(&mut self, other: Self) {
        let (Some(own), true) = (&mut self.0, other.0.is_some()) else {
            self.0 = self.0.take().or(other.0);
            return;
        };
        own.retain(|root, ranges| {
            let theirs = other.of(*root);
            if ranges != theirs {
                *ranges = ranges
                    .iter()
                    .flat_map(|one| theirs.iter().filter_map(|it| it.shared_with(*one)))
                    .collect();
            }
            !ranges.is_empty()
        });
    }
}
