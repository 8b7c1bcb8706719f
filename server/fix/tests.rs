//! What the templates propose. Whether an edit holds up is tested through the command line.

use super::site::{Site, outline};
use super::*;
use crate::source::translation::{Location, Translation};

/// `@` marks the failing byte. The compiler sees no line that is part of a macro.
#[track_caller]
fn assert_proposes(marked: &str, make: fn(&Site<'_>) -> Vec<Candidate>, expected: &str) {
    let (before, text) = (&marked[..marked.find('@').unwrap()], marked.replace('@', ""));
    let code = text.lines().map(|line| if line.ends_with(['\\', ')']) { "" } else { line });
    let source = Translation::of(&format!("# 1 \"a.c\"\n{}\n", code.collect::<Vec<_>>().join("\n")));
    let column = before.rsplit('\n').next().unwrap().len() as u32 + 1;
    let place = Location { file: "a.c".into(), line: before.matches('\n').count() as u32 + 1, column };
    let tree = outline(&text);
    let all = make(&Site::at(&source, &text, &tree, &place).unwrap());
    let after = apply_edits(&text, all.first().expect("there is a candidate").edits.clone());
    assert!(after.contains(expected), "{after}");
}

fn guard(site: &Site<'_>, kind: FailureKind) -> Vec<Candidate> {
    guards::against(site, &hazards::of(site, kind), kind)
}

#[test]
fn a_negation_wraps_where_its_result_is_unsigned_and_a_macro_hides_nothing() {
    let text = "unsigned f(int n) {\n#define STEP() do { \\\n /* One. */ \\\n while (n) n--; \\\n } while (0)\n\
                unsigned size = n < 0 ? @-n : n;\nreturn size;\n}";
    assert_proposes(text, numbers::unsigned, "? -(unsigned)n :");
}

#[test]
fn a_loop_is_made_to_move_on_or_to_stop() {
    let lends = "void skip(char **); void f(char *p) { @while (*p) { if (*p == 1) { skip(&p); } if (*p == 2) p++; } }";
    assert_proposes(lends, loops::progress, "{ skip(&p); } else p++;");
    let steps = "int f(char *p, int n) { int at = 0; @while (at < n) { at += p[at]; } return at; }";
    assert_proposes(steps, |site| guard(site, FailureKind::Hang), "if (p[at] == 0) break; at +=");
    let scans = "char *strchr(const char *, int); void f(char *p) { while (strchr(\"ab\", @*p)) p++; }";
    assert_proposes(scans, |site| guard(site, FailureKind::OutOfBounds), "while (*p && strchr(");
    let counts_down = "void f(int *a, int i) { while (i != 0) { @a[i] = 0; i -= 2; } }";
    assert_proposes(counts_down, bounds::off_by_one, "while (i > 0)");
}

#[test]
fn a_block_is_freed_before_its_pointer_is_overwritten() {
    let text = "char *make(void); void f(char **out) {\n*out = @make();\n*out = make();\n}";
    assert_proposes(text, lifetimes::released, "free(*out);\n*out = make();\n}");
}

#[test]
fn a_new_test_fails_as_the_function_does_and_blames_no_lack_of_memory() {
    let text = "enum { BAD = -1, ERR_NOMEM = -2 };\n\
                int f(int n) { if (n > 9) return BAD; if (n == 5) return ERR_NOMEM; return 9 @/ n; }";
    assert_proposes(text, |site| guard(site, FailureKind::DivisionByZero), "if (n == 0) return BAD;");
    let text = "int f(char *s, int otherwise) { if (s == (char *)1) return otherwise;\nint yes = 0;\n\
                if (@*s == 'y' || *s == 'Y') yes = 1;\nreturn yes; }";
    // The first covers only one operand of `||`, and its trial will refuse it.
    assert_proposes(
        text,
        |site| guard(site, FailureKind::NullDereference)[1..].to_vec(),
        "if (!s) return otherwise;",
    );
}
