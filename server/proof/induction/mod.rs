//! Proofs by induction over loops. Anyone may propose invariants; all that is here is trusted.
//! `docs/induction.md` says why each step is sound.

mod algebra;
mod cell_facts;
mod cut;
pub mod describe;
mod emit;
mod exhaust;
mod expr;
mod graph;
mod inline;
mod integers;
mod terms;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::core::{Op, Scalar};
pub use cut::Claim;
pub use exhaust::{Exhausted, Stop, exhaust};
pub use expr::{Expr, Kind, Var};
pub use graph::{Exit, Failure, Graph, Loop, Step};

use integers::{Decision, Integers};

use super::deduction::logic;
use super::{Line, Lowered, Obstacle, Proof, Refused, Subject, short_place};
use crate::core::{Gap, Position, Sources, Stmt};
use crate::replay::Replayer;
use crate::source::translation::Location;
use crate::tools::cbmc::{LoadedProgram, Machine, NoAnswer, Query, Solver, Status};
use crate::tools::process::Limits;

const MOST_CLAIMS: usize = 3000;
const WITNESS: &str = "must fail: some run meets the assumptions";

/// Why a core has no graph.
#[derive(Debug)]
enum Declined {
    Construct(&'static str, Position),
    Gap(Gap, Position),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Invariant {
    /// An index into [`Graph::loops`].
    pub of_loop: usize,
    /// It is to hold at the loop's head, for every value of its ghosts.
    pub condition: Expr,
}

/// A proposed proof.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub invariants: Vec<Invariant>,
    /// How many earlier passes through a loop each pass may take as free of failures.
    pub depth: u32,
}

/// A plan as one loop-free C program.
pub struct Rewritten {
    graph: Arc<Graph>,
    plan: Plan,
    text: String,
    /// What is left for CBMC, each with the description of its assertion.
    asserted: Vec<(Claim, String)>,
    /// Those of them that it need not be asked about.
    pub failing: Vec<Claim>,
    needs_witness: bool,
    uses_algebra: bool,
}

impl Rewritten {
    pub fn left_for_cbmc(&self) -> impl Iterator<Item = Claim> {
        self.asserted.iter().map(|(claim, _)| *claim)
    }
}

/// Evidence that every claim of a plan holds.
pub struct Certificate(Rewritten);

impl Certificate {
    #[cfg(test)]
    pub fn plan(&self) -> &Plan {
        &self.0.plan
    }

    /// The C program that CBMC checked.
    pub fn text(&self) -> &str {
        &self.0.text
    }
}

pub enum Checked {
    Holds(Certificate),
    /// The claims that may not hold.
    Open(Vec<Claim>),
    /// No run meets the assumptions.
    Vacuous,
}

pub struct Prover {
    graph: Arc<Graph>,
    cbmc: PathBuf,
    scratch: PathBuf,
    lowered: Lowered,
}

impl Prover {
    /// `None` if the unit has no loop. It recurses as deeply as the code is nested, and so does [`rewrite`].
    pub fn new(subject: &Subject<'_>, sources: Arc<Sources>) -> Result<Option<Self>, Obstacle> {
        let cbmc = subject.tools.cbmc.as_ref().ok_or(NoAnswer::Missing)?;
        let lowered = subject.lower_uncapped(sources);
        if !lowered.core.statements().any(|one| matches!(one, Stmt::Loop(..) | Stmt::Label(_, Some(_)))) {
            return Ok(None);
        }
        Self::of(lowered, cbmc, subject.program.scratch())
            .map(|prover| Some(prover).filter(|it| !it.graph.loops.is_empty()))
    }

    pub fn of(lowered: Lowered, cbmc: &Path, scratch: &Path) -> Result<Self, Obstacle> {
        lowered.obstacle.clone().map_or(Ok(()), Err)?;
        let graph = inline::inline(&lowered.core).map_err(|declined| match declined {
            Declined::Construct(what, at) => Obstacle::NotInductive(what, Line::of(&lowered.sources, at)),
            Declined::Gap(gap, at) => Obstacle::Gap(gap, Line::of(&lowered.sources, at)),
        })?;
        Ok(Self { graph: Arc::new(graph), cbmc: cbmc.to_owned(), scratch: scratch.to_owned(), lowered })
    }

    pub fn locate(&self, at: Position) -> Location {
        self.lowered.sources.locate(at)
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub async fn check(
        &self,
        rewritten: Rewritten,
        solver: Solver,
        limits: Limits,
    ) -> Result<Checked, NoAnswer> {
        if rewritten.asserted.is_empty() && !rewritten.needs_witness {
            return Ok(Checked::Holds(Certificate(rewritten)));
        }
        let program = LoadedProgram::new(
            &self.cbmc,
            &rewritten.text,
            Machine { is_32_bit: false, object_bits: 8 },
            &self.scratch,
        )?;
        let report = program.check(&Query { solver, ..Query::at(1) }, limits).await?;
        if let Some(warning) = report.warnings.first() {
            return Err(NoAnswer::GaveUp(warning.clone()));
        }
        let has = |description: &str, status: Status| {
            report
                .properties
                .iter()
                .any(|property| property.description == description && property.status == status)
        };
        let open = rewritten.asserted.iter().filter(|(_, description)| !has(description, Status::Holds));
        let open: Vec<Claim> = open.map(|(claim, _)| *claim).collect();
        Ok(if !open.is_empty() {
            Checked::Open(open)
        } else if rewritten.needs_witness && !has(WITNESS, Status::Fails) {
            Checked::Vacuous
        } else {
            Checked::Holds(Certificate(rewritten))
        })
    }

    pub async fn conclude_exhausted(
        &self,
        exhausted: &Exhausted,
        subject: &Subject<'_>,
        replayer: &Replayer,
    ) -> Result<Proof, Refused> {
        assert!(Arc::ptr_eq(&exhausted.0, &self.graph), "the evidence is for this unit");
        // A run that comes back to a state is not followed further.
        let route = "a run of every input and state".into();
        Proof::conclude(subject, &self.lowered, replayer, route, Vec::new(), &[]).await
    }

    pub async fn conclude(
        &self,
        certificate: &Certificate,
        subject: &Subject<'_>,
        replayer: &Replayer,
    ) -> Result<Proof, Refused> {
        let Rewritten { graph, plan, uses_algebra, .. } = &certificate.0;
        assert!(Arc::ptr_eq(graph, &self.graph), "the certificate is for this unit");
        let mut route = match plan.depth {
            0 => "induction over each loop".to_owned(),
            depth => format!("{}-induction over each loop", depth + 1),
        };
        route.extend(uses_algebra.then_some(", with polynomial identities"));
        route.extend((!subject.unit.caps.is_empty()).then_some(", for buffers of every length"));
        let describe = |invariant: &Invariant| {
            let place = self.locate(graph.loops[invariant.of_loop].landmark.at);
            format!(
                "{}: {}",
                short_place(&place.file, place.line),
                describe::invariant(graph, &invariant.condition)
            )
        };
        let mut seen = std::collections::HashSet::new();
        let is_implied = |weak: &&Invariant| {
            let is_part = |one: &Invariant| {
                one.of_loop == weak.of_loop && weak.condition.operands().contains(&one.condition)
            };
            *weak.condition.kind() == Kind::Binary(Op::Or) && plan.invariants.iter().any(is_part)
        };
        let invariants = plan
            .invariants
            .iter()
            .filter(|one| !is_implied(one))
            .map(describe)
            .filter(|text| seen.insert(text.clone()))
            .collect();
        Proof::conclude(subject, &self.lowered, replayer, route, invariants, &[]).await
    }
}

/// `None` if the program would be too large. Until `stop`, claims are first tried as arithmetic on whole numbers.
pub fn rewrite(graph: &Arc<Graph>, plan: Plan, stop: logic::Stop) -> Option<Rewritten> {
    let cut::Cut { mut terms, obligations, facts, endings } = cut::cut(graph, &plan)?;
    if obligations.len() > MOST_CLAIMS {
        return None;
    }
    let (mut asserted, mut for_cbmc, mut by_algebra) = (Vec::new(), Vec::new(), Vec::new());
    let (mut uses_algebra, mut integers, mut failing) = (false, Integers::new(stop), Vec::new());
    for (number, obligation) in obligations.iter().enumerate() {
        let reached = terms.all(&obligation.path);
        let avoided = terms.not(reached);
        let holds = terms.binary(Op::Or, avoided, obligation.condition);
        let description = match obligation.claim {
            Claim::NoFailure(failure) => format!("claim {number}: never {}", graph.risks[failure.risk]),
            Claim::Established(invariant) => format!("claim {number}: invariant {invariant} holds on entry"),
            Claim::Preserved(invariant) => format!("claim {number}: invariant {invariant} is preserved"),
        };
        if algebra::shows(&mut terms, obligation) {
            uses_algebra = true;
            by_algebra.push((holds, description));
            continue;
        }
        let decision = integers.decide(&mut terms, &facts, holds);
        failing.extend((decision == Decision::Fails).then_some(obligation.claim));
        if decision != Decision::Holds {
            asserted.push((obligation.claim, description.clone()));
            for_cbmc.push((holds, description));
        }
    }
    // Without an assumption, every input is a run.
    let has_assumption = graph.steps().any(|step| matches!(step, Step::Assume(_)));
    let never: Vec<_> = endings.into_iter().map(|ending| terms.not(ending)).collect();
    let none_ends = terms.all(&never);
    let needs_witness = has_assumption && integers.decide(&mut terms, &facts, none_ends) != Decision::Fails;
    for_cbmc.extend(needs_witness.then(|| (none_ends, WITNESS.to_owned())));
    let roots: Vec<_> = for_cbmc.iter().map(|(term, _)| *term).collect();
    let assumed = cell_facts::instances(&mut terms, &facts, &roots)?;
    let text = emit::program(&terms, &assumed, &for_cbmc, &by_algebra);
    Some(Rewritten { graph: graph.clone(), plan, text, asserted, failing, needs_witness, uses_algebra })
}
