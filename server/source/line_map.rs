//! Reads the line markers of preprocessed text.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::c_text::unescape;
use super::translation::Location;

#[derive(Clone, Debug)]
struct Line {
    start: usize,
    file: usize,
    number: u32,
    in_system_header: bool,
    is_included: bool,
}

#[derive(Clone, Debug)]
pub struct LineMap {
    /// Every file that the text came from.
    pub files: Vec<PathBuf>,
    lines: Vec<Line>,
    /// Indices into `lines`, by file and number.
    by_origin: OnceLock<Vec<usize>>,
}

impl LineMap {
    /// Also returns the text with each directive blanked.
    pub fn read(text: &str, origin: &Path) -> (Self, String) {
        let mut map = Self { files: vec![origin.to_owned()], lines: Vec::new(), by_origin: OnceLock::new() };
        let mut code = String::with_capacity(text.len());
        let (mut file, mut number, mut in_system_header) = (0, 1, false);
        let mut depth = 0_usize;
        for line in text.split_inclusive('\n') {
            map.lines.push(Line {
                start: code.len(),
                file,
                number,
                in_system_header,
                is_included: depth > 0,
            });
            number = number.saturating_add(1);
            let Some(directive) = line.trim_start().strip_prefix('#') else {
                code.push_str(line);
                continue;
            };
            code.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            if let Some((next, path, flags)) = marker(directive) {
                number = next;
                in_system_header = flags.contains('3');
                depth = (depth + usize::from(flags.contains('1'))).saturating_sub(flags.contains('2').into());
                file = map.files.iter().position(|known| *known == path).unwrap_or_else(|| {
                    map.files.push(path);
                    map.files.len() - 1
                });
            }
        }
        // Where the last line ends.
        map.lines.push(Line { start: code.len(), file, number, in_system_header, is_included: depth > 0 });
        (map, code)
    }

    fn line_of(&self, byte: usize) -> Option<&Line> {
        self.lines.get(self.lines.partition_point(|line| line.start <= byte).saturating_sub(1))
    }

    pub fn locate(&self, byte: usize) -> Location {
        let (file, line, start) =
            self.line_of(byte).map_or((0, 1, 0), |line| (line.file, line.number, line.start));
        Location { file: self.files[file].clone(), line, column: (byte - start) as u32 + 1 }
    }

    pub fn in_system_header(&self, byte: usize) -> bool {
        self.line_of(byte).is_some_and(|line| line.in_system_header)
    }

    /// Whether an `#include` brought the byte in. A `#line` directive changes only the name of its file.
    pub fn is_included(&self, byte: usize) -> bool {
        self.line_of(byte).is_some_and(|line| line.is_included)
    }

    /// The bytes that come from system headers, in order.
    pub fn system_ranges(&self) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for pair in self.lines.windows(2).filter(|pair| pair[0].in_system_header) {
            match ranges.last_mut().filter(|last| last.end == pair[0].start) {
                Some(last) => last.end = pair[1].start,
                None => ranges.push(pair[0].start..pair[1].start),
            }
        }
        ranges
    }

    /// The files that are not the system's.
    pub fn user_files(&self) -> impl Iterator<Item = &Path> {
        let own: std::collections::BTreeSet<usize> =
            self.lines.iter().filter(|line| !line.in_system_header).map(|line| line.file).collect();
        own.into_iter().map(|index| self.files[index].as_path()).filter(|file| file.is_absolute())
    }

    /// The bytes of the preprocessed lines that came from one line of the user's.
    pub fn ranges_of(&self, file: &Path, number: u32) -> impl Iterator<Item = Range<usize>> {
        let file = self.files.iter().position(|known| known == file);
        let origin = |index: &usize| (Some(self.lines[*index].file), self.lines[*index].number);
        let sorted = self.by_origin.get_or_init(|| {
            let mut indices: Vec<usize> = (0..self.lines.len() - 1).collect();
            indices.sort_by_key(origin);
            indices
        });
        let from_first = &sorted[sorted.partition_point(|index| origin(index) < (file, number))..];
        let own = from_first.iter().take_while(move |index| origin(index) == (file, number));
        own.map(|&index| self.lines[index].start..self.lines[index + 1].start)
    }
}

/// Splits ` 12 "file.h" 1 3` into the line, the file and the flags.
fn marker(directive: &str) -> Option<(u32, PathBuf, &str)> {
    use std::os::unix::ffi::OsStringExt;
    let (number, rest) = directive.trim_start().trim_start_matches("line").split_once('"')?;
    let (name, flags) = rest.rsplit_once('"')?;
    Some((number.trim().parse().ok()?, std::ffi::OsString::from_vec(unescape(name)).into(), flags))
}
