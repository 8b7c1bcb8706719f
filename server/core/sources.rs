//! The typed files that a unit is lowered from, linked by their names as the linker would.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Gap;
use crate::harness::GENERATED_FILE;
use crate::source::libc;
use crate::source::line_map::LineMap;
use crate::source::translation::Location;
use crate::source::typed::{
    DoubtKind, Expr, ExprKind, FunctionId, Node, StmtKind, Storage, Typed, VariableId,
};

/// These change nothing that defined C computes, or have done their work in the types and layouts.
const HARMLESS_ATTRIBUTES: &str = "access aligned Alignas alignas alloc_align alloc_size always_inline artificial \
assume_aligned cold const counted_by deprecated designated_init error externally_visible fallthrough fd_arg fd_arg_read \
fd_arg_write flatten format format_arg gnu_inline hot leaf malloc may_alias maybe_unused mode no_icf no_instrument_function \
no_reorder no_stack_protector noclone nodiscard noinline noipa nonnull nonnull_if_nonzero nonstring noplt noreturn Noreturn \
nothrow null_terminated_string_arg packed pure retain returns_nonnull sentinel tls_model transparent_union unavailable unused \
used visibility warn_if_not_aligned warn_unused_result warning";
/// With these, code runs or data changes that nothing names.
const HIDDEN_EFFECTS: [&str; 5] = ["constructor", "destructor", "alias", "weakref", "ifunc"];
const HARMLESS_PRAGMAS: &str = "once,pack,message,warning,region,endregion,mark,merger,push_macro,pop_macro,unroll,\
function,intrinsic,alloc_text,GCC diagnostic,clang diagnostic,GCC system_header,GCC visibility,GCC poison,GCC warning,GCC unroll";

/// A byte of one of the sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub source: usize,
    pub byte: usize,
}

#[derive(Debug)]
pub struct Source {
    pub typed: Typed,
    pub lines: LineMap,
    pub overflow_wraps: bool,
    /// The real build defines `NDEBUG`.
    pub drops_asserts: bool,
}

#[derive(Debug)]
pub struct Sources {
    /// The harnessed file comes first, and the C library's bodies last.
    pub all: Vec<Source>,
    functions: HashMap<String, (usize, FunctionId)>,
    variables: HashMap<String, (usize, VariableId)>,
    /// For each source, the variables that it does more with than read. `None` if that is not known.
    exposed: Vec<Option<HashSet<VariableId>>>,
    addressed: Vec<HashSet<VariableId>>,
}

impl Sources {
    pub fn link(all: Vec<Source>) -> Self {
        let (mut functions, mut variables) = (HashMap::new(), HashMap::new());
        for (index, Source { typed, .. }) in all.iter().enumerate() {
            for id in
                typed.function_ids().filter(|&id| !typed[id].is_static && typed[id].definition.is_some())
            {
                functions.entry(typed[id].name.clone()).or_insert((index, id));
            }
        }
        // A definition with a value goes before a tentative one.
        for has_value in [true, false] {
            for (index, Source { typed, .. }) in all.iter().enumerate() {
                for (id, variable) in typed.variable_ids().zip(&typed.variables) {
                    if variable.storage == Storage::External
                        && variable.is_defined
                        && variable.value.is_some() == has_value
                    {
                        variables.entry(variable.name.clone()).or_insert((index, id));
                    }
                }
            }
        }
        let exposed = all.iter().map(|source| exposed_variables(&source.typed)).collect();
        let addressed = all.iter().map(|source| addressed_variables(&source.typed)).collect();
        Self { all, functions, variables, exposed, addressed }
    }

    pub fn locate(&self, at: Position) -> Location {
        self.all[at.source].lines.locate(at.byte)
    }

    pub fn is_library(&self, at: Position) -> bool {
        at.source + 1 == self.all.len()
    }

    /// Whether it is neither in the library's bodies nor in a harness.
    pub fn is_users(&self, at: Position) -> bool {
        !self.is_library(at) && self.locate(at).file != Path::new(GENERATED_FILE)
    }

    /// The definition of a function that other files can name.
    pub fn exported(&self, name: &str) -> Option<(usize, FunctionId)> {
        self.functions.get(name).copied()
    }

    pub(super) fn function(&self, source: usize, id: FunctionId) -> Option<(usize, FunctionId)> {
        match &self.all[source].typed[id] {
            function if function.definition.is_some() => Some((source, id)),
            function => self.exported(&function.name).filter(|_| !function.is_static),
        }
    }

    pub(super) fn variable(&self, source: usize, id: VariableId) -> Option<(usize, VariableId)> {
        match &self.all[source].typed[id] {
            variable if variable.storage == Storage::External => self.variables.get(&variable.name).copied(),
            _ => Some((source, id)),
        }
    }

    /// Whether some code, in any file, may have changed a variable that is not `const`.
    pub(super) fn may_change(&self, source: usize, id: VariableId) -> bool {
        self.all[source].typed[id].storage == Storage::External
            || self.exposed[source].as_ref().is_none_or(|exposed| exposed.contains(&id))
    }

    pub(super) fn is_addressed(&self, source: usize, id: VariableId) -> bool {
        self.addressed[source].contains(&id)
    }

    /// Something, anywhere, that can change what any function does.
    pub(super) fn doubt(&self) -> Option<(Gap, Position)> {
        self.all.iter().enumerate().find_map(|(source, Source { typed, lines, .. })| {
            let doubts = typed.doubts.iter().filter_map(|doubt| {
                let gap = match &doubt.kind {
                    // What a system header's error spoils is declined where it is used.
                    DoubtKind::Error(_) if lines.in_system_header(doubt.at) => None,
                    DoubtKind::Error(message) => Some(Gap::Unreadable(message.clone())),
                    DoubtKind::Attribute(name) => attribute_gap(std::slice::from_ref(name)),
                    DoubtKind::Pragma(words)
                        if HARMLESS_PRAGMAS.split(',').any(|start| words.starts_with(start)) =>
                    {
                        None
                    }
                    DoubtKind::Pragma(words) => Some(Gap::Construct(format!("`#pragma {words}`"))),
                    DoubtKind::Assembly => Some(Gap::construct("assembly")),
                    DoubtKind::BitFieldType => Some(Gap::construct("the type of a bit-field's value")),
                };
                Some((gap?, doubt.at))
            });
            let functions = typed
                .functions
                .iter()
                .map(|one| (&one.attributes, one.declaration.as_ref().map_or(0, |it| it.start)));
            let variables = typed.variables.iter().map(|one| (&one.attributes, one.range.start));
            let hidden = functions.chain(variables).filter_map(|(attributes, at)| {
                let name = attributes.iter().find(|name| HIDDEN_EFFECTS.contains(&name.as_str()))?;
                Some((attribute_gap(std::slice::from_ref(name))?, at))
            });
            let too_deep = typed.too_deep.map(|at| (Gap::construct("code this deep"), at));
            doubts.chain(hidden).chain(too_deep).next().map(|(gap, byte)| (gap, Position { source, byte }))
        })
    }
}

pub(super) fn attribute_gap(attributes: &[String]) -> Option<Gap> {
    let other =
        attributes.iter().find(|name| !HARMLESS_ATTRIBUTES.split(' ').any(|harmless| harmless == *name));
    other.map(|name| Gap::Construct(format!("the attribute `{name}`")))
}

fn exposed_variables(typed: &Typed) -> Option<HashSet<VariableId>> {
    if typed.functions.iter().flat_map(|function| &function.definition).any(|one| one.error.is_some()) {
        return None;
    }
    let (mut only_read, mut exposed) = (HashSet::<*const Expr>::new(), HashSet::new());
    for node in typed.nodes() {
        let expr = match node {
            Node::Expr(expr) => expr,
            Node::Stmt(statement) if matches!(&statement.kind, StmtKind::Unread(_, parts) if parts.is_empty()) =>
            {
                return None;
            }
            Node::Stmt(_) => continue,
        };
        match &expr.kind {
            ExprKind::Unread(_, parts) if parts.is_empty() => return None,
            ExprKind::Load(place) => _ = only_read.insert(whole(place)),
            ExprKind::Variable(id) if !only_read.contains(&std::ptr::from_ref(expr)) => {
                _ = exposed.insert(*id)
            }
            ExprKind::Call(_, arguments) => {
                let library =
                    expr.callee().map(|id| &typed[id]).filter(|function| function.definition.is_none());
                // One that returns a pointer may return this one.
                let keeps_nothing =
                    |entry: &libc::Entry| typed[expr.of_type].pointee().is_none() || entry.role(0) == b'w';
                let Some(entry) =
                    library.and_then(|function| libc::find(&function.name)).filter(keeps_nothing)
                else {
                    continue;
                };
                for (position, argument) in arguments.iter().enumerate() {
                    if let ExprKind::Decay(place) | ExprKind::Address(place) = &argument.unconverted().kind
                        && entry.meaning == libc::Meaning::Written
                        && b"snr".contains(&entry.role(position))
                    {
                        only_read.insert(whole(place));
                    }
                }
            }
            _ => {}
        }
    }
    Some(exposed)
}

fn addressed_variables(typed: &Typed) -> HashSet<VariableId> {
    let addressed = |expr: &Expr| match &expr.kind {
        ExprKind::Address(place) | ExprKind::Decay(place) => {
            if let ExprKind::Variable(id) = whole(place).kind { Some(id) } else { None }
        }
        _ => None,
    };
    typed.nodes().filter_map(Node::expr).filter_map(addressed).collect()
}

/// The object that a place is a part of.
fn whole(place: &Expr) -> &Expr {
    match &place.kind {
        ExprKind::Member(outer, _) => whole(outer),
        ExprKind::Index(pointer, _) => {
            if let ExprKind::Decay(array) = &pointer.kind {
                whole(array)
            } else {
                place
            }
        }
        _ => place,
    }
}
