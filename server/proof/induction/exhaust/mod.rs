//! Runs the graph on every input, and from every state of a loop until no state is new.

mod state;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use self::state::{Cells, MOST_TRIED, Split, State, Value, between};
use super::expr::Var;
use super::graph::{Exit, Failure, Graph, Step};

/// For the runs that wait, and again for the states that were seen.
const MOST_BYTES: usize = 12 << 20;
/// For the run that goes on.
const LARGEST_STATE: usize = 36 << 20;
/// A wide input that is split this often in a row counts the passes of a loop, which never ends here.
const MOST_NARROWINGS: u32 = 300;
const STEPS_BETWEEN_LOOKS: u32 = 1024;

/// Evidence that no run of the graph fails.
pub struct Exhausted(pub(super) Arc<Graph>);

#[derive(Debug, PartialEq)]
pub enum Stop {
    /// Perhaps only because a value was not known.
    MayFail(Failure),
    TooMany,
    /// No run meets the assumptions.
    Vacuous,
}

#[derive(Clone)]
struct Run {
    state: State,
    block: usize,
    step: usize,
    /// Whether it has parted from another run since the last head of a loop.
    has_forked: bool,
    /// The wide input that was split last, and how often.
    narrowed: (u64, u32),
}

enum Next {
    GoOn,
    Fork(usize),
    /// Its assumptions cannot hold.
    Refused,
    Ended,
    Stop(Stop),
}

/// A loop's head, and all that a state holds there. Open values are named by their order.
type Seen = (usize, Box<[(Var, Value)]>, Box<[(Var, Rc<Cells>)]>);

struct Explorer<'a> {
    graph: &'a Graph,
    kept: &'a [BTreeSet<Var>],
    seen: HashSet<Seen>,
    seen_bytes: usize,
    names: u64,
}

/// `kept` has, for each block, the variables worth keeping. The others are forgotten at a loop's head, so a
/// wrong list can only lose the proof. `goes_on` is asked now and then.
pub fn exhaust(
    graph: &Arc<Graph>,
    kept: &[BTreeSet<Var>],
    goes_on: impl Fn() -> bool,
) -> Result<Exhausted, Stop> {
    let mut explorer = Explorer { graph, kept, seen: HashSet::new(), seen_bytes: 0, names: 0 };
    let first = Run { state: State::unknown(graph), block: 0, step: 0, has_forked: false, narrowed: (0, 0) };
    let (mut waiting_bytes, mut steps, mut has_ended) = (first.state.bytes(), 0_u32, false);
    let mut waiting = vec![first];
    while let Some(mut run) = waiting.pop() {
        waiting_bytes -= run.state.bytes();
        loop {
            steps = steps.wrapping_add(1);
            if steps % STEPS_BETWEEN_LOOKS == 0 && (!goes_on() || run.state.bytes() > LARGEST_STATE) {
                return Err(Stop::TooMany);
            }
            let other = match explorer.advance(&mut run) {
                Ok(Next::GoOn) => continue,
                Ok(Next::Refused) => break,
                Ok(Next::Ended) => {
                    has_ended = true;
                    break;
                }
                Ok(Next::Stop(stop)) => return Err(stop),
                Ok(Next::Fork(block)) => Run { block, ..run.clone() },
                Err(split) => run.split_off(split),
            };
            waiting_bytes += other.state.bytes();
            if waiting_bytes > MOST_BYTES || other.narrowed.1 > MOST_NARROWINGS {
                return Err(Stop::TooMany);
            }
            waiting.push(other);
        }
    }
    if has_ended { Ok(Exhausted(graph.clone())) } else { Err(Stop::Vacuous) }
}

impl Run {
    fn split_off(&mut self, split: Split) -> Self {
        if split.size > MOST_TRIED {
            self.narrowed = (split.name, if self.narrowed.0 == split.name { self.narrowed.1 + 1 } else { 0 });
        }
        self.has_forked = true;
        Self { state: self.state.split_off(split), ..*self }
    }

    fn go_to(&mut self, block: usize) {
        (self.block, self.step) = (block, ENTERING);
    }
}

/// The step of a run that has come to a block, and has not yet been compared with those before it.
const ENTERING: usize = usize::MAX;

impl Explorer<'_> {
    /// Takes one step. After a [`Split`] nothing has changed, and each part takes the step again.
    fn advance(&mut self, run: &mut Run) -> Result<Next, Split> {
        let graph = self.graph;
        if run.step == ENTERING {
            run.step = 0;
            if run.has_forked && graph.loop_at(run.block).is_some() && !self.is_new(run) {
                return Ok(Next::Ended);
            }
        }
        let block = &graph.blocks[run.block];
        if let Some(step) = block.steps.get(run.step) {
            let next = self.step(step, &mut run.state)?;
            run.step += 1;
            return Ok(next);
        }
        match &block.exit {
            Exit::End => return Ok(Next::Ended),
            Exit::Jump(next) => run.go_to(*next),
            Exit::Branch(test, yes, no) => {
                let truth = run.state.known(graph, test)?;
                run.go_to(if truth == Some(0) { *no } else { *yes });
                if truth.is_none() {
                    run.has_forked = true;
                    return Ok(Next::Fork(*no));
                }
            }
        }
        Ok(Next::GoOn)
    }

    fn step(&mut self, step: &Step, state: &mut State) -> Result<Next, Split> {
        let graph = self.graph;
        match step {
            Step::Assume(condition) if state.known(graph, condition)? == Some(0) => return Ok(Next::Refused),
            Step::Check(condition, failure)
                if state.known(graph, condition)?.is_none_or(|truth| truth == 0) =>
            {
                return Ok(Next::Stop(Stop::MayFail(*failure)));
            }
            Step::Assume(_) | Step::Check(..) => {}
            &Step::Forget(var) if graph.is_array(var) => state.arrays[var] = None,
            &Step::Zero(var) if graph.is_array(var) => {
                state.arrays[var] = Some(Rc::new(Cells { written: Vec::new(), rest: Some(0) }));
            }
            &Step::Forget(var) => state.values[var] = self.named(var, Value::Any),
            &Step::Zero(var) => state.values[var] = self.named(var, Value::Known(0)),
            Step::Store(var, _, value) if !graph.is_array(*var) => {
                state.values[*var] = self.named(*var, state.evaluate(graph, value)?);
            }
            Step::Store(var, indices, value) => {
                let (position, value) = (state.position(graph, *var, indices)?, state.known(graph, value)?);
                let Some(position) = position else {
                    state.arrays[*var] = None;
                    return Ok(Next::GoOn);
                };
                let Cells { written, rest } = Rc::make_mut(state.arrays[*var].get_or_insert_default());
                written.resize(written.len().max(position + 1), *rest);
                written[position] = value.map(|value| value as i64);
            }
        }
        Ok(Next::GoOn)
    }

    /// Gives an unknown integer a name, so that later tests can narrow it.
    fn named(&mut self, var: Var, value: Value) -> Value {
        let scalar = self.graph.variables[var].scalar;
        self.names += 1;
        match value {
            _ if scalar.is_float() => Value::Any,
            Value::Any => between(self.names, scalar.least(), scalar.most()),
            value => value,
        }
    }

    /// Forgets what is not kept, and tells whether no run has gone on from this very state.
    fn is_new(&mut self, run: &mut Run) -> bool {
        run.has_forked = false;
        let whole = std::mem::replace(&mut run.state, State::unknown(self.graph));
        let (mut names, mut values, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        let mut bytes = 2 * size_of::<Seen>();
        for &var in &self.kept[run.block] {
            let mut value = whole.values[var];
            (run.state.values[var], run.state.arrays[var]) = (value, whole.arrays[var].clone());
            if let Value::Open { name, .. } = &mut value {
                names.push(*name);
                *name = names.iter().take_while(|earlier| *earlier != name).count() as u64;
            }
            values.push((var, value));
            if let Some(cells) = &whole.arrays[var] {
                bytes += size_of::<Cells>() + size_of_val(&*cells.written);
                arrays.push((var, cells.clone()));
            }
        }
        bytes += size_of_val(&*values);
        let key: Seen = (run.block, values.into(), arrays.into());
        if self.seen_bytes + bytes > MOST_BYTES {
            return !self.seen.contains(&key);
        }
        let is_new = self.seen.insert(key);
        self.seen_bytes += if is_new { bytes } else { 0 };
        is_new
    }
}
