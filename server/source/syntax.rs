//! Small tools over tree-sitter's C trees.

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

pub fn parser() -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    parser
}

pub fn parse(text: impl AsRef<[u8]>) -> Tree {
    parser().parse(text, None).expect("parsing has no timeout")
}

/// How deep a syntax tree may be. Each `else if` takes two levels, and each operator of a chain one.
pub const DEEPEST: usize = 20_000;
/// The stack in which any of our recursive walks gets to the bottom of such a tree.
pub const STACK_BYTES: usize = 128 << 20;

/// The node and all below it, in source order. It does not recurse, so deep nesting is safe.
pub fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(root, |_, _| true).map(|(node, _)| node)
}

/// The first node below [`DEEPEST`]. A part with too few nodes to hold one is not entered.
pub fn too_deep(tree: &Tree) -> Option<Node<'_>> {
    let mut nodes = walk(tree.root_node(), |node, depth| depth + node.descendant_count() > DEEPEST);
    nodes.find(|(_, depth)| *depth > DEEPEST).map(|(node, _)| node)
}

/// Each node with its depth.
fn walk(root: Node<'_>, enters: fn(Node<'_>, usize) -> bool) -> impl Iterator<Item = (Node<'_>, usize)> {
    let (mut cursor, mut next_depth) = (root.walk(), Some(0));
    std::iter::from_fn(move || {
        let (node, depth) = (cursor.node(), next_depth?);
        if enters(node, depth) && cursor.goto_first_child() {
            next_depth = Some(depth + 1);
        } else {
            while next_depth.is_some() && !cursor.goto_next_sibling() {
                next_depth = next_depth.filter(|_| cursor.goto_parent()).map(|depth| depth - 1);
            }
        }
        Some((node, depth))
    })
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while node.kind() == "parenthesized_expression"
        && let Some(&inner) = children(node).first()
    {
        node = inner;
    }
    node
}

/// A declarator and those inside it, from the outside in: for `*f(void)`, the pointer, the function, `f`.
pub fn declarator_chain(declarator: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(declarator), |node| match node.kind() {
        "parenthesized_declarator" | "attributed_declarator" => children(*node)
            .into_iter()
            .find(|child| child.kind().ends_with("declarator") || child.kind().ends_with("identifier")),
        _ => node.child_by_field_name("declarator"),
    })
}

/// The identifier that a declarator declares.
pub fn declared_name(declarator: Node<'_>) -> Option<Node<'_>> {
    declarator_chain(declarator).last().filter(|node| node.kind().ends_with("identifier"))
}

/// The value of an integer literal such as `0x1Fu`.
pub fn integer_literal(text: &str) -> Option<i128> {
    let lower = text.to_ascii_lowercase();
    let digits = lower.trim_start_matches(['+', '-']).trim_end_matches(['u', 'l']);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    let value = i128::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { -value } else { value })
}

/// A replacement of some bytes of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { range: at..at, text: text.into() }
    }
}

/// Applies edits that do not overlap. Insertions at one place keep their order.
pub fn apply_edits(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in edits {
        result.push_str(&text[done..edit.range.start]);
        result.push_str(&edit.text);
        done = edit.range.end;
    }
    result + &text[done..]
}
