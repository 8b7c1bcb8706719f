//! The shrinker of the `scale` branch, against the real CBMC and Frama-C.

use serde_json::Value;

use crate::support::{assert_not_proved, assert_verdict, check};

fn shrunk(source: &str) -> Value {
    check(source, &["--branches", "scale", "--accept-scaled", "--timeout", "60"]).remove(0)
}

/// No invariant of single cells relates the two folds, so there is no proof at the real size.
fn program(assertion: &str) -> String {
    format!(
        "#include <assert.h>
         unsigned char __VERIFIER_nondet_uchar(void);
         #define N 5000
         unsigned char first[N], second[N];
         int main(void) {{
             for (int i = 0; i < N; i++) first[i] = __VERIFIER_nondet_uchar();
             for (int i = 0; i < N; i++) second[i] = __VERIFIER_nondet_uchar();
             unsigned up = 0, down = 0;
             for (int i = 0; i < N; i++) up ^= first[i];
             for (int i = N - 1; i >= 0; i--) down ^= first[i];
             assert({assertion});
         }}"
    )
}

#[test]
fn a_safe_small_copy_with_equal_slices_is_scaled() {
    let result = shrunk(&program("up == down"));
    assert_verdict(&result, "scaled", "smaller-sizes");
    assert!(result["reason"].as_str().unwrap().contains("5000 shrunk to 8"), "{result}");
}

#[test]
fn a_small_failure_is_stretched_to_the_real_size() {
    let result = shrunk(&program("first[0] != 17 || second[N - 1] != 201"));
    assert_eq!(result["findings"][0]["kind"], "assertion", "{result}");
}

#[test]
fn code_that_only_the_real_size_reaches_is_not_scaled() {
    let result = shrunk(include_str!("../cases/race/late_index.c"));
    assert_not_proved(&result, &["smaller-sizes"]);
}

/// It never ends, and the calls through a table keep induction away.
fn machine(last_state: u32) -> String {
    format!(
        "int __VERIFIER_nondet_int(void);
         static int up(int state) {{ return state < {last_state} ? state + 1 : state; }}
         static int down(int state) {{ return state > 0 ? state - 1 : state; }}
         static int (*const steps[2])(int) = {{down, up}};
         static char seen[3000];
         int main(void) {{
             for (int state = 0;; seen[state] = 1) state = steps[__VERIFIER_nondet_int() == 0x1badcafe](state);
         }}"
    )
}

#[test]
fn value_analysis_proves_an_endless_loop_unless_it_can_fail() {
    let analysed = |source: &str| check(source, &["--route", "values", "--timeout", "60"]).remove(0);
    let safe = analysed(&machine(2999));
    assert_eq!(safe["verdict"], "proved", "{safe}");
    assert!(safe.to_string().contains("value analysis"), "{safe}");
    let faulty = analysed(&machine(3000));
    assert_not_proved(&faulty, &["possible-failure"]);
    let remainder = "seen[state] = state < 2000 ? 0 : (-2147483647 - 1) % (state - 3000))";
    let overflowing = analysed(&machine(2999).replace("seen[state] = 1)", remainder));
    assert_not_proved(&overflowing, &["possible-failure"]);
}
