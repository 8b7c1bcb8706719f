//! Expressions. Side effects and checks become steps, and what is left is the value.

use tree_sitter::Node;

use super::super::expr::{Expr, Kind};
use super::super::graph::{Exit, Instruction, Step};
use super::super::scalar::{Op, Scalar};
use super::places::Value;
use super::types::Type;
use super::{Binding, Lowered, Lowering, decline, field, literals, unlisted};
use crate::source::syntax::{children, descendants, without_parentheses};

const OPEN_ENDED: [&str; 3] = ["binary_expression", "conditional_expression", "assignment_expression"];

impl<'a> Lowering<'a> {
    pub(super) fn value(&mut self, node: Node<'a>) -> Lowered<Value> {
        self.nested(node, |this| this.expression(node, true))
    }

    pub(super) fn discard(&mut self, node: Node<'a>) -> Lowered<()> {
        self.nested(node, |this| this.expression(node, false)).map(drop)
    }

    pub(super) fn number(&mut self, node: Node<'a>) -> Lowered<Expr> {
        self.value(node)?.into_number(node)
    }

    pub(super) fn condition(&mut self, node: Node<'a>) -> Lowered<Expr> {
        let value = self.value(node)?;
        self.truth(value, node)
    }

    pub(super) fn constant(&mut self, node: Node<'a>) -> Lowered<i128> {
        match self.aside(|this| this.number(node))? {
            (number, code) if code.is_empty() => number.constant(),
            _ => None,
        }
        .map_or_else(|| decline(node, "this constant"), Ok)
    }

    fn expression(&mut self, node: Node<'a>, is_used: bool) -> Lowered<Value> {
        let node = without_parentheses(node);
        if matches!(node.kind(), "binary_expression" | "cast_expression")
            && let Some(value) = self.misread(node)?
        {
            return Ok(value);
        }
        let operator = node.child_by_field_name("operator").map_or("", |operator| self.text(operator));
        let literal =
            |value: Option<Expr>| value.map_or_else(|| unlisted(node), |value| Ok(Value::Number(value)));
        match node.kind() {
            "number_literal" => literal(literals::number(self.text(node), self.rules.pointer_bits)),
            "char_literal" => literal(literals::character(self.text(node), self.rules.char_is_signed)),
            "identifier" | "type_identifier" | "true" | "false" | "null" => match self.resolve(node)? {
                Binding::Object(place) => self.load(&place, node),
                Binding::Pointer(pointer) => self.pointer_value(pointer, node),
                Binding::Constant(value) => Ok(Value::Number(value)),
            },
            "pointer_expression" if operator == "&" => {
                let place = self.place(field(node, "argument")?)?;
                self.check_bounds(&place, true, node);
                Ok(Value::Pointer(place))
            }
            "subscript_expression" | "pointer_expression" | "field_expression" => {
                let place = self.place(node)?;
                self.load(&place, node)
            }
            "unary_expression" => self.unary(operator, node).map(Value::Number),
            "binary_expression" if matches!(operator, "&&" | "||") => self.logical(operator == "&&", node),

            "binary_expression" => {
                let [left, right] = self.unordered([field(node, "left")?, field(node, "right")?], node)?;
                self.binary(left, operator, right, node)
            }
            "assignment_expression" | "update_expression" => self.assignment(operator, is_used, node),
            "conditional_expression" => self.conditional(node),
            "comma_expression" => {
                self.discard(field(node, "left")?)?;
                let right = field(node, "right")?;
                self.nested(right, |this| this.expression(right, is_used))
            }
            "cast_expression" => {
                let (to, code) = self.aside(|this| this.type_name(field(node, "type")?))?;
                if !code.is_empty() {
                    return unlisted(node);
                }
                let value = self.value(field(node, "value")?)?;
                self.convert(value, &to, node)
            }
            "sizeof_expression" => self.size_expression(node),
            "call_expression" => self.call(node),
            // tree-sitter gives it all that follows, so `2 * __extension__ 3 + 1` would be 8.
            "extension_expression" => match children(node)[..] {
                [operand] if !OPEN_ENDED.contains(&operand.kind()) => self.value(operand),
                _ => unlisted(node),
            },
            "compound_statement" => {
                let jumps = ["return", "break", "continue", "goto", "case", "statement_identifier"];
                if let Some(jump) = descendants(node).find(|part| jumps.contains(&part.kind())) {
                    return decline(jump, "a jump inside an expression");
                }
                self.statement(node).map(|()| Value::Void)
            }
            _ => unlisted(node),
        }
    }

    /// Without types, tree-sitter guesses whether `(a) - 1` is a cast. This corrects a wrong guess, where
    /// that cannot change how the operators around it group. Elsewhere, the name `a` then declines.
    fn misread(&mut self, node: Node<'a>) -> Lowered<Option<Value>> {
        let [first, second] = children(node)[..] else { return Ok(None) };
        let name =
            if node.kind() == "cast_expression" { field(first, "type")? } else { without_parentheses(first) };
        let text = self.text(name);
        let is_type =
            self.frame.find(text).is_none() && (self.file.typedefs.contains_key(text) || text == "_Bool");
        if node.kind() == "binary_expression" {
            if !is_type || self.text(field(node, "operator")?) != "-" || second.kind() != "number_literal" {
                return Ok(None);
            }
            let (to, operand) = (self.specifier(name)?.of, self.number(second)?);
            let negative = self.checked(literals::minus(&operand), &operand, node);
            return self.convert(Value::Number(negative), &to, node).map(Some);
        }
        let stands_alone = node.parent().is_some_and(|parent| parent.kind() == "parenthesized_expression");
        if is_type || name.kind() != "type_identifier" || self.text(first) != text || !stands_alone {
            return Ok(None);
        }
        let (operator, rest) = self.text(second).split_at_checked(1).unwrap_or_default();
        let [left, right] = match (operator, second.kind(), literals::number(rest, self.rules.pointer_bits)) {
            ("-" | "+", "number_literal", Some(number)) => [self.value(name)?, Value::Number(number)],
            ("-" | "+" | "*" | "&", "unary_expression" | "pointer_expression", _)
                if !rest.starts_with('&') =>
            {
                self.unordered([name, field(second, "argument")?], node)?
            }
            _ => return Ok(None),
        };
        self.binary(left, operator, right, node).map(Some)
    }

    fn size_expression(&mut self, node: Node<'a>) -> Lowered<Value> {
        let (of, code) = self.aside(|this| match node.child_by_field_name("type") {
            Some(descriptor) => this.type_name(descriptor),
            None => this.type_of(without_parentheses(field(node, "value")?)),
        })?;
        if !code.is_empty() && node.child_by_field_name("type").is_some() {
            return unlisted(node);
        }
        Ok(Value::Number(Expr::number(self.size_type(), self.size_of(&of, node)?)))
    }

    /// An `Expr` may be a `_Bool` where C has an `int`, so only operands that cannot be are listed.
    fn type_of(&mut self, node: Node<'a>) -> Lowered<Type> {
        let operator = node.child_by_field_name("operator").map_or("", |operator| self.text(operator));
        let argument = node.child_by_field_name("argument");
        match node.kind() {
            "identifier"
                if self.file.typedefs.contains_key(self.text(node))
                    && self.frame.find(self.text(node)).is_none() =>
            {
                Ok(self.specifier(node)?.of)
            }
            "pointer_expression" if operator == "*" => {
                match self.pointer_variable(argument.unwrap_or(node))? {
                    Some(pointer) => Ok(self.pointers[pointer].pointee.clone()),
                    None => Ok(self.place(node)?.of),
                }
            }
            "identifier" | "subscript_expression" | "field_expression" => Ok(self.place(node)?.of),
            // glibc's `assert` has `sizeof ((condition) ? 1 : 0)`.
            "conditional_expression" if self.text(node).ends_with("? 1 : 0") => {
                let is_it =
                    |part| node.child_by_field_name(part).is_some_and(|n| n.kind() == "number_literal");
                if is_it("consequence") && is_it("alternative") {
                    Ok(Type::Scalar(Scalar::INT))
                } else {
                    unlisted(node)
                }
            }
            _ => decline(node, "the size of this expression"),
        }
    }

    pub(super) fn pointer_variable(&mut self, node: Node<'a>) -> Lowered<Option<usize>> {
        let node = without_parentheses(node);
        if node.kind() != "identifier" {
            return Ok(None);
        }
        Ok(if let Binding::Pointer(pointer) = self.resolve(node)? { Some(pointer) } else { None })
    }

    fn unary(&mut self, operator: &str, node: Node<'a>) -> Lowered<Expr> {
        let argument = field(node, "argument")?;
        if operator == "!" {
            return Ok(self.condition(argument)?.negated());
        }
        let value = self.number(argument)?;
        let scalar = value.scalar().promoted();
        match operator {
            "+" => Ok(value.cast(scalar)),
            "-" => Ok(self.checked(literals::minus(&value), &value, node)),
            "~" if !scalar.is_float() => Ok(value.binary(Op::Xor, &Expr::number(scalar, -1))),
            _ => unlisted(node),
        }
    }

    pub(super) fn binary(
        &mut self,
        left: Value,
        operator: &str,
        right: Value,
        node: Node<'a>,
    ) -> Lowered<Value> {
        let spelled =
            |left: &Expr, right: &Expr| left.spelled(operator, right).map_or_else(|| unlisted(node), Ok);
        match (left, operator, right) {
            (Value::Number(left), _, Value::Number(right)) => {
                Ok(Value::Number(self.checked(spelled(&left, &right)?, &right, node)))
            }
            (Value::Pointer(place), "+" | "-", Value::Number(by))
            | (Value::Number(by), "+", Value::Pointer(place)) => {
                let place = self.moved(place, if operator == "+" { Op::Add } else { Op::Sub }, &by, node)?;
                self.check_bounds(&place, true, node);
                Ok(Value::Pointer(place))
            }
            (Value::Pointer(left), _, Value::Pointer(right))
                if left.shares_array_with(&right)
                    && left.in_array
                    && left.indices.len() == 1
                    && !self.has_null =>
            {
                let result = spelled(&left.indices[0], &right.indices[0])?;
                let difference = Scalar::signed(self.rules.pointer_bits);
                Ok(Value::Number(if operator == "-" { result.cast(difference) } else { result }))
            }
            (pointer @ Value::Pointer(_), "==" | "!=", null)
            | (null, "==" | "!=", pointer @ Value::Pointer(_))
                if null.is_null() =>
            {
                Ok(Value::Number(spelled(&self.truth(pointer, node)?, &Expr::truth(false))?))
            }
            _ => decline(node, "this operation on pointers"),
        }
    }

    /// Adds the checks that an operation needs. `written` is its right operand before conversion.
    fn checked(&mut self, result: Expr, written: &Expr, node: Node<'a>) -> Expr {
        let (&Kind::Binary(op), [left, right]) = (result.kind(), result.operands()) else { return result };
        let scalar = left.scalar();
        let number = |value| Expr::number(scalar, value);
        if matches!(op, Op::Shl | Op::Shr) {
            let bound = |value| Expr::number(Scalar::INT, value);
            let mut valid =
                bound(0).binary(Op::Le, written).and(&written.binary(Op::Lt, &bound(scalar.bits().into())));
            if op == Op::Shl && scalar.is_signed() && !self.rules.is_task {
                let fits = left.binary(Op::Le, &number(scalar.most()).binary(Op::Shr, right));
                valid = valid.and(&number(0).binary(Op::Le, left)).and(&fits);
            }
            return self.defined_if(valid, result, "an invalid shift", node);
        }
        if self.rules.is_task {
            return result;
        }
        if matches!(op, Op::Div | Op::Rem) {
            self.check(right.binary(Op::Eq, &number(0)).negated(), "a division by zero", node);
        }
        let overflows = match op {
            _ if !scalar.is_signed() => return result,
            Op::Add => left.binary(Op::AddOverflows, right),
            Op::Sub => left.binary(Op::SubOverflows, right),
            Op::Mul => left.binary(Op::MulOverflows, right),
            Op::Div | Op::Rem => {
                left.binary(Op::Eq, &number(scalar.least())).and(&right.binary(Op::Eq, &number(-1)))
            }
            _ => return result,
        };
        self.check(overflows.negated(), "a signed overflow", node);
        result
    }

    /// What C leaves undefined is a failure, or in a task gives any value.
    fn defined_if(&mut self, valid: Expr, result: Expr, what: &'static str, node: Node<'a>) -> Expr {
        if self.rules.is_task && valid.constant() != Some(1) {
            return valid.choose(&result, &self.any(result.scalar())).cast(result.scalar());
        }
        self.check(valid, what, node);
        result
    }

    pub(super) fn cast(&mut self, value: &Expr, to: Scalar, node: Node<'a>) -> Expr {
        if !value.scalar().is_float() || !matches!(to, Scalar::Int { .. }) {
            return value.cast(to);
        }
        // The lower bound may round up, which only leaves out a valid value.
        let bound = |value: i128| Expr::float(Scalar::Float { bits: 64 }, value as f64);
        let fits =
            bound(to.least() - 1).binary(Op::Lt, value).and(&value.binary(Op::Lt, &bound(to.most() + 1)));
        self.defined_if(fits, value.cast(to), "a conversion out of range", node)
    }

    /// Appends code that only checks, so that it applies only when `test` holds.
    fn check_when(&mut self, test: &Expr, code: &[Instruction]) {
        for instruction in code {
            if let Instruction::Step(Step::Check(condition, failure)) = instruction {
                self.step(Step::Check(test.implies(condition), *failure));
            }
        }
    }

    fn logical(&mut self, is_and: bool, node: Node<'a>) -> Lowered<Value> {
        let left = self.condition(field(node, "left")?)?;
        let (right, code) = self.aside(|this| this.condition(field(node, "right")?))?;
        let goes_on = if is_and { left.clone() } else { left.negated() };
        if only_checks(&code) {
            self.check_when(&goes_on, &code);
            return Ok(Value::Number(if is_and { left.and(&right) } else { left.or(&right) }));
        }
        let arms = [(Value::Number(right), code), (Value::Number(Expr::truth(!is_and)), Vec::new())];
        Ok(self.either(goes_on, arms, Some(Scalar::Bool)))
    }

    fn conditional(&mut self, node: Node<'a>) -> Lowered<Value> {
        let test = self.condition(field(node, "condition")?)?;
        let yes = self.aside(|this| this.value(field(node, "consequence")?))?;
        let no = self.aside(|this| this.value(field(node, "alternative")?))?;
        let scalar = match (&yes.0, &no.0) {
            (Value::Number(first), Value::Number(second)) if only_checks(&yes.1) && only_checks(&no.1) => {
                self.check_when(&test, &yes.1);
                self.check_when(&test.negated(), &no.1);
                return Ok(Value::Number(test.choose(first, second)));
            }
            (Value::Number(first), Value::Number(second)) => Some(first.scalar().common(second.scalar())),
            _ => None,
        };
        Ok(self.either(test, [yes, no], scalar))
    }

    /// Runs the first arm if `test` holds, else the second. Without a type, the result cannot be used.
    fn either(&mut self, test: Expr, arms: [(Value, Vec<Instruction>); 2], scalar: Option<Scalar>) -> Value {
        let result = scalar.map(|scalar| self.variable("", scalar, Vec::new()));
        let (starts, end) = ([self.new_label(), self.new_label()], self.new_label());
        self.exit(Exit::Branch(test, starts[0], starts[1]));
        for (start, (value, code)) in starts.into_iter().zip(arms) {
            self.label(start);
            self.code.extend(code);
            if let (Some(result), Value::Number(number)) = (result, value) {
                self.assign(result, &number);
            }
            self.exit(Exit::Jump(end));
        }
        self.label(end);
        result.map_or(Value::Void, |result| Value::Number(self.read(result)))
    }
}

fn only_checks(code: &[Instruction]) -> bool {
    code.iter().all(|instruction| matches!(instruction, Instruction::Step(Step::Check(..))))
}
