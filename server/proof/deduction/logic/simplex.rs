//! Finds comparisons that cannot all hold in the rationals, with the weights that show it. Not trusted.
//!
//! It keeps its tableau between questions, which differ little.

use super::relevance::{Model, Relevant};
use super::terms::gcd;
use super::{Node, Term, Terms};

const MOST_PIVOTS: usize = 2000;
const MOST_CLASHES: usize = 6;
/// Before this many pivots the choice is greedy, and after them it follows Bland's rule, which cannot cycle.
const GREEDY_PIVOTS: usize = 60;

#[derive(Clone, Copy, Debug)]
pub(super) enum Premise {
    Atom(Term, bool),
    /// An end of the term's range.
    Least(Term),
    Most(Term),
}

pub(super) type Clash = Vec<(Premise, i128)>;
type Parts = Vec<(Term, i128)>;

/// `scale * basic` is the sum of the parts, which are in order.
#[derive(Clone)]
struct Row {
    scale: i128,
    parts: Parts,
}

#[derive(Clone, Default)]
struct Variable {
    /// The lower and the upper.
    bounds: [Option<(i128, Premise)>; 2],
    /// For a basic variable, this is times its row's scale.
    value: i128,
    row: Option<Row>,
    /// It is in the tableau.
    is_known: bool,
}

#[derive(Default)]
pub(super) struct Simplex {
    variables: Vec<Variable>,
    basic: Vec<Term>,
    bounded: Vec<Term>,
}

impl Row {
    fn factor(&self, term: Term) -> Option<i128> {
        self.parts.binary_search_by_key(&term, |part| part.0).ok().map(|at| self.parts[at].1)
    }

    /// Puts `with` in the place of `term`.
    fn substitute(&mut self, term: Term, factor: i128, with: &Row) -> Option<()> {
        let common = gcd(factor, with.scale);
        let (mine, theirs) = (with.scale / common, factor / common);
        let (mut parts, mut next) = (Vec::with_capacity(self.parts.len() + with.parts.len()), 0);
        for &(part, own) in self.parts.iter().filter(|part| part.0 != term) {
            let mut total = own.checked_mul(mine)?;
            while next < with.parts.len() && with.parts[next].0 <= part {
                let (other, scaled) = (with.parts[next].0, with.parts[next].1.checked_mul(theirs)?);
                if other == part {
                    total = total.checked_add(scaled)?
                } else {
                    parts.push((other, scaled))
                }
                next += 1;
            }
            if total != 0 {
                parts.push((part, total));
            }
        }
        for &(other, own) in &with.parts[next..] {
            parts.push((other, own.checked_mul(theirs)?));
        }
        self.scale = self.scale.checked_mul(mine)?;
        if self.scale > 1 {
            let common = parts.iter().fold(self.scale, |all, part| gcd(part.1, all));
            self.scale /= common;
            parts.iter_mut().for_each(|part| part.1 /= common);
        }
        self.parts = parts;
        Some(())
    }
}

impl Simplex {
    /// There are none if the comparisons can all hold. `None` if the numbers grow too large.
    pub fn clashes(&mut self, terms: &Terms, relevant: &Relevant) -> Option<Vec<Clash>> {
        for _ in 0..2 {
            if let Some(clashes) = self.search(terms, relevant) {
                return Some(clashes);
            }
            *self = Self::default();
        }
        None
    }

    fn bound(&mut self, term: Term, side: usize, limit: i128, premise: Premise) {
        let bounds = &mut self.variables[term].bounds;
        if bounds[0].is_none() && bounds[1].is_none() {
            self.bounded.push(term);
        }
        if bounds[side].is_none_or(|(old, _)| if side == 0 { old < limit } else { limit < old }) {
            bounds[side] = Some((limit, premise));
        }
    }

    fn load(&mut self, terms: &Terms, relevant: &Relevant) -> Option<()> {
        self.variables.resize(terms.count(), Variable::default());
        self.bounded.drain(..).for_each(|term| self.variables[term].bounds = [None, None]);
        for &term in &relevant.numbers {
            let range = terms.range(term);
            range.least.into_iter().for_each(|least| self.bound(term, 0, least, Premise::Least(term)));
            range.most.into_iter().for_each(|most| self.bound(term, 1, most, Premise::Most(term)));
        }
        for &(atom, holds) in &relevant.atoms {
            let Node::AtMost(form, most) = terms[atom] else { continue };
            self.bound(form, holds.into(), most + i128::from(!holds), Premise::Atom(atom, holds));
            if let (Node::Sum(parts, _), false) = (&terms[form], self.variables[form].is_known) {
                let mut row = Row { scale: 1, parts: parts.to_vec() };
                for &(part, _) in parts.iter() {
                    if let Some(own) = &self.variables[part].row {
                        row.substitute(part, row.factor(part)?, own)?;
                    }
                }
                (self.variables[form].row, self.variables[form].is_known) = (Some(row), true);
                self.basic.push(form);
            }
        }
        self.bounded.sort_unstable();
        Some(())
    }

    fn evaluate(&mut self, term: Term) -> Option<()> {
        if let Some(row) = &self.variables[term].row {
            let mut total = 0_i128;
            for &(part, factor) in &row.parts {
                total = total.checked_add(self.variables[part].value.checked_mul(factor)?)?;
            }
            self.variables[term].value = total;
        }
        Some(())
    }

    /// The side on which a basic variable is out of its bounds.
    fn broken_side(&self, term: Term) -> Option<usize> {
        let Variable { bounds, value, row, .. } = &self.variables[term];
        let scale = row.as_ref()?.scale;
        match bounds {
            [Some((least, _)), _] if *value < least.saturating_mul(scale) => Some(0),
            [_, Some((most, _))] if *value > most.saturating_mul(scale) => Some(1),
            _ => None,
        }
    }

    fn search(&mut self, terms: &Terms, relevant: &Relevant) -> Option<Vec<Clash>> {
        self.load(terms, relevant)?;
        for &term in &self.bounded {
            let Variable { bounds, value, .. } = &mut self.variables[term];
            if let [Some((least, low)), Some((most, high))] = *bounds
                && most < least
            {
                return Some(vec![vec![(low, 1), (high, 1)]]);
            }
            *value = bounds[0].map_or(*value, |(least, _)| least.max(*value));
            *value = bounds[1].map_or(*value, |(most, _)| most.min(*value));
        }
        for at in 0..self.bounded.len() {
            self.evaluate(self.bounded[at])?;
        }
        let mut clashes = Vec::new();
        for pivots in 0..MOST_PIVOTS {
            let broken = self.bounded.iter().find_map(|&term| Some((term, self.broken_side(term)?)));
            let Some((basic, side)) = broken.filter(|_| clashes.len() < MOST_CLASHES) else {
                return Some(clashes);
            };
            let (row, (limit, premise)) =
                (self.variables[basic].row.as_ref()?, self.variables[basic].bounds[side]?);
            // The bound that a part would have to move towards.
            let obstacle = |&(part, factor): &(Term, i128)| {
                self.variables[part].bounds[usize::from((factor > 0) == (side == 0))]
            };
            let is_free =
                |part: &&(Term, i128)| obstacle(part).is_none_or(|it| it.0 != self.variables[part.0].value);
            let mut free = row.parts.iter().filter(is_free);
            let cost =
                |part: &&(Term, i128)| (obstacle(part).is_some(), part.1.abs(), std::cmp::Reverse(part.0));
            match if pivots < GREEDY_PIVOTS { free.min_by_key(cost) } else { free.next() } {
                Some(&(entering, _)) => self.pivot(terms, basic, entering, limit)?,
                None => {
                    let others = row.parts.iter().filter_map(|part| Some((obstacle(part)?.1, part.1.abs())));
                    clashes.push(others.chain([(premise, row.scale)]).collect());
                    self.variables[basic].bounds[side] = None;
                }
            }
        }
        None
    }

    fn pivot(&mut self, terms: &Terms, leaving: Term, entering: Term, value: i128) -> Option<()> {
        let old = self.variables[leaving].row.take()?;
        let factor = old.factor(entering)?;
        let sign = factor.signum();
        let others =
            old.parts.iter().filter(|part| part.0 != entering).map(|&(part, own)| (part, -own * sign));
        let mut row =
            Row { scale: factor.abs(), parts: others.chain([(leaving, old.scale * sign)]).collect() };
        row.parts.sort_unstable();
        self.variables[leaving].value = value;
        for other in std::mem::take(&mut self.basic) {
            let variable = &mut self.variables[other];
            let Some(own) = &mut variable.row else { continue };
            if let Some(factor) = own.factor(entering) {
                let is_idle = variable.bounds[0].is_none() && variable.bounds[1].is_none();
                // A sum's row can be made again when it is needed.
                if is_idle && matches!(terms[other], Node::Sum(..)) {
                    (variable.row, variable.is_known) = (None, false);
                    continue;
                }
                own.substitute(entering, factor, &row)?;
                if !is_idle {
                    self.evaluate(other)?;
                }
            }
            self.basic.push(other);
        }
        self.variables[entering].row = Some(row);
        self.basic.push(entering);
        self.evaluate(entering)
    }

    /// The whole values, and a sum that has none, with the whole number below it.
    pub fn model(&self, relevant: &Relevant) -> (Model, Option<(Parts, i128)>) {
        let (mut model, mut fractions) = (Model::default(), Vec::new());
        for &term in &relevant.numbers {
            let Variable { value, row, .. } = &self.variables[term];
            match row.as_ref().map_or(1, |row| row.scale) {
                scale if value % scale == 0 => _ = model.0.insert(term, value / scale),
                scale => fractions.push((term, value.div_euclid(scale), value.rem_euclid(scale), scale)),
            }
        }
        fractions.sort_unstable();
        (model, fractions.last().map(|&(term, below, ..)| (vec![(term, 1)], below)))
    }
}
