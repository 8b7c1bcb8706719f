//! Candidates about single numbers: assertions, bounds, remainders and sets of values.

use std::collections::BTreeSet;

use super::candidates::{Scene, Tier, all_of, int};
use super::flow::{Event, conjuncts, increment};
use super::runs::literal;
use crate::proof::induction::{Expr, Kind, Op, Scalar};

const MOST_CLAIMS: usize = 40;
const MOST_VALUES: usize = 12;
const MOST_STATES: usize = 250;

pub fn propose(scene: &Scene) -> Vec<(Tier, Expr)> {
    let quantities = scene.quantities();
    let changing: Vec<&Expr> = quantities.iter().filter(|quantity| scene.changes(quantity)).collect();
    let mut guesses = asserted(scene);
    guesses.extend(from_tests(scene));
    for &quantity in &changing {
        let start = scene.start_of(quantity);
        guesses.extend(
            [start.binary(Op::Le, quantity), quantity.binary(Op::Le, &start)]
                .map(|bound| (Tier::Likely, bound)),
        );
        guesses.extend(remainders(scene, quantity).map(|fact| (Tier::Likely, fact)));
    }
    guesses.extend(value_sets(scene, &changing).into_iter().map(|set| (Tier::Possible, set)));
    for &quantity in &changing {
        let others = quantities.iter().filter(|&other| other != quantity && quantities.len() <= 12);
        let constants = constants_near(scene, quantity).into_iter().map(int);
        for other in others.cloned().chain(constants) {
            for op in [Op::Le, Op::Lt].into_iter().take(if other.constant().is_some() { 1 } else { 2 }) {
                guesses.extend(
                    [quantity.binary(op, &other), other.binary(op, quantity)]
                        .map(|bound| (Tier::Possible, bound)),
                );
            }
        }
    }
    guesses.retain(|(_, guess)| !is_plain_truth(guess));
    guesses
}

/// Such as `0 <= n` for an unsigned `n`.
fn is_plain_truth(guess: &Expr) -> bool {
    matches!((guess.kind(), guess.operands()), (Kind::Binary(Op::Le), [left, _])
        if !left.scalar().is_signed() && left.constant() == Some(0))
}

fn asserted(scene: &Scene) -> Vec<(Tier, Expr)> {
    let mut guesses = Vec::new();
    let is_about_cells = |claim: &Expr| {
        claim.parts().any(|part| match part.kind() {
            Kind::Load(_) => part.operands().iter().any(|index| index.constant().is_none()),
            Kind::Binary(op) => op.tests_overflow(),
            _ => false,
        })
    };
    let claims = scene.summary.sites.iter().filter_map(|site| match &site.event {
        Event::Claim(claim) if !is_about_cells(claim) => Some((claim, &site.conditions)),
        _ => None,
    });
    for (claim, conditions) in claims.take(MOST_CLAIMS) {
        guesses.extend(conjuncts(claim).into_iter().map(|part| (Tier::Asserted, part)));
        let usable: Vec<Expr> =
            conditions.iter().filter(|one| scene.is_live(one) && !is_about_cells(one)).cloned().collect();
        let steady: Vec<Expr> = usable.iter().filter(|one| !scene.changes(one)).cloned().collect();
        for premise in [steady, usable].iter().filter(|premise| !premise.is_empty() && scene.changes(claim)) {
            guesses.push((Tier::Possible, all_of(premise).implies(claim)));
        }
    }
    guesses
}

/// After `i < n` and a step, `i` is at most a step past `n`.
fn from_tests(scene: &Scene) -> Vec<(Tier, Expr)> {
    let mut guesses = Vec::new();
    for site in &scene.summary.sites {
        let Event::Test(test, leaves) = &site.event else { continue };
        let tier = if *leaves { Tier::Likely } else { Tier::Possible };
        for comparison in
            test.parts().filter(|part| matches!(part.kind(), Kind::Binary(op) if op.is_comparison()))
        {
            let [left, right] = comparison.operands() else { continue };
            let reads_cell = comparison.reads().iter().any(|&var| scene.graph.is_array(var));
            if left.scalar().is_float()
                || reads_cell
                || (!leaves && *comparison.kind() == Kind::Binary(Op::Eq))
            {
                continue;
            }
            let step = largest_step(scene, comparison);
            for (low, high) in [(left, right), (right, left)] {
                let mut bounds = vec![low.binary(Op::Le, high)];
                for slack in
                    BTreeSet::from([step - 1, step]).into_iter().filter(|&slack| slack > 0 && *leaves)
                {
                    bounds.push(low.binary(Op::Le, &high.binary(Op::Add, &int(slack))));
                }
                let moving = if scene.changes(low) { low } else { high };
                let is_unmoved = moving.binary(Op::Eq, &scene.start_of(moving));
                let holds = |guess: &Expr| scene.samples.iter().all(|sample| sample.value(guess, &[]) != 0);
                let weak: Vec<Expr> =
                    bounds.iter().map(|bound| is_unmoved.or(bound)).filter(|_| *leaves).collect();
                // Of each form, the tightest that the samples allow. With constant ends, one form is enough.
                let is_fixed = [low, high].iter().any(|end| end.constant().is_some())
                    && scene.start_of(moving).constant().is_some();
                let weak = if is_fixed { Vec::new() } else { weak };
                guesses.extend(
                    [bounds, weak].into_iter().filter_map(|form| Some((tier, form.into_iter().find(holds)?))),
                );
            }
        }
    }
    guesses
}

fn largest_step(scene: &Scene, comparison: &Expr) -> i128 {
    let read = comparison.reads();
    let steps = scene.summary.sites.iter().filter_map(|site| match &site.event {
        Event::Assign(var, value) if read.contains(var) => increment(*var, value),
        _ => None,
    });
    steps.map(i128::abs).max().unwrap_or(1)
}

/// Zero, and the constants that it is compared with or set to in the loop.
fn constants_near(scene: &Scene, quantity: &Expr) -> BTreeSet<i128> {
    let mut constants = BTreeSet::from([0]);
    for site in &scene.summary.sites {
        match &site.event {
            Event::Assign(var, value) if *quantity.kind() == Kind::Load(*var) => {
                constants.extend(value.constant())
            }
            Event::Test(test, _) | Event::Claim(test) => {
                let is_comparison = |part: &&Expr| matches!(part.kind(), Kind::Binary(Op::Lt | Op::Le));
                let about_it =
                    test.parts().filter(is_comparison).filter(|part| part.parts().any(|one| one == quantity));
                constants.extend(about_it.flat_map(Expr::operands).filter_map(literal));
            }
            _ => {}
        }
    }
    constants.into_iter().take(8).collect()
}

fn remainders(scene: &Scene, quantity: &Expr) -> impl Iterator<Item = Expr> {
    let fact = |measured: &Expr| {
        let values: BTreeSet<i128> = scene.samples.iter().map(|sample| sample.value(measured, &[])).collect();
        let least = *values.first().filter(|_| values.len() > 2)?;
        let modulus = values.iter().fold(0, |modulus, value| gcd(modulus, value - least));
        let remainder = match modulus {
            ..2 => return None,
            _ if modulus.count_ones() == 1 => measured.binary(Op::And, &int(modulus - 1)),
            _ => measured.binary(Op::Rem, &int(modulus)),
        };
        Some(remainder.binary(Op::Eq, &int(least.rem_euclid(modulus))))
    };
    fact(quantity).or_else(|| fact(&quantity.binary(Op::Sub, &quantity.at_entry()))).into_iter()
}

pub fn gcd(first: i128, second: i128) -> i128 {
    if second == 0 { first.abs() } else { gcd(second, first % second) }
}

/// For a state machine: the values seen of each variable, of each pair, and of all together.
fn value_sets(scene: &Scene, changing: &[&Expr]) -> Vec<Expr> {
    let rows = |columns: &[&Expr]| -> BTreeSet<Vec<i128>> {
        scene
            .samples
            .iter()
            .map(|sample| columns.iter().map(|column| sample.value(column, &[])).collect())
            .collect()
    };
    let one_of = |columns: &[&Expr]| {
        let is_row = |row: Vec<i128>| {
            let equal = columns
                .iter()
                .zip(row)
                .map(|(column, value)| column.binary(Op::Eq, &Expr::number(column.scalar(), value)));
            all_of(&equal.collect::<Vec<_>>())
        };
        Some(rows(columns))
            .filter(|rows| rows.len() <= MOST_STATES)?
            .into_iter()
            .map(is_row)
            .reduce(|any, next| any.or(&next))
    };
    let accumulates = |var| {
        let adds = |value: &Expr| {
            matches!(value.kind(), Kind::Binary(Op::Add | Op::Sub))
                && value.operands().iter().all(|one| one.constant().is_none())
        };
        scene
            .summary
            .sites
            .iter()
            .any(|site| matches!(&site.event, Event::Assign(to, value) if *to == var && adds(value)))
    };
    let is_counter = |one: &Expr| matches!(one.kind(), Kind::Load(var) if scene.summary.counters.contains_key(var) || accumulates(*var));
    let few: Vec<&Expr> = changing
        .iter()
        .copied()
        .filter(|&one| !is_counter(one) && rows(&[one]).len() <= MOST_VALUES)
        .collect();
    let mut sets: Vec<Expr> = few.iter().filter_map(|&one| one_of(&[one])).collect();
    sets.extend(one_of(&few).filter(|_| few.len() > 1));
    let steady = scene.quantities();
    let flags = steady.iter().filter(|&one| !scene.changes(one) && !few.is_empty());
    for is_set in flags.map(|flag| flag.cast(Scalar::Bool)).filter(|is_set| rows(&[is_set]).len() > 1).take(4)
    {
        sets.extend(one_of(&[&few[..], &[&is_set]].concat()));
    }
    for (position, &first) in few.iter().enumerate().filter(|_| (3..=10).contains(&few.len())) {
        for &second in &few[position + 1..] {
            let is_related = rows(&[first, second]).len() < rows(&[first]).len() * rows(&[second]).len();
            sets.extend(one_of(&[first, second]).filter(|_| is_related));
        }
    }
    sets
}
