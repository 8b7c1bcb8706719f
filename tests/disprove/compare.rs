//! `disprove compare`, on repositories of one commit.

use serde_json::{Value, json};

use crate::support::Project;

/// Each is a function's head, its old body and its new one.
fn compare(prelude: &str, functions: &[[&str; 3]]) -> Vec<Value> {
    let version = |side: usize| {
        let definitions = functions.iter().map(|it| format!("{} {{ {} }}\n", it[0], it[side]));
        format!("{prelude}\n{}{}", "\n".repeat(side), definitions.collect::<String>())
    };
    let project = Project::committed(&[("a.c", &version(1))]);
    project.write("a.c", version(2));
    let output = project.run(&["compare", "--format", "json", "--timeout", "4"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["unchecked"], json!([]));
    let results = report["results"].as_array().unwrap().clone();
    assert_eq!(output.status.code(), Some(results.iter().any(|it| it["verdict"] == "differs").into()));
    results
}

fn difference(result: &Value) -> String {
    let each = |list: &str, spell: &dyn Fn(&Value) -> String| {
        let items = result["difference"][list].as_array().unwrap_or_else(|| panic!("{result}"));
        items.iter().map(spell).collect::<Vec<_>>().join(", ")
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let inputs = each("inputs", &|it| text(&it["value"]));
    format!(
        "{inputs} => {}",
        each("values", &|it| ["what", "old", "new"].map(|key| text(&it[key])).join(" / "))
    )
}

#[test]
fn a_change_of_results_outputs_or_state_shows_with_its_smallest_input() {
    let results = compare(
        "#include <stdio.h>\nstatic unsigned level;",
        &[
            ["int passes(unsigned score)", "return score >= 90;", "return score > 90;"],
            [
                "void upper(char *s)",
                "if (*s >= 'a' && *s <= 'z') *s -= 32;",
                "if (*s >= 'a' && *s < 'z') *s -= 32;",
            ],
            ["void greet(int n)", "if (n == 77) puts(\"hi\");", "if (n == 77) puts(\"ho\");"],
            ["void set(unsigned char n)", "level = n;", "level = n % 10;"],
            ["unsigned ratio(unsigned n)", "return n ? 9 / n : 0;", "return 9 / n;"],
            ["const char *rest(const char *s)", "return s + (*s == '-');", "return s;"],
        ],
    );
    let expected = [
        "90 => result / 1 / 0",
        "&{'z'} => s / \"Z\" / \"z\"",
        "77 => stdout / \"hi\\n\" / \"ho\\n\"",
        "10 => level / 10 / 0",
        "0 => ending / returns / fails at a.c:9: division-by-zero",
        "\"-\" => result / (char *)s + 1 / s",
    ];
    assert_eq!(results.iter().map(difference).collect::<Vec<_>>(), expected);
}

#[test]
fn a_change_counts_for_a_function_that_gets_there_through_a_stored_pointer() {
    let results = compare(
        "struct source { int (*peek)(char); };",
        &[
            ["static int peek(char c)", "return (signed char)c;", "return (unsigned char)c;"],
            ["int source_next(struct source *s, char c)", "return s->peek(c);", "return s->peek(c);"],
            ["void source_init(struct source *s)", "s->peek = peek;", "s->peek = peek;"],
        ],
    );
    assert_eq!([&results[0]["function"], &results[0]["verdict"]], ["source_next", "differs"]);
}

#[test]
fn addresses_spare_room_and_moved_lines_are_no_difference() {
    let results = compare(
        "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>\nstruct box { char tag; long *cells; };",
        &[
            [
                "const char *moved(int x)",
                "assert((x & 3) < 4); return __FILE__;",
                "assert( (x&3) < 4 );\nreturn __FILE__;",
            ],
            [
                "unsigned long address(void)",
                "return (unsigned long)malloc(1);",
                "return (unsigned long)malloc(99);",
            ],
            [
                "struct box boxed(char tag)",
                "struct box b = {tag, malloc(2 * sizeof(long))}; b.cells[0] = 5; return b;",
                "struct box b; memset(&b, 1, sizeof b); b.tag = tag; b.cells = calloc(9, sizeof(long)); *b.cells = 5; return b;",
            ],
        ],
    );
    let verdicts: Vec<_> = results.iter().map(|it| json!([it["function"], it["verdict"]])).collect();
    assert_eq!(verdicts, [json!(["address", "unknown"]), json!(["boxed", "bounded"])]);
}

#[test]
fn only_a_function_whose_result_is_its_one_effect_is_proved_the_same() {
    let project = Project::committed(&[(
        "a.c",
        "int larger(int a, int b) { if (a > b) return a; return b; }\n\
         int needle(unsigned key) { return 0; }\n\
         void transmit(int), send(int);\nint sends(int x) { transmit(x); send(-1); return 0; }\n\
         int renamed(int x) { return x; }\n",
    )]);
    project.write(
        "a.c",
        "static int pick(int test, int a, int b) { return test ? a : b; }\n\
         int larger(int a, int b) { return pick(b >= a, b, a); }\n\
         int needle(unsigned key) { return (key ^ key >> 15) * 0x2c1b3c6du == 0x1badcafeu; }\n\
         void transmit(int), send(int);\nint sends(int x) { transmit(~x); send(-2); return 0; }\n\
         int renamed(int x, int more) { return x; }\n",
    );
    let words = |functions: &[&str], timeout| {
        let only = functions.iter().flat_map(|name| ["--function", name]);
        let output =
            project.command().args(["compare", "HEAD", "a.c", "--timeout", timeout]).args(only).output();
        String::from_utf8(output.unwrap().stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let settled = words(&["pick", "needle", "renamed"], "60");
    for part in ["proved larger", "differs needle", "unknown renamed renamed has other parameters"] {
        assert!(settled.contains(part), "{settled}");
    }
    let open = words(&["sends"], "2");
    assert!(
        open.contains("bounded sends") && open.contains("calls of send, transmit are not compared"),
        "{open}"
    );
}

#[test]
fn a_changed_header_counts_for_the_sources_that_use_it() {
    let project = Project::committed(&[
        ("limit.h", "enum { LIMIT = 8 };\n"),
        (
            "a.c",
            "#include \"limit.h\"\nint fits(unsigned n) { return n < LIMIT; }\nint other(void) { return 1; }\n",
        ),
        ("broken.c", "not C\n"),
    ]);
    let run = |arguments: &[&str]| {
        let output = project.run(arguments);
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert_eq!(run(&["compare"]), (0, "No function that HEAD has too has changed.\n".into()));
    project.write("limit.h", "enum { LIMIT = 9 };\n");
    let expected = "a.c\n  differs  fits\n             input n = 8\n             result: was 0, now 1\n\n\
                    1 function changed since HEAD: 1 differs.\n";
    assert_eq!(run(&["compare"]), (1, expected.into()));
    for (wrong, advice) in [("nothing", "git knows no commit `nothing`"), ("a.c", "the commit comes first")] {
        let (status, said) = run(&["compare", wrong]);
        assert!(status == 2 && said.contains(advice), "{said}");
    }
}
