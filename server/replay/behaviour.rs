//! Runs one version of a paired program, and reads what `runtime/show.c` wrote down of each run.
//!
//! Checked code can write over that file, so reading stops at the first record that makes no sense.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use super::{Batch, BlockIndex, Ending, Lines, Mode, ReplayError, Replayer, Request, Session};
use crate::harness::program::Program;
use crate::harness::tape::{Draw, Value};
use crate::harness::unit::Unit;
use crate::harness::world::Fact;

const SHOWN_BYTES: u64 = 1 << 18;
const STEP_LIMIT: u64 = 3_000_000;
const LONGEST_RUN: Duration = Duration::from_secs(20);

pub struct Runner {
    session: Session,
    shown: File,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub ending: Ending,
    /// It did something that no earlier run of its runner had.
    pub is_novel: bool,
    pub draws: Vec<Draw>,
    /// What it learnt of the outside world. Only a run in a fresh process has them.
    pub facts: Vec<Fact>,
    pub shown: Shown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shown {
    records: Vec<u8>,
    pub is_cut_short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record<'a> {
    /// The values that follow are from this moment.
    Moment(Moment),
    Output(&'a [u8]),
    Value(&'a str, Seen<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    AfterEarlierCall,
    BeforeEntry,
    AfterEntry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen<'a> {
    Integer(i128),
    Float(f64),
    /// [`UNKNOWN_BYTE`] stands for one that has no value.
    Bytes(&'a [u8]),
    /// Where it points, in words.
    Pointer(&'a str),
}

pub const UNKNOWN_BYTE: u8 = 0xbe;

impl Replayer {
    pub async fn runner(&self, unit: &Unit, deadline: Instant) -> Result<Runner, ReplayError> {
        let session = self.sanitized_session(unit, deadline).await?;
        let shown = File::create_new(session.folder().join("shown"))?;
        shown.set_len(8 + SHOWN_BYTES)?;
        Ok(Runner { session, shown })
    }
}

impl Runner {
    /// The values that it prefers when it invents.
    pub fn set_words(&mut self, words: &[Value]) -> Result<(), ReplayError> {
        Ok(self.session.exchange.set_words(words)?)
    }

    /// `seed` decides the draws past the end of the tape, and 0 gives zeros. `None` if the run had to be killed.
    pub async fn run(&mut self, tape: &[Value], seed: u64, mode: Mode) -> Result<Option<Run>, ReplayError> {
        let request = Request { mode, step_limit: STEP_LIMIT, watch: (0, 0) };
        let batch = Batch::of(tape.iter().copied(), seed);
        self.shown.write_all_at(&[0; 10], 0)?;
        let Some(reply) = self.session.run(request, &batch, LONGEST_RUN).await? else { return Ok(None) };
        let mut used = [0; 8];
        self.shown.read_exact_at(&mut used, 0)?;
        let used = u64::from_le_bytes(used);
        let mut records = vec![0; used.min(SHOWN_BYTES) as usize];
        self.shown.read_exact_at(&mut records, 8)?;
        let exchange = &self.session.exchange;
        Ok(Some(Run {
            ending: reply.ending,
            is_novel: reply.novelty > 0,
            draws: exchange.draws(reply.drawn)?,
            facts: if mode == Mode::Inspect { exchange.facts()? } else { Vec::new() },
            shown: Shown { records, is_cut_short: used > SHOWN_BYTES },
        }))
    }

    /// How far its runs have got.
    pub fn lines(&self, program: &Program, unit: &Unit) -> Result<Lines, ReplayError> {
        let functions = BlockIndex::read(&self.session)?.reachable(program, unit)?;
        let blocks = || functions.iter().flat_map(|function| &function.lines).map(|(_, block)| *block);
        let (Some(first), Some(last)) = (blocks().min(), blocks().max()) else { return Ok(Lines::default()) };
        let reached = self.session.exchange.reached_blocks(first..=last)?;
        Ok(Lines::of(&functions, |block| reached.has(block)))
    }
}

impl Run {
    pub fn has_ended_well(&self) -> bool {
        matches!(self.ending, Ending::Returned | Ending::Quit)
    }

    pub fn tape(&self) -> Vec<Value> {
        self.draws.iter().map(|draw| draw.value).collect()
    }
}

impl Shown {
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut rest = &self.records[..];
        std::iter::from_fn(move || {
            let (path, after) = rest.split_at(memchr::memchr(0, rest)?);
            let ([_, sort, length @ ..], after) = after.split_first_chunk::<6>()?;
            let (bytes, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = after;
            let word = || bytes.try_into().ok();
            let seen = match (sort, bytes) {
                (b'o', _) => return Some(Record::Output(bytes)),
                (b'm', b"e") => return Some(Record::Moment(Moment::AfterEarlierCall)),
                (b'm', b"b") => return Some(Record::Moment(Moment::BeforeEntry)),
                (b'm', b"a") => return Some(Record::Moment(Moment::AfterEntry)),
                (b'i', _) => Seen::Integer(i64::from_le_bytes(word()?).into()),
                (b'u', _) => Seen::Integer(u64::from_le_bytes(word()?).into()),
                (b'f', _) => Seen::Float(f64::from_le_bytes(word()?)),
                (b'b', _) => Seen::Bytes(bytes),
                (b'p', _) => Seen::Pointer(str::from_utf8(bytes).ok()?),
                _ => return None,
            };
            Some(Record::Value(str::from_utf8(path).ok()?, seen))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_records_end_the_reading() {
        let whole = b"\0m\x01\0\0\0aq->n\0i\x08\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff\0o\x02\0\0\0hi";
        let read = |bytes: &[u8]| Shown { records: bytes.to_vec(), is_cut_short: false };
        let expected = [
            Record::Moment(Moment::AfterEntry),
            Record::Value("q->n", Seen::Integer(-1)),
            Record::Output(b"hi"),
        ];
        assert!(read(whole).records().eq(expected));
        crate::fuzz::bytes(&[whole], &[], |bytes| assert!(read(bytes).records().count() <= bytes.len() / 6));
    }
}
