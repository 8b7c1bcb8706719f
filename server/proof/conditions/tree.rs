//! The syntax of all of a program's translation units, as one flat list with links to parents.

use std::ops::Range;

use crate::source::parsed::Parsed as Translation;
use crate::source::translation::Location;

/// An index into the list. A part comes before all that it holds.
pub type Id = usize;

#[derive(Debug)]
pub struct Part<'a> {
    pub kind: &'a str,
    /// Its role in its parent, or nothing.
    pub field: &'a str,
    pub text: &'a str,
    pub operator: &'a str,
    /// A top-level item is its own parent.
    pub parent: Id,
    /// The top-level item that holds it.
    pub item: Id,
    /// One past the last part that it holds.
    pub end: Id,
    /// The parser could not read this part, or made up a token in it.
    pub is_broken: bool,
    pub translation: usize,
    /// How many parts hold it.
    pub depth: usize,
    byte: usize,
}

#[derive(Debug)]
pub struct Tree<'a> {
    pub translations: Vec<&'a Translation>,
    parts: Vec<Part<'a>>,
}

impl<'a> std::ops::Index<Id> for Tree<'a> {
    type Output = Part<'a>;

    fn index(&self, id: Id) -> &Part<'a> {
        &self.parts[id]
    }
}

impl<'a> Tree<'a> {
    pub fn of(translations: Vec<&'a Translation>) -> Self {
        let mut tree = Self { translations, parts: Vec::new() };
        for index in 0..tree.translations.len() {
            tree.add(index);
        }
        tree
    }

    fn add(&mut self, index: usize) {
        let translation = self.translations[index];
        let mut cursor = translation.tree.walk();
        let mut open: Vec<Id> = Vec::new();
        if !cursor.goto_first_child() {
            return;
        }
        loop {
            let (node, id) = (cursor.node(), self.parts.len());
            let field = cursor.field_name().unwrap_or_default();
            if node.is_named() && node.kind() != "comment" {
                self.parts.push(Part {
                    kind: node.kind(),
                    field,
                    text: translation.code_of(node),
                    operator: "",
                    parent: open.last().copied().unwrap_or(id),
                    item: open.first().copied().unwrap_or(id),
                    end: id + 1,
                    is_broken: translation.is_misread(node),
                    translation: index,
                    depth: open.len(),
                    byte: node.start_byte(),
                });
                if cursor.goto_first_child() {
                    open.push(id);
                    continue;
                }
            } else if let Some(&parent) = open.last() {
                self.parts[parent].is_broken |= node.is_missing();
                if field == "operator" {
                    self.parts[parent].operator = node.kind();
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(closed) = open.pop() else { return };
                self.parts[closed].end = self.parts.len();
                cursor.goto_parent();
            }
        }
    }

    pub fn all(&self) -> Range<Id> {
        0..self.parts.len()
    }

    pub fn items(&self) -> impl Iterator<Item = Id> {
        self.siblings(self.all())
    }

    /// The part and all that it holds.
    pub fn within(&self, id: Id) -> Range<Id> {
        id..self[id].end
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        self.siblings(id + 1..self[id].end)
    }

    fn siblings(&self, range: Range<Id>) -> impl Iterator<Item = Id> {
        let inside = move |id: &Id| *id < range.end;
        std::iter::successors(Some(range.start).filter(inside), move |&id| Some(self[id].end).filter(inside))
    }

    pub fn child(&self, id: Id, field: &str) -> Option<Id> {
        self.children(id).find(|&child| self[child].field == field)
    }

    pub fn has_child(&self, id: Id, text: &str) -> bool {
        self.children(id).any(|child| self[child].text == text)
    }

    pub fn ancestors(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent).filter(|&parent| parent != id)).skip(1)
    }

    /// The expression without its parentheses.
    pub fn inner(&self, mut id: Id) -> Id {
        while matches!(self[id].kind, "parenthesized_expression" | "extension_expression")
            && self[id].end > id + 1
        {
            id += 1;
        }
        id
    }

    /// The expression with all its parentheses.
    pub fn outer(&self, id: Id) -> Id {
        let wraps = |&id: &Id| matches!(self[id].kind, "parenthesized_expression" | "extension_expression");
        self.ancestors(id).take_while(wraps).last().unwrap_or(id)
    }

    /// What takes the expression as an operand, and in which role.
    pub fn user(&self, id: Id) -> (Id, &'a str) {
        let outer = &self[self.outer(id)];
        (outer.parent, outer.field)
    }

    pub fn is_assigned(&self, id: Id) -> bool {
        let (user, role) = self.user(id);
        // The parser takes `!n++` for `(!n)++`.
        let above =
            [user].into_iter().chain(self.ancestors(user)).find(|&it| self[it].kind != "unary_expression");
        above.is_some_and(|above| self[above].kind == "update_expression")
            || (self[user].kind, role) == ("assignment_expression", "left")
    }

    pub fn bytes(&self, id: Id) -> Range<usize> {
        self[id].byte..self[id].byte + self[id].text.len()
    }

    pub fn locate(&self, id: Id) -> Location {
        self.translations[self[id].translation].locate(self[id].byte)
    }

    pub fn in_system_header(&self, id: Id) -> bool {
        self.translations[self[id].translation].lines.in_system_header(self[id].byte)
    }
}
