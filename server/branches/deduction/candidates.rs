//! Guesses invariants, from the comparisons that the code makes and from templates over the slots.

use std::collections::{BTreeSet, HashMap};

use crate::proof::deduction::logic::{FALSE, Node, Term, Terms};
use crate::proof::deduction::{Cut, Invariant, Prover, Role, Subject};

const MOST_MINED: usize = 24;
const MOST_PAIRED: usize = 8;
const MOST_FOR_A_CUT: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    Likely,
    /// Also those that hold only after the first pass, or only where a flag is set.
    Possible,
}

/// A sum as if nothing that is made of the cut's slots wrapped.
fn unwrapped(terms: &mut Terms, term: Term, oldest: usize, depth: usize) -> Term {
    let (parts, constant) = terms.parts(term);
    let plain = |&(part, factor): &(Term, i128)| match terms[part] {
        Node::Wrap(inner, _) if terms.age(part) >= oldest && depth < 4 && factor.abs() < 1 << 20 => {
            let inner = unwrapped(terms, inner, oldest, depth + 1);
            (if terms.range(inner).is_within(-1 << 80, 1 << 80) { inner } else { part }, factor)
        }
        _ => (part, factor),
    };
    let parts: Vec<_> = parts.iter().map(plain).collect();
    terms.sum(&parts, constant)
}

/// The least and the most that a pass can add, where that is plain.
fn step(terms: &mut Terms, symbol: Term, next: Term, oldest: usize, depth: usize) -> Option<(i128, i128)> {
    let next = unwrapped(terms, next, oldest, 0);
    let change = terms.subtract(next, symbol);
    let (parts, _) = terms.parts(change);
    let choice = parts.iter().find_map(|&(part, factor)| match terms[part] {
        Node::Choice(_, yes, no) if depth < 5 && !terms.range(part).is_within(-1 << 16, 1 << 16) => {
            Some((part, factor, [yes, no]))
        }
        _ => None,
    });
    let Some((part, factor, arms)) = choice else {
        return terms.range(change).both().filter(|(low, high)| high - low < 1 << 33);
    };
    let [one, other] = arms.map(|arm| {
        let next = terms.sum(&[(next, 1), (part, -factor), (arm, factor)], 0);
        step(terms, symbol, next, oldest, depth + 1)
    });
    Some((one?.0.min(other?.0), one?.1.max(other?.1)))
}

/// The comparisons that the code makes of a cut's slots, each as a term that is at most 0 on one side of it.
fn mined(prover: &mut Prover, cut: usize, count: usize) -> Vec<Term> {
    let Cut { slots, ages, .. } = &prover.cuts()[cut];
    let is_counted = |role: &Role| matches!(role, Role::Number | Role::Size(_));
    let numbers: BTreeSet<Term> =
        slots.iter().filter(|slot| is_counted(&slot.role)).map(|slot| slot.symbol).collect();
    let (oldest, newest, mut found) = (*ages.start(), *ages.end(), Vec::new());
    for atom in numbers.first().copied().unwrap_or(count)..count {
        let terms = &mut prover.solver.terms;
        let Node::AtMost(form, most) = terms[atom] else { continue };
        if terms.age(atom) < oldest {
            continue;
        }
        let excess = terms.plus(form, -most);
        let excess = unwrapped(terms, excess, oldest, 0);
        // What a pass adds from unknowns of its own is left out.
        let (parts, constant) = terms.parts(excess);
        let lasting: Vec<_> = parts.iter().copied().filter(|part| terms.age(part.0) <= newest).collect();
        let is_plain = lasting.iter().all(|part| {
            numbers.contains(&part.0)
                || terms.age(part.0) < oldest
                || !matches!(terms[part.0], Node::Cell(..) | Node::Choice(..) | Node::Symbol(..))
        });
        let is_about_slots = lasting.iter().any(|part| {
            numbers.contains(&part.0)
                || terms.age(part.0) >= oldest
                    && matches!(terms[part.0], Node::Apply(..) | Node::Quotient(..))
        });
        if is_plain
            && is_about_slots
            && lasting.len() <= 4
            && (lasting.len() == parts.len() || lasting.len() > 1)
        {
            let excess = terms.sum(&lasting, constant);
            let rank = (lasting.len() < parts.len(), constant.abs() >= 1 << 30);
            found.push((rank, excess));
        }
    }
    found.sort_by_key(|it| it.0);
    let mut seen = BTreeSet::new();
    found
        .into_iter()
        .map(|it| it.1)
        .filter(|&it| seen.insert(it) && prover.is_about(cut, it))
        .take(MOST_MINED)
        .collect()
}

/// A number that a loop changes: its symbol, its first value, and the range of its type.
type Changing = (Term, Term, Option<(i128, i128)>);

/// Each is a term that may be at most 0.
fn bounds_of_loop(terms: &mut Terms, numbers: &[Changing], all: &mut Vec<Term>) {
    for &(symbol, first, _) in numbers {
        all.extend([terms.subtract(symbol, first), terms.subtract(first, symbol), terms.times(symbol, -1)]);
    }
    let numbers = &numbers[..numbers.len().min(MOST_PAIRED)];
    for (&(x, first_x, step_x), &(y, first_y, step_y)) in
        numbers.iter().flat_map(|x| numbers.iter().map(move |y| (x, y)))
    {
        if x == y {
            continue;
        }
        let (moved_x, moved_y) = (terms.subtract(x, first_x), terms.subtract(y, first_y));
        all.extend([
            terms.subtract(x, y),
            terms.sum(&[(x, 1), (y, -1)], 1),
            terms.sum(&[(x, 1), (y, -1)], -1),
            terms.subtract(moved_x, moved_y),
        ]);
        if x < y {
            all.extend([1, -1].map(|sign| terms.sum(&[(moved_x, sign), (moved_y, sign)], 0)));
        }
        // `y` counts the passes, and each moves `x` by so much.
        if let (Some((least, most)), Some((low, high))) = (step_x, step_y)
            && (low > 0 || high < 0)
        {
            let (pace, sign) = (low.abs().min(high.abs()), low.signum());
            all.push(terms.sum(&[(moved_x, pace), (moved_y, -sign * most)], 0));
            all.push(terms.sum(&[(moved_x, -pace), (moved_y, sign * least)], 0));
        }
    }
}

fn bounds_of_lasting(terms: &mut Terms, slots: &[(Term, Role, Vec<Term>)], all: &mut Vec<Term>) {
    let numbers: Vec<_> = slots.iter().filter(|slot| slot.1 == Role::Number).collect();
    for (symbol, role, values) in slots.iter().filter(|slot| matches!(slot.1, Role::Number | Role::Size(_))) {
        let known = values
            .iter()
            .filter_map(|&value| terms.range(value).both())
            .filter(|(low, high)| high - low < 1 << 16);
        let mut ends: BTreeSet<i128> = known.flat_map(|(low, high)| [low, high]).take(8).collect();
        ends.extend(if let Role::Size(each) = role { [1, *each] } else { [0, 1] });
        all.extend(
            ends.into_iter()
                .flat_map(|end| [1, -1].map(|sign| (sign, end)))
                .map(|(sign, end)| terms.sum(&[(*symbol, sign)], -sign * end)),
        );
        for (other, ..) in numbers.iter().filter(|other| other.0 != *symbol).take(MOST_PAIRED + 4) {
            let each = if let Role::Size(each) = role { *each } else { 1 };
            all.extend([0, each].map(|more| terms.sum(&[(*other, each), (*symbol, -1)], more)));
        }
    }
}

fn guesses(prover: &mut Prover, cut: usize, count: usize, tier: Tier) -> Vec<Term> {
    let mined = mined(prover, cut, count);
    let Cut { slots, arrivals, subject, ages, .. } = &prover.cuts()[cut];
    let (is_loop, oldest) = (matches!(subject, Subject::Loop { .. }), *ages.start());
    let values = |at: usize| arrivals.iter().map(|arrival| arrival.values[at]).collect::<Vec<_>>();
    let slots: Vec<_> =
        slots.iter().enumerate().map(|(at, slot)| (slot.symbol, slot.role.clone(), values(at))).collect();
    let (terms, mut truths, mut bounds, mut numbers) =
        (&mut prover.solver.terms, Vec::new(), Vec::new(), Vec::new());
    let mut excuses = Vec::new();
    for (symbol, role, values) in &slots {
        let differs = |terms: &mut Terms, value: i128| {
            let is_it = terms.is(*symbol, value);
            terms.not(is_it)
        };
        match role {
            Role::Truth => truths.push(differs(terms, 0)),
            Role::Terminator => truths.push(terms.is(*symbol, 0)),
            Role::Object(targets) => {
                truths.extend([0].iter().chain(targets).map(|&object| differs(terms, object as i128)));
                excuses.push(terms.is(*symbol, 0));
            }
            Role::Kind => {
                truths.extend((-1..=terms.range(*symbol).most.unwrap_or(0)).map(|code| differs(terms, code)))
            }
            Role::Number if is_loop => {
                let own = values.get(1).and_then(|&next| step(terms, *symbol, next, oldest, 0));
                numbers.push((*symbol, values[0], own));
            }
            _ => {}
        }
        match role {
            Role::Other if is_loop => truths.push(terms.equal(*symbol, values[0])),
            Role::Kind if terms.range(*symbol).most <= Some(2) => excuses.push(terms.is(*symbol, 0)),
            _ => {}
        }
    }
    // A pointer that has no block has no size.
    for slots in slots.windows(3) {
        if let [(kind, Role::Kind, _), _, (size, Role::Size(_), _)] = slots {
            let either = [terms.is(*kind, 1), terms.is(*size, 0)];
            truths.push(terms.any(&either));
        }
    }
    // A cursor is NULL when its buffer is.
    let kinds: Vec<Term> =
        slots.iter().filter(|slot| slot.1 == Role::Kind).map(|slot| slot.0).take(MOST_PAIRED / 2).collect();
    for (&one, &other) in kinds.iter().flat_map(|one| kinds.iter().map(move |other| (one, other))) {
        let (one, other) = (terms.is(one, 0), terms.is(other, 0));
        truths.push(terms.implies(one, other));
    }
    let widest = numbers
        .iter()
        .filter_map(|it| it.2)
        .map(|(low, high)| low.abs().max(high.abs()))
        .filter(|&it| it <= 64)
        .max();
    for &excess in &mined {
        let slack = [0, 1]
            .into_iter()
            .chain(widest.filter(|&it| it > 1))
            .flat_map(|more| [(1, -more), (-1, 1 - more)]);
        bounds.extend(slack.map(|(sign, more)| terms.sum(&[(excess, sign)], more)));
    }
    let from_code = bounds.len();
    if is_loop {
        bounds_of_loop(terms, &numbers, &mut bounds)
    } else {
        bounds_of_lasting(terms, &slots, &mut bounds)
    }
    let bounds: Vec<Term> = bounds.into_iter().map(|bound| terms.limit(bound)).collect();
    truths.extend(&bounds);
    if tier == Tier::Possible {
        let unmoved: Vec<Term> = numbers
            .iter()
            .filter(|it| it.2.is_some_and(|(low, high)| low > 0 || high < 0))
            .map(|it| terms.equal(it.0, it.1))
            .collect();
        let excuses: Vec<Term> = unmoved.into_iter().take(1).chain(excuses).take(3).collect();
        for (&excuse, &bound) in excuses.iter().flat_map(|excuse| {
            bounds[..if is_loop { from_code } else { bounds.len() }].iter().map(move |bound| (excuse, bound))
        }) {
            truths.push(terms.any(&[excuse, bound]));
        }
    }
    let mut seen = BTreeSet::new();
    truths.into_iter().filter(|&truth| truth > FALSE && seen.insert(truth)).take(MOST_FOR_A_CUT).collect()
}

pub fn propose(prover: &mut Prover, tier: Tier) -> Vec<Invariant> {
    let (count, mut all) = (prover.terms_of_the_code(), Vec::new());
    for cut in 0..prover.cuts().len() {
        let proposed =
            guesses(prover, cut, count, tier).into_iter().filter_map(|truth| prover.propose(cut, truth));
        all.extend(proposed.filter(|invariant| invariant.claims().first() != Some(&FALSE)));
    }
    all
}

/// Terms that each pass of a loop may make smaller.
pub fn measures(prover: &mut Prover, cut: usize) -> Vec<Term> {
    let Cut { slots, arrivals, ages, .. } = &prover.cuts()[cut];
    let Some(again) = arrivals.get(1) else { return Vec::new() };
    let numbers = slots.iter().zip(&again.values).filter(|(slot, _)| slot.role == Role::Number);
    let (numbers, oldest): (Vec<_>, _) =
        (numbers.map(|(slot, &next)| (slot.symbol, next)).collect(), *ages.start());
    let (terms, mut ranks) = (&mut prover.solver.terms, HashMap::new());
    for &(symbol, next) in &numbers {
        let own = step(terms, symbol, next, oldest, 0);
        ranks.insert(symbol, if own.is_some_and(|(_, high)| high < 0) { 0 } else { 1 });
        ranks.insert(terms.times(symbol, -1), if own.is_some_and(|(low, _)| low > 0) { 0 } else { 1 });
        for &(other, _) in numbers.iter().take(MOST_PAIRED / 2).filter(|other| other.0 != symbol) {
            ranks.insert(terms.subtract(symbol, other), 2);
        }
    }
    let mut all: Vec<(i32, Term)> = ranks.into_iter().map(|(measure, rank)| (rank, measure)).collect();
    all.sort_unstable();
    all.into_iter().map(|it| it.1).take(MOST_MINED).collect()
}
