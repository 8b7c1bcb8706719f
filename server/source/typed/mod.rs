//! The typed program: one translation unit with its symbols resolved, and a type on every expression.
//!
//! Every range is in bytes of the text that was read.

mod body;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::types::{Field, Records, Type};
pub use body::{Binary, Expr, ExprKind, Initialiser, Node, Origin, Stmt, StmtKind, Unary};

macro_rules! id {
    ($name:ident, $table:ident, $item:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl std::ops::Index<$name> for Typed {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    };
}

id!(TypeId, types, Type);
id!(FunctionId, functions, Function);
id!(VariableId, variables, Variable);

/// How deep statements and expressions may be nested. Each `else if` and each operator of a chain is a level.
pub const DEEPEST: usize = 20_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Typed {
    pub types: Vec<Type>,
    pub records: Records,
    /// Of a system header's prototypes and `extern` variables, only those that the code names are here.
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// Everything at file scope, in order.
    pub items: Vec<Item>,
    /// Those at file scope, with their values as signed numbers.
    pub enumerators: Vec<(String, i128)>,
    pub doubts: Vec<Doubt>,
    pub pointer_bytes: u64,
    /// Where the nesting passed [`DEEPEST`].
    pub too_deep: Option<usize>,
}

/// One name that is declared at file scope. The declarators of `int a, b;` have ranges that overlap.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    pub kind: ItemKind,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ItemKind {
    Function,
    Variable,
    Typedef,
    Enumerator,
    /// A struct, a union or an enum. Its name may be empty.
    Tag,
}

/// Something that the user's compiler may read otherwise than libclang did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Doubt {
    pub at: usize,
    pub kind: DoubtKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DoubtKind {
    /// An error outside every function's definition, in libclang's words.
    Error(String),
    /// An attribute that left no trace in the typed program.
    Attribute(String),
    /// The words after `#pragma`.
    Pragma(String),
    Assembly,
    /// `sizeof`, `typeof` or `__auto_type` takes the type of a bit-field's value.
    BitFieldType,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// A function with no prototype is variadic, and has no parameters.
    pub of_type: TypeId,
    pub is_static: bool,
    pub never_returns: bool,
    /// Without their underscores. A name in assembly is `asm`.
    pub attributes: Vec<String>,
    /// Its first declaration, in any scope. It is `None` when a call or the compiler declares it.
    pub declaration: Option<Range<usize>>,
    pub definition: Option<Definition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub range: Range<usize>,
    pub name_range: Range<usize>,
    pub parameters: Vec<Parameter>,
    /// A block, whose range starts with its `{`.
    pub body: Stmt,
    pub is_inline: bool,
    /// Its parameters have no prototype, so its callers pass them promoted.
    pub is_old_style: bool,
    /// libclang's first error in it. The body then lacks parts, and the head may be wrong.
    pub error: Option<(usize, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub variable: VariableId,
    /// It is written as an array, and not as a pointer.
    pub is_array: bool,
    /// The 4 of `int cells[4]`.
    pub fixed_length: Option<u64>,
    /// The `n` of `int cells[n]`, outermost first. They are evaluated on entry.
    pub lengths: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    /// A local, a parameter or a compound literal.
    Automatic,
    /// A `static` in a function.
    StaticLocal,
    /// A `static` at file scope.
    Internal,
    /// Other files can name it.
    External,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Empty for a compound literal, and for a parameter without a name.
    pub name: String,
    /// A parameter that is written as an array is a pointer here.
    pub of_type: TypeId,
    pub storage: Storage,
    /// Its definition, or else its first declaration.
    pub range: Range<usize>,
    /// False when it is only declared `extern`.
    pub is_defined: bool,
    /// Unless it is automatic: those get theirs in a statement.
    pub value: Option<Initialiser>,
    pub attributes: Vec<String>,
}

impl Typed {
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    pub fn variable_ids(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.variables.len() as u32).map(VariableId)
    }

    /// The field that a [`ExprKind::Member`] of `whole` names.
    pub fn field(&self, whole: &Expr, position: usize) -> Option<&Field> {
        self.records.get(&self[whole.of_type].record_key()?)?.fields.get(position)
    }

    /// Every statement and expression: in each function, and in the initial value of each static.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        let definitions = self.functions.iter().filter_map(|function| function.definition.as_ref());
        let values = self.variables.iter().filter_map(|variable| variable.value.as_ref());
        definitions.flat_map(Definition::nodes).chain(values.flat_map(Initialiser::nodes))
    }
}

impl Definition {
    /// Each node comes before its parts.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        let lengths = self.parameters.iter().flat_map(|parameter| &parameter.lengths);
        lengths.map(Node::Expr).chain([Node::Stmt(&self.body)]).flat_map(Node::walk)
    }
}
