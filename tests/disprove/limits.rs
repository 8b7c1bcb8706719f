//! The limits of `docs/limits.md`, each tried under a cap on memory and processor time.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, assert_verdict};

const CPU_SECONDS: u64 = 120;
const MEMORY_BYTES: u64 = 3 << 30;
const OVER_THE_LIMIT: usize = 21_000;
const UNDER_THE_LIMIT: usize = 19_900;

/// A sanitized build reserves terabytes, so where one runs there is only the product's own cap on its memory.
fn capped(project: &Project, memory_bytes: Option<u64>) -> Command {
    let mut command = project.command();
    let caps = [(libc::RLIMIT_CPU, Some(CPU_SECONDS)), (libc::RLIMIT_AS, memory_bytes)];
    // SAFETY: the closure makes only async-signal-safe system calls.
    unsafe {
        command.pre_exec(move || {
            for (resource, most) in caps.into_iter().filter_map(|(resource, most)| Some((resource, most?))) {
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
            }
            Ok(())
        });
    }
    command.args(["check", "--no-cache", "--format", "json", "code.c"]);
    command
}

fn assert_refused(project: &Project, cause: &str) {
    let output = capped(project, Some(MEMORY_BYTES)).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && said.contains(cause), "{}: {said}", output.status);
}

fn results(code: &str, memory_bytes: Option<u64>, arguments: &[&str]) -> Vec<Value> {
    let project = Project::with(&[("code.c", code)]);
    let output = capped(&project, memory_bytes).args(arguments).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {said}", output.status);
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"].as_array().unwrap().clone()
}

fn nested(open: &str, middle: &str, close: &str, count: usize) -> String {
    [&open.repeat(count), middle, &close.repeat(count)].concat()
}

/// A line for each number from 1 to `count`, in which `@` is that number and `#` the one before.
fn chain(line: &str, count: usize) -> String {
    (1..=count).map(|n| line.replace('@', &n.to_string()).replace('#', &(n - 1).to_string()) + "\n").collect()
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    let project = Project::with(&[]);
    std::fs::File::create(project.root().join("code.c")).unwrap().set_len(1 << 40).unwrap();
    assert_refused(&project, "code.c: the file is over the limit of 64 MB");

    let first = format!("#define M0 \"{}\"\n", "a".repeat(10_000));
    project.write("code.c", first + &chain("%:define M@ M# M#", 40) + "char *text = M40;");
    assert_refused(&project, "macros expanded, the file is over the limit of 64 MB");
}

#[test]
fn code_that_is_nested_too_deep_is_refused_with_its_line() {
    let function = |body: String| format!("\nint f(int x) {{ {body} }}");
    for code in [
        function(format!("return {};", nested("(", "x", ")", OVER_THE_LIMIT))),
        function(nested("{", "return x;", "}", OVER_THE_LIMIT)),
        function(format!("return x{};", " + x".repeat(OVER_THE_LIMIT))),
        format!("\n//@ requires x{};\nint f(int x) {{ return x; }}", " ==> x".repeat(OVER_THE_LIMIT / 3)),
    ] {
        let cause = "code.c:2: the code is nested over the limit of 20000 levels";
        assert_refused(&Project::with(&[("code.c", &code)]), cause);
    }
}

#[test]
fn code_that_is_just_within_the_limit_is_checked() {
    let (sum, casts) = (" + x".repeat(UNDER_THE_LIMIT), "(void *)".repeat(UNDER_THE_LIMIT));
    let code = format!("unsigned f(unsigned x, int *p) {{ return p == {casts}0 ? 1 / (x{sum}) : 0; }}");
    assert_eq!(results(&code, None, &["--timeout", "100", "--branches", "search"])[0]["verdict"], "violated");
}

#[test]
fn a_type_that_is_too_large_skips_only_its_function() {
    let code = [
        "struct deep0 { int x; }; struct wide0 { char x; }; struct far0 { int x; }; typedef int name0;",
        &chain("struct deep@ { struct deep# a; };", 300),
        &chain("struct wide@ { struct wide# a, b; };", 20),
        &chain("struct far@ { struct far# *a; };", 3000),
        &chain("typedef name# name@;", 5000),
        "int deep(struct deep300 v) { return 0; } int wide(struct wide20 v) { return 0; }",
        "int named(name5000 v) { return 0; } int far(struct far3000 *v) { return 1 / !v->a; }",
    ];
    let results = results(&code.concat(), None, &["--timeout", "100", "--branches", "search"]);
    for (result, cause) in results.iter().zip(["limit of 256 levels", "over 60000 fields", "`name5000`"]) {
        assert_verdict(result, "skipped", "no-harness");
        assert!(result["reason"].as_str().unwrap().contains(cause), "{result}");
    }
    assert_eq!(results[3]["verdict"], "violated");
}

#[test]
fn a_file_with_too_many_inputs_is_refused_before_it_is_built() {
    let fields = format!("struct wide {{ {} }};\n", chain("int field@;", 33_000));
    let project =
        Project::with(&[("code.c", &(fields + &chain("int f@(struct wide v) { return v.field1; }", 2)))]);
    assert_refused(&project, "over the limit of 65536 places that draw");
}

#[test]
fn a_source_past_the_last_that_is_linked_is_not_called_missing() {
    let project =
        Project::with(&[("LICENSE", ""), ("code.c", "int f1(void);\nint f(void) { return 1 / f1(); }\n")]);
    for n in 1..=65 {
        let next = format!("f{}", (n + 1).min(65));
        project
            .write(&format!("{n}.c"), format!("int {next}(void);\nint f{n}(void) {{ return {next}(); }}\n"));
    }
    let result = project.check(&["code.c", "--timeout", "5", "--branches", "search"])[0].to_string();
    assert!(result.contains("f65 is not in the sources that were linked before the limit of 64"), "{result}");
    assert!(!result.contains("defined nowhere"), "{result}");
}

#[test]
fn too_many_harnesses_that_do_not_compile_are_not_blamed_on_the_code() {
    let code = chain("int local@(struct only_here { int a; } v) { return v.a; }", 17);
    assert_refused(&Project::with(&[("code.c", &code)]), "over the limit of 16 functions");
}

#[test]
fn a_chain_of_calls_may_be_longer_than_is_followed() {
    let code = [
        "static int f0(int n) { return 1 / n; }\n",
        &chain("static int f@(int n) { return f#(n); }", 2500),
        "int entry(int n) { return f2500(n); }",
    ];
    let results = results(&code.concat(), None, &["--timeout", "100", "--branches", "search"]);
    assert_eq!(results[0]["verdict"], "violated");
}

#[test]
fn a_run_that_draws_too_many_values_is_no_finding_and_no_proof() {
    let code = "int __VERIFIER_nondet_int(void);
        int main(void) {
            int zero = 0;
            for (int i = 0; i < 2100000; i++) __VERIFIER_nondet_int();
            return 1 / zero;
        }";
    let result = &results(code, None, &["--timeout", "2", "--branches", "search"])[0];
    assert_eq!(result["verdict"], "unknown", "{result}");
}

#[test]
fn cbmc_reads_only_the_functions_that_a_unit_reaches() {
    // Its parser gives up on the first one.
    let code = format!(
        "int deep(int x) {{ {} }}
        static int half(int x) {{ return x / 2; }} static int (*const table[])(int) = {{half}};
        int safe(int x) {{ return table[0](x); }}
        int faulty(int x) {{ return 1 / (table[0](x) - 1234567); }}",
        nested("{", "return x;", "}", 11_000)
    );
    let arguments = ["--timeout", "100", "--branches", "bmc", "--function", "safe", "--function", "faulty"];
    let results = results(&code, None, &arguments);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["proved", "violated"], "{results:#?}");
}

#[test]
fn harnesses_that_do_not_compile_are_left_out() {
    let code = chain("int local@(struct only_here { int a; } v) { return v.a; }", 3)
        + "//@ requires x != 0;\nint faulty(int x) { return 1 / x + 1 / (x - 1); }";
    let results = results(&code, None, &["--timeout", "100", "--branches", "search"]);
    for result in &results[..3] {
        assert_verdict(result, "skipped", "no-harness");
        assert!(result["reason"].as_str().unwrap().contains("could not be given a harness"), "{result}");
    }
    assert_eq!(results[3]["findings"][0]["inputs"][0]["value"], "1");
}
