//! Finds a column of a preprocessed line in the line that the user wrote.

/// The two lines agree, blanks aside, up to the first macro or comment and after the last.
/// A column between those goes to the start of the first. Columns count bytes from 1.
pub fn in_original(preprocessed: &[u8], column: u32, original: &[u8]) -> u32 {
    let marks = |line: &[u8]| -> Vec<(usize, u8)> {
        line.iter().copied().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()).collect()
    };
    let (expanded, written) = (marks(preprocessed), marks(&without_comments(original)));
    let position = expanded.iter().take_while(|(index, _)| *index + 1 < column as usize).count();
    let same_start = expanded.iter().zip(&written).take_while(|(a, b)| a.1 == b.1).count();
    let same_end = expanded.iter().rev().zip(written.iter().rev()).take_while(|(a, b)| a.1 == b.1).count();
    let from_end = expanded.len() - position;
    let index = match () {
        _ if position < same_start => position,
        _ if (1..=same_end).contains(&from_end) => written.len() - from_end,
        _ => same_start,
    };
    written.get(index).or(written.first()).map_or(1, |(index, _)| *index as u32 + 1)
}

/// Blanks comments and a byte order mark.
pub fn without_comments(line: &[u8]) -> Vec<u8> {
    static PARTS: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
        regex::bytes::Regex::new(
            r#"(?-u)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|/\*.*?(?:\*/|$)|//.*|^\xEF\xBB\xBF"#,
        )
        .expect("a valid pattern")
    });
    let blanked = |part: &regex::bytes::Captures<'_>| {
        part.get(1).map_or(vec![b' '; part[0].len()], |literal| literal.as_bytes().to_vec())
    };
    PARTS.replace_all(line, blanked).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_comments_and_macros_do_not_move_a_column() {
        assert_eq!(in_original(b" return a[i];", 9, b"\treturn   a[i];\r"), 11);
        assert_eq!(in_original(b" x = a[i];", 6, "/* é */ x = a[i]; // b".as_bytes()), 14);
        assert_eq!(in_original(b"x = (1 + 2) / y;", 13, b"x = N / y;"), 7);
        assert_eq!(in_original(b"x = (1 + 2) / y;", 8, b"x = N / y;"), 5);
    }
}
