//! What users tell us in comments: `//@ requires`, `//@ ensures`, `//@ assert` and `disprove: ignore`.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use regex::Regex;

use super::acsl::{self, Fact};
use super::preprocess::line_marker;
use super::syntax;
use super::translation::{Location, TooDeep};
use crate::project::without_byte_order_mark;

const CLAUSE_START: &str = "__disprove_clause";
const CLAUSE_END: &str = "__disprove_end";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keyword {
    Requires,
    Ensures,
    /// With the lines of the `#if` branch that it stands in, if any.
    Assert(Option<Range<u32>>),
    /// `access`, `nonnull` or `counted_by`, which say what a `requires` could.
    Attribute,
}

impl Keyword {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Requires | Self::Attribute => "requires",
            Self::Ensures => "ensures",
            Self::Assert(_) => "assert",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub keyword: Keyword,
    pub file: PathBuf,
    pub line: u32,
    pub written: String,
    /// As a C expression. `None` when it is left out.
    pub code: Option<String>,
    /// Why it has no code, if it has none.
    pub why_left_out: &'static str,
    /// It is the condition of an assert macro, which the build may have compiled out.
    pub is_macro_use: bool,
    pub facts: Vec<Fact>,
    /// Where an `assert` is checked, in the preprocessed text.
    pub before_byte: usize,
}

impl Clause {
    pub fn new(keyword: Keyword, file: &Path, line: u32, written: &str, code: Option<String>) -> Self {
        let (file, written, why_left_out) = (file.to_owned(), written.to_owned(), "it is not a C expression");
        Self {
            keyword,
            file,
            line,
            written,
            code,
            why_left_out,
            is_macro_use: false,
            facts: Vec::new(),
            before_byte: 0,
        }
    }

    pub fn is_precondition(&self) -> bool {
        matches!(self.keyword, Keyword::Requires | Keyword::Attribute)
    }

    pub fn leave_out(&mut self, why: &'static str) {
        (self.code, self.facts, self.why_left_out) = (None, Vec::new(), why);
    }

    /// Its code, and the terms of its facts.
    pub fn expressions(&mut self) -> impl Iterator<Item = &mut String> {
        self.code.iter_mut().chain(self.facts.iter_mut().flat_map(|fact| &mut fact.terms))
    }
}

pub fn clauses(file: &Path, text: &[u8]) -> Vec<Clause> {
    let pattern = |text: &str| Regex::new(text).expect("a valid pattern");
    static PATTERNS: OnceLock<[Regex; 4]> = OnceLock::new();
    let [annotations, next_keyword, clauses, undefinitions] = PATTERNS.get_or_init(|| {
        [
            r"(?m)^[ \t]*(//@.*(?:\n[ \t]*//@.*)*|/\*@(?s:.*?)\*/)|[;{}][ \t]*/[/*]@[ \t]*assert .*",
            r"\n[ \t]*//@[ \t]*(requires|ensures|assigns|assumes|behaviors?|complete|disjoint|decreases|terminates|allocates|frees|exits|loop|assert)(?-u:\b)",
            r"\b(requires|ensures|assert)\b\s*((?:\\(?:forall|exists|let)[^;]*;|[^;])*[^;\s])",
            r"(?m)^[ \t]*#[ \t]*undef[ \t]+([A-Za-z0-9_]+)",
        ]
        .map(pattern)
    });
    let text = String::from_utf8_lossy(without_byte_order_mark(text));
    let last_undefined: HashMap<&str, usize> = undefinitions
        .captures_iter(&text)
        .filter_map(|found| found.get(1))
        .map(|name| (name.as_str(), name.start()))
        .collect();
    let (mut found, mut first_line, mut counted) = (Vec::new(), 1, 0);
    for annotation in annotations.find_iter(&text) {
        first_line += text[counted..annotation.start()].matches('\n').count();
        counted = annotation.start();
        // A clause may go on in the next `//@` line, and needs no `;` before another.
        let joined = next_keyword.replace_all(annotation.as_str(), ";\n$1").replace("//@", " ");
        for clause in clauses.captures_iter(joined.trim_end_matches("*/")) {
            let before = &joined[..clause.get_match().start()];
            let written =
                clause[2].split_whitespace().filter(|word| *word != "@").collect::<Vec<_>>().join(" ");
            // Macros are expanded at the end of the file.
            let is_undefined_later = |word| last_undefined.get(word).is_some_and(|&at| at > counted);
            let line = (first_line + before.matches('\n').count()) as u32;
            let keyword = match &clause[1] {
                "requires" => Keyword::Requires,
                "ensures" => Keyword::Ensures,
                // Elsewhere it is a word of some other annotation.
                _ if !before
                    .trim_end_matches([' ', '\t', '\r', '\n', '@', '*', '/'])
                    .ends_with([';', '{', '}'])
                    && before.contains(char::is_alphanumeric) =>
                {
                    continue;
                }
                _ => Keyword::Assert(branch_around(&text, line)),
            };
            let why_left_out = if before.contains("behavior") {
                Some("it belongs to one behaviour")
            } else if annotation.as_str().starts_with([';', '{', '}']) {
                Some("its comment does not start the line")
            } else {
                words(&written).any(is_undefined_later).then_some("a macro in it is undefined further down")
            };
            let whole = Clause::new(keyword, file, line, &written, None);
            match why_left_out {
                Some(why_left_out) => found.push(Clause { why_left_out, ..whole }),
                None => found.extend(translated(&whole)),
            }
        }
    }
    found
}

fn translated(whole: &Clause) -> Vec<Clause> {
    let is_requires = whole.keyword == Keyword::Requires;
    let read = |written: &str| {
        let (code, facts) = match is_requires {
            true => acsl::requirement(written).unzip(),
            false => (acsl::as_c(written), None),
        };
        let why_left_out = match acsl::is_about_memory(written) {
            true => "this form of it is not supported",
            false => whole.why_left_out,
        };
        Clause {
            written: written.into(),
            code,
            facts: facts.unwrap_or_default(),
            why_left_out,
            ..whole.clone()
        }
    };
    if is_requires { acsl::parts(&whole.written) } else { vec![&*whole.written] }
        .into_iter()
        .map(read)
        .collect()
}

/// The lines of the innermost branch of an `#if` that holds this line.
fn branch_around(text: &str, line: u32) -> Option<Range<u32>> {
    let mut open = Vec::new();
    for (content, number) in text.lines().zip(1..) {
        let directive = content.trim_start().strip_prefix('#').map_or("", str::trim_start);
        if directive.starts_with("el") || directive.starts_with("endif") {
            match open.pop() {
                Some(start) if start < line && line < number => return Some(start..number),
                _ => {}
            }
        }
        open.extend((directive.starts_with("el") || directive.starts_with("if")).then_some(number));
    }
    None
}

/// Each statement of one line that uses a macro named like `assert`.
pub fn assert_macro_uses(file: &Path, text: &[u8]) -> Vec<Clause> {
    static USE: OnceLock<Regex> = OnceLock::new();
    let pattern = USE.get_or_init(|| {
        Regex::new(r#"^\s*\w*(?i:assert)\w*\s*\(([^;"'/#\\]*?)(?:,\s*"[^"]*"\s*)?\)\s*;"#)
            .expect("a valid pattern")
    });
    let text = String::from_utf8_lossy(without_byte_order_mark(text));
    let directives = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    let undefined: HashSet<&str> =
        directives.filter_map(|it| words(it.trim_start().strip_prefix("undef")?).next()).collect();
    let clause = |(line, number): (&str, u32)| {
        let written = pattern.captures(line)?[1].trim().to_owned();
        // One that calls a macro might not expand at the end of the file.
        let is_plain = !written.contains(',')
            && !written.split('(').rev().skip(1).any(|before| {
                let is_call = before.trim_end().ends_with(|last: char| last.is_alphanumeric() || last == '_');
                is_call && !words(before).last().is_some_and(|name| name.contains(char::is_lowercase))
            });
        let is_plain = is_plain && !words(&written).any(|word| undefined.contains(word));
        let code = (is_plain && acsl::plain(&written)? == written).then(|| written.clone())?;
        Some(Clause {
            is_macro_use: true,
            ..Clause::new(Keyword::Requires, file, number, &written, Some(code))
        })
    };
    text.lines().zip(1..).filter_map(clause).collect()
}

/// The names and numbers in a piece of C.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Text to put after a file, so that the preprocessor expands the macros in its clauses.
pub fn clauses_to_expand(clauses: &[Clause]) -> String {
    let marked = |mut clause: Clause| {
        let marker = line_marker(&clause.file, clause.line);
        clause
            .expressions()
            .map(|code| format!("{marker}{CLAUSE_START} {code} {CLAUSE_END}\n"))
            .collect::<String>()
    };
    clauses.iter().cloned().map(marked).collect()
}

/// Moves the expanded clauses out of the preprocessed text. They become code, so its limit holds for them.
pub fn take_expanded(preprocessed: &mut String, clauses: &mut [Clause]) -> Result<(), TooDeep> {
    let Some(start) = preprocessed.find(CLAUSE_START) else { return Ok(()) };
    let ending = preprocessed.split_off(start);
    let expansions = ending.split(CLAUSE_START).skip(1).filter_map(|part| part.split(CLAUSE_END).next());
    for (code, expansion) in clauses.iter_mut().flat_map(Clause::expressions).zip(expansions) {
        *code = expansion.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ");
    }
    let is_too_deep = |code: &String| {
        code.len() > syntax::DEEPEST
            && syntax::too_deep(&syntax::parse(format!("int x = ({code});"))).is_some()
    };
    match clauses.iter().find(|clause| clause.code.as_ref().is_some_and(is_too_deep)) {
        Some(clause) => Err(TooDeep(Location { file: clause.file.clone(), line: clause.line, column: 1 })),
        None => Ok(()),
    }
}

fn silences(line: &str) -> bool {
    line.split_once("disprove: ignore")
        .is_some_and(|(before, _)| before.contains("//") || before.contains("/*"))
}

/// Whether a comment on this line, or one of the comment lines just above it, silences it.
pub fn is_silenced(text: &[u8], line: u32) -> bool {
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(line as usize);
    is_last_line_silenced(&text[..lines.map(<[u8]>::len).sum()])
}

pub fn is_last_line_silenced(text: &[u8]) -> bool {
    let lines = without_byte_order_mark(text).split_inclusive(|&byte| byte == b'\n');
    let mut upward = lines.rev().map(String::from_utf8_lossy);
    let is_comment = |line: &str| ["//", "/*"].iter().any(|start| line.trim_start().starts_with(start));
    silences(&upward.next().unwrap_or_default())
        || upward.take_while(|line| is_comment(line)).any(|line| silences(&line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_contract_never_leaves_its_expression() {
        let samples = [
            "//@ requires 0 <= n < 64;\r\n//@ ensures n > 0 ==> \\result != \\null;\r\nint *f(int n);",
            "/*@ requires p[0] != 'a' && (i <= j <= k);\n  @ ensures \\true; */\n// disprove: ignore\nint g();",
            "//@ requires \\valid(p + (0 .. n-1)) && \\forall integer i; 0 <= i < n ==> p[i] < 4;\n//@ assert (a ==> b);",
        ];
        let words =
            ["//@ ", "/*@", "*/", "requires ", "ensures ", ";", "(", ")", "<", "==>", "@", "#", "'", "//"];
        crate::fuzz::bytes(&samples, &words, |text| {
            let mut clauses = clauses(Path::new("a.c"), text);
            for code in clauses.iter_mut().flat_map(Clause::expressions) {
                assert!(!code.contains('\n') && (!code.contains(';') || code.contains("__extension__")));
            }
            let mut expanded = clauses_to_expand(&clauses);
            _ = take_expanded(&mut expanded, &mut clauses);
            assert!(!expanded.contains(CLAUSE_START));
            assert!(!is_silenced(text, 4) || String::from_utf8_lossy(text).contains("disprove: ignore"));
        });
    }
}
