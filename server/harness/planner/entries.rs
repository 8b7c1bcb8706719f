//! Which functions of a file are checked, and which cannot be.

use std::collections::BTreeSet;

use super::Audience;
use crate::harness::drivers::{self, is_in_driver};
use crate::harness::program::Linked;
use crate::project::target::Target;
use crate::project::{is_header, is_preprocessed};
use crate::source::translation::{Function, Named, Translation};
use crate::source::typed::Node;
use crate::source::types::Signature;

/// Whether the function is written in the checked file, or is an inline of that file's own header.
pub fn belongs_to_file(target: &Target, function: Function<'_>) -> bool {
    let (lines, at) = (&function.home.lines, function.name_range.start);
    let file = lines.locate(at).file;
    let is_own_header = is_header(&file)
        && file.file_stem() == target.path.file_stem()
        && (function.is_inline || !function.is_static);
    let is_in_own_text = if is_preprocessed(&target.path) {
        !is_header(&file)
    } else {
        !lines.is_included(at) && target.includers.is_empty()
    };
    !function.is_in_system_header() && (file == target.path || is_own_header || is_in_own_text)
}

/// Whether code outside the file may call it.
pub fn is_public(target: &Target, function: Function<'_>) -> bool {
    let in_header = is_header(&function.home.locate(function.name_range.start).file);
    belongs_to_file(target, function) && (!function.is_static || (function.is_inline && in_header))
}

pub fn entries<'a>(
    target: &Target,
    source: &'a Translation,
    audience: &Audience,
    only: &[String],
    is_firmware: bool,
) -> Vec<Function<'a>> {
    let by_others = source.uses.iter().flat_map(|(user, uses)| uses.iter().filter(move |used| *used != user));
    let used: BTreeSet<&Named> = by_others.collect();
    let is_entry = |&function: &Function<'_>| match only {
        _ if target.profile.checks_only_main => function.name == "main",
        [_, ..] => {
            only.iter().any(|name| name == function.name)
                && (belongs_to_file(target, function) || drivers::is_entry(target, function))
        }
        [] if is_verifier_helper(function.name) || drivers::is_fuzzer_hook(function) => false,
        [] if is_in_driver(target, function) => drivers::is_entry(target, function),
        [] if drivers::driver(target, function).is_some() => belongs_to_file(target, function),
        [] => {
            (is_public(target, function) && !audience.is_private(source, function))
                || (belongs_to_file(target, function) && !used.contains(&function.named()))
                || (is_firmware && is_handler(target, function))
        }
    };
    source.functions().filter(is_entry).collect()
}

/// The functions with which SV-COMP programs say what must hold.
pub fn is_verifier_helper(name: &str) -> bool {
    name.starts_with("__VERIFIER_") || matches!(name, "reach_error" | "assume_abort_if_not")
}

/// Whether it may be an interrupt handler: it takes and returns nothing, and no code calls it by name.
pub(super) fn is_handler(target: &Target, function: Function<'_>) -> bool {
    let source = function.home;
    let is_bare = |it: &Signature| it.result.is_void() && it.parameters.is_empty();
    let users = source.uses.iter().filter(|(_, used)| used.contains(&function.named()));
    let mut their_exprs = users.flat_map(|(user, _)| source.nodes(*user)).filter_map(Node::expr);
    source.signature(function.name).is_some_and(is_bare)
        && belongs_to_file(target, function)
        && their_exprs.all(|expr| expr.callee() != Some(function.id))
}

/// The file's own public functions and interrupt handlers, and the functions of linked sources that it declares.
pub fn public<'a>(
    target: &Target,
    source: &'a Translation,
    linked: &'a [Linked],
    audience: &Audience,
    is_firmware: bool,
) -> Vec<Function<'a>> {
    let others = linked.iter().flat_map(|linked| linked.translation.functions()).filter(|function| {
        !function.is_static
            && source.signature(function.name).is_some()
            && source.function(function.name).is_none()
    });
    // The other parts of a unity build stand where linked sources would.
    let is_of_another_part = |function: Function<'_>| {
        !target.includers.is_empty()
            && !function.is_static
            && !function.is_in_system_header()
            && !is_in_driver(target, function)
    };
    let all = source.functions().filter(|&it| is_public(target, it) || is_of_another_part(it)).chain(others);
    let mut public: Vec<_> =
        all.filter(|&it| !audience.is_private(source, it) && !audience.is_deprecated(it)).collect();
    for handler in source.functions().filter(|&it| is_firmware && is_handler(target, it)) {
        public.extend(public.iter().all(|known| known.name != handler.name).then_some(handler));
    }
    public
}
