//! Hides the GNU spellings that tree-sitter cannot read, so that the function around one is still understood.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A text of the same length for tree-sitter, and the places where it means something else.
pub fn readable(code: &str) -> (Vec<u8>, Vec<Range<usize>>) {
    static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
        let literal = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
        let words = r"(?-u:\b)(?:__const|__signed__|__typeof__|__typeof|typeof|__builtin_va_arg|__attribute__)(?-u:\b)";
        Regex::new(&format!("{literal}|{words}")).expect("a valid pattern")
    });
    let (mut text, mut hidden) = (code.as_bytes().to_vec(), Vec::<Range<usize>>::new());
    for word in TROUBLE.find_iter(code) {
        if hidden.last().is_some_and(|range| range.contains(&word.start())) {
            continue;
        }
        let mut overwrite = |range: Range<usize>, with: &str| {
            text[range.clone()].fill(b' ');
            text[range.start..range.start + with.len()].copy_from_slice(with.as_bytes());
        };
        let group = || parenthesized(code, word.end());
        let (range, with) = match word.as_str() {
            same @ ("__const" | "__signed__") => {
                overwrite(word.range(), same.trim_matches('_'));
                continue;
            }
            "__typeof__" | "__typeof" | "typeof" => {
                let is_name = |group: &Range<usize>| {
                    code[group.clone()]
                        .trim_matches(['(', ')', ' '])
                        .bytes()
                        .all(|byte| byte == b'_' || byte.is_ascii_alphanumeric())
                };
                (group().filter(|group| !is_name(group)).map(|group| word.start()..group.end), "int")
            }
            "__builtin_va_arg" => (
                group().and_then(|group| Some(group.start + code[group.clone()].find(',')?..group.end - 1)),
                "",
            ),
            "__attribute__" => (
                group()
                    .filter(|group| code[group.end..].trim_start().starts_with('='))
                    .map(|group| word.start()..group.end),
                "",
            ),
            _ => continue,
        };
        if let Some(range) = range {
            overwrite(range.clone(), with);
            hidden.push(range);
        }
    }
    (text, hidden)
}

/// The parentheses that follow `start`, with what is between them.
fn parenthesized(code: &str, start: usize) -> Option<Range<usize>> {
    let open = code.len() - code[start..].trim_start().len();
    let mut depth = 0;
    for (offset, byte) in code.as_bytes()[open..].iter().enumerate().take(4096) {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        if depth <= 0 {
            return (offset > 0).then_some(open..open + offset + 1);
        }
    }
    None
}
