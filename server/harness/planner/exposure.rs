//! Which statics and fields each function could change. An invariant rests on this, so it follows the text alone,
//! and counts every use that is not a plain read, but for a `const` pointer in code that keeps to `const`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Library;
use crate::source::graph::Symbol;
use crate::source::libc::Does;
use crate::source::translation::{Function, Named, Translation};
use crate::source::typed::{Binary, Expr, ExprKind, Node, StmtKind, Storage};
use crate::source::types::{NumberClass, Records, Type};

#[derive(Debug, Default)]
pub(super) struct Exposed {
    variables: HashSet<Symbol>,
    /// A record's spelling, which is the same in every file, and one of its fields or all of them.
    fields: HashSet<(String, Option<String>)>,
    /// The statics, and the records by their spelling, from which it takes a pointer to do more than read through it.
    lending_variables: HashSet<Symbol>,
    lending_records: HashSet<String>,
    /// The records of which it may change one that it was not handed: an element, a field, or what memory points to.
    stray_records: HashSet<String>,
    /// Some of its code could not be read.
    is_unread: bool,
}

/// Those of its parts that it only tests or compares.
fn tested(node: Node<'_>) -> Vec<&Expr> {
    use Binary::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    match node {
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::If(test, ..) | StmtKind::Loop { test: Some(test), .. } => vec![test],
            _ => Vec::new(),
        },
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Unary(_, operand) => vec![operand],
            ExprKind::Choice(parts) => vec![&parts[0]],
            ExprKind::Binary(Lt | Le | Gt | Ge | Eq | Ne | And | Or, left, right) => vec![left, right],
            _ => Vec::new(),
        },
    }
}

/// Whether a pointer may be to another object than those that the function was handed, or has made.
fn leads_elsewhere(home: &Translation, pointer: &Expr) -> bool {
    let typed = &home.typed;
    match &pointer.kind {
        ExprKind::Load(place) => {
            !matches!(place.kind, ExprKind::Variable(id) if typed[id].storage == Storage::Automatic)
        }
        ExprKind::Convert { operand, .. } => {
            let record = |it: &Expr| typed[it.of_type].pointee().and_then(Type::record_key);
            record(operand) != record(pointer)
                && operand.constant() != Some(0)
                && !is_new_block(home, operand.unconverted())
        }
        ExprKind::Binary(Binary::Add | Binary::Sub, ..)
        | ExprKind::Assign(Some(_), ..)
        | ExprKind::Step { .. }
        | ExprKind::Decay(_) => true,
        _ => false,
    }
}

/// A call of `malloc` or its kin, or of a hook that is given only sizes.
fn is_new_block(home: &Translation, call: &Expr) -> bool {
    let ExprKind::Call(_, arguments) = &call.kind else { return false };
    let is_hook =
        call.callee().is_none() && arguments.iter().all(|it| home.typed[it.of_type].number().is_some());
    is_hook || home.library_call(call).is_some_and(|entry| entry.does == Does::Allocate)
}

/// A record and each one that it holds, as changed in every field.
fn wholly(record: &Type, records: &Records) -> Vec<(String, Option<String>)> {
    let parts = record.parts(records).filter(|part| part.record_key().is_some());
    parts.map(|part| (part.spelling(), None)).collect()
}

/// The arguments of a call of the C library, if it gives back no pointer to what it only reads.
fn not_given_back<'e>(home: &Translation, call: &'e Expr) -> &'e [Expr] {
    let (ExprKind::Call(_, arguments), Some(entry)) = (&call.kind, home.library_call(call)) else {
        return &[];
    };
    let is_output = |it: &Expr| home.typed[it.of_type].pointee().and_then(Type::pointee).is_some();
    let returns_none = home.typed[call.of_type].pointee().is_none() || entry.role(0) == b'w';
    if returns_none && !arguments.iter().any(is_output) { arguments } else { &[] }
}

impl<'a> Library<'a> {
    fn exposed(&self, symbol: Symbol) -> Rc<Exposed> {
        self.known.exposed.get(symbol, || {
            let found = self.graph.definition(symbol).map(|(home, named)| self.exposed_in(home, named));
            found.unwrap_or_default().into()
        })
    }

    /// Whether some function casts `const` away, or writes through such a parameter, as `strchr` lets it.
    pub(super) fn sheds_const(&self) -> bool {
        let casts = |function: Function<'a>| {
            let typed = &function.home.typed;
            function.definition.nodes().filter_map(Node::expr).any(|expr| {
                let (ExprKind::Convert { operand, .. }, to) = (&expr.kind, &typed[expr.of_type]) else {
                    return false;
                };
                typed[operand.of_type].pointee().is_some_and(Type::is_const)
                    && (to.pointee().is_some_and(|it| !it.is_const())
                        || to.number().is_some_and(|it| it.class != NumberClass::Bool))
            })
        };
        let writes = |function: Function<'a>| {
            function.typed_parameters().enumerate().any(|(at, (_, of_type))| {
                of_type
                    .pointee()
                    .is_some_and(|to| to.is_const() && !to.holds_pointer(&function.home.typed.records))
                    && self.pointer_use(function, at).written
            })
        };
        *self.known.sheds_const.get_or_init(|| {
            let mut all = self.graph.sources().flat_map(Translation::functions);
            all.any(|it| {
                !it.is_in_system_header() && (casts(it) || (std::ptr::eq(it.home, self.source) && writes(it)))
            })
        })
    }

    /// Whether nothing can write through a pointer to `const` that this code makes.
    fn stays_const(&self, home: &Translation, named: Named) -> impl Fn(&Expr) -> bool {
        let arguments = home.nodes(named).filter_map(Node::expr).flat_map(|call| not_given_back(home, call));
        let safe: HashSet<*const Expr> =
            arguments.flat_map(|it| [it, it.unconverted()]).map(std::ptr::from_ref).collect();
        move |pointer| safe.contains(&std::ptr::from_ref(pointer)) || !self.sheds_const()
    }

    fn exposed_in(&self, home: &Translation, named: Named) -> Exposed {
        let is_unread = home.as_function(named).is_some_and(|function| function.error.is_some());
        let (typed, mut exposed) = (&home.typed, Exposed { is_unread, ..Exposed::default() });
        let is_local = |place: &Expr| {
            place.path().any(
                |it| matches!(it.kind, ExprKind::Variable(id) if typed[id].storage == Storage::Automatic),
            )
        };
        let (mut only_read, mut only_shown) = (HashSet::new(), HashSet::new());
        let stays_const = self.stays_const(home, named);
        for expr in home.nodes(named).filter_map(Node::expr) {
            let is_handed = matches!(expr.kind, ExprKind::Deref(_)) || is_local(expr);
            let is_read = [&only_read, &only_shown].iter().any(|it| it.contains(&std::ptr::from_ref(expr)));
            if expr.is_place() && typed[expr.of_type].record_key().is_some() && !is_handed && !is_read {
                exposed.stray_records.insert(typed[expr.of_type].spelling());
            }
            if typed[expr.of_type].pointee().is_some_and(Type::is_const)
                && let ExprKind::Address(place) | ExprKind::Decay(place) = &expr.unconverted().kind
                && stays_const(expr)
            {
                only_shown.extend(place.path().map(std::ptr::from_ref));
            }
            match &expr.kind {
                ExprKind::Load(place) => only_read.extend(place.path().map(std::ptr::from_ref)),
                _ if only_read.contains(&std::ptr::from_ref(expr)) => {}
                &ExprKind::Variable(id)
                    if !matches!(typed[id].storage, Storage::Automatic | Storage::External) =>
                {
                    exposed.variables.insert(self.graph.symbol(home, Named::Variable(id)));
                }
                ExprKind::Member(whole, position)
                    if !is_local(whole) && !only_shown.contains(&std::ptr::from_ref(expr)) =>
                {
                    let field = typed.field(whole, *position).map(|field| field.name.clone());
                    exposed.fields.insert((typed[whole.of_type].spelling(), field));
                }
                ExprKind::Assign(_, place, _)
                    if typed[place.of_type].record_key().is_some() && !is_local(place) =>
                {
                    exposed.fields.extend(wholly(&typed[place.of_type], &typed.records));
                }
                ExprKind::Convert { operand, .. } => {
                    let from = typed[operand.of_type].pointee().filter(|from| from.record_key().is_some());
                    let to = typed[expr.of_type].pointee().filter(|to| !to.is_const());
                    let is_own = matches!(&operand.kind, ExprKind::Address(place) if is_local(place));
                    let recast =
                        from.zip(to).filter(|(from, to)| from.record_key() != to.record_key() && !is_own);
                    exposed
                        .fields
                        .extend(recast.into_iter().flat_map(|(from, _)| wholly(from, &typed.records)));
                }
                ExprKind::Unread(..) => exposed.is_unread = true,
                _ => {}
            }
        }
        self.add_lenders(home, named, &mut exposed);
        exposed
    }

    /// What a pointer leads to is part of the state, and can be changed with a mere copy of that pointer.
    fn add_lenders(&self, home: &Translation, named: Named, exposed: &mut Exposed) {
        let (typed, mut harmless) = (&home.typed, HashSet::new());
        let stays_const = self.stays_const(home, named);
        for node in home.nodes(named) {
            harmless.extend(tested(node).into_iter().map(|it| std::ptr::from_ref(it.unconverted())));
            let Some(expr) = node.expr() else { continue };
            let is_harmless = harmless.contains(&std::ptr::from_ref(expr))
                || !typed[expr.of_type].holds_pointer(&typed.records);
            let record = typed[expr.of_type].pointee().filter(|it| it.record_key().is_some());
            if let Some(record) = record.filter(|it| !is_harmless && (!it.is_const() || !stays_const(expr))) {
                exposed.stray_records.extend(leads_elsewhere(home, expr).then(|| record.spelling()));
            }
            match &expr.kind {
                ExprKind::Convert { operand, .. }
                    if typed[expr.of_type].pointee().is_some_and(Type::is_const)
                        && typed[operand.of_type]
                            .pointee()
                            .is_some_and(|to| !to.holds_pointer(&typed.records))
                        && stays_const(expr) =>
                {
                    harmless.insert(std::ptr::from_ref(expr.unconverted()));
                }
                ExprKind::Load(place) if is_harmless => {
                    if let Some(ExprKind::Deref(pointer) | ExprKind::Index(pointer, _)) =
                        place.path().last().map(|root| &root.kind)
                    {
                        harmless.insert(std::ptr::from_ref(pointer.unconverted()));
                    }
                }
                ExprKind::Load(place) => {
                    for part in place.path() {
                        let of_type = &typed[part.of_type];
                        exposed.lending_records.extend(of_type.record_key().map(|_| of_type.spelling()));
                        if let ExprKind::Variable(id) = part.kind
                            && !matches!(typed[id].storage, Storage::Automatic | Storage::External)
                        {
                            exposed.lending_variables.insert(self.graph.symbol(home, Named::Variable(id)));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether a call could change what a pointer in such a record leads to.
    pub(super) fn borrows_from(&self, function: Function<'a>, record: &Type) -> bool {
        let record = record.spelling();
        self.reaches(function).symbols().any(|symbol| self.exposed(symbol).lending_records.contains(&record))
    }

    /// Those that code outside the file may call: by name, through a pointer, or as an interrupt that nothing names.
    pub(super) fn callable(&self) -> &[Function<'a>] {
        self.known.callable.get_or_init(|| {
            let mut counts = HashMap::new();
            for expr in self.source.typed.nodes().filter_map(Node::expr) {
                match expr.kind {
                    ExprKind::Function(id) => *counts.entry(id).or_insert(0) += 1,
                    _ => expr.callee().into_iter().for_each(|id| *counts.entry(id).or_insert(0) -= 1),
                }
            }
            let is_callable = |it: &Function<'_>| !it.is_static || counts.get(&it.id) != Some(&0);
            self.source.functions().filter(|it| is_callable(it) && !it.is_in_system_header()).collect()
        })
    }

    /// The callable functions that could change a static. `None` if an initial value holds its address.
    pub(super) fn writers(&self, variable: Symbol) -> Option<Vec<Function<'a>>> {
        let exposes = |&user: &Symbol| {
            let exposed = self.exposed(user);
            exposed.is_unread
                || exposed.variables.contains(&variable)
                || exposed.lending_variables.contains(&variable)
        };
        let users: Vec<Symbol> = self.graph.users_of(variable).iter().copied().filter(exposes).collect();
        users.iter().all(|&user| self.graph.function(user).is_some()).then_some(())?;
        let writes = |function: &Function<'a>| users.iter().any(|&user| self.reaches(*function).has(user));
        Some(self.callable().iter().copied().filter(writes).collect())
    }

    /// The fields of a record that a call could change without going through one of `family`. `None` is all of them.
    pub(super) fn changed_outside(&self, record: &Type, family: &[Function<'a>]) -> HashSet<Option<String>> {
        let others =
            self.graph.sources().skip(1).flat_map(|source| source.functions()).filter(|it| !it.is_static);
        let mut pending: Vec<Symbol> =
            self.callable().iter().copied().chain(others).map(|it| self.graph.symbol_of(it)).collect();
        let mut seen: HashSet<Symbol> = family.iter().map(|&it| self.graph.symbol_of(it)).collect();
        let (record, mut changed) = (record.spelling(), HashSet::new());
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                let exposed = self.exposed(next);
                changed.extend(exposed.fields.iter().filter(|it| it.0 == record).map(|it| it.1.clone()));
                pending.extend(self.graph.uses_of(next));
            }
        }
        // A call is shown to keep the invariant only of the objects that it is handed.
        for &member in family {
            let reached: Vec<_> = self.reaches(member).symbols().map(|symbol| self.exposed(symbol)).collect();
            if reached.iter().any(|it| it.stray_records.contains(&record)) {
                let fields = reached.iter().flat_map(|it| &it.fields);
                changed.extend(fields.filter(|it| it.0 == record).map(|it| it.1.clone()));
            }
        }
        changed
    }
}
