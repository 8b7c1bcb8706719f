//! A model that would never answer is not asked again, and the user hears why.

use serde_json::{Value, json};

use super::server::{Step, error, raw, say};
use super::{Bench, LOCK, MODEL_ALONE, assert_holds, propose};

fn choice(choice: Value) -> Step {
    raw(200, &json!({ "choices": [choice] }).to_string())
}

#[track_caller]
fn assert_stops(step: Step, requests: usize, reason: &str, warning: &str) {
    let bench = Bench::new(LOCK, &[step]);
    let run = bench.check(MODEL_ALONE);
    assert_eq!((bench.server.requests().len(), run.stderr.lines().count()), (requests, 1), "{}", run.stderr);
    run.assert_unknown("model");
    assert_holds(run.reason(), &[reason]);
    assert_holds(&run.stderr, &[warning]);
}

#[test]
fn a_reply_that_is_all_reasoning_is_the_last() {
    for step in [
        choice(
            json!({ "message": { "content": null, "reasoning_content": "Hm" }, "finish_reason": "length" }),
        ),
        choice(json!({ "message": { "content": "<think>Hm" }, "finish_reason": "length" })),
        error(400, "Could not finish the message because max_tokens or model output limit was reached."),
    ] {
        assert_stops(step, 1, "on reasoning", "Raise reply-tokens");
    }
}

#[test]
fn a_refusal_is_the_last_reply() {
    for (step, reason) in [
        (choice(json!({ "message": { "content": null, "refusal": "Not\nthis" } })), "Not this"),
        (say(json!([{ "type": "refusal", "refusal": "Not this" }])), "Not this"),
        (choice(json!({ "finish_reason": "content_filter: OTHER" })), "content filter"),
        (raw(400, r#"{"error": {"code": "content_filter", "message": "No"}}"#), "content filter"),
    ] {
        assert_stops(step, 1, reason, "declined to answer");
    }
}

#[test]
fn three_replies_in_a_row_without_an_answer_are_the_last() {
    assert_stops(say("I cannot help with that."), 3, "no JSON object", "3 replies in a row");

    let in_parts = say(json!([{ "type": "text", "text": r#"{"can_fail": true, "input": "4242, 7"}"# }]));
    let script = [say("Hm"), say("Hm"), propose("no input"), say("Hm"), say("Hm"), in_parts];
    let run = Bench::new(LOCK, &script).check(MODEL_ALONE);
    assert_eq!((run.verdicts(), run.stderr.as_str()), (vec!["violated"], ""));
}
