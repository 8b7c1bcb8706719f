//! An index of the declarations outside functions. Each is read only if the unit uses its name.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use crate::source::parsed::Parsed as Translation;
use crate::source::syntax::{children, declared_name, descendants};

/// A declaration, and one of its declarators.
pub type Declared<'a> = (Node<'a>, Node<'a>);

#[derive(Default)]
pub struct FileScope<'a> {
    /// Variables and prototypes.
    pub declarations: HashMap<&'a str, Vec<Declared<'a>>>,
    pub definitions: HashMap<&'a str, Vec<Node<'a>>>,
    pub typedefs: HashMap<&'a str, Declared<'a>>,
    /// The specifiers that have a body, by tag.
    pub tags: HashMap<&'a str, Node<'a>>,
    /// The specifier that each enumerator is in.
    pub enumerators: HashMap<&'a str, Node<'a>>,
    /// Names in text that did not parse, and that may hide an initial value or a body.
    pub unreadable: HashSet<&'a str>,
}

impl<'a> FileScope<'a> {
    pub fn read(source: &'a Translation) -> Self {
        let mut scope = Self::default();
        let text = |node: Node<'_>| &source.code[node.byte_range()];
        for item in children(source.tree.root_node()) {
            if item.kind() == "function_definition" {
                let name = item.child_by_field_name("declarator").and_then(declared_name);
                scope.definitions.entry(name.map_or("", text)).or_default().push(item);
                if !item.has_error() && name.is_some() {
                    continue;
                }
            }
            let is_listed = matches!(item.kind(), "declaration" | "type_definition")
                || item.kind().ends_with("_specifier");
            if (item.has_error() || !is_listed) && text(item).contains(['=', '{']) {
                scope.unreadable.extend(possibly_defined(text(item)));
            }
            if !is_listed {
                continue;
            }
            for declarator in item.children_by_field_name("declarator", &mut item.walk()) {
                let name = text(declared_name(declarator).unwrap_or(declarator));
                match item.kind() {
                    "type_definition" => _ = scope.typedefs.insert(name, (item, declarator)),
                    _ => scope.declarations.entry(name).or_default().push((item, declarator)),
                }
            }
            // A tag in a parameter list is not visible outside it.
            let specifier = item.child_by_field_name("type").unwrap_or(item);
            for node in descendants(specifier).filter(|node| node.kind().ends_with("_specifier")) {
                let Some(body) = node.child_by_field_name("body") else { continue };
                if let Some(tag) = node.child_by_field_name("name") {
                    scope.tags.insert(text(tag), node);
                }
                for enumerator in children(body).into_iter().filter(|child| child.kind() == "enumerator") {
                    scope
                        .enumerators
                        .extend(enumerator.child_by_field_name("name").map(|name| (text(name), node)));
                }
            }
        }
        scope
    }
}

/// The words that are outside every pair of braces.
fn possibly_defined(text: &str) -> Vec<&str> {
    let is_balanced = text.matches('{').count() == text.matches('}').count();
    let mut depth = 0;
    let mut words = Vec::new();
    for piece in text.split_inclusive(['{', '}']) {
        if depth <= 0 || !is_balanced {
            words.extend(piece.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$'));
        }
        depth += i32::from(piece.ends_with('{')) - i32::from(piece.ends_with('}'));
    }
    words
}
