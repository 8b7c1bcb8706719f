//! Workflow commands, which GitHub Actions shows as annotations on a pull request.

use std::path::Path;

use super::{Report, assignments, calls_before, distinct, shown, text};
use crate::replay::{Finding, Severity};

pub fn render(report: &Report) -> String {
    let mut new: Vec<&Finding> =
        distinct(report.results()).into_iter().filter(|it| !report.is_known(it)).collect();
    // GitHub shows only the first few.
    new.sort_by_key(|finding| finding.severity);
    let unchecked = report
        .problems
        .iter()
        .map(|error| command("warning", &error.path, "title=disprove%3A not checked", &error.problem));
    new.into_iter().map(annotation).chain(unchecked).chain([text::summary(report)]).collect()
}

fn annotation(finding: &Finding) -> String {
    let level = if finding.severity == Severity::Error { "error" } else { "notice" };
    let (place, kind): (_, &str) = (&finding.location, finding.kind.into());
    let parts = [("Input", assignments(&finding.scenario.inputs)), ("After", calls_before(finding))];
    let parts = parts.iter().filter(|(_, all)| !all.is_empty());
    let message: String = parts.map(|(label, all)| format!("\n{label}: {}", all.join(", "))).collect();
    let properties =
        format!("line={},col={},title=disprove%3A {kind}", place.line.max(1), place.column.max(1));
    command(level, &place.file, &properties, &(finding.message.clone() + &message))
}

fn command(level: &str, file: &Path, properties: &str, message: &str) -> String {
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = escaped(&shown(file)).replace(':', "%3A").replace(',', "%2C");
    format!("::{level} file={file},{properties}::{}\n", escaped(message))
}
