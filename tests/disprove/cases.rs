//! Runs the lists in `tests/cases`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Project;

fn holds(expect: &str, kind: &str, line: &str, results: &[Value]) -> bool {
    let verdicts: Vec<&str> = results.iter().map(|result| result["verdict"].as_str().unwrap()).collect();
    let findings: Vec<&Value> =
        results.iter().flat_map(|result| result["findings"].as_array().unwrap()).collect();
    let errors: Vec<&&Value> = findings.iter().filter(|finding| finding["severity"] == "error").collect();
    let is_wanted =
        |finding: &Value| finding["kind"] == kind && finding["line"] == line.parse::<u64>().unwrap();
    match expect {
        "violated" => !errors.is_empty() && errors.iter().all(|error| is_wanted(error)),
        "hint" => errors.is_empty() && findings.iter().any(|finding| is_wanted(finding)),
        "found" => findings.iter().any(|finding| is_wanted(finding)),
        "quiet" => {
            errors.is_empty() && verdicts.iter().any(|verdict| !matches!(*verdict, "skipped" | "unknown"))
        }
        "silent" => errors.is_empty(),
        "unproved" => !verdicts.contains(&"proved"),
        allowed => verdicts.iter().all(|verdict| allowed.split('|').any(|name| name == *verdict)),
    }
}

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

/// A copy of one folder of cases, which may include and link each other.
fn project_of(folder: &str) -> Project {
    let project = Project::with(&[]);
    for entry in ignore::Walk::new(cases().join(folder)) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            project
                .write(path.strip_prefix(cases()).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    project
}

fn run_list(name: &str, more_options: &[&str]) {
    let project = project_of(name);
    let mut wrong = Vec::new();
    for row in std::fs::read_to_string(cases().join(format!("{name}.tsv"))).unwrap().lines().skip(1) {
        let [file, function, expect, kind, line, options] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        // A conclusive answer ends the race, so only the others wait for their budget. A route ends by itself.
        let waits =
            more_options.is_empty() && matches!(expect, "quiet" | "silent" | "unproved" | "hint" | "found");
        let mut arguments = vec![file, "--timeout", if waits { "4" } else { "60" }];
        arguments.extend(more_options);
        arguments.extend(["--function", function].iter().filter(|_| !function.is_empty()));
        arguments.extend(options.split_whitespace());
        let results = project.check(&arguments);
        if results.is_empty() || !holds(expect, kind, line, &results) {
            wrong.push(format!("{row}: {results:?}"));
        }
    }
    assert!(wrong.is_empty(), "{more_options:?}: {wrong:#?}");
}

#[test]
fn the_race() {
    run_list("race", &[]);
}

#[test]
fn ordinary_functions() {
    run_list("functions", &[]);
}

#[test]
fn everyday_functions_are_proved() {
    let results = project_of("everyday").check(&["everyday", "--route", "deduction", "--timeout", "120"]);
    let unproved =
        results.iter().filter(|it| it["verdict"] != "proved").map(|it| (&it["function"], &it["reason"]));
    let reason = "no proof: nothing shows that `node` is valid (list.c:25)";
    assert_eq!((results.len(), Vec::from_iter(unproved)), (36, vec![(&"list_pop".into(), &reason.into())]));
}

#[test]
fn old_new_and_generated_c() {
    run_list("dialects", &[]);
}

#[test]
fn faults_that_are_easy_to_misread_are_not_proved() {
    run_list("unsound", &[]);
}

#[test]
fn no_route_alone_proves_them() {
    for route in ["unrolling", "induction", "deduction", "exhaustive", "values"] {
        run_list("unsound", &["--route", route]);
    }
}

#[test]
fn rules_of_use_that_a_project_only_shows() {
    run_list("usage", &[]);
}

#[test]
fn what_users_of_other_tools_report() {
    run_list("reports", &[]);
}

#[test]
fn faults_that_need_depth_size_or_the_outside_world() {
    run_list("reach", &[]);
}

#[test]
fn code_for_other_machines() {
    run_list("targets", &[]);
}
