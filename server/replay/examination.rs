//! The file through which we ask the runtime about leaks, unset values and hangs. `struct examination` in
//! `runtime/examination.h` has the layout. Nothing that is read from it is trusted to be in range.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::project::settings::OptionalKind;

const MOST_CALLERS: u64 = 16;
const MOST_SOURCES: u64 = 1 << 16;
const MOST_TRACED: u64 = 1 << 20;

const EVERY_RUN: u64 = 8;
const VARIANT: u64 = 8 * 2;
const REPLY: u64 = 8 * 4;
const CALLERS: u64 = REPLY + 8 * 11;
const TRACE: u64 = CALLERS + 8 * (MOST_CALLERS + 3) + MOST_SOURCES;
const UNSET_VALUES: u64 = 1 << OptionalKind::Uninitialized as u64;
const DEAD_LOCALS: u64 = 8;
const PAST_UNSET_VALUES: u64 = 16;

/// What a replayed run finds in memory that has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// It records its path, and the next three must follow that.
    Plain,
    Zeros,
    HighBytes,
    /// The harness's objects are not zeroed before their constructors.
    UnsetObjects,
    /// As the plain run, but a local is guarded after its function has returned. That is slow.
    DeadFrames,
}

/// How a run parted from the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    AtBranch,
    /// It went on where the plain run stopped.
    PastItsEnd,
    InResult,
}

/// Memory that had no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// By its number in the program's list of them.
    Variable(usize),
    /// By its position in the plan.
    Object(usize),
    Block {
        allocated_at: u64,
        in_entry: bool,
    },
}

/// About the last run.
#[derive(Clone, Debug)]
pub struct Examined {
    pub source_count: u64,
    pub object_count: u64,
    /// The first that was given the variant's fill.
    pub source: Source,
    pub parting: Parting,
    /// How many blocks of the plain run it followed.
    pub followed: u64,
    pub trace_length: u64,
    pub repeats_state: bool,
    pub leaked_bytes: u64,
    pub leaked_in_teardown: bool,
    /// The return addresses of a lost block's allocation, innermost first.
    pub callers: Vec<u64>,
}

#[derive(Debug)]
pub struct Examination {
    file: File,
    kinds: u64,
}

impl Examination {
    pub fn create(folder: &Path, kinds: Option<&[OptionalKind]>) -> io::Result<Self> {
        let file = File::create_new(folder.join("examination"))?;
        file.set_len(TRACE + 4 * MOST_TRACED)?;
        let kinds = kinds.map_or(0, |kinds| kinds.iter().fold(DEAD_LOCALS, |all, &it| all | 1 << it as u64));
        file.write_all_at(&kinds.to_le_bytes(), 0)?;
        Ok(Self { file, kinds })
    }

    pub fn looks_for_unset_values(&self) -> bool {
        self.kinds & UNSET_VALUES != 0
    }

    /// From now on, unset memory holds zeros.
    pub fn go_past_unset_values(&mut self) -> io::Result<()> {
        self.kinds = self.kinds & !UNSET_VALUES | PAST_UNSET_VALUES;
        self.file.write_all_at(&self.kinds.to_le_bytes(), 0)
    }

    /// A search otherwise examines only the runs that do something new, and a sample of the rest.
    pub fn examine_every_run(&self) -> io::Result<()> {
        self.file.write_all_at(&1_u64.to_le_bytes(), EVERY_RUN)
    }

    /// For the next replay. The sources before `first_filled` stay plain.
    pub fn ask(&self, variant: Variant, first_filled: u64) -> io::Result<()> {
        self.file.write_all_at([variant as u64, first_filled].map(u64::to_le_bytes).as_flattened(), VARIANT)
    }

    pub fn reply(&self) -> io::Result<Examined> {
        let mut bytes = [[0; 8]; 11 + MOST_CALLERS as usize];
        self.file.read_exact_at(bytes.as_flattened_mut(), REPLY)?;
        let words = bytes.map(u64::from_le_bytes);
        Ok(Examined {
            source_count: words[0].min(MOST_SOURCES),
            object_count: words[1],
            source: match words[2] >> 62 {
                0 => Source::Block { allocated_at: words[2], in_entry: words[3] != 0 },
                1 => Source::Variable(words[2] as u32 as usize),
                _ => Source::Object(words[2] as u32 as usize),
            },
            parting: match words[4] {
                1 => Parting::AtBranch,
                2 => Parting::PastItsEnd,
                _ => Parting::InResult,
            },
            followed: words[5].min(MOST_TRACED),
            trace_length: words[6].min(MOST_TRACED),
            repeats_state: words[7] != 0,
            leaked_bytes: words[8],
            leaked_in_teardown: words[9] != 0,
            callers: words[11..][..words[10].min(MOST_CALLERS) as usize].to_vec(),
        })
    }

    /// An address in each of the first blocks of the plain run, or of the turn of a loop that hangs.
    pub fn trace(&self, length: u64) -> io::Result<Vec<u64>> {
        let mut bytes = vec![[0; 4]; length.min(MOST_TRACED) as usize];
        self.file.read_exact_at(bytes.as_flattened_mut(), TRACE)?;
        Ok(bytes.into_iter().map(|block| u32::from_le_bytes(block).into()).collect())
    }
}
