//! Messages say what is so, in the editor's terms, and in the right place.

use serde_json::json;

use super::client::Editor;
use crate::support::Project;

#[test]
fn code_that_the_preprocessor_leaves_out_is_not_said_to_be_checked() {
    let source = "#if 0\nint old(int n) { return n; }\nint same(int n) { return 1; }\n#else\n\
                  static int helper(int n) { return n; }\nint same(int n) { return helper(n); }\n#endif\n";
    let project = Project::with(&[("a.c", source)]);
    let mut editor = Editor::start(&project);
    editor.open("a.c");
    editor.wait_for_marks("a.c", &["unchecked", "unchecked", "unchecked", "proved"]);
    let left_out = "not compiled: the preprocessor leaves it out";
    assert_eq!(editor.summaries("a.c"), [left_out, left_out, "checked only through its callers", "proved"]);
}

#[test]
fn a_lens_has_no_backticks() {
    let project = Project::with(&[("a.c", "// disprove: ignore\nint f(int n) { return 1 / n; }\n")]);
    let mut editor = Editor::start(&project);
    editor.open("a.c");
    editor.wait_for_marks("a.c", &["unchecked"]);
    let lenses = editor.ask("codeLens", "a.c", "");
    let title = lenses[0]["command"]["title"].as_str().unwrap();
    assert!(title.contains("disprove: ignore") && !title.contains('`'), "{title}");
}

#[test]
fn a_compile_error_is_on_its_own_line_or_on_the_include_that_leads_to_it() {
    let project = Project::with(&[
        ("own.c", "\nint f(void) {\n    return missing;\n}\n"),
        ("user.c", "\n\n\n#include \"bad.h\"\nint g(void) { return 0; }\n"),
        ("bad.h", "\n#error unfinished\n"),
    ]);
    let mut editor = Editor::start(&project);
    for (name, underlined, place) in
        [("own.c", "return missing;", "(own.c:3:"), ("user.c", "#include \"bad.h\"", "(bad.h:2:")]
    {
        editor.open(name);
        editor.wait_until(name, |editor| !editor.diagnostics(name).is_empty());
        let diagnostic = &editor.diagnostics(name)[0];
        assert_eq!(editor.underlined(name, diagnostic), underlined);
        assert!(diagnostic["message"].as_str().unwrap().contains(place), "{diagnostic}");
    }
    let cause = &editor.diagnostics("user.c")[0]["relatedInformation"][0]["location"];
    assert_eq!((&cause["uri"], &cause["range"]["start"]["line"]), (&json!(editor.uri("bad.h")), &json!(1)));
}

#[test]
fn a_message_names_the_setting_that_is_wrong() {
    let project = Project::with(&[("a.c", "int f(void) { return 0; }\n")]);
    let mut editor = Editor::start_with(&project, project.command(), json!({"branches": []}));
    editor.wait_until("it is named", |editor| {
        editor.told("`branches`: an empty list would check nothing") == 1
    });
    let settings = json!({"disprove": {"model": {"name": "scripted"}}});
    editor.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    editor.open("a.c");
    editor.wait_until("a message", |editor| !editor.diagnostics("a.c").is_empty());
    let message = editor.diagnostics("a.c")[0]["message"].as_str().unwrap();
    assert!(message.contains("`model.base-url`") && !message.contains("--"), "{message}");
}
