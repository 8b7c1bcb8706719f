//! Tells which results of a call say that it failed. Nothing says that its object may be used after that.

use super::lengths::words;
use super::{Library, Planner};
use crate::harness::guess::Scope;
use crate::harness::plan::Mark;
use crate::source::translation::Function;
use crate::source::typed::{Expr, ExprKind, Node, Origin, Stmt, StmtKind};
use crate::source::types::NumberClass;

const MOST_WRAPPERS: usize = 3;

fn sounds_like_error(name: &str) -> bool {
    let words = words(name);
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    has(&["err", "fail", "invalid", "bad"])
        && !words.iter().any(|it| ["no", "none", "ok", "success"].contains(&it.as_str()))
}

impl<'a> Library<'a> {
    /// What a constructor returns when it works: the constant of its last `return`, else the usual sign.
    pub(super) fn success(&self, function: Function<'_>) -> Option<String> {
        let result = &self.signature(function)?.result;
        if result.pointee().is_some() {
            return Some("!= 0".into());
        }
        let number = result.number()?;
        let StmtKind::Block(body) = &function.definition.body.kind else { return None };
        // What follows a label that only a jump can reach is the way out after an error.
        let is_last_of_success = |pair: &[Stmt]| {
            matches!((&pair[0].kind, &pair[1].kind), (StmtKind::Return(_), StmtKind::Label(..)))
        };
        let body = &body[..body.windows(2).position(is_last_of_success).map_or(body.len(), |last| last + 1)];
        let returns =
            body.iter().flat_map(|statement| Node::Stmt(statement).walk()).filter_map(Node::returned);
        match returns
            .last()
            .and_then(|last| Some((last.unconverted(), last.constant().filter(|value| *value >= 0)?)))
        {
            _ if number.class == NumberClass::Bool => Some("!= 0".into()),
            Some((last, value)) => {
                let name = function.home.code_of(&last.range);
                let is_named = matches!(last.kind, ExprKind::Integer(_, Origin::Enumerator))
                    && self.source.declares(name);
                Some(format!("== ({})", if is_named { name.to_owned() } else { value.to_string() }))
            }
            None if number.enumerators.is_empty() => Some(">= 0".into()),
            None => Some("== 0".into()),
        }
    }

    /// The same for one that fills in what this parameter points to.
    pub(super) fn success_in_filling(&self, function: Function<'a>, parameter: usize) -> Option<String> {
        let is_zero_nothing = || self.returns_zero_before_use(function, parameter, MOST_WRAPPERS);
        self.success(function)
            .map(|test| if test == ">= 0" && is_zero_nothing() { "> 0".into() } else { test })
    }

    fn returns_zero_before_use(&self, function: Function<'a>, parameter: usize, wrappers: usize) -> bool {
        let is_it = |expr: &Expr| function.parameter_loaded_by(expr) == Some(parameter);
        let in_callee = |call: &Expr| {
            let ExprKind::Call(_, arguments) = &call.kind else { return None };
            let callee = self.graph.called(function.home, call)?;
            Some(self.returns_zero_before_use(
                callee,
                arguments.iter().position(is_it)?,
                wrappers.checked_sub(1)?,
            ))
        };
        let decides = |node: Node<'_>| match node {
            Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
                (value.constant() == Some(0)).then_some(true).or_else(|| in_callee(value.unconverted()))
            }
            Node::Stmt(_) => None,
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Deref(pointer) | ExprKind::Assign(_, _, pointer) => is_it(pointer).then_some(false),
                ExprKind::Call(_, arguments) => arguments.iter().any(is_it).then_some(false),
                _ => None,
            },
        };
        function.definition.nodes().find_map(decides).unwrap_or(false)
    }

    /// Each is a test of the result, such as `< 0`.
    fn failing_results(&self, function: Function<'a>, object: usize) -> Vec<String> {
        let Some(result) = self.signature(function).and_then(|it| it.result.number()) else {
            return Vec::new();
        };
        if !result.enumerators.is_empty() {
            let errors = result.enumerators.iter().filter(|(name, _)| sounds_like_error(name));
            return errors.filter(|(_, value)| *value != 0).map(|(_, value)| format!("== {value}")).collect();
        }
        let reach = self.reaches(function);
        let nodes = self.graph.functions(&reach).flat_map(|it| it.definition.nodes());
        let returns_negative = nodes.filter_map(Node::returned).filter_map(Expr::constant).any(|it| it < 0);
        let keeps_error =
            self.pointer_use(function, object).fields_written.iter().any(|it| sounds_like_error(it));
        match self.success(function).as_deref() {
            Some("!= 0" | "== (1)") if keeps_error => vec!["== 0".into()],
            _ if result.class == NumberClass::Signed && returns_negative => vec!["< 0".into()],
            _ => Vec::new(),
        }
    }
}

impl<'a> Planner<'a, '_> {
    /// `object` is the parameter that takes the object of this name.
    pub(super) fn doubt_going_on(&mut self, method: Function<'a>, object: usize, name: &str) -> Option<Mark> {
        let results = self.library.failing_results(method, object);
        if results.is_empty() || !self.library.pointer_use(method, object).written {
            return None;
        }
        let condition = format!("{name} may be used after {} has failed", method.name);
        Some(Mark { results, tag: self.guess(condition, Scope::Marked) })
    }
}
