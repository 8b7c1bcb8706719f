//! Reads type specifiers and declarators.

use tree_sitter::Node;

use super::super::expr::Expr;
use super::super::scalar::{Op, Scalar};
use super::{Binding, Lowered, Lowering, decline, field, unlisted};
use crate::source::syntax::children;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Pointer(Box<Type>),
    /// The length has the index type. It is missing in `a[]`.
    Array(Box<Type>, Option<Expr>),
    Struct(Vec<(String, Type)>),
}

impl Type {
    /// How many variables an object of it takes: one for each number in it, with arrays as dimensions.
    pub fn leaves(&self) -> usize {
        match self {
            Self::Array(element, _) => element.leaves(),
            Self::Struct(fields) => fields.iter().map(|(_, of)| of.leaves()).sum(),
            _ => 1,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Qualified {
    pub of: Type,
    /// The object itself is `const`, or each of its elements.
    pub is_const: bool,
}

impl<'a> Lowering<'a> {
    /// The type that a declaration starts with. Any attribute or unknown qualifier declines.
    pub(super) fn base_type(&mut self, declaration: Node<'a>) -> Lowered<Qualified> {
        let specifier = field(declaration, "type")?;
        // The tree leaves out some attributes that the text has.
        let is_misread =
            || ["__attribute", "typeof", "va_arg"].iter().any(|word| self.text(declaration).contains(word));
        if declaration.has_error() || is_misread() {
            return decline(declaration, "this syntax or attribute");
        }
        let mut base = self.nested(specifier, |this| this.specifier(specifier))?;
        let mut own: Vec<Node> =
            declaration.children_by_field_name("declarator", &mut declaration.walk()).collect();
        own.extend([specifier].into_iter().chain(declaration.child_by_field_name("body")));
        for child in children(declaration).into_iter().filter(|child| !own.contains(child)) {
            match self.text(child) {
                "const" => base.is_const = true,
                "static" | "extern" | "register" | "auto" | "inline" | "__inline" | "__inline__" => {}
                "__extension__" | "_Noreturn" => {}
                other => return decline(child, format!("`{}`", other.lines().next().unwrap_or_default())),
            }
        }
        Ok(base)
    }

    pub(super) fn specifier(&mut self, node: Node<'a>) -> Lowered<Qualified> {
        let of = match node.kind() {
            "primitive_type" | "type_identifier" | "identifier" | "sized_type_specifier" => {
                let name = self.text(node);
                if self.frame.find(name).is_some() {
                    return decline(node, format!("`{name}` where it could be a type"));
                }
                if let Some(&(definition, declarator)) = self.file.typedefs.get(name) {
                    return self.at_file_scope(|this| {
                        let base = this.base_type(definition)?;
                        Ok(this.declarator(base, Some(declarator))?.0)
                    });
                }
                return self.keywords(node);
            }
            "enum_specifier" => {
                let body = self.tagged_body(node)?;
                let values = self.at_file_scope(|this| this.enumerators(body))?;
                Type::Scalar(Scalar::Int { bits: 32, signed: values.iter().any(|&value| value < 0) })
            }
            "struct_specifier" => {
                let body = self.tagged_body(node)?;
                self.at_file_scope(|this| this.fields(body))?
            }
            _ => return unlisted(node),
        };
        Ok(Qualified { of, is_const: false })
    }

    fn keywords(&self, node: Node<'a>) -> Lowered<Qualified> {
        let all: Vec<&str> = self.text(node).split_whitespace().collect();
        let is_modifier = |word: &&str| matches!(*word, "signed" | "unsigned" | "int" | "const");
        let rest: Vec<&str> = all.iter().copied().filter(|word| !is_modifier(word)).collect();
        let integer = |bits| Type::Scalar(Scalar::Int { bits, signed: !all.contains(&"unsigned") });
        let of = match rest[..] {
            ["void"] => Type::Void,
            ["_Bool" | "bool"] => Type::Scalar(Scalar::Bool),
            ["float"] => Type::Scalar(Scalar::Float { bits: 32 }),
            ["double"] => Type::Scalar(Scalar::Float { bits: 64 }),
            ["char"] if !all.contains(&"signed") && !all.contains(&"unsigned") => {
                Type::Scalar(Scalar::Int { bits: 8, signed: self.rules.char_is_signed })
            }
            ["char"] => integer(8),
            ["short"] => integer(16),
            [] => integer(32),
            ["long"] => integer(self.rules.pointer_bits),
            ["long", "long"] => integer(64),
            _ => return decline(node, format!("the type `{}`", all.join(" "))),
        };
        Ok(Qualified { of, is_const: all.contains(&"const") })
    }

    pub(super) fn tagged_body(&self, node: Node<'a>) -> Lowered<Node<'a>> {
        let definition = match node.child_by_field_name("body") {
            Some(_) if self.frame.is_in_function() => return decline(node, "a type defined in a function"),
            Some(_) => node,
            None => match self.file.tags.get(self.text(field(node, "name")?)) {
                Some(&definition) => definition,
                None => return decline(node, "an incomplete type"),
            },
        };
        // An attribute such as `packed` belongs to the declaration around the specifier, or follows it.
        let end = definition.parent().filter(|parent| parent.parent().is_some()).unwrap_or(definition);
        let next = self.source.code[end.end_byte()..].trim_start();
        let is_plain = |child: &Node| child.kind() == "type_identifier" || child.kind().ends_with("_list");
        if !children(definition).iter().all(is_plain)
            || definition.has_error()
            || self.text(end).contains("__attribute")
            || end == definition && !next.starts_with(';')
        {
            return decline(definition, "a type with an attribute");
        }
        field(definition, "body")
    }

    /// Defines the constants of an enum, and returns their values.
    pub(super) fn enumerators(&mut self, body: Node<'a>) -> Lowered<Vec<i128>> {
        let mut values: Vec<i128> = Vec::new();
        for enumerator in children(body) {
            let value = match enumerator.child_by_field_name("value") {
                Some(value) => self.constant(value)?,
                None => values.last().map_or(0, |last| last + 1),
            };
            if Scalar::INT.wrap(value) != value {
                return decline(enumerator, "an enumerator that is not an `int`");
            }
            let name = self.text(field(enumerator, "name")?);
            self.globals.insert(name, Binding::Constant(Expr::number(Scalar::INT, value)));
            values.push(value);
        }
        Ok(values)
    }

    fn fields(&mut self, body: Node<'a>) -> Lowered<Type> {
        let mut fields = Vec::new();
        for declaration in children(body) {
            let declarators: Vec<Node> =
                declaration.children_by_field_name("declarator", &mut declaration.walk()).collect();
            if declarators.is_empty() || self.text(declaration).contains('*') {
                return decline(declaration, "a field that is a pointer or has no name");
            }
            let base = self.base_type(declaration)?;
            for declarator in declarators {
                let (qualified, name) = self.declarator(base.clone(), Some(declarator))?;
                fields.push((name.to_owned(), qualified.of));
            }
        }
        if fields.is_empty() { decline(body, "an empty struct") } else { Ok(Type::Struct(fields)) }
    }

    /// The declared type and name. The length of a variable-length array is evaluated here.
    pub(super) fn declarator(
        &mut self,
        mut declared: Qualified,
        mut next: Option<Node<'a>>,
    ) -> Lowered<(Qualified, &'a str)> {
        let mut lengths_with_effects = 0;
        while let Some(node) = next {
            next = node.child_by_field_name("declarator");
            let size = node.child_by_field_name("size");
            let others =
                children(node).into_iter().filter(|&child| Some(child) != next && Some(child) != size);
            let words: Vec<&str> = others.map(|child| self.text(child)).collect();
            let is_plain = words.iter().all(|word| *word == "const" || word.trim_matches('_') == "restrict");
            match node.kind().trim_start_matches("abstract_") {
                "identifier" | "type_identifier" | "field_identifier" | "primitive_type" => {
                    return Ok((declared, self.text(node)));
                }
                "init_declarator" if children(node).len() == 2 => {}
                "parenthesized_declarator" if words.len() == 1 => next = children(node).pop(),
                "pointer_declarator" if is_plain => {
                    let of = Type::Pointer(Box::new(declared.of));
                    declared = Qualified { of, is_const: words.contains(&"const") };
                }
                "array_declarator" if is_plain && lengths_with_effects == 0 => {
                    let length = size.map(|size| self.length(size)).transpose()?;
                    lengths_with_effects += usize::from(size.is_some_and(super::order::may_have_effects));
                    if lengths_with_effects > 0 && matches!(declared.of, Type::Array(..)) {
                        return decline(node, "an array length with a side effect");
                    }
                    declared.of = Type::Array(Box::new(declared.of), length);
                }
                _ => return unlisted(node),
            }
        }
        Ok((declared, ""))
    }

    fn length(&mut self, size: Node<'a>) -> Lowered<Expr> {
        let written = self.number(size)?;
        let length = self.snapshot(&written.cast(self.index));
        if !self.rules.is_task {
            let zero = Expr::number(self.index, 0);
            self.check(zero.binary(Op::Lt, &length), "an array length that is not positive", size);
        }
        Ok(length)
    }

    pub(super) fn type_name(&mut self, descriptor: Node<'a>) -> Lowered<Type> {
        let base = self.base_type(descriptor)?;
        Ok(self.declarator(base, descriptor.child_by_field_name("declarator"))?.0.of)
    }

    pub(super) fn size_of(&self, of: &Type, node: Node<'_>) -> Lowered<i128> {
        match of {
            Type::Scalar(scalar) => Ok(scalar.bits().div_ceil(8).into()),
            Type::Pointer(_) => Ok((self.rules.pointer_bits / 8).into()),
            Type::Array(element, length) => match length.as_ref().and_then(Expr::constant) {
                Some(length) => Ok(length * self.size_of(element, node)?),
                None => decline(node, "the size of a variable-length array"),
            },
            Type::Void | Type::Struct(_) => decline(node, "the size of a struct"),
        }
    }
}
