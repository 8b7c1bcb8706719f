//! These go from C text to the checker's verdict, with no trial or native run to catch a wrong proof.

mod every_input;
mod generated;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::candidates::{self, Candidates};
use super::{houdini, off_the_runtime, written};
use crate::proof::induction::{Prover, describe};
use crate::proof::{Lowered, Obstacle};
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

const PRELUDE: &str = include_str!("prelude.c");

fn prover(text: &str, entry: &str, is_task: bool, scratch: &std::path::Path) -> Result<Prover, Obstacle> {
    let cbmc = Toolbox::find(&Default::default()).cbmc.expect("CBMC is installed");
    Prover::of(Lowered::of_text(text, entry, !is_task, &[]), &cbmc, scratch)
}

/// The entries are named `task_*` for the rules of a task, and `plain_*` for those of ordinary C.
fn entries(code: &str) -> impl Iterator<Item = (&str, bool)> {
    let names = code.lines().filter_map(|line| Some(line.strip_prefix("void ")?.split_once('(')?.0));
    names
        .filter(|name| name.starts_with("task_") || name.starts_with("plain_"))
        .map(|name| (name, name.starts_with("task_")))
}

fn limits() -> Limits {
    Limits::until(Instant::now() + Duration::from_secs(300))
}

/// The invariants of a proof, or why there is none. With `given`, nothing else is proposed.
async fn prove(
    code: &str,
    entry: &str,
    is_task: bool,
    given: &[(usize, &str)],
) -> Result<Vec<String>, String> {
    let scratch = tempfile::tempdir().unwrap();
    let (text, entry, folder) = (format!("{PRELUDE}{code}"), entry.to_owned(), scratch.path().to_owned());
    let prover = off_the_runtime(move || prover(&text, &entry, is_task, &folder)).await;
    let prover = prover.map_err(|obstacle| obstacle.to_string())?;
    let graph = Arc::clone(prover.graph());
    let given: Vec<_> =
        given.iter().map(|(index, text)| written::parse(&graph, *index, text).unwrap()).collect();
    let candidates = match given[..] {
        [] => off_the_runtime(move || candidates::propose(&graph)).await,
        _ => Candidates::default(),
    };
    let mut reason = String::new();
    let solvers = houdini::Solvers { cadical: None, whole_numbers: true };
    let certificate = houdini::search(&prover, &candidates, &given, solvers, limits(), |miss| {
        reason = format!("{miss:?}").chars().take(100).collect();
    });
    let certificate = certificate.await.ok_or(reason)?;
    Ok(certificate
        .plan()
        .invariants
        .iter()
        .map(|one| describe::invariant(prover.graph(), &one.condition))
        .collect())
}

async fn verdicts(code: &str) -> Vec<(&str, Result<Vec<String>, String>)> {
    let mut all = Vec::new();
    for (name, is_task) in entries(code) {
        all.push((name, prove(code, name, is_task, &[]).await));
    }
    assert!(all.len() > 10);
    all
}

#[tokio::test]
async fn safe_programs_are_proved() {
    let mut unproved = verdicts(include_str!("safe.c")).await;
    unproved.retain(|(_, verdict)| verdict.is_err());
    assert!(unproved.is_empty(), "{unproved:#?}");
}

#[tokio::test]
async fn faulty_programs_fail_the_check() {
    let mut wrong = verdicts(include_str!("faulty.c")).await;
    wrong.retain(|(_, verdict)| !verdict.as_ref().is_err_and(|reason| reason.starts_with("Open")));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn unlisted_constructs_are_declined_with_their_line() {
    let code = include_str!("declined.c");
    for (name, is_task) in entries(code) {
        match prover(&format!("{PRELUDE}{code}"), name, is_task, "".as_ref()).err() {
            Some(Obstacle::Gap(_, line) | Obstacle::NotInductive(_, line)) if line != Default::default() => {}
            other => panic!("{name}: {other:?}"),
        }
    }
}

#[tokio::test]
async fn a_written_invariant_is_checked_and_never_assumed() {
    let fill = |value| {
        format!(
            "void f(void) {{ int a[9000]; for (int i = 0; i < 9000; i++) a[i] = i == 8000 ? {value} : 1;
                             int j = any(); if (0 <= j && j < 9000) check(a[j] == 1); }}"
        )
    };
    let given = [(0, r"\forall integer k; 0 <= k < i ==> a[k] == 1")];
    let proved = prove(&fill(1), "f", true, &given).await;
    assert_eq!(proved.unwrap(), [r"\forall integer k; 0 <= k && k < i ==> a[k] == 1"]);
    assert!(prove(&fill(2), "f", true, &given).await.is_err());
    assert!(prove(&fill(2), "f", true, &[(0, "0")]).await.is_err());
}

#[tokio::test]
async fn assumptions_that_nothing_meets_prove_nothing() {
    let code = "void f(void) { int n = any(); __disprove_assume(n > 5 && n < 3); while (n) n--; check(0); }";
    assert_eq!(prove(code, "f", false, &[]).await.unwrap_err(), "Vacuous");
}

#[test]
fn a_damaged_invariant_is_read_or_refused() {
    let code =
        "void f(void) { int a[90], m[3][3], n = any(); for (int i = 0; i < 90; i++) a[i] = m[1][1] = n; }";
    let prover = prover(&format!("{PRELUDE}{code}"), "f", true, "unused".as_ref()).unwrap();
    let samples = [
        r"\forall integer k, j; 0 <= k < i ==> a[k] == m[j][1] + \at(n, LoopEntry)",
        "!(i % 2) ? -n >> 3 <= 0x10u : (a[i - 1] / -1 != 7 || n << 2 & 1)",
    ];
    assert!(samples.iter().all(|sample| written::parse(prover.graph(), 0, sample).is_ok()));
    let words =
        ["(", ")", "[", "]", "at(", "LoopEntry)", "\\forall int k;", "==>", "<", "?", ":", "/**/", "/0", ","];
    crate::fuzz::text(&samples, &words, |text| {
        let commented = format!("#define n (n)\nvoid f() {{\n/*@ loop invariant {text}; */\nfor (;;); }}");
        for text in written::annotations(&commented).iter().map(|(_, text)| text.as_str()).chain([text]) {
            match written::parse(prover.graph(), 0, text) {
                Ok(read) => assert!(!describe::invariant(prover.graph(), &read.condition).is_empty()),
                Err(problem) => assert!(!problem.is_empty()),
            }
        }
    });
}
