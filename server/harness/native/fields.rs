//! Checks that a pointer into an array field stays in that field. The sanitizer sees only the whole struct.
//!
//! A pointer carries its field through local variables and the parameters of the file's own functions.

use std::collections::BTreeSet;

use super::Wrap;
use super::unset::addressed_variables;
use crate::source::c_text::string_literal;
use crate::source::libc::Entry;
use crate::source::translation::{Function, Translation};
use crate::source::typed::{Binary, Expr, ExprKind, Initialiser, Node, StmtKind, Storage, VariableId};
use crate::source::types::{Field, Record, Type};

/// What a pointer was computed from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Field { array: &'a Expr, field: &'a Field, record: &'a Record },
    Variable(VariableId),
}

/// A value that a pointer variable gets.
struct Flow<'a> {
    to: VariableId,
    value: &'a Expr,
    is_argument: bool,
}

struct Watcher<'a> {
    source: &'a Translation,
    /// The variables that may point into a field. Each has a shadow, which says into which.
    carriers: BTreeSet<VariableId>,
    wraps: Vec<Wrap>,
}

pub(super) fn watches<'a>(source: &'a Translation, functions: &[Function<'a>]) -> Vec<Wrap> {
    let mut watcher = Watcher { source, carriers: BTreeSet::new(), wraps: Vec::new() };
    let flows: Vec<Flow<'a>> = functions.iter().flat_map(|&function| flows(function)).collect();
    let mut free: BTreeSet<VariableId> = functions.iter().flat_map(|&function| pointers(function)).collect();
    flows.iter().filter(|flow| !can_be_wrapped(flow.value)).for_each(|flow| _ = free.remove(&flow.to));
    loop {
        let carries = |flow: &&Flow<'a>| free.contains(&flow.to) && watcher.origin(flow.value).is_some();
        let more: Vec<VariableId> = flows.iter().filter(carries).map(|flow| flow.to).collect();
        if more.is_empty() {
            break;
        }
        more.iter().for_each(|variable| _ = free.remove(variable));
        watcher.carriers.extend(more);
    }
    flows.iter().for_each(|flow| watcher.follow(flow));
    functions.iter().for_each(|&function| watcher.check_uses(function));
    watcher.wraps
}

/// A compound literal would not outlive the block of a wrap.
fn can_be_wrapped(expr: &Expr) -> bool {
    !expr.walk().any(|part| matches!(part.kind, ExprKind::Literal(..)))
}

/// The function's pointer variables that change only by assignment.
fn pointers(function: Function<'_>) -> impl Iterator<Item = VariableId> {
    let (typed, addressed) = (&function.home.typed, addressed_variables(function));
    let locals = function.definition.nodes().filter_map(|node| match node {
        Node::Stmt(statement) => match statement.kind {
            StmtKind::Declare { variable, .. } => Some(variable),
            _ => None,
        },
        Node::Expr(_) => None,
    });
    let has_unread = function
        .definition
        .nodes()
        .any(|node| matches!(node, Node::Stmt(it) if matches!(it.kind, StmtKind::Unread(..))));
    function.definition.parameters.iter().map(|it| it.variable).chain(locals).filter(move |id| {
        let variable = &typed[*id];
        variable.storage == Storage::Automatic
            && !variable.name.is_empty()
            && typed[variable.of_type].pointee().is_some()
            && !addressed.contains(id)
            && !has_unread
    })
}

fn flows(function: Function<'_>) -> impl Iterator<Item = Flow<'_>> {
    let typed = &function.home.typed;
    function.definition.nodes().flat_map(move |node| {
        let one = |to, value| vec![Flow { to, value, is_argument: false }];
        match node {
            Node::Stmt(statement) => match &statement.kind {
                StmtKind::Declare { variable, value: Some(Initialiser::Value(value)), .. } => {
                    one(*variable, value)
                }
                _ => Vec::new(),
            },
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Assign(None, place, value) => match place.kind {
                    ExprKind::Variable(variable) => one(variable, value),
                    _ => Vec::new(),
                },
                ExprKind::Call(_, arguments) => {
                    let callee = expr.callee().and_then(|id| typed[id].definition.as_ref());
                    let pairs = callee.into_iter().flat_map(|callee| callee.parameters.iter().zip(arguments));
                    pairs
                        .map(|(parameter, value)| Flow { to: parameter.variable, value, is_argument: true })
                        .collect()
                }
                _ => Vec::new(),
            },
        }
    })
}

fn shadow(variable: VariableId) -> String {
    format!("__disprove_field_of_{}", variable.0)
}

impl<'a> Watcher<'a> {
    fn origin(&self, mut pointer: &'a Expr) -> Option<Origin<'a>> {
        let typed = &self.source.typed;
        let pointee = |expr: &Expr| typed[expr.of_type].pointee();
        loop {
            pointee(pointer)?;
            pointer = match &pointer.kind {
                // A cast to a struct may get back to the one that holds the field.
                ExprKind::Convert { operand, .. } if pointee(pointer)?.record_key().is_none() => operand,
                ExprKind::Binary(Binary::Add | Binary::Sub, left, right) => {
                    if pointee(left).is_some() {
                        left
                    } else {
                        right
                    }
                }
                ExprKind::Address(place) => match &place.kind {
                    ExprKind::Index(inner, _) | ExprKind::Deref(inner) => inner,
                    _ => return None,
                },
                ExprKind::Load(place) | ExprKind::Step { place, .. } => {
                    let ExprKind::Variable(id) = place.kind else { return None };
                    return self.carriers.contains(&id).then_some(Origin::Variable(id));
                }
                ExprKind::Decay(array) => {
                    let ExprKind::Member(whole, position) = &array.kind else { return None };
                    let record = typed.records.get(&typed[whole.of_type].record_key()?)?;
                    let field = record.fields.get(*position)?;
                    // The last field may be made longer, and one of a single element may only mark a place.
                    let is_fixed = matches!(field.of_type.bare(), Type::Array(_, Some(2..)))
                        && position + 1 < record.fields.len()
                        && !record.is_union;
                    return (is_fixed && array.is_place()).then_some(Origin::Field { array, field, record });
                }
                _ => return None,
            };
        }
    }

    /// A declaration for the start of a wrap around the pointer, and what then holds its field.
    fn track(&mut self, origin: Option<Origin<'a>>) -> (String, String) {
        match origin {
            None => (String::new(), "(struct __disprove_field){0}".into()),
            Some(Origin::Variable(id)) => (String::new(), shadow(id)),
            Some(Origin::Field { array, field, .. }) => {
                let (name, literal) =
                    (format!("__disprove_field_{}", self.wraps.len()), string_literal(field.name.as_bytes()));
                let whole = format!("{name}_whole");
                let noted = format!(
                    "{name} = (struct __disprove_field){{(const char *){whole}, sizeof *{whole}, {literal}}};"
                );
                self.wraps.push(
                    Wrap::around(
                        &array.range,
                        format!("(*({{ __auto_type {whole} = &("),
                        format!("); {noted} {whole}; }}))"),
                    )
                    .innermost(),
                );
                (format!("struct __disprove_field {name} = {{0}};"), name)
            }
        }
    }

    fn follow(&mut self, &Flow { to, value, is_argument }: &Flow<'a>) {
        let origin = self.origin(value);
        if !self.carriers.contains(&to) || (is_argument && origin.is_none()) {
            return;
        }
        let (declaration, field) = self.track(origin);
        let name = format!("__disprove_pointer_{}", self.wraps.len());
        let (of_type, then) = match is_argument {
            true => ("__auto_type".into(), format!("__disprove_pass_field({}, {name}, {field});", to.0)),
            false => {
                (format!("__typeof__({})", self.source.typed[to].name), format!("{} = {field};", shadow(to)))
            }
        };
        self.wraps.push(Wrap::around(
            &value.range,
            format!("({{ {declaration} {of_type} {name} = ("),
            format!("); {then} {name}; }})"),
        ));
    }

    fn check_uses(&mut self, function: Function<'a>) {
        let declare = |id: VariableId| {
            let is_parameter = function.parameters.iter().any(|parameter| parameter.variable == id);
            let passed = format!("__disprove_passed_field({}, {})", id.0, self.source.typed[id].name);
            format!(
                "struct __disprove_field {} = {};",
                shadow(id),
                if is_parameter { &passed } else { "{0}" }
            )
        };
        let shadows: String =
            pointers(function).filter(|id| self.carriers.contains(id)).map(declare).collect();
        self.wraps.push(Wrap::at(function.body.range.start + 1, shadows));
        for expr in function.definition.nodes().filter_map(Node::expr) {
            match &expr.kind {
                ExprKind::Load(place) | ExprKind::Assign(_, place, _) | ExprKind::Step { place, .. } => {
                    self.check_access(place, if matches!(expr.kind, ExprKind::Load(_)) { "0" } else { "1" });
                    place.path().for_each(|part| self.check_sign(part));
                }
                ExprKind::Call(_, arguments) => {
                    if let Some(entry) = self.source.library_call(expr).filter(|_| can_be_wrapped(expr)) {
                        (0..arguments.len())
                            .for_each(|position| self.check_call(expr, entry, arguments, position));
                    }
                }
                _ => {}
            }
        }
    }

    fn check_access(&mut self, place: &'a Expr, writes: &str) {
        let (ExprKind::Index(pointer, _) | ExprKind::Deref(pointer)) = &place.kind else { return };
        // The sanitizer checks an index of the array itself.
        let is_checked =
            matches!(pointer.kind, ExprKind::Decay(_)) || self.source.typed[place.of_type].is_void();
        let Some(origin) = self.origin(pointer).filter(|_| !is_checked && can_be_wrapped(place)) else {
            return;
        };
        let (declaration, field) = self.track(Some(origin));
        let name = format!("__disprove_pointer_{}", self.wraps.len());
        let check =
            self.placed(place, &format!("__disprove_within({field}, {name}, sizeof *{name}, {writes});"));
        let wrap = Wrap::around(
            &place.range,
            format!("(*({{ {declaration} __auto_type {name} = &("),
            format!("); {check} {name}; }}))"),
        );
        self.wraps.push(wrap.innermost());
    }

    /// A last field may be made longer, so the sanitizer checks no index of it. But it never starts any earlier.
    fn check_sign(&mut self, element: &'a Expr) {
        let typed = &self.source.typed;
        let ExprKind::Index(pointer, index) = &element.kind else { return };
        let ExprKind::Decay(array) = &pointer.kind else { return };
        let ExprKind::Member(whole, position) = &array.kind else { return };
        let Type::Array(_, Some(count @ 2..)) = typed[array.of_type].bare() else { return };
        let record = typed[whole.of_type].record_key().and_then(|key| typed.records.get(&key));
        let is_last = record.is_some_and(|record| record.is_union || position + 1 == record.fields.len());
        if is_last && index.constant().is_none() {
            let check = self.placed(element, &format!("__disprove_not_negative({count}, ("));
            self.wraps.push(Wrap::around(&index.range, check, "))"));
        }
    }

    /// The check comes after the call, when all its arguments are known.
    fn check_call(&mut self, call: &'a Expr, entry: Entry, arguments: &'a [Expr], position: usize) {
        let (pointer, role) = (&arguments[position], entry.role(position));
        let Some(origin) = self.origin(pointer) else { return };
        let (at, more) =
            (format!("__disprove_at_{}", self.wraps.len()), format!("__disprove_more_{}", self.wraps.len()));
        let is_written = |position: usize| b"wau".contains(&entry.role(position));
        let size = arguments.last().filter(|_| entry.fills() && b"wr".contains(&role));
        let ends_string = position == 0 && is_written(0) && b"sn".contains(&entry.role(1));
        let is_watched = (0..arguments.len()).filter(|&it| is_written(it)).eq([position])
            && !arguments.iter().any(Expr::has_effects);
        if size.map_or(!ends_string && !is_watched, |size| spans_whole_fields(origin, size)) {
            return;
        }
        let (declaration, field) = self.track(Some(origin));
        let (noted, check) = match size {
            Some(size) => {
                self.wraps.push(Wrap::around(&size.range, format!("({more} = ("), "))"));
                (
                    String::new(),
                    format!("__disprove_within({field}, {at}, {more}, {});", u8::from(role == b'w')),
                )
            }
            None if ends_string => (String::new(), format!("__disprove_string_within({field}, {at});")),
            None => (
                format!("{more} = __disprove_after_field({field});"),
                format!("__disprove_kept_after_field({field}, {more});"),
            ),
        };
        self.wraps.push(Wrap::around(
            &pointer.range,
            format!("({{ __auto_type {at}_value = ("),
            format!("); {at} = {at}_value; {noted} {at}_value; }})"),
        ));
        let (keep, result) = match self.source.typed[call.of_type].is_void() {
            true => (String::new(), String::new()),
            false => (format!("__auto_type {at}_result = "), format!("{at}_result;")),
        };
        let before = format!("({{ {declaration} const volatile void *{at}; unsigned long {more}; {keep}");
        let after = format!("; {} {result} }})", self.placed(call, &check));
        self.wraps.push(Wrap::around(&call.range, before, after).innermost());
    }

    /// A statement that is told at the start of an expression.
    fn placed(&self, expr: &Expr, statement: &str) -> String {
        super::position_of(self.source, expr.range.start) + statement
    }
}

/// A constant size that ends just where a later field does is meant to take them all.
fn spans_whole_fields(origin: Origin<'_>, size: &Expr) -> bool {
    let (Origin::Field { field, record, .. }, Some(size)) = (origin, size.constant()) else { return false };
    let mut ends = record.fields.iter().map(|next| next.offset).chain(record.bytes);
    ends.any(|end| i128::from(end) == i128::from(field.offset) + size)
}
