//! What a call may call. A function pointer may hold whatever the program stores in that variable or field.

use std::collections::{BTreeSet, HashMap};

use crate::source::graph::{Graph, Symbol};
use crate::source::libc::{self, Does};
use crate::source::translation::{Named, Translation};
use crate::source::typed::{Expr, ExprKind, Initialiser, Node, StmtKind, Storage, VariableId};
use crate::source::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Defined(Symbol),
    Library(libc::Entry),
    /// Only its name, or that of the pointer to it, hints at what it does.
    Unseen(&'a str),
}

impl Callee<'_> {
    pub fn is_allocator(self) -> bool {
        match self {
            Self::Defined(_) => false,
            Self::Library(entry) => entry.does == Does::Allocate,
            Self::Unseen(name) => name.to_lowercase().replace("dealloc", "").contains("alloc"),
        }
    }
}

/// Where a function pointer is kept. All the elements of an array are one slot, and so are all the objects of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Slot {
    Function(Symbol),
    Static(Symbol),
    /// With the position of its file.
    Local(Option<usize>, VariableId),
    /// The record's spelling, and the field's name.
    Field(String, String),
}

/// For each slot, those that are copied into it.
#[derive(Default)]
pub(super) struct Stored(HashMap<Slot, Vec<Slot>>);

pub(super) fn of<'a, 's>(
    graph: &'a Graph,
    home: &'a Translation,
    call: &'a Expr,
    stored: impl FnOnce() -> &'s Stored,
) -> Vec<Callee<'a>> {
    let callee = |symbol| match (graph.function(symbol), libc::find(graph.name(symbol))) {
        (Some(_), _) => Callee::Defined(symbol),
        (None, entry) => entry.map_or(Callee::Unseen(graph.name(symbol)), Callee::Library),
    };
    let ExprKind::Call(pointer, _) = &call.kind else { return Vec::new() };
    if let Some(id) = call.callee() {
        return vec![callee(graph.symbol(home, Named::Function(id)))];
    }
    let targets = stored().targets(slots(graph, home, pointer));
    if !targets.is_empty() {
        return targets.into_iter().map(callee).collect();
    }
    let name = pointer.walk().find_map(|part| match &part.kind {
        ExprKind::Member(whole, position) => Some(home.typed.field(whole, *position)?.name.as_str()),
        ExprKind::Variable(id) => Some(home.typed[*id].name.as_str()),
        _ => None,
    });
    let name = name.unwrap_or_default();
    let stands_for = [("realloc", "realloc"), ("dealloc", "free"), ("free", "free")];
    let guess = stands_for
        .iter()
        .find(|(part, _)| name.contains(part))
        .and_then(|(_, function)| libc::find(function));
    vec![guess.map_or(Callee::Unseen(name), Callee::Library)]
}

fn holds_function(of_type: &Type) -> bool {
    of_type.pointee().is_some_and(|pointee| pointee.signature().is_some())
}

fn variable_slot(graph: &Graph, home: &Translation, id: VariableId) -> Slot {
    match home.typed[id].storage {
        Storage::Automatic => Slot::Local(graph.sources().position(|source| std::ptr::eq(source, home)), id),
        _ => Slot::Static(graph.symbol(home, Named::Variable(id))),
    }
}

fn field_slot(record: &Type, field: &str) -> Slot {
    Slot::Field(record.bare().declare(""), field.to_owned())
}

/// The slots that an expression names, or whose value it has.
fn slots(graph: &Graph, home: &Translation, expr: &Expr) -> Vec<Slot> {
    let (mut pending, mut found) = (vec![expr], Vec::new());
    while let Some(expr) = pending.pop() {
        match &expr.unconverted().kind {
            ExprKind::Function(id) => found.push(Slot::Function(graph.symbol(home, Named::Function(*id)))),
            ExprKind::Variable(id) => found.push(variable_slot(graph, home, *id)),
            ExprKind::Member(whole, position) => {
                let field = home.typed.field(whole, *position);
                found.extend(field.map(|field| field_slot(&home.typed[whole.of_type], &field.name)));
            }
            ExprKind::Load(inner)
            | ExprKind::Address(inner)
            | ExprKind::Deref(inner)
            | ExprKind::Decay(inner)
            | ExprKind::Index(inner, _)
            | ExprKind::Assign(None, _, inner) => pending.push(inner),
            ExprKind::Choice(parts) => pending.extend(&parts[1..]),
            _ => {}
        }
    }
    found
}

impl Stored {
    pub fn of(graph: &Graph) -> Self {
        let mut stored = Self::default();
        for home in graph.sources() {
            let typed = &home.typed;
            let initialise = |stored: &mut Self, id: VariableId, value: &Initialiser| {
                stored.initialise(
                    graph,
                    home,
                    variable_slot(graph, home, id),
                    &typed[typed[id].of_type],
                    value,
                );
            };
            for id in typed.variable_ids() {
                typed[id].value.iter().for_each(|value| initialise(&mut stored, id, value));
            }
            for node in typed.nodes() {
                match node {
                    Node::Stmt(statement) => {
                        if let StmtKind::Declare { variable, value: Some(value), .. } = &statement.kind {
                            initialise(&mut stored, *variable, value);
                        }
                    }
                    Node::Expr(expr) => match &expr.kind {
                        ExprKind::Literal(id, value) => initialise(&mut stored, *id, value),
                        ExprKind::Assign(None, place, value) if holds_function(&typed[value.of_type]) => {
                            slots(graph, home, place)
                                .into_iter()
                                .for_each(|slot| stored.add(graph, home, slot, value));
                        }
                        // Any other function may be handed anything, by callers that we do not see.
                        ExprKind::Call(_, arguments) => {
                            let callee = expr.callee().and_then(|id| home.as_function(Named::Function(id)));
                            let parameters = callee
                                .iter()
                                .filter(|callee| callee.is_static)
                                .flat_map(|callee| &callee.definition.parameters);
                            for (parameter, value) in parameters.zip(arguments) {
                                stored.add(
                                    graph,
                                    home,
                                    variable_slot(graph, home, parameter.variable),
                                    value,
                                );
                            }
                        }
                        _ => {}
                    },
                }
            }
        }
        stored
    }

    fn add(&mut self, graph: &Graph, home: &Translation, slot: Slot, value: &Expr) {
        if holds_function(&home.typed[value.of_type]) {
            self.0.entry(slot).or_default().extend(slots(graph, home, value));
        }
    }

    fn initialise(
        &mut self,
        graph: &Graph,
        home: &Translation,
        slot: Slot,
        of_type: &Type,
        value: &Initialiser,
    ) {
        match (value, of_type.bare()) {
            (Initialiser::Value(value), _) => self.add(graph, home, slot, value),
            (Initialiser::Parts(parts), Type::Array(element, _)) => {
                parts.values().for_each(|part| self.initialise(graph, home, slot.clone(), element, part));
            }
            (Initialiser::Parts(parts), Type::Record(key, _)) => {
                for (&position, part) in parts {
                    let field = &home.typed.records[key].fields[position as usize];
                    self.initialise(graph, home, field_slot(of_type, &field.name), &field.of_type, part);
                }
            }
            _ => {}
        }
    }

    fn targets(&self, mut pending: Vec<Slot>) -> BTreeSet<Symbol> {
        let (mut seen, mut found) = (std::collections::HashSet::new(), BTreeSet::new());
        while let Some(slot) = pending.pop() {
            match slot {
                Slot::Function(symbol) => _ = found.insert(symbol),
                _ if seen.insert(slot.clone()) => {
                    pending.extend(self.0.get(&slot).into_iter().flatten().cloned())
                }
                _ => {}
            }
        }
        found
    }
}
