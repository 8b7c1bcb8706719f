//! Which functions of a file are checked, and which cannot be.

use std::collections::BTreeSet;
use std::path::Path;

use crate::project::target::{Property, Target};
use crate::source::syntax::{descendants, integer_literal};
use crate::source::translation::{Function, Translation};

/// Smaller constants are cast to pointers as tags, and not to be used as addresses.
const LOWEST_DEVICE_ADDRESS: i128 = 0x20;

fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "h")
}

/// Whether the function is written in the checked file, or is an inline of that file's own header.
pub fn belongs_to_file(target: &Target, source: &Translation, function: &Function) -> bool {
    let file = source.locate(function.name_range.start).file;
    let is_own_header = is_header(&file)
        && file.file_stem() == target.path.file_stem()
        && (function.is_inline || !function.is_static);
    let is_preprocessed =
        target.path.extension().is_some_and(|extension| extension == "i") && !is_header(&file);
    !source.lines.in_system_header(function.name_range.start)
        && (file == target.path || is_own_header || is_preprocessed)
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

/// A constant address that these functions and variables use as a pointer.
pub fn device_address(translations: &[&Translation], names: &BTreeSet<&str>) -> Option<i128> {
    let definitions = translations.iter().flat_map(|source| {
        let range = |name: &&str| {
            source
                .function(name)
                .map(|function| &function.body)
                .or(source.globals.get(*name).map(|global| &global.range))
        };
        names.iter().filter_map(range).map(move |range| (source, source.node_at(range)))
    });
    let mut casts = definitions.flat_map(|(source, root)| {
        descendants(root).filter(|node| node.kind() == "cast_expression").map(move |cast| (source, cast))
    });
    casts.find_map(|(source, cast)| {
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
