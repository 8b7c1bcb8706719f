//! Finds the local numbers that a function may read before it gives them a value.
//!
//! It follows structured control flow and trusts the rest, so it finds the plain cases only.

use std::collections::{BTreeMap, BTreeSet};

use super::translation::Function;
use super::typed::{Expr, ExprKind, Node, Stmt, StmtKind, Storage, Typed, VariableId};
use super::types::{Qualifier, Type};

const DEEPEST_STATEMENT: usize = 100;

#[derive(Clone, Debug)]
pub struct Unassigned<'a> {
    pub name: &'a str,
    /// The type, or the type of an element. It is a number's.
    pub of_type: &'a Type,
    pub is_array: bool,
    /// Where its declaration ends.
    pub after: usize,
}

pub fn read_before_assigned(function: Function<'_>) -> Vec<Unassigned<'_>> {
    let mut flow = Flow { typed: &function.home.typed, locals: BTreeMap::new(), read: BTreeSet::new() };
    flow.statement(&function.definition.body, &mut Open::new(), 0);
    flow.read.iter().map(|variable| flow.locals[variable].clone()).collect()
}

/// The locals that may still have no value.
type Open = BTreeSet<VariableId>;

struct Flow<'a> {
    typed: &'a Typed,
    locals: BTreeMap<VariableId, Unassigned<'a>>,
    read: Open,
}

impl Flow<'_> {
    fn statement(&mut self, statement: &Stmt, open: &mut Open, depth: usize) {
        let parts = |flow: &mut Self, open: &mut Open| {
            for part in Node::Stmt(statement).parts() {
                match part {
                    Node::Stmt(inner) => flow.statement(inner, open, depth + 1),
                    Node::Expr(expr) => flow.expression(expr, open, depth),
                }
            }
        };
        match &statement.kind {
            _ if depth > DEEPEST_STATEMENT => open.clear(),
            StmtKind::Block(body) => {
                // Nothing can be put after the first clause of a `for`.
                let is_for = body.last().is_some_and(|last| last.range == statement.range);
                for inner in body {
                    self.statement(inner, open, depth + usize::from(!is_for));
                    if let (StmtKind::Declare { variable, value: None, .. }, false) = (&inner.kind, is_for) {
                        self.declare(*variable, inner.range.end, open);
                    }
                }
                open.retain(|variable| self.locals[variable].after <= statement.range.start);
            }
            StmtKind::If(test, yes, no) => {
                self.expression(test, open, depth);
                let mut otherwise = open.clone();
                self.statement(yes, open, depth + 1);
                no.iter().for_each(|no| self.statement(no, &mut otherwise, depth + 1));
                // One store does not fill an array, but it is taken as a sign that the code does.
                let (either, both): (Open, Open) = (&*open | &otherwise, &*open & &otherwise);
                *open = either;
                open.retain(|variable| !self.locals[variable].is_array || both.contains(variable));
            }
            StmtKind::Loop { test, step, body, tests_first: true } => {
                let arrays: Open =
                    open.iter().copied().filter(|variable| self.locals[variable].is_array).collect();
                test.iter().for_each(|test| self.expression(test, open, depth));
                self.statement(body, open, depth + 1);
                step.iter().for_each(|step| self.expression(step, open, depth));
                // A loop that counts nothing is not one that fills an array.
                if step.is_none() && test.as_ref().is_some_and(|test| test.constant().is_some()) {
                    open.extend(arrays);
                }
            }
            StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => {
                parts(self, open);
                open.clear();
            }
            StmtKind::Unread(..) => open.clear(),
            _ => parts(self, open),
        }
    }

    fn declare(&mut self, id: VariableId, after: usize, open: &mut Open) {
        let (variable, whole) = (&self.typed[id], &self.typed[self.typed[id].of_type]);
        let (of_type, is_array) = match whole.bare() {
            Type::Array(element, _) => (&**element, true),
            _ => (whole, false),
        };
        // A draw cannot reach every value of a wider number, or of an enum.
        let is_drawn =
            of_type.number().is_some_and(|number| number.bytes <= 8 && number.enumerators.is_empty());
        let is_qualified =
            [Qualifier::Const, Qualifier::Volatile, Qualifier::Atomic].iter().any(|&it| whole.is(it));
        if is_drawn && !is_qualified && variable.storage == Storage::Automatic {
            open.insert(id);
            self.locals.insert(id, Unassigned { name: &variable.name, of_type, is_array, after });
        }
    }

    fn expression(&mut self, root: &Expr, open: &mut Open, depth: usize) {
        if open.is_empty() {
            return;
        }
        let (mut pending, mut assigned) = (vec![root], Open::new());
        while let Some(expr) = pending.pop() {
            let mut parts = Node::Expr(expr).parts();
            let (place, is_read) = match &expr.kind {
                ExprKind::Load(place)
                | ExprKind::Step { place, .. }
                | ExprKind::Assign(Some(_), place, _) => (place, true),
                ExprKind::Assign(None, place, _) | ExprKind::Address(place) | ExprKind::Decay(place) => {
                    (place, false)
                }
                ExprKind::Block(body) => {
                    body.iter().for_each(|inner| self.statement(inner, open, depth + 1));
                    continue;
                }
                _ => {
                    pending.extend(parts.into_iter().rev().filter_map(Node::expr));
                    continue;
                }
            };
            if let Some((variable, index)) = variable_in(place) {
                parts.splice(..1, index.map(Node::Expr));
                if !is_read {
                    assigned.insert(variable);
                } else if open.contains(&variable) && !assigned.contains(&variable) {
                    self.read.insert(variable);
                }
            }
            pending.extend(parts.into_iter().rev().filter_map(Node::expr));
        }
        open.retain(|variable| !assigned.contains(variable));
    }
}

/// The variable that a place is, or of which it is an element, with the index.
fn variable_in(place: &Expr) -> Option<(VariableId, Option<&Expr>)> {
    match &place.kind {
        ExprKind::Variable(id) => Some((*id, None)),
        ExprKind::Index(pointer, index) => match &pointer.kind {
            ExprKind::Decay(array) if matches!(array.kind, ExprKind::Variable(_)) => {
                Some((variable_in(array)?.0, Some(index)))
            }
            _ => None,
        },
        _ => None,
    }
}
