//! Faulty programs that a checker would pass on its own, and their safe neighbours.

use serde_json::Value;

use crate::support::{Project, check};

const BY_CBMC: [&str; 4] = ["--branches", "bmc", "--timeout", "120"];

#[track_caller]
fn assert_not_proved(result: &Value) {
    assert!(result["verdict"] != "proved" && result["verdict"] != "skipped", "{result}");
    assert!(!result["reason"].to_string().contains("CBMC cannot read"), "{result}");
}

#[test]
fn nothing_that_is_misread_is_proved() {
    let results = check(include_str!("../cases/soundness/misread.c"), &BY_CBMC);
    assert!(results.len() > 20);
    results.iter().for_each(assert_not_proved);
}

#[test]
fn safe_code_passes_the_guards() {
    let results = check(include_str!("../cases/soundness/guarded.c"), &BY_CBMC);
    assert!(results.len() > 6);
    for result in results {
        assert_eq!(result["verdict"], "proved", "{result}");
    }
}

#[test]
fn a_variable_that_a_32_bit_pointer_cannot_span_is_declined() {
    let task = |global: &str, local: &str| {
        let source = format!(
            "void reach_error(void) {{}}\nint __VERIFIER_nondet_int(void);\n{global}\n\
             int main(void) {{ int n = __VERIFIER_nondet_int();
                 if (n < 1 || n > 5000000 || __VERIFIER_nondet_int() * 77 != 0x1badcafe) return 0;
                 {local} char *end = bytes + n % sizeof bytes; if (end - bytes > 4500000) reach_error(); }}"
        );
        check(&source, &[&BY_CBMC[..], &["--unreach-call", "ILP32"]].concat()).remove(0)
    };
    assert_not_proved(&task("", "char bytes[n + 1];"));
    assert_not_proved(&task("char bytes[5000001];", ""));
    assert_eq!(task("char bytes[100];", "")["verdict"], "proved");
}

#[test]
fn an_invariant_with_an_undefined_operation_proves_nothing() {
    let source = "void shifts(unsigned key) {
        if ((key ^ key >> 7) + 0x1234567u != 0x1badcafeu) return;
        //@ loop invariant 1 <= 2147483647 >> (i - 89969) && i == 0;
        for (int i = 0; i < 100000; i++) if (i == 90000) { int x = 1; x <<= i - 89969; }
    }";
    check(source, &["--branches", "scale", "--timeout", "8"]).iter().for_each(assert_not_proved);
}

#[test]
fn a_callback_lists_its_enum_as_an_assumption() {
    let source = "enum answer { NO, YES };\nint f(enum answer (*ask)(void)) { return 1 / (2 - (int)ask()); }";
    let result = check(source, &BY_CBMC).remove(0);
    assert!(result["assumptions"].to_string().contains("ask returns a declared value"), "{result}");
}

#[test]
fn a_cached_proof_ends_when_an_alias_starts_to_write() {
    let project = Project::with(&[]);
    let verdict = |action: &str| {
        let head = "static int parts = 1;\nstatic int *const alias = &parts;\n";
        let share = "int share(void) { return 60 / parts; }\n";
        project.write("code.c", format!("{head}int other(void) {{ return {action}; }}\n{share}"));
        let arguments = ["check", "--format", "json", "--function", "share", "code.c"];
        let output = project.run(&[&arguments[..], &BY_CBMC].concat());
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0]["verdict"].clone()
    };
    assert_eq!(verdict("*alias"), "proved");
    assert_ne!(verdict("*alias = 0"), "proved");
}
