//! Shapes that a user states, with attributes or in ACSL.

use serde_json::Value;

use crate::support::{Project, check};

const BUDGET: [&str; 2] = ["--timeout", "60"];

fn named<'a>(results: &'a [Value], function: &str) -> &'a Value {
    results.iter().find(|result| result["function"] == function).unwrap()
}

#[track_caller]
fn assert_proved(results: &[Value], function: &str, assumption: &str) {
    let result = named(results, function);
    assert!(
        result["verdict"] == "proved" && result["assumptions"].to_string().contains(assumption),
        "{result}"
    );
}

#[track_caller]
fn assert_error(results: &[Value], function: &str, line: u64, message: &str) {
    let result = named(results, function);
    let finding = &result["findings"][0];
    assert!(finding["severity"] == "error" && finding["line"] == line, "{result}");
    assert!(finding["message"].as_str().unwrap().contains(message), "{result}");
}

fn inputs(results: &[Value], function: &str) -> Vec<String> {
    let inputs = named(results, function)["findings"][0]["inputs"].as_array().unwrap();
    inputs.iter().map(|input| input["value"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn attributes_give_lengths_and_forbid_null() {
    let source = r"#define READS(p, n) __attribute__((access(read_only, p, n)))
        int last(const char *, int, int) READS(1, 3);
        int last(const char *text, int len, int other) { for (int i = 0; i < other; i++) len |= text[i]; return len; }
        READS(2, 1) int past(int k, const char *text) { return text[k]; }
        int counted(const int *__attribute__((counted_by(k))) p, int n, int k) { for (int i = 0; i < k; i++) n |= p[i]; return n; }
        __attribute__((nonnull)) int get(const int *p) { int none = !p; return *p | none; }
        int passes_null(void) { return get(0); }";
    let results = check(source, &BUDGET);
    assert_proved(&results, "last", "access(read_only, 1, 3) (an attribute)");
    assert_error(&results, "past", 4, "reads");
    assert_proved(&results, "counted", "counted_by(k)");
    assert_proved(&results, "get", "nonnull (an attribute)");
    assert_error(&results, "passes_null", 7, "breaks a precondition of get: nonnull");
}

#[test]
fn a_counted_field_has_as_many_elements_as_its_count() {
    let source = "struct list { int count; char kind; short items[] __attribute__((counted_by(count))); };
        struct view { const int *cells __attribute__((counted_by(k))); unsigned k; };
        int item(const struct list *list) { return list->count == 3 ? 9 / (list->items[2] - 7) : 0; }
        int after(const struct list *list) { return list->count > 1 ? list->items[list->count] : 0; }
        int cell(const struct view *view) { return view->k ? view->cells[view->k] : 0; }
        void push(struct list *list) { list->count++; list->items[list->count - 1] = 1; }";
    let results = check(source, &["--timeout", "3"]);
    assert_eq!(named(&results, "push")["findings"][0]["severity"], "hint");
    assert_error(&results, "item", 3, "by zero");
    assert_eq!(inputs(&results, "item"), ["&{.count = 3, .items = {0, 0, 7}}"]);
    assert_error(&results, "after", 4, "reads");
    assert_error(&results, "cell", 5, "reads");
}

#[test]
fn acsl_ranges_and_strings_are_exact() {
    let source = r"enum { SIDE = 4 };
        //@ requires \valid(to + (0 .. SIDE-1)) && \valid_read(from + (0..k-1)) && \separated(to, from);
        void put(char *to, const char *from, int k) { for (int i = 0; i < k; i++) to[SIDE - 1] = from[i]; }
        //@ requires \valid(out);
        void two(char *out) { out[1] = 0; }
        //@ requires \valid(grid + (0 .. w * h - 1)) && w == 2 && h == 3;
        int corner(int *grid, int w, int h) { return 9 / (grid[5] - 1); }
        //@ requires valid_read_string(name);
        int second(const unsigned char *name, int len) { return name[0] ? name[1] : name[len > 0]; }
        //@ requires \valid(p + (0 .. n / 2));
        int unread(int *p, int n) { return p[n]; }
        void calls(void) { put(0, 0, 0); }";
    let results = check(
        source,
        &[
            "--timeout",
            "60",
            "--function",
            "put",
            "--function",
            "two",
            "--function",
            "corner",
            "--function",
            "second",
            "--function",
            "calls",
        ],
    );
    assert_proved(&results, "put", "separated(to, from)");
    assert_error(&results, "two", 5, "writes");
    assert_error(&results, "corner", 7, "by zero");
    assert_eq!(inputs(&results, "corner"), ["{0 ×5, 1}", "2", "3"]);
    assert_error(&results, "second", 9, "reads");
    assert_eq!(inputs(&results, "second")[0], "\"\"");
    assert_error(&results, "calls", 12, "breaks a precondition of put");
    assert!(named(&results, "calls")["assumptions"].to_string().contains("left out at calls of put"));
    let unread = &check(source, &["--timeout", "3", "--function", "unread"])[0]["findings"][0];
    assert!(unread["severity"] == "hint" && unread["message"].to_string().contains("n / 2"), "{unread}");
}

#[test]
fn a_quantifier_is_assumed_checked_and_leaves_the_search_legal_runs() {
    let source = r"//@ requires \forall integer i; 0 <= i < 3 ==> 0 <= p[i] < 4;
        int pick(const int p[3]) { static const int table[4]; return table[p[0]] | table[p[2]]; }
        //@ requires \forall integer i; 0 <= i < 2 ==> 0 <= p[i] < 4;
        int unbounded(const int p[3]) { return 9 / (p[2] - 70); }
        int calls(void) { int p[3] = {0, 4, 0}; return pick(p); }
        //@ ensures \forall integer i; 0 <= i < n ==> p[i] == 1;
        void fill(int *p, unsigned n) { for (unsigned i = 1; i < n; i++) p[i] = 1; }
        //@ ensures \forall integer i, j; 0 <= i < j < 2 ==> p[i] <= p[j];
        void sort(int p[2]) { if (p[0] > p[1]) { int first = p[0]; p[0] = p[1]; p[1] = first; } }
        //@ requires n == -1UL;
        //@ ensures \forall integer i; 0 <= i < n - 1 ==> i < 2;
        void huge(unsigned long n) {}";
    let results = check(source, &BUDGET);
    assert_proved(&results, "pick", "forall");
    assert_error(&results, "unbounded", 4, "by zero");
    assert_error(&results, "calls", 5, "breaks a precondition of pick");
    assert_error(&results, "huge", 11, "ensures");
    assert_error(&results, "fill", 6, "ensures");
    assert_eq!(named(&results, "sort")["verdict"], "proved");

    let narrow = r"//@ requires \valid_read(p + (0 .. 199)) && top == 5002;
        //@ requires \forall integer i; 0 <= i < 200 ==> 5000 <= p[i] < top;
        int narrow(const int *p, int top) { return 9 / (p[199] - 5001); }";
    let results = check(narrow, &["--timeout", "60", "--branches", "search"]);
    assert_error(&results, "narrow", 3, "by zero");
    assert!(inputs(&results, "narrow")[0].contains("5000"));
}

#[test]
fn an_assert_in_a_comment_is_checked_where_it_stands() {
    let source = "int wrong(int x) {
            int y = x & 7;
            //@ assert y < 7;
            return y;
        }
        int right(int x) {
            int y = 0;
            switch (x) {
            case 1:
                /*@ assert x == 1; */
                y = 2;
            }
            if (x > 5)
                //@ assert x > 5;
                y = 1;
        #if 0
            //@ assert 0;
        #endif
            y++; //@ assert y;
            //@ assert 1 <= y <= 3;
            return y;
        }";
    let results = check(source, &BUDGET);
    assert_error(&results, "wrong", 3, "assert y < 7 fails");
    for note in ["between the statements", "no code that is compiled", "does not start the line"] {
        assert_proved(&results, "right", note);
    }
    assert_eq!(named(&results, "right")["assumptions"].to_string().matches("left out").count(), 3);
}

#[test]
fn a_malformed_contract_gives_a_note_and_breaks_nothing() {
    let source = r"//@ requires missing > 0;
        //@ requires x != 0;
        //@ ensures is_sorted(x);
        //@ requires \valid(x);
        unsigned share(unsigned x);
        //@ ensures \forall integer x; 0 <= x < k ==> 0;
        unsigned share(unsigned k);
        unsigned share(unsigned x) {
            //@ assert x.field;
            return 9 / x;
        }";
    let results = check(source, &BUDGET);
    for note in [
        "`missing > 0` is left out, since the compiler rejects it",
        "`x.field` is left out",
        "a function that is not declared",
        "not about a pointer parameter",
        "hides a name in it",
    ] {
        assert_proved(&results, "share", note);
    }
}

#[test]
fn a_prototype_holds_across_files_under_other_names() {
    let project = Project::with(&[
        (
            "at.h",
            "//@ requires \\valid_read(p + (0 .. k-1)) && k > 0;\nint at(const int *p, int len, int k);\n",
        ),
        (
            "at.c",
            "#include \"at.h\"\nint at(const int *cells, int k, int many) { for (int i = 0; i < many; i++) k |= cells[i]; return k; }\n\
             int half(int m) { return m / 2; }\n",
        ),
        (
            "use.c",
            "#include \"at.h\"\n//@ requires n < 100;\nint half(int n);\n\
             int none(void) { int x = 0; return at(&x, 1, 0); }\nint large(void) { return half(100); }\n",
        ),
    ]);
    assert_proved(&project.check(&["at.c", "--timeout", "60"]), "at", "cells points to many elements");
    let results = project.check(&["use.c", "--timeout", "60"]);
    assert_error(&results, "none", 4, "breaks a precondition of at: k > 0");
    assert_error(&results, "large", 5, "breaks a precondition of half: n < 100");
}
