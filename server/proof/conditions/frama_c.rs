//! The C that Frama-C drops, or reads otherwise than the compiler does.

use super::Obstacle;
use super::guards;
use super::names::Names;
use super::tree::Id;
use crate::source::syntax::integer_literal;

pub fn check(names: &Names<'_>, is_task: bool, is_32_bit: bool) -> Result<(), Obstacle> {
    let tree = &names.tree;
    let has_long = names.reachable().any(|id| is_64_bit(names, id, is_32_bit));
    let misread = |id: Id| {
        Some(match (tree[id].kind, tree[id].text.trim_matches('_')) {
            ("initializer_pair", _) => "a designated initialiser",
            ("identifier", "mode") if tree.ancestors(id).any(|it| tree[it].kind.starts_with("attribute")) => {
                "the attribute `mode`"
            }
            ("enumerator", _) if !is_plainly_int(names, id) => {
                "an enumerator whose value may not be an `int`"
            }
            ("identifier", "builtin_expect") => "`__builtin_expect`",
            ("unary_expression", _) if tree[tree.user(id).0].kind == "sizeof_expression" => "this `sizeof`",
            ("assignment_expression" | "update_expression", _) if is_read_again(names, id) => {
                "the value of this assignment"
            }
            _ if has_long && is_single_precision(names, id) => "`float` beside 64-bit integers",
            _ if is_task => return None,
            _ if is_remainder_by_variable(names, id) => "`%` by a variable, which can overflow",
            _ if guards::checked_address(names, id).is_some() => "an address that is only computed",
            _ if may_fail(names, id) && !is_used(names, id) => "an operation whose value is not used",
            _ => return None,
        })
    };
    match names.reachable().find_map(|id| Some((id, misread(id)?))) {
        Some((id, what)) => {
            Err(Obstacle::unseen(format!("Frama-C does not follow {what}"), &tree.locate(id)))
        }
        None => Ok(()),
    }
}

/// Frama-C converts such an integer to `float` through `double`, and so rounds twice.
fn is_64_bit(names: &Names<'_>, id: Id, is_32_bit: bool) -> bool {
    let (text, needed) = (names.tree[id].text, if is_32_bit { 2 } else { 1 });
    match names.tree[id].kind {
        "sized_type_specifier" => text.matches("long").count() >= needed,
        "primitive_type" => {
            text.contains("64") || (!is_32_bit && (text.contains("size") || text.contains("ptr")))
        }
        "number_literal" => {
            text.matches(['l', 'L']).count() >= needed
                || integer_literal(text).is_some_and(|it| it > i32::MAX.into())
        }
        "sizeof_expression" => !is_32_bit && !is_cast_to_void(names, names.tree.user(id).0),
        _ => false,
    }
}

/// Frama-C gives an enumerator the type of its value.
fn is_plainly_int(names: &Names<'_>, enumerator: Id) -> bool {
    let tree = &names.tree;
    tree.within(enumerator).all(|id| match (tree[id].kind, tree[id].text.trim_start_matches(['-', '+'])) {
        ("number_literal", text) => {
            !text.contains(['u', 'U', 'l', 'L'])
                && integer_literal(text).is_some_and(|it| it <= i32::MAX.into())
        }
        ("identifier", _) => names.variable(id).is_none(),
        (kind, _) => !matches!(
            kind,
            "sizeof_expression" | "offsetof_expression" | "cast_expression" | "call_expression"
        ),
    })
}

fn is_single_precision(names: &Names<'_>, id: Id) -> bool {
    let text = names.tree[id].text;
    match names.tree[id].kind {
        "primitive_type" => text == "float",
        "number_literal" => text.ends_with(['f', 'F']) && integer_literal(text).is_none(),
        _ => false,
    }
}

fn is_cast_to_void(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    tree[id].kind == "cast_expression" && tree.child(id, "type").is_some_and(|to| tree[to].text == "void")
}

/// For the value of `++a[a[0]]`, Frama-C finds the place again after the store.
fn is_read_again(names: &Names<'_>, store: Id) -> bool {
    let tree = &names.tree;
    let target = tree.child(store, "left").or_else(|| tree.child(store, "argument"));
    let is_discarded = |id: &Id| match tree.user(*id) {
        (user, role) if tree[user].kind == "for_statement" => role != "condition",
        (user, role) if tree[user].kind == "comma_expression" => role == "left",
        // The last statement of `({ ... })` gives it its value.
        (user, _) if tree[user].kind == "expression_statement" => {
            tree[tree[tree[user].parent].parent].kind != "parenthesized_expression"
        }
        _ => false,
    };
    let outward = |&id: &Id| Some(tree.user(id).0).filter(|&user| tree[user].kind == "comma_expression");
    target.is_none_or(|target| tree[tree.inner(target)].kind != "identifier")
        && !std::iter::successors(Some(store), outward).any(|id| is_discarded(&id))
}

/// Eva passes `INT_MIN % -1`.
fn is_remainder_by_variable(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    let is_positive = |id: Id| {
        integer_literal(tree[tree.inner(id)].text).is_some_and(|value| (1..=i32::MAX.into()).contains(&value))
    };
    matches!(tree[id].operator, "%" | "%=") && !tree.child(id, "right").is_some_and(is_positive)
}

fn may_fail(names: &Names<'_>, id: Id) -> bool {
    match names.tree[id].kind {
        "subscript_expression" => true,
        "cast_expression" => !is_cast_to_void(names, id),
        "binary_expression" | "unary_expression" | "pointer_expression" | "field_expression" => {
            matches!(names.tree[id].operator, "+" | "-" | "*" | "/" | "%" | "<<" | ">>" | "->")
        }
        _ => false,
    }
}

/// Whether its value is stored, passed on or tested. Frama-C drops other values with their checks.
fn is_used(names: &Names<'_>, mut id: Id) -> bool {
    let tree = &names.tree;
    let holds = |id: Id, kind: &str| tree.within(id).any(|part| tree[part].kind == kind);
    loop {
        let (user, role) = tree.user(id);
        match (tree[user].kind, role) {
            ("assignment_expression" | "update_expression" | "init_declarator" | "return_statement", _)
            | ("if_statement" | "while_statement" | "do_statement" | "for_statement", "condition")
            | ("argument_list" | "call_expression" | "array_declarator" | "abstract_array_declarator", _)
            | ("sizeof_expression" | "enumerator", _)
            | ("case_statement", "value") => return true,
            ("switch_statement", _) => return holds(user, "case_statement"),
            // An `assert` of some libraries is `condition ? (void)0 : fail()`.
            ("conditional_expression", "condition")
                if (tree[id].end..tree[user].end).any(|arm| tree[arm].kind == "call_expression") =>
            {
                return true;
            }
            ("comma_expression", "left") => return false,
            (kind, _) if user != id && (kind.ends_with("_expression") || kind == "initializer_list") => {
                id = user
            }
            _ => return false,
        }
    }
}
