//! Calls that take a stream, and `sscanf`, for an open core. What they do is in the library's contracts.

use super::{Lowered, Lowering};
use crate::core::{Expr, Gap, Op, Scalar, Type};
use crate::source::typed::{self, ExprKind};

/// What one conversion of `sscanf` stores.
struct Scanned {
    /// For a string, the most with its terminator. `None` if only the input limits it.
    bytes: Option<i128>,
    is_text: bool,
    /// It counts as a match even if the input ends early, as `%3c` does in glibc.
    may_be_short: bool,
}

impl Lowering<'_> {
    pub(super) fn call_contract(&mut self, name: &str, values: Vec<Expr>) -> Lowered<Option<Expr>> {
        let contract = self.contract(name).ok_or_else(|| Gap::NoBody(name.to_owned()))?;
        self.call_defined(contract, values, &[])
    }

    /// Its contract takes the other arguments.
    pub(super) fn stream_call(
        &mut self,
        name: &str,
        arguments: &[typed::Expr],
        stream: usize,
    ) -> Lowered<Option<Expr>> {
        let is_standard = self
            .is_standard_stream(arguments.get(stream).ok_or(Gap::Format)?, &["stdin", "stdout", "stderr"]);
        let wanted = arguments.iter().enumerate().filter(|(at, _)| *at != stream || !is_standard);
        let mut values = self.arguments(wanted.map(|(_, argument)| argument).collect())?;
        if !is_standard {
            self.call_contract("__stream", vec![values.remove(stream)])?;
        }
        self.call_contract(name, values)
    }

    pub(super) fn scan(&mut self, arguments: &[typed::Expr]) -> Lowered<Option<Expr>> {
        let [text, format, targets @ ..] = arguments else { return Err(Gap::Format) };
        let literal =
            if let ExprKind::Decay(array) = &format.unconverted().kind { Some(&array.kind) } else { None };
        let Some(ExprKind::String(format)) = literal else {
            return Err(Gap::construct("a format that is not a literal"));
        };
        let all = conversions(format, (self.core.pointer_bits / 8).into()).ok_or(Gap::Format)?;
        let values = self.arguments([text].into_iter().chain(targets).collect())?;
        let values: Vec<Expr> = values.into_iter().map(|value| self.snapshot(value)).collect();
        if targets.len() < all.len() || values.iter().any(|value| *value.of() != Type::Pointer) {
            return Err(Gap::Format);
        }
        let count = Expr::number(Scalar::INT, all.len() as i128);
        let count = self.call_contract("__scan", vec![values[0].clone(), count])?.ok_or(Gap::Format)?;
        for ((position, Scanned { bytes, is_text, may_be_short }), target) in (1..).zip(all).zip(&values[1..])
        {
            let bytes = Expr::number(self.size_type(), bytes.unwrap_or(-1));
            let is_set =
                if may_be_short { Expr::truth(false) } else { count.with(Op::Lt, position).negated() };
            let name = if is_text { "__scan_text" } else { "__scan_bytes" };
            self.call_contract(name, vec![values[0].clone(), target.clone(), bytes, is_set])?;
        }
        Ok(Some(count))
    }
}

/// `None` if one is not known, or is `%n`.
fn conversions(format: &[u8], pointer_bytes: i128) -> Option<Vec<Scanned>> {
    let (mut rest, mut all) = (format.iter().copied().take_while(|&byte| byte != 0).peekable(), Vec::new());
    while rest.any(|byte| byte == b'%') {
        let (is_stored, mut width, mut size) = (rest.next_if_eq(&b'*').is_none(), 0, String::new());
        while let Some(digit) = rest.next_if(u8::is_ascii_digit) {
            width = Some(width * 10 + i128::from(digit - b'0')).filter(|width| *width < 1 << 30)?;
        }
        size.extend(std::iter::from_fn(|| rest.next_if(|it| b"hljzt".contains(it))).map(char::from));
        let letter = rest.next()?;
        if letter == b'[' {
            // The first character of the set may be `]`.
            rest.next_if_eq(&b'^');
            rest.next()?;
            rest.find(|&byte| byte == b']')?;
        }
        let bytes = match (letter, size.as_str()) {
            (b'%', "") => continue,
            (b's' | b'[', "") => (width > 0).then_some(width + 1),
            (b'c', "") => Some(width.max(1)),
            (b'f' | b'e' | b'g', "") => Some(4),
            (b'f' | b'e' | b'g', "l") => Some(8),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', size) => Some(match size {
                "hh" => 1,
                "h" => 2,
                "" => 4,
                "l" | "z" | "t" => pointer_bytes,
                "ll" | "j" => 8,
                _ => return None,
            }),
            _ => return None,
        };
        let (is_text, may_be_short) = (matches!(letter, b's' | b'['), letter == b'c' && width > 1);
        all.extend(is_stored.then_some(Scanned { bytes, is_text, may_be_short }));
    }
    Some(all)
}
