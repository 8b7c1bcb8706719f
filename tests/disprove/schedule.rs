//! Budgets, repeatable runs, and what the command line prints when.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::Project;

/// Each has a line that no run reaches, so its search wants more time.
fn hard_functions(count: usize) -> String {
    let one = |number| {
        format!(
            "int hard_{number}(const char *text) {{\n    unsigned sum = 0;\n    while (*text) sum += 2u * (unsigned char)*text++;\n    \
             if (sum % 2)\n        return {number};\n    return 0;\n}}\n"
        )
    };
    (0..count).map(one).collect()
}

fn reasons(project: &Project, more: &[&str]) -> Vec<String> {
    let output =
        project.run(&[&["check", "code.c", "--format", "json", "--branches", "search"], more].concat());
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["reason"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_same_runs_are_made_with_any_number_of_jobs() {
    let project = Project::with(&[("code.c", &hard_functions(3))]);
    let [one, three] = ["1", "3"].map(|jobs| reasons(&project, &["--no-cache", "--jobs", jobs]));
    assert!(one[0].starts_with("no failure in") && !one.concat().contains("clock"), "{one:?}");
    assert_eq!(one, three);
}

#[test]
fn a_budget_gives_each_function_a_verdict_and_a_later_check_goes_on() {
    let project = Project::with(&[("code.c", &hard_functions(4))]);
    let cut = reasons(&project, &["--budget", "0.01"]);
    assert!(
        cut.iter().all(|it| it.starts_with("no failure in") && it.contains("the file's budget")),
        "{cut:?}"
    );
    let whole = reasons(&project, &[]);
    assert!(!whole.concat().contains("budget"), "{whole:?}");
    assert_eq!(reasons(&project, &["--budget", "0.01"]), whole);
}

#[test]
fn an_error_is_printed_while_its_file_is_still_being_checked() {
    let code = hard_functions(1) + "int share(int parts) { return 6 / parts; }\n";
    let project = Project::with(&[("code.c", &code)]);
    let arguments = ["check", "code.c", "--branches", "search", "--timeout", "10000"];
    let mut child = project.command().args(arguments).stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let is_running = child.try_wait().unwrap().is_none();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(first.starts_with("error[division-by-zero]") && is_running, "{first}");
}

#[test]
fn a_long_report_fits_a_screen_unless_it_is_verbose() {
    let code: String =
        (0..60).map(|number| format!("int same_{number}(void) {{ return {number}; }}\n")).collect();
    let project = Project::with(&[("code.c", &code)]);
    let [short, long] = [&[][..], &["--verbose"]].map(|more| {
        String::from_utf8(project.run(&[&["check", "code.c", "--branches", "search"], more].concat()).stdout)
            .unwrap()
    });
    assert!(
        short.starts_with("code.c: 60 functions: 60 bounded\n--verbose") && short.lines().count() < 6,
        "{short}"
    );
    assert!(long.contains("same_59") && long.ends_with("No errors. 60 functions: 60 bounded.\n"), "{long}");
}
