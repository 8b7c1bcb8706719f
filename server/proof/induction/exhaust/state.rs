//! A set of a unit's states, and what an expression is worth in it.

use std::rc::Rc;

use super::super::expr::{Expr, Kind, Var};
use super::super::graph::Graph;
use crate::core::{Op, Scalar};

/// An input with at most this many values left is tried at each of them.
pub const MOST_TRIED: i128 = 1 << 16;
const MOST_CELLS: i128 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Known(i128),
    /// One of `least..=most`, and the same one wherever this name stands.
    Open {
        name: u64,
        least: i128,
        most: i128,
    },
    /// Any value of its type. Every float is this.
    Any,
}

/// An open value must be split into those below `at` and the rest, before an expression has one value.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub name: u64,
    pub at: i128,
    /// How many values it has.
    pub size: i128,
}

/// Cells in row order, each as its low 64 bits. `None` is any value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cells {
    pub written: Vec<Option<i64>>,
    pub rest: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct State {
    /// By variable. An array has `Any` here.
    pub values: Vec<Value>,
    /// By variable. `None` is a scalar, or an array that may hold anything.
    pub arrays: Vec<Option<Rc<Cells>>>,
}

impl State {
    pub fn unknown(graph: &Graph) -> Self {
        let count = graph.variables.len();
        Self { values: vec![Value::Any; count], arrays: vec![None; count] }
    }

    pub fn bytes(&self) -> usize {
        let cells: usize = self.arrays.iter().flatten().map(|cells| size_of_val(&*cells.written)).sum();
        cells + size_of_val(&*self.values) + size_of_val(&*self.arrays)
    }

    /// Keeps the lower part, and returns the upper.
    pub fn split_off(&mut self, split: Split) -> Self {
        let mut upper = self.clone();
        for (low, high) in self.values.iter_mut().zip(&mut upper.values) {
            if let Value::Open { name, least, most } = *low
                && name == split.name
            {
                (*low, *high) = (between(name, least, split.at - 1), between(name, split.at, most));
            }
        }
        upper
    }

    /// The expression's one value, or `None` where it has too many to try.
    pub fn known(&self, graph: &Graph, expr: &Expr) -> Result<Option<i128>, Split> {
        known(self.evaluate(graph, expr)?)
    }

    /// Where a cell is in [`Cells::written`], or `None` if that is not known or too far.
    pub fn position(&self, graph: &Graph, var: Var, indices: &[Expr]) -> Result<Option<usize>, Split> {
        let mut position = 0;
        for (dimension, (index, length)) in indices.iter().zip(&graph.variables[var].lengths).enumerate() {
            let length = if dimension == 0 { Some(MOST_CELLS) } else { length.constant() };
            match (self.known(graph, index)?, length) {
                (Some(index), Some(length)) if (0..length).contains(&index) && position < MOST_CELLS => {
                    position = position * length + index;
                }
                _ => return Ok(None),
            }
        }
        Ok((position < MOST_CELLS).then_some(position as usize))
    }

    pub fn evaluate(&self, graph: &Graph, expr: &Expr) -> Result<Value, Split> {
        let scalar = expr.scalar();
        let or_any = |value: Option<i128>| value.map_or(Value::Any, Value::Known);
        Ok(match (expr.kind(), expr.operands()) {
            _ if scalar.is_float() => Value::Any,
            (&Kind::Constant(value), _) => Value::Known(value),
            (&Kind::Load(var), []) => self.values[var],
            (&Kind::Load(var), indices) => {
                let Some(cells) = &self.arrays[var] else { return Ok(Value::Any) };
                let Some(position) = self.position(graph, var, indices)? else { return Ok(Value::Any) };
                let cell = cells.written.get(position).copied().unwrap_or(cells.rest);
                or_any(cell.map(|bits| scalar.wrap(bits.into())))
            }
            (Kind::Not, [inner]) => or_any(self.known(graph, inner)?.map(|truth| (truth == 0).into())),
            (Kind::Cast, [inner]) => match self.evaluate(graph, inner)? {
                open @ Value::Open { least, most, .. }
                    if scalar.least() <= least && most <= scalar.most() =>
                {
                    open
                }
                open @ Value::Open { .. } if scalar == Scalar::Bool => {
                    or_any(compare(Op::Eq, open, Value::Known(0))?.map(|is_zero| (!is_zero).into()))
                }
                value => or_any(known(value)?.map(|value| scalar.wrap(value))),
            },
            (Kind::Choice, [test, yes, no]) => match self.known(graph, test)? {
                Some(truth) => self.evaluate(graph, if truth != 0 { yes } else { no })?,
                None => Value::Any,
            },
            (&Kind::Binary(op @ (Op::And | Op::Or)), [left, right]) if scalar == Scalar::Bool => {
                let decisive = Some(i128::from(op == Op::Or));
                let left = self.known(graph, left)?;
                let right = if left == decisive { decisive } else { self.known(graph, right)? };
                or_any(if right == decisive { decisive } else { left.and(right) })
            }
            (&Kind::Binary(op), [left, right]) => {
                let (first, second) = (self.evaluate(graph, left)?, self.evaluate(graph, right)?);
                match (first, second) {
                    (Value::Known(first), Value::Known(second)) => {
                        or_any(op.apply(left.scalar(), first, second))
                    }
                    (Value::Any, _) | (_, Value::Any) => Value::Any,
                    _ if op.is_comparison() => or_any(compare(op, first, second)?.map(i128::from)),
                    _ => known(first).and(known(second)).map(|_| Value::Any)?,
                }
            }
            _ => Value::Any,
        })
    }
}

pub fn between(name: u64, least: i128, most: i128) -> Value {
    if least == most { Value::Known(least) } else { Value::Open { name, least, most } }
}

fn known(value: Value) -> Result<Option<i128>, Split> {
    match value {
        Value::Known(value) => Ok(Some(value)),
        Value::Open { name, least, most } if most - least < MOST_TRIED => {
            Err(Split { name, at: least + 1, size: most - least + 1 })
        }
        Value::Open { .. } | Value::Any => Ok(None),
    }
}

/// At least one side is open. It is split only as far as the comparison needs.
fn compare(op: Op, left: Value, right: Value) -> Result<Option<bool>, Split> {
    let (open, constant) = match (left, right) {
        (open, Value::Known(constant)) | (Value::Known(constant), open) => (open, constant),
        _ => return known(left).and(known(right)).map(|_| None),
    };
    let Value::Open { name, least, most } = open else { return Ok(None) };
    let is_below = |at: i128| match at {
        _ if most < at => Ok(true),
        _ if at <= least => Ok(false),
        _ => Err(Split { name, at, size: most - least + 1 }),
    };
    Ok(Some(match (op, open == left) {
        (Op::Lt, true) => is_below(constant)?,
        (Op::Le, true) => is_below(constant + 1)?,
        (Op::Lt, false) => !is_below(constant + 1)?,
        (Op::Le, false) => !is_below(constant)?,
        _ => !is_below(constant)? && is_below(constant + 1)?,
    }))
}
