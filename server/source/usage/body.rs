//! A function's body, indexed once for all the questions about its names.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::source::asserts::asserted_conditions;
use crate::source::syntax;
use crate::source::translation::{Function, Translation};

/// How many operators a value is followed through. Each term of a long sum would else climb all of it.
const FARTHEST: usize = 64;

pub(super) struct Body<'a> {
    pub source: &'a Translation,
    /// The identifiers and field accesses that are evaluated, in source order.
    pub names: Vec<Node<'a>>,
    /// tree-sitter finds a parent by a search from the root.
    parents: HashMap<usize, Node<'a>>,
    asserted: Vec<Range<usize>>,
}

impl<'a> Body<'a> {
    pub fn of(source: &'a Translation, function: &Function) -> Self {
        let (mut names, mut parents, mut cursor) = (Vec::new(), HashMap::new(), source.tree.walk());
        for node in syntax::evaluated(source.body(function)).filter(Node::is_named) {
            names.extend(matches!(node.kind(), "identifier" | "field_expression").then_some(node));
            parents.extend(node.named_children(&mut cursor).map(|child| (child.id(), node)));
        }
        Self { source, names, parents, asserted: asserted_conditions(source, function) }
    }

    pub fn parent(&self, node: Node<'a>) -> Option<Node<'a>> {
        self.parents.get(&node.id()).copied()
    }

    /// The node with its parent, then the parent with its own, and so on.
    pub fn way_up(&self, node: Node<'a>) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let step = |node| Some((node, self.parent(node)?));
        std::iter::successors(step(node), move |&(_, parent)| step(parent)).take(FARTHEST)
    }

    pub fn is_in_assert(&self, node: Node<'_>) -> bool {
        self.asserted.iter().any(|range| range.contains(&node.start_byte()))
    }

    /// Whether `++` or `--` applies to it. tree-sitter takes `!n++` for `(!n)++`.
    pub fn is_updated(&self, node: Node<'a>) -> bool {
        let mut above = self.way_up(node).map(|(_, parent)| parent.kind());
        above.find(|kind| *kind != "unary_expression") == Some("update_expression")
    }

    /// The callee's name and the argument's position, for a node whose parent is an argument list.
    pub fn call_site(&self, list: Node<'a>, argument: Node<'a>) -> Option<(&'a str, usize)> {
        let callee = syntax::without_parentheses(self.parent(list)?.child_by_field_name("function")?);
        let position = syntax::children(list).iter().position(|child| *child == argument)?;
        Some((self.source.code_of(callee).trim_start_matches("__builtin_"), position))
    }
}
