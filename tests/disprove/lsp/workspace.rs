//! Checks that span several files.

use serde_json::json;

use super::MONTH;
use super::client::Editor;
use crate::support::Project;

#[test]
fn a_check_of_the_workspace_shows_its_progress_and_its_end() {
    let project = Project::with(&[("month.c", MONTH), ("broken.c", "int f(void) { return x; }\n")]);
    let mut editor = Editor::start(&project);
    editor.execute("disprove.checkWorkspace", json!({})).unwrap();
    let ending = "checked 2 files: 1 error, 0 hints, 1 function proved. 1 file could not be checked.";
    editor.wait_until("the end is told", |editor| editor.told(ending) == 1);
    for (field, value) in [("title", "Checking the workspace"), ("message", "1 of 2 files"), ("kind", "end")]
    {
        editor.wait_until(value, |editor| {
            let mut steps = editor.heard.iter().map(|message| &message["params"]);
            steps.any(|step| step["token"] == "disprove/workspace/1" && step["value"][field] == value)
        });
    }
}

#[test]
fn a_new_source_that_defines_a_stubbed_function_refreshes_its_callers() {
    let caller = "unsigned size(void);\nunsigned share(void) {\n    return 100 / size();\n}\n";
    let definition = "unsigned size(void) { return 4; }\n";
    for is_watched in [true, false] {
        let project = Project::with(&[("caller.c", caller)]);
        let mut editor = Editor::start_with(&project, project.command(), json!({"timeout": 5}));
        editor.open("caller.c");
        editor.wait_until("a hint", |editor| editor.diagnostic_lines("caller.c") == [2]);
        if is_watched {
            project.write("size.c", definition);
            let changes = json!([{"uri": editor.uri("size.c"), "type": 1}]);
            editor.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        } else {
            editor.open_as("size.c", definition);
            editor.save("size.c");
        }
        editor.wait_until("the hint goes", |editor| editor.diagnostics("caller.c").is_empty());
    }
}
