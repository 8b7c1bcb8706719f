//! Finds the local numbers that a function may read before it gives them a value.
//!
//! It follows structured control flow and trusts the rest, so it finds the plain cases only.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::syntax::{self, descendants};
use super::translation::{Function, Translation};

const DEEPEST_STATEMENT: usize = 100;

#[derive(Clone, Debug)]
pub struct Unassigned {
    pub name: String,
    /// The type, or the type of an element.
    pub type_name: String,
    pub is_array: bool,
    /// Where its declaration ends.
    pub after: usize,
}

pub fn read_before_assigned(source: &Translation, function: &Function) -> Vec<Unassigned> {
    let mut flow = Flow { source, locals: Vec::new(), read: BTreeSet::new() };
    flow.statement(source.body(function), &mut Open::new(), 0);
    flow.read.iter().map(|&index| flow.locals[index].clone()).collect()
}

/// The locals that may still have no value, by index.
type Open = BTreeSet<usize>;

struct Flow<'a> {
    source: &'a Translation,
    locals: Vec<Unassigned>,
    read: BTreeSet<usize>,
}

impl Flow<'_> {
    fn statement(&mut self, node: Node<'_>, open: &mut Open, depth: usize) {
        let part = |name| node.child_by_field_name(name);
        let run = |flow: &mut Self, part: Option<Node<'_>>, open: &mut Open| {
            part.into_iter().for_each(|part| flow.statement(part, open, depth + 1))
        };
        match node.kind() {
            _ if depth > DEEPEST_STATEMENT => open.clear(),
            "compound_statement" | "labeled_statement" | "else_clause" => {
                let declared_outside = self.locals.len();
                for child in syntax::children(node) {
                    if child.kind() == "declaration" {
                        self.declaration(child, open);
                    } else if !open.is_empty() || child.kind() != "expression_statement" {
                        run(self, Some(child), open);
                    }
                }
                open.retain(|&index| index < declared_outside);
            }
            "if_statement" => {
                run(self, part("condition"), open);
                let mut otherwise = open.clone();
                run(self, part("consequence"), open);
                run(self, part("alternative"), &mut otherwise);
                // One store does not fill an array, but it is taken as a sign that the code does.
                let (either, both): (Open, Open) = (&*open | &otherwise, &*open & &otherwise);
                *open = either
                    .into_iter()
                    .filter(|index| !self.locals[*index].is_array || both.contains(index))
                    .collect();
            }
            "for_statement" | "while_statement" | "do_statement" | "switch_statement" => {
                let order = if node.kind() == "do_statement" {
                    ["body", "condition", "", ""]
                } else {
                    ["initializer", "condition", "body", "update"]
                };
                let arrays: Open =
                    open.iter().copied().filter(|&index| self.locals[index].is_array).collect();
                order.into_iter().for_each(|name| run(self, part(name), open));
                // A loop that counts nothing is not one that fills an array.
                if node.kind() == "while_statement"
                    && part("condition")
                        .is_some_and(|test| descendants(test).all(|part| part.kind() != "identifier"))
                {
                    open.extend(arrays);
                }
            }
            "return_statement" | "goto_statement" | "break_statement" | "continue_statement" => {
                self.expression(node, open);
                open.clear();
            }
            _ => self.expression(node, open),
        }
    }

    fn declaration(&mut self, node: Node<'_>, open: &mut Open) {
        let of_type = node
            .child_by_field_name("type")
            .filter(|of_type| matches!(of_type.kind(), "primitive_type" | "sized_type_specifier"));
        let is_plain = !syntax::children(node)
            .iter()
            .any(|child| matches!(child.kind(), "storage_class_specifier" | "type_qualifier"));
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let Some(name) = syntax::declared_name(declarator) else { continue };
            open.retain(|&index| self.locals[index].name != self.source.code_of(name));
            self.expression(declarator, open);
            let is_array = declarator.kind() == "array_declarator"
                && declarator.child_by_field_name("declarator") == Some(name);
            if let Some(of_type) = of_type.filter(|_| is_plain && (is_array || declarator == name)) {
                open.insert(self.locals.len());
                let (name, type_name) =
                    (self.source.code_of(name).to_owned(), self.source.code_of(of_type).to_owned());
                self.locals.push(Unassigned { name, type_name, is_array, after: node.end_byte() });
            }
        }
    }

    fn expression(&mut self, root: Node<'_>, open: &mut Open) {
        let mut assigned = Open::new();
        // Nodes come before their parts, so what is stored to is known before its name is met.
        let (mut targets, mut indexed) = (BTreeSet::new(), BTreeSet::new());
        for node in syntax::evaluated(root).take_while(|_| !open.is_empty()) {
            let operator = node.child_by_field_name("operator").map(|operator| operator.kind());
            match (node.kind(), operator) {
                ("assignment_expression", Some("=")) => {
                    targets.extend(node.child_by_field_name("left").map(|left| left.start_byte()))
                }
                ("pointer_expression", Some("&")) | ("gnu_asm_expression" | "declaration", _) => {
                    targets.extend(descendants(node).map(|part| part.start_byte()));
                }
                ("subscript_expression", _) => _ = indexed.insert(node.start_byte()),
                ("identifier", _) => {
                    let name = self.source.code_of(node);
                    let Some(&index) = open.iter().find(|&&index| self.locals[index].name == name) else {
                        continue;
                    };
                    let is_passed_on = self.locals[index].is_array && !indexed.contains(&node.start_byte());
                    if is_passed_on || targets.contains(&node.start_byte()) {
                        assigned.insert(index);
                    } else if !assigned.contains(&index) {
                        self.read.insert(index);
                    }
                }
                _ => {}
            }
        }
        open.retain(|index| !assigned.contains(index));
    }
}
