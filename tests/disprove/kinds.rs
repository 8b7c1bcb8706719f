//! Leaks, unset values, hangs, and the faults that the sanitizers alone miss. Lines are marked as in `inputs.rs`.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::machine::installed;
use crate::support::{Project, check};

const LEAKS: &str = include_str!("../cases/kinds/leaks.c");
const TEARDOWN: &str = include_str!("../cases/kinds/teardown.c");
const UNSET: &str = include_str!("../cases/kinds/unset.c");
const HANGS: &str = include_str!("../cases/kinds/hangs.c");
const BLIND_SPOTS: &str = include_str!("../cases/kinds/blind_spots.c");

fn marked(source: &str) -> BTreeSet<String> {
    let marks = source.lines().zip(1..).filter_map(|(text, line)| {
        Some(format!("{line} {}", text.split_once("/* ")?.1.strip_suffix(" */")?))
    });
    marks.collect()
}

fn found(results: &[Value]) -> BTreeSet<String> {
    let findings = results.iter().flat_map(|result| result["findings"].as_array().unwrap());
    findings
        .map(|it| {
            format!("{} {}: {}", it["line"], it["severity"].as_str().unwrap(), it["kind"].as_str().unwrap())
        })
        .collect()
}

fn expect(project: &Project, source: &str, more: &[&str]) {
    project.write("code.c", source);
    let timeout = if source == HANGS { "12" } else { "4" };
    let results = project.check(&[&["code.c", "--branches", "search", "--timeout", timeout], more].concat());
    assert_eq!(found(&results), marked(source), "{results:#?}");
    // A loop that never ends has no run that passed.
    let has_run = |it: &Value| {
        it["verdict"] == "violated"
            || it["verdict"] == "bounded"
            || it["reason"].to_string().contains("cut short")
    };
    assert!(results.iter().all(has_run), "{results:#?}");
}

/// Builds the tests by the command in their comment, and returns how many pass and how many fail.
fn run_tests(project: &Project) -> (usize, usize) {
    let folder = project.root().join("disprove-tests");
    let text = std::fs::read_to_string(folder.join("code_test.c")).unwrap();
    let command = text.lines().find_map(|line| line.strip_prefix("//   ")).unwrap();
    let output = Command::new("sh").args(["-c", command]).current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    (said.matches("PASS ").count(), said.matches("FAIL ").count())
}

/// Each of `count` tests fails, and passes once these edits are made.
fn expect_with_tests(source: &str, count: usize, fixes: &[(&str, &str)]) {
    let project = Project::with(&[]);
    expect(&project, source, &["--write-tests"]);
    assert_eq!(run_tests(&project), (0, count));
    project.write("code.c", fixes.iter().fold(source.to_owned(), |text, (old, new)| text.replace(old, new)));
    assert_eq!(run_tests(&project), (count, 0));
}

#[test]
fn a_lost_block_is_a_leak_and_a_kept_one_is_none() {
    let fixes =
        [("return -1;", "return free(copy), -1;"), ("name->text = ", "free(name->text), name->text = ")];
    expect_with_tests(LEAKS, 2, &fixes);
}

#[test]
fn what_the_teardown_forgets_is_a_leak() {
    expect_with_tests(TEARDOWN, 1, &[("free(entry->key);", "free(entry->key); free(entry->value);")]);
}

#[test]
fn an_unset_value_that_decides_is_a_failure_and_a_copied_one_is_none() {
    let fixes = [
        ("int sign;", "int sign = 0;"),
        ("unsigned index;", "unsigned index = 0;"),
        ("const char *found;", "const char *found = 0;"),
        ("malloc(sizeof *counter)", "calloc(1, sizeof *counter)"),
    ];
    expect_with_tests(UNSET, 4, &fixes);
}

#[test]
fn a_stuck_loop_is_a_hang_and_a_wait_or_slow_work_is_none() {
    let fixes =
        [("continue;", "break;"), ("uint8_t index", "uint16_t index"), ("count++;", "count++, text++;")];
    expect_with_tests(HANGS, 3, &fixes);
}

#[test]
fn fields_empty_blocks_and_dead_locals_have_bounds() {
    expect(&Project::with(&[]), BLIND_SPOTS, &[]);
}

#[test]
fn clang_and_32_bits_see_the_same() {
    let with_clang = Project::with(&[]);
    with_clang.write("../config/disprove/config.toml", format!("tools.cc = {:?}", installed("newest-clang")));
    let source = [TEARDOWN, UNSET, BLIND_SPOTS].concat().replace("*counter(", "*new_counter(");
    expect(&with_clang, &source, &[]);
    expect(&Project::with(&[]), &source, &["--", "-m32"]);
}

const ONE_OF_EACH: &str = "#include <stdlib.h>
    void loses(int n) { char *block = malloc(1); if (n != 77) free(block); }
    int forgets(int n) { int result; if (n != 77) result = 1; return result; }
    void sticks(unsigned n) { while (n > 77) n -= n & 1; }";

#[test]
fn no_proof_hides_one_of_these_kinds() {
    let wanted = ["2 error: leak", "3 error: uninitialized", "4 error: hang"].map(String::from);
    assert_eq!(found(&check(ONE_OF_EACH, &["--timeout", "60"])), wanted.into());
}

#[test]
fn each_kind_can_be_turned_off() {
    let project =
        Project::with(&[("code.c", ONE_OF_EACH), ("disprove.toml", "ignore-kinds = ['leak', 'hang']")]);
    let arguments = ["code.c", "--branches", "search", "--timeout", "4"];
    assert_eq!(found(&project.check(&arguments)), ["3 error: uninitialized".to_owned()].into());
    let results = project.check(&[&arguments[..], &["--ignore-kinds", "uninitialized,hang"]].concat());
    assert_eq!(found(&results), ["2 error: leak".to_owned()].into());
}

#[test]
fn a_proof_lists_the_kinds_that_it_leaves_open() {
    let source = "#include <stdlib.h>
        int plain(int n) { int half = n / 2; return half; }
        void allocates(void) { free(malloc(1)); }
        unsigned waits(unsigned n) { while (n != 1 && n != 0) n = n % 2 ? 3 * n + 1 : n / 2; return n; }";
    let open = |result: &Value| {
        assert_eq!(result["verdict"], "proved", "{result}");
        let assumptions = result["proof"]["assumptions"].to_string();
        ["no block leaks", "it returns"].map(|words| assumptions.contains(words))
    };
    let by = |route, function| {
        open(&check(source, &["--route", route, "--function", function, "--timeout", "60"])[0])
    };
    assert_eq!(by("unrolling", "plain"), [false, false]);
    assert_eq!(by("unrolling", "allocates"), [true, false]);
    assert_eq!(by("induction", "waits"), [false, true]);
}

#[test]
fn an_unset_value_hides_no_other_failure() {
    let source = "#include <stdlib.h>
        struct row { int count; char *cells; };
        void fill(unsigned char turns) {
            struct row *row = malloc(sizeof *row);
            row->cells = malloc(8);
            for (; turns; turns--) {
                if (row->count > 8) break; /* error: uninitialized */
                if (row->count == 8) free(row->cells);
                row->count++;
            }
            free(row->cells); /* error: invalid-free */
            free(row);
        }";
    expect(&Project::with(&[]), source, &[]);
}

#[test]
fn a_run_that_waits_for_no_thread_is_dropped() {
    let source = "#include <pthread.h>
        int guarded(unsigned locks, int parts) {
            pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
            for (unsigned done = 0; done < 2 && done + 12345 != locks; done++) pthread_mutex_lock(&mutex);
            return 6 / parts; /* error: division-by-zero */
        }";
    expect(&Project::with(&[]), source, &[]);
}
