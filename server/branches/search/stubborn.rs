//! Asks CBMC for the input to one branch that the search cannot take, such as the test of a hash.
//!
//! The lengths and calls are those of the cheapest input that gets to the comparison, so only contents are unknown.
//! The answer is a seed like any other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::corpus::Entry;
use super::progress::Progress;
use crate::branches::Job;
use crate::core::{Pinned, Position, Purpose, Sources};
use crate::harness::tape::{Kind, Tape};
use crate::project::settings::BranchName;
use crate::proof::checker::Checker;
use crate::replay::{Compare, FunctionBlocks, place_of};
use crate::source::typed::Node;
use crate::tools::cbmc::Query;
use crate::tools::process::Limits;

/// The search has found nothing for this long.
const STALLED: Duration = Duration::from_millis(400);
/// A question may take one part in this many of the budget.
const QUESTION_PARTS: u32 = 5;
/// After a question that led nowhere, the search goes on alone for this many times as long.
const PAUSE_FACTOR: u32 = 4;
/// CBMC has no chance with a run of more steps, or of more calls and buffers.
const MOST_COST: u64 = 20_000;
const MOST_PINNED: usize = 64;
/// The first is for loops over the bits of a byte, and the second for those of a word.
const LEAST_BOUNDS: [u32; 2] = [10, 66];

#[derive(Default)]
pub struct Stubborn {
    /// For each comparison that has never come out equal, the cost and the shape of the cheapest run that made it.
    unequal: HashMap<u32, (u64, Arc<Pinned>)>,
    asked: HashSet<u64>,
    /// It gives the time at which the next may start.
    question: JoinSet<Instant>,
    paused_until: Option<Instant>,
}

struct Question {
    function: Arc<FunctionBlocks>,
    line: u32,
    block: u64,
    pinned: Arc<Pinned>,
}

impl Stubborn {
    pub fn note(&mut self, entry: &Entry, compares: &[Compare]) {
        let shape = entry.draws.iter().filter(|draw| matches!(draw.value.kind, Kind::Length | Kind::Choice));
        let is_small = entry.cost() <= MOST_COST && shape.clone().count() <= MOST_PINNED;
        let mut pinned = Pinned::new();
        shape
            .filter(|_| is_small)
            .for_each(|draw| pinned.entry(draw.site).or_default().push(draw.value.bits));
        let pinned = Arc::new(pinned);
        for compare in compares {
            if compare.was_ever_equal {
                self.unequal.remove(&compare.place);
            } else if is_small && self.unequal.get(&compare.place).is_none_or(|known| entry.cost() < known.0)
            {
                self.unequal.insert(compare.place, (entry.cost(), pinned.clone()));
            }
        }
    }

    pub fn is_asking(&mut self) -> bool {
        if let Some(Ok(next)) = self.question.try_join_next() {
            self.paused_until = Some(next);
        }
        !self.question.is_empty()
    }

    /// Returns whether it has put a question. `idle` is the time since the search last found something.
    pub fn ask(&mut self, job: &Job, progress: &Progress, idle: Duration) -> bool {
        let now = Instant::now();
        let is_allowed = job.settings.branches.contains(&BranchName::Bmc) && job.tools.cbmc.is_some();
        if !is_allowed || idle < STALLED || self.paused_until.is_some_and(|until| now < until) {
            return false;
        }
        let Some(question) = self.choose(job, progress) else {
            self.paused_until = Some(now + STALLED);
            return false;
        };
        self.asked.insert(question.block);
        let job = job.clone();
        self.question.spawn(async move {
            let tape = question.answer(&job).await;
            let (name, line) = (&question.function.name, question.line);
            tracing::debug!(
                "CBMC's way to line {line} of {name}: {:?} values",
                tape.as_ref().map(|it| it.0.len())
            );
            let pause = if tape.is_some() { Duration::ZERO } else { now.elapsed() * PAUSE_FACTOR };
            match tape {
                Some(tape) => job.seeds.offer(tape),
                None => _ = job.lessons.learnt().unsolved.insert(question.block),
            }
            Instant::now() + pause
        });
        true
    }

    /// The first of some unreached lines that follow a comparison which was never equal. The most lines go first.
    fn choose(&self, job: &Job, progress: &Progress) -> Option<Question> {
        let lessons = job.lessons.learnt();
        let is_wanted = |line: &(u32, u64)| progress.wanted.contains(&line.1);
        let mut questions = Vec::new();
        for function in &progress.functions {
            let stretches: Vec<_> =
                function.lines.chunk_by(|one, next| is_wanted(one) == is_wanted(next)).collect();
            for pair in stretches.windows(2).filter(|pair| is_wanted(&pair[1][0])) {
                let ((_, reached), (line, block)) = (pair[0][0], pair[1][0]);
                let mut before = function.compares.iter().rev().filter(|at| (reached..block).contains(at));
                if !self.asked.contains(&block)
                    && !lessons.unsolved.contains(&block)
                    && let Some((cost, pinned)) = before.find_map(|&at| self.unequal.get(&place_of(at)))
                {
                    let question =
                        Question { function: function.clone(), line, block, pinned: pinned.clone() };
                    questions.push((pair[1].len() as u64 * MOST_COST / cost, question));
                }
            }
        }
        questions.into_iter().max_by_key(|(promise, _)| *promise).map(|(_, question)| question)
    }
}

impl Question {
    async fn answer(&self, job: &Job) -> Option<Tape> {
        let subject = job.subject();
        let sources = subject.sources().await.ok()?;
        let goal = self.statement_in(&sources)?;
        let mut lowered = subject.lower(sources, Purpose::Reaching(goal));
        lowered.core.aim(goal, &self.pinned);
        let checker = Checker::new(&subject, lowered).await.ok()?;
        let deadline = job.deadline.min(Instant::now() + job.settings.timeout / QUESTION_PARTS);
        let sizes = self.pinned.values().flat_map(|drawn| drawn.iter().copied().chain([drawn.len() as u64]));
        let mut bounds =
            LEAST_BOUNDS.map(|least| least.max(sizes.clone().max().unwrap_or(0) as u32 + 3)).to_vec();
        bounds.dedup();
        for bound in bounds {
            let query = Query { cuts_loops: true, traces: true, unsliced: true, ..Query::at(bound) };
            let verdicts = checker.check(&query, Limits { deadline, ..job.limits() }).await.ok()?;
            let way = verdicts.traces().find(|(id, _)| verdicts.faults().any(|(failed, ..)| failed == *id));
            if let Some((_, draws)) = way {
                return Some(Tape(draws.iter().map(|draw| draw.value).collect()));
            }
        }
        None
    }

    fn statement_in(&self, sources: &Sources) -> Option<Position> {
        sources.all.iter().enumerate().find_map(|(source, it)| {
            let named = it.typed.functions.iter().filter(|function| function.name == self.function.name);
            named.flat_map(|function| &function.definition).flat_map(|it| it.nodes()).find_map(|node| {
                let Node::Stmt(statement) = node else { return None };
                let mut places = node
                    .parts()
                    .into_iter()
                    .filter_map(Node::expr)
                    .map(|expr| it.lines.locate(expr.range.start));
                let is_it = places.any(|place| place.line == self.line && place.file == self.function.file);
                is_it.then_some(Position { source, byte: statement.range.start })
            })
        })
    }
}
