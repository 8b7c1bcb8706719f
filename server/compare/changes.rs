//! Which entries may behave differently: those that reach code which has changed in more than its layout.

use std::collections::{BTreeSet, HashMap};

use blake3::{Hash, Hasher};

use crate::harness::program::Program;
use crate::source::assertions::is_failure;
use crate::source::graph::{Reach, Symbol};
use crate::source::translation::{Named, Translation};
use crate::source::typed::{ExprKind, Node, StmtKind};

pub fn changed_entries(old: &Program, new: &Program, only: &[String]) -> Vec<String> {
    let is_entry = |name: &String| new.units.iter().any(|unit| unit.function == *name);
    let mut codes = [old, new].map(|program| Code { program, hashes: HashMap::new() });
    let mut changed = Vec::new();
    for name in new.units.iter().map(|unit| &unit.function) {
        let reach = may_run(new, name);
        let is_wanted = only.iter().any(|it| it == name || (!is_entry(it) && reach.contains(it)));
        if (only.is_empty() || is_wanted) && old.source.function(name).is_some() {
            let [old, new] = codes.each_mut().map(|code| code.reached_from(name));
            changed.extend((old != new).then(|| name.clone()));
        }
    }
    changed
}

/// A call through a pointer may go to any function whose address the calls before it have stored.
fn may_run(program: &Program, function: &str) -> Reach {
    let (graph, entry) = (&program.graph, program.graph.find(function));
    let own = graph.reach(entry);
    let is_indirect = graph.functions(&own).any(|function| {
        let mut exprs = function.nodes().filter_map(Node::expr);
        exprs.any(|it| matches!(it.kind, ExprKind::Call(..)) && it.callee().is_none())
    });
    let Some(unit) = program.units.iter().find(|it| it.function == function && is_indirect) else {
        return own;
    };
    let mut stored = Vec::new();
    for (home, named) in unit.reaches.symbols().filter_map(|symbol| graph.definition(symbol)) {
        // How much more often each function is named than called.
        let mut uses = HashMap::new();
        for expr in home.nodes(named).filter_map(Node::expr) {
            match (&expr.kind, expr.callee()) {
                (ExprKind::Function(id), _) => *uses.entry(*id).or_insert(0) += 1,
                (ExprKind::Call(..), Some(id)) => *uses.entry(id).or_insert(0) -= 1,
                _ => {}
            }
        }
        stored.extend(
            uses.into_iter().filter(|it| it.1 > 0).map(|it| graph.symbol(home, Named::Function(it.0))),
        );
    }
    graph.reach(entry.into_iter().chain(stored))
}

struct Code<'a> {
    program: &'a Program,
    hashes: HashMap<Symbol, Hash>,
}

impl Code<'_> {
    fn reached_from(&mut self, function: &str) -> BTreeSet<[u8; 32]> {
        let graph = &self.program.graph;
        let hash = |symbol| {
            let (home, named) = graph.definition(symbol)?;
            Some(*self.hashes.entry(symbol).or_insert_with(|| hash_of(home, named)).as_bytes())
        };
        may_run(self.program, function).symbols().filter_map(hash).collect()
    }
}

/// Its text, and what the names in it stand for: types, offsets and the values of constants.
fn hash_of(source: &Translation, named: Named) -> Hash {
    let (typed, mut hasher) = (&source.typed, Hasher::new());
    let mut add = |part: &dyn std::fmt::Debug| _ = hasher.update(format!("{part:?}\n").as_bytes());
    let spelled = |of_type| {
        let of_type: &crate::source::types::Type = &typed[of_type];
        (of_type.number().map(|it| it.class), of_type.size(&typed.records, typed.pointer_bytes))
    };
    // The report of a failed assertion holds its line.
    let reports = source.nodes(named).filter_map(Node::expr).filter(|expr| is_failure(source, expr));
    let reports: Vec<_> = reports.map(|call| call.range.clone()).collect();
    let is_reported = |at: usize| reports.iter().any(|range| range.contains(&at));
    let range = source.as_function(named).map(|it| it.range.clone()).or(source.declaration(named).cloned());
    let range = range.unwrap_or_default();
    let letters = source.code_of(&range).char_indices();
    let letters = letters.filter(|(at, letter)| !letter.is_whitespace() && !is_reported(range.start + at));
    add(&letters.map(|(_, letter)| letter).collect::<String>());
    add(&source.type_of(named).size(&typed.records, typed.pointer_bytes));
    for node in source.nodes(named) {
        match node {
            Node::Expr(expr) if !is_reported(expr.range.start) => {
                add(&spelled(expr.of_type));
                match &expr.kind {
                    ExprKind::Integer(value, _) => add(value),
                    ExprKind::String(bytes) => add(bytes),
                    ExprKind::Member(whole, position) => {
                        add(&typed.field(whole, *position).map(|field| (field.offset, &field.bits)));
                    }
                    _ => {}
                }
            }
            Node::Stmt(statement) => match &statement.kind {
                StmtKind::Case(values, _) => add(values),
                StmtKind::Declare { variable, .. } => add(&spelled(typed[*variable].of_type)),
                _ => {}
            },
            Node::Expr(_) => {}
        }
    }
    hasher.finalize()
}
