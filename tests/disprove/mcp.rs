//! `disprove mcp`, through the official client library.

use std::process::Stdio;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use crate::support::Project;

const SAFE: &str =
    "static const int table[4];\nint at(unsigned i) {\n    if (i >= 4) return -1;\n    return table[i];\n}\n";

#[tokio::test]
async fn an_agent_checks_explains_compares_and_fixes_its_edit_and_stays_in_the_project() {
    let project = Project::committed(&[("a.c", SAFE), ("disprove.toml", "timeout = 60\n")]);
    project.write("../outside.c", SAFE);
    std::os::unix::fs::symlink("../outside.c", project.root().join("link.c")).unwrap();
    let faulty = SAFE.replace(">= 4", "> 4");
    project.write("a.c", &faulty);
    let mut command = tokio::process::Command::from(project.command());
    let mut server =
        command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let client = ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap();
    let tools = client.list_all_tools().await.unwrap();
    assert!(tools.iter().map(|tool| &tool.name).eq(["check", "explain", "compare", "fix"]));

    let expect = async |tool: &'static str, arguments: Value, is_error: bool, words: &str| {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let reply = json!(client.call_tool(request).await.unwrap());
        let text = reply["content"][0]["text"].as_str().unwrap();
        assert!(reply["isError"] == is_error && text.contains(words) && text.len() < 500, "{reply}");
    };
    let function = json!({"path": "a.c", "function": "at"});
    expect("check", json!({}), false, "error[out-of-bounds] a.c:4").await;
    expect("explain", function.clone(), false, "input: i = 4").await;
    expect("compare", json!({}), false, "ending: was returns, now fails at a.c:4").await;
    expect("fix", function, false, "+    if (i >= 4) return -1;").await;
    assert_eq!(std::fs::read_to_string(project.root().join("a.c")).unwrap(), faulty);

    let outside = project.root().with_file_name("outside.c");
    for path in ["../outside.c", "link.c", outside.to_str().unwrap(), "missing.c"] {
        expect("check", json!({"path": path}), true, "must lie inside").await;
    }
    expect("check", json!({"file": "a.c"}), true, "takes no `file`").await;
    expect("explain", json!({"path": "a.c", "function": 3}), true, "a wrong argument: function").await;
    expect("fix", json!({"path": "a.c"}), true, "needs a `path` and a `function`").await;
    expect("compare", json!({"since": "--help"}), true, "knows no commit").await;
    client.cancel().await.unwrap();
    assert!(server.wait().await.unwrap().success());
}
