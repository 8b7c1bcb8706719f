//! The C that CBMC ignores, or reads otherwise than the compiler does.

use std::sync::LazyLock;

use regex::Regex;

use super::Obstacle;
use super::names::{Declared, Names, Role, declarators};
use super::tree::{Id, Tree};
use super::types::Layer;

/// These change nothing that a run computes.
const HARMLESS_ATTRIBUTES: &str = "attribute unused maybe_unused used noreturn nothrow leaf nonnull const pure malloc \
    warn_unused_result nodiscard deprecated format printf alloc_size access always_inline noinline gnu_inline \
    artificial cold hot fallthrough visibility returns_nonnull nonstring";

/// glibc spells the types of 8 to 64 bits with these, and CBMC follows.
const MODES: &str = "mode QI HI SI DI byte word pointer";

pub fn check(names: &Names<'_>, is_32_bit: bool, keeps_arrays: bool) -> Result<(), Obstacle> {
    let tree = &names.tree;
    for &item in &names.reached {
        // The library's own prototypes are full of extensions, and its functions are judged by name.
        let declares =
            |role| tree.within(item).filter_map(|id| names.declared_at(id)).any(|one| one.role == role);
        if tree[item].kind == "declaration" && declares(Role::Function) && !declares(Role::Static) {
            let is_ours =
                |id: Id| tree[id].kind == "identifier" && names.functions.contains_key(tree[id].text);
            if !tree.within(item).any(is_ours) && !declares(Role::Field) && !declares(Role::Enumerator) {
                continue;
            }
        }
        if let Some((id, what)) =
            tree.within(item).find_map(|id| Some((id, unseen(names, id, is_32_bit, keeps_arrays)?)))
        {
            return Err(Obstacle::unseen(format!("a proof cannot cover {what}"), &tree.locate(id)));
        }
    }
    Ok(())
}

pub fn uses_floats(names: &Names<'_>) -> bool {
    names.reachable().any(|id| match (names.tree[id].kind, names.tree[id].text) {
        ("primitive_type", text) => matches!(text, "float" | "double"),
        ("number_literal", text) => is_float(text),
        (_, text) => text.starts_with("__builtin_inf") || text.starts_with("__builtin_huge"),
    })
}

fn is_float(number: &str) -> bool {
    let exponent = if number.contains(['x', 'X']) { ['p', 'P'] } else { ['e', 'E'] };
    number.contains('.') || number.contains(exponent)
}

/// What takes effect although nothing names it.
pub fn anywhere(tree: &Tree<'_>) -> Result<(), Obstacle> {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        let attribute =
            r"(?:__attribute(?:__)?\s*\(|\[\[)[^;{}]*?\b_*(constructor|destructor|ifunc|alias|weakref)_*\b";
        let section = r#"section_*\s*\(\s*"\.(?:preinit|init|fini|ctors|dtors)"#;
        Regex::new(&format!(r"(?m){attribute}|{section}|^[ \t]*#[ \t]*pragma[ \t]+(.*)"))
            .expect("the pattern is valid")
    });
    const HARMLESS_PRAGMAS: [&str; 7] =
        ["once", "GCC diagnostic", "clang diagnostic", "GCC visibility", "GCC unroll", "message", "merger"];
    for translation in &tree.translations {
        for found in HIDDEN.captures_iter(&translation.text) {
            let what = match (found.get(1), found.get(2).map(|pragma| pragma.as_str().trim())) {
                (_, Some(pragma)) if HARMLESS_PRAGMAS.iter().any(|known| pragma.starts_with(known)) => {
                    continue;
                }
                (_, Some(pragma)) => format!("`#pragma {pragma}`"),
                (Some(attribute), _) => format!("the attribute `{}`", attribute.as_str()),
                _ => "code in a start-up section".to_owned(),
            };
            let place = translation.locate(found.get_match().start());
            return Err(Obstacle::unseen(format!("a proof cannot cover {what}"), &place));
        }
    }
    let is_assembly =
        |&item: &Id| matches!(tree[item].text.split(['(', ' ']).next(), Some("asm" | "__asm" | "__asm__"));
    let assembly = tree.items().find(is_assembly);
    assembly
        .map_or(Ok(()), |id| Err(Obstacle::unseen("a proof cannot cover assembly".into(), &tree.locate(id))))
}

fn unseen(names: &Names<'_>, id: Id, is_32_bit: bool, keeps_arrays: bool) -> Option<String> {
    let (tree, part) = (&names.tree, &names.tree[id]);
    let what = match part.kind {
        "gnu_asm_expression" => "inline assembly",
        _ if part.is_broken => {
            let start: String = part.text.lines().next().unwrap_or_default().chars().take(60).collect();
            return Some(format!("the syntax around `{start}`"));
        }
        "attribute_specifier" | "attribute_declaration" => {
            let is_name = |&word: &Id| tree[word].kind == "identifier";
            let mut words = tree.within(id).filter(is_name).map(|word| tree[word].text.trim_matches('_'));
            let known = || [HARMLESS_ATTRIBUTES, MODES].into_iter().flat_map(str::split_whitespace);
            let odd = words.find(|word| !known().any(|known| known == *word));
            return odd.map(|word| format!("the attribute `{word}`"));
        }
        "bitfield_clause" => "a bit-field, which CBMC lays out otherwise than the compiler",
        "alignas_qualifier" | "alignof_expression" => "alignment",
        "subscript_range_designator" => "a range in an initialiser",
        "generic_expression" => "`_Generic`",
        "function_definition" if part.item != id => "a nested function",
        "function_definition"
            if !(id..part.end)
                .any(|name| names.declared_at(name).is_some_and(|one| one.declaration == id)) =>
        {
            "this syntax"
        }
        "enum_specifier" if tree.child(id, "underlying_type").is_some() => "an enum with a given type",
        "sized_type_specifier" if part.text.contains("long") && part.text.contains("double") => {
            "`long double`"
        }
        "number_literal"
            if is_float(part.text)
                && !part.text.ends_with(|c: char| c.is_ascii_digit() || ".fF".contains(c)) =>
        {
            "`long double`"
        }
        "string_literal" | "char_literal" if !part.text.starts_with(['"', '\'']) => "a wide character",
        "string_literal" | "char_literal" if has_odd_escape(part.text) => "an escape that CBMC misreads",
        "sizeof_expression" if measures_unconverted(names, id) => {
            "the size of a `?:` or of a comma expression"
        }
        "char_literal" if tree.children(id).count() > 1 || !part.text.is_ascii() => {
            "a constant of several characters"
        }
        "identifier" | "type_identifier" if is_odd_type(part.text) => {
            return Some(format!("`{}`", part.text));
        }
        // The parser can take `(n) - 1` for a cast, which would hide a use of `n`.
        "type_identifier" if part.field == "type" && is_value(names, id) && !is_measured(names, id) => {
            return Some(format!("`{}` where it could be read as a type", part.text));
        }
        "cast_expression" | "call_expression" if exposes_address(names, id) => {
            "an address that is used as a number"
        }
        "field_declaration_list" if is_32_bit && may_be_padded(names, id) => {
            "a 64-bit field, which CBMC aligns otherwise than a 32-bit compiler"
        }
        _ if keeps_arrays && names.declared_at(id).is_some_and(|one| has_variable_rows(names, one)) => {
            "a variable-length array of several dimensions"
        }
        _ => return None,
    };
    Some(what.to_owned())
}

/// CBMC knows no `\e`, and takes every digit that follows into an octal escape.
fn has_odd_escape(literal: &str) -> bool {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:([0-7]{1,3})([0-9])?|(.))").expect("the pattern is valid"));
    let known = if literal.starts_with('"') { r#"abfnrtvx\'"?uU"# } else { r#"abfnrtvx\'"?"# };
    ESCAPE.captures_iter(literal).any(|escape| {
        escape.get(2).is_some() || escape.get(3).is_some_and(|letter| !known.contains(letter.as_str()))
    })
}

/// CBMC neither promotes the result of these, nor turns an array into a pointer.
fn measures_unconverted(names: &Names<'_>, size: Id) -> bool {
    let tree = &names.tree;
    let Some(value) = tree.child(size, "value").map(|value| tree.inner(value)) else { return false };
    let is_literal = |arm| tree.child(value, arm).is_some_and(|id| tree[id].kind == "number_literal");
    match tree[value].kind {
        // glibc's `assert` has `sizeof ((condition) ? 1 : 0)`.
        "conditional_expression" => !is_literal("consequence") || !is_literal("alternative"),
        kind => matches!(kind, "comma_expression" | "compound_statement"),
    }
}

fn is_odd_type(name: &str) -> bool {
    [
        "_Complex",
        "__complex",
        "_Float",
        "__float",
        "_Decimal",
        "__fp16",
        "__bf16",
        "__builtin_va_",
        "__auto_type",
    ]
    .iter()
    .any(|start| name.starts_with(start))
}

fn is_value(names: &Names<'_>, id: Id) -> bool {
    names.resolve(id).iter().any(|one| !matches!(one.role, Role::Type | Role::Enumerator))
}

fn is_measured(names: &Names<'_>, id: Id) -> bool {
    let user = names.tree[names.tree[id].parent].parent;
    matches!(names.tree[user].kind, "sizeof_expression" | "macro_type_specifier")
}

/// CBMC gives objects addresses of its own, so only their equality and offsets carry over.
fn exposes_address(names: &Names<'_>, cast: Id) -> bool {
    let tree = &names.tree;
    let named_type = tree.child(cast, "function").filter(|&name| names.is_type(tree.inner(name)));
    let value = tree.child(cast, "value").or_else(|| named_type.and(names.arguments(cast).pop()));
    if !value.is_some_and(|value| names.type_of(cast).is_number() && names.type_of(value).may_be_address()) {
        return false;
    }
    let (user, _) = tree.user(cast);
    let is_cast_back = |id: Id| tree[id].kind == "cast_expression" && !names.type_of(id).layers.is_empty();
    let is_whole = tree
        .child(cast, "type")
        .is_some_and(|to| tree[to].text.contains("long") || tree[to].text.contains("intptr_t"));
    let is_harmless = match tree[user].operator {
        "==" | "!=" => true,
        "+" | "-" => is_cast_back(tree.user(user).0),
        _ => is_cast_back(user),
    };
    !(is_whole && is_harmless)
}

/// In a 32-bit struct the compiler aligns a 64-bit field to 4 bytes, and CBMC to 8.
fn may_be_padded(names: &Names<'_>, fields: Id) -> bool {
    let tree = &names.tree;
    let members = || tree.children(fields);
    let is_plain_wide = |field: Id| tree.child(field, "type").is_some_and(|id| is_wide(names, id, false, 20));
    let is_pointer = |id: Id| tree[id].kind == "pointer_declarator";
    let all_pointers = |field: Id| {
        let mut all = tree.children(field).filter(|&id| tree[id].field == "declarator").peekable();
        all.peek().is_some() && all.all(is_pointer)
    };
    let holds_wide = |field| {
        !all_pointers(field) && tree.child(field, "type").is_some_and(|id| is_wide(names, id, true, 20))
    };
    let is_small_union =
        || tree[tree[fields].parent].kind == "union_specifier" && !tree[fields].text.contains('[');
    members().any(holds_wide)
        && !members().all(|field| is_plain_wide(field) && !tree.children(field).any(is_pointer))
        && !is_small_union()
}

/// Whether a type specifier is a 64-bit number or, with `or_holds`, may hold one.
fn is_wide(names: &Names<'_>, id: Id, or_holds: bool, depth: u32) -> bool {
    let (tree, Some(depth)) = (&names.tree, depth.checked_sub(1)) else { return or_holds };
    let type_is_wide =
        |declaration| tree.child(declaration, "type").is_some_and(|id| is_wide(names, id, or_holds, depth));
    match tree[id].kind {
        "type_identifier" => names.resolve(id).iter().any(|one| {
            declarators(tree, one.name).all(|id| tree[id].kind != "pointer_declarator")
                && type_is_wide(one.declaration)
        }),
        "struct_specifier" | "union_specifier" if or_holds => {
            let tag = |id: Id| tree.child(id, "name").map(|name| tree[name].text);
            let definitions = names.reachable().filter(|&other| {
                other == id
                    || (tag(id).is_some() && tree[other].kind == tree[id].kind && tag(other) == tag(id))
            });
            let mut fields =
                definitions.filter_map(|one| tree.child(one, "body")).flat_map(|body| tree.children(body));
            fields.any(|field| {
                (!tree[field].text.contains('*') || tree[field].text.contains([',', '{']))
                    && type_is_wide(field)
            })
        }
        "struct_specifier" | "union_specifier" | "enum_specifier" => false,
        _ => {
            tree[id].text.matches("long").count() == 2
                || tree[id].text.ends_with("double")
                || tree[id].text.contains("64_t")
        }
    }
}

/// CBMC computes wrong offsets in these.
fn has_variable_rows(names: &Names<'_>, declared: &Declared) -> bool {
    let tree = &names.tree;
    let is_variable = |size: Id| {
        let measured =
            |id: Id| tree.ancestors(id).any(|above| above >= size && tree[above].kind == "sizeof_expression");
        tree.within(size)
            .any(|id| tree[id].kind == "call_expression" || (names.variable(id).is_some() && !measured(id)))
    };
    let layers =
        || declarators(tree, declared.name).filter(|&id| tree[id].kind != "parenthesized_declarator");
    let Some(last) =
        layers().enumerate().filter(|&(_, id)| tree.child(id, "size").is_some_and(is_variable)).last()
    else {
        return false;
    };
    last.0 > 0
        || declared.role == Role::Type
        || names.declared_type(declared).layers.get(1) == Some(&Layer::Array)
}
