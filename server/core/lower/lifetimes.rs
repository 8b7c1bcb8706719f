//! Spells out where each local's life starts and ends, once a function's labels and addresses are all known.

use std::collections::{HashMap, HashSet};

use crate::core::{Core, FunctionId, Gap, Label, Place, Position, Stmt, Var, Variable, statements};

/// The variables of each scope around a statement, outermost first.
type Scopes = Vec<Vec<Var>>;

struct Pass<'a> {
    core: &'a Core,
    /// `None` for a label that stands twice, as with `__label__`.
    labels: HashMap<Label, Option<(Scopes, Option<Position>)>>,
    used: HashSet<Label>,
    around: Scopes,
}

pub fn make_explicit(core: &mut Core, function: FunctionId) {
    let mut body = std::mem::take(&mut core.functions[function].body);
    // A parameter has no scope, so one whose address is taken is copied to a variable that has.
    for position in 0..core.functions[function].parameters.len() {
        let var = core.functions[function].parameters[position];
        if core.variables[var].is_addressed {
            let (passed, of) = (core.variables.len(), core.variables[var].of.clone());
            core.variables.push(Variable {
                name: String::new(),
                is_addressed: false,
                ..core.variables[var].clone()
            });
            core.functions[function].parameters[position] = passed;
            body.insert(0, Stmt::Store(Place::variable(var, of.clone()), Place::variable(passed, of).load()));
            body = vec![Stmt::Scope(vec![var], body)];
        }
    }
    let used = statements(&body)
        .filter_map(|one| if let Stmt::Goto(label) = one { Some(*label) } else { None })
        .collect();
    let mut pass = Pass { core, labels: HashMap::new(), used, around: Vec::new() };
    pass.find_labels(&body);
    let mut result = Vec::new();
    pass.rewrite(body, &mut result);
    core.functions[function].body = result;
}

impl Pass<'_> {
    fn find_labels(&mut self, code: &[Stmt]) {
        for statement in code {
            match statement {
                Stmt::Label(label, at) => {
                    self.labels
                        .entry(*label)
                        .and_modify(|known| *known = None)
                        .or_insert(Some((self.around.clone(), *at)));
                }
                Stmt::Scope(variables, body) => {
                    self.around.push(variables.clone());
                    self.find_labels(body);
                    self.around.pop();
                }
                other => other.bodies().into_iter().for_each(|body| self.find_labels(body)),
            }
        }
    }

    /// Whether each entry to its scope must make a new object. Any other variable need only forget its value.
    fn is_object(&self, var: Var) -> bool {
        self.core.variables[var].is_addressed || self.core.bytes_of(&self.core.variables[var].of).is_none()
    }

    fn expire(&self, scopes: &[Vec<Var>], out: &mut Vec<Stmt>) {
        out.extend(
            scopes
                .iter()
                .flatten()
                .filter(|&&var| self.core.variables[var].is_addressed)
                .map(|&var| Stmt::Expire(var)),
        );
    }

    fn rewrite(&mut self, code: Vec<Stmt>, out: &mut Vec<Stmt>) {
        for statement in code {
            match statement {
                Stmt::Scope(variables, body) => {
                    // A jump can skip a declaration.
                    let skips = statements(&body)
                        .any(|one| matches!(one, Stmt::Label(label, _) if self.used.contains(label)));
                    let (objects, plain): (Vec<Var>, Vec<Var>) =
                        variables.iter().partition(|&&var| self.is_object(var));
                    out.extend(plain.into_iter().filter(|_| skips).map(Stmt::Forget));
                    self.around.push(variables);
                    let mut inner = Vec::new();
                    self.rewrite(body, &mut inner);
                    self.around.pop();
                    self.expire(std::slice::from_ref(&objects), &mut inner);
                    if objects.is_empty() { out.extend(inner) } else { out.push(Stmt::Scope(objects, inner)) }
                }
                Stmt::Goto(label) => self.jump(label, out),
                Stmt::Label(label, _) if !self.used.contains(&label) || self.labels[&label].is_none() => {}
                Stmt::Protect(var) if !self.core.variables[var].is_addressed => {}
                mut other => {
                    for body in other.bodies_mut() {
                        self.rewrite(std::mem::take(body), body);
                    }
                    out.push(other);
                }
            }
        }
    }

    fn jump(&self, label: Label, out: &mut Vec<Stmt>) {
        let fail = |what: &str, at: Option<Position>| {
            Stmt::Fail(Gap::construct(what).into(), at.unwrap_or_default())
        };
        let Some(Some((target, at))) = self.labels.get(&label) else {
            return out.push(fail("a jump to this label", None));
        };
        let shared = self.around.iter().zip(target).take_while(|(from, to)| from == to).count();
        let entered = target[shared..].iter().flatten().copied();
        if entered.clone().any(|var| self.is_object(var)) {
            return out.push(fail("a jump into a block that has a variable whose address is taken", *at));
        }
        self.expire(&self.around[shared..], out);
        out.extend(entered.map(Stmt::Forget).chain([Stmt::Goto(label)]));
    }
}
