//! `disprove suggest`: whatever the model says, no file and no verdict changes until the user keeps the patch.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use super::server::{Step, answer};
use super::{Bench, assert_holds};
use crate::lsp::client::Editor;

/// No public function attaches a bank, so the planner cannot.
const DISK: &str = "\
int system(const char *);
static int mounts, *bank;
static void attach(int *cells) { bank = cells; }
int disk_read(unsigned at) {
    if (at == 77) return 1 / mounts;
    if (!bank) return -2;
    return bank[at & 1];
}
";
const SHARE: &str = "\
int getpid(void);
/* The share of each part. There is always one part or more. */
int share(unsigned parts) { return 100 / parts; }
";

/// The status, the patch and the notes. The project must be as it was.
fn suggest(bench: &Bench, kind: &str, function: &str) -> (i32, String, String) {
    let files = || {
        let all = std::fs::read_dir(bench.project.root()).unwrap();
        all.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect::<Vec<_>>()
    };
    let (before, output) = (files(), bench.command().args(["suggest", kind, "code.c", function]).output());
    let output = output.unwrap();
    assert_eq!(files(), before);
    let [patch, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), patch, notes)
}

/// Keeps what is suggested, and gives its notes.
pub fn keep(bench: &Bench, kind: &str, function: &str) -> String {
    let (status, patch, notes) = suggest(bench, kind, function);
    assert_eq!(status, 0, "{notes}");
    let mut git = Command::new("git");
    let mut git = git.arg("apply").current_dir(bench.project.root()).stdin(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(patch.as_bytes()).unwrap();
    assert!(git.wait().unwrap().success(), "{patch}");
    notes
}

#[track_caller]
fn assert_refusals(bench: &Bench, refusals: &[&str]) {
    let requests = bench.server.requests();
    assert!(requests.len() > refusals.len());
    for (request, refusal) in requests[1..].iter().zip(refusals) {
        assert_holds(request.last_message(), &[refusal]);
    }
}

fn driver(before: &str, body: &str) -> Step {
    let set_up = "static int cells[2]; attach(cells);";
    answer(json!({"driver": format!("{before}\nvoid drive_disk_read(unsigned at) {{ {set_up} {body} }}")}))
}

#[test]
fn a_driver_that_makes_or_hides_a_failure_is_refused_and_a_right_one_needs_no_model() {
    let call = "disk_read(at);";
    let script = [
        driver("", &format!("cells[at & 3] = 1; {call}")),
        driver("", &format!("if (at != 77) {call}")),
        driver("", call),
    ];
    let bench = Bench::new(DISK, &script);
    bench.configure("timeout = 3");
    assert_holds(&keep(&bench, "driver", "disk_read"), &["Driver by the model (reaches 3 of 3 lines)"]);
    assert_refusals(&bench, &["fails outside disk_read", "hides a failure"]);
    let result = &bench.project.check(&["code.c", "--branches", "search"])[0];
    assert_holds(&result["assumptions"].to_string(), &["only as drive_disk_read"]);
}

#[test]
fn a_harmful_driver_is_never_built() {
    let call = "disk_read(at);";
    let script = [
        driver("#include \"other.h\"", call),
        driver("", &format!("system(\"true\"); {call}")),
        driver("static int mounts = 1;", call),
        driver("void *memcpy() { return 0; }", call),
    ];
    let bench = Bench::new(DISK, &script);
    bench.configure("timeout = 3");
    let (status, patch, notes) = suggest(&bench, "driver", "disk_read");
    assert_eq!((status, patch.as_str()), (1, ""));
    assert_refusals(&bench, &["holds `#`", "uses system", "declares mounts"]);
    assert_holds(&notes, &["by round 4", "memcpy must be static"]);
}

fn requires(clause: &str, quote: &str) -> Step {
    answer(json!({"requires": [{"clause": clause, "quote": quote}]}))
}

#[test]
fn a_precondition_must_quote_the_comment_and_says_what_it_hides() {
    let script = [
        requires("parts == 1", "exactly one part"),
        requires("parts > getpid()", "one part or more"),
        requires("portions > 0", "one part or more"),
        requires("parts >= 1", "one part or more"),
    ];
    let bench = Bench::new(SHARE, &script);
    bench.configure("timeout = 300");
    assert_holds(
        &keep(&bench, "requires", "share"),
        &["(proved, removes 1 finding)", "rests on \"one part or more\"", "only without it: error[division"],
    );
    assert_refusals(&bench, &["not a phrase of the doc comment", "uses getpid", "is left out"]);
    assert_eq!(bench.project.check(&["code.c"])[0]["verdict"], "proved");
}

#[test]
fn a_model_that_stalls_or_is_missing_gives_no_patch() {
    let bench = Bench::new(SHARE, &[Step::Hang]);
    for (setting, expected, said) in
        [("timeout = 0.5", 1, "No suggestion"), ("enabled = false", 2, "needs a model")]
    {
        bench.configure(&format!("[model]\n{setting}"));
        let (status, patch, notes) = suggest(&bench, "requires", "share");
        assert_eq!((status, patch.as_str()), (expected, ""));
        assert_holds(&notes, &[said]);
    }
}

#[test]
fn an_editor_shows_the_edit_and_keeps_the_finding() {
    let bench = Bench::new(SHARE, &[requires("parts >= 1", "one part or more")]);
    let mut editor = Editor::start_with(&bench.project, bench.command(), json!({"branches": ["bmc"]}));
    editor.open("code.c");
    editor.wait_for_marks("code.c", &["violated"]);
    // This editor dismisses every question.
    let shown = editor.act("code.c", "share(", "Ask the model for a precondition for share");
    assert_holds(shown["diff"].as_str().unwrap(), &["+/*@ requires parts >= 1; */"]);
    assert_eq!((&shown["applied"], editor.text("code.c")), (&json!(false), SHARE));
    assert_eq!(editor.marks("code.c"), ["violated"]);
}
