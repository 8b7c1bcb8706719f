//! Which names each function or variable leads to. It is worked out once, for all the units of a file.
//!
//! Names are not resolved by scope, so a reach may be too large but is never too small.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::translation::Translation;

/// A position in the sorted list of all names.
type Id = u32;

#[derive(Debug, Default)]
pub struct NameGraph {
    names: Arc<[String]>,
    mentions: Vec<Vec<Id>>,
    /// For a variable at file scope, the definitions that mention it.
    users: Vec<Vec<Id>>,
}

/// A set of a graph's names.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    names: Arc<[String]>,
    ids: Vec<Id>,
}

impl NameGraph {
    pub fn of(translations: &[&Translation]) -> Self {
        let definitions = || {
            translations.iter().flat_map(|source| {
                let functions = source.functions.iter().map(|function| (&function.name, &function.mentions));
                functions.chain(source.globals.iter().map(|(name, global)| (name, &global.mentions)))
            })
        };
        let names: BTreeSet<&String> =
            definitions().flat_map(|(name, mentions)| mentions.iter().chain([name])).collect();
        let ids: HashMap<&String, Id> = names.iter().copied().zip(0..).collect();
        let (mut mentions, mut users) = (vec![Vec::new(); names.len()], vec![Vec::new(); names.len()]);
        for (name, mentioned) in definitions() {
            for other in mentioned {
                mentions[ids[name] as usize].push(ids[other]);
                if translations.iter().any(|source| source.globals.contains_key(other)) {
                    users[ids[other] as usize].push(ids[name]);
                }
            }
        }
        users.iter_mut().for_each(|users| users.sort_unstable());
        Self { names: names.into_iter().cloned().collect(), mentions, users }
    }

    /// Every name that running these may use, through calls, function pointers and initial values.
    pub fn reach<'n>(&self, entries: impl IntoIterator<Item = &'n str>) -> Reach {
        self.closure(entries.into_iter().filter_map(|name| self.id(name)).collect(), |_| &[])
    }

    /// Adds all that could get hold of the variables in `reach`.
    /// A function that is never called can still make them mutable, also through a pointer.
    pub fn with_sharers(&self, reach: &Reach) -> Reach {
        self.closure(reach.ids.clone(), |id| &self.users[id])
    }

    /// The functions and variables that mention this variable, in order of name.
    pub fn users_of(&self, global: &str) -> impl Iterator<Item = &str> {
        let users = self.id(global).map_or(&[][..], |id| &self.users[id as usize]);
        users.iter().map(|&user| self.names[user as usize].as_str())
    }

    fn id(&self, name: &str) -> Option<Id> {
        self.names.binary_search_by(|known| known.as_str().cmp(name)).ok().map(|id| id as Id)
    }

    fn closure<'g>(&self, mut pending: Vec<Id>, also: impl Fn(usize) -> &'g [Id]) -> Reach {
        let (mut is_reached, mut ids) = (vec![false; self.names.len()], Vec::new());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_reached[id as usize], true) {
                ids.push(id);
                pending.extend_from_slice(&self.mentions[id as usize]);
                pending.extend_from_slice(also(id as usize));
            }
        }
        ids.sort_unstable();
        Reach { names: self.names.clone(), ids }
    }
}

impl Reach {
    pub fn contains(&self, name: &str) -> bool {
        self.ids.binary_search_by(|&id| self.names[id as usize].as_str().cmp(name)).is_ok()
    }

    /// In order of name.
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.ids.iter().map(|&id| &self.names[id as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reach_follows_calls_and_tables_and_its_sharers_follow_variables() {
        let code = "int count; int leaf(void) { return count; } int (*table[])(void) = {leaf};
            int entry(void) { return table[0](); } void helper(void) {}
            void bump(void) { count++; helper(); } void apart(void) { helper(); }";
        let graph = NameGraph::of(&[&Translation::parse(code.into(), "a.c".as_ref())]);
        let reach = graph.reach(["entry"]);
        assert!(reach.iter().eq(["count", "entry", "leaf", "table"]));
        assert!(reach.contains("leaf") && !reach.contains("bump"));
        assert!(graph.with_sharers(&reach).iter().eq(["bump", "count", "entry", "helper", "leaf", "table"]));
        assert!(graph.users_of("count").eq(["bump", "leaf"]));
    }
}
