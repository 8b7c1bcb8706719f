//! SARIF 2.1.0, for code scanning services and viewers.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::baseline::fingerprint;
use super::source_line::SourceLine;
use super::{Report, assignments, distinct};
use crate::replay::{Finding, Frame, Severity};
use crate::source::translation::Location;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn render(report: &Report) -> Value {
    let findings = distinct(report.results());
    let kinds: BTreeSet<&str> = findings.iter().map(|finding| finding.kind.into()).collect();
    let rule = |kind: &&str| {
        let text = format!("A run of the code failed: {}", kind.replace('-', " "));
        json!({"id": kind, "shortDescription": {"text": text}})
    };
    let notification = |level, path: &Path, text: &str| {
        let place = json!({"physicalLocation": {"artifactLocation": artifact(path)}});
        json!({"level": level, "message": message(text), "locations": [place]})
    };
    let notes =
        report.files.iter().flat_map(|file| file.notes.iter().map(|it| notification("note", &file.path, it)));
    let problems = report.problems.iter().map(|error| notification("error", &error.path, &error.problem));
    let folder = std::env::current_dir().unwrap_or_default();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "disprove",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": !report.has_failed(),
                "toolExecutionNotifications": problems.chain(notes).collect::<Vec<_>>(),
            }],
            "originalUriBaseIds": {"SRCROOT": {"uri": format!("file://{}", escaped(&folder.join("")))}},
            "columnKind": "utf16CodeUnits",
            "results": findings.iter().map(|finding| result(finding, report)).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding, report: &Report) -> Value {
    let mut text = finding.message.clone();
    let parts = [("Input", assignments(&finding.scenario.inputs)), ("After", super::calls_before(finding))];
    for (label, values) in parts.iter().filter(|(_, values)| !values.is_empty()) {
        _ = write!(text, "\n{label}: {}", values.join(", "));
    }
    let mut result = json!({
        "ruleId": finding.kind,
        "level": if finding.severity == Severity::Error { "error" } else { "note" },
        "message": message(&text),
        "locations": [{"physicalLocation": place(&finding.location)}],
        "partialFingerprints": {"disprove/v1": fingerprint(finding)},
    });
    if !finding.stack.is_empty() {
        let step = |Frame { function, location }: &Frame| {
            let message = message(&format!("in {function}"));
            json!({"location": {"physicalLocation": place(location), "message": message}})
        };
        let steps: Vec<_> = finding.stack.iter().rev().map(step).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    if report.baseline.is_some() {
        result["baselineState"] = json!(if report.is_known(finding) { "unchanged" } else { "new" });
    }
    result
}

/// In a SARIF message, braces mark a placeholder, and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn place(location: &Location) -> Value {
    let mut region = json!({"startLine": location.line.max(1)});
    if let Some(line) = SourceLine::at(location) {
        let column = |byte: usize| json!(line.text[..byte].encode_utf16().count() + 1);
        (region["startColumn"], region["endColumn"]) = (column(line.word.start), column(line.word.end));
    }
    json!({"artifactLocation": artifact(&location.file), "region": region})
}

fn artifact(path: &Path) -> Value {
    match std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok()) {
        Some(inside) => json!({"uri": escaped(inside), "uriBaseId": "SRCROOT"}),
        None => json!({"uri": format!("file://{}", escaped(path))}),
    }
}

fn escaped(path: &Path) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED).to_string()
}
