//! What each route says of one core, with no trial or native run to catch a wrong proof.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::limits;
use crate::core::{Gap, Risk};
use crate::proof::checker::Checker;
use crate::proof::induction::{Checked, Claim, Plan, Prover, Stop, exhaust, rewrite};
use crate::proof::{Lowered, Obstacle, values};
use crate::tools::cbmc::{NoAnswer, Query, Solver};
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

/// No loop of a case makes this many passes.
const BOUND: u32 = 34;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Unrolling,
    Induction,
    Exhaustive,
    Values,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Proved,
    MayFail(Risk),
    Alarm,
    /// The route does not cover the code, or it is too much for CBMC.
    Declined(Obstacle),
    /// Anything else, such as a text that a tool rejects. No test accepts it.
    NoAnswer(String),
}

impl Route {
    pub const ALL: [Self; 4] = [Self::Unrolling, Self::Induction, Self::Exhaustive, Self::Values];

    pub async fn verdict(self, lowered: Lowered, tools: &Toolbox, scratch: &Path) -> Verdict {
        let cbmc = tools.cbmc.as_ref().expect("CBMC is installed");
        let verdict = match self {
            Self::Unrolling => unrolled(lowered, cbmc, scratch).await,
            Self::Induction => async { inducted(Prover::of(lowered, cbmc, scratch)?).await }.await,
            Self::Exhaustive => Prover::of(lowered, cbmc, scratch).map(|prover| exhausted(&prover)),
            Self::Values => {
                let frama_c = tools.frama_c.as_ref().expect("Frama-C is installed");
                values::raises_no_alarm(&lowered.core, frama_c, scratch, limits())
                    .await
                    .map(|()| Verdict::Proved)
            }
        };
        verdict.unwrap_or_else(|obstacle| match obstacle {
            Obstacle::MayFail(fault, _) => Verdict::MayFail(fault.into()),
            Obstacle::Alarm(_) => Verdict::Alarm,
            Obstacle::Gap(Gap::Unreadable(_), _) => Verdict::NoAnswer(obstacle.to_string()),
            Obstacle::Gap(..) | Obstacle::NotInductive(..) | Obstacle::Values(_) => {
                Verdict::Declined(obstacle)
            }
            other => Verdict::NoAnswer(other.to_string()),
        })
    }
}

async fn unrolled(lowered: Lowered, cbmc: &Path, scratch: &Path) -> Result<Verdict, Obstacle> {
    let checker = Checker::load(cbmc, lowered, scratch, limits()).await?;
    // Nearly every claim takes well under a second, but a block of unknown size can take all the memory.
    let limits = Limits { memory_mb: Some(512), ..Limits::until(Instant::now() + Duration::from_secs(30)) };
    let obstacles = match checker.check(&Query::at(BOUND), limits).await {
        Err(why @ (NoAnswer::Timeout | NoAnswer::OutOfMemory | NoAnswer::GaveUp(_))) => {
            return Ok(Verdict::Declined(why.into()));
        }
        answer => answer?.obstacles(),
    };
    // Past a fault, a loop may go on for ever.
    let first = obstacles.into_iter().min_by_key(|one| matches!(one, Obstacle::PastBound(_)));
    first.map_or(Ok(Verdict::Proved), Err)
}

/// With no invariants. The tests of those that propose them check that a wrong one is not assumed.
async fn inducted(prover: Prover) -> Result<Verdict, Obstacle> {
    // Whole numbers get every other case, and CBMC all that they leave.
    let leaves_all = prover.graph().steps().count().is_multiple_of(2);
    let (plan, end) = (Plan { invariants: Vec::new(), depth: 1 }, Instant::now() + Duration::from_secs(1));
    let stop = Arc::new(move || leaves_all || Instant::now() >= end);
    let rewritten = rewrite(prover.graph(), plan, stop).expect("a case is small");
    Ok(match prover.check(rewritten, Solver::BuiltIn, limits()).await? {
        Checked::Holds(_) => Verdict::Proved,
        Checked::Open(claims) => match claims[0] {
            Claim::NoFailure(failure) => Verdict::MayFail(prover.graph().risks[failure.risk].clone()),
            other => unreachable!("{other:?} is of an invariant"),
        },
        Checked::Vacuous => Verdict::NoAnswer("no run ends".into()),
    })
}

fn exhausted(prover: &Prover) -> Verdict {
    let graph = prover.graph();
    let all: BTreeSet<_> = (0..graph.variables.len()).collect();
    match exhaust(graph, &vec![all; graph.blocks.len()], || true) {
        Ok(_) => Verdict::Proved,
        Err(Stop::MayFail(failure)) => Verdict::MayFail(graph.risks[failure.risk].clone()),
        Err(other) => Verdict::NoAnswer(format!("{other:?}")),
    }
}
