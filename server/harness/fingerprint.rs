//! Hashes all of the code that a unit's verdict depends on, and none of its line numbers.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use dashmap::DashMap;
use regex::Regex;

use super::program::Program;
use super::unit::Unit;
use crate::source::comments::words;
use crate::source::reach::Reach;
use crate::source::translation::{Function, Translation};

/// Drops what moves when other code is edited: line markers, the line in an assertion, and the harness's numbering.
fn add_code(hasher: &mut blake3::Hasher, text: &str) {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        let string = r#""(?:\\.|[^"\\\n])*""#;
        Regex::new(&format!(r"(__assert_fail *\({string}, *{string}, *)\d+|{string}"))
            .expect("a valid pattern")
    });
    let is_marker = |line: &&str| {
        line.strip_prefix("# ").is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_marker(line)) {
        let without_place =
            |found: &regex::Captures<'_>| found.get(1).unwrap_or(found.get_match()).as_str().to_owned();
        let line = if line.contains("__assert_fail") {
            PLACES.replace_all(line, without_place)
        } else {
            line.into()
        };
        hasher.update(line.as_bytes()).update(b"\n");
    }
}

/// Everything but the bodies of functions. A pragma acts beyond the body that holds it.
fn add_outline(hasher: &mut blake3::Hasher, source: &Translation) {
    let mut done = 0;
    for function in &source.functions {
        add_code(hasher, &source.text[done..function.body.start]);
        let body = &source.text[function.body.clone()];
        if body.contains("pragma") || body.contains("__attribute") || body.contains("asm") {
            add_code(hasher, body);
        }
        done = function.body.end;
    }
    add_code(hasher, &source.text[done..]);
}

/// The comments that we obey, each with the code line that it is about.
fn add_annotations(hasher: &mut blake3::Hasher, text: &[u8]) {
    let mut is_wanted = false;
    for line in String::from_utf8_lossy(text).lines().map(str::trim) {
        is_wanted |= ["//@", "/*@", "disprove: ignore"].iter().any(|sign| line.contains(sign));
        if is_wanted {
            hasher.update(line.as_bytes()).update(b"\n");
            is_wanted = line.is_empty() || line.starts_with(['/', '*', '@']);
        }
    }
}

/// Contracts and the sizes of parameters can call functions too, which no unit lists as reached.
fn names_beside_bodies(program: &Program) -> impl Iterator<Item = &str> {
    let sizes = program.translations().into_iter().flat_map(|source| {
        let heads =
            source.functions.iter().map(|function| &source.code[function.range.start..function.body.start]);
        heads.filter_map(|head| Some(head.split_once('[')?.1))
    });
    let clauses = program.contracts.values().flat_map(|contract| &contract.clauses);
    sizes.chain(clauses.filter_map(|clause| clause.code.as_deref())).flat_map(words)
}

/// What all the units of a program depend on.
pub struct Fingerprints<'a> {
    program: &'a Program,
    shared: blake3::Hasher,
    /// Two files may each have a function of the same name.
    definitions: HashMap<&'a str, Vec<(&'a Translation, &'a Function)>>,
    hashes: DashMap<&'a str, blake3::Hash>,
}

impl<'a> Fingerprints<'a> {
    /// `context` is the rest: the settings and the tools.
    pub fn new(program: &'a Program, context: &str) -> Self {
        let mut shared = blake3::Hasher::new();
        let flags: Vec<_> = program.linked.iter().map(|linked| &linked.flags).collect();
        shared.update(
            format!("{context} {:?} {:?} {flags:?}", program.target.property, program.target.flags)
                .as_bytes(),
        );
        program.translations().into_iter().for_each(|source| add_outline(&mut shared, source));
        let files: BTreeSet<_> =
            program.translations().into_iter().flat_map(|source| source.lines.user_files()).collect();
        files.into_iter().for_each(|file| add_annotations(&mut shared, &program.file_text(file)));
        let mut definitions: HashMap<&str, Vec<_>> = HashMap::new();
        for source in program.translations() {
            for function in &source.functions {
                definitions.entry(&function.name).or_default().push((source, function));
            }
        }
        let mut all = Self { program, shared, definitions, hashes: DashMap::new() };
        let beside_bodies = program.graph.reach(names_beside_bodies(program));
        all.shared = all.with_functions(all.shared.clone(), &beside_bodies);
        all
    }

    fn with_functions(&self, mut hasher: blake3::Hasher, reach: &Reach) -> blake3::Hasher {
        for hash in self.program.graph.with_sharers(reach).iter().filter_map(|name| self.of_function(name)) {
            hasher.update(hash.as_bytes());
        }
        hasher
    }

    /// Many units reach the same function, so it is hashed once.
    fn of_function(&self, name: &str) -> Option<blake3::Hash> {
        let hash = || {
            let mut hasher = blake3::Hasher::new();
            for (source, function) in self.definitions.get(name).into_iter().flatten() {
                add_code(&mut hasher, &source.text[function.range.clone()]);
            }
            for clause in self.program.contracts.get(name).into_iter().flat_map(|contract| &contract.clauses)
            {
                hasher.update(format!("{} {:?}", clause.is_requires, clause.code).as_bytes());
            }
            hasher.finalize()
        };
        let (&name, _) = self.definitions.get_key_value(name)?;
        Some(*self.hashes.entry(name).or_insert_with(hash))
    }

    pub fn of(&self, unit: &Unit) -> String {
        static NUMBERING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(__disprove_(?:unit_|callback_|[a-z]+\d*\())\d+").expect("a valid pattern")
        });
        let mut hasher = self.shared.clone();
        hasher.update(format!("{:?} {:?} {:?}", unit.caps, unit.assumptions, unit.stubs).as_bytes());
        hasher.update(
            NUMBERING
                .replace_all(&unit.harness, |found: &regex::Captures<'_>| {
                    if found[1].ends_with("block(") { found[0].to_owned() } else { found[1].to_owned() }
                })
                .as_bytes(),
        );
        self.with_functions(hasher, &unit.reaches).finalize().to_hex().to_string()
    }
}
