//! The exhaustive route, with no native run to catch a wrong proof.

use std::cell::Cell;

use super::super::flow;
use super::PRELUDE;
use crate::proof::induction::exhaust;

pub fn exhausts(code: &str, entry: &str, is_task: bool) -> Result<(), String> {
    let prover = super::prover(&format!("{PRELUDE}{code}"), entry, is_task, "".as_ref());
    let prover = prover.map_err(|obstacle| obstacle.to_string())?;
    let looks = Cell::new(0);
    let goes_on = || looks.replace(looks.get() + 1) < 2000;
    exhaust(prover.graph(), &flow::liveness(prover.graph()).0, goes_on)
        .map(drop)
        .map_err(|stop| format!("{stop:?}"))
}

/// `BOUND` is the least that is safe.
fn assert_exact(body: &str, bound: i32) {
    let with = |bound: i32| {
        exhausts(&format!("void f(void) {{ {} }}", body.replace("BOUND", &bound.to_string())), "f", false)
    };
    assert_eq!(with(bound), Ok(()), "{body}");
    assert!(with(bound - 1).unwrap_err().starts_with("MayFail"), "{body}");
}

#[test]
fn each_value_of_a_narrowed_input_is_run() {
    assert_exact(
        "int n = any(), start = n, steps = 0; if (start < 1 || start > 30) return;
         while (n != 1) n = n % 2 ? 3 * n + 1 : n / 2, steps++;
         check(steps <= BOUND);",
        111,
    );
}

#[test]
fn an_endless_loop_is_run_from_each_of_its_states() {
    assert_exact(
        "int level = 0, visits[3] = {0};
         for (;;) {
             int key = any();
             if (key == 1234567 && level < 200) level += 7; else if (key < -5 && level > 3) level -= 3;
             visits[level % 3] = 1;
             check(level + visits[0] + visits[1] + visits[2] <= BOUND);
         }",
        209,
    );
}

#[test]
fn what_is_not_known_may_fail() {
    for body in [
        "int unset; check(unset != 77777);",
        "int a[4]; a[0] = 1; check(a[1] != 77777);",
        "int a[4] = {0}; a[any() & 3] = 1; check(a[2] == 0);",
        "int a[2][2] = {0}; a[0][1] = 1; check(a[1][0] == 1);",
        "int n = any(), m = any(); check(n <= m);",
        "float x = 0.5f; check(x < 0.25f);",
        "int a = any(), b = a; while (any()) b = any(); if (a == 5) check(b == 5);",
    ] {
        assert!(
            exhausts(&format!("void f(void) {{ {body} }}"), "f", true).unwrap_err().starts_with("MayFail"),
            "{body}"
        );
    }
}

#[test]
fn too_many_runs_or_none_prove_nothing() {
    let run = |body: &str| exhausts(&format!("void f(void) {{ {body} }}"), "f", false).unwrap_err();
    assert_eq!(run("int n = any(); for (int i = 0; i < n; i++) check(i != 77777);"), "TooMany");
    assert_eq!(run("int n = any(); __disprove_assume(n > 5 && n < 3); check(0);"), "Vacuous");
}

#[test]
fn no_faulty_program_is_exhausted() {
    let code = include_str!("faulty.c");
    for (name, is_task) in super::entries(code) {
        assert!(exhausts(code, name, is_task).is_err(), "{name}");
    }
}
