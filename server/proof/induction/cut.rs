//! Runs the graph on unknown values, with each loop cut at its head, and lists what must be shown.

use std::collections::BTreeMap;

use super::expr::{Expr, Kind};
use super::graph::{Exit, Failure, Graph, Step};
use super::terms::{Term, Terms};
use super::{Invariant, Plan};
use crate::core::{Op, Scalar};

const MOST_WORK: usize = 150_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    NoFailure(Failure),
    /// That invariant of the plan holds when its loop is entered.
    Established(usize),
    /// It holds again after a pass through the loop.
    Preserved(usize),
}

pub struct Obligation {
    pub claim: Claim,
    /// The conditions under which the run gets there.
    pub path: Vec<Term>,
    pub condition: Term,
}

/// `name` is an unknown truth value. It stands for "`body` holds for every value of its ghosts".
pub struct CellFact {
    pub name: Term,
    pub body: Term,
}

#[derive(Default)]
pub struct Cut {
    pub terms: Terms,
    pub obligations: Vec<Obligation>,
    pub facts: Vec<CellFact>,
    /// The condition of each path that ends, and of each that goes round a loop that has no exit.
    pub endings: Vec<Term>,
}

#[derive(Clone)]
struct State {
    /// No two states that meet can both have all their conditions true.
    path: Vec<Term>,
    values: Vec<Term>,
}

/// What leaves one pass through a loop.
#[derive(Default)]
struct Pass {
    again: Option<State>,
    exits: Vec<(usize, State)>,
}

struct Cutter<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    cut: Cut,
    /// In the passes that k-induction takes as given, claims are assumed and not checked.
    is_hypothesis: bool,
    blocks_run: usize,
}

/// `None` if the result would be too large.
pub fn cut(graph: &Graph, plan: &Plan) -> Option<Cut> {
    let mut cutter = Cutter { graph, plan, cut: Cut::default(), is_hypothesis: false, blocks_run: 0 };
    let values = (0..graph.variables.len()).map(|var| cutter.unknown(var)).collect();
    cutter.pass(None, State { path: Vec::new(), values })?;
    Some(cutter.cut)
}

impl Cutter<'_> {
    fn unknown(&mut self, var: usize) -> Term {
        let variable = &self.graph.variables[var];
        self.cut.terms.unknown(variable.scalar, &variable.name)
    }

    /// Runs a loop's blocks once from its head, or with no loop, the whole graph.
    fn pass(&mut self, within: Option<usize>, start: State) -> Option<Pass> {
        let graph = self.graph;
        let region = within.map(|index| &graph.loops[index]);
        let mut waiting = BTreeMap::from([(region.map_or(0, |region| region.head), vec![start])]);
        let (mut again, mut exits) = (Vec::new(), Vec::new());
        while let Some((block, states)) = waiting.pop_first() {
            self.blocks_run += 1;
            if self.blocks_run + self.cut.terms.count() > MOST_WORK {
                return None;
            }
            let Some(state) = self.merge(states) else { continue };
            let edges = match graph.loop_at(block) {
                Some(inner) if Some(inner) != within => self.cut_loop(inner, state)?,
                _ => self.block(block, state),
            };
            for (target, state) in edges {
                match region {
                    Some(region) if target == region.head => again.push(state),
                    Some(region) if !region.blocks.contains(&target) => exits.push((target, state)),
                    _ => waiting.entry(target).or_default().push(state),
                }
            }
        }
        Some(Pass { again: self.merge(again), exits })
    }

    /// Returns the ways out of the loop. With a depth of k, the first k passes run as they are, and one
    /// arbitrary later pass runs after k arbitrary passes in which nothing failed.
    fn cut_loop(&mut self, index: usize, entry: State) -> Option<Vec<(usize, State)>> {
        let mut state = entry.clone();
        let mut exits = Vec::new();
        self.claim_invariants(index, &state, &entry, Claim::Established);
        for _ in 0..self.plan.depth {
            let pass = self.pass(Some(index), state)?;
            exits.extend(pass.exits);
            let Some(next) = pass.again else { return Some(exits) };
            self.claim_invariants(index, &next, &entry, Claim::Preserved);
            state = next;
        }
        for &var in &self.graph.loops[index].written {
            state.values[var] = self.unknown(var);
        }
        for _ in 0..self.plan.depth {
            let Some(start) = self.assume_invariants(index, state, &entry) else { return Some(exits) };
            let was_hypothesis = std::mem::replace(&mut self.is_hypothesis, true);
            let pass = self.pass(Some(index), start)?;
            self.is_hypothesis = was_hypothesis;
            let Some(next) = pass.again else { return Some(exits) };
            state = next;
        }
        let Some(start) = self.assume_invariants(index, state, &entry) else { return Some(exits) };
        let pass = self.pass(Some(index), start)?;
        exits.extend(pass.exits);
        if let Some(next) = pass.again {
            self.claim_invariants(index, &next, &entry, Claim::Preserved);
            if exits.is_empty() {
                self.end(&next);
            }
        }
        Some(exits)
    }

    fn claim_invariants(&mut self, index: usize, state: &State, entry: &State, claim: fn(usize) -> Claim) {
        for (number, Invariant { of_loop, condition }) in self.plan.invariants.iter().enumerate() {
            if *of_loop == index {
                let condition = self.evaluate(&condition.cast(Scalar::Bool), state, entry);
                self.claim(claim(number), state, condition);
            }
        }
    }

    fn assume_invariants(&mut self, index: usize, mut state: State, entry: &State) -> Option<State> {
        for invariant in self.plan.invariants.iter().filter(|invariant| invariant.of_loop == index) {
            let mut condition = self.evaluate(&invariant.condition.cast(Scalar::Bool), &state, entry);
            if self.cut.terms.has_ghost(condition) {
                let name = self.cut.terms.unknown(Scalar::Bool, "for_every_index");
                self.cut.facts.push(CellFact { name, body: condition });
                condition = name;
            }
            state = self.assume(state, condition)?;
        }
        Some(state)
    }

    fn claim(&mut self, claim: Claim, state: &State, condition: Term) {
        if !self.is_hypothesis
            && self.cut.terms.integer(condition) != Some(1)
            && !state.path.contains(&condition)
        {
            self.cut.obligations.push(Obligation { claim, path: state.path.clone(), condition });
        }
    }

    /// `None` if the condition plainly cannot hold.
    fn assume(&mut self, mut state: State, condition: Term) -> Option<State> {
        let opposite = self.cut.terms.not(condition);
        match self.cut.terms.integer(condition) {
            Some(0) => return None,
            None if state.path.contains(&opposite) => return None,
            None if !state.path.contains(&condition) => state.path.push(condition),
            _ => {}
        }
        Some(state)
    }

    fn end(&mut self, state: &State) {
        let reached = self.cut.terms.all(&state.path);
        self.cut.endings.push(reached);
    }

    fn block(&mut self, block: usize, state: State) -> Vec<(usize, State)> {
        let block = &self.graph.blocks[block];
        let Some(state) = block.steps.iter().try_fold(state, |state, step| self.step(step, state)) else {
            return Vec::new();
        };
        match &block.exit {
            Exit::Jump(next) => vec![(*next, state)],
            Exit::Branch(test, yes, no) => {
                let test = self.evaluate(test, &state, &state);
                let arms = [(*yes, test), (*no, self.cut.terms.not(test))];
                arms.into_iter()
                    .filter_map(|(next, test)| Some((next, self.assume(state.clone(), test)?)))
                    .collect()
            }
            Exit::End => {
                self.end(&state);
                Vec::new()
            }
        }
    }

    fn step(&mut self, step: &Step, mut state: State) -> Option<State> {
        let operands: Vec<Term> =
            step.operands().into_iter().map(|operand| self.evaluate(operand, &state, &state)).collect();
        match (step, &operands[..]) {
            (&Step::Store(var, ..), &[value]) => state.values[var] = value,
            (&Step::Store(var, ..), all) => {
                let (indices, value) = (&all[..all.len() - 1], all[all.len() - 1]);
                state.values[var] = self.cut.terms.write(state.values[var], indices, value);
            }
            (&Step::Forget(var), _) => state.values[var] = self.unknown(var),
            (&Step::Zero(var), _) => {
                state.values[var] = self.cut.terms.constant(self.graph.variables[var].scalar, 0)
            }
            (Step::Assume(_), _) => return self.assume(state, operands[0]),
            (Step::Check(_, failure), _) => {
                self.claim(Claim::NoFailure(*failure), &state, operands[0]);
                return self.assume(state, operands[0]);
            }
        }
        Some(state)
    }

    fn evaluate(&mut self, expr: &Expr, state: &State, entry: &State) -> Term {
        let state = if *expr.kind() == Kind::AtEntry { entry } else { state };
        let operands: Vec<Term> =
            expr.operands().iter().map(|operand| self.evaluate(operand, state, entry)).collect();
        let terms = &mut self.cut.terms;
        match *expr.kind() {
            Kind::Constant(value) => terms.constant(expr.scalar(), value),
            Kind::Load(var) if operands.is_empty() => state.values[var],
            Kind::Load(var) => terms.read(state.values[var], &operands),
            Kind::Ghost(number) => terms.ghost(expr.scalar(), number),
            Kind::AtEntry => operands[0],
            Kind::Not => terms.not(operands[0]),
            Kind::Cast => terms.cast(operands[0], expr.scalar()),
            Kind::Binary(op) => terms.binary(op, operands[0], operands[1]),
            Kind::Choice => terms.choice(operands[0], operands[1], operands[2]),
        }
    }

    fn merge(&mut self, mut states: Vec<State>) -> Option<State> {
        // Sorting puts side by side the states whose paths parted last.
        states.sort_by(|first, second| first.path.cmp(&second.path));
        let shared = |first: &State, second: &State| {
            first.path.iter().zip(&second.path).take_while(|(a, b)| a == b).count()
        };
        let mut stack: Vec<State> = Vec::new();
        for next in states.into_iter().map(Some).chain([None]) {
            while let [.., below, top] = &stack[..]
                && next.as_ref().is_none_or(|next| shared(below, top) >= shared(top, next))
            {
                let common = shared(below, top);
                let (second, first) = (stack.pop()?, stack.pop()?);
                stack.push(self.join(first, &second, common));
            }
            stack.extend(next);
        }
        stack.pop()
    }

    /// The two paths have their first `common` conditions in common.
    fn join(&mut self, mut first: State, second: &State, common: usize) -> State {
        let terms = &mut self.cut.terms;
        let (is_first, is_second) =
            (terms.all(&first.path.split_off(common)), terms.all(&second.path[common..]));
        for (value, &other) in first.values.iter_mut().zip(&second.values) {
            if *value != other {
                *value = terms.choice(is_first, *value, other);
            }
        }
        let is_either = terms.binary(Op::Or, is_first, is_second);
        first.path.extend(terms.integer(is_either).is_none().then_some(is_either));
        first
    }
}
