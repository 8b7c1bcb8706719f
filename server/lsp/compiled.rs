//! What the compiler was given, as against what the editor shows.

use std::collections::HashSet;

use super::text::Text;
use crate::harness::program::Program;

/// Not of the preprocessed text, whose line markers name a scratch folder.
pub fn hash_of_sources(program: &Program) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{:?}", program.target.flags).as_bytes());
    for file in program.translations().into_iter().flat_map(|source| source.lines.user_files()) {
        hasher.update(&program.file_text(file));
    }
    hasher.finalize()
}

/// The hashes of the functions that are written in the file and never reach the compiler, as under `#if 0`.
pub fn uncompiled_functions(program: &Program, text: &Text) -> HashSet<u64> {
    let source = &program.source;
    let places = source.functions().map(|function| source.locate(function.name_range.start));
    let lines: HashSet<usize> =
        places.filter(|place| place.file == program.target.path).map(|place| place.line as usize).collect();
    let uncompiled = text.definitions.iter().filter(|written| {
        // After a `#line` directive, only the name tells.
        let is_the_only_one = || {
            source.function(&written.name).is_some()
                && text.definitions.iter().filter(|other| other.name == written.name).count() == 1
        };
        !lines.contains(&(text.line_of(written.name_range.start) + 1)) && !is_the_only_one()
    });
    uncompiled.map(|written| written.hash).collect()
}
