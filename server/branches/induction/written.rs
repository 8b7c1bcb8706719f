//! Invariants as text, from the user's `//@ loop invariant` comments or from a model.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::proof::induction::{Expr, Graph, Invariant, Op, Scalar};
use crate::source::invariants::{About, invariants, with_macros};
use crate::source::syntax::{self, children};

const LONGEST: usize = 600;

/// Each `loop invariant` in a comment, with the line of its loop. One that is too long stays as it is written.
pub fn annotations(text: &str) -> Vec<(u32, String)> {
    let of_loop = |(about, written): (About, String)| match about {
        About::Loop(line) => Some((line, with_macros(&written, text).unwrap_or(written))),
        About::Type(_) | About::Statics => None,
    };
    invariants(text).into_iter().filter_map(of_loop).collect()
}

/// Reads a C expression, which may start with `\forall integer k;` and use `==>` and `\at(x, LoopEntry)`.
pub fn parse(graph: &Graph, of_loop: usize, text: &str) -> Result<Invariant, String> {
    static FORALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\forall\s+\w+\s+([^;]*);").expect("the pattern is valid"));
    let ghosts: Vec<&str> = FORALL
        .captures_iter(text)
        .filter_map(|found| found.get(1))
        .flat_map(|names| names.as_str().split(','))
        .map(str::trim)
        .collect();
    if text.len() > LONGEST || ghosts.len() > 3 {
        return Err("it is too long, or has more than three bound variables".to_owned());
    }
    // The comma binds least of all, as `==>` does.
    let code =
        format!("int x = ({});", FORALL.replace_all(text, "").replace("==>", ",").replace("\\at", "at"));
    let tree = syntax::parse(&code);
    let value = syntax::descendants(tree.root_node()).find(|node| node.kind() == "parenthesized_expression");
    let value = value.filter(|_| !tree.root_node().has_error()).ok_or("it is not a C expression")?;
    let condition = Reader { graph, of_loop, code: &code, ghosts }.expression(value)?.cast(Scalar::Bool);
    Ok(Invariant { of_loop, condition })
}

struct Reader<'a> {
    graph: &'a Graph,
    of_loop: usize,
    code: &'a str,
    ghosts: Vec<&'a str>,
}

impl Reader<'_> {
    fn expression(&self, node: Node<'_>) -> Result<Expr, String> {
        let text = &self.code[node.byte_range()];
        let unknown = || format!("`{text}` cannot be used in an invariant");
        let operator =
            node.child_by_field_name("operator").map_or("", |operator| &self.code[operator.byte_range()]);
        let parts = children(node);
        let part = |position: usize| self.expression(*parts.get(position).ok_or_else(unknown)?);
        let negative = |value: Expr| Expr::number(Scalar::INT, 0).binary(Op::Sub, &value);
        match (node.kind(), operator) {
            ("parenthesized_expression", _) => part(0),
            ("number_literal", _) => {
                let value = integer(text.trim_start_matches(['-', '+'])).ok_or_else(unknown)?;
                Ok(if text.starts_with('-') { negative(value) } else { value })
            }
            ("identifier" | "subscript_expression", _) => self.load(node),
            ("unary_expression", "!") => Ok(part(0)?.negated()),
            ("unary_expression", "-") => Ok(negative(part(0)?)),
            ("comma_expression", _) => Ok(part(0)?.implies(&part(1)?)),
            ("conditional_expression", _) => Ok(part(0)?.choose(&part(1)?, &part(2)?)),
            ("call_expression", _) if text.starts_with("at(") && text.ends_with("LoopEntry)") => {
                Ok(self.expression(children(parts[1])[0])?.at_entry())
            }
            ("binary_expression", "<" | "<=") if self.is_ordering(parts[0]) => {
                // `0 <= k < n` is a chain, as in ACSL.
                let middle = self.expression(children(parts[0])[1])?;
                Ok(part(0)?.and(&middle.spelled(operator, &part(1)?).ok_or_else(unknown)?))
            }
            ("binary_expression", _) => part(0)?.spelled(operator, &part(1)?).ok_or_else(unknown),
            _ => Err(unknown()),
        }
    }

    fn is_ordering(&self, node: Node<'_>) -> bool {
        node.child_by_field_name("operator").is_some_and(|operator| matches!(operator.kind(), "<" | "<="))
    }

    fn load(&self, mut node: Node<'_>) -> Result<Expr, String> {
        let mut indices = Vec::new();
        while let ("subscript_expression", [array, index]) = (node.kind(), &children(node)[..]) {
            indices.insert(0, self.expression(*index)?);
            node = *array;
        }
        let name = &self.code[node.byte_range()];
        if let Some(number) = self.ghosts.iter().position(|ghost| *ghost == name) {
            return Ok(self.graph.ghost(number));
        }
        let visible = self.graph.loops[self.of_loop].landmark.names.get(name).copied();
        match visible.or_else(|| self.graph.variables.iter().position(|variable| variable.name == name)) {
            Some(var) if self.graph.variables[var].lengths.len() == indices.len() => {
                Ok(self.graph.load(var, &indices))
            }
            Some(_) => Err(format!("`{name}` has another number of dimensions")),
            None => Err(format!("`{name}` is not a variable at that loop")),
        }
    }
}

/// An integer literal without a sign has the first type that holds it.
fn integer(text: &str) -> Option<Expr> {
    let (value, lower) = (syntax::integer_literal(text)?, text.to_ascii_lowercase());
    let is_unsigned = lower.contains('u');
    [Scalar::INT, Scalar::unsigned(32), Scalar::signed(64), Scalar::unsigned(64)]
        .into_iter()
        .filter(
            |scalar| if scalar.is_signed() { !is_unsigned } else { is_unsigned || lower.starts_with('0') },
        )
        .find(|scalar| (scalar.bits() > 32 || !lower.contains('l')) && value <= scalar.most())
        .map(|scalar| Expr::number(scalar, value))
}
