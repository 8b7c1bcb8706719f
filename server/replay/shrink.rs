//! Makes an input as small as it can be while it keeps a property, such as failing in the same place.

use std::time::{Duration, Instant};

use super::exchange::{Batch, Ending, Mode, Request};
use super::session::Session;
use crate::harness::sites::{Role, Sites};
use crate::harness::tape::{Draw, Kind, Value};

pub trait Property: Send {
    /// Runs the tape, and returns what it drew if it has the property.
    fn draws_if_held(
        &mut self,
        tape: Vec<Value>,
        patience: Duration,
    ) -> impl Future<Output = Option<Vec<Draw>>> + Send;
}

struct SameFailure<'a> {
    session: &'a mut Session,
    failure: (Ending, u64),
    step_limit: u64,
}

impl Property for SameFailure<'_> {
    async fn draws_if_held(&mut self, tape: Vec<Value>, patience: Duration) -> Option<Vec<Draw>> {
        let request = Request { mode: Mode::Search, step_limit: self.step_limit, watch: (0, 0) };
        let reply = self.session.run(request, &Batch::of(tape, 0), patience).await.ok()??;
        ((reply.ending, reply.place) == self.failure)
            .then(|| self.session.exchange.draws(reply.drawn).ok())?
    }
}

struct Shrinker<'a, P> {
    property: P,
    sites: &'a Sites,
    deadline: Instant,
    best: Vec<Draw>,
}

/// Smaller is simpler: fewer values that matter, then values nearer to zero.
fn size(draws: &[Draw]) -> (usize, u128) {
    let magnitude = |draw: &Draw| match draw.value.kind.is_float() {
        true => u128::from(draw.value.bits.count_ones()) << 64 | u128::from(draw.value.bits),
        false => 2 * draw.value.integer().unsigned_abs() + u128::from(draw.value.integer() < 0),
    };
    (
        draws.iter().rposition(|draw| draw.value.bits != 0).map_or(0, |last| last + 1),
        draws.iter().map(magnitude).sum(),
    )
}

fn with_value(draw: Draw, number: i128) -> Draw {
    Draw { value: Value::from_integer(draw.value.kind, number), ..draw }
}

/// `None` when the tape does not fail in a shared process. It may still in a fresh one.
pub async fn shrink(
    session: &mut Session,
    sites: &Sites,
    tape: &[Value],
    budget: Duration,
) -> Option<Vec<Draw>> {
    let request = Request { mode: Mode::Search, step_limit: u64::MAX, watch: (0, 0) };
    let reply =
        session.run(request, &Batch::of(tape.iter().copied(), 0), Duration::from_secs(60)).await.ok()??;
    let best = session.exchange.draws(reply.drawn).ok().filter(|_| reply.ending.is_failure())?;
    let step_limit = reply.steps.saturating_mul(4).saturating_add(10_000);
    let property = SameFailure { session, failure: (reply.ending, reply.place), step_limit };
    Some(smallest_with(property, sites, best, budget).await)
}

/// `best` has the property.
pub async fn smallest_with(
    property: impl Property,
    sites: &Sites,
    best: Vec<Draw>,
    budget: Duration,
) -> Vec<Draw> {
    let mut shrinker = Shrinker { property, sites, deadline: Instant::now() + budget, best };
    loop {
        let before = size(&shrinker.best);
        shrinker.zero_stretches().await;
        shrinker.drop_calls().await;
        shrinker.shorten_buffers().await;
        shrinker.lower_values().await;
        if size(&shrinker.best) == before || shrinker.is_out_of_time() {
            return shrinker.best;
        }
    }
}

impl<P: Property> Shrinker<'_, P> {
    fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Keeps the changed input if it is smaller and has the property.
    async fn attempt(&mut self, change: impl FnOnce(&mut Vec<Draw>)) -> bool {
        if self.is_out_of_time() {
            return false;
        }
        let mut candidate = self.best.clone();
        change(&mut candidate);
        if candidate == self.best {
            return false;
        }
        let patience = self.deadline.saturating_duration_since(Instant::now());
        let drawn =
            self.property.draws_if_held(candidate.iter().map(|draw| draw.value).collect(), patience).await;
        let Some(drawn) = drawn.filter(|drawn| size(drawn) < size(&self.best)) else { return false };
        self.best = drawn;
        true
    }

    /// Zeroes all the contents, then halves of them, and so on. Lengths and choices of calls stay.
    async fn zero_stretches(&mut self) {
        let sites = self.sites;
        let mut stretch = self.best.len();
        while stretch > 1 && stretch * 64 >= self.best.len() {
            for start in (0..self.best.len()).step_by(stretch) {
                let contents = |draw: &&mut Draw| sites.role(draw.site) != Role::Structure;
                self.attempt(|draws| {
                    draws
                        .iter_mut()
                        .skip(start)
                        .take(stretch)
                        .filter(contents)
                        .for_each(|draw| draw.value.bits = 0)
                })
                .await;
            }
            stretch /= 2;
        }
    }

    /// Drops the draws from one turn of a loop to a later one: earlier calls, or the rounds of a program's own loop.
    async fn drop_calls(&mut self) {
        let mut start = 0;
        while start < self.best.len() && !self.is_out_of_time() {
            let first = self.best[start];
            let is_turn = first.value.kind == Kind::Choice || self.sites.is_asked_for(first.site);
            let later = (start + 1..self.best.len()).take(4096).filter(|&index| {
                is_turn && (self.best[index].site, self.best[index].caller) == (first.site, first.caller)
            });
            let turns: Vec<usize> = later.collect();
            let mut dropped = false;
            for turn in [turns.len().saturating_sub(1), turns.len() / 2, 1, 0]
                .into_iter()
                .filter_map(|turn| turns.get(turn))
            {
                dropped = dropped || self.attempt(|draws| _ = draws.drain(start..*turn)).await;
            }
            // A call that fails by itself needs nothing after it, and may be the entry's own.
            let is_last = first.value.kind == Kind::Choice && turns.is_empty();
            dropped = dropped || (is_last && self.attempt(|draws| draws[start].value.bits = 0).await);
            start += usize::from(!dropped);
        }
    }

    /// Takes elements out of each buffer, and lowers its length to match.
    async fn shorten_buffers(&mut self) {
        let mut at = 0;
        while at < self.best.len() {
            let length = |best: &[Draw]| {
                best.get(at)
                    .filter(|draw| draw.value.kind == Kind::Length)
                    .map_or(0, |draw| draw.value.bits as usize)
            };
            let mut stretch = length(&self.best);
            // Between a length and its elements there may be the choice of NULL.
            let first = at
                + 1
                + usize::from(self.best.get(at + 1).is_some_and(|draw| draw.value.kind == Kind::Choice));
            while stretch > 0 && !self.is_out_of_time() {
                let mut start = 0;
                while start + stretch <= length(&self.best) && first + start + stretch <= self.best.len() {
                    let remaining = (length(&self.best) - stretch) as i128;
                    let shorten = |draws: &mut Vec<Draw>| {
                        draws.drain(first + start..first + start + stretch);
                        draws[at] = with_value(draws[at], remaining);
                    };
                    start += if self.attempt(shorten).await { 0 } else { stretch };
                }
                stretch /= 2;
            }
            at += 1;
        }
    }

    async fn lower_values(&mut self) {
        let mut index = 0;
        while index < self.best.len() && !self.is_out_of_time() {
            let draw = self.best[index];
            if draw.value.bits != 0 && !self.set(index, with_value(draw, 0)).await {
                match (draw.value.kind, self.sites.role(draw.site)) {
                    (Kind::F32 | Kind::F64, _) => {
                        _ = self.set(index, with_value(draw, 1)).await
                            || self.set(index, with_value(draw, draw.value.integer())).await
                    }
                    // It may be a set of flags.
                    (Kind::Choice, Role::Raw) => self.clear_bits(index).await,
                    (_, Role::Register) => {
                        self.clear_bits(index).await;
                        while self
                            .attempt(|draws| {
                                draws.get_mut(index).into_iter().for_each(|it| it.value.bits >>= 1)
                            })
                            .await
                        {}
                    }
                    (Kind::Choice | Kind::Bool, _) => {}
                    // A letter or a digit reads better than the lowest code that fails.
                    (_, Role::Byte) => {
                        _ = self.set(index, with_value(draw, b'0'.into())).await
                            || self.set(index, with_value(draw, b'a'.into())).await
                    }
                    _ => self.bisect(index).await,
                }
            }
            index += 1;
        }
    }

    async fn clear_bits(&mut self, index: usize) {
        let bits = self.best[index].value.bits;
        for bit in (0..u64::BITS).map(|bit| 1 << bit).filter(|bit| bits & bit != 0) {
            self.attempt(|draws| draws.get_mut(index).into_iter().for_each(|it| it.value.bits &= !bit)).await;
        }
    }

    async fn set(&mut self, index: usize, draw: Draw) -> bool {
        self.attempt(|draws| draws.get_mut(index).into_iter().for_each(|place| *place = draw)).await
    }

    /// Looks for the failing value nearest to zero: by doubling, since it is often small, and then by halving.
    async fn bisect(&mut self, index: usize) {
        let draw = self.best[index];
        let is_negative =
            draw.value.integer() < 0 && !self.set(index, with_value(draw, -draw.value.integer())).await;
        let (mut passes, mut fails) = (0, draw.value.integer().abs());
        let mut is_doubling = true;
        while fails - passes > 1 && !self.is_out_of_time() {
            let middle = (passes + fails) / 2;
            let size = if is_doubling { middle.min(passes * 4 + 1) } else { middle };
            if self.set(index, with_value(draw, if is_negative { -size } else { size })).await {
                (fails, is_doubling) = (size, false);
            } else {
                passes = size;
            }
        }
    }
}
