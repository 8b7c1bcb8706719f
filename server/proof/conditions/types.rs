//! Just enough of C's types to tell arrays, pointers and numbers apart. When in doubt, it says so.

use super::names::{Declared, Names, Role, declarators};
use super::tree::Id;

/// Past this depth of expressions or typedefs, a type is unknown.
const DEEPEST: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Array,
    Pointer,
    Function,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    Number,
    /// `void`, `_Bool`, a struct or a union.
    Other,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Type {
    /// From the outside in: `int *a[2]` is an array of pointers.
    pub layers: Vec<Layer>,
    pub base: Base,
}

impl Type {
    const NUMBER: Self = Self { layers: Vec::new(), base: Base::Number };

    fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_number(&self) -> bool {
        *self == Self::NUMBER
    }

    pub fn is_array(&self) -> bool {
        self.layers.first() == Some(&Layer::Array)
    }

    pub fn may_be_array(&self) -> bool {
        self.is_array() || self.is_unknown()
    }

    pub fn may_be_address(&self) -> bool {
        !self.layers.is_empty() || self.is_unknown()
    }

    fn peeled(mut self) -> Self {
        if self.layers.is_empty() {
            return Self::default();
        }
        self.layers.remove(0);
        self
    }

    fn decayed(mut self) -> Self {
        if self.is_array() {
            self.layers[0] = Layer::Pointer;
        }
        self
    }
}

fn agreed(mut types: impl Iterator<Item = Type>) -> Type {
    types.next().filter(|first| types.all(|other| other == *first)).unwrap_or_default()
}

impl Names<'_> {
    /// The type of an expression or of a type descriptor.
    pub fn type_of(&self, id: Id) -> Type {
        self.expression_type(id, DEEPEST)
    }

    pub fn declared_type(&self, declared: &Declared) -> Type {
        self.name_type(declared, DEEPEST)
    }

    /// Whether the object itself may be `const`, and not only what it points to.
    pub fn is_const(&self, declared: &Declared) -> bool {
        let tree = &self.tree;
        if let Some(pointer) =
            declarators(tree, declared.name).find(|&id| tree[id].kind == "pointer_declarator")
        {
            return tree.has_child(pointer, "const");
        }
        let alias = tree.child(declared.declaration, "type").filter(|&id| tree[id].kind == "type_identifier");
        let is_const_alias =
            |alias| self.resolve(alias).iter().any(|one| one.name < alias && self.is_const(one));
        ["const", "__const", "constexpr"].iter().any(|word| tree.has_child(declared.declaration, word))
            || alias.is_some_and(is_const_alias)
    }

    /// The variable whose own storage an lvalue is, unless it is reached through a pointer.
    pub fn root(&self, mut id: Id) -> Option<&Declared> {
        loop {
            id = self.tree.inner(id);
            match self.container(id) {
                Some(container) => id = container,
                None => return self.variable(id),
            }
        }
    }

    /// The struct or array of which an lvalue is directly a member.
    pub fn container(&self, id: Id) -> Option<Id> {
        let whole = || self.tree.child(id, "argument");
        match (self.tree[id].kind, self.tree[id].operator) {
            ("field_expression", ".") => whole(),
            ("subscript_expression", _) => whole().filter(|&whole| self.type_of(whole).is_array()),
            _ => None,
        }
    }

    fn name_type(&self, declared: &Declared, depth: u32) -> Type {
        if declared.role == Role::Enumerator {
            return Type::NUMBER;
        }
        let whole = self.derived(declarators(&self.tree, declared.name), declared.declaration, depth);
        if declared.role == Role::Parameter { whole.decayed() } else { whole }
    }

    fn derived(&self, declarators: impl Iterator<Item = Id>, declaration: Id, depth: u32) -> Type {
        let tree = &self.tree;
        let layer = |id: Id| match tree[id].kind.trim_start_matches("abstract_") {
            "array_declarator" => Some(Layer::Array),
            "pointer_declarator" => Some(Layer::Pointer),
            "function_declarator" => Some(Layer::Function),
            _ => None,
        };
        let below =
            tree.child(declaration, "type").map(|id| self.expression_type(id, depth)).unwrap_or_default();
        Type { layers: declarators.filter_map(layer).chain(below.layers).collect(), base: below.base }
    }

    fn expression_type(&self, id: Id, depth: u32) -> Type {
        let (tree, Some(depth)) = (&self.tree, depth.checked_sub(1)) else { return Type::default() };
        let id = tree.inner(id);
        let of =
            |field| tree.child(id, field).map(|child| self.expression_type(child, depth)).unwrap_or_default();
        let other = Type { layers: Vec::new(), base: Base::Other };
        match (tree[id].kind, tree[id].operator) {
            _ if matches!(tree[id].text, "void" | "_Bool" | "bool") => other,
            ("struct_specifier" | "union_specifier", _) => other,
            ("identifier" | "type_identifier", _) => {
                agreed(self.resolve(id).into_iter().map(|one| self.name_type(one, depth)))
            }
            ("type_descriptor", _) => {
                let inside =
                    |&id: &Id| tree.children(id).find(|&child| tree[child].kind.ends_with("declarator"));
                let chain: Vec<Id> = std::iter::successors(inside(&id), inside).collect();
                self.derived(chain.into_iter().rev(), id, depth)
            }
            ("field_expression", _) => {
                let all =
                    tree.child(id, "field").map_or(&[][..], |field| self.named(tree[field].text)).iter();
                let fields =
                    all.filter(|one| one.role == Role::Field && self.reached.contains(&tree[one.name].item));
                agreed(fields.map(|one| self.name_type(one, depth)))
            }
            ("subscript_expression", _) | ("pointer_expression", "*") => of("argument").peeled(),
            ("pointer_expression", _) => {
                let target = of("argument");
                Type { layers: [vec![Layer::Pointer], target.layers].concat(), base: target.base }
            }
            ("call_expression", _) => {
                let mut callee = of("function");
                // The parser takes `(size_t)(x)` for a call.
                if tree.child(id, "function").is_some_and(|name| self.is_type(tree.inner(name))) {
                    return callee;
                }
                let result = callee.layers.iter().position(|&layer| layer == Layer::Function);
                result.map_or_else(Type::default, |at| Type {
                    layers: callee.layers.split_off(at + 1),
                    ..callee
                })
            }
            ("binary_expression", "+" | "-") => match (of("left"), of("right")) {
                (left, right) if right.is_number() => left.decayed(),
                (left, right) if left.is_number() => right.decayed(),
                (_, right) if !right.layers.is_empty() && tree[id].operator == "-" => Type::NUMBER,
                _ => Type::default(),
            },
            ("conditional_expression", _) => {
                agreed([of("consequence"), of("alternative")].into_iter()).decayed()
            }
            ("cast_expression" | "compound_literal_expression", _) => of("type"),
            ("assignment_expression", _) => of("left"),
            ("update_expression", _) => of("argument"),
            ("comma_expression", _) => of("right").decayed(),
            ("string_literal" | "concatenated_string", _) => {
                Type { layers: vec![Layer::Array], base: Base::Number }
            }
            (
                "primitive_type"
                | "sized_type_specifier"
                | "enum_specifier"
                | "number_literal"
                | "char_literal",
                _,
            )
            | ("binary_expression" | "unary_expression" | "sizeof_expression" | "true" | "false", _) => {
                Type::NUMBER
            }
            _ => Type::default(),
        }
    }
}
