//! What the planner learns of a function's use, and how a failure is blamed on a guess.

use serde_json::Value;

use crate::support::{Project, check};

const SEARCH: [&str; 4] = ["--branches", "search", "--timeout", "6"];

/// The first finding of `f`, as "severity: message".
fn finding_of_f(source: &str) -> String {
    let result = check(source, &[&SEARCH[..], &["--function", "f"]].concat()).remove(0);
    assert!(matches!(result["verdict"].as_str(), Some("violated" | "bounded")), "{result}");
    let part = |name: &str| result["findings"][0][name].as_str().unwrap_or_default().to_owned();
    format!("{}: {}", part("severity"), part("message"))
}

#[track_caller]
fn assert_finding(source: &str, start: &str, end: &str) {
    let finding = finding_of_f(source);
    assert!(finding.starts_with(start) && finding.ends_with(end), "{finding}");
}

fn assumptions_of_f(source: &str) -> String {
    let output = Project::with(&[("code.c", source)]).run(&["plan", "code.c", "--function", "f"]);
    let plan = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(plan.starts_with("f\n"), "{}", String::from_utf8_lossy(&output.stderr));
    plan.lines().filter(|line| line.starts_with("  assumes")).collect()
}

#[test]
fn a_documented_limit_excuses_only_the_failures_that_need_it() {
    let documented = |body: &str| {
        format!(
            "/** @param parts It must be positive. */\nunsigned f(unsigned parts, unsigned rest) {{ return {body}; }}"
        )
    };
    assert_finding(&documented("60 / parts"), "hint", "\"@param parts It must be positive\"");
    assert_finding(&documented("parts / rest"), "error", "by zero");
}

#[test]
fn a_comment_does_not_excuse_the_contents_of_data() {
    let source = "/* The size of data must be at least size bytes. */
        int f(const unsigned char *data, unsigned size) { int seen[4] = {0}; return size ? seen[data[size - 1]] : 0; }";
    assert_finding(source, "error", "4 elements");
}

#[test]
fn one_flag_is_declared_and_two_are_a_guess() {
    let source = |divisor: &str| {
        format!(
            "enum style {{ BOLD = 1, WIDE = 2, TALL = 4 }};\nint f(enum style style) {{ return 8 / ({divisor}); }}"
        )
    };
    assert_finding(&source("(style & 6) - 6"), "hint", "callers may combine these values of style");
    assert_finding(&source("(style & 4) - 4"), "error", "by zero");
}

#[test]
fn a_helper_of_main_is_judged_by_what_main_passes() {
    let program =
        |argument| format!("int f(int n) {{ return 6 / n; }}\nint main(void) {{ return f({argument}); }}");
    let severities = |source: String| -> Vec<Value> {
        check(&source, &SEARCH).iter().map(|result| result["findings"][0]["severity"].clone()).collect()
    };
    assert_eq!(severities(program(2)), ["hint".into(), Value::Null]);
    assert_eq!(severities(program(0)), ["hint", "error"]);
}

#[test]
fn a_function_that_no_header_lists_is_reached_through_its_callers() {
    let code = "#include \"code.h\"\nint inner(int n) { return 6 / n; }\nint outer(int n) { return n > 0 ? inner(n) : 0; }";
    let project = Project::with(&[("code.h", "int outer(int n);\n"), ("code.c", code)]);
    let results = project.check(&["code.c", "--timeout", "60"]);
    assert!(
        matches!(&results[..], [only] if only["function"] == "outer" && only["verdict"] == "proved"),
        "{results:?}"
    );
}

#[test]
fn an_assert_is_a_precondition_unless_it_follows_from_earlier_code() {
    let is_assumed = |body: &str| {
        let source = format!(
            "#include <assert.h>\n#define off_assert(c) ((void)0)\nstruct box {{ int size; }};\nint busy(void);\n\
             int f(struct box *box, int n) {{\n{}\nreturn n + box->size; }}",
            body.replace("; ", ";\n")
        );
        assumptions_of_f(&source).contains("assert)")
    };
    for body in [
        "if (busy()) return 0; assert(n < 9);",
        "if (!box) return 0; assert(box->size > 0);",
        "off_assert(n < box->size);",
    ] {
        assert!(is_assumed(body), "{body}");
    }
    for body in [
        "if (n > 9) return 0; assert(n < 9);",
        "if (box->size > 9) return 0; assert(box->size < 9);",
        "n /= 2; assert(n < 9);",
        "busy(); assert(box->size > 0);",
        "off_assert(box->debug_count > 0);",
        "off_assert(is_valid(box));",
    ] {
        assert!(!is_assumed(body), "{body}");
    }
}

#[test]
fn an_object_is_set_up_in_steps_and_its_test_repeats_them() {
    let source = "#include <string.h>
        struct reader { const char *table; const unsigned char *next; unsigned avail; int total; };
        void reader_init(struct reader *r) { memset(r, 0, sizeof *r); }
        void reader_use_digits(struct reader *r) { static const char digits[10] = {0}; r->table = digits; }
        int f(struct reader *r) { return r->avail ? r->table[r->next[0] % 11] : 0; }";
    let project = Project::with(&[("code.c", source)]);
    let results = project.check(&["code.c", "--function", "f", "--write-tests", "--timeout", "60"]);
    let finding = &results[0]["findings"][0];
    assert!(finding["severity"] == "error" && finding["kind"] == "out-of-bounds", "{results:?}");
    let test = std::fs::read_to_string(project.root().join("disprove-tests/code_test.c")).unwrap();
    for statement in ["reader_init(&r);", "reader_use_digits(&r);", "r.avail = 1;", "r.next = next;"] {
        assert!(test.contains(statement), "{test}");
    }
}

#[test]
fn a_constructor_succeeds_as_it_returns_before_its_error_path() {
    let source = "#include <stdlib.h>
        struct row { int *cells; };
        int row_init(struct row *r) { if (!(r->cells = calloc(2, sizeof(int)))) goto error; return 1; error: return 0; }
        int f(const struct row *r) { return r->cells[2]; }";
    assert_finding(source, "error", "a buffer of 8 bytes");
}

#[test]
fn a_handle_may_come_from_inside_another() {
    let source = "#include <stdlib.h>
        struct page { int *words; };
        struct book { struct page first; };
        struct book *book_new(void) { struct book *b = malloc(sizeof *b); b->first.words = calloc(1, 4); return b; }
        struct page *book_first(struct book *b) { return &b->first; }
        int f(const struct page *p) { return p->words[1]; }";
    assert_finding(source, "error", "a buffer of 4 bytes");
}

#[test]
fn a_null_buffer_has_no_length() {
    let source = "int f(const char *bytes, unsigned size) { if (size == 1) return bytes[size - 1]; return bytes ? 1 : 0; }";
    assert_eq!(finding_of_f(source), ": ");
    assert!(assumptions_of_f(source).contains("size is 0 when bytes is NULL"));
}

#[test]
fn a_callback_never_claims_more_than_its_buffer_through_a_pointer() {
    let source = "int f(void (*fill)(char *into, unsigned room, unsigned *used)) {
        char text[9]; unsigned used = 0; fill(text, 8, &used); text[used] = 0; return text[0]; }";
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn a_cached_proof_ends_when_a_compiled_out_assert_widens() {
    let project = Project::with(&[]);
    for (most, verdict) in [(3, "proved"), (4, "violated")] {
        let head =
            format!("#define MOST {most}\n#define off_assert(c) ((void)0)\nstatic const int table[4];\n");
        project
            .write("code.c", head + "int f(unsigned at) {\noff_assert(at <= MOST);\nreturn table[at];\n}\n");
        let output = project.run(&["check", "code.c", "--format", "json", "--timeout", "60"]);
        assert_eq!(
            serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0]["verdict"],
            verdict
        );
    }
}

#[test]
fn an_array_of_lengths_need_not_fit_the_strings_that_were_drawn() {
    let source = "int f(int count, const char **words, const unsigned long *lengths) {
        int sum = 0; for (int i = 0; i < count; i++) sum |= words[i][lengths[i] % 512]; return sum; }";
    assert_finding(source, "hint", "lengths may differ from the real lengths");
}

#[test]
fn a_zeroed_context_excuses_only_what_its_zeros_explain() {
    let source = |value: &str| {
        format!(
            "struct sink {{ int *total, count; }};\nint f(void *context, unsigned at) {{ struct sink *s = context; int row[4] = {{0}}; return {value}; }}"
        )
    };
    assert_finding(&source("*s->total"), "hint", "a struct that starts as zero");
    assert_finding(&source("s->count | row[at % 5]"), "error", "4 elements");
}

#[test]
fn a_callees_assert_on_what_was_only_handed_on_is_the_callers_to_meet() {
    let source = |body: &str| {
        format!(
            "#include <assert.h>\nstatic int cells[8];
            static int cell(int at) {{ assert(at >= 0 && at < 8); return cells[at]; }}
            static int same(int at) {{ return cell(at); }}\nint f(int at) {{\n{body}\n}}"
        )
    };
    assert_finding(&source("return same(at);"), "hint", "callers of f need not meet it");
    assert_finding(&source("if (at < 0 || at > 8) return 0;\nreturn same(at);"), "error", "at < 8)");
    assert_finding(&source("return cell(at & 15);"), "error", "at < 8)");
}

#[test]
fn going_on_after_a_failure_is_a_guess_unless_the_failure_changed_nothing() {
    let source = |feed: &str| {
        format!(
            "struct meter {{ int marks[4], level; }};
            void meter_init(struct meter *m) {{ *m = (struct meter){{0}}; }}
            int meter_feed(struct meter *m) {{ {feed} return 0; }}
            int f(const struct meter *m) {{ return m->marks[m->level]; }}"
        )
    };
    assert_finding(
        &source("if (++m->level > 3) return -1;"),
        "hint",
        "m may be used after meter_feed has failed",
    );
    assert_finding(&source("if (m->level > 3) return -1; m->level++;"), "error", "4 elements");
}

#[test]
fn a_mapping_that_changes_its_answer_is_a_guess() {
    let source = |callback: &str, value: &str| {
        format!(
            "int f(unsigned ({callback})(int)) {{ int row[4] = {{0}}; return {callback}(1) < 5 ? row[{value}] : 0; }}"
        )
    };
    assert_finding(
        &source("slot", "slot(1) == 4 ? 0 : slot(1)"),
        "hint",
        "other answers for the same arguments",
    );
    assert_finding(&source("slot", "slot(1) % 5 * (slot(2) == 4)"), "error", "4 elements");
    assert_finding(&source("read_port", "read_port(1) == 4 ? 0 : read_port(1)"), "error", "4 elements");
}

#[test]
fn a_negative_start_is_a_guess_unless_the_function_tests_it() {
    let source = |test: &str| {
        format!(
            "int f(int from) {{ static int row[4]; {test} for (int i = from; i < 4; i++) if (row[i]) return i; return -1; }}"
        )
    };
    assert_finding(&source(""), "hint", "callers may pass a negative from");
    assert_finding(&source("if (from > 3) return -1;"), "error", "4 elements");
}

#[test]
fn a_made_up_struct_gives_a_hint_only_if_its_numbers_and_pointers_do_not_matter() {
    let source = |value: &str| {
        format!(
            "struct view {{ const char *bytes; unsigned size, at; struct view *next; }};
            int f(const struct view *v) {{ return {value}; }}"
        )
    };
    assert_finding(&source("v->bytes[v->size]"), "hint", "the fields of its argument can be like this");
    for value in ["v->size ? v->bytes[v->at % 400] : 0", "60 / v->at", "v->next->size"] {
        assert_eq!(finding_of_f(&source(value)), ": ", "{value}");
    }
}

#[test]
fn a_start_and_an_end_are_the_ends_of_one_block() {
    let source = |value: &str| {
        format!(
            "int f(const char *at, const char *end) {{ while (at < end && *at != ':') at++; return {value}; }}"
        )
    };
    assert_eq!(finding_of_f(&source("at == end ? 0 : *at")), ": ");
    assert_finding(&source("*at"), "hint", "nothing may be used from end on");
    let project = Project::with(&[("code.c", &source("end - at == 3 ? 9 / (at[2] - 'x') : 0"))]);
    project.check(&["code.c", "--write-tests", "--branches", "search"]);
    let test = std::fs::read_to_string(project.root().join("disprove-tests/code_test.c")).unwrap();
    assert!(test.contains("f(at, at + 3);"), "{test}");
}

#[test]
fn a_constructor_that_builds_on_zeros_is_given_them() {
    let source = "#include <stdlib.h>
        struct hidden; struct stream { struct hidden *state; void *(*get)(size_t); char *window; };
        int f_init(struct stream *s) { if (!s->get) s->get = malloc; s->window = malloc(2); return s->window[2]; }";
    let result = check(source, &SEARCH).remove(0);
    assert_eq!(result["findings"][0]["severity"], "error", "{result}");
}

/// The findings of `f` in `code.c`, each as "severity: message".
fn findings_in(files: &[(&str, &str)]) -> Vec<String> {
    let result =
        Project::with(files).check(&[&["code.c", "--function", "f"], &SEARCH[..]].concat()).remove(0);
    assert!(matches!(result["verdict"].as_str(), Some("violated" | "bounded")), "{result}");
    let findings = result["findings"].as_array().unwrap().iter();
    findings
        .map(|it| format!("{}: {}", it["severity"].as_str().unwrap(), it["message"].as_str().unwrap()))
        .collect()
}

fn plan_of(function: &str, source: &str) -> String {
    let output = Project::with(&[("code.c", source)]).run(&["plan", "code.c", "--function", function]);
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
fn a_projects_own_assert_is_a_precondition_and_no_test_for_null() {
    for failure in ["__builtin_unreachable()", "assert_failed(\"here\")"] {
        let source = format!(
            "_Noreturn void assert_failed(const char *);\nint f(const int *p) {{ !p ? {failure} : (void)0; return *p; }}"
        );
        let assumed = assumptions_of_f(&source);
        assert!(assumed.contains("p is not NULL") && assumed.contains("an opening assert"), "{assumed}");
    }
}

#[test]
fn a_compiled_out_assert_may_ask_a_question_and_holds_for_another_files_calls() {
    let header = "#define BOX_ASSERT(x)\nstruct box { int kind, at, cells[4]; };
        void box_init(struct box *b, unsigned char kind); void box_seek(struct box *b, unsigned at);
        int box_is_row(struct box *b); int box_is_sane(struct box *b); int f(struct box *b);";
    let other = |check: &str| {
        format!(
            "#include \"box.h\"\nvoid box_init(struct box *b, unsigned char kind) {{ *b = (struct box){{.kind = kind & 1}}; }}
            \nint box_is_row(struct box *b) {{ return b->kind; }}\nvoid box_seek(struct box *b, unsigned at) {{
            BOX_ASSERT({check});\nif (at < 9) b->at = at; }}"
        )
    };
    let code =
        "#include \"box.h\"\nint f(struct box *b) {\nBOX_ASSERT(box_is_row(b));\nBOX_ASSERT(box_is_sane(b));
        return b->cells[b->at] / b->kind; }";
    let findings = |check| findings_in(&[("box.h", header), ("box.c", &other(check)), ("code.c", code)]);
    assert_eq!(findings("at < 4"), [""; 0]);
    assert_eq!(findings("at < 5"), ["error: reads past the end of b, which has 24 bytes"]);
}

#[test]
fn the_head_of_a_larger_struct_comes_from_its_constructors() {
    let source = |at: &str| {
        format!(
            "#include <stdlib.h>\nstruct head {{ int kind; }}; struct text {{ struct head head; char *bytes; }};
            struct head *text_new(void) {{ struct text *t = calloc(1, sizeof *t); t->bytes = calloc(1, 2); return &t->head; }}
            int f(struct head *h) {{ return ((struct text *)((char *)h - 0))->bytes[{at}]; }}"
        )
    };
    assert_eq!(finding_of_f(&source("1")), ": ");
    assert_finding(&source("2"), "error", "a buffer of 2 bytes");
}

#[test]
fn each_family_of_functions_has_its_own_constructors() {
    let family = |name: &str| {
        format!(
            "void zip_{name}_init(struct zip *z) {{ *z = (struct zip){{0}}; }}
            int zip_{name}_tell(struct zip *z) {{ return z->at; }} int zip_{name}_step(struct zip *z) {{ return z->at++; }}"
        )
    };
    let source = format!(
        "struct zip {{ int at; char *p; }}; {} {} int zip_size(struct zip *z) {{ return z->at; }}",
        family("reader"),
        family("writer")
    );
    assert!(plan_of("zip_reader_tell", &source).contains("z comes from zip_reader_init\n"));
    assert!(plan_of("zip_size", &source).contains("z comes from zip_reader_init or zip_writer_init\n"));
}

#[test]
fn a_constructors_second_length_fits_its_buffer_and_its_context_is_left_alone() {
    let source = |value: &str| {
        format!(
            "struct reader {{ const char *at, *end; void *context; }}; static int *own[1] = {{(int[]){{1}}}};
            void reader_set_context(struct reader *r, void *context) {{ r->context = context; }}
            void reader_init(struct reader *r, const char *bytes, unsigned size, unsigned count) {{
                r->at = bytes; r->end = bytes + count; reader_set_context(r, own); }}
            int f(struct reader *r) {{ return r->at == r->end ? **(int **)r->context : {value}; }}"
        )
    };
    assert_eq!(finding_of_f(&source("r->end[-1]")), ": ");
    assert!(assumptions_of_f(&source("0")).contains("count is at most size in reader_init"));
    assert_finding(&source("*r->end"), "error", "a buffer of 1 byte");
}

#[test]
fn a_private_header_offers_nothing_and_an_indented_definition_is_linked() {
    let code = "#include \"code.h\"\n#include \"code_private.h\"
        int f(int n) { return 6 / less(n); }\nint outer(void) { return f(2); }";
    let files = [
        ("code.h", "int outer(void);\nint less(int n);\n"),
        ("code_private.h", "int f(int n);\n"),
        ("less.c", "    int less(int n)\n    {\n        return n & 3;\n    }\n"),
        ("code.c", code),
    ];
    let findings = findings_in(&files);
    assert!(matches!(&findings[..], [only] if only.ends_with("though it is private")), "{findings:?}");
}

#[test]
fn a_word_that_is_read_past_the_end_may_be_meant_where_a_sanitizer_gets_other_code() {
    let source = |opening: &str| {
        format!(
            "{opening}\nunsigned f(const char *text) {{ return *text ? *(const unsigned *)text & 255 : 0; }}"
        )
    };
    assert_finding(
        &source("#ifdef __SANITIZE_ADDRESS__\n#define BYTEWISE\n#endif"),
        "hint",
        "a memory checker",
    );
    assert_finding(&source(""), "error", "bytes");
}

#[test]
fn a_call_that_keeps_a_second_object_gets_a_new_one_each_time_and_its_test_does_too() {
    let source = "#include <stdlib.h>\nstruct node { struct node *first, *next; };
        struct node *node_new(void) { return calloc(1, sizeof(struct node)); }
        void node_add(struct node *to, struct node *child) { child->next = to->first; to->first = child; }
        int f(const struct node *n) { int row[2] = {0}, at = 0; for (n = n->first; n; n = n->next) at++; return row[at]; }";
    assert_finding(source, "hint", "node_add may be given such an object as child");
    let project = Project::with(&[("code.c", source)]);
    let output =
        project.run(&["check", "code.c", "--function", "f", "--write-tests", "--branches", "search"]);
    let test = std::fs::read_to_string(project.root().join("disprove-tests/code_test.c"));
    let test = test.unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        [test.matches("child = node_new();").count(), test.matches("*child").count()],
        [2, 1],
        "{test}"
    );
}

#[test]
fn a_constructor_that_takes_another_object_is_a_guess_where_one_needs_none() {
    let source = |plain: &str| {
        format!(
            "#include <stdlib.h>\nstruct pad {{ char *p; int rows; }}; struct pen {{ struct pad *pad; int rows; }};
            struct pad *pad_new(void) {{ return calloc(1, sizeof(struct pad)); }}
            void pad_grow(struct pad *p) {{ p->rows = 1; }}
            struct pen *pen_on(struct pad *pad) {{ struct pen *p = malloc(sizeof *p); *p = (struct pen){{pad, pad->rows}}; return p; }}
            {plain} int f(const struct pen *p) {{ return 6 / p->rows; }}"
        )
    };
    let plain =
        "struct pen *pen_new(void) { struct pen *p = malloc(sizeof *p); *p = (struct pen){0, 1}; return p; }";
    assert_finding(&source(plain), "hint", "pen_on may be given such an object as pad");
    assert_finding(&source(""), "error", "by zero");
}

#[test]
fn a_callback_does_not_write_to_a_constant_that_it_is_sent() {
    for name in ["write_to", "io"] {
        let source = format!(
            "int f(int ({name})(void *context, void *bytes, int count), int n) {{ return n ? {name}(0, \"<a>\", 3) : 0; }}"
        );
        assert_eq!(finding_of_f(&source), ": ", "{name}");
    }
}

#[test]
fn a_cursor_past_its_buffer_and_an_enums_count_are_guesses() {
    let next = |test: &str| {
        format!(
            "int f(const char *text, unsigned len, unsigned *pos) {{ return {test} ? -1 : text[(*pos)++]; }}"
        )
    };
    assert_finding(&next("*pos == len"), "hint", "pos may be outside 0 to len");
    assert_finding(&next("*pos > len"), "error", "buffer");
    let name = |size: &str| {
        format!(
            "enum hue {{ RED, BLUE, HUE_COUNT }}; static const int codes[{size}]; int f(enum hue h) {{ return codes[h]; }}"
        )
    };
    assert_finding(&name("HUE_COUNT"), "hint", "callers may pass HUE_COUNT");
    assert_finding(&name("BLUE"), "error", "1 element");
}

#[test]
fn a_block_is_not_lost_by_a_bare_setter_or_for_want_of_being_collected() {
    let source = |rest: &str| {
        format!(
            "#include <stdlib.h>\nstruct job {{ char *out; }};
            struct job *job_new(void) {{ struct job *j = malloc(sizeof *j); j->out = malloc(4); return j; }} {rest}"
        )
    };
    let kinds = |function: &str, rest: &str| {
        check(&source(rest), &[&SEARCH[..], &["--function", function]].concat()).remove(0)["findings"][0]["kind"].clone()
    };
    let free = "void job_free(struct job *j) { free(j); }";
    assert_eq!(kinds("job_free", free), "leak");
    assert_eq!(
        kinds("job_free", &format!("{free} char *job_finish(struct job *j) {{ return j->out; }}")),
        Value::Null
    );
    assert_eq!(kinds("job_lend", "void job_lend(struct job *j, char *out) { j->out = out; }"), Value::Null);
}

#[test]
fn a_string_that_is_only_kept_beside_an_output_buffer_has_no_room() {
    let source = "#include <string.h>
        struct scan { char *at, *error; } scan;
        int f(char *text, char *error, int size) {
            scan.at = text, scan.error = error;
            if (size > 0) *scan.error = 0;
            return strlen(text) ? scan.at[strlen(text) + 1] : 0;
        }";
    assert_finding(source, "error", "reads past the end of a buffer of 2 bytes");
}

#[test]
fn a_length_that_may_be_anothers_gives_no_error() {
    for source in [
        "int f(const char *mode, const unsigned char *key, unsigned long length) {
            return mode[0] == '>' && length > 0 ? key[length - 1] : 0; }",
        "void f(unsigned char **out, unsigned long *outsize, const unsigned char *chunk) {
            if (*outsize < 99) *outsize += chunk[3]; }",
        "int f(const unsigned char *image, unsigned w, unsigned h) {
            int any = 0; for (unsigned x = 0; h && x < w; x++) any |= image[4 * x]; return any; }",
    ] {
        let results = check(source, &["--branches", "search", "--timeout", "3"]);
        let findings = results[0]["findings"].as_array().unwrap();
        assert!(
            results[0]["verdict"] != "unknown" && findings.iter().all(|it| it["severity"] == "hint"),
            "{results:?}"
        );
    }
}

#[test]
fn a_zero_that_a_constructor_never_tests_is_a_guess() {
    let source = |divisor: &str| {
        format!(
            "#include <stdlib.h>\nstruct grid {{ unsigned unit; char *cells; }};
            struct grid *grid_new(unsigned unit) {{ struct grid *g = calloc(1, sizeof *g); g->unit = unit; return g; }}
            unsigned f(const struct grid *g, const char *name) {{ return 60 / {divisor}; }}"
        )
    };
    assert_finding(&source("g->unit"), "hint", "if grid_new may be given 0 as unit");
    assert_finding(&source("name[0]"), "error", "by zero");
}

#[test]
fn an_object_that_an_earlier_call_freed_is_not_used() {
    let source = "#include <stdlib.h>\nstruct box { int count; void (*release)(void *); };
        struct box *box_new(void) {
            void **raw = malloc(sizeof(struct box) + 16); struct box *box = (void *)(raw + 2);
            raw[1] = raw; box->count = 0; box->release = free; return box; }
        void drop_box_now(struct box *box) { box->release(((void **)box)[-1]); }
        int f(const struct box *box) { return box->count; }";
    let plan = Project::with(&[("code.c", source)]).run(&["plan", "code.c", "--function", "f"]).stdout;
    assert!(String::from_utf8_lossy(&plan).contains("1 = drop_box_now()"), "the planner sees no destructor");
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn a_call_that_leaves_its_callers_pointer_dangling_is_still_blamed() {
    let source = "#include <stdlib.h>\nstruct node { int value; struct node *next; };
        void push(struct node **head) { struct node *new = calloc(1, sizeof *new); new->next = *head; *head = new; }
        void swap_top(struct node **head) {
            struct node *old = *head, *new = calloc(1, sizeof *new);
            if (old && old->next) new->next = old->next, *head = new; else free(new);
            free(old); }
        int f(const struct node *head) { return head ? head->value : 0; }";
    assert_finding(source, "error", "of a block that was freed");
}

#[test]
fn what_three_functions_take_on_trust_is_a_rule_and_what_one_forgets_is_a_bug() {
    let ports = |other: &str| {
        format!(
            "static int rates[2];\nint f(unsigned port) {{ return rates[port]; }}
            void stop(unsigned port) {{ rates[port] = 0; }}\nvoid start(unsigned port) {{ {other} rates[port] = 1; }}"
        )
    };
    assert_finding(&ports(""), "hint", "if callers may pass this port, which no function tests");
    assert_finding(&ports("if (port < 2)"), "error", "has 2 elements");
    let modes = |other: &str| {
        format!(
            "struct mode {{ unsigned char width; }};\nint f(const struct mode *mode) {{ return 64 / mode->width; }}
            int bits(const struct mode *mode) {{ return mode->width * 8; }}
            int rest(const struct mode *mode) {{ {other} return 64 % mode->width; }}"
        )
    };
    assert_finding(&modes(""), "hint", "if mode.width, which no function tests, may have this value");
    assert_finding(&modes("if (mode->width == 0) return 0;"), "error", "by zero");
    let tasks = |other: &str| {
        format!(
            "struct task {{ int id, rank; }};\nstatic struct task idle, *current;\nint f(void) {{ return current->id; }}
            void yield(void) {{ current = current ? 0 : &idle; }}\nint rank(void) {{ return current->rank; }}
            void raise_rank(void) {{ {other} current->rank = 1; }}"
        )
    };
    assert_finding(&tasks(""), "hint", "if it may be called before current is set");
    assert_finding(&tasks("if (current)"), "error", "a NULL pointer");
}

#[test]
fn a_store_of_no_bytes_is_a_guess_even_where_the_constructor_has_an_upper_limit() {
    let source = "struct ring { char *data; unsigned size, at; };
        int ring_init(struct ring *ring, char *data, unsigned size) {
            if (size > 4096) return -1;
            ring->data = data; ring->size = size; ring->at = 0; return 0; }
        void f(struct ring *ring) { ring->at = (ring->at + 1) % ring->size; ring->data[ring->at] = 1; }";
    assert_finding(source, "hint", "if ring_init may be given 0 as size");
}

#[test]
fn a_teardown_that_is_passed_null_leaks_nothing() {
    let source = "#include <stdlib.h>\nstruct set { int *items; };
        void set_init(struct set *set) { set->items = calloc(4, sizeof *set->items); }
        void set_destroy(struct set *set) { if (!set) return; free(set->items); }";
    let result = check(source, &[&SEARCH[..], &["--function", "set_destroy"]].concat()).remove(0);
    assert_eq!(result["verdict"], "bounded", "{result}");
}

#[test]
fn a_loop_that_only_halts_does_not_keep_the_search_from_a_fault() {
    let source = "int f(int key, int at) { int slots[2] = {0};
        if (key != 7) for (;;) ;
        if (at < 0) while (1) {} else if (at > 2) do ; while (1);
        return slots[at]; }";
    assert_finding(source, "error", "has 2 elements");
}

#[test]
fn a_source_is_linked_though_it_replaces_a_weak_function_or_a_macro_makes_its_names() {
    let caller = "int lib_size(void), size(void);\n__attribute__((weak)) int size(void) { return 1; }
        int f(void) { return 8 / (lib_size() - size()); }";
    let callee =
        "#define NAMED(stem) lib_##stem\nint NAMED(size)(void) { return 4; }\nint size(void) { return 4; }";
    let project = Project::with(&[("code.c", caller), ("lib.c", callee), ("disprove.toml", "")]);
    let results = project.check(&[&["code.c"], &SEARCH[..]].concat());
    let [result] = &results[..] else { panic!("{results:?}") };
    assert_eq!(result["findings"][0]["message"], "divides 8 by zero");
}

#[test]
fn a_source_that_is_needed_and_does_not_compile_is_named() {
    let files = [
        ("code.c", "int size(void);\nint f(void) { return size(); }"),
        ("port.c", "#error no unit\nint size(void) { return 1; }"),
    ];
    let project = Project::with(&[&files[..], &[("disprove.toml", "")]].concat());
    let printed = String::from_utf8(project.run(&["check", "code.c", "--timeout", "2"]).stdout).unwrap();
    assert!(
        printed.contains("port.c may define size, but is not linked: ") && printed.contains("no unit"),
        "{printed}"
    );
}

#[test]
fn a_guess_about_a_length_does_not_take_the_blame_for_a_later_argument() {
    let source = "struct log { char *text; unsigned size; int levels[4]; };
        void log_init(struct log *log, char *text, unsigned size) {
            *log = (struct log){text, size, {0}}; if (size > 0) text[0] = text[size - 1]; }
        int f(struct log *log, int level) { return level == -3 ? log->levels[level] : 0; }";
    assert_finding(source, "error", "reads log->levels[-3], but log->levels has 4 elements");
}

#[test]
fn an_object_of_another_variant_is_a_guess_and_one_of_the_right_variant_is_not() {
    let shapes = |body: &str| {
        format!(
            "#include <stdlib.h>\nstruct shape {{ int kind; }};
            struct dot {{ struct shape head; char size; }};
            struct path {{ struct shape head; int points[4]; }};
            struct shape *shape_new_dot(void) {{ struct dot *it = calloc(1, sizeof *it); return &it->head; }}
            struct shape *shape_new_path(void) {{ struct path *it = calloc(1, sizeof *it); return &it->head; }}
            int f(struct shape *shape, unsigned at) {{ struct path *path = (struct path *)shape; return {body}; }}"
        )
    };
    let guess = "if shape may come from shape_new_dot, which makes another struct";
    assert_finding(&shapes("path->points[at % 4]"), "hint", guess);
    assert_finding(&shapes("shape->kind + 8 / at + !path"), "error", "by zero");
}

#[test]
fn the_head_of_a_struct_that_nothing_makes_does_not_start_empty() {
    let source = "#include <stdlib.h>\nstruct sink { void (*put)(struct sink *, char); };
        struct memory_sink { struct sink head; char *text; unsigned length; };
        void f(struct sink *sink, char letter) {
            struct memory_sink *it = (struct memory_sink *)sink;
            it->text = realloc(it->text, it->length + 1); it->text[it->length++] = letter; }";
    assert!(!finding_of_f(source).starts_with("error"));
}

#[test]
fn a_struct_that_is_only_read_is_made_up_where_no_constructor_can_be_called() {
    let source = "struct table { const int *rows; const struct table *next; };
        struct cursor { const int *row; int at; };
        void cursor_init(struct cursor *cursor, const struct table *table) {
            cursor->row = table->next->rows; cursor->at = 0; }
        int f(const struct cursor *cursor) { return cursor->at & 1; }";
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn a_call_that_fills_in_a_second_struct_is_repeated() {
    let source = "struct lexer { const char *text; unsigned at; };
        struct token { const char *start; int kind; };
        void lexer_init(struct lexer *lexer, const char *text) { lexer->text = text; lexer->at = 0; }
        void f(struct lexer *lexer, struct token *token) {
            static const int kinds[3] = {1, 2, 3};
            token->start = lexer->text + lexer->at;
            token->kind = lexer->text[lexer->at] ? kinds[lexer->at++] : 0; }";
    assert_finding(source, "error", "kinds has 3 elements");
}

#[test]
fn a_move_backwards_in_an_earlier_call_is_a_guess() {
    let reader = |limit: &str| {
        format!(
            "struct reader {{ const char *data; long at; }};
            void reader_init(struct reader *it) {{ it->data = \"abc\"; it->at = 0; }}
            void reader_skip(struct reader *it, short count) {{ if (count <= {limit} - it->at) it->at += count; }}
            int f(const struct reader *it) {{ return it->data[it->at]; }}"
        )
    };
    assert_finding(&reader("3"), "hint", "if reader_skip may be given a negative count");
    let results = check(&reader("4"), &[&SEARCH[..], &["--function", "f"]].concat());
    assert_eq!(crate::support::error_lines(&results), [4]);
}

#[test]
fn a_zero_that_is_returned_before_the_object_is_touched_has_made_none() {
    let source = "struct page { const char *text; int size; };
        static int next(struct page *page, int left) {
            if (left <= 0) return 0;
            page->text = \"page\"; page->size = 4;
            return left; }
        int page_next(struct page *page, int left) { return next(page, left); }
        int f(const struct page *page) { return page->text[0]; }";
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn a_call_that_makes_another_object_does_not_replace_the_first() {
    let source = "#include <stdlib.h>\nstruct scope { char *name; int depth; };
        struct scope *scope_new(void) { return calloc(1, sizeof(struct scope)); }
        struct scope *scope_create_inner(struct scope *outer) {
            struct scope *it = outer; int depth = it->depth;
            it = scope_new(); it->depth = depth % 9 + 1; return it; }
        void scope_free(struct scope *it) { free(it); }";
    let result = check(source, &[&SEARCH[..], &["--function", "scope_free"]].concat()).remove(0);
    assert_eq!(result["verdict"], "bounded", "{result}");
}

#[test]
fn a_tree_whose_children_are_in_an_array_can_be_made_up() {
    let source = "struct node { struct node *children[16]; int key; };
        int f(const struct node *node) { return node->children[1] ? node->children[1]->key : 0; }";
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn an_array_of_a_constructed_type_has_as_many_as_its_length_says() {
    let source = "struct pair { const char *name; unsigned size; };
        void pair_init(struct pair *pair, const char *name) { pair->name = name; pair->size = 1; }
        unsigned f(const struct pair *pairs, unsigned count) {
            unsigned sum = 0; for (unsigned at = 0; at < count; at++) sum += pairs[at].size; return sum; }";
    assert_eq!(finding_of_f(source), ": ");
}

#[test]
fn the_name_of_a_type_or_a_function_can_show_a_rule() {
    let source = "typedef unsigned read_flag;\nint f(read_flag how) { return 8 / (1 - (how & 1)); }";
    assert_finding(source, "hint", "if callers may pass these how");
    let result = check("int share_unchecked(int parts) { return 60 / parts; }", &SEARCH).remove(0);
    assert_eq!(result["findings"][0]["severity"], "hint", "{result}");
}
