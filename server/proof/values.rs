//! A route to a proof for loops that never end: Frama-C's Eva bounds every value of the core, and raises no alarm.

use std::collections::BTreeSet;
use std::path::Path;

use super::checker::Checker;
use super::{Line, Lowered, Obstacle, Proof, Refused, Subject};
use crate::core::{Core, FunctionId, Kind, Memory, Purpose, Scalar, Stmt, Type, print, statements};
use crate::replay::Replayer;
use crate::tools::cbmc::Query;
use crate::tools::frama_c::FramaC;
use crate::tools::process::Limits;

pub async fn prove(subject: &Subject<'_>, frama_c: &Path, replayer: &Replayer) -> Result<Proof, Refused> {
    let lowered = subject.lower(subject.sources().await.map_err(Obstacle::from)?, Purpose::Proof);
    lowered.obstacle.clone().map_or(Ok(()), Err)?;
    raises_no_alarm(&lowered.core, frama_c, subject.program.scratch(), subject.limits).await?;
    let checker = Checker::new(subject, lowered).await.map_err(Obstacle::from)?;
    cbmc_agrees(subject, &checker).await?;
    let route = "Frama-C's value analysis, with no alarm".to_owned();
    Proof::conclude(subject, checker.lowered(), replayer, route, Vec::new(), &[]).await
}

/// What Eva's own view of memory and numbers lacks.
fn unseen(core: &Core) -> Option<&'static str> {
    let has_constants = core.exposed_constants().next().is_some();
    let in_expression = core.expressions().find_map(|expr| match expr.kind() {
        Kind::Holds(Memory::Reaches { writes: true, .. }) if has_constants => Some("a write to a constant"),
        Kind::Holds(Memory::Comparable(..)) if has_constants => {
            Some("whether two literals share their bytes")
        }
        // It goes by way of a `double`, and so rounds twice.
        Kind::Cast(wide)
            if *expr.of() == Type::Scalar(Scalar::Float { bits: 32 })
                && !wide.scalar().is_float()
                && wide.scalar().bits() > 32 =>
        {
            Some("how a 64-bit integer rounds to a `float`")
        }
        _ => None,
    });
    in_expression
        .or(core.narrows_pointers().then_some("an access that runs from one field or row into the next"))
        .or(recurses(core).then_some("the values in a recursion"))
}

/// Takes out each function that calls none of those that are left. What stays can reach a cycle.
fn recurses(core: &Core) -> bool {
    let mut left: BTreeSet<FunctionId> = (0..core.functions.len()).collect();
    loop {
        let calls_on = |one: &Stmt| matches!(one, Stmt::Call { function, .. } if left.contains(function));
        let stays = |&id: &FunctionId| statements(&core.functions[id].body).any(calls_on);
        let next: BTreeSet<FunctionId> = left.iter().copied().filter(stays).collect();
        if next == left {
            return !left.is_empty();
        }
        left = next;
    }
}

pub async fn raises_no_alarm(
    core: &Core,
    path: &Path,
    scratch: &Path,
    limits: Limits,
) -> Result<(), Obstacle> {
    unseen(core).map_or(Ok(()), |what| Err(Obstacle::Values(what)))?;
    let frama_c = FramaC { path, entry: "main", is_32_bit: core.pointer_bits == 32, scratch, limits };
    match frama_c.doubt([&print::plain(core), include_str!("values.c")]).await {
        Ok(None) => Ok(()),
        Ok(Some(doubt)) => Err(Obstacle::Alarm(doubt)),
        Err(reason) => Err(Obstacle::Tool(reason.into())),
    }
}

/// Eva allows too many runs, so it cannot show that any run meets the assumptions. CBMC can.
async fn cbmc_agrees(subject: &Subject<'_>, checker: &Checker) -> Result<(), Obstacle> {
    let (verdicts, Lowered { core, sources, .. }) =
        (checker.check(&Query::at(2), subject.limits).await?, checker.lowered());
    if let Some((_, fault, at)) = verdicts.faults().next() {
        return Err(Obstacle::MayFail(fault, Line::of(sources, at)));
    }
    // A run that has got past the harness's assumptions may still be refused by one in the user's code.
    let users = core.functions.iter().filter(|function| sources.is_users(function.at));
    let assumes_on_the_way =
        users.flat_map(|function| statements(&function.body)).any(|one| matches!(one, Stmt::Assume(_)));
    match verdicts.has_witness() || (verdicts.is_past_bound() && !assumes_on_the_way) {
        true => Ok(()),
        false => Err(Obstacle::Vacuous),
    }
}
