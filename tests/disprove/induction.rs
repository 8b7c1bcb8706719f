//! Proofs at full size, through the command line.

use serde_json::Value;

use crate::support::{Project, assert_not_proved, assert_verdict, check};

const ALONE: [&str; 4] = ["--branches", "scale", "--timeout", "120"];

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn verdicts(results: &[Value]) -> Vec<&str> {
    results.iter().map(|result| result["verdict"].as_str().unwrap()).collect()
}

#[test]
fn the_listed_proofs_and_traps_come_out_right() {
    for row in case("proofs.tsv").lines().skip(1) {
        let columns: Vec<&str> = row.split('\t').collect();
        let by = |how: &[&str]| check(&case(columns[0]), &[how, &["--function", columns[1]]].concat());
        let results = by(&ALONE);
        assert_eq!(verdicts(&results) == ["proved"], columns[2] == "proved", "{results:?}");
        if columns[2] != "proved" {
            // The verdict `scaled` would hide why induction declined.
            assert_not_proved(&by(&["--route", "induction", "--timeout", "120"])[0], &["possible-failure"]);
        }
    }
}

#[test]
fn a_buffer_loop_is_proved_for_every_length() {
    let results = check(&case("functions/buffers.c"), &ALONE);
    assert_eq!(verdicts(&results)[0], "proved");
    assert_not_proved(&results[1], &["possible-failure"]);
}

#[test]
fn a_fault_that_needs_a_long_buffer_is_not_proved_away() {
    let code = "int total(const unsigned char *data, unsigned long length) {
        int sum = 0;
        for (unsigned long i = 0; i < length; i++) sum += data[i];
        return sum;
    }";
    let results = check(code, &ALONE);
    assert_not_proved(&results[0], &["possible-failure"]);
}

#[test]
fn a_written_invariant_is_used_only_if_it_holds() {
    let code = |invariant: &str| {
        format!(
            "#include <assert.h>\r\n\
             void spin(unsigned n) {{\r\n\
                 unsigned x = 1, y = 0;\r\n\
                 //@ loop invariant {invariant};\r\n\
                 for (unsigned i = 0; i < n; i++) x = x * 5 ^ 6, y = (y ^ 6) * 4 + i * 2;\r\n\
                 assert(x != 2 * y);\r\n\
             }}\r\n"
        )
    };
    let results = check(&code("(x | 1) == x"), &ALONE);
    assert!(results[0].to_string().contains("code.c:5: (x | 1) == x"), "{results:?}");
    let results = check(&code("x == 1").replace("x != 2 * y", "x == 1 || n < 90000"), &ALONE);
    assert_not_proved(&results[0], &["possible-failure"]);
}

#[test]
fn the_written_program_has_no_loop() {
    let project = Project::with(&[("copy.c", &case("proofs/copy.c"))]);
    let results = project.check(&[&["copy.c", "--write-proofs", "out"], &ALONE[..]].concat());
    assert_eq!(verdicts(&results), ["proved"]);
    let file = std::fs::read_dir(project.root().join("out")).unwrap().next().unwrap().unwrap();
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert!(
        text.contains("is preserved") && !["for (", "while", "goto"].iter().any(|word| text.contains(word))
    );
}

#[test]
fn a_matrix_of_variable_size_is_proved() {
    let code = "#include <assert.h>
    void clear(void) {
        int height = 300, width = 200, grid[height][width];
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) grid[y][x] = 7;
        assert(grid[height - 1][width - 1] == 7);
    }";
    assert_eq!(verdicts(&check(code, &ALONE)), ["proved"]);
}

#[test]
fn a_loop_with_no_simple_invariant_is_proved_by_running_every_input() {
    let source = |cells: u32| {
        format!(
            "int steps(unsigned char start) {{
                 char seen[{cells}];
                 int count = 0;
                 for (unsigned n = start + 1u; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) seen[count++] = 1;
                 return count;
             }}"
        )
    };
    let result = |cells| check(&source(cells), &["--route", "exhaustive", "--timeout", "120"]).remove(0);
    assert_eq!(result(127)["proof"]["route"], "a run of every input and state");
    assert_verdict(&result(126), "unknown", "possible-failure");
}
