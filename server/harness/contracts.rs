//! A function's contract: assumed when it is the entry, and checked when it is called.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use crate::source::asserts::{Assertion, opening_asserts};
use crate::source::c_text::string_literal;
use crate::source::comments::{Clause, RESULT, words};
use crate::source::preprocess::line_marker;
use crate::source::syntax::Edit;
use crate::source::translation::{Function, Location, Translation};
use crate::source::types::Signature;

/// How the functions that hold a contract are named: this, and then the function's own name.
pub const ACCEPTS: &str = "__disprove_accepts_";
pub const ENSURES: &str = "__disprove_ensures_";

#[derive(Clone, Debug, Default)]
pub struct Contract {
    pub opening: Vec<Assertion>,
    pub clauses: Vec<Clause>,
}

/// The contracts of the functions that have one.
pub fn contracts(
    source: &Translation,
    clauses: Vec<Clause>,
    assume_opening_asserts: bool,
) -> HashMap<String, Contract> {
    let mut found: HashMap<String, Contract> = HashMap::new();
    for function in source.functions.iter().filter(|function| {
        assume_opening_asserts && function.name != "main" && !function.parameters.is_empty()
    }) {
        let opening = opening_asserts(source, function);
        if !opening.is_empty() {
            found.entry(function.name.clone()).or_default().opening = opening;
        }
    }
    if clauses.is_empty() {
        return found;
    }
    let definitions = source.functions.iter().map(|function| (&function.name, function.body.start));
    let prototypes = source.prototypes.iter().map(|(name, range)| (name, range.start));
    let mut starts: Vec<_> =
        definitions.chain(prototypes).map(|(name, start)| (source.locate(start), name)).collect();
    starts.sort();
    let last_line = |function: &Function| source.locate(function.body.end - 1).line;
    let bodies: BTreeMap<Location, u32> = source
        .functions
        .iter()
        .map(|function| (source.locate(function.body.start), last_line(function)))
        .collect();
    for mut clause in clauses {
        let at = |column| Location { file: clause.file.clone(), line: clause.line, column };
        let above = bodies.range(..at(u32::MAX)).next_back();
        let is_inside = above.is_some_and(|(start, end)| start.file == clause.file && clause.line < *end);
        let next = starts
            .get(starts.partition_point(|(place, _)| *place < at(0)))
            .filter(|(place, _)| place.file == clause.file);
        if let Some(&(_, name)) = next.filter(|_| !is_inside) {
            if source.function(name).is_none() {
                (clause.code, clause.why_left_out) = (None, "another file defines the function");
            }
            found.entry(name.clone()).or_default().clauses.push(clause);
        }
    }
    found
}

impl Contract {
    fn checkable(&self, is_requires: bool) -> impl Iterator<Item = (&Clause, &str)> {
        self.clauses
            .iter()
            .filter(move |clause| clause.is_requires == is_requires)
            .filter_map(|clause| Some((clause, clause.code.as_deref()?)))
    }

    pub fn narrows_inputs(&self) -> bool {
        !self.opening.is_empty() || self.checkable(true).next().is_some()
    }

    pub fn checks_result(&self) -> bool {
        self.checkable(false).next().is_some()
    }

    pub fn calls_functions(&self, source: &Translation) -> bool {
        let conditions = self.opening.iter().map(|assertion| assertion.condition.as_str());
        let conditions = conditions.chain(self.checkable(true).map(|(_, code)| code));
        conditions
            .flat_map(words)
            .any(|word| source.function(word).is_some() || source.prototypes.contains_key(word))
    }

    pub fn assumptions(&self) -> impl Iterator<Item = String> {
        let opening =
            self.opening.iter().map(|assertion| format!("{} (an opening assert)", assertion.written));
        opening.chain(self.checkable(true).map(|(clause, _)| format!("requires {}", clause.written)))
    }

    /// A note for each clause that is neither assumed nor checked.
    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let clauses = self.clauses.iter().filter(|clause| clause.code.is_none());
        clauses.map(|clause| {
            format!("the clause `{}` is left out, since {}", clause.written, clause.why_left_out)
        })
    }

    /// The conditions of its `ensures` clauses, as the user wrote them, over a variable `result`.
    pub fn promises(&self) -> Vec<String> {
        self.checkable(false).map(|(_, code)| code.replace(RESULT, "result").trim().to_owned()).collect()
    }

    /// Checks the `requires` clauses at the top of the function, for its callers.
    pub fn edit(&self, function: &Function) -> Edit {
        Edit::insert(
            function.body.start + 1,
            self.checkable(true).map(|(clause, code)| check(clause, code)).collect::<String>(),
        )
    }

    /// The functions that the harness calls before and after the function.
    pub fn definitions(&self, source: &Translation, function: &Function, signature: &Signature) -> String {
        let parameters: Vec<&str> = source
            .parameter_nodes(function)
            .into_iter()
            .map(|node| source.code_of(node))
            .filter(|text| *text != "void")
            .collect();
        let list = |parameters: &[&str]| {
            if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") }
        };
        let at = |clause: &Clause| line_marker(&clause.file, clause.line);
        let (name, mut text) = (&function.name, String::new());
        if self.narrows_inputs() {
            _ = write!(text, "\nint {ACCEPTS}{name}({}) {{ return 1", list(&parameters));
            self.checkable(true).for_each(|(clause, code)| _ = write!(text, "{} && ({code})", at(clause)));
            self.opening.iter().for_each(|assertion| _ = write!(text, " && {}", assertion.condition));
            text.push_str("; }\n");
        }
        if self.checks_result() {
            let result = signature.result.declare(RESULT);
            let with_result =
                [&parameters[..], &[result.as_str()][..usize::from(!signature.result.is_void())]].concat();
            _ = write!(text, "\nvoid {ENSURES}{name}({}) {{", list(&with_result));
            self.checkable(false)
                .for_each(|(clause, code)| _ = write!(text, "{}{}", at(clause), check(clause, code)));
            text.push_str(" }\n");
        }
        text
    }
}

fn check(clause: &Clause, code: &str) -> String {
    let keyword = if clause.is_requires { "requires" } else { "ensures" };
    format!(
        " if (!({code})) __disprove_fail({});",
        string_literal(format!("{keyword} {}", clause.written).as_bytes())
    )
}
