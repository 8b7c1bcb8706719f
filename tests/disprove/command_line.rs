//! The command line, as a user and a CI job meet it.

use std::collections::BTreeSet;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Project;

const MONTH: &str = "static const int days[12] = {31};\n\
                     int days_in(int month) {\n\treturn month < 0 || month > 12 ? 0 : days[month];\n}\n";
const RATIO: &str = "static int share(int parts) {\n  return 100 / parts;\n}\n\
                     int ratio(unsigned char parts) {\n  return share(parts);\n}\n";

/// Every function here has a conclusive verdict, so the long budget is never used up.
fn check(project: &Project, arguments: &[&str]) -> Output {
    project.run(&[&["check", "--no-cache", "--timeout", "120"], arguments].concat())
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

fn failures(project: &Project, arguments: &[&str]) -> BTreeSet<String> {
    let results = project.check(&[&["--timeout", "120"], arguments].concat());
    let findings = results.iter().flat_map(|result| result["findings"].as_array().unwrap());
    findings.map(|finding| format!("{}:{}", finding["file"].as_str().unwrap(), finding["line"])).collect()
}

#[test]
fn the_text_shows_the_line_the_input_and_each_verdict() {
    let twice = "int again(unsigned char parts) { return ratio(parts); }\nint one(void) { return 1; }\n";
    let output = check(&Project::with(&[("ratio.c", &format!("{RATIO}{twice}"))]), &["ratio.c"]);
    let report = text(&output.stdout);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(report.matches("error[division-by-zero]").count(), 1, "{report}");
    for wanted in [
        "2 |   return 100 / parts;",
        "= input: parts = 0",
        "= called from: ratio at ratio.c:5",
        "violated  again",
        "proved    one",
        "1 error. 3 functions: 2 violated, 1 proved.",
    ] {
        assert!(report.contains(wanted), "no {wanted:?} in {report}");
    }
}

#[test]
fn a_variable_is_shown_as_the_line_read_it() {
    let cases = [
        ("int n = 4; char b[4];", "b[n++] = 0;", "n = 4"),
        ("int n = 3; char b[4];", "b[++n] = 0;", "n = 3"),
        ("unsigned char n = 255; char b[4];", "b[n++] = 0;", "n = 255"),
        ("struct { char b[4]; int n; } s = {{0}, 0}, *p = &s;", "p->b[--p->n] = 0;", "p->n = 0"),
        ("int n = 4; char b[4], *p = b;", "p[n++] = 0;", "n = 4"),
        ("int n = 0, t = 7;", "t /= n++;", "t = 7, n = 0"),
        ("int n = 2147483647;", "n++;", "n = 2147483647"),
        ("int n; char b[4];", "for (n = 0; n < 9; n++) b[n] = 0;", "n = 4"),
        ("int n = 1; char b[4];", "b[n *= 4] = 0;", ""),
    ];
    let function = |(index, (start, line, _))| format!("void f{index}(void) {{ {start}\n{line}\n}}\n");
    let code: String = cases.into_iter().enumerate().map(function).collect();
    let results = crate::support::check(&code, &["--timeout", "120", "--branches", "search"]);
    let shown = |result: &Value| {
        let values =
            result["findings"][0]["observed"].as_array().unwrap_or_else(|| panic!("{result}")).iter();
        let pair =
            |it: &Value| format!("{} = {}", it["name"].as_str().unwrap(), it["value"].as_str().unwrap());
        values.map(pair).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(results.iter().map(shown).collect::<Vec<_>>(), cases.map(|(.., wanted)| wanted));
}

#[test]
fn a_silenced_line_is_called_silenced() {
    let code = "unsigned share(unsigned n) {\n    return 60 / n; // disprove: ignore\n}\n";
    let result = crate::support::check(code, &["--timeout", "120", "--branches", "bmc"])[0].to_string();
    assert!(result.contains("comment silences") && !result.contains("replay"), "{result}");
}

#[test]
fn bad_input_is_named_and_exits_with_2() {
    let project = Project::with(&[
        ("empty.c", "\n"),
        ("binary.c", "\x7fELF\0\0"),
        ("class.cpp", "class A {};"),
        ("vector.h", "#include <vector>\n"),
        ("broken.c", "int f(void) { return }"),
        ("month.c", MONTH),
        ("task.yml", "on: push"),
        ("nothing/notes.txt", ""),
    ]);
    for (arguments, wanted) in [
        ("month.c missing.c", "missing.c: cannot be read"),
        ("empty.c", "empty.c: the file is empty"),
        ("binary.c", "binary or UTF-16"),
        ("class.cpp", "this is C++"),
        ("vector.h", "looks like C++"),
        ("broken.c", "does not compile"),
        ("task.yml", "not an SV-COMP task"),
        ("nothing", "no .c file"),
        ("month.c --function nope", "function `nope`"),
        ("month.c --shard 3/2", "K from 1 to N"),
        ("month.c --baseline month.c", "--write-baseline"),
    ] {
        let output = check(&project, &arguments.split(' ').collect::<Vec<_>>());
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(text(&output.stderr).contains(wanted), "{arguments}: {}", text(&output.stderr));
    }
    assert_eq!(project.temporary_folder().read_dir().unwrap().count(), 0);
}

#[test]
fn files_as_people_save_them_get_the_same_place_and_a_test() {
    let code =
        |comment: &[u8]| [b"unsigned f(unsigned n) {\n/* ", comment, b" */\treturn 100 / n; }"].concat();
    let windows = format!("\u{feff}{}\r\n", text(&code(b"ab")).replace('\n', "\r\n"));
    let cases = [
        ("windows.c", windows.into_bytes()),
        ("-emoji.c", code("😀".as_bytes())),
        ("it's \"latin\" $(1).c", code(b"\xe9\xe9")),
        // The second byte of this GBK character is a backslash.
        ("gbk.c", code(b"\xe9\x5c")),
    ];
    let project = Project::with(&[]);
    let mut arguments =
        vec!["--format".to_owned(), "sarif".into(), "--write-tests".into(), "--branches=bmc".into()];
    for (index, (name, bytes)) in cases.iter().enumerate() {
        project.write(&format!("../elsewhere/{index}.c"), bytes);
        let link = project.root().join(format!("{index} dir")).join(name);
        std::fs::create_dir(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(format!("../../elsewhere/{index}.c"), link).unwrap();
        arguments.push(format!("{index} dir/{name}"));
    }
    let output = check(&project, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let run = serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"][0].take();
    for index in 0..cases.len() {
        let region = &run["results"][index]["locations"][0]["physicalLocation"]["region"];
        assert_eq!(*region, json!({"startLine": 2, "startColumn": 21, "endColumn": 22}), "{index}: {run:#}");
    }
    let count = |words| text(&output.stdout).matches(words).count();
    assert_eq!((count("added the test"), count("C cannot #include a file named")), (3, 1), "{run:#}");
    project.write("-dash.c", MONTH);
    assert!(text(&check(&project, &["./-dash.c", "--branches=bmc"]).stdout).contains("--> -dash.c:3:"));
}

#[test]
fn two_shards_together_check_a_folder_except_what_is_ignored() {
    let project = Project::with(&[
        ("a/month.c", MONTH),
        ("b/ratio.c", RATIO),
        ("vendor/month.c", MONTH),
        ("old/month.c", MONTH),
        ("a/disprove-tests/month_test.c", MONTH),
        (".gitignore", "vendor/\n"),
        (".disproveignore", "old/\n"),
    ]);
    let whole = failures(&project, &["."]);
    assert_eq!(whole, ["a/month.c:3", "b/ratio.c:2"].map(String::from).into());
    let shards = ["1/2", "2/2"].map(|shard| failures(&project, &[".", "--shard", shard]));
    assert!(shards[0].is_disjoint(&shards[1]) && &shards[0] | &shards[1] == whole);
}

#[test]
fn a_project_is_checked_with_its_own_headers_and_sources() {
    let project = Project::with(&[
        ("LICENSE", ""),
        ("include/share.h", "int share(int parts);\n"),
        ("src/share.c", "#include \"share.h\"\nint share(int parts) { return 100 / (parts - GAP); }\n"),
        ("src/ratio.c", "#include <share.h>\nint ratio(unsigned char n) { return share(n); }\n"),
        ("disprove.toml", "flags = ['-DGAP=7']"),
    ]);
    assert_eq!(failures(&project, &["src/ratio.c", "--write-tests"]), ["src/share.c:2".to_owned()].into());
    let tests = std::fs::read_to_string(project.root().join("src/disprove-tests/ratio_test.c")).unwrap();
    assert!(tests.contains("ratio(7);") && tests.contains("#define GAP 7"), "{tests}");
}

#[test]
fn a_baseline_hides_old_findings_through_edits_and_no_new_one() {
    let project = Project::with(&[("code.c", MONTH)]);
    assert_eq!(check(&project, &["code.c", "--write-baseline", "known.json"]).status.code(), Some(0));
    // Users keep these files, so this value must hold for ever.
    let known = std::fs::read_to_string(project.root().join("known.json")).unwrap();
    assert!(known.contains("f2a08a98a7eb0162c69082ec016a5681"), "{known}");

    let moved = format!("/* new */\n\n{}", MONTH.replace('\t', "    ").replace('\n', "\r\n"));
    project.write("code.c", &moved);
    assert_eq!(check(&project, &["code.c", "--baseline", "known.json"]).status.code(), Some(0));
    project.write("code.c", moved + RATIO);
    let output = check(&project, &["code.c", "--baseline", "known.json"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stdout).contains("1 error, besides 1 finding in the baseline"));
}

#[test]
fn sarif_has_the_place_and_the_call_path() {
    let output = check(&Project::with(&[("my ratio.c", RATIO)]), &["my ratio.c", "--format", "sarif"]);
    let log: Value = serde_json::from_slice(&output.stdout).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("division-by-zero"), &json!("error")));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20ratio.c");
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let lines: Vec<_> =
        steps.iter().map(|step| &step["location"]["physicalLocation"]["region"]["startLine"]).collect();
    assert_eq!(lines, [5, 2]);
}

#[test]
fn a_written_test_builds_alone_and_fails_until_the_fix() {
    let project = Project::with(&[("month.c", MONTH)]);
    check(&project, &["month.c", "--write-tests"]);
    assert!(text(&check(&project, &["month.c", "--write-tests"]).stdout).contains("already has the test"));
    let passes = || {
        let command = "cc -fsanitize=address,undefined -fno-sanitize-recover=all disprove-tests/month_test.c && ./a.out";
        let output = Command::new("sh").args(["-c", command]).current_dir(project.root()).output().unwrap();
        assert_eq!(text(&output.stdout).matches(" days_in_").count(), 1, "{}", text(&output.stderr));
        output.status.success()
    };
    assert!(!passes());
    project.write("month.c", MONTH.replace("> 12", ">= 12"));
    assert!(passes());
}

#[test]
fn a_failing_task_gives_a_test_suite() {
    let source = "void reach_error(void);\nint __VERIFIER_nondet_int(void);\nint main(void) {\n\
                  if (__VERIFIER_nondet_int() == -5 && __VERIFIER_nondet_int() == 0) reach_error();\n}\n";
    let project = Project::with(&[("task.c", source)]);
    check(&project, &["task.c", "--unreach-call", "ILP32", "--test-suite", "suite"]);
    let read = |name| std::fs::read_to_string(project.root().join("suite").join(name)).unwrap();
    assert!(read("testcase-1.xml").ends_with("\">\n  <input>-5</input>\n  <input>0</input>\n</testcase>\n"));
    let hash = Command::new("sha256sum").arg(project.root().join("task.c")).output().unwrap().stdout;
    assert!(read("metadata.xml").contains(text(&hash[..64])) && read("metadata.xml").contains("32bit"));
}

#[test]
fn a_signal_leaves_no_scratch_folder() {
    let source = "unsigned steps(unsigned long n) { unsigned s = 0; while (n > 1) n = n % 2 ? 3 * n + 1 : n / 2, s++; return s; }";
    let project = Project::with(&[("slow.c", source)]);
    let arguments = ["check", "slow.c", "--no-cache", "--branches", "search", "--timeout", "300"];
    let mut child = project.command().args(arguments).stdout(Stdio::null()).spawn().unwrap();
    let entries = || project.temporary_folder().read_dir().unwrap().count();
    while entries() == 0 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    std::thread::sleep(Duration::from_millis(500));
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), entries()), (Some(143), 0));
}

#[test]
fn doctor_names_what_is_missing() {
    let project = Project::with(&[]);
    let output = project.run(&["doctor"]);
    assert!(output.status.success() && !text(&output.stdout).contains("missing"), "{}", text(&output.stdout));
    project.write("../config/disprove/config.toml", "tools.cc = '/no/cc'");
    let output = project.run(&["doctor"]);
    assert!(!output.status.success() && text(&output.stdout).contains("your settings name /no/cc"));
}

#[test]
fn completions_know_the_flags() {
    assert!(text(&Project::with(&[]).run(&["completions", "bash"]).stdout).contains("--write-tests"));
}
