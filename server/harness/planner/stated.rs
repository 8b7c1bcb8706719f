//! Shapes the parameters that a contract or an attribute speaks of. What is stated beats every guess.

use std::rc::Rc;

use super::lengths::Member;
use super::{Planner, Refusal};
use crate::harness::guess::{BORROWED, Scope};
use crate::harness::plan::{Block, Bound, Count, LONGEST, Shape, Slot, Text};
use crate::harness::tape::Kind;
use crate::source::acsl::{Fact, Says, is_about_memory};
use crate::source::amount::Amount;
use crate::source::translation::Function;

/// Of each factor of a product, so that the product stays near [`LONGEST`].
const LONGEST_SIDE: u32 = 16;

impl<'a> Planner<'a, '_> {
    fn facts(&self, function: Function<'a>, position: usize) -> Vec<&'a Fact> {
        let clauses = self.library.contracts.get(function.name).into_iter().flat_map(|it| &it.clauses);
        clauses.flat_map(|clause| &clause.facts).filter(|fact| fact.position == position).collect()
    }

    /// Whether it is stated how far this parameter reaches.
    fn has_stated_extent(&self, function: Function<'a>, position: usize) -> bool {
        self.facts(function, position)
            .iter()
            .any(|it| matches!(it.says, Says::Elements { .. } | Says::String { .. }))
    }

    /// Gives the stated count of each parameter, and shapes the strings and the numbers that counts are computed from.
    pub(super) fn stated_counts(
        &mut self,
        function: Function<'a>,
        members: &mut [Member<'_>],
        shapes: &mut [Option<Shape>],
    ) -> Result<Vec<Option<Count>>, Refusal> {
        self.doubt_left_out(function);
        let mut counts = vec![None; members.len()];
        for index in 0..members.len() {
            let facts = self.facts(function, index);
            if facts.is_empty() || shapes[index].is_some() {
                continue;
            }
            let says = |wanted: fn(Says) -> bool| facts.iter().any(|fact| wanted(fact.says));
            let is_string = says(|it| matches!(it, Says::String { .. }));
            let count = stated_count(function, index, &facts).filter(|_| !is_string);
            let member = &mut members[index];
            // A constructor may know better than we what one valid object is.
            let is_object = count == Some(Count::Fixed(1))
                && (member.of_type.pointee().is_some_and(|it| it.record_key().is_some())
                    || self.is_constructed(member.of_type));
            let usage = Rc::make_mut(&mut member.pointer);
            let has_elements = count.is_some_and(|it| !matches!(it, Count::Sibling(_)));
            usage.null_tested &= !(is_string || has_elements || says(|it| it == Says::NotNull));
            usage.indexed &= !is_object;
            usage.as_string |= is_string;
            // Zeros may be out of the bounds.
            usage.read |= says(|it| matches!(it, Says::AtLeast | Says::AtMost));
            let writable =
                |it| matches!(it, Says::Elements { writable: true } | Says::String { writable: true });
            if (is_string || count.is_some()) && !says(writable) && (usage.written || usage.escapes) {
                self.assume(format!("what {} points to may be written", member.name));
            }
            if is_string {
                shapes[index] = Some(self.pointer(member, None, false, false, 0)?);
            }
            counts[index] = count.filter(|_| !is_object);
            match count {
                Some(Count::Sibling(length)) => {
                    self.assume(format!("{} is not negative", members[length].name))
                }
                Some(Count::Computed { amount, .. }) => self.factors(index, amount, members, shapes),
                _ => {}
            }
        }
        Ok(counts)
    }

    fn factors(
        &mut self,
        buffer: usize,
        amount: Amount,
        members: &[Member<'_>],
        shapes: &mut [Option<Shape>],
    ) {
        let names: Vec<&str> = members.iter().map(|member| member.name).collect();
        self.assume(format!("{} points to {} elements", names[buffer], amount.in_words(&names)));
        let step = (amount.value(|_| 1) - amount.value(|_| 0)).clamp(1, i128::from(LONGEST / 4)) as u32;
        let most = if amount.parameters().count() > 1 { LONGEST_SIDE } else { self.longest() / step };
        for factor in amount.parameters() {
            if shapes[factor].is_none() {
                shapes[factor] = Some(self.limited(&members[factor], members[factor].of_type, most));
            }
        }
    }

    /// With a shape that we could not read, the input is again our guess.
    fn doubt_left_out(&mut self, function: Function<'a>) {
        let contract = self.library.contracts.get(function.name).filter(|_| self.is_entry);
        for clause in contract.into_iter().flat_map(|it| it.left_out()).filter(|it| it.is_precondition()) {
            if is_about_memory(&clause.written) && !clause.written.starts_with("\\separated") {
                self.guess(format!("this input meets `{}`", clause.written), Scope::Any);
            }
        }
    }

    /// Lifts the doubts about stated blocks, and keeps their elements within the stated bounds.
    pub(super) fn keep_to_stated(&self, function: Function<'a>, slots: &mut [Slot]) {
        for (index, slot) in slots.iter_mut().enumerate() {
            if let Shape::Block(Block { tag, .. }) | Shape::Text(Text { tag, .. }) =
                slot.shape.without_null_mut()
            {
                *tag = tag.filter(|&tag| tag == BORROWED || !self.has_stated_extent(function, index));
            }
            let Shape::Block(block) = slot.shape.without_null_mut() else { continue };
            let Shape::Scalar(scalar) = &mut *block.element else { continue };
            let bound = |fact: &Fact| match fact.amounts[..] {
                [from, to, limit] => Some(Bound { from, to, limit, is_upper: fact.says == Says::AtMost }),
                _ => None,
            };
            let bounds: Vec<Bound> = self.facts(function, index).into_iter().filter_map(bound).collect();
            scalar.bounds = match scalar.kind {
                Kind::I8 | Kind::U8 | Kind::I16 | Kind::U16 | Kind::I32 | Kind::U32 | Kind::I64 => bounds,
                // Bounds are signed, and would leave out its upper half.
                Kind::U64 if bounds.iter().any(|bound| bound.is_upper) => bounds,
                _ => Vec::new(),
            };
        }
    }
}

/// A constant count is a least one, as is that of `T p[4]`.
fn stated_count(function: Function<'_>, position: usize, facts: &[&Fact]) -> Option<Count> {
    let counts = facts.iter().filter(|it| matches!(it.says, Says::Elements { .. })).map(|it| it.amounts[0]);
    let parameter = &function.parameters[position];
    let stated = counts.clone().filter_map(|count| u64::try_from(count.fixed()?).ok()).max();
    let least = stated.max(parameter.fixed_length).unwrap_or(0);
    match counts.clone().find(|count| count.fixed().is_none()) {
        Some(amount) => Some(match amount.alone().filter(|_| least == 0) {
            Some(length) => Count::Sibling(length),
            None => Count::Computed { amount, least },
        }),
        None => stated.filter(|_| least > 0 && parameter.lengths.is_empty()).map(|_| Count::Fixed(least)),
    }
}
