//! The kinds of failure that a proof leaves open. No check in the core stands for them.

use super::Subject;
use crate::project::settings::OptionalKind;
use crate::source::libc::{self, Does};
use crate::source::translation::Function;
use crate::source::typed::{Expr, Node, Stmt, StmtKind, Storage};

/// Those of the kinds that are turned on which the unit's code could have, and which the route has not `covered`.
pub fn exceptions(subject: &Subject<'_>, covered: &[OptionalKind]) -> Vec<OptionalKind> {
    let Subject { program, unit, .. } = subject;
    let any = |test: fn(Function<'_>, &Stmt) -> bool| {
        program.graph.functions(&unit.reaches).any(|it| statements(it).any(|statement| test(it, statement)))
    };
    let allocates = libc::any_does(program.graph.undefined(&unit.reaches), Does::Allocate);
    let is_open = |kind: &OptionalKind| match kind {
        OptionalKind::Leak => allocates,
        OptionalKind::Uninitialized => allocates || any(declares_unset_local),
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
    matches!(statement.kind, StmtKind::Declare { variable, value: None, .. }
        if function.home.typed[variable].storage == Storage::Automatic)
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
