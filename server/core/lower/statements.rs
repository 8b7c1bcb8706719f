//! Statements, scopes and jumps.

use std::collections::HashMap;

use super::{Lowered, Lowering};
use crate::core::{Expr, Fault, Gap, Label, Op, Position, Purpose, Stmt, Var};
use crate::source::typed::{self, StmtKind};

/// The lowest and the highest value, if it is not `default`, and the label.
type Case = (Option<(i128, i128)>, Label);

/// Where the current function's jumps lead.
#[derive(Default)]
pub(super) struct Jumps {
    named: HashMap<String, Label>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    cases: Vec<Case>,
    pub return_to: Option<Label>,
    pub result: Option<Var>,
    /// The function has a `goto`, or this is the body of a `switch`.
    pub may_skip_declarations: bool,
}

impl Lowering<'_> {
    /// What `work` declares, and each compound literal in it, lives until it ends.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.frame.scope);
        let (result, code) = self.aside(work);
        let variables = std::mem::replace(&mut self.frame.scope, outer);
        match variables.is_empty() {
            true => self.frame.code.extend(code),
            false => self.emit(Stmt::Scope(variables, code)),
        }
        result
    }

    /// Lowers the statements of a block, and `last` while their variables are still there.
    pub(super) fn statements<T>(&mut self, all: &[typed::Stmt], last: impl FnOnce(&mut Self) -> T) -> T {
        // An array of variable length lives only from its declaration on.
        let mut late = Vec::new();
        for statement in all {
            let start = Position { source: self.frame.source, byte: statement.range.start };
            if self.rules.purpose == Purpose::Reaching(start) {
                self.emit(Stmt::Fail(Fault::Assertion.into(), start));
            }
            let declared =
                self.nested(statement.range.start, |this| this.statement_kind(statement)).flatten();
            late.extend(declared.map(|var| (var, self.frame.code.len())));
        }
        let result = last(self);
        for (var, start) in late.into_iter().rev() {
            let code = self.frame.code.split_off(start);
            self.emit(Stmt::Scope(vec![var], code));
        }
        result
    }

    /// A statement that is a block of its own, with or without braces.
    pub(super) fn statement(&mut self, statement: &typed::Stmt) {
        self.scoped(|this| this.statements(std::slice::from_ref(statement), |_| ()));
    }

    /// Returns the array of variable length that it declares.
    fn statement_kind(&mut self, statement: &typed::Stmt) -> Lowered<Option<Var>> {
        match &statement.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discard(expr),
            StmtKind::Declare { variable, lengths, value } => {
                return self.declare(*variable, lengths, value.as_ref());
            }
            StmtKind::Block(body) => self.scoped(|this| this.statements(body, |_| ())),
            StmtKind::If(test, yes, no) => self.scoped(|this| this.if_statement(test, yes, no.as_deref())),
            StmtKind::Loop { test, step, body, tests_first } => {
                self.scoped(|this| this.repeat(test.as_ref(), step.as_ref(), body, *tests_first))
            }
            StmtKind::Switch(value, body) => self.scoped(|this| this.switch(value, body))?,
            StmtKind::Case(values, body) => {
                let label = self.new_label();
                self.frame.jumps.cases.push((*values, label));
                self.emit(Stmt::Label(label, None));
                self.statements(std::slice::from_ref(body), |_| ());
            }
            StmtKind::Label(name, body) => {
                let label = self.named_label(name);
                self.emit(Stmt::Label(label, Some(self.here())));
                self.statements(std::slice::from_ref(body), |_| ());
            }
            StmtKind::Goto(name) => {
                let label = self.named_label(name);
                self.emit(Stmt::Goto(label));
            }
            StmtKind::Break => self.jump(self.frame.jumps.break_to)?,
            StmtKind::Continue => self.jump(self.frame.jumps.continue_to)?,
            StmtKind::Return(value) => {
                match (value, self.frame.jumps.result) {
                    (Some(value), Some(result)) => {
                        let place = self.whole(result);
                        let value = self.operand(value).and_then(|value| self.convert(value, place.of()))?;
                        self.emit(Stmt::Store(place, value));
                    }
                    (Some(value), None) => self.discard(value),
                    (None, _) => self.return_nothing(),
                }
                self.jump(self.frame.jumps.return_to)?;
            }
            StmtKind::Unread(what, _) => return Err(Gap::construct(what)),
        }
        Ok(None)
    }

    /// The caller would take an unset `_Bool` for 0 or 1.
    pub(super) fn return_nothing(&mut self) {
        let has_truth = self.frame.jumps.result.is_some_and(|var| self.core.variables[var].of.holds_bool());
        self.check(Expr::truth(!has_truth), Gap::BadBool);
    }

    fn named_label(&mut self, name: &str) -> Label {
        let fresh = self.new_label();
        *self.frame.jumps.named.entry(name.to_owned()).or_insert(fresh)
    }

    fn jump(&mut self, to: Option<Label>) -> Lowered<()> {
        self.emit(Stmt::Goto(to.ok_or_else(|| Gap::construct("this jump"))?));
        Ok(())
    }

    fn if_statement(&mut self, test: &typed::Expr, yes: &typed::Stmt, no: Option<&typed::Stmt>) {
        let arms = [Some(yes), no].into_iter().flatten();
        let calls: Vec<_> = arms
            .filter_map(|arm| if let StmtKind::Expr(expr) = &arm.kind { Some(expr) } else { None })
            .collect();
        let test = self.test_of(test, &calls);
        let [((), yes), ((), no)] =
            [Some(yes), no].map(|arm| self.aside(|this| arm.into_iter().for_each(|arm| this.statement(arm))));
        self.emit(Stmt::If(test, yes, no));
    }

    fn repeat(
        &mut self,
        test: Option<&typed::Expr>,
        step: Option<&typed::Expr>,
        body: &typed::Stmt,
        tests_first: bool,
    ) {
        let (next, end) = (self.new_label(), self.new_label());
        // A jump in a statement expression there belongs to this loop for clang, and to the outer one for gcc.
        let outer = (self.frame.jumps.break_to.take(), self.frame.jumps.continue_to.take());
        let leave = |this: &mut Self| {
            let fails = test.map_or(Expr::truth(false), |test| this.condition(test).negated());
            if fails.constant() != Some(0) {
                this.emit(Stmt::If(fails.clone(), vec![Stmt::Goto(end)], Vec::new()));
            }
            fails.constant() == Some(1)
        };
        let (runs_once, code) = self.aside(|this| {
            tests_first.then(|| leave(this));
            (this.frame.jumps.break_to, this.frame.jumps.continue_to) = (Some(end), Some(next));
            this.statement(body);
            (this.frame.jumps.break_to, this.frame.jumps.continue_to) = (None, None);
            this.emit(Stmt::Label(next, None));
            step.into_iter().for_each(|step| this.discard(step));
            !tests_first && leave(this)
        });
        (self.frame.jumps.break_to, self.frame.jumps.continue_to) = outer;
        match runs_once {
            true => self.frame.code.extend(code),
            false => self.emit(Stmt::Loop(code, self.here())),
        }
        self.emit(Stmt::Label(end, None));
    }

    fn switch(&mut self, value: &typed::Expr, body: &typed::Stmt) -> Lowered<()> {
        let (value, end) = (self.number(value)?, self.new_label());
        let value = value.cast(value.scalar().promoted());
        let outer = (self.frame.jumps.break_to.replace(end), std::mem::take(&mut self.frame.jumps.cases));
        let skipped_before = std::mem::replace(&mut self.frame.jumps.may_skip_declarations, true);
        // The jumps stand inside the body's own scope, so that they enter none.
        self.scoped(|this| {
            let statements =
                if let StmtKind::Block(all) = &body.kind { all } else { std::slice::from_ref(body) };
            let ((), code) = this.aside(|this| this.statements(statements, |_| ()));
            let mut otherwise = end;
            for (values, label) in std::mem::take(&mut this.frame.jumps.cases) {
                let matches = match values {
                    Some((low, high)) if low == high => value.with(Op::Eq, low),
                    Some((low, high)) => value.with(Op::Lt, low).negated().and(&value.with(Op::Le, high)),
                    None => {
                        otherwise = label;
                        continue;
                    }
                };
                this.emit(Stmt::If(matches, vec![Stmt::Goto(label)], Vec::new()));
            }
            this.emit(Stmt::Goto(otherwise));
            this.frame.code.extend(code);
        });
        (self.frame.jumps.break_to, self.frame.jumps.cases) = outer;
        self.frame.jumps.may_skip_declarations = skipped_before;
        self.emit(Stmt::Label(end, None));
        Ok(())
    }
}
