//! Mends when memory gets its value, and when it is freed.

use tree_sitter::Node;

use super::Candidate;
use super::site::{Site, ancestors, brief, replace, statement_of};
use crate::source::syntax::{Edit, children, declared_name, descendants};
use crate::source::types::Type;

/// What a call of one argument lets go of.
fn release<'a>(site: &Site<'a>, call: Node<'a>) -> Option<(&'a str, &'a str)> {
    let (name, arguments) = site.call(call)?;
    let frees =
        ["free", "close", "destroy", "delete", "release"].iter().any(|it| name.to_lowercase().contains(it));
    Some((name, site.code(*arguments.first().filter(|_| frees && arguments.len() == 1)?)))
}

/// The missing `free`: before its pointer is overwritten, on one way out of the function, or on all that lack it.
pub fn released(site: &Site<'_>) -> Vec<Candidate> {
    let assigned = site.near("assignment_expression").filter_map(|it| it.child_by_field_name("left"));
    let Some(holder) = site.near("init_declarator").filter_map(declared_name).chain(assigned).next() else {
        return Vec::new();
    };
    let name = site.code(holder);
    let mut releases = site.all("call_expression").filter_map(|call| release(site, call));
    let is_file = site.focus.iter().any(|it| site.code(*it) == "fopen");
    let usual = if is_file { "fclose" } else { "free" };
    let call = format!("{}({name});", releases.find(|it| it.1 == name).map_or(usual, |it| it.0));
    let is_released_before = |exit: Node<'_>| {
        let earlier = std::iter::successors(exit.prev_named_sibling(), Node::prev_named_sibling);
        let mut calls =
            earlier.filter_map(|it| it.named_child(0).filter(|_| it.kind() == "expression_statement"));
        calls.any(|it| release(site, it).is_some_and(|it| it.1 == name))
    };
    let has_nothing = |exit: Node<'_>| {
        let test = ancestors(exit)
            .find(|it| it.kind() == "if_statement")
            .and_then(|it| it.child_by_field_name("condition"));
        let test: String = test.map_or("", |it| site.code(it)).split_whitespace().collect();
        [format!("(!{name})"), format!("({name}==NULL)"), format!("(NULL=={name})")].contains(&test)
    };
    let mut ways: Vec<Vec<Edit>> = Vec::new();
    for exit in site.all("return_statement").filter(|it| it.start_byte() > site.at) {
        match children(exit).first().filter(|value| site.names(**value).contains(name)) {
            _ if is_released_before(exit) || has_nothing(exit) => {}
            None => ways.push(site.surround(exit, &call, "")),
            Some(value) if site.result.number().is_some() => {
                let kept = format!(
                    "{} = {};{}{call}",
                    site.result.declare("result"),
                    site.code(*value),
                    site.gap(exit)
                );
                ways.push([site.surround(exit, &kept, ""), vec![replace(*value, "result")]].concat());
            }
            Some(_) => {}
        }
    }
    let last = site.function.child_by_field_name("body").and_then(|body| children(body).pop());
    let falls_off = last.filter(|it| site.result.is_void() && it.kind() != "return_statement");
    ways.extend(falls_off.map(|last| site.surround(last, "", &call)));
    let all = Candidate::new(format!("add {} on each way out", brief(&call)), ways.concat());
    let one = |edits| Candidate::new(format!("add {}", brief(&call)), edits);
    let overwrites = site.all("assignment_expression").filter(|it| {
        let part = |name| it.child_by_field_name(name).map_or("", |it| site.code(it));
        it.start_byte() > site.at && part("left") == name && !part("right").contains(name)
    });
    let overwrites = overwrites.filter_map(statement_of).take(1).map(|it| site.surround(it, &call, ""));
    overwrites.chain(ways).map(one).take(5).chain([all]).collect()
}

/// A `free` that comes too early, or once too often.
pub fn kept(site: &Site<'_>) -> Vec<Candidate> {
    let (names, mut candidates) = (site.names_on_line(), Vec::new());
    let failing = site.focus.first().and_then(|it| statement_of(*it));
    let mut calls: Vec<_> = site.all("call_expression").filter(|it| it.start_byte() <= site.at).collect();
    calls.reverse();
    for call in calls {
        let Some((_, pointer)) = release(site, call).filter(|_| !site.names(call).is_disjoint(&names)) else {
            continue;
        };
        let Some(statement) = call.parent().filter(|it| it.kind() == "expression_statement") else {
            continue;
        };
        let (code, named) = (site.code(statement), brief(site.code(call)));
        let alone_in = statement
            .parent()
            .filter(|it| it.kind() == "if_statement" && it.child_by_field_name("alternative").is_none());
        let removal = Edit { range: site.extent(alone_in.unwrap_or(statement)), text: String::new() };
        if let Some(user) = failing.filter(|it| {
            it.parent() == statement.parent() && *it != statement && it.kind() != "return_statement"
        }) {
            let edits = [vec![removal.clone()], site.surround(user, "", code)].concat();
            candidates.push(Candidate::new(format!("move {named} after its last use"), edits));
        }
        if alone_in
            .or(Some(statement))
            .and_then(|it| it.parent())
            .is_some_and(|it| it.kind() == "compound_statement")
        {
            candidates.push(Candidate::new(
                format!("remove {named} on line {}", call.start_position().row + 1),
                [removal],
            ));
        }
        let reset = format!("{pointer} = {};", site.null());
        candidates
            .push(Candidate::new(format!("add {}", brief(&reset)), site.surround(statement, "", &reset)));
    }
    candidates
}

/// A first value for a local, or zeros for a block. Those of the failing line come first.
pub fn initialised(site: &Site<'_>) -> Vec<Candidate> {
    let (names, mut ranked) = (site.names_on_line(), Vec::new());
    for declaration in site.all("declaration") {
        for declarator in declaration.children_by_field_name("declarator", &mut declaration.walk()) {
            let Some(name) = declared_name(declarator).filter(|_| declarator.kind() != "init_declarator")
            else {
                continue;
            };
            let zero = match site.type_of(name).map(Type::bare) {
                Some(Type::Number(_)) => "0",
                Some(Type::Pointer(_)) => site.null(),
                Some(Type::Array(_, Some(_)) | Type::Record(..)) => "{0}",
                _ => continue,
            };
            let title = format!("start `{}` as `{zero}`", site.code(name));
            let edit = Edit::insert(declarator.end_byte(), format!(" = {zero}"));
            ranked.push((!names.contains(site.code(name)), Candidate::new(title, [edit])));
        }
    }
    for call in descendants(site.function) {
        if let Some(("malloc", arguments)) = site.call(call)
            && let [size] = arguments[..]
        {
            ranked.push((true, site.change(call, &format!("calloc(1, {})", site.code(size)))));
        }
    }
    ranked.sort_by_key(|(is_far, _)| *is_far);
    ranked.into_iter().map(|(_, candidate)| candidate).collect()
}
