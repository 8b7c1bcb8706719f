//! What the solver knows of the terms that are not linear. Each axiom is true whatever the unknowns are.

use super::{Function, Node, TRUE, Term, Terms};

impl Terms {
    /// `equal` would look into a choice, and so say nothing of the choice itself.
    fn plainly_equal(&mut self, left: Term, right: Term) -> Term {
        let both = [self.subtract(left, right), self.subtract(right, left)].map(|it| self.plain_limit(it));
        self.all(&both)
    }

    fn at_least(&mut self, term: Term, least: i128) -> Term {
        let lack = self.sum(&[(term, -1)], least);
        self.limit(lack)
    }

    /// If all the premises hold, each of the terms is at most the next.
    fn ordered_if(&mut self, premises: &[Term], chain: &[Term]) -> Term {
        let links: Vec<Term> = chain.windows(2).map(|pair| self.at_most(pair[0], pair[1])).collect();
        let (premise, conclusion) = (self.all(premises), self.all(&links));
        self.implies(premise, conclusion)
    }

    pub(super) fn axiom(&mut self, term: Term) -> Term {
        let all = match self[term] {
            Node::Choice(test, yes, no) => {
                let [yes, no] = [yes, no].map(|arm| self.plainly_equal(term, arm));
                vec![self.either(test, yes, no)]
            }
            // Nothing is said of a value that wraps more than once.
            Node::Wrap(value, to) => {
                let exact = |turns: i128| {
                    let moved = self.plus(value, turns << to.bits());
                    let fits = self.between(to.least(), moved, to.most());
                    self.ordered_if(&[fits], &[moved, term, moved])
                };
                [0, -1, 1].map(exact).into()
            }
            Node::Quotient(value, by) => {
                let rest = self.sum(&[(value, 1), (term, -by)], 0);
                vec![self.between(0, rest, by - 1)]
            }
            Node::Remainder(value, by) => {
                let quotient = self.quotient(value, by);
                let rest = self.sum(&[(value, 1), (quotient, -by)], 0);
                vec![self.plainly_equal(term, rest)]
            }
            Node::Apply(function, left, right) => self.axioms_of_result(term, function, left, right),
            _ => Vec::new(),
        };
        self.all(&all)
    }

    fn axioms_of_result(&mut self, result: Term, function: Function, left: Term, right: Term) -> Vec<Term> {
        let (zero, total) = (self.number(0), self.add(left, right));
        let natural = [left, right].map(|operand| self.at_least(operand, 0));
        let positive = [left, right].map(|operand| self.at_least(operand, 1));
        match function {
            Function::Product => {
                let mut all = Vec::new();
                for (side, (one, other)) in [(left, right), (right, left)].into_iter().enumerate() {
                    let is_zero = self.is(one, 0);
                    all.push(self.ordered_if(&[is_zero], &[zero, result, zero]));
                    all.push(self.ordered_if(&[positive[side], natural[1 - side]], &[other, result]));
                    let small = [1, (1 << 8) - 1, (1 << 15) - 1, 46340, (1 << 16) - 1, (1 << 32) - 1];
                    for most in small {
                        if self.range(other).is_within(-1 << 64, 1 << 64) && self.constant(other).is_none() {
                            let (is_small, limit) = (self.between(0, one, most), self.times(other, most));
                            all.push(self.ordered_if(&[is_small, natural[1 - side]], &[result, limit]));
                        }
                    }
                }
                all
            }
            Function::Quotient => {
                let product = self.product(result, right);
                let (rest, last) = (self.subtract(left, product), self.plus(right, -1));
                let (is_less, premises) = (self.less(left, right), [natural[0], positive[1]]);
                let (negative, lowest) = (self.not(natural[0]), self.times(last, -1));
                vec![
                    self.ordered_if(&premises, &[zero, result, left]),
                    self.ordered_if(&premises, &[zero, rest, last]),
                    self.ordered_if(&[natural[0], is_less], &[result, zero]),
                    self.ordered_if(&[negative, positive[1]], &[left, result, zero]),
                    self.ordered_if(&[negative, positive[1]], &[lowest, rest, zero]),
                ]
            }
            Function::And => vec![
                self.ordered_if(&natural[..1], &[zero, result, left]),
                self.ordered_if(&natural[1..], &[zero, result, right]),
            ],
            Function::Or => vec![
                self.ordered_if(&natural, &[left, result, total]),
                self.ordered_if(&natural, &[right, result]),
            ],
            Function::Xor => vec![self.ordered_if(&natural, &[zero, result, total])],
        }
    }

    /// What relates two terms: cells of one array, or products that share a factor.
    pub(super) fn joint_axiom(&mut self, one: Term, other: Term) -> Term {
        match (self[one].clone(), self[other].clone()) {
            (Node::Cell(array, index, range), Node::Cell(second, at, its))
                if (array, range) == (second, its) =>
            {
                let is_same = self.equal(index, at);
                self.ordered_if(&[is_same], &[one, other, one])
            }
            (Node::Apply(Function::Product, a, b), Node::Apply(Function::Product, c, d)) => {
                let mut all = Vec::new();
                for (shared, x, same, y) in [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)] {
                    if shared == same {
                        let (natural, is_same) = (self.at_least(shared, 0), self.equal(x, y));
                        all.push(self.ordered_if(&[is_same], &[one, other, one]));
                        for (low, x, high, y) in [(one, x, other, y), (other, y, one, x)] {
                            let (is_less, next) = (self.less(x, y), self.add(low, shared));
                            all.push(self.ordered_if(&[natural, is_less], &[next, high]));
                        }
                    }
                }
                self.all(&all)
            }
            _ => TRUE,
        }
    }
}
