//! C as text: bytes to string literals and back, and what stands outside literals and brackets.

use std::fmt::Write;

/// A C string literal that holds exactly these bytes, whatever they are.
pub fn string_literal(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        let before_digit = bytes.get(index + 1).is_some_and(u8::is_ascii_digit);
        match byte {
            b'"' => literal.push_str("\\\""),
            b'\\' => literal.push_str("\\\\"),
            b'\n' => literal.push_str("\\n"),
            b'\r' => literal.push_str("\\r"),
            b'\t' => literal.push_str("\\t"),
            // Two question marks could start a trigraph.
            b'?' if literal.ends_with('?') => literal.push_str("\\?"),
            0 if !before_digit => literal.push_str("\\0"),
            b' '..=b'~' => literal.push(byte as char),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// The bytes that the inside of a string or character literal stands for.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text.bytes().peekable();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let Some(escape) = rest.next() else { break };
        let mut number = |radix: u32, mut value: u32, most_digits: usize| {
            for _ in 0..most_digits {
                let Some(digit) = rest.peek().and_then(|&next| (next as char).to_digit(radix)) else { break };
                value = value * radix + digit;
                rest.next();
            }
            value as u8
        };
        bytes.push(match escape {
            b'0'..=b'7' => number(8, u32::from(escape - b'0'), 2),
            b'x' => number(16, 0, 2),
            b'a' => 7,
            b'b' => 8,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 11,
            b'f' => 12,
            b'r' => b'\r',
            other => other,
        });
    }
    bytes
}

/// Each byte that is in no literal, with its position.
pub fn outside_literals(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        match quote {
            None if b"'\"".contains(&byte) => quote = Some(byte),
            None => return true,
            Some(_) if is_escaped => is_escaped = false,
            Some(end) if end == byte => quote = None,
            Some(_) => is_escaped = byte == b'\\',
        }
        false
    })
}

/// Each piece with the sign before it, which is empty for the first. Of two signs at one place, the earlier wins.
pub fn split_outside_brackets<'a>(text: &'a str, signs: &[&'static str]) -> Vec<(&'static str, &'a str)> {
    let (mut pieces, mut before, mut start, mut depth) = (Vec::new(), "", 0, 0_usize);
    for (at, byte) in outside_literals(text) {
        let is_here = |sign: &&&str| text.as_bytes()[at..].starts_with(sign.as_bytes());
        if let Some(sign) = signs.iter().find(is_here).filter(|_| depth == 0 && at >= start) {
            pieces.push((before, &text[start..at]));
            (before, start) = (sign, at + sign.len());
        }
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    pieces.push((before, &text[start..]));
    pieces
}

/// What stands between the bracket that the text starts with and its partner.
pub fn bracketed(text: &str) -> Option<&str> {
    let mut depth = 0;
    let closes = |&(_, byte): &(usize, u8)| {
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        depth <= 0
    };
    text.get(1..outside_literals(text).find(closes)?.0)
}

pub fn without_parentheses(mut text: &str) -> &str {
    text = text.trim();
    while let Some(inside) = bracketed(text).filter(|it| text.starts_with('(') && it.len() + 2 == text.len())
    {
        text = inside.trim();
    }
    text
}

/// Replaces the names for which `new` has another. Fields and literals stay.
pub fn renamed<'a>(code: &str, new: impl Fn(&str) -> Option<&'a str>) -> String {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in outside_literals(code).filter(|&(at, _)| code.is_char_boundary(at)) {
        let (before, rest) = code.split_at(at);
        if before.ends_with(is_letter) || !rest.starts_with(is_letter) {
            continue;
        }
        let word = rest.split(|letter| !is_letter(letter)).next().unwrap_or_default();
        let is_field = before.trim_end().ends_with('.') || before.trim_end().ends_with("->");
        if let Some(name) = new(word).filter(|_| !is_field) {
            result.extend([&code[done..at], name]);
            done = at + word.len();
        }
    }
    result + &code[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let byte = |_| if random.bool() { random.u8(..) } else { *random.choice(b"\0?\\\"07").unwrap() };
            let bytes: Vec<u8> = (0..12).map(byte).collect();
            let literal = string_literal(&bytes);
            assert!(literal.is_ascii() && !literal.contains("??"));
            assert_eq!(unescape(&literal[1..literal.len() - 1]), bytes);
        }
    }
}
