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

    /// Returns the results of the safe versions.
    fn check(&self) -> Vec<Value> {
        let safe = self.results(0);
        let mut wrong: Vec<String> =
            safe.iter().filter(|it| it["verdict"] != "proved").map(|it| format!("safe: {it}")).collect();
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
        safe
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
    assert_eq!(results.len(), 25);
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

#[test]
fn no_change_through_a_const_pointer_is_missed() {
    Planted::in_file("casts.c").check();
}

#[test]
fn the_library_takes_no_null_with_a_count_of_zero() {
    Planted::in_file("nothing.c").check();
}

#[test]
fn no_fault_is_proved_through_a_contract() {
    for result in Planted::in_file("contracts.c").check() {
        assert!(result["proof"]["route"].to_string().contains("using the proof of"), "{result}");
    }
}

#[test]
fn a_proof_does_not_grow_with_the_calls_below_it() {
    let mut source = "static unsigned f0(unsigned x) { return x / 3; }\n".to_owned();
    for level in 1..=24 {
        source +=
            &format!("static unsigned f{level}(unsigned x) {{ return f{0}(x) ^ f{0}(x + 1); }}\n", level - 1);
    }
    let result = check(&source, &ALONE).remove(0);
    assert_eq!(result["proof"]["route"], "deduction, using the proof of f23", "{result}");
}

#[test]
fn a_proof_lists_what_it_assumes_of_pointers_and_results() {
    let source = "int g; static int a[4];
        int aliased(int *p) { int old = g; *p = 9; return a[g - old]; }
        void casts(const int *p) { *(int *)p = 1; }
        int falls(int x) { if (x) return 1; }
        int returns(const int *x) { switch (*x) { case 1: return 1; default: for (;;) return 2; } }";
    let words = ["no argument points into g\"", "what p points to may be written", "no unset value"];
    for route in ["deduction", "unrolling"] {
        let results = check(source, &["--route", route, "--timeout", "120"]);
        assert_eq!(results.len(), 4);
        for (position, result) in results.iter().enumerate() {
            let listed = words.map(|it| result["assumptions"].to_string().contains(it));
            assert!(
                result["verdict"] == "proved" && listed == [0, 1, 2].map(|it| it == position),
                "{result}"
            );
        }
    }
}

#[test]
fn an_invariant_that_the_user_wrote_is_checked_and_used() {
    let source = "#define ROOM 100
        static int cells[ROOM];
        struct pair { int left, right, spare; };
        //@ type invariant fits(struct pair p) = p.left + 2 * p.right + p.spare == ROOM - 1;
        void pair_init(struct pair *pair) { pair->left = pair->right = 0; pair->spare = 99; }
        void pair_left(struct pair *pair) { if (pair->spare > 0) pair->left++, pair->spare--; }
        void pair_right(struct pair *pair) { if (pair->spare > 1) pair->right++, pair->spare -= 2; }
        int pair_get(const struct pair *pair) { return cells[pair->right * 2]; }
        int split(int turn) {
            int ones = 0, twos = 0, spare = 99;
            //@ loop invariant ones + 2 * twos + spare == \\at(spare, LoopEntry);
            while (spare > 1) if (ones < 20 || ones < turn) ones++, spare--; else twos++, spare -= 2;
            return cells[twos * 2];
        }";
    let chosen = [&ALONE[..], &["--function", "pair_get", "--function", "split"]].concat();
    for result in check(source, &chosen) {
        assert_eq!(result["verdict"], "proved", "{result}");
    }
    for result in check(&source.replace("spare -= 2", "spare--"), &chosen) {
        assert!(
            result["verdict"] == "unknown" && result["reason"].to_string().contains("may not hold"),
            "{result}"
        );
    }
}

#[test]
fn a_precondition_is_proposed_only_if_the_callers_keep_it() {
    let count = |name: &str| {
        format!(
            "int {name}(const item *v, size_t n) {{ int all = 0; while (n) all += !v[--n].on; return all; }}\n"
        )
    };
    let source = "#include <stddef.h>\ntypedef struct { char on; } item;\n".to_owned()
        + &["kept", "broken", "far"].map(count).concat()
        + "int constant(void) { item v[2] = {0}; return kept(v, sizeof v / sizeof *v); }
           int tests(const item *v, size_t n) { return n < 500 ? kept(v, n) : 0; }
           int hands_on(const item *v, size_t n) { return broken(v, n); }
           int length(const char *text) { int all = 0; while (*text++) all++; return all; }";
    let other = "int other(void *v, long n) { return far(v, n) + length(\"a\"); }";
    let project = Project::with(&[("code.c", &source), ("other.c", other)]);
    let results = project.check(&["code.c", "--branches", "scale", "--timeout", "120"]);
    let proposed = |name: &str| {
        let result = results.iter().find(|it| it["function"] == name).unwrap();
        Some(result["reason"].as_str()?.split_once("`requires ")?.1.split_once('`')?.0)
    };
    let expected = [Some("n <= 2147483647"), None, None, Some("__builtin_strlen(text) <= 2147483647")];
    assert_eq!(["kept", "broken", "far", "length"].map(proposed), expected, "{results:#?}");
}
