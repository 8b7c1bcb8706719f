//! Computes in a type that holds the result.

use tree_sitter::Node;

use super::Candidate;
use super::site::{Site, ancestors, binary, is_statement};
use crate::source::syntax::{children, declared_name, integer_literal, without_parentheses};
use crate::source::types::{Number, NumberClass, Type};

/// `(a + b) / 2`, whose sum need not fit although the result does.
pub fn midpoint(site: &Site<'_>) -> Vec<Candidate> {
    let rewrite = |half| {
        let (sum, sign, by) = binary(half).filter(|_| !site.is_asserted(half))?;
        let (low, _, high) = binary(without_parentheses(sum)).filter(|it| it.1 == "+")?;
        let (low, high) = (site.operand(low)?, site.operand(high)?);
        let is_free = half.parent().is_some_and(|it| binary(it).is_none());
        let is_half = matches!((sign, site.code(by)), ("/", "2") | (">>", "1"));
        (is_free && is_half).then(|| site.change(half, &format!("{low} + ({high} - {low}) / 2")))
    };
    site.all("binary_expression").filter_map(rewrite).collect()
}

/// The type that the value of this expression is given to.
fn destination<'a>(site: &Site<'a>, node: Node<'a>) -> Option<&'a Number> {
    let owner = ancestors(node).find(|it| {
        !matches!(it.kind(), "binary_expression" | "parenthesized_expression" | "conditional_expression")
    })?;
    let of_type = match owner.kind() {
        "return_statement" => Some(site.result),
        "init_declarator" => site.type_of(declared_name(owner)?),
        "assignment_expression" => site.type_of(owner.child_by_field_name("left")?),
        _ => None,
    };
    of_type.and_then(Type::number)
}

fn cast<'a>(site: &Site<'a>, mut operand: Node<'a>, to: &str, suffix: &str) -> Candidate {
    while let Some((left, ..)) = binary(operand) {
        operand = left;
    }
    let code = site.code(operand);
    let is_literal =
        code.bytes().all(|it| it.is_ascii_hexdigit() || it == b'x') && integer_literal(code).is_some();
    site.change(operand, &if is_literal { format!("{code}{suffix}") } else { format!("({to}){code}") })
}

/// Only where the wide value is of use. Stored in the narrow type again, it would just be wrong without a sound.
pub fn widened(site: &Site<'_>) -> Vec<Candidate> {
    let widen = |node| {
        binary(node).filter(|(_, sign, _)| matches!(*sign, "+" | "-" | "*"))?;
        let mut outer = ancestors(node).take_while(|it| !is_statement(*it)).filter_map(binary);
        let shrinks = outer.any(|(_, sign, _)| !matches!(sign, "+" | "-" | "*" | "<<"));
        let is_wide =
            destination(site, node).is_some_and(|it| it.bytes == 8 || it.class == NumberClass::Float);
        (shrinks || is_wide).then(|| cast(site, node, "long long", "LL"))
    };
    site.near("binary_expression").filter_map(widen).collect()
}

/// Bits that are shifted into the sign, or arithmetic whose result is to wrap.
pub fn unsigned<'a>(site: &Site<'a>) -> Vec<Candidate> {
    let convert = |node: Node<'a>| {
        let negated = || node.child_by_field_name("argument").filter(|_| site.code(node).starts_with('-'));
        let (left, sign) =
            binary(node).map(|(left, sign, _)| (left, sign)).or(negated().map(|it| (it, "-")))?;
        let to = destination(site, node);
        let wraps = matches!(sign, "+" | "-" | "*") && to.is_some_and(|it| it.class == NumberClass::Unsigned);
        let is_wide = to.is_some_and(|it| it.bytes == 8)
            || site.type_of(left).and_then(Type::number).is_some_and(|it| it.bytes == 8);
        let (name, suffix) = if is_wide { ("unsigned long long", "ULL") } else { ("unsigned", "u") };
        (sign == "<<" || wraps).then(|| cast(site, left, name, suffix))
    };
    site.near("unary_expression").chain(site.near("binary_expression")).filter_map(convert).collect()
}

/// A local of the failing line that is narrower than `int`.
pub fn wider_variables(site: &Site<'_>) -> Vec<Candidate> {
    let names = site.names_on_line();
    let widen = |declaration: Node<'_>| {
        let written = declaration.child_by_field_name("type")?;
        let [.., before, declarator] = children(declaration)[..] else { return None };
        let name =
            declared_name(declarator).filter(|it| before == written && names.contains(site.code(*it)))?;
        let number = site.type_of(name)?.number().filter(|it| it.bytes < 4)?;
        let wide = if number.class == NumberClass::Signed { "int" } else { "unsigned" };
        Some(Candidate {
            title: format!("declare `{}` as `{wide}`", site.code(name)),
            ..site.change(written, wide)
        })
    };
    site.all("declaration").filter_map(widen).collect()
}
