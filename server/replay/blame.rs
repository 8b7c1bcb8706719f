//! Finds the guess that a failure needs, by moving its input towards one that passes.

use std::time::Duration;

use super::FailureKind::{Assertion, DivisionByZero, NullDereference};
use super::exchange::{Batch, Ending, Mode, Request};
use super::session::Session;
use super::{Finding, Severity};
use crate::harness::guess::{Guess, Scope};
use crate::harness::tape::{Draw, Value};
use crate::harness::unit::Unit;

const PATIENCE: Duration = Duration::from_secs(1);
const STEP_LIMIT: u64 = 50_000_000;

/// The same finding, or a hint that names a guess. `draws` are its input, made as small as it can be.
pub async fn blame(unit: &Unit, session: &mut Session, mut finding: Finding, draws: &[Draw]) -> Finding {
    if finding.severity == Severity::Hint {
        return finding;
    }
    for (tag, Guess { condition, scope }) in unit.guesses().iter().enumerate() {
        let is_set =
            |sites: &[u32]| draws.iter().any(|draw| sites.contains(&draw.site) && draw.value.bits != 0);
        let is_needed = match scope {
            Scope::Any | Scope::State => true,
            Scope::Zeros => matches!(finding.kind, NullDereference | DivisionByZero | Assertion),
            Scope::OwnLines => matches!(&finding.stack[..], [only] if only.function == unit.function),
            Scope::Overrun(sites) => finding.overran == Some(tag) && (sites.is_empty() || is_set(sites)),
            // Shrinking has tried zero.
            Scope::Values(sites) => is_set(sites) || differs_with(session, draws, sites, [1]).await,
            Scope::Bits(1, site) => is_set(&[*site]),
            Scope::Bits(least, site) => {
                let mut values = draws.iter().filter(|draw| draw.site == *site).map(|draw| draw.value.bits);
                match values.find(|bits| bits.count_ones() >= *least) {
                    Some(bits) => {
                        let each = (0..u64::BITS).map(|bit| 1 << bit).filter(|bit| bits & bit != 0);
                        differs_with(session, draws, &[*site], each.map(i128::from).collect::<Vec<_>>()).await
                    }
                    None => false,
                }
            }
        };
        if is_needed {
            finding.0.severity = Severity::Hint;
            finding.0.message += &format!(", if {condition}");
            break;
        }
    }
    finding
}

/// Whether the run draws at these sites, and ends otherwise with each of these numbers there.
async fn differs_with(
    session: &mut Session,
    draws: &[Draw],
    sites: &[u32],
    numbers: impl IntoIterator<Item = i128>,
) -> bool {
    if !draws.iter().any(|draw| sites.contains(&draw.site)) {
        return false;
    }
    let failure = end_of(session, draws.iter().map(|draw| draw.value).collect()).await;
    for number in numbers {
        let changed = |draw: &Draw| match sites.contains(&draw.site) {
            true => Value::from_integer(draw.value.kind, number),
            false => draw.value,
        };
        if failure.is_some() && end_of(session, draws.iter().map(changed).collect()).await == failure {
            return false;
        }
    }
    true
}

async fn end_of(session: &mut Session, tape: Vec<Value>) -> Option<(Ending, u64)> {
    let request = Request { mode: Mode::Search, step_limit: STEP_LIMIT, watch: (0, 0) };
    let reply = session.run(request, &Batch::of(tape, 0), PATIENCE).await.ok()??;
    Some((reply.ending, reply.place))
}
