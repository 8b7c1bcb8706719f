//! The `bmc` branch and what a proof needs, against the real CBMC.

use serde_json::Value;

use crate::support::{ABOUT_THE_CODE, Project, assert_not_proved, check};

const ALONE: [&str; 4] = ["--branches", "bmc", "--timeout", "120"];

fn alone(source: &str, more: &[&str]) -> Value {
    check(source, &[&ALONE, more].concat()).remove(0)
}

fn task(body: &str) -> Value {
    let source = format!(
        "#include <assert.h>\n#include <stdlib.h>\nvoid reach_error(void) {{ assert(0); }}\n\
         int __VERIFIER_nondet_int(void);\n{body}"
    );
    let description = "format_version: '2.0'\ninput_files: 'code.c'\nproperties:\n  - property_file: unreach-call.prp\n\
        options:\n  language: C\n  data_model: ILP32\n";
    let property = "CHECK( init(main()), LTL(G ! call(reach_error())) )\n";
    let project =
        Project::with(&[("code.c", &source), ("task.yml", description), ("unreach-call.prp", property)]);
    project.check(&[&["task.yml"], &ALONE[..]].concat()).remove(0)
}

#[track_caller]
fn assert_declined(result: &Value, words: &str) {
    assert_not_proved(result, &["unsupported"]);
    assert!(result["reason"].as_str().unwrap_or_default().contains(words), "{result}");
}

#[test]
fn no_trap_is_proved() {
    let results = check(include_str!("../cases/soundness/traps.c"), &ALONE);
    assert!(results.len() > 35);
    results.iter().for_each(|result| assert_not_proved(result, ABOUT_THE_CODE));
}

#[test]
fn safe_code_beside_each_rule_is_proved() {
    let results = check(include_str!("../cases/soundness/safe.c"), &ALONE);
    assert!(results.len() > 10);
    for result in results {
        assert_eq!(result["verdict"], "proved", "{result}");
    }
}

#[test]
fn what_acts_without_a_call_is_named_with_its_line() {
    let safe = "int f(int x) { return x; }\n";
    let constructor = format!("{safe}__attribute__((constructor)) static void early(void) {{}}\n");
    assert_declined(&alone(&constructor, &["--function", "f"]), "`constructor` (code.c:2)");
    assert_declined(&alone(&format!("#pragma CPROVER check push\n{safe}"), &[]), "#pragma CPROVER");
    assert_declined(&alone(safe, &["--", "-ffast-math"]), "-ffast-math");
}

#[test]
fn flags_that_change_the_meaning_reach_cbmc() {
    let by_char = "int f(char c) { return 1 / (c + 1); }";
    assert_eq!(alone(by_char, &["--", "-funsigned-char"])["verdict"], "proved");
    assert_eq!(alone(by_char, &["--", "-fsigned-char"])["verdict"], "violated");
    let by_enum = "enum side { LEFT }; int f(void) { return 1 / ((int)sizeof(enum side) - 4); }";
    assert_eq!(alone(by_enum, &["--", "-fshort-enums"])["verdict"], "proved");
    assert_eq!(alone("int f(int x) { return x + 1; }", &["--", "-fwrapv"])["verdict"], "proved");
}

#[test]
fn an_assertion_is_found_behind_an_overflow() {
    let result = alone(include_str!("../cases/functions/masked.c"), &[]);
    assert_eq!(result["findings"][0]["kind"], "assertion", "{result}");
}

#[test]
fn a_failing_allocation_is_an_input() {
    let source = "#include <stdlib.h>\nvoid f(void) { char *a = malloc(1), *b = calloc(1, 1); if (a) *b = 1; free(a); free(b); }";
    assert_eq!(alone(source, &[])["verdict"], "proved");
    assert_eq!(alone(source, &["--malloc-may-fail"])["findings"][0]["kind"], "null-dereference");
}

#[test]
fn code_that_cbmc_cannot_parse_is_checked() {
    assert_eq!(alone(include_str!("../cases/race/auto_type.c"), &[])["verdict"], "violated");
}

#[test]
fn a_trace_keeps_its_unused_draws_and_the_order_of_arguments() {
    let result = task(
        "void test(int a, int b) { if (a == 1234567 && b == -89) reach_error(); }
         int main(void) { __VERIFIER_nondet_int(); test(__VERIFIER_nondet_int(), __VERIFIER_nondet_int()); }",
    );
    assert_eq!(result["verdict"], "violated", "{result}");
}

#[test]
fn in_a_task_only_reach_error_fails() {
    let result = task(
        "int main(int argc, char **argv) { int x = __VERIFIER_nondet_int(); assert(x + 1 != 5); if (x == 4) reach_error(); }",
    );
    assert_eq!(result["verdict"], "proved", "{result}");
}

#[test]
fn a_layout_is_the_compilers() {
    let result = task(
        "struct s { char c; double d; };
         int main(void) { if (__VERIFIER_nondet_int() * 77 == 0x1badcafe && sizeof(struct s) == 12) reach_error(); }",
    );
    assert_eq!(result["verdict"], "violated", "{result}");
}

#[test]
fn a_failing_allocation_is_an_input_of_a_task_too() {
    // The guard keeps the native runs that follow a proof from finding it by chance.
    let source = "#include <stdlib.h>\nvoid reach_error(void) {}\nunsigned __VERIFIER_nondet_uint(void);
        int main(void) { if (__VERIFIER_nondet_uint() * 2654435761u == 0x12345679u && !malloc(4)) reach_error(); }";
    assert_eq!(alone(source, &["--unreach-call", "LP64"])["verdict"], "proved");
    assert_eq!(alone(source, &["--unreach-call", "LP64", "--malloc-may-fail"])["verdict"], "violated");
}
