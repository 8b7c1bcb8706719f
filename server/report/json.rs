//! The JSON report, version 1. Fields may be added, and never removed or changed.

use serde_json::{Value, json};

use super::baseline::fingerprint;
use super::{Report, shown};
use crate::race::UnitResult;
use crate::replay::{Finding, Frame, Lines};
use crate::source::translation::Location;

pub fn render(report: &Report) -> Value {
    let results: Vec<_> = report.results().map(|it| result(it, report)).collect();
    let message = |path, text: &String| json!({"file": shown(path), "message": text});
    let notes: Vec<_> = report
        .files
        .iter()
        .flat_map(|file| file.notes.iter().map(|note| message(&file.path, note)))
        .collect();
    let unchecked: Vec<_> =
        report.problems.iter().map(|error| message(&error.path, &error.problem)).collect();
    json!({"version": 1, "results": results, "notes": notes, "unchecked": unchecked})
}

fn result(result: &UnitResult, report: &Report) -> Value {
    let conclusion = &result.conclusion;
    let proof = conclusion.proof.as_ref().map(|proof| {
        json!({"route": proof.route(), "invariants": proof.invariants(), "assumptions": proof.assumptions()})
    });
    json!({
        "file": shown(&result.location.file),
        "function": result.function,
        "line": result.location.line,
        "verdict": conclusion.verdict,
        "branch": conclusion.branch,
        "proposer": conclusion.proposer,
        "seconds": (conclusion.seconds * 1000.0).round() / 1000.0,
        "reason": conclusion.reason(),
        "reason_codes": conclusion.codes(),
        "assumptions": conclusion.assumptions,
        "findings": result.findings.iter().map(|it| finding(it, report)).collect::<Vec<_>>(),
        "proof": proof,
        "similarity": conclusion.similarity,
        "model": result.model,
        "lines": conclusion.bounding_lines().map(lines),
    })
}

fn lines(lines: &Lines) -> Value {
    let open = lines.functions.iter().filter(|function| !function.unreached.is_empty());
    let unreached =
        open.map(|it| json!({"function": it.name, "file": shown(&it.file), "lines": it.unreached}));
    json!({"reached": lines.reached, "reachable": lines.reachable, "unreached": unreached.collect::<Vec<_>>()})
}

fn finding(finding: &Finding, report: &Report) -> Value {
    let frame = |Frame { function, location: Location { file, line, column } }: &Frame| json!({"function": function, "file": shown(file), "line": line, "column": column});
    json!({
        "kind": finding.kind,
        "severity": finding.severity,
        "file": shown(&finding.location.file),
        "line": finding.location.line,
        "column": finding.location.column,
        "message": finding.message,
        "inputs": finding.scenario.inputs,
        "calls_before": finding.scenario.calls_before,
        "fingerprint": fingerprint(finding),
        "in_baseline": report.is_known(finding),
        "observed": finding.observed,
        "stack": finding.stack.iter().map(frame).collect::<Vec<_>>(),
    })
}
