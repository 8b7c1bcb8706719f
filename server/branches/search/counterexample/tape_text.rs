//! A tape as a model writes it, such as `3, "ab", repeat(1000, 0, 1), ramp(50, 1, 2)`.

use std::sync::LazyLock;

use regex::Regex;

use crate::harness::tape::{Kind, MOST_VALUES, Tape, Value};
use crate::source::c_text::unescape;
use crate::source::syntax::integer_literal;

const MOST_DEPTH: usize = 8;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[0-9.]+[eE][-+][0-9]+[fF]?|[\w.]+|\S"#)
        .expect("the pattern is valid")
});

/// The error is for the model to read.
pub fn parse(text: &str) -> Result<Tape, String> {
    let tokens: Vec<&str> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
    let mut reader = Reader { tokens: &tokens, values: Vec::new() };
    reader.list("", 0)?;
    Ok(Tape(reader.values))
}

struct Reader<'a> {
    tokens: &'a [&'a str],
    values: Vec<Value>,
}

impl<'a> Reader<'a> {
    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        self.tokens.first().copied().unwrap_or_default()
    }

    fn take(&mut self) -> &'a str {
        self.tokens.split_off_first().copied().unwrap_or_default()
    }

    fn expect(&mut self, wanted: &str) -> Result<(), String> {
        let found = self.take();
        if found == wanted { Ok(()) } else { Err(unexpected(&format!("`{wanted}`"), found)) }
    }

    fn list(&mut self, closer: &str, depth: usize) -> Result<(), String> {
        if depth > MOST_DEPTH {
            return Err(format!("it is nested more than {MOST_DEPTH} deep"));
        }
        while self.peek() != closer {
            self.item(depth)?;
            if self.peek() != closer {
                self.expect(",")?;
            }
        }
        self.expect(closer)
    }

    fn item(&mut self, depth: usize) -> Result<(), String> {
        match self.peek() {
            "[" => {
                self.take();
                self.list("]", depth + 1)
            }
            "repeat" => {
                let (count, start) = (self.opening_count()?, self.values.len());
                self.list(")", depth + 1)?;
                let end = self.values.len();
                self.make_room((end - start).saturating_mul(count - 1))?;
                if end > start {
                    (1..count).for_each(|_| self.values.extend_from_within(start..end));
                }
                Ok(())
            }
            "ramp" => {
                let (count, first) = (self.opening_count()?, self.sum()?);
                self.expect(",")?;
                let step = self.sum()?;
                self.make_room(count)?;
                for index in 0..count {
                    self.values.push(add(first, step, index as i128)?);
                }
                self.expect(")")
            }
            token if token.len() > 1 && token.starts_with('"') => {
                let bytes = unescape(&self.take()[1..token.len() - 1]);
                self.make_room(bytes.len())?;
                self.values.extend(bytes.into_iter().map(|byte| Value::from_bits(Kind::U8, byte.into())));
                Ok(())
            }
            _ => {
                let value = self.sum()?;
                self.make_room(1)?;
                self.values.push(value);
                Ok(())
            }
        }
    }

    /// Reads `name(count,`.
    fn opening_count(&mut self) -> Result<usize, String> {
        let name = self.take();
        self.expect("(")?;
        let count = self.sum()?;
        self.expect(",")?;
        usize::try_from(count.integer())
            .ok()
            .filter(|&number| number > 0 && !count.kind.is_float())
            .ok_or_else(|| format!("the count of `{name}` must be a whole number above 0"))
    }

    fn make_room(&self, more: usize) -> Result<(), String> {
        if more > MOST_VALUES - self.values.len() {
            return Err(format!("it has more than {MOST_VALUES} values"));
        }
        Ok(())
    }

    /// Models like to write `INT_MAX - 1`.
    fn sum(&mut self) -> Result<Value, String> {
        let mut total = if matches!(self.peek(), "+" | "-") { whole(0)? } else { constant(self.take())? };
        while matches!(self.peek(), "+" | "-") {
            let sign = if self.take() == "-" { -1 } else { 1 };
            total = add(total, constant(self.take())?, sign)?;
        }
        Ok(total)
    }
}

fn add(base: Value, step: Value, times: i128) -> Result<Value, String> {
    if base.kind.is_float() || step.kind.is_float() {
        return Ok(Value::from_float(Kind::F64, base.float() + step.float() * times as f64));
    }
    whole(base.integer() + step.integer() * times)
}

fn whole(number: i128) -> Result<Value, String> {
    match (i64::try_from(number), u64::try_from(number)) {
        (Ok(_), _) => Ok(Value::from_integer(Kind::I64, number)),
        (_, Ok(_)) => Ok(Value::from_integer(Kind::U64, number)),
        _ => Err(format!("{number} does not fit in 64 bits")),
    }
}

fn constant(token: &str) -> Result<Value, String> {
    let integer = match token {
        "false" => Some(0),
        "true" => Some(1),
        "INT_MIN" => Some(i32::MIN.into()),
        "INT_MAX" => Some(i32::MAX.into()),
        "UINT_MAX" => Some(u32::MAX.into()),
        "LLONG_MIN" => Some(i64::MIN.into()),
        "LLONG_MAX" => Some(i64::MAX.into()),
        "ULLONG_MAX" => Some(u64::MAX.into()),
        _ if token.len() > 2 && token.starts_with('\'') => match unescape(&token[1..token.len() - 1])[..] {
            [byte] => Some(byte.into()),
            _ => None,
        },
        _ => integer_literal(token),
    };
    if let Some(integer) = integer {
        return whole(integer);
    }
    let float = token.parse().or_else(|_| token.trim_end_matches(['f', 'F']).parse());
    float.map(|float| Value::from_float(Kind::F64, float)).map_err(|_| unexpected("a value", token))
}

fn unexpected(wanted: &str, found: &str) -> String {
    if found.is_empty() {
        return format!("it ends where {wanted} should be");
    }
    format!("it has `{}` where {wanted} should be", found.chars().take(30).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integers(text: &str) -> Vec<i128> {
        parse(text).unwrap().0.into_iter().map(Value::integer).collect()
    }

    #[test]
    fn values_are_written_as_in_c() {
        assert_eq!(integers(r#"-3, 0x1Fu, '\n', "a,\0", true, [4],"#), [-3, 31, 10, 97, 44, 0, 1, 4]);
        let extremes = [i128::from(i32::MAX) - 1, i64::MIN.into(), u64::MAX.into()];
        assert_eq!(integers("INT_MAX - 1, -9223372036854775808, 18446744073709551615"), extremes);
        let floats: Vec<String> =
            parse("1.5f, -2e-3, NAN, -INFINITY").unwrap().0.iter().map(Value::to_string).collect();
        assert_eq!(floats, ["1.5", "-0.002", "NAN", "-INFINITY"]);
        assert!(integers(" ").is_empty());
    }

    #[test]
    fn runs_and_patterns_are_spelled_out() {
        assert_eq!(integers("9, repeat(2, 1, ramp(3, 5, -2))"), [9, 1, 5, 3, 1, 1, 5, 3, 1]);
        let long = integers("repeat(99999, 7), 8");
        assert_eq!((long.len(), long[99_998], long[99_999]), (100_000, 7, 8));
    }

    #[test]
    fn a_refusal_says_what_is_wrong() {
        for (text, expected) in [
            ("repeat(100000, repeat(100000, 1))", "more than 2097152 values"),
            ("ramp(18446744073709551615, 0, 1)", "more than 2097152 values"),
            ("repeat(0, 1)", "above 0"),
            ("repeat(2, 1", "it ends where"),
            ("x = 3", "it has `x` where a value should be"),
            ("18446744073709551616", "does not fit"),
            (&"[".repeat(10_000), "nested"),
        ] {
            assert!(parse(text).unwrap_err().contains(expected), "{text}");
        }
    }

    #[test]
    fn a_damaged_tape_is_read_or_refused_within_the_limits() {
        let samples =
            [r#"-3, 0x1Fu, '\n', "a,\0", true, [4], 1.5f"#, "9, repeat(2, 1, ramp(3, INT_MAX - 5, -2e-3))"];
        let words =
            ["repeat(3,", "ramp(4,", ")", ",", "[", "]", "-", "+", "1e999", "0x", "ULLONG_MAX", "NAN", "'"];
        crate::fuzz::text(&samples, &words, |text| match parse(text) {
            Ok(tape) => assert!(tape.0.len() <= MOST_VALUES),
            Err(problem) => assert!(problem.len() < 200),
        });
    }
}
