//! Terms: integers of any size, and truths about them. Equal terms are shared.

use std::collections::HashMap;
use std::rc::Rc;

use crate::core::Scalar;

pub type Term = usize;
pub const TRUE: Term = 0;
pub const FALSE: Term = 1;
/// No number in a term may be larger, so that adding two cannot overflow.
const LARGEST: i128 = 1 << 120;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// An unknown truth.
    Flag(usize),
    Not(Term),
    All(Rc<[Term]>),
    /// The term has no constant part, and its factors no common divisor.
    AtMost(Term, i128),
    /// Terms that are no sums, in order, each with its factor, and a constant.
    Sum(Rc<[(Term, i128)]>, i128),
    Symbol(usize, Range),
    /// What an unknown array holds at an index.
    Cell(usize, Term, Range),
    Choice(Term, Term, Term),
    /// Converted to that integer type.
    Wrap(Term, Scalar),
    /// By a positive number, rounding down.
    Quotient(Term, i128),
    Remainder(Term, i128),
    Apply(Function, Term, Term),
}

/// On integers of any size, in two's complement. A division rounds towards zero, and gives 0 for a zero divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Product,
    Quotient,
    And,
    Or,
    Xor,
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub least: Option<i128>,
    pub most: Option<i128>,
}

impl Range {
    const ANY: Self = Self { least: None, most: None };

    pub fn new(least: i128, most: i128) -> Self {
        assert!(least <= most, "an empty range would prove anything");
        Self { least: Some(least), most: Some(most) }
    }

    pub fn of(scalar: Scalar) -> Self {
        Self::new(scalar.least(), scalar.most())
    }

    pub fn both(self) -> Option<(i128, i128)> {
        self.least.zip(self.most)
    }

    pub fn is_within(self, least: i128, most: i128) -> bool {
        self.both().is_some_and(|(low, high)| least <= low && high <= most)
    }

    fn magnitude(self) -> Option<i128> {
        self.both().map(|(least, most)| least.saturating_abs().max(most.saturating_abs()))
    }
}

pub fn gcd(mut one: i128, mut other: i128) -> i128 {
    while other != 0 {
        (one, other) = (other, one % other);
    }
    one.abs()
}

pub struct Terms {
    /// Each with its range, and one more than the number of its newest unknown.
    nodes: Vec<(Node, Range, usize)>,
    shared: HashMap<Node, Term>,
    comparisons: HashMap<Term, Term>,
    unknowns: usize,
    /// Some term is not what was asked for, so nothing may be concluded.
    pub has_overflowed: bool,
}

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term].0
    }
}

impl Node {
    pub fn operands(&self) -> Vec<Term> {
        match *self {
            Self::Flag(_) | Self::Symbol(..) => Vec::new(),
            Self::All(ref all) => all.to_vec(),
            Self::Sum(ref parts, _) => parts.iter().map(|part| part.0).collect(),
            Self::Not(only) | Self::AtMost(only, _) | Self::Cell(_, only, _) | Self::Wrap(only, _) => {
                vec![only]
            }
            Self::Quotient(only, _) | Self::Remainder(only, _) => vec![only],
            Self::Choice(test, yes, no) => vec![test, yes, no],
            Self::Apply(_, left, right) => vec![left, right],
        }
    }
}

impl Default for Terms {
    fn default() -> Self {
        let (shared, comparisons) = (HashMap::new(), HashMap::new());
        let mut terms = Self { nodes: Vec::new(), shared, comparisons, unknowns: 0, has_overflowed: false };
        terms.make(Node::All([].into()));
        terms.make(Node::Not(TRUE));
        terms
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// It holds the term's value whatever the unknowns are.
    pub fn range(&self, term: Term) -> Range {
        self.nodes[term].1
    }

    /// How many unknowns there were once the term's newest was made.
    pub fn age(&self, term: Term) -> usize {
        self.nodes[term].2
    }

    pub fn unknowns(&self) -> usize {
        self.unknowns
    }

    fn make(&mut self, node: Node) -> Term {
        if let Some(&known) = self.shared.get(&node) {
            return known;
        }
        let own = if let Node::Flag(n) | Node::Symbol(n, _) | Node::Cell(n, ..) = node { n + 1 } else { 0 };
        let age = node.operands().into_iter().map(|operand| self.age(operand)).fold(own, usize::max);
        let Range { least, most } = self.range_of(&node);
        let [least, most] = [least, most].map(|end| end.filter(|end| (-LARGEST..=LARGEST).contains(end)));
        self.nodes.push((node.clone(), Range { least, most }, age));
        self.shared.insert(node, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn range_of(&self, node: &Node) -> Range {
        match *node {
            Node::Flag(_) | Node::Not(_) | Node::All(_) | Node::AtMost(..) => Range::ANY,
            Node::Symbol(_, range) | Node::Cell(_, _, range) => range,
            Node::Wrap(_, scalar) => Range::of(scalar),
            Node::Remainder(_, by) => Range::new(0, by - 1),
            Node::Sum(ref parts, constant) => {
                let end = |is_most: bool| {
                    parts.iter().try_fold(constant, |sum, &(part, factor)| {
                        let Range { least, most } = self.range(part);
                        sum.checked_add(
                            if is_most == (factor > 0) { most } else { least }?.checked_mul(factor)?,
                        )
                    })
                };
                Range { least: end(false), most: end(true) }
            }
            Node::Choice(_, yes, no) => {
                let (yes, no) = (self.range(yes), self.range(no));
                Range {
                    least: yes.least.zip(no.least).map(|(one, other)| one.min(other)),
                    most: yes.most.zip(no.most).map(|(one, other)| one.max(other)),
                }
            }
            Node::Quotient(value, by) => {
                let Range { least, most } = self.range(value);
                Range { least: least.map(|end| end.div_euclid(by)), most: most.map(|end| end.div_euclid(by)) }
            }
            Node::Apply(function, left, right) => {
                Self::range_of_result(function, self.range(left), self.range(right)).unwrap_or(Range::ANY)
            }
        }
    }

    fn range_of_result(function: Function, left: Range, right: Range) -> Option<Range> {
        let ((a, b), (c, d)) = (left.both()?, right.both()?);
        let is_natural = a >= 0 && c >= 0;
        let power = (left.magnitude()?.max(right.magnitude()?) as u128 + 1).next_power_of_two() as i128;
        Some(match function {
            Function::Product => {
                let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
                Range::new(*corners.iter().min()?, *corners.iter().max()?)
            }
            Function::Quotient => {
                Range::new(if is_natural { 0 } else { -left.magnitude()? }, left.magnitude()?)
            }
            Function::And if is_natural => Range::new(0, b.min(d)),
            _ => Range::new(if is_natural { 0 } else { -power }, power - 1),
        })
    }

    /// A number for a new unknown.
    pub fn unknown(&mut self) -> usize {
        self.unknowns += 1;
        self.unknowns - 1
    }

    pub fn flag(&mut self) -> Term {
        let number = self.unknown();
        self.make(Node::Flag(number))
    }

    pub fn symbol(&mut self, range: Range) -> Term {
        let number = self.unknown();
        self.make(Node::Symbol(number, range))
    }

    pub fn cell(&mut self, array: usize, index: Term, range: Range) -> Term {
        self.make(Node::Cell(array, index, range))
    }

    pub fn number(&mut self, value: i128) -> Term {
        self.sum(&[], value)
    }

    pub fn constant(&self, term: Term) -> Option<i128> {
        match self[term] {
            Node::Sum(ref parts, value) if parts.is_empty() => Some(value),
            _ => None,
        }
    }

    /// Any integer as a sum.
    pub fn parts(&self, term: Term) -> (Rc<[(Term, i128)]>, i128) {
        match self[term] {
            Node::Sum(ref parts, constant) => (parts.clone(), constant),
            _ => ([(term, 1)].into(), 0),
        }
    }

    pub fn sum(&mut self, given: &[(Term, i128)], mut constant: i128) -> Term {
        let (mut all, mut fits) = (Vec::new(), true);
        let mut add = |sum: i128, one: i128, other: i128| {
            let exact = one.checked_mul(other).and_then(|product| product.checked_add(sum));
            let exact = exact.filter(|value| (-LARGEST..=LARGEST).contains(value));
            fits &= exact.is_some();
            exact.unwrap_or(0)
        };
        for &(term, factor) in given {
            let (parts, own) = self.parts(term);
            constant = add(constant, own, factor);
            for &(part, own) in parts.iter() {
                match all.binary_search_by_key(&part, |&(known, _)| known) {
                    Ok(at) => all[at] = (part, add(all[at].1, own, factor)),
                    Err(at) => all.insert(at, (part, add(0, own, factor))),
                }
            }
        }
        self.has_overflowed |= !fits;
        all.retain(|part| part.1 != 0);
        match all[..] {
            [(only, 1)] if constant == 0 => only,
            _ => self.make(Node::Sum(all.into(), constant)),
        }
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        self.sum(&[(left, 1), (right, 1)], 0)
    }

    pub fn subtract(&mut self, left: Term, right: Term) -> Term {
        self.sum(&[(left, 1), (right, -1)], 0)
    }

    pub fn plus(&mut self, term: Term, constant: i128) -> Term {
        self.sum(&[(term, 1)], constant)
    }

    pub fn times(&mut self, term: Term, factor: i128) -> Term {
        self.sum(&[(term, factor)], 0)
    }

    /// The largest number that plainly divides it, or 0 if it is 0.
    pub fn divisor(&self, term: Term) -> i128 {
        let (parts, constant) = self.parts(term);
        parts.iter().fold(constant.abs(), |so_far, part| gcd(so_far, part.1))
    }

    pub fn common_divisor(&self, term: Term, other: i128) -> i128 {
        gcd(self.divisor(term), other)
    }

    /// Multiplies out, so that `(i + 1) * w` and `i * w + w` are one term.
    pub fn product(&mut self, left: Term, right: Term) -> Term {
        let ((first, a), (second, b)) = (self.parts(left), self.parts(right));
        let is_small = |parts: &[(Term, i128)], constant: i128| {
            parts.iter().map(|part| part.1).chain([constant]).all(|factor| factor.abs() < 1 << 56)
        };
        let is_scaled = |parts: &[(Term, i128)], other: Term| {
            parts.is_empty() && self.range(other).magnitude().is_some_and(|most| most <= 1 << 32)
        };
        let is_simple = is_small(&first, a) && is_small(&second, b) && first.len() * second.len() <= 6;
        if !is_simple && !is_scaled(&first, right) && !is_scaled(&second, left) {
            return self.make(Node::Apply(Function::Product, left.min(right), left.max(right)));
        }
        let mut all = vec![(left, b)];
        all.extend(second.iter().map(|&(part, factor)| (part, factor.saturating_mul(a))));
        for (&(one, x), &(other, y)) in
            first.iter().flat_map(|one| second.iter().map(move |other| (one, other)))
        {
            all.push((self.make(Node::Apply(Function::Product, one.min(other), one.max(other))), x * y));
        }
        self.sum(&all, 0)
    }

    pub fn apply(&mut self, function: Function, left: Term, right: Term) -> Term {
        match function {
            Function::Product => self.product(left, right),
            Function::Quotient => self.make(Node::Apply(function, left, right)),
            _ => self.make(Node::Apply(function, left.min(right), left.max(right))),
        }
    }

    /// The multiples of `by` in a term, each divided by it, and the rest.
    fn split(&mut self, term: Term, by: i128) -> (Term, Term) {
        let (parts, constant) = self.parts(term);
        let (whole, rest): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.1 % by == 0);
        let whole: Vec<_> =
            whole.into_iter().map(|(part, factor): (Term, i128)| (part, factor / by)).collect();
        (self.sum(&whole, constant.div_euclid(by)), self.sum(&rest, constant.rem_euclid(by)))
    }

    pub fn quotient(&mut self, term: Term, by: i128) -> Term {
        let (whole, rest) = self.split(term, by);
        if self.range(rest).is_within(0, by - 1) {
            return whole;
        }
        let rest = self.make(Node::Quotient(rest, by));
        self.add(whole, rest)
    }

    pub fn remainder(&mut self, term: Term, by: i128) -> Term {
        let (_, rest) = self.split(term, by);
        if self.range(rest).is_within(0, by - 1) { rest } else { self.make(Node::Remainder(rest, by)) }
    }

    pub fn wrap(&mut self, term: Term, to: Scalar) -> Term {
        match (self.constant(term), &self[term]) {
            _ if self.range(term).is_within(to.least(), to.most()) => term,
            (Some(value), _) => self.number(to.wrap(value)),
            (_, &Node::Wrap(inner, from)) if from.bits() == to.bits() => self.wrap(inner, to),
            _ => self.make(Node::Wrap(term, to)),
        }
    }

    /// What the two have in common stands outside the choice.
    pub fn choice(&mut self, test: Term, yes: Term, no: Term) -> Term {
        match self[test] {
            _ if test == TRUE || yes == no => return yes,
            Node::Not(opposite) => return self.choice(opposite, no, yes),
            _ => {}
        }
        let ((first, a), (second, b)) = (self.parts(yes), self.parts(no));
        let common: Vec<_> = first.iter().copied().filter(|part| second.contains(part)).collect();
        let common = self.sum(&common, a.min(b));
        let [yes, no] = [yes, no].map(|arm| self.subtract(arm, common));
        let factor = self.common_divisor(yes, self.divisor(no)).max(1);
        let [yes, no] = [yes, no].map(|arm| self.quotient(arm, factor));
        let chosen = self.make(Node::Choice(test, yes, no));
        self.sum(&[(common, 1), (chosen, factor)], 0)
    }

    /// 1 or 0.
    pub fn bit(&mut self, truth: Term) -> Term {
        let (one, zero) = (self.number(1), self.number(0));
        self.choice(truth, one, zero)
    }

    /// That the term is at most 0, with no look into a choice.
    pub(super) fn plain_limit(&mut self, term: Term) -> Term {
        let (Range { least, most }, (parts, constant)) = (self.range(term), self.parts(term));
        if most.is_some_and(|most| most <= 0) || least.is_some_and(|least| least > 0) {
            return if least.is_some_and(|least| least > 0) { FALSE } else { TRUE };
        }
        let (divisor, sign) = (parts.iter().fold(0, |all, part| gcd(all, part.1)), parts[0].1.signum());
        let parts: Vec<_> = parts.iter().map(|&(part, factor)| (part, sign * factor / divisor)).collect();
        let (form, limit) = (self.sum(&parts, 0), (-constant).div_euclid(divisor));
        let atom = self.make(Node::AtMost(form, if sign > 0 { limit } else { -limit - 1 }));
        if sign > 0 { atom } else { self.not(atom) }
    }

    /// That the term is at most 0.
    pub fn limit(&mut self, term: Term) -> Term {
        if let Some(&known) = self.comparisons.get(&term) {
            return known;
        }
        let (plain, (parts, constant)) = (self.plain_limit(term), self.parts(term));
        let truth = match parts[..] {
            [(only, factor)]
                if plain > FALSE
                    && let Node::Choice(test, yes, no) = self[only] =>
            {
                let [yes, no] = [yes, no].map(|arm| {
                    let arm = self.sum(&[(arm, factor)], constant);
                    self.limit(arm)
                });
                self.either(test, yes, no)
            }
            _ => plain,
        };
        self.comparisons.insert(term, truth);
        truth
    }

    pub fn at_most(&mut self, left: Term, right: Term) -> Term {
        let excess = self.subtract(left, right);
        self.limit(excess)
    }

    pub fn less(&mut self, left: Term, right: Term) -> Term {
        let opposite = self.at_most(right, left);
        self.not(opposite)
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        let both = [self.at_most(left, right), self.at_most(right, left)];
        self.all(&both)
    }

    pub fn between(&mut self, least: i128, term: Term, most: i128) -> Term {
        let both = [self.sum(&[(term, -1)], least), self.plus(term, -most)].map(|excess| self.limit(excess));
        self.all(&both)
    }

    pub fn is(&mut self, term: Term, value: i128) -> Term {
        self.between(value, term, value)
    }

    pub fn not(&mut self, truth: Term) -> Term {
        if let Node::Not(inner) = self[truth] { inner } else { self.make(Node::Not(truth)) }
    }

    pub fn all(&mut self, truths: &[Term]) -> Term {
        let mut all: Vec<Term> = truths.iter().copied().filter(|&one| one != TRUE).collect();
        all.sort_unstable();
        all.dedup();
        let clashes = |&one: &Term| {
            one == FALSE || matches!(self[one], Node::Not(it) if all.binary_search(&it).is_ok())
        };
        match all[..] {
            _ if all.iter().any(clashes) => FALSE,
            [only] => only,
            _ => self.make(Node::All(all.into())),
        }
    }

    pub fn any(&mut self, truths: &[Term]) -> Term {
        let opposites: Vec<Term> = truths.iter().map(|&one| self.not(one)).collect();
        let none = self.all(&opposites);
        self.not(none)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let opposite = self.not(premise);
        self.any(&[opposite, conclusion])
    }

    /// A choice between truths.
    pub fn either(&mut self, test: Term, yes: Term, no: Term) -> Term {
        if yes == no {
            return yes;
        }
        let both = [self.implies(test, yes), self.any(&[test, no])];
        self.all(&both)
    }

    /// `done` starts with what each of some terms becomes. None of those has an age below `oldest`.
    pub fn replace(&mut self, term: Term, oldest: usize, done: &mut HashMap<Term, Term>) -> Term {
        if self.age(term) < oldest {
            return term;
        }
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let node = self[term].clone();
        let new: Vec<Term> = node.operands().into_iter().map(|one| self.replace(one, oldest, done)).collect();
        let result = match node {
            Node::Flag(_) | Node::Symbol(..) => term,
            Node::Not(_) => self.not(new[0]),
            Node::All(_) => self.all(&new),
            Node::AtMost(_, most) => {
                let excess = self.plus(new[0], -most);
                self.limit(excess)
            }
            Node::Sum(parts, constant) => {
                let parts: Vec<_> = new.into_iter().zip(parts.iter().map(|part| part.1)).collect();
                self.sum(&parts, constant)
            }
            Node::Cell(array, _, range) => self.cell(array, new[0], range),
            Node::Choice(..) => self.choice(new[0], new[1], new[2]),
            Node::Wrap(_, to) => self.wrap(new[0], to),
            Node::Quotient(_, by) => self.quotient(new[0], by),
            Node::Remainder(_, by) => self.remainder(new[0], by),
            Node::Apply(function, ..) => self.apply(function, new[0], new[1]),
        };
        done.insert(term, result);
        result
    }
}
