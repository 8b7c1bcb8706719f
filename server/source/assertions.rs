//! Finds what `assert` has become in the typed program.

use std::ops::Range;

use super::libc::Does;
use super::translation::{Function, Translation};
use super::typed::{Binary, Expr, ExprKind, Node, Stmt, StmtKind};

#[derive(Clone, Debug)]
pub struct Assertion {
    /// The whole statement.
    pub statement: Range<usize>,
    /// C that is true when the assertion holds.
    pub condition: String,
    /// The condition as the user wrote it.
    pub written: String,
}

/// A test whose one outcome is a failed assertion, and whose other does nothing.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub test: &'a Expr,
    pub fails_when: bool,
    failure: &'a Expr,
}

pub fn is_failure(source: &Translation, call: &Expr) -> bool {
    source.library_call(call).is_some_and(|entry| entry.does == Does::FailAssertion)
}

fn is_inert(node: Node<'_>) -> bool {
    match node {
        Node::Expr(expr) => matches!(expr.unconverted().kind, ExprKind::Integer(..)),
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::Empty => true,
            StmtKind::Block(body) => body.is_empty(),
            StmtKind::Expr(expr) => is_inert(Node::Expr(expr)),
            _ => false,
        },
    }
}

/// Without what macros wrap around their one piece of work.
fn unwrapped(mut node: Node<'_>) -> Node<'_> {
    loop {
        let is_wrapper = match node {
            Node::Expr(expr) => matches!(
                expr.kind,
                ExprKind::Convert { .. } | ExprKind::Block(_) | ExprKind::Binary(Binary::Comma, ..)
            ),
            Node::Stmt(statement) => match &statement.kind {
                StmtKind::Loop { test: Some(test), tests_first: false, .. } => test.constant() == Some(0),
                kind => matches!(kind, StmtKind::Expr(_) | StmtKind::Block(_)),
            },
        };
        let mut work = is_wrapper.then(|| node.parts()).into_iter().flatten().filter(|part| !is_inert(*part));
        match (work.next(), work.next()) {
            (Some(only), None) => node = only,
            _ => return node,
        }
    }
}

/// The guard that this very node is.
pub fn guard<'a>(source: &Translation, node: Node<'a>) -> Option<Guard<'a>> {
    let (test, yes, no) = match node {
        Node::Stmt(Stmt { kind: StmtKind::If(test, yes, no), .. }) => {
            (test, Some(Node::Stmt(yes)), no.as_deref().map(Node::Stmt))
        }
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Choice(parts) => (&parts[0], Some(Node::Expr(&parts[1])), Some(Node::Expr(&parts[2]))),
            ExprKind::Binary(Binary::And, test, then) => (&**test, Some(Node::Expr(then)), None),
            ExprKind::Binary(Binary::Or, test, then) => (&**test, None, Some(Node::Expr(then))),
            _ => return None,
        },
        Node::Stmt(_) => return None,
    };
    [(true, yes, no), (false, no, yes)].into_iter().find_map(|(fails_when, taken, other)| {
        let taken = taken.filter(|_| other.is_none_or(is_inert))?;
        let failure = unwrapped(taken).expr().filter(|call| is_failure(source, call))?;
        Some(Guard { test, fails_when, failure })
    })
}

/// The guard that a statement is, when it is nothing else.
pub fn asserted<'a>(source: &Translation, statement: &'a Stmt) -> Option<Guard<'a>> {
    guard(source, unwrapped(Node::Stmt(statement)))
}

/// The asserts on parameters that come before every other statement of a function that goes on to do something.
pub fn opening_asserts(function: Function<'_>) -> Vec<Assertion> {
    let (source, mut found, mut locals) = (function.home, Vec::new(), Vec::new());
    let StmtKind::Block(body) = &function.body.kind else { return found };
    for statement in body {
        let changes = |expr: &Expr| {
            matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Block(_))
        };
        let guard = asserted(source, statement).filter(|guard| !guard.test.walk().any(changes));
        match (&statement.kind, guard) {
            (StmtKind::Empty, _) => {}
            (StmtKind::Declare { variable, .. }, _)
                if !Node::Stmt(statement)
                    .parts()
                    .into_iter()
                    .filter_map(Node::expr)
                    .any(Expr::has_effects) =>
            {
                locals.push(source.typed[*variable].name.as_str());
            }
            (_, Some(Guard { test, fails_when, failure })) => {
                // The text is used outside the body, where not even `sizeof` may name a local.
                let code = source.code_of(&test.range);
                let names_local = super::comments::words(code).any(|word| locals.contains(&word))
                    && test.walk().any(|part| match part.kind {
                        ExprKind::Variable(id) => locals.contains(&source.typed[id].name.as_str()),
                        ExprKind::Integer(_, origin) => origin == super::typed::Origin::Layout,
                        _ => false,
                    });
                if names_local || !test.walk().any(|part| function.parameter_of(part).is_some()) {
                    continue;
                }
                let quoted = failure.walk().find_map(|part| match &part.kind {
                    ExprKind::String(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
                    _ => None,
                });
                found.push(Assertion {
                    statement: statement.range.clone(),
                    condition: format!("{}({code})", if fails_when { "!" } else { "" }),
                    written: quoted.unwrap_or_else(|| code.to_owned()),
                });
            }
            // A function that only asserts is a test of its arguments.
            (StmtKind::Return(value), _) if value.iter().all(|value| value.constant().is_some()) => break,
            _ => return found,
        }
    }
    Vec::new()
}
