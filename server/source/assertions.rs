//! Finds what `assert` has become in the typed program.

use super::libc::Does;
use super::translation::Translation;
use super::typed::{Binary, Expr, ExprKind, Node, Stmt, StmtKind};

/// A test whose one outcome is a failed assertion, and whose other does nothing.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub test: &'a Expr,
    pub fails_when: bool,
    /// The call of the C library. Another handler's strings may be anything.
    failure: Option<&'a Expr>,
}

pub fn is_failure(source: &Translation, call: &Expr) -> bool {
    source.library_call(call).is_some_and(|entry| entry.does == Does::FailAssertion)
}

/// What a project's own assert macro may call instead: its handler, or in a release build a promise to the compiler.
fn is_own_failure(source: &Translation, call: &Expr) -> bool {
    call.callee().map(|id| &source.typed[id]).is_some_and(|callee| {
        callee.name == "__builtin_unreachable"
            || (callee.never_returns && callee.name.to_lowercase().contains("assert"))
    })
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
        let failure = unwrapped(taken)
            .expr()
            .filter(|call| is_failure(source, call) || is_own_failure(source, call))?;
        Some(Guard { test, fails_when, failure: Some(failure).filter(|call| is_failure(source, call)) })
    })
}

/// The guard that a statement is, when it is nothing else.
pub fn asserted<'a>(source: &Translation, statement: &'a Stmt) -> Option<Guard<'a>> {
    guard(source, unwrapped(Node::Stmt(statement)))
}

/// Whether the statement does nothing, as what is left of an assert that is compiled out.
pub fn is_idle(statement: &Stmt) -> bool {
    let inner = unwrapped(Node::Stmt(statement));
    is_inert(inner)
        || inner.walk().all(|part| match part {
            Node::Stmt(it) => matches!(
                it.kind,
                StmtKind::Empty
                    | StmtKind::Block(_)
                    | StmtKind::Expr(_)
                    | StmtKind::Loop { tests_first: false, .. }
            ),
            Node::Expr(_) => is_inert(part),
        })
}

impl Guard<'_> {
    /// The condition as the user wrote it.
    pub fn quoted(&self) -> Option<String> {
        self.failure?.walk().find_map(|part| match &part.kind {
            ExprKind::String(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            _ => None,
        })
    }
}
