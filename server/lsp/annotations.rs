//! What shows among the code: a lens on each function, and the failing values as inlay hints.

use std::path::Path;

use tower_lsp::lsp_types::{CodeLens, InlayHint, InlayHintLabel, Position, Range};

use super::commands::{self, Subject};
use super::state::State;
use super::status::{Mark, shorten, statuses};
use crate::race::Verdict;
use crate::report::assignments;

pub fn lenses(state: &State, path: &Path, can_debug: bool) -> Option<Vec<CodeLens>> {
    let document = state.documents.get(path)?;
    let mut lenses = Vec::new();
    for status in statuses(state, path) {
        // On the return type's line, which may be above the name's.
        let definition = document.text.definition_at(status.name_bytes.start);
        let head = definition.map_or(status.name_bytes.start, |definition| definition.head);
        let start = document.text.position(head);
        let function = Subject { function: Some(status.function.into()), ..Subject::file(&document.uri) };
        let mut commands = vec![function.command(&shorten(&status.summary, 90), commands::CHECK_FUNCTION)];
        if let Some(subject) = status.failure.and_then(|failure| Subject::failure(state, failure)) {
            commands.push(subject.command("add test", commands::ADD_TEST));
            commands.extend(can_debug.then(|| subject.command("debug", commands::DEBUG)));
        }
        let verdict = status.result.map(|result| result.conclusion.verdict);
        if status.is_running {
            commands.push(function.command("cancel", commands::CANCEL));
        } else if status.can_be_checked && verdict != Some(Verdict::Skipped) {
            let title =
                if verdict.is_some() || status.failure.is_some_and(|f| f.entry_name == status.function) {
                    "check again"
                } else {
                    "check on its own"
                };
            commands.push(function.command(title, commands::CHECK_FUNCTION));
            if status.mark == Mark::Open && verdict.is_some() {
                let longer = Subject { longer: true, ..function };
                commands.push(longer.command("check for longer", commands::CHECK_FUNCTION));
            }
        }
        // Neovim orders a line's lenses by column, and shuffles those that share one.
        lenses.extend(commands.into_iter().zip(start.character..).map(|(command, character)| {
            let place = Position::new(start.line, character);
            CodeLens { range: Range::new(place, place), command: Some(command), data: None }
        }));
    }
    Some(lenses)
}

pub fn inlay_hints(state: &State, path: &Path, range: Range) -> Option<Vec<InlayHint>> {
    let text = &state.documents.get(path)?.text;
    let mut labels = Vec::new();
    for status in statuses(state, path) {
        let own = status.failure.filter(|failure| failure.entry_name == status.function);
        let (Some(failure), Some(definition)) = (own, text.definition_at(status.name_bytes.start)) else {
            continue;
        };
        for (name, end) in &definition.parameters {
            let input = failure.finding.scenario.inputs.iter().find(|input| input.name == *name);
            labels.extend(input.map(|input| (*end, format!("= {}", shorten(&input.value, 24)))));
        }
    }
    for (place, failure) in state.shown_failures_in(path) {
        let end = text.line(place.range.start.line as usize).end;
        let is_free = labels.last().is_none_or(|(last, _)| *last != end);
        if !failure.finding.observed.is_empty() && is_free {
            labels.push((
                end,
                format!("← {}", shorten(&assignments(&failure.finding.observed).join(", "), 60)),
            ));
        }
    }
    let hints = labels.into_iter().map(|(byte, label)| InlayHint {
        position: text.position(byte),
        label: InlayHintLabel::String(label),
        kind: None,
        text_edits: None,
        tooltip: Some("The value in the run that failed".to_owned().into()),
        padding_left: Some(true),
        padding_right: None,
        data: None,
    });
    Some(hints.filter(|hint| (range.start.line..=range.end.line).contains(&hint.position.line)).collect())
}
