//! The file through which we talk to the runtime. `struct exchange` in `runtime/runtime.h` has the layout.
//!
//! Checked code can write over it, so nothing that is read from it is trusted to be in range.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::harness::tape::{Draw, Kind, MOST_VALUES, Value};
use crate::harness::world;

const MOST_FRAMES: u64 = 64;
const MOST_GUESSED: u64 = 128;
const MOST_COMPARES: u64 = 2048;
const MOST_BLOCKS: u64 = 4096;
pub const MOST_WORDS: usize = 1024;
const VALUE_BYTES: u64 = 16;

const REPLY: u64 = 8 * 8;
const FRAMES: u64 = 8 * 32;
const GUESSED: u64 = FRAMES + 16 * MOST_FRAMES;
const TEXT: u64 = GUESSED + 8 * MOST_GUESSED;
const COMPARES: u64 = 16384;
const WORDS: u64 = COMPARES + 32 * MOST_COMPARES;
const BLOCKS: u64 = WORDS + VALUE_BYTES * MOST_WORDS as u64;
const LOG: u64 = BLOCKS + 8 * MOST_BLOCKS + 2 * (1 << 17);
const JOBS: u64 = LOG + VALUE_BYTES * MOST_VALUES as u64;
const JOURNAL: u64 = JOBS + 2 * VALUE_BYTES * MOST_VALUES as u64;
const JOURNAL_BYTES: u64 = 1 << 20;
pub(super) const STEERING: u64 = JOURNAL + 8 + JOURNAL_BYTES;

/// How a run ended, in the runtime's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ending {
    Crashed,
    Returned,
    Quit,
    Refused,
    OutOfSteps,
    Exhausted,
    Watched,
    FailedInSetUp,
    Assertion,
    MemoryFault,
    BadIndex,
    NullPointer,
    ZeroDivisor,
    Overflowed,
    BadShiftCount,
    BadShiftBase,
    Leak,
    /// It parted from the run with the plain fill.
    UnsetValue,
    Hang,
    /// The entry returned the address of a local.
    DeadResult,
    NextField,
}

impl Ending {
    const ALL: [Self; 21] = {
        use Ending::*;
        [
            Crashed,
            Returned,
            Quit,
            Refused,
            OutOfSteps,
            Exhausted,
            Watched,
            FailedInSetUp,
            Assertion,
            MemoryFault,
            BadIndex,
            NullPointer,
            ZeroDivisor,
            Overflowed,
            BadShiftCount,
            BadShiftBase,
            Leak,
            UnsetValue,
            Hang,
            DeadResult,
            NextField,
        ]
    };

    pub fn is_failure(self) -> bool {
        self >= Self::Assertion
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Many runs share a process, and a batch stops at the first that fails or does something new.
    Search,
    /// The same, and the comparisons are logged.
    Compare,
    /// One run in a fresh process, which then waits to have its memory read.
    Inspect,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    /// How many basic blocks a run may take.
    pub step_limit: u64,
    /// Stop at this visit to this block.
    pub watch: (u64, u64),
}

/// Tapes to run, already in the runtime's form.
#[derive(Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    count: u64,
}

impl Batch {
    pub fn of(values: impl IntoIterator<Item = Value>, seed: u64) -> Self {
        let mut batch = Self::default();
        batch.push(values, seed);
        batch
    }

    /// `seed` decides the draws past the end of the tape, and 0 gives zeros.
    pub fn push(&mut self, values: impl IntoIterator<Item = Value>, seed: u64) {
        self.push_encoded(&[&Encoded::of(values)], seed);
    }

    pub fn push_encoded(&mut self, parts: &[&Encoded], seed: u64) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice([[0; 8], seed.to_le_bytes()].as_flattened());
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part.0.as_flattened()));
        self.bytes.truncate(start + VALUE_BYTES as usize * (1 + MOST_VALUES));
        let count = (self.bytes.len() - start) as u64 / VALUE_BYTES - 1;
        self.bytes[start..start + 8].copy_from_slice(&count.to_le_bytes());
        self.count += 1;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// A batch that is not full has room for any one tape.
    pub fn is_full(&self) -> bool {
        self.bytes.len() > 1 << 20
    }
}

/// A part of a tape, in the runtime's form.
pub struct Encoded(Vec<[u8; VALUE_BYTES as usize]>);

impl Encoded {
    pub fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self(values.into_iter().map(encode).collect())
    }

    pub fn of_bytes(kind: Kind, bytes: &[u8]) -> Self {
        let mut values = vec![encode(Value { kind, bits: 0 }); bytes.len()];
        // Every run of a search passes here, and this loop is quick even in a debug build.
        let (mut at, slots) = (0, values.as_mut_slice());
        while at < bytes.len() {
            slots[at][0] = bytes[at];
            at += 1;
        }
        Self(values)
    }
}

fn encode(value: Value) -> [u8; VALUE_BYTES as usize] {
    (u128::from(value.bits) | (value.kind as u128) << 112).to_le_bytes()
}

/// The counts are for the whole batch so far. The rest is about its last job.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub jobs_done: u64,
    /// Runs that ended by returning or by `exit`.
    pub legal_runs: u64,
    /// Runs that met the step limit.
    pub long_runs: u64,
    /// What all its runs so far have cost, in steps.
    pub work: u64,
    pub ending: Ending,
    pub drawn: u64,
    pub steps: u64,
    /// How much it did that no run before it had.
    pub novelty: u64,
    /// How many values it had drawn when it last did something new.
    pub focus: u64,
    /// The last stub that it called.
    pub stub: Option<usize>,
    pub error_number: i32,
    /// Tells one failure from another.
    pub place: u64,
    /// Where a sanitizer's check stands, or zeros.
    pub line: u32,
    pub column: u32,
    /// The index, for [`Ending::BadIndex`].
    pub operand: i64,
    /// To the watched block.
    pub visits: u64,
    compare_count: u64,
    block_count: u64,
    frame_count: u64,
    guessed_count: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Compare {
    pub left: u64,
    pub right: u64,
    /// How many values had been drawn.
    pub drawn: usize,
    /// In bits, or 0 for the bits of doubles.
    pub width: u32,
    pub place: u32,
    /// The left operand is a constant.
    pub has_constant: bool,
    /// In any run so far.
    pub was_ever_equal: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MachineFrame {
    pub address: u64,
    /// The canonical frame address.
    pub base: u64,
}

#[derive(Debug)]
pub struct Exchange {
    file: File,
    word_count: u64,
}

impl Exchange {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::create_new(folder.join("exchange"))?;
        file.set_len(super::steering::END)?;
        Ok(Self { file, word_count: 0 })
    }

    /// The values that the runtime prefers when it invents, likeliest first.
    pub fn set_words(&mut self, words: &[Value]) -> io::Result<()> {
        let bytes: Vec<u8> = words.iter().take(MOST_WORDS).flat_map(|&word| encode(word)).collect();
        self.word_count = bytes.len() as u64 / VALUE_BYTES;
        self.file.write_all_at(&bytes, WORDS)
    }

    pub fn ask(&self, unit: usize, malloc_may_fail: bool, request: Request, batch: &Batch) -> io::Result<()> {
        let mode = match request.mode {
            Mode::Search => 1,
            Mode::Compare => 1 | 2,
            Mode::Inspect => 4,
        } | u64::from(malloc_may_fail) << 3;
        let mut header = [0; 32];
        header[..7].copy_from_slice(&[
            unit as u64,
            batch.count,
            mode,
            request.step_limit,
            self.word_count,
            request.watch.0,
            request.watch.1,
        ]);
        self.file.write_all_at(&batch.bytes, JOBS)?;
        self.file.write_all_at(header.map(u64::to_le_bytes).as_flattened(), 0)
    }

    pub(super) fn set(&self, offset: u64, words: &[u64]) -> io::Result<()> {
        self.file.write_all_at(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), offset)
    }

    pub(super) fn bytes(&self, offset: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count as usize];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    pub(super) fn words(&self, offset: u64, count: u64) -> io::Result<Vec<u64>> {
        Ok(self
            .bytes(offset, 8 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .collect())
    }

    pub fn reply(&self) -> io::Result<Reply> {
        let words = self.words(REPLY, 20)?;
        Ok(Reply {
            jobs_done: words[0],
            legal_runs: words[1],
            long_runs: words[2],
            work: words[3],
            ending: Ending::ALL.get(words[4] as usize).copied().unwrap_or(Ending::Crashed),
            drawn: words[5].min(MOST_VALUES as u64),
            steps: words[6],
            novelty: words[7],
            focus: words[8].min(MOST_VALUES as u64),
            stub: (words[9] as usize).checked_sub(1),
            error_number: words[10] as i32,
            place: words[11],
            line: words[12] as u32,
            column: words[13] as u32,
            operand: words[14] as i64,
            visits: words[15],
            compare_count: words[16].min(MOST_COMPARES),
            block_count: words[17].min(MOST_BLOCKS),
            frame_count: words[18].min(MOST_FRAMES),
            guessed_count: words[19].min(MOST_GUESSED),
        })
    }

    /// The first `count` values that the last run drew.
    pub fn draws(&self, count: u64) -> io::Result<Vec<Draw>> {
        let draw = |&[bits, rest]: &[u64; 2]| {
            let kind = Kind::ALL.get((rest >> 48) as usize).copied().unwrap_or(Kind::U64);
            Draw {
                site: u32::from((rest >> 32) as u16),
                caller: rest as u32,
                value: Value::from_bits(kind, bits),
            }
        };
        Ok(self.words(LOG, 2 * count.min(MOST_VALUES as u64))?.as_chunks().0.iter().map(draw).collect())
    }

    pub fn compares(&self, reply: &Reply) -> io::Result<Vec<Compare>> {
        let compare = |&[left, right, drawn, width]: &[u64; 4]| Compare {
            left,
            right,
            drawn: drawn as usize,
            width: (width & 0xff).min(64) as u32,
            place: (width >> 32) as u32,
            has_constant: width & 1 << 8 != 0,
            was_ever_equal: width & 1 << 9 != 0,
        };
        Ok(self.words(COMPARES, 4 * reply.compare_count)?.as_chunks().0.iter().map(compare).collect())
    }

    /// An address in each block that ran, in the order in which they first did.
    pub fn blocks(&self, reply: &Reply) -> io::Result<Vec<u64>> {
        self.words(BLOCKS, reply.block_count)
    }

    pub fn frames(&self, reply: &Reply) -> io::Result<Vec<MachineFrame>> {
        Ok(self
            .words(FRAMES, 2 * reply.frame_count)?
            .as_chunks()
            .0
            .iter()
            .map(|&[address, base]| MachineFrame { address, base })
            .collect())
    }

    /// Where each block of a guessed size starts.
    /// The address of each block of the harness whose size is a guess, and of each that has a tag, with that tag.
    pub fn noted_blocks(&self, reply: &Reply) -> io::Result<Vec<(u64, Option<usize>)>> {
        let split = |word: u64| (word << 16 >> 16, ((word >> 48) as usize).checked_sub(1));
        Ok(self.words(GUESSED, reply.guessed_count)?.into_iter().map(split).collect())
    }

    /// What the last run learnt of the outside world, if it was inspected.
    pub fn facts(&self) -> io::Result<Vec<world::Fact>> {
        let mut journal = vec![0; self.words(JOURNAL, 1)?[0].min(JOURNAL_BYTES) as usize];
        self.file.read_exact_at(&mut journal, JOURNAL + 8)?;
        Ok(world::facts(&journal))
    }

    /// What the runtime or the sanitizer said of the failure.
    pub fn text(&self) -> io::Result<String> {
        let mut bytes = vec![0; (COMPARES - TEXT) as usize];
        self.file.read_exact_at(&mut bytes, TEXT)?;
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_reply_is_read_within_the_limits() {
        let folder = tempfile::tempdir().unwrap();
        let exchange = Exchange::create(folder.path()).unwrap();
        let reply: [u64; 20] = [3, 2, 0, 90, 9, 2, 30, 1, 2, 0, 0, 0x40_1234, 5, 12, 12, 0, 2, 3, 2, 1];
        crate::fuzz::bytes(&[reply.map(u64::to_le_bytes).as_flattened()], &[], |bytes| {
            for offset in [REPLY, FRAMES, TEXT, COMPARES, LOG] {
                exchange.file.write_all_at(bytes, offset).unwrap();
            }
            let reply = exchange.reply().unwrap();
            assert!(reply.drawn.max(reply.focus) <= MOST_VALUES as u64);
            let draws = exchange.draws(reply.drawn.min(16)).unwrap();
            assert!(
                draws.iter().all(|Draw { value, .. }| *value == Value::from_bits(value.kind, value.bits))
            );
            assert!(exchange.compares(&reply).unwrap().iter().all(|compare| compare.width <= 64));
            assert!(exchange.frames(&reply).unwrap().len() as u64 <= MOST_FRAMES);
            assert!(exchange.blocks(&reply).unwrap().len() as u64 <= MOST_BLOCKS);
            assert!(exchange.noted_blocks(&reply).unwrap().len() as u64 <= MOST_GUESSED);
            assert!(!exchange.text().unwrap().contains('\0'));
        });
    }
}
