//! Reads libclang's cursors, once, into the typed program.
#![allow(non_upper_case_globals)]

mod bit_fields;
mod declarations;
mod expressions;
mod initialisers;
mod statements;
mod types;

use std::collections::HashMap;
use std::ops::Range;

use clang_sys::*;

use super::Request;
use super::cursor::{Cursor, Diagnostic, Key, Ty, Unit};
use crate::source::typed::{
    DEEPEST, Doubt, DoubtKind, FunctionId, Item, ItemKind, TypeId, Typed, VariableId,
};
use crate::source::types::Type;

struct Reader<'u> {
    unit: &'u Unit,
    code: &'u str,
    typed: Typed,
    /// Each type that was read, with the number of its parts.
    trees: HashMap<Key, (Type, usize)>,
    type_ids: HashMap<(Key, bool), TypeId>,
    record_keys: HashMap<Key, usize>,
    unread_records: Vec<(usize, Ty<'u>)>,
    /// For each field, its record and its position there.
    fields: HashMap<Key, (usize, usize)>,
    functions: HashMap<Key, FunctionId>,
    variables: HashMap<Key, VariableId>,
    depth: usize,
}

pub fn read(request: &Request) -> Result<Typed, String> {
    let (code, pragmas) = without_directives(&request.text);
    let unit = Unit::parse(&code, &request.arguments)?;
    let mut reader = Reader {
        unit: &unit,
        code: &code,
        typed: Typed { pointer_bytes: unit.pointer_bytes(), doubts: pragmas, ..Typed::default() },
        trees: HashMap::new(),
        type_ids: HashMap::new(),
        record_keys: HashMap::new(),
        unread_records: Vec::new(),
        fields: HashMap::new(),
        functions: HashMap::new(),
        variables: HashMap::new(),
        depth: 0,
    };
    unit.root().children().into_iter().for_each(|item| reader.item(item, &request.system));
    reader.doubt_types_of_bit_fields();
    reader.note(unit.diagnostics());
    Ok(reader.typed)
}

/// Blanks every directive but the pragmas, which it also lists. No byte moves.
fn without_directives(text: &str) -> (String, Vec<Doubt>) {
    let (mut code, mut pragmas) = (String::with_capacity(text.len()), Vec::new());
    for line in text.split_inclusive('\n') {
        let directive = line.trim_start().strip_prefix('#');
        match directive.map(|directive| directive.trim().strip_prefix("pragma")) {
            Some(None) => code.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' })),
            pragma => {
                let doubt =
                    |words: &str| Doubt { at: code.len(), kind: DoubtKind::Pragma(words.trim().into()) };
                pragmas.extend(pragma.flatten().map(doubt));
                code.push_str(line);
            }
        }
    }
    (code, pragmas)
}

impl<'u> Reader<'u> {
    fn item(&mut self, cursor: Cursor<'u>, system: &[Range<usize>]) {
        let range = cursor.range();
        let around = system.get(system.partition_point(|header| header.end <= range.start));
        let is_system = around.is_some_and(|header| header.contains(&range.start));
        let is_known =
            self.functions.contains_key(&cursor.key()) || self.variables.contains_key(&cursor.key());
        let is_wanted = !is_system || is_known || cursor.is_definition();
        let kind = match cursor.kind() {
            CXCursor_FunctionDecl => {
                is_wanted.then(|| self.declare_function(cursor));
                ItemKind::Function
            }
            CXCursor_VarDecl => {
                (is_wanted || cursor.storage_class() != CX_SC_Extern).then(|| self.declare_static(cursor));
                ItemKind::Variable
            }
            CXCursor_TypedefDecl => ItemKind::Typedef,
            CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl => {
                self.enumerators_in(cursor);
                return self.typed.items.push(Item { name: self.tag(cursor), kind: ItemKind::Tag, range });
            }
            _ if self.word_at(range.start).trim_matches('_') == "asm" => {
                return self.typed.doubts.push(Doubt { at: range.start, kind: DoubtKind::Assembly });
            }
            _ => return,
        };
        self.typed.items.push(Item { name: cursor.name(), kind, range });
    }

    fn enumerators_in(&mut self, tag: Cursor<'u>) {
        for child in tag.children() {
            match child.kind() {
                CXCursor_EnumConstantDecl => {
                    let item = Item { name: child.name(), kind: ItemKind::Enumerator, range: child.range() };
                    self.typed.items.push(item);
                    self.typed.enumerators.push((child.name(), child.enumerator_value(true)));
                }
                CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl => self.enumerators_in(child),
                _ => {}
            }
        }
    }

    /// Gives each error to the function that it is in. The only warnings are those about attributes.
    fn note(&mut self, diagnostics: Vec<Diagnostic>) {
        for Diagnostic { at, is_error, message } in diagnostics {
            if !is_error {
                let kind = DoubtKind::Attribute(self.attribute_at(at));
                self.typed.doubts.push(Doubt { at, kind });
                continue;
            }
            if message.starts_with("bracket nesting level") {
                self.typed.too_deep.get_or_insert(at);
            }
            let mut definitions = self.typed.functions.iter_mut().filter_map(|one| one.definition.as_mut());
            match definitions.find(|definition| definition.range.contains(&at)) {
                Some(definition) => _ = definition.error.get_or_insert((at, message)),
                None => self.typed.doubts.push(Doubt { at, kind: DoubtKind::Error(message) }),
            }
        }
    }

    /// Every recursion into the code goes through here. `None` when it is too deep.
    fn nested<T>(&mut self, cursor: Cursor<'u>, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= DEEPEST || self.typed.too_deep.is_some() {
            self.typed.too_deep.get_or_insert_with(|| cursor.range().start);
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    fn word_at(&self, at: usize) -> &'u str {
        let rest = self.code.get(at..).unwrap_or_default();
        rest.split(|letter: char| !letter.is_alphanumeric() && !"_$\\".contains(letter))
            .next()
            .unwrap_or_default()
    }

    fn attribute_at(&self, at: usize) -> String {
        let first = self.word_at(at);
        let is_scoped = self.code.get(at + first.len()..).is_some_and(|rest| rest.starts_with("::"));
        (if is_scoped { self.word_at(at + first.len() + 2) } else { first }).trim_matches('_').to_owned()
    }

    /// The name after `struct`, `union` or `enum`. libclang makes one up where there is none.
    fn tag(&self, declaration: Cursor<'u>) -> String {
        let name = declaration.name();
        let is_built_in = declaration.range().is_empty();
        if is_built_in || self.word_at(declaration.at()) == name { name } else { String::new() }
    }
}
