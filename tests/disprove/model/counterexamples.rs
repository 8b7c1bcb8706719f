use serde_json::json;

use super::server::{TOKENS_PER_REPLY, answer, say};
use super::{Bench, LOCK, MODEL_ALONE, assert_holds, propose};

#[test]
fn each_miss_is_explained_until_an_input_fails() {
    let bench = Bench::new(LOCK, &[propose("4242, 50"), propose("4242, 2"), propose("4242, 7")]);
    let result = &bench.check(MODEL_ALONE).results[0];
    assert_eq!([&result["verdict"], &result["branch"], &result["proposer"]], ["violated", "search", "model"]);
    assert_eq!(result["findings"][0]["line"], 7);
    assert_eq!([&result["model"]["rounds"], &result["model"]["tokens"]], [3, 3 * TOKENS_PER_REPLY]);

    let requests = bench.server.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[0].body["temperature"], 0.8);
    assert_holds(
        requests[0].last_message(),
        &["7 | assert(rank != 21);", "Work back from the line that fails"],
    );
    assert_holds(requests[1].last_message(), &["assumption at code.c:4 refused"]);
    assert_holds(requests[2].last_message(), &["Line 7 ran and did not fail", "rank = 6"]);
}

#[test]
fn the_branch_where_a_run_left_the_path_is_named() {
    let bench = Bench::new(LOCK, &[propose("17, 7"), propose("4242, 7")]);
    assert_eq!(bench.check(MODEL_ALONE).verdicts(), ["violated"]);
    assert_holds(
        bench.server.requests()[1].last_message(),
        &["after line 5: line 7 never ran", "code = 17", "4242 with 17"],
    );
}

#[test]
fn a_false_claim_is_no_finding_and_stops_at_round_15() {
    let bench = Bench::new(&LOCK.replace("21", "22"), &[propose("4242, 7")]);
    let run = bench.check(MODEL_ALONE);
    run.assert_unknown("model");
    assert_eq!(run.results[0]["findings"], json!([]));
    assert_holds(run.reason(), &["round 15"]);
    assert_eq!(bench.server.requests().len(), 15);
}

#[test]
fn a_claim_of_safety_is_no_proof() {
    let bench = Bench::new(LOCK, &[answer(json!({ "can_fail": false }))]);
    bench.check(MODEL_ALONE).assert_unknown("model");
    assert_eq!(bench.server.requests().len(), 1);
}

#[test]
fn a_hundred_thousand_values_fit_in_a_line() {
    let source = "\
#include <assert.h>
int __VERIFIER_nondet_int(void);
int main(void) {
    for (int i = 0; i < 100000; i++)
        if (__VERIFIER_nondet_int() != 5 + 2 * i) return 0;
    assert(0);
}
";
    let bench = Bench::new(source, &[propose("ramp(100000, 5, 2)")]);
    assert_eq!(bench.check(MODEL_ALONE).verdicts(), ["violated"]);
}

#[test]
fn an_unreadable_reply_is_sent_back_with_the_reason() {
    let bench = Bench::new(LOCK, &[say("It fails."), propose("code = 4242"), propose("4242, 7")]);
    assert_eq!(bench.check(MODEL_ALONE).verdicts(), ["violated"]);
    let requests = bench.server.requests();
    assert_holds(requests[1].last_message(), &["holds no JSON object"]);
    assert_holds(requests[2].last_message(), &["`code` where a value should be"]);
}

#[test]
fn the_model_is_told_of_contracts() {
    let source = "//@ requires n < 90;\n//@ ensures \\result != 35;\nint next(short n) { return n + 1; }\n";
    let bench = Bench::new(source, &[propose("34")]);
    assert_eq!(bench.check(MODEL_ALONE).verdicts(), ["violated"]);
    assert_holds(bench.server.requests()[0].last_message(), &["n < 90", "`next` ensures `\\result != 35`"]);
}

#[test]
fn a_program_without_inputs_is_just_run() {
    let bench = Bench::new("#include <assert.h>\nint main(void) { assert(1 + 1 == 3); }\n", &[propose("")]);
    let result = &bench.check(MODEL_ALONE).results[0];
    assert_eq!([&result["verdict"], &result["proposer"]], ["violated", "built-in"]);
    assert!(bench.server.requests().is_empty());
}

#[test]
fn rounds_temperature_and_tokens_can_be_set() {
    let bench = Bench::new(LOCK, &[propose("1, 1")]);
    bench.check(&[MODEL_ALONE, &["--model-rounds", "2", "--model-temperature", "0.2"]].concat());
    assert_eq!(bench.server.requests().len(), 2);
    assert_eq!(bench.server.requests()[1].body["temperature"], 0.2);

    let run = bench.check(&[MODEL_ALONE, &["--model-tokens", "3500"]].concat());
    assert_holds(run.reason(), &["limit on tokens"]);
    assert!((1..=3500).contains(&run.results[0]["model"]["tokens"].as_u64().unwrap()));
}

#[test]
fn an_unchanged_unit_is_not_asked_about_twice() {
    let bench = Bench::new(LOCK, &[propose("1, 1"), propose("4242, 7")]);
    let with_cache = &MODEL_ALONE[..MODEL_ALONE.len() - 1];
    let requests_after = |source: &str, arguments| {
        bench.project.write("code.c", source);
        assert_eq!(bench.check(arguments).verdicts(), ["violated"]);
        bench.server.requests().len()
    };
    assert_eq!(requests_after(LOCK, with_cache), 2);
    assert_eq!(requests_after(&format!("// Moved down.\nint unrelated;\n{LOCK}"), with_cache), 2);
    assert_eq!(requests_after(&LOCK.replace("return 0", "return 1"), with_cache), 3);
    assert_eq!(requests_after(LOCK, MODEL_ALONE), 4);
}

#[test]
fn a_unit_that_settles_at_once_costs_no_request() {
    let bench = Bench::new("int half(int n) { return n / 2; }\n", &[propose("1")]);
    assert_eq!(bench.check(&["--timeout", "300", "--no-cache"]).verdicts(), ["proved"]);
    assert!(bench.server.requests().is_empty());
}

#[test]
fn a_value_beyond_a_limit_is_not_altered_silently() {
    let source = "#include <string.h>\nunsigned long size(const char *text) { return strlen(text); }\n";
    let bench =
        Bench::new(source, &[propose("1024, repeat(1024, 'a')"), answer(json!({ "can_fail": false }))]);
    let run = bench.check(MODEL_ALONE);
    let (requests, altered) =
        (bench.server.requests(), "is 1024 and was taken as 121, since it may only be from 0 to 300");
    assert_holds(requests[0].last_message(), &["300"]);
    assert_holds(requests[1].last_message(), &[altered]);
    assert_holds(run.reason(), &[altered]);
}

#[test]
fn a_generator_computes_an_input_and_can_do_nothing_else() {
    let source = "\
#include <assert.h>
static unsigned long long mix(unsigned long long x) { return (x ^ x >> 31) * 0x9e3779b97f4a7c15u; }
/* The key is the fourth byte's digest. */
void enter(unsigned long long key) {
    if (mix(mix(mix(mix(key)))) != mix(mix(mix(mix(mix(4)))))) return;
    assert(0);
}
static const char *password = \"hunter2\"; /* private */
";
    let generate = |body: &str| answer(json!({ "can_fail": true, "generator": body }));
    let script = ["#include \"code.c\"", "enter(mix(4));", "emit_value(mix(4));"].map(generate);
    let bench = Bench::new(source, &script);
    bench.configure("[model]\ntimeout = 300");
    bench.project.write("disprove.toml", "timeout = 3\nbranches = ['search']");
    let result = &bench.check(&["--no-cache", "--function", "enter"]).results[0];
    assert_eq!([&result["verdict"], &result["proposer"]], ["violated", "model"]);
    let requests = bench.server.requests();
    assert_holds(requests[0].last_message(), &["3 | /* The key is the fourth", "emit_value"]);
    assert!(!requests[0].last_message().contains("private"));
    assert_holds(requests[1].last_message(), &["holds `#`"]);
    assert_holds(requests[2].last_message(), &["the generator itself failed"]);
}
