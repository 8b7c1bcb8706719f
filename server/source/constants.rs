//! The constants that code mentions, which make good inputs.

use std::collections::HashMap;

use dashmap::DashMap;

use super::assertions::is_failure;
use super::graph::{Graph, Reach, Symbol};
use super::translation::{Named, Translation};
use super::typed::{ExprKind, Node, StmtKind, Unary};
use super::types::Type;

const LONGEST_STRING: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Constant {
    Integer(i128),
    /// Its bits.
    Float(u64),
    String(Vec<u8>),
}

/// Many units reach the same definition, so it is searched once.
#[derive(Debug, Default)]
pub struct Constants(DashMap<Symbol, Vec<Constant>>);

/// Each list starts with the most frequent.
#[derive(Debug, Default)]
pub struct Ranked {
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    pub strings: Vec<Vec<u8>>,
}

impl Constants {
    pub fn ranked(&self, graph: &Graph, reach: &Reach) -> Ranked {
        let mut counts: HashMap<Constant, usize> = HashMap::new();
        for symbol in reach.symbols() {
            let find =
                || graph.definition(symbol).map_or_else(Vec::new, |(home, named)| mentioned(home, named));
            for constant in self.0.entry(symbol).or_insert_with(find).iter() {
                *counts.entry(constant.clone()).or_default() += 1;
            }
        }
        let mut all: Vec<_> =
            counts.into_iter().map(|(constant, count)| (std::cmp::Reverse(count), constant)).collect();
        all.sort_unstable();
        let mut ranked = Ranked::default();
        for (_, constant) in all {
            match constant {
                Constant::Integer(value) => ranked.integers.push(value),
                Constant::Float(bits) => ranked.floats.push(f64::from_bits(bits)),
                Constant::String(bytes) => ranked.strings.push(bytes),
            }
        }
        ranked
    }
}

fn mentioned(source: &Translation, named: Named) -> Vec<Constant> {
    let length = |of_type: &Type| match of_type.bare() {
        Type::Array(_, length) => length.map(|length| Constant::Integer(length.into())),
        _ => None,
    };
    let (mut found, mut skipped) = (Vec::from_iter(length(source.type_of(named))), 0..0);
    for node in source.nodes(named) {
        found.extend(match node {
            Node::Expr(expr) => match &expr.kind {
                _ if skipped.contains(&expr.range.start) => None,
                // The arguments of a failed assertion are its text and place, and no input.
                ExprKind::Call(..) if is_failure(source, expr) => {
                    skipped = expr.range.clone();
                    None
                }
                ExprKind::Integer(value, _) => Some(Constant::Integer(*value)),
                ExprKind::Float(value) => Some(Constant::Float(value.to_bits())),
                ExprKind::Unary(Unary::Minus, operand) => match operand.kind {
                    ExprKind::Integer(value, _) => Some(Constant::Integer(value.wrapping_neg())),
                    ExprKind::Float(value) => Some(Constant::Float((-value).to_bits())),
                    _ => None,
                },
                ExprKind::String(bytes) if (1..=LONGEST_STRING).contains(&bytes.len()) => {
                    Some(Constant::String(bytes.clone()))
                }
                _ => None,
            },
            Node::Stmt(statement) => match statement.kind {
                StmtKind::Case(Some((lowest, _)), _) => Some(Constant::Integer(lowest)),
                StmtKind::Declare { variable, .. } => length(&source.typed[source.typed[variable].of_type]),
                _ => None,
            },
        });
    }
    found
}
