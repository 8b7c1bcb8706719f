//! The kinds of failure that a proof leaves open. No check in the core stands for them.

use super::Subject;
use crate::project::settings::OptionalKind;
use crate::source::libc::{self, Does};
use crate::source::translation::Function;
use crate::source::typed::{Expr, ExprKind, Node, Stmt, StmtKind, Storage};

/// Those of the kinds that are turned on which the unit's code could have, and which the route has not `covered`.
pub fn exceptions(subject: &Subject<'_>, covered: &[OptionalKind]) -> Vec<OptionalKind> {
    let Subject { program, unit, .. } = subject;
    let any = |test: fn(Function<'_>, &Stmt) -> bool| {
        program.graph.functions(&unit.reaches).any(|it| statements(it).any(|statement| test(it, statement)))
    };
    let allocates = libc::any_does(program.graph.undefined(&unit.reaches), Does::Allocate);
    let is_open = |kind: &OptionalKind| match kind {
        OptionalKind::Leak => allocates,
        OptionalKind::Uninitialized => allocates || any(declares_unset_local) || any(may_skip_declaration),
        OptionalKind::Hang => any(may_repeat),
    };
    program.native.kinds.iter().copied().filter(|kind| !covered.contains(kind)).filter(is_open).collect()
}

/// As one of a proof's assumptions.
pub fn in_words(kind: OptionalKind) -> &'static str {
    match kind {
        OptionalKind::Leak => "no block leaks: the proof does not cover leaks",
        OptionalKind::Uninitialized => {
            "no unset value is used: the proof holds whatever unset memory has in it"
        }
        OptionalKind::Hang => "it returns: the proof does not show that its loops end",
    }
}

fn statements(function: Function<'_>) -> impl Iterator<Item = &Stmt> {
    function.definition.nodes().filter_map(|node| match node {
        Node::Stmt(statement) => Some(statement),
        Node::Expr(_) => None,
    })
}

fn declares_unset_local(function: Function<'_>, statement: &Stmt) -> bool {
    let StmtKind::Declare { variable, value, .. } = &statement.kind else { return false };
    let names_it = |expr: &Expr| matches!(expr.kind, ExprKind::Variable(id) if id == *variable);
    function.home.typed[*variable].storage == Storage::Automatic
        && value.as_ref().is_none_or(|value| value.nodes().filter_map(Node::expr).any(names_it))
}

/// Whether it is a block that a jump can enter after one of its declarations.
fn may_skip_declaration(function: Function<'_>, block: &Stmt) -> bool {
    let StmtKind::Block(all) = &block.kind else { return false };
    let mut declarations = (0..all.len()).filter(|&at| matches!(all[at].kind, StmtKind::Declare { .. }));
    declarations.any(|at| {
        let scope = all[at].range.end..block.range.end;
        let is_entered = |node: Node<'_>| match node {
            Node::Stmt(Stmt { kind: StmtKind::Label(name, _), .. }) => statements(function).any(|jump| {
                matches!(&jump.kind, StmtKind::Goto(target) if target == name)
                    && !scope.contains(&jump.range.start)
            }),
            _ => false,
        };
        all[at..]
            .iter()
            .any(|it| matches!(it.kind, StmtKind::Case(..)) || Node::Stmt(it).walk().any(is_entered))
    })
}

fn may_repeat(function: Function<'_>, statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Loop { test, .. } => test.as_ref().and_then(Expr::constant) != Some(0),
        StmtKind::Goto(target) => statements(function).any(|other| {
            matches!(&other.kind, StmtKind::Label(name, _) if name == target)
                && other.range.start <= statement.range.start
        }),
        _ => false,
    }
}
