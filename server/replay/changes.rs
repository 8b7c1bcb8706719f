//! Which variables the failing expression changed before it failed, so that they are shown as it read them.

use super::observe::expressions_on;
use crate::harness::program::Program;
use crate::source::translation::{Location, Translation};
use crate::source::typed::{Binary, Expr, ExprKind, Node};

/// Each place that may have changed, with what was added to it where that is certain.
#[derive(Default)]
pub struct Changes<'a>(Vec<(&'a str, Option<i64>)>);

impl<'a> Changes<'a> {
    /// The location's column is that of the preprocessed line.
    pub fn before_failure(program: &'a Program, location: &Location) -> Self {
        let on_line = expressions_on(program, location).into_iter();
        let mut around = on_line.filter(|it| {
            it.expr.range.contains(&(it.line_start + location.column as usize).saturating_sub(1))
        });
        let Some(innermost) = around.next_back() else { return Self::default() };
        let (source, range) = (innermost.function.home, &innermost.expr.range);
        // From the outside in, and within the innermost statement.
        let mut holders: Vec<&Expr> = Vec::new();
        for node in innermost.function.definition.nodes() {
            match node {
                Node::Expr(expr) if expr.range.start <= range.start && range.end <= expr.range.end => {
                    holders.push(expr)
                }
                Node::Stmt(statement) if statement.range.contains(&range.start) => holders.clear(),
                _ => {}
            }
        }
        holders.truncate(holders.iter().rposition(|expr| can_fail(expr)).map_or(usize::MAX, |last| last + 1));
        let (Some(&whole), Some(&failing)) = (holders.first(), holders.last()) else {
            return Self::default();
        };
        let (mut found, mut pending) = (Vec::new(), vec![(Node::Expr(whole), false)]);
        while let Some((node, has_run)) = pending.pop() {
            let expr = node.expr();
            // What holds the failure has not stored its result.
            match expr
                .filter(|expr| !holders.iter().any(|holder| std::ptr::eq(*holder, *expr)))
                .map(|expr| &expr.kind)
            {
                Some(ExprKind::Step { place, is_up, .. }) => {
                    found
                        .push((source.code_of(&place.range), has_run.then_some(if *is_up { 1 } else { -1 })));
                }
                Some(ExprKind::Assign(_, place, _)) => found.push((source.code_of(&place.range), None)),
                _ => {}
            }
            // An operation fails after its operands are evaluated. Elsewhere, C leaves the order open.
            let parts_have_run =
                expr.is_some_and(|expr| (has_run || std::ptr::eq(expr, failing)) && !may_skip(expr));
            pending.extend(node.parts().into_iter().map(|part| (part, parts_have_run)));
        }
        Self(found)
    }

    /// What was added to a place since the line read it. `None` when that cannot be told.
    pub fn added_to(&self, source: &Translation, place: &Expr) -> Option<i64> {
        let steps = |expr: &Expr| {
            let code = source.code_of(&expr.range);
            self.0.iter().filter(move |(changed, _)| *changed == code)
        };
        // After `i++`, `a[i]` is another element.
        if place.walk().skip(1).any(|part| steps(part).next().is_some()) {
            return None;
        }
        steps(place).map(|(_, step)| *step).sum()
    }
}

fn can_fail(expr: &Expr) -> bool {
    match &expr.kind {
        // The one that `->` stands for has the text of its pointer.
        ExprKind::Deref(pointer) => pointer.range != expr.range,
        ExprKind::Binary(operator, ..) => *operator != Binary::Comma,
        ExprKind::Index(..)
        | ExprKind::Unary(..)
        | ExprKind::Step { .. }
        | ExprKind::Assign(..)
        | ExprKind::Call(..) => true,
        _ => false,
    }
}

fn may_skip(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Choice(_) | ExprKind::Block(_) | ExprKind::Binary(Binary::And | Binary::Or, ..)
    )
}
