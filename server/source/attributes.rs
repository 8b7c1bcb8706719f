//! Reads a declaration's text for what libclang drops: attributes with their arguments, and a prototype's names.

use std::ops::Range;

use super::c_text::{bracketed, outside_literals, split_outside_brackets};
use super::syntax;

#[derive(Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// Without its underscores and its `gnu::`.
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
}

/// Each `__attribute__((...))` and `[[...]]`, with what is in its brackets.
fn lists(code: &str) -> Vec<(Range<usize>, &str)> {
    let mut found: Vec<(Range<usize>, &str)> = Vec::new();
    for (at, _) in outside_literals(code).filter(|(_, byte)| b"_[".contains(byte)) {
        let rest = &code[at..];
        let after_word = rest.strip_prefix("__attribute").map(|it| it.trim_start_matches('_').trim_start());
        if let Some(brackets) = after_word.or(rest.starts_with("[[").then_some(rest))
            && found.last().is_none_or(|(last, _)| last.end <= at)
            && let Some(outer) = bracketed(brackets)
            && let Some(inner) = bracketed(outer.trim())
        {
            found.push((at..code.len() - brackets.len() + outer.len() + 2, inner));
        }
    }
    found
}

fn listed(list: &str) -> impl Iterator<Item = &str> {
    split_outside_brackets(list, &[","]).into_iter().map(|(_, it)| it.trim()).filter(|it| !it.is_empty())
}

pub fn attributes(code: &str) -> Vec<Attribute<'_>> {
    let each = lists(code).into_iter().flat_map(|(_, list)| listed(list)).map(|written| {
        let (name, arguments) = written.split_at(written.find('(').unwrap_or(written.len()));
        Attribute {
            name: name.rsplit(':').next().unwrap_or(name).trim().trim_matches('_'),
            arguments: listed(bracketed(arguments).unwrap_or_default()).collect(),
        }
    });
    each.collect()
}

/// The text that declares the name at this byte, and no other name, up to its end or its body.
fn declarator(code: &str, name_at: usize) -> Range<usize> {
    let is_end = |depth: &mut i32, byte: u8, opening: &[u8], closing: &[u8]| {
        *depth += i32::from(opening.contains(&byte)) - i32::from(closing.contains(&byte));
        b";{}".contains(&byte) || (byte == b',' && *depth <= 0)
    };
    let (mut before, mut after) = (0, 0);
    let start = code[..name_at].bytes().rposition(|byte| is_end(&mut before, byte, b")]", b"(["));
    let end = outside_literals(&code[name_at..]).find(|&(_, byte)| is_end(&mut after, byte, b"([", b")]"));
    start.map_or(0, |at| at + 1)..end.map_or(code.len(), |(at, _)| name_at + at)
}

/// The name in the `counted_by` of a parameter's or a field's text.
pub fn counter(code: &str) -> Option<&str> {
    attributes(code).into_iter().find(|it| it.name == "counted_by")?.arguments.first().copied()
}

/// The same for the field whose name is at this byte.
pub fn counter_of_field(code: &str, name_at: usize) -> Option<&str> {
    code.is_char_boundary(name_at).then(|| counter(&code[declarator(code, name_at)]))?
}

/// Whether the word stands only at the start of attribute lists, so that a macro of that name removes nothing else.
pub fn is_only_an_attribute(code: &str, word: &str) -> bool {
    let starts_list = |(at, _): (usize, &str)| {
        let before = code[..at].trim_end_matches(['_', ' ']);
        before.strip_suffix("((").is_some_and(|it| it.trim_end().ends_with("__attribute__"))
    };
    code.contains(word) && code.match_indices(word).all(starts_list)
}

/// The head of a function's prototype or definition.
pub struct Head<'a> {
    /// Those of the function itself.
    pub attributes: Vec<Attribute<'a>>,
    /// The text of each.
    pub parameters: Vec<&'a str>,
}

impl<'a> Head<'a> {
    /// `range` is that of a declaration of `name`.
    pub fn read(code: &'a str, range: &Range<usize>, name: &str) -> Option<Self> {
        let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
        let text = code.get(range.clone())?;
        let (name_at, list) = text.match_indices(name).find_map(|(at, _)| {
            let list = text[at + name.len()..].trim_start_matches(|it: char| it.is_whitespace() || it == ')');
            (list.starts_with('(') && !text[..at].ends_with(is_letter)).then_some((range.start + at, list))
        })?;
        let (whole, parameters) = (declarator(code, name_at), bracketed(list)?);
        let after = code.get(range.end - list.len() + parameters.len() + 2..whole.end).unwrap_or_default();
        let attributes = [&code[whole.start..name_at], after].into_iter().flat_map(attributes).collect();
        Some(Self { attributes, parameters: listed(parameters).collect() })
    }

    /// Empty for a parameter that has none.
    pub fn names(&self) -> Vec<String> {
        let name = |parameter: &&str| {
            let edits =
                lists(parameter).into_iter().map(|(range, _)| syntax::Edit { range, text: " ".into() });
            let program = format!("void f({});", syntax::apply_edits(parameter, edits.collect()));
            let tree = syntax::parse(&program);
            let declared =
                syntax::descendants(tree.root_node()).find(|it| it.kind() == "parameter_declaration");
            let name = syntax::declared_name(declared?.child_by_field_name("declarator")?)?;
            Some(program[name.byte_range()].to_owned())
        };
        self.parameters.iter().map(|parameter| name(parameter).unwrap_or_default()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_has_its_own_attributes_and_not_those_of_its_neighbours_or_parameters() {
        let code = "int a(void) __attribute__((cold)); [[gnu::nonnull(1)]] int f(char *__attribute__((nonnull)) p, \
                    size_t, int (*g)(int x, int y)) __attribute__ ((__access__ (read_only, 1, 2))), h(void) __attribute__((hot));";
        let head = Head::read(code, &(code.find("int f").unwrap()..code.len()), "f").unwrap();
        let found: Vec<_> = head.attributes.iter().map(|it| (it.name, it.arguments.join(" "))).collect();
        assert_eq!(found, [("nonnull", "1".to_owned()), ("access", "read_only 1 2".to_owned())]);
        assert_eq!(head.names(), ["p", "", "g"]);
    }

    #[test]
    fn a_counter_belongs_to_one_field() {
        let code = "struct s { int n; int *a __attribute__((counted_by(n))), *b; char *__attribute__((__counted_by__(n))) z; };";
        let counters = ["a ", "b;", "z;"].map(|name| counter_of_field(code, code.find(name).unwrap()));
        assert_eq!(counters, [Some("n"), None, Some("n")]);
        assert!(is_only_an_attribute(code, "counted_by"));
        assert!(!is_only_an_attribute("int counted_by(int);", "counted_by"));
    }
}
