use std::path::Path;

use super::server::{Server, raw, say};
use super::{Bench, KEY, LOCK, MODEL_ALONE, assert_holds, check_with, propose};

fn all_text_under(folder: &Path) -> String {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    files
        .filter_map(|file| std::fs::read(file.path()).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

#[test]
fn only_the_unit_and_what_it_reaches_are_sent() {
    let source = "\
#include <stdio.h>
#include \"types.h\"
static const char *password = \"hunter2\";
const char *other(void) { return password; }
static int weight(gram g) { return g / 2; } // a private remark
int entry(gram g) { return weight(g) + __FILE__[0]; }
";
    let bench = Bench::new(source, &[say("{\"can_fail\": false}")]);
    bench.project.write("types.h", "typedef short gram;\nstruct blueprint { int x; };\n");
    bench.check(&[MODEL_ALONE, &["--function", "entry"]].concat());
    let sent = bench.server.requests()[0].body.to_string();
    assert_holds(&sent, &["1 | typedef short gram;", "5 | static int weight", "6 | int entry"]);
    for private in ["hunter2", "remark", "blueprint", "printf", bench.project.root().to_str().unwrap()] {
        assert!(!sent.contains(private), "{private}");
    }
}

#[test]
fn the_key_goes_in_its_header_and_nowhere_else() {
    let bench = Bench::new(LOCK, &[say(format!("Your key is {KEY}")), propose("4242, 7")]);
    let arguments =
        ["--model-only", "--branches", "search", "--timeout", "300", "--model-transcripts", "talks"];
    let run = check_with(bench.command().env("DISPROVE_LOG", "trace"), &arguments);
    let request = &bench.server.requests()[1];
    assert_holds(&request.head, &["POST /v1/chat/completions", &format!("authorization: Bearer {KEY}")]);
    assert_holds(&all_text_under(&bench.project.root().join("talks")), &["Your key is [key]", "4242, 7"]);
    let stored = all_text_under(bench.project.root().parent().unwrap());
    for text in [run.stdout, run.stderr, stored, request.body.to_string()] {
        assert!(!text.contains(KEY));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::following(&[propose("4242, 7")]);
    let redirect = raw(307, "").with_header(&format!("Location: {}/chat/completions", elsewhere.url));
    assert_holds(&Bench::new(LOCK, &[redirect]).check(MODEL_ALONE).stderr, &["redirects"]);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_local_model_is_not_reached_through_a_proxy() {
    let proxy = Server::following(&[raw(502, "")]);
    let bench = Bench::new(LOCK, &[propose("4242, 7")]);
    assert_eq!(
        check_with(bench.command().env("HTTP_PROXY", &proxy.url), MODEL_ALONE).verdicts(),
        ["violated"]
    );
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_project_cannot_choose_the_model() {
    let bench = Bench::new(LOCK, &[propose("4242, 7")]);
    bench.project.write("disprove.toml", format!("[model]\nname = 'm'\nbase-url = '{}'", bench.server.url));
    let output = bench.project.run(&["check", "code.c"]);
    assert_eq!(output.status.code(), Some(2));
    assert_holds(&String::from_utf8_lossy(&output.stderr), &["a project cannot set `model`"]);
    assert!(bench.server.requests().is_empty());
}

#[test]
fn no_model_overrules_the_environment() {
    let bench = Bench::new(LOCK, &[propose("4242, 7")]);
    bench.configure("[model]\nonly = true");
    let run = bench.check(&["--no-model", "--branches", "search", "--timeout", "300", "--no-cache"]);
    assert_eq!(run.results[0]["proposer"], "built-in");
    assert!(bench.server.requests().is_empty());
}

#[test]
fn a_mistake_in_the_settings_does_not_print_the_key() {
    let bench = Bench::new(LOCK, &[propose("")]);
    for (value, said) in [(KEY, "line 2"), ("123456789", "model.api-key")] {
        bench.configure(&format!("[model]\napi-key = {value}"));
        let stderr = String::from_utf8(bench.project.run(&["check", "code.c"]).stderr).unwrap();
        assert!(stderr.contains(said) && !stderr.contains(value), "{stderr}");
    }
}
