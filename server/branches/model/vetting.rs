//! What C from a model may not hold. It runs in the sandbox, but the compiler that reads it does not,
//! and a directive or a line of assembly could make that read any file.

use crate::harness::program::Program;
use crate::source::comments::words;

/// With every spelling of `#`, and what could join two lines into one of these.
const SIGNS: [&str; 9] = ["#", "%:", "??", "\\\n", "[[", "/*@", "//@", "disprove:", "R\""];
const WORDS: [&str; 6] = ["asm", "__asm", "__asm__", "_Pragma", "__attribute", "__attribute__"];
/// These change what a check assumes, or what it sees.
const PREFIXES: [&str; 5] = ["__disprove", "__VERIFIER", "__CPROVER", "__asan", "__has_"];

/// What it may call that the code did not. The sandbox would hide what any other call does.
pub const HARMLESS: [&str; 21] = [
    "calloc",
    "fclose",
    "free",
    "malloc",
    "memchr",
    "memcmp",
    "memcpy",
    "memmove",
    "memset",
    "snprintf",
    "strchr",
    "strcmp",
    "strcpy",
    "strcspn",
    "strlen",
    "strncat",
    "strncmp",
    "strncpy",
    "strnlen",
    "strspn",
    "vsnprintf",
];

pub fn is_harmless(callee: &str) -> bool {
    HARMLESS.contains(&callee) || (callee.starts_with("__builtin_") && callee.ends_with("_overflow"))
}

/// Whether it starts assembly, an attribute or a pragma.
pub fn is_extension(word: &str) -> bool {
    WORDS.contains(&word)
}

fn is_forbidden(word: &str) -> bool {
    is_extension(word) || PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// For whole lines, before any tool reads them. The error is for the model.
pub fn text(code: &str) -> Result<(), String> {
    let lines: String = code.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let is_hidden = |letter: char| {
        (letter.is_control() && !"\n\t".contains(letter)) || ('\u{202a}'..='\u{2069}').contains(&letter)
    };
    let sign = SIGNS.into_iter().find(|sign| lines.contains(sign));
    match sign.or_else(|| words(&lines).find(|word| is_forbidden(word))) {
        Some(found) => Err(format!("its C holds `{}`, which is not allowed", found.trim_end())),
        None if lines.contains(is_hidden) => Err("its C holds a control character".into()),
        None => Ok(()),
    }
}

/// Before it is compiled: the project's macros may expand to what the text does not show.
pub fn expansion(before: &Program, after: &Program) -> Result<(), String> {
    let count = |program: &Program| {
        let source = &program.source;
        words(&source.code).filter(|word| is_forbidden(word)).count() + source.text.matches("#pragma").count()
    };
    if count(after) > count(before) {
        Err("its C expands to assembly, an attribute or a pragma".into())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_directive_or_of_assembly_gets_through() {
        for code in [
            "#include \"x\"",
            "/**/%:include <x>",
            "??=include <x>",
            "as\\ \r\nm(\"\")",
            "__asm__(\"\")",
            "x\r y",
            "// disprove: ignore",
        ] {
            assert!(text(code).is_err(), "{code}");
        }
        assert_eq!(text("if (plasma) return a ? '\\\\' : b % c;\r\n"), Ok(()));
    }
}
