//! Candidates about every cell in a range: what a pass does to one cell, said of all the passes so far.

use std::collections::{BTreeMap, BTreeSet};

use super::candidates::{Scene, all_of, int};
use super::flow::{Event, Site, conjuncts, slope, with_value};
use crate::proof::induction::{Expr, Kind, Op, Var};

const MOST_SITES: usize = 60;

pub fn propose(scene: &Scene) -> Vec<Expr> {
    let mut facts = Vec::new();
    let is_about_cells = |site: &&Site| match &site.event {
        Event::Claim(claim) => !cells_in(claim).is_empty(),
        Event::Store(..) | Event::Again => true,
        Event::Test(..) | Event::Assign(..) => false,
    };
    // What is asserted after an outer loop is out of an inner one's own sight.
    let around = scene.graph.loops.iter().zip(&scene.flow.summaries).take(scene.index);
    let later = around
        .filter(|(outer, _)| outer.blocks.contains(&scene.own.head))
        .flat_map(|(outer, summary)| summary.sites.iter().filter(|site| !outer.blocks.contains(&site.block)));
    for site in scene.summary.sites.iter().chain(later).filter(is_about_cells).take(MOST_SITES) {
        match &site.event {
            Event::Store(cell, value) => facts.extend(stored(scene, site, cell, value)),
            Event::Claim(claim) => {
                conjuncts(claim).iter().for_each(|part| facts.extend(claimed(scene, site, part)))
            }
            _ => facts.extend(passed(scene, site)),
        }
    }
    facts
}

fn cells_in(expr: &Expr) -> Vec<&Expr> {
    let is_cell = |part: &&Expr| {
        matches!(part.kind(), Kind::Load(_)) && part.operands().iter().any(|index| index.constant().is_none())
    };
    expr.parts().filter(is_cell).collect()
}

fn stored(scene: &Scene, site: &Site, cell: &Expr, value: &Expr) -> Vec<Expr> {
    let is_read_later = cell
        .reads()
        .iter()
        .any(|var| scene.graph.is_array(*var) && scene.flow.live[scene.own.head].contains(var));
    let Some(done) = done_ranges(scene, site, cell).into_iter().next().filter(|_| is_read_later) else {
        return Vec::new();
    };
    let view = View::anchored(scene, site, cell);
    let (ghost_cell, premise) = (view.apply(cell), view.premise(&done));
    let old_value = value.replace(&|part| (part.kind() == cell.kind()).then(|| part.at_entry()));
    let mut facts: Vec<Expr> =
        [value, &old_value].map(|value| premise.implies(&view.apply(&cell.binary(Op::Eq, value)))).into();
    let is_filled_earlier =
        scene.graph.blocks[..scene.own.head].iter().flat_map(|block| &block.steps).any(|step| {
            step.written().is_some_and(|var| *cell.kind() == Kind::Load(var)) && !step.operands().is_empty()
        });
    if is_filled_earlier || old_value != *value {
        facts.push(done.negated().implies(&ghost_cell.binary(Op::Eq, &ghost_cell.at_entry())));
    }
    facts
}

/// The conditions that each pass met, with a stored input replaced by the cell that holds it.
fn passed(scene: &Scene, site: &Site) -> Vec<Expr> {
    let holder = |part: &Expr| {
        scene.summary.sites.iter().find_map(|site| match &site.event {
            Event::Store(cell, value) if !scene.is_live(part) && *value == part.cast(value.scalar()) => {
                Some(cell.clone())
            }
            _ => None,
        })
    };
    let mut facts = Vec::new();
    for condition in site.conditions.iter().map(|condition| condition.replace(&holder)) {
        // An assertion that passed is of no use to a later one.
        let is_claim =
            |site: &Site| matches!(&site.event, Event::Claim(claim) if conjuncts(claim).contains(&condition));
        if let Some(cell) = cells_in(&condition).first().filter(|_| !scene.summary.sites.iter().any(is_claim))
        {
            let body = View::anchored(scene, site, cell).apply(&condition);
            facts.extend(done_ranges(scene, site, cell).first().map(|done| done.implies(&body)));
        }
    }
    facts
}

/// An assertion about cells, for all that it will be asked of, and for the cells that this loop has passed.
fn claimed(scene: &Scene, site: &Site, claim: &Expr) -> Vec<Expr> {
    let mut facts = Vec::new();
    for (position, anchor) in cells_in(claim).into_iter().enumerate().take(3) {
        let view = View::anchored(scene, site, anchor).with_ghosts_for(claim);
        let body = view.apply(claim);
        if position == 0 {
            facts.push(view.premise(&Expr::truth(true)).implies(&body));
        }
        for other in scene.summary.sites.iter().filter(|_| scene.changes(&body)).take(4 * MOST_SITES) {
            let (Event::Store(used, _) | Event::Test(used, _) | Event::Assign(_, used)) = &other.event else {
                continue;
            };
            for cell in cells_in(used).into_iter().filter(|cell| cell.kind() == anchor.kind()) {
                facts.extend(
                    done_ranges(scene, other, cell).iter().map(|done| view.premise(done).implies(&body)),
                );
            }
        }
    }
    facts
}

/// Ways to say that earlier passes have come by the ghost cell. The first is the exact one.
fn done_ranges(scene: &Scene, site: &Site, cell: &Expr) -> Vec<Expr> {
    let inner =
        counters(scene, site).into_iter().filter(|(var, _)| !scene.summary.counters.contains_key(var));
    let inner: BTreeMap<Var, Counter> = inner.collect();
    let (mut exact, mut wide, mut moves) = (Vec::new(), Vec::new(), false);
    for (dimension, written) in cell.operands().iter().enumerate() {
        let ghost = scene.graph.ghost(dimension);
        let index = inner
            .iter()
            .fold(written.clone(), |index, (&var, counter)| with_value(&index, var, &counter.start));
        let moving =
            scene.summary.counters.iter().find_map(|(&var, step)| Some((var, step * slope(&index, var)?)));
        let Some((var, stride)) = moving else {
            let is_fixed = (index == *written).then(|| ghost.binary(Op::Eq, &index));
            exact.extend(is_fixed.clone());
            wide.extend(is_fixed);
            continue;
        };
        moves = true;
        let first = with_value(&index, var, &scene.start_of(&scene.graph.load(var, &[])));
        if stride > 0 {
            exact.extend([first.binary(Op::Le, &ghost), ghost.binary(Op::Lt, &index)]);
            wide.extend([int(0).binary(Op::Le, &ghost), ghost.binary(Op::Lt, &index)]);
        } else {
            exact.extend([index.binary(Op::Lt, &ghost), ghost.binary(Op::Le, &first)]);
            wide.push(index.binary(Op::Lt, &ghost));
        }
        exact.extend(in_step(&ghost, &first, stride));
    }
    if moves { vec![all_of(&exact), all_of(&wide)] } else { Vec::new() }
}

fn in_step(value: &Expr, first: &Expr, stride: i128) -> Option<Expr> {
    let distance = if first.constant() == Some(0) { value.clone() } else { value.binary(Op::Sub, first) };
    (stride.abs() > 1).then(|| distance.binary(Op::Rem, &int(stride.abs())).binary(Op::Eq, &int(0)))
}

#[derive(Clone)]
struct Counter {
    start: Expr,
    step: i128,
    is_own: bool,
}

/// The counters of the loops around a site, but for loops around the scene's own.
fn counters(scene: &Scene, site: &Site) -> BTreeMap<Var, Counter> {
    let mut all = BTreeMap::new();
    for (index, found) in scene.graph.loops.iter().enumerate().skip(scene.index) {
        // A failure is outside the loop that it leaves.
        let block = if matches!(site.event, Event::Claim(_)) { site.last_test } else { site.block };
        if !found.blocks.contains(&block) {
            continue;
        }
        for (&var, &step) in &scene.flow.summaries[index].counters {
            let (counter, is_own) = (scene.graph.load(var, &[]), index == scene.index);
            let known = scene.summary.starts.get(&index).and_then(|values| values.get(&var));
            let start = if is_own { scene.start_of(&counter) } else { known.cloned().unwrap_or(int(0)) };
            all.insert(var, Counter { start, step, is_own });
        }
    }
    all
}

/// A site as seen from ghosts: the indices of one cell are ghosts, and its counters follow from them.
struct View<'a> {
    scene: &'a Scene<'a>,
    site: &'a Site,
    anchor: &'a Expr,
    counters: BTreeMap<Var, Counter>,
    solved: BTreeMap<Var, Expr>,
}

impl<'a> View<'a> {
    fn anchored(scene: &'a Scene, site: &'a Site, anchor: &'a Expr) -> Self {
        let counters = counters(scene, site);
        let mut solved = BTreeMap::new();
        for (dimension, index) in anchor.operands().iter().enumerate() {
            let unit_slope = |&var: &Var| Some((var, slope(index, var).filter(|slope| slope.abs() == 1)?));
            if let Some((var, slope)) = counters.keys().find_map(unit_slope) {
                let (ghost, rest) = (scene.graph.ghost(dimension), with_value(index, var, &int(0)));
                solved.insert(
                    var,
                    match (slope, rest.constant()) {
                        (1, Some(0)) => ghost,
                        (1, _) => ghost.binary(Op::Sub, &rest),
                        _ => rest.binary(Op::Sub, &ghost),
                    },
                );
            }
        }
        Self { scene, site, anchor, counters, solved }
    }

    /// `a[i] <= a[j]` needs a ghost for `j` too.
    fn with_ghosts_for(mut self, claim: &Expr) -> Self {
        let indices: BTreeSet<Var> =
            cells_in(claim).into_iter().flat_map(Expr::operands).flat_map(Expr::reads).collect();
        let free: Vec<Var> = indices
            .into_iter()
            .filter(|var| self.counters.contains_key(var) && !self.solved.contains_key(var))
            .collect();
        let ghosts = (self.anchor.operands().len()..3).map(|number| self.scene.graph.ghost(number));
        self.solved.extend(free.into_iter().zip(ghosts));
        self
    }

    fn apply(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| {
            // A ghost can be wider than its counter, and a range must hold for the whole of it.
            if let (&Kind::Binary(op @ (Op::Lt | Op::Le)), [left, right]) = (part.kind(), part.operands()) {
                let side = |side: &Expr| match side.kind() {
                    Kind::Load(var) if self.solved.contains_key(var) => self.solved[var].clone(),
                    _ => self.apply(side),
                };
                return Some(side(left).binary(op, &side(right)));
            }
            let dimension =
                self.anchor.operands().iter().position(|index| index == part && index.constant().is_none());
            let counter =
                if let (Kind::Cast, [inner]) = (part.kind(), part.operands()) { inner } else { part };
            match (dimension, counter.kind()) {
                (Some(dimension), _) => Some(self.scene.graph.ghost(dimension)),
                (_, Kind::Load(var)) => self.solved.get(var).cloned(),
                _ => None,
            }
        })
    }

    /// `range`, and the site's conditions on the ghosts.
    fn premise(&self, range: &Expr) -> Expr {
        let mut all: Vec<Expr> =
            conjuncts(range).into_iter().filter(|part| part.constant().is_none()).collect();
        let has_range = !all.is_empty();
        for (var, value) in &self.solved {
            let Counter { start, step, is_own } = &self.counters[var];
            if !(*is_own && has_range) {
                let start = self.apply(start);
                all.push(if *step > 0 { start.binary(Op::Le, value) } else { value.binary(Op::Le, &start) });
                all.extend(in_step(value, &start, *step));
            }
        }
        for condition in self.site.conditions.iter().map(|condition| self.apply(condition)) {
            let has_ghost = condition.parts().any(|part| matches!(part.kind(), Kind::Ghost(_)));
            let is_claim =
                |site: &Site| matches!(&site.event, Event::Claim(claim) if self.apply(claim) == condition);
            if self.scene.is_live(&condition)
                && (has_ghost || !self.scene.changes(&condition))
                && !self.scene.summary.sites.iter().any(is_claim)
            {
                all.push(condition);
            }
        }
        let mut seen = BTreeSet::new();
        all.retain(|condition| seen.insert(condition.clone()));
        all_of(&all)
    }
}
