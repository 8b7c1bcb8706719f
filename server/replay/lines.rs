//! Which lines a unit can reach, and which of them its runs did.
//!
//! A line counts if a statement's expression starts on it, in a function of the user's that the entry may call.
//! It is reached once a run enters the block that holds its first instruction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;
use object::{Architecture, Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::ReplayError;
use super::build::Executable;
use super::session::Session;
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::source::debug_info::DebugInfo;
use crate::source::graph::Symbol;
use crate::source::translation::{Function, Location};
use crate::source::typed::Node;

const COMPARISONS: [&str; 10] =
    ["cmp1", "cmp2", "cmp4", "cmp8", "const_cmp1", "const_cmp2", "const_cmp4", "const_cmp8", "cmpf", "cmpd"];

/// How far the runs of one unit got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub reached: usize,
    pub reachable: usize,
    pub functions: Vec<FunctionLines>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionLines {
    pub name: String,
    pub file: PathBuf,
    /// The first and the last line of its definition.
    pub extent: (u32, u32),
    pub reached: Vec<u32>,
    pub unreached: Vec<u32>,
}

/// A function's lines, each with the address by which the runtime knows its block.
#[derive(Debug)]
pub struct FunctionBlocks {
    pub name: String,
    pub file: PathBuf,
    extent: (u32, u32),
    pub lines: Vec<(u32, u64)>,
    /// The address of each comparison, in rising order.
    pub compares: Vec<u64>,
}

/// The blocks of one build's functions. Each is looked up once, for all the units.
#[derive(Debug)]
pub struct BlockIndex {
    executable: Arc<Executable>,
    /// For each call that tells the runtime of a block, where it starts and where it returns to.
    calls: Vec<(u64, u64)>,
    /// The same for each call that tells it of a comparison.
    compares: Vec<(u64, u64)>,
    functions: DashMap<Symbol, Arc<FunctionBlocks>>,
}

impl BlockIndex {
    pub fn read(session: &Session) -> Result<Self, ReplayError> {
        let executable = session.executable();
        let elf = std::fs::read(&executable.path)?;
        let [calls, compares] =
            [&["pc"][..], &COMPARISONS].map(|it| coverage_calls(&elf, it).unwrap_or_default());
        Ok(Self { executable, calls, compares, functions: DashMap::new() })
    }

    /// The functions that the unit's entry may call, and the entry itself.
    pub fn reachable(&self, program: &Program, unit: &Unit) -> Result<Vec<Arc<FunctionBlocks>>, ReplayError> {
        let (graph, debug_info) = (&program.graph, self.executable.debug_info()?);
        let reach = graph.reach(graph.find(&unit.function));
        let blocks =
            graph.functions(&reach).filter(|function| !function.is_in_system_header()).map(|function| {
                let find = || Arc::new(self.blocks_of(function, debug_info));
                self.functions.entry(graph.symbol_of(function)).or_insert_with(find).clone()
            });
        Ok(blocks.filter(|function| !function.lines.is_empty()).collect())
    }

    fn blocks_of(&self, function: Function<'_>, debug_info: &DebugInfo) -> FunctionBlocks {
        let (file, extent) = extent_of(function);
        let statements = function.nodes().filter(|node| matches!(node, Node::Stmt(_)));
        let places = statements.flat_map(Node::parts).filter_map(Node::expr);
        let places = places.map(|expr| function.home.locate(expr.range.start));
        let counted: BTreeSet<u32> =
            places.filter(|place| place.file == file).map(|place| place.line).collect();
        let (mut lines, mut compares) = (BTreeMap::new(), Vec::new());
        for code in debug_info.code_of(function.name) {
            let calls = within(&self.calls, &code);
            compares.extend(within(&self.compares, &code).iter().map(|call| call.1));
            for (address, line) in debug_info.lines_in(code, &file).filter(|(_, line)| counted.contains(line))
            {
                // What comes before the first call is the function's prologue.
                let block = calls.get(calls.partition_point(|call| call.0 <= address).saturating_sub(1));
                block.into_iter().for_each(|call| _ = lines.entry(line).or_insert(call.1));
            }
        }
        FunctionBlocks {
            name: function.name.to_owned(),
            file,
            extent,
            lines: lines.into_iter().collect(),
            compares,
        }
    }
}

fn within<'a>(calls: &'a [(u64, u64)], code: &Range<u64>) -> &'a [(u64, u64)] {
    let from = |address: u64| calls.partition_point(|call| call.0 < address);
    &calls[from(code.start)..from(code.end).max(from(code.start))]
}

fn extent_of(function: Function<'_>) -> (PathBuf, (u32, u32)) {
    let start = function.home.locate(function.name_range.start);
    (start.file, (start.line, function.home.locate(function.range.end).line))
}

fn coverage_calls(elf: &[u8], hooks: &[&str]) -> Option<Vec<(u64, u64)>> {
    let file = object::File::parse(elf).ok()?;
    let is_hook =
        |name: &str| name.strip_prefix("__sanitizer_cov_trace_").is_some_and(|it| hooks.contains(&it));
    let callees: Vec<u64> =
        file.symbols().filter(|it| it.name().is_ok_and(is_hook)).map(|it| it.address()).collect();
    let text = file.section_by_name(".text")?;
    let (start, code) = (text.address(), text.data().ok()?);
    let mut calls = Vec::new();
    if file.architecture() == Architecture::Aarch64 {
        for (&word, at) in code.as_chunks().0.iter().zip((start..).step_by(4)) {
            let word = u32::from_le_bytes(word);
            let is_call = word >> 26 == 0b10_0101;
            if is_call && callees.contains(&at.wrapping_add_signed(i64::from((word << 6) as i32 >> 4))) {
                calls.push((at, at + 4));
            }
        }
    } else {
        for offset in memchr::memchr_iter(0xe8, code) {
            let Some(&distance) = code[offset + 1..].first_chunk() else { break };
            let at = start + offset as u64;
            if callees.contains(&(at + 5).wrapping_add_signed(i32::from_le_bytes(distance).into())) {
                calls.push((at, at + 5));
            }
        }
    }
    Some(calls)
}

impl Lines {
    pub fn of(functions: &[Arc<FunctionBlocks>], is_reached: impl Fn(u64) -> bool) -> Self {
        let sort = |function: &Arc<FunctionBlocks>| {
            let lines = |wanted| {
                function.lines.iter().filter(|it| is_reached(it.1) == wanted).map(|it| it.0).collect()
            };
            let (name, file) = (function.name.clone(), function.file.clone());
            FunctionLines {
                name,
                file,
                extent: function.extent,
                reached: lines(true),
                unreached: lines(false),
            }
        };
        Self {
            reached: functions.iter().flat_map(|it| &it.lines).filter(|it| is_reached(it.1)).count(),
            reachable: functions.iter().map(|it| it.lines.len()).sum(),
            functions: functions.iter().map(sort).collect(),
        }
    }

    /// The same for the same code after an edit of comments or of other functions.
    /// The counts still hold for a function that has grown or shrunk, but its lines are no longer known.
    pub fn follow(&mut self, program: &Program) {
        self.functions.retain_mut(|it| {
            let place = Location { file: it.file.clone(), line: it.extent.0, column: 1 };
            let Some((file, (first, last))) = program.function_at(&it.name, &place).map(extent_of) else {
                return false;
            };
            let (old_first, old_last) = std::mem::replace(&mut it.extent, (first, last));
            for line in it.reached.iter_mut().chain(&mut it.unreached) {
                *line = line.wrapping_sub(old_first).wrapping_add(first);
            }
            file == it.file && last.wrapping_sub(first) == old_last.wrapping_sub(old_first)
        });
    }
}

impl std::fmt::Display for Lines {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {}", self.reached, crate::tools::wording::counted(self.reachable, "line"))
    }
}
