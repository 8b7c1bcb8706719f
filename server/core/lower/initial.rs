//! Makes objects and gives them their first values: statics, locals and literals.

use super::layout::unsupported;
use super::places::Target;
use super::{Frame, Lowered, Lowering, Purpose};
use crate::core::sources::attribute_gap;
use crate::core::{Expr, Fault, Gap, Length, Mutability, Op, Place, Scalar, Step, Stmt, Type, Var};
use crate::source::typed::{self, ExprKind, Initialiser, Storage, VariableId};
use crate::source::types as c;

const MOST_OPEN_STORES: usize = 1000;
const LONGEST_TABLE: u64 = 1 << 20;
/// A compiler copies a longer array of structs as bytes, with its padding.
const MOST_ELEMENTS_COPIED_APART: u64 = 16;

/// What a list of initial values does, once the object is zero.
#[derive(Default)]
struct Filling<'a> {
    /// The records that have braces of their own, each with the member that is set if it is a union.
    listed: Vec<(Place, Option<Place>)>,
    values: Vec<(Target, &'a typed::Expr)>,
    characters: Vec<(Place, u8)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn static_variable(&mut self, id: VariableId) -> Lowered<Place> {
        let declared = &self.typed()[id];
        let key = self
            .sources
            .variable(self.frame.source, id)
            .ok_or_else(|| Gap::UndefinedVariable(declared.name.clone()))?;
        let typed = &self.sources.all[key.0].typed;
        let variable = &typed[key.1];
        if let Some(gap) = attribute_gap(&declared.attributes).or(attribute_gap(&variable.attributes)) {
            return Err(gap);
        }
        let (written, of) =
            (&self.typed()[declared.of_type], self.core_type_in(key.0, &typed[variable.of_type])?);
        let agrees = match (written.bare(), &of) {
            (c::Type::Array(element, None), Type::Array(defined, _)) => self.core_type(element)? == **defined,
            _ => self.core_type(written)? == of,
        };
        if !agrees {
            return Err(Gap::Construct(format!("`{}`, which two files give different types", declared.name)));
        }
        if !self.statics.contains_key(&key) {
            let var = self.new_variable(&variable.name, of, None);
            self.statics.insert(key, var);
            let outer = std::mem::replace(
                &mut self.frame,
                Frame { source: key.0, is_prologue: true, ..Frame::default() },
            );
            self.nested(variable.range.start, |this| this.start_static(var, key.1));
            self.prologue.extend(std::mem::replace(&mut self.frame, outer).code);
        }
        Ok(self.whole(self.statics[&key]))
    }

    fn start_static(&mut self, var: Var, id: VariableId) -> Lowered<()> {
        let (variable, rules) = (&self.typed()[id], self.rules);
        let written = &self.typed()[variable.of_type];
        if written.is_const() {
            self.core.variables[var].mutability = Mutability::Constant;
        }
        let is_set_elsewhere =
            rules.has_unseen_commons && variable.storage == Storage::External && variable.value.is_none();
        let has_changed =
            !rules.starts_fresh && !written.is_const() && self.sources.may_change(self.frame.source, id);
        let mut is_left_open = has_changed;
        if let Some(open) = &mut self.core.open {
            open.changing.extend(has_changed.then_some((var, self.frame.source)));
            // A long table of structs would be a store for each field.
            let is_long =
                variable.value.as_ref().is_some_and(|value| value.values().nth(MOST_OPEN_STORES).is_some());
            is_left_open = is_long
                && !matches!(written.bare(), c::Type::Array(element, _) if element.number().is_some());
        }
        if rules.purpose == Purpose::Proof
            && (is_set_elsewhere
                || is_left_open
                || (written.is(c::Qualifier::Volatile) && rules.checks_safety))
        {
            self.emit(Stmt::Forget(var));
            return Ok(());
        }
        variable.value.as_ref().map_or(Ok(()), |value| self.initialise(var, written, value))
    }

    pub(super) fn string(&mut self, bytes: &[u8], written: &c::Type) -> Lowered<Place> {
        let Type::Array(element, _) = self.core_type(written)? else { return Err(unsupported(written)) };
        let Type::Scalar(scalar) = *element else { return Err(unsupported(written)) };
        let var = self.new_variable("", Type::Array(element, Length::Fixed(bytes.len() as u64 + 1)), None);
        self.core.variables[var].table = bytes.iter().map(|&byte| scalar.wrap(byte.into())).collect();
        self.core.variables[var].mutability = Mutability::Literal;
        Ok(self.whole(var))
    }

    pub(super) fn compound_literal(&mut self, id: VariableId, value: &Initialiser) -> Lowered<Place> {
        let written = &self.typed()[self.typed()[id].of_type];
        let (of, owner) =
            (self.core_type(written)?, (!self.frame.is_prologue).then_some(self.frame.function));
        let var = self.new_variable("", of, owner);
        self.frame.scope.extend(owner.map(|_| var));
        // At file scope it is a static, which an earlier call can have changed through a pointer.
        let has_changed = self.frame.is_prologue && !self.rules.starts_fresh && !written.is_const();
        match has_changed && self.rules.purpose == Purpose::Proof {
            true => self.emit(Stmt::Forget(var)),
            false => self.initialise(var, written, value)?,
        }
        self.protect(var, written, Mutability::Literal);
        Ok(self.whole(var))
    }

    fn protect(&mut self, var: Var, written: &c::Type, mutability: Mutability) {
        if written.is_const() {
            self.core.variables[var].mutability = mutability;
            self.emit(Stmt::Protect(var));
        }
    }

    /// Makes the variable of a local, and returns it if it needs a scope that starts here.
    pub(super) fn declare(
        &mut self,
        id: VariableId,
        lengths: &[typed::Expr],
        value: Option<&Initialiser>,
    ) -> Lowered<Option<Var>> {
        let variable = &self.typed()[id];
        let written = &self.typed()[variable.of_type];
        let lengths = self.lengths(lengths)?;
        if variable.storage != Storage::Automatic {
            return Ok(None);
        }
        attribute_gap(&variable.attributes).map_or(Ok(()), Err)?;
        let is_variable = !lengths.is_empty() && matches!(written.bare(), c::Type::Array(..));
        let of = match if is_variable {
            self.variable_array(written, &lengths)
        } else {
            self.core_type(written)
        } {
            // It does no harm until it is used.
            Err(_) if value.is_none() => return Ok(None),
            of => of?,
        };
        let var = self.new_variable(&variable.name, of, Some(self.frame.function));
        self.frame.locals.insert(id, var);
        let names_itself = |value: &typed::Expr| {
            value.walk().any(|part| matches!(part.kind, ExprKind::Variable(other) if other == id))
        };
        let starts_unset = value.is_none_or(|value| value.values().any(names_itself));
        self.core.variables[var].may_be_unset =
            (starts_unset || self.frame.jumps.may_skip_declarations) && self.wants(&Gap::BadBool.into());
        if is_variable {
            return value.map_or(Ok(Some(var)), |_| Err(Gap::construct("this list of initial values")));
        }
        self.frame.scope.push(var);
        if starts_unset {
            self.emit(Stmt::Forget(var));
        }
        value.map_or(Ok(()), |value| self.initialise(var, written, value))?;
        self.protect(var, written, Mutability::Constant);
        Ok(None)
    }

    /// Evaluates the sizes in a declaration's brackets.
    pub(super) fn lengths(&mut self, sizes: &[typed::Expr]) -> Lowered<Vec<Length>> {
        let values = self.unordered_list(sizes.iter().collect())?;
        let length = |value: Expr| {
            let Type::Scalar(_) = value.of() else { return Err(Gap::construct("this length")) };
            let value = value.cast(self.core.index);
            if let Some(fixed) = value.constant().filter(|&fixed| fixed > 0) {
                return Ok(Length::Fixed(fixed as u64));
            }
            let var = self.temporary(value.of().clone());
            self.emit(Stmt::Store(self.whole(var), value));
            self.check(self.index_of(0).binary(Op::Lt, &self.whole(var).load()), Fault::BadLength);
            Ok(Length::Variable(var))
        };
        values.into_iter().map(length).collect()
    }

    /// The sizes must be those of the type's own brackets, and not of a `typeof` or a pointer in it.
    fn variable_array(&mut self, written: &c::Type, lengths: &[Length]) -> Lowered<Type> {
        match (written.bare(), lengths) {
            (_, []) => self.core_type(written),
            (c::Type::Array(element, known), [length, rest @ ..])
                if known.is_none_or(|known| *length == Length::Fixed(known)) =>
            {
                Ok(self.variable_array(element, rest)?.array_of(*length))
            }
            _ => Err(unsupported(written)),
        }
    }

    fn initialise(&mut self, var: Var, written: &c::Type, value: &Initialiser) -> Lowered<()> {
        let (whole, is_static) = (self.whole(var), self.core.variables[var].owner.is_none());
        let mut filling = Filling::default();
        self.plan_filling(whole.clone().into(), written, value, &mut filling)?;
        let values = self.unordered_list(filling.values.iter().map(|(_, value)| *value).collect())?;
        let is_list = !matches!(&filling.values[..], [(only, _)] if only.place.path().count() == 1);
        let mut stores = Vec::new();
        for ((target, _), value) in filling.values.into_iter().zip(values) {
            let value = self.convert(value, &target.of())?;
            stores.push((target, if is_list { self.snapshot(value) } else { value }));
        }
        let character = |(place, byte): (Place, u8)| {
            Ok((place.clone().into(), self.convert(Expr::number(Scalar::BYTE, byte.into()), place.of())?))
        };
        stores
            .extend(filling.characters.into_iter().map(character).collect::<Lowered<Vec<(Target, Expr)>>>()?);
        if is_static && let Some(table) = as_table(&stores) {
            self.core.variables[var].table = table;
            return Ok(());
        }
        if is_list && !is_static {
            self.emit(Stmt::Zero(var));
            filling
                .listed
                .iter()
                .for_each(|(record, member)| self.forget_unset_bytes(record, member.as_ref()));
        }
        stores.into_iter().for_each(|(target, value)| _ = self.put(&target, value));
        Ok(())
    }

    fn plan_filling<'v>(
        &mut self,
        target: Target,
        written: &c::Type,
        value: &'v Initialiser,
        filling: &mut Filling<'v>,
    ) -> Lowered<()> {
        let place = &target.place;
        match (value, target.of(), written.bare()) {
            (
                Initialiser::Value(typed::Expr { kind: ExprKind::String(bytes), .. }),
                Type::Array(_, Length::Fixed(length)),
                _,
            ) => {
                filling.characters.extend(
                    (0..length).zip(bytes).map(|(at, &byte)| (place.element(self.index_of(at)), byte)),
                );
            }
            (Initialiser::Value(value), ..) => filling.values.push((target, value)),
            (Initialiser::Parts(parts), Type::Array(..), c::Type::Array(element, _)) => {
                for (&at, part) in parts {
                    self.plan_filling(place.element(self.index_of(at)).into(), element, part, filling)?;
                }
            }
            (Initialiser::Parts(parts), Type::Record(_), &c::Type::Record(key, _)) => {
                let record = &self.typed().records[&key];
                let first = parts.keys().next().map_or(0, |&position| position as usize);
                let member =
                    if record.is_union { Some(self.member(place, written, first)?.place) } else { None };
                filling.listed.push((place.clone(), member));
                for (&position, part) in parts {
                    let member = self.member(place, written, position as usize)?;
                    self.plan_filling(member, &record.fields[position as usize].of_type, part, filling)?;
                }
            }
            (Initialiser::Parts(parts), ..) if parts.is_empty() => {}
            _ => return Err(Gap::construct("this list of initial values")),
        }
        Ok(())
    }

    /// A list leaves a struct's own padding as it was, and all of a union that is past the member that it sets.
    fn forget_unset_bytes(&mut self, whole: &Place, member: Option<&Place>) {
        let Type::Record(record) = whole.of() else { return };
        let set =
            member.and_then(|member| self.core.bytes_of(member.of())).filter(|&bytes| bytes < record.bytes);
        for (index, field) in record.fields.iter().enumerate() {
            for (byte, &padding) in (0..).zip(&field.padding) {
                let mask = if set.is_some_and(|set| byte >= set) { u8::MAX } else { padding };
                if mask != 0 && self.rules.purpose == Purpose::Proof {
                    let any = self.any(Type::BYTE);
                    self.replace_bits(&whole.field(index), byte, mask, &any);
                }
            }
        }
    }

    /// A copy of a struct need not copy its padding.
    pub(super) fn forget_padding(&mut self, place: &Place) {
        match place.of() {
            Type::Record(record) => {
                self.forget_unset_bytes(place, None);
                let fields =
                    (0..record.fields.len()).filter(|_| !record.is_union && self.work < super::MOST_WORK);
                fields
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|index| self.forget_padding(&place.field(index)));
                self.work += record.fields.len();
            }
            &Type::Array(ref element, Length::Fixed(length @ ..=MOST_ELEMENTS_COPIED_APART))
                if !matches!(**element, Type::Scalar(_)) =>
            {
                (0..length).for_each(|at| self.forget_padding(&place.element(self.index_of(at))));
            }
            _ => {}
        }
    }
}

/// The first elements of an array of integers, if the stores give them constants.
fn as_table(stores: &[(Target, Expr)]) -> Option<Vec<i128>> {
    let mut table = Vec::new();
    for (target, value) in stores {
        let Step::Element(array, index) = target.place.step() else { return None };
        let at =
            index.constant().filter(|&at| at < LONGEST_TABLE.into() && array.path().count() == 1)? as usize;
        table.resize(table.len().max(at + 1), 0);
        table[at] = value.constant()?;
    }
    Some(table)
}
