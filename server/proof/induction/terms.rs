//! Values as terms over unknowns. Equal terms are shared, and operands come before their users.

use std::collections::HashMap;

use crate::core::{Op, Scalar};

pub type Term = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// As an array, it has that value in every cell.
    Constant(i128),
    /// Any number, or any array. It holds an index into [`Terms::names`].
    Unknown(usize),
    Ghost(usize),
    Not,
    Cast,
    Binary(Op),
    Choice,
    /// An unknown array, then the indices.
    Read,
    /// An array, the value, then the indices.
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub shape: Shape,
    pub scalar: Scalar,
    pub operands: Vec<Term>,
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    has_ghost: Vec<bool>,
    shared: HashMap<Node, Term>,
    reads: HashMap<(Term, Vec<Term>), Term>,
    pub names: Vec<String>,
}

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term]
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    fn make(&mut self, shape: Shape, scalar: Scalar, operands: Vec<Term>) -> Term {
        *self.shared.entry(Node { shape, scalar, operands }).or_insert_with_key(|node| {
            let has_ghost = node.operands.iter().any(|&operand| self.has_ghost[operand]);
            self.has_ghost.push(has_ghost || matches!(shape, Shape::Ghost(_)));
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub fn constant(&mut self, scalar: Scalar, value: i128) -> Term {
        self.make(Shape::Constant(value), scalar, Vec::new())
    }

    pub fn unknown(&mut self, scalar: Scalar, name: &str) -> Term {
        self.names.push(name.to_owned());
        self.make(Shape::Unknown(self.names.len() - 1), scalar, Vec::new())
    }

    pub fn ghost(&mut self, scalar: Scalar, number: usize) -> Term {
        self.make(Shape::Ghost(number), scalar, Vec::new())
    }

    pub fn has_ghost(&self, term: Term) -> bool {
        self.has_ghost[term]
    }

    /// Floating-point values are left to CBMC.
    pub fn integer(&self, term: Term) -> Option<i128> {
        match self[term].shape {
            Shape::Constant(value) if !self[term].scalar.is_float() => Some(value),
            _ => None,
        }
    }

    pub fn not(&mut self, term: Term) -> Term {
        match self[term].shape {
            Shape::Constant(value) => self.constant(Scalar::Bool, 1 - value),
            Shape::Not => self[term].operands[0],
            _ => self.make(Shape::Not, Scalar::Bool, vec![term]),
        }
    }

    pub fn cast(&mut self, term: Term, to: Scalar) -> Term {
        let Node { shape, scalar, ref operands } = self[term];
        match self.integer(term) {
            _ if scalar == to => term,
            Some(value) if !to.is_float() => self.constant(to, to.wrap(value)),
            _ if shape == Shape::Cast && scalar.holds(self[operands[0]].scalar) => self.cast(operands[0], to),
            _ => self.make(Shape::Cast, to, vec![term]),
        }
    }

    pub fn binary(&mut self, op: Op, left: Term, right: Term) -> Term {
        let scalar = self[left].scalar;
        if scalar.is_float() {
            return self.make(Shape::Binary(op), op.result(scalar), vec![left, right]);
        }
        let (first, second) = (self.integer(left), self.integer(right));
        if let Some(value) = first.zip(second).and_then(|(first, second)| op.apply(scalar, first, second)) {
            return self.constant(op.result(scalar), value);
        }
        let is_logical = scalar == Scalar::Bool;
        match (op, first, second) {
            (Op::Le, ..) => {
                let greater = self.binary(Op::Lt, right, left);
                self.not(greater)
            }
            (Op::Eq | Op::Lt, ..) if left == right => self.constant(Scalar::Bool, (op == Op::Eq).into()),
            (Op::Add | Op::Sub | Op::Or, _, Some(0)) | (Op::And, Some(0), _) => left,
            (Op::Add | Op::Or, Some(0), _) | (Op::And, _, Some(0)) => right,
            (Op::And, _, Some(1)) | (Op::Or, Some(1), _) if is_logical => left,
            (Op::And, Some(1), _) | (Op::Or, _, Some(1)) if is_logical => right,
            (Op::And | Op::Or, ..) if is_logical && self.not(left) == right => {
                self.constant(Scalar::Bool, (op == Op::Or).into())
            }
            (Op::Eq, ..) => {
                self.make(Shape::Binary(op), Scalar::Bool, vec![left.min(right), left.max(right)])
            }
            _ => self.make(Shape::Binary(op), op.result(scalar), vec![left, right]),
        }
    }

    pub fn all(&mut self, conditions: &[Term]) -> Term {
        let always = self.constant(Scalar::Bool, 1);
        conditions.iter().fold(always, |so_far, &next| self.binary(Op::And, so_far, next))
    }

    pub fn choice(&mut self, test: Term, yes: Term, no: Term) -> Term {
        match self.integer(test) {
            Some(0) => no,
            None if yes != no => self.make(Shape::Choice, self[yes].scalar, vec![test, yes, no]),
            _ => yes,
        }
    }

    pub fn write(&mut self, array: Term, indices: &[Term], value: Term) -> Term {
        self.make(Shape::Write, self[array].scalar, [&[array, value], indices].concat())
    }

    /// Looks through the writes, so that only unknown arrays are ever read.
    pub fn read(&mut self, array: Term, indices: &[Term]) -> Term {
        if let Some(&known) = self.reads.get(&(array, indices.to_vec())) {
            return known;
        }
        let Node { shape, scalar, operands } = self[array].clone();
        let value = match shape {
            Shape::Constant(_) => array,
            Shape::Choice => {
                let (yes, no) = (self.read(operands[1], indices), self.read(operands[2], indices));
                self.choice(operands[0], yes, no)
            }
            Shape::Write => {
                let equal: Vec<Term> = operands[2..]
                    .iter()
                    .zip(indices)
                    .map(|(&at, &index)| self.binary(Op::Eq, at, index))
                    .collect();
                let (is_hit, older) = (self.all(&equal), self.read(operands[0], indices));
                self.choice(is_hit, operands[1], older)
            }
            _ => self.make(Shape::Read, scalar, [&[array], indices].concat()),
        };
        self.reads.insert((array, indices.to_vec()), value);
        value
    }

    /// `done` starts with a term for some of the ghosts.
    pub fn instantiate(&mut self, term: Term, done: &mut HashMap<Term, Term>) -> Term {
        if !self.has_ghost(term) {
            return term;
        }
        if let Some(&known) = done.get(&term) {
            return known;
        }
        let Node { shape, scalar, operands } = self[term].clone();
        let operands: Vec<Term> =
            operands.into_iter().map(|operand| self.instantiate(operand, done)).collect();
        let result = match shape {
            Shape::Binary(op) => self.binary(op, operands[0], operands[1]),
            Shape::Not => self.not(operands[0]),
            Shape::Cast => self.cast(operands[0], scalar),
            Shape::Choice => self.choice(operands[0], operands[1], operands[2]),
            _ => self.make(shape, scalar, operands),
        };
        done.insert(term, result);
        result
    }

    /// Marks all that `root` is made of, and returns what was not marked before.
    pub fn mark(&self, root: Term, marked: &mut Vec<bool>) -> Vec<Term> {
        marked.resize(self.count(), false);
        let (mut pending, mut found) = (vec![root], Vec::new());
        while let Some(term) = pending.pop() {
            if !std::mem::replace(&mut marked[term], true) {
                found.push(term);
                pending.extend(&self[term].operands);
            }
        }
        found
    }

    /// The conditions that `term` is the conjunction of.
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        let (mut pending, mut found) = (vec![term], Vec::new());
        let mut seen = std::collections::HashSet::new();
        while let Some(term) = pending.pop() {
            match self[term].shape {
                _ if !seen.insert(term) => {}
                Shape::Binary(Op::And) => pending.extend(self[term].operands.iter().rev()),
                _ => found.push(term),
            }
        }
        found
    }
}
