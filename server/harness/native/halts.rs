//! Ends a run that reaches a loop which only halts, as firmware's asserts do. It would use up the search's time.

use super::Wrap;
use crate::source::translation::Function;
use crate::source::typed::{Expr, Node, Stmt, StmtKind};

pub(super) fn endings(function: Function<'_>) -> impl Iterator<Item = Wrap> {
    function.definition.nodes().filter_map(|node| {
        let Node::Stmt(Stmt { kind: StmtKind::Loop { test, step: None, body, .. }, .. }) = node else {
            return None;
        };
        let is_endless = test.as_ref().is_none_or(|test: &Expr| test.constant().is_some_and(|it| it != 0));
        let is_empty =
            |part| matches!(part, Node::Stmt(Stmt { kind: StmtKind::Empty | StmtKind::Block(_), .. }));
        (is_endless && Node::Stmt(body).walk().all(is_empty))
            .then(|| Wrap::at(body.range.start, " if (1) __disprove_assume(0); else ".into()))
    })
}
