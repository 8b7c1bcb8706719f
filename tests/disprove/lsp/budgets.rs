//! After an edit, work goes to the functions that reach it, and the rest wait for an idle moment.

use serde_json::json;

use super::client::Editor;
use crate::support::Project;

#[test]
fn functions_that_never_get_to_an_edit_wait_until_the_editor_is_idle() {
    let caller = |number| {
        format!(
            "int even_{number}(unsigned n) {{\n    if (2 * n % 2)\n        return rare();\n    return 0;\n}}\n"
        )
    };
    let code = "static int rare(void) { return 1; }\n".to_owned() + &(0..4).map(caller).collect::<String>();
    let project = Project::with(&[("a.c", &code)]);
    let waiting = |client: &Editor| {
        client.summaries("a.c").iter().filter(|it| it.contains("the file's budget")).count()
    };
    let has_settled = |client: &Editor| client.status("a.c")["checking"] == false;
    let mut client = Editor::start_with(
        &project,
        project.command(),
        json!({"branches": ["search"], "timeout": 6, "idle-seconds": 600}),
    );
    client.open("a.c");
    client.wait_for_marks("a.c", &["unchecked", "open", "open", "open", "open"]);
    client.wait_until("the first check", |client| has_settled(client) && waiting(client) == 0);
    client.edit("a.c", "return 1;", "return 2;");
    client.save("a.c");
    client.wait_until("two that wait", |client| has_settled(client) && waiting(client) >= 2);
    client.wait_until("their whole checks", |client| {
        assert!(has_settled(client));
        waiting(client) == 0
    });
}
