//! Ties a clause or an attribute to a function's definition: to its parameters, or to a place in its body.

use super::contracts::Declared;
use crate::source::acsl::{Fact, Says};
use crate::source::amount::Amount;
use crate::source::attributes::{Attribute, Head, attributes, counter};
use crate::source::c_text::{outside_literals, renamed};
use crate::source::comments::{Clause, Keyword};
use crate::source::translation::{Function, Location, Translation};
use crate::source::typed::{Node, Stmt, StmtKind};
use crate::source::types::Type;

/// A longer buffer would not fit on the tape.
const MOST_ELEMENTS: i128 = 1 << 16;

/// What the attributes of one declaration say, as clauses. `types` are those of the parameters.
pub(super) fn of_attributes(head: &Head<'_>, types: &[Type], at: &Location) -> Vec<Declared> {
    // A prototype need not name its parameters.
    let names: Vec<String> = (0..types.len()).map(|position| format!("__disprove_{position}")).collect();
    let numbered = |number: &&str| names.get(number.parse::<usize>().ok()?.checked_sub(1)?);
    let not_null = |name: &String| Fact::new(Says::NotNull, name, &[]);
    let elements =
        |name: &String, count: &String, writable| Fact::new(Says::Elements { writable }, name, &[count]);
    let mut found: Vec<(String, Option<Vec<Fact>>)> = Vec::new();
    for Attribute { name, arguments } in &head.attributes {
        let facts = match (*name, &arguments[..]) {
            ("nonnull", []) => {
                let pointers = names.iter().zip(types).filter(|(_, of_type)| of_type.pointee().is_some());
                Some(pointers.map(|(name, _)| not_null(name)).collect())
            }
            ("nonnull", numbers) => numbers.iter().map(|number| numbered(number).map(not_null)).collect(),
            ("access", [mode, pointer, count]) => numbered(pointer)
                .zip(numbered(count))
                .map(|(pointer, count)| vec![elements(pointer, count, mode.contains("write"))]),
            _ => continue,
        };
        let list = if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        found.push((format!("{name}{list}"), facts));
    }
    for ((text, name), number) in head.parameters.iter().zip(&names).zip(1..) {
        if attributes(text).iter().any(|attribute| attribute.name == "nonnull") {
            found.push((format!("nonnull({number})"), Some(vec![not_null(name)])));
        }
        if let Some(counter) = counter(text) {
            let count = head.names().iter().position(|it| it == counter).and_then(|at| names.get(at));
            let facts = count.map(|count| vec![elements(name, count, true)]);
            found.push((format!("counted_by({counter}) on parameter {number}"), facts));
        }
    }
    let declared = |(written, facts): (String, Option<Vec<Fact>>)| {
        let clause =
            Clause::new(Keyword::Attribute, &at.file, at.line, &written, facts.as_ref().map(|_| "1".into()));
        let clause =
            Clause { facts: facts.unwrap_or_default(), why_left_out: "it names no parameter", ..clause };
        Declared { names: names.clone(), clause }
    };
    found
        .into_iter()
        .filter(|(_, facts)| facts.as_ref().is_none_or(|it| !it.is_empty()))
        .map(declared)
        .collect()
}

/// The clause in the definition's own names, with its facts worked out.
pub(super) fn to_parameters(function: Function<'_>, Declared { names, mut clause }: Declared) -> Clause {
    let (own, types): (Vec<&str>, Vec<&Type>) = function.typed_parameters().unzip();
    let new = |word: &str| own.get(names.iter().position(|name| name == word)?).copied();
    let is_hidden = |word: &str| {
        new(word).is_none() && own.iter().zip(&names).any(|(own, name)| *own == word && !name.is_empty())
    };
    if clause.expressions().any(|code| renamed(code, |word| is_hidden(word).then_some("")) != *code) {
        clause.leave_out("a parameter of the definition hides a name in it");
    }
    clause.expressions().for_each(|code| *code = renamed(code, new));
    let meaning = |word: &str| match own.iter().position(|name| *name == word) {
        Some(position) => types[position].is_count().then(|| Amount::parameter(position)),
        None => enumerator(function.home, word).map(Amount::constant),
    };
    let mut tests = Vec::new();
    for mut fact in std::mem::take(&mut clause.facts) {
        let position = own.iter().position(|name| *name == new(&fact.pointer).unwrap_or(&fact.pointer));
        let pointee = position.and_then(|position| types[position].pointee());
        let amounts: Option<Vec<_>> = fact.terms.iter().map(|term| Amount::read(term, &meaning)).collect();
        let flaw = match (fact.says, pointee, amounts.as_deref()) {
            (_, None, _) => Some("it is not about a pointer parameter"),
            (_, _, None) => Some("its length is not a product of parameters plus a constant"),
            (Says::String { .. }, Some(pointee), _) if !pointee.is_byte() => {
                Some("it is not about characters")
            }
            (Says::Elements { .. }, Some(pointee), _) if pointee.signature().is_some() => {
                Some("it is about a function")
            }
            (Says::Elements { .. }, _, Some([count])) if count.value(|_| 1) > MOST_ELEMENTS => {
                Some("it asks for over 65,536 elements")
            }
            _ => None,
        };
        match flaw {
            // A bound only guides the search.
            Some(_) if matches!(fact.says, Says::AtLeast | Says::AtMost) => continue,
            Some(why) => {
                clause.leave_out(why);
                break;
            }
            None => {
                (fact.position, fact.amounts) = (position.unwrap_or_default(), amounts.unwrap_or_default())
            }
        }
        let pointer = own[fact.position];
        tests.extend(match fact.says {
            Says::NotNull | Says::String { .. } => Some(format!("{pointer} != 0")),
            Says::Elements { .. } => Some(match fact.amounts[0].alone() {
                Some(count) => format!("({pointer} != 0 || {} <= 0)", own[count]),
                None => format!("({pointer} != 0 || {} <= 0)", fact.amounts[0].as_c(&own)),
            }),
            _ => None,
        });
        clause.facts.push(fact);
    }
    if let Some(code) = clause.code.as_mut().filter(|_| !tests.is_empty()) {
        *code = tests.join(" && ");
    }
    if calls(&clause, |name| !function.home.declares(name) && !own.contains(&name)) {
        clause.leave_out("it calls a function that is not declared");
    }
    clause
}

fn enumerator(source: &Translation, name: &str) -> Option<i64> {
    let (_, value) = source.typed.enumerators.iter().find(|(known, _)| known == name)?;
    (*value).try_into().ok()
}

/// Whether it calls something of such a name that is not the compiler's own.
fn calls(clause: &Clause, is_wanted: impl Fn(&str) -> bool) -> bool {
    const KEYWORDS: &str =
        "sizeof _Alignof _Generic typeof if else for while switch return void char short int long unsigned";
    let code = clause.code.as_deref().unwrap_or_default();
    let openings = outside_literals(code).filter(|(_, byte)| *byte == b'(');
    openings.map(|(at, _)| code[..at].trim_end()).any(|before| {
        let rest = before.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        let name = &before[rest.len()..];
        let is_field = rest.ends_with('.') || rest.ends_with("->");
        let is_built_in = name.starts_with("__") || KEYWORDS.split(' ').any(|word| word == name);
        !name.is_empty() && !is_field && !is_built_in && is_wanted(name)
    })
}

/// The harness can give a pointer one length, so clauses that give it two are left out.
pub(super) fn leave_out_rivals(clauses: &mut [Clause]) {
    // `None` is that of a string. A constant count is only a least one, and so has no rival but a string.
    let lengths = |clause: &Clause| -> Vec<(usize, Option<Amount>)> {
        let length = |fact: &Fact| match fact.says {
            Says::String { .. } => Some((fact.position, None)),
            Says::Elements { .. } if fact.amounts[0] != Amount::constant(1) => {
                Some((fact.position, Some(fact.amounts[0])))
            }
            _ => None,
        };
        clause.facts.iter().filter_map(length).collect()
    };
    let all: Vec<_> = clauses.iter().flat_map(lengths).collect();
    let has_rival = |&(position, length): &(usize, Option<Amount>)| {
        all.iter().filter(|(other, _)| *other == position).any(|&(_, other)| match (length, other) {
            (Some(one), Some(other)) => one != other && one.fixed().is_none() && other.fixed().is_none(),
            _ => length != other,
        })
    };
    for clause in clauses.iter_mut().filter(|clause| lengths(clause).iter().any(has_rival)) {
        clause.leave_out("another clause gives its pointer another length");
    }
}

/// An `assert` with the place of its check.
pub(super) fn to_body(function: Function<'_>, mut clause: Clause) -> Clause {
    let (source, Keyword::Assert(branch)) = (function.home, &clause.keyword) else { return clause };
    let has_code =
        |line| source.lines.ranges_of(&clause.file, line).any(|it| !source.code[it].trim().is_empty());
    let stands_after = |&byte: &usize| {
        let (next, last) = (source.locate(byte), source.locate(source.code[..byte].trim_end().len() - 1));
        next.file == clause.file
            && clause.line <= next.line
            && (last.file != clause.file || last.line < clause.line)
    };
    let place = between_statements(function).filter(stands_after).min();
    match place {
        _ if clause.code.is_none() => {}
        _ if branch.clone().is_some_and(|mut lines| !lines.any(has_code)) => {
            clause.leave_out("its branch of the `#if` has no code that is compiled")
        }
        // What the call changes could hide a fault of the real code.
        _ if calls(&clause, |name| !is_harmless(source, name)) => clause.leave_out("it calls a function"),
        None => clause.leave_out("it does not stand between the statements of a block"),
        Some(byte) => clause.before_byte = byte,
    }
    clause
}

fn is_harmless(source: &Translation, name: &str) -> bool {
    let only_reads = ["strlen", "strnlen", "strcmp", "strncmp", "memcmp", "abs"].contains(&name);
    only_reads && source.declares(name) && source.function(name).is_none()
}

/// The bytes at which one more statement changes nothing else.
fn between_statements(function: Function<'_>) -> impl Iterator<Item = usize> {
    fn labelled<'a>(statement: &&'a Stmt) -> Option<&'a Stmt> {
        match &statement.kind {
            StmtKind::Case(_, inner) | StmtKind::Label(_, inner) => Some(inner),
            _ => None,
        }
    }
    let blocks = function.definition.nodes().filter_map(move |node| match node {
        // The block around a `for` has no braces.
        Node::Stmt(Stmt { kind: StmtKind::Block(body), range, .. })
            if function.home.code_of(range).starts_with('{') =>
        {
            Some((body, range.end - 1))
        }
        _ => None,
    });
    blocks.flat_map(|(body, end)| {
        let statements = body.iter().flat_map(|statement| std::iter::successors(Some(statement), labelled));
        statements.map(|statement| statement.range.start).chain([end])
    })
}
