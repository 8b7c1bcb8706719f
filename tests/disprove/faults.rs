//! The command line on a machine in trouble: a clear message or an honest verdict, and nothing lost or left.

use std::process::{Command, Output};

use serde_json::Value;

use crate::machine::{assert_nothing_is_left, read_only, replace_tool, with_own_mounts, without_landlock};
use crate::support::{Project, assert_verdict};

const FAULTY: &str = "unsigned share(unsigned parts) {\n    return 60 / parts;\n}\n";
const SAFE: &str = "int half(int n) {\n    return n / 2;\n}\n";

/// What a check of `code.c` said.
struct Outcome {
    status: Option<i32>,
    report: Value,
    stderr: String,
}

impl Outcome {
    fn of(mut command: Command, arguments: &str) -> Self {
        command.args(["check", "code.c", "--format", "json"]).args(arguments.split_whitespace());
        // CBMC alone ends as soon as it has a verdict, so the long budget is never used up.
        let defaults = [["--branches", "bmc"], ["--timeout", "120"]];
        command.args(defaults.iter().filter(|[flag, _]| !arguments.contains(flag)).flatten());
        let Output { status, stdout, stderr } = command.output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: status.code(), report: serde_json::from_slice(&stdout).unwrap_or_default(), stderr }
    }

    fn verdicts(&self) -> Vec<&str> {
        let results = self.report["results"].as_array().into_iter().flatten();
        results.map(|result| result["verdict"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn assert(&self, status: i32, verdicts: &[&str], words: &str) {
        let all = format!("{}\n{}", self.report, self.stderr);
        assert_eq!((self.status, &self.verdicts()[..]), (Some(status), verdicts), "{all}");
        assert!(all.contains(words), "no {words:?} in {all}");
    }

    #[track_caller]
    fn assert_weakened(&self, verdict: &str, code: &str, words: &str) {
        self.assert(0, &[verdict], words);
        assert_verdict(&self.report["results"][0], verdict, code);
    }
}

#[test]
fn a_broken_cbmc_is_named_and_proves_nothing() {
    for (script, code, words) in [
        ("kill -SEGV $$", "tool-failed", "SIGSEGV"),
        ("echo 'a warning' >&2; kill -KILL $$", "mishap", "SIGKILL"),
        ("printf '\\377[main.1] \\0: SUCCESS\\n'", "tool-failed", "no result"),
        ("echo VERIFICATION SUCCESSFUL", "tool-failed", "no result"),
        ("\"$REAL\" \"$@\" | sed '$d'", "tool-failed", "no result"),
        ("echo 'CBMC version 5.95.1 (cbmc-5.95.1)'; exit 1", "missing-tool", "CBMC 5.95 is too old"),
        (
            "echo 'CBMC version 9.0.0'; echo 'Unknown option: --unwind' >&2; exit 1",
            "tool-failed",
            "Unknown option",
        ),
    ] {
        let project = Project::with(&[("code.c", SAFE)]);
        replace_tool(&project, "cbmc", script);
        Outcome::of(project.command(), "--no-cache").assert_weakened("unknown", code, words);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_broken_compiler_is_not_blamed_on_the_code() {
    let when_building =
        |script| format!("case \"$*\" in *-fsanitize=*) {script};; esac; exec \"$REAL\" \"$@\"");
    for (script, words) in [
        ("kill -SEGV $$".to_owned(), "SIGSEGV"),
        ("exit 1".to_owned(), "exit status: 1"),
        ("exit 0".to_owned(), "not preprocessed C"),
        ("printf 'Usage: \\377\\n'".to_owned(), "not preprocessed C"),
        (when_building("echo 'cc: fatal error: Killed signal terminated program cc1' >&2; exit 1"), "Killed"),
    ] {
        let project = Project::with(&[("code.c", FAULTY)]);
        replace_tool(&project, "cc", &script);
        let outcome = Outcome::of(project.command(), "--no-cache");
        outcome.assert(2, &[], words);
        assert!(outcome.stderr.contains("the compiler broke down"), "{}", outcome.stderr);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_source_on_which_the_compiler_was_killed_is_not_replaced_by_a_stub() {
    let code = "int seven(void);\nint share(void) { return 60 / seven(); }\n";
    let project =
        Project::with(&[("code.c", code), ("seven.c", "int seven(void) { return 7; }\n"), ("LICENSE", "")]);
    replace_tool(&project, "cc", "case \"$*\" in *other_main*) kill -KILL $$;; esac; exec \"$REAL\" \"$@\"");
    Outcome::of(project.command(), "--no-cache").assert(2, &[], "SIGKILL");
}

#[test]
fn a_compiler_of_another_version_is_quoted() {
    let project = Project::with(&[("code.c", FAULTY)]);
    replace_tool(&project, "cc", "echo \"cc: error: unrecognized command-line option '$2'\" >&2; exit 1");
    Outcome::of(project.command(), "--no-cache").assert(2, &[], "unrecognized command-line option");
}

/// With a sound Frama-C it is `scaled`.
const FOLDS: &str = "#include <assert.h>
    unsigned char __VERIFIER_nondet_uchar(void);
    unsigned char cells[5000];
    int main(void) {
        unsigned up = 0, down = 0;
        for (int i = 0; i < 5000; i++) cells[i] = __VERIFIER_nondet_uchar();
        for (int i = 0; i < 5000; i++) up ^= cells[i];
        for (int i = 5000 - 1; i >= 0; i--) down ^= cells[i];
        assert(up == down);
    }";

#[test]
fn a_broken_frama_c_is_named_and_scales_nothing() {
    // Induction cannot follow the call, so no branch is left to use up the budget.
    let code = FOLDS.replace("assert(up == down);", "int (*same)(int) = abs; assert(same(up == down));");
    for (script, words) in [
        ("kill -SEGV $$", "SIGSEGV"),
        ("printf '[pdg] PDG for \\377 {n'", "no dependence graph"),
        ("echo \"[kernel] User Error: option '-c11' is unknown.\"; exit 1", "is unknown"),
    ] {
        let project = Project::with(&[("code.c", &format!("static int abs(int n) {{ return n; }}\n{code}"))]);
        replace_tool(&project, "frama-c", script);
        Outcome::of(project.command(), "--branches scale --no-cache").assert_weakened(
            "bounded",
            "tool-failed",
            words,
        );
        assert_nothing_is_left(&project);
    }
}

#[test]
fn tools_that_hang_end_with_the_budget() {
    let project = Project::with(&[("code.c", FOLDS)]);
    replace_tool(&project, "frama-c", "sleep 600; exit");
    let outcome = Outcome::of(project.command(), "--branches scale --no-cache --timeout 2");
    assert!(matches!(outcome.verdicts()[..], ["bounded" | "unknown"]), "{}", outcome.report);
    assert_nothing_is_left(&project);
}

#[test]
fn a_verdict_that_a_killed_tool_weakened_is_not_remembered() {
    let project = Project::with(&[("code.c", SAFE), ("trouble", "")]);
    replace_tool(&project, "cbmc", "[ ! -e \"$PROJECT/trouble\" ] || kill -KILL $$; exec \"$REAL\" \"$@\"");
    let arguments = "--branches bmc,search --timeout 20";
    Outcome::of(project.command(), arguments).assert_weakened("bounded", "mishap", "SIGKILL");
    std::fs::remove_file(project.root().join("trouble")).unwrap();
    Outcome::of(project.command(), arguments).assert(0, &["proved"], "");
}

#[test]
fn a_file_that_goes_in_mid_run_keeps_its_verdict_and_gets_a_note() {
    let project = Project::with(&[("code.c", FAULTY)]);
    replace_tool(&project, "cbmc", "mv \"$PROJECT/code.c\" \"$PROJECT/moved.c\" 2>&-; exec \"$REAL\" \"$@\"");
    let outcome = Outcome::of(project.command(), "--no-cache --write-tests");
    outcome.assert(1, &["violated"], "changed or removed during the check");
    assert!(!project.root().join("disprove-tests").exists());
}

#[test]
fn a_scratch_folder_that_fills_at_any_step_gives_no_wrong_verdict() {
    let project = Project::with(&[("code.c", &format!("{FAULTY}{SAFE}"))]);
    for kilobytes in [4, 16, 80, 104, 128, 152, 192] {
        let script = format!("mount -t tmpfs -o size={kilobytes}k tmpfs \"$TMPDIR\"; exec \"$@\"");
        let outcome =
            Outcome::of(with_own_mounts(&project, &script), "--no-cache --branches bmc,search --timeout 3");
        match outcome.verdicts()[..] {
            [] => outcome.assert(2, &[], "No space left on device"),
            ["violated" | "bounded" | "unknown", "proved" | "bounded" | "unknown"] if kilobytes > 4 => {}
            _ => panic!("{kilobytes} kB: {}", outcome.report),
        }
        assert!(!outcome.stderr.contains("does not compile"), "{}", outcome.stderr);
    }
}

#[test]
fn a_limit_on_file_size_is_a_message_and_not_a_signal() {
    let project = Project::with(&[("code.c", FAULTY)]);
    let command = with_own_mounts(&project, "ulimit -f 0; exec \"$@\"");
    Outcome::of(command, "--no-cache").assert(2, &[], "File too large");
    assert_nothing_is_left(&project);
}

/// `disprove`, with this folder and its files on a disk that is full. The status is 99 if the folder changed.
fn with_full_folder(project: &Project, folder: &str) -> Command {
    let script = format!(
        "cp -r {folder} ../before; mount -t tmpfs -o size=64k tmpfs {folder}; cp -r ../before/. {folder}
         cat /dev/zero > {folder}/filler 2>&- || true
         \"$@\" || status=$?
         rm {folder}/filler; diff -r ../before {folder} >&2 || exit 99
         rm -r ../before; exit ${{status:-0}}"
    );
    with_own_mounts(project, &script)
}

#[test]
fn a_full_disk_loses_no_baseline_and_no_test() {
    let project = Project::with(&[("code.c", FAULTY)]);
    let (baseline, tests) = ("--no-cache --write-baseline kept/known.json", "--no-cache --write-tests");
    Outcome::of(project.command(), &format!("{baseline} --write-tests")).assert(0, &["violated"], "added");
    project.write("code.c", FAULTY.replace("parts;", "(parts ^ 7);"));
    let full = "cannot be written: No space left on device";
    Outcome::of(with_full_folder(&project, "kept"), baseline).assert(2, &[], full);
    Outcome::of(with_full_folder(&project, "disprove-tests"), tests).assert(1, &["violated"], full);
}

#[test]
fn a_full_cache_costs_only_time() {
    let project = Project::with(&[("code.c", &format!("{FAULTY}{SAFE}")), ("cache/other", "")]);
    let mut command = with_full_folder(&project, "cache");
    command.env("XDG_CACHE_HOME", project.root().join("cache"));
    let outcome = Outcome::of(command, "");
    assert_eq!(outcome.verdicts(), ["violated", "proved"], "{}", outcome.stderr);
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run() {
    let project = Project::with(&[("code.c", SAFE)]);
    let command = with_own_mounts(&project, "exec \"$@\" > /dev/full");
    Outcome::of(command, "--no-cache").assert(2, &[], "the report could not be written");
    let command = with_own_mounts(&project, "exec \"$@\" > /dev/full 2>&1");
    Outcome::of(command, "--no-cache").assert(2, &[], "");
}

#[test]
fn a_read_only_project_is_checked_and_what_cannot_be_written_is_named() {
    let project = Project::with(&[("code.c", &format!("{FAULTY}{SAFE}"))]);
    let refused = "cannot be written: Read-only file system";
    Outcome::of(read_only(&project), "--write-tests").assert(1, &["violated", "proved"], refused);
    Outcome::of(read_only(&project), "--write-baseline known.json").assert(2, &[], refused);
}

#[test]
fn a_test_file_that_is_edited_meanwhile_keeps_the_edit() {
    let project = Project::with(&[("code.c", FAULTY), ("disprove-tests/code_test.c", "")]);
    let edit = "echo '// mine' > \"$PROJECT/disprove-tests/code_test.c\"";
    replace_tool(
        &project,
        "cc",
        &format!("case \"$*\" in *address,undefined*) {edit};; esac; exec \"$REAL\" \"$@\""),
    );
    Outcome::of(project.command(), "--no-cache --write-tests").assert(1, &["violated"], "changed while");
    assert_eq!(std::fs::read(project.root().join("disprove-tests/code_test.c")).unwrap(), b"// mine\n");
}

#[test]
fn with_no_sandbox_code_runs_only_once_that_is_allowed() {
    let project = Project::with(&[]);
    let trace = project.root().join("ran");
    let code = format!("#include <sys/stat.h>\nvoid leave_trace(void) {{ mkdir({trace:?}, 0700); }}\n");
    project.write("code.c", format!("{FAULTY}{SAFE}{code}"));
    let refused = Outcome::of(without_landlock(&project), "--no-cache --branches bmc,search");
    refused.assert(2, &[], "set `allow-unsandboxed = true`");
    assert!(!trace.exists());
    let doctor = without_landlock(&project).arg("doctor").output().unwrap();
    assert!(!doctor.status.success() && String::from_utf8_lossy(&doctor.stdout).contains("no Landlock"));

    let allowed = Outcome::of(
        without_landlock(&project),
        "--no-cache --branches bmc,search --timeout 20 --allow-unsandboxed",
    );
    assert_eq!(allowed.verdicts()[..2], ["violated", "proved"]);
    assert!(trace.exists());
    assert_nothing_is_left(&project);
}

#[test]
fn when_the_sanitizer_cannot_start_the_run_fails_and_is_not_remembered() {
    let task = "void reach_error(void);\nint main(void) { reach_error(); }\n";
    for (code, arguments) in
        [(FAULTY, "other.c"), (FAULTY, "--branches search"), (task, "--unreach-call LP64")]
    {
        let project = Project::with(&[("code.c", code), ("other.c", "int no_function;\n")]);
        let capped = with_own_mounts(&project, "ulimit -v 3000000; exec \"$@\"");
        Outcome::of(capped, arguments).assert(2, &[], "ulimit -v");
        Outcome::of(project.command(), arguments).assert(1, &["violated"], "");
    }
}

#[test]
fn a_compiler_without_gold_links_with_its_own_linker() {
    let project = Project::with(&[("code.c", FAULTY)]);
    let script = r#"case "$*" in *=gold*) echo "collect2: fatal error: cannot find 'ld'" >&2; exit 1;; esac; exec "$REAL" "$@""#;
    replace_tool(&project, "cc", script);
    Outcome::of(project.command(), "--no-cache").assert(1, &["violated"], "by zero");
}
