//! Checks that CBMC leaves out, as edits to its copy of the text. `model.c` defines what they call.

use super::flow::is_address_of;
use super::names::{Declared, Names, Role, declarators};
use super::order::exposed_variables;
use super::tree::Id;
use crate::source::syntax::{Edit, integer_literal};

/// The edits for each translation. `harness` names the function that runs first.
pub fn guards(names: &Names<'_>, harness: &str, is_task: bool, is_32_bit: bool) -> Vec<Vec<Edit>> {
    let tree = &names.tree;
    let mut edits = vec![Vec::new(); tree.translations.len()];
    for id in names.reachable() {
        let found = match tree[id].kind {
            "call_expression" => checked_copy(names, id),
            "subscript_expression" if !is_task => checked_index(names, id),
            "field_expression" if !is_task => checked_base(names, id),
            _ => None,
        };
        edits[tree[id].translation].extend(found.filter(|_| is_run(names, id)).into_iter().flatten());
    }
    if is_32_bit {
        for (at, edit) in exposed_variables(names).filter_map(|name| checked_size(names, name, harness)) {
            // It starts a statement, so it goes before the other edits at its place.
            edits[tree[at].translation].insert(0, edit);
        }
    }
    edits
}

/// Whether it is evaluated when the program runs, so that a call may stand in it.
fn is_run(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    let is_constant = |above: Id| {
        matches!(tree[above].kind, "sizeof_expression" | "offsetof_expression" | "enumerator")
            || (tree[above].kind == "declaration" && tree.has_child(above, "static"))
    };
    tree[tree[id].item].kind == "function_definition" && !tree.ancestors(id).any(is_constant)
}

fn on_one_line(names: &Names<'_>, id: Id) -> String {
    names.tree[id].text.replace('\n', " ")
}

fn around(names: &Names<'_>, id: Id, before: String, after: String) -> Vec<Edit> {
    let bytes = names.tree.bytes(id);
    vec![Edit::insert(bytes.start, before), Edit::insert(bytes.end, after)]
}

/// With a size that is not constant, CBMC can leave the wrong bytes in an array of wider elements.
fn checked_copy(names: &Names<'_>, call: Id) -> Option<Vec<Edit>> {
    let name = names.callee(call).filter(|name| matches!(*name, "memcpy" | "memmove" | "memset"))?;
    let size = on_one_line(names, *names.arguments(call).get(2)?);
    let before = format!("__builtin_choose_expr(__builtin_constant_p({size}), ");
    let callee = names.tree.child(call, "function").filter(|_| !names.functions.contains_key(name))?;
    Some(around(names, callee, before, format!(", __disprove_{name})")))
}

/// Behind a pointer, CBMC checks an index only against the whole object, and not against its row or field.
fn checked_index(names: &Names<'_>, access: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let array = tree.inner(names.container(access).filter(|_| names.root(access).is_none())?);
    let is_flexible = |name: Id| {
        let size = declarators(tree, name).next().map(|array| tree.child(array, "size"));
        size.is_some_and(|size| {
            size.is_none_or(|size| matches!(integer_literal(tree[size].text), Some(0 | 1)))
        })
    };
    let fields = tree.child(array, "field").map_or(&[][..], |field| names.named(tree[field].text));
    if fields.iter().any(|one| one.role == Role::Field && is_flexible(one.name)) {
        return None;
    }
    let (text, may_be_end) = (on_one_line(names, array), u8::from(is_address_of(names, tree.user(access).0)));
    let index = tree.child(access, "index").filter(|_| holds_variable(names, access))?;
    let after = format!("), sizeof({text}) / sizeof(({text})[0]) + {may_be_end})");
    Some(around(names, index, "__disprove_index((".to_owned(), after))
}

/// CBMC checks a pointer only where memory is touched, so it passes `&p->field` for a null `p`.
fn checked_base(names: &Names<'_>, member: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let whole = tree.child(member, "argument")?;
    let pointer = match (tree[member].operator, tree[tree.inner(whole)].kind) {
        ("->", _) => whole,
        (_, "pointer_expression" | "subscript_expression") => tree.child(tree.inner(whole), "argument")?,
        _ => return None,
    };
    let inward = |&part: &Id| {
        let user = tree.user(part).0;
        (names.container(user) == Some(tree.outer(part))).then_some(user)
    };
    let last = std::iter::successors(Some(member), inward).last()?;
    let is_only_located = is_address_of(names, tree.user(last).0) || names.type_of(last).may_be_array();
    // Without a variable, it is the old way to write `offsetof`.
    (is_only_located && !names.type_of(pointer).is_array() && holds_variable(names, pointer)).then(|| {
        let before = format!("((__typeof__(&*({})))__disprove_not_null(", on_one_line(names, pointer));
        around(names, pointer, before, "))".to_owned())
    })
}

fn holds_variable(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    tree.within(id).any(|part| tree[part].kind == "call_expression" || names.variable(part).is_some())
}

/// A 32-bit pointer of CBMC's cannot span a large variable. Returns the edit and a part beside it.
fn checked_size(names: &Names<'_>, name: Id, harness: &str) -> Option<(Id, Edit)> {
    let (tree, variable) = (&names.tree, names.declared_at(name)?);
    let of_type = names.declared_type(variable);
    if of_type.is_number() || (!of_type.layers.is_empty() && !of_type.is_array()) {
        return None;
    }
    let (text, declaration) =
        (format!(" __disprove_addressable(sizeof {});", tree[name].text), variable.declaration);
    if variable.scope.is_some() {
        let is_statement =
            matches!(tree[tree[declaration].parent].kind, "compound_statement" | "case_statement");
        return is_statement.then(|| (name, Edit::insert(tree.bytes(declaration).end, text)));
    }
    let body = tree.child(*names.functions.get(harness)?.first()?, "body")?;
    let is_defined_here = |one: &Declared| {
        one.scope.is_none()
            && one.role == Role::Static
            && tree[one.name].translation == tree[body].translation
            && !tree.has_child(one.declaration, "extern")
    };
    let is_complete = names.named(tree[name].text).iter().any(is_defined_here);
    is_complete.then(|| (body, Edit::insert(tree.bytes(body).start + 1, text)))
}
