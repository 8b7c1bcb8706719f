//! The part of a program that a model is shown: the unit and what it reaches, and nothing else.
//!
//! It is cut from the preprocessed text, so it is what the compiler saw. Comments are put back from the files.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use crate::harness::program::Program;
use crate::source::assertions::{asserted, is_failure};
use crate::source::comments::words;
use crate::source::graph::{Graph, Reach};
use crate::source::syntax::{Edit, descendants, parse};
use crate::source::translation::{Location, Translation};
use crate::source::typed::{ExprKind, Item, ItemKind, Node, StmtKind};

#[derive(Debug, Default)]
pub struct Excerpt {
    lines: Vec<(Location, String)>,
}

impl Excerpt {
    pub fn of(graph: &Graph, entry: &str) -> Self {
        Self::of_all(graph, &graph.reach(graph.find(entry)))
    }

    pub fn of_all(graph: &Graph, reach: &Reach) -> Self {
        let (mut excerpt, mut shown) = (Self::default(), BTreeSet::new());
        for source in graph.sources() {
            let is_reached =
                |name: &str| source.named(name).is_some_and(|named| reach.has(graph.symbol(source, named)));
            for declaration in needed_declarations(source, is_reached) {
                // Two sources can include one header.
                if shown.insert((source.locate(declaration.range.start), source.code_of(&declaration.range)))
                {
                    excerpt.add_declaration(source, &declaration);
                }
            }
        }
        for (_, code) in &mut excerpt.lines {
            code.truncate(code.trim_end().len());
        }
        excerpt
    }

    /// Adds the comments that stand on a shown line, or on lines of their own right above one.
    pub fn with_comments(self, program: &Program) -> Self {
        let (mut by_file, mut lines) = (HashMap::new(), Vec::new());
        for (location, code) in self.lines {
            let comments = by_file
                .entry(location.file.clone())
                .or_insert_with(|| comments_in(&program.file_text(&location.file)));
            let stands_alone = |line: &u32| comments.get(line).is_some_and(|(_, is_alone)| *is_alone);
            let first = (1..location.line).rev().take_while(stands_alone).last().unwrap_or(location.line);
            for line in first..location.line {
                lines.extend(
                    comments.remove(&line).map(|(text, _)| (Location { line, ..location.clone() }, text)),
                );
            }
            let own = comments.remove(&location.line).map(|(text, _)| format!(" {}", text.trim()));
            lines.push((location, code + &own.unwrap_or_default()));
        }
        Self { lines }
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

    fn add_declaration(&mut self, translation: &Translation, declaration: &Declaration<'_>) {
        let functions = declaration.items.iter().filter_map(|item| translation.function(&item.name));
        let defined = functions.filter(|function| declaration.range.contains(&function.body.range.start));
        let nodes = defined.flat_map(|function| function.definition.nodes());
        let mut edits: Vec<Edit> = nodes.flat_map(|node| fold_assert(translation, node)).collect();
        edits.sort_by_key(|edit| edit.range.start);
        let mut done = declaration.range.start;
        for edit in edits {
            if edit.range.start >= done {
                self.add_code(translation, done..edit.range.start);
                self.add_text(translation.locate(edit.range.start), &edit.text);
                done = edit.range.end;
            }
        }
        self.add_code(translation, done..declaration.range.end);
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

/// By line: the part of each comment that is on it, and whether nothing else is.
fn comments_in(text: &[u8]) -> HashMap<u32, (String, bool)> {
    let (text, mut found) = (String::from_utf8_lossy(text), HashMap::<u32, (String, bool)>::new());
    let (tree, lines) = (parse(&*text), text.lines().collect::<Vec<_>>());
    for comment in descendants(tree.root_node()).filter(|node| node.kind() == "comment") {
        for (part, row) in text[comment.byte_range()].lines().zip(comment.start_position().row..) {
            let (known, is_alone) = found.entry(row as u32 + 1).or_default();
            known.push_str(part);
            *is_alone = lines.get(row).is_some_and(|line| line.trim() == known.trim());
        }
    }
    found
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The items whose texts overlap, such as a typedef and its struct.
struct Declaration<'a> {
    range: Range<usize>,
    items: Vec<&'a Item>,
}

/// The user's own, in order.
fn declarations(source: &Translation) -> Vec<Declaration<'_>> {
    // Judged by its end, since the user's own item can start with a system macro such as `bool`.
    let is_users = |item: &&Item| !source.lines.in_system_header(item.range.end.saturating_sub(1));
    let mut items: Vec<&Item> = source.typed.items.iter().filter(is_users).collect();
    items.sort_by_key(|item| item.range.start);
    let mut all: Vec<Declaration<'_>> = Vec::new();
    for item in items {
        let rest = source.code.get(item.range.end..).unwrap_or_default().trim_start();
        let end = if rest.starts_with(';') { source.code.len() - rest.len() + 1 } else { item.range.end };
        match all.last_mut().filter(|last| item.range.start < last.range.end) {
            Some(last) => {
                last.range.end = last.range.end.max(end);
                last.items.push(item);
            }
            None => all.push(Declaration { range: item.range.start..end, items: vec![item] }),
        }
    }
    all
}

/// Those of the functions and variables that are reached, and of the types and enumerators that their text names.
fn needed_declarations(source: &Translation, is_reached: impl Fn(&str) -> bool) -> Vec<Declaration<'_>> {
    let all = declarations(source);
    let (mut pending, mut definers) = (Vec::new(), HashMap::<&str, Vec<usize>>::new());
    for (index, declaration) in all.iter().enumerate() {
        for item in &declaration.items {
            match item.kind {
                ItemKind::Function | ItemKind::Variable => {
                    pending.extend(is_reached(&item.name).then_some(index))
                }
                _ => definers.entry(&item.name).or_default().push(index),
            }
        }
    }
    let mut needed = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if needed.insert(index) {
            pending.extend(
                words(source.code_of(&all[index].range)).filter_map(|word| definers.remove(word)).flatten(),
            );
        }
    }
    all.into_iter().enumerate().filter(|(index, _)| needed.contains(index)).map(|(_, it)| it).collect()
}

/// Turns the expansion of `assert` back into `assert(condition)`. It is long, and holds the file's path.
fn fold_assert(source: &Translation, node: Node<'_>) -> Vec<Edit> {
    let edit = |range, text: &str| Edit { range, text: text.to_owned() };
    match node {
        Node::Stmt(statement) if matches!(statement.kind, StmtKind::Expr(_)) => {
            let Some(guard) = asserted(source, statement).filter(|guard| !guard.fails_when) else {
                return Vec::new();
            };
            let (whole, test) = (&statement.range, &guard.test.range);
            vec![edit(whole.start..test.start, "assert("), edit(test.end..whole.end, ")")]
        }
        Node::Expr(call) if is_failure(source, call) => match &call.kind {
            ExprKind::Call(callee, _) => vec![edit(callee.range.end..call.range.end, "()")],
            _ => Vec::new(),
        },
        _ => Vec::new(),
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
        Excerpt::of(&Graph::of(vec![Translation::of(PREPROCESSED)]), "entry")
    }

    #[test]
    fn only_what_the_entry_reaches_is_shown() {
        let expected = "\
// shapes.h
1 | typedef unsigned count;
2 | struct box { count sides; };
// a.c
3 | enum { LIMIT = 4 };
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
