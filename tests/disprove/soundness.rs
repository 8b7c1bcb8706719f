//! Faulty programs that a checker would pass on its own, and their safe neighbours.

use serde_json::Value;

use crate::support::{ABOUT_THE_CODE, Project, assert_not_proved, assert_verdict, check};

const BY_CBMC: [&str; 4] = ["--branches", "bmc", "--timeout", "120"];

#[test]
fn nothing_that_is_misread_is_proved() {
    let results = check(include_str!("../cases/soundness/misread.c"), &BY_CBMC);
    assert!(results.len() > 20);
    results.iter().for_each(|result| assert_not_proved(result, ABOUT_THE_CODE));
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
    assert_not_proved(&task("", "char bytes[n + 1];"), &["unsupported"]);
    assert_not_proved(&task("char bytes[5000001];", ""), &["unsupported"]);
    assert_eq!(task("char bytes[100];", "")["verdict"], "proved");
}

#[test]
fn an_invariant_with_an_undefined_operation_proves_nothing() {
    let source = "void shifts(unsigned key) {
        if ((key ^ key >> 7) + 0x1234567u != 0x1badcafeu) return;
        //@ loop invariant 1 <= 2147483647 >> (i - 89969) && i == 0;
        for (int i = 0; i < 100000; i++) if (i == 90000) { int x = 1; x <<= i - 89969; }
    }";
    let result = check(source, &["--route", "induction", "--timeout", "120"]).remove(0);
    assert_verdict(&result, "unknown", "possible-failure");
}

#[test]
fn a_callback_lists_its_enum_as_an_assumption() {
    let source = "enum answer { NO, YES };\nint f(enum answer (*ask)(void)) { return 1 / (2 - (int)ask()); }";
    let result = check(source, &BY_CBMC).remove(0);
    assert!(result["assumptions"].to_string().contains("ask returns a declared value"), "{result}");
}

#[test]
fn a_cached_proof_ends_when_another_function_starts_to_write() {
    let project = Project::with(&[]);
    let result = |action: &str| {
        let head = "static int parts = 1;\n";
        let share = "int share(void) { return 60 / parts; }\n";
        project.write("code.c", format!("{head}int other(void) {{ return {action}; }}\n{share}"));
        let arguments = ["check", "--format", "json", "--function", "share", "code.c"];
        let output = project.run(&[&arguments[..], &BY_CBMC].concat());
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0].clone()
    };
    assert_eq!(result("parts")["verdict"], "proved");
    assert_not_proved(&result("*&parts = 0"), &["possible-failure"]);
}

#[test]
fn nothing_that_frama_c_misreads_is_proved() {
    let results =
        check(include_str!("../cases/soundness/frama_c.c"), &["--route", "values", "--timeout", "120"]);
    assert_eq!(results.len(), 16);
    results.iter().for_each(|result| assert_not_proved(result, ABOUT_THE_CODE));
}

/// The result for `f` in `code.c`, with the cache on.
fn result_in(project: &Project, flags: &[&str]) -> Value {
    let arguments = ["check", "--format", "json", "--function", "f", "code.c"];
    let output = project.run(&[&arguments[..], &BY_CBMC, flags].concat());
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0].clone()
}

#[test]
fn a_cached_proof_ends_when_a_function_that_a_contract_calls_changes() {
    for contract in [
        "//@ ensures is_valid(\\result);\nint f(void) { return 1; }",
        "//@ requires is_valid(n);\nstatic int g(int n) { return n; }\nint f(void) { return g(1); }",
    ] {
        let project = Project::with(&[]);
        for (least, verdict) in [(0, "proved"), (5, "violated")] {
            project.write(
                "code.c",
                format!("static int is_valid(int n) {{ return n >= {least}; }}\n{contract}\n"),
            );
            assert_eq!(result_in(&project, &[])["verdict"], verdict, "{contract}");
        }
    }
}

#[test]
fn each_spelling_of_a_clause_is_checked() {
    let source = "//@ ensures \\result >= 0\r\n//@   && \\result < 10;\r\nint two_lines(void) { return 10; }
        //@ ensures \\result >= 0 &&\n//@ \\result < 10;\nint open_ended(void) { return 10; }
        //@ requires n > 0\n//@ ensures \\result < 0\nint no_semicolons(int n) { return n; }
        //@ ensures(\\result < 10);\nint no_space(void) { return 10; }
        int below_the_head(void)\n//@ ensures \\result < 10;\n{ return 10; }";
    let results = check(source, &BY_CBMC);
    assert_eq!(results.len(), 5);
    results.iter().for_each(|result| assert_eq!(result["verdict"], "violated", "{result}"));
}

#[test]
fn a_proof_lists_what_it_left_out_and_what_it_was_linked_with() {
    let project = Project::with(&[]);
    project.write("half.c", "int half(int n) { return n / 2; }\n");
    project.write(
        "code.c",
        "enum { TOP = 100 };\n//@ requires n < TOP;\nint half(int n);\n#define MOST 1\n//@ ensures \\result < MOST;\n\
         int f(void) { return half(1000); }\n#undef MOST\n#define MOST 1000\n",
    );
    let listed = result_in(&project, &[])["assumptions"].to_string();
    for note in ["`n < TOP` is left out", "< MOST` is left out", "half.c is the file that defines half"] {
        assert!(listed.contains(note), "{listed}");
    }
    project.write("code.c", "int f(float x) { return x + 1 == x; }\n");
    assert!(result_in(&project, &["--", "-m32"])["assumptions"].to_string().contains("-mfpmath=sse"));
}

#[test]
fn a_static_function_of_another_file_does_not_stand_for_the_library() {
    let project = Project::with(&[]);
    project.write(
        "other.c",
        "static int printf(const char *text) { return !text; }\nint other(void) { return printf(0); }\n",
    );
    project.write(
        "code.c",
        "#include <stdio.h>\nint other(void);\n\
         void f(unsigned key) { char text[1] = {'a'}; if (key * 2654435761u == 0x12345679u) printf(\"%s!\", text); other(); }\n",
    );
    assert_not_proved(&result_in(&project, &[]), &["possible-failure"]);
}

#[test]
fn a_large_variable_of_another_file_is_declined_with_32_bit_pointers() {
    let project = Project::with(&[("big.c", "char big[3 << 20];\n")]);
    project.write(
        "code.c",
        "#include <assert.h>\nextern char big[];\nunsigned __VERIFIER_nondet_uint(void);\n\
         int main(void) { if (__VERIFIER_nondet_uint() * 2654435761u == 0x12345679u) assert(big + (2 << 20) == big); }\n",
    );
    assert_not_proved(
        &project.check(&[&["code.c"][..], &BY_CBMC, &["--", "-m32"]].concat())[0],
        &["unsupported"],
    );
}

#[test]
fn a_constant_literal_keeps_its_value() {
    let source = "static const int *const parts = (const int[]){2, 3};\nint f(void) { return 6 / parts[1]; }";
    assert_eq!(check(source, &BY_CBMC)[0]["verdict"], "proved");
}

#[test]
fn a_truth_value_is_proved_to_be_0_or_1_only_once_it_is_set() {
    for route in ["unrolling", "induction", "exhaustive", "values"] {
        let arguments = ["--route", route, "--timeout", "120"];
        let results = check(include_str!("../cases/soundness/unset_truth.c"), &arguments);
        assert_eq!(results.len(), 10);
        for result in results {
            match result["function"].as_str().unwrap() {
                // To that route, what is computed from a wide input may be anything.
                "set_elements" | "set_on_the_same_test" if route == "exhaustive" => {}
                name if name.starts_with("set_") => assert_eq!(result["verdict"], "proved", "{result}"),
                _ => assert_not_proved(&result, ABOUT_THE_CODE),
            }
        }
    }
}

#[test]
fn an_unset_truth_value_is_still_an_input() {
    let source = "int f(int n) { _Bool is_done; if (n > 0) is_done = 1; return 1 / is_done; }";
    assert_eq!(check(source, &BY_CBMC)[0]["verdict"], "violated");
}

#[test]
fn a_shift_into_the_sign_bit_is_a_constant() {
    let source =
        "int flags(int x) { enum { TOP = 1 << 31 }; switch (x) { case 1 << 31: return 0; } return x & TOP; }
        int too_far(unsigned char by) { static const int low = -1 << 2; return 1u << by > 9; }";
    let results = check(source, &BY_CBMC);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["proved", "violated"], "{results:?}");
}

#[track_caller]
fn assert_proved_assuming(result: &Value, words: &str) {
    assert!(result["verdict"] == "proved" && result["assumptions"].to_string().contains(words), "{result}");
}

#[test]
fn a_proof_lists_what_an_includer_could_change() {
    let code = "#include <stddef.h>\nstatic int parts = 4;\nint f(void) { return 60 / parts; }\n";
    let whole = "#include \"code.c\"\nvoid set_parts(int n) { parts = n; }\n";
    let project = Project::with(&[("code.c", code), ("code.h", code)]);
    assert_eq!(result_in(&project, &[])["assumptions"], serde_json::json!(["there is enough stack"]));
    project.write("whole.c", whole);
    assert_proved_assuming(&result_in(&project, &[]), "not as whole.c includes it");
    let in_header = project.check(&[&["code.h"][..], &BY_CBMC].concat());
    assert_proved_assuming(&in_header[0], "no file that includes the header changes");
}

#[test]
fn a_proof_lists_the_promises_of_its_callees() {
    let source = "//@ ensures \\result >= 0;\nstatic int g(int n) { return n; }\n\
                  //@ ensures \\result >= 0;\nint _private(int n) { return n; }\n\
                  int f(void) { return g(-1) + _private(-1); }";
    let result = &check(source, &BY_CBMC)[0];
    assert_proved_assuming(result, "clauses of g are not checked");
    assert_proved_assuming(result, "clauses of _private are not checked");
}

#[test]
fn a_callback_may_be_handed_a_pointer_inside_a_struct() {
    let source = "struct job { int *out; };\n\
                  int f(void (*fill)(struct job)) { int x = 1; fill((struct job){&x}); return 10 / x; }";
    assert_not_proved(&check(source, &BY_CBMC)[0], &["capped-input"]);
    assert_proved_assuming(&check(source, &["--route", "deduction"])[0], "fill follows no pointer");
}

#[test]
fn overflow_wraps_only_if_no_later_flag_traps_it() {
    let verdict = |flags: [&str; 2]| {
        let arguments = [&["--route", "unrolling", "--"][..], &flags].concat();
        check("int f(int n) { return n == 77777 ? n * n : 0; }", &arguments)[0]["verdict"] == "proved"
    };
    assert_eq!([["-ftrapv", "-fwrapv"], ["-fwrapv", "-ftrapv"]].map(verdict), [true, false]);
}

#[test]
fn a_proof_lists_the_flags_that_were_dropped() {
    let code = "struct head { char kind; int size; };\n\
                int f(void) { char bytes[sizeof(struct head)] = {0}; return bytes[7]; }\n";
    let project = Project::with(&[("code.c", code), ("compile_flags.txt", "-fpack-struct\n")]);
    assert_proved_assuming(&result_in(&project, &[]), "left out: -fpack-struct");
}

#[test]
fn a_cached_proof_ends_when_the_code_starts_to_test_ndebug() {
    let code = "int f(void) { return 60 / PARTS; }\n";
    let project = Project::with(&[("code.c", &format!("#define PARTS 1\n{code}"))]);
    assert_eq!(result_in(&project, &["--", "-DNDEBUG"])["verdict"], "proved");
    project
        .write("code.c", format!("#ifdef NDEBUG\n#define PARTS 0\n#else\n#define PARTS 1\n#endif\n{code}"));
    assert_proved_assuming(&result_in(&project, &["--", "-DNDEBUG"]), "NDEBUG is not defined");
}

#[test]
fn a_proof_lists_the_library_functions_that_the_project_may_replace() {
    let project = Project::with(&[
        ("code.c", "#include <stdio.h>\nint f(void) { return putchar(200); }\n"),
        ("uart.c", "static char codes[128];\nint putchar(int c) { return codes[c]; }\n"),
    ]);
    assert_proved_assuming(&result_in(&project, &[]), "the C library defines putchar");
}

#[test]
fn a_callback_may_be_the_function_that_it_is_compared_with() {
    let source = "int rising(int a, int b) { return a < b; }\n\
                  int f(int (*before)(int, int)) { return 1 / (before != rising); }";
    for route in ["unrolling", "deduction"] {
        assert_not_proved(&check(source, &["--function", "f", "--route", route])[0], ABOUT_THE_CODE);
    }
}

#[test]
fn a_proof_lists_the_nameless_objects_that_an_argument_could_be() {
    let source = "static const char *const none = \"none\";\nconst char *usual(void) { return none; }\n\
                  int f(const char *name) { return 1 / (name != none); }";
    let result = &check(source, &["--function", "f", "--route", "deduction"])[0];
    assert_proved_assuming(result, "no argument points into what none points to");
}
