use serde_json::Value;

use super::server::{Step, error, raw, say};
use super::{Bench, KEY, LOCK, MODEL_ALONE, assert_holds, check_with, propose};

/// CBMC settles the first two. It leaves the others open, so their race waits for the model.
const FOUR_UNITS: &str = "\
int half(int n) { return n / 2; }
int share(int n) { return 100 / n; }
int first(const char *bytes, unsigned length) { return length ? bytes[0] : 0; }
int last(const char *bytes, unsigned length) { return length ? bytes[length - 1] : 0; }
";
const VERDICTS: [&str; 4] = ["proved", "violated", "bounded", "bounded"];
const BESIDE_CBMC: &[&str] =
    &["--model-only", "--branches", "bmc,search", "--model-rounds", "2", "--no-cache"];

/// Checks that the verdicts are CBMC's own, and gives the warnings.
fn warnings_from(step: Step, model_seconds: u32) -> String {
    let bench = Bench::new(FOUR_UNITS, &[step]);
    bench.configure(&format!("timeout = 300\n[model]\ntimeout = {model_seconds}"));
    let run = bench.check(BESIDE_CBMC);
    assert_eq!(run.verdicts(), VERDICTS);
    assert!(!bench.server.requests().is_empty());
    assert!(!run.stdout.contains(KEY) && !run.stderr.contains(KEY));
    assert!(run.stderr.lines().count() <= 1, "{}", run.stderr);
    run.stderr
}

#[test]
fn useless_replies_change_no_verdict() {
    for step in [say("All of it is proved."), say("{\"can_fail\": tr"), say(Value::Null)] {
        assert_eq!(warnings_from(step, 300), "");
    }
}

#[test]
fn a_wrong_key_or_name_gets_one_message_and_changes_no_verdict() {
    let echo = format!("Incorrect API key provided: {KEY}");
    assert_holds(&warnings_from(error(401, &echo), 300), &["refused the key", "DISPROVE_API_KEY"]);
    assert_holds(&warnings_from(error(404, &echo), 300), &["no model named scripted", "DISPROVE_MODEL"]);
}

#[test]
fn a_wrong_key_or_name_is_known_under_status_400() {
    let gemini = raw(400, r#"[{"error": {"code": 400, "message": "Please pass a valid API key"}}]"#);
    let deepseek = error(400, "The supported API model names are a, b, but you passed scripted.");
    for (step, said) in [(gemini, "refused the key"), (deepseek, "no model named scripted")] {
        assert_holds(&Bench::new(LOCK, &[step]).check(MODEL_ALONE).stderr, &[said]);
    }
}

#[test]
fn a_failing_server_gets_one_message_and_changes_no_verdict() {
    let faults = [
        (error(429, "Slow down").with_header("Retry-After: 0"), "HTTP 429: Slow down"),
        (raw(500, "<html>").with_header("Retry-After: 0"), "HTTP 500"),
        (raw(200, "{\"choices\": ["), "not a chat reply"),
        (raw(200, &" ".repeat(9 << 20)), "over the limit of 8 MB"),
        (Step::Cut, "the connection was cut"),
    ];
    // Each mostly waits between its retries.
    std::thread::scope(|scope| {
        for (step, said) in faults {
            scope.spawn(move || assert_holds(&warnings_from(step, 300), &[said]));
        }
    });
}

#[test]
fn a_hang_changes_no_verdict() {
    let bench = Bench::new(FOUR_UNITS, &[Step::Hang]);
    bench.configure("timeout = 300\n[model]\ntimeout = 2");
    assert_eq!(bench.check(BESIDE_CBMC).verdicts(), VERDICTS);

    // With a week to wait, this ends only if CBMC's answer cancels the request.
    let settled = ["--function", "half", "--function", "share", "--timeout", "604800"];
    assert_eq!(bench.check(&[BESIDE_CBMC, &settled].concat()).verdicts(), VERDICTS[..2]);
}

#[test]
fn a_server_that_is_not_running_gets_one_message() {
    let bench = Bench::new(FOUR_UNITS, &[Step::Cut]);
    // The port is ours for as long as this socket lives, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}", socket.local_addr().unwrap());
    let run = check_with(bench.command().env("DISPROVE_BASE_URL", &address), MODEL_ALONE);
    assert_eq!(run.stderr.lines().count(), 1);
    assert_holds(&run.stderr, &["cannot reach", &address]);
}

#[test]
fn passing_faults_are_retried() {
    let busy = error(429, "Slow down").with_header("Retry-After: 0");
    let bench = Bench::new(LOCK, &[busy, Step::Cut, raw(503, ""), propose("4242, 7")]);
    let run = bench.check(MODEL_ALONE);
    assert_eq!((run.verdicts(), run.stderr.as_str()), (vec!["violated"], ""));
}

#[test]
fn no_retry_comes_before_the_server_allows_it() {
    let busy = error(429, "Slow down").with_header("Retry-After: 3600");
    let bench = Bench::new(LOCK, &[busy, propose("4242, 7")]);
    bench.check(MODEL_ALONE).assert_unknown("model");
    assert_eq!(bench.server.requests().len(), 1);
}

#[test]
fn fields_that_a_server_refuses_are_not_sent_again() {
    let script = [
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "Unsupported value: 'temperature' does not support 0.8 with this model."),
        propose("1, 1"),
        propose("4242, 7"),
    ];
    let bench = Bench::new(LOCK, &script);
    assert_eq!(bench.check(MODEL_ALONE).verdicts(), ["violated"]);
    let body = &bench.server.requests()[3].body;
    assert!(body["max_completion_tokens"].is_u64());
    assert_eq!([body.get("max_tokens"), body.get("temperature")], [None, None]);
}

#[test]
fn doctor_tests_the_endpoint() {
    for (step, status, said) in
        [(say("OK"), 0, "scripted answers at"), (error(401, KEY), 1, "refused the key")]
    {
        let bench = Bench::new(LOCK, &[step]);
        // Without provers, it checks the sample file only once.
        bench.configure("tools = { cbmc = '/no/cbmc' }\nmodel.reply-tokens = 20000");
        let output = bench.command().arg("doctor").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_holds(&text, &[said]);
        assert_eq!((output.status.code(), text.contains(KEY)), (Some(status), false));
        // With less room than a check gives, a reasoning model might not get to its answer.
        assert_eq!(bench.server.requests()[0].body["max_tokens"], 20000);
    }
}
