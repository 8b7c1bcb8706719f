//! Files, descriptors, the environment, the clock and formats are inputs, and nothing real is touched.

use std::process::Command;

use serde_json::Value;

use crate::support::{
    ABOUT_THE_CODE, Project, assert_not_proved, check, error_lines, findings, marked_lines, shown,
};

const FAULTY: &str = include_str!("../cases/world/faulty.c");

#[test]
fn each_fault_is_found_and_shown_and_its_test_fails_on_the_same_line() {
    let project = Project::with(&[("code.c", FAULTY)]);
    let results = project.check(&["code.c", "--branches", "search", "--write-tests"]);
    assert_eq!(error_lines(&results), marked_lines(FAULTY), "{results:#?}");
    assert_eq!(shown(&results, "first_setting"), r#"file "/etc/example.conf" = missing"#);
    assert_eq!(shown(&results, "name_length"), r#"getenv("USER") = NULL"#);
    assert!(shown(&results, "ignores_errors").ends_with("read() = -1 with EIO"));
    assert!(shown(&results, "main").contains(r#" = "K\003""#));

    assert_eq!(project.failing_test_lines("code"), marked_lines(FAULTY));
    let folder = project.root().join("disprove-tests");
    assert_eq!(folder.read_dir().unwrap().count(), 2, "a test made a real file");
}

#[test]
fn the_world_keeps_the_promises_of_a_real_system() {
    for flags in [&["-m64"][..], &["-m32", "-D_FILE_OFFSET_BITS=64"]] {
        let arguments = [&["--branches", "search", "--timeout", "2", "--"], flags].concat();
        let results = check(include_str!("../cases/world/correct.c"), &arguments);
        assert_eq!(findings(&results).collect::<Vec<_>>(), Vec::<&Value>::new());
        for result in results.iter().filter(|result| result["function"] != "trusts_the_kernel") {
            assert_eq!(result["verdict"], "bounded", "{result}");
        }
    }
}

#[test]
fn a_programs_own_read_and_open_are_left_alone() {
    let source = include_str!("../cases/world/own_names.c");
    assert_eq!(error_lines(&check(source, &["--function", "first_byte"])), marked_lines(source));
}

#[test]
fn real_files_and_variables_are_neither_read_nor_changed() {
    let project = Project::with(&[("kept", "real contents")]);
    let (kept, new) = (project.root().join("kept"), project.root().join("new"));
    let code = format!(
        "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\nvoid meddle(void) {{
            FILE *file = fopen({kept:?}, \"r\");
            int is_empty = file && getc(file) == EOF;
            if (file) fclose(file);
            if ((file = fopen({new:?}, \"w\"))) fclose(file);
            assert(!(is_empty && file && remove({kept:?}) == 0 && !getenv(\"PATH\")));
        }}"
    );
    project.write("code.c", code);
    assert_eq!(error_lines(&project.check(&["code.c", "--allow-unsandboxed"])), [9]);
    assert!(std::fs::read(kept).unwrap() == b"real contents" && !new.exists());
}

#[test]
fn no_prover_alone_proves_a_fault_that_the_world_causes() {
    for result in check(FAULTY, &["--branches", "bmc,scale", "--timeout", "60"]) {
        assert_not_proved(&result, ABOUT_THE_CODE);
    }
}

#[test]
fn an_older_test_file_gains_the_world_and_its_tests_keep_the_real_one() {
    let head = "#include <stdio.h>\n#include <stdlib.h>\nint share(int parts) { return 6 / parts; }\n";
    let project = Project::with(&[("code.c", head), ("disprove-tests/real", "")]);
    let add = |more: &str| {
        project.write("code.c", format!("{head}{more}"));
        project.check(&["code.c", "--branches", "search", "--write-tests"]);
    };
    add("");
    let path = project.root().join("disprove-tests/code_test.c");
    let own = "TEST(mine) { fclose(fopen(\"real\", \"r\")); }\n// ---- The runner.";
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("// ---- The runner.", own))
        .unwrap();
    let variable = "int home(void) { return *getenv(\"HOME\"); }\n";
    add(variable);
    add(&format!("{variable}void load(void) {{ fclose(fopen(\"real\", \"r\")); }}\n"));
    let command = "cc -fsanitize=address,undefined -fno-sanitize-recover=all code_test.c && ./a.out";
    let run = Command::new("sh").args(["-c", command]).current_dir(path.parent().unwrap()).output().unwrap();
    let said = String::from_utf8(run.stdout).unwrap();
    let outcomes: Vec<&str> = said.lines().map(|line| line.split('_').next().unwrap()).collect();
    assert_eq!(outcomes, ["FAIL share", "PASS mine", "FAIL home", "FAIL load"]);
}
