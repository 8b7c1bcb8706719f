//! Contents for buffers that come from outside this search: from the project, and from the file's other units.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use crate::branches::Job;
use crate::project::samples_around;
use crate::source::c_text::unescape;

const MOST_LITERALS: usize = 1500;

#[derive(Default)]
pub struct Samples {
    pub all: Vec<Arc<[u8]>>,
    pub untried: VecDeque<Arc<[u8]>>,
    has_read_project: bool,
    /// By unit: how many of its contents are here.
    taken: HashMap<usize, usize>,
}

impl Samples {
    /// Takes in what is new since the last call. `wants` says whether a line's block is still to be reached.
    pub fn gather(&mut self, job: &Job, wants: impl Fn(u64) -> bool) {
        let mut new = Vec::new();
        if !std::mem::replace(&mut self.has_read_project, true) {
            new.extend(job.lessons.samples.get_or_init(|| of_project(job)).iter().cloned());
        }
        let lessons = job.lessons.shared();
        for (unit, contents) in &lessons.contents {
            if lessons.reached.get(unit).is_some_and(|blocks| blocks.iter().any(|&block| wants(block))) {
                let taken = self.taken.insert(*unit, contents.len()).unwrap_or(0);
                new.extend(contents[taken..].iter().rev().cloned());
            }
        }
        self.untried.extend(new.iter().cloned());
        self.all.extend(new);
    }
}

/// Files and literals take turns, since either may be what the code reads.
fn of_project(job: &Job) -> Vec<Arc<[u8]>> {
    let samples = samples_around(&job.program.target.path);
    let mut seen = HashSet::new();
    let literals = samples.tests.iter().flat_map(|text| literals(text)).filter(|it| seen.insert(it.clone()));
    let mut literals: Vec<Vec<u8>> = literals.take(4 * MOST_LITERALS).collect();
    // The short ones are mostly names and messages.
    literals.sort_by_key(|literal| literal.len() < 16);
    literals.truncate(MOST_LITERALS);
    let mut all: Vec<_> =
        samples.files.into_iter().zip((0..).step_by(2)).chain(literals.into_iter().zip(0..)).collect();
    all.sort_by_key(|(_, turn)| *turn);
    all.into_iter().map(|(bytes, _)| bytes.into()).collect()
}

/// The strings in some C, with adjacent ones joined, and its lists of bytes.
fn literals(code: &[u8]) -> Vec<Vec<u8>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let skipped = r"/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\\n])+'|#[ \t]*include[^\n]*";
        let byte = r"\s*(?:0[xX][[:xdigit:]]{1,2}|\d{1,3})\s*";
        Regex::new(&format!(r#"(?s-u){skipped}|"(?:\\.|[^"\\\n])*"|\{{(?:{byte},){{3,}}(?:{byte})?\s*\}}"#))
            .expect("the pattern is valid")
    });
    let (mut found, mut string_end) = (Vec::<Vec<u8>>::new(), None);
    for token in TOKEN.find_iter(code) {
        let text = String::from_utf8_lossy(token.as_bytes());
        let is_adjacent =
            string_end.take().is_some_and(|end| code[end..token.start()].trim_ascii().is_empty());
        if let Some(inside) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            let before = found.pop_if(|_| is_adjacent).unwrap_or_default();
            found.push([before, unescape(inside)].concat());
            string_end = Some(token.end());
        } else if text.starts_with('{') {
            let byte = |number: &str| match number.strip_prefix("0x") {
                Some(digits) => u8::from_str_radix(digits, 16).ok(),
                None => number.parse().ok(),
            };
            found.push(
                text.to_ascii_lowercase().split(['{', ',', '}']).map(str::trim).filter_map(byte).collect(),
            );
        } else if is_adjacent {
            string_end = Some(token.end());
        }
    }
    found.retain(|literal| literal.len() > 1);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tests_strings_are_joined_and_its_byte_lists_read() {
        let code = br#"#include "parser.h"
            /* "no" */ char quote = '"', *request = "GET / HTTP/1.1\r\n" // the first line
                "Host: \"a\"", *other = "x=1";
            unsigned char frame[] = {0x7E, 1, 0xff, 20,}; int pair[] = {1, 2};"#;
        assert_eq!(literals(code), [&b"GET / HTTP/1.1\r\nHost: \"a\""[..], b"x=1", &[0x7e, 1, 0xff, 20]]);
    }
}
