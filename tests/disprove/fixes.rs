//! `disprove check --fix` and `--diff`.

use crate::support::Project;

/// The patch, and the notes.
fn diff(project: &Project, timeout: &str) -> (String, String) {
    let output = project.run(&["check", "a.c", "--diff", "--no-cache", "--timeout", timeout]);
    let [patch, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(1), "{notes}");
    (patch, notes)
}

fn text_of(project: &Project) -> String {
    std::fs::read_to_string(project.root().join("a.c")).unwrap()
}

#[test]
fn a_preview_changes_nothing_and_a_fix_keeps_the_rest_of_the_file() {
    let source = "\u{feff}/* Größe */\r\nstatic const int table[4];\r\nint at(unsigned i) {\r\n\tif (i > 4)\r\n\t\treturn -1;\r\n\
                  \treturn table[i];\r\n}\r\nunsigned share(unsigned parts) {\r\n\tif (parts > 9)\r\n\t\treturn 0;\r\n\
                  \treturn 90 / parts;\r\n}\r\n";
    let project = Project::with(&[("a.c", source)]);
    let output = project.run(&["check", "a.c", "--diff", "--function", "at", "--timeout", "4"]);
    let patch = String::from_utf8(output.stdout).unwrap();
    assert!(
        patch.starts_with("--- a/a.c\n+++ b/a.c\n") && patch.contains("-\tif (i > 4)\r\n+\tif (i >= 4)\r\n"),
        "{patch}"
    );
    assert_eq!((output.status.code(), text_of(&project)), (Some(1), source.to_owned()));

    let output = project.run(&["check", "a.c", "--fix", "--timeout", "60"]);
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(notes.contains("a.c:6: out-of-bounds. Fix (proved): change `i > 4` to `i >= 4`"), "{notes}");
    let guard = "\tif (parts == 0)\r\n\t\treturn 0;\r\n\treturn 90";
    assert_eq!(text_of(&project), source.replace("i > 4", "i >= 4").replace("\treturn 90", guard));
    assert_eq!(output.status.code(), Some(0));
}

#[test]
fn a_terminator_gets_its_room_and_a_block_its_free() {
    let source = "#include <stdlib.h>\n#include <string.h>\n\
                  char *copy(const char *text) {\n  char *to = malloc(strlen(text));\n  return strcpy(to, text);\n}\n\
                  int first(int x) {\n  int *box = malloc(sizeof *box);\n  if (x == 3) return -1;\n  free(box);\n  return 0;\n}\n";
    let (patch, _) = diff(&Project::with(&[("a.c", source)]), "4");
    for line in ["+  char *to = malloc(strlen(text) + 1);", "+  if (x == 3) { free(box); return -1; }"] {
        assert!(patch.contains(line), "{patch}");
    }
}

#[test]
fn an_edit_that_changes_an_input_which_passed_is_passed_over() {
    // `i + 1 < n` would do away with the failure, and with the count of the last byte.
    let source = "unsigned pairs(const char *s, unsigned n) {\n  unsigned count = 0;\n  for (unsigned i = 0; i < n; i++) {\n\
                  if (s[i] == 'x') count++;\n    if (s[i] == '\\\\' && s[i + 1] == 'n') count++;\n  }\n  return count;\n}\n";
    let (patch, _) = diff(&Project::with(&[("a.c", source)]), "4");
    assert!(patch.contains("+    if (s[i] == '\\\\' && i + 1 < n && s[i + 1] == 'n') count++;"), "{patch}");
}

#[test]
fn turning_the_function_off_or_its_assertion_is_no_fix() {
    let source = "#include <assert.h>\nunsigned never(unsigned n) {\n  unsigned zero = 0;\n  return n / zero;\n}\n\
                  int claim(int n) {\n  int twice = n % 50 * 2;\n  assert(twice <= 97);\n  return twice;\n}\n";
    let (patch, notes) = diff(&Project::with(&[("a.c", source)]), "4");
    assert_eq!(patch, "");
    assert!(notes.contains("a.c:4: division-by-zero. No fix: 1 edit tried"), "{notes}");
    assert!(notes.contains("a.c:8: assertion. No fix: no small edit is known"), "{notes}");
}

#[test]
fn an_index_that_counts_from_one_does_not_lose_its_last_element() {
    let source = "int days[12];\nint in(int month) {\n  if (month < 1 || month > 12) return 0;\n  return days[month];\n}\n";
    let (patch, notes) = diff(&Project::with(&[("a.c", source)]), "4");
    assert!(notes.contains("`days[month - 1]` would change") && !patch.contains("month >= 12"), "{notes}");
}
