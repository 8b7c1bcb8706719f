//! Builds a program, and runs each of its cases in a process of its own.

use std::path::Path;

use super::limits;
use crate::tools::process::{self, Limits};

pub const GCC: &[&str] = &["gcc", "-fno-strict-aliasing", "-ffp-contract=off"];
/// Alignment is not checked: the processor does not need it, and the core does not know it.
pub const SANITIZED_CLANG: &[&str] = &[
    "clang",
    "-ffp-contract=off",
    "-fsanitize=address,undefined",
    "-fsanitize-trap=undefined",
    "-fno-sanitize=alignment",
    "-fno-builtin",
];
pub const WRAPPING_GCC: &[&str] = &["gcc", "-fno-strict-aliasing", "-ffp-contract=off", "-fwrapv"];

/// What `run(0)`, `run(1)` and so on pass to `finish`. It is `None` for a run that fails.
pub async fn results(
    compiler: &[&str],
    flags: &[String],
    text: &str,
    runs: usize,
    folder: &Path,
) -> Vec<Option<u64>> {
    std::fs::write(folder.join("cases.c"), text).unwrap();
    std::fs::write(folder.join("driver.c"), include_str!("driver.c")).unwrap();
    let mut build = process::command(compiler[0], folder);
    build.args(&compiler[1..]).args(flags).args(["-w", "-no-pie", "cases.c", "driver.c", "-o", "cases"]);
    let built = process::run(build, limits()).await.unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let mut run = process::command(folder.join("cases"), folder);
    run.arg(runs.to_string())
        .env("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=1:symbolize=0");
    let printed =
        String::from_utf8(process::run(run, Limits { memory_mb: None, ..limits() }).await.unwrap().stdout)
            .unwrap();
    let results: Vec<_> = printed.lines().map(|line| line.parse().ok()).collect();
    assert_eq!(results.len(), runs);
    results
}
