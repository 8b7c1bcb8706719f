//! What a proof needs that can be read off the code. Every route starts here.

mod constructs;
mod flags;
mod flow;
mod frama_c;
mod guards;
mod library;
mod names;
mod order;
mod syntax;
mod tree;
mod types;

use std::ops::Range;
use std::path::Path;

pub use flags::dialect;
use names::{Index, Names, Role};
pub use syntax::Syntax;
use tree::Tree;

use crate::harness::unit::Unit;
use crate::project::target::Property;
use crate::source::parsed::Parsed as Translation;
use crate::source::syntax::Edit;
use crate::source::translation::Location;

/// The conditions take time in proportion to the square of the depth.
const DEEPEST: usize = 4000;

/// Why there is no proof.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Obstacle {
    pub reason: String,
    /// CBMC sees each run that it tries as it really is, but it tries too few.
    pub only_narrows: bool,
}

impl Obstacle {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), only_narrows: false }
    }

    fn unseen(what: String, place: &Location) -> Self {
        Self::new(format!("{what} ({})", short_place(&place.file, place.line)))
    }

    fn narrowed(what: String, place: &Location) -> Self {
        Self { only_narrows: true, ..Self::unseen(what, place) }
    }
}

pub fn short_place(file: &Path, line: u32) -> String {
    format!("{}:{line}", file.file_name().unwrap_or_default().display())
}

/// What a route does with loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// It shows that each one ends.
    Unrolled,
    /// It does not.
    Cut,
    /// It does not, and it hands CBMC no array.
    Rewritten,
}

/// Evidence that a unit meets the conditions.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(test, derive(Default))]
pub struct Cleared {
    pub(super) uses_floats: bool,
    /// CBMC must show that some run ends. That can be slow, so a task without assumptions is spared.
    pub(super) needs_witness: bool,
    /// There is an assumption outside the harness, so a run that has begun well may still be refused.
    pub(super) assumes_on_the_way: bool,
}

/// All the conditions. A stub is left to CBMC, which must show that it is never called.
pub fn check(syntax: &Syntax, unit: &Unit, loops: Loops) -> Result<Cleared, Obstacle> {
    let cleared = check_apart_from_caps(syntax, unit, loops)?;
    match unit.caps.first() {
        Some(cap) => Err(Obstacle { reason: cap.clone(), only_narrows: true }),
        None => Ok(cleared),
    }
}

/// For a route that lifts the harness's caps itself.
pub(super) fn check_apart_from_caps(syntax: &Syntax, unit: &Unit, loops: Loops) -> Result<Cleared, Obstacle> {
    let program = syntax.program();
    let own = &program.target.flags;
    for flags in program.linked.iter().map(|linked| &linked.flags).chain([own]) {
        if let Some(flag) = flags::unmirrored(flags) {
            return Err(Obstacle::new(format!("CBMC cannot follow the compiler flag {flag}")));
        }
        if dialect(flags) != dialect(own) {
            return Err(Obstacle::new(
                "the linked files differ in their data model or in the sign of `char`",
            ));
        }
    }
    let names = syntax.names(unit);
    if !names.functions.contains_key(unit.function.as_str()) || names.reached.is_empty() {
        return Err(Obstacle::unseen("a proof cannot cover this function's syntax".into(), &unit.location));
    }
    if let Some(deep) = names.reachable().find(|&id| names.tree[id].depth > DEEPEST) {
        let what = format!("a proof cannot cover code that is nested over {DEEPEST} levels deep");
        return Err(Obstacle::unseen(what, &names.tree.locate(deep)));
    }
    let is_task = program.target.property == Property::UnreachCall;
    syntax.check_anywhere()?;
    constructs::check(&names, dialect(own).is_32_bit, loops != Loops::Rewritten)?;
    library::check(&names, !is_task)?;
    order::check(&names, is_task, loops)?;
    // A task's proof may assume that there is no memory fault.
    if !is_task {
        flow::check_read_only(&names)?;
        flow::check_parameters_stay(&names)?;
    }
    if let Some(name) =
        unit.stubs.iter().find(|name| names.named(name).iter().any(|one| one.role == Role::Static))
    {
        return Err(Obstacle::new(format!(
            "the variable `{name}` is not defined in any file that was found"
        )));
    }
    if dialect(own).is_32_bit
        && let Some(name) = guards::exposed_in_linked_file(&names)
    {
        let what = "with -m32, a proof cannot cover the address of another file's array or struct";
        return Err(Obstacle::narrowed(what.into(), &names.tree.locate(name)));
    }
    let is_global = |id| {
        names.declared_at(id).is_some_and(|one| {
            one.role == Role::Static
                && one.scope.is_none()
                && !names.tree.has_child(one.declaration, "static")
        })
    };
    if own.iter().any(|flag| flag == "-fcommon")
        && !program.target.neighbours.is_empty()
        && names.reachable().any(is_global)
    {
        return Err(Obstacle::new("with -fcommon, another file may give a global variable its first value"));
    }
    if unit.function != "main" {
        flow::check_no_state(&names)?;
    }
    let assumptions = || {
        names.reachable().filter(|&id| {
            names.is_use(id) && matches!(names.tree[id].text, "__disprove_assume" | "__CPROVER_assume")
        })
    };
    let harness = names.functions.get(unit.harness_name().as_str()).map_or(&[][..], Vec::as_slice);
    Ok(Cleared {
        uses_floats: constructs::uses_floats(&names),
        needs_witness: assumptions().next().is_some() || !is_task,
        assumes_on_the_way: assumptions().any(|id| !harness.contains(&names.tree[id].item)),
    })
}

/// The further conditions for a route that rests on Frama-C's reading of the code.
pub(super) fn check_for_frama_c(syntax: &Syntax, unit: &Unit) -> Result<(), Obstacle> {
    let program = syntax.program();
    let is_task = program.target.property == Property::UnreachCall;
    frama_c::check(&syntax.names(unit), is_task, dialect(&program.target.flags).is_32_bit)
}

/// Edits that add the checks which CBMC lacks: for the program's own text, then for each linked one.
pub(super) fn guards(syntax: &Syntax, unit: &Unit) -> Vec<Vec<Edit>> {
    let program = syntax.program();
    let is_task = program.target.property == Property::UnreachCall;
    let is_32_bit = dialect(&program.target.flags).is_32_bit;
    guards::guards(&syntax.names(unit), &unit.harness_name(), is_task, is_32_bit)
}

/// The bytes of each top-level item that `entry` has no use for, in order.
pub fn unreached_items(translation: &Translation, entry: &str) -> Vec<Range<usize>> {
    let index = Index::of(Tree::of(vec![translation]));
    let names = Names::of(&index, entry);
    names
        .tree
        .items()
        .filter(|item| !names.reached.contains(item))
        .map(|item| names.tree.bytes(item))
        .collect()
}
