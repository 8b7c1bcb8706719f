//! Finds the linked sources that no unit can get into, so that a build need not compile them.

use std::collections::BTreeSet;

use super::fingerprint::hidden_roots;
use super::linking::{exports, needed};
use super::program::Program;
use crate::source::translation::Translation;

#[derive(Debug, Default)]
pub struct Unused {
    /// Their positions among the linked sources.
    pub sources: BTreeSet<usize>,
    /// What only they define, and code that cannot run still names.
    pub names: BTreeSet<String>,
}

impl Unused {
    pub fn of(program: &Program) -> Self {
        if program.linked.is_empty() {
            return Self::default();
        }
        let graph = &program.graph;
        let linked = || program.linked.iter().map(|linked| (&*linked.translation, &linked.ending));
        let all = || [(&*program.source, &program.ending)].into_iter().chain(linked());
        let mut roots: Vec<_> = program.units.iter().flat_map(|unit| unit.reaches.symbols()).collect();
        roots.extend(program.units.iter().filter_map(|unit| graph.find(unit.teardown()?)));
        roots.extend(hidden_roots(program));
        for (source, our_own_code) in all() {
            roots.extend(source.named_in(our_own_code).map(|named| graph.symbol(source, named)));
        }
        let reach = graph.reach(roots);
        let homes = reach.symbols().flat_map(|symbol| graph.declarations(symbol));
        let homes =
            homes.filter(|(home, named)| home.defines(*named)).map(|(home, _)| std::ptr::from_ref(home));
        let homes: BTreeSet<_> = homes.chain([std::ptr::from_ref(&*program.source)]).collect();
        let is_used = |source: &Translation| homes.contains(&std::ptr::from_ref(source));
        let (used, unused): (Vec<_>, Vec<_>) = graph.sources().partition(|source| is_used(source));
        let is_in = |sources: &[&Translation], name: &str| sources.iter().any(|it| exports(it, name));
        let names = used.iter().flat_map(|source| needed(source).into_iter().map(|named| source.name(named)));
        Self {
            sources: linked().enumerate().filter(|(_, (it, _))| !is_used(it)).map(|(at, _)| at).collect(),
            names: names
                .filter(|name| is_in(&unused, name) && !is_in(&used, name))
                .map(str::to_owned)
                .collect(),
        }
    }
}
