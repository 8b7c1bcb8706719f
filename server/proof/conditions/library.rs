//! The functions without a body that a proof may rest on. `model.c` or CBMC models each faithfully.

use super::Obstacle;
use super::names::{Names, Role};
use super::tree::{Id, Tree};
use crate::source::c_text::unescape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// Touches no memory of the program's.
    Pure,
    /// Reads through its arguments.
    Reads,
    /// Reads through its arguments, and returns a pointer into the first.
    Finds,
    /// Writes through its first argument, and may return it.
    Writes,
    Frees,
    /// May end the run quietly.
    Stops,
    Fails,
}

const PURE: &str = "malloc calloc abs labs llabs fabs fabsf putchar fflush tolower toupper isalnum isalpha \
    isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit __builtin_expect \
    __builtin_bswap16 __builtin_bswap32 __builtin_bswap64 __builtin_popcount __builtin_popcountl \
    __builtin_popcountll __builtin_inf __builtin_inff __builtin_huge_val __builtin_huge_valf __builtin_isnan \
    __builtin_fabs __builtin_fabsf __builtin_offsetof __builtin_isinf_sign \
    __fpclassify __fpclassifyf __fpclassifyl __isnan __isnanf __isnanl";

pub fn behaviour(name: &str) -> Option<Behaviour> {
    Some(match name {
        "strlen" | "strnlen" | "strcmp" | "strncmp" | "memcmp" | "strdup" | "strndup" => Behaviour::Reads,
        "puts" | "printf" | "fprintf" => Behaviour::Reads,
        "strchr" | "strrchr" | "memchr" => Behaviour::Finds,
        "memcpy" | "memmove" | "memset" | "strcpy" | "strncpy" | "strcat" => Behaviour::Writes,
        "free" | "realloc" => Behaviour::Frees,
        "abort" | "exit" | "_exit" | "_Exit" | "__disprove_assume" | "__CPROVER_assume" => Behaviour::Stops,
        "__assert_fail" | "__disprove_fail" => Behaviour::Fails,
        _ if name.starts_with("__disprove_") || PURE.split_whitespace().any(|pure| pure == name) => {
            Behaviour::Pure
        }
        _ => return None,
    })
}

/// Every reachable name has a definition or a faithful model.
pub fn check(names: &Names<'_>, checks_memory: bool) -> Result<(), Obstacle> {
    let tree = &names.tree;
    for id in names.reachable().filter(|&id| tree[id].kind == "identifier" && names.is_use(id)) {
        let (name, meanings, (user, role)) = (tree[id].text, names.resolve(id), tree.user(id));
        let in_attribute = || tree.ancestors(id).any(|above| tree[above].kind.starts_with("attribute"));
        let is_function = match meanings.first() {
            Some(one) => one.role == Role::Function,
            None => role == "function" || name.starts_with("__CPROVER"),
        };
        let is_hidden = |&definition: &Id| {
            let home = tree[definition].translation;
            home != tree[id].translation
                && tree.translations[home].function(name).is_some_and(|it| it.is_static)
        };
        if is_function && names.functions.get(name).is_some_and(|all| all.iter().all(is_hidden)) {
            let what = format!("another file has a `static` function of its own named `{name}`");
            return Err(Obstacle::unseen(what, &tree.locate(id)));
        }
        if !is_function || names.functions.contains_key(name) || in_attribute() {
            continue;
        }
        let is_modelled = match name {
            "printf" => role == "function" && prints_harmlessly(names, &names.arguments(user), checks_memory),
            "fprintf" | "fflush" if role == "function" => match names.arguments(user).split_first() {
                Some((&stream, rest)) if matches!(tree[stream].text, "stdout" | "stderr") => {
                    name == "fflush" || prints_harmlessly(names, rest, checks_memory)
                }
                _ => false,
            },
            _ => role == "function" && behaviour(name).is_some(),
        };
        if !is_modelled {
            return Err(Obstacle::unseen(
                format!("CBMC has no faithful model of `{name}`"),
                &tree.locate(id),
            ));
        }
    }
    Ok(())
}

/// The format is a literal with an argument for each conversion. It writes nothing, and reads only literals.
fn prints_harmlessly(names: &Names<'_>, arguments: &[Id], checks_memory: bool) -> bool {
    let Some((&format, values)) = arguments.split_first() else { return false };
    let is_harmless = |format| format_is_harmless(names, format, values, checks_memory);
    // A variable may also be uninitialised, and that is a memory fault.
    let held = || literals_in_variable(names, format).filter(|_| !checks_memory);
    literal(&names.tree, format)
        .map(|one| vec![one])
        .or_else(held)
        .is_some_and(|formats| formats.into_iter().all(is_harmless))
}

/// The string literal that an expression is, under any casts.
fn literal(tree: &Tree<'_>, mut id: Id) -> Option<Id> {
    while let Some(value) =
        tree.child(tree.inner(id), "value").filter(|_| tree[tree.inner(id)].kind == "cast_expression")
    {
        id = value;
    }
    Some(tree.inner(id)).filter(|&id| matches!(tree[id].kind, "string_literal" | "concatenated_string"))
}

/// What a local can hold, if its only other uses are to take a literal.
fn literals_in_variable(names: &Names<'_>, usage: Id) -> Option<Vec<Id>> {
    let tree = &names.tree;
    let variable = names
        .variable(usage)
        .filter(|one| one.role == Role::Local && !tree[one.declaration].text.contains(['=', '[']))?;
    let assigned = |other: Id| {
        let assignment =
            Some(tree[other].parent).filter(|&it| tree[it].operator == "=" && tree[other].field == "left")?;
        literal(tree, tree.child(assignment, "right")?)
    };
    names.uses(variable).filter(|&other| other != usage).map(assigned).collect()
}

fn format_is_harmless(names: &Names<'_>, format: Id, values: &[Id], checks_memory: bool) -> bool {
    let tree = &names.tree;
    let pieces = tree.within(format).filter(|&id| tree[id].kind == "string_literal");
    let mut bytes =
        pieces.flat_map(|id| unescape(tree[id].text.get(1..tree[id].text.len() - 1).unwrap_or("%")));
    let mut values = values.iter();
    while bytes.any(|byte| byte == b'%') {
        let is_harmless = match bytes.find(|byte| !b"0123456789.-+ #hljzt".contains(byte)) {
            Some(b'%') => true,
            Some(b's') => {
                values.next().is_some_and(|&value| !checks_memory || literal(tree, value).is_some())
            }
            Some(letter) => b"diuoxXcpfFeEgGaA".contains(&letter) && values.next().is_some(),
            None => false,
        };
        if !is_harmless {
            return false;
        }
    }
    true
}
