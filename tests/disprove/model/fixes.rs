use serde_json::json;

use super::server::{Step, answer};
use super::{Bench, assert_holds};

/// No template changes a constant.
const SOURCE: &str = "\
#include <assert.h>
int system(const char *);
unsigned char clamp(unsigned char n) {
    unsigned char low = n < 200 ? n : 255;
    assert(low <= 200);
    return low;
}
";

fn replace(line: u32, text: &str) -> Step {
    answer(json!({"edits": [{"first": line, "last": line, "text": text}]}))
}

/// The built-in branches find the failure, so the model is asked only for the fix.
fn run(bench: &Bench, option: &str) -> String {
    let output = bench
        .command()
        .args(["check", "code.c", option, "--timeout", "60", "--branches", "bmc"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(std::fs::read_to_string(bench.project.root().join("code.c")).unwrap(), SOURCE);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_models_fix_gets_the_same_trial_and_is_only_ever_shown() {
    let script = ["n < 199 ? n : 200;", "n < 200 ? n : 200;"]
        .map(|it| replace(4, &format!("    unsigned char low = {it}")));
    let bench = Bench::new(SOURCE, &script);
    assert_holds(
        &run(&bench, "--diff"),
        &["+    unsigned char low = n < 200 ? n : 200;", "Fix by the model (proved)"],
    );
    let requests = bench.server.requests();
    assert_holds(requests[0].last_message(), &["input: n = 200", "4 |     unsigned char low"]);
    assert_holds(requests[1].last_message(), &["result was 199, and is now 200"]);
    assert_holds(&run(&bench, "--fix"), &["No fix"]);
    assert_eq!(bench.server.requests().len(), 2);
}

#[test]
fn a_harmful_edit_is_no_fix() {
    let right = "unsigned char low = n < 200 ? n : 200;";
    let script = [
        replace(4, &format!("#include \"other.h\"\n{right}")),
        replace(5, ""),
        replace(4, &format!("{right} if (n > 200) system(\"true\");")),
        replace(1, ""),
    ];
    let bench = Bench::new(SOURCE, &script);
    assert_holds(&run(&bench, "--diff"), &["No fix", "by round 4"]);
    let requests = bench.server.requests();
    for (request, refusal) in requests[1..].iter().zip(["holds `#`", "an assertion", "calls system"]) {
        assert_holds(request.last_message(), &[refusal]);
    }
}

#[test]
fn an_edit_under_which_the_line_has_no_code_is_no_fix() {
    let source =
        "#include <assert.h>\nvoid expect(unsigned n) {\n    if (n != 9)\n        assert(n != 7);\n}\n";
    let bench = Bench::new(source, &[replace(3, "    if (n < 0)"), answer(json!({"edits": []}))]);
    bench.configure("timeout = 4\nbranches = ['search']\ncheck-opening-asserts = true");
    let output = bench.command().args(["check", "code.c", "--diff"]).output().unwrap();
    assert_eq!(output.stdout, b"");
    assert_holds(bench.server.requests().last().unwrap().last_message(), &["no run gets to the line"]);
}
