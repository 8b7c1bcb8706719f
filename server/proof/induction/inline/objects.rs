//! Variables of the graph for the core's objects and pointers.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::super::expr::{Expr, Var};
use super::super::graph::{Instruction, Step, Variable};
use super::super::{Op, Scalar};
use super::values::Value;
use super::{Inlined, Inliner};
use crate::core::{self, Core, Gap, Length, Mutability, Stmt, Type};

const MOST_DIMENSIONS: usize = 3;
/// A longer table is taken to hold any values.
const LONGEST_TABLE: usize = 512;

/// An object or a part of one. An array of structs is held as one array for each field.
#[derive(Clone, Debug)]
pub struct Slot {
    pub object: usize,
    /// The first of its variables.
    pub var: Var,
    pub of: Type,
    /// Each with the length of its array.
    pub indices: Vec<(Expr, Expr)>,
    /// It is an element, so a pointer to it may move along the last index.
    pub in_array: bool,
    pub in_record: bool,
    pub is_constant: bool,
    /// It has no variables, as a union or a pointer in a struct has none. It may be written, but never read.
    pub is_opaque: bool,
}

/// How many variables an object takes: one for each number in it, with arrays as dimensions.
pub fn leaves(of: &Type) -> usize {
    match of {
        Type::Scalar(_) => 1,
        Type::Pointer => 0,
        Type::Array(element, _) => leaves(element),
        Type::Record(record) if record.is_union => 0,
        Type::Record(record) => {
            record.fields.iter().filter(|field| field.position.is_some()).map(|field| leaves(&field.of)).sum()
        }
    }
}

impl Slot {
    pub fn variables(&self) -> Range<Var> {
        self.var..self.var + if self.is_opaque { 0 } else { leaves(&self.of) }
    }

    pub fn shares_array_with(&self, other: &Self) -> bool {
        let key = |slot: &Self| (slot.object, slot.var, slot.of.clone(), slot.indices.len(), slot.in_array);
        !self.is_opaque && !other.is_opaque && key(self) == key(other)
    }
}

#[derive(Clone, Debug)]
pub struct Pointer {
    /// The one object that it can point into.
    pub target: Option<Slot>,
    /// It was given a value, and the object has not died since.
    pub is_set: Expr,
    pub is_not_null: Expr,
}

#[derive(Clone, Debug)]
pub struct PointerVariable {
    value: Pointer,
    /// The variables that hold the two flags, unless they are constants.
    flags: Option<[Var; 2]>,
    /// Those that hold the target's indices, likewise.
    offsets: Option<Vec<Var>>,
}

#[derive(Clone, Debug)]
pub enum Binding {
    Object(Slot),
    /// An index into [`Inliner::pointers`].
    Pointer(usize),
}

pub fn count_aims(core: &Core) -> HashMap<core::Var, usize> {
    let written = core.statements().filter_map(|statement| match statement {
        Stmt::Store(place, _) => place.root(),
        Stmt::Call { result, .. } => *result,
        Stmt::Allocate { into, .. } => Some(*into),
        _ => None,
    });
    let mut counts = HashMap::new();
    for var in written.chain(core.functions.iter().flat_map(|function| function.parameters.iter().copied())) {
        *counts.entry(var).or_default() += 1;
    }
    counts
}

pub fn has_unset_fields(core: &Core) -> bool {
    fn has_field(of: &Type) -> bool {
        match of {
            Type::Array(element, _) => has_field(element),
            _ => matches!(of, Type::Record(_)) && of.holds_bool(),
        }
    }
    let locals = core.variables.iter().filter(|variable| variable.may_be_unset).map(|variable| &variable.of);
    let blocks = core.statements().filter_map(|statement| match statement {
        Stmt::Allocate { element, is_zeroed: false, .. } if core.checks_memory => element.as_ref(),
        _ => None,
    });
    locals.chain(blocks).any(has_field)
}

impl Inliner<'_> {
    fn variable(&mut self, name: &str, scalar: Scalar, lengths: Vec<Expr>) -> Var {
        self.variables.push(Variable { name: name.to_owned(), scalar, lengths });
        self.variables.len() - 1
    }

    fn load(&self, var: Var) -> Expr {
        Expr::load(var, self.variables[var].scalar, Vec::new())
    }

    /// A variable that is given its own value is not written, and so stays known across a loop.
    fn assign(&mut self, var: Var, value: &Expr) {
        if *value != self.load(var) {
            self.step(Step::Store(var, Vec::new(), value.cast(self.variables[var].scalar)));
        }
    }

    fn snapshot(&mut self, value: &Expr) -> Expr {
        if value.constant().is_some() {
            return value.clone();
        }
        let copy = self.variable("", value.scalar(), Vec::new());
        self.assign(copy, value);
        self.load(copy)
    }

    pub(super) fn length(&mut self, length: Length) -> Inlined<Expr> {
        match length {
            Length::Fixed(length) => Ok(Expr::number(self.core.index, length.into())),
            Length::Variable(var) => self.read(var)?.into_number(self),
        }
    }

    fn object(&mut self, name: &str, of: &Type, lengths: Vec<Expr>, may_be_unset: bool) -> Inlined<Slot> {
        let (object, var) = (self.is_alive.len(), self.variables.len());
        self.is_alive.push(true);
        self.add_leaves(name, of, lengths, may_be_unset)?;
        let is_opaque = leaves(of) == 0;
        Ok(Slot {
            object,
            var,
            of: of.clone(),
            indices: Vec::new(),
            in_array: false,
            in_record: false,
            is_constant: false,
            is_opaque,
        })
    }

    fn add_leaves(
        &mut self,
        name: &str,
        of: &Type,
        mut lengths: Vec<Expr>,
        may_be_unset: bool,
    ) -> Inlined<()> {
        match of {
            _ if leaves(of) == 0 => {}
            Type::Scalar(Scalar::Bool) if may_be_unset => _ = self.variable(name, Scalar::BYTE, lengths),
            Type::Scalar(scalar) => _ = self.variable(name, *scalar, lengths),
            Type::Array(element, length) if lengths.len() < MOST_DIMENSIONS => {
                lengths.push(self.length(*length)?);
                self.add_leaves(name, element, lengths, may_be_unset)?;
            }
            Type::Record(record) => {
                for field in record.fields.iter().filter(|field| field.position.is_some()) {
                    self.add_leaves(
                        &format!("{name}.{}", field.name),
                        &field.of,
                        lengths.clone(),
                        self.has_unset_fields,
                    )?;
                }
            }
            _ => return self.decline("an array of over three dimensions"),
        }
        Ok(())
    }

    /// It is made at its first use in each call.
    pub(super) fn binding(&mut self, var: core::Var) -> Inlined<Binding> {
        if let Some(known) = self.frame.bindings.get(&var).or(self.statics.get(&var)) {
            return Ok(known.clone());
        }
        let variable = &self.core.variables[var];
        let binding = match variable.of {
            Type::Pointer if variable.is_addressed => return self.decline("the address of a pointer"),
            Type::Pointer => {
                let flags = [(); 2].map(|()| self.variable("", Scalar::Bool, Vec::new()));
                let value =
                    Pointer { target: None, is_set: self.load(flags[0]), is_not_null: self.load(flags[1]) };
                self.pointers.push(PointerVariable { value, flags: Some(flags), offsets: None });
                Binding::Pointer(self.pointers.len() - 1)
            }
            _ => Binding::Object(Slot {
                is_constant: variable.mutability != Mutability::Writable,
                ..self.object(&variable.name, &variable.of, Vec::new(), variable.may_be_unset)?
            }),
        };
        if variable.owner.is_some() {
            self.frame.bindings.insert(var, binding.clone());
            return Ok(binding);
        }
        self.statics.insert(var, binding.clone());
        let start = self.code.len();
        self.reset(var, if variable.table.len() > LONGEST_TABLE { Step::Forget } else { Step::Zero })?;
        if let (Binding::Object(slot), ..=LONGEST_TABLE) = (&binding, variable.table.len()) {
            for (at, &value) in (0..).zip(&variable.table) {
                let value = Expr::number(self.variables[slot.var].scalar, value);
                self.step(Step::Store(slot.var, vec![Expr::number(self.core.index, at)], value));
            }
        }
        self.prologue.extend(self.code.split_off(start));
        Ok(binding)
    }

    /// `step` forgets or zeroes. Either way, a pointer then points to nothing.
    pub(super) fn reset(&mut self, var: core::Var, step: fn(Var) -> Step) -> Inlined<()> {
        match self.binding(var)? {
            Binding::Object(slot) => slot.variables().for_each(|var| self.step(step(var))),
            Binding::Pointer(pointer) => {
                let Some([is_set, is_not_null]) = self.pointers[pointer].flags else {
                    return self.decline("this pointer");
                };
                self.assign(is_set, &Expr::truth(false));
                self.step(step(is_not_null));
            }
        }
        Ok(())
    }

    pub(super) fn read(&mut self, var: core::Var) -> Inlined<Value> {
        match self.binding(var)? {
            Binding::Object(slot) => self.value_in(slot),
            Binding::Pointer(pointer) => Ok(Value::Pointer(self.pointers[pointer].value.clone())),
        }
    }

    pub(super) fn write(&mut self, var: core::Var, value: Value) -> Inlined<()> {
        match (self.binding(var)?, value) {
            (Binding::Object(slot), value) => self.put(&slot, value),
            (Binding::Pointer(pointer), Value::Pointer(value)) => self.aim(pointer, var, value),
            _ => self.decline("this pointer"),
        }
    }

    /// A parameter that is never assigned to needs no variables for flags that are known.
    pub(super) fn pass(&mut self, parameter: core::Var, value: Value) -> Inlined<()> {
        if let Value::Pointer(Pointer { is_set, is_not_null, .. }) = &value
            && self.aims[&parameter] == 1
            && is_set.constant().and(is_not_null.constant()).is_some()
        {
            let value = Pointer { target: None, is_set: is_set.clone(), is_not_null: is_not_null.clone() };
            self.pointers.push(PointerVariable { value, flags: None, offsets: None });
            self.frame.bindings.insert(parameter, Binding::Pointer(self.pointers.len() - 1));
        }
        self.write(parameter, value)
    }

    fn aim(&mut self, pointer: usize, var: core::Var, new: Pointer) -> Inlined<()> {
        if new.target.is_none() {
            // It may get a target further down, and bring that round a loop. Only its NULL can be copied.
            let gap = Gap::construct("a copy of a pointer that gets its object later in a loop");
            self.check(new.is_set.and(&new.is_not_null).negated(), gap, self.at);
        }
        // Each new value may read any of the old ones.
        let mut stores: Vec<(Var, Expr)> =
            self.pointers[pointer].flags.into_iter().flatten().zip([new.is_set, new.is_not_null]).collect();
        if let Some(target) = new.target {
            if self.pointers[pointer].value.target.is_none() {
                self.first_target(pointer, var, &target);
            }
            let PointerVariable { value: Pointer { target: Some(old), .. }, offsets, .. } =
                self.pointers[pointer].clone()
            else {
                unreachable!()
            };
            let stays = old.indices == target.indices
                && (old.object, old.var, &old.of) == (target.object, target.var, &target.of);
            match offsets {
                Some(offsets) if old.shares_array_with(&target) => stores
                    .splice(0..0, offsets.into_iter().zip(target.indices.into_iter().map(|(index, _)| index)))
                    .for_each(drop),
                None if stays && (old.in_array, old.is_opaque) == (target.in_array, target.is_opaque) => {}
                _ => return self.decline("a pointer that changes its object"),
            }
        }
        let written: Vec<Var> = stores.iter().map(|(var, _)| *var).collect();
        for (position, (_, value)) in stores.iter_mut().enumerate() {
            if written[..position].iter().any(|earlier| value.reads().contains(earlier)) {
                *value = self.snapshot(value);
            }
        }
        stores.iter().for_each(|(var, value)| self.assign(*var, value));
        Ok(())
    }

    fn first_target(&mut self, pointer: usize, var: core::Var, target: &Slot) {
        let (name, mut target) = (&self.core.variables[var].name, target.clone());
        // A heap block is named after the first pointer to it.
        let unnamed = self.variables[target.variables()]
            .iter_mut()
            .filter(|part| part.name.is_empty() || part.name.starts_with('.'));
        unnamed.for_each(|part| part.name.insert_str(0, name));
        if self.aims[&var] > 1 || target.indices.iter().any(|(index, _)| index.constant().is_none()) {
            let object = self.variables[target.variables()].first().map_or("", |first| &first.name);
            let name = if name.is_empty() { String::new() } else { format!("({name} - {object})") };
            let offsets: Vec<Var> =
                target.indices.iter().map(|_| self.variable(&name, self.core.index, Vec::new())).collect();
            target
                .indices
                .iter_mut()
                .zip(&offsets)
                .for_each(|((index, _), &offset)| *index = self.load(offset));
            self.pointers[pointer].offsets = Some(offsets);
        }
        self.pointers[pointer].value.target = Some(target);
    }

    pub(super) fn scope(&mut self, variables: &[core::Var], body: &[Stmt]) -> Inlined<()> {
        let mut objects = Vec::new();
        for &var in variables {
            self.reset(var, Step::Forget)?;
            objects.extend(if let Binding::Object(slot) = self.binding(var)? {
                Some(slot.object)
            } else {
                None
            });
        }
        let start = self.code.len();
        self.block(body)?;
        // One set of variables stands for each life of the object, so a pointer from an earlier life is unset here.
        let is_stale = |pointer: &&PointerVariable| {
            pointer.value.target.as_ref().is_some_and(|slot| objects.contains(&slot.object))
        };
        let unset =
            |[is_set, _]: [Var; 2]| Instruction::Step(Step::Store(is_set, Vec::new(), Expr::truth(false)));
        let stale: Vec<_> =
            self.pointers.iter().filter(is_stale).filter_map(|pointer| pointer.flags).map(unset).collect();
        self.code.splice(start..start, stale);
        objects.into_iter().for_each(|object| self.is_alive[object] = false);
        Ok(())
    }

    pub(super) fn allocate(
        &mut self,
        bytes: &core::Expr,
        element: Option<&Type>,
        is_zeroed: bool,
    ) -> Inlined<Pointer> {
        let (bytes, element) = (self.number(bytes)?, element.unwrap_or(&Type::BYTE));
        let Some(size) = self.core.bytes_of(element) else {
            return self.decline("a block of rows of no fixed size");
        };
        let size = Expr::number(bytes.scalar(), size.into());
        let length = self.snapshot(&bytes.binary(Op::Div, &size)).cast(self.core.index);
        self.code.push(Instruction::Allocation(self.at));
        let slot = self.object("", element, vec![length.clone()], !is_zeroed && self.core.checks_memory)?;
        slot.variables()
            .for_each(|var| self.step(if is_zeroed { Step::Zero(var) } else { Step::Forget(var) }));
        let target =
            Slot { indices: vec![(Expr::number(self.core.index, 0), length)], in_array: true, ..slot };
        Ok(Pointer { target: Some(target), is_set: Expr::truth(true), is_not_null: Expr::truth(true) })
    }

    /// For an invariant that someone writes. A later declaration hides an earlier one.
    pub(super) fn visible_names(&self) -> BTreeMap<String, Var> {
        let mut all: Vec<_> = self.statics.iter().chain(&self.frame.bindings).collect();
        all.sort_by_key(|(var, _)| (self.core.variables[**var].owner.is_some(), **var));
        let named = all.into_iter().filter_map(|(&var, binding)| {
            let slot = match binding {
                Binding::Object(slot) => slot,
                Binding::Pointer(pointer) => self.pointers[*pointer].value.target.as_ref()?,
            };
            Some((self.core.variables[var].name.clone(), slot.variables().next()?))
        });
        named.collect()
    }
}
