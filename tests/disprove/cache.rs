//! A cached verdict stands only while all that it depends on does.

use serde_json::Value;

use crate::machine::replace_tool;
use crate::support::Project;

fn check(project: &Project, code: &str, flags: &[&str]) -> Vec<Value> {
    project.write("code.c", code);
    let output = project.run(&[&["check", "--format", "json", "--timeout", "60", "code.c"], flags].concat());
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"].as_array().unwrap().clone()
}

#[test]
fn an_edit_checks_again_only_what_reaches_it() {
    let project = Project::with(&[]);
    let code = "#include <assert.h>\nstatic int floor_of(void) { return 1; }\nunsigned alone(unsigned x) { x |= 1; assert(x); return x; }\n\
        int share(unsigned char x) { return 60 / (x + floor_of()); }\n";
    let first = check(&project, code, &[]);
    assert_eq!((&first[0]["verdict"], &first[1]["verdict"]), (&"proved".into(), &"proved".into()));
    let second = check(&project, &format!("\n\n{}", code.replace("return 1;", "return 0;")), &[]);
    // The time of the first proof is the mark of a recalled one.
    assert_eq!(second[0]["seconds"], first[0]["seconds"]);
    assert_eq!(second[1]["findings"][0]["line"], 6);
    let third = check(&project, &format!("\n{}", code.replace("return 1;", "return 0;")), &[]);
    assert_eq!(third[1]["findings"][0]["line"], 5);
}

#[test]
fn a_header_a_flag_or_a_contract_ends_a_proof() {
    let project = Project::with(&[("limit.h", "#define LEAST 1\n")]);
    let code = "#include \"limit.h\"\n//@ requires x >= LEAST;\nint share(int x) { return 60 / x; }\n\
        int sign(char c) { return 1 / (c != 200); }\n";
    let verdicts = |code: &str, flags: &[&str]| {
        check(&project, code, flags).iter().map(|result| result["verdict"].to_string()).collect::<String>()
    };
    assert_eq!(verdicts(code, &["--", "-fsigned-char"]), r#""proved""proved""#);
    assert_eq!(verdicts(code, &["--", "-funsigned-char"]), r#""proved""violated""#);
    project.write("limit.h", "#define LEAST 0\n");
    assert_eq!(verdicts(code, &["--", "-funsigned-char"]), r#""violated""violated""#);
    project.write("limit.h", "#define LEAST 1\n");
    assert_eq!(verdicts(code, &["--", "-funsigned-char"]), r#""proved""violated""#);
    assert_eq!(verdicts(&code.replace("//@", "//"), &["--", "-funsigned-char"]), r#""violated""violated""#);
}

#[test]
fn an_undo_is_recalled_and_a_comment_only_moves_the_lines_that_a_reason_names() {
    let project = Project::with(&[]);
    let code = "int barrier(int x) {\n    x &= 1;\n    __asm__(\"nop\");\n    return x;\n}\n";
    let check = |code: &str| {
        project.write("code.c", code);
        let output = project.run(&["check", "--format", "json", "--timeout", "5", "code.c"]);
        let result = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0];
        (result["seconds"].clone(), result["reason"].as_str().unwrap().to_owned())
    };
    let (seconds, reason) = check(code);
    assert!(reason.contains("code.c:3"), "{reason}");
    let commented = format!("\n{}", code.replace("&= 1;\n", "&= 1; // One bit.\n    /* Wait. */\n"));
    assert_eq!(check(&commented), (seconds.clone(), reason.replace("code.c:3", "code.c:5")));
    check(&code.replace("&= 1", "&= 3"));
    assert_eq!(check(code), (seconds, reason));
}

#[test]
fn a_linked_source_is_compiled_again_only_when_it_has_changed() {
    let project = Project::with(&[("disprove.toml", ""), ("size.c", "int size(void) { return 4; }")]);
    replace_tool(
        &project,
        "cc",
        r#"case "$*" in *" 1.i") echo >> "$PROJECT/compiled" ;; esac; exec "$REAL" "$@""#,
    );
    let after_edit = |offset: u32| {
        let code = format!("int size(void);\nint f(void) {{ return 8 / (size() - {offset}); }}");
        let verdict = check(&project, &code, &["--branches", "search"])[0]["verdict"].clone();
        (verdict, std::fs::read(project.root().join("compiled")).unwrap().len())
    };
    assert_eq!(after_edit(3), ("bounded".into(), 1));
    assert_eq!(after_edit(4), ("violated".into(), 1));
    project.write("size.c", "int size(void) { return 5; }");
    assert_eq!(after_edit(4), ("bounded".into(), 2));
}
