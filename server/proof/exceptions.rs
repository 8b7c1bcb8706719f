//! The kinds of failure that a proof leaves open. No check in the core stands for them.

use super::Subject;
use crate::project::settings::OptionalKind;
use crate::source::devices::is_fixed;
use crate::source::libc::{self, Does};
use crate::source::translation::Function;
use crate::source::typed::{Expr, ExprKind, Node, Stmt, StmtKind, Storage, Typed};
use crate::source::types::{Field, Qualifier, Type};

/// Those of the kinds that are turned on which the unit's code could have, and which the route has not `covered`.
pub fn exceptions(subject: &Subject<'_>, covered: &[OptionalKind]) -> Vec<OptionalKind> {
    let Subject { program, unit, .. } = subject;
    let any = |test: fn(Function<'_>, &Stmt) -> bool| {
        program.graph.functions(&unit.reaches).any(|it| statements(it).any(|statement| test(it, statement)))
    };
    let has = |test: fn(&Typed, Node<'_>) -> bool| {
        program
            .graph
            .functions(&unit.reaches)
            .any(|it| it.definition.nodes().any(|node| test(&it.home.typed, node)))
    };
    let allocates = libc::any_does(program.graph.undefined(&unit.reaches), Does::Allocate);
    let is_open = |kind: &OptionalKind| match kind {
        OptionalKind::Leak => allocates,
        OptionalKind::Uninitialized => {
            allocates
                || any(declares_unset_local)
                || any(may_skip_declaration)
                || any(may_return_nothing)
                || has(fills_part_of_union)
        }
        OptionalKind::Hang => any(may_repeat),
    };
    // The core has any value for these, which a route takes to be set.
    let hides_unset = || has(fills_part_of_union) || has(reads_volatile);
    let is_covered = |kind: &OptionalKind| {
        covered.contains(kind) && !(*kind == OptionalKind::Uninitialized && hides_unset())
    };
    program.native.kinds.iter().copied().filter(|kind| !is_covered(kind)).filter(is_open).collect()
}

fn fills_part_of_union(typed: &Typed, node: Node<'_>) -> bool {
    let id = match node {
        Node::Stmt(Stmt { kind: StmtKind::Declare { variable, value: Some(_), .. }, .. }) => variable,
        Node::Expr(Expr { kind: ExprKind::Literal(variable, _), .. }) => variable,
        _ => return false,
    };
    let is_uneven = |of_type: &Type| {
        let is_smaller = |field: &Field| {
            let size = |it: &Type| it.size(&typed.records, typed.pointer_bytes);
            field.bits.is_some() || size(&field.of_type) != size(of_type)
        };
        let record = of_type.record_key().map(|key| &typed.records[&key]);
        record.is_some_and(|record| record.is_union && record.fields.iter().any(is_smaller))
    };
    typed[*id].storage == Storage::Automatic && typed[typed[*id].of_type].holds(&typed.records, is_uneven)
}

fn reads_volatile(typed: &Typed, node: Node<'_>) -> bool {
    let Some(ExprKind::Load(place) | ExprKind::Step { place, .. } | ExprKind::Assign(Some(_), place, _)) =
        node.expr().map(|expr| &expr.kind)
    else {
        return false;
    };
    !is_fixed(typed, place) && typed[place.of_type].holds(&typed.records, |it| it.is(Qualifier::Volatile))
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

/// Whether a function that has a result can end here without one.
fn may_return_nothing(function: Function<'_>, statement: &Stmt) -> bool {
    let is_end = match statement.kind {
        StmtKind::Return(None) => true,
        _ => {
            std::ptr::eq(statement, &function.body)
                && function.name != "main"
                && may_go_on(function, statement)
        }
    };
    is_end && function.home.type_of(function.named()).signature().is_some_and(|it| !it.result.is_void())
}

/// False only if no run gets from it to what follows it.
fn may_go_on(function: Function<'_>, statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Return(_) | StmtKind::Goto(_) => false,
        StmtKind::Expr(expr) => expr.callee().is_none_or(|id| !function.home.typed[id].never_returns),
        StmtKind::Block(all) => all.last().is_none_or(|last| may_go_on(function, last)),
        StmtKind::Label(_, body) | StmtKind::Case(_, body) => may_go_on(function, body),
        StmtKind::If(_, yes, Some(no)) => may_go_on(function, yes) || may_go_on(function, no),
        StmtKind::Loop { test, body, .. } => {
            test.as_ref().is_some_and(|it| !matches!(it.kind, ExprKind::Integer(1, _)))
                || breaks(Node::Stmt(body))
        }
        StmtKind::Switch(_, body) => {
            !has_default(body) || breaks(Node::Stmt(body)) || may_go_on(function, body)
        }
        _ => true,
    }
}

/// Whether it has a `break` for the loop or `switch` around it.
fn breaks(node: Node<'_>) -> bool {
    let own_body = match node {
        Node::Stmt(Stmt { kind: StmtKind::Break, .. }) => return true,
        Node::Stmt(Stmt { kind: StmtKind::Loop { body, .. } | StmtKind::Switch(_, body), .. }) => {
            Some(&**body)
        }
        _ => None,
    };
    let is_own =
        |part: Node<'_>| matches!((part, own_body), (Node::Stmt(it), Some(body)) if std::ptr::eq(it, body));
    node.parts().into_iter().any(|part| !is_own(part) && breaks(part))
}

fn has_default(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Case(values, body) => values.is_none() || has_default(body),
        StmtKind::Block(all) => all.iter().any(has_default),
        _ => false,
    }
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
