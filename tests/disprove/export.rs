//! `disprove export`, with the real libFuzzer, and `disprove check --replay`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::support::{Project, assert_verdict};

/// It has state, a linked source, a contract, a stub, a file and a way out. A run that saw another's state would fail.
const STORE: &str = r#"#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "slots.h"
int is_allowed(int slot);
static int calls;

/*@ requires mode >= 0; */
int store(const char *line, int mode) {
    assert(mode >= 0 && !(calls++ >> 11));
    FILE *log = fopen("store.log", "w");
    if (log) fputs(line, log);
    char *copy = strdup(line);
    if (!*line) exit(1);
    int slot = strncmp(copy, "put ", 4) == 0 && is_allowed(mode) ? slot_of(copy[4]) : 0;
    static int slots[SLOTS];
    free(copy);
    return slots[slot]++;
}
"#;
const SLOTS: &str = "#include \"slots.h\"\nint slot_of(char name) { return name >= 'a' && name < 'a' + SLOTS ? name - 'a' : 0; }\n";

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn build(folder: &Path, variables: &[(&str, &Path)]) {
    let mut script = Command::new(folder.join("build.sh"));
    for name in ["CC", "CXX", "CFLAGS", "CXXFLAGS", "OUT", "LIB_FUZZING_ENGINE"] {
        script.env_remove(name);
    }
    let output = script.envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{}", said(&output));
}

fn fuzz(folder: &Path, runs: &str) -> Output {
    let mut target = Command::new(folder.join("fuzz_store_store"));
    target.current_dir(folder).env("ASAN_OPTIONS", "symbolize=0").env("UBSAN_OPTIONS", "symbolize=0");
    target.args(["-seed=1", runs, "-exact_artifact_path=crash", "corpus"]).output().unwrap()
}

#[test]
fn an_exported_target_finds_a_later_fault_and_its_crash_is_a_finding() {
    let header = "#define SLOTS 8\nint slot_of(char name);\n";
    let project = Project::with(&[("store.c", STORE), ("slots.c", SLOTS), ("my include/slots.h", header)]);
    project.write("compile_flags.txt", "-Imy include\n");
    let exported = project.run(&["export", "store.c", "store", "--timeout", "4"]);
    assert!(exported.status.success() && !said(&exported).contains("fails"), "{}", said(&exported));
    let folder = project.root().join("disprove-tests/fuzz_store_store");
    let corpus: Vec<PathBuf> =
        folder.join("corpus").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(corpus.iter().any(|path| std::fs::read(path).unwrap().starts_with(b"put ")));

    build(&folder, &[]);
    let quiet = fuzz(&folder, "-runs=5000");
    assert!(quiet.status.success(), "{}", said(&quiet));
    assert!(!folder.join("store.log").exists());

    project.write("slots.c", SLOTS.replace("name - 'a'", "SLOTS"));
    build(&folder, &[]);
    let crashed = fuzz(&folder, "-runs=100000");
    assert!(!crashed.status.success(), "{}", said(&crashed));
    let crash = folder.join("crash");
    let arguments =
        ["store.c", "--function", "store", "--timeout", "60", "--replay", crash.to_str().unwrap()];
    let finding = &project.check(&arguments)[0]["findings"][0];
    assert!(finding["kind"] == "out-of-bounds" && finding["line"] == 19, "{finding}");
    assert!(finding["inputs"][0]["value"].as_str().unwrap().starts_with("\"put "), "{finding}");

    project.write("slots.c", SLOTS);
    assert_verdict(&project.check(&arguments)[0], "bounded", "bound");
    let checked = project.check(&[".", "--branches", "search", "--timeout", "0.5"]);
    assert_eq!(checked.len(), 2, "the target's own files are not checked");
}

#[test]
fn the_script_follows_the_variables_of_oss_fuzz() {
    let code = "#include <stdio.h>\nint main(void) { return getchar() == 'q' && fclose(stdin); }\n";
    let project = Project::with(&[("quit.c", code), ("out/.keep", "")]);
    assert!(project.run(&["export", "quit.c", "main", "--timeout", "2"]).status.success());
    let (folder, out) = (project.root().join("disprove-tests/fuzz_quit_main"), project.root().join("out"));
    build(&folder, &[("OUT", &out), ("CFLAGS", Path::new("-O2 -fsanitize=fuzzer-no-link"))]);
    assert!(
        out.join("fuzz_quit_main_seed_corpus.zip").exists() && out.join("fuzz_quit_main.options").exists()
    );
    let output =
        Command::new(out.join("fuzz_quit_main")).current_dir(&folder).args(["-runs=2000", "corpus"]).output();
    assert!(said(&output.unwrap()).contains("Done 2000 runs"));
}

#[test]
fn wrong_use_is_named_and_loses_nothing() {
    let own = "disprove-tests/fuzz_a_half/harness.c";
    let project = Project::with(&[("a.c", "int half(int n) { return n / 2; }\n"), (own, "// mine\n")]);
    for (arguments, words) in [
        ("export a.c third", "defines no function `third`"),
        ("export a.c half", "harness.c: it is not a file that `disprove export` wrote"),
        ("check a.c --replay a.c", "--function"),
        ("check a.c --function half --function other --replay a.c", "exactly one file and one --function"),
        ("check a.c --function half --replay crash", "crash: cannot be read"),
    ] {
        let output = project.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(output.status.code() == Some(2) && said(&output).contains(words), "{}", said(&output));
    }
    assert_eq!(std::fs::read_to_string(project.root().join(own)).unwrap(), "// mine\n");
}
