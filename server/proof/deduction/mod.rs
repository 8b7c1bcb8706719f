//! Proofs by deduction: for buffers and strings of every length, and after any number of earlier calls.
//! Anyone may propose invariants. `docs/deduction.md` says why each step is sound, and what here is trusted.

mod access;
mod admission;
mod evaluate;
mod history;
mod inputs;
mod lasting;
mod library;
pub mod logic;
mod loops;
mod memory;
pub mod names;
mod numbers;
mod promises;
mod recursion;
mod run;
mod state;
mod summary;
mod tidiness;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use logic::{Answer, Given, Node, Solver, Stop, Term};
use names::{Name, Writer};
pub use summary::Summary;

use super::{Lowered, Obstacle, Proof, Refused, short_place};
use crate::core::{Expr, Gap, Position, Risk, Sources};
use crate::harness::contracts::{ACCEPTS, ENSURES};
use crate::harness::opening::Opening;
use crate::project::settings::OptionalKind;
use crate::replay::Replayer;

/// Something that must hold wherever the guard does.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub guard: Term,
    pub truth: Term,
    pub risk: Risk,
    pub at: Position,
    /// It is in a call that comes before the entry.
    pub is_earlier: bool,
    pub access: Option<Access>,
    pub check: Option<Expr>,
}

impl Obligation {
    /// Whether it needs nothing more once every loop and recursion is shown to end.
    pub fn is_about_ending(&self) -> bool {
        matches!(self.risk, Risk::Gap(Gap::LoopBesideCheck | Gap::Endless))
    }
}

/// The same, where a proof can do without it, and then leaves a kind of failure open.
#[derive(Clone, Copy, Debug)]
pub struct Extra {
    pub guard: Term,
    pub truth: Term,
    pub kind: OptionalKind,
}

/// What a reason can say of a pointer.
#[derive(Clone, Debug)]
pub struct Access {
    pub pointer: Option<Expr>,
    /// The names of those that it may point into.
    pub objects: Vec<String>,
    pub is_null: Term,
    pub is_known: Term,
    pub is_live: Term,
}

/// A place where values are forgotten, and only invariants say anything of them.
#[derive(Debug)]
pub struct Cut {
    pub subject: Subject,
    pub is_earlier: bool,
    pub slots: Vec<Slot>,
    /// Those of its slots. An older unknown is the same in each pass of a loop.
    pub ages: RangeInclusive<usize>,
    /// Where each flag is true, the invariants hold of those values.
    uses: Vec<(Term, Vec<Term>)>,
    /// For a loop: its entry, and then each start of another pass.
    pub arrivals: Vec<Arrival>,
}

#[derive(Debug)]
pub enum Subject {
    /// Or the start of a recursive function.
    Loop { at: Position, is_recursion: bool, variables: Vec<(String, Term)> },
    /// An object by the name of the pointer to it, or the statics.
    Lasting { object: Option<String>, assumption: String },
}

#[derive(Debug)]
pub struct Slot {
    pub symbol: Term,
    pub role: Role,
}

/// What a slot stands for, as a hint to whoever proposes invariants.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Number,
    /// The bytes in a block, whose elements have this many each.
    Size(i128),
    /// 1 if something good holds.
    Truth,
    /// A byte that may be 0.
    Terminator,
    /// Which object a pointer points into, and those that it may.
    Object(Vec<usize>),
    /// What sort of thing a lasting pointer points to.
    Kind,
    Other,
}

/// Wherever the guard holds, the invariants must hold of these values.
#[derive(Debug)]
pub struct Arrival {
    pub guard: Term,
    pub values: Vec<Term>,
}

/// A proposed invariant of a cut, as it reads at each use and at each arrival.
#[derive(Clone, Debug)]
pub struct Invariant {
    cut: usize,
    truth: Term,
    given: Vec<Given>,
    claims: Vec<Term>,
}

impl Invariant {
    pub fn cut(&self) -> usize {
        self.cut
    }

    pub fn truth(&self) -> Term {
        self.truth
    }

    pub fn given(&self) -> &[Given] {
        &self.given
    }

    /// One for each arrival of its cut.
    pub fn claims(&self) -> &[Term] {
        &self.claims
    }
}

/// All that must be shown of one unit.
pub struct Prover {
    pub solver: Solver,
    lowered: Arc<Lowered>,
    obligations: Vec<Obligation>,
    extras: Vec<Extra>,
    cuts: Vec<Cut>,
    names: HashMap<Term, Name>,
    assumptions: Vec<String>,
    hooks: Vec<(String, String)>,
    called_by_contract: BTreeSet<String>,
    summary: Option<Summary>,
    /// That some run of the entry ends.
    ends: Term,
    terms_of_the_code: usize,
}

/// Evidence that every obligation holds.
pub struct Certificate {
    lowered: Arc<Lowered>,
    invariants: Vec<String>,
    assumptions: Vec<String>,
    /// Those that the entry is shown not to have.
    covered: Vec<OptionalKind>,
    called_by_contract: BTreeSet<String>,
    summary: Option<Summary>,
}

/// The functions that the opening calls. It recurses as deeply as the code is nested.
pub fn lower(
    subject: &super::Subject<'_>,
    sources: Arc<Sources>,
    opening: &Opening,
    summaries: &[Arc<Summary>],
) -> Result<Arc<Lowered>, Obstacle> {
    let calls = [&opening.entry].into_iter().chain(opening.earlier_calls());
    let callees = || summaries.iter().map(|it| it.function());
    let names = calls.map(|call| call.function.as_str()).chain(callees());
    let names = names.flat_map(|name| [name.to_owned(), format!("{ACCEPTS}{name}")]);
    let promising = callees().chain([opening.entry.function.as_str()]);
    let names: Vec<String> = names.chain(promising.map(|name| format!("{ENSURES}{name}"))).collect();
    let lowered = subject.lower_open(sources, &names);
    lowered.obstacle.clone().map_or(Ok(lowered.into()), Err)
}

impl Prover {
    /// `peels` passes of each loop run as they are. `None` if there is too much to run, or no time.
    pub fn new(
        lowered: &Arc<Lowered>,
        opening: &Opening,
        summaries: &[Arc<Summary>],
        peels: u32,
        stop: Stop,
    ) -> Option<Self> {
        let mut run = run::Run::new(&lowered.core, &lowered.sources, summaries, peels, stop.clone());
        let last = run.run(opening);
        run.endings.push(last.guard());
        (!run.is_abandoned).then(|| Self {
            ends: run.terms.any(&run.endings),
            terms_of_the_code: run.terms.count(),
            solver: Solver::new(run.terms, stop),
            lowered: lowered.clone(),
            obligations: run.obligations,
            extras: run.extras,
            cuts: run.cuts,
            names: run.names,
            assumptions: run.assumptions,
            hooks: run.hooks,
            called_by_contract: run.called_by_contract,
            summary: run.summary,
        })
    }

    pub fn obligations(&self) -> &[Obligation] {
        &self.obligations
    }

    pub fn extras(&self) -> &[Extra] {
        &self.extras
    }

    /// How many terms there were before any was proposed.
    pub fn terms_of_the_code(&self) -> usize {
        self.terms_of_the_code
    }

    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    pub fn lowered(&self) -> &Lowered {
        &self.lowered
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { core: &self.lowered.core, terms: &self.solver.terms, names: &self.names }
    }

    /// Whether it speaks only of the cut's slots, and of what stays the same while a loop runs.
    pub fn is_about(&self, cut: usize, term: Term) -> bool {
        let (terms, Cut { subject, ages, .. }) = (&self.solver.terms, &self.cuts[cut]);
        let (mut pending, mut seen) = (vec![term], BTreeSet::new());
        while let Some(next) = pending.pop().filter(|_| matches!(subject, Subject::Lasting { .. })) {
            match terms[next] {
                Node::Flag(_) | Node::Cell(..) => return false,
                Node::Symbol(..) if !ages.contains(&terms.age(next)) => return false,
                ref other => pending.extend(other.operands().into_iter().filter(|&it| seen.insert(it))),
            }
        }
        terms.age(term) <= *ages.end()
    }

    fn with_values(&mut self, cut: usize, term: Term, values: &[Term]) -> Term {
        let Cut { slots, ages, .. } = &self.cuts[cut];
        let mut done = slots.iter().map(|slot| slot.symbol).zip(values.iter().copied()).collect();
        self.solver.terms.replace(term, *ages.start(), &mut done)
    }

    /// The term as it was when a loop was entered.
    pub fn on_entry(&mut self, cut: usize, term: Term) -> Option<Term> {
        let values = self.cuts[cut].arrivals.first()?.values.clone();
        Some(self.with_values(cut, term, &values))
    }

    pub fn propose(&mut self, cut: usize, truth: Term) -> Option<Invariant> {
        self.is_about(cut, truth).then_some(())?;
        let (uses, arrivals) = (self.cuts[cut].uses.clone(), self.cuts[cut].arrivals.iter());
        let arrivals: Vec<_> = arrivals.map(|arrival| arrival.values.clone()).collect();
        let given = uses
            .iter()
            .map(|(flag, values)| Given { flag: *flag, truth: self.with_values(cut, truth, values) })
            .collect();
        let claims = arrivals.iter().map(|values| self.with_values(cut, truth, values)).collect();
        Some(Invariant { cut, truth, given, claims })
    }

    pub fn follows(&mut self, guard: Term, truth: Term, given: &[Given]) -> Answer {
        let opposite = self.solver.terms.not(truth);
        self.solver.solve(&[guard, opposite], given)
    }

    /// Whether each pass of a loop makes the measure smaller. It has a floor, since each slot has a range.
    pub fn decreases(&mut self, cut: usize, measure: Term, given: &[Given]) -> Answer {
        if !self.is_about(cut, measure) || self.solver.terms.range(measure).least.is_none() {
            return Answer::Open(None);
        }
        let mut used = Vec::new();
        for arrival in 1..self.cuts[cut].arrivals.len() {
            let Arrival { guard, ref values } = self.cuts[cut].arrivals[arrival];
            let next = self.with_values(cut, measure, &values.clone());
            let is_smaller = self.solver.terms.less(next, measure);
            match self.follows(guard, is_smaller, given) {
                Answer::Impossible(own) => used.extend(own),
                open => return open,
            }
        }
        Answer::Impossible(used)
    }

    /// Checks a whole proof. `measures` may have one for each loop, by its cut. The extras of the `hoped` kinds are tried.
    pub fn certify(
        &mut self,
        invariants: &[Invariant],
        measures: &HashMap<usize, Term>,
        hoped: &[OptionalKind],
    ) -> Result<Certificate, Option<usize>> {
        let given: Vec<Given> = invariants.iter().flat_map(|invariant| &invariant.given).copied().collect();
        let is_shown = |answer: Answer| matches!(answer, Answer::Impossible(_));
        for invariant in invariants {
            for (arrival, &claim) in invariant.claims.iter().enumerate() {
                let guard = self.cuts[invariant.cut].arrivals[arrival].guard;
                is_shown(self.follows(guard, claim, &given)).then_some(()).ok_or(None)?;
            }
        }
        let loops: Vec<usize> = (0..self.cuts.len()).filter(|&cut| !self.cuts[cut].is_earlier).collect();
        let terminates = loops.into_iter().all(|cut| {
            self.cuts[cut].arrivals.len() < 2
                || measures.get(&cut).is_some_and(|&it| is_shown(self.decreases(cut, it, &given)))
        });
        for number in 0..self.obligations.len() {
            let Obligation { guard, truth, .. } = self.obligations[number];
            if !(terminates && self.obligations[number].is_about_ending()
                || is_shown(self.follows(guard, truth, &given)))
            {
                return Err(Some(number));
            }
        }
        // Contradictory assumptions would prove anything.
        if is_shown(self.solver.solve(&[self.ends], &given))
            || self.solver.is_stopped()
            || self.solver.terms.has_overflowed
        {
            return Err(None);
        }
        let mut covered = hoped.to_vec();
        covered.retain(|&kind| match kind {
            OptionalKind::Hang => terminates,
            _ => self
                .extras
                .clone()
                .iter()
                .filter(|it| it.kind == kind)
                .all(|it| is_shown(self.follows(it.guard, it.truth, &given))),
        });
        let (lowered, assumptions) = (self.lowered.clone(), self.all_assumptions(invariants));
        let (called_by_contract, summary) = (self.called_by_contract.clone(), self.summary.take());
        let invariants = self.describe(invariants);
        Ok(Certificate { lowered, invariants, assumptions, covered, called_by_contract, summary })
    }

    fn all_assumptions(&self, invariants: &[Invariant]) -> Vec<String> {
        let (mut all, writer) = (self.assumptions.clone(), self.writer());
        for cut in &self.cuts {
            if let Subject::Lasting { assumption, .. } = &cut.subject {
                all.extend([assumption.clone(), "each earlier call has returned with no fault, and had an input that its own result allows".into()]);
            }
        }
        for invariant in invariants {
            let slots = self.cuts[invariant.cut].slots.iter().filter(|slot| slot.role == Role::Kind);
            for slot in slots
                .filter(|slot| self.solver.terms.age(slot.symbol) == self.solver.terms.age(invariant.truth))
            {
                let name = writer.text(slot.symbol);
                let hook = self.hooks.iter().find(|hook| hook.0 == name).map(|hook| hook.1.clone());
                all.push(
                    hook.unwrap_or_else(|| format!("no other code frees or changes what {name} points to")),
                );
            }
        }
        let mut seen = BTreeSet::new();
        all.into_iter().filter(|it| seen.insert(it.clone())).collect()
    }

    fn describe(&mut self, invariants: &[Invariant]) -> Vec<String> {
        let mut all = Vec::new();
        for Invariant { cut, truth, .. } in invariants {
            let (terms, own) = (&self.solver.terms, invariants.iter().filter(|other| other.cut == *cut));
            if own.into_iter().any(|other| is_tighter(terms, other.truth, *truth)) {
                continue;
            }
            let place = match &self.cuts[*cut].subject {
                Subject::Loop { at, .. } if !self.lowered.sources.is_users(*at) => continue,
                Subject::Loop { at, .. } => self.lowered.sources.locate(*at),
                Subject::Lasting { .. } => {
                    all.push(format!("between calls: {}", self.describe_lasting(*cut, *truth, invariants)));
                    continue;
                }
            };
            all.push(format!("{}: {}", short_place(&place.file, place.line), self.writer().text(*truth)));
        }
        let mut seen = BTreeSet::new();
        all.into_iter().filter(|it| seen.insert(it.clone())).collect()
    }

    /// All that is said of one pointer's kind is written as one.
    fn describe_lasting(&mut self, cut: usize, truth: Term, invariants: &[Invariant]) -> String {
        let age = self.solver.terms.age(truth);
        let slot = self.cuts[cut].slots.iter().find(|slot| self.solver.terms.age(slot.symbol) == age);
        match slot.map(|slot| (slot.symbol, slot.role.clone())) {
            Some((symbol, Role::Truth)) if self.solver.terms.is_true(symbol) == truth => {
                self.writer().text(symbol)
            }
            Some((symbol, Role::Kind)) => {
                let mut excluded = BTreeSet::new();
                for code in lasting::WILD..=self.solver.terms.range(symbol).most.unwrap_or(0) {
                    let is_it = self.solver.terms.is(symbol, code);
                    let is_not = self.solver.terms.not(is_it);
                    excluded.extend(invariants.iter().any(|it| it.truth == is_not).then_some(code));
                }
                self.writer().kinds(symbol, |code| !excluded.contains(&code)).unwrap_or_default()
            }
            _ => self.writer().text(truth),
        }
    }
}

/// Whether both limit one sum on one side, and the first more.
fn is_tighter(terms: &logic::Terms, one: Term, other: Term) -> bool {
    match (&terms[one], &terms[other]) {
        (Node::AtMost(form, most), Node::AtMost(same, more)) => form == same && most < more,
        (&Node::Not(one), &Node::Not(other)) => is_tighter(terms, other, one),
        _ => false,
    }
}

impl Certificate {
    /// `None` unless the function is shown to return, and its callers could show what its proof assumed.
    pub fn into_summary(self) -> Option<Summary> {
        let mut summary = self.summary.filter(|_| self.covered.contains(&OptionalKind::Hang))?;
        let kinds = [OptionalKind::Leak, OptionalKind::Uninitialized];
        summary.open_kinds.extend(kinds.into_iter().filter(|kind| !self.covered.contains(kind)));
        Some(summary)
    }

    pub async fn conclude(self, subject: &super::Subject<'_>, replayer: &Replayer) -> Result<Proof, Refused> {
        let mut route = "deduction".to_owned();
        if !subject.unit.caps.is_empty() {
            route += ", with no cap on sizes or calls";
        }
        if !self.called_by_contract.is_empty() {
            route +=
                &format!(", using the proof of {}", Vec::from_iter(self.called_by_contract).join(" and "));
        }
        // Deduction takes what it is given to be set, and does not follow the blocks that earlier calls made.
        let mut covered = self.covered;
        covered.retain(|&kind| kind == OptionalKind::Hang || !subject.unit.has_earlier_calls());
        let mut proof =
            Proof::conclude(subject, &self.lowered, replayer, route, self.invariants, &covered).await?;
        proof
            .assumptions
            .splice(..0, self.assumptions.into_iter().filter(|it| !subject.unit.assumptions.contains(it)));
        Ok(proof)
    }
}
