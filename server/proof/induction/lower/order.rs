//! C leaves the order of most operands to the compiler. We take one order, and decline where it matters.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::super::expr::{Expr, Var};
use super::super::graph::{Exit, Instruction, Step};
use super::places::Value;
use super::{Lowered, Lowering, decline};
use crate::source::syntax::descendants;

#[derive(Default)]
pub struct Effects {
    reads: BTreeSet<Var>,
    pub writes: BTreeSet<Var>,
    may_fail: bool,
    /// It may end the run or loop for ever, and so hide a failure that comes after it.
    may_stop: bool,
}

impl Effects {
    /// Of running `code`, and then evaluating `results`.
    pub fn of(code: &[Instruction], results: &[Expr]) -> Self {
        let mut effects = Self { reads: results.iter().flat_map(Expr::reads).collect(), ..Self::default() };
        let mut passed = BTreeSet::new();
        for instruction in code {
            match instruction {
                Instruction::Label(label) => _ = passed.insert(*label),
                Instruction::Step(step) => {
                    effects.reads.extend(step.operands().into_iter().flat_map(Expr::reads));
                    effects.writes.extend(step.written());
                    effects.may_fail |= matches!(step, Step::Check(..));
                    effects.may_stop |= matches!(step, Step::Assume(_));
                }
                Instruction::Exit(exit) => {
                    if let Exit::Branch(test, ..) = exit {
                        effects.reads.extend(test.reads());
                    }
                    let goes_back = exit.targets().iter().any(|target| passed.contains(target));
                    effects.may_stop |= goes_back || matches!(exit, Exit::End);
                }
                Instruction::Allocation(_) => {}
            }
        }
        effects
    }

    fn disturbs(&self, other: &Self) -> bool {
        !self.writes.is_disjoint(&other.reads)
            || !self.writes.is_disjoint(&other.writes)
            || self.may_stop && other.may_fail
    }
}

pub fn require_independent(all: &[Effects], node: Node<'_>) -> Lowered<()> {
    for (position, first) in all.iter().enumerate() {
        if all[position + 1..].iter().any(|second| first.disturbs(second) || second.disturbs(first)) {
            return decline(node, "side effects whose order the compiler chooses");
        }
    }
    Ok(())
}

pub fn may_have_effects(node: Node<'_>) -> bool {
    descendants(node).any(|part| {
        matches!(
            part.kind(),
            "call_expression" | "assignment_expression" | "update_expression" | "compound_statement"
        )
    })
}

impl<'a> Lowering<'a> {
    pub(super) fn unordered_list(&mut self, operands: &[Node<'a>], node: Node<'a>) -> Lowered<Vec<Value>> {
        let (mut values, mut bounds) = (Vec::new(), vec![self.code.len()]);
        for &operand in operands {
            values.push(self.value(operand)?);
            bounds.push(self.code.len());
        }
        if operands.len() > 1 && bounds[0] != self.code.len() {
            let effects = |(value, range): (&Value, &[usize])| {
                Effects::of(&self.code[range[0]..range[1]], &value.parts())
            };
            require_independent(
                &values.iter().zip(bounds.windows(2)).map(effects).collect::<Vec<_>>(),
                node,
            )?;
        }
        Ok(values)
    }

    pub(super) fn unordered(&mut self, operands: [Node<'a>; 2], node: Node<'a>) -> Lowered<[Value; 2]> {
        Ok(self.unordered_list(&operands, node)?.try_into().expect("one value for each operand"))
    }
}
