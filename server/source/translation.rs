//! A preprocessed translation unit: its text, where each line came from, and its typed program.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{Deref, Range};
use std::path::PathBuf;

use super::comments::words;
use super::libc;
use super::line_map::LineMap;
use super::typed::{
    DEEPEST, Definition, DoubtKind, Expr, ExprKind, FunctionId, Initialiser, ItemKind, Node, StmtKind,
    Storage, Typed, VariableId,
};
use super::types::{Signature, Type};

/// A place in one of the user's files. Lines and columns start at 1, and columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct Translation {
    /// With line markers, as the compiler reads it.
    pub text: String,
    /// The same bytes with directives blanked.
    pub code: String,
    pub lines: LineMap,
    pub typed: Typed,
    /// What each function's body and each static's initial value names.
    pub uses: BTreeMap<Named, BTreeSet<Named>>,
    /// What has linkage.
    by_name: HashMap<String, Named>,
    at_file_scope: HashSet<String>,
    /// The functions that have a body, in the order of the text.
    defined: Vec<FunctionId>,
}

/// A function of one translation, or a variable that outlives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Named {
    Function(FunctionId),
    Variable(VariableId),
}

/// A function that has a body.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub home: &'a Translation,
    pub id: FunctionId,
    pub name: &'a str,
    pub is_static: bool,
    pub definition: &'a Definition,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{}:{}: the code is nested over the limit of {DEEPEST} levels. Split the expression, the block or the `else if` chain",
    .0.file.display(), .0.line
)]
pub struct TooDeep(pub Location);

impl Translation {
    /// `lines` and `code` are what [`LineMap::read`] made of the text. Every later walk counts on the limit that this sets.
    pub fn new(text: String, (lines, code): (LineMap, String), typed: Typed) -> Result<Self, TooDeep> {
        if let Some(byte) = typed.too_deep {
            return Err(TooDeep(lines.locate(byte)));
        }
        let start = |id: &FunctionId| typed[*id].definition.as_ref().map(|definition| definition.range.start);
        let mut defined: Vec<_> = typed.function_ids().filter(|id| start(id).is_some()).collect();
        defined.sort_by_key(start);
        let at_file_scope = typed
            .items
            .iter()
            .filter(|item| item.kind != ItemKind::Tag)
            .map(|item| item.name.clone())
            .collect();
        let (uses, by_name) = (BTreeMap::new(), HashMap::new());
        let mut source = Self { text, code, lines, typed, uses, by_name, at_file_scope, defined };
        let has_linkage = |named: &Named| !matches!(*named, Named::Variable(id) if source.typed[id].storage == Storage::StaticLocal);
        source.by_name = source
            .all_named()
            .filter(has_linkage)
            .map(|named| (source.name(named).to_owned(), named))
            .collect();
        source.uses = source.all_named().map(|named| (named, source.find_uses(named))).collect();
        Ok(source)
    }

    /// For a test's own preprocessed text.
    #[cfg(test)]
    pub fn of(text: &str) -> std::sync::Arc<Self> {
        let mapped = LineMap::read(text, "a.c".as_ref());
        let typed = super::clang::read_now(text, &mapped.0, &[]);
        Self::new(text.to_owned(), mapped, typed).unwrap().into()
    }

    pub fn all_named(&self) -> impl Iterator<Item = Named> {
        let statics = self.typed.variable_ids().filter(|&id| self.typed[id].storage != Storage::Automatic);
        self.typed.function_ids().map(Named::Function).chain(statics.map(Named::Variable))
    }

    /// What the name means at file scope, or to the linker.
    pub fn named(&self, name: &str) -> Option<Named> {
        self.by_name.get(name).copied()
    }

    /// For C that libclang has not read: each word that may be a use.
    pub fn named_in<'a>(&'a self, code: &'a str) -> impl Iterator<Item = Named> {
        words(code).filter_map(|word| self.named(word))
    }

    pub fn name(&self, named: Named) -> &str {
        match named {
            Named::Function(id) => &self.typed[id].name,
            Named::Variable(id) => &self.typed[id].name,
        }
    }

    pub fn type_of(&self, named: Named) -> &Type {
        match named {
            Named::Function(id) => &self.typed[self.typed[id].of_type],
            Named::Variable(id) => &self.typed[self.typed[id].of_type],
        }
    }

    pub fn is_weak(&self, named: Named) -> bool {
        self.attributes(named).iter().any(|name| name == "weak")
    }

    pub fn attributes(&self, named: Named) -> &[String] {
        match named {
            Named::Function(id) => &self.typed[id].attributes,
            Named::Variable(id) => &self.typed[id].attributes,
        }
    }

    /// `None` when a call or the compiler declares it.
    pub fn declaration(&self, named: Named) -> Option<&Range<usize>> {
        match named {
            Named::Function(id) => self.typed[id].declaration.as_ref(),
            Named::Variable(id) => Some(&self.typed[id].range),
        }
    }

    pub fn defines(&self, named: Named) -> bool {
        self.is_alias(named)
            || match named {
                Named::Function(id) => self.typed[id].definition.is_some(),
                Named::Variable(id) => self.typed[id].is_defined,
            }
    }

    fn is_alias(&self, named: Named) -> bool {
        self.attributes(named).iter().any(|name| ["alias", "weakref", "ifunc"].contains(&name.as_str()))
    }

    /// Whether it is the same thing in every file that has its name.
    pub fn is_external(&self, named: Named) -> bool {
        match named {
            Named::Function(id) => !self.typed[id].is_static,
            Named::Variable(id) => self.typed[id].storage == Storage::External,
        }
    }

    /// Whether the name means anything at file scope.
    pub fn declares(&self, name: &str) -> bool {
        self.at_file_scope.contains(name)
    }

    /// The type that code after the file sees for a function.
    pub fn signature(&self, name: &str) -> Option<&Signature> {
        self.type_of(self.named(name).filter(|_| self.declares(name))?).signature()
    }

    /// In the order of the text.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> + Clone {
        self.defined.iter().filter_map(|&id| self.as_function(Named::Function(id)))
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        self.as_function(self.named(name)?)
    }

    pub fn as_function(&self, named: Named) -> Option<Function<'_>> {
        let Named::Function(id) = named else { return None };
        let function = &self.typed[id];
        let (name, is_static) = (&function.name, function.is_static);
        Some(Function { home: self, id, name, is_static, definition: function.definition.as_ref()? })
    }

    /// The statements and expressions of its body, or of its initial value.
    pub fn nodes(&self, named: Named) -> impl Iterator<Item = Node<'_>> {
        let (definition, value) = match named {
            Named::Function(id) => (self.typed[id].definition.as_ref(), None),
            Named::Variable(id) => (None, self.typed[id].value.as_ref()),
        };
        definition
            .into_iter()
            .flat_map(Definition::nodes)
            .chain(value.into_iter().flat_map(Initialiser::nodes))
    }

    /// What a call calls, if it is in the table of the C library and this file does not define it.
    pub fn library_call(&self, call: &Expr) -> Option<libc::Entry> {
        let function = &self.typed[call.callee()?];
        libc::find(&function.name).filter(|_| function.definition.is_none())
    }

    /// Where libclang could not read the user's own code, and why.
    pub fn errors(&self) -> impl Iterator<Item = (usize, &str)> {
        let outside = self.typed.doubts.iter().filter_map(|doubt| match &doubt.kind {
            DoubtKind::Error(message) => Some((doubt.at, message.as_str())),
            _ => None,
        });
        let inside = self.functions().filter_map(|function| function.definition.error.as_ref());
        let all = outside.chain(inside.map(|(at, message)| (*at, message.as_str())));
        all.filter(|(at, _)| !self.lines.in_system_header(*at))
    }

    pub fn code_of(&self, range: &Range<usize>) -> &str {
        self.code.get(range.clone()).unwrap_or_default()
    }

    /// The user's file and line of a byte. The column is that of the preprocessed line.
    pub fn locate(&self, byte: usize) -> Location {
        self.lines.locate(byte)
    }

    fn find_uses(&self, user: Named) -> BTreeSet<Named> {
        let (mut found, mut unread) = (BTreeSet::new(), Vec::new());
        let lasting =
            |id: VariableId| (self.typed[id].storage != Storage::Automatic).then_some(Named::Variable(id));
        for node in self.nodes(user) {
            match node {
                Node::Expr(expr) => match expr.kind {
                    ExprKind::Function(id) => _ = found.insert(Named::Function(id)),
                    ExprKind::Variable(id) => found.extend(lasting(id)),
                    ExprKind::Unread(..) => unread.push(&expr.range),
                    _ => {}
                },
                Node::Stmt(statement) => match statement.kind {
                    StmtKind::Declare { variable, .. } => {
                        let declared = &self.typed[variable];
                        found.extend(lasting(variable).filter(|_| declared.storage == Storage::StaticLocal));
                        // `cleanup` names a function.
                        unread.extend((!declared.attributes.is_empty()).then_some(&statement.range));
                    }
                    StmtKind::Unread(..) => unread.push(&statement.range),
                    _ => {}
                },
            }
        }
        let broken = self.as_function(user).filter(|function| function.error.is_some());
        unread.extend(broken.map(|function| &function.definition.body.range));
        if self.is_alias(user) {
            let items = self.typed.items.iter().filter(|item| item.name == self.name(user));
            let whole = items.filter_map(|item| self.code.get(item.range.start..)?.split(';').next());
            found.extend(whole.flat_map(|code| self.named_in(code)));
        }
        found.extend(unread.into_iter().flat_map(|range| self.named_in(self.code_of(range))));
        found
    }
}

impl<'a> Function<'a> {
    pub fn named(self) -> Named {
        Named::Function(self.id)
    }

    /// Each parameter's name and type.
    pub fn typed_parameters(self) -> impl Iterator<Item = (&'a str, &'a Type)> {
        let typed = &self.home.typed;
        let variables = self.definition.parameters.iter().map(|parameter| &typed[parameter.variable]);
        variables.map(|variable| (variable.name.as_str(), &typed[variable.of_type]))
    }

    /// The position of the parameter that this expression names.
    pub fn parameter_of(self, expr: &Expr) -> Option<usize> {
        let ExprKind::Variable(id) = expr.kind else { return None };
        self.parameters.iter().position(|parameter| parameter.variable == id)
    }

    /// The position of the parameter that this expression is the value of.
    pub fn parameter_loaded_by(self, expr: &Expr) -> Option<usize> {
        self.parameter_of(expr.loaded()?)
    }

    pub fn is_in_system_header(self) -> bool {
        self.home.lines.in_system_header(self.name_range.start)
    }
}

impl Deref for Function<'_> {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        self.definition
    }
}
