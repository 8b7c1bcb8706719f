//! A check that is stopped, or that waits for a model, loses nothing that is known.

use serde_json::json;

use super::client::Editor;
use super::{ENDLESS, MONTH};
use crate::machine::replace_tool;
use crate::model::server::{Server, Step};
use crate::support::Project;

fn cancel(editor: &mut Editor, name: &str) {
    editor.execute("disprove.cancel", json!({})).unwrap();
    editor.wait_until("it stops", |editor| editor.status(name)["checking"] == false);
}

#[test]
fn a_cancelled_check_keeps_the_earlier_verdicts_unless_the_code_changed() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = Editor::start(&project);
    editor.open("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
    replace_tool(&project, "cc", "sleep 600; exit");
    editor.execute("disprove.checkFile", json!({"uri": editor.uri("month.c")})).unwrap();
    editor.wait_until("it runs", |editor| editor.marks("month.c") == ["violated", "checking"]);
    cancel(&mut editor, "month.c");
    let known = ["cancelled; known so far: fails for month = 12", "cancelled; known so far: proved"];
    assert_eq!(editor.summaries("month.c"), known);

    editor.edit("month.c", "", "#define return return 1 / 0 +\n\n");
    editor.save("month.c");
    editor.wait_until("it runs", |editor| editor.status("month.c")["checking"] == true);
    cancel(&mut editor, "month.c");
    assert_eq!(editor.summaries("month.c"), [known[0], "not checked: cancelled"]);
    assert_eq!(editor.diagnostic_lines("month.c"), [6]);
}

/// Only a prover finds this failure, and the second time the prover hangs.
#[test]
fn the_first_runs_of_a_new_check_do_not_erase_a_failure() {
    let source = "unsigned f(unsigned long n) {\n    return 9 / (n * 2654435761u + 12345u);\n}\n\
                  unsigned g(unsigned long n) {\n    return n / 2;\n}\n";
    let project = Project::with(&[("a.c", source)]);
    let mut editor =
        Editor::start_with(&project, project.command(), json!({"jobs": 1, "branches": ["bmc", "search"]}));
    editor.open("a.c");
    editor.wait_for_marks("a.c", &["violated", "proved"]);
    let failure = editor.summaries("a.c")[0].to_owned();
    replace_tool(&project, "cbmc", "sleep 600; exit");
    editor.heard.clear();
    editor.execute("disprove.checkFile", json!({"uri": editor.uri("a.c")})).unwrap();
    editor
        .wait_until("both have had runs", |editor| editor.summaries("a.c")[1].contains("so far no failure"));
    cancel(&mut editor, "a.c");
    let known = [failure.as_str(), "proved"].map(|summary| format!("cancelled; known so far: {summary}"));
    assert_eq!(editor.summaries("a.c"), known);
    assert!(editor.heard.iter().all(|message| message["params"]["diagnostics"] != json!([])));
}

#[test]
fn a_model_that_hangs_holds_back_no_verdict_and_no_file() {
    let model = Server::following(&[Step::Hang]);
    let project = Project::with(&[("a.c", ENDLESS), ("b.c", ENDLESS), ("month.c", MONTH)]);
    let model = json!({"base-url": model.url, "name": "scripted", "timeout": 600});
    let settings = json!({"branches": ["search"], "timeout": 6, "cache": false, "model": model});
    let mut editor = Editor::start_with(&project, project.command(), settings);
    editor.execute("disprove.checkWorkspace", json!({})).unwrap();
    editor.wait_until("the third file has its turn", |editor| editor.diagnostic_lines("month.c") == [4]);
    editor.open("a.c");
    editor.wait_until("the search's verdict", |editor| editor.marks("a.c") == ["open"]);
    assert!(editor.summaries("a.c")[0].starts_with("asking the model… no failure in "));
    cancel(&mut editor, "a.c");
    assert!(editor.summaries("a.c")[0].starts_with("cancelled; known so far: no failure in "));
    editor.wait_until("the end is told", |editor| editor.told("cancelled after ") == 1);
}
