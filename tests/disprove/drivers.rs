//! Drivers, their drafts, and libFuzzer targets.

use serde_json::Value;

use crate::builds::{place, with_tests};
use crate::support::{Project, assert_verdict};

const DRIVER: &str = "disprove-drivers/ring.c";

const RING: &str = "\
struct ring { unsigned char *cells; unsigned room, at; };
static unsigned char spare[8];

int ring_peek(const struct ring *ring) { return ring->cells[ring->at % (ring->room + 1)]; }
static int pick(unsigned slot) { return spare[slot]; }
int ring_spare(unsigned slot) { return pick(slot % 8); }
";

fn ring_with(driver: &str) -> Project {
    Project::with(&[("disprove.toml", ""), ("ring.c", RING), (DRIVER, driver)])
}

fn assumes(result: &Value, words: &str) -> bool {
    result["assumptions"].to_string().contains(words)
}

fn said(project: &Project, arguments: &[&str]) -> String {
    let output = project.run(arguments);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_maker_is_the_constructor_of_its_type() {
    let returns = "struct ring make_ring(unsigned char at) { return (struct ring){spare, 8, at}; }";
    let fills = "void __VERIFIER_assume(int);\n\
                 void make_ring(struct ring *ring, unsigned at) {\n\
                     __VERIFIER_assume(at < 20); ring->cells = spare; ring->room += 8; ring->at = at;\n}\n";
    for driver in [returns, fills] {
        let arguments = ["ring.c", "--function", "ring_peek", "--function", "make_ring", "--timeout", "4"];
        let report = with_tests(&ring_with(driver), &arguments);
        let [peek, maker] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
        assert_eq!(place(peek), "error at ring.c:4");
        assert!(assumes(peek, "its input comes from make_ring in disprove-drivers/ring.c"), "{peek}");
        assert!(maker["file"] == DRIVER && maker["verdict"] != "violated", "{maker}");
    }
}

#[test]
fn a_driver_stands_in_for_the_harness_and_is_in_the_key_of_the_cache() {
    let project = ring_with("void drive_pick(unsigned slot) { if (slot < 8) pick(slot); }");
    let check = || {
        let report = said(&project, &["check", "ring.c", "--function", "pick", "--format", "json"]);
        serde_json::from_str::<Value>(&report).unwrap()["results"][0].clone()
    };
    let result = check();
    assert!(result["verdict"] == "proved" && assumes(&result, "only as drive_pick in"), "{result}");
    project.write(DRIVER, "void drive_pick(unsigned slot) { if (slot < 9) pick(slot); }");
    assert_eq!(place(&check()), "error at ring.c:5");
}

#[test]
fn a_proof_under_a_driver_is_of_the_driver_and_leaves_no_promise_out() {
    let source = "int sum(const int *cells, unsigned n) { int s = 0; while (n--) s ^= cells[n]; return s; }\n\
                  //@ ensures \\result > 0;\nint same(int n) { return n; }\n";
    let driver = "void drive_sum(const int *cells, unsigned n) { sum(cells, n + 1); }\n\
                  void drive_same(int n) { same(n); }\n";
    let project = Project::with(&[("ring.c", source), (DRIVER, driver)]);
    let results = project.check(&["ring.c", "--timeout", "4"]);
    assert_eq!(place(&results[0]), "error at ring.c:1");
    assert_verdict(&results[1], "bounded", "capped-input");
    let by_induction =
        project.check(&["ring.c", "--function", "sum", "--route", "induction", "--timeout", "4"]);
    assert_ne!(by_induction[0]["verdict"], "proved");
}

#[test]
fn a_driver_that_does_not_get_to_its_function_is_named() {
    let project = ring_with(
        "void drive_pick(void) {}\nvoid drive_gone(void) {}\nint make_up(void) { return 1; }\n\
         void drive_ring_spare(unsigned char slot) { if (slot > 255) ring_spare(slot); }\n",
    );
    let report = said(&project, &["check", ".", "--format", "json", "--no-cache", "--timeout", "3"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    let [_, pick, spare] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_verdict(pick, "skipped", "no-harness");
    assert!(pick["reason"].as_str().unwrap().contains("never called by its driver, drive_pick"));
    assert_verdict(spare, "unknown", "no-complete-run");
    assert!(spare["reason"].as_str().unwrap().starts_with("no run of drive_ring_spare called ring_spare"));
    let notes = report["notes"].to_string();
    assert!(
        notes.contains("ring.c:2: drive_gone is not used") && notes.contains("make_up is not"),
        "{notes}"
    );
    assert_eq!(report["unchecked"], serde_json::json!([]));
}

#[test]
fn a_driver_that_does_not_compile_is_named_with_its_line() {
    let project = ring_with("\nvoid drive_pick(void) { pick(missing); }\n");
    let message = said(&project, &["check", "ring.c"]);
    assert!(
        message.contains("disprove-drivers/ring.c:2:") && message.contains("the file's driver"),
        "{message}"
    );
    assert!(said(&project, &["check", DRIVER]).contains("this file is a driver"));
}

const STACK: &str = "\
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
struct stack { int *cells; unsigned count, size; };
struct stack *stack_new(unsigned size) {
    assert(size != 3);
    struct stack *stack = calloc(1, sizeof *stack);
    stack->cells = calloc(size, sizeof(int));
    stack->size = size;
    return stack;
}
//@ requires size > 0;
void stack_load(struct stack *stack, const int *values, unsigned size, const int key[4]) {
    for (stack->count = 0; stack->count < stack->size; stack->count++)
        stack->cells[stack->count] = values[stack->count % size] ^ key[3];
}
int stack_print(FILE *out, int width, ...) { return fprintf(out, \"%d\", width); }
";

#[test]
fn a_draft_checks_as_it_is_and_keeps_what_the_user_wrote() {
    let project = Project::with(&[("ring.c", STACK)]);
    let text = || std::fs::read_to_string(project.root().join(DRIVER)).unwrap();
    assert!(said(&project, &["driver", "ring.c", "stack_load"]).starts_with("added drive_stack_load to"));
    let edited = text() + "/* Mine. */";
    project.write(DRIVER, &edited);
    assert!(said(&project, &["driver", "ring.c", "stack_load"]).contains("already has drive_stack_load"));
    assert!(said(&project, &["driver", "ring.c", "absent"]).contains("defines no function `absent`"));
    assert_eq!(text(), edited);
    said(&project, &["driver", "ring.c", "stack_print"]);
    assert!(text().starts_with(&edited), "{}", text());
    insta::assert_snapshot!(text());

    let results =
        project.check(&["ring.c", "--function", "stack_load", "--function", "stack_print", "--timeout", "3"]);
    assert_verdict(&results[0], "bounded", "bound");
    assert!(assumes(&results[0], "drive_stack_load"), "{}", results[0]);
    assert_verdict(&results[1], "unknown", "no-complete-run");
}

#[test]
fn a_libfuzzer_target_is_checked_as_it_is() {
    let target = "\
#include <stddef.h>
#include <stdint.h>
#include <string.h>
int tag_value(const uint8_t *data, size_t size, size_t skip);
static size_t skip;
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    skip = (*argv)[*argc] == NULL && strlen((*argv)[0]) > 0;
    return 0;
}
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return tag_value(data, size, 2 / skip); }
";
    let library = "#include <stddef.h>\nint tag_value(const unsigned char *data, size_t size, size_t skip) {\n    \
                   return size > 0 && data[0] == 'T' ? data[skip] : 0;\n}\n";
    let project = Project::with(&[("disprove.toml", ""), ("fuzz/tag.c", target), ("src/value.c", library)]);
    let report = with_tests(&project, &["fuzz/tag.c"]);
    let [result] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(place(result), "error at src/value.c:3");
    assert_eq!(result["findings"].as_array().unwrap().len(), 1, "{result}");
}

#[test]
fn what_a_driver_defines_or_redefines_is_never_relied_on_in_silence() {
    let source = "#define ROOM 9\nextern const int step;\nint board(void);\n\
                  //@ requires n < ROOM;\nint next(int n) { return n / step + board(); }\n";
    let driver = "#undef ROOM\n#define ROOM 2\nconst int step = 2;\nint board(void) { return 0; }\n";
    let plan = said(&Project::with(&[("ring.c", source), (DRIVER, driver)]), &["plan", "ring.c"]);
    for words in
        ["step is as disprove-drivers/ring.c", "board is as disprove-drivers/ring.c", "ROOM` is left out"]
    {
        assert!(plan.contains(words), "{plan}");
    }
}

#[test]
fn the_draft_for_main_gets_a_whole_command_line() {
    let source = "int main(int argc, char *argv[]) { return argv[argc - 1][0]; }\n";
    let project = Project::with(&[("ring.c", source)]);
    said(&project, &["driver", "ring.c", "main"]);
    let plan = said(&project, &["plan", "ring.c"]);
    assert!(plan.contains("drive_main(") && plan.contains("argv: argc times its length"), "{plan}");
}
