//! The line of the user's file that a location names.

use std::ops::Range;

use crate::source::columns::without_comments;
use crate::source::translation::Location;

pub struct SourceLine {
    pub text: String,
    /// The word or sign at the location, as bytes of `text`.
    pub word: Range<usize>,
    /// How many equal lines come before it in its function.
    pub repeats: usize,
    /// The text and its repeats, with comments left out.
    pub code: (String, usize),
}

impl SourceLine {
    pub fn at(location: &Location) -> Option<Self> {
        Self::of(&std::fs::read(&location.file).ok()?, location)
    }

    fn of(file: &[u8], location: &Location) -> Option<Self> {
        let all = file.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let lines: Vec<&[u8]> = all.flat_map(|line| line.split(|&byte| byte == b'\r')).collect();
        let (line, earlier) = lines.get(..location.line as usize)?.split_last()?;
        let in_function = earlier.iter().rev().take_while(|line| !line.starts_with(b"}"));
        let code = without_comments(line);
        let has_same_code = |other: &&&[u8]| without_comments(other).trim_ascii() == code.trim_ascii();
        let code =
            (String::from_utf8_lossy(&code).into_owned(), in_function.clone().filter(has_same_code).count());
        let repeats = in_function.filter(|other| other.trim_ascii() == line.trim_ascii()).count();
        let (before, after) = line.split_at((location.column as usize).saturating_sub(1).min(line.len()));
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        let before = before.trim_start_matches('\u{feff}');
        let name_length = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
        let length = name_length.max(after.chars().next().map_or(0, char::len_utf8));
        Some(Self {
            text: format!("{before}{after}"),
            word: before.len()..before.len() + length,
            repeats,
            code,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_is_found_in_any_encoding() {
        let at = |line, column| Location { file: "a.c".into(), line, column };
        let line = SourceLine::of(b"}\r\n/*\xe9*/\tdays[i];\r\n/*\xe9*/\tdays[i];", &at(3, 7)).unwrap();
        assert_eq!((&line.text[line.word], line.repeats), ("days", 1));
        assert_eq!(SourceLine::of(b"a", &at(1, 99)).unwrap().word, 1..1);
        assert!(SourceLine::of(b"a", &at(2, 1)).is_none() && SourceLine::of(b"a", &at(0, 1)).is_none());
    }
}
