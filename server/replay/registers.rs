//! Tells whether a failure rests on what a device's register held. Only its manual says what that can be.
//!
//! A flag may be set or clear, so a failure that needs no more than that is real.

use super::FailureKind::{Assertion, DivisionByZero, Hang, NullDereference};
use super::Finding;
use super::blame::run;
use super::exchange::{Ending, Reply};
use super::session::Session;
use crate::harness::sites::{Role, Sites};
use crate::harness::tape::{Draw, Value};

/// More than this cannot be tried in the time that a finding may take.
const MOST_TRIED: usize = 100;

/// The read that a failure needs, as the end of "if". `draws` are its input, made as small as it can be.
pub async fn needed_read(
    sites: &Sites,
    session: &mut Session,
    finding: &Finding,
    draws: &[Draw],
) -> Option<String> {
    let mut reads: Vec<Draw> = Vec::new();
    for draw in draws.iter().rev().filter(|draw| sites.role(draw.site) == Role::Register) {
        let is_new = reads.iter().all(|it| (it.site, it.value) != (draw.site, draw.value));
        reads.extend((is_new && reads.len() <= MOST_TRIED).then_some(*draw));
    }
    reads.sort_by_key(|read| read.value.bits == 0);
    let words =
        |read: &Draw| Some(format!("{} may read as {:#x}", sites.get(read.site)?.name, read.value.bits));
    let first = reads.first()?;
    let Some(failure) = with(session, draws, first, first.value.bits).await else { return words(first) };
    // These say that a device is in a state which its driver has not set up, or does not expect.
    let is_about_state = matches!(finding.kind, NullDereference | DivisionByZero | Assertion | Hang);
    for read in &reads {
        let bits = read.value.bits;
        let mut fails_with = async |bits| {
            let reply = with(session, draws, read, bits).await;
            reply.filter(|reply| (reply.ending, reply.place) == (failure.ending, failure.place))
        };
        let is_other_index =
            |reply: Reply| reply.ending == Ending::BadIndex && reply.operand != failure.operand;
        let is_needed = match bits.count_ones() {
            _ if reads.len() > MOST_TRIED => true,
            0 if is_about_state => fails_with(u64::MAX).await.is_none(),
            0 => fails_with(1).await.is_none() && fails_with(2).await.is_none(),
            1 if !is_about_state => {
                fails_with(bits << 1).await.is_some_and(|reply| reply.drawn == failure.drawn)
                    || fails_with(u64::MAX).await.is_some_and(is_other_index)
            }
            _ => true,
        };
        if is_needed {
            return words(read);
        }
    }
    None
}

/// The run in which each read like this one gives other bits.
async fn with(session: &mut Session, draws: &[Draw], read: &Draw, bits: u64) -> Option<Reply> {
    let changed = |draw: &Draw| match (draw.site, draw.value) == (read.site, read.value) {
        true => Value::from_bits(draw.value.kind, bits),
        false => draw.value,
    };
    run(session, draws.iter().map(changed).collect()).await
}
