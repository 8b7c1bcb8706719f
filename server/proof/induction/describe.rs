//! Writes an invariant for a reader, in the user's names.

use std::collections::BTreeSet;

use super::expr::{Expr, Kind};
use super::graph::Graph;
use crate::core::{Op, Scalar};

pub fn invariant(graph: &Graph, condition: &Expr) -> String {
    let ghost = |part: &Expr| if let Kind::Ghost(number) = part.kind() { Some(*number) } else { None };
    let ghosts: BTreeSet<usize> = condition.parts().filter_map(ghost).collect();
    let names: Vec<String> = ghosts.into_iter().map(|number| ghost_name(graph, number)).collect();
    let text = written(graph, condition, 0);
    if names.is_empty() { text } else { format!("\\forall integer {}; {text}", names.join(", ")) }
}

fn ghost_name(graph: &Graph, number: usize) -> String {
    let names = (1..).map(|count| if count == 1 { "k".to_owned() } else { format!("k{count}") });
    let mut unused = names.filter(|name| graph.variables.iter().all(|variable| variable.name != *name));
    unused.nth(number).unwrap_or_default()
}

const UNARY: u8 = 12;

/// In parentheses if it binds less tightly than `context`.
fn written(graph: &Graph, expr: &Expr, context: u8) -> String {
    let infix = |left: &Expr, symbol: &str, right: &Expr| {
        let level = precedence(symbol);
        (format!("{} {symbol} {}", written(graph, left, level), written(graph, right, level + 1)), level)
    };
    let (text, level) = match (expr.kind(), expr.operands()) {
        (&Kind::Constant(bits), _) if expr.scalar().is_float() => {
            (format!("{:?}", f64::from_bits(bits as u64)), UNARY)
        }
        (Kind::Constant(value), _) => (value.to_string(), UNARY),
        (&Kind::Ghost(number), _) => (ghost_name(graph, number), UNARY),
        (&Kind::Load(var), indices) => {
            let name = Some(graph.variables[var].name.clone()).filter(|name| !name.is_empty());
            let indices: String =
                indices.iter().map(|index| format!("[{}]", written(graph, index, 0))).collect();
            (name.unwrap_or_else(|| format!("temporary{var}")) + &indices, UNARY)
        }
        (Kind::AtEntry, [inner]) => (format!("\\at({}, LoopEntry)", written(graph, inner, 0)), UNARY),
        (Kind::Cast, [inner])
            if expr.scalar() == Scalar::Bool || expr.scalar().bits() >= inner.scalar().bits() =>
        {
            return written(graph, inner, context);
        }
        (Kind::Cast, [inner]) => {
            (format!("({}){}", expr.scalar().name(), written(graph, inner, UNARY)), UNARY)
        }
        (Kind::Not, [inner]) => match (inner.kind(), inner.operands()) {
            (Kind::Binary(Op::Eq), [left, right]) => infix(left, "!=", right),
            (Kind::Binary(Op::Lt), [left, right]) if !left.scalar().is_float() => infix(left, ">=", right),
            (Kind::Binary(Op::Le), [left, right]) if !left.scalar().is_float() => infix(left, ">", right),
            _ => (format!("!{}", written(graph, inner, UNARY)), UNARY),
        },
        (Kind::Binary(Op::Or), [left, right]) if *left.kind() == Kind::Not => {
            infix(&left.negated(), "==>", right)
        }
        (Kind::Binary(Op::Sub), [left, right]) if *left.kind() == Kind::Constant(0) => {
            (format!("-{}", written(graph, right, UNARY)), UNARY)
        }
        (Kind::Binary(op), [left, right]) if op.tests_overflow() => {
            let symbol =
                [(Op::AddOverflows, "+"), (Op::SubOverflows, "-")].into_iter().find(|pair| pair.0 == *op);
            (format!("overflows({})", infix(left, symbol.map_or("*", |pair| pair.1), right).0), UNARY)
        }
        (Kind::Binary(op), [left, right]) => infix(left, op.symbol(left.scalar()), right),
        (_, operands) => {
            let parts: Vec<String> = operands.iter().map(|operand| written(graph, operand, 2)).collect();
            (format!("{} ? {}", parts[0], parts[1..].join(" : ")), 0)
        }
    };
    if level < context { format!("({text})") } else { text }
}

fn precedence(symbol: &str) -> u8 {
    match symbol {
        "==>" => 1,
        "||" => 2,
        "&&" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "==" | "!=" => 7,
        "<<" | ">>" => 9,
        "+" | "-" => 10,
        "*" | "/" | "%" => 11,
        _ => 8,
    }
}
