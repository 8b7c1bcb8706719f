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
mod lower;
mod scalar;
mod terms;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cut::Claim;
pub use exhaust::{Exhausted, exhaust};
pub use expr::{Expr, Kind, Var};
pub use graph::{Exit, Failure, Graph, Loop, Step};
pub use lower::integer;
pub use scalar::{Op, Scalar};

use self::lower::{Rules, Start};
use super::checker::Subject;
use super::conditions::{self, Cleared, Loops, Obstacle, short_place};
use super::{Proof, Refused};
use crate::replay::Replayer;
use crate::source::parsed::Parsed as Translation;
use crate::tools::cbmc::{Dialect, Model, NoAnswer, Query, Solver, Status};
use crate::tools::process::Limits;

const MOST_CLAIMS: usize = 3000;
const WITNESS: &str = "must fail: some run meets the assumptions";

/// A construct that is not on the list, and the byte where it stands.
#[derive(Debug)]
struct Declined {
    at: usize,
    what: String,
}

impl Declined {
    fn at(at: usize, what: impl Into<String>) -> Self {
        Self { at, what: what.into() }
    }

    fn into_obstacle(self, source: &Translation) -> Obstacle {
        let place = source.locate(self.at);
        Obstacle::new(format!(
            "induction does not cover {} ({})",
            self.what,
            short_place(&place.file, place.line)
        ))
    }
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
    /// What algebra did not show, each with the description of its assertion.
    asserted: Vec<(Claim, String)>,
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
    lifts_caps: bool,
    cleared: Cleared,
}

impl Prover {
    /// It recurses as deeply as the code is nested, and so does [`rewrite`].
    pub fn new(subject: &Subject<'_>) -> Result<Self, Obstacle> {
        let Subject { program, unit, .. } = subject;
        let cbmc = subject.tools.cbmc.clone().ok_or_else(|| Obstacle::new(NoAnswer::Missing.to_string()))?;
        let harness = unit.harness_name();
        let start = match (&unit.any_length, unit.caps.first()) {
            (_, None) => Start::Harness(&harness),
            (Some(parameters), _) => Start::Entry(&unit.function, parameters),
            (None, Some(cap)) => return Err(Obstacle::new(cap.clone())),
        };
        if let Some(stub) = unit.stubs.first() {
            return Err(Obstacle::new(format!("`{stub}` is not defined in any file that was found")));
        }
        let dialect = conditions::dialect(&program.target.flags);
        let rules = Rules {
            is_task: subject.is_task(),
            pointer_bits: if dialect.is_32_bit { 32 } else { usize::BITS },
            char_is_signed: !dialect.char_is_unsigned && std::ffi::c_char::MIN != 0,
            malloc_may_fail: subject.malloc_may_fail(),
            starts_fresh: unit.function == "main",
        };
        let source = program.harnessed();
        let graph = lower::lower(source, start, rules).map_err(|declined| declined.into_obstacle(source))?;
        if let Some(name) = lower::MODELLED
            .iter()
            .find(|name| program.linked.iter().any(|linked| linked.translation.function(name).is_some()))
        {
            return Err(Obstacle::new(format!("another file of the project defines `{name}`")));
        }
        let cleared = conditions::check_apart_from_caps(subject.syntax, unit, Loops::Rewritten)?;
        let lifts_caps = matches!(start, Start::Entry(..));
        Ok(Self { graph: Arc::new(graph), cbmc, scratch: program.scratch().to_owned(), lifts_caps, cleared })
    }

    /// For a function of a bare text, with no native runs to catch a wrong proof.
    #[cfg(test)]
    pub fn of_text(text: &str, entry: &str, is_task: bool, scratch: &Path) -> Result<Self, Obstacle> {
        let source = Translation::parse(text.to_owned(), Path::new("code.c"));
        let rules = Rules {
            is_task,
            pointer_bits: 64,
            char_is_signed: true,
            malloc_may_fail: false,
            starts_fresh: true,
        };
        let graph =
            lower::lower(&source, Start::Harness(entry), rules).map_err(|why| why.into_obstacle(&source))?;
        let cbmc = crate::tools::toolbox::Toolbox::find(&Default::default()).cbmc.expect("CBMC is installed");
        Ok(Self {
            graph: Arc::new(graph),
            cbmc,
            scratch: scratch.to_owned(),
            lifts_caps: false,
            cleared: Cleared::default(),
        })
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
        let scratch: &Path = &self.scratch;
        let model =
            Model::new(&self.cbmc, &[&rewritten.text], "main", Dialect::default(), Vec::new(), scratch)?;
        let report = model.check(&Query { solver, ..Query::at(1) }, limits).await?;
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
        Proof::after_native_runs(
            subject,
            self.cleared,
            replayer,
            "a run of every input and state".into(),
            Vec::new(),
        )
        .await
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
        route.extend(self.lifts_caps.then_some(", for buffers of every length"));
        let describe = |invariant: &Invariant| {
            let place = subject.program.harnessed().locate(graph.loops[invariant.of_loop].landmark.at);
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
        Proof::after_native_runs(subject, self.cleared, replayer, route, invariants).await
    }
}

/// `None` if the program would be too large.
pub fn rewrite(graph: &Arc<Graph>, plan: Plan) -> Option<Rewritten> {
    let cut::Cut { mut terms, obligations, facts, endings } = cut::cut(graph, &plan)?;
    if obligations.len() > MOST_CLAIMS {
        return None;
    }
    let (mut asserted, mut for_cbmc, mut by_algebra) = (Vec::new(), Vec::new(), Vec::new());
    let mut uses_algebra = false;
    for (number, obligation) in obligations.iter().enumerate() {
        let reached = terms.all(&obligation.path);
        let avoided = terms.not(reached);
        let holds = terms.binary(Op::Or, avoided, obligation.condition);
        let description = match obligation.claim {
            Claim::NoFailure(failure) => format!("claim {number}: never {}", failure.what),
            Claim::Established(invariant) => format!("claim {number}: invariant {invariant} holds on entry"),
            Claim::Preserved(invariant) => format!("claim {number}: invariant {invariant} is preserved"),
        };
        if algebra::shows(&mut terms, obligation) {
            uses_algebra = true;
            by_algebra.push((holds, description));
        } else {
            asserted.push((obligation.claim, description.clone()));
            for_cbmc.push((holds, description));
        }
    }
    // Without an assumption, every input is a run.
    let needs_witness = graph.steps().any(|step| matches!(step, Step::Assume(_)));
    if needs_witness {
        let never: Vec<_> = endings.into_iter().map(|ending| terms.not(ending)).collect();
        for_cbmc.push((terms.all(&never), WITNESS.to_owned()));
    }
    let roots: Vec<_> = for_cbmc.iter().map(|(term, _)| *term).collect();
    let assumed = cell_facts::instances(&mut terms, &facts, &roots)?;
    let text = emit::program(&terms, &assumed, &for_cbmc, &by_algebra);
    Some(Rewritten { graph: graph.clone(), plan, text, asserted, needs_witness, uses_algebra })
}
