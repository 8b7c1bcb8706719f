//! The texts that CBMC reads: the program's, and the part of `model.c` that it needs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::checker::Subject;
use super::conditions::{self, Cleared, dialect};
use crate::source::parsed::{Parsed as Translation, reachable_names};
use crate::source::syntax::{Edit, apply_edits};

pub const ENTRY: &str = "__disprove_start";

static MODEL: LazyLock<Translation> =
    LazyLock::new(|| Translation::parse(include_str!("model.c").to_owned(), Path::new("model.c")));

/// `text` stands in for the program's own. Only the unchanged text of a cleared unit can be proved,
/// so only that gets the guards.
pub fn texts(subject: &Subject<'_>, text: &str, cleared: Option<Cleared>) -> Vec<String> {
    let Subject { program, unit, .. } = subject;
    let can_be_proved = cleared.is_some() && text == program.text;
    let mut guards = if can_be_proved { conditions::guards(subject.syntax, unit) } else { Vec::new() };
    if !subject.is_task() && text == program.text {
        crate::harness::prune(program, unit, &mut guards);
    }
    let mut guards = guards.into_iter();
    let linked = program.linked.iter().map(|linked| linked.text.as_str());
    let prepare = |text| adapted(&guarded(text, guards.next().unwrap_or_default()), subject.is_task());
    let mut texts: Vec<String> = [text].into_iter().chain(linked).map(prepare).collect();
    texts.push(model_for(subject, &texts, cleared.is_some_and(|cleared| cleared.needs_witness)));
    texts
}

/// Applies the edits, and declares the functions of the model that they call.
fn guarded(text: &str, edits: Vec<Edit>) -> String {
    let is_called =
        |name: &str| name.starts_with("__disprove_") && edits.iter().any(|edit| edit.text.contains(name));
    let called = MODEL.functions.iter().filter(|function| is_called(&function.name));
    let prototypes: String = called
        .map(|function| format!("{};\n", &MODEL.code[function.range.start..function.body.start]))
        .collect();
    prototypes + &apply_edits(text, edits)
}

fn model_for(subject: &Subject<'_>, texts: &[String], needs_witness: bool) -> String {
    let program = subject.program;
    let translations = program.harnessed_translations();
    // A header's inline copy of a library function is not the library's.
    let is_defined = |name: &str| {
        translations
            .iter()
            .any(|it| it.function(name).is_some_and(|one| !one.is_static) || it.globals.contains_key(name))
    };
    let is_named = |name: &str| match name.starts_with("__disprove_") {
        true => name == ENTRY || texts.iter().any(|text| text.contains(name)),
        false => {
            translations.iter().any(|it| it.functions.iter().any(|function| function.mentions.contains(name)))
        }
    };
    let wanted = MODEL.functions.iter().map(|function| function.name.as_str()).filter(|name| is_named(name));
    let needed: BTreeSet<&str> =
        wanted.filter(|name| !is_defined(name)).flat_map(|name| reachable_names(&[&MODEL], name)).collect();
    let unneeded =
        MODEL.functions.iter().filter(|one| !needed.contains(one.name.as_str()) || is_defined(&one.name));
    let body = apply_edits(
        &MODEL.code,
        unneeded.map(|one| Edit { range: one.range.clone(), text: String::new() }).collect(),
    );
    let harness = subject.unit.harness_name();
    format!(
        "# 1 \"<disprove>\"\nenum {{ __disprove_is_task = {}, __disprove_malloc_may_fail = {} }};\n\
         enum {{ __disprove_needs_witness = {} }};\n\
         enum {{ __disprove_largest_object = {}ull }};\nvoid {harness}(void);\n{}",
        u8::from(subject.is_task()),
        u8::from(subject.malloc_may_fail()),
        u8::from(needs_witness),
        dialect(&program.target.flags).largest_object(),
        body.replace("__disprove_unit()", &format!("{harness}()")),
    )
}

/// Makes CBMC read some things as the compiler and the property do.
///
/// CBMC computes with every enum as an `int`, and the compiler as an `unsigned` unless a value is
/// negative. So each enum type becomes the integer type under it. And in a task, a failed `assert`
/// only ends the run.
fn adapted(text: &str, is_task: bool) -> String {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        let literal = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
        let gap = r"(?:\n#[^\n]*|\s)*";
        let body = format!(r#"\{{(?:{literal}|[^{{}}"'])*\}}"#);
        let specifier = format!(r"(?-u:\b)enum(?:{gap}{body}|\s{gap}[\w$]+(?:{gap}{body})?)");
        let pattern = format!(
            r"{literal}|(?-u:\b)(?:__assert_fail|nullptr)(?-u:\b)|({specifier})({gap}(?:[;:(]|__attribute))?"
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let replace = |found: &Captures| {
        let after = found.get(2).map_or("", |after| after.as_str());
        match found.get(1).map(|specifier| specifier.as_str()) {
            Some(name) if after.is_empty() || (after.ends_with('(') && !name.contains("__attribute")) => {
                // This is 0 for a signed type and -1 for an unsigned one. CBMC rejects it for a wider one.
                let is_unsigned = format!("1 / (((long long)({name})0x1FFFFFFFF >> 32) - 1)");
                format!("__typeof__(__builtin_choose_expr({is_unsigned}, 0u, 0)){after}")
            }
            None if is_task && &found[0] == "__assert_fail" => "__disprove_assert_quits".to_owned(),
            None if &found[0] == "nullptr" => "((void *)0)".to_owned(),
            _ => found[0].to_owned(),
        }
    };
    let text = TOKENS.replace_all(text, replace);
    // For clang, glibc defines these names as types. They are keywords to gcc and to CBMC.
    static FLOAT_NAMES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"typedef (?:float|double|long double|__float128) _Float[0-9]+x?;")
            .expect("the pattern is valid")
    });
    FLOAT_NAMES.replace_all(&text, "").into_owned()
}
