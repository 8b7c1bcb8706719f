//! Other versions of the tools than the system's, and what `doctor` makes of them.

use crate::machine::{installed, replace_tool};
use crate::support::Project;

fn project_with(compiler: &str, source: &str) -> Project {
    let project = Project::with(&[("code.c", source)]);
    project.write("../config/disprove/config.toml", format!("tools.cc = {:?}", installed(compiler)));
    project
}

/// Whether it passed, and what it printed.
fn doctor(project: &Project) -> (bool, String) {
    let output = project.run(&["doctor"]);
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn status_of<'a>(name: &str, report: &'a str) -> Option<&'a str> {
    report.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|_| !line.starts_with(' ') && words.next() == Some(name))
    })
}

#[track_caller]
fn assert_every_branch_works(project: &Project) {
    let (has_passed, report) = doctor(project);
    let statuses = ["search", "bmc", "induction", "values", "scale"].map(|name| status_of(name, &report));
    assert_eq!((has_passed, statuses), (true, [Some("ok"); 5]), "{report}");
}

#[test]
fn every_branch_works_with_the_newest_gcc() {
    assert_every_branch_works(&project_with("newest-gcc", ""));
}

#[test]
fn every_branch_works_with_the_newest_clang() {
    assert_every_branch_works(&project_with("newest-clang", ""));
}

#[test]
fn c23_is_proved_and_refuted() {
    let source = "#include <assert.h>
        #include <stddef.h>
        #if !true || false
        #error
        #endif
        bool is_set(int n) { int *p = n ? &n : nullptr; bool set = n; assert(set == (p != nullptr) && sizeof(true) == 1); return set; }
        int ratio(bool flag) { return 1 / (flag == true); }";
    // The newest gcc needs no flag for it.
    for (compiler, flags) in [("newest-gcc", &[][..]), ("newest-clang", &["--", "-std=c23"])] {
        let results = project_with(compiler, source).check(&[&["code.c", "--timeout", "60"], flags].concat());
        let verdicts: Vec<_> = results.iter().map(|result| &result["verdict"]).collect();
        assert_eq!(verdicts, ["proved", "violated"], "{compiler}: {results:?}");
    }
}

#[test]
fn a_failure_beside_a_thread_local_is_found_and_kept_as_a_test() {
    let source = "_Thread_local int calls;\nint at(unsigned char i) {\n  int a[4] = {0};\n  calls = 1;\n  return a[i];\n}\n";
    for compiler in ["cc", "newest-gcc", "newest-clang"] {
        let project = project_with(compiler, source);
        let results = project.check(&["code.c", "--branches", "search", "--write-tests"]);
        let finding = &results[0]["findings"][0];
        assert!(finding["kind"] == "out-of-bounds" && finding["line"] == 5, "{compiler}: {results:?}");
        assert!(project.root().join("disprove-tests/code_test.c").exists(), "{compiler}");
    }
}

#[test]
fn a_frama_c_that_warns_of_c11_still_proves() {
    let project = Project::with(&[("code.c", "int half(int n) { return n / 2; }")]);
    let version_27 = r#"case " $* " in
        *" -version "*) echo '27.1 (Cobalt)'; exit;;
        *" -c11 "*) echo '[kernel] Warning: -c11 is deprecated';;
        esac; exec "$REAL" -c11 "$@""#;
    replace_tool(&project, "frama-c", version_27);
    let results = project.check(&["code.c", "--route", "values", "--timeout", "60"]);
    assert_eq!(results[0]["verdict"], "proved", "{results:?}");
}

#[test]
fn doctor_fails_when_a_tool_only_tells_its_version() {
    let project = Project::with(&[]);
    replace_tool(&project, "cbmc", r#"[ "$1" = --version ] && exec "$REAL" "$@"; exit 6"#);
    let (has_passed, report) = doctor(&project);
    let statuses = ["CBMC", "search", "bmc"].map(|name| status_of(name, &report));
    assert_eq!((has_passed, statuses), (false, [Some("ok"), Some("ok"), Some("BROKEN")]), "{report}");
}
