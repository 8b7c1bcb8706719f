//! The part of a program that a model is shown: the unit and what it reaches, and nothing else.
//!
//! It is cut from the preprocessed text, so it is what the compiler saw, and comments stay behind.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use tree_sitter::Node;

use crate::source::syntax::{Edit, children, declared_name, descendants};
use crate::source::translation::{Location, Translation, reachable_names};

#[derive(Debug, Default)]
pub struct Excerpt {
    lines: Vec<(Location, String)>,
}

impl Excerpt {
    /// The first translation is the checked file.
    pub fn of(translations: &[&Translation], entry: &str) -> Self {
        let mut excerpt = Self::default();
        let mut shown = BTreeSet::new();
        for (translation, node) in needed_items(translations, entry) {
            // Two sources can include one header.
            if shown.insert((translation.locate(node.start_byte()), translation.code_of(node))) {
                excerpt.add_item(translation, node);
            }
        }
        for (_, code) in &mut excerpt.lines {
            code.truncate(code.trim_end().len());
        }
        excerpt
    }

    /// With the user's line numbers, under the name of each file.
    pub fn numbered(&self) -> String {
        let mut text = String::new();
        let mut file = None;
        for (location, code) in &self.lines {
            if file.replace(&location.file) != Some(&location.file) {
                _ = writeln!(text, "// {}", file_name(&location.file));
            }
            _ = writeln!(text, "{} | {code}", location.line);
        }
        text.trim_end().to_owned()
    }

    /// The code alone, which stays the same when an edit elsewhere moves it.
    pub fn unnumbered(&self) -> String {
        self.lines.iter().map(|(_, code)| format!("{code}\n")).collect()
    }

    /// The shown line that `12` or `a.c:12` means. A bare number is looked for in `usual_file` first.
    pub fn find(&self, reference: &str, usual_file: &Path) -> Option<&Location> {
        let (name, number) = reference.rsplit_once(':').unwrap_or(("", reference));
        let number: u32 = number.trim().parse().ok()?;
        let matches = |location: &&Location| {
            location.line == number && (name.is_empty() || location.file.ends_with(name))
        };
        self.locations().filter(matches).min_by_key(|location| location.file != usual_file)
    }

    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.lines.iter().map(|(location, _)| location)
    }

    fn add_item(&mut self, translation: &Translation, item: Node<'_>) {
        let mut edits: Vec<Edit> =
            descendants(item).flat_map(|node| fold_assert(translation, node)).collect();
        edits.sort_by_key(|edit| edit.range.start);
        let mut done = item.start_byte();
        for edit in edits {
            if edit.range.start >= done {
                self.add_code(translation, done..edit.range.start);
                self.add_text(translation.locate(edit.range.start), &edit.text);
                done = edit.range.end;
            }
        }
        self.add_code(translation, done..item.end_byte());
    }

    fn add_code(&mut self, translation: &Translation, range: Range<usize>) {
        let mut start = range.start;
        for piece in translation.code[range].split_inclusive('\n') {
            self.add_text(translation.locate(start), piece);
            start += piece.len();
        }
    }

    /// The preprocessor breaks a line around each system macro, so pieces of one line are joined.
    fn add_text(&mut self, location: Location, text: &str) {
        let location = Location { column: 1, ..location };
        match self.lines.last_mut() {
            _ if text.trim().is_empty() => {}
            Some((last, code)) if *last == location => {
                let (before, after) = (code.trim_end(), text.trim_start());
                let is_tight = before.ends_with('(') || after.starts_with([')', ';', ',']);
                *code = format!("{before}{}{after}", if is_tight { "" } else { " " });
            }
            _ => self.lines.push((location, text.to_owned())),
        }
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The user's definitions and declarations that `entry` needs, types too, in source order.
fn needed_items<'a>(translations: &[&'a Translation], entry: &'a str) -> Vec<(&'a Translation, Node<'a>)> {
    let items: Vec<_> = translations
        .iter()
        .flat_map(|&translation| top_level(translation).into_iter().map(move |node| (translation, node)))
        .collect();
    let mut definers: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, &(translation, node)) in items.iter().enumerate() {
        for name in defined_names(node) {
            definers.entry(translation.code_of(name)).or_default().push(index);
        }
    }
    let mut needed = BTreeSet::new();
    let mut pending: Vec<&str> = reachable_names(translations, entry).into_iter().collect();
    while let Some(name) = pending.pop() {
        for index in definers.remove(name).unwrap_or_default() {
            let (translation, item) = items[index];
            if needed.insert(index) {
                let names =
                    descendants(item).filter(|node| matches!(node.kind(), "identifier" | "type_identifier"));
                pending.extend(names.map(|node| translation.code_of(node)));
            }
        }
    }
    needed.into_iter().map(|index| items[index]).collect()
}

fn top_level(translation: &Translation) -> Vec<Node<'_>> {
    let mut items = Vec::new();
    let mut pending = vec![translation.tree.root_node()];
    while let Some(node) = pending.pop() {
        if matches!(node.kind(), "translation_unit" | "ERROR") {
            pending.extend(children(node).into_iter().rev());
        // Judged by its end, since the user's own item can start with a system macro such as `bool`.
        } else if !translation.lines.in_system_header(node.end_byte().saturating_sub(1)) {
            items.push(node);
        }
    }
    items
}

fn defined_names(item: Node<'_>) -> Vec<Node<'_>> {
    let mut names: Vec<_> =
        item.children_by_field_name("declarator", &mut item.walk()).filter_map(declared_name).collect();
    if item.kind() == "function_definition" {
        // `main() {}` has no type, so tree-sitter takes its name for one.
        return if names.is_empty() { item.child_by_field_name("type").into_iter().collect() } else { names };
    }
    let is_definition =
        |node: &Node| node.kind() == "enumerator" || node.child_by_field_name("body").is_some();
    names.extend(descendants(item).filter(is_definition).filter_map(|node| node.child_by_field_name("name")));
    names
}

/// Turns the expansion of `assert` back into `assert(condition)`. It is long, and holds the file's path.
fn fold_assert(translation: &Translation, call: Node<'_>) -> Vec<Edit> {
    let callee = call.child_by_field_name("function").map(|callee| translation.code_of(callee));
    let (Some("__assert_fail"), Some(arguments)) = (callee, call.child_by_field_name("arguments")) else {
        return Vec::new();
    };
    let edit = |range, text: &str| Edit { range, text: text.to_owned() };
    let ancestors = || std::iter::successors(call.parent(), Node::parent).take(9);
    // glibc has `((c) ? (void) 0 : fail)`, and `((void) sizeof (…), __extension__ ({ if (c) ; else fail; }))`.
    let whole = match call.parent() {
        Some(parent) if parent.kind() == "conditional_expression" => Some(parent),
        _ => ancestors().find(|node| node.kind() == "comma_expression"),
    };
    let condition = ancestors().find_map(|node| node.child_by_field_name("condition"));
    match (whole.and_then(|whole| whole.parent()), condition) {
        (Some(whole), Some(condition))
            if [whole, condition].iter().all(|node| node.kind() == "parenthesized_expression")
                && whole.byte_range().contains(&condition.start_byte()) =>
        {
            vec![
                edit(whole.start_byte()..condition.start_byte() + 1, "assert("),
                edit(condition.end_byte() - 1..whole.end_byte(), ")"),
            ]
        }
        _ => vec![edit(arguments.byte_range(), "()")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PREPROCESSED: &str = r#"# 1 "/usr/include/stdlib.h" 1 3
extern int abs(int);
# 1 "/home/me/shapes.h"
typedef unsigned count;
struct box { count sides; };
struct unused { int secret; };
# 3 "/home/me/a.c"
enum { LIMIT = 4 };
static int table[LIMIT];
int other(void) { return 1; }
static int helper(int i) { return table[abs(i)]; }
int entry(struct box *b) {
  ((void) sizeof ((b->sides) ? 1 : 0), __extension__ ({ if (
# 8 "/home/me/a.c"
   b->sides
# 8 "/home/me/a.c" 3 4
   ) ; else __assert_fail ("b->sides", "/home/me/a.c", 8, __extension__ __PRETTY_FUNCTION__); }))
# 8 "/home/me/a.c"
   ;
  ((b) ? (void) (0) : __assert_fail ("b", "/home/me/a.c", 9, __func__));
  if (!b) __assert_fail ("0", "/home/me/a.c", 10, __func__);
  return helper(1);
}
"#;

    fn excerpt() -> Excerpt {
        Excerpt::of(&[&Translation::parse(PREPROCESSED.into(), Path::new("a.c"))], "entry")
    }

    #[test]
    fn only_what_the_entry_reaches_is_shown() {
        let expected = "\
// shapes.h
1 | typedef unsigned count;
2 | struct box { count sides; }
// a.c
3 | enum { LIMIT = 4 }
4 | static int table[LIMIT];
6 | static int helper(int i) { return table[abs(i)]; }
7 | int entry(struct box *b) {
8 | assert(b->sides);
9 | assert(b);
10 |   if (!b) __assert_fail ();
11 |   return helper(1);
12 | }";
        assert_eq!(excerpt().numbered(), expected);
    }

    #[test]
    fn a_reference_finds_only_a_shown_line() {
        let excerpt = excerpt();
        let file =
            |reference| excerpt.find(reference, Path::new("/home/me/a.c")).map(|at| file_name(&at.file));
        assert_eq!([file("8"), file("a.c:8")], [Some("a.c".into()), Some("a.c".into())]);
        assert_eq!(file("2"), Some("shapes.h".into()));
        assert_eq!([file("5"), file("shapes.h:8"), file("last")], [None, None, None]);
    }
}
