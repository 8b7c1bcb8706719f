//! "Rule this input out" offers only conditions that work.

use serde_json::Value;

use super::client::Editor;
use crate::support::Project;

const RULE_OUT: &str = "Rule this input out";

fn with_failure(project: &Project) -> Editor<'_> {
    let mut editor = Editor::start(project);
    editor.open("a.c");
    editor.wait_until("a failure", |editor| !editor.diagnostics("a.c").is_empty());
    editor
}

fn titles(actions: &[Value]) -> Vec<&str> {
    actions.iter().map(|action| action["title"].as_str().unwrap()).collect()
}

#[test]
fn the_condition_that_is_offered_gets_the_function_proved() {
    let cases = [
        ("int f(int total, int count)", "total / count", "count > 0"),
        ("int f(int i)", "table[i]", "i >= 0 && i < 8"),
        ("unsigned f(unsigned x, int n)", "x << n", "n >= 0 && n < 32"),
        ("int f(int a, int b)", "a + b", "a <= 1000000000"),
    ];
    for (head, expression, condition) in cases {
        let source = format!("static const int table[8];\n{head} {{\n    return {expression};\n}}\n");
        let project = Project::with(&[("a.c", &source)]);
        let mut editor = with_failure(&project);
        editor.act("a.c", expression, RULE_OUT);
        assert!(editor.text("a.c").contains(condition), "{}", editor.text("a.c"));
        editor.wait_for_marks("a.c", &["proved"]);
        assert_eq!(editor.diagnostics("a.c"), [] as [Value; 0]);
    }
}

#[test]
fn the_contract_is_c89() {
    let source = "unsigned ratio(unsigned n) {\n    return 100 / n;\n}\n";
    let project = Project::with(&[("a.c", source), ("compile_flags.txt", "-std=c89\n")]);
    let mut editor = with_failure(&project);
    editor.act("a.c", "100 / n", RULE_OUT);
    assert_eq!(editor.text("a.c"), format!("/*@ requires n != 0; */\n{source}"));
    editor.wait_for_marks("a.c", &["proved"]);
}

#[test]
fn the_title_says_when_another_function_keeps_the_underline() {
    let source = "static unsigned part(unsigned n) {\n    return 9 / n;\n}\n\
                  unsigned f(unsigned a) { return part(a); }\nunsigned g(unsigned b) { return part(b); }\n";
    let project = Project::with(&[("a.c", source)]);
    let mut editor = with_failure(&project);
    editor.wait_until("both fail", |editor| editor.marks("a.c") == ["violated"; 3]);
    let actions = editor.actions("a.c", "9 / n");
    let title = "Rule this input out: f requires a != 0 (still fails from 1 other function)";
    assert!(titles(&actions).contains(&title), "{:?}", titles(&actions));
}

#[test]
fn nothing_is_offered_that_leaves_the_failure_or_leaves_no_input() {
    let always = "unsigned f(unsigned n) {\n    return 100 / (n & 0);\n}\n";
    let only_input = "//@ requires n == 0;\nunsigned f(unsigned n) {\n    return 100 / n;\n}\n";
    for source in [always, only_input] {
        let project = Project::with(&[("a.c", source)]);
        let mut editor = Editor::start_with(&project, project.command(), serde_json::json!({"timeout": 5}));
        editor.open("a.c");
        editor.wait_for_marks("a.c", &["violated"]);
        let actions = editor.actions("a.c", "100 /");
        let titles = titles(&actions);
        assert!(titles.len() == 6 && !titles.concat().contains(RULE_OUT), "{titles:?}");
    }
}

#[test]
fn a_line_with_two_failures_lists_each_fix_once() {
    let source =
        "int cells[4];\nunsigned f(unsigned char i, unsigned n) {\n    return cells[i] + 9u / n;\n}\n";
    let project = Project::with(&[("a.c", source)]);
    let mut editor = with_failure(&project);
    editor.wait_until("both failures", |editor| editor.diagnostic_lines("a.c") == [2, 2]);
    let actions = editor.ask("codeAction", "a.c", "cells[i]");
    let actions = super::client::list(&actions);
    let titles = titles(actions);
    assert!(titles.iter().enumerate().all(|(index, title)| !titles[..index].contains(title)), "{titles:?}");
    assert!(titles.contains(&"Add failing input to a test (division-by-zero, line 3)"), "{titles:?}");
    let silence = actions.iter().find(|action| action["title"] == "Silence disprove on this line").unwrap();
    assert_eq!(silence["diagnostics"].as_array().unwrap().len(), 2);
}

#[test]
fn the_precondition_that_a_reason_names_is_offered_on_the_function() {
    let source =
        "int length(const char *text) {\n    int all = 0;\n    while (*text++) all++;\n    return all;\n}\n";
    let project = Project::with(&[("a.c", source)]);
    let settings = serde_json::json!({"branches": ["scale"], "timeout": 120});
    let mut editor = Editor::start_with(&project, project.command(), settings);
    editor.open("a.c");
    editor.wait_for_marks("a.c", &["open"]);
    editor.act("a.c", "length", "Get a proof");
    assert_eq!(
        editor.text("a.c"),
        format!("/*@ requires __builtin_strlen(text) <= 2147483647; */\n{source}")
    );
    editor.wait_for_marks("a.c", &["proved"]);
}
