//! Finds operands whose order matters although C leaves it open. CBMC tries only one order.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::flow::is_address_of;
use super::library::{Behaviour, behaviour};
use super::names::{Names, Role};
use super::tree::Id;
use super::{Loops, Obstacle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Place {
    /// Whatever a pointer can reach.
    Memory,
    /// The variable that this identifier declares.
    Variable(Id),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Effects {
    reads: BTreeSet<Place>,
    writes: BTreeSet<Place>,
    /// It may end the run quietly or never return, which would hide a failure of another operand.
    stops: bool,
    fails: bool,
}

impl Effects {
    fn add(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.stops |= other.stops;
        self.fails |= other.fails;
    }
}

struct Order<'n, 'a> {
    names: &'n Names<'a>,
    is_task: bool,
    loops: Loops,
    /// The variables that a pointer may reach.
    exposed: HashSet<Place>,
    /// What a call of each function does. `None` stands for a call through a pointer.
    summaries: HashMap<Option<&'a str>, Effects>,
}

pub fn check(names: &Names<'_>, is_task: bool, loops: Loops) -> Result<(), Obstacle> {
    let tree = &names.tree;
    let mut order = Order { names, is_task, loops, exposed: exposed(names), summaries: HashMap::new() };
    order.summarise();
    let acts =
        |id: &Id| matches!(tree[*id].kind, "call_expression" | "assignment_expression" | "update_expression");
    let actions: Vec<Id> = names.reachable().filter(acts).collect();
    let holds_action =
        |id: Id| actions.get(actions.partition_point(|&at| at <= id)).is_some_and(|&at| at < tree[id].end);
    match names.reachable().find(|&id| holds_action(id) && order.matters(id)) {
        Some(id) => {
            Err(Obstacle::unseen("the compiler chooses the order of side effects".into(), &tree.locate(id)))
        }
        None => Ok(()),
    }
}

fn exposed(names: &Names<'_>) -> HashSet<Place> {
    exposed_variables(names).map(Place::Variable).chain([Place::Memory]).collect()
}

/// The declared name of each variable whose address is taken.
pub fn exposed_variables(names: &Names<'_>) -> impl Iterator<Item = Id> {
    let tree = &names.tree;
    let is_exposed = |&id: &Id| {
        let (user, role) = tree.user(id);
        let decays = || names.container(user).is_none() && names.type_of(id).may_be_array();
        is_lvalue(names, id) && ((role != "left" && is_address_of(names, user)) || decays())
    };
    let roots = names.reachable().filter(is_exposed).filter_map(|id| names.root(id));
    roots.map(|variable| variable.name).collect::<BTreeSet<_>>().into_iter()
}

fn is_lvalue(names: &Names<'_>, id: Id) -> bool {
    match names.tree[id].kind {
        "identifier" => names.is_use(id) && names.variable(id).is_some(),
        "pointer_expression" => names.tree[id].operator == "*",
        kind => matches!(kind, "subscript_expression" | "field_expression"),
    }
}

impl<'a> Order<'_, 'a> {
    fn summarise(&mut self) {
        let (names, tree) = (self.names, &self.names.tree);
        let mut callers: HashMap<Option<&str>, BTreeSet<Option<&str>>> = HashMap::new();
        let mut summaries: HashMap<Option<&str>, Effects> = HashMap::new();
        for (&name, definitions) in &names.functions {
            let summary = summaries.entry(Some(name)).or_default();
            for id in
                definitions.iter().filter(|id| names.reached.contains(id)).flat_map(|&id| tree.within(id))
            {
                self.record(id, summary);
                if tree[id].kind == "call_expression" {
                    callers.entry(names.callee(id)).or_default().insert(Some(name));
                }
            }
            // A caller cannot see the locals.
            let is_shared = |place: &Place| match *place {
                Place::Variable(id) => names.declared_at(id).is_none_or(|one| one.role == Role::Static),
                Place::Memory => true,
            };
            summary.reads.retain(is_shared);
            summary.writes.retain(is_shared);
        }
        for id in names.reachable().filter(|&id| names.is_use(id) && tree.user(id).1 != "function") {
            if names.functions.contains_key(tree[id].text) {
                callers.entry(Some(tree[id].text)).or_default().insert(None);
            }
        }
        let mut pending: Vec<_> = summaries.keys().copied().collect();
        while let Some(callee) = pending.pop() {
            let effects = summaries[&callee].clone();
            for &caller in callers.get(&callee).into_iter().flatten() {
                let summary = summaries.entry(caller).or_default();
                let before = summary.clone();
                summary.add(&effects);
                pending.extend((*summary != before).then_some(caller));
            }
        }
        self.summaries = summaries;
    }

    fn place(&self, lvalue: Id) -> Place {
        self.names.root(lvalue).map_or(Place::Memory, |variable| Place::Variable(variable.name))
    }

    /// Adds what one part does itself, without its operands or the body of its callee.
    fn record(&self, id: Id, effects: &mut Effects) {
        let (names, tree) = (self.names, &self.names.tree);
        match tree[id].kind {
            "call_expression" => {
                let callee = names.callee(id).filter(|name| !names.functions.contains_key(name));
                match callee.and_then(behaviour) {
                    Some(Behaviour::Reads | Behaviour::Finds) => _ = effects.reads.insert(Place::Memory),
                    Some(Behaviour::Writes | Behaviour::Frees) => _ = effects.writes.insert(Place::Memory),
                    Some(Behaviour::Stops) => effects.stops = true,
                    Some(Behaviour::Fails) if self.is_task && callee == Some("__assert_fail") => {
                        effects.stops = true
                    }
                    Some(Behaviour::Fails) => effects.fails = true,
                    Some(Behaviour::Pure) | None => {}
                }
                effects.fails |= !self.is_task;
            }
            "goto_statement" => {
                let is_label = |&other: &Id| {
                    tree[other].kind == "statement_identifier" && tree[other].text == tree[id + 1].text
                };
                let label = (tree[id].item..id)
                    .filter(is_label)
                    .find(|&one| tree[tree[one].parent].kind == "labeled_statement");
                effects.stops |= label.is_some_and(|label| self.may_not_end(label..id));
            }
            "while_statement" | "do_statement" | "for_statement" => {
                effects.stops |= self.may_not_end(tree.within(id))
            }
            kind => {
                effects.fails |=
                    !self.is_task && kind.ends_with("_expression") && kind != "parenthesized_expression"
            }
        }
        if !is_lvalue(names, id) {
            return;
        }
        let (user, _) = tree.user(id);
        let is_only_located = (tree[user].kind == "pointer_expression" && tree[user].operator == "&")
            || names.container(user) == Some(tree.outer(id))
            || names.type_of(id).is_array();
        if tree.is_assigned(id) {
            effects.writes.insert(self.place(id));
        } else if !is_only_located {
            effects.reads.insert(self.place(id));
        }
    }

    /// CBMC takes a loop that does nothing for the end of the run.
    fn may_not_end(&self, mut body: Range<Id>) -> bool {
        let steps =
            |id: Id| matches!(self.names.tree[id].kind, "assignment_expression" | "update_expression");
        self.loops != Loops::Unrolled || !body.any(steps)
    }

    fn effects(&self, parts: impl Iterator<Item = Id>) -> Effects {
        let mut effects = Effects::default();
        for id in parts {
            self.record(id, &mut effects);
            if self.names.tree[id].kind == "call_expression"
                && let Some(summary) = self.summaries.get(&self.names.callee(id))
            {
                effects.add(summary);
            }
        }
        effects
    }

    fn overlap(&self, some: &BTreeSet<Place>, others: &BTreeSet<Place>) -> bool {
        let reaches = |a: &BTreeSet<Place>, b: &BTreeSet<Place>| {
            a.contains(&Place::Memory) && b.iter().any(|place| self.exposed.contains(place))
        };
        !some.is_disjoint(others) || reaches(some, others) || reaches(others, some)
    }

    fn clash(&self, one: &Effects, other: &Effects) -> bool {
        let disturbs = |a: &Effects, b: &Effects| self.overlap(&a.writes, &b.reads) || (a.stops && b.fails);
        disturbs(one, other) || disturbs(other, one) || self.overlap(&one.writes, &other.writes)
    }

    fn matters(&self, id: Id) -> bool {
        let (names, tree) = (self.names, &self.names.tree);
        let operands: Vec<Id> = match tree[id].kind {
            "assignment_expression" => return self.assignment_matters(id),
            "call_expression" => tree.child(id, "function").into_iter().chain(names.arguments(id)).collect(),
            "binary_expression" if matches!(tree[id].operator, "&&" | "||") => return false,
            "binary_expression" | "subscript_expression" | "initializer_list" | "array_declarator" => {
                tree.children(id).collect()
            }
            _ => return false,
        };
        let mut earlier = Effects::default();
        operands.into_iter().any(|operand| {
            let effects = self.effects(tree.within(operand));
            let clashes = self.clash(&earlier, &effects);
            earlier.add(&effects);
            clashes
        })
    }

    fn assignment_matters(&self, id: Id) -> bool {
        let tree = &self.names.tree;
        let (Some(left), Some(right)) = (tree.child(id, "left"), tree.child(id, "right")) else {
            return true;
        };
        let target = tree.inner(left);
        // The store comes after the calls on the right, but not after a bare `x++` there.
        let stored = BTreeSet::from([self.place(target)]);
        let is_chained = |part: Id| {
            tree[tree.user(part).0].operator == "="
                && tree[id].operator == "="
                && tree.user(part).0 == tree.inner(right)
        };
        let stores = tree
            .within(id)
            .filter(|&part| part != target && is_lvalue(self.names, part) && tree.is_assigned(part));
        let unsequenced = stores.filter(|&part| !is_chained(part)).map(|part| self.place(part)).collect();
        let mut locating = self.effects(tree.within(target).skip(1));
        locating.fails |= !self.is_task && tree[target].kind != "identifier";
        if tree[id].operator != "=" {
            locating.reads.extend(&stored);
        }
        self.overlap(&stored, &unsequenced) || self.clash(&locating, &self.effects(tree.within(right)))
    }
}
