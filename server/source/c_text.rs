//! Bytes to C string literals, and back.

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
