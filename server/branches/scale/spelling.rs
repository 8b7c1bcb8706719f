//! The harnessed file as it is spelled. Shrinking edits its literals, also those in types, which the typed program
//! has only as lengths. Nothing here is trusted.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use tree_sitter::{Node, Tree};

use crate::source::comments::words;
use crate::source::line_map::LineMap;
use crate::source::syntax::{self, children};
use crate::source::typed::Typed;

pub struct Spelling {
    /// The text with its directives blanked.
    pub code: String,
    pub lines: LineMap,
    tree: Tree,
    /// For each item at file scope, whether the unit needs it.
    is_needed: Vec<bool>,
}

impl Spelling {
    /// `typed` was read from `text`.
    pub fn of(text: &str, typed: &Typed, origin: &Path, entry: &str) -> Self {
        let (lines, code) = LineMap::read(text, origin);
        let tree = syntax::parse(&code);
        let items: Vec<Range<usize>> = children(tree.root_node()).iter().map(Node::byte_range).collect();
        let mut declaring: HashMap<&str, Vec<usize>> = HashMap::new();
        for item in &typed.items {
            let overlapping = items.partition_point(|range| range.end <= item.range.start)
                ..items.partition_point(|range| range.start < item.range.end);
            declaring.entry(&item.name).or_default().extend(overlapping);
        }
        let (mut is_needed, mut seen, mut pending) =
            (vec![false; items.len()], HashSet::from([entry]), vec![entry]);
        while let Some(name) = pending.pop() {
            for &item in declaring.get(name).into_iter().flatten() {
                if !std::mem::replace(&mut is_needed[item], true) {
                    pending.extend(words(&code[items[item].clone()]).filter(|word| seen.insert(word)));
                }
            }
        }
        Self { code, lines, tree, is_needed }
    }

    /// Those that the unit needs, or the others.
    pub fn items(&self, are_needed: bool) -> impl Iterator<Item = Node<'_>> {
        let all = children(self.tree.root_node()).into_iter().zip(&self.is_needed);
        all.filter(move |(_, is_needed)| **is_needed == are_needed).map(|(item, _)| item)
    }

    pub fn code_of(&self, node: Node<'_>) -> &str {
        &self.code[node.byte_range()]
    }
}
