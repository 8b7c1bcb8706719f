//! What a branch's diff can affect, and the ways in which CI runs that check.

use std::process::Command;

use serde_json::Value;

use crate::support::Project;

const LIMITS: &str = "#define LEAST 1\nint floor_of(unsigned char size);\nint old_fault(int parts);\n";
const FLOOR: &str = "#include \"limits.h\"\n\
    int floor_of(unsigned char size) { return size < LEAST ? LEAST : size; }\n\
    int old_fault(int parts) {\n    return 6 / parts;\n}\n";
const SHARE: &str = "#include \"limits.h\"\n\
    int share(unsigned char size) { return 600 / floor_of(size); }\n\
    int apart(int parts) { return 7 / parts; }\n";

fn git(project: &Project, arguments: &[&str]) {
    let identity =
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    let output =
        Command::new("git").args(identity).args(arguments).current_dir(project.root()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn commit(project: &Project) {
    git(project, &["add", "."]);
    git(project, &["commit", "-m", "work"]);
}

fn on_a_branch() -> Project {
    let project =
        Project::with(&[("include/limits.h", LIMITS), ("src/floor.c", FLOOR), ("src/share.c", SHARE)]);
    git(&project, &["init", "--initial-branch", "main"]);
    commit(&project);
    git(&project, &["checkout", "-b", "work"]);
    project
}

/// The exit status, and each checked function with its new and its old findings.
fn changed(project: &Project, more: &[&str]) -> (i32, Vec<String>) {
    let output =
        project.run(&[&["check", "--format", "json", "--branches", "search", "--changed"], more].concat());
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let describe = |result: &Value| {
        let findings = result["findings"].as_array().unwrap().iter();
        let ages: String =
            findings.map(|it| if it["in_baseline"] == true { " old" } else { " new" }).collect();
        format!("{}{ages}", result["function"].as_str().unwrap())
    };
    (output.status.code().unwrap(), report["results"].as_array().unwrap().iter().map(describe).collect())
}

fn names(all: &[&str]) -> Vec<String> {
    all.iter().map(|name| name.to_string()).collect()
}

#[test]
fn a_comment_affects_nothing_and_an_old_failure_fails_no_change() {
    let project = on_a_branch();
    project.write("src/floor.c", format!("/* A new comment. */\n{FLOOR}"));
    assert_eq!(changed(&project, &[]), (0, Vec::new()));
    project.write("src/floor.c", FLOOR.replace("6 / parts", "60 / parts"));
    assert_eq!(changed(&project, &["src"]), (0, names(&["old_fault old"])));
    project.write(
        "src/floor.c",
        FLOOR.replace("    return 6", "    if (parts == 77) return 1 / (parts - 77);\n    return 6"),
    );
    commit(&project);
    assert_eq!(changed(&project, &["main"]), (1, names(&["old_fault old new"])));
    assert_eq!(changed(&project, &["HEAD"]), (0, Vec::new()));
}

#[test]
fn a_header_a_callee_and_a_new_file_are_followed() {
    let project = on_a_branch();
    project.write("include/limits.h", LIMITS.replace('1', "0"));
    assert_eq!(changed(&project, &[]), (1, names(&["floor_of", "share new"])));
    project.write("include/limits.h", LIMITS);
    project.write("src/floor.c", FLOOR.replace("? LEAST :", "? 0 :"));
    project.write("src/new.c", "int fresh(int parts) { return 8 / parts; }\n");
    assert_eq!(changed(&project, &[]), (1, names(&["floor_of", "fresh new", "share new"])));
}

#[test]
fn a_missing_commit_or_repository_is_named() {
    for (project, words) in
        [(on_a_branch(), "no commit `--all`"), (Project::with(&[("a.c", FLOOR)]), "not a git repository")]
    {
        let output = project.run(&["check", "--changed=--all"]);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}

#[test]
fn the_action_annotates_and_the_hook_refuses_a_new_error() {
    let project = on_a_branch();
    project.write("src/a,b%.c", "int fresh(int parts) { return 8 / parts; }\n");
    let run = |script: &Value| {
        let (disprove, mut shell) = (project.command(), Command::new("bash"));
        let folder = std::path::Path::new(disprove.get_program()).parent().unwrap().display();
        shell.envs(disprove.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        shell.envs([("CHECKED_PATH", "."), ("CHANGED", "main"), ("BUDGET", "60")]);
        let output =
            shell.args(["-ec", script.as_str().unwrap()]).current_dir(project.root()).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let action: Value = serde_norway::from_str(include_str!("../../.ci/action/action.yml")).unwrap();
    let said = run(&action["runs"]["steps"][1]["run"]);
    let annotation = "::error file=src/a%2Cb%25.c,line=1,col=33,title=disprove%3A division-by-zero::";
    assert!(said.contains(annotation) && said.contains("%0AInput: parts = 0\n1 error."), "{said}");
    let hooks: Value = serde_norway::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    assert!(run(&hooks[0]["entry"]).contains("error[division-by-zero]"));
}

#[test]
fn a_comment_on_its_line_does_not_make_a_finding_new() {
    let code = |comment: &str| format!("int share(int parts) {{ return 6 / parts; }}{comment}\n");
    let project = Project::with(&[]);
    for written_with in ["", " // first"] {
        project.write("code.c", code(written_with));
        assert!(project.run(&["check", "code.c", "--write-baseline", "known.json"]).status.success());
        for comment in ["", " /* second */"] {
            project.write("code.c", code(comment));
            assert!(project.run(&["check", "code.c", "--baseline", "known.json"]).status.success());
        }
    }
}
