//! A function's contract: assumed when it is the entry, and checked when it is called.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::assemble::generated;
use crate::source::c_text::string_literal;
use crate::source::comments::{Clause, RESULT};
use crate::source::preconditions::{Precondition, preconditions};
use crate::source::preprocess::line_marker;
use crate::source::syntax::Edit;
use crate::source::translation::{Function, Location, Named, Translation};
use crate::source::typed::ItemKind;

/// How the functions that hold a contract are named: this, and then the function's own name.
pub const ACCEPTS: &str = "__disprove_accepts_";
pub const ENSURES: &str = "__disprove_ensures_";

#[derive(Clone, Debug, Default)]
pub struct Contract {
    pub opening: Vec<Precondition>,
    pub clauses: Vec<Clause>,
}

/// By the function's name.
pub type Contracts = HashMap<String, Contract>;

/// The contracts of the functions that have one, and the clauses that stand above no function.
pub fn contracts(
    source: &Translation,
    clauses: Vec<Clause>,
    assume_opening_asserts: bool,
) -> (Contracts, Vec<Clause>) {
    let (mut found, mut strays) = (Contracts::new(), Vec::new());
    let (macro_uses, clauses): (Vec<_>, Vec<_>) = clauses.into_iter().partition(|clause| clause.is_macro_use);
    for function in source.functions().filter(|function| {
        assume_opening_asserts && function.name != "main" && !function.parameters.is_empty()
    }) {
        let opening = preconditions(function, &macro_uses);
        if !opening.is_empty() {
            found.entry(function.name.to_owned()).or_default().opening = opening;
        }
    }
    if clauses.is_empty() {
        return (found, strays);
    }
    let definitions = source.functions().map(|function| (function.name, function.body.range.start));
    let declarations = source.typed.items.iter().filter(|item| item.kind == ItemKind::Function);
    let prototypes = declarations.map(|item| (item.name.as_str(), item.range.start));
    let mut starts: Vec<_> =
        definitions.chain(prototypes).map(|(name, start)| (source.locate(start), name)).collect();
    starts.sort();
    let bodies: BTreeMap<Location, u32> = source
        .functions()
        .map(|function| {
            (source.locate(function.body.range.start), source.locate(function.body.range.end - 1).line)
        })
        .collect();
    for mut clause in clauses {
        let at = |column| Location { file: clause.file.clone(), line: clause.line, column };
        let above = bodies.range(..at(u32::MAX)).next_back();
        let is_inside = above.is_some_and(|(start, end)| start.file == clause.file && clause.line < *end);
        let next = starts
            .get(starts.partition_point(|(place, _)| *place < at(0)))
            .filter(|(place, _)| place.file == clause.file);
        let Some(&(_, name)) = next.filter(|_| !is_inside) else {
            strays.push(Clause { code: None, why_left_out: "it stands above no function", ..clause });
            continue;
        };
        if source.function(name).is_none() {
            (clause.code, clause.why_left_out) =
                (None, "the file that defines the function does not have it");
        }
        found.entry(name.to_owned()).or_default().clauses.push(clause);
    }
    (found, strays)
}

/// The note for a clause that is neither assumed nor checked.
pub fn left_out(clause: &Clause) -> String {
    format!("the clause `{}` is left out, since {}", clause.written, clause.why_left_out)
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
        conditions.flat_map(|code| source.named_in(code)).any(|named| matches!(named, Named::Function(_)))
    }

    pub fn assumptions(&self) -> impl Iterator<Item = String> {
        let opening =
            self.opening.iter().map(|assertion| format!("{} (an opening assert)", assertion.written));
        opening.chain(self.checkable(true).map(|(clause, _)| format!("requires {}", clause.written)))
    }

    /// The clauses that are neither assumed nor checked.
    pub fn left_out(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.code.is_none())
    }

    /// Takes over the clauses that the function has in the file which defines it.
    pub fn adopt(&mut self, defined: &Self) {
        self.clauses.retain(|own| {
            defined.clauses.iter().all(|it| (it.is_requires, &it.written) != (own.is_requires, &own.written))
        });
        self.clauses.extend(defined.clauses.iter().cloned());
    }

    /// The conditions of its `ensures` clauses, as the user wrote them, over a variable `result`.
    pub fn promises(&self) -> Vec<String> {
        self.checkable(false).map(|(_, code)| code.replace(RESULT, "result").trim().to_owned()).collect()
    }

    /// Checks the `requires` clauses at the top of the function, for its callers.
    fn edit(&self, function: Function<'_>) -> Edit {
        Edit::insert(
            function.body.range.start + 1,
            self.checkable(true).map(|(clause, code)| check(clause, code)).collect::<String>(),
        )
    }

    /// The functions that the harness calls before and after the function.
    fn definitions(&self, function: Function<'_>) -> String {
        let (source, typed) = (function.home, &function.home.typed);
        // Only the text has the lengths of an array, and only the type has what an old-style list leaves out.
        let variables = function.parameters.iter().map(|parameter| &typed[parameter.variable]);
        let declarations: Vec<String> = match function.is_old_style {
            true => variables.map(|variable| typed[variable.of_type].declare(&variable.name)).collect(),
            false => variables.map(|variable| source.code_of(&variable.range).to_owned()).collect(),
        };
        let parameters: Vec<&str> = declarations.iter().map(String::as_str).collect();
        let list = |parameters: &[&str]| {
            if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") }
        };
        let at = |clause: &Clause| line_marker(&clause.file, clause.line);
        let (name, mut text) = (function.name, String::new());
        if self.narrows_inputs() {
            _ = write!(text, "\nint {ACCEPTS}{name}({}) {{ return 1", list(&parameters));
            self.checkable(true).for_each(|(clause, code)| _ = write!(text, "{} && ({code})", at(clause)));
            self.opening.iter().for_each(|assertion| _ = write!(text, " && {}", assertion.condition));
            text.push_str("; }\n");
        }
        if let Some(signature) = source.signature(name).filter(|_| self.checks_result()) {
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

/// What checks the contracts of the functions that a source defines: edits, and C for its end.
/// That is only for the functions which a harness may call.
pub fn checks(
    source: &Translation,
    contracts: &Contracts,
    is_called: impl Fn(Function<'_>) -> bool,
) -> (Vec<Edit>, String) {
    let (mut edits, mut ending) = (Vec::new(), String::new());
    for function in source.functions() {
        let Some(contract) = contracts.get(function.name) else { continue };
        edits.push(contract.edit(function));
        if is_called(function) {
            ending += &(generated(1) + &contract.definitions(function));
        }
    }
    (edits, ending)
}

fn check(clause: &Clause, code: &str) -> String {
    let keyword = if clause.is_requires { "requires" } else { "ensures" };
    format!(
        " if (!({code})) __disprove_fail({});",
        string_literal(format!("{keyword} {}", clause.written).as_bytes())
    )
}
