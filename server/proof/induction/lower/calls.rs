//! Calls. A function with a body is inlined, a few without one have a model, and the rest decline.

use std::collections::HashSet;

use tree_sitter::Node;

use super::super::expr::Expr;
use super::super::graph::{Exit, Step};
use super::super::scalar::{Op, Scalar};
use super::places::Value;
use super::statements::Frame;
use super::types::{Qualified, Type};
use super::{Binding, Lowered, Lowering, decline, field, unlisted};
use crate::harness::unit::Parameter;
use crate::source::c_text::unescape;
use crate::source::syntax::{children, declarator_chain, descendants, without_parentheses};

/// The functions of the C library that have a model here.
pub const MODELLED: [&str; 8] =
    ["__assert_fail", "abort", "exit", "_Exit", "malloc", "free", "printf", "puts"];

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Lowered<Value> {
        let callee = without_parentheses(field(node, "function")?);
        let name = self.text(callee);
        let arguments = children(field(node, "arguments")?);
        if callee.kind() != "identifier" || self.frame.find(name).is_some() {
            return decline(node, "a call through a pointer");
        }
        // tree-sitter can take the cast `(T)(x)` for a call.
        if let (true, [operand]) = (self.file.typedefs.contains_key(name), &arguments[..]) {
            let is_postfix = |outer: Node| {
                outer.child_by_field_name("argument") == Some(node) && outer.start_byte() == node.start_byte()
            };
            // Without the first parentheses, `T(x);` declares `x`.
            if node.parent().is_some_and(is_postfix) || !self.text(node).starts_with('(') {
                return unlisted(node);
            }
            let (to, value) = (self.specifier(callee)?.of, self.value(*operand)?);
            return self.convert(value, &to, node);
        }
        let declarations = self.file.declarations.get(name).map_or(&[][..], Vec::as_slice);
        let is_redirected = |&(declaration, declarator): &(Node, Node)| {
            let innermost =
                declarator_chain(declarator).filter(|part| part.kind().ends_with("declarator")).last();
            innermost.is_none_or(|part| part.kind() != "function_declarator")
                || ["asm", "alias", "ifunc", "weak"].iter().any(|word| self.text(declaration).contains(word))
        };
        if self.file.unreadable.contains(name) || declarations.iter().any(is_redirected) {
            return decline(node, format!("the declaration of `{name}`"));
        }
        if !self.file.definitions.contains_key(name) {
            return self.modelled(name, &arguments, node);
        }
        let values = self.unordered_list(&arguments, node)?;
        self.inline(name, values, node)
    }

    /// The definition, its result type and its parameter declarations.
    fn signature(&mut self, name: &str, call: Node<'a>) -> Lowered<(Node<'a>, Type, Vec<Node<'a>>)> {
        let Some(&[definition]) = self.file.definitions.get(name).map(Vec::as_slice) else {
            return decline(call, format!("the definition of `{name}`"));
        };
        let declarator = field(definition, "declarator")?;
        let is_inline_only =
            self.source.function(name).is_some_and(|found| found.is_inline && !found.is_static);
        let is_plain = declarator.kind() == "function_declarator"
            && matches!(children(declarator)[..], [name, _] if name.kind() == "identifier");
        if !is_plain || is_inline_only {
            return decline(definition, format!("the result type or linkage of `{name}`"));
        }
        let result = self.at_file_scope(|this| this.base_type(definition))?.of;
        let mut parameters = children(field(declarator, "parameters")?);
        parameters.retain(|&parameter| self.text(parameter) != "void");
        Ok((definition, result, parameters))
    }

    fn parameter(&mut self, node: Node<'a>) -> Lowered<(Qualified, &'a str)> {
        let base = self.base_type(node)?;
        let (mut declared, name) = self.declarator(base, node.child_by_field_name("declarator"))?;
        if let Type::Array(element, _) = declared.of {
            declared.of = Type::Pointer(element);
        }
        Ok((declared, name))
    }

    /// Without a prototype, an argument is not converted to its parameter's type.
    fn has_prototype(&self, name: &str, definition: Node<'a>, call: Node<'a>) -> bool {
        let lists_parameters = |declarator: Node| {
            declarator.child_by_field_name("parameters").is_some_and(|list| !children(list).is_empty())
        };
        let mut declarations = self.file.declarations.get(name).into_iter().flatten();
        definition.start_byte() <= call.start_byte()
            || declarations
                .any(|&(_, found)| found.start_byte() < call.start_byte() && lists_parameters(found))
    }

    pub(super) fn inline(&mut self, name: &'a str, arguments: Vec<Value>, call: Node<'a>) -> Lowered<Value> {
        let (definition, result, parameters) = self.signature(name, call)?;
        if self.callers.iter().any(|(caller, _)| *caller == name) {
            return decline(call, "recursion");
        }
        if parameters.len() != arguments.len() {
            return decline(call, format!("the arguments of `{name}`"));
        }
        let result = match result {
            Type::Void => None,
            other => Some(self.variable("", self.scalar_type(&other, definition)?, Vec::new())),
        };
        result.into_iter().for_each(|result| self.step(Step::Forget(result)));
        let (body, end) = (field(definition, "body")?, self.new_label());
        let frame = Frame::new(end, result, self.assigned_names(body));
        let caller = std::mem::replace(&mut self.frame, frame);
        self.callers.push((name, call));
        let converts = self.has_prototype(name, definition, call);
        for (parameter, argument) in parameters.into_iter().zip(arguments) {
            self.pass(parameter, argument, converts, call)?;
        }
        self.statement(body)?;
        self.exit(Exit::Jump(end));
        self.finish_jumps()?;
        self.label(end);
        self.callers.pop();
        self.frame = caller;
        Ok(result.map_or(Value::Void, |result| Value::Number(self.read(result))))
    }

    fn pass(&mut self, parameter: Node<'a>, argument: Value, converts: bool, call: Node<'a>) -> Lowered<()> {
        if super::order::may_have_effects(parameter) {
            return unlisted(parameter);
        }
        let (declared, name) = self.parameter(parameter)?;
        let binding = match (&declared.of, &argument) {
            (Type::Pointer(pointee), _) => {
                self.declare_pointer(name, pointee, Some(argument), self.frame.may_assign(name), call)?
            }
            (Type::Scalar(scalar), Value::Number(number))
                if converts || *scalar == number.scalar().promoted() =>
            {
                let place = self.object(name, declared, None, parameter)?;
                let value = self.convert(argument, &place.of, call)?.into_number(call)?;
                self.assign(place.var, &value);
                Binding::Object(place)
            }
            _ => return decline(call, format!("the argument for `{name}`")),
        };
        self.frame.bind(name, binding, Vec::new());
        Ok(())
    }

    fn assigned_names(&self, body: Node<'a>) -> HashSet<&'a str> {
        let target = |node: Node<'a>| match node.kind() {
            "assignment_expression" => node.child_by_field_name("left"),
            "update_expression" => node.child_by_field_name("argument"),
            _ => None,
        };
        descendants(body).filter_map(target).map(|node| self.text(without_parentheses(node))).collect()
    }

    fn modelled(&mut self, name: &str, arguments: &[Node<'a>], node: Node<'a>) -> Lowered<Value> {
        if let Some(scalar) = name.strip_prefix("__disprove_").and_then(drawn_type) {
            return Ok(Value::Number(self.any(scalar)));
        }
        match (name, arguments) {
            ("__disprove_choice", &[_, most]) => {
                let (most, choice) = (self.number(most)?, self.any(Scalar::unsigned(32)));
                self.step(Step::Assume(choice.binary(Op::Le, &most)));
                return Ok(Value::Number(choice));
            }
            ("__disprove_assume", &[condition]) => {
                let value = self.number(condition)?;
                let value = self.cast(&value, Scalar::INT, node);
                self.step(Step::Assume(value.cast(Scalar::Bool)));
            }
            ("__disprove_in_entry", _) => {}
            ("__assert_fail", _) if arguments.iter().any(|&part| super::order::may_have_effects(part)) => {
                return unlisted(node);
            }
            ("__assert_fail", _) if self.rules.is_task => self.exit(Exit::End),
            ("__disprove_fail" | "__assert_fail", _) => {
                let wrappers = self
                    .callers
                    .iter()
                    .rev()
                    .take_while(|(name, _)| ["reach_error", "__VERIFIER_assert"].contains(name));
                self.check(
                    Expr::truth(false),
                    "a failed assertion",
                    wrappers.last().map_or(node, |(_, call)| *call),
                );
                self.exit(Exit::End);
            }
            ("abort", []) => self.exit(Exit::End),
            ("exit" | "_Exit", &[status]) => {
                self.number(status)?;
                self.exit(Exit::End);
            }
            ("malloc", &[size]) if !self.rules.malloc_may_fail => return self.allocate(size, false),
            ("__disprove_block", &[size]) => return self.allocate(size, true),
            // A task may assume that nothing is used after it is freed.
            ("free", &[pointer]) if self.rules.is_task => self.discard(pointer)?,
            ("printf" | "puts", [format, rest @ ..])
                if self.rules.is_task && self.only_prints_numbers(*format) =>
            {
                for value in self.unordered_list(rest, node)? {
                    value.into_number(node)?;
                }
                return Ok(Value::Number(self.any(Scalar::INT)));
            }
            _ => return decline(node, format!("the call of `{name}`")),
        }
        Ok(Value::Void)
    }

    fn allocate(&mut self, size: Node<'a>, is_zeroed: bool) -> Lowered<Value> {
        let bytes = self.number(size)?;
        Ok(Value::Block { bytes: self.cast(&bytes, self.size_type(), size), is_zeroed })
    }

    fn only_prints_numbers(&self, format: Node<'a>) -> bool {
        let text = unescape(self.text(format));
        let prints_number = |rest: &[u8]| {
            rest.iter()
                .find(|byte| !b"0123456789.-+ #lhz".contains(byte))
                .is_some_and(|b| b"diuxXcfeg".contains(b))
        };
        format.kind() == "string_literal" && text.split(|&byte| byte == b'%').skip(1).all(prints_number)
    }

    /// Stands in for the harness: any scalars, and separate buffers of any length and content.
    pub(super) fn enter_with_any_lengths(&mut self, name: &'a str, shapes: &[Parameter]) -> Lowered<()> {
        let call = self.source.tree.root_node();
        let (definition, _, nodes) = self.signature(name, call)?;
        let (mut declared, mut arguments) = (Vec::new(), Vec::new());
        let outer = std::mem::take(&mut self.frame);
        for node in nodes {
            // A later parameter may name an earlier one, as in `int n, int cells[n]`.
            let ((parameter, name), _) = self.aside(|this| this.parameter(node))?;
            arguments.push(match parameter.of {
                Type::Scalar(scalar) => {
                    let value = self.any(scalar);
                    self.frame.bind(name, Binding::Constant(value.clone()), Vec::new());
                    Value::Number(value)
                }
                _ => Value::Void,
            });
            declared.push((parameter.of, name));
        }
        self.frame = outer;
        for (position, ((of, name), shape)) in declared.iter().zip(shapes).enumerate() {
            let (length, pointee) = match (shape, of) {
                (Parameter::Scalar, Type::Scalar(_)) => continue,
                (Parameter::Buffer { length }, Type::Pointer(to)) => {
                    (arguments[*length].clone().into_number(definition)?, to)
                }
                (Parameter::Array { count }, Type::Pointer(to)) => {
                    (Expr::number(self.index, (*count).into()), to)
                }
                _ => return decline(definition, format!("the parameter `{name}`")),
            };
            // No object has more than PTRDIFF_MAX bytes.
            let most = Scalar::signed(self.rules.pointer_bits).most() / self.size_of(pointee, definition)?;
            let (length, bound) = (length.cast(self.index), |value| Expr::number(Scalar::signed(64), value));
            self.step(Step::Assume(
                bound(0).binary(Op::Le, &length).and(&length.binary(Op::Le, &bound(most))),
            ));
            let element = self.scalar_type(pointee, definition)?;
            arguments[position] = Value::Pointer(self.new_array(name, element, &length, false));
        }
        let accepts = format!("__disprove_accepts_{name}");
        if let Some((&accepts, _)) = self.file.definitions.get_key_value(accepts.as_str()) {
            let accepted = self.inline(accepts, arguments.clone(), definition)?;
            self.step(Step::Assume(self.truth(accepted, definition)?));
        }
        self.inline(name, arguments, definition).map(drop)
    }
}

fn drawn_type(suffix: &str) -> Option<Scalar> {
    match suffix {
        "bool" => Some(Scalar::Bool),
        "i8" | "i16" | "i32" | "i64" => suffix[1..].parse().ok().map(Scalar::signed),
        "u8" | "u16" | "u32" | "u64" => suffix[1..].parse().ok().map(Scalar::unsigned),
        "f32" | "f64" => suffix[1..].parse().ok().map(|bits| Scalar::Float { bits }),
        _ => None,
    }
}
