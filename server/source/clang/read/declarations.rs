//! Functions and variables. All the declarations of one thing add to one entry.

use clang_sys::*;

use super::Reader;
use crate::source::clang::cursor::Cursor;
use crate::source::typed::{
    Definition, Expr, Function, FunctionId, Parameter, Storage, Variable, VariableId,
};
use crate::source::types::Type;

impl<'u> Reader<'u> {
    pub(super) fn attributes(&self, declaration: Cursor<'u>) -> Vec<String> {
        let name = |attribute: Cursor<'u>| match attribute.kind() {
            CXCursor_AsmLabelAttr => "asm".to_owned(),
            _ => self.attribute_at(attribute.range().start),
        };
        declaration.children().into_iter().filter(|child| child.is_attribute()).map(name).collect()
    }

    /// For a use of its name.
    pub(super) fn function(&mut self, declaration: Cursor<'u>) -> FunctionId {
        self.functions.get(&declaration.key()).copied().unwrap_or_else(|| self.declare_function(declaration))
    }

    pub(super) fn declare_function(&mut self, cursor: Cursor<'u>) -> FunctionId {
        let (of_type, attributes) = (self.type_id(cursor.of_type(), false), self.attributes(cursor));
        let fresh = FunctionId(self.typed.functions.len() as u32);
        let id = *self.functions.entry(cursor.key()).or_insert(fresh);
        let name = cursor.name();
        // The compiler's own declaration of a name has no text but the name.
        let written = [cursor.first_declaration(), cursor].map(Cursor::range);
        let written = written.into_iter().find(|range| range.len() > name.len());
        if id == fresh {
            let is_static = cursor.linkage() == CXLinkage_Internal;
            let (attributes, declaration, definition) = (Vec::new(), None, None);
            let never_returns = false;
            let function =
                Function { name, of_type, is_static, never_returns, attributes, declaration, definition };
            self.typed.functions.push(function);
        }
        let function = &mut self.typed.functions[id.0 as usize];
        function.declaration = function.declaration.take().or(written);
        function.never_returns |= cursor.of_type().canonical().spelling().ends_with("((noreturn))")
            || attributes.iter().any(|name| name.eq_ignore_ascii_case("noreturn"));
        function.attributes.extend(attributes);
        if function.definition.is_none() || cursor.is_definition() {
            function.of_type = of_type;
        }
        let body = cursor.is_definition().then(|| cursor.children().pop()).flatten();
        if let Some(body) = body.filter(|body| body.kind() == CXCursor_CompoundStmt) {
            self.typed.functions[id.0 as usize].definition = Some(self.definition(cursor, body));
        }
        id
    }

    fn definition(&mut self, cursor: Cursor<'u>, body: Cursor<'u>) -> Definition {
        let (range, written) = (cursor.range(), cursor.parameters());
        let head = self.code.get(range.start..body.range().start).unwrap_or_default();
        let has_no_type = |parameter: &Cursor<'u>| parameter.range().start == parameter.at();
        Definition {
            name_range: cursor.at()..cursor.at() + self.word_at(cursor.at()).len(),
            is_inline: cursor.is_inline(),
            is_old_style: head.trim_end().ends_with(';') || written.iter().any(has_no_type),
            parameters: written.into_iter().map(|parameter| self.parameter(parameter)).collect(),
            body: self.statement(body),
            error: None,
            range,
        }
    }

    fn parameter(&mut self, cursor: Cursor<'u>) -> Parameter {
        let (variable, fixed_length) = (self.variable(cursor), cursor.of_type().canonical().length());
        let is_array = matches!(
            cursor.of_type().canonical().kind(),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray
        );
        Parameter { variable, is_array, fixed_length, lengths: self.lengths(cursor) }
    }

    /// The sizes in the brackets of a declaration, outermost first, if one of them varies.
    pub(super) fn lengths(&mut self, declaration: Cursor<'u>) -> Vec<Expr> {
        if !declaration.of_type().is_variably_modified() {
            return Vec::new();
        }
        let mut sizes = declaration.operands();
        sizes.truncate(sizes.len().saturating_sub(declaration.initialiser().iter().len()));
        sizes.into_iter().rev().map(|size| self.value(size)).collect()
    }

    /// The entry of a variable, made at its first declaration or use.
    pub(super) fn variable(&mut self, cursor: Cursor<'u>) -> VariableId {
        if let Some(&known) = self.variables.get(&cursor.key()) {
            return known;
        }
        let storage = match (cursor.linkage(), cursor.storage_class()) {
            (CXLinkage_External, _) => Storage::External,
            (CXLinkage_Internal, _) => Storage::Internal,
            (_, CX_SC_Static) => Storage::StaticLocal,
            _ => Storage::Automatic,
        };
        let of_type = match cursor.is_invalid() {
            true => self.add_type(Type::Other(cursor.of_type().spelling())),
            false => self.type_id(cursor.of_type(), cursor.kind() == CXCursor_ParmDecl),
        };
        let id = self.add_variable(Variable {
            name: cursor.name(),
            of_type,
            storage,
            range: cursor.range(),
            is_defined: storage == Storage::Automatic,
            value: None,
            attributes: self.attributes(cursor),
        });
        self.variables.insert(cursor.key(), id);
        id
    }

    pub(super) fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.typed.variables.push(variable);
        VariableId(self.typed.variables.len() as u32 - 1)
    }

    /// A declaration at file scope, or a `static` or `extern` one in a function.
    pub(super) fn declare_static(&mut self, cursor: Cursor<'u>) -> VariableId {
        let (id, of_type) = (self.variable(cursor), self.type_id(cursor.of_type(), false));
        let value = cursor.initialiser().map(|value| self.initialiser(of_type, value));
        let attributes = self.attributes(cursor);
        let lacks_length = matches!(self.typed[self.typed[id].of_type].bare(), Type::Array(_, None));
        let variable = &mut self.typed.variables[id.0 as usize];
        variable.attributes.extend(attributes);
        if lacks_length {
            variable.of_type = of_type;
        }
        if value.is_some() || (!variable.is_defined && cursor.storage_class() != CX_SC_Extern) {
            (variable.is_defined, variable.range, variable.value) = (true, cursor.range(), value);
        }
        id
    }
}
