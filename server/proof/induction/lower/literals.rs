//! The types and values of literals.

use super::super::expr::Expr;
use super::super::scalar::{Op, Scalar};
use crate::source::c_text::unescape;
use crate::source::syntax::integer_literal;

/// An integer literal without a sign.
pub fn integer(text: &str, long_bits: u32) -> Option<Expr> {
    let value = integer_literal(text)?;
    let lower = text.to_ascii_lowercase();
    let least_bits = [32, long_bits, 64].get(lower.matches('l').count()).copied()?;
    let is_unsigned = lower.contains('u');
    let may_be_unsigned = is_unsigned || lower.starts_with('0');
    [Scalar::INT, Scalar::unsigned(32), Scalar::signed(64), Scalar::unsigned(64)]
        .into_iter()
        .filter(|scalar| if scalar.is_signed() { !is_unsigned } else { may_be_unsigned })
        .find(|scalar| scalar.bits() >= least_bits && value <= scalar.most())
        .map(|scalar| Expr::number(scalar, value))
}

/// tree-sitter takes a sign for a part of the literal, but C does not.
pub fn number(text: &str, long_bits: u32) -> Option<Expr> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let value = integer(digits, long_bits).or_else(|| float(digits))?;
    Some(if text.starts_with('-') { minus(&value) } else { value })
}

pub fn minus(value: &Expr) -> Expr {
    let scalar = value.scalar().promoted();
    let zero = if scalar.is_float() { Expr::float(scalar, -0.0) } else { Expr::number(scalar, 0) };
    zero.binary(Op::Sub, value)
}

fn float(text: &str) -> Option<Expr> {
    if !text.contains(['.', 'e', 'E']) {
        return None;
    }
    let (bits, value) = match text.strip_suffix(['f', 'F']) {
        Some(digits) => (32, f64::from(digits.parse::<f32>().ok()?)),
        None => (64, text.parse().ok()?),
    };
    value.is_finite().then(|| Expr::float(Scalar::Float { bits }, value))
}

pub fn character(text: &str, signed: bool) -> Option<Expr> {
    let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let is_known = |escape: &str| escape.starts_with(|c| "01234567xabtnvfr\\'\"?".contains(c));
    match unescape(inside)[..] {
        [byte] if inside.strip_prefix('\\').is_none_or(is_known) => {
            Some(Expr::number(Scalar::INT, Scalar::Int { bits: 8, signed }.wrap(byte.into())))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_has_the_first_type_that_holds_it() {
        for (text, long_bits, scalar, value) in [
            ("2147483647", 64, Scalar::INT, 2147483647),
            ("2147483648", 32, Scalar::signed(64), 2147483648),
            ("0x80000000", 64, Scalar::unsigned(32), 2147483648),
            ("0x80000000L", 32, Scalar::unsigned(32), 2147483648),
            ("0x80000000L", 64, Scalar::signed(64), 2147483648),
            ("-1u", 64, Scalar::unsigned(32), 4294967295),
            ("-2147483648", 64, Scalar::signed(64), -2147483648),
            ("010ull", 32, Scalar::unsigned(64), 8),
        ] {
            let literal = number(text, long_bits).unwrap();
            assert_eq!((literal.scalar(), literal.constant()), (scalar, Some(value)), "{text}");
        }
        for text in ["18446744073709551615", "1.0L", "0x1p3", "1i"] {
            assert_eq!(number(text, 64), None, "{text}");
        }
    }
}
