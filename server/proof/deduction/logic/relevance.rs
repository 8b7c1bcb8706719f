//! The part of a SAT model that makes the goals true. Only that need make sense as numbers. Not trusted.

use std::collections::HashMap;

use super::{Function, Given, Node, Solver, Term, Terms};

#[derive(Default)]
pub(super) struct Relevant {
    /// Comparisons, each with whether it holds.
    pub atoms: Vec<(Term, bool)>,
    /// The terms in their sums.
    pub numbers: Vec<Term>,
}

impl Relevant {
    pub fn of(solver: &Solver, roots: &[Term], given: &[Given]) -> Self {
        let (terms, mut relevant) = (&solver.terms, Self::default());
        let (mut seen, mut pending) = (vec![false; terms.count()], roots.to_vec());
        while let Some(term) = pending.pop() {
            if std::mem::replace(&mut seen[term], true) {
                continue;
            }
            match terms[term] {
                Node::Not(inner) => pending.push(inner),
                Node::All(ref parts) if solver.holds(term) => pending.extend_from_slice(parts),
                Node::All(ref parts) => {
                    let is_seen = |part: Term| seen[part] || matches!(terms[part], Node::Not(it) if seen[it]);
                    let failing = parts.iter().copied().filter(|&part| !solver.holds(part));
                    pending.extend(failing.min_by_key(|&part| !is_seen(part)));
                }
                Node::Flag(_) if solver.holds(term) => {
                    pending.extend(given.iter().filter(|one| one.flag == term).map(|one| one.truth));
                }
                Node::Flag(_) => {}
                Node::AtMost(form, _) => {
                    relevant.atoms.push((term, solver.holds(term)));
                    pending.push(form);
                }
                Node::Sum(ref parts, _) => parts.iter().for_each(|part| pending.push(part.0)),
                _ => {
                    relevant.numbers.push(term);
                    pending.extend(solver.axioms.get(&term));
                }
            }
        }
        relevant
    }

    /// The terms that a joint axiom may keep from having these values.
    pub fn pairs(&self, terms: &Terms, model: &Model) -> Vec<(Term, Term)> {
        let (mut pairs, mut cells, mut products) = (Vec::new(), HashMap::new(), Vec::new());
        for &term in &self.numbers {
            match terms[term] {
                Node::Cell(array, index, range) => {
                    let earlier: &mut Vec<(Term, Option<i128>)> = cells.entry((array, range)).or_default();
                    let at = model.sum(terms, index);
                    let clashes = |&&(other, its): &&(Term, Option<i128>)| {
                        (at.is_none() || its.is_none() || at == its)
                            && model.0.get(&term) != model.0.get(&other)
                    };
                    pairs.extend(
                        earlier.iter().filter(clashes).map(|&(other, _)| (term.min(other), term.max(other))),
                    );
                    earlier.push((term, at));
                }
                Node::Apply(Function::Product, ..) => {
                    pairs.extend(products.iter().map(|&other: &Term| (term.min(other), term.max(other))));
                    products.push(term);
                }
                _ => {}
            }
        }
        pairs
    }
}

/// Values of some terms, under which the goals seem to hold.
#[derive(Debug, Default)]
pub struct Model(pub(super) HashMap<Term, i128>);

impl Model {
    fn sum(&self, terms: &Terms, term: Term) -> Option<i128> {
        let (parts, constant) = terms.parts(term);
        parts.iter().try_fold(constant, |sum, (part, factor)| {
            sum.checked_add(self.0.get(part)?.checked_mul(*factor)?)
        })
    }

    /// A truth is 1 or 0. `None` if the model leaves it open.
    pub fn value(&self, terms: &Terms, term: Term, known: &mut HashMap<Term, Option<i128>>) -> Option<i128> {
        if let Some(&value) = self.0.get(&term) {
            return Some(value);
        }
        if let Some(&value) = known.get(&term) {
            return value;
        }
        let mut of = |operand: Term| self.value(terms, operand, known);
        let mut compute = || match terms[term] {
            Node::Flag(_) | Node::Cell(..) | Node::Apply(..) => None,
            Node::Symbol(_, range) => range.both().map(|(least, most)| 0.clamp(least, most)),
            Node::Not(inner) => Some(1 - of(inner)?),
            Node::All(ref parts) => {
                let values: Vec<_> = parts.iter().map(|&part| of(part)).collect();
                if values.contains(&Some(0)) { Some(0) } else { (!values.contains(&None)).then_some(1) }
            }
            Node::AtMost(form, most) => Some((of(form)? <= most).into()),
            Node::Sum(ref parts, constant) => parts
                .iter()
                .try_fold(constant, |sum, &(part, by)| sum.checked_add(of(part)?.checked_mul(by)?)),
            Node::Choice(test, yes, no) => of(test).and_then(|test| of(if test == 1 { yes } else { no })),
            Node::Wrap(value, to) => Some(to.wrap(of(value)?)),
            Node::Quotient(value, by) => Some(of(value)?.div_euclid(by)),
            Node::Remainder(value, by) => Some(of(value)?.rem_euclid(by)),
        };
        let value = compute();
        known.insert(term, value);
        value
    }
}
