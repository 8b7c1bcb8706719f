//! Mends the sizes that calls are given.

use tree_sitter::Node;

use super::Candidate;
use super::site::{Site, binary, brief, replace};
use crate::source::syntax::{Edit, descendants};

/// The size that lacks its terminator: too little is allocated, or too much is read.
pub fn room(site: &Site<'_>) -> Vec<Candidate> {
    let (names, mut candidates) = (site.names_on_line(), Vec::new());
    let mut calls: Vec<_> = site.all("call_expression").filter(|it| it.start_byte() < site.at).collect();
    calls.reverse();
    for call in calls {
        let Some((name, arguments)) = site.call(call) else { continue };
        let statement = super::site::statement_of(call).filter(|it| !site.names(*it).is_disjoint(&names));
        if statement.is_none() || call.byte_range().contains(&site.at) {
            continue;
        }
        if name.to_lowercase().contains("alloc") {
            let size = if name.ends_with("calloc") { arguments.first() } else { arguments.last() };
            candidates.extend(size.and_then(|size| one_more(site, *size)));
        }
        let fills =
            |size: &&Node<'_>| size.kind() == "sizeof_expression" && !site.names(**size).is_disjoint(&names);
        // These leave room for the terminator themselves.
        let is_raw =
            !name.contains("printf") && !name.contains("gets") && !name.contains("alloc") && name != "memset";
        let sizes = arguments.iter().filter(fills).filter(|_| is_raw);
        candidates.extend(sizes.map(|size| site.change(*size, &format!("{} - 1", site.code(*size)))));
    }
    candidates
}

/// Room for one more element.
fn one_more(site: &Site<'_>, size: Node<'_>) -> Option<Candidate> {
    let is_unit = |node: Node<'_>| node.kind() == "sizeof_expression";
    match binary(size) {
        Some((unit, "*", count) | (count, "*", unit)) if is_unit(unit) => {
            Some(site.change(count, &format!("({} + 1)", site.value(count)?)))
        }
        _ if is_unit(size) => None,
        _ => Some(site.change(size, &format!("{} + 1", site.value(size)?))),
    }
}

/// A call that is not told how much room it has.
pub fn bounded(site: &Site<'_>) -> Vec<Candidate> {
    let mend = |call| {
        let (name, arguments) = site.call(call)?;
        let (function, first) = (call.child_by_field_name("function")?, *arguments.first()?);
        match name {
            "sprintf" | "vsprintf" => {
                let (safe, size) = (name.replace("sp", "snp"), format!(", sizeof {}", site.code(first)));
                site.array(first)?;
                let title = format!("call {safe} with the size of {}", brief(site.code(first)));
                Some(Candidate::new(title, [replace(function, safe), Edit::insert(first.end_byte(), size)]))
            }
            "scanf" | "fscanf" | "sscanf" => with_widths(site, &arguments[usize::from(name != "scanf")..]),
            "memset" | "memcpy" | "strncpy" | "snprintf" | "fgets" | "read" | "recv" => {
                let array = arguments.iter().find(|it| site.array(**it).is_some())?;
                let size = arguments.get(if matches!(name, "snprintf" | "fgets") { 1 } else { 2 })?;
                let is_constant = descendants(*size)
                    .all(|it| it.kind() != "identifier" || !site.code(it).contains(char::is_lowercase));
                (is_constant || size.kind() == "sizeof_expression")
                    .then(|| site.change(*size, &format!("sizeof {}", site.code(*array))))
            }
            _ => None,
        }
    };
    site.near("call_expression").filter_map(mend).collect()
}

/// `arguments` start with the format.
fn with_widths(site: &Site<'_>, arguments: &[Node<'_>]) -> Option<Candidate> {
    let (format, targets) =
        arguments.split_first().filter(|(format, _)| format.kind() == "string_literal")?;
    let (mut new, mut rest, mut targets) = (String::new(), site.code(*format), targets.iter());
    while let Some((before, after)) = rest.split_once('%') {
        new.extend([before, "%"]);
        rest = after;
        if after.starts_with(['%', '*']) {
            new += &after[..1];
            rest = &after[1..];
        } else if let Some((_, count)) =
            site.array(*targets.next()?).filter(|_| after.starts_with(['s', '[']))
        {
            new += &count.checked_sub(1)?.to_string();
        }
    }
    Some(site.change(*format, &(new + rest)))
}
