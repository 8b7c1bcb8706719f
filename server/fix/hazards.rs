//! The conditions under which a line may fail, as C that can be tested before it.

use tree_sitter::Node;

use super::site::{Site, binary, comparison, is_loop};
use crate::replay::FailureKind;
use crate::source::c_text::renamed;
use crate::source::syntax::{children, declared_name, descendants, integer_literal, without_parentheses};
use crate::source::types::Type;

const MOST_LIMITS: usize = 3;

pub struct Hazard<'a> {
    /// The operation that fails.
    pub node: Node<'a>,
    pub fails: String,
    pub holds: String,
    pub header: Option<&'static str>,
}

impl<'a> Hazard<'a> {
    fn when(node: Node<'a>, left: &str, sign: &str, right: &str) -> Self {
        let (fails, holds) = (format!("{left} {sign} {right}"), format!("{left} {} {right}", opposite(sign)));
        Self { node, fails, holds, header: None }
    }

    fn of(node: Node<'a>, fails: String) -> Self {
        Self { node, holds: format!("!({fails})"), fails, header: None }
    }

    fn or(self, other: Self) -> Self {
        let grouped = |code: &str| {
            if code.contains('?') || code.contains("&&") { format!("({code})") } else { code.to_owned() }
        };
        Self {
            fails: format!("{} || {}", grouped(&self.fails), grouped(&other.fails)),
            holds: format!("{} && {}", self.holds, other.holds),
            ..other
        }
    }
}

fn opposite(sign: &str) -> &'static str {
    match sign {
        "<" => ">=",
        "<=" => ">",
        ">" => "<=",
        ">=" => "<",
        "==" => "!=",
        _ => "==",
    }
}

/// The likeliest first.
pub fn of<'a>(site: &Site<'a>, kind: FailureKind) -> Vec<Hazard<'a>> {
    let of_node = match kind {
        FailureKind::OutOfBounds => outside,
        FailureKind::NullDereference => null,
        FailureKind::DivisionByZero => zero_divisor,
        FailureKind::InvalidShift => bad_count,
        FailureKind::SignedOverflow => overflow,
        FailureKind::Assertion => precondition,
        FailureKind::Hang => return standstills(site),
        _ => return Vec::new(),
    };
    let nodes = site.focus.iter().filter(|node| !site.is_asserted(**node));
    nodes.filter_map(|node| of_node(site, *node)).flatten().collect()
}

/// The loop's steps whose size comes from the data, and so may be 0.
fn standstills<'a>(site: &Site<'a>) -> Vec<Hazard<'a>> {
    let Some(turning) = site.focus.iter().copied().find(|it| is_loop(*it)) else { return Vec::new() };
    let tested = turning.child_by_field_name("condition").map(|it| site.names(it)).unwrap_or_default();
    let standstill = |step: Node<'a>| {
        let (place, _, size) = operation(step).filter(|it| matches!(it.1, "+" | "-"))?;
        let size = site.value(size).filter(|it| integer_literal(it).is_none())?;
        (!site.names(place).is_disjoint(&tested)).then(|| Hazard::when(step, &size, "==", "0"))
    };
    descendants(turning).filter(|it| it.kind() == "assignment_expression").filter_map(standstill).collect()
}

fn outside<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    match node.kind() {
        "subscript_expression" => {
            element(site, node, node.child_by_field_name("argument")?, node.child_by_field_name("index")?)
        }
        "pointer_expression" if site.code(node).starts_with('*') => {
            let pointer = without_parentheses(node.child_by_field_name("argument")?);
            let value = site.value(pointer)?;
            let past_end = |end: String| Hazard::when(node, &value, ">=", &end);
            let mut hazards: Vec<_> = limits(site, pointer, true).into_iter().map(past_end).collect();
            if let Some((base, "+", index)) = binary(pointer) {
                hazards.extend(element(site, node, base, index).unwrap_or_default());
            }
            Some(hazards)
        }
        _ => past_terminator(site, node).or_else(|| overrun(site, node)),
    }
}

/// `strchr(set, *p)` finds the terminator too, so a loop that tests only that runs on.
fn past_terminator<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (_, arguments) = site.call(node).filter(|(name, _)| *name == "strchr")?;
    let is_read = |it: &Node<'_>| matches!(it.kind(), "pointer_expression" | "subscript_expression");
    let letter = site.value(descendants(*arguments.get(1)?).find(is_read)?)?;
    Some(vec![Hazard { node, fails: format!("!{letter}"), holds: letter, header: None }])
}

fn element<'a>(site: &Site<'a>, node: Node<'a>, base: Node<'a>, index: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (value, mut hazards) = (site.value(index)?, Vec::new());
    let is_constant = integer_literal(&value).is_some();
    let below =
        || site.is_signed(index).then(|| Hazard::when(node, &value, "<", "0")).filter(|_| !is_constant);
    if let Some((from, "-", back)) = binary(without_parentheses(index)) {
        hazards.push(Hazard::when(node, &site.value(from)?, "<", &site.value(back)?));
    }
    if let Some((element, _)) = site.array(base) {
        let array = site.value(base)?;
        let named = site.declared_length(base).filter(|it| it.kind() == "identifier").map(|it| site.code(it));
        let counted = match element.is_byte() {
            true => format!("sizeof {array}"),
            false => format!("sizeof {array} / sizeof {array}[0]"),
        };
        let size_type = if site.source.declares("size_t") { "size_t" } else { "unsigned long" };
        match (named, below()) {
            (Some(length), below) => {
                hazards.push(Hazard::when(node, &value, ">=", length));
                hazards.extend(below.map(|below| below.or(Hazard::when(node, &value, ">=", length))));
            }
            (None, Some(_)) => {
                hazards.push(Hazard::when(
                    node,
                    &format!("({size_type}){}", site.operand(index)?),
                    ">=",
                    &counted,
                ));
            }
            (None, None) => hazards.push(Hazard::when(node, &value, ">=", &counted)),
        }
        return Some(hazards);
    }
    for limit in lengths(site, base, index) {
        hazards.push(match is_constant {
            true => Hazard::when(node, &limit, "<=", &value),
            false => Hazard::when(node, &value, ">=", &limit),
        });
    }
    let ahead = if value == "0" { site.value(base)? } else { format!("{} + {value}", site.value(base)?) };
    hazards.extend(limits(site, base, true).iter().map(|end| Hazard::when(node, &ahead, ">=", end)));
    hazards.extend(below());
    Some(hazards)
}

/// What the function, or else its file, compares this with.
fn limits<'a>(site: &Site<'a>, of: Node<'a>, are_pointers: bool) -> Vec<String> {
    let (names, mut found) = (site.names(of), Vec::new());
    let own = site.value(of).unwrap_or_default();
    let in_function = descendants(site.function).filter_map(comparison).map(|test| (test, true));
    for ((left, sign, right), is_here) in
        in_function.chain(descendants(site.root).filter_map(comparison).map(|test| (test, false)))
    {
        for (near, far) in [(left, right), (right, left)] {
            let is_near = match is_here {
                true => {
                    !site.names(near).is_disjoint(&names)
                        && site.is_pointer(near) == are_pointers
                        && !site.code(near).contains(['[', '*'])
                }
                false => own.contains("->") && site.code(near) == own,
            };
            let is_limit =
                sign.starts_with(['<', '>']) && site.names(far) != names && far.kind() != "number_literal";
            found.extend(site.value(far).filter(|it| is_near && is_limit && !found.contains(it)));
        }
    }
    if are_pointers {
        let ends =
            site.parameters().into_iter().filter(|it| site.is_pointer(*it) && site.code(*it).contains("end"));
        let ends: Vec<_> = ends.map(|it| site.code(it).to_owned()).filter(|it| !found.contains(it)).collect();
        found.extend(ends);
    }
    found.truncate(MOST_LIMITS);
    found
}

/// What may say how many elements a pointer has: a limit of the index, a field beside it, or a parameter.
fn lengths<'a>(site: &Site<'a>, base: Node<'a>, index: Node<'a>) -> Vec<String> {
    let is_length = |name: &str| {
        ["len", "size", "cap", "count", "num", "max"].iter().any(|it| name.to_lowercase().contains(it))
    };
    let mut found = limits(site, index, false);
    if let (Some(owner), Some(field)) =
        (base.child_by_field_name("argument"), base.child_by_field_name("field"))
    {
        let record = site.type_of(owner).and_then(|it| it.pointee().unwrap_or(it).record_key());
        let fields =
            record.and_then(|key| site.source.typed.records.get(&key)).into_iter().flat_map(|it| &it.fields);
        let prefix = &site.text[base.start_byte()..field.start_byte()];
        found.extend(
            fields
                .filter(|it| it.of_type.is_count() && is_length(&it.name))
                .map(|it| format!("{prefix}{}", it.name)),
        );
    }
    let counts = site.parameters().into_iter().filter(|it| site.type_of(*it).is_some_and(Type::is_count));
    let mut counts: Vec<_> = counts.map(|it| site.code(it).to_owned()).collect();
    counts.sort_by_key(|name| !is_length(name));
    let mut lengths = Vec::new();
    for length in found.into_iter().chain(counts).filter(|it| it != site.code(index)) {
        lengths.extend((!lengths.contains(&length)).then_some(length));
    }
    lengths.truncate(MOST_LIMITS);
    lengths
}

/// A call of the C library that runs past an array.
fn overrun<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (name, arguments) = site.call(node)?;
    let value = |position: usize| site.value(*arguments.get(position)?);
    let (buffers, needed, sign): (&[usize], _, _) = match name {
        "strcpy" => (&[0], format!("strlen({})", value(1)?), ">="),
        "strcat" => (&[0], format!("strlen({}) + strlen({})", value(0)?, value(1)?), ">="),
        "memcpy" | "memmove" | "memcmp" => (&[0, 1], value(2)?, ">"),
        "memset" | "strncpy" => (&[0], value(2)?, ">"),
        "read" | "recv" | "write" | "send" => (&[1], value(2)?, ">"),
        "fread" | "fwrite" if value(1)? == "1" => (&[0], value(2)?, ">"),
        "fread" | "fwrite" => (
            &[0],
            format!("(size_t){} * {}", site.operand(*arguments.get(2)?)?, site.operand(arguments[1])?),
            ">",
        ),
        _ => return None,
    };
    let mut hazards = Vec::new();
    for &buffer in buffers.iter().filter_map(|position| arguments.get(*position)) {
        let (base, needed) = match binary(buffer) {
            Some((base, "+", offset)) => (base, format!("{} + {needed}", site.value(offset)?)),
            _ => (buffer, needed.clone()),
        };
        let room = match site.array(base) {
            Some(_) => vec![format!("sizeof {}", site.value(base)?)],
            None => lengths(site, base, *arguments.last()?),
        };
        let is_array = site.array(base).is_some();
        hazards.extend(room.iter().map(|room| (!is_array, Hazard::when(node, &needed, sign, room))));
    }
    hazards.sort_by_key(|(is_guess, _)| *is_guess);
    Some(hazards.into_iter().map(|(_, hazard)| hazard).collect())
}

fn null<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let used = match node.kind() {
        "field_expression" | "pointer_expression" | "subscript_expression" => {
            vec![node.child_by_field_name("argument")?]
        }
        "call_expression" => [site.call(node)?.1, vec![node.child_by_field_name("function")?]].concat(),
        _ => return None,
    };
    let is_spelled_out = site.text.matches("== NULL").count() > site.text.matches("(!").count();
    let test = |mut pointer: Node<'a>| {
        while pointer.kind() == "cast_expression" {
            pointer = without_parentheses(pointer.child_by_field_name("value")?);
        }
        let value = site.operand(pointer).filter(|it| site.is_pointer(pointer) && !it.starts_with('&'))?;
        Some(match is_spelled_out {
            true => Hazard::when(node, &value, "==", "NULL"),
            false => Hazard { node, fails: format!("!{value}"), holds: value, header: None },
        })
    };
    Some(used.into_iter().filter_map(test).collect())
}

/// Of `a + b` or `a += b`.
fn operation(node: Node<'_>) -> Option<(Node<'_>, &str, Node<'_>)> {
    let part = |name| node.child_by_field_name(name).filter(|_| node.kind() == "assignment_expression");
    binary(node)
        .or_else(|| Some((part("left")?, part("operator")?.kind().strip_suffix('=')?, part("right")?)))
}

fn zero_divisor<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (.., divisor) = operation(node).filter(|(_, sign, _)| matches!(*sign, "/" | "%"))?;
    Some(vec![Hazard::when(node, &site.value(divisor)?, "==", "0")])
}

fn bad_count<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (base, _, count) = operation(node).filter(|(_, sign, _)| matches!(*sign, "<<" | ">>"))?;
    let bits = 8 * site.type_of(base).and_then(Type::number).map_or(4, |number| number.bytes.max(4));
    let value = site.value(count).filter(|it| integer_literal(it).is_none())?;
    let above = Hazard::when(node, &value, ">=", &bits.to_string());
    Some(vec![if site.is_signed(count) { Hazard::when(node, &value, "<", "0").or(above) } else { above }])
}

/// One test for the operation, and one for it with those inside it.
fn overflow<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let mut parts: Vec<_> = descendants(node).filter_map(|part| overflow_of(site, part)).collect();
    parts.reverse();
    let together = parts.into_iter().reduce(Hazard::or).map(|all| Hazard { node, ..all });
    Some([overflow_of(site, node)?].into_iter().chain(together).collect())
}

fn overflow_of<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Hazard<'a>> {
    let typed = [node].into_iter().chain(children(node)).find(|it| site.type_of(*it).is_some());
    let number = site.type_of(typed.filter(|it| site.is_signed(*it))?)?.number()?;
    let (name, prefix) = match number.bytes {
        ..=4 => ("int", "INT"),
        _ if number.name.contains("long long") => ("long long", "LLONG"),
        _ => ("long", "LONG"),
    };
    let (most, least) = (format!("{prefix}_MAX"), format!("{prefix}_MIN"));
    let hazard = match (operation(node), node.child_by_field_name("operator").map(|it| it.kind())) {
        (Some((left, sign, right)), _) => {
            let is_narrow = |it: Node<'_>| {
                it.kind() == "char_literal"
                    || site.type_of(it).and_then(Type::number).is_some_and(|it| it.bytes == 1)
            };
            if is_narrow(left) && is_narrow(right) {
                return None;
            }
            let (mut a, mut b) = (site.operand(left)?, site.operand(right)?);
            let is_positive = |code: &str| integer_literal(code).is_some_and(|it| it > 0);
            if is_positive(&a) && matches!(sign, "+" | "*") {
                (a, b) = (b, a);
            }
            match (sign, is_positive(&b)) {
                ("+", true) => Hazard::when(node, &a, ">", &format!("{most} - {b}")),
                ("-", true) => Hazard::when(node, &a, "<", &format!("{least} + {b}")),
                ("*", true) => Hazard::when(node, &a, ">", &format!("{most} / {b}")).or(Hazard::when(
                    node,
                    &a,
                    "<",
                    &format!("{least} / {b}"),
                )),
                ("+", false) => {
                    Hazard::of(node, format!("{b} > 0 ? {a} > {most} - {b} : {a} < {least} - {b}"))
                }
                ("-", false) => {
                    Hazard::of(node, format!("{b} < 0 ? {a} > {most} + {b} : {a} < {least} + {b}"))
                }
                ("*", false) => {
                    return Some(Hazard::of(
                        node,
                        format!("__builtin_mul_overflow({a}, {b}, &({name}){{0}})"),
                    ));
                }
                ("/" | "%", false) => Hazard::of(node, format!("{a} == {least} && {b} == -1")),
                _ => return None,
            }
        }
        (None, Some(sign @ ("-" | "--" | "++"))) => {
            let value = site
                .value(node.child_by_field_name("argument")?)
                .filter(|it| integer_literal(it).is_none())?;
            Hazard::when(node, &value, "==", if sign == "++" { &most } else { &least })
        }
        _ => return None,
    };
    Some(Hazard { header: Some("limits.h"), ..hazard })
}

/// A call of one of the file's functions, which opens with an assertion on its parameters.
fn precondition<'a>(site: &Site<'a>, node: Node<'a>) -> Option<Vec<Hazard<'a>>> {
    let (name, arguments) = site.call(node)?;
    let head =
        |it: &Node<'a>| it.child_by_field_name("declarator").filter(|_| it.kind() == "function_definition");
    let callee = descendants(site.root)
        .find(|it| head(it).and_then(declared_name).is_some_and(|it| site.code(it) == name))?;
    let parameters = descendants(head(&callee)?).filter(|it| it.kind() == "parameter_declaration");
    let parameters =
        parameters.filter_map(|it| Some(site.code(declared_name(it.child_by_field_name("declarator")?)?)));
    let values: Vec<_> = parameters.zip(arguments.iter().map(|it| site.operand(*it))).collect();
    let at_call =
        |code: &str| renamed(code, |word| values.iter().find(|(name, _)| *name == word)?.1.as_deref());
    let asserted = |statement: Node<'a>| {
        let (name, arguments) = site.call(*children(statement).first()?)?;
        arguments.first().copied().filter(|_| name.to_lowercase().contains("assert"))
    };
    let broken = |condition: Node<'a>| match comparison(condition) {
        Some((left, sign, right)) => {
            Hazard::when(node, &at_call(site.code(left)), opposite(sign), &at_call(site.code(right)))
        }
        None => Hazard::of(node, format!("!({})", at_call(site.code(condition)))),
    };
    Some(children(callee.child_by_field_name("body")?).into_iter().map_while(asserted).map(broken).collect())
}
