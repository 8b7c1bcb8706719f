//! What users tell us in comments: `//@ requires`, `//@ ensures` and `disprove: ignore`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use regex::Regex;
use tree_sitter::Node;

use super::preprocess::line_marker;
use super::syntax::{self, Edit, apply_edits, descendants};
use super::translation::{Location, TooDeep};
use crate::project::without_byte_order_mark;

/// What `\result` becomes.
pub const RESULT: &str = "__disprove_result";
const CLAUSE_START: &str = "__disprove_clause";
const CLAUSE_END: &str = "__disprove_end";

#[derive(Clone, Debug)]
pub struct Clause {
    pub is_requires: bool,
    pub file: PathBuf,
    pub line: u32,
    pub written: String,
    /// As a C expression. `None` when it is left out.
    pub code: Option<String>,
    /// Why it has no code, if it has none.
    pub why_left_out: &'static str,
    /// It is the condition of an assert macro, which the build may have compiled out.
    pub is_macro_use: bool,
}

pub fn clauses(file: &Path, text: &[u8]) -> Vec<Clause> {
    let pattern = |text: &str| Regex::new(text).expect("a valid pattern");
    static PATTERNS: OnceLock<[Regex; 4]> = OnceLock::new();
    let [annotations, next_keyword, clauses, undefinitions] = PATTERNS.get_or_init(|| {
        [
            r"(?m)^[ \t]*(//@.*(?:\n[ \t]*//@.*)*|/\*@(?s:.*?)\*/)",
            r"\n[ \t]*//@[ \t]*(requires|ensures|assigns|assumes|behaviors?|complete|disjoint|decreases|terminates|allocates|frees|exits|loop|assert)(?-u:\b)",
            r"\b(requires|ensures)\b\s*([^;]*[^;\s])",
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
            let (code, why_left_out) = if before.contains("behavior") {
                (None, "it belongs to one behaviour")
            } else if words(&written).any(is_undefined_later) {
                (None, "a macro in it is undefined further down")
            } else {
                (as_c(&written), "it is not a C expression")
            };
            found.push(Clause {
                is_requires: &clause[1] == "requires",
                file: file.to_owned(),
                line: (first_line + before.matches('\n').count()) as u32,
                written,
                code,
                why_left_out,
                is_macro_use: false,
            });
        }
    }
    found
}

/// Each statement of one line that uses a macro named like `assert`.
pub fn assert_macro_uses(file: &Path, text: &[u8]) -> Vec<Clause> {
    static USE: OnceLock<Regex> = OnceLock::new();
    let pattern = USE.get_or_init(|| {
        Regex::new(r#"^\s*\w*(?i:assert)\w*\s*\(([^;"'/#\\]*?)(?:,\s*"[^"]*"\s*)?\)\s*;"#)
            .expect("a valid pattern")
    });
    let text = String::from_utf8_lossy(without_byte_order_mark(text));
    let clause = |(line, number): (&str, u32)| {
        let written = pattern.captures(line)?[1].trim().to_owned();
        // One that calls a macro might not expand at the end of the file.
        let is_plain = !written.contains(',')
            && !written.split('(').rev().skip(1).any(|before| {
                before.trim_end().ends_with(|last: char| last.is_alphanumeric() || last == '_')
            });
        let code = (is_plain && expression_as_c(&written)? == written).then(|| written.clone())?;
        let (file, code) = (file.to_owned(), Some(code));
        Some(Clause {
            is_requires: true,
            file,
            line: number,
            written,
            code,
            why_left_out: "",
            is_macro_use: true,
        })
    };
    text.lines().zip(1..).filter_map(clause).collect()
}

/// The names and numbers in a piece of C.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Spells out ACSL's `a ==> b`.
fn as_c(written: &str) -> Option<String> {
    let mut parts = written.split("==>").map(expression_as_c).collect::<Option<Vec<_>>>()?;
    let conclusion = parts.pop()?;
    let premises: String = parts.iter().map(|premise| format!("(!({premise}) || (")).collect();
    Some(premises + &conclusion + &"))".repeat(parts.len()))
}

/// Spells out ACSL's words, and its `a <= b < c`, which C would misread.
fn expression_as_c(written: &str) -> Option<String> {
    let words = [("\\result", RESULT), ("\\null", "((void *)0)"), ("\\true", "1"), ("\\false", "0")];
    let code = words.iter().fold(written.to_owned(), |code, (acsl, c)| code.replace(acsl, c));
    let (before, after) = ("int x = (", "\n);");
    let program = format!("{before}{code}{after}");
    let tree = syntax::parse(&program);
    let has_effect = |node: Node| {
        matches!(
            node.kind(),
            "assignment_expression" | "update_expression" | "compound_statement" | "comment"
        )
    };
    let whole = tree.root_node().named_descendant_for_byte_range(before.len() - 1, program.len() - 1)?;
    if whole.kind() != "parenthesized_expression"
        || tree.root_node().has_error()
        || descendants(tree.root_node()).any(has_effect)
    {
        return None;
    }
    let is_ordering = |node: &Node| {
        node.kind() == "binary_expression"
            && node
                .child_by_field_name("operator")
                .is_some_and(|sign| matches!(sign.kind(), "<" | "<=" | ">" | ">="))
    };
    let middles = descendants(tree.root_node()).filter(is_ordering).filter_map(|node| {
        node.child_by_field_name("left").filter(is_ordering)?.child_by_field_name("right")
    });
    let edits = middles
        .map(|middle| Edit::insert(middle.end_byte(), format!(" && {}", &program[middle.byte_range()])));
    let program = apply_edits(&program, edits.collect());
    Some(program[before.len()..program.len() - after.len()].to_owned())
}

/// Text to put after a file, so that the preprocessor expands the macros in its clauses.
pub fn clauses_to_expand(clauses: &[Clause]) -> String {
    let marked = |clause: &Clause| {
        Some(format!(
            "{}{CLAUSE_START} {} {CLAUSE_END}\n",
            line_marker(&clause.file, clause.line),
            clause.code.as_ref()?
        ))
    };
    clauses.iter().filter_map(marked).collect()
}

/// Moves the expanded clauses out of the preprocessed text. They become code, so its limit holds for them.
pub fn take_expanded(preprocessed: &mut String, clauses: &mut [Clause]) -> Result<(), TooDeep> {
    let Some(start) = preprocessed.find(CLAUSE_START) else { return Ok(()) };
    let ending = preprocessed.split_off(start);
    let expansions = ending.split(CLAUSE_START).skip(1).filter_map(|part| part.split(CLAUSE_END).next());
    for (code, expansion) in clauses.iter_mut().filter_map(|clause| clause.code.as_mut()).zip(expansions) {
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
    fn acsl_spellings_become_c() {
        assert_eq!(as_c("0 <= n < 64").unwrap(), "0 <= n && n < 64");
        assert_eq!(as_c("a ==> \\result > 0").unwrap(), "(!(a ) || ( __disprove_result > 0))");
        for unsupported in ["\\valid(p)", "n = 3", "n); exit(1", "a <==> b", "\\forall int i"] {
            assert_eq!(as_c(unsupported), None, "{unsupported}");
        }
    }

    #[test]
    fn a_damaged_contract_never_leaves_its_expression() {
        let samples = [
            "//@ requires 0 <= n < 64;\r\n//@ ensures n > 0 ==> \\result != \\null;\r\nint *f(int n);",
            "/*@ requires p[0] != 'a' && (i <= j <= k);\n  @ ensures \\true; */\n// disprove: ignore\nint g();",
        ];
        let words =
            ["//@ ", "/*@", "*/", "requires ", "ensures ", ";", "(", ")", "<", "==>", "@", "#", "'", "//"];
        crate::fuzz::bytes(&samples, &words, |text| {
            let mut clauses = clauses(Path::new("a.c"), text);
            assert!(clauses.iter().flat_map(|clause| &clause.code).all(|code| !code.contains(['\n', ';'])));
            let mut expanded = clauses_to_expand(&clauses);
            _ = take_expanded(&mut expanded, &mut clauses);
            assert!(!expanded.contains(CLAUSE_START));
            assert!(!is_silenced(text, 4) || String::from_utf8_lossy(text).contains("disprove: ignore"));
        });
    }
}
