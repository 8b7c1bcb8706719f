//! How deep the search gets, and what it says of that.

use serde_json::{Value, json};

use crate::support::{Project, assert_verdict, check};

/// No search inverts it.
const HASH: &str = "#include <string.h>
static unsigned long hash(const char *text) {
    unsigned long sum = 5381;
    while (*text) sum = (sum ^ (unsigned char)*text++) * 0x9e3779b97f4a7c15u, sum ^= sum >> 29;
    return sum;
}
";

fn hash(text: &str) -> u64 {
    let mixed = |sum: u64| sum ^ sum >> 29;
    text.bytes().fold(5381, |sum, byte| mixed((sum ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

const SEARCH_ALONE: [&str; 4] = ["--branches", "search", "--timeout", "60"];

/// No run reaches line 5, and only `shade` reaches line 3.
const SHADES: &str = "\
static int level(unsigned n) {
    if (n > 9)
        return 9;
    if (n > 20)
        return 20;
    return n;
}
int digit(unsigned n) { return level(n % 10); }
int shade(unsigned n) { return level(n); }
";

#[track_caller]
fn assert_fails_at(result: &Value, line: u32) {
    assert!(result["verdict"] == "violated" && result["findings"][0]["line"] == line, "{result}");
}

#[test]
fn a_bound_gives_the_lines_that_were_reached() {
    let project = Project::with(&[("shades.c", SHADES)]);
    let arguments = ["shades.c", "--branches", "search", "--timeout", "3", "--lcov", "lines.info"];
    let results = project.check(&arguments);
    let unreached = json!([{"function": "level", "file": "shades.c", "lines": [3, 5]}]);
    assert_eq!(results[0]["lines"], json!({"reached": 4, "reachable": 6, "unreached": unreached}));
    assert_eq!(results[1]["lines"]["reached"], 5);
    let functions =
        "FN:1,level\nFN:8,digit\nFN:9,shade\nFNDA:2,level\nFNDA:1,digit\nFNDA:1,shade\nFNF:3\nFNH:3\n";
    let lines = "DA:2,2\nDA:3,1\nDA:4,2\nDA:5,0\nDA:6,2\nDA:8,1\nDA:9,1\nLF:7\nLH:6\n";
    let tracefile = || std::fs::read_to_string(project.root().join("lines.info")).unwrap();
    assert_eq!(tracefile(), format!("TN:disprove\nSF:shades.c\n{functions}{lines}end_of_record\n"));

    let proved = project.check(&["shades.c", "--timeout", "60", "--lcov", "lines.info"]);
    assert!(proved.iter().all(|result| result["verdict"] == "proved" && result["lines"].is_null()));
    assert!(!tracefile().contains("DA:5,"), "a proof covers the lines that no run reached");
}

#[test]
fn the_lines_of_a_cached_verdict_move_with_their_function() {
    let project = Project::with(&[]);
    for (above, lines) in [("", "[3,5]"), ("\n\n", "[5,7]")] {
        project.write("shades.c", format!("{above}{SHADES}"));
        let arguments = "check shades.c --function digit --branches search --timeout 3 --format json";
        let output = project.run(&arguments.split(' ').collect::<Vec<_>>());
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["results"][0]["lines"]["unreached"][0]["lines"].to_string(), lines);
    }
}

#[test]
fn a_tracefile_replaces_no_source() {
    let project = Project::with(&[("a.c", SHADES), ("b.c", SHADES)]);
    let output = project.run(&["check", "--lcov", "a.c", "b.c"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("a.c: it is not an lcov tracefile"));
    assert_eq!(std::fs::read_to_string(project.root().join("a.c")).unwrap(), SHADES);
}

#[test]
fn a_run_that_was_cut_short_has_not_passed() {
    let code = "unsigned long spin(unsigned long n) {
        for (unsigned long turn = 0; turn < 1ul << 50; turn++) n += turn;
        return n;
    }";
    assert_verdict(
        &check(code, &["--branches", "search", "--timeout", "2"])[0],
        "unknown",
        "no-complete-run",
    );
}

#[test]
fn the_projects_samples_and_the_strings_in_its_tests_are_tried() {
    let code = format!(
        "{HASH}int opens(const char *text) {{
            if (hash(text) == {}u) return text[-1];
            if (hash(text) == {}u) return text[-2];
            return 0;
        }}",
        hash("[door]\nkey = under the mat\n"),
        hash("speak, friend, and enter")
    );
    let sample = ("tests/data/door.conf", "[door]\nkey = under the mat\n");
    let test = ("tests/door_test.c", "const char *word = \"speak, friend, \" \"and enter\";\n");
    for (file, line) in [(sample, 8), (test, 9)] {
        let project = Project::with(&[("door.c", &code), file]);
        assert_fails_at(&project.check(&["door.c", "--branches", "search", "--timeout", "15"])[0], line);
    }
}

#[test]
fn what_one_function_learns_helps_another_that_reaches_the_same_code() {
    // Only `parse` shows the search the word that leads into `body`.
    let code = format!(
        "{HASH}static int body(const char *text) {{
            return text[0];
        }}
        int parse(const char *text) {{
            if (strcmp(text, \"version 2 follows\") != 0) return 0;
            return body(text);
        }}
        int parse_signed(const char *text) {{
            if (hash(text) != {}u) return 0;
            return 1 / (body(text) - 'v');
        }}",
        hash("version 2 follows")
    );
    assert_fails_at(&check(&code, &["--branches", "search", "--timeout", "20"])[1], 16);
}

#[test]
fn an_object_that_one_function_could_make_is_made_for_the_others() {
    // Only `is_guest` shows the search the number.
    let mixed = 73_912_481_u32.wrapping_mul(0x9e37_79b9);
    let code = format!(
        "struct user {{ const char *name; unsigned pin; }};
        int user_init(struct user *user, unsigned pin) {{
            unsigned mixed = pin * 0x9e3779b9u;
            user->name = \"\", user->pin = pin;
            if ((mixed ^ mixed >> 15) != {}u) return -1;
            return 0;
        }}
        int is_guest(const struct user *user) {{ return user->pin == 73912481; }}
        int rank(const struct user *user) {{ return 1 / user->name[0]; }}",
        mixed ^ mixed >> 15
    );
    assert_fails_at(&check(&code, &["--branches", "search", "--timeout", "20"])[2], 9);
}

#[test]
fn a_checksum_stays_right_while_the_rest_changes() {
    let code = "#include <string.h>
        static const int handlers[4] = {1, 2, 3, 4};
        int dispatch(const unsigned char *frame, unsigned long size) {
            unsigned sum = 1;
            if (size < 12) return -1;
            for (unsigned long at = 4; at < size; at++) sum = sum * 16777619u ^ frame[at];
            if (sum != ((unsigned)frame[0] << 24 | frame[1] << 16 | frame[2] << 8 | frame[3])) return -1;
            if (memcmp(frame + 4, \"CALL\", 4) != 0) return -1;
            if (frame[8] != 0xc3) return -1;
            return frame[9] > 4 ? -1 : handlers[frame[9]];
        }";
    assert_fails_at(&check(code, &SEARCH_ALONE)[0], 10);
}

#[test]
fn two_texts_that_each_fit_are_too_long_together() {
    let code = "#include <stdio.h>
        #include <string.h>
        int join(const char *pair) {
            char section[900], key[900], both[900];
            if (sscanf(pair, \"[%800[a-z]]%800[a-z]\", section, key) != 2) return 0;
            return sprintf(both, \"%s:%s\", section, key);
        }";
    assert_fails_at(&check(code, &SEARCH_ALONE)[0], 6);
}

#[test]
fn a_count_grows_while_what_follows_its_bytes_stays() {
    let code = "int __VERIFIER_nondet_int(void);
        unsigned char __VERIFIER_nondet_uchar(void);
        int receive(void) {
            unsigned char count = __VERIFIER_nondet_uchar(), kept[250];
            if (__VERIFIER_nondet_int() != 0x1badcafe) return -1;
            for (int at = 0; at < count; at++) __VERIFIER_nondet_uchar();
            if (__VERIFIER_nondet_int() != count) return -1;
            if (__VERIFIER_nondet_int() != 0x0ddba115) return -1;
            return kept[count] = 0;
        }";
    assert_fails_at(&check(code, &SEARCH_ALONE)[0], 9);
}

#[test]
fn cbmc_opens_a_branch_and_the_search_goes_on_behind_it() {
    // The text is longer than any that CBMC draws by itself.
    let code = "int unlock(const unsigned char *text, unsigned long size) {
        if (size < 20) return 0;
        unsigned key = text[15] | text[16] << 8 | text[17] << 16 | (unsigned)text[18] << 24;
        key *= 0x85ebca6bu;
        key ^= key >> 13;
        if (key != 0x600dcafeu)
            return 0;
        return text[size];
    }";
    assert_eq!(check(code, &["--branches", "search", "--timeout", "3"])[0]["verdict"], "bounded");
    let result = &check(code, &["--timeout", "60"])[0];
    assert_fails_at(result, 8);
    assert_eq!(result["branch"], "search");
}
