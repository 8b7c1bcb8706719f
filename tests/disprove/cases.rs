//! Runs the lists in `tests/cases`.

use std::path::Path;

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
        "quiet" => {
            errors.is_empty() && verdicts.iter().any(|verdict| !matches!(*verdict, "skipped" | "unknown"))
        }
        "silent" => errors.is_empty(),
        "unproved" => !verdicts.contains(&"proved"),
        allowed => verdicts.iter().all(|verdict| allowed.split('|').any(|name| name == *verdict)),
    }
}

fn run_list(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut wrong = Vec::new();
    for row in std::fs::read_to_string(folder.join(name)).unwrap().lines().skip(1) {
        let [file, function, expect, kind, line, options] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let project = Project::with(&[("code.c", &std::fs::read_to_string(folder.join(file)).unwrap())]);
        // A conclusive answer ends the race, so only the others wait for their budget.
        let timeout = if matches!(expect, "quiet" | "silent" | "unproved" | "hint") { "4" } else { "60" };
        let mut arguments = vec!["code.c", "--timeout", timeout];
        arguments.extend(["--function", function].iter().filter(|_| !function.is_empty()));
        arguments.extend(options.split_whitespace());
        let results = project.check(&arguments);
        if !holds(expect, kind, line, &results) {
            wrong.push(format!("{row}: {results:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_race() {
    run_list("race.tsv");
}

#[test]
fn ordinary_functions() {
    run_list("functions.tsv");
}

#[test]
fn old_new_and_generated_c() {
    run_list("dialects.tsv");
}
