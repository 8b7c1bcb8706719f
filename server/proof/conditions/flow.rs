//! Follows the address of an object to see whether anything can write it.
//! CBMC lets code write a literal, and starts every static variable at its initial value.

use std::collections::HashSet;

use super::Obstacle;
use super::library::{Behaviour, behaviour};
use super::names::{Declared, Names, Role};
use super::order::exposed_variables;
use super::tree::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    OnlyRead,
    Written(Id),
    /// Its address goes where it is not followed, such as into a struct.
    Escapes(Id),
}

/// What an expression is to the object that is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    Storage,
    Address,
}

/// No write can hit a string literal or a `const` object.
pub fn check_read_only(names: &Names<'_>) -> Result<(), Obstacle> {
    let tree = &names.tree;
    let blind_write = names.reachable().find(|&id| writes_through_pointer(names, id));
    for id in names.reachable() {
        let is_read_only = match tree[id].kind {
            "string_literal" => tree[tree[id].parent].kind != "concatenated_string",
            "concatenated_string" => true,
            "compound_literal_expression" => {
                tree.child(id, "type").is_some_and(|it| tree[it].text.contains("const"))
            }
            "identifier" if matches!(tree[id].text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                true
            }
            "identifier" => {
                names.is_use(id)
                    && names.resolve(id).iter().any(|one| one.role != Role::Function && names.is_const(one))
            }
            _ => false,
        };
        let write = match is_read_only.then(|| fate(names, vec![(id, Form::Storage)])) {
            Some(Fate::Written(write)) => Some(write),
            Some(Fate::Escapes(_)) => blind_write,
            _ => None,
        };
        if let Some(write) = write {
            let what = format!("a write may hit the read-only data of line {}", tree.locate(id).line);
            return Err(Obstacle::unseen(what, &tree.locate(write)));
        }
    }
    Ok(())
}

/// Every static variable that the unit uses has the same value at each call.
pub fn check_no_state(names: &Names<'_>) -> Result<(), Obstacle> {
    let tree = &names.tree;
    for id in names.reachable() {
        let is_static =
            |one: &&Declared| one.role == Role::Static && !tree[one.name].text.starts_with("__disprove_");
        let Some(variable) = names.declared_at(id).filter(is_static) else { continue };
        let declaration = variable.declaration;
        let is_used = || names.uses(variable).any(|usage| names.reached.contains(&tree[usage].item));
        if matches!(tree[id].text, "stdout" | "stderr") || !is_used() {
            continue;
        }
        let holds = |sign: &dyn Fn(Id) -> bool| tree.within(declaration).any(sign);
        let is_private = tree.has_child(declaration, "static");
        let is_kept = || {
            fate(names, names.uses(variable).map(|usage| (usage, Form::Storage)).collect()) == Fate::OnlyRead
        };
        let can_change =
            holds(&|id| tree[id].text == "volatile" || tree[id].kind == "compound_literal_expression")
                || !(names.is_const(variable) || (is_private && is_kept()));
        if can_change {
            return Err(Obstacle::narrowed(
                format!("`{}` can change between calls", tree[id].text),
                &tree.locate(id),
            ));
        }
    }
    Ok(())
}

/// No pointer to a parameter outlives its call. CBMC ends the life of a local, but not of a parameter.
pub fn check_parameters_stay(names: &Names<'_>) -> Result<(), Obstacle> {
    let tree = &names.tree;
    let parameters = exposed_variables(names).filter_map(|name| names.declared_at(name));
    for parameter in parameters.filter(|one| one.role == Role::Parameter) {
        let mut pending: Vec<_> = names.uses(parameter).map(|usage| (usage, Form::Storage)).collect();
        let mut seen = HashSet::new();
        while let Some((id, form)) = pending.pop() {
            if !seen.insert((id, form)) {
                continue;
            }
            if form == Form::Storage {
                follow_storage(names, id, &mut pending);
            } else if matches!(follow_address(names, id, &mut pending), Fate::Escapes(_))
                || names.variable(id).is_some_and(|one| one.role == Role::Static)
            {
                let what = format!("the address of `{}` may outlive its call", tree[parameter.name].text);
                return Err(Obstacle::unseen(what, &tree.locate(id)));
            }
        }
    }
    Ok(())
}

fn writes_through_pointer(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    let target = match tree[id].kind {
        "assignment_expression" => tree.child(id, "left"),
        "update_expression" => tree.child(id, "argument"),
        "call_expression" if names.callee(id).and_then(behaviour) == Some(Behaviour::Writes) => return true,
        _ => None,
    };
    // A harness fills only the blocks that it made.
    let in_harness = || {
        tree.child(tree[id].item, "declarator")
            .is_some_and(|it| tree[it].text.starts_with("__disprove_unit_"))
    };
    target.is_some_and(|target| names.root(target).is_none()) && !in_harness()
}

fn fate(names: &Names<'_>, mut pending: Vec<(Id, Form)>) -> Fate {
    let mut seen = HashSet::new();
    let mut worst = Fate::OnlyRead;
    while let Some((id, form)) = pending.pop() {
        if !seen.insert((id, form)) {
            continue;
        }
        if is_misread(names, id) {
            worst = Fate::Escapes(id);
        }
        let step = if form == Form::Storage { follow_storage } else { follow_address };
        match step(names, id, &mut pending) {
            Fate::OnlyRead => {}
            written @ Fate::Written(_) => return written,
            escapes => worst = escapes,
        }
    }
    worst
}

/// Outside the unit's reach, the syntax around a use may be unreadable, or may select it as an lvalue.
fn is_misread(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    let hides = |part: Id| {
        tree[part].is_broken
            || tree[part].kind == "generic_expression"
            || tree[part].text == "__builtin_choose_expr"
    };
    !names.reached.contains(&tree[id].item) && tree.within(tree[id].item).any(hides)
}

fn follow_storage(names: &Names<'_>, id: Id, next: &mut Vec<(Id, Form)>) -> Fate {
    let tree = &names.tree;
    let (user, _) = tree.user(id);
    match (tree[user].kind, tree[user].operator) {
        _ if tree.is_assigned(id) => return Fate::Written(user),
        // Misread code and assembly can do anything with it.
        _ if tree[id].kind == "type_identifier" || tree[user].is_broken => return Fate::Escapes(id),
        (kind, _) if kind.starts_with("gnu_asm") => return Fate::Written(user),
        ("pointer_expression", "&") | ("binary_expression", "&") if is_address_of(names, user) => {
            next.push((user, Form::Address))
        }
        ("field_expression", ".") => next.push((user, Form::Storage)),
        _ if names.type_of(id).may_be_array() => next.push((id, Form::Address)),
        _ => {}
    }
    Fate::OnlyRead
}

/// The parser can take `(pointer_type) &x` for a bitwise and.
pub fn is_address_of(names: &Names<'_>, id: Id) -> bool {
    let tree = &names.tree;
    let follows_type = |left: Id| tree.within(left).last().is_some_and(|last| names.is_type(last));
    tree[id].operator == "&" && tree.child(id, "left").is_none_or(follows_type)
}

fn follow_address(names: &Names<'_>, id: Id, next: &mut Vec<(Id, Form)>) -> Fate {
    let tree = &names.tree;
    let (user, role) = tree.user(id);
    match (tree[user].kind, tree[user].operator, role) {
        ("subscript_expression", ..) | ("pointer_expression", "*", _) | ("field_expression", "->", _) => {
            next.push((user, Form::Storage));
        }
        ("binary_expression", "+" | "-", _)
        | ("assignment_expression", _, "left")
        | ("cast_expression" | "update_expression" | "conditional_expression" | "comma_expression", ..) => {
            next.push((user, Form::Address));
        }
        ("binary_expression", "==" | "!=" | "<" | "<=" | ">" | ">=" | "&&" | "||", _)
        | ("unary_expression", "!", _)
        | ("sizeof_expression" | "if_statement" | "while_statement" | "do_statement" | "for_statement", ..) =>
            {}
        // The last statement of `({ ... })` is its value.
        ("expression_statement", ..)
            if tree[tree[tree[user].parent].parent].kind != "parenthesized_expression" => {}
        ("assignment_expression", ..) => {
            next.push((user, Form::Address));
            return hold(
                names,
                tree.child(user, "left").and_then(|left| names.variable(tree.inner(left))),
                id,
                next,
            );
        }
        ("init_declarator", ..) => {
            let variable = tree.within(user).find_map(|name| names.declared_at(name));
            if !variable.is_some_and(|variable| names.declared_type(variable).is_array()) {
                return hold(names, variable, id, next);
            }
        }
        ("argument_list", ..) => return pass(names, tree[user].parent, tree.outer(id), next),
        _ => return Fate::Escapes(id),
    }
    Fate::OnlyRead
}

/// From here on, each use of the variable may be the address.
fn hold(names: &Names<'_>, variable: Option<&Declared>, address: Id, next: &mut Vec<(Id, Form)>) -> Fate {
    let is_private =
        |one: &&Declared| one.role != Role::Static || names.tree.has_child(one.declaration, "static");
    let Some(variable) = variable.filter(is_private) else { return Fate::Escapes(address) };
    next.extend(names.uses(variable).map(|usage| (usage, Form::Address)));
    Fate::OnlyRead
}

fn pass(names: &Names<'_>, call: Id, argument: Id, next: &mut Vec<(Id, Form)>) -> Fate {
    let position = names.arguments(call).iter().position(|&id| id == argument).unwrap_or_default();
    let Some(callee) = names.callee(call) else { return Fate::Escapes(argument) };
    if let Some(definitions) = names.functions.get(callee) {
        let fates: Vec<_> = definitions
            .iter()
            .map(|&one| hold(names, names.parameter(one, position), argument, next))
            .collect();
        return fates.into_iter().find(|&fate| fate != Fate::OnlyRead).unwrap_or(Fate::OnlyRead);
    }
    match behaviour(callee) {
        Some(Behaviour::Writes | Behaviour::Frees) if position == 0 => return Fate::Written(call),
        Some(Behaviour::Finds | Behaviour::Pure) => next.push((call, Form::Address)),
        // Outside the unit's reach, a format may hold `%n`.
        Some(_) if callee.ends_with("printf") && !names.reached.contains(&names.tree[call].item) => {
            return Fate::Escapes(argument);
        }
        Some(_) => {}
        None => return Fate::Escapes(argument),
    }
    Fate::OnlyRead
}
