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
            "assignment_expression" => through_a_copy(names, id),
            _ if is_task => None,
            "subscript_expression" if names.root(id).is_none() => checked_index(names, id),
            _ => checked_address(names, id),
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

/// CBMC stores a compound literal field by field, so that `p = (struct pair){p.b, p.a}` would read a new value.
fn through_a_copy(names: &Names<'_>, assignment: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let (left, right) = (tree.child(assignment, "left")?, tree.child(assignment, "right")?);
    let target = names.type_of(left);
    let holds_literal = || tree.within(right).any(|id| tree[id].kind == "compound_literal_expression");
    (!target.is_number() && target.layers.is_empty() && holds_literal()).then(|| {
        let before = format!("({{ __typeof__({}) __disprove_whole = ", on_one_line(names, left));
        around(names, right, before, "; __disprove_whole; })".to_owned())
    })
}

/// The checkers test an index or a pointer only where memory is touched, so they pass `&a[9]`, and `&p->field`
/// for a null `p`.
pub fn checked_address(names: &Names<'_>, access: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let is_member = match tree[access].kind {
        "field_expression" => true,
        "subscript_expression" => false,
        _ => return None,
    };
    let inward = |&part: &Id| {
        let user = tree.user(part).0;
        (names.container(user) == Some(tree.outer(part))).then_some(user)
    };
    let last = std::iter::successors(Some(access), inward).last()?;
    if !is_address_of(names, tree.user(last).0) && !names.type_of(last).may_be_array() {
        return None;
    }
    if is_member { checked_base(names, access) } else { checked_index(names, access) }
}

/// Behind a pointer, CBMC checks an index only against the whole object, and not against its row or field.
fn checked_index(names: &Names<'_>, access: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let array = tree.inner(names.container(access)?);
    let is_flexible = |name: Id| {
        let size = declarators(tree, name).next().map(|array| tree.child(array, "size"));
        size.is_some_and(|size| {
            size.is_none_or(|size| matches!(integer_literal(tree[size].text), Some(0 | 1)))
        })
    };
    let fields = tree.child(array, "field").map_or(&[][..], |field| names.named(tree[field].text));
    // `extern int table[];` has no length that the compiler could check either.
    let has_length = |one: &&Declared| {
        let mut layers = declarators(tree, one.name);
        tree[one.name].translation == tree[array].translation
            && one.name < array
            && (layers.next().is_none_or(|first| {
                tree[first].kind != "array_declarator" || tree.child(first, "size").is_some()
            }) || layers.any(|layer| tree[layer].kind == "init_declarator"))
    };
    let is_incomplete = tree[array].kind == "identifier" && !names.resolve(array).iter().any(has_length);
    if is_incomplete || fields.iter().any(|one| one.role == Role::Field && is_flexible(one.name)) {
        return None;
    }
    let (text, may_be_end) = (on_one_line(names, array), u8::from(is_address_of(names, tree.user(access).0)));
    let index = tree.child(access, "index").filter(|_| holds_variable(names, access))?;
    let after = format!("), sizeof({text}) / sizeof(({text})[0]) + {may_be_end})");
    Some(around(names, index, "__disprove_index((".to_owned(), after))
}

fn checked_base(names: &Names<'_>, member: Id) -> Option<Vec<Edit>> {
    let tree = &names.tree;
    let whole = tree.child(member, "argument")?;
    let pointer = match (tree[member].operator, tree[tree.inner(whole)].kind) {
        ("->", _) => whole,
        (_, "pointer_expression" | "subscript_expression") => tree.child(tree.inner(whole), "argument")?,
        _ => return None,
    };
    // Without a variable, it is the old way to write `offsetof`.
    (!names.type_of(pointer).is_array() && holds_variable(names, pointer)).then(|| {
        let before = format!("((__typeof__(&*({})))__disprove_not_null(", on_one_line(names, pointer));
        around(names, pointer, before, "))".to_owned())
    })
}

fn holds_variable(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    tree.within(id).any(|part| tree[part].kind == "call_expression" || names.variable(part).is_some())
}

/// An array or struct of a linked file whose address is taken. [`checked_size`] cannot measure it.
pub fn exposed_in_linked_file(names: &Names<'_>) -> Option<Id> {
    let tree = &names.tree;
    let is_linked = |one: &&Declared| {
        one.scope.is_none()
            && one.role == Role::Static
            && tree[one.name].translation > 0
            && !tree.has_child(one.declaration, "extern")
            && may_be_large(names, one)
    };
    exposed_variables(names)
        .find_map(|name| names.named(tree[name].text).iter().find(is_linked))
        .map(|one| one.name)
}

fn may_be_large(names: &Names<'_>, variable: &Declared) -> bool {
    let of_type = names.declared_type(variable);
    of_type.is_array() || (of_type.layers.is_empty() && !of_type.is_number())
}

/// A 32-bit pointer of CBMC's cannot span a large variable. Returns the edit and a part beside it.
fn checked_size(names: &Names<'_>, name: Id, harness: &str) -> Option<(Id, Edit)> {
    let (tree, variable) = (&names.tree, names.declared_at(name)?);
    if !may_be_large(names, variable) {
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
