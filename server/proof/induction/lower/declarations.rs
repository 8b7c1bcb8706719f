//! Declares variables, gives them their initial values, and resolves names.

use tree_sitter::Node;

use super::super::expr::Expr;
use super::super::graph::Step;
use super::places::{Place, Value};
use super::types::{Qualified, Type};
use super::{Binding, Lowered, Lowering, decline};
use crate::source::syntax::{children, declarator_chain, declared_name};

const MOST_DIMENSIONS: usize = 3;
const MOST_INITIAL_VALUES: usize = 512;

impl<'a> Lowering<'a> {
    pub(super) fn resolve(&mut self, node: Node<'a>) -> Lowered<Binding> {
        let name = self.text(node);
        if let Some(binding) = self.frame.find(name).or(self.globals.get(name)) {
            return Ok(binding.clone());
        }
        self.at_file_scope(|this| match this.file.enumerators.get(name) {
            Some(&specifier) => this.enumerators(this.tagged_body(specifier)?).map(drop),
            None => this.global(node),
        })?;
        self.globals.get(name).cloned().map_or_else(|| decline(node, format!("`{name}`")), Ok)
    }

    fn global(&mut self, usage: Node<'a>) -> Lowered<()> {
        let name = self.text(usage);
        let all = self.file.declarations.get(name).cloned().unwrap_or_default();
        let mut have_length = Vec::new();
        for &(declaration, declarator) in &all {
            let base = self.base_type(declaration)?;
            let (declared, _) = self.declarator(base, Some(declarator))?;
            have_length.push(matches!(declared.of, Type::Array(_, Some(_))));
        }
        if have_length.windows(2).any(|pair| pair[0] && !pair[1]) {
            return decline(usage, format!("the length of `{name}`, which an earlier declaration gives"));
        }
        let with_value = all.iter().find(|(_, declarator)| declarator.kind() == "init_declarator");
        let defining = with_value.or(all.iter().rfind(|(declaration, _)| !self.says(*declaration, "extern")));
        let is_renamed = all.iter().any(|&(declaration, _)| self.text(declaration).contains("asm"));
        match defining {
            Some(&(declaration, declarator)) if !self.file.unreadable.contains(name) && !is_renamed => {
                let binding = self.static_object(declaration, declarator)?;
                self.globals.insert(name, binding);
                Ok(())
            }
            _ => decline(usage, format!("`{name}`, which is not a plain variable of this file")),
        }
    }

    fn says(&self, declaration: Node<'a>, word: &str) -> bool {
        children(declaration).into_iter().any(|child| self.text(child) == word)
    }

    fn static_object(&mut self, declaration: Node<'a>, declarator: Node<'a>) -> Lowered<Binding> {
        if let Some(binding) = self.statics.get(&declarator.id()) {
            return Ok(binding.clone());
        }
        let (binding, code) = self.aside(|this| {
            let base = this.base_type(declaration)?;
            let (declared, name) = this.declarator(base, Some(declarator))?;
            let value = declarator.child_by_field_name("value");
            let is_known = declared.is_const && value.is_some() || this.rules.starts_fresh;
            if let Type::Pointer(pointee) = &declared.of {
                if !is_known {
                    return decline(declarator, "a pointer that earlier calls may have changed");
                }
                let value = value.map(|value| this.value(value)).transpose()?;
                return this.declare_pointer(name, pointee, value, true, declarator);
            }
            let place = this.object(name, declared, value, declarator)?;
            // The list is read in any case, since it may have given the array its length.
            place.variables().for_each(|var| this.step(Step::Zero(var)));
            value.map(|value| this.initialise(&place, value)).transpose()?;
            if !is_known {
                place.variables().for_each(|var| this.step(Step::Forget(var)));
            }
            Ok(Binding::Object(place))
        })?;
        self.prologue.extend(code);
        self.statics.insert(declarator.id(), binding.clone());
        Ok(binding)
    }

    pub(super) fn local_declaration(&mut self, declaration: Node<'a>) -> Lowered<()> {
        let declarators: Vec<Node> =
            declaration.children_by_field_name("declarator", &mut declaration.walk()).collect();
        let base = self.base_type(declaration)?;
        for declarator in declarators {
            let name = self.text(declared_name(declarator).unwrap_or(declarator));
            let is_function = declarator_chain(declarator).any(|part| part.kind() == "function_declarator");
            if is_function || self.says(declaration, "extern") {
                return decline(declarator, "an external declaration in a function");
            }
            let value = declarator.child_by_field_name("value");
            if self.says(declaration, "static") {
                self.refuse_self_reference(name, value)?;
                let binding = self.static_object(declaration, declarator)?;
                self.frame.bind(name, binding, Vec::new());
                continue;
            }
            let (declared, _) = self.declarator(base.clone(), Some(declarator))?;
            if let Type::Pointer(pointee) = &declared.of {
                let unset = self.pointer_without_target(name, pointee);
                self.frame.bind(name, Binding::Pointer(unset), Vec::new());
                let value = value.map(|value| self.value(value)).transpose()?;
                let binding =
                    self.declare_pointer(name, pointee, value, self.frame.may_assign(name), declarator)?;
                self.frame.bind(name, binding, Vec::new());
                continue;
            }
            let place = self.object(name, declared, value, declarator)?;
            place.variables().for_each(|var| self.step(Step::Forget(var)));
            self.frame.bind(name, Binding::Object(place.clone()), place.variables().collect());
            if let Some(value) = value {
                if value.kind() == "initializer_list" {
                    self.refuse_self_reference(name, Some(value))?;
                    place.variables().for_each(|var| self.step(Step::Zero(var)));
                }
                self.initialise(&place, value)?;
            }
        }
        Ok(())
    }

    /// A name is visible in its own initial value, but some are bound or zeroed in another order here.
    fn refuse_self_reference(&mut self, name: &'a str, value: Option<Node<'a>>) -> Lowered<()> {
        let mut parts = value.into_iter().flat_map(crate::source::syntax::descendants);
        match parts.find(|part| part.child_count() == 0 && self.text(*part) == name) {
            Some(part) => decline(part, format!("`{name}` in its own initial value")),
            None => Ok(()),
        }
    }

    /// Makes the variables of a new object. They are not yet given a value.
    pub(super) fn object(
        &mut self,
        name: &str,
        mut declared: Qualified,
        value: Option<Node<'a>>,
        node: Node<'a>,
    ) -> Lowered<Place> {
        if let (Type::Array(_, length @ None), Some(list)) = (&mut declared.of, value) {
            *length = Some(Expr::number(self.index, children(list).len() as i128));
        }
        let var = self.variables.len();
        self.leaves(name, &declared.of, Vec::new(), node)?;
        Ok(Place { var, of: declared.of, indices: Vec::new(), in_array: false, is_const: declared.is_const })
    }

    fn leaves(&mut self, name: &str, of: &Type, mut lengths: Vec<Expr>, node: Node<'a>) -> Lowered<()> {
        match of {
            Type::Scalar(scalar) => _ = self.variable(name, *scalar, lengths),
            Type::Array(element, Some(length)) if lengths.len() < MOST_DIMENSIONS => {
                lengths.push(length.clone());
                self.leaves(name, element, lengths, node)?;
            }
            Type::Struct(fields) => {
                for (field, of) in fields {
                    self.leaves(&format!("{name}.{field}"), of, lengths.clone(), node)?;
                }
            }
            _ => return decline(node, format!("the type of `{name}`")),
        }
        Ok(())
    }

    /// Every array and struct in a list must have its own braces.
    fn initialise(&mut self, place: &Place, value: Node<'a>) -> Lowered<()> {
        if value.kind() != "initializer_list" {
            let number = Value::Number(self.number(value)?);
            let scalar = self.scalar_type(&place.of, value)?;
            let converted = self.convert(number, &Type::Scalar(scalar), value)?.into_number(value)?;
            self.step(Step::Store(place.var, place.indices.clone(), converted));
            return Ok(());
        }
        let items = children(value);
        if items.len() > MOST_INITIAL_VALUES || super::order::may_have_effects(value) {
            return decline(value, "a list of initial values that is long or has side effects");
        }
        if matches!(items[..], [only] if self.text(only) == "0") {
            return Ok(());
        }
        for (position, item) in items.into_iter().enumerate() {
            let part = match &place.of {
                Type::Array(_, Some(length)) if length.constant() > Some(position as i128) => {
                    place.element(Expr::number(self.index, position as i128))
                }
                Type::Struct(fields) => fields.get(position).and_then(|(name, _)| place.field(name)),
                _ => None,
            };
            let Some(part) = part else { return decline(item, "this initial value") };
            self.nested(item, |this| this.initialise(&part, item))?;
        }
        Ok(())
    }
}
