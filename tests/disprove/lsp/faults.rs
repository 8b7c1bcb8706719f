//! What happens when something goes wrong around the server.

use serde_json::json;

use super::client::Editor;
use super::{ENDLESS, MONTH};
use crate::machine::{
    assert_nothing_is_left, eventually, processes_of, read_only, replace_tool, scratch_of, with_own_mounts,
    without_landlock,
};
use crate::support::Project;

fn in_mid_run(project: &Project) -> Editor<'_> {
    project.write("endless.c", ENDLESS);
    let mut editor = Editor::start(project);
    editor.open("endless.c");
    editor.wait_until("it runs", |editor| editor.marks("endless.c") == ["checking"]);
    eventually("a tool runs", || processes_of(project).len() > 1);
    editor
}

#[test]
fn a_client_that_vanishes_leaves_nothing_behind() {
    let project = Project::with(&[]);
    let mut editor = in_mid_run(&project);
    drop(editor.server.stdin.take());
    assert_nothing_is_left(&project);
}

#[test]
fn a_client_whose_process_ends_is_noticed_though_its_pipes_stay_open() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut process = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let mut editor = Editor::start_as(&project, project.command(), json!({}), Some(process.id()));
    editor.open("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
    process.kill().unwrap();
    process.wait().unwrap();
    assert_nothing_is_left(&project);
}

#[test]
fn a_server_killed_outright_leaves_no_process_and_the_next_sweeps_only_its_scratch() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut survivor = Editor::start(&project);
    survivor.open("month.c");
    survivor.wait_for_marks("month.c", &["violated", "proved"]);
    let in_use = scratch_of(&project);

    let killed = in_mid_run(&project);
    eventually("it has scratch of its own", || scratch_of(&project).len() == 2);
    drop(killed);
    eventually("only the other server is left", || processes_of(&project) == [survivor.server.id()]);
    assert_eq!(scratch_of(&project).len(), 2);
    assert_eq!(project.check(&["month.c", "--function", "half", "--timeout", "120"])[0]["verdict"], "proved");
    assert_eq!(scratch_of(&project), in_use);
    survivor.quit();
    assert_nothing_is_left(&project);
}

/// Its child waits as `cc1` does on a header from a dead network drive, and so uses up no limit on processor time.
fn with_hanging_compiler(project: &Project) -> Editor<'_> {
    project.write("month.c", MONTH);
    replace_tool(project, "cc", "sleep 600; exit");
    let mut editor = Editor::start(project);
    editor.open("month.c");
    eventually("the compiler has a child, beside the reader of C", || processes_of(project).len() == 4);
    editor
}

#[test]
fn a_server_killed_outright_leaves_no_grandchild() {
    let project = Project::with(&[]);
    drop(with_hanging_compiler(&project));
    eventually("every process ends", || processes_of(&project).is_empty());
}

#[test]
fn a_compiler_that_hangs_or_crashes_leaves_the_server_working() {
    let project = Project::with(&[]);
    let mut editor = with_hanging_compiler(&project);
    assert_eq!(editor.hover("month.c", "half"), "");
    editor.execute("disprove.cancel", json!({})).unwrap();
    eventually("only the server is left", || processes_of(&project).len() == 1);
    replace_tool(&project, "cc", "kill -SEGV $$");
    editor.save("month.c");
    editor.wait_until("a message", |editor| !editor.diagnostics("month.c").is_empty());
    assert!(editor.diagnostics("month.c")[0]["message"].as_str().unwrap().contains("compiler broke down"));
    project.write("../config/disprove/config.toml", "");
    editor.save("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
}

#[test]
fn a_full_disk_is_named_and_the_next_save_works_once_there_is_room() {
    let project = Project::with(&[("month.c", MONTH)]);
    let script =
        r#"mount -t tmpfs -o size=16m tmpfs "$TMPDIR"; fallocate -l 16m "$TMPDIR/filler"; exec "$@""#;
    let mut editor = Editor::start_with(&project, with_own_mounts(&project, script), json!({}));
    editor.open("month.c");
    editor.wait_until("a message", |editor| !editor.diagnostics("month.c").is_empty());
    assert!(editor.diagnostics("month.c")[0]["message"].as_str().unwrap().contains("No space left"));
    let (id, temporary) = (editor.server.id(), project.temporary_folder());
    std::fs::remove_file(format!("/proc/{id}/root{}/filler", temporary.display())).unwrap();
    editor.save("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
}

#[test]
fn a_read_only_project_is_checked_and_says_why_it_takes_no_test() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = Editor::start_with(&project, read_only(&project), json!({}));
    editor.open("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
    let refusal = editor.execute("disprove.addTest", json!({"uri": editor.uri("month.c"), "line": 4}));
    assert!(refusal.unwrap_err().contains("Read-only file system"));
    editor.quit();
    assert_nothing_is_left(&project);
}

#[test]
fn a_missing_sandbox_is_mentioned() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = Editor::start_with(&project, without_landlock(&project), json!({"branches": ["bmc"]}));
    editor.open("month.c");
    editor.wait_until("it says why", |editor| editor.told("allow-unsandboxed") == 1);
    editor.wait_until("a message", |editor| !editor.diagnostics("month.c").is_empty());
    assert!(editor.diagnostics("month.c")[0]["message"].as_str().unwrap().contains("no code could be run"));
}

#[test]
fn a_newer_save_replaces_a_running_check() {
    let project = Project::with(&[]);
    let mut editor = in_mid_run(&project);
    editor.edit("endless.c", ENDLESS, MONTH);
    editor.save("endless.c");
    editor.wait_for_marks("endless.c", &["violated", "proved"]);
    eventually("only the server is left", || processes_of(&project).len() == 1);
}

#[test]
fn a_file_renamed_in_mid_run_is_forgotten_and_checked_under_its_new_name() {
    let project = Project::with(&[("old.c", &format!("{MONTH}{ENDLESS}"))]);
    let mut editor = Editor::start(&project);
    editor.open("old.c");
    editor.wait_until("a failure", |editor| editor.diagnostic_lines("old.c") == [4]);
    std::fs::rename(project.root().join("old.c"), project.root().join("new.c")).unwrap();
    let changes = json!([{"uri": editor.uri("old.c"), "type": 3}, {"uri": editor.uri("new.c"), "type": 1}]);
    editor.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    editor.open("new.c");
    editor.wait_until("the failure moves", |editor| {
        editor.diagnostics("old.c").is_empty() && editor.diagnostic_lines("new.c") == [4]
    });
    std::fs::remove_file(project.root().join("new.c")).unwrap();
    editor.execute("disprove.checkFile", json!({"uri": editor.uri("new.c")})).unwrap();
    editor.wait_until("it goes", |editor| editor.diagnostics("new.c").is_empty());
    editor.quit();
    assert_nothing_is_left(&project);
}

#[test]
fn two_servers_share_a_project() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editors = [Editor::start(&project), Editor::start(&project)];
    editors.iter_mut().for_each(|editor| editor.open("month.c"));
    for editor in &mut editors {
        editor.wait_for_marks("month.c", &["violated", "proved"]);
        editor.quit();
    }
    assert_nothing_is_left(&project);
}

#[test]
fn code_that_does_not_compile_gets_one_calm_message() {
    let broken = "int f(void) { return x + y; }\nint g(void) { return z }\n";
    let project = Project::with(&[("a.c", broken)]);
    let mut editor = Editor::start(&project);
    editor.open("a.c");
    editor.wait_until("a message", |editor| !editor.diagnostics("a.c").is_empty());
    let [message] = editor.diagnostics("a.c") else { panic!("one message") };
    assert_eq!(message["severity"], 3);
    assert!(message["message"].as_str().unwrap().contains("does not compile"), "{message}");
    editor.edit("a.c", broken, "int f(void) { return 1; }\n");
    editor.save("a.c");
    editor.wait_for_marks("a.c", &["proved"]);
    assert!(editor.diagnostics("a.c").is_empty());
}

#[test]
fn a_missing_cbmc_and_a_dropped_flag_are_each_mentioned_once() {
    let project = Project::with(&[("a.c", MONTH), ("b.c", MONTH), ("compile_flags.txt", "-fpack-struct\n")]);
    let settings = json!({"tools": {"cbmc": project.root().join("missing")}});
    let mut editor = Editor::start_with(&project, project.command(), settings);
    for name in ["a.c", "b.c"] {
        editor.open(name);
        editor.wait_until("a failure", |editor| editor.diagnostic_lines(name) == [4]);
    }
    assert_eq!((editor.told("CBMC was not found"), editor.told("-fpack-struct")), (1, 1));
}

#[test]
fn exit_without_shutdown_has_status_one() {
    let project = Project::with(&[]);
    let mut editor = Editor::start(&project);
    editor.notify("exit", json!(null));
    eventually("the server exits", || editor.server.try_wait().unwrap().is_some());
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
}

#[test]
fn wrong_requests_get_errors_and_the_server_goes_on() {
    let project = Project::with(&[]);
    let mut editor = Editor::start(&project);
    assert!(editor.execute("disprove.checkFile", json!({"uri": 3})).unwrap_err().contains("wrong argument"));
    assert!(
        editor.execute("disprove.checkFile", json!({"uri": "untitled:1"})).unwrap_err().contains("saved")
    );
    assert!(editor.execute("disprove.other", json!({})).is_err());
    editor.open_as("unsaved.c", "int f(");
    let far = json!({"line": 70, "character": 70});
    let change = json!({"range": {"start": far, "end": {"line": 0, "character": 0}}, "text": "😀"});
    let document = json!({"uri": editor.uri("unsaved.c"), "version": 1});
    editor.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    assert_eq!(editor.hover("unsaved.c", "f("), "");
    editor.quit();
}
