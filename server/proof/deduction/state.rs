//! What is known at one point of a run, and how two ways to that point are joined.

use std::collections::{BTreeMap, BTreeSet};

use super::logic::{FALSE, Node, TRUE, Term, Terms};
use super::memory::Contents;
use super::run::Run;
use super::values::{ObjectId, Value};
use crate::core::Var;

const LONGEST_LOOK_BACK: usize = 200;

#[derive(Clone, Default)]
pub struct State {
    /// Each condition, and all of them up to it. No two states that meet can both have all their conditions true.
    path: Vec<(Term, Term)>,
    /// A variable that is not here may hold anything.
    pub values: BTreeMap<Var, Value>,
    /// Where the truth holds, the variable has not been given a value.
    pub unset: BTreeMap<Var, Term>,
    /// An object that is not here is as it was made.
    pub objects: BTreeMap<ObjectId, Held>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Held {
    pub contents: Contents,
    pub is_live: Term,
}

impl State {
    /// That the run gets here.
    pub fn guard(&self) -> Term {
        self.path.last().map_or(TRUE, |last| last.1)
    }

    pub fn is_reached(&self) -> bool {
        self.guard() != FALSE
    }

    pub fn knows(&self, terms: &Terms, truth: Term) -> bool {
        let has = |known: Term| {
            known == truth || matches!(&terms[known], Node::All(parts) if parts.contains(&truth))
        };
        truth == TRUE
            || self.path.iter().rev().take(LONGEST_LOOK_BACK).any(|known| has(known.0))
            || matches!(&terms[truth], Node::All(parts) if parts.len() < 4 && parts.iter().all(|&it| self.knows(terms, it)))
    }

    pub fn assume(&mut self, terms: &mut Terms, truth: Term) {
        if self.knows(terms, truth) {
            return;
        }
        let opposite = terms.not(truth);
        let all = if self.knows(terms, opposite) { FALSE } else { terms.all(&[self.guard(), truth]) };
        self.path.push((truth, all));
    }

    /// Returns the state in which it is false, and goes on with it true.
    pub fn fork(&mut self, terms: &mut Terms, truth: Term) -> Self {
        let opposite = terms.not(truth);
        if self.knows(terms, truth) || !self.is_reached() {
            return Self::unreached();
        } else if self.knows(terms, opposite) {
            return std::mem::replace(self, Self::unreached());
        }
        let mut other = self.clone();
        self.assume(terms, truth);
        other.assume(terms, opposite);
        other
    }

    pub fn unreached() -> Self {
        Self { path: vec![(FALSE, FALSE)], ..Self::default() }
    }
}

impl Run<'_> {
    pub fn held(&self, state: &State, object: ObjectId) -> Held {
        state
            .objects
            .get(&object)
            .copied()
            .unwrap_or(Held { contents: self.objects[object].contents, is_live: TRUE })
    }

    pub fn join(&mut self, mut first: State, second: State) -> State {
        if !first.is_reached() || !second.is_reached() {
            return if first.is_reached() { first } else { second };
        }
        let common = first.path.iter().zip(&second.path).take_while(|(one, other)| one == other).count();
        let rests = [&first, &second].map(|state| Vec::from_iter(state.path[common..].iter().map(|it| it.0)));
        let [is_first, is_second] = [0, 1].map(|side| self.terms.all(&rests[side]));
        let test = match (rests[0].first(), rests[1].first()) {
            (Some(&one), Some(&other)) if self.terms.not(one) == other => one,
            _ => is_first,
        };
        first.values.retain(|var, value| {
            let other = second.values.get(var);
            other.map(|other| *value = self.memory.choose(&mut self.terms, test, value, other)).is_some()
        });
        for object in BTreeSet::from_iter(first.objects.keys().chain(second.objects.keys()).copied()) {
            let (one, other) = (self.held(&first, object), self.held(&second, object));
            let contents = self.memory.choose_contents(test, one.contents, other.contents);
            first.objects.insert(
                object,
                Held { contents, is_live: self.terms.either(test, one.is_live, other.is_live) },
            );
        }
        for var in BTreeSet::from_iter(first.unset.keys().chain(second.unset.keys()).copied()) {
            let [one, other] = [&first, &second].map(|state| state.unset.get(&var).copied().unwrap_or(FALSE));
            first.unset.insert(var, self.terms.either(test, one, other));
        }
        first.path.truncate(common);
        let is_either = self.terms.any(&[is_first, is_second]);
        first.assume(&mut self.terms, is_either);
        first
    }

    /// Those whose paths parted last are joined first.
    pub fn join_all(&mut self, mut states: Vec<State>) -> State {
        states.retain(State::is_reached);
        states.sort_by(|one, other| one.path.cmp(&other.path));
        let shared =
            |one: &State, other: &State| one.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count();
        let mut stack: Vec<State> = Vec::new();
        for next in states.into_iter().map(Some).chain([None]) {
            while let [.., below, top] = &stack[..]
                && next.as_ref().is_none_or(|next| shared(below, top) >= shared(top, next))
                && let (Some(second), Some(first)) = (stack.pop(), stack.pop())
            {
                stack.push(self.join(first, second));
            }
            stack.extend(next);
        }
        stack.pop().unwrap_or_else(State::unreached)
    }
}
