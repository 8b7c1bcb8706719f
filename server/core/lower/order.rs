//! C leaves the order of most operands to the compiler. The core takes one order, and has a gap where that matters.
//!
//! What a call does is known only at the end, so each doubt is a check that is settled then.

use std::collections::{HashMap, HashSet};

use super::{Lowered, Lowering};
use crate::core::{Core, Expr, FunctionId, Gap, Kind, Place, Step, Stmt, Type, Var, statements};
use crate::source::libc::{self, Does};
use crate::source::typed::{self, Binary, ExprKind};

/// Some bytes that are read or written. What is `None` may be anything.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Access {
    variable: Option<Var>,
    /// The struct and the field that a number or a pointer is in.
    field: Option<(Type, usize)>,
    bytes: Option<u32>,
}

#[derive(Clone, Default, PartialEq)]
struct Effects {
    reads: HashSet<Access>,
    writes: HashSet<Access>,
    calls: HashSet<FunctionId>,
    may_fail: bool,
    may_end: bool,
    may_loop: bool,
    /// It leaves the expression, and so skips what has not run yet.
    may_jump: bool,
}

enum Doubt {
    /// The operands in the core's order, and what is stored to once they are evaluated.
    Order(Vec<Effects>, Option<Access>),
    /// An assert's condition, which the real build does not evaluate.
    Dropped(Effects),
}

#[derive(Default)]
pub(super) struct Doubts {
    /// By the variable that stands for the condition of each one's check.
    all: HashMap<Var, Doubt>,
    /// The user's code may reach an object as another type, so types do not tell two accesses apart.
    pub mixes_types: bool,
}

/// Operands whose order is open, as they are lowered.
pub(super) struct Group {
    effects_before: usize,
    /// Where the code of each operand starts, and where the last ends.
    bounds: Vec<usize>,
    results: Vec<Vec<Expr>>,
}

impl Group {
    /// Ends an operand, of which `results` are still to be evaluated.
    pub fn close<'e>(&mut self, lowering: &Lowering<'_>, results: impl IntoIterator<Item = &'e Expr>) {
        self.bounds.push(lowering.frame.code.len());
        self.results.push(results.into_iter().cloned().collect());
    }

    pub fn finish(self, lowering: &mut Lowering<'_>, stored: Option<&Place>) {
        if lowering.effects == self.effects_before || (self.results.len() < 2 && stored.is_none()) {
            return;
        }
        let (start, code) = (self.bounds[0], &lowering.frame.code);
        let operands = self
            .bounds
            .windows(2)
            .zip(&self.results)
            .map(|(range, results)| Effects::of(&code[range[0]..range[1]], results));
        let doubt = Doubt::Order(operands.collect(), stored.map(Access::to));
        lowering.work += code.len() - start;
        lowering.doubt(start, doubt);
    }
}

impl Lowering<'_> {
    pub(super) fn group(&self) -> Group {
        Group { effects_before: self.effects, bounds: vec![self.frame.code.len()], results: Vec::new() }
    }

    pub(super) fn unordered_list(&mut self, operands: Vec<&typed::Expr>) -> Lowered<Vec<Expr>> {
        let (mut group, mut values) = (self.group(), Vec::new());
        for operand in operands {
            values.push(self.operand(operand)?);
            group.close(self, values.last());
        }
        group.finish(self, None);
        Ok(values)
    }

    pub(super) fn unordered(&mut self, operands: [&typed::Expr; 2]) -> Lowered<[Expr; 2]> {
        Ok(self.unordered_list(operands.into())?.try_into().expect("one value for each operand"))
    }

    /// The test of a choice between these arms, which is an assert if one of them fails it.
    pub(super) fn test_of(&mut self, test: &typed::Expr, arms: &[&typed::Expr]) -> Expr {
        let (start, before, condition) = (self.frame.code.len(), self.effects, self.condition(test));
        let fails = |arm: &&typed::Expr| {
            let first = if let ExprKind::Binary(Binary::Comma, first, _) = &arm.unconverted().kind {
                first
            } else {
                *arm
            };
            let entry = first.unconverted().callee().and_then(|id| libc::find(&self.typed()[id].name));
            entry.is_some_and(|entry| entry.does == Does::FailAssertion)
        };
        if self.sources.all[self.frame.source].drops_asserts
            && self.effects != before
            && arms.iter().any(fails)
        {
            self.doubt(start, Doubt::Dropped(Effects::of(&self.frame.code[start..], &[])));
        }
        condition
    }

    /// The check comes first, so that nothing can end the run before it.
    fn doubt(&mut self, start: usize, doubt: Doubt) {
        if self.wants(&Gap::Order.into()) {
            let marker = self.new_variable("", Type::BOOL, None);
            self.doubts.all.insert(marker, doubt);
            self.frame
                .code
                .insert(start, Stmt::Check(self.whole(marker).load(), Gap::Order.into(), self.here()));
        }
    }
}

impl Access {
    fn to(place: &Place) -> Self {
        let is_union = |place: &Place| matches!(place.of(), Type::Record(record) if record.is_union);
        let bytes = match place.of() {
            _ if place.path().any(is_union) => None,
            Type::Scalar(scalar) => Some(scalar.bits().div_ceil(8)),
            Type::Pointer => Some(0),
            Type::Array(..) | Type::Record(_) => None,
        };
        let field = place.path().find_map(|part| match part.step() {
            Step::Field(whole, index) => bytes.map(|_| (whole.of().clone(), *index)),
            _ => None,
        });
        Self { variable: place.root(), field, bytes }
    }

    fn may_overlap(&self, other: &Self, core: &Core, mixes_types: bool) -> bool {
        fn may_agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_none() || other.is_none() || one == other
        }
        let in_one_object = match (self.variable, other.variable) {
            (Some(one), Some(other)) => one == other,
            (Some(var), None) | (None, Some(var)) => core.variables[var].is_addressed,
            (None, None) => true,
        };
        let in_one_struct =
            matches!((&self.field, &other.field), (Some((one, _)), Some((other, _))) if one == other);
        let types_agree = may_agree(&self.field, &other.field) && may_agree(&self.bytes, &other.bytes);
        in_one_object && (types_agree || (mixes_types && !in_one_struct))
    }
}

impl Effects {
    /// Of running `code`, and then evaluating `results`.
    fn of(code: &[Stmt], results: &[Expr]) -> Self {
        let (mut effects, mut passed, mut ahead) = (Self::default(), HashSet::new(), HashSet::new());
        let whole = |var: Var| Access { variable: Some(var), ..Access::default() };
        for statement in statements(code) {
            match *statement {
                Stmt::Store(ref place, _) => _ = effects.writes.insert(Access::to(place)),
                Stmt::Forget(var) | Stmt::Zero(var) => _ = effects.writes.insert(whole(var)),
                Stmt::Free(_) | Stmt::Copy { .. } | Stmt::Fill { .. } => {
                    _ = effects.writes.insert(Access::default())
                }
                Stmt::Call { function, .. } => _ = effects.calls.insert(function),
                // A doubt is a check too, but one that comes first.
                Stmt::Check(_, crate::core::Risk::Gap(Gap::Order), _) => {}
                // A value that is never used does no harm.
                Stmt::Check(_, crate::core::Risk::Gap(Gap::BadBool), _) => {}
                Stmt::Check(..) | Stmt::Fail(..) => effects.may_fail = true,
                Stmt::Assume(_) | Stmt::End => effects.may_end = true,
                Stmt::Loop(..) => effects.may_loop = true,
                Stmt::Label(label, _) => _ = (passed.insert(label), ahead.remove(&label)),
                Stmt::Goto(label) if passed.contains(&label) => effects.may_loop = true,
                Stmt::Goto(label) => _ = ahead.insert(label),
                // Each of these writes only a variable of its own.
                Stmt::Draw { .. } | Stmt::Allocate { .. } => {}
                Stmt::If(..) | Stmt::Scope(..) | Stmt::Expire(_) | Stmt::Protect(_) => {}
            }
        }
        let parts = statements(code).flat_map(Stmt::operands).chain(results).flat_map(Expr::parts);
        effects.reads = parts
            .filter_map(
                |part| if let Kind::Load(place) = part.kind() { Some(Access::to(place)) } else { None },
            )
            .collect();
        effects.may_jump = !ahead.is_empty();
        effects
    }

    fn add(&mut self, other: &Self) {
        self.reads.extend(other.reads.iter().cloned());
        self.writes.extend(other.writes.iter().cloned());
        (self.may_fail, self.may_end, self.may_loop) =
            (self.may_fail | other.may_fail, self.may_end | other.may_end, self.may_loop | other.may_loop);
    }

    fn with_calls(&self, summaries: &[Self]) -> Self {
        let mut all = self.clone();
        self.calls.iter().for_each(|&function| all.add(&summaries[function]));
        all
    }

    fn disturbs(&self, other: &Self, core: &Core, mixes_types: bool) -> bool {
        let touched = || other.reads.iter().chain(&other.writes);
        self.writes.iter().any(|write| touched().any(|access| write.may_overlap(access, core, mixes_types)))
            || (self.may_jump
                && (other.may_fail || other.may_end || other.may_jump || other.changes_anything(core)))
    }

    fn changes_anything(&self, core: &Core) -> bool {
        self.writes.iter().any(|write| write.variable.is_none_or(|var| !core.variables[var].name.is_empty()))
    }
}

/// What a call of each function can do that its caller can see.
fn summaries(core: &Core) -> Vec<Effects> {
    let own = |body: &[Stmt]| {
        let mut effects = Effects::of(body, &[]);
        for accesses in [&mut effects.reads, &mut effects.writes] {
            let is_shared =
                |access: &Access| access.variable.is_none_or(|var| core.variables[var].owner.is_none());
            // A function that goes byte by byte may be handed any object.
            let widened = |access: Access| {
                if access.bytes == Some(1) && access.field.is_none() {
                    Access { bytes: None, ..access }
                } else {
                    access
                }
            };
            *accesses = accesses.drain().filter(is_shared).map(widened).collect();
        }
        effects
    };
    let mut all: Vec<Effects> = core.functions.iter().map(|function| own(&function.body)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for function in (0..all.len()).rev() {
            let whole = all[function].with_calls(&all);
            has_changed |= whole != std::mem::replace(&mut all[function], whole.clone());
        }
    }
    all
}

impl Doubt {
    fn gap(&self, summaries: &[Effects], core: &Core, mixes_types: bool) -> Option<Gap> {
        let (direct, stored) = match self {
            Self::Dropped(effects) => {
                let effects = effects.with_calls(summaries);
                return (effects.changes_anything(core) || effects.may_end || effects.may_jump)
                    .then_some(Gap::EffectInAssert);
            }
            Self::Order(operands, stored) => (operands, stored),
        };
        // A call is over before its value is stored, but the `i++` of `i = i++` need not be.
        let mut writes = direct.iter().flat_map(|operand| &operand.writes);
        let is_written_twice = writes
            .any(|write| stored.as_ref().is_some_and(|stored| stored.may_overlap(write, core, mixes_types)));
        let (mut earlier, mut gap) = (Effects::default(), is_written_twice.then_some(Gap::Order));
        for operand in direct.iter().map(|operand| operand.with_calls(summaries)) {
            if earlier.disturbs(&operand, core, mixes_types)
                || operand.disturbs(&earlier, core, mixes_types)
                || (earlier.may_end && operand.may_fail)
            {
                return Some(Gap::Order);
            }
            gap = gap.or((earlier.may_loop && operand.may_fail).then_some(Gap::LoopBesideCheck));
            earlier.add(&operand);
            earlier.may_jump |= operand.may_jump;
        }
        gap
    }
}

impl Doubts {
    /// Makes each doubt a check that fails, or takes it out.
    pub fn settle(self, core: &mut Core) {
        if self.all.is_empty() {
            return;
        }
        let summaries = summaries(core);
        let gaps = self
            .all
            .iter()
            .map(|(marker, doubt)| (*marker, doubt.gap(&summaries, core, self.mixes_types)))
            .collect();
        core.functions.iter_mut().for_each(|function| replace(&mut function.body, &gaps));
    }
}

fn replace(code: &mut Vec<Stmt>, gaps: &HashMap<Var, Option<Gap>>) {
    code.retain_mut(|statement| {
        statement.bodies_mut().into_iter().for_each(|body| replace(body, gaps));
        let Stmt::Check(condition, risk, _) = statement else { return true };
        let Kind::Load(place) = condition.kind() else { return true };
        let Some(gap) = place.root().and_then(|marker| gaps.get(&marker)) else { return true };
        *condition = Expr::truth(false);
        gap.clone().map(|gap| *risk = gap.into()).is_some()
    });
}
