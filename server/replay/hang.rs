//! Tells a loop that hangs from one that is meant to go on, or that waits for something outside the program.

use std::collections::BTreeSet;

use super::diagnose::user_frames;
use super::exchange::MachineFrame;
use super::{Frame, observe};
use crate::harness::program::Program;
use crate::source::debug_info::DebugInfo;
use crate::source::libc;
use crate::source::translation::{Function, Location, Named};
use crate::source::typed::{Expr, ExprKind, Node, Stmt, StmtKind, Storage};
use crate::source::types::Qualifier;

/// The head of the loop in `top` whose turn runs these blocks. The error says why it is no hang.
pub fn head(
    program: &Program,
    info: &DebugInfo,
    top: &Frame,
    turn: Vec<u64>,
) -> Result<Location, &'static str> {
    let waits = "it waits in a loop for something outside the program";
    let blocks: Vec<_> =
        BTreeSet::from_iter(turn).into_iter().map(|address| MachineFrame { address, base: 0 }).collect();
    let is_ours = |block: &MachineFrame| {
        info.function_at(block.address).is_some_and(|it| it.starts_with("__disprove_"))
    };
    let frames: Vec<Frame> = user_frames(info, &blocks).into_iter().map(|(frame, _)| frame).collect();
    let find = |frame: &Frame| program.function_at(&frame.function, &frame.location);
    let Some(function) = find(top).filter(|_| !blocks.iter().any(is_ours)) else { return Err(waits) };
    let (own, others): (Vec<&Frame>, Vec<&Frame>) = frames.iter().partition(|it| it.function == top.function);
    let callees: Option<Vec<Function<'_>>> = others.into_iter().map(find).collect();
    let around = loop_around(function, &own);
    let repeated = around.unwrap_or(&function.definition.body);
    let depends_on_outside = |function: Function<'_>, code: &Stmt| {
        Node::Stmt(code).walk().any(|node| may_differ_each_time(program, function, node))
    };
    if depends_on_outside(function, repeated)
        || callees.is_none_or(|all| all.iter().any(|&callee| depends_on_outside(callee, &callee.body)))
    {
        return Err(waits);
    }
    let Some(around) = around else {
        let first = own.iter().map(|frame| &frame.location).min().unwrap_or(&top.location);
        return if own.len() > 1 { Ok(first.clone()) } else { Err("it halts in a loop that has no way out") };
    };
    let tests = exit_tests(around).ok_or("it stays in a loop that has no way out")?;
    match is_wait(program, function, around, &tests) {
        true => Err(waits),
        false => Ok(function.home.locate(around.range.start)),
    }
}

/// The innermost loop that holds all these lines. One that `goto` makes has none.
fn loop_around<'a>(function: Function<'a>, lines: &[&Frame]) -> Option<&'a Stmt> {
    let holds_all = |statement: &&Stmt| {
        let StmtKind::Loop { test, .. } = &statement.kind else { return false };
        let [first, last] =
            [statement.range.start, statement.range.end].map(|at| function.home.locate(at).line);
        test.as_ref().and_then(Expr::constant) != Some(0)
            && lines.iter().all(|frame| (first..=last).contains(&frame.location.line))
    };
    observe::statements(function).filter(holds_all).last()
}

fn may_differ_each_time(program: &Program, function: Function<'_>, node: Node<'_>) -> bool {
    let typed = &function.home.typed;
    let Node::Expr(expr) = node else {
        return matches!(node, Node::Stmt(Stmt { kind: StmtKind::Unread(..), .. }));
    };
    match &expr.kind {
        ExprKind::Unread(..) => true,
        ExprKind::Load(place) => {
            [Qualifier::Volatile, Qualifier::Atomic].iter().any(|&it| typed[place.of_type].is(it))
        }
        ExprKind::Function(id) => {
            let is_defined =
                program.graph.function(program.graph.symbol(function.home, Named::Function(*id))).is_some();
            !is_defined && !libc::is_repeatable(&typed[*id].name)
        }
        _ => false,
    }
}

/// The conditions on which the loop's end depends, or `None` when it has no end.
fn exit_tests(repeated: &Stmt) -> Option<Vec<&Expr>> {
    let StmtKind::Loop { test, body, .. } = &repeated.kind else { return None };
    let mut tests: Vec<&Expr> = test.iter().filter(|test| test.constant().is_none()).collect();
    let mut has_exit = !tests.is_empty();
    let mut pending = vec![(&**body, Vec::new(), false)];
    while let Some((statement, mut guards, mut is_nested)) = pending.pop() {
        match &statement.kind {
            StmtKind::Break if is_nested => {}
            StmtKind::Break | StmtKind::Return(_) | StmtKind::Goto(_) => {
                has_exit = true;
                tests.append(&mut guards);
            }
            StmtKind::If(test, ..) => guards.push(test),
            StmtKind::Switch(test, _) => {
                guards.push(test);
                is_nested = true;
            }
            StmtKind::Loop { .. } => is_nested = true,
            _ => {}
        }
        for part in Node::Stmt(statement).parts() {
            if let Node::Stmt(inner) = part {
                pending.push((inner, guards.clone(), is_nested));
            }
        }
    }
    has_exit.then_some(tests)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Local(String),
    Static(String),
    Field(String),
    Element,
}

/// Whether the loop ends only on a flag or a count that it never changes itself, as a handler or a thread may.
fn is_wait(program: &Program, function: Function<'_>, repeated: &Stmt, tests: &[&Expr]) -> bool {
    let read =
        places(program, function, tests.iter().map(|test| Node::Expr(test)), |expr| match &expr.kind {
            ExprKind::Load(place) => Some(place),
            _ => None,
        });
    let written = places(program, function, [Node::Stmt(repeated)], |expr| match &expr.kind {
        ExprKind::Assign(_, place, _) | ExprKind::Step { place, .. } => Some(place),
        _ => None,
    });
    let numbers = || read.iter().filter(|(_, is_number)| *is_number).map(|(place, _)| place);
    let is_shared = numbers().any(|place| matches!(place, Place::Static(_)))
        || (numbers().next().is_some() && numbers().all(|place| matches!(place, Place::Field(_))));
    is_shared && read.is_disjoint(&written)
}

/// The places that `place_of` picks in some code and in what that calls, each with whether it holds a number.
fn places<'a>(
    program: &'a Program,
    function: Function<'a>,
    code: impl IntoIterator<Item = Node<'a>>,
    place_of: impl Fn(&'a Expr) -> Option<&'a Expr>,
) -> BTreeSet<(Place, bool)> {
    let graph = &program.graph;
    let own: Vec<&Expr> = code.into_iter().flat_map(Node::walk).filter_map(Node::expr).collect();
    let called =
        own.iter().filter_map(|expr| Some(graph.symbol(function.home, Named::Function(expr.callee()?))));
    let callees: Vec<_> = graph.functions(&graph.reach(called)).collect();
    let in_callees = callees.into_iter().flat_map(|callee| {
        callee.definition.nodes().filter_map(Node::expr).map(move |expr| (callee, expr, false))
    });
    let describe = |(function, expr, is_own): (Function<'a>, &'a Expr, bool)| {
        let (typed, place) = (&function.home.typed, place_of(expr)?);
        let kind = match &place.kind {
            ExprKind::Variable(id) if typed[*id].storage != Storage::Automatic => {
                Place::Static(typed[*id].name.clone())
            }
            ExprKind::Variable(id) => is_own.then(|| Place::Local(typed[*id].name.clone()))?,
            ExprKind::Member(whole, position) => Place::Field(typed.field(whole, *position)?.name.clone()),
            _ => Place::Element,
        };
        Some((kind, typed[place.of_type].number().is_some()))
    };
    own.iter().map(|&expr| (function, expr, true)).chain(in_callees).filter_map(describe).collect()
}
