//! Which functions of a file are checked, and which cannot be.

use std::collections::BTreeSet;

use crate::harness::program::Linked;
use crate::project::target::{Property, Target};
use crate::project::{is_header, is_preprocessed};
use crate::source::syntax::{descendants, integer_literal};
use crate::source::translation::{Function, Translation};

/// Smaller constants are cast to pointers as tags, and not to be used as addresses.
const LOWEST_DEVICE_ADDRESS: i128 = 0x20;

/// Whether the function is written in the checked file, or is an inline of that file's own header.
pub fn belongs_to_file(target: &Target, source: &Translation, function: &Function) -> bool {
    let file = source.locate(function.name_range.start).file;
    let is_own_header = is_header(&file)
        && file.file_stem() == target.path.file_stem()
        && (function.is_inline || !function.is_static);
    let is_merged_in = is_preprocessed(&target.path) && !is_header(&file);
    !source.lines.in_system_header(function.name_range.start)
        && (file == target.path || is_own_header || is_merged_in)
}

/// Whether code outside the file may call it.
pub fn is_public(target: &Target, source: &Translation, function: &Function) -> bool {
    let in_header = is_header(&source.locate(function.name_range.start).file);
    belongs_to_file(target, source, function) && (!function.is_static || (function.is_inline && in_header))
}

pub fn entries<'a>(target: &Target, source: &'a Translation, only: &[String]) -> Vec<&'a Function> {
    let by_functions = source
        .functions
        .iter()
        .flat_map(|function| function.mentions.iter().filter(|name| **name != function.name));
    let used: BTreeSet<&String> =
        by_functions.chain(source.globals.values().flat_map(|global| &global.mentions)).collect();
    let is_entry = |function: &&Function| match target.property {
        Property::UnreachCall => function.name == "main",
        Property::Safety if !only.is_empty() => {
            only.contains(&function.name) && belongs_to_file(target, source, function)
        }
        Property::Safety if is_verifier_helper(&function.name) => false,
        Property::Safety => {
            is_public(target, source, function)
                || (belongs_to_file(target, source, function) && !used.contains(&function.name))
        }
    };
    source.functions.iter().filter(is_entry).collect()
}

/// The functions with which SV-COMP programs say what must hold.
pub fn is_verifier_helper(name: &str) -> bool {
    name.starts_with("__VERIFIER_") || matches!(name, "reach_error" | "assume_abort_if_not")
}

/// A constant address that this function or variable uses as a pointer.
pub(super) fn device_address(source: &Translation, name: &str) -> Option<i128> {
    let (_, range) = source.definition_of(name)?;
    descendants(source.node_at(range)).filter(|node| node.kind() == "cast_expression").find_map(|cast| {
        let (of_type, value) =
            (source.code_of(cast.child_by_field_name("type")?), cast.child_by_field_name("value")?);
        if !of_type.ends_with('*')
            || of_type.contains("void")
            || descendants(value).any(|node| matches!(node.kind(), "identifier" | "sizeof_expression"))
        {
            return None;
        }
        let numbers = descendants(value).filter(|node| node.kind() == "number_literal");
        numbers
            .filter_map(|node| integer_literal(source.code_of(node)))
            .find(|address| *address >= LOWEST_DEVICE_ADDRESS)
    })
}

/// The file's own functions, and those of linked sources that it declares.
pub fn callable<'a>(
    target: &Target,
    source: &'a Translation,
    linked: &'a [Linked],
) -> impl Iterator<Item = (&'a Translation, &'a Function)> {
    let is_own = |function: &&Function| belongs_to_file(target, source, function);
    let own: Vec<_> = source.functions.iter().filter(is_own).map(|function| (source, function)).collect();
    let others = linked.iter().flat_map(|linked| {
        linked.translation.functions.iter().map(|function| (&linked.translation, function))
    });
    own.into_iter().chain(others.filter(|(_, function)| {
        !function.is_static
            && source.prototypes.contains_key(&function.name)
            && source.function(&function.name).is_none()
    }))
}
