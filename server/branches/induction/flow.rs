//! What each loop does, read off the graph in terms of the values at its head. It may be wrong: it only proposes.

use std::collections::{BTreeMap, BTreeSet};

use crate::proof::induction::{Exit, Expr, Graph, Kind, Op, Step, Var};

const LARGEST_EXPRESSION: usize = 120;
/// How far past a loop's last block to look for assertions.
const MOST_BLOCKS_AFTER: usize = 400;

#[derive(Clone, Debug)]
pub enum Event {
    /// The cell and its new value.
    Store(Expr, Expr),
    /// Something that has to hold there.
    Claim(Expr),
    /// A branch, and whether one of its arms leaves the loop.
    Test(Expr, bool),
    /// A scalar and its new value.
    Assign(Var, Expr),
    /// The loop goes round again.
    Again,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub event: Event,
    pub block: usize,
    /// The block of the latest branch before it.
    pub last_test: usize,
    /// What holds on every way from the head to it.
    pub conditions: Vec<Expr>,
}

#[derive(Default)]
pub struct Summary {
    /// Those in the loop, and the claims after it.
    pub sites: Vec<Site>,
    /// The variables that change by a constant in each pass, with that constant.
    pub counters: BTreeMap<Var, i128>,
    /// For each inner or later loop, the values with which it is entered.
    pub starts: BTreeMap<usize, BTreeMap<Var, Expr>>,
}

pub struct Flow {
    /// For each block, the variables whose values at its start may still be read.
    pub live: Vec<BTreeSet<Var>>,
    pub summaries: Vec<Summary>,
    /// For each loop, whether a live variable counts its passes.
    pub counts: Vec<bool>,
    draws: BTreeSet<(usize, usize)>,
}

impl Flow {
    pub fn of(graph: &Graph) -> Self {
        let (live, draws) = liveness(graph);
        let summaries: Vec<Summary> = (0..graph.loops.len()).map(|index| summarise(graph, index)).collect();
        let counts = |(summary, found): (&Summary, &crate::proof::induction::Loop)| {
            summary.counters.keys().any(|counter| live[found.head].contains(counter))
        };
        Self { counts: summaries.iter().zip(&graph.loops).map(counts).collect(), live, summaries, draws }
    }

    /// Whether the `Forget` at this block and step gives a value that is used.
    pub fn is_draw(&self, position: (usize, usize)) -> bool {
        self.draws.contains(&position)
    }

    pub fn expressions<'a>(&self, graph: &'a Graph) -> impl Iterator<Item = &'a Expr> {
        let test = |exit: &'a Exit| if let Exit::Branch(test, ..) = exit { Some(test) } else { None };
        graph
            .steps()
            .flat_map(Step::operands)
            .chain(graph.blocks.iter().filter_map(move |block| test(&block.exit)))
    }
}

/// The live variables at each block, and the places of the draws that are used.
pub fn liveness(graph: &Graph) -> (Vec<BTreeSet<Var>>, BTreeSet<(usize, usize)>) {
    let mut live = vec![BTreeSet::new(); graph.blocks.len()];
    let mut draws = BTreeSet::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in graph.blocks.iter().enumerate().rev() {
            let mut now: BTreeSet<Var> =
                block.exit.targets().iter().flat_map(|&next| &live[next]).copied().collect();
            if let Exit::Branch(test, ..) = &block.exit {
                now.extend(test.reads());
            }
            for (position, step) in block.steps.iter().enumerate().rev() {
                let is_used = match step {
                    Step::Store(var, indices, _) if !indices.is_empty() => now.contains(var),
                    _ => step.written().is_none_or(|var| now.remove(&var)),
                };
                if is_used {
                    now.extend(step.operands().into_iter().flat_map(Expr::reads));
                    draws.extend(matches!(step, Step::Forget(_)).then_some((index, position)));
                }
            }
            changed |= now != live[index];
            live[index] = now;
        }
    }
    (live, draws)
}

/// A variable that is not in `values` stands for itself.
#[derive(Clone, Default)]
struct Way {
    values: BTreeMap<Var, Expr>,
    conditions: Vec<Expr>,
    last_test: usize,
}

impl Way {
    fn rewrite(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| {
            if let Kind::Load(var) = part.kind() { self.values.get(var).cloned() } else { None }
        })
    }

    fn assume(&mut self, condition: &Expr) {
        self.conditions.extend(conjuncts(condition));
        let excess = self.conditions.len().saturating_sub(16);
        self.conditions.drain(..excess);
    }

    fn meet(&mut self, other: &Self) {
        self.values.retain(|var, value| other.values.get(var) == Some(value));
        self.conditions.retain(|condition| other.conditions.contains(condition));
    }
}

fn summarise(graph: &Graph, index: usize) -> Summary {
    let own = &graph.loops[index];
    let mut summary = Summary::default();
    let mut waiting = BTreeMap::from([(own.head, Way::default())]);
    let mut again: Option<Way> = None;
    let last = own.blocks.last().unwrap_or(&own.head) + MOST_BLOCKS_AFTER;
    while let Some((block, mut way)) = waiting.pop_first().filter(|(block, _)| *block <= last) {
        if let Some(other) = graph.loop_at(block).filter(|&other| other != index) {
            summary.starts.insert(other, way.values.clone());
            let written = &graph.loops[other].written;
            way.values.retain(|var, _| !written.contains(var));
            way.conditions.retain(|condition| condition.reads().is_disjoint(written));
        }
        let (is_inside, last_test) = (own.blocks.contains(&block), way.last_test);
        let mut note = |event: Event, conditions: &[Expr]| {
            if is_inside || matches!(event, Event::Claim(_)) {
                summary.sites.push(Site { event, block, last_test, conditions: conditions.to_vec() });
            }
        };
        for step in &graph.blocks[block].steps {
            let operands: Vec<Expr> =
                step.operands().into_iter().map(|operand| way.rewrite(operand)).collect();
            match (step, &operands[..]) {
                (&Step::Store(var, ..), [value]) if value.parts().count() <= LARGEST_EXPRESSION => {
                    note(Event::Assign(var, value.clone()), &[]);
                    way.values.insert(var, value.clone());
                }
                (&Step::Store(var, ..), [indices @ .., value]) if !indices.is_empty() => {
                    note(Event::Store(graph.load(var, indices), value.clone()), &way.conditions);
                }
                (Step::Assume(_), [condition]) => way.assume(condition),
                (Step::Check(..), [condition]) => match (condition.constant(), way.conditions.split_last()) {
                    (Some(0), Some((last, earlier))) => note(Event::Claim(last.negated()), earlier),
                    _ => note(Event::Claim(condition.clone()), &way.conditions),
                },
                _ => _ = step.written().map(|var| way.values.remove(&var)),
            }
        }
        let mut edges = Vec::new();
        match &graph.blocks[block].exit {
            Exit::Jump(next) => edges.push((*next, way)),
            Exit::Branch(test, yes, no) => {
                let test = way.rewrite(test);
                note(Event::Test(test.clone(), !own.blocks.contains(yes) || !own.blocks.contains(no)), &[]);
                for (next, condition) in [(*no, test.negated()), (*yes, test)] {
                    let mut arm = Way { last_test: block, ..way.clone() };
                    // What a failure is reached by stays in one piece.
                    if leads_to_failure(graph, next) {
                        arm.conditions.push(condition)
                    } else {
                        arm.assume(&condition)
                    }
                    edges.push((next, arm));
                }
            }
            Exit::End => {}
        }
        for (next, way) in edges {
            if next == own.head {
                note(Event::Again, &way.conditions);
                again.get_or_insert_with(|| way.clone()).meet(&way);
            } else if next > block {
                waiting.entry(next).and_modify(|other| other.meet(&way)).or_insert(way);
            }
        }
    }
    let values = again.unwrap_or_default().values;
    summary.counters =
        values.iter().filter_map(|(&var, value)| Some((var, increment(var, value)?))).collect();
    summary
}

fn leads_to_failure(graph: &Graph, mut block: usize) -> bool {
    loop {
        if graph.blocks[block]
            .steps
            .iter()
            .any(|step| matches!(step, Step::Check(never, _) if never.constant() == Some(0)))
        {
            return true;
        }
        match graph.blocks[block].exit {
            Exit::Jump(next) if next > block => block = next,
            _ => return false,
        }
    }
}

pub fn conjuncts(condition: &Expr) -> Vec<Expr> {
    match (condition.kind(), condition.operands()) {
        (Kind::Binary(Op::And), parts) => parts.iter().flat_map(conjuncts).collect(),
        (Kind::Not, [inner]) if *inner.kind() == Kind::Binary(Op::Or) => {
            inner.operands().iter().flat_map(|part| conjuncts(&part.negated())).collect()
        }
        _ => vec![condition.clone()],
    }
}

pub fn with_value(expr: &Expr, var: Var, value: &Expr) -> Expr {
    expr.replace(&|part| (*part.kind() == Kind::Load(var)).then(|| value.clone()))
}

/// By how much `expr` grows when `var` grows by one, if that is the same nonzero amount throughout.
pub fn slope(expr: &Expr, var: Var) -> Option<i128> {
    let at = |value: i128, others: i128| {
        let number = |part: &Expr| match part.kind() {
            Kind::Load(read) if part.operands().is_empty() => {
                Some(Expr::number(part.scalar(), if *read == var { value } else { others }))
            }
            _ => None,
        };
        expr.replace(&number).constant()
    };
    let slope = at(21, 50)? - at(20, 50)?;
    (slope != 0 && at(37, 60)? - at(30, 60)? == 7 * slope).then_some(slope)
}

/// `step`, if `value` is `var + step`.
pub fn increment(var: Var, value: &Expr) -> Option<i128> {
    if value.reads() != BTreeSet::from([var]) || slope(value, var)? != 1 {
        return None;
    }
    Some(with_value(value, var, &Expr::number(value.scalar(), 100)).constant()? - 100)
        .filter(|&step| step != 0)
}
