//! Reads what a line of the user's code works on: its syntax, and its variables in a stopped run.

use crate::source::debug_info::{DebugInfo, Storage};
use crate::source::translation::{Function, Location};
use crate::source::typed::{Binary, Expr, ExprKind, Initialiser, Node, Stmt, StmtKind, Typed};
use crate::source::types::{NumberClass, Type};

use super::changes::Changes;
use super::exchange::MachineFrame;
use super::session::Memory;
use crate::harness::program::Program;
use crate::harness::scenario::Input;
use crate::harness::sites::spell;
use crate::harness::tape::{Kind, Value};

const MOST_OBSERVED: usize = 8;

/// An expression that starts on a line of the user's.
#[derive(Clone, Copy)]
pub struct OnLine<'a> {
    pub function: Function<'a>,
    pub expr: &'a Expr,
    /// Where its preprocessed line starts.
    pub line_start: usize,
    /// A plain assignment stores to it.
    pub is_assigned: bool,
}

/// Each comes before its parts.
pub fn expressions_on<'a>(program: &'a Program, location: &Location) -> Vec<OnLine<'a>> {
    let mut found = Vec::new();
    for source in program.graph.sources() {
        let lines: Vec<_> = source.lines.ranges_of(&location.file, location.line).collect();
        let is_there = |it: &Function<'_>| {
            lines.iter().any(|line| line.start < it.range.end && it.range.start < line.end)
        };
        for function in source.functions().filter(is_there) {
            let mut assigned = None;
            for expr in function.definition.nodes().filter_map(Node::expr) {
                let is_assigned = assigned.is_some_and(|place| std::ptr::eq(place, expr));
                let line = lines.iter().find(|line| line.contains(&expr.range.start));
                found.extend(line.map(|line| OnLine { function, expr, line_start: line.start, is_assigned }));
                assigned =
                    if let ExprKind::Assign(None, place, _) = &expr.kind { Some(&**place) } else { None };
            }
        }
        if !found.is_empty() {
            break;
        }
    }
    found
}

/// Each comes before its parts.
pub fn statements(function: Function<'_>) -> impl Iterator<Item = &Stmt> {
    function
        .definition
        .nodes()
        .filter_map(|node| if let Node::Stmt(statement) = node { Some(statement) } else { None })
}

/// The variable that takes the result of the one call of `callee` on a line.
pub fn receiver(program: &Program, location: &Location, callee: &str) -> Option<String> {
    let is_call =
        |it: &OnLine<'_>| it.expr.callee().is_some_and(|id| it.function.home.typed[id].name == callee);
    let calls = expressions_on(program, location).into_iter().filter(is_call);
    let OnLine { function, expr: call, .. } = calls
        .min_by_key(|it| (it.expr.range.start - it.line_start + 1).abs_diff(location.column as usize))?;
    let is_it = |value: &Expr| std::ptr::eq(value.unconverted(), call);
    let name = function.nodes().find_map(|node| match node {
        Node::Expr(Expr { kind: ExprKind::Assign(None, place, value), .. }) if is_it(value) => {
            Some(function.home.code_of(&place.range))
        }
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::Declare { variable, value: Some(Initialiser::Value(value)), .. } if is_it(value) => {
                Some(function.home.typed[*variable].name.as_str())
            }
            _ => None,
        },
        Node::Expr(_) => None,
    });
    Some(name.map_or_else(|| format!("{callee}() on line {}", location.line), str::to_owned))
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
        for OnLine { function, expr, is_assigned, .. } in expressions_on(program, location) {
            let (source, of_type) = (function.home, &function.home.typed[expr.of_type]);
            let name = source.code_of(&expr.range);
            if values.len() == MOST_OBSERVED || values.iter().any(|value| value.name == name) {
                continue;
            }
            let is_read = match expr.kind {
                ExprKind::Variable(_) => true,
                ExprKind::Member(..) => {
                    with_elements || !expr.walk().any(|part| matches!(part.kind, ExprKind::Index(..)))
                }
                ExprKind::Index(..) | ExprKind::Deref(_) => with_elements,
                _ => false,
            };
            if !is_read || is_assigned {
                continue;
            }
            let Some(address) = self.address(&source.typed, expr) else { continue };
            let Some(added) = changes.added_to(source, expr) else { continue };
            let value = match of_type.pointee() {
                Some(_) if added != 0 => None,
                Some(_) => {
                    (self.memory.read(address, self.info.pointer_bytes) == Some(0)).then(|| "NULL".to_owned())
                }
                None => self.number(of_type, address, added).map(|value| spell(value, of_type)),
            };
            values.extend(value.map(|value| Input {
                name: name.to_owned(),
                type_name: of_type.declare(""),
                value,
            }));
        }
        values
    }

    /// Where a place is in the stopped run.
    fn address(&self, typed: &Typed, place: &Expr) -> Option<u64> {
        let pointed_to = |pointer: &Expr| match &pointer.kind {
            ExprKind::Decay(array) => self.address(typed, array),
            ExprKind::Load(holder) => self.memory.read(self.address(typed, holder)?, self.info.pointer_bytes),
            _ => None,
        };
        match &place.kind {
            ExprKind::Variable(id) => {
                match self.info.variable_at(&typed[*id].name, self.frame.address)?.storage {
                    Storage::Address(address) => Some(address),
                    Storage::Frame(offset) => Some(self.frame.base.wrapping_add_signed(offset)),
                    Storage::Unknown => None,
                }
            }
            ExprKind::Deref(pointer) => pointed_to(pointer),
            ExprKind::Index(pointer, index) => {
                let size = typed[place.of_type].size(&typed.records, typed.pointer_bytes)?;
                Some(
                    pointed_to(pointer)?
                        .wrapping_add(self.integer(typed, index)?.checked_mul(size.into())? as u64),
                )
            }
            ExprKind::Member(whole, position) => {
                let field = typed.field(whole, *position).filter(|field| field.bits.is_none())?;
                Some(self.address(typed, whole)?.wrapping_add(field.offset))
            }
            _ => None,
        }
    }

    fn integer(&self, typed: &Typed, expr: &Expr) -> Option<i128> {
        let side = |operand| self.integer(typed, operand);
        match &expr.kind {
            ExprKind::Integer(value, _) => Some(*value),
            ExprKind::Convert { operand, is_written: false } => side(operand),
            ExprKind::Binary(Binary::Add, left, right) => side(left)?.checked_add(side(right)?),
            ExprKind::Binary(Binary::Sub, left, right) => side(left)?.checked_sub(side(right)?),
            ExprKind::Load(place) => {
                self.number(&typed[place.of_type], self.address(typed, place)?, 0).map(Value::integer)
            }
            _ => None,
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
