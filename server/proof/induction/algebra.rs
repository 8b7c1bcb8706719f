//! Shows an equality as an identity of polynomials modulo 2^bits, where a SAT solver would take hours.
//!
//! `+`, `-`, `*` and narrowing all respect that modulus. Every other term is a variable.

use std::collections::{BTreeMap, HashMap};

use super::cut::Obligation;
use super::terms::{Shape, Term, Terms};
use crate::core::{Op, Scalar};

const MOST_MONOMIALS: usize = 200;
const MOST_SPLITS: usize = 4;
const MOST_EQUATIONS: usize = 24;
const MOST_STEPS: usize = 100;

/// Its variables from the greatest down, with repeats. The derived order is then lexicographic.
type Monomial = Vec<Term>;
/// No coefficient is zero.
type Polynomial = BTreeMap<Monomial, u64>;

pub fn shows(terms: &mut Terms, obligation: &Obligation) -> bool {
    let is_assertion = terms.integer(obligation.condition) == Some(0);
    // A failure is reached by way of the negation of what was asserted.
    let goal = match obligation.path.last() {
        Some(&last) if is_assertion => terms.not(last),
        _ => obligation.condition,
    };
    let terms = &*terms;
    let facts: Vec<Term> =
        obligation.path.iter().rev().take(200).flat_map(|&one| terms.conjuncts(one)).collect();
    let known = equations(terms, &facts);
    let are_equal = |(left, right): (Term, Term)| {
        terms[left].scalar == terms[right].scalar
            && (left == right || follows(terms, (left, right), &known, &mut HashMap::new()))
    };
    // An ordering holds if it is a known one with a side written another way.
    let restates = |goal: Term, fact: Term| match (ordering(terms, goal), ordering(terms, fact)) {
        (Some((holds, (left, right))), Some((held, (other_left, other_right)))) if holds == held => {
            (left == other_left || right == other_right)
                && are_equal((left, other_left))
                && are_equal((right, other_right))
        }
        _ => false,
    };
    terms.conjuncts(goal).into_iter().all(|goal| match sides(terms, goal, Op::Eq) {
        Some(sides) => are_equal(sides),
        None => !known.is_empty() && facts.iter().take(8).any(|&fact| restates(goal, fact)),
    })
}

/// For `a < b` or its negation, which of the two it is, and its sides.
fn ordering(terms: &Terms, term: Term) -> Option<(bool, (Term, Term))> {
    let holds = terms[term].shape != Shape::Not;
    Some((holds, sides(terms, if holds { term } else { terms[term].operands[0] }, Op::Lt)?))
}

fn sides(terms: &Terms, term: Term, op: Op) -> Option<(Term, Term)> {
    let operands = &terms[term].operands;
    let is_it =
        terms[term].shape == Shape::Binary(op) && matches!(terms[operands[0]].scalar, Scalar::Int { .. });
    is_it.then(|| (operands[0], operands[1]))
}

/// The equalities on a path, also those written as `a <= b` and `b <= a`. The latest come first.
fn equations(terms: &Terms, facts: &[Term]) -> Vec<(Term, Term)> {
    let orderings = facts.iter().filter_map(|&fact| ordering(terms, fact));
    let not_less: Vec<_> = orderings.filter(|(holds, _)| !holds).map(|(_, sides)| sides).collect();
    let both_ways =
        not_less.iter().copied().filter(|&(left, right)| left < right && not_less.contains(&(right, left)));
    both_ways
        .chain(facts.iter().filter_map(|&fact| sides(terms, fact, Op::Eq)))
        .take(MOST_EQUATIONS)
        .collect()
}

/// `cases` gives a truth value to the tests of some choices.
fn follows(
    terms: &Terms,
    goal: (Term, Term),
    known: &[(Term, Term)],
    cases: &mut HashMap<Term, bool>,
) -> bool {
    let bits = terms[goal.0].scalar.bits();
    let mut ring = Ring { terms, bits, cases, done: HashMap::new(), open_test: None };
    let Some(difference) = ring.difference(goal) else { return false };
    let open_test = ring.open_test;

    let mut zeros: Vec<Polynomial> = known.iter().filter_map(|&equation| ring.difference(equation)).collect();
    let mut reduced: Vec<Polynomial> = Vec::new();
    zeros.iter().for_each(|zero| reduced.push(ring.remainder(zero.clone(), &reduced)));
    zeros.extend(reduced);
    zeros.retain(|zero| !zero.is_empty());
    zeros.sort();
    zeros.dedup();
    // What division leaves depends on the order of the divisors.
    for _ in 0..zeros.len().max(1) {
        if ring.remainder(difference.clone(), &zeros).is_empty() {
            return true;
        }
        let one = zeros.len().min(1);
        zeros.rotate_left(one);
    }
    let Some(test) = open_test.filter(|_| cases.len() < MOST_SPLITS) else { return false };
    let holds_in_both = [true, false].into_iter().all(|case| {
        cases.insert(test, case);
        follows(terms, goal, known, cases)
    });
    cases.remove(&test);
    holds_in_both
}

struct Ring<'a> {
    terms: &'a Terms,
    bits: u32,
    cases: &'a HashMap<Term, bool>,
    done: HashMap<Term, Polynomial>,
    /// The first test of a choice that has no case yet.
    open_test: Option<Term>,
}

impl Ring<'_> {
    fn difference(&mut self, (left, right): (Term, Term)) -> Option<Polynomial> {
        let (mut left, right) = (self.expand(left)?, self.expand(right)?);
        self.add_multiple(&mut left, &right, &[], u64::MAX);
        Some(left)
    }

    /// The value of an integer term, modulo 2^bits.
    fn expand(&mut self, term: Term) -> Option<Polynomial> {
        if let Some(known) = self.done.get(&term) {
            return Some(known.clone());
        }
        let (terms, mut result) = (self.terms, Polynomial::new());
        let operands = &terms[term].operands;

        match terms[term].shape {
            Shape::Constant(value) => {
                self.add_multiple(&mut result, &[(Vec::new(), 1)].into(), &[], value as u64)
            }
            // A narrower operation wraps too early to be seen through.
            _ if terms[term].scalar.bits() < self.bits => _ = result.insert(vec![term], 1),
            Shape::Cast if !terms[operands[0]].scalar.is_float() => result = self.expand(operands[0])?,
            Shape::Binary(Op::Sub) => result = self.difference((operands[0], operands[1]))?,
            Shape::Binary(Op::Add) => {
                let right = self.expand(operands[1])?;
                result = self.expand(operands[0])?;
                self.add_multiple(&mut result, &right, &[], 1);
            }
            Shape::Binary(Op::Mul) => {
                let right = self.expand(operands[1])?;
                for (monomial, coefficient) in self.expand(operands[0])? {
                    self.add_multiple(&mut result, &right, &monomial, coefficient);
                }
            }
            Shape::Choice if self.cases.contains_key(&operands[0]) => {
                result = self.expand(operands[if self.cases[&operands[0]] { 1 } else { 2 }])?;
            }
            shape => {
                self.open_test =
                    self.open_test.or(operands.first().copied().filter(|_| shape == Shape::Choice));
                result.insert(vec![term], 1);
            }
        }
        if result.len() > MOST_MONOMIALS || result.keys().any(|monomial| monomial.len() > 16) {
            return None;
        }
        self.done.insert(term, result.clone());
        Some(result)
    }

    /// Adds `factor * times * other` to `sum`.
    fn add_multiple(&self, sum: &mut Polynomial, other: &Polynomial, times: &[Term], factor: u64) {
        for (monomial, coefficient) in other {
            let mut product = [monomial, times].concat();
            product.sort_unstable_by(|first, second| second.cmp(first));
            let old = sum.remove(&product).unwrap_or(0);
            let new = old.wrapping_add(coefficient.wrapping_mul(factor)) & (u64::MAX >> (64 - self.bits));
            sum.extend((new != 0).then_some((product, new)));
        }
    }

    /// Only ever adds multiples of `zeros`, so a poor choice of multiple loses the proof and no more.
    fn remainder(&self, mut rest: Polynomial, zeros: &[Polynomial]) -> Polynomial {
        for _ in 0..MOST_STEPS {
            let Some((monomial, &coefficient)) = rest.last_key_value() else { break };
            let divide = |zero| {
                let (leading, &divisor) = Polynomial::last_key_value(zero)?;
                Some((zero, without(monomial, leading)?, self.quotient(coefficient, divisor)?))
            };
            let Some((zero, times, factor)) = zeros.iter().find_map(divide) else { break };
            self.add_multiple(&mut rest, zero, &times, factor.wrapping_neg());
        }
        rest
    }

    fn quotient(&self, dividend: u64, divisor: u64) -> Option<u64> {
        let twos = divisor.trailing_zeros();
        let odd = divisor >> twos;
        // Newton's iteration doubles the correct bits of an inverse each time.
        let inverse =
            (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let quotient =
            (dividend.trailing_zeros() >= twos).then(|| (dividend >> twos).wrapping_mul(inverse))?;
        // With an even divisor there are several quotients. The one nearest zero is the likely one.
        let spare = 64 - self.bits + twos;
        Some((((quotient << spare) as i64) >> spare) as u64)
    }
}

fn without(monomial: &[Term], divisor: &[Term]) -> Option<Monomial> {
    let mut rest = monomial.to_vec();
    for variable in divisor {
        rest.remove(rest.iter().position(|other| other == variable)?);
    }
    Some(rest)
}
