//! The rules of `docs/inputs.md`. A line that must have a finding says so: `/* error: KIND */` or `/* hint: KIND */`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, assert_verdict};

const HEADERS: &str = "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

fn findings(results: &[Value]) -> impl Iterator<Item = &Value> {
    results.iter().flat_map(|result| result["findings"].as_array().unwrap())
}

/// Checks that the marked lines have their findings, that no other has an error, and that nothing is skipped.
fn expect_in(project: &Project, code: &str, arguments: &[&str]) -> Vec<Value> {
    let source = format!("{HEADERS}{code}");
    project.write("code.c", &source);
    let marks = source.lines().zip(1..).filter_map(|(text, line)| {
        let mark = text
            .rsplit_once("/* ")?
            .1
            .strip_suffix(" */")
            .filter(|mark| mark.starts_with("error: ") || mark.starts_with("hint: "))?;
        Some(format!("{line} {mark}"))
    });
    let wanted: BTreeSet<String> = marks.collect();
    let results = project.check(&[&["code.c", "--branches", "search", "--timeout", "8"], arguments].concat());
    let describe = |finding: &Value| {
        format!(
            "{} {}: {}",
            finding["line"],
            finding["severity"].as_str().unwrap(),
            finding["kind"].as_str().unwrap()
        )
    };
    let found: BTreeSet<String> = findings(&results)
        .map(describe)
        .filter(|found| wanted.contains(found) || found.contains("error"))
        .collect();
    assert_eq!(found, wanted, "{results:#?}");
    assert!(
        results.iter().all(|result| result["verdict"] == "violated" || result["verdict"] == "bounded"),
        "{results:#?}"
    );
    results
}

fn expect(code: &str) -> Vec<Value> {
    expect_in(&Project::with(&[]), code, &[])
}

fn inputs(results: &[Value], function: &str) -> String {
    let result = results.iter().find(|result| result["function"] == function).unwrap();
    let input =
        |input: &Value| format!("{} = {}", input["name"].as_str().unwrap(), input["value"].as_str().unwrap());
    result["findings"][0]["inputs"].as_array().unwrap().iter().map(input).collect::<Vec<_>>().join(", ")
}

#[test]
fn buffers_have_their_exact_length_and_the_input_is_the_smallest() {
    let results = expect(
        "typedef unsigned char byte;
         int last(const byte *data, size_t size) { return data[size]; } /* error: out-of-bounds */
         int pair(int count, const int values[]) { return count > 2 && values[1] == 7 ? values[3] : 0; } /* error: out-of-bounds */
         void copy(byte *to, const byte *from, size_t n) { for (size_t i = 0; i < n; i++) to[i] = from[i]; }
         int third(const int point[2]) { return point[2]; } /* error: out-of-bounds */
         int named(const char *a, const char *b, size_t a_len, size_t b_len) { return (a_len ? a[a_len - 1] : 0) + (b_len ? b[b_len - 1] : 0); }
         void pad(char *out, size_t *length) { if (*length) out[*length - 1] = 0; }",
    );
    assert_eq!(inputs(&results, "last"), "data = {}, size = 0");
    assert_eq!(inputs(&results, "pair"), "count = 3, values = {0, 7, 0}");
}

#[test]
fn a_guessed_size_is_never_blamed_on_the_code() {
    expect(
        "void sort_part(int *items, int low, int high) { if (low < high) items[high] = items[low]; }
         int cell(const int *grid, int rows, int columns) { return rows && columns ? grid[(rows - 1) * columns + columns - 1] : 0; }
         void to_hex(char *out, const unsigned char *in, size_t n) { for (size_t i = 0; i < n; i++) out[2 * i] = out[2 * i + 1] = in[i]; }
         int block(const unsigned char *bytes) { return (*(const int (*)[4])bytes)[3]; }
         void store(const void *item, unsigned long hash) { static char slot[8]; memcpy(slot, item, 8); slot[hash & 7] = 0; }
         size_t line_length(char *(*read)(char *, int)) { char line[8]; return read(line, 8) ? strlen(line) : 0; }
         int digits(char *out, unsigned long long v) { char *p = out; do *p++ = '0' + v % 10; while (v /= 10); return p - out; }
         size_t bounded_copy(char *to, const char *from, size_t size) { size_t n = 0; for (; from[n]; n++) if (n < size) to[n] = from[n]; return n; }",
    );
}

#[test]
fn null_is_passed_only_where_it_is_tested() {
    let results = expect(
        "int trusting(const int *p) { return *p; }
         int asserting(const int *p) { assert(p); return *p; }
         int careless(const int *p, int flag) { if (!p && flag) return 0; return *p; } /* error: null-dereference */
         int reassigned(char *p) { p[0] = 1; p = strchr(p, 1); return p == NULL; }",
    );
    assert_eq!(inputs(&results, "careless"), "p = NULL, flag = 0");
}

#[test]
fn structs_enums_and_floats_are_drawn_by_their_types() {
    let results = expect(
        "enum colour { RED = 1, BLUE = 5 };
         struct date { int month; enum colour colour; };
         int shade(enum colour c) { assert(1); static const int table[6]; return table[c]; }
         int share(const struct date *d) { return d->colour == BLUE ? 12 / (d->month != 3) : 0; } /* error: division-by-zero */
         int bucket(double x) { int slots[4] = {0}; return x >= 0 && x <= 1 ? slots[(int)(x * 4)] : 0; } /* error: out-of-bounds */",
    );
    assert_eq!(inputs(&results, "share"), "d = &{.month = 3, .colour = BLUE}");
    assert_eq!(inputs(&results, "bucket"), "x = 1.0");
}

#[test]
fn objects_come_from_their_constructors_and_are_not_used_after_their_end() {
    let results = expect(
        "typedef struct { int *items; size_t count, room; } list;
         list *make(size_t room) { assert(room < 9); list *l = calloc(1, sizeof *l); l->items = calloc(room, sizeof(int)); l->room = room; return l; }
         void drop(list *l) { free(l->items); free(l); }
         void force_count(list *l, size_t count) { l->count = count; }
         void grow(list *l, size_t more) { l->count += more; l->items[l->count] = 0; } /* hint: out-of-bounds */
         void add(list *l, int item) { if (l->count < l->room) l->items[l->count++] = item; }
         int first(const list *l) { return l->items[0]; }
         int after_last(const list *l) { return l->items[l->count]; } /* error: out-of-bounds */",
    );
    let finding = findings(&results).last().unwrap();
    assert_eq!(finding["calls_before"], serde_json::json!(["l = make(1)", "add(l, 0)"]));
}

#[test]
fn handles_that_move_and_lists_that_start_empty_are_followed() {
    expect(
        "typedef char *text;
         text text_new(void) { char *block = calloc(1, 2); return block + 1; }
         text text_grow(text t) { int n = t[-1]; t = (char *)realloc(t - 1, n + 3) + 1; t[n] = 'x'; t[n + 1] = 0; t[-1] = n + 1; return t; }
         int text_length(const text t) { return t[-1]; }
         struct node { struct node *next; };
         void push(struct node **head) { struct node *n = malloc(sizeof *n); n->next = *head; *head = n; }
         int has_third(const struct node *head) { return head && head->next->next; } /* error: null-dereference */",
    );
}

#[test]
fn globals_change_only_through_public_calls() {
    expect(
        "static int depth, stack[3], fixed = 1, *table;
         void table_init(void) { table = calloc(2, sizeof *table); }
         int look_up(void) { return table[fixed]; }
         void enter(void) { depth++; }
         int top(void) { return stack[depth]; } /* error: out-of-bounds */
         static unsigned users;
         int is_first(void) { return !users++; }
         unsigned share(void) { return 6 / (2 - users); } /* error: division-by-zero */",
    );
}

#[test]
fn standard_input_and_arguments_are_inputs() {
    let results = expect(
        "int main(int argc, char **argv) {
             char name[4];
             if (argc == 2 && getchar() == 'y') strcpy(name, argv[1]); /* error: out-of-bounds */
             return 0;
         }",
    );
    assert!(
        inputs(&results, "main").starts_with("argc = 2, argv = {\"\", \"aaaa\"}, stdin = \"y\""),
        "{results:#?}"
    );
}

#[test]
fn contracts_are_assumed_at_the_entry_and_checked_at_callers() {
    expect(
        "#define ROOM 4
         //@ requires 0 <= i < ROOM;
         int at(int i) { static const int cells[ROOM]; return cells[i]; }
         int next(unsigned char i) { return at(i % 5); } /* error: assertion */
         //@ ensures \\result >= 0; /* error: assertion */
         int sign(int x) { return x < -9 ? -1 : 1; }
         void only_asserts(int x) { assert(x != 3); } /* error: assertion */
         int quiet(int x) { int one = 1;
             return one / x; // disprove: ignore
         }",
    );
}

#[test]
fn opening_asserts_can_be_checked_instead() {
    let project = Project::with(&[("disprove.toml", "check-opening-asserts = true\n")]);
    expect_in(&project, "int half(int x) { assert(x != 1); return x / 2; } /* error: assertion */", &[]);
}

#[test]
fn what_rests_on_a_stub_or_an_extreme_number_is_a_hint() {
    expect(
        "int sensor(void);
         int scaled(void) { return 100 / sensor(); } /* hint: division-by-zero */
         __attribute__((const)) int doubled(int x) { return x * 2; } /* hint: signed-overflow */
         int parsed(const char *s) { int n = 0; while (*s >= '0' && *s <= '9') n = n * 10 + (*s++ & 1); return n; } /* error: signed-overflow */",
    );
}

#[test]
fn other_sources_are_linked_and_not_stubbed() {
    let project = Project::with(&[("parts.c", "int parts(int x) { return x == 41 ? 0 : 1; }\n")]);
    let results = expect_in(
        &project,
        "int parts(int);\nint each(int x) { return 10 / parts(x); } /* error: division-by-zero */",
        &[],
    );
    assert_eq!(inputs(&results, "each"), "x = 41");
}

#[test]
fn allocation_fails_only_when_asked() {
    let code = "int boxed(void) { int *box = malloc(4); *box = 1; free(box); return 0; }";
    expect(code);
    expect_in(&Project::with(&[]), &format!("{code} /* error: null-dereference */"), &["--malloc-may-fail"]);
}

#[test]
fn nondeterministic_values_and_unassigned_locals_are_named() {
    let results = expect(
        "int nondet_int(void);
         void harness(void) { int speed = nondet_int(); __VERIFIER_assume(speed > 10); assert(speed != 12 && speed != 5); } /* error: assertion */
         void unset(void) { int flag; assert(flag != 77); } /* error: uninitialized */",
    );
    assert_eq!(inputs(&results, "harness"), "speed = 12");
    assert_eq!(inputs(&results, "unset"), "flag (never assigned) = 77");
}

#[test]
fn clang_finds_the_same_as_gcc() {
    let project = Project::with(&[]);
    let config = project.root().parent().unwrap().join("config/disprove");
    std::fs::create_dir_all(&config).unwrap();
    std::fs::write(config.join("config.toml"), "[tools]\ncc = \"clang\"\n").unwrap();
    let code = "struct span { int from, to; };
        int pick(const struct span *s) { int cells[4] = {0}; return s->from == 1 && s->to == 4 ? cells[s->to] : 0; } /* error: out-of-bounds */
        int tail(const char *s) { return s[strlen(s) + 1]; } /* error: out-of-bounds */";
    let results = expect_in(&project, code, &[]);
    assert_eq!(findings(&results).next().unwrap()["message"], "reads cells[4], but cells has 4 elements");
    project.write("safe.c", "#include <math.h>\n#include <stdlib.h>\nint half(int n) { return n / 2; }\n");
    assert_eq!(project.check(&["safe.c", "--branches", "bmc", "--timeout", "120"])[0]["verdict"], "proved");
}

#[test]
fn a_single_header_library_is_checked_with_its_code() {
    let header =
        "int ratio(int x);\n#ifdef RATIO_IMPLEMENTATION\nint ratio(int x) { return 1 / x; }\n#endif\n";
    let results = Project::with(&[("ratio.h", header)]).check(&["ratio.h"]);
    assert_eq!(inputs(&results, "ratio"), "x = 0");
}

#[test]
fn what_cannot_be_checked_is_skipped_with_what_to_do() {
    let code = "#include <dirent.h>\n#include <stdarg.h>\n#include <stdio.h>\nstruct hidden;\nint peek(struct hidden *);
        int many(int n, ...) { return n; }
        int scan(const char *format, va_list places) { return vsscanf(\"1\", format, places); }
        int list(const char *path) { return opendir(path) != 0; }
        // disprove: ignore
        int silenced(int x) { return 1 / x; }";
    let results = crate::support::check(code, &[]);
    for (result, cause) in
        results.iter().zip(["variable number", "va_list", "no model of opendir", "disprove: ignore"])
    {
        assert_verdict(result, "skipped", "no-harness");
        assert!(result["reason"].as_str().unwrap().contains(cause), "{result}");
    }
    assert_eq!(results.len(), 4);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_line_and_input() {
    let clean = "#define LAST 3\nint at(unsigned char i) {\n\tint cells[LAST] = {0};\n\treturn i <= LAST ? cells[i] : 0;\n}";
    let variants = [
        clean.as_bytes().to_vec(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        [b"/* caf\xe9 */ ", clean.as_bytes()].concat(),
    ];
    for (text, name) in variants.into_iter().zip(["plain.c", "it's \"odd\".c", "ü $(x).c"]) {
        let project = Project::with(&[]);
        project.write(name, text);
        let results = project.check(&[name]);
        let finding = findings(&results).next().unwrap();
        assert_eq!(
            (&finding["line"], &finding["column"], &finding["file"]),
            (&4.into(), &21.into(), &name.into())
        );
        assert_eq!(inputs(&results, "at"), "i = 3");
    }
}

#[test]
fn an_attribute_with_arguments_is_no_call() {
    let code = "int first(char c) { char bytes[8] __attribute__((aligned(8))) = {c}; return bytes[0]; }";
    let results = Project::with(&[("code.c", code)]).check(&["code.c", "--branches", "search"]);
    assert_eq!(results[0]["assumptions"], serde_json::json!([]));
}
