//! A fact about every index is used at the indices that are read. Any choice of indices is sound.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::cut::CellFact;
use super::terms::{Shape, Term, Terms};
use crate::core::Op;

const MOST_INSTANCES: usize = 64;
const MOST_IN_ALL: usize = 1500;

/// The indices at which each unknown array is read, for each dimension.
type Reads = HashMap<(Term, usize), BTreeSet<Term>>;

/// Returns conditions of the form "if the fact holds for every index, it holds for this one".
/// `None` if there would be too many.
pub fn instances(terms: &mut Terms, facts: &[CellFact], roots: &[Term]) -> Option<Vec<Term>> {
    let (mut marked, mut reads, mut found) = (Vec::new(), Reads::new(), Vec::new());
    roots.iter().for_each(|&root| note_reads(terms, root, &mut marked, &mut reads));
    // The instances of a later fact read the arrays that earlier facts are about.
    for fact in facts.iter().rev() {
        if marked.get(fact.name) != Some(&true) {
            continue;
        }
        let mut own = Reads::new();
        note_reads(terms, fact.body, &mut Vec::new(), &mut own);
        let mut choices: BTreeMap<Term, BTreeSet<Term>> = BTreeMap::new();
        for (position, indices) in own {
            for ghost in indices.into_iter().filter(|&index| matches!(terms[index].shape, Shape::Ghost(_))) {
                choices.entry(ghost).or_default().extend(reads.get(&position).into_iter().flatten());
            }
        }
        let mut bindings = vec![HashMap::new()];
        for (&ghost, indices) in &choices {
            let extended = |binding: &HashMap<Term, Term>| {
                let with = |&index: &Term| binding.clone().into_iter().chain([(ghost, index)]).collect();
                indices.iter().map(with).collect::<Vec<_>>()
            };
            bindings = bindings.iter().flat_map(extended).take(MOST_INSTANCES).collect();
        }
        for mut binding in bindings {
            let (unproved, instance) = (terms.not(fact.name), terms.instantiate(fact.body, &mut binding));
            found.push(terms.binary(Op::Or, unproved, instance));
            note_reads(terms, instance, &mut marked, &mut reads);
        }
        if found.len() > MOST_IN_ALL {
            return None;
        }
    }
    Some(found)
}

fn note_reads(terms: &Terms, root: Term, marked: &mut Vec<bool>, reads: &mut Reads) {
    for term in terms.mark(root, marked).into_iter().filter(|&term| terms[term].shape == Shape::Read) {
        for (dimension, &index) in terms[term].operands[1..].iter().enumerate() {
            reads.entry((terms[term].operands[0], dimension)).or_default().insert(index);
        }
    }
}
