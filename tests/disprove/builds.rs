//! Projects as they are: unity builds, a file that is built twice, and headers that a build writes.

use serde_json::{Value, json};

use crate::support::{Project, assert_verdict};

const ALL: &str = "typedef unsigned char level;\nenum { FLOORS = 5 };\n#include \"parts/group.c\"\n\
                   int elsewhere(int n) { return 1 / n; }\n";
const LIFT: &str = "#include \"top.h\"\nstatic level called[FLOORS];\n\nvoid lift_call(level floor)\n{\n    \
                    if (floor <= TOP)\n        called[floor] = 1;\n}\n";
const LANES: &str = "static int load[LANES];\nvoid lane_add(unsigned car) { load[car % 8] = 1; }\n\
                     int lane_first(void) { return LANES; }\n\
                     #if LANES == 4\nint narrow(void) { return 4; }\n#endif\n";

/// A compile database with these sources and flags.
pub fn database(entries: &[(&str, &str)]) -> String {
    let entry = |(file, flags): &(&str, &str)| json!({"directory": ".", "file": file, "command": format!("cc {flags} -c {file}")});
    Value::from_iter(entries.iter().map(entry)).to_string()
}

/// The report of a check that writes tests. A test is added only once it was built and seen to fail.
pub fn with_tests(project: &Project, arguments: &[&str]) -> Value {
    let options = ["check", "--format", "json", "--no-cache", "--write-tests"];
    let output = project.run(&[&options, arguments].concat());
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let notes = report["notes"].to_string();
    assert!(notes.contains("added the test") && !notes.contains("no test for"), "{notes}");
    report
}

pub fn place(result: &Value) -> String {
    let finding = &result["findings"][0];
    format!(
        "{} at {}:{}",
        finding["severity"].as_str().unwrap_or("nothing"),
        finding["file"].as_str().unwrap_or(""),
        finding["line"]
    )
}

fn unity_project() -> Project {
    Project::with(&[
        ("disprove.toml", ""),
        ("src/all.c", ALL),
        ("src/top.h", "#define TOP 0\n"),
        ("src/parts/top.h", "#define TOP FLOORS\n"),
        ("src/parts/group.c", "#include \"lift.c\"\n"),
        ("src/parts/lift.c", LIFT),
    ])
}

#[test]
fn a_part_of_a_unity_build_is_checked_where_it_is_included() {
    for is_listed in [true, false] {
        let project = unity_project();
        if is_listed {
            project.write("compile_commands.json", database(&[("src/all.c", "")]));
        }
        let report = with_tests(&project, &["src/parts/lift.c", "--timeout", "4"]);
        let [result] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
        assert_eq!(place(result), "error at src/parts/lift.c:7");
    }
}

#[test]
fn a_source_that_stands_alone_is_not_taken_for_a_part() {
    let fast = "#include <stddef.h>\n#ifndef TYPES_ONLY\nsize_t fast(void) { return 1; }\n#endif\n";
    let project = Project::with(&[("fast.c", fast), ("slow.c", "#define TYPES_ONLY\n#include \"fast.c\"\n")]);
    let plan = String::from_utf8(project.run(&["plan", "fast.c"]).stdout).unwrap();
    assert!(plan.starts_with("fast\n"), "{plan}");
    project.write("fast.c", fast.replace("return 1", "return typo"));
    assert!(String::from_utf8(project.run(&["plan", "fast.c"]).stderr).unwrap().contains("fast.c:3:"));
}

#[test]
fn a_function_in_a_part_is_linked_through_its_unity_build() {
    let project = unity_project();
    project.write("src/user.c", "void lift_call(unsigned char);\nvoid go(void) { lift_call(1); }\n");
    project.write("compile_commands.json", database(&[("src/all.c", ""), ("src/user.c", "")]));
    let plan = String::from_utf8(project.run(&["plan", "src/user.c"]).stdout).unwrap();
    assert!(plan.starts_with("go\n") && !plan.contains("stub"), "{plan}");
}

#[test]
fn each_build_of_a_file_is_checked_and_the_worst_verdict_wins() {
    let builds = ["-DLANES=8", "-DLANES=8 -DSHARED -fPIC", "@small.rsp"].map(|flags| ("lanes.c", flags));
    let project = Project::with(&[
        ("lanes.c", LANES),
        ("small.rsp", "-DLANES=4\n"),
        ("compile_commands.json", &database(&builds)),
    ]);
    let report = with_tests(&project, &["lanes.c"]);
    let [add, first, narrow] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(add["findings"][0]["message"].as_str().unwrap().ends_with("(built with -DLANES=4)"), "{add}");
    assert!(add["proof"].is_null() && first["verdict"] == "proved", "{report:#}");
    let builds = |result: &Value| result["assumptions"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(builds(first), "it is built with -DLANES=8, or with -DLANES=4");
    assert_eq!(builds(narrow), "it is built with -DLANES=4");
    let test = std::fs::read_to_string(project.root().join("disprove-tests/lanes_build2_test.c")).unwrap();
    assert!(test.contains("#define LANES 4"), "{test}");
}

#[test]
fn nothing_is_proved_while_a_build_is_left_out() {
    let too_many = ["-DLANES=8", "-DLANES=9", "-DLANES=10", "-DLANES=11", "-DLANES=1"];
    for (flags, code, words) in [
        (&["-DLANES=?", "-DLANES=8"][..], "unsupported", "the build with -DLANES=? is not checked"),
        (&too_many, "capped-input", "limit of 4"),
    ] {
        let builds: Vec<_> = flags.iter().map(|flags| ("lanes.c", *flags)).collect();
        let project = Project::with(&[("lanes.c", LANES), ("compile_commands.json", &database(&builds))]);
        let result = &project.check(&["lanes.c", "--function", "lane_add"])[0];
        assert_verdict(result, "bounded", code);
        assert!(result["reason"].as_str().unwrap().contains(words) && result["proof"].is_null(), "{result}");
    }
}

#[test]
fn a_missing_header_that_a_build_writes_comes_with_the_command() {
    let listed = database(&[("src/a.c", "")]);
    for (header, files, advice) in [
        (
            "config.h",
            &[("CMakeLists.txt", "")][..],
            "&& cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON &&",
        ),
        ("table.h", &[("meson.build", ""), ("src/table.h.in", "")], "&& meson setup build &&"),
        (
            "config.h",
            &[("configure.ac", ""), ("src/Makefile", "")],
            "project && autoreconf -i && ./configure",
        ),
        ("table.h", &[("Makefile", "table.h:\n\ttouch ran\n")], "project && bear -- make -B"),
        ("config.h", &[("Makefile", ""), ("compile_commands.json", &listed)], "Run it once"),
        ("absent.h", &[("Makefile", "")], ""),
    ] {
        let source = format!("#include \"{header}\"\n");
        let project = Project::with(&[files, &[("src/a.c", &source), ("disprove.toml", "")]].concat());
        let said = String::from_utf8(project.run(&["check", "src/a.c"]).stderr).unwrap();
        assert!(said.contains(header) && said.contains(advice), "{said}");
        assert_eq!(said.contains("Your build probably writes"), !advice.is_empty(), "{said}");
        assert!(!project.root().join("ran").exists());
    }
}

#[test]
fn a_linked_source_that_no_checked_function_reaches_is_not_compiled() {
    let code = "int size(void), other(void);\nextern STORAGE int count;
        int f(void) { return 8 / size(); }\nint g(void) { return other() + count; }";
    for (storage, compilations) in [("", 2), ("_Thread_local", 5)] {
        let other = "STORAGE int count;\nint other(void) { return count; }";
        let [code, other] = [code, other].map(|text| text.replace("STORAGE", storage));
        let size = "static int value = 1;\nint size(void) { return value - 1; }";
        let project =
            Project::with(&[("disprove.toml", ""), ("code.c", &code), ("size.c", size), ("other.c", &other)]);
        let script = r#"case "$*" in *" "?.i) echo >> "$PROJECT/compiled" ;; esac; exec "$REAL" "$@""#;
        crate::machine::replace_tool(&project, "cc", script);
        let results = project.check(&["code.c", "--function", "f", "--branches", "search"]);
        assert_eq!(results[0]["findings"][0]["message"], "divides 8 by zero");
        assert!(std::fs::read(project.root().join("compiled")).unwrap().len() <= compilations, "{storage}");
    }
}
