//! Ties a place in a saved file to the buffer, however the buffer is edited around it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tower_lsp::lsp_types as lsp;

use super::text::Text;
use crate::replay::FailureKind;
use crate::source::translation::Location;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One name for a file, whatever links lead to it.
pub fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

/// A file as it was on disk. The checks count its bytes, and the editor counts its decoded text.
#[derive(Debug)]
pub struct Snapshot {
    path: PathBuf,
    bytes: Arc<[u8]>,
    lines: Vec<Range<usize>>,
    pub text: Text,
}

impl Snapshot {
    /// Only the editor knows how it decoded the file, so its `buffer` stands for the bytes when it fits them.
    pub fn new(path: PathBuf, bytes: Arc<[u8]>, buffer: Option<Text>) -> Self {
        let lines = split_lines(&bytes);
        let content = |line: usize| {
            let content = lines.get(line).map_or(&[][..], |range| &bytes[range.clone()]);
            content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content)
        };
        let is_utf8 = str::from_utf8(&bytes).is_ok();
        let fits = |buffer: &Text| {
            (0..lines.len().max(buffer.line_count())).all(|line| {
                let shown = buffer.slice(buffer.line(line));
                shown.trim_start_matches('\u{feff}').as_bytes() == content(line)
                    || !(is_utf8 || shown.is_ascii() || content(line).is_ascii())
            })
        };
        let decode = || Text::new(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        let text = buffer.filter(fits).unwrap_or_else(decode);
        Self { path, bytes, lines, text }
    }

    /// The byte of the decoded text that a location names.
    fn byte(&self, location: &Location) -> usize {
        let index = location.line.saturating_sub(1) as usize;
        let line = self.text.line(index);
        let saved = self.lines.get(index).map_or(&[][..], |range| &self.bytes[range.clone()]);
        let (before, after) = saved.split_at((location.column.saturating_sub(1) as usize).min(saved.len()));
        if before.is_ascii() {
            return (line.start + before.len()).min(line.end);
        }
        // Whatever the encoding, the ASCII code that starts there reads the same in both.
        let code: String =
            after.iter().take_while(|byte| byte.is_ascii()).map(|&byte| byte as char).collect();
        let earlier = String::from_utf8_lossy(before).matches(&code).count();
        line.start + self.text.slice(line).match_indices(&code).nth(earlier).map_or(0, |(at, _)| at)
    }

    /// The expression that failed, or else its whole line.
    pub fn failing_expression(&self, location: &Location, kind: Option<FailureKind>) -> Anchor {
        use FailureKind::*;
        let kinds: &[&str] = match kind {
            None | Some(Assertion | InvalidFree | Leak) => &["call_expression"],
            Some(Hang) => &[],
            Some(DivisionByZero | SignedOverflow | InvalidShift) => &[
                "binary_expression",
                "unary_expression",
                "update_expression",
                "assignment_expression",
                "call_expression",
            ],
            Some(_) => &[
                "subscript_expression",
                "pointer_expression",
                "field_expression",
                "assignment_expression",
                "call_expression",
            ],
        };
        let byte = self.byte(location);
        let line = self.text.trimmed_line(self.text.line_of(byte));
        let node = self.text.nodes_at(byte).find(|node| kinds.contains(&node.kind()));
        self.anchor(node.map_or(line.clone(), |node| {
            node.start_byte().max(line.start)..node.end_byte().min(line.end).max(line.start)
        }))
    }

    /// A function's name, or the line of the macro that defines the function.
    pub fn function_name(&self, location: &Location, name: &str) -> Anchor {
        let line = self.text.trimmed_line(location.line.saturating_sub(1) as usize);
        let around = self.text.definition_at(line.start).into_iter().chain(&self.text.definitions);
        let written = around.into_iter().find(|definition| definition.name == name);
        self.anchor(written.map_or(line, |definition| definition.name_range.clone()))
    }

    /// A line, counted from 0.
    pub fn whole_line(&self, line: usize) -> Anchor {
        self.anchor(self.text.trimmed_line(line))
    }

    fn anchor(&self, bytes: Range<usize>) -> Anchor {
        let (scope, start) = match self.text.definition_at(bytes.start) {
            Some(function) if bytes.end <= function.range.end => {
                let scope = Scope::Function { name: function.name.clone(), hash: function.hash };
                (scope, function.range.start)
            }
            _ => {
                let line = self.text.line(self.text.line_of(bytes.start));
                (Scope::Line(self.text.slice(line.clone())), line.start)
            }
        };
        Anchor {
            path: self.path.clone(),
            saved_range: self.text.range(&bytes),
            scope,
            within: bytes.start - start..bytes.end - start,
        }
    }
}

/// The lines without their endings, which are those of both C and the protocol.
pub fn split_lines(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for (at, &byte) in bytes.iter().enumerate() {
        let ends_crlf = byte == b'\n' && at > 0 && bytes[at - 1] == b'\r';
        if matches!(byte, b'\r' | b'\n') {
            lines.extend((!ends_crlf).then_some(start..at));
            start = at + 1;
        }
    }
    lines.push(start..bytes.len());
    lines
}

#[derive(Clone, Debug)]
enum Scope {
    Function {
        name: String,
        hash: u64,
    },
    /// For code in which tree-sitter sees no function, as when a macro writes it.
    Line(String),
}

/// A place that moves with its function, is lost while that function differs, and comes back on undo.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub path: PathBuf,
    /// For a file that is not open.
    pub saved_range: lsp::Range,
    scope: Scope,
    within: Range<usize>,
}

impl Anchor {
    pub fn find_in(&self, text: &Text) -> Option<Range<usize>> {
        let saved_line = self.saved_range.start.line as usize;
        let start = match &self.scope {
            Scope::Function { name, hash } => {
                text.definitions.iter().find(|f| f.hash == *hash && f.name == *name)?.range.start
            }
            Scope::Line(content) => {
                let outwards = (0..text.line_count().max(saved_line + 1))
                    .flat_map(|distance| [saved_line + distance, saved_line.saturating_sub(distance)]);
                let mut lines = outwards.map(|line| text.line(line));
                lines.find(|line| line.len() == content.len() && text.slice(line.clone()) == *content)?.start
            }
        };
        Some(start + self.within.start..start + self.within.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What gets underlined in `now`, for a bad index at the first `t[` of `saved`, which was `shown` then.
    fn underlined(saved: &[u8], shown: &str, now: &str) -> Option<(u32, String)> {
        let at = saved.windows(2).position(|pair| pair == b"t[").unwrap();
        let lines = split_lines(&saved[..at]);
        let column = lines.last().unwrap().len() as u32 + 1;
        let location = Location { file: "a.c".into(), line: lines.len() as u32, column };
        let snapshot = Snapshot::new("a.c".into(), saved.into(), Some(Text::new(shown)));
        let now = Text::new(now);
        let bytes = snapshot.failing_expression(&location, Some(FailureKind::OutOfBounds)).find_in(&now)?;
        Some((now.position(bytes.start).line, now.slice(bytes)))
    }

    #[test]
    fn follows_its_function_and_goes_when_that_changes() {
        let saved = "int f(int i) {\n  return t[i] + 1;\n}\n";
        let after = |now: &str| underlined(saved.as_bytes(), saved, now);
        assert_eq!(after(saved), Some((1, "t[i]".into())));
        assert_eq!(after(&format!("int g(void) {{}}\n\n{saved}int h(")), Some((3, "t[i]".into())));
        assert_eq!(after(&saved.replace("+ 1", "+ 2")), None);
        assert_eq!(after(&format!("//@ requires i < 2;\n{saved}")), None);
    }

    #[test]
    fn any_encoding_gives_the_same_underline() {
        let cases: [(&[u8], &str); 6] = [
            (b"\xef\xbb\xbf", ""),
            (b"/* \xe9\xe9 */\t", "/* éé */\t"),
            (b"/* \xe9 */", "/* \u{fffd} */"),
            (b"/* \xd6\xd0\x81\x40 */", "/* 中丂 */"),
            ("/* 😀 */".as_bytes(), "/* 😀 */"),
            (b"\r\n\r", "\n\n"),
        ];
        for (saved, shown) in cases {
            let code = "int f(int i) { return t[i]; }";
            let shown = format!("{shown}{code}\n");
            let found = underlined(&[saved, code.as_bytes()].concat(), &shown, &shown);
            assert_eq!(found.unwrap().1, "t[i]", "{shown}");
        }
    }

    #[test]
    fn a_buffer_that_is_not_the_saved_file_does_not_stand_for_it() {
        let (saved, edited) = ("int f(int i) { return t[i]; }", "int f(int i) { return t[0]; }");
        assert_eq!(underlined(saved.as_bytes(), edited, edited), None);
    }

    #[test]
    fn code_outside_any_function_follows_its_line() {
        let saved = "GETTER(f, t[i])\n";
        assert_eq!(underlined(saved.as_bytes(), saved, &format!("\n\n{saved}")).unwrap().0, 2);
    }

    #[test]
    fn any_place_in_a_damaged_file_is_found_again() {
        let sample = b"\xef\xbb\xbfint f(int i) {\r\n\t/* \xe9 */ return t[i] / 2;\r\n}\nGETTER(g, t[1]) // \xf0\x9f\x98\x80\n";
        crate::fuzz::bytes(&[sample], &["\r", "{", "}", "\u{a0}", "\u{2028}", "\x0c"], |saved| {
            let latin: String = saved.iter().map(|&byte| byte as char).collect();
            for buffer in [None, Some(Text::new(&latin))] {
                let snapshot = Snapshot::new("a.c".into(), saved.into(), buffer);
                for (line, column) in [(0, 0), (1, 5), (2, 18), (2, 23), (4, 11), (4, 99), (9, 1)] {
                    let location = Location { file: "a.c".into(), line, column };
                    let failure = snapshot.failing_expression(&location, Some(FailureKind::OutOfBounds));
                    for anchor in [failure, snapshot.function_name(&location, "f")] {
                        let found = anchor.find_in(&snapshot.text).unwrap();
                        assert_eq!(snapshot.text.slice(found.clone()).len(), found.len());
                    }
                }
            }
        });
    }
}
