//! Objects and pointers. Each pointer variable points into one object, which is known here.

use std::ops::Range;

use tree_sitter::Node;

use super::super::expr::{Expr, Var};
use super::super::graph::{Instruction, Step};
use super::super::scalar::{Op, Scalar};
use super::types::Type;
use super::{Binding, Lowered, Lowering, decline, field, unlisted};
use crate::source::syntax::without_parentheses;

/// An object or a part of one. An array of structs is held as one array for each field.
#[derive(Clone, Debug)]
pub struct Place {
    /// The first of its variables.
    pub var: Var,
    pub of: Type,
    pub indices: Vec<Expr>,
    /// It is an element, so a pointer to it may move along the last index.
    pub in_array: bool,
    pub is_const: bool,
}

impl Place {
    pub fn variables(&self) -> Range<Var> {
        self.var..self.var + self.of.leaves()
    }

    pub fn element(&self, index: Expr) -> Option<Self> {
        let Type::Array(element, _) = &self.of else { return None };
        let indices = self.indices.iter().cloned().chain([index]).collect();
        Some(Self { of: (**element).clone(), indices, in_array: true, ..*self })
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        let Type::Struct(fields) = &self.of else { return None };
        let position = fields.iter().position(|(field, _)| field == name)?;
        let var = self.var + fields[..position].iter().map(|(_, of)| of.leaves()).sum::<usize>();
        Some(Self {
            var,
            of: fields[position].1.clone(),
            indices: self.indices.clone(),
            in_array: false,
            ..*self
        })
    }

    pub fn shares_array_with(&self, other: &Self) -> bool {
        (self.var, &self.of, self.indices.len(), self.in_array)
            == (other.var, &other.of, other.indices.len(), other.in_array)
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    Void,
    Number(Expr),
    Pointer(Place),
    /// What `malloc` returned, before it has a type.
    Block {
        bytes: Expr,
        is_zeroed: bool,
    },
    Null,
}

impl Value {
    pub fn into_number(self, node: Node<'_>) -> Lowered<Expr> {
        match self {
            Self::Number(number) => Ok(number),
            _ => decline(node, "a pointer used as a number"),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null) || matches!(self, Self::Number(number) if number.constant() == Some(0))
    }

    pub fn parts(&self) -> Vec<Expr> {
        match self {
            Self::Number(part) | Self::Block { bytes: part, .. } => vec![part.clone()],
            Self::Pointer(place) => place.indices.clone(),
            Self::Void | Self::Null => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct PointerVariable {
    name: String,
    pub pointee: Type,
    target: Option<Place>,
    /// The variables that hold the target's indices. A pointer that never moves has none.
    offsets: Option<Vec<Var>>,
}

impl PointerVariable {
    pub fn object(&self) -> Option<Var> {
        self.target.as_ref().map(|place| place.var)
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn pointer_without_target(&mut self, name: &str, pointee: &Type) -> usize {
        let name = name.to_owned();
        self.pointers.push(PointerVariable { name, pointee: pointee.clone(), target: None, offsets: None });
        self.pointers.len() - 1
    }

    /// Outside a task, a pointer gets its object where it is declared, so the object outlives it.
    pub(super) fn declare_pointer(
        &mut self,
        name: &str,
        pointee: &Type,
        value: Option<Value>,
        may_move: bool,
        node: Node<'a>,
    ) -> Lowered<Binding> {
        let pointer = self.pointer_without_target(name, pointee);
        match value.filter(|value| !value.is_null()) {
            Some(value) => self.aim(pointer, value, may_move, node)?,
            None => self.has_null = true,
        }
        Ok(Binding::Pointer(pointer))
    }

    fn aim(&mut self, pointer: usize, value: Value, may_move: bool, node: Node<'a>) -> Lowered<()> {
        let name = self.pointers[pointer].name.clone();
        let mut target = self.pointing_at(value, pointer, node)?;
        if self.variables[target.var].name.is_empty() {
            self.variables[target.var].name = name.clone();
        }
        if may_move || target.indices.iter().any(|index| index.constant().is_none()) {
            let name = format!("({name} - {})", self.variables[target.var].name);
            let mut offsets = Vec::new();
            for index in &mut target.indices {
                let offset = self.variable(&name, self.index, Vec::new());
                self.assign(offset, index);
                *index = self.read(offset);
                offsets.push(offset);
            }
            self.pointers[pointer].offsets = Some(offsets);
        }
        self.pointers[pointer].target = Some(target);
        Ok(())
    }

    fn pointing_at(&mut self, value: Value, pointer: usize, node: Node<'a>) -> Lowered<Place> {
        let of = Type::Pointer(Box::new(self.pointers[pointer].pointee.clone()));
        match self.convert(value, &of, node)? {
            Value::Pointer(place) => Ok(place),
            _ => decline(node, "a pointer to no known object"),
        }
    }

    /// Returns the variables that it wrote.
    pub(super) fn move_pointer(&mut self, pointer: usize, value: Value, node: Node<'a>) -> Lowered<Vec<Var>> {
        let PointerVariable { target, offsets, .. } = self.pointers[pointer].clone();
        if target.is_none() && self.rules.is_task && self.has_null {
            self.aim(pointer, value, true, node)?;
            return Ok(self.pointers[pointer].offsets.clone().unwrap_or_default());
        }
        let new = self.pointing_at(value, pointer, node)?;
        let Some(offsets) = offsets.filter(|_| target.is_some_and(|old| old.shares_array_with(&new))) else {
            return decline(node, "a pointer that changes its object");
        };
        let indices: Vec<Expr> = new.indices.iter().map(|index| self.snapshot(index)).collect();
        offsets.iter().zip(&indices).for_each(|(&offset, index)| self.assign(offset, index));
        Ok(offsets)
    }

    pub(super) fn pointer_value(&self, pointer: usize, node: Node<'_>) -> Lowered<Value> {
        let target = self.pointers[pointer].target.clone();
        target
            .map_or_else(|| decline(node, "a pointer to no known object"), |place| Ok(Value::Pointer(place)))
    }

    /// A new array of numbers. Returns its first element.
    pub(super) fn new_array(&mut self, name: &str, element: Scalar, length: &Expr, is_zeroed: bool) -> Place {
        let var = self.variable(name, element, vec![length.cast(self.index)]);
        self.step(if is_zeroed { Step::Zero(var) } else { Step::Forget(var) });
        let indices = vec![Expr::number(self.index, 0)];
        Place { var, of: Type::Scalar(element), indices, in_array: true, is_const: false }
    }

    pub(super) fn convert(&mut self, value: Value, to: &Type, node: Node<'a>) -> Lowered<Value> {
        match (value, to) {
            (_, Type::Void) => Ok(Value::Void),
            (value, Type::Scalar(Scalar::Bool)) => self.truth(value, node).map(Value::Number),
            (Value::Number(number), Type::Scalar(to)) => Ok(Value::Number(self.cast(&number, *to, node))),
            (value, Type::Pointer(_)) if value.is_null() => Ok(Value::Null),
            (Value::Pointer(place), Type::Pointer(pointee)) if place.of == **pointee => {
                Ok(Value::Pointer(place))
            }
            (Value::Block { bytes, is_zeroed }, Type::Pointer(pointee)) => {
                let element = self.scalar_type(pointee, node)?;
                let size = Expr::number(bytes.scalar(), self.size_of(pointee, node)?);
                let length = self.snapshot(&bytes.binary(Op::Div, &size));
                self.code.push(Instruction::Allocation(node.start_byte()));
                Ok(Value::Pointer(self.new_array("", element, &length, is_zeroed)))
            }
            _ => decline(node, "this conversion of a pointer"),
        }
    }

    pub(super) fn truth(&self, value: Value, node: Node<'_>) -> Lowered<Expr> {
        match value {
            Value::Number(number) => Ok(number.cast(Scalar::Bool)),
            Value::Pointer(_) if !self.has_null => Ok(Expr::truth(true)),
            _ => decline(node, "a test of a pointer that may be null"),
        }
    }

    pub(super) fn place(&mut self, node: Node<'a>) -> Lowered<Place> {
        let node = without_parentheses(node);
        self.nested(node, |this| match node.kind() {
            "identifier" => match this.resolve(node)? {
                Binding::Object(place) => Ok(place),
                _ => decline(node, "the address of a pointer"),
            },
            "subscript_expression" => {
                let [base, index] =
                    this.unordered([field(node, "argument")?, field(node, "index")?], node)?;
                let Value::Pointer(base) = base else { return unlisted(node) };
                this.moved(base, Op::Add, &index.into_number(node)?, node)
            }
            "pointer_expression" if this.text(field(node, "operator")?) == "*" => this.pointee(node),
            "field_expression" => {
                let whole = match this.text(field(node, "operator")?) {
                    "." => this.place(field(node, "argument")?)?,
                    _ => this.pointee(node)?,
                };
                whole.field(this.text(field(node, "field")?)).map_or_else(|| unlisted(node), Ok)
            }
            _ => unlisted(node),
        })
    }

    fn pointee(&mut self, node: Node<'a>) -> Lowered<Place> {
        match self.value(field(node, "argument")?)? {
            Value::Pointer(place) => Ok(place),
            _ => decline(node, "a pointer to no known object"),
        }
    }

    /// Adds to or subtracts from the last index. The caller checks the bounds.
    pub(super) fn moved(&mut self, mut place: Place, op: Op, by: &Expr, node: Node<'a>) -> Lowered<Place> {
        let Some(last) = place.indices.last_mut().filter(|_| place.in_array && !by.scalar().is_float())
        else {
            return decline(node, "arithmetic on a pointer that is not into an array");
        };
        let distance = by.cast(self.index);
        *last = if last.constant() == Some(0) && op == Op::Add {
            distance.clone()
        } else {
            last.binary(op, &distance)
        };
        if !self.rules.is_task && !self.index.holds(by.scalar()) {
            self.check(
                Expr::number(self.index, 0).binary(Op::Le, &distance),
                "an access out of bounds",
                node,
            );
        }
        Ok(place)
    }

    /// A task may assume that it stays in its object, but not that it stays in a row or a field.
    pub(super) fn check_bounds(&mut self, place: &Place, may_be_end: bool, node: Node<'_>) {
        let is_field = self.variables[place.var].name.contains('.');
        let lengths = self.variables[place.var].lengths.clone();
        let assumed = usize::from(self.rules.is_task && !is_field);
        for (dimension, (index, length)) in place.indices.iter().zip(&lengths).enumerate().skip(assumed) {
            let is_last = dimension + 1 == place.indices.len();
            let below = if may_be_end && is_last && place.in_array { Op::Le } else { Op::Lt };
            let inside = Expr::number(self.index, 0).binary(Op::Le, index).and(&index.binary(below, length));
            self.check(inside, "an access out of bounds", node);
        }
    }

    /// The value of an object: a number, or for an array a pointer to its first element.
    pub(super) fn load(&mut self, place: &Place, node: Node<'a>) -> Lowered<Value> {
        self.check_bounds(place, false, node);
        match (&place.of, place.element(Expr::number(self.index, 0))) {
            (Type::Scalar(scalar), _) => {
                Ok(Value::Number(Expr::load(place.var, *scalar, place.indices.clone())))
            }
            (_, Some(first)) => Ok(Value::Pointer(first)),
            _ => decline(node, "a copy of a whole struct"),
        }
    }

    /// Returns the stored value.
    pub(super) fn store(
        &mut self,
        place: &Place,
        value: Value,
        is_used: bool,
        node: Node<'a>,
    ) -> Lowered<Expr> {
        self.scalar_type(&place.of, node)?;
        if place.is_const {
            return decline(node, "a write to a constant");
        }
        let value = self.convert(value, &place.of, node)?.into_number(node)?;
        let value = if is_used { self.snapshot(&value) } else { value };
        self.check_bounds(place, false, node);
        self.step(Step::Store(place.var, place.indices.clone(), value.clone()));
        Ok(value)
    }
}
