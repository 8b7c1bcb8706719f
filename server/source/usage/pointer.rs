//! How a function uses a pointer parameter.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Body, Usage, library, names_in, operator};
use crate::source::syntax::{self, declared_name};
use crate::source::translation::Translation;

#[derive(Clone, Debug, Default)]
pub struct PointerUse {
    /// It is subscripted or moved, so it points to more than one thing.
    pub indexed: bool,
    /// It is cast, so it may point to something larger than its type.
    pub recast: bool,
    pub read: bool,
    /// Some part is read before it is written.
    pub reads_first: bool,
    pub written: bool,
    pub written_whole: bool,
    pub fields_written: BTreeSet<String>,
    /// The names in the values that are stored straight into its fields.
    pub stored_names: BTreeSet<String>,
    /// It is kept somewhere, or given to a function that we cannot see.
    pub escapes: bool,
    pub returned: bool,
    /// The function itself tests it for NULL, outside any assert.
    pub null_tested: bool,
    /// A copy of it is tested for NULL, as in a walk along a list.
    pub alias_null_tested: bool,
    /// An element is tested for zero, as a terminator is.
    pub zero_tested: bool,
    /// The C library reads it as a string.
    pub as_string: bool,
    pub as_path: bool,
    pub freed: bool,
    pub frees_field: bool,
}

/// `is_object` says that the name is the thing itself, and not a pointer to it.
pub(super) fn follow<'a>(usage: &Usage<'a>, body: &Body<'a>, name: &str, is_object: bool) -> PointerUse {
    let source = body.source;
    let mut follower =
        Follower { usage, body, source, aliases: BTreeSet::new(), found: PointerUse::default() };
    // Once the parameter is assigned to, a test of it says nothing about what callers pass.
    let mut assigned_from = usize::MAX;
    for &node in &body.names {
        match source.code_of(node) {
            same if same == name && is_object => follower.place(node, None),
            same if same == name => {
                let assignment = body.parent(node).filter(|parent| {
                    operator(*parent) == "=" && parent.child_by_field_name("left") == Some(node)
                });
                assigned_from =
                    assigned_from.min(assignment.map_or(usize::MAX, |assignment| assignment.end_byte()));
                follower.pointer(node, node.start_byte() < assigned_from);
            }
            alias if follower.aliases.contains(alias) => follower.pointer(node, false),
            _ => {}
        }
    }
    follower.found
}

struct Follower<'a, 'b> {
    usage: &'b Usage<'a>,
    body: &'b Body<'a>,
    source: &'a Translation,
    aliases: BTreeSet<&'a str>,
    found: PointerUse,
}

impl<'a> Follower<'a, '_> {
    /// Follows an expression whose value is the pointer, or one made from it.
    fn pointer(&mut self, start: Node<'a>, mut is_itself: bool) {
        for (node, parent) in self.body.way_up(start) {
            if self.is_tested_for_zero(node) && !self.body.is_in_assert(node) {
                self.found.null_tested |= is_itself;
                self.found.alias_null_tested = true;
            }
            let is = |field| parent.child_by_field_name(field) == Some(node);
            match (parent.kind(), operator(parent)) {
                ("parenthesized_expression", _) => {}
                ("cast_expression", _) => {
                    self.found.recast |= parent
                        .child_by_field_name("type")
                        .is_some_and(|to| !self.source.code_of(to).starts_with("void"))
                }
                ("conditional_expression", _) if !is("condition") => is_itself = false,
                ("binary_expression", "-") if is("right") => return,
                ("binary_expression", "+" | "-") | ("update_expression", _) => {
                    (self.found.indexed, is_itself) = (true, false)
                }
                ("assignment_expression", "+=" | "-=") if is("left") => {
                    (self.found.indexed, is_itself) = (true, false)
                }
                ("subscript_expression", _) if is("argument") => {
                    self.found.indexed |= parent
                        .child_by_field_name("index")
                        .is_some_and(|index| self.source.code_of(index) != "0");
                    return self.place(parent, None);
                }
                ("pointer_expression", "*") => return self.place(parent, None),
                ("field_expression", _) => return self.place(parent, self.field_name(parent)),
                ("init_declarator", _) if is("value") => return self.copied_to(declared_name(parent)),
                ("assignment_expression", "=") if is("right") => {
                    return self.copied_to(parent.child_by_field_name("left"));
                }
                ("initializer_list" | "initializer_pair", _) => return self.copied_to(None),
                ("argument_list", _) => {
                    if !self.passed(parent, node, None) {
                        return;
                    }
                    is_itself = false;
                }
                ("call_expression", _) if is("arguments") => {}
                ("unary_expression", _) => return self.found.indexed |= self.body.is_updated(node),
                ("return_statement", _) => return self.found.returned = true,
                _ => return,
            }
        }
    }

    /// Follows an expression that is what the pointer points to, or a part of that.
    fn place(&mut self, start: Node<'a>, mut field: Option<&'a str>) {
        let mut in_element = false;
        for (node, parent) in self.body.way_up(start) {
            let is = |name| parent.child_by_field_name(name) == Some(node);
            match (parent.kind(), operator(parent)) {
                ("parenthesized_expression", _) if !self.is_tested_for_zero(node) => {}
                ("cast_expression", _) => {}
                ("field_expression", ".") => field = field.or(self.field_name(parent)),
                ("subscript_expression", _) if is("argument") => in_element = true,
                ("assignment_expression" | "update_expression" | "unary_expression", _)
                    if is("left") || self.body.is_updated(node) =>
                {
                    if operator(parent) != "=" {
                        self.read(field);
                    }
                    if let Some(value) =
                        parent.child_by_field_name("right").filter(|_| !in_element && field.is_some())
                    {
                        self.found.stored_names.extend(names_in(self.source, value));
                    }
                    self.found.written_whole |= field.is_none() && !in_element;
                    return self.write(field);
                }
                ("pointer_expression", "&") if field.is_none() => {
                    // `&*&*p` comes back here, and takes stack as a call does.
                    self.usage.depth.update(|depth| depth + 1);
                    self.pointer(parent, false);
                    return self.usage.depth.update(|depth| depth - 1);
                }
                ("pointer_expression", "&") => return self.part_given_away(parent, field),
                ("argument_list", _) if field.is_some() && !in_element => {
                    self.passed(parent, node, field);
                    return;
                }
                _ => {
                    self.found.zero_tested |= field.is_none() && self.is_tested_for_zero(node);
                    return self.read(field);
                }
            }
        }
    }

    /// Follows `&p->field`, which is mostly taken so that something can write to it.
    fn part_given_away(&mut self, address: Node<'a>, field: Option<&'a str>) {
        let list = self.body.parent(address).filter(|parent| parent.kind() == "argument_list");
        let callee = list.and_then(|list| self.body.call_site(list, address));
        match callee.and_then(|(callee, position)| self.use_by(callee, position)) {
            Some(inner) => {
                if inner.reads_first {
                    self.read(field);
                }
                if inner.written {
                    self.write(field);
                }
                self.found.frees_field |= inner.frees_field;
            }
            None if callee.is_some() => self.write(field),
            None => {
                self.found.escapes = true;
                self.aliases.extend(
                    self.body.parent(address).and_then(declared_name).map(|name| self.source.code_of(name)),
                );
            }
        }
    }

    fn read(&mut self, field: Option<&str>) {
        let was_written =
            self.found.written_whole || field.is_some_and(|field| self.found.fields_written.contains(field));
        self.found.read = true;
        self.found.reads_first |= !was_written;
    }

    fn write(&mut self, field: Option<&str>) {
        self.found.written = true;
        self.found.fields_written.extend(field.map(str::to_owned));
    }

    fn copied_to(&mut self, target: Option<Node<'a>>) {
        let local =
            target.filter(|target| target.kind() == "identifier").map(|target| self.source.code_of(target));
        match local.filter(|name| !self.source.globals.contains_key(*name)) {
            Some(name) => _ = self.aliases.insert(name),
            None => self.found.escapes = true,
        }
    }

    fn use_by(&self, callee: &str, position: usize) -> Option<PointerUse> {
        match self.usage.callee(callee) {
            Some(definition) => {
                Some((*self.usage.of_pointer(callee, definition.parameters.get(position)?)).clone())
            }
            // A deallocator that is called through a pointer has only its name to show it.
            None if callee.contains(['.', '>'])
                && ["free", "dealloc", "realloc"].iter().any(|name| callee.contains(name)) =>
            {
                library::use_of_argument("free", 0)
            }
            None => library::use_of_argument(callee, position),
        }
    }

    /// Adds what a callee does with the pointer, or with one of its fields. Returns whether it gives the pointer back.
    fn passed(&mut self, list: Node<'a>, argument: Node<'a>, field: Option<&'a str>) -> bool {
        let Some((callee, position)) = self.body.call_site(list, argument) else { return false };
        // tree-sitter reads the cast `(name)(p)` as a call.
        let is_cast = self
            .body
            .parent(list)
            .and_then(|call| call.child_by_field_name("function"))
            .is_some_and(|callee| callee.kind() == "parenthesized_expression")
            && callee.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let inner = self.use_by(callee, position);
        if field.is_some() {
            self.found.frees_field |= inner.as_ref().is_some_and(|inner| inner.freed);
            match inner {
                Some(inner) if inner.written && !inner.reads_first => self.write(field),
                _ => self.read(field),
            }
            return false;
        }
        let Some(inner) = inner else {
            self.found.escapes |= !is_cast;
            return is_cast;
        };
        let found = &mut self.found;
        found.reads_first |= inner.reads_first && !found.written;
        found.indexed |= inner.indexed;
        found.recast |= inner.recast;
        found.read |= inner.read;
        found.written |= inner.written;
        found.written_whole |= inner.written_whole;
        found.fields_written.extend(inner.fields_written);
        found.escapes |= inner.escapes;
        found.zero_tested |= inner.zero_tested;
        found.as_string |= inner.as_string;
        found.as_path |= inner.as_path;
        found.freed |= inner.freed;
        found.frees_field |= inner.frees_field;
        inner.returned
    }

    fn field_name(&self, access: Node<'a>) -> Option<&'a str> {
        access.child_by_field_name("field").map(|field| self.source.code_of(field))
    }

    fn is_tested_for_zero(&self, node: Node<'a>) -> bool {
        let Some(parent) = self.body.parent(node) else { return false };
        let is_condition = |node: Node<'a>| {
            self.body.parent(node).is_some_and(|owner| {
                owner.kind() != "switch_statement" && owner.child_by_field_name("condition") == Some(node)
            })
        };
        match (parent.kind(), operator(parent)) {
            ("unary_expression", "!") | ("binary_expression", "&&" | "||") => true,
            ("binary_expression", "==" | "!=") => {
                syntax::children(parent).into_iter().any(|side| self.is_zero(side))
            }
            ("parenthesized_expression", _) => is_condition(parent),
            _ => is_condition(node),
        }
    }

    fn is_zero(&self, node: Node<'a>) -> bool {
        let node = syntax::without_parentheses(node);
        match node.child_by_field_name("value").filter(|_| node.kind() == "cast_expression") {
            Some(value) => self.is_zero(value),
            None => {
                matches!(self.source.code_of(node), "'\\0'" | "nullptr")
                    || syntax::integer_literal(self.source.code_of(node)) == Some(0)
            }
        }
    }
}
