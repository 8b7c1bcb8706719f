//! Who gives each pointer field its value, and who counts on it, over all the files of a program.

use std::collections::{HashMap, HashSet};

use super::assertions::guard;
use super::graph::{Graph, Symbol};
use super::translation::Function;
use super::typed::{Binary, Expr, ExprKind, Initialiser, Node, StmtKind, Unary, VariableId};
use super::types::Type;

/// The record's spelling and the field's name, which are the same in every file.
type Key = (String, String);

#[derive(Debug, Default)]
pub struct FieldUse {
    /// They store a pointer from elsewhere in it, without having looked at the old one.
    pub set_by: Vec<Symbol>,
    /// They store a pointer from elsewhere after a look at the old one, or hand out the field's address.
    pub replaced_by: Vec<Symbol>,
    pub read_by: Vec<Symbol>,
    /// They go through it, or assert something of it.
    pub relied_on_by: Vec<Symbol>,
    /// Some code asks whether it is NULL, outside an assert.
    pub is_tested: bool,
    /// Some code sets it in a struct of its own, as a user of the type would.
    pub is_set_by_a_user: bool,
}

#[derive(Debug, Default)]
pub struct Fields(HashMap<Key, FieldUse>);

impl Fields {
    pub fn of(graph: &Graph) -> Self {
        let mut fields = Self::default();
        for function in graph.sources().flat_map(|source| source.functions()) {
            if !function.is_in_system_header() {
                let (symbol, values) = (graph.symbol_of(function), values_of_locals(function));
                Survey { function, symbol, values, seen: HashSet::new(), fields: &mut fields }.run();
            }
        }
        fields
    }

    pub fn get(&self, record: &Type, field: &str) -> Option<&FieldUse> {
        self.0.get(&key_of(record, field))
    }
}

fn key_of(record: &Type, field: &str) -> Key {
    (record.spelling(), field.to_owned())
}

/// All that each variable is assigned.
fn values_of_locals(function: Function<'_>) -> HashMap<VariableId, Vec<&Expr>> {
    let mut values: HashMap<_, Vec<_>> = HashMap::new();
    for node in function.definition.nodes() {
        match node {
            Node::Stmt(statement) => {
                if let StmtKind::Declare { variable, value: Some(Initialiser::Value(value)), .. } =
                    &statement.kind
                {
                    values.entry(*variable).or_default().push(value);
                }
            }
            Node::Expr(expr) => {
                if let ExprKind::Assign(None, place, value) = &expr.kind
                    && let ExprKind::Variable(variable) = place.kind
                {
                    values.entry(variable).or_default().push(&**value);
                }
            }
        }
    }
    values
}

struct Survey<'a, 'b> {
    function: Function<'a>,
    symbol: Symbol,
    values: HashMap<VariableId, Vec<&'a Expr>>,
    /// The fields that it has read so far, outside asserts.
    seen: HashSet<Key>,
    fields: &'b mut Fields,
}

impl<'a> Survey<'a, '_> {
    fn run(&mut self) {
        let (home, mut assert_end) = (self.function.home, 0);
        for node in self.function.definition.nodes() {
            let range = match node {
                Node::Stmt(statement) => &statement.range,
                Node::Expr(expr) => &expr.range,
            };
            if guard(home, node).is_some() {
                assert_end = assert_end.max(range.end);
            }
            let in_assert = range.start < assert_end;
            for tested in tests(node).into_iter().filter(|_| !in_assert) {
                self.note(tested.loaded(), |found, _| found.is_tested = true);
            }
            match node {
                Node::Expr(expr) => self.expression(expr, in_assert),
                Node::Stmt(statement) => {
                    if let StmtKind::Declare { variable, value: Some(value), .. } = &statement.kind {
                        let of_type = &home.typed[home.typed[*variable].of_type];
                        self.initialise(of_type, value, !self.returns(of_type));
                    }
                }
            }
        }
    }

    fn expression(&mut self, expr: &'a Expr, in_assert: bool) {
        let typed = &self.function.home.typed;
        match &expr.kind {
            ExprKind::Load(place) if in_assert => {
                self.note(Some(place), |found, by| found.relied_on_by.push(by))
            }
            ExprKind::Load(place) => {
                self.seen.extend(self.key(place));
                self.note(Some(place), |found, by| found.read_by.push(by));
            }
            ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) | ExprKind::Call(pointer, _) => {
                self.note(pointer.loaded(), |found, by| found.relied_on_by.push(by));
            }
            ExprKind::Address(place) => self.note(Some(place), |found, by| found.replaced_by.push(by)),
            ExprKind::Literal(_, value) => self.initialise(&typed[expr.of_type], value, false),
            ExprKind::Assign(None, place, value) => {
                if let (Some(key), ExprKind::Member(whole, _)) = (self.key(place), &place.kind) {
                    let is_users =
                        matches!(whole.kind, ExprKind::Variable(_)) && !self.returns(&typed[whole.of_type]);
                    self.store(key, value, is_users);
                }
            }
            _ => {}
        }
    }

    fn initialise(&mut self, of_type: &Type, value: &'a Initialiser, is_users: bool) {
        let record = of_type.record_key().and_then(|key| self.function.home.typed.records.get(&key));
        let (Some(record), Initialiser::Parts(parts)) = (record, value) else { return };
        for (&position, part) in parts {
            let field = &record.fields[position as usize];
            if let (Some(_), Initialiser::Value(value)) = (field.of_type.pointee(), part) {
                self.store(key_of(of_type, &field.name), value, is_users);
            }
        }
    }

    fn store(&mut self, key: Key, value: &'a Expr, is_users: bool) {
        if !self.comes_from_elsewhere(&key, value) {
            return;
        }
        let has_looked =
            self.seen.contains(&key) || value.walk().any(|part| self.key(part).as_ref() == Some(&key));
        let found = self.fields.0.entry(key).or_default();
        match () {
            _ if is_users => found.is_set_by_a_user = true,
            _ if has_looked => found.replaced_by.push(self.symbol),
            _ => found.set_by.push(self.symbol),
        }
    }

    /// Whether the pointer may be other than NULL, and other than the field's old one moved along.
    fn comes_from_elsewhere(&self, key: &Key, value: &'a Expr) -> bool {
        let (typed, mut pending, mut followed) = (&self.function.home.typed, vec![value], HashSet::new());
        while let Some(next) = pending.pop() {
            let next = next.unconverted();
            match &next.kind {
                ExprKind::Integer(..) => {}
                ExprKind::Binary(Binary::Add | Binary::Sub, left, right) => pending.extend(
                    [&**left, right].into_iter().filter(|side| typed[side.of_type].pointee().is_some()),
                ),
                ExprKind::Choice(parts) => pending.extend(&parts[1..]),
                ExprKind::Assign(None, _, value) => pending.push(value),
                ExprKind::Load(place) | ExprKind::Step { place, .. } => match place.kind {
                    ExprKind::Variable(id)
                        if self.function.parameter_of(place).is_none() && self.values.contains_key(&id) =>
                    {
                        pending.extend(self.values[&id].iter().filter(|_| !followed.contains(&id)));
                        followed.insert(id);
                    }
                    _ if self.key(place).as_ref() == Some(key) => {}
                    _ => return true,
                },
                _ => return true,
            }
        }
        false
    }

    fn returns(&self, of_type: &Type) -> bool {
        let signature = self.function.home.type_of(self.function.named()).signature();
        signature.is_some_and(|signature| signature.result.record_key() == of_type.record_key())
    }

    fn key(&self, place: &Expr) -> Option<Key> {
        let (typed, ExprKind::Member(whole, position)) = (&self.function.home.typed, &place.kind) else {
            return None;
        };
        let field = typed.field(whole, *position).filter(|field| field.of_type.pointee().is_some())?;
        Some(key_of(&typed[whole.of_type], &field.name))
    }

    fn note(&mut self, place: Option<&Expr>, add: impl FnOnce(&mut FieldUse, Symbol)) {
        if let Some(key) = place.and_then(|place| self.key(place)) {
            add(self.fields.0.entry(key).or_default(), self.symbol);
        }
    }
}

/// The operands that this very node compares with zero.
fn tests(node: Node<'_>) -> Vec<&Expr> {
    match node {
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::If(test, ..) | StmtKind::Loop { test: Some(test), .. } => vec![test],
            _ => Vec::new(),
        },
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Unary(Unary::Not, operand) => vec![operand],
            ExprKind::Choice(parts) => vec![&parts[0]],
            ExprKind::Binary(Binary::And | Binary::Or, left, right) => vec![left, right],
            ExprKind::Binary(Binary::Eq | Binary::Ne, left, right) if right.constant() == Some(0) => {
                vec![left]
            }
            ExprKind::Binary(Binary::Eq | Binary::Ne, left, right) if left.constant() == Some(0) => {
                vec![right]
            }
            _ => Vec::new(),
        },
    }
}
