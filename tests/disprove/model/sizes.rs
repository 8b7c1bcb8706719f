use serde_json::{Value, json};

use super::server::{Step, answer};
use super::{Bench, assert_holds};

const COPY: &str = include_str!("../../cases/race/big_copy.c");
const LATE_INDEX: &str = include_str!("../../cases/race/late_index.c");

const SCALE_ALONE: &[&str] = &["--model-only", "--branches", "scale", "--timeout", "300", "--no-cache"];

fn shrink(sizes: Value) -> Step {
    answer(json!({ "independent": true, "sizes": sizes }))
}

#[test]
fn the_published_configuration_ends_at_scaled() {
    let either = json!({ "can_fail": false, "independent": true, "sizes": { "100000": 3 } });
    let bench = Bench::new(COPY, &[answer(either)]);
    let run = bench.check(&["--model-only", "--accept-scaled", "--timeout", "300", "--no-cache"]);
    let result = &run.results[0];
    assert_eq!([&result["verdict"], &result["branch"], &result["proposer"]], ["scaled", "scale", "model"]);
    assert_holds(run.reason(), &["100000 shrunk to 3"]);
}

#[test]
fn a_shrink_that_hides_a_failure_is_refused_by_the_slices() {
    let run = Bench::new(LATE_INDEX, &[shrink(json!({ "100000": 8 }))]).check(SCALE_ALONE);
    run.assert_unknown("smaller-sizes");
    assert_holds(run.reason(), &["slices differ"]);
}

#[test]
fn a_failure_of_the_small_program_counts_once_it_replays_at_full_size() {
    let source = "\
#include <assert.h>
int __VERIFIER_nondet_int(void);
int a[5000];
int main(void) {
    for (int i = 0; i < 5000; i++) a[i] = __VERIFIER_nondet_int();
    assert(a[5000 - 1] != 77);
}
";
    let run = Bench::new(source, &[shrink(json!({ "5000": 2 }))]).check(SCALE_ALONE);
    assert_eq!(run.verdicts(), ["violated"]);
}

#[test]
fn the_model_may_judge_that_sizes_matter() {
    let bench = Bench::new(COPY, &[answer(json!({ "independent": false, "sizes": { "100000": 3 } }))]);
    bench.check(SCALE_ALONE).assert_unknown("model");
    assert_holds(bench.server.requests()[0].last_message(), &["- 100000: the size of", "data dependences"]);
}

#[test]
fn only_listed_constants_can_change_and_only_to_smaller_numbers() {
    let script = [json!({ "0": 1 }), json!({ "100000": 0 }), json!({ "100000": "3]; int x[1" })].map(shrink);
    let bench = Bench::new(COPY, &script);
    bench.check(SCALE_ALONE).assert_unknown("model");
    let requests = bench.server.requests();
    assert_eq!(requests.len(), 3);
    assert_holds(requests[1].last_message(), &["`0` is not the value of a listed constant"]);
    assert_holds(requests[2].last_message(), &["from 1 to 100000"]);
}
