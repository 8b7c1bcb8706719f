//! Reads what a line of the user's code works on: its syntax, and its variables in a stopped run.

use tree_sitter::Node;

use super::changes::Changes;
use super::exchange::MachineFrame;
use super::session::Memory;
use crate::harness::program::Program;
use crate::harness::scenario::Input;
use crate::harness::sites::spell;
use crate::harness::tape::{Kind, Value};
use crate::source::debug_info::{DebugInfo, Storage};
use crate::source::syntax::{self, descendants};
use crate::source::translation::{Location, Translation};
use crate::source::types::{NumberClass, Type};

const MOST_OBSERVED: usize = 8;

/// The nodes that start on a line of the user's, each with where that line starts.
pub fn nodes_on<'a>(program: &'a Program, location: &Location) -> Vec<(&'a Translation, Node<'a>, usize)> {
    let mut found = Vec::new();
    for source in program.translations() {
        for range in source
            .lines
            .ranges_of(&location.file, location.line)
            .filter(|range| !source.code[range.clone()].trim().is_empty())
        {
            let line = &source.code[range.clone()];
            let code =
                range.start + (line.len() - line.trim_start().len())..range.start + line.trim_end().len();
            let on_line = descendants(source.node_at(&code))
                .skip_while(|node| node.start_byte() < range.start)
                .take_while(|node| node.start_byte() < range.end);
            found.extend(on_line.map(|node| (source, node, range.start)));
        }
        if !found.is_empty() {
            break;
        }
    }
    found
}

/// Whether the expression is stored to by a plain assignment.
pub fn is_assigned(node: Node<'_>) -> bool {
    node.parent().is_some_and(|parent| {
        parent.kind() == "assignment_expression"
            && parent.child_by_field_name("left") == Some(node)
            && parent.child_by_field_name("operator").is_some_and(|sign| sign.kind() == "=")
    })
}

/// The variable that takes the result of the one call of `function` on a line.
pub fn receiver(program: &Program, location: &Location, function: &str) -> Option<String> {
    let is_call = |(source, node, _): &(&Translation, Node<'_>, usize)| {
        node.kind() == "call_expression"
            && node.child_by_field_name("function").is_some_and(|callee| source.code_of(callee) == function)
    };
    let calls = nodes_on(program, location).into_iter().filter(is_call);
    let (source, call, _) = calls.min_by_key(|(_, call, line_start)| {
        (call.start_byte() - line_start + 1).abs_diff(location.column as usize)
    })?;
    let owner = std::iter::successors(call.parent(), Node::parent)
        .find(|node| !matches!(node.kind(), "cast_expression" | "parenthesized_expression"))?;
    match owner.kind() {
        "init_declarator" => syntax::declared_name(owner),
        "assignment_expression" => owner.child_by_field_name("left").filter(|left| is_assigned(*left)),
        _ => None,
    }
    .map(|name| source.code_of(name).to_owned())
    .or_else(|| Some(format!("{function}() on line {}", location.line)))
}

pub struct Stopped<'a> {
    pub info: &'a DebugInfo,
    pub memory: &'a Memory,
    pub frame: MachineFrame,
}

impl Stopped<'_> {
    /// The numbers that a line reads. Elements are left out when the fault is in reaching one.
    pub fn values_on(
        &self,
        program: &Program,
        location: &Location,
        with_elements: bool,
        changes: &Changes<'_>,
    ) -> Vec<Input> {
        let mut values: Vec<Input> = Vec::new();
        for (source, node, _) in nodes_on(program, location) {
            let name = source.code_of(node);
            if values.len() == MOST_OBSERVED || values.iter().any(|value| value.name == name) {
                continue;
            }
            let is_read = match node.kind() {
                "identifier" => {
                    node.parent().is_some_and(|parent| parent.child_by_field_name("declarator") != Some(node))
                }
                "field_expression" => with_elements || !source.code_of(node).contains('['),
                "subscript_expression" | "pointer_expression" => with_elements,
                _ => false,
            };
            if !is_read || is_assigned(node) {
                continue;
            }
            let Some((of_type, address)) = self.place(source, node) else { continue };
            let Some(added) = changes.added_to(source, node) else { continue };
            let value = match of_type.pointee() {
                Some(_) if added != 0 => None,
                Some(_) => {
                    (self.memory.read(address, self.info.pointer_bytes) == Some(0)).then(|| "NULL".to_owned())
                }
                None => self.number(&of_type, address, added).map(|value| spell(value, &of_type)),
            };
            values.extend(value.map(|value| Input {
                name: name.to_owned(),
                type_name: of_type.declare(""),
                value,
            }));
        }
        values
    }

    /// The type and address of what an expression names.
    fn place(&self, source: &Translation, node: Node<'_>) -> Option<(Type, u64)> {
        let node = syntax::without_parentheses(node);
        let argument = || self.place(source, node.child_by_field_name("argument")?);
        let first_element = |(of_type, address): (Type, u64)| match of_type.bare() {
            Type::Array(element, _) => Some(((**element).clone(), address)),
            Type::Pointer(pointee) => {
                Some(((**pointee).clone(), self.memory.read(address, self.info.pointer_bytes)?))
            }
            _ => None,
        };
        match (node.kind(), node.child_by_field_name("operator").map(|sign| sign.kind())) {
            ("identifier", _) => {
                let variable = self.info.variable_at(source.code_of(node), self.frame.address)?;
                let address = match variable.storage {
                    Storage::Address(address) => address,
                    Storage::Frame(offset) => self.frame.base.wrapping_add_signed(offset),
                    Storage::Unknown => return None,
                };
                Some((variable.of_type.clone(), address))
            }
            ("pointer_expression", Some("*")) => first_element(argument()?),
            ("subscript_expression", _) => {
                let (element, start) = first_element(argument()?)?;
                let offset = self
                    .integer(source, node.child_by_field_name("index")?)?
                    .checked_mul(element.size(&self.info.records, self.info.pointer_bytes)?.into())?;
                Some((element, start.wrapping_add(offset as u64)))
            }
            ("field_expression", sign) => {
                let (record, start) =
                    if sign == Some("->") { first_element(argument()?)? } else { argument()? };
                let name = source.code_of(node.child_by_field_name("field")?);
                let field = self
                    .info
                    .records
                    .get(&record.record_key()?)?
                    .fields
                    .iter()
                    .find(|field| field.name == name && field.bits.is_none())?;
                Some((field.of_type.clone(), start.wrapping_add(field.offset)))
            }
            _ => None,
        }
    }

    fn integer(&self, source: &Translation, node: Node<'_>) -> Option<i128> {
        let node = syntax::without_parentheses(node);
        let side = |name| self.integer(source, node.child_by_field_name(name)?);
        match (node.kind(), node.child_by_field_name("operator").map(|sign| sign.kind())) {
            ("number_literal", _) => syntax::integer_literal(source.code_of(node)),
            ("binary_expression", Some("+")) => side("left")?.checked_add(side("right")?),
            ("binary_expression", Some("-")) => side("left")?.checked_sub(side("right")?),
            _ => self
                .place(source, node)
                .and_then(|(of_type, address)| self.number(&of_type, address, 0))
                .map(Value::integer),
        }
    }

    /// As it was before `added` was added to it, which only an integer can tell.
    fn number(&self, of_type: &Type, address: u64, added: i64) -> Option<Value> {
        let number = of_type.number().filter(|number| {
            added == 0 || matches!(number.class, NumberClass::Signed | NumberClass::Unsigned)
        })?;
        let (bits, spare) = (self.memory.read(address, number.bytes)?, 64 - 8 * number.bytes.max(1));
        let bits = bits.wrapping_add_signed(-added) << spare >> spare;
        Some(match number.class {
            NumberClass::Float => {
                Value::from_bits(if number.bytes == 4 { Kind::F32 } else { Kind::F64 }, bits)
            }
            NumberClass::Signed => Value::from_bits(Kind::I64, ((bits << spare) as i64 >> spare) as u64),
            _ => Value::from_bits(Kind::U64, bits),
        })
    }
}
