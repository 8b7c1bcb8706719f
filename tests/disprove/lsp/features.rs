//! What a user sees and does when all goes well.

use std::process::Command;

use serde_json::{Value, json};

use super::client::{Editor, list};
use super::{ENDLESS, MONTH};
use crate::machine::{assert_nothing_is_left, eventually, processes_of};
use crate::support::Project;

fn with_month(project: &Project) -> Editor<'_> {
    let mut editor = Editor::start(project);
    editor.open("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
    editor
}

fn strings<'a>(items: &'a Value, pointer: &str) -> Vec<&'a str> {
    list(items).iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap()).collect()
}

#[test]
fn a_failure_shows_its_input_and_follows_edits() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = with_month(&project);
    let [diagnostic] = editor.diagnostics("month.c") else { panic!("one diagnostic") };
    assert_eq!((&diagnostic["code"], &diagnostic["severity"]), (&json!("out-of-bounds"), &json!(1)));
    assert_eq!(editor.underlined("month.c", diagnostic), "days[month]");
    assert!(editor.hover("month.c", "days[month]").contains("int month = 12"));
    let verdict = editor.hover("month.c", "half");
    assert!(
        verdict.contains("proved") && verdict.contains("Decided by") && verdict.contains("Assumed"),
        "{verdict}"
    );
    assert_eq!(editor.hover("month.c", "return 0"), "");
    assert_eq!(
        strings(&editor.ask("codeLens", "month.c", ""), "/command/title"),
        ["fails for month = 12", "add test", "debug", "check again", "proved", "check again"]
    );
    let hints = editor.ask("inlayHint", "month.c", "");
    assert_eq!(strings(&hints, "/label")[0], "= 12");
    assert_eq!(hints[0]["position"], json!({"line": 2, "character": 21}));
    assert!(strings(&hints, "/label")[1].contains("month = 12") && hints[1]["position"]["line"] == 4);
    assert!(editor.heard.iter().any(|message| message["params"]["value"]["kind"] == "begin"));

    editor.edit("month.c", "", "// Two more\n\n");
    editor.wait_until("the diagnostic moves", |editor| editor.diagnostic_lines("month.c") == [6]);
    editor.wait_for_marks("month.c", &["violated", "unchecked"]);
    editor.edit("month.c", "days[month]", "days[month - 1]");
    editor.wait_until("the diagnostic goes", |editor| editor.diagnostics("month.c").is_empty());
    editor.save("month.c");
    editor.wait_for_marks("month.c", &["proved", "proved"]);
    editor.quit();
    assert_nothing_is_left(&project);
}

#[test]
fn a_test_is_added_once_and_passes_after_the_fix() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = with_month(&project);
    let test_file = "disprove-tests/month_test.c";
    let added = editor.act("month.c", "days[month]", "Add failing input to a test");
    assert_eq!(added["uri"], editor.uri(test_file));
    editor.edit(test_file, "days_in(12);", "days_in(12); // December");
    let edited = editor.text(test_file).to_owned();
    editor.act("month.c", "days[month]", "Add failing input to a test");
    assert_eq!(editor.text(test_file), edited);
    editor.wait_until("it says why", |editor| editor.told("already has this input") == 1);

    let subject = json!({"uri": added["uri"]});
    let before = editor.execute("disprove.runTest", subject.clone()).unwrap();
    assert_eq!((&before[0]["name"], &before[0]["passed"]), (&added["name"], &json!(false)));
    editor.edit("month.c", "days[month]", "days[month - 1]");
    editor.save("month.c");
    assert_eq!(editor.execute("disprove.runTest", subject).unwrap()[0]["passed"], true);
    assert!(editor.status(test_file).is_null(), "a test file is not itself checked");
}

#[test]
fn a_comment_clears_a_failure() {
    for title in ["Silence disprove on this line", "Silence disprove in ratio"] {
        let project = Project::with(&[("a.c", "unsigned ratio(unsigned n) {\n    return 100 / n;\n}\n")]);
        let mut editor = Editor::start_with(&project, project.command(), json!({"timeout": 4}));
        editor.open("a.c");
        editor.wait_for_marks("a.c", &["violated"]);
        editor.act("a.c", "100 / n", title);
        editor.wait_until(title, |editor| {
            let summary = editor.status("a.c")["functions"][0]["summary"].as_str().unwrap_or_default();
            editor.status("a.c")["checking"] == false
                && !["fails", "edited"].iter().any(|word| summary.starts_with(word))
        });
        assert_eq!(editor.diagnostics("a.c"), [] as [Value; 0], "{}", editor.text("a.c"));
    }
}

#[test]
fn gdb_stops_in_the_pass_that_fails() {
    let source = "int fill(unsigned char last) {\n    int cells[5];\n    if (last > 5) return 0;\n    \
                  for (int i = 0; i <= last; i++)\n        cells[i] = i;\n    return cells[0];\n}\n";
    let project = Project::with(&[("it's a fill.c", source)]);
    let mut editor = Editor::start(&project);
    editor.open("it's a fill.c");
    editor.wait_for_marks("it's a fill.c", &["violated"]);
    let build = editor.act("it's a fill.c", "cells[i]", "Debug this failure");
    let mut gdb = Command::new("gdb");
    gdb.current_dir(build["folder"].as_str().unwrap()).args(["-nx", "-batch"]);
    let shown =
        String::from_utf8(gdb.args(strings(&build["gdbArguments"], "")).output().unwrap().stdout).unwrap();
    for expected in ["fill (last=5", "it's a fill.c:5", "cells[i] = i;", "\ni = 5\n"] {
        assert!(shown.contains(expected), "no {expected} in {shown}");
    }
    editor.quit();
    assert_nothing_is_left(&project);
}

#[test]
fn a_failure_in_a_header_shows_there_once_and_goes_when_it_is_saved() {
    let header = "static unsigned share(unsigned n) {\n    return 100 / n;\n}\n";
    let source = "#include \"util.h\"\nunsigned one(unsigned a) {\n    return share(a);\n}\n\
                  unsigned two(unsigned b) {\n    return share(b);\n}\n";
    let project = Project::with(&[("util.h", header), ("user.c", source)]);
    let mut editor = Editor::start(&project);
    editor.open("user.c");
    editor.wait_for_marks("user.c", &["violated", "violated"]);
    assert_eq!((editor.diagnostic_lines("util.h"), editor.diagnostic_lines("user.c")), (vec![1], vec![]));
    let call = &editor.diagnostics("util.h")[0]["relatedInformation"][0];
    assert_eq!(call["message"], "one calls share here");
    assert_eq!(call["location"]["uri"], editor.uri("user.c"));
    assert_eq!(editor.underlined("user.c", &call["location"]), "share(a)");

    editor.open("util.h");
    editor.edit("util.h", "100 / n", "n ? 100 / n : 0");
    editor.save("util.h");
    editor.wait_for_marks("user.c", &["proved", "proved"]);
    assert!(editor.diagnostics("util.h").is_empty());
}

#[test]
fn files_as_people_save_them_get_the_same_underline() {
    let code = "unsigned f(unsigned n) { /* X */\treturn 1 + 100 / n; }";
    let crlf = format!("\r\n\r\n{code}\r\n");
    let emoji = code.replace('X', "😀é");
    let latin: Vec<u8> = code.replace('X', "ééé").chars().map(|letter| letter as u8).collect();
    let (before, after) = code.split_once('X').unwrap();
    let gbk = [before.as_bytes(), b"\xd6\xd0\xce\xc4\xb1\xed", after.as_bytes()].concat();
    let cases = [
        ("crlf.c", crlf.clone().into_bytes(), crlf),
        ("bom.c", format!("\u{feff}{code}").into_bytes(), code.to_owned()),
        ("-emoji + [1].c", emoji.clone().into_bytes(), emoji),
        ("it's \"gbk\".c", gbk, code.replace('X', "中文表")),
        ("latin.c", latin, code.replace('X', "ééé")),
    ];
    for (name, bytes, shown) in cases {
        let project = Project::with(&[]);
        project.write(&format!("real/{name}"), bytes);
        std::os::unix::fs::symlink("real", project.root().join("link")).unwrap();
        let name = format!("link/{name}");
        let mut editor = Editor::start(&project);
        editor.open_as(&name, &shown);
        editor.wait_until(&name, |editor| !editor.diagnostics(&name).is_empty());
        assert_eq!(editor.underlined(&name, &editor.diagnostics(&name)[0]), "100 / n", "{name}");
    }
}

#[test]
fn cpp_gets_a_message_that_names_it() {
    let project = Project::with(&[("shape.cpp", "class Shape {};\n"), ("shape.h", "class Shape {};\n")]);
    let mut editor = Editor::start(&project);
    for name in ["shape.cpp", "shape.h"] {
        editor.open(name);
        editor.wait_until(name, |editor| !editor.diagnostics(name).is_empty());
        let message = editor.diagnostics(name)[0]["message"].as_str().unwrap();
        assert!(message.contains("C++"), "{message}");
    }
}

#[test]
fn settings_apply_at_once_and_a_wrong_one_is_named() {
    let project =
        Project::with(&[("a.c", "int add(int a, int b) {\n    return a + b;\n}\n"), ("month.c", MONTH)]);
    let mut editor = with_month(&project);
    let configure = |editor: &mut Editor, settings: Value| {
        editor.notify("workspace/didChangeConfiguration", json!({"settings": {"disprove": settings}}));
    };
    configure(&mut editor, json!({"timeout": "soon"}));
    editor.wait_until("the setting is named", |editor| editor.told("`timeout`") == 1);
    configure(&mut editor, json!({"branches": ["search"], "timeout": 4}));
    editor.wait_for_marks("month.c", &["violated", "open"]);
    assert!(strings(&editor.ask("codeLens", "month.c", ""), "/command/title").contains(&"check for longer"));
    editor.open("a.c");
    editor.wait_until("a hint", |editor| editor.diagnostics("a.c").iter().any(|hint| hint["severity"] == 4));
}

#[test]
fn commands_check_the_workspace_or_one_function_and_cancel() {
    let helper = "static unsigned part(unsigned n) {\n    return 9 / n;\n}\nunsigned whole(void) { return part(3); }\n";
    let project = Project::with(&[("src/month.c", MONTH), ("helper.c", helper)]);
    let mut editor = Editor::start(&project);
    editor.execute("disprove.checkWorkspace", json!({})).unwrap();
    editor.wait_until("a closed file fails", |editor| editor.diagnostic_lines("src/month.c") == [4]);

    editor.open("helper.c");
    editor.wait_for_marks("helper.c", &["unchecked", "proved"]);
    let subject = json!({"uri": editor.uri("helper.c"), "line": 1});
    assert!(editor.execute("disprove.addTest", subject.clone()).unwrap_err().contains("no failure here"));
    editor.execute("disprove.checkFunction", subject).unwrap();
    editor.wait_for_marks("helper.c", &["violated", "proved"]);

    project.write("endless.c", ENDLESS);
    editor.open("endless.c");
    editor.wait_until("it runs", |editor| editor.marks("endless.c") == ["checking"]);
    editor.execute("disprove.cancel", json!({})).unwrap();
    editor.wait_until("it stops", |editor| editor.status("endless.c")["checking"] == false);
    eventually("only the server is left", || processes_of(&project).len() == 1);
}

#[test]
fn lines_that_no_run_reached_are_listed_until_an_edit() {
    let code = "int digit(unsigned n) {\n    if (n % 10 > 9)\n        return -1;\n    return n % 10;\n}\n";
    let project = Project::with(&[("digit.c", code)]);
    let settings = json!({"branches": ["search"], "timeout": 4});
    let mut editor = Editor::start_with(&project, project.command(), settings);
    editor.open("digit.c");
    editor.wait_for_marks("digit.c", &["open"]);
    assert_eq!(editor.status("digit.c")["unreached"], json!([2]));
    assert!(editor.hover("digit.c", "digit").contains("reached 2 of 3 lines"));
    editor.edit("digit.c", "> 9", "> 8");
    editor.wait_until("the dimming goes", |editor| editor.status("digit.c")["unreached"] == json!([]));
}
