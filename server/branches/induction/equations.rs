//! Linear and polynomial equalities that hold in every sample, found by elimination modulo a prime.

use super::candidates::{Scene, Tier};
use super::scalars::gcd;
use crate::proof::induction::{Expr, Kind, Op, Scalar};

const PRIME: i128 = (1 << 61) - 1;
const MOST_QUANTITIES: usize = 24;
const MOST_ROWS: usize = 120;
/// A larger value has probably wrapped.
const LARGEST_VALUE: i128 = 1 << 28;

/// Positions in the list of quantities, with repeats. The empty one is the constant 1.
type Monomial = Vec<usize>;

pub fn propose(scene: &Scene) -> Vec<(Tier, Expr)> {
    let (changing, steady): (Vec<Expr>, Vec<Expr>) =
        scene.quantities().into_iter().partition(|one| scene.changes(one));
    if changing.len() + steady.len() > MOST_QUANTITIES {
        return Vec::new();
    }
    // A column is expressed by those before it, so counters come before what they determine.
    let is_counter = |one: &Expr| matches!(one.kind(), Kind::Load(var) if scene.summary.counters.get(var).is_some_and(|step| step.abs() == 1));
    let (counters, others): (Vec<Expr>, Vec<Expr>) = changing.iter().cloned().partition(is_counter);
    let first_changing = changing.len() + steady.len();
    let quantities: Vec<Expr> =
        changing.iter().map(Expr::at_entry).chain(steady).chain(counters).chain(others).collect();
    let row = |sample: &super::runs::Sample| {
        quantities.iter().map(|one| sample.value(one, &[])).collect::<Vec<_>>()
    };
    let mut rows: Vec<Vec<i128>> = scene.samples.iter().map(row).collect();
    rows.retain(|row| row.iter().all(|value| value.abs() < LARGEST_VALUE));
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    rows.truncate(MOST_ROWS);

    let mut span = Span { rows: &rows, basis: Vec::new() };
    let (mut guesses, mut free) = (Vec::new(), Vec::new());
    span.add(Vec::new());
    for position in 0..quantities.len() {
        match span.add(vec![position]) {
            Some(sum) if position >= first_changing => {
                guesses.extend(equation(&quantities, &sum).map(|one| (Tier::Likely, one)))
            }
            Some(_) => {}
            None => free.push(position),
        }
    }
    let mut monomials: Vec<Monomial> = free.iter().map(|&position| vec![position]).collect();
    let mut solved: Vec<Monomial> = Vec::new();
    for most_free in [8, 3].into_iter().take_while(|&most| free.len() <= most) {
        let grown = |monomial: &Monomial| {
            let later = free.iter().filter(|&next| Some(next) >= monomial.last());
            later.map(|&next| [&monomial[..], &[next]].concat()).collect::<Vec<_>>()
        };
        monomials = monomials.iter().flat_map(grown).collect();
        for monomial in &monomials {
            let follows = solved.iter().any(|earlier| {
                earlier.len() < monomial.len() && earlier.iter().all(|one| monomial.contains(one))
            });
            if !follows
                && rows.len() > span.basis.len() + most_free
                && let Some(sum) = span.add(monomial.clone())
            {
                solved.push(monomial.clone());
                guesses.extend(equation(&quantities, &sum).map(|one| (Tier::Possible, one)));
            }
        }
    }
    guesses
}

/// Monomials with their coefficients modulo the prime.
type Sum = Vec<(Monomial, i128)>;

struct Span<'a> {
    rows: &'a [Vec<i128>],
    /// The row at which each column is 1 and the later ones are 0, the column, and what it is a sum of.
    basis: Vec<(usize, Vec<i128>, Sum)>,
}

impl Span<'_> {
    /// If the earlier columns already give this one, returns a sum that is zero in every row.
    fn add(&mut self, monomial: Monomial) -> Option<Sum> {
        let product =
            |row: &Vec<i128>| monomial.iter().fold(1, |product, &at| (product * row[at]).rem_euclid(PRIME));
        let mut column: Vec<i128> = self.rows.iter().map(product).collect();
        let mut sum = vec![(monomial, 1)];
        for (pivot, other, parts) in &self.basis {
            let factor = PRIME - column[*pivot];
            column
                .iter_mut()
                .zip(other)
                .for_each(|(value, other)| *value = (*value + factor * other) % PRIME);
            for (monomial, coefficient) in parts {
                match sum.iter_mut().find(|(known, _)| known == monomial) {
                    Some((_, total)) => *total = (*total + factor * coefficient) % PRIME,
                    None => sum.push((monomial.clone(), factor * coefficient % PRIME)),
                }
            }
        }
        let Some(pivot) = column.iter().position(|&value| value != 0) else {
            return Some(sum).filter(|_| !self.rows.is_empty());
        };
        let scale = inverse(column[pivot]);
        column
            .iter_mut()
            .chain(sum.iter_mut().map(|(_, value)| value))
            .for_each(|value| *value = *value * scale % PRIME);
        self.basis.push((pivot, column, sum));
        None
    }
}

/// Euclid's remainders of the prime and `value`, each with the multiple of `value` that it equals.
fn remainders(value: i128) -> impl Iterator<Item = (i128, i128)> {
    let step = |&((above, before), (rest, multiple)): &((i128, i128), (i128, i128))| {
        (rest != 0).then(|| ((rest, multiple), (above % rest, before - above / rest * multiple)))
    };
    std::iter::successors(Some(((PRIME, 0), (value, 1))), step).map(|(_, pair)| pair)
}

fn inverse(value: i128) -> i128 {
    remainders(value).find(|&(rest, _)| rest == 1).map_or(0, |(_, multiple)| multiple.rem_euclid(PRIME))
}

/// `sum == 0` with whole coefficients, if they are small.
fn equation(quantities: &[Expr], sum: &Sum) -> Option<Expr> {
    let fraction = |value| {
        remainders(value).find(|&(top, _)| top < LARGEST_VALUE).filter(|(_, bottom)| bottom.abs() <= 60)
    };
    let parts: Vec<(&Monomial, (i128, i128))> = sum
        .iter()
        .filter(|(_, value)| *value != 0)
        .map(|(monomial, value)| Some((monomial, fraction(*value)?)))
        .collect::<Option<_>>()?;
    let scale = parts.iter().fold(1, |scale, (_, (_, bottom))| scale / gcd(scale, *bottom) * bottom.abs());
    let used = parts.iter().flat_map(|(monomial, _)| *monomial);
    let scalar = used.fold(Scalar::INT, |scalar, &at| scalar.common(quantities[at].scalar()));
    let side = |sign: i128| {
        let term = |&(monomial, (top, bottom)): &(&Monomial, (i128, i128))| {
            let coefficient = Some(sign * top * scale / bottom).filter(|&coefficient| coefficient > 0)?;
            let number = (coefficient != 1 || monomial.is_empty()).then(|| Expr::number(scalar, coefficient));
            let factors = number.into_iter().chain(monomial.iter().map(|&at| quantities[at].cast(scalar)));
            factors.reduce(|product, next| product.binary(Op::Mul, &next))
        };
        parts
            .iter()
            .rev()
            .filter_map(term)
            .reduce(|sum, next| sum.binary(Op::Add, &next))
            .unwrap_or(Expr::number(scalar, 0))
    };
    (parts.len() <= 8).then(|| side(1).binary(Op::Eq, &side(-1)))
}
