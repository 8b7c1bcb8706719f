//! Shows that some truths cannot all hold. A SAT solver picks the comparisons that are true, and learns why not.
//!
//! It gets only the meaning of `All` and `Not`, the axioms, and clashes that [`Solver::is_clash`] has added up. So
//! `relevance` and `simplex`, which look for those, are not trusted.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use batsat::{BasicSolver, Lit, SolverInterface, lbool};

use super::relevance::{Model, Relevant};
use super::simplex::{Premise, Simplex};
use super::{Node, TRUE, Term, Terms};

const MOST_ROUNDS: usize = 3000;
const MOST_SPLITS: usize = 16;

/// Whether the time is up.
pub type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

/// A truth that holds where a flag does.
#[derive(Clone, Copy, Debug)]
pub struct Given {
    pub flag: Term,
    pub truth: Term,
}

pub enum Answer {
    /// With the positions of the given truths that it rests on.
    Impossible(Vec<usize>),
    /// It may be possible. There is a model if one in whole numbers was found.
    Open(Option<Model>),
}

pub struct Solver {
    pub terms: Terms,
    sat: BasicSolver,
    literals: Vec<Option<Lit>>,
    /// The comparisons of each term with a number.
    limits: HashMap<Term, BTreeMap<i128, Lit>>,
    pub(super) axioms: HashMap<Term, Term>,
    implications: HashMap<(Term, Term), Lit>,
    unstated: Vec<Term>,
    simplex: Simplex,
    stop: Stop,
}

impl Solver {
    pub fn new(terms: Terms, stop: Stop) -> Self {
        let (mut sat, copy) = (BasicSolver::default(), stop.clone());
        sat.cb_mut().set_stop(move || copy());
        let (limits, axioms, implications) = Default::default();
        let (literals, unstated, simplex) = Default::default();
        Self { terms, sat, literals, limits, axioms, implications, unstated, simplex, stop }
    }

    pub fn is_stopped(&self) -> bool {
        (self.stop)()
    }

    fn clause(&mut self, mut literals: Vec<Lit>) {
        self.sat.add_clause_reuse(&mut literals);
    }

    fn literal(&mut self, truth: Term) -> Lit {
        if let Some(&Some(known)) = self.literals.get(truth) {
            return known;
        }
        let node = self.terms[truth].clone();
        let own = match node {
            Node::Not(inner) => !self.literal(inner),
            _ => Lit::new(self.sat.new_var_default(), true),
        };
        match node {
            Node::All(parts) => {
                let parts: Vec<Lit> = parts.iter().map(|&part| self.literal(part)).collect();
                parts.iter().for_each(|&part| self.clause(vec![!own, part]));
                self.clause(parts.into_iter().map(|part| !part).chain([own]).collect());
            }
            Node::AtMost(form, most) => {
                let others = self.limits.entry(form).or_default();
                let lower = others.range(..most).next_back().map(|(_, &lower)| vec![!lower, own]);
                let higher = others.range(most..).next().map(|(_, &higher)| vec![!own, higher]);
                others.insert(most, own);
                lower.into_iter().chain(higher).for_each(|clause| self.clause(clause));
                self.unstated.extend(self.terms.parts(form).0.iter().map(|part| part.0));
            }
            _ => {}
        }
        self.literals.resize(self.terms.count(), None);
        self.literals[truth] = Some(own);
        own
    }

    fn state(&mut self, axiom: Term) {
        let literal = self.literal(axiom);
        self.clause(vec![literal]);
    }

    /// In the SAT solver's last model.
    pub(super) fn holds(&self, truth: Term) -> bool {
        self.literals[truth].is_some_and(|literal| self.sat.value_lit(literal) == lbool::TRUE)
    }

    /// Whether the premises, each times its weight, add up to `0 < 0`.
    fn is_clash(&self, premises: &[(Premise, i128)]) -> Option<bool> {
        let (mut factors, mut room) = (HashMap::<Term, i128>::new(), 0_i128);
        for &(premise, weight) in premises {
            // It says that `sign * form <= most`.
            let (form, sign, most) = match premise {
                Premise::Least(term) => (term, -1, -self.terms.range(term).least?),
                Premise::Most(term) => (term, 1, self.terms.range(term).most?),
                Premise::Atom(atom, holds) => {
                    let Node::AtMost(form, most) = self.terms[atom] else { return None };
                    if holds { (form, 1, most) } else { (form, -1, -most - 1) }
                }
            };
            let (parts, 0) = self.terms.parts(form) else { return None };
            room = room.checked_add(most.checked_mul(Some(weight).filter(|&weight| weight > 0)?)?)?;
            for &(part, factor) in parts.iter() {
                let total = factors.entry(part).or_default();
                *total = total.checked_add(factor.checked_mul(sign * weight)?)?;
            }
        }
        Some(room < 0 && factors.values().all(|&factor| factor == 0))
    }

    /// Whether all the goals can hold, with all that is given.
    pub fn solve(&mut self, goals: &[Term], given: &[Given]) -> Answer {
        let mut assumed = Vec::new();
        for &Given { flag, truth } in given {
            if !self.implications.contains_key(&(flag, truth)) {
                let switch = Lit::new(self.sat.new_var(lbool::FALSE, true), true);
                let clause = vec![!switch, !self.literal(flag), self.literal(truth)];
                self.clause(clause);
                self.implications.insert((flag, truth), switch);
            }
            assumed.push(self.implications[&(flag, truth)]);
        }
        assumed.extend(goals.iter().map(|&goal| self.literal(goal)));
        let (mut roots, mut splits) = (goals.to_vec(), 0);
        for _ in 0..MOST_ROUNDS {
            while let Some(term) = self.unstated.pop() {
                if !self.axioms.contains_key(&term) {
                    let axiom = self.terms.axiom(term);
                    self.axioms.insert(term, axiom);
                    self.state(axiom);
                }
            }
            let answer = self.sat.solve_limited(&assumed);
            if self.terms.has_overflowed || answer == lbool::UNDEF || self.is_stopped() {
                break;
            } else if answer == lbool::FALSE {
                let is_used = |&at: &usize| self.sat.unsat_core_contains_var(assumed[at].var());
                return Answer::Impossible((0..given.len()).filter(is_used).collect());
            }
            let relevant = Relevant::of(self, &roots, given);
            let Some(clashes) = self.simplex.clashes(&self.terms, &relevant) else { break };
            if clashes.iter().any(|clash| self.is_clash(clash) != Some(true)) {
                break;
            }
            for clash in &clashes {
                let denied = clash.iter().filter_map(|&(premise, _)| match premise {
                    Premise::Atom(atom, holds) => Some(self.literal(atom) ^ holds),
                    Premise::Least(_) | Premise::Most(_) => None,
                });
                let denied = denied.collect();
                self.clause(denied);
            }
            if !clashes.is_empty() {
                continue;
            }
            let (model, fraction) = self.simplex.model(&relevant);
            let known = roots.len();
            for (one, other) in relevant.pairs(&self.terms, &model) {
                let axiom = self.terms.joint_axiom(one, other);
                if axiom != TRUE && !roots.contains(&axiom) {
                    self.state(axiom);
                    roots.push(axiom);
                }
            }
            match fraction {
                _ if roots.len() > known => {}
                None => return Answer::Open(Some(model)),
                Some(_) if splits == MOST_SPLITS => break,
                Some((form, below)) => {
                    let excess = self.terms.sum(&form, -below);
                    let side = self.terms.plain_limit(excess);
                    self.literal(side);
                    roots.push(side);
                    splits += 1;
                }
            }
        }
        Answer::Open(None)
    }
}
