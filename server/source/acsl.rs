//! Reads one ACSL predicate: as a C expression, and as what it says of the shape of a pointer.

use tree_sitter::Node;

use super::amount::Amount;
use super::c_text::{split_outside_brackets, without_parentheses};
use super::comments::words;
use super::syntax::{self, Edit, apply_edits, descendants};

/// What `\result` becomes.
pub const RESULT: &str = "__disprove_result";
const FORALL: &str = "\\forall";
/// Of quantifiers, and of implications in parentheses.
const DEEPEST: usize = 8;
const COMPARISONS: [&str; 8] = ["<<", ">>", "->", "<=", ">=", "==", "<", ">"];

/// What a clause says of one pointer. Its terms are C expressions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    pub says: Says,
    pub pointer: String,
    pub terms: Vec<String>,
    /// The pointer and the terms, once they are tied to a definition's parameters.
    pub position: usize,
    pub amounts: Vec<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Says {
    NotNull,
    /// The term is their number.
    Elements {
        writable: bool,
    },
    String {
        writable: bool,
    },
    Separated,
    /// The terms are the first index, the one after the last, and the bound on the elements between.
    AtLeast,
    AtMost,
}

impl Fact {
    pub fn new(says: Says, pointer: &str, terms: &[&str]) -> Self {
        let terms = terms.iter().map(|&term| term.to_owned()).collect();
        Self { says, pointer: pointer.to_owned(), terms, position: 0, amounts: Vec::new() }
    }

    /// Whether the harness alone makes it true, since no C can test it.
    pub fn is_shape(&self) -> bool {
        matches!(self.says, Says::Elements { .. } | Says::String { .. } | Says::Separated)
    }
}

/// The parts of a `requires` that stand or fall by themselves. Plain C stays whole.
pub fn parts(written: &str) -> Vec<&str> {
    let inside = without_parentheses(written);
    let is_conjunction = split(inside, &["==>", "||", "?"]).len() == 1 && conjuncts(inside).len() > 1;
    match is_conjunction && is_about_memory(written) {
        true => conjuncts(inside).into_iter().flat_map(parts).collect(),
        false => vec![written],
    }
}

pub fn is_about_memory(written: &str) -> bool {
    ["\\valid", "\\separated", FORALL, "valid_read_string", "valid_string"]
        .iter()
        .any(|it| written.contains(it))
}

/// One part of a `requires`: what C can test of it, and its facts.
pub fn requirement(written: &str) -> Option<(String, Vec<Fact>)> {
    let written = without_parentheses(written);
    let call = written.split_once('(').map(|(name, _)| (name.trim(), &written[name.len()..]));
    let call = call.filter(|(_, list)| without_parentheses(list).len() < list.len());
    let (name, list) = call.map_or(("", ""), |(name, list)| (name, without_parentheses(list)));
    match name {
        "\\valid" | "\\valid_read" => {
            let (pointer, count) = cells(list)?;
            let says = Says::Elements { writable: name == "\\valid" };
            Some(("1".into(), vec![Fact::new(says, pointer, &[&count])]))
        }
        "valid_string" | "valid_read_string" if is_name(list) => {
            Some(("1".into(), vec![Fact::new(Says::String { writable: name == "valid_string" }, list, &[])]))
        }
        "\\separated" => {
            let fact = |(_, operand)| Some(Fact::new(Says::Separated, cells(operand)?.0, &[]));
            Some(("1".into(), split(list, &[","]).into_iter().map(fact).collect::<Option<_>>()?))
        }
        _ => Some((as_c(written)?, element_bounds(written).unwrap_or_default())),
    }
}

/// The pointer and the count of `p`, `p + (0 .. last)` or `&p[0 .. last]`.
fn cells(set: &str) -> Option<(&str, String)> {
    let set = without_parentheses(set);
    if is_name(set) {
        return Some((set, "1".into()));
    }
    let (pointer, range) = match split(set, &["+"])[..] {
        [(_, pointer), (_, range)] => (pointer, without_parentheses(range)),
        _ => set.strip_prefix('&')?.strip_suffix(']')?.split_once('[')?,
    };
    let (first, last) = range.split_once("..")?;
    let pointer = without_parentheses(pointer);
    (is_name(pointer) && first.trim() == "0").then_some((pointer, format!("({}) + 1", plain(last.trim())?)))
}

fn is_name(text: &str) -> bool {
    words(text).next() == Some(text) && !text.starts_with(|first: char| first.is_ascii_digit())
}

/// Each operand with the sign before it. A quantifier takes all that follows it.
fn split<'a>(text: &'a str, signs: &[&'static str]) -> Vec<(&'static str, &'a str)> {
    let quantified = split_outside_brackets(text, &[FORALL]);
    let head = quantified[0].1;
    let mut operands = split_outside_brackets(head, signs);
    if let Some((_, last)) = operands.last_mut() {
        *last = &text[head.len() - last.len()..];
    }
    operands.into_iter().map(|(sign, operand)| (sign, operand.trim())).collect()
}

fn conjuncts(text: &str) -> Vec<&str> {
    split(text, &["&&"]).into_iter().map(|(_, operand)| operand).collect()
}

/// `low + 1 <= high` if it is strict, else `low <= high`.
struct Order<'a> {
    low: &'a str,
    high: &'a str,
    is_strict: bool,
}

/// What a conjunction of comparisons says, such as `0 <= i < n && x > 2`. Other conjuncts say nothing.
fn orders(text: &str) -> Vec<Order<'_>> {
    let (text, mut found) = (without_parentheses(text), Vec::new());
    if split(text, &["==>", "||", "?"]).len() > 1 {
        return found;
    }
    for conjunct in conjuncts(text).into_iter().map(without_parentheses) {
        let chain = split(conjunct, &COMPARISONS);
        let is_chain = split(conjunct, &["==>", "|", "&", "^", "?", "!=", ","]).len() == 1
            && (chain.len() == 2 || chain.iter().all(|(sign, _)| *sign != "=="));
        // A shift or an arrow is part of its operand.
        let mut operands: Vec<(&str, &str)> = Vec::new();
        let offset = |part: &str| part.as_ptr() as usize - conjunct.as_ptr() as usize;
        for (sign, operand) in chain {
            match operands.last_mut().filter(|_| COMPARISONS[..3].contains(&sign)) {
                Some((_, last)) => *last = &conjunct[offset(last)..offset(operand) + operand.len()],
                None => operands.push((sign, operand)),
            }
        }
        for pair in operands.windows(2).filter(|_| is_chain) {
            let (left, (sign, right)) = (pair[0].1, pair[1]);
            let is_strict = sign.len() == 1;
            found.extend((!sign.starts_with('>')).then_some(Order { low: left, high: right, is_strict }));
            found.extend((!sign.starts_with('<')).then_some(Order { low: right, high: left, is_strict }));
        }
    }
    found
}

/// `\forall integer i, j; guard ==> body`.
struct Quantified<'a> {
    indices: Vec<&'a str>,
    guard: &'a str,
    body: &'a str,
}

impl<'a> Quantified<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let (binders, rest) = text.strip_prefix(FORALL)?.split_once(';')?;
        let (of_type, names) = binders.trim().split_once(' ')?;
        let indices: Vec<&str> = names.split(',').map(str::trim).collect();
        let rest = without_parentheses(rest);
        let guard = split(rest, &["==>"])[0].1;
        let body = rest[guard.len()..].trim_start().strip_prefix("==>")?;
        let is_plain =
            ["integer", "int", "size_t"].contains(&of_type) && indices.iter().all(|it| is_name(it));
        (is_plain && indices.len() <= 2).then_some(Self { indices, guard, body })
    }

    /// The index's lowest or highest value, as a term and what to add to it. It may lie beyond the other index.
    fn end(&self, index: &str, is_highest: bool) -> Option<(&'a str, i32)> {
        let orders = orders(self.guard);
        let beyond = |index: &str| -> Vec<(&'a str, i32)> {
            let next = |order: &Order<'a>| match is_highest {
                true => (order.low == index).then_some((order.high, -i32::from(order.is_strict))),
                false => (order.high == index).then_some((order.low, i32::from(order.is_strict))),
            };
            orders.iter().filter_map(next).collect()
        };
        let near = beyond(index);
        let far = near.iter().filter(|(term, _)| self.indices.contains(term)).flat_map(|(it, _)| beyond(it));
        near.iter().copied().chain(far).find(|(term, _)| words(term).all(|it| !self.indices.contains(&it)))
    }

    fn as_c(&self, depth: usize) -> Option<String> {
        let (mut declarations, mut loops) = (String::new(), String::new());
        for index in &self.indices {
            let end = |is_highest| {
                let (term, step) = self.end(index, is_highest)?;
                let term = plain(without_parentheses(term))?;
                // ACSL's integers do not wrap, so `n - 1` is -1 for an unsigned `n` of 0.
                let value = format!("(long long)(0LL + {term}) + {step}");
                Some(if is_highest {
                    format!("({} ? {}LL : {value})", is_huge(&term), i64::MAX)
                } else {
                    value
                })
            };
            declarations += &format!("long long {index}; ");
            let (first, last) = (end(false)?, end(true)?);
            loops += &format!("for ({index} = {first}; __disprove_all && {index} <= {last}; {index}++) ");
        }
        let (guard, body) = (translate(self.guard, depth)?, translate(self.body, depth)?);
        Some(format!(
            "__extension__ ({{ int __disprove_all = 1; {declarations}{loops}\
             if (({guard}) && !({body})) __disprove_all = 0; __disprove_all; }})"
        ))
    }
}

/// C for whether a term, before anything is subtracted, is too large for the index. It would pass for negative.
fn is_huge(term: &str) -> String {
    let pieces = split_outside_brackets(term, &["->", "-"]).into_iter().take_while(|(sign, _)| *sign != "-");
    let minuend: String = pieces.flat_map(<[_; 2]>::from).collect();
    match minuend.trim_end().ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last)) {
        true => format!("(0LL + {minuend}) > 0 && (long long)(0LL + {minuend}) < 0"),
        false => "0".into(),
    }
}

/// The bounds that a `\forall` puts on `p[i]`.
fn element_bounds(written: &str) -> Option<Vec<Fact>> {
    let quantified = Quantified::read(written)?;
    let [index] = quantified.indices[..] else { return None };
    // With any other condition, some elements between the ends are free.
    let is_range = orders(quantified.guard).len() == 2
        && conjuncts(without_parentheses(quantified.guard)).iter().all(|it| !orders(it).is_empty());
    let ((first, after), (last, before)) = (quantified.end(index, false)?, quantified.end(index, true)?);
    let (from, to) = (format!("({first}) + {after}"), format!("({last}) + {}", before + 1));
    let mut facts = Vec::new();
    for Order { low, high, is_strict } in orders(quantified.body).into_iter().filter(|_| is_range) {
        for (says, element, bound, sign) in [(Says::AtLeast, high, low, '+'), (Says::AtMost, low, high, '-')]
        {
            if let Some((pointer, inside)) = element.strip_suffix(']').and_then(|it| it.split_once('['))
                && is_name(pointer)
                && inside.trim() == index
                && words(bound).all(|word| word != index)
                && let Some(bound) = plain(bound)
            {
                let bound = format!("({bound}) {sign} {}", u8::from(is_strict));
                facts.push(Fact::new(says, pointer, &[&from, &to, &bound]));
            }
        }
    }
    Some(facts)
}

/// `None` if it has more of ACSL than `==>`, `\forall`, chained comparisons and the words for constants.
pub fn as_c(written: &str) -> Option<String> {
    translate(written, 0)
}

fn translate(written: &str, depth: usize) -> Option<String> {
    let operand = |(_, text): (_, &str)| match Quantified::read(text) {
        _ if depth > DEEPEST => None,
        Some(quantified) => quantified.as_c(depth + 1),
        None => with_inner_predicates(text, depth + 1),
    };
    let mut parts = split(written, &["==>"]).into_iter().map(operand).collect::<Option<Vec<_>>>()?;
    let conclusion = parts.pop()?;
    let premises: String = parts.iter().map(|premise| format!("(!({premise}) || (")).collect();
    Some(premises + &conclusion + &"))".repeat(parts.len()))
}

/// A name stands in for each inner predicate while the C around it is read.
fn with_inner_predicates(text: &str, depth: usize) -> Option<String> {
    let stand_in = |number: usize| format!("__disprove_inner_{number}_");
    let head = split_outside_brackets(text, &[FORALL])[0].1;
    let (mut outer, mut inner, mut rest) = (String::new(), Vec::new(), head);
    while let [(_, before), _, ..] = split_outside_brackets(rest, &["("])[..] {
        let after = &rest[before.len() + 1..];
        let inside = split_outside_brackets(after, &[")"])[0].1;
        rest = after.get(inside.len() + 1..)?;
        if inside.contains(FORALL) || inside.contains("==>") {
            outer += &format!("{before}({})", stand_in(inner.len()));
            inner.push(translate(inside, depth)?);
        } else {
            outer += &format!("{before}({inside})");
        }
    }
    outer += rest;
    if head.len() < text.len() {
        outer += &stand_in(inner.len());
        inner.push(Quantified::read(&text[head.len()..])?.as_c(depth)?);
    }
    let put_back = |code: String, (number, part): (usize, &String)| code.replace(&stand_in(number), part);
    Some(inner.iter().enumerate().fold(plain(&outer)?, put_back))
}

/// Spells out ACSL's words, and its `a <= b < c`, which C would misread.
pub fn plain(written: &str) -> Option<String> {
    let words = [("\\result", RESULT), ("\\null", "((void *)0)"), ("\\true", "1"), ("\\false", "0")];
    let code = words.iter().fold(written.to_owned(), |code, (acsl, c)| code.replace(acsl, c));
    let (before, after) = ("int x = (", "\n);");
    let program = format!("{before}{code}{after}");
    let tree = syntax::parse(&program);
    let has_effect = |node: Node| {
        matches!(
            node.kind(),
            "assignment_expression" | "update_expression" | "compound_statement" | "comment"
        )
    };
    let whole = tree.root_node().named_descendant_for_byte_range(before.len() - 1, program.len() - 1)?;
    if whole.kind() != "parenthesized_expression"
        || tree.root_node().has_error()
        || descendants(tree.root_node()).any(has_effect)
    {
        return None;
    }
    let is_ordering = |node: &Node| {
        node.kind() == "binary_expression"
            && node
                .child_by_field_name("operator")
                .is_some_and(|sign| matches!(sign.kind(), "<" | "<=" | ">" | ">="))
    };
    let middles = descendants(tree.root_node()).filter(is_ordering).filter_map(|node| {
        node.child_by_field_name("left").filter(is_ordering)?.child_by_field_name("right")
    });
    let edits = middles
        .map(|middle| Edit::insert(middle.end_byte(), format!(" && {}", &program[middle.byte_range()])));
    let program = apply_edits(&program, edits.collect());
    Some(program[before.len()..program.len() - after.len()].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acsl_spellings_become_c() {
        assert_eq!(as_c("0 <= n < 64").unwrap(), "0 <= n && n < 64");
        assert_eq!(as_c("a ==> \\result > 0").unwrap(), "(!(a) || (__disprove_result > 0))");
        assert_eq!(as_c("c == '(' && (a ==> b)").unwrap(), "c == '(' && ((!(a) || (b)))");
        for unsupported in [
            "\\valid(p)",
            "n = 3",
            "n); exit(1",
            "a <==> b",
            "\\forall int i",
            "\\forall integer i; i < n ==> p[i]",
            "\\forall integer i; 0 <= i < n || x ==> p[i]",
            "\\forall real x; 0 <= x < 1 ==> x < y",
        ] {
            assert_eq!(as_c(unsupported), None, "{unsupported}");
        }
    }

    #[test]
    fn a_requirement_is_split_only_where_each_part_must_hold() {
        let all = "\\forall integer i; 0 <= i && i < n ==> p[i] && q[i]";
        assert_eq!(parts(&format!("n > 0 && \\valid(p) && {all}")), ["n > 0", "\\valid(p)", all]);
        for whole in ["a && b", "a && \\valid(p) || b", "a && b ==> \\valid(p)"] {
            assert_eq!(parts(whole), [whole]);
        }
    }

    #[test]
    fn ranges_and_bounds_become_facts() {
        let facts = |written| requirement(written).map(|(_, facts)| facts);
        let elements = Fact::new(Says::Elements { writable: false }, "p", &["(n-1) + 1"]);
        assert_eq!(facts("\\valid_read(p+(0..n-1))").unwrap(), std::slice::from_ref(&elements));
        assert_eq!(facts("\\valid_read(&p[0 .. n-1])").unwrap(), [elements]);
        assert_eq!(facts("\\valid(p + (1 .. n))"), None);
        assert_eq!(facts("\\valid(p) || \\valid(q)"), None);
        let bounded = facts("\\forall integer i; 0 <= i < n ==> p[i] < 1 << 4").unwrap();
        assert_eq!(bounded, [Fact::new(Says::AtMost, "p", &["(0) + 0", "(n) + 0", "(1 << 4) - 1"])]);
        assert_eq!(facts("\\forall integer i; 0 <= i < n && i % 2 ==> p[i] < 4").unwrap(), []);
    }
}
