//! Reads what the compiler wrote as DWARF: where variables, functions and lines are.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, Operation, UnitOffset, UnitRef};
use object::{Object, ObjectSection};

use super::translation::Location;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

#[derive(Debug, thiserror::Error)]
pub enum DebugInfoError {
    #[error("the compiler's output is not an ELF file: {0}")]
    Object(#[from] object::Error),
    #[error("the compiler's debug information cannot be read: {0}")]
    Dwarf(#[from] gimli::Error),
}

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Address(u64),
    /// An offset from the canonical frame address.
    Frame(i64),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub storage: Storage,
    /// The code that can see it.
    pub scope: Range<u64>,
}

#[derive(Debug, Default)]
pub struct DebugInfo {
    /// Inner scopes come after outer ones.
    pub variables: Vec<Variable>,
    pub pointer_bytes: u64,
    functions: Vec<(Range<u64>, String)>,
    files: Vec<PathBuf>,
    /// By address: the index of the file, the line and the column. Line 0 ends a stretch of code.
    rows: Vec<(u64, usize, u32, u32)>,
}

impl DebugInfo {
    pub fn read(elf: &[u8]) -> Result<Self, DebugInfoError> {
        let file = object::File::parse(elf)?;
        let sections = gimli::DwarfSections::load(|id| {
            file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data())
        })?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let mut info = Self { pointer_bytes: if file.is_64() { 8 } else { 4 }, ..Self::default() };
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            // clang links its sanitizer in, debug information and all.
            if unit.name.is_some_and(|name| name.ends_with(b".cpp") || name.ends_with(b".S")) {
                continue;
            }
            let mut reader = UnitReader { unit: unit.unit_ref(&dwarf), info: &mut info, frame_offset: None };
            reader.read_lines()?;
            reader.read_scope(unit.header.root_offset(), 0..u64::MAX)?;
        }
        info.rows.sort_by_key(|&(address, _, line, _)| (address, line != 0));
        Ok(info)
    }

    pub fn function_at(&self, address: u64) -> Option<&str> {
        self.functions.iter().find(|(range, _)| range.contains(&address)).map(|(_, name)| name.as_str())
    }

    /// The addresses of each function of this name.
    pub fn code_of(&self, name: &str) -> impl Iterator<Item = Range<u64>> {
        self.functions.iter().filter(move |(_, own)| own == name).map(|(range, _)| range.clone())
    }

    /// Each address in this code at which a line of this file starts or goes on, with that line.
    pub fn lines_in(&self, code: Range<u64>, file: &Path) -> impl Iterator<Item = (u64, u32)> {
        let is_it: Vec<bool> = self.files.iter().map(|known| known == file).collect();
        let rows = self.rows[self.rows.partition_point(|row| row.0 < code.start)..].iter();
        rows.take_while(move |row| row.0 < code.end).filter(move |row| is_it[row.1]).map(|row| (row.0, row.2))
    }

    /// The column is that of the preprocessed line.
    pub fn location_at(&self, address: u64) -> Option<Location> {
        let index = self.rows.partition_point(|row| row.0 <= address).checked_sub(1)?;
        let (_, file, line, column) = self.rows[index];
        (line != 0).then(|| Location { file: self.files[file].clone(), line, column })
    }

    pub fn first_address_of(&self, location: &Location) -> Option<u64> {
        self.rows
            .iter()
            .find(|row| row.2 == location.line && self.files[row.1] == location.file)
            .map(|row| row.0)
    }

    pub fn variable_at(&self, name: &str, address: u64) -> Option<&Variable> {
        let visible = self
            .variables
            .iter()
            .filter(|variable| variable.name == name && variable.scope.contains(&address));
        visible.min_by_key(|variable| variable.scope.end - variable.scope.start)
    }
}

struct UnitReader<'a, 'b> {
    unit: UnitRef<'b, Bytes<'a>>,
    info: &'b mut DebugInfo,
    /// Where the current function's frame base is, from the canonical frame address.
    frame_offset: Option<i64>,
}

impl<'a> UnitReader<'a, '_> {
    fn read_lines(&mut self) -> gimli::Result<()> {
        let Some(program) = self.unit.line_program.clone() else { return Ok(()) };
        let (mut rows, mut known) = (program.rows(), HashMap::new());
        while let Some((header, row)) = rows.next_row()? {
            let Some(file) = row.file(header) else { continue };
            let index = *known.entry(row.file_index()).or_insert_with(|| {
                // Directory 0 is where the compiler ran, which says nothing about the user's files.
                let parts = file
                    .directory(header)
                    .filter(|_| file.directory_index() != 0)
                    .into_iter()
                    .chain([file.path_name()]);
                let parts = parts.filter_map(|part| self.unit.attr_string(part).ok());
                self.info.files.push(parts.map(|part| OsStr::from_bytes(part.slice())).collect());
                self.info.files.len() - 1
            });
            let column = match row.column() {
                gimli::ColumnType::Column(column) => column.get() as u32,
                gimli::ColumnType::LeftEdge => 0,
            };
            match row.line() {
                _ if row.end_sequence() => self.info.rows.push((row.address(), index, 0, 0)),
                Some(line) => self.info.rows.push((row.address(), index, line.get() as u32, column)),
                None => {}
            }
        }
        Ok(())
    }

    fn children(&self, parent: UnitOffset) -> gimli::Result<Vec<Entry<'a>>> {
        let mut tree = self.unit.entries_tree(Some(parent))?;
        let (mut nodes, mut entries) = (tree.root()?.children(), Vec::new());
        while let Some(node) = nodes.next()? {
            entries.push(node.entry().clone());
        }
        Ok(entries)
    }

    fn read_scope(&mut self, parent: UnitOffset, scope: Range<u64>) -> gimli::Result<()> {
        for entry in self.children(parent)? {
            match entry.tag() {
                gimli::DW_TAG_subprogram | gimli::DW_TAG_lexical_block => {
                    let Some(range) = self.unit.die_ranges(&entry)?.next()? else { continue };
                    let mut inner = scope.clone();
                    if entry.attr_value(gimli::DW_AT_low_pc).is_some() {
                        inner = range.begin..range.end;
                    }
                    if entry.tag() == gimli::DW_TAG_subprogram {
                        self.info.functions.push((inner.clone(), self.name(&entry)));
                        self.frame_offset = match self.only_operation(&entry, gimli::DW_AT_frame_base) {
                            Some(Operation::CallFrameCFA) => Some(0),
                            // clang uses the frame pointer, which is under the return address and its saved self.
                            Some(Operation::Register { .. }) => Some(-2 * self.info.pointer_bytes as i64),
                            _ => None,
                        };
                    }
                    self.read_scope(entry.offset(), inner)?;
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    self.read_variable(&entry, &scope)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_variable(&mut self, entry: &Entry<'a>, scope: &Range<u64>) -> gimli::Result<()> {
        if entry.attr_value(gimli::DW_AT_declaration).is_some() {
            return Ok(());
        }
        let storage = match (self.only_operation(entry, gimli::DW_AT_location), self.frame_offset) {
            (Some(Operation::Address { address }), _) => Storage::Address(address),
            (Some(Operation::AddressIndex { index }), _) => Storage::Address(self.unit.address(index)?),
            (Some(Operation::FrameOffset { offset }), Some(base)) => Storage::Frame(base + offset),
            _ => Storage::Unknown,
        };
        let declared = self.referred(entry, gimli::DW_AT_specification).unwrap_or_else(|| entry.clone());
        let variable = Variable { name: self.name(&declared), storage, scope: scope.clone() };
        self.info.variables.push(variable);
        Ok(())
    }

    fn only_operation(&self, entry: &Entry<'a>, attribute: DwAt) -> Option<Operation<Bytes<'a>>> {
        let mut operations = entry.attr_value(attribute)?.exprloc_value()?.operations(self.unit.encoding());
        let first = operations.next().ok()??;
        operations.next().ok()?.is_none().then_some(first)
    }

    fn name(&self, entry: &Entry<'a>) -> String {
        let name = entry.attr_value(gimli::DW_AT_name).and_then(|name| self.unit.attr_string(name).ok());
        name.map_or(String::new(), |name| name.to_string_lossy().into_owned())
    }

    fn referred(&self, entry: &Entry<'a>, attribute: DwAt) -> Option<Entry<'a>> {
        match entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => self.unit.entry(offset).ok(),
            _ => None,
        }
    }
}
