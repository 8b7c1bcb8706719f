//! Reads what the compiler wrote as DWARF: types, variables, functions and lines.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, Operation, UnitOffset, UnitRef};
use object::{Object, ObjectSection, RelocationKind};

use super::translation::Location;
use super::types::{Field, MOST_PARTS, Number, NumberClass, Qualifier, Record, Records, Signature, Type};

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
    pub of_type: Type,
    pub storage: Storage,
    /// The code that can see it.
    pub scope: Range<u64>,
}

#[derive(Debug, Default)]
pub struct DebugInfo {
    pub records: Records,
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
        let sections = gimli::DwarfSections::load(|id| relocated(&file, id.name()))?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let mut info = Self { pointer_bytes: if file.is_64() { 8 } else { 4 }, ..Self::default() };
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            // clang links its sanitizer in, debug information and all.
            if unit.name.is_some_and(|name| name.ends_with(b".cpp") || name.ends_with(b".S")) {
                continue;
            }
            let mut reader = UnitReader {
                unit: unit.unit_ref(&dwarf),
                info: &mut info,
                frame_offset: None,
                parts_left: 0,
                unread_records: Vec::new(),
            };
            reader.read_lines()?;
            reader.read_scope(unit.header.root_offset(), 0..u64::MAX)?;
            reader.read_fields()?;
        }
        info.rows.sort_by_key(|&(address, _, line, _)| (address, line != 0));
        Ok(info)
    }

    pub fn function_at(&self, address: u64) -> Option<&str> {
        self.functions.iter().find(|(range, _)| range.contains(&address)).map(|(_, name)| name.as_str())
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

/// A section's bytes. In an object file, its offsets into other sections are still relocations.
fn relocated(file: &object::File<'_>, name: &str) -> Result<Vec<u8>, object::Error> {
    let Some(section) = file.section_by_name(name) else { return Ok(Vec::new()) };
    let (mut bytes, mut map) = (section.data()?.to_vec(), object::read::RelocationMap::default());
    // The others place thread-local variables.
    for (offset, relocation) in section.relocations().filter(|(_, it)| it.kind() == RelocationKind::Absolute)
    {
        let size = usize::from(relocation.size() / 8);
        map.add(file, offset, relocation)?;
        if let Some(place) = bytes.get_mut(offset as usize..offset as usize + size) {
            let mut word = [0; 8];
            word[..size].copy_from_slice(place);
            place.copy_from_slice(&map.relocate(offset, u64::from_le_bytes(word)).to_le_bytes()[..size]);
        }
    }
    Ok(bytes)
}

struct UnitReader<'a, 'b> {
    unit: UnitRef<'b, Bytes<'a>>,
    info: &'b mut DebugInfo,
    /// Where the current function's frame base is, from the canonical frame address.
    frame_offset: Option<i64>,
    /// Of the type that is being read.
    parts_left: usize,
    /// Their fields are read last, so that a long chain of structs takes no stack.
    unread_records: Vec<(usize, UnitOffset)>,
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
        let variable = Variable {
            name: self.name(&declared),
            of_type: self.whole_type_of(&declared)?,
            storage,
            scope: scope.clone(),
        };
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

    fn whole_type_of(&mut self, owner: &Entry<'a>) -> gimli::Result<Type> {
        self.parts_left = MOST_PARTS;
        self.type_of(owner)
    }

    fn type_of(&mut self, owner: &Entry<'a>) -> gimli::Result<Type> {
        let Some(entry) = self.referred(owner, gimli::DW_AT_type) else { return Ok(Type::Void) };
        let name = self.name(&entry);
        self.parts_left = self.parts_left.saturating_sub(1);
        Ok(match entry.tag() {
            _ if self.parts_left == 0 => Type::Other(name),
            gimli::DW_TAG_base_type => base_type(&entry, name),
            gimli::DW_TAG_pointer_type => self.type_of(&entry)?.pointer_to(),
            gimli::DW_TAG_typedef => Type::Typedef(name, self.type_of(&entry)?.into()),
            gimli::DW_TAG_const_type => Type::Qualified(Qualifier::Const, self.type_of(&entry)?.into()),
            gimli::DW_TAG_volatile_type => Type::Qualified(Qualifier::Volatile, self.type_of(&entry)?.into()),
            gimli::DW_TAG_atomic_type => Type::Qualified(Qualifier::Atomic, self.type_of(&entry)?.into()),
            gimli::DW_TAG_restrict_type => self.type_of(&entry)?,
            gimli::DW_TAG_enumeration_type => self.enumeration(&entry, &name)?,
            gimli::DW_TAG_structure_type => self.record(&entry, format!("struct {name}")),
            gimli::DW_TAG_union_type => self.record(&entry, format!("union {name}")),
            gimli::DW_TAG_subroutine_type => Type::Function(self.signature(&entry)?.into()),
            gimli::DW_TAG_array_type if entry.attr_value(gimli::DW_AT_GNU_vector).is_none() => {
                let count = |range: &Entry| {
                    number(range, gimli::DW_AT_count)
                        .or(number(range, gimli::DW_AT_upper_bound).map(|last| last.wrapping_add(1)))
                };
                let ranges = self.children(entry.offset())?;
                self.parts_left = self.parts_left.saturating_sub(ranges.len());
                if self.parts_left == 0 {
                    return Ok(Type::Other(name));
                }
                ranges
                    .iter()
                    .rev()
                    .fold(self.type_of(&entry)?, |element, range| Type::Array(element.into(), count(range)))
            }
            _ => Type::Other(name),
        })
    }

    fn enumeration(&mut self, entry: &Entry<'a>, name: &str) -> gimli::Result<Type> {
        let value = |member: &Entry| match member.attr_value(gimli::DW_AT_const_value) {
            Some(AttributeValue::Sdata(value)) => i128::from(value),
            _ => number(member, gimli::DW_AT_const_value).unwrap_or(0).into(),
        };
        let enumerators: Vec<_> =
            self.children(entry.offset())?.iter().map(|member| (self.name(member), value(member))).collect();
        Ok(Type::Number(Number {
            name: if name.is_empty() { "int".into() } else { format!("enum {name}") },
            class: if enumerators.iter().any(|(_, value)| *value < 0) {
                NumberClass::Signed
            } else {
                NumberClass::Unsigned
            },
            bytes: number(entry, gimli::DW_AT_byte_size).unwrap_or(4),
            enumerators,
        }))
    }

    fn record(&mut self, entry: &Entry<'a>, spelling: String) -> Type {
        let key = entry.offset().to_unit_section_offset(&self.unit.header).0;
        self.info.records.entry(key).or_insert_with(|| {
            self.unread_records.push((key, entry.offset()));
            Record {
                is_union: entry.tag() == gimli::DW_TAG_union_type,
                bytes: number(entry, gimli::DW_AT_byte_size),
                fields: Vec::new(),
            }
        });
        Type::Record(key, spelling)
    }

    fn read_fields(&mut self) -> gimli::Result<()> {
        while let Some((key, offset)) = self.unread_records.pop() {
            for member in self.children(offset)?.iter().filter(|member| member.tag() == gimli::DW_TAG_member)
            {
                let field = Field {
                    name: self.name(member),
                    of_type: self.whole_type_of(member)?,
                    offset: number(member, gimli::DW_AT_data_member_location).unwrap_or(0),
                    bits: number(member, gimli::DW_AT_bit_size).map(|width| {
                        let start = number(member, gimli::DW_AT_data_bit_offset).unwrap_or(0);
                        start..start.saturating_add(width)
                    }),
                };
                self.info.records.entry(key).or_default().fields.push(field);
            }
        }
        Ok(())
    }

    fn signature(&mut self, entry: &Entry<'a>) -> gimli::Result<Signature> {
        let mut signature =
            Signature { result: self.type_of(entry)?, parameters: Vec::new(), is_variadic: false };
        for child in self.children(entry.offset())? {
            match child.tag() {
                gimli::DW_TAG_formal_parameter => signature.parameters.push(self.type_of(&child)?),
                gimli::DW_TAG_unspecified_parameters => signature.is_variadic = true,
                _ => {}
            }
        }
        Ok(signature)
    }
}

fn number(entry: &Entry<'_>, attribute: DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value()
}

fn base_type(entry: &Entry<'_>, name: String) -> Type {
    let class = match entry.attr_value(gimli::DW_AT_encoding) {
        Some(AttributeValue::Encoding(gimli::DW_ATE_boolean)) => NumberClass::Bool,
        Some(AttributeValue::Encoding(gimli::DW_ATE_float)) => NumberClass::Float,
        Some(AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char)) => {
            NumberClass::Signed
        }
        Some(AttributeValue::Encoding(gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char)) => {
            NumberClass::Unsigned
        }
        _ => return Type::Other(name),
    };
    // Under C23 it is called `bool`, which the provers do not know.
    let name = if matches!(class, NumberClass::Bool) { "_Bool".into() } else { name };
    // gcc writes `long unsigned int` where people write `unsigned long`.
    let mut words: Vec<&str> = name.split(' ').collect();
    words.sort_by_key(|word| *word != "unsigned");
    if words.iter().any(|word| matches!(*word, "long" | "short")) {
        words.retain(|word| *word != "int");
    }
    let bytes = number(entry, gimli::DW_AT_byte_size).unwrap_or(0);
    Type::Number(Number { name: words.join(" "), class, bytes, enumerators: Vec::new() })
}
