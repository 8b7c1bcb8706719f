//! Where firmware talks to its hardware: fixed addresses, and the structs that lay out a device's registers.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, Reach};
use super::translation::{Function, Translation};
use super::typed::{Expr, ExprKind, Node, Origin, Typed};
use super::types::{Qualifier, Records, Type};

/// Smaller constants are cast to pointers as tags, and not to be used as addresses.
const LOWEST_ADDRESS: u64 = 0x20;

/// The address, if this is a constant that the code casts to a pointer to data.
pub fn fixed_address(typed: &Typed, pointer: &Expr) -> Option<u64> {
    let ExprKind::Convert { operand, is_written: true } = &pointer.kind else { return None };
    typed[pointer.of_type].pointee().filter(|to| !to.is_void() && to.signature().is_none())?;
    let address = u64::try_from(operand.constant()?).ok().filter(|address| *address >= LOWEST_ADDRESS)?;
    let is_offset = operand.walk().any(|part| matches!(part.kind, ExprKind::Integer(_, Origin::Layout)));
    (!is_offset).then_some(address)
}

/// The pointer through which a place is reached.
fn pointer_to(place: &Expr) -> Option<&Expr> {
    match &place.path().last()?.kind {
        ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) => Some(pointer),
        _ => None,
    }
}

/// Whether the place is at a fixed address, or is a part of what is.
pub fn is_fixed(typed: &Typed, place: &Expr) -> bool {
    pointer_to(place).is_some_and(|pointer| fixed_address(typed, pointer).is_some())
}

/// A read or a write of a number that may be a register. If it is not fixed, only its address can tell.
pub struct Access<'a> {
    pub place: &'a Expr,
    pub reads: bool,
    pub is_fixed: bool,
}

pub fn accesses(function: Function<'_>) -> impl Iterator<Item = Access<'_>> {
    let typed = &function.home.typed;
    function.definition.nodes().filter_map(Node::expr).filter_map(move |expr| {
        let (place, reads) = match &expr.kind {
            ExprKind::Load(place) | ExprKind::Step { place, .. } => (place, true),
            ExprKind::Assign(operator, place, _) => (place, operator.is_some()),
            _ => return None,
        };
        let (of_type, is_fixed) = (&typed[place.of_type], is_fixed(typed, place));
        of_type.number().filter(|number| number.bytes <= 8)?;
        (is_fixed || (of_type.is(Qualifier::Volatile) && pointer_to(place).is_some())).then_some(Access {
            place,
            reads,
            is_fixed,
        })
    })
}

/// What a program shows of its devices. A struct goes by its spelling, which all the sources share.
#[derive(Debug, Default)]
pub struct Devices {
    is_firmware: bool,
    addresses: BTreeMap<String, BTreeSet<u64>>,
    /// The structs of which the code uses a part that is not volatile.
    ordinary: BTreeSet<String>,
    /// The structs that a variable or another struct holds.
    defined: BTreeSet<String>,
    /// The structs whose addresses the code computes with.
    numbered: BTreeSet<String>,
}

/// The spelling of the struct that it is, or is an array of.
fn record_in(of_type: &Type) -> Option<&String> {
    if let Type::Record(_, spelling) = of_type.innermost().bare() { Some(spelling) } else { None }
}

impl Devices {
    /// A program is firmware if it is built for another machine, or uses a fixed address.
    pub fn of(graph: &Graph, is_foreign: bool) -> Self {
        let has_address = |source: &Translation| {
            source.typed.nodes().filter_map(Node::expr).any(|it| fixed_address(&source.typed, it).is_some())
        };
        let is_firmware = is_foreign || graph.sources().any(has_address);
        let mut devices = Self { is_firmware, ..Self::default() };
        for typed in graph.sources().filter(|_| is_firmware).map(|source| &source.typed) {
            typed.nodes().filter_map(Node::expr).for_each(|expr| devices.note(typed, expr));
            let variables = typed.variable_ids().map(|id| &typed[typed[id].of_type]);
            let fields = typed.records.values().flat_map(|it| &it.fields).map(|field| &field.of_type);
            devices.defined.extend(variables.chain(fields).filter_map(record_in).cloned());
        }
        devices
    }

    fn note(&mut self, typed: &Typed, expr: &Expr) {
        let (of_type, pointee) = (&typed[expr.of_type], |it: &Expr| record_in(typed[it.of_type].pointee()?));
        if let Some((address, record)) = fixed_address(typed, expr).zip(pointee(expr)) {
            self.addresses.entry(record.clone()).or_default().insert(address);
        }
        match &expr.kind {
            ExprKind::Member(whole, _)
                if !of_type.is(Qualifier::Volatile) && record_in(of_type).is_none() =>
            {
                self.ordinary.extend(record_in(&typed[whole.of_type]).cloned());
            }
            ExprKind::Convert { operand, .. } if of_type.number().is_some_and(|number| number.bytes > 1) => {
                self.numbered.extend(pointee(operand).cloned());
            }
            _ => {}
        }
    }

    pub fn is_firmware(&self) -> bool {
        self.is_firmware
    }

    /// Whether any of this code may read or write a register.
    pub fn are_used_by(&self, graph: &Graph, reach: &Reach) -> bool {
        self.is_firmware && graph.functions(reach).any(|function| accesses(function).next().is_some())
    }

    /// If the type lays out a device's registers: where the code knows such a device to be, which may be nowhere.
    pub fn addresses_of(&self, of_type: &Type, records: &Records) -> Option<Vec<u64>> {
        let name = record_in(of_type).filter(|name| self.is_firmware && !self.ordinary.contains(*name))?;
        let is_buffer = |it: &Type| {
            it.is(Qualifier::Volatile) && matches!(it.bare(), Type::Array(element, _) if element.is_byte())
        };
        let may_be_memory = || self.defined.contains(name) || of_type.holds(records, is_buffer);
        let known = self.addresses.get(name);
        (of_type.holds(records, |it| it.is(Qualifier::Volatile))
            && !of_type.holds_pointer(records)
            && (known.is_some() || !may_be_memory()))
        .then(|| known.into_iter().flatten().copied().collect())
    }

    pub fn computes_with_address_of(&self, of_type: &Type) -> bool {
        record_in(of_type).is_some_and(|name| self.numbered.contains(name))
    }
}
