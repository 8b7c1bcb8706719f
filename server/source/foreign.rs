//! Takes out of preprocessed text what only another machine's compiler reads. No line moves.

use std::sync::LazyLock;

use regex::Regex;

use super::c_text::{bracketed, split_outside_brackets};
use super::line_map::LineMap;
use super::syntax::{Edit, apply_edits};
use super::translation::Translation;
use super::types::Record;

/// They say how a function is entered, which makes no difference to a call of it here.
const ENTRY_ATTRIBUTES: [&str; 10] = [
    "interrupt",
    "isr",
    "signal",
    "naked",
    "long_call",
    "short_call",
    "pcs",
    "target",
    "cmse_nonsecure_entry",
    "OS_main",
];
/// It stays, so that no proof gets past the place.
const EMPTY: &str = "__asm__(\"\")";

/// Literals are matched only to be skipped.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let literals = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    let assembly =
        r"(?<assembly>\b(?:__)?asm(?:__)?\b(?<qualifiers>(?:\s+(?:__)?(?:volatile|inline)(?:__)?)*))";
    Regex::new(&format!(r"{literals}|(?:{assembly}|\b__attribute(?:__)?)\s*(?<open>\()"))
        .expect("a valid pattern")
});

pub fn without_foreign_parts(text: &str, origin: &std::path::Path) -> String {
    let (lines, code) = LineMap::read(text, origin);
    let (mut edits, mut done) = (Vec::new(), 0);
    for found in START.captures_iter(&code) {
        let (Some(whole), Some(open)) = (found.get(0), found.name("open")) else { continue };
        let is_open = whole.start() >= done && !lines.in_system_header(whole.start());
        let Some(inside) = is_open.then(|| bracketed(&code[open.start()..])).flatten() else { continue };
        done = open.end() + inside.len() + 1;
        let new = match found.name("qualifiers") {
            Some(qualifiers) => {
                Some(assembly(inside, !qualifiers.is_empty(), code[..whole.start()].trim_end()))
            }
            None => attributes(inside),
        };
        // The line ends and the line markers stay.
        let breaks = text[whole.start()..done].split('\n').skip(1);
        let breaks = breaks.map(|line| if line.starts_with('#') { format!("\n{line}") } else { "\n".into() });
        edits.extend(new.map(|new| Edit {
            range: whole.start()..done,
            text: new.replace('\n', " ") + &breaks.collect::<String>(),
        }));
    }
    apply_edits(text, edits)
}

/// Whether the user's code has a type that no flag makes like the target's.
pub fn has_rare_types(source: &Translation) -> bool {
    let (typed, names) = (&source.typed, ["int_fast8_t", "wchar_t"]);
    let mut uses = names.iter().flat_map(|name| source.code.match_indices(name));
    // ARM aligns a struct for its unnamed bit-fields too.
    let is_aligned_by_padding = |record: &Record| {
        let widest = |is_padding| {
            let fields = record.fields.iter().filter(|field| field.is_padding() == is_padding);
            fields.filter_map(|field| Some(field.of_type.number()?.bytes)).max()
        };
        widest(true) > widest(false)
    };
    uses.any(|(at, _)| !source.lines.in_system_header(at))
        || typed.records.values().any(is_aligned_by_padding)
}

/// Each output comes from a function that is defined nowhere, so a failure that follows is only a hint.
fn assembly(inside: &str, has_qualifier: bool, before: &str) -> String {
    let parts = split_outside_brackets(inside, &[":"]);
    if parts.len() == 1 && !has_qualifier {
        let follows_name = before.ends_with(|last: char| last.is_alphanumeric() || "_]".contains(last));
        let follows_keyword =
            ["else", "do"].contains(&before.rsplit(char::is_whitespace).next().unwrap_or_default());
        // After a variable, it names a register.
        return if follows_name && !follows_keyword { String::new() } else { EMPTY.into() };
    }
    let operands = |position: usize| {
        let list = parts.get(position).map_or("", |(_, list)| list);
        split_outside_brackets(list, &[","]).into_iter().filter_map(|(_, operand)| {
            let start = operand.find('(')?;
            Some((&operand[..start], bracketed(&operand[start..])?))
        })
    };
    let outputs = operands(1).map(|(constraint, place)| {
        match constraint.rsplit(']').next().is_some_and(|it| it.contains('m')) {
            // Memory may be an array or a struct.
            true => format!("(void)&({place}), inline_assembly(); "),
            false => format!("({place}) = (__typeof__({place}))inline_assembly(); "),
        }
    });
    let inputs = operands(2).map(|(_, value)| format!("(void)({value}); "));
    format!("({{ {}{EMPTY}; }})", inputs.chain(outputs).collect::<String>())
}

/// `None` if all of them can stay.
fn attributes(inside: &str) -> Option<String> {
    let all = split_outside_brackets(bracketed(inside.trim())?, &[","]);
    let stays = |attribute: &&str| {
        !ENTRY_ATTRIBUTES.contains(&attribute.split('(').next().unwrap_or_default().trim().trim_matches('_'))
    };
    let kept: Vec<&str> = all.iter().map(|(_, attribute)| *attribute).filter(stays).collect();
    (kept.len() < all.len()).then(|| format!("__attribute__(({}))", kept.join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_replaced_on_its_own_lines() {
        for (code, expected) in [
            ("x; __asm volatile(\"a:\\n\"\n::: \"memory\");\ny;", "x; ({ __asm__(\"\"); })\n;\ny;"),
            (
                "{ asm(\"a\" : [m] \"=r\"(r) : \"r\"(f(1, 2)));",
                "{ ({ (void)(f(1, 2)); (r) = (__typeof__(r))inline_assembly(); __asm__(\"\"); });",
            ),
            ("register int r __asm(\"r0\"); else asm(\"wfi\");", "register int r ; else __asm__(\"\");"),
            ("__attribute__((used, __interrupt__(\"IRQ\"))) void f();", "__attribute__((used)) void f();"),
            ("puts(\"asm(x)\"); __attribute__ ((packed))", "puts(\"asm(x)\"); __attribute__ ((packed))"),
            ("# 1 \"a.h\" 3\nint f() __asm__(\"g\");", "# 1 \"a.h\" 3\nint f() __asm__(\"g\");"),
        ] {
            assert_eq!(without_foreign_parts(code, "code.c".as_ref()), expected);
        }
    }
}
