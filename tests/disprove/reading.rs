//! Code that libclang and the compiler read differently, and contracts across files.

use serde_json::Value;

use crate::support::{Project, check};

const SEARCH: [&str; 4] = ["--timeout", "60", "--branches", "search"];

#[test]
fn a_function_that_libclang_cannot_read_is_still_searched_and_so_are_the_others() {
    let code = "int nested(int x) { int inner(int y) { return 10 / y; } return inner(x); }
        int sized(unsigned char n) { struct { int cells[n + 1]; } box; box.cells[0] = n; return 10 / box.cells[0]; }
        int plain(int x) { return 10 / x; }
        int harmless(void) { int inner(void) { return 1; } return inner(); }";
    let project = Project::with(&[("code.c", code)]);
    let faulty = ["--function", "nested", "--function", "sized", "--function", "plain"];
    let results = project.check(&[&["code.c"][..], &SEARCH, &faulty].concat());
    assert_eq!(results.iter().filter(|result| result["verdict"] == "violated").count(), 3, "{results:#?}");
    let plan = String::from_utf8(project.run(&["plan", "code.c", "--function", "harmless"]).stdout).unwrap();
    assert!(plan.contains("cap      libclang cannot read harmless"), "{plan}");
}

#[test]
fn code_that_does_not_compile_gets_the_compilers_own_error() {
    let output =
        Project::with(&[("code.c", "int f(void) {\n  return missing;\n}\n")]).run(&["plan", "code.c"]);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("does not compile") && said.contains("code.c:2:10: error:"), "{said}");
}

#[test]
fn a_missing_libclang_is_named() {
    let project = Project::with(&[("code.c", "int f(void) { return 0; }")]);
    project.write("../config/disprove/config.toml", "tools.libclang = \"/nowhere/libclang.so\"\n");
    for (arguments, status) in [(&["check", "code.c"][..], 2), (&["doctor"], 1)] {
        let output = project.run(arguments);
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(status) && said.contains("/nowhere/libclang.so"), "{said}");
    }
}

#[test]
fn a_read_after_a_write_on_only_one_path_sees_any_value() {
    let code = "struct timer { int period, ticks; };
        int rate(struct timer *timer, int reset) { if (reset) timer->period = 9; return 1000 / (timer->period - 1); }";
    assert_eq!(check(code, &SEARCH)[0]["verdict"], "violated");
}

#[test]
fn a_linked_file_has_its_contracts_checked() {
    let project = Project::with(&[
        ("scale.c", "//@ requires factor > 0;\nint scale(int factor) { return factor; }\n"),
        ("use.c", "int scale(int factor);\nint scale_by(int factor) { return scale(factor); }\n"),
    ]);
    for branch in ["search", "bmc"] {
        let finding = &project.check(&["use.c", "--timeout", "60", "--branches", branch])[0]["findings"][0];
        assert_eq!(finding["message"], "breaks a precondition of scale: factor > 0");
        assert_eq!((&finding["file"], &finding["line"]), (&"use.c".into(), &2.into()));
    }
}

#[test]
fn a_harness_keeps_the_precondition_of_a_linked_constructor() {
    let project = Project::with(&[
        (
            "box.h",
            "struct box { int side; };\n//@ requires side > 0;\nvoid box_init(struct box *box, int side);\n",
        ),
        ("box.c", "#include \"box.h\"\nvoid box_init(struct box *box, int side) { box->side = side; }\n"),
        ("use.c", "#include \"box.h\"\nint share(const struct box *box) { return 9 / (box->side - 7); }\n"),
    ]);
    let result = &project.check(&[&["use.c"][..], &SEARCH].concat())[0];
    assert_eq!(result["findings"][0]["kind"], "division-by-zero", "{result}");
    assert!(!result["assumptions"].to_string().contains("left out"), "{result}");
}

#[test]
fn a_clause_that_is_left_out_says_so_in_every_format() {
    let project = Project::with(&[(
        "code.c",
        "//@ requires \\initialized(p);\nint f(int *p) { return 1 / *p; }\n//@ ensures 1;\n",
    )]);
    for format in ["text", "json", "sarif"] {
        let output = project.run(&[&["check", "code.c", "--format", format][..], &SEARCH].concat());
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(
            said.contains("code.c:1: the clause") && said.contains("it stands above no function"),
            "{said}"
        );
        assert_eq!(serde_json::from_str::<Value>(&said).is_ok(), format != "text");
    }
}
