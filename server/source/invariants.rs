//! The invariants that users write in comments. Each is a guess for a prover to check, and is never assumed.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::c_text::renamed;
use super::syntax;

const LONGEST: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub enum About {
    /// The one that starts on this line.
    Loop(u32),
    /// An object, which the invariant calls by this name.
    Type(String),
    Statics,
}

/// Each `loop invariant`, `type invariant` and `global invariant`, as it is written.
pub fn invariants(text: &str) -> Vec<(About, String)> {
    static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
        let heads = r"(loop)\s+invariant\s|type\s+invariant\s+\w+\s*\([^()]*?(\w+)\s*\)\s*=|global\s+invariant\s+\w+\s*:";
        Regex::new(&format!(r"(?:{heads})((?:\s*\\forall[^;]*;)*[^;]+);")).expect("a valid pattern")
    });
    if !text.contains("invariant") {
        return Vec::new();
    }
    let (tree, mut found, mut words) = (syntax::parse(text), Vec::new(), String::new());
    for comment in syntax::descendants(tree.root_node()).filter(|node| node.kind() == "comment") {
        let own = text[comment.byte_range()][2..].strip_prefix('@');
        words.extend([own.unwrap_or_default(), " "]);
        // A clause may go on in the next `//@` line.
        let next = comment.next_sibling();
        if next.as_ref().map(Node::kind) == Some("comment") {
            continue;
        }
        for clause in CLAUSE.captures_iter(&std::mem::take(&mut words).replace('@', " ")) {
            let about = match (clause.get(1), clause.get(2)) {
                (Some(_), _) => About::Loop(next.map_or(0, |code| code.start_position().row as u32 + 1)),
                (_, Some(name)) => About::Type(name.as_str().to_owned()),
                _ => About::Statics,
            };
            found.push((about, clause[3].split_whitespace().collect::<Vec<_>>().join(" ")));
        }
    }
    found
}

/// A comment is not preprocessed, so this puts in the constants that `text` defines. `None` if it is too long.
pub fn with_macros(expression: &str, text: &str) -> Option<String> {
    static DEFINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*#\s*define\s+(\w+)[ \t]+(.*?)(?://|/\*|\r?$)").expect("a valid pattern")
    });
    let macros: HashMap<&str, &str> = DEFINE
        .captures_iter(text)
        .map(|found| found.extract().1)
        .map(|[name, value]| (name, value))
        .collect();
    let fits = |code: &String| code.len() <= LONGEST;
    let expand = |code: String, _| Some(renamed(&code, |word| macros.get(word).copied())).filter(fits);
    (0..3).try_fold(expression.to_owned(), expand)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_read_with_what_it_is_about() {
        let text = "#define N 9 // cells\r\n//@ type invariant ok(struct ring *r) = r->at < N\r\n//@   && r->at;\r\n\
                    /*@ global invariant low: level <= 3; */\r\n// loop invariant 0;\r\n\
                    void f(void) {\r\n  //@ loop invariant i <= N;\r\n  // Why.\r\n  for (;;) ;\r\n}";
        let expected = [
            (About::Type("r".into()), "r->at < N && r->at"),
            (About::Statics, "level <= 3"),
            (About::Loop(9), "i <= N"),
        ];
        assert_eq!(invariants(text), expected.map(|(about, text)| (about, text.to_owned())));
        assert_eq!(with_macros("r->N < N", text).unwrap().trim(), "r->N < 9");
    }
}
