//! How a function uses its integer parameters, followed through its locals and its callees.

use std::collections::HashMap;

use super::Summaries;
use super::callees::Callee;
use crate::source::assertions::guard;
use crate::source::translation::Function;
use crate::source::typed::{Binary, Expr, ExprKind, Node, Stmt, StmtKind, VariableId};
use crate::source::types::{NumberClass, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NumberUse {
    pub sizes_allocation: bool,
    /// It is in a comparison, outside any assert.
    pub compared: bool,
    /// An `if` compares it, so the function does not take it on trust.
    pub guarded: bool,
    /// A loop's condition compares it or counts it down, or it is the size in a call such as `memcpy`.
    pub bounds_loop: bool,
    /// It is multiplied inside an index, as the width of a matrix is.
    pub scales_index: bool,
    /// It is masked with a constant, as a set of flags is.
    pub tested_by_bit: bool,
}

/// A bit for each parameter. C allows 127 of them.
type Parameters = u128;

/// The parameters that an expression depends on, and those of them that play each part.
#[derive(Clone, Copy, Default)]
struct Sources {
    all: Parameters,
    in_value: Parameters,
    multiplied: Parameters,
    counted: Parameters,
}

#[derive(PartialEq, Eq, Hash)]
enum Carrier {
    Variable(VariableId),
    /// The record's key, and the position in it.
    Field(usize, usize),
}

struct Follower<'a, 'b> {
    summaries: &'b Summaries<'a>,
    function: Function<'a>,
    carriers: HashMap<Carrier, Parameters>,
    in_assert: bool,
    found: Vec<NumberUse>,
}

pub(super) fn follow<'a>(summaries: &Summaries<'a>, function: Function<'a>) -> Vec<NumberUse> {
    let typed = function.parameters.iter().zip(function.typed_parameters()).zip(0..Parameters::BITS);
    let is_enum = |of_type: &Type| of_type.number().is_some_and(|number| !number.enumerators.is_empty());
    let counts = typed.filter(|((_, (_, of_type)), _)| of_type.is_count() || is_enum(of_type));
    let carriers =
        counts.map(|((parameter, _), bit)| (Carrier::Variable(parameter.variable), 1 << bit)).collect();
    let found = vec![NumberUse::default(); function.parameters.len()];
    let mut follower = Follower { summaries, function, carriers, in_assert: false, found };
    if !follower.carriers.is_empty() {
        follower.node(Node::Stmt(&function.definition.body));
    }
    // An enum counts nothing.
    for (found, (_, of_type)) in follower.found.iter_mut().zip(function.typed_parameters()) {
        if is_enum(of_type) {
            *found = NumberUse { tested_by_bit: found.tested_by_bit, ..NumberUse::default() };
        }
    }
    follower.found
}

impl<'a> Follower<'a, '_> {
    fn mark(&mut self, parameters: Parameters, set: impl Fn(&mut NumberUse)) {
        let all = self.found.iter_mut().zip(0..Parameters::BITS);
        all.filter(|(_, bit)| parameters >> bit & 1 == 1).for_each(|(found, _)| set(found));
    }

    fn carrier(&self, place: &Expr) -> Option<Carrier> {
        match &place.kind {
            ExprKind::Variable(id) => Some(Carrier::Variable(*id)),
            ExprKind::Member(whole, position) => {
                Some(Carrier::Field(self.function.home.typed[whole.of_type].record_key()?, *position))
            }
            _ => None,
        }
    }

    fn node(&mut self, node: Node<'a>) -> Sources {
        let was_in_assert = self.in_assert;
        self.in_assert |= guard(self.function.home, node).is_some();
        let parts: Vec<Sources> = node.parts().into_iter().map(|part| self.node(part)).collect();
        self.in_assert = was_in_assert;
        match node {
            Node::Expr(expr) => self.expression(expr, &parts),
            Node::Stmt(statement) => {
                self.statement(statement, &parts);
                Sources::default()
            }
        }
    }

    fn statement(&mut self, statement: &Stmt, parts: &[Sources]) {
        match &statement.kind {
            StmtKind::Loop { .. } => self.mark(joined(parts).counted, |found| found.bounds_loop = true),
            StmtKind::If(test, ..) if !self.in_assert => {
                let named = test.walk().filter_map(|part| self.function.parameter_of(part));
                let named = named.fold(0, |all, at| all | Parameters::checked_shl(1, at as u32).unwrap_or(0));
                self.mark(named & parts[0].counted, |found| found.guarded = true);
            }
            StmtKind::Declare { variable, lengths, .. } => {
                let (lengths, values) = parts.split_at(lengths.len());
                self.mark(joined(lengths).all, |found| found.sizes_allocation = true);
                *self.carriers.entry(Carrier::Variable(*variable)).or_default() |= joined(values).in_value;
            }
            _ => {}
        }
    }

    fn expression(&mut self, expr: &'a Expr, parts: &[Sources]) -> Sources {
        use Binary::{Eq, Ge, Gt, Le, Lt, Mul, Ne};
        let mut sources = joined(parts);
        match &expr.kind {
            ExprKind::Variable(_) | ExprKind::Member(..) => {
                let carried =
                    self.carrier(expr).and_then(|carrier| self.carriers.get(&carrier)).unwrap_or(&0);
                sources.all |= carried;
                sources.in_value |= carried;
            }
            ExprKind::Binary(Lt | Le | Gt | Ge | Eq | Ne, ..) => {
                self.mark(if self.in_assert { 0 } else { sources.all }, |found| found.compared = true);
                (sources.counted, sources.in_value) = (sources.all, 0);
            }
            ExprKind::Binary(Binary::BitAnd, left, right)
                if left.constant().or(right.constant()).is_some() =>
            {
                self.mark(sources.in_value, |found| found.tested_by_bit = true);
            }
            ExprKind::Binary(Mul, ..) => sources.multiplied = sources.all,
            ExprKind::Step { .. } => sources.counted = sources.all,
            ExprKind::Index(..) => {
                self.mark(sources.multiplied, |found| found.scales_index = true);
                sources = Sources::default();
            }
            ExprKind::Assign(_, place, _) => {
                if let Some(carrier) = self.carrier(place) {
                    *self.carriers.entry(carrier).or_default() |= parts[1].in_value;
                }
            }
            ExprKind::Call(_, arguments) if sources.all != 0 => {
                for callee in self.summaries.callees(self.function.home, expr) {
                    for (position, argument) in arguments.iter().enumerate() {
                        let inner = self.use_by(callee, position, argument);
                        self.mark(parts[position + 1].all, |found| {
                            found.sizes_allocation |= inner.sizes_allocation;
                            found.compared |= inner.compared;
                            found.guarded |= inner.guarded;
                            found.bounds_loop |= inner.bounds_loop;
                            found.scales_index |= inner.scales_index;
                            found.tested_by_bit |= inner.tested_by_bit;
                        });
                    }
                    if callee.is_allocator() {
                        sources.in_value = 0;
                    }
                }
            }
            _ => {}
        }
        sources
    }

    fn use_by(&self, callee: Callee<'_>, position: usize, argument: &Expr) -> NumberUse {
        let typed = &self.function.home.typed;
        let number = typed[argument.of_type].number();
        let is_size =
            number.is_some_and(|it| it.class == NumberClass::Unsigned && it.bytes == typed.pointer_bytes);
        let (sizes_allocation, bounds_loop) = match callee {
            Callee::Defined(symbol) => {
                return self.summaries.so_far(symbol).numbers.get(position).copied().unwrap_or_default();
            }
            Callee::Library(entry) => {
                (callee.is_allocator() && !entry.takes_size(), is_size && entry.takes_size())
            }
            Callee::Unseen(name) => (
                callee.is_allocator(),
                ["read", "write", "send", "recv"].iter().any(|end| name.ends_with(end)),
            ),
        };
        NumberUse {
            sizes_allocation: sizes_allocation && number.is_some(),
            bounds_loop,
            ..NumberUse::default()
        }
    }
}

fn joined(parts: &[Sources]) -> Sources {
    parts.iter().fold(Sources::default(), |sum, part| Sources {
        all: sum.all | part.all,
        in_value: sum.in_value | part.in_value,
        multiplied: sum.multiplied | part.multiplied,
        counted: sum.counted | part.counted,
    })
}
