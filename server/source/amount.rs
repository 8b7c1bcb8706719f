//! The arithmetic that a stated count or bound may hold, in a form that both the harness and its decoder can compute.

use serde::Serialize;
use tree_sitter::Node;

use super::c_text::unescape;
use super::syntax::{self, children};

const LONGEST: usize = 400;

/// `times * a * b + plus`, where `a` and `b` are parameters by their positions. With neither, `times` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    times: i64,
    factors: [Option<usize>; 2],
    plus: i64,
}

impl Amount {
    pub fn constant(plus: i64) -> Self {
        Self { plus, ..Self::default() }
    }

    pub fn parameter(position: usize) -> Self {
        Self { times: 1, factors: [Some(position), None], plus: 0 }
    }

    /// `meaning` is that of a name.
    pub fn read(code: &str, meaning: &dyn Fn(&str) -> Option<Self>) -> Option<Self> {
        let program = Some(format!("int x = ({code});")).filter(|it| it.len() <= LONGEST)?;
        let tree = syntax::parse(&program);
        let whole = syntax::descendants(tree.root_node()).find(|it| it.kind() == "parenthesized_expression");
        Self::of(whole.filter(|_| !tree.root_node().has_error())?, &program, meaning)
    }

    fn of(node: Node<'_>, program: &str, meaning: &dyn Fn(&str) -> Option<Self>) -> Option<Self> {
        let (text, parts) = (&program[node.byte_range()], children(node));
        let part = |position: usize| Self::of(*parts.get(position)?, program, meaning);
        let operator = node.child_by_field_name("operator").map_or("", |sign| sign.kind());
        match (node.kind(), operator) {
            ("identifier", _) => meaning(text),
            ("number_literal", _) => Some(Self::constant(syntax::integer_literal(text)?.try_into().ok()?)),
            ("char_literal", _) => match unescape(text.strip_prefix('\'')?.strip_suffix('\'')?)[..] {
                [byte @ ..128] => Some(Self::constant(byte.into())),
                _ => None,
            },
            ("parenthesized_expression", _) => part(0),
            ("unary_expression", "-") => part(0)?.product(Self::constant(-1)),
            ("binary_expression", "+") => part(0)?.sum(part(1)?),
            ("binary_expression", "-") => part(0)?.sum(part(1)?.product(Self::constant(-1))?),
            ("binary_expression", "*") => part(0)?.product(part(1)?),
            ("binary_expression", "/") => {
                part(0)?.fixed()?.checked_div(part(1)?.fixed()?).map(Self::constant)
            }
            ("binary_expression", "<<") => {
                part(0)?.product(Self::constant(2_i64.checked_pow(part(1)?.fixed()?.try_into().ok()?)?))
            }
            _ => None,
        }
    }

    fn sum(self, other: Self) -> Option<Self> {
        let varying = if self.fixed().is_some() { other } else { other.fixed().map(|_| self)? };
        Some(Self { plus: self.plus.checked_add(other.plus)?, ..varying })
    }

    fn product(self, other: Self) -> Option<Self> {
        match (self.fixed(), other.fixed(), self.factors, other.factors) {
            (_, Some(by), ..) => {
                Some(Self { times: self.times.checked_mul(by)?, plus: self.plus.checked_mul(by)?, ..self })
            }
            (Some(_), ..) => other.product(self),
            (_, _, [first, None], [second, None]) if self.plus == 0 && other.plus == 0 => {
                Some(Self { times: self.times.checked_mul(other.times)?, factors: [first, second], plus: 0 })
            }
            _ => None,
        }
    }

    pub fn fixed(self) -> Option<i64> {
        self.factors[0].is_none().then_some(self.plus)
    }

    pub fn parameters(self) -> impl Iterator<Item = usize> {
        self.factors.into_iter().flatten()
    }

    /// The parameter that it is, with no arithmetic.
    pub fn alone(self) -> Option<usize> {
        self.factors[0].filter(|&position| self == Self::parameter(position))
    }

    /// `times` and `plus`.
    pub fn numbers(self) -> (i64, i64) {
        (self.times, self.plus)
    }

    pub fn value(self, of_parameter: impl Fn(usize) -> i128) -> i128 {
        let product = self.parameters().map(of_parameter).fold(self.times.into(), i128::saturating_mul);
        product.saturating_add(self.plus.into())
    }

    /// A `long long`. It wraps, since an overflow here is no fault of the checked code.
    pub fn as_c(self, names: &[impl AsRef<str>]) -> String {
        let factors: String = self.parameters().map(|at| format!(" * {}", names[at].as_ref())).collect();
        format!("(long long)({}ULL{factors} + {}ULL)", self.times as u64, self.plus as u64)
    }

    pub fn in_words(self, names: &[impl AsRef<str>]) -> String {
        let times = (self.times != 1).then(|| self.times.to_string());
        let factors = self.parameters().map(|at| names[at].as_ref().to_owned());
        let product = times.into_iter().chain(factors).collect::<Vec<_>>().join(" * ");
        match self.plus {
            plus if self.fixed().is_some() => plus.to_string(),
            0 => product,
            plus => format!("{product} {} {}", if plus < 0 { '-' } else { '+' }, plus.unsigned_abs()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_offsets_are_read_and_nothing_else() {
        let names = ["w", "h"];
        let meaning = |name: &str| names.iter().position(|it| *it == name).map(Amount::parameter);
        let read = |code| Amount::read(code, &meaning).map(|amount| amount.in_words(&names));
        assert_eq!(read("(w-1) + 1").unwrap(), "w");
        assert_eq!(read("3 * w * h - 1").unwrap(), "3 * w * h - 1");
        assert_eq!(read("2 * (h + 1)").unwrap(), "2 * h + 2");
        assert_eq!(read("(1 << 4) / 2 + 'a'").unwrap(), "105");
        for other in ["w + h", "w / 2", "(w + 1) * h", "x", "1 / 0", "1 << 63", "0.5", "f(w)"] {
            assert_eq!(read(other), None, "{other}");
        }
    }
}
