//! Findings as diagnostics, each in the file where the failure happened.

use std::collections::BTreeMap;

use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, Range, Url,
};

use super::state::{Failure, State};
use super::status::circumstances;
use crate::replay::Severity;

const SOURCE: &str = "disprove";

pub fn by_file(state: &State) -> BTreeMap<Url, Vec<Diagnostic>> {
    let mut files: BTreeMap<Url, Vec<Diagnostic>> = BTreeMap::new();
    for (place, failure) in state.shown_failures() {
        files.entry(place.uri).or_default().push(of_failure(state, failure, place.range));
    }
    for (path, check) in &state.checks {
        if let Some(problem) = &check.problem {
            let cause = problem.cause.as_ref().map(|cause| DiagnosticRelatedInformation {
                location: state.locate_roughly(cause),
                message: "the error is here".into(),
            });
            files.entry(state.uri_of(path)).or_default().push(Diagnostic {
                range: state.locate_roughly(&problem.place).range,
                severity: Some(DiagnosticSeverity::INFORMATION),
                source: Some(SOURCE.into()),
                message: format!("Not checked: {}", problem.message),
                related_information: cause.map(|cause| vec![cause]),
                ..Diagnostic::default()
            });
        }
    }
    files
}

pub fn of_failure(state: &State, failure: &Failure, range: Range) -> Diagnostic {
    let finding = &failure.finding;
    let callers = finding.stack.iter().zip(finding.stack.iter().zip(&failure.frames).skip(1));
    let call_path: Vec<_> = callers
        .filter_map(|(callee, (caller, place))| {
            let message = format!("{} calls {} here", caller.function, callee.function);
            Some(DiagnosticRelatedInformation { location: state.locate(place)?, message })
        })
        .collect();
    let circumstances = circumstances(finding);
    let is_elsewhere =
        finding.frames_outwards().first().is_some_and(|frame| frame.function != failure.entry_name);
    let message = match (is_elsewhere, circumstances.trim_start()) {
        (false, "") => finding.message.clone(),
        (false, words) => format!("{} ({words})", finding.message),
        (true, _) => format!("{} (from {}{circumstances})", finding.message, failure.entry_name),
    };
    Diagnostic {
        range,
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Hint => DiagnosticSeverity::HINT,
        }),
        code: Some(NumberOrString::String(<&str>::from(finding.kind).into())),
        source: Some(SOURCE.into()),
        message,
        related_information: (!call_path.is_empty()).then_some(call_path),
        ..Diagnostic::default()
    }
}
