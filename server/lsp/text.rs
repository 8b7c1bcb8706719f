//! A text as an editor holds it, with its syntax tree. Positions are converted here and nowhere else.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use ropey::Rope;
use tower_lsp::lsp_types::{self as lsp, Position};
use tree_sitter::{InputEdit, Node, Point, Tree};

use crate::source::comments::words;
use crate::source::syntax::{self, declarator_chain, declared_name};

/// A function as it is written, before preprocessing. Its ranges count bytes.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub name_range: Range<usize>,
    /// Where its return type or storage class begins.
    pub head: usize,
    /// With the comments directly above it, which may hold its contract.
    pub range: Range<usize>,
    /// Of the bytes in `range`.
    pub hash: u64,
    /// Each parameter's name, and where its declaration ends.
    pub parameters: Vec<(String, usize)>,
}

#[derive(Clone, Debug)]
pub struct Text {
    rope: Rope,
    tree: Tree,
    /// In source order.
    pub definitions: Vec<Definition>,
    pub hash: u64,
}

impl Text {
    pub fn new(content: &str) -> Self {
        let mut text =
            Self { rope: content.into(), tree: syntax::parse(content), definitions: Vec::new(), hash: 0 };
        text.outline();
        text
    }

    pub fn apply(&mut self, changes: Vec<lsp::TextDocumentContentChangeEvent>) {
        for change in changes {
            let bytes = change.range.map_or(self.all(), |range| self.byte(range.start)..self.byte(range.end));
            self.replace(bytes.start..bytes.end.max(bytes.start), &change.text);
        }
        let mut read = |byte: usize, _| match self.rope.get_chunk_at_byte(byte) {
            Some((chunk, start, ..)) => &chunk.as_bytes()[byte - start..],
            None => &[],
        };
        let tree = syntax::parser().parse_with_options(&mut read, Some(&self.tree), None);
        self.tree = tree.expect("parsing has no timeout");
        self.outline();
    }

    fn replace(&mut self, bytes: Range<usize>, new: &str) {
        let (start_position, old_end_position) = (self.point(bytes.start), self.point(bytes.end));
        let start = self.rope.byte_to_char(bytes.start);
        self.rope.remove(start..self.rope.byte_to_char(bytes.end));
        self.rope.insert(start, new);
        self.tree.edit(&InputEdit {
            start_byte: bytes.start,
            old_end_byte: bytes.end,
            new_end_byte: bytes.start + new.len(),
            start_position,
            old_end_position,
            new_end_position: self.point(bytes.start + new.len()),
        });
    }

    /// Only edits use points. tree-sitter does not count a lone CR, so all that we read is byte offsets.
    fn point(&self, byte: usize) -> Point {
        let row = self.line_of(byte);
        Point { row, column: byte - self.rope.line_to_byte(row) }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.rope.len_bytes()
    }

    pub fn slice(&self, bytes: Range<usize>) -> String {
        self.rope.slice(self.rope.byte_to_char(bytes.start)..self.rope.byte_to_char(bytes.end)).into()
    }

    pub fn line_count(&self) -> usize {
        self.rope.len_lines()
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.rope.byte_to_line(byte)
    }

    /// A line, counted from 0, without its ending. A line past the end is empty.
    pub fn line(&self, line: usize) -> Range<usize> {
        if line >= self.line_count() {
            return self.all().end..self.all().end;
        }
        let (start, mut end) = (self.rope.line_to_byte(line), self.rope.line_to_byte(line + 1));
        while end > start && matches!(self.rope.byte(end - 1), b'\r' | b'\n') {
            end -= 1;
        }
        start..end
    }

    /// A line without the white space around it.
    pub fn trimmed_line(&self, line: usize) -> Range<usize> {
        let bytes = self.line(line);
        let content = self.slice(bytes.clone());
        let start = bytes.end - content.trim_start().len();
        start..start + content.trim().len()
    }

    pub fn line_ending(&self) -> &'static str {
        if self.rope.get_byte(self.line(0).end) == Some(b'\r') { "\r\n" } else { "\n" }
    }

    /// A position past the end of its line means the end of the line.
    pub fn byte(&self, position: Position) -> usize {
        let line = self.line(position.line as usize);
        let unit = (self.utf16(line.start) + position.character as usize).min(self.utf16(line.end));
        self.rope.char_to_byte(self.rope.utf16_cu_to_char(unit))
    }

    pub fn position(&self, byte: usize) -> Position {
        let line = self.line_of(byte);
        Position::new(line as u32, (self.utf16(byte) - self.utf16(self.rope.line_to_byte(line))) as u32)
    }

    pub fn range(&self, bytes: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    fn utf16(&self, byte: usize) -> usize {
        self.rope.char_to_utf16_cu(self.rope.byte_to_char(byte))
    }

    /// The smallest node at a byte, then each one around it.
    pub fn nodes_at(&self, byte: usize) -> impl Iterator<Item = Node<'_>> {
        std::iter::successors(self.tree.root_node().descendant_for_byte_range(byte, byte + 1), Node::parent)
    }

    pub fn definition_at(&self, byte: usize) -> Option<&Definition> {
        let index = self.definitions.partition_point(|definition| definition.range.end < byte);
        self.definitions.get(index).filter(|definition| definition.range.start <= byte)
    }

    /// The functions' names and every word outside a function, and so each name that the text can define.
    pub fn words_at_file_scope(&self) -> HashSet<String> {
        let (mut outside, mut start) = (String::new(), 0);
        for function in &self.definitions {
            outside += &format!("{} {} ", self.slice(start..function.head.max(start)), function.name);
            start = function.range.end;
        }
        outside += &self.slice(start..self.all().end);
        words(&outside).map(str::to_owned).collect()
    }

    pub fn hash_of(&self, bytes: Range<usize>) -> u64 {
        let mut hasher = DefaultHasher::new();
        let chars = self.rope.byte_to_char(bytes.start)..self.rope.byte_to_char(bytes.end);
        self.rope.slice(chars).chunks().for_each(|chunk| hasher.write(chunk.as_bytes()));
        hasher.finish()
    }

    fn outline(&mut self) {
        let mut definitions = Vec::new();
        let mut pending = vec![self.tree.root_node()];
        while let Some(parent) = pending.pop() {
            let mut comments: Option<Range<usize>> = None;
            for node in parent.named_children(&mut parent.walk()) {
                let line = self.line_of(node.start_byte());
                let above = comments.take().filter(|comments| self.line_of(comments.end) + 1 >= line);
                let start = above.map_or(node.start_byte(), |comments| comments.start);
                match node.kind() {
                    "comment" => comments = Some(start..node.end_byte()),
                    "function_definition" => definitions.extend(self.definition(node, start)),
                    "ERROR" | "linkage_specification" | "declaration_list" => pending.push(node),
                    kind if kind.starts_with("preproc_") => pending.push(node),
                    _ => {}
                }
            }
        }
        definitions.sort_by_key(|definition| definition.range.start);
        self.definitions = definitions;
        self.hash = self.hash_of(self.all());
    }

    fn definition(&self, node: Node<'_>, start: usize) -> Option<Definition> {
        let declarator = node.child_by_field_name("declarator")?;
        let own = declarator_chain(declarator).filter(|part| part.kind() == "function_declarator").last()?;
        let name = declared_name(declarator)?;
        let parameter = |declaration: Node<'_>| {
            let name = declared_name(declaration.child_by_field_name("declarator")?)?;
            Some((self.slice(name.byte_range()), declaration.end_byte()))
        };
        let declarations = syntax::children(own.child_by_field_name("parameters")?);
        Some(Definition {
            name: self.slice(name.byte_range()),
            name_range: name.byte_range(),
            head: node.start_byte(),
            range: start..node.end_byte(),
            hash: self.hash_of(start..node.end_byte()),
            parameters: declarations.into_iter().filter_map(parameter).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(range: lsp::Range, text: &str) -> Vec<lsp::TextDocumentContentChangeEvent> {
        vec![lsp::TextDocumentContentChangeEvent {
            range: Some(range),
            range_length: None,
            text: text.into(),
        }]
    }

    #[test]
    fn positions_count_utf16_and_every_line_ending() {
        let text = Text::new("a😀é\tb\r\nc\rd\u{2028}e\n");
        for (byte, line, character) in [(0, 0, 0), (5, 0, 3), (8, 0, 5), (11, 1, 0), (17, 2, 2), (19, 3, 0)] {
            assert_eq!(text.position(byte), Position::new(line, character));
            assert_eq!(text.byte(Position::new(line, character)), byte);
        }
        assert_eq!(text.byte(Position::new(0, 99)), 9);
        assert_eq!(text.byte(Position::new(99, 0)), 19);
    }

    #[test]
    fn edits_give_the_same_outline_as_a_fresh_parse() {
        let pieces = ["int f(int a) { return a; }\n", "// é😀\r\n", "\n", "void g(void) {\n}\n", "int x;\n"];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut text, mut parts) = (Text::new(""), Vec::<&str>::new());
        for _ in 0..300 {
            let start = random.usize(..=parts.len());
            let end = (start + random.usize(..2)).min(parts.len());
            let piece = *random.choice(&pieces).unwrap();
            let bytes = parts[..start].concat().len()..parts[..end].concat().len();
            text.apply(change(text.range(&bytes), piece));
            parts.splice(start..end, [piece]);
            let fresh = Text::new(&parts.concat());
            assert_eq!(format!("{:?}", text.definitions), format!("{:?}", fresh.definitions));
            assert_eq!(text.hash, fresh.hash);
        }
    }

    #[test]
    fn finds_functions_under_conditionals_with_their_comments() {
        let text =
            Text::new("// far\n\n#if A\n//@ requires n;\nstatic int *f(int n, char b[4]) {}\n#endif\n");
        let [f] = &text.definitions[..] else { panic!("{:?}", text.definitions) };
        assert_eq!(text.slice(f.range.start..f.head), "//@ requires n;\n");
        assert_eq!(f.parameters.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(), ["n", "b"]);
    }
}
