//! Narrows a core to one question: which contents of an input, of a given shape, reach one statement?

use std::collections::HashMap;

use super::{Core, Expr, Mutability, Op, Place, Position, Scalar, Stmt, Type, Variable};

/// For some sites, the values that each draws, in order. After them it draws zeros.
pub type Pinned = HashMap<u32, Vec<u64>>;

impl Core {
    /// Leaves the failure at `goal` as the only one. Pinned sizes make the loops over them constant.
    pub fn aim(&mut self, goal: Position, pinned: &Pinned) {
        let of = Type::Scalar(Scalar::INT);
        let mut values = HashMap::new();
        for (&site, drawn) in pinned {
            let count = Place::variable(self.variables.len(), of.clone());
            self.variables.push(Variable {
                name: String::new(),
                of: of.clone(),
                owner: None,
                table: Vec::new(),
                is_addressed: false,
                may_be_unset: false,
                mutability: Mutability::Writable,
            });
            let number = |value: u64| Expr::number(Scalar::unsigned(32), value.into());
            let next = drawn.iter().enumerate().rev().fold(number(0), |later, (turn, &value)| {
                count.load().with(Op::Eq, turn as i128).choose(&number(value), &later)
            });
            values.insert(i128::from(site), (count, next));
        }
        self.functions.iter_mut().for_each(|function| narrow(&mut function.body, goal, &values));
    }
}

/// `values` has, for each pinned site, the count of its draws and its next value.
fn narrow(code: &mut Vec<Stmt>, goal: Position, values: &HashMap<i128, (Place, Expr)>) {
    for mut statement in std::mem::take(code) {
        statement.bodies_mut().into_iter().for_each(|body| narrow(body, goal, values));
        match statement {
            Stmt::Check(..) => {}
            Stmt::Fail(_, at) if at != goal => code.push(Stmt::End),
            Stmt::Draw { into, kind, site, most: Some(most) } => {
                let Some((count, next)) = site.constant().and_then(|site| values.get(&site)) else {
                    code.push(Stmt::Draw { into, kind, site, most: Some(most) });
                    continue;
                };
                let place = Place::variable(into, next.of().clone());
                code.extend([
                    Stmt::Draw { into, kind, site, most: None },
                    Stmt::Assume(place.load().binary(Op::Eq, next)),
                    // CBMC propagates a constant from an assignment, and not from an assumption.
                    Stmt::Store(place, next.clone()),
                    Stmt::Store(count.clone(), count.load().with(Op::Add, 1)),
                ]);
            }
            other => code.push(other),
        }
    }
}
