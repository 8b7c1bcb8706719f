//! Finds the guess that a failure needs, by moving its input towards one that passes.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use super::FailureKind::{Assertion, DivisionByZero, NullDereference, OutOfBounds};
use super::exchange::{Batch, Ending, Mode, Reply, Request};
use super::session::Session;
use super::{Finding, Severity, registers};
use crate::harness::guess::{Guess, Precondition, Scope};
use crate::harness::sites::Sites;
use crate::harness::tape::{Draw, Tape, Value};
use crate::harness::unit::Unit;

const PATIENCE: Duration = Duration::from_secs(1);
const STEP_LIMIT: u64 = 50_000_000;
const MOST_ALIGNMENTS: usize = 8;

/// The same finding, or a hint that names a guess. `draws` are its input, made as small as it can be.
/// `None` when it only shows that a struct which the harness made up is not one that the code expects.
pub async fn blame(
    sites: &Sites,
    unit: &Unit,
    session: &mut Session,
    finding: Finding,
    draws: &[Draw],
) -> Option<Finding> {
    let is_set = |sites: &[u32]| draws.iter().any(|draw| sites.contains(&draw.site) && draw.value.bits != 0);
    for guess in unit.guesses() {
        if let Scope::State(sites) = &guess.scope
            && (finding.kind == NullDereference
                || is_set(sites)
                || differs_with(session, draws, sites, [1]).await)
        {
            return None;
        }
    }
    if finding.severity == Severity::Hint {
        return Some(finding);
    }
    let marks = marks(unit, session, &finding, draws).await;
    for (tag, Guess { condition, scope }) in unit.guesses().iter().enumerate() {
        let is_needed = match scope {
            Scope::Any | Scope::State(_) => true,
            Scope::Marked => marks.contains(&(0, Some(tag))),
            Scope::HandedOn(Precondition { callee, written, depth, lines }) => {
                let bare = |text: &str| text.replace(char::is_whitespace, "");
                let broken = finding.message.strip_prefix(&format!("breaks a precondition of {callee}: "));
                broken.is_some_and(|broken| bare(broken).contains(&bare(written)))
                    && finding.stack.len() == *depth
                    && lines.contains(&finding.location.line)
            }
            Scope::Drawn(site, bits) => draws.iter().any(|it| it.site == *site && it.value.bits == *bits),
            Scope::Beyond(position, length) => {
                let at = |site| draws.iter().filter(move |it| it.site == site).map(|it| it.value.integer());
                at(*position).zip(at(*length)).any(|(position, length)| !(0..=length).contains(&position))
            }
            Scope::Negative(site) => {
                matches!(finding.kind, OutOfBounds | NullDereference)
                    && draws.iter().any(|it| it.site == *site && it.value.integer() < 0)
            }
            Scope::Index(site) => finding.kind == OutOfBounds && is_set(&[*site]),
            Scope::AnyNull => finding.kind == NullDereference,
            Scope::Null(name) => {
                finding.kind == NullDereference
                    && finding.observed.iter().any(|it| it.name == *name && it.value == "NULL")
            }
            Scope::Varying(sites) => {
                let answers = draws.iter().filter(|draw| sites.contains(&draw.site));
                let answers: BTreeSet<i128> = answers.map(|draw| draw.value.integer()).collect();
                answers.len() > 1 && differs_with(session, draws, sites, answers).await
            }
            Scope::Zeros => matches!(finding.kind, NullDereference | DivisionByZero | Assertion),
            Scope::OwnLines => matches!(&finding.stack[..], [only] if only.function == unit.function),
            Scope::Overrun(sites) => finding.overran == Some(tag) && (sites.is_empty() || is_set(sites)),
            // Shrinking has tried zero.
            Scope::Values(sites) => is_set(sites) || differs_with(session, draws, sites, [1]).await,
            Scope::Zero(site) => !is_set(&[*site]) && differs_with(session, draws, &[*site], [1]).await,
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
            return Some(as_hint(finding, condition));
        }
    }
    Some(match registers::needed_read(sites, session, &finding, draws).await {
        Some(read) => as_hint(finding, &read),
        None => finding,
    })
}

fn as_hint(mut finding: Finding, condition: &str) -> Finding {
    finding.0.severity = Severity::Hint;
    finding.0.message += &format!(", if {condition}");
    finding
}

/// The tags that the run gives. Going on after a failed allocation is what the user asked to have checked.
async fn marks(
    unit: &Unit,
    session: &mut Session,
    finding: &Finding,
    draws: &[Draw],
) -> Vec<(u64, Option<usize>)> {
    let has_marks = unit.guesses().iter().any(|guess| matches!(guess.scope, Scope::Marked));
    if !has_marks || !finding.scenario.failing_allocations.is_empty() {
        return Vec::new();
    }
    let reply = run(session, draws.iter().map(|draw| draw.value).collect()).await;
    reply.and_then(|reply| session.exchange.noted_blocks(&reply).ok()).unwrap_or_default()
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
    let failure = end_of(session, draws).await;
    for number in numbers {
        let changed = |draw: &Draw| match sites.contains(&draw.site) {
            true => Draw { value: Value::from_integer(draw.value.kind, number), ..*draw },
            false => *draw,
        };
        if failure.is_some() && end_of(session, &Vec::from_iter(draws.iter().map(changed))).await == failure {
            return false;
        }
    }
    true
}

/// How the run ends in which each site draws its own of these values, and then zeros. Another length or choice
/// changes what is drawn after it, so it may take several runs to put the values in their places.
async fn end_of(session: &mut Session, wanted: &[Draw]) -> Option<(Ending, u64)> {
    let (mut tape, mut end) = (Tape::of(wanted).0, None);
    for _ in 0..MOST_ALIGNMENTS {
        let reply = run(session, tape.clone()).await?;
        end = Some((reply.ending, reply.place));
        let mut by_site: HashMap<u32, VecDeque<Value>> = HashMap::new();
        wanted.iter().for_each(|draw| by_site.entry(draw.site).or_default().push_back(draw.value));
        let own = |draw: &Draw| {
            by_site
                .get_mut(&draw.site)
                .and_then(VecDeque::pop_front)
                .unwrap_or(Value { bits: 0, ..draw.value })
        };
        let aligned: Vec<Value> = session.exchange.draws(reply.drawn).ok()?.iter().map(own).collect();
        if tape.starts_with(&aligned) {
            break;
        }
        tape = aligned;
    }
    end
}

pub(super) async fn run(session: &mut Session, tape: Vec<Value>) -> Option<Reply> {
    let request = Request { mode: Mode::Search, step_limit: STEP_LIMIT, watch: (0, 0) };
    session.run(request, &Batch::of(tape, 0), PATIENCE).await.ok()?
}
