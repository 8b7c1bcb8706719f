//! Unity builds: a `.c` file that is compiled only as a part of another, which includes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::layout::{Layout, includes};
use super::target::{Includer, Snapshot, Target};
use super::{MOST_SOURCE_BYTES, absolute, flags, is_source};

/// How many `.c` files may stand between the compiled one and a part.
const DEEPEST: usize = 4;

fn read(path: &Path) -> Option<Snapshot> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MOST_SOURCE_BYTES)?;
    Some(Snapshot { path: path.to_owned(), text: std::fs::read(path).ok()?.into() })
}

/// The `.c` files that a file includes, each with the name that it is included by.
fn included_sources(file: &Path, text: &[u8], flags: &[String]) -> Vec<(PathBuf, PathBuf)> {
    let resolved = |(name, is_quoted): (PathBuf, bool)| {
        let given = flags.iter().filter_map(|flag| flags::split_path(flag)).map(|(_, it)| Path::new(it));
        let mut folders = file.parent().filter(|_| is_quoted).into_iter().chain(given);
        let path = folders.find_map(|it| Some(absolute(&it.join(&name))).filter(|it| it.is_file()))?;
        Some((name, path))
    };
    includes(text).into_iter().filter(|(name, _)| is_source(name)).filter_map(resolved).collect()
}

/// Every way from `top` to a `.c` file that it includes, directly or not, with that file.
fn ways(top: Snapshot, flags: &[String]) -> Vec<(Vec<Includer>, Snapshot)> {
    let mut seen = BTreeSet::from([top.path.clone()]);
    let (mut found, mut next) = (vec![(Vec::new(), top)], 0);
    while let Some((way, file)) = found.get(next).cloned() {
        next += 1;
        for (name, path) in included_sources(&file.path, &file.text, flags) {
            if way.len() <= DEEPEST && seen.insert(path.clone()) {
                let way = [&way[..], &[Includer { file: file.clone(), name }]].concat();
                found.extend(read(&path).map(|part| (way, part)));
            }
        }
    }
    found.split_off(1)
}

/// The `.c` files that are compiled as parts of this one.
pub fn parts_of(path: &Path, text: &[u8], flags: &[String]) -> Vec<Snapshot> {
    let top = Snapshot { path: path.to_owned(), text: text.into() };
    ways(top, flags).into_iter().map(|(_, part)| part).collect()
}

/// The files through which `source` includes `part`, starting with itself.
pub(super) fn includers(source: &Path, flags: &[String], part: &Path) -> Option<Vec<Includer>> {
    let real = part.canonicalize().ok();
    let is_it = |path: &Path| path == part || (real.is_some() && path.canonicalize().ok() == real);
    ways(read(source)?, flags).into_iter().find(|(_, it)| is_it(&it.path)).map(|(way, _)| way)
}

/// The note for a part that is checked without the macros and the code of `top`, which includes it.
pub(super) fn checked_alone(top: &Path) -> String {
    let name = top.file_name().unwrap_or_default().display();
    format!("the file is checked by itself, and not as {name} includes it")
}

/// The same file as a part of the outermost that includes it, among its `nearest` neighbours.
pub fn as_part(target: &Target, nearest: usize) -> Option<Target> {
    if !target.includers.is_empty() || !is_source(&target.path) {
        return None;
    }
    let candidates = target.neighbours.iter().take(nearest);
    let found = candidates.filter_map(|it| Some((it, includers(&it.path, &it.flags, &target.path)?)));
    let (top, includers) = found.min_by_key(|(_, way)| std::cmp::Reverse(way.len()))?;
    let mut part = Target { flags: top.flags.clone(), includers, ..target.clone() };
    if let Some(layout) = Layout::around(&top.path) {
        layout.complete_includes(&part.includers[0].file.text, &mut part.flags);
    }
    part.notes.retain(|note| *note != checked_alone(&top.path));
    part.neighbours.retain(|neighbour| neighbour.path != top.path);
    Some(part)
}

/// The `#undef` lines of the driver and of the other sources in its unity build.
pub fn undefinitions_around(target: &Target) -> Vec<u8> {
    let top = target.includers.first().map(|includer| &includer.file);
    let parts = top.map_or_else(Vec::new, |top| parts_of(&top.path, &top.text, &target.flags));
    let others = parts.iter().chain(top).chain(&target.driver).filter(|file| file.path != target.path);
    let lines = others.flat_map(|file| file.text.split(|&byte| byte == b'\n'));
    let is_undefinition = |line: &&[u8]| {
        line.trim_ascii_start()
            .strip_prefix(b"#")
            .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"undef"))
    };
    lines.filter(is_undefinition).flat_map(|line| [b"\n", line].concat()).collect()
}
