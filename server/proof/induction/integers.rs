//! Decides claims as arithmetic on whole numbers, with deduction's solver. Sums and divisions that are slow for CBMC,
//! which works on bits, take it milliseconds.

use std::collections::{HashMap, HashSet};

use super::cell_facts;
use super::cut::CellFact;
use super::terms::{Node, Shape, Term, Terms};
use crate::core::{Op, Scalar};
use crate::proof::deduction::logic::{self, Answer, Range, Solver, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Holds,
    /// Some values break it, so CBMC would not show it either.
    Fails,
    Open,
}

pub struct Integers {
    solver: Solver,
    /// A `_Bool` is a truth, and any other term a number.
    translated: HashMap<Term, logic::Term>,
    arrays: HashMap<Term, usize>,
    /// Terms of which the solver knows less than CBMC does.
    vague: HashSet<Term>,
    /// Each wrapped value, the value before, and its type. The solver follows only one turn.
    wraps: Vec<(logic::Term, logic::Term, Scalar)>,
}

impl Integers {
    pub fn new(stop: Stop) -> Self {
        let (translated, arrays, vague, wraps) = Default::default();
        Self { solver: Solver::new(logic::Terms::default(), stop), translated, arrays, vague, wraps }
    }

    pub fn decide(&mut self, terms: &mut Terms, facts: &[CellFact], claim: Term) -> Decision {
        if self.solver.is_stopped() {
            return Decision::Open;
        }
        let Some(assumed) = cell_facts::instances(terms, facts, &[claim]) else { return Decision::Open };
        let mut marked = Vec::new();
        let roots = assumed.iter().chain([&claim]);
        let mut used: Vec<Term> = roots.flat_map(|&root| terms.mark(root, &mut marked)).collect();
        used.sort_unstable();
        for &term in &used {
            if self.solver.is_stopped() {
                return Decision::Open;
            } else if !self.translated.contains_key(&term) {
                let value = self.exact(terms, term).unwrap_or_else(|| self.any(terms, term));
                self.translated.insert(term, value);
            }
        }
        let mut goals: Vec<logic::Term> = assumed.iter().map(|truth| self.translated[truth]).collect();
        goals.push(self.solver.terms.not(self.translated[&claim]));
        match self.solver.solve(&goals, &[]) {
            Answer::Impossible(_) => Decision::Holds,
            Answer::Open(Some(model)) if !used.iter().any(|term| self.vague.contains(term)) => {
                let mut known = HashMap::new();
                let mut value = |term| model.value(&self.solver.terms, term, &mut known);
                let is_real = |&(wrapped, before, to): &(_, _, Scalar)| {
                    value(wrapped)
                        .zip(value(before))
                        .is_none_or(|(wrapped, before)| wrapped == to.wrap(before))
                };
                if self.wraps.iter().all(is_real) { Decision::Fails } else { Decision::Open }
            }
            Answer::Open(_) => Decision::Open,
        }
    }

    fn any(&mut self, terms: &Terms, term: Term) -> logic::Term {
        let Node { shape, scalar, .. } = terms[term];
        if !matches!(shape, Shape::Unknown(_) | Shape::Ghost(_)) {
            self.vague.insert(term);
        }
        match scalar {
            Scalar::Int { .. } => self.solver.terms.symbol(Range::of(scalar)),
            // Nothing looks into a float.
            Scalar::Bool | Scalar::Float { .. } => self.solver.terms.flag(),
        }
    }

    fn number(&mut self, terms: &Terms, term: Term) -> logic::Term {
        let own = self.translated[&term];
        if terms[term].scalar == Scalar::Bool { self.solver.terms.bit(own) } else { own }
    }

    fn converted(&mut self, number: logic::Term, to: Scalar) -> logic::Term {
        if to == Scalar::Bool {
            return self.solver.terms.is_true(number);
        }
        let wrapped = self.solver.terms.wrap(number, to);
        self.wraps.push((wrapped, number, to));
        wrapped
    }

    /// `None` for a term that may be anything.
    fn exact(&mut self, terms: &Terms, term: Term) -> Option<logic::Term> {
        let Node { shape, scalar, ref operands } = terms[term];
        if scalar.is_float() || operands.iter().any(|&operand| terms[operand].scalar.is_float()) {
            return None;
        }
        let parts: Vec<logic::Term> = operands.iter().map(|operand| self.translated[operand]).collect();
        let (whole, is_truth) = (&mut self.solver.terms, scalar == Scalar::Bool);
        let number = match (shape, &parts[..]) {
            (Shape::Not, &[inner]) => return Some(whole.not(inner)),
            (Shape::Binary(Op::And), _) if is_truth => return Some(whole.all(&parts)),
            (Shape::Binary(Op::Or), _) if is_truth => return Some(whole.any(&parts)),
            (Shape::Choice, &[test, yes, no]) if is_truth => return Some(whole.either(test, yes, no)),
            (Shape::Choice, &[test, yes, no]) => return Some(whole.choice(test, yes, no)),
            (Shape::Binary(op), _) => return self.binary(terms, term, op),
            (Shape::Constant(value), _) => whole.number(value),
            (Shape::Cast, _) => self.number(terms, operands[0]),
            (Shape::Read, [_, _]) => {
                let array = *self.arrays.entry(operands[0]).or_insert_with(|| whole.unknown());
                let index = self.number(terms, operands[1]);
                self.solver.terms.cell(array, index, Range::of(scalar))
            }
            _ => return None,
        };
        Some(self.converted(number, scalar))
    }

    fn binary(&mut self, terms: &Terms, term: Term, op: Op) -> Option<logic::Term> {
        let operands = [0, 1].map(|side| terms[term].operands[side]);
        let (of, [left, right]) = (terms[operands[0]].scalar, operands.map(|it| self.number(terms, it)));
        let whole = &mut self.solver.terms;
        match op {
            Op::Eq | Op::Lt | Op::Le => return Some(whole.compare(op, of, left, right)),
            _ if of == Scalar::Bool => return None,
            Op::Div | Op::Rem if whole.constant(right).is_some_and(|by| by > 0) => {
                return Some(whole.divide(op, of.is_signed(), left, right));
            }
            Op::Mul | Op::MulOverflows if whole.constant(left).or(whole.constant(right)).is_none() => {
                return None;
            }
            Op::Add | Op::Sub | Op::Mul | Op::AddOverflows | Op::SubOverflows | Op::MulOverflows => {}
            Op::Div | Op::Rem | Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr => return None,
        }
        let (result, _) = whole.exact(op, of, left, right);
        if op.tests_overflow() {
            let fits = whole.fits(result, of);
            return Some(whole.not(fits));
        }
        Some(self.converted(result, of))
    }
}
