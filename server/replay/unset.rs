//! Shows that an unset value decides something, by running one input with different bytes in unset memory.

use super::diagnose::user_frames;
use super::examination::{Examined, Parting, Source, Variant};
use super::exchange::{Ending, MachineFrame, Reply};
use super::session::Session;
use super::{Frame, ReplayError, inspect_as, observe};
use crate::harness::program::Program;
use crate::harness::tape::Value;
use crate::harness::unit::Unit;
use crate::source::debug_info::DebugInfo;
use crate::source::libc::Does;
use crate::source::translation::{Function, Location};
use crate::source::typed::{Binary, Expr, ExprKind, Node, StmtKind};

/// Looks for a fill with which the run ends otherwise than `plain` did, which has just been run. The session is
/// then left at the run that shows the most, with the one source that is to blame.
pub async fn find(
    session: &mut Session,
    tape: &[Value],
    plain: &Reply,
) -> Result<Option<(Reply, Source)>, ReplayError> {
    let Examined { source_count, object_count, .. } = session.examination.reply()?;
    let mut variants = Vec::new();
    if source_count > object_count {
        variants.extend([Variant::Zeros, Variant::HighBytes]);
    }
    variants.extend((object_count > 0 && !plain.ending.is_failure()).then_some(Variant::UnsetObjects));
    let differs = |reply: &Reply| {
        reply.ending.is_failure() && (reply.ending, reply.place) != (plain.ending, plain.place)
    };
    for variant in variants {
        let mut run = async |first_filled| {
            Ok::<_, ReplayError>(inspect_as(session, tape, variant, first_filled).await?.filter(differs))
        };
        if run(0).await?.is_none() {
            continue;
        }
        // A run that cannot even follow itself depends on something else.
        if run(u64::MAX).await?.is_some() {
            return Ok(None);
        }
        let (mut needed, mut too_late) = (0, source_count);
        while too_late - needed > 1 {
            let middle = needed.midpoint(too_late);
            *(if run(middle).await?.is_some() { &mut needed } else { &mut too_late }) = middle;
        }
        let Some(reply) = run(needed).await? else { return Ok(None) };
        let Examined { source, parting, .. } = session.examination.reply()?;
        if reply.ending != Ending::UnsetValue || parting != Parting::PastItsEnd {
            return Ok(Some((reply, source)));
        }
        let again = inspect_as(session, tape, Variant::Plain, 0).await?;
        return Ok(again.filter(|reply| reply.ending.is_failure()).map(|reply| (reply, source)));
    }
    Ok(None)
}

/// Where a run parted from the plain one: the condition that it took another way, or the `return` of another result.
/// `top` is where it then stopped, unless it had returned.
pub fn parted_at(
    program: &Program,
    unit: &Unit,
    session: &Session,
    info: &DebugInfo,
    top: Option<&Frame>,
) -> Result<Option<Frame>, ReplayError> {
    const LOOKED_BACK: usize = 4096;
    let examined = session.examination.reply()?;
    let has_returned = examined.parting == Parting::InResult;
    let name = top.map_or(&unit.function, |top| &top.function);
    let trace = session.examination.trace(examined.trace_length.min(examined.followed + 1))?;
    let (followed, instead) = trace.split_at(trace.len().min(examined.followed as usize));
    let place_of = |&address: &u64| {
        let (frame, _) = user_frames(info, &[MachineFrame { address, base: 0 }]).pop()?;
        (frame.function == *name).then_some(frame.location)
    };
    let mut earlier = followed.iter().rev().take(LOOKED_BACK).filter_map(place_of);
    let found = earlier.find_map(|block| {
        let function = program.function_at(name, &block)?;
        let starts = if has_returned { returns(function) } else { conditions(function) };
        // A block runs straight to its end. If that is one of the sanitizer's checks, it leads to a block on its own line.
        let next_blocks = instead.iter().filter_map(place_of).chain(top.map(|top| top.location.clone()));
        let ends = starts.into_iter().map(|start| function.home.locate(start));
        let ends = ends.chain(next_blocks.filter(|_| !has_returned));
        ends.filter(|end| end.file == block.file && end.line >= block.line).min_by_key(|end| end.line)
    });
    Ok(found.map(|location| Frame { function: name.clone(), location }).or(top.cloned()))
}

fn returns(function: Function<'_>) -> Vec<usize> {
    let returns = observe::statements(function).filter(|it| matches!(it.kind, StmtKind::Return(Some(_))));
    returns.map(|statement| statement.range.start).collect()
}

fn conditions(function: Function<'_>) -> Vec<usize> {
    let tested = function.definition.nodes().flat_map(|node| match node {
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::If(test, ..) | StmtKind::Switch(test, _) | StmtKind::Loop { test: Some(test), .. } => {
                vec![test]
            }
            _ => Vec::new(),
        },
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Choice(parts) => vec![&parts[0]],
            ExprKind::Binary(Binary::And | Binary::Or, left, right) => vec![&**left, &**right],
            _ => Vec::new(),
        },
    });
    tested.filter(|test| test.constant().is_none()).map(|test| test.range.start).collect()
}

/// What was unset and what it decided, and the guess that this needs, if any.
pub fn describe(
    program: &Program,
    unit: &Unit,
    info: &DebugInfo,
    source: Source,
    (ending, parting): (Ending, Parting),
) -> (String, Option<String>) {
    let is_result = ending == Ending::UnsetValue && parting == Parting::InResult;
    let decided = match ending {
        _ if is_result => "the result",
        Ending::UnsetValue | Ending::Assertion => "a branch",
        Ending::BadIndex => "an index",
        Ending::MemoryFault | Ending::NullPointer | Ending::NextField => "which memory is used",
        _ => "an operation that fails",
    };
    let (unset, guess) = match source {
        Source::Variable(number) => {
            let variable = program.native.unset_variables.get(&number).map(|&(position, id)| {
                let typed = &program.translations()[position].typed;
                let of_type = &typed[typed[id].of_type];
                let is_scalar = of_type.number().is_some() || of_type.pointee().is_some();
                format!(
                    "{} {}",
                    if is_scalar { "the unset variable" } else { "an unset part of" },
                    typed[id].name
                )
            });
            (variable.unwrap_or("an unset variable".into()), None)
        }
        Source::Object(position) => {
            let name = unit.object_name(position).unwrap_or("the object");
            (
                format!("a part of {name} that its constructor leaves unset"),
                Some(format!("callers do not zero {name} first")),
            )
        }
        Source::Block { allocated_at, in_entry } => {
            let place = info.location_at(allocated_at.wrapping_sub(1));
            // An earlier call may have made room for elements, which are the caller's to fill.
            let is_sure =
                in_entry || (!is_result && place.as_ref().is_some_and(|it| has_fixed_size(program, it)));
            let from = place.map_or(String::new(), |place| {
                format!(" from {}:{}", place.file.file_name().unwrap_or_default().display(), place.line)
            });
            (
                format!("an unset part of the block{from}"),
                (!is_sure).then(|| "callers need not set it first".into()),
            )
        }
    };
    (format!("{unset} decides {decided}"), guess)
}

fn has_fixed_size(program: &Program, allocation: &Location) -> bool {
    observe::expressions_on(program, allocation).into_iter().any(|it| {
        let ExprKind::Call(_, arguments) = &it.expr.kind else { return false };
        it.function.home.library_call(it.expr).is_some_and(|entry| entry.does == Does::Allocate)
            && arguments.iter().all(|argument| Expr::constant(argument).is_some())
    })
}

/// Whether the line gives a string to the C library. To run off a block there is better told as that.
pub fn reads_string(program: &Program, location: &Location) -> bool {
    observe::expressions_on(program, location).into_iter().any(|it| {
        let entry = it.function.home.library_call(it.expr);
        entry.is_some_and(|entry| (0..3).any(|position| b"sa".contains(&entry.role(position))))
    })
}
