//! A function's contract: assumed when it is the entry, and checked when it is called.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::Range;

use super::assemble::generated;
use super::binding;
use crate::source::acsl::{Fact, RESULT};
use crate::source::attributes::Head;
use crate::source::c_text::string_literal;
use crate::source::comments::{Clause, Keyword, words};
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
    /// What a prototype says of a function that another file defines, and that means the same there.
    offered: Vec<Declared>,
}

/// A clause, with the names that the parameters have where it stands.
#[derive(Clone, Debug)]
pub(super) struct Declared {
    pub names: Vec<String>,
    pub clause: Clause,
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
    let items = source.typed.items.iter().filter(|item| item.kind == ItemKind::Function);
    let heads: Vec<(&str, &Range<usize>)> = items.map(|item| (item.name.as_str(), &item.range)).collect();
    for &(name, range) in heads.iter().filter(|(_, range)| !source.lines.in_system_header(range.start)) {
        let Some((head, signature)) = Head::read(&source.code, range, name).zip(source.signature(name))
        else {
            continue;
        };
        for declared in binding::of_attributes(&head, &signature.parameters, &source.locate(range.start)) {
            found.entry(name.to_owned()).or_default().add(source, name, declared);
        }
    }
    if clauses.is_empty() {
        return (settled(found), strays);
    }
    let definitions = source.functions().map(|it| (source.locate(it.body.range.start), it.name, None));
    let prototypes = heads.iter().map(|&(name, range)| (source.locate(range.start), name, Some(range)));
    let mut starts: Vec<_> = definitions.chain(prototypes).collect();
    starts.sort_by(|one, other| one.0.cmp(&other.0));
    let bodies: BTreeMap<Location, Function> =
        source.functions().map(|function| (source.locate(function.body.range.start), function)).collect();
    for mut clause in clauses {
        let at = |column| Location { file: clause.file.clone(), line: clause.line, column };
        let around = bodies.range(..at(u32::MAX)).next_back().filter(|(start, function)| {
            start.file == clause.file && clause.line <= source.locate(function.body.range.end - 1).line
        });
        let next = starts
            .get(starts.partition_point(|(place, ..)| *place < at(0)))
            .filter(|(place, ..)| place.file == clause.file);
        let is_assert = matches!(clause.keyword, Keyword::Assert(_));
        // A function may stand on one line with its contract.
        match (around.filter(|(start, _)| is_assert || start.line < clause.line), next) {
            (Some((_, &function)), _) if is_assert => found
                .entry(function.name.to_owned())
                .or_default()
                .clauses
                .push(binding::to_body(function, clause)),
            (None, Some(&(_, name, range))) if !is_assert => {
                let head = range.and_then(|range| Head::read(&source.code, range, name));
                let names = head.map_or_else(Vec::new, |head| head.names());
                found.entry(name.to_owned()).or_default().add(source, name, Declared { names, clause });
            }
            _ => {
                clause.leave_out(if is_assert {
                    "it stands in no function"
                } else {
                    "it stands above no function"
                });
                strays.push(clause);
            }
        }
    }
    (settled(found), strays)
}

fn settled(mut contracts: Contracts) -> Contracts {
    contracts.values_mut().for_each(|contract| binding::leave_out_rivals(&mut contract.clauses));
    contracts
}

/// The contracts of a linked source, with what the checked file's prototypes say of its functions.
pub fn of_linked(
    source: &Translation,
    clauses: Vec<Clause>,
    of_checked: &Contracts,
    assume_opening_asserts: bool,
) -> Contracts {
    let (mut found, _) = contracts(source, clauses, assume_opening_asserts);
    for function in source.functions().filter(|function| !function.is_static) {
        for declared in of_checked.get(function.name).into_iter().flat_map(|contract| &contract.offered) {
            let contract = found.entry(function.name.to_owned()).or_default();
            if !contract.has(&declared.clause) {
                contract.add(source, function.name, declared.clone());
            }
        }
    }
    settled(found)
}

/// The note for a clause that is neither assumed nor checked.
pub fn left_out(clause: &Clause) -> String {
    format!("the clause `{}` is left out, since {}", clause.written, clause.why_left_out)
}

/// The note for a shape that is assumed for the function itself.
pub fn left_out_at_calls(clause: &Clause, function: &str) -> String {
    format!("the clause `{}` is left out at calls of {function}, since C cannot test it", clause.written)
}

impl Contract {
    fn has(&self, clause: &Clause) -> bool {
        self.clauses.iter().any(|own| (&own.keyword, &own.written) == (&clause.keyword, &clause.written))
    }

    fn add(&mut self, source: &Translation, name: &str, mut declared: Declared) {
        let is_attribute = declared.clause.keyword == Keyword::Attribute;
        if let Some(function) = source.function(name) {
            if !(is_attribute && self.has(&declared.clause)) {
                self.clauses.push(binding::to_parameters(function, declared));
            }
            return;
        }
        // Any other name may mean something else in the other file.
        let is_portable =
            |word: &str| !source.declares(word) || declared.names.iter().any(|name| name == word);
        if declared.clause.expressions().all(|code| words(code).all(is_portable)) {
            self.offered.push(declared.clone());
        }
        // Attributes abound on the prototypes of libraries, and need no note.
        if !is_attribute {
            declared.clause.leave_out("the file that defines the function does not have it");
            self.clauses.push(declared.clause);
        }
    }

    fn with_code(&self) -> impl Iterator<Item = (&Clause, &str)> {
        self.clauses.iter().filter_map(|clause| Some((clause, clause.code.as_deref()?)))
    }

    fn checkable(&self, is_requires: bool) -> impl Iterator<Item = (&Clause, &str)> {
        self.with_code().filter(move |(clause, _)| match is_requires {
            true => clause.is_precondition(),
            false => clause.keyword == Keyword::Ensures,
        })
    }

    /// Whether its author has said what callers may pass. `nonnull` and `assert` alone do not.
    pub fn states_inputs(&self) -> bool {
        self.clauses.iter().any(|clause| match clause.keyword {
            Keyword::Requires | Keyword::Ensures => true,
            Keyword::Attribute => clause.facts.iter().any(Fact::is_shape),
            Keyword::Assert(_) => false,
        })
    }

    /// The clauses that the harness makes true, and that a caller cannot be held to.
    pub fn shapes(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.facts.iter().any(Fact::is_shape))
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
        opening.chain(self.checkable(true).map(|(clause, _)| match clause.keyword {
            Keyword::Attribute => format!("{} (an attribute)", clause.written),
            _ => format!("requires {}", clause.written),
        }))
    }

    /// The clauses that are neither assumed nor checked.
    pub fn left_out(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.code.is_none())
    }

    /// Takes over the asserts and clauses that the function has in the file which defines it.
    pub fn adopt(&mut self, defined: &Self) {
        self.opening.clone_from(&defined.opening);
        self.clauses.retain(|own| !defined.has(own));
        self.clauses.extend(defined.clauses.iter().cloned());
    }

    /// The conditions of its `ensures` clauses, as the user wrote them, over a variable `result`.
    pub fn promises(&self) -> Vec<String> {
        self.checkable(false).map(|(_, code)| code.replace(RESULT, "result").trim().to_owned()).collect()
    }

    /// Checks the preconditions at the top of the function, for its callers, and each `assert` in its place.
    fn edits(&self, function: Function<'_>) -> Vec<Edit> {
        // `access` does not forbid a caller to pass NULL to a function that copes with it.
        let binds_callers =
            |clause: &Clause| clause.keyword == Keyword::Requires || !clause.facts.iter().any(Fact::is_shape);
        let opening = self.checkable(true).filter(|(clause, _)| binds_callers(clause));
        let opening: String = opening.map(|(clause, code)| check(clause, code)).collect();
        let asserts = self.with_code().filter(|(clause, _)| matches!(clause.keyword, Keyword::Assert(_)));
        let asserts = asserts.map(|(clause, code)| {
            let next = function.home.locate(clause.before_byte);
            let (own_line, next_line) =
                (line_marker(&clause.file, clause.line), line_marker(&next.file, next.line));
            let indent = " ".repeat(next.column as usize - 1);
            Edit::insert(
                clause.before_byte,
                format!("{own_line}{{{} }}{next_line}{indent}", check(clause, code)),
            )
        });
        [Edit::insert(function.body.range.start + 1, opening)].into_iter().chain(asserts).collect()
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
        edits.extend(contract.edits(function));
        if is_called(function) {
            ending += &(generated(1) + &contract.definitions(function));
        }
    }
    (edits, ending)
}

fn check(clause: &Clause, code: &str) -> String {
    let keyword = clause.keyword.word();
    format!(
        " if (!({code})) __disprove_fail({});",
        string_literal(format!("{keyword} {}", clause.written).as_bytes())
    )
}
