//! Hashes all of the code that a unit's verdict depends on, and none of its line numbers.
//!
//! The typed program says which definitions those are. Their preprocessed text is what is hashed, since it also
//! holds what libclang does not show.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::OnceLock;

use blake3::{Hash, Hasher};
use dashmap::DashMap;

use super::program::Program;
use super::unit::Unit;
use crate::source::assertions::is_failure;
use crate::source::graph::{Reach, Symbol};
use crate::source::invariants::invariants;
use crate::source::libc;
use crate::source::translation::{Function, Named, Translation};
use crate::source::typed::{ExprKind, Node, Origin, StmtKind};

/// With these, a function runs although no code names it.
const RUNS_BY_ITSELF: [&str; 3] = ["constructor", "destructor", "section"];

fn add(hasher: &mut Hasher, value: impl Debug) {
    hasher.update(format!("{value:?}\n").as_bytes());
}

/// Without blank lines and directives, and so without line markers. A pragma stays.
pub(super) fn code_in(source: &Translation, range: Range<usize>) -> String {
    let lines = source.text[range.clone()].lines().zip(source.code[range].lines());
    let kept = lines.filter(|(text, code)| !code.trim().is_empty() || text.contains("pragma"));
    kept.flat_map(|(text, _)| [text.trim(), "\n"]).collect()
}

fn add_code(hasher: &mut Hasher, source: &Translation, range: Range<usize>) {
    hasher.update(code_in(source, range).as_bytes());
}

/// Without the line that each assertion would report.
pub(super) fn code_of_function(function: Function<'_>) -> String {
    let calls = function.nodes().filter_map(Node::expr).filter(|expr| is_failure(function.home, expr));
    let arguments = calls.flat_map(|call| Node::Expr(call).parts()).filter_map(Node::expr);
    let numbers = arguments
        .map(|it| it.unconverted())
        .filter(|it| matches!(it.kind, ExprKind::Integer(_, Origin::Number)));
    let (mut code, mut done) = (String::new(), function.range.start);
    for (start, end) in numbers.map(|line| (line.range.start, line.range.end)).collect::<BTreeSet<_>>() {
        code += &code_in(function.home, done..start.max(done));
        done = done.max(end);
    }
    code + &code_in(function.home, done..function.range.end.max(done))
}

/// Everything but the bodies of functions: types, layouts, initial values, attributes and pragmas.
fn add_outline(hasher: &mut Hasher, source: &Translation) {
    let mut done = 0;
    for function in source.functions() {
        let body = &function.body.range;
        let is_unread = |node| matches!(node, Node::Stmt(it) if matches!(it.kind, StmtKind::Unread(..)));
        // A pragma or assembly acts beyond the body that holds it.
        let acts_beyond = function.error.is_some()
            || source.typed.doubts.iter().any(|doubt| body.contains(&doubt.at))
            || function.nodes().any(is_unread);
        if !acts_beyond && done <= body.start {
            add_code(hasher, source, done..body.start);
            done = body.end;
        }
    }
    add_code(hasher, source, done..source.text.len());
    source.typed.doubts.iter().for_each(|doubt| add(hasher, &doubt.kind));
}

/// The comments that silence a line, each with the code line that it is about.
fn add_silencing(hasher: &mut Hasher, text: &[u8]) {
    let mut is_wanted = false;
    for line in String::from_utf8_lossy(text).lines().map(str::trim) {
        is_wanted |= line.contains("disprove: ignore");
        if is_wanted {
            add(hasher, line);
            is_wanted = line.is_empty() || line.starts_with(['/', '*']);
        }
    }
}

/// What may run, or be read, although no unit reaches it.
pub(super) fn hidden_roots(program: &Program) -> Vec<Symbol> {
    let mut roots = Vec::new();
    for (source, contracts) in program.contracts_by_source() {
        let clauses = contracts.values().flat_map(|contract| &contract.clauses);
        let in_clauses =
            clauses.filter_map(|clause| clause.code.as_deref()).flat_map(|code| source.named_in(code));
        let is_hidden = |named: &Named| {
            source.attributes(*named).iter().any(|name| RUNS_BY_ITSELF.contains(&name.as_str()) || name == "asm")
                // The C library calls the program's own `malloc`, for one.
                || (source.is_external(*named) && libc::is_in_library(source.name(*named)))
        };
        let hidden = source.all_named().filter(|named| source.defines(*named)).filter(is_hidden);
        roots.extend(hidden.chain(in_clauses).map(|named| program.graph.symbol(source, named)));
    }
    roots
}

/// The keys of a program's units.
pub struct Fingerprints<'a> {
    program: &'a Program,
    context: String,
    shared: OnceLock<Hasher>,
    /// Many units reach the same function, so it is hashed once.
    hashes: DashMap<Symbol, Hash>,
}

impl<'a> Fingerprints<'a> {
    /// `context` is the rest: the settings and the tools.
    pub fn new(program: &'a Program, context: &str) -> Self {
        Self { program, context: context.to_owned(), shared: OnceLock::new(), hashes: DashMap::new() }
    }

    pub fn of(&self, unit: &Unit) -> String {
        let mut hasher = self.shared.get_or_init(|| self.shared()).clone();
        add(&mut hasher, (&unit.caps, &unit.assumptions, &unit.stubs));
        hasher.update(&postcard::to_stdvec(&unit.plan).expect("every plan can be written"));
        hasher.update(&postcard::to_stdvec(&unit.opening).expect("every opening can be written"));
        let earlier = unit.opening.iter().flat_map(|opening| opening.earlier_calls());
        let earlier =
            self.program.graph.reach(earlier.filter_map(|call| self.program.graph.find(&call.function)));
        self.with_symbols(self.with_symbols(hasher, &earlier), &unit.reaches).finalize().to_hex().to_string()
    }

    /// What all the units depend on.
    fn shared(&self) -> Hasher {
        let (program, target, mut hasher) = (self.program, &self.program.target, Hasher::new());
        add(
            &mut hasher,
            (&self.context, target.profile, &target.flags, &target.notes, program.names_ndebug()),
        );
        program.linked.iter().for_each(|linked| add(&mut hasher, (&linked.path, &linked.flags)));
        // Any other file may then give a variable its initial value.
        let mut flags = program.linked.iter().flat_map(|linked| &linked.flags).chain(&target.flags);
        if flags.any(|flag| flag == "-fcommon") {
            let others = target.neighbours.iter().map(|neighbour| &neighbour.path);
            add(&mut hasher, others.filter(|path| **path != target.path).collect::<BTreeSet<_>>());
        }
        program.graph.sources().for_each(|source| add_outline(&mut hasher, source));
        let files: BTreeSet<_> =
            program.graph.sources().flat_map(|source| source.lines.user_files()).collect();
        for text in files.into_iter().map(|file| program.file_text(file)) {
            add_silencing(&mut hasher, &text);
            invariants(&String::from_utf8_lossy(&text)).iter().for_each(|(_, it)| add(&mut hasher, it));
        }
        self.with_symbols(hasher, &program.graph.reach(hidden_roots(program)))
    }

    fn with_symbols(&self, mut hasher: Hasher, reach: &Reach) -> Hasher {
        for symbol in self.program.graph.with_sharers(reach).symbols() {
            hasher.update(self.hashes.entry(symbol).or_insert_with(|| self.of_symbol(symbol)).as_bytes());
        }
        hasher
    }

    fn of_symbol(&self, symbol: Symbol) -> Hash {
        let (graph, mut hasher) = (&self.program.graph, Hasher::new());
        for (source, named) in graph.declarations(symbol) {
            // A declaration in any body can add to these.
            let attributes: BTreeSet<_> = source.attributes(named).iter().collect();
            add(&mut hasher, (source.type_of(named).declare(graph.name(symbol)), attributes));
            if let Some(function) = source.as_function(named) {
                hasher.update(code_of_function(function).as_bytes());
                // An assert that is compiled out is in no text.
                let opening =
                    self.program.contract_of(function).into_iter().flat_map(|contract| &contract.opening);
                opening.for_each(|assertion| add(&mut hasher, &assertion.condition));
                for clause in self.program.contract_of(function).iter().flat_map(|contract| &contract.clauses)
                {
                    // An `assert` means something else in another place.
                    let before = source.code_of(&(function.range.start..clause.before_byte));
                    let place = before.split_whitespace().map(str::len).sum::<usize>();
                    add(
                        &mut hasher,
                        (std::mem::discriminant(&clause.keyword), &clause.code, &clause.facts, place),
                    );
                }
            }
        }
        hasher.finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::prepare::prepared;

    const CODE: &str = "#include <assert.h>
        struct pair { char a; int b; };
        static int level = 1;
        static int helper(int x) { assert(x); return x + sizeof(struct pair); }
        int entry(int x) { return helper(x) / level; }
        int sharer(void) { return level; }
        __attribute__((constructor)) void early(void) { /*early*/ }
        int apart(int level) { /*apart*/ return level; }\n";

    async fn key(code: &str, flags: &[&str], neighbours: &[&str]) -> String {
        let program = prepared(code, flags, neighbours).await;
        Fingerprints::new(&program, "").of(program
            .units
            .iter()
            .find(|unit| unit.function == "entry")
            .unwrap())
    }

    #[tokio::test]
    async fn the_key_changes_with_what_a_verdict_depends_on_and_with_nothing_else() {
        let first = key(CODE, &[], &[]).await;
        for (old, new, matters) in [
            ("struct pair {", "// moved\n\nstruct pair {", false),
            ("/*apart*/", "int unset; level += unset;", false),
            ("x + sizeof", "x - sizeof", true),
            ("char a;", "long a;", true),
            ("level = 1", "level = 0", true),
            ("{ return level; }", "{ return level--; }", true),
            ("/*early*/", "__builtin_trap();", true),
            ("/*apart*/", "_Pragma(\"weak entry\")", true),
            ("/*apart*/", "__asm__(\"nop\");", true),
            ("/*apart*/", "extern int entry(int) __attribute__((cold));", true),
            ("static int helper", "//@ requires x > 1;\nstatic int helper", true),
            ("int entry", "__attribute__((nonnull)) int entry", true),
            ("assert(x);", "assert(x);\n//@ assert x > 1;\n", true),
            ("int entry", "//@ global invariant low: level < 9;\nint entry", true),
            ("/ level; }", "/ level; } // disprove: ignore", true),
        ] {
            assert_eq!(key(&CODE.replacen(old, new, 1), &[], &[]).await != first, matters, "{new}");
        }
        assert_eq!(key(CODE, &[], &["other.c"]).await, first);
        assert_ne!(key(CODE, &["-fcommon"], &["other.c"]).await, key(CODE, &["-fcommon"], &[]).await);
    }
}
