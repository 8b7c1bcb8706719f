//! Runs the graph on small inputs, and keeps the states seen at each loop's head. They only guide guesses.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::flow::Flow;
use crate::proof::induction::{Exit, Expr, Graph, Kind, Op, Scalar, Step, Var};

const STEPS_IN_ALL: usize = 120_000;
const STEPS_IN_A_RUN: usize = 12_000;
const MOST_RUNS: usize = 400;
const MOST_SAMPLES: usize = 400;
/// A constant below this is never taken for a size.
const LEAST_SIZE: i128 = 16;

#[derive(Clone, Default)]
struct Cells {
    /// Decides what the cells hold that were never written. Without it they hold zero.
    seed: Option<u64>,
    written: HashMap<Vec<i128>, i128>,
}

#[derive(Clone)]
pub struct State {
    values: Vec<i128>,
    arrays: BTreeMap<Var, Rc<Cells>>,
    /// Each size, and the small one that stands for it in this run.
    sizes: Rc<Vec<(i128, i128)>>,
}

pub struct Sample {
    now: State,
    entry: Rc<State>,
    /// The loop has not gone round yet.
    pub is_first: bool,
}

impl Sample {
    pub fn value(&self, expr: &Expr, ghosts: &[i128]) -> i128 {
        evaluate(expr, &self.now, &self.entry, ghosts)
    }
}

#[derive(Default)]
pub struct Seen {
    /// For each loop.
    pub samples: Vec<Vec<Sample>>,
    /// A run at the real sizes failed, so there is no proof to find.
    pub failure: Option<crate::core::Position>,
}

pub fn observe(graph: &Graph, flow: &Flow) -> Seen {
    let constants: BTreeSet<i128> =
        flow.expressions(graph).flat_map(Expr::parts).filter_map(literal).collect();
    let mut runner = Runner {
        graph,
        flow,
        constants: constants.into_iter().collect(),
        random: fastrand::Rng::with_seed(1),
        seen: Seen { samples: graph.loops.iter().map(|_| Vec::new()).collect(), failure: None },
        known: HashSet::new(),
        zero_in: 2,
    };
    let sizes = sizes(graph);
    let has_arrays = graph
        .variables
        .iter()
        .flat_map(|variable| &variable.lengths)
        .any(|length| length.constant().is_none_or(|length| length >= LEAST_SIZE));
    if !has_arrays || sizes.is_empty() {
        runner.run_many(&[]);
    }
    if !sizes.is_empty() && (has_arrays || runner.seen.samples.iter().any(Vec::is_empty)) {
        runner.run_many(&sizes);
    }
    runner.seen
}

pub fn literal(expr: &Expr) -> Option<i128> {
    expr.operands().is_empty().then(|| expr.constant()).flatten()
}

/// The large constants that array lengths and the exits of loops depend on.
fn sizes(graph: &Graph) -> Vec<i128> {
    let mut sources: Vec<&Expr> = graph.variables.iter().flat_map(|variable| &variable.lengths).collect();
    for found in &graph.loops {
        for exit in found.blocks.iter().map(|&block| &graph.blocks[block].exit) {
            if let Exit::Branch(test, yes, no) = exit
                && !(found.blocks.contains(yes) && found.blocks.contains(no))
                && matches!(test.kind(), Kind::Binary(Op::Lt | Op::Le))
            {
                sources.push(test);
            }
        }
    }
    for _ in 0..3 {
        let read: BTreeSet<Var> = sources.iter().flat_map(|source| source.reads()).collect();
        for step in graph.steps() {
            if let Step::Store(var, indices, value) = step
                && indices.is_empty()
                && read.contains(var)
                && !value.reads().contains(var)
            {
                sources.push(value);
            }
        }
    }
    let all: BTreeSet<i128> = sources.into_iter().flat_map(Expr::parts).filter_map(literal).collect();
    let mut sizes: Vec<i128> = all.into_iter().filter(|&size| size >= LEAST_SIZE).collect();
    sizes.dedup_by(|next, kept| *next - *kept <= 2);
    sizes
}

/// The latest draw, so that it can be made again when an assumption refuses it.
struct Retry {
    position: (usize, usize),
    undo: Vec<(Var, i128)>,
    tries: u32,
}

struct Runner<'a> {
    graph: &'a Graph,
    flow: &'a Flow,
    constants: Vec<i128>,
    random: fastrand::Rng,
    seen: Seen,
    known: HashSet<u64>,
    /// In this run, one draw in so many is zero.
    zero_in: u32,
}

impl Runner<'_> {
    fn run_many(&mut self, sizes: &[i128]) {
        let mut steps = 0;
        let most_runs =
            if self.graph.variables.iter().any(|one| !one.lengths.is_empty()) { 60 } else { MOST_RUNS };
        for run in 0..MOST_RUNS {
            let is_enough = run > most_runs && self.seen.samples.iter().all(|samples| samples.len() > 40);
            if steps > STEPS_IN_ALL || self.seen.failure.is_some() || is_enough {
                break;
            }
            self.zero_in = [2, 4, 16][run % 3];
            let small = sizes.iter().map(|&size| (size, self.random.i128(3..=6))).collect();
            let values = vec![0; self.graph.variables.len()];
            steps += self.run(State { values, arrays: BTreeMap::new(), sizes: Rc::new(small) });
        }
    }

    /// Returns how many steps it took.
    fn run(&mut self, mut state: State) -> usize {
        let graph = self.graph;
        let mut entries: Vec<Option<(Rc<State>, usize)>> = vec![None; graph.loops.len()];
        let (mut block, mut position) = (0, 0);
        let mut retry: Option<Retry> = None;
        for steps in 0..STEPS_IN_A_RUN {
            let value = |expr: &Expr, state: &State| evaluate(expr, state, state, &[]);
            let goes_on = match graph.blocks[block].steps.get(position) {
                Some(Step::Check(condition, failure)) if value(condition, &state) == 0 => {
                    self.seen.failure = state.sizes.is_empty().then_some(failure.at);
                    return steps;
                }
                Some(Step::Assume(condition)) if value(condition, &state) == 0 => false,
                Some(step) => {
                    if !self.step(step, (block, position), &mut state, &mut retry) {
                        return steps;
                    }
                    position += 1;
                    true
                }
                None => {
                    let next = match &graph.blocks[block].exit {
                        Exit::Jump(next) => Some(*next),
                        Exit::Branch(test, yes, no) => {
                            Some(if value(test, &state) != 0 { *yes } else { *no })
                        }
                        Exit::End => None,
                    };
                    if let Some(index) = next.and_then(|next| graph.loop_at(next)) {
                        let earlier = entries[index].take().filter(|_| next <= Some(block));
                        let (entry, passes) = earlier.unwrap_or_else(|| (Rc::new(state.clone()), 0));
                        self.record(index, &state, &entry, passes);
                        entries[index] = Some((entry, passes + 1));
                        retry = None;
                    }
                    (block, position) = (next.unwrap_or(block), 0);
                    next.is_some()
                }
            };
            if !goes_on {
                let Some(retry) = retry.as_mut().filter(|retry| retry.tries < 12) else { return steps };
                retry.undo.drain(..).rev().for_each(|(var, old)| state.values[var] = old);
                retry.tries += 1;
                (block, position) = retry.position;
            }
        }
        STEPS_IN_A_RUN
    }

    /// False if the run has left its array.
    fn step(
        &mut self,
        step: &Step,
        position: (usize, usize),
        state: &mut State,
        retry: &mut Option<Retry>,
    ) -> bool {
        let Some(var) = step.written() else { return true };
        let variable = &self.graph.variables[var];
        let mut operands: Vec<i128> =
            step.operands().into_iter().map(|expr| evaluate(expr, state, state, &[])).collect();
        if !variable.lengths.is_empty() {
            let value = operands.pop();
            let inside = |(index, length)| (0..evaluate(length, state, state, &[])).contains(index);
            let is_inside = operands.iter().zip(&variable.lengths).all(inside);
            let cells = state.arrays.entry(var).or_default();
            match value {
                Some(value) => _ = Rc::make_mut(cells).written.insert(operands, value),
                None => {
                    let seed = matches!(step, Step::Forget(_)).then(|| self.random.u64(..));
                    *cells = Rc::new(Cells { seed, written: HashMap::new() });
                }
            }
            *retry = None;
            return is_inside;
        }
        let value = match step {
            Step::Forget(_) if self.flow.is_draw(position) => {
                let tries =
                    retry.take().filter(|retry| retry.position == position).map_or(0, |retry| retry.tries);
                *retry = Some(Retry { position, undo: Vec::new(), tries });
                self.draw(variable.scalar, tries, state)
            }
            Step::Forget(_) => of_type(variable.scalar, self.random.i128(-9..=9)),
            _ => operands.pop().unwrap_or(0),
        };
        let old = std::mem::replace(&mut state.values[var], value);
        retry.iter_mut().for_each(|retry| retry.undo.push((var, old)));
        true
    }

    fn draw(&mut self, scalar: Scalar, tries: u32, state: &State) -> i128 {
        let random = &mut self.random;
        let value = match random.u32(..if tries > 1 { 6 } else { 24 }) {
            _ if random.u32(..self.zero_in) == 0 => 0,
            0..3 => {
                random.choice(&self.constants).map_or(1, |&near| shrunk(near, state) + random.i128(-1..=1))
            }
            3 if scalar.is_signed() => random.i128(-5..0),
            _ => random.i128(1..=9),
        };
        of_type(scalar, value)
    }

    fn record(&mut self, index: usize, state: &State, entry: &Rc<State>, passes: usize) {
        let mut hasher = DefaultHasher::new();
        let head = self.graph.loops[index].head;
        self.flow.live[head].iter().for_each(|&var| state.values[var].hash(&mut hasher));
        (index, passes == 0, &state.sizes, state.arrays.values().map(|cells| cells.seed).collect::<Vec<_>>())
            .hash(&mut hasher);
        let samples = &mut self.seen.samples[index];
        // A long count would crowd out the other runs, but every new state of a machine is of use.
        let is_wanted = passes < 12 || passes.is_power_of_two() || !self.flow.counts[index];
        if samples.len() < MOST_SAMPLES && is_wanted && self.known.insert(hasher.finish()) {
            samples.push(Sample { now: state.clone(), entry: entry.clone(), is_first: passes == 0 });
        }
    }
}

fn shrunk(constant: i128, state: &State) -> i128 {
    let near = state.sizes.iter().find(|(size, _)| (constant - size).abs() <= 2);
    near.map_or(constant, |(size, small)| constant - size + small)
}

fn of_type(scalar: Scalar, value: i128) -> i128 {
    if scalar.is_float() { of_float(scalar, value as f64) } else { scalar.wrap(value) }
}

fn of_float(scalar: Scalar, value: f64) -> i128 {
    if scalar.bits() == 32 { f64::from(value as f32) } else { value }.to_bits().into()
}

fn evaluate(expr: &Expr, state: &State, entry: &State, ghosts: &[i128]) -> i128 {
    let (scalar, operands) = (expr.scalar(), expr.operands());
    let operand = |position: usize| evaluate(&operands[position], state, entry, ghosts);
    let float = |position: usize| f64::from_bits(operand(position) as u64);
    match *expr.kind() {
        Kind::Constant(value) if scalar.is_float() => value,
        Kind::Constant(value) => shrunk(value, state),
        Kind::Load(var) if operands.is_empty() => state.values[var],
        Kind::Load(var) => {
            let Some(cells) = state.arrays.get(&var) else { return 0 };
            let indices: Vec<i128> = (0..operands.len()).map(operand).collect();
            let unwritten = |seed| {
                let mixed =
                    indices.iter().fold(seed, |mixed: u64, &index| mixed.rotate_left(9) ^ index as u64);
                of_type(scalar, fastrand::Rng::with_seed(mixed).i128(-3..=12))
            };
            cells.written.get(&indices).copied().unwrap_or_else(|| cells.seed.map_or(0, unwritten))
        }
        Kind::Ghost(number) => ghosts.get(number).copied().unwrap_or(0),
        Kind::AtEntry => evaluate(&operands[0], entry, entry, ghosts),
        Kind::Not => (operand(0) == 0).into(),
        Kind::Choice => operand(if operand(0) != 0 { 1 } else { 2 }),
        Kind::Cast if !operands[0].scalar().is_float() => of_type(scalar, operand(0)),
        Kind::Cast if scalar == Scalar::Bool => (float(0) != 0.0).into(),
        Kind::Cast if scalar.is_float() => of_float(scalar, float(0)),
        Kind::Cast => scalar.wrap(float(0) as i128),
        Kind::Binary(op) if operands[0].scalar().is_float() => match (op, float(0), float(1)) {
            (Op::Add, left, right) => of_float(scalar, left + right),
            (Op::Sub, left, right) => of_float(scalar, left - right),
            (Op::Mul, left, right) => of_float(scalar, left * right),
            (Op::Div, left, right) => of_float(scalar, left / right),
            (Op::Eq, left, right) => (left == right).into(),
            (Op::Lt, left, right) => (left < right).into(),
            (_, left, right) => (left <= right).into(),
        },
        Kind::Binary(op) => match (op, scalar, operand(0)) {
            (Op::And, _, 0) => 0,
            (Op::Or, Scalar::Bool, 1) => 1,
            (_, _, left) => op.apply(operands[0].scalar(), left, operand(1)).unwrap_or(0),
        },
    }
}
