//! The checked fix as a code action, and the lens that compares.

use serde_json::json;

use super::client::{Editor, list};
use crate::support::Project;

const SAFE: &str = "int at(unsigned i) {\n    static const int table[4];\n    /* é */ if (i >= 4) return -1;\n    return table[i];\n}\n";

#[test]
fn an_edit_is_compared_with_the_commit_and_its_fix_is_shown_before_it_is_applied() {
    let project = Project::committed(&[("a.c", SAFE)]);
    let mut editor = Editor::start(&project);
    editor.open("a.c");
    let lens = |editor: &mut Editor<'_>| {
        let lenses = editor.ask("codeLens", "a.c", "int");
        list(&lenses).iter().map(|lens| lens["command"].clone()).find(|it| it["title"] == "compare with HEAD")
    };
    assert_eq!(lens(&mut editor), None);
    editor.edit("a.c", "i >= 4", "i > 4");
    let command = lens(&mut editor).unwrap();
    let compared = editor.request("workspace/executeCommand", command).unwrap();
    assert_eq!(compared[0]["difference"]["inputs"][0]["value"], "4");

    editor.save("a.c");
    editor.wait_for_marks("a.c", &["violated"]);
    // This editor dismisses every question.
    let shown = editor.act("a.c", "table[i]", "Find a checked fix");
    assert!(shown["diff"].as_str().unwrap().contains("+    /* é */ if (i >= 4)"), "{shown}");
    assert_eq!((&shown["applied"], editor.text("a.c").contains("i > 4")), (&json!(false), true));
    editor.act("a.c", "table[i]", "Fix (proved): change `i > 4` to `i >= 4`");
    assert_eq!(editor.text("a.c"), SAFE);
    editor.wait_for_marks("a.c", &["proved"]);
}
