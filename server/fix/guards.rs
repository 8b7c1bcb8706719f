//! The missing test: as a part of the condition that fails, or before it, with the function's own way to fail.

use tree_sitter::Node;

use super::Candidate;
use super::hazards::Hazard;
use super::site::{Site, ancestors, binary, brief, comparison, is_loop, is_statement, replace, statement_of};
use crate::replay::FailureKind;
use crate::source::syntax::{children, descendants, without_parentheses};
use crate::source::types::NumberClass;

const MOST_EXITS: usize = 2;
const LONGEST_EXIT: usize = 4;

/// Every hazard gets its best form before any gets its second.
pub fn against<'a>(site: &Site<'a>, hazards: &[Hazard<'a>], kind: FailureKind) -> Vec<Candidate> {
    let (exits, mut ranked) = (exits(site, kind), Vec::new());
    for (position, hazard) in hazards.iter().enumerate() {
        let forms = in_condition(site, hazard)
            .into_iter()
            .chain(exits.iter().filter_map(|exit| before(site, hazard, exit)));
        for (form, mut candidate) in forms.enumerate() {
            candidate.edits.extend(hazard.header.and_then(|header| site.include(header)));
            ranked.push((position + form, candidate));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, candidate)| candidate).collect()
}

fn in_condition(site: &Site<'_>, hazard: &Hazard<'_>) -> Vec<Candidate> {
    fn chain(node: Node<'_>) -> Option<&str> {
        binary(node).map(|(_, sign, _)| sign).filter(|sign| matches!(*sign, "&&" | "||"))
    }
    let is_test = |node: &Node<'_>| {
        node.parent().is_some_and(|parent| {
            let is_condition = |it: Node<'_>| {
                it.parent().is_some_and(|owner| {
                    owner.kind() != "switch_statement" && owner.child_by_field_name("condition") == Some(it)
                })
            };
            chain(parent).is_some()
                || (parent.kind() == "parenthesized_expression" && is_condition(parent))
                || is_condition(*node)
                || (parent.kind() == "return_statement" && comparison(*node).is_some())
        })
    };
    let mut inside =
        [hazard.node].into_iter().chain(ancestors(hazard.node)).take_while(|it| !is_statement(*it));
    let Some(test) = inside.find(is_test) else { return Vec::new() };
    let outer = test.parent().and_then(chain);
    let grouped = |code: &str, needs_it: bool| if needs_it { format!("({code})") } else { code.to_owned() };
    let form = |first: &str, sign: &str| {
        let own = grouped(
            site.code(test),
            matches!(test.kind(), "assignment_expression" | "conditional_expression" | "comma_expression"),
        );
        let whole = grouped(
            &format!("{} {sign} {own}", grouped(first, first.contains('?'))),
            outer.is_some_and(|it| it != sign),
        );
        Candidate::new(format!("test {} first", brief(first)), [replace(test, whole)])
    };
    let mut forms = vec![form(&hazard.holds, "&&"), form(&hazard.fails, "||")];
    let statement = statement_of(test);
    // What turns bad input away should turn this away too.
    if statement.and_then(|it| exit_of(site, it)).is_some_and(|exit| exit.rank == 0) {
        forms.reverse();
    } else if outer != Some("||") || !statement.is_some_and(leaves) {
        forms.pop();
    }
    forms
}

/// Whether it is an `if` whose branch jumps away. Any other branch would take the bad input for a good one.
fn leaves(statement: Node<'_>) -> bool {
    let body = statement.child_by_field_name("consequence");
    let last =
        body.and_then(|it| if it.kind() == "compound_statement" { children(it).pop() } else { Some(it) });
    last.is_some_and(|it| {
        matches!(it.kind(), "return_statement" | "goto_statement" | "break_statement" | "continue_statement")
    })
}

/// What follows the condition of an `if` that gives up.
struct Exit {
    /// With the indentation of its `if` taken off each line.
    tail: String,
    /// 0 when it surely means failure.
    rank: u8,
}

fn before(site: &Site<'_>, hazard: &Hazard<'_>, exit: &Exit) -> Option<Candidate> {
    // A loop's head runs again and again.
    let statement = statement_of(hazard.node).filter(|it| !is_loop(*it))?;
    let gap = site.gap(statement);
    let tail = match site.starts_line(statement) {
        true => exit.tail.replace('\n', &gap),
        false => format!(" {}", exit.tail.split_whitespace().collect::<Vec<_>>().join(" ")),
    };
    let opening =
        if site.text.matches("if(").count() > site.text.matches("if (").count() { "if(" } else { "if (" };
    let guard = format!("{opening}{}){tail}", hazard.fails);
    Some(Candidate::new(format!("add {}", brief(&guard)), site.surround(statement, &guard, "")))
}

/// The surest first, and then the nearest. A function that has none gets the usual one for its type.
fn exits(site: &Site<'_>, kind: FailureKind) -> Vec<Exit> {
    let own = site.all("if_statement").filter_map(|it| Some((exit_of(site, it)?, it.start_byte())));
    let mut own: Vec<_> = own.collect();
    // To blame a lack of memory is right only for a pointer that has just been allocated.
    let is_about_memory =
        |code: &str| ["nomem", "memory", "alloc"].iter().any(|it| code.to_lowercase().contains(it));
    let is_inapt = |exit: &Exit| is_about_memory(&exit.tail) && kind != FailureKind::NullDereference;
    own.sort_by_key(|(exit, at)| (exit.rank, is_inapt(exit), *at > site.at, at.abs_diff(site.at)));
    let mut exits: Vec<Exit> = Vec::new();
    for (exit, _) in own {
        let words = |exit: &Exit| exit.tail.replace(['{', '}'], "").split_whitespace().collect::<String>();
        exits.extend(exits.iter().all(|known| words(known) != words(&exit)).then_some(exit));
    }
    exits.truncate(MOST_EXITS);
    if exits.is_empty() {
        exits.extend(usual_failure(site).map(|value| Exit { tail: format!(" return{value};"), rank: 1 }));
    }
    // A `return` in a loop may well mean that it has found what it seeks.
    if kind == FailureKind::Hang && exits.iter().all(|exit| exit.rank > 0) {
        exits.insert(0, Exit { tail: " break;".into(), rank: 1 });
    }
    exits
}

fn usual_failure(site: &Site<'_>) -> Option<String> {
    let mut values = site.all("return_statement").filter_map(|it| children(it).first().copied());
    let is_truth =
        values.any(|it| comparison(without_parentheses(it)).is_some() || site.code(it).contains("&&"));
    Some(match site.result.number() {
        _ if site.result.is_void() => String::new(),
        _ if site.result.pointee().is_some() => format!(" {}", site.null()),
        Some(number) if !number.enumerators.is_empty() => {
            format!(" {}", number.enumerators.iter().find(|(name, _)| means_failure(name))?.0)
        }
        Some(number) if number.class == NumberClass::Bool && site.text.contains("false") => " false".into(),
        Some(number) if number.class == NumberClass::Signed && !is_truth => " -1".into(),
        Some(_) => " 0".into(),
        None => return None,
    })
}

fn means_failure(code: &str) -> bool {
    let code = code.to_lowercase();
    code.starts_with('-')
        || ["null", "false", "err", "fail", "inval", "bad"].iter().any(|word| code.contains(word))
}

/// A name that the function only hands on: a constant, or the caller's default.
fn is_fallback(site: &Site<'_>, value: Node<'_>) -> bool {
    let body = site.function.child_by_field_name("body");
    let mut uses = body
        .into_iter()
        .flat_map(descendants)
        .filter(|it| it.kind() == "identifier" && site.code(*it) == site.code(value));
    let is_result = |it: Node<'_>| {
        it.parent().is_some_and(|owner| {
            owner.kind() == "return_statement"
                || owner.child_by_field_name("right") == Some(it) && owner.kind() == "assignment_expression"
        })
    };
    value.kind() == "identifier" && uses.all(is_result)
}

fn exit_of(site: &Site<'_>, test: Node<'_>) -> Option<Exit> {
    let (condition, body) =
        (test.child_by_field_name("condition")?, test.child_by_field_name("consequence")?);
    let is_block = body.kind() == "compound_statement";
    let statements = if is_block { children(body) } else { vec![body] };
    let last = *statements
        .last()
        .filter(|_| statements.len() <= LONGEST_EXIT && !body.byte_range().contains(&site.at))?;
    let value = children(last).first().copied();
    let code = value.map_or("", |it| site.code(without_parentheses(it)));
    let rank = match last.kind() {
        "goto_statement" => u8::from(!means_failure(code)),
        "return_statement" if means_failure(code) => 0,
        "return_statement" if code.is_empty() || code == "0" => 1,
        "return_statement" if code.parse::<u32>().is_ok() || !code.contains(char::is_lowercase) => 2,
        "return_statement" if value.is_some_and(|it| is_fallback(site, it)) => 2,
        _ => return None,
    };
    // Its message would be about something else.
    let is_apt =
        |it: &Node<'_>| !descendants(*it).any(|part| matches!(part.kind(), "string_literal" | "comment"));
    let kept: Vec<_> = statements.iter().filter(|it| **it == last || is_apt(it)).collect();
    let break_before = |node: Node<'_>| match site.starts_line(node) {
        true => format!("\n{}", site.indent(node).strip_prefix(site.indent(test)).unwrap_or_default()),
        false => " ".into(),
    };
    let lines = kept
        .iter()
        .map(|it| break_before(**it) + &site.code(**it).split_whitespace().collect::<Vec<_>>().join(" "));
    let tail = match is_block {
        true => format!(
            "{}{{{}{}}}",
            break_before(body),
            lines.collect::<String>(),
            break_before(body.child(body.child_count() - 1)?)
        ),
        false => lines.collect(),
    };
    (condition.end_byte() <= body.start_byte()).then_some(Exit { tail, rank })
}
