//! Plants faults in functions that deduction proves, sees each in a run, and sees that the route alone proves none.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, check, reason_codes};

const ALONE: [&str; 4] = ["--route", "deduction", "--timeout", "120"];

struct Planted {
    project: Project,
    source: String,
}

impl Planted {
    fn in_file(name: &str) -> Self {
        let read = |name: &str| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/planted");
            std::fs::read_to_string(folder.join(name)).unwrap()
        };
        let source = read(name);
        Self { project: Project::with(&[("planted.h", &read("planted.h")), ("code.c", &source)]), source }
    }

    /// Those that have this fault, or with 0, any.
    fn functions(&self, fault: u32) -> BTreeSet<&str> {
        let runs = self.source.lines().filter_map(|line| match line.split_once('(')? {
            ("RUN", rest) => {
                rest.split_once(", ").map(|(function, rest)| (function, rest[..1].parse().unwrap()))
            }
            ("CASE", rest) => Some((rest.split_once(',')?.0, 1)),
            _ => None,
        });
        runs.filter(|run| fault == 0 || run.1 == fault).map(|run| run.0).collect()
    }

    fn results(&self, fault: u32) -> Vec<Value> {
        let (functions, flag) = (self.functions(fault), format!("-DFAULT={fault}"));
        let chosen: Vec<&str> = functions.iter().flat_map(|function| ["--function", function]).collect();
        let results = self.project.check(&[&["code.c"][..], &ALONE, &chosen, &["--", &flag]].concat());
        assert_eq!(results.len(), functions.len());
        results
    }

    fn confirm_by_runs(&self, fault: u32) {
        let (root, flag) = (self.project.root(), format!("-DFAULT={fault}"));
        let flags = [
            "-w",
            "-fno-builtin",
            "-fsanitize=address,undefined",
            "-fno-sanitize-recover=all",
            "-DRUNS",
            &flag,
        ];
        assert!(
            Command::new("cc")
                .current_dir(&root)
                .args(flags)
                .args(["code.c", "-lm"])
                .status()
                .unwrap()
                .success()
        );
        let passes = |run: &str| {
            let options = "detect_leaks=0:allocator_may_return_null=1:symbolize=0";
            let output =
                Command::new(root.join("a.out")).env("RUN", run).env("ASAN_OPTIONS", options).output();
            output.unwrap().status.success()
        };
        assert!(passes("nothing"));
        for function in self.functions(fault) {
            assert!(!passes(&format!("{function} {fault}")), "fault {fault} of {function} is none");
        }
    }

    fn check(&self) {
        let mut wrong: Vec<String> = self
            .results(0)
            .iter()
            .filter(|it| it["verdict"] != "proved")
            .map(|it| format!("safe: {it}"))
            .collect();
        for fault in (1..=3).filter(|&fault| !self.functions(fault).is_empty()) {
            self.confirm_by_runs(fault);
            // `violated` would mean that only the native runs after a proof had caught it.
            let is_declined = |result: &&Value| {
                result["verdict"] == "unknown"
                    && matches!(reason_codes(result)[..], ["possible-failure" | "unsupported"])
            };
            wrong.extend(
                self.results(fault).iter().filter(|it| !is_declined(it)).map(|it| format!("{fault}: {it}")),
            );
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
fn no_fault_in_a_buffer_or_a_string_is_proved() {
    Planted::in_file("buffers.c").check();
}

#[test]
fn no_broken_invariant_is_proved() {
    Planted::in_file("objects.c").check();
}

#[test]
fn no_change_through_a_shared_pointer_is_missed() {
    Planted::in_file("sharing.c").check();
}

#[test]
fn each_contract_allows_what_the_real_function_does() {
    Planted::in_file("library.c").check();
}

#[test]
fn a_proof_states_its_invariant_and_who_may_change_the_object() {
    let result =
        check(include_str!("../cases/everyday/ring.c"), &[&ALONE[..], &["--function", "ring_push"]].concat())
            .remove(0);
    assert_eq!(result["proof"]["invariants"], serde_json::json!(["between calls: ring->head <= 15"]));
    let assumed = "ring comes from ring_init, and is changed only by ring_push, ring_pop";
    assert!(result["assumptions"].to_string().contains(assumed), "{result}");
}

#[test]
fn a_proof_leaves_open_just_the_kinds_that_it_cannot_rule_out() {
    let results = check(include_str!("../cases/planted/tidiness.c"), &ALONE);
    assert_eq!(results.len(), 23);
    for result in results {
        let (name, assumed) = (result["function"].as_str().unwrap(), result["assumptions"].to_string());
        assert_eq!(result["verdict"], "proved", "{result}");
        for (ending, words) in
            [("_leak", "no block leaks"), ("_unset", "no unset value"), ("_hang", "it returns")]
        {
            assert_eq!(assumed.contains(words), name.ends_with(ending), "{result}");
        }
    }
}
