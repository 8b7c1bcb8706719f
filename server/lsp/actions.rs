//! Code actions on a failure: fix it, make a test of it, debug it, rule its input out, or silence it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tower_lsp::lsp_types::{
    CodeAction, CodeActionDisabled, CodeActionKind, CodeActionOrCommand, Range, TextEdit, WorkspaceEdit,
};

use super::anchor::Anchor;
use super::commands::{self, Subject};
use super::session::Session;
use super::state::{Failure, State};
use super::text::Text;
use super::trial::{self, Outcome};
use super::{diagnostics, drivers, fixes, suggestions};
use crate::tools::wording::counted;

/// Block comments are C in every standard.
const IGNORE: &str = "/* disprove: ignore */";

/// The gravest failure's come first. An action that serves several failures is listed once.
pub fn in_range(session: &Session, state: &State, path: &Path, range: Range) -> Vec<CodeActionOrCommand> {
    let mut failures = state.shown_failures_in(path);
    failures.retain(|(place, _)| (range.start.line..=range.end.line).contains(&place.range.start.line));
    failures.sort_by_key(|(_, failure)| failure.finding.severity);
    let mut actions: Vec<CodeAction> = Vec::new();
    for (place, failure) in &failures {
        let diagnostic = diagnostics::of_failure(state, failure, place.range);
        let which = match failures.len() {
            1 => String::new(),
            _ => format!(" ({}, line {})", <&str>::from(failure.finding.kind), place.range.start.line + 1),
        };
        for action in of_failure(session, state, failure, &which) {
            let same =
                actions.iter().position(|known| (&known.title, &known.edit) == (&action.title, &action.edit));
            let index = same.unwrap_or_else(|| {
                actions.push(CodeAction { kind: Some(CodeActionKind::QUICKFIX), ..action });
                actions.len() - 1
            });
            actions[index].diagnostics.get_or_insert_default().push(diagnostic.clone());
        }
    }
    actions.extend(super::requirements::actions(session, state, path, range));
    actions.extend(drivers::actions(state, path, range));
    actions.extend(suggestions::actions(state, path, range));
    actions.into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

/// `which` tells its commands from those of the other failures.
fn of_failure(session: &Session, state: &State, failure: &Arc<Failure>, which: &str) -> Vec<CodeAction> {
    let command = |title: &str, name| {
        let command = Some(Subject::failure(state, failure)?.command(title, name));
        Some(CodeAction { title: format!("{title}{which}"), command, ..CodeAction::default() })
    };
    let comment = |title: String, anchor: &Anchor, edit: &dyn Fn(&Text, usize) -> Option<TextEdit>| {
        let saved;
        let text = match state.documents.get(&anchor.path) {
            Some(document) => &document.text,
            None => {
                saved = Text::new(&crate::project::read_text(&anchor.path).ok()?);
                &saved
            }
        };
        let edits = vec![edit(text, anchor.find_in(text)?.start)?];
        let edit = Some(WorkspaceEdit::new(HashMap::from([(state.uri_of(&anchor.path), edits)])));
        Some(CodeAction { title, edit, ..CodeAction::default() })
    };
    let entry = &failure.entry_name;
    let requires = match failure.trial.outcome() {
        Some(Outcome::Clears(condition)) => {
            let is_twin = |other: &&Arc<Failure>| {
                (other.finding.kind, &other.finding.location)
                    == (failure.finding.kind, &failure.finding.location)
                    && other.entry_name != *entry
                    && state.still_holds(other)
            };
            // The contract is this entry's alone, so the underline stays for the others.
            let rest = match state.all_failures().filter(is_twin).count() {
                0 => String::new(),
                count => format!(" (still fails from {})", counted(count, "other function")),
            };
            let title = format!("Rule this input out: {entry} requires {condition}{rest}");
            comment(title, &failure.entry, &|text, byte| {
                Some(above_line(text, trial::contract_line(text, byte), &trial::contract(&condition)))
            })
        }
        Some(Outcome::Pending) => looking_for_precondition(session),
        _ => None,
    };
    let function = failure.finding.frames_outwards().first().map_or(entry, |frame| &frame.function);
    let actions = [
        command("Add failing input to a test", commands::ADD_TEST),
        command("Debug this failure", commands::DEBUG).filter(|_| session.client_is_ours()),
        fixes::action(session, state, failure, which),
        requires,
        comment("Silence disprove on this line".into(), &failure.place, &silence_line),
        comment(format!("Silence disprove in {function}"), &failure.place, &|text, byte| {
            above_function(text, byte, IGNORE)
        }),
    ];
    actions.into_iter().flatten().collect()
}

pub fn looking_for_precondition(session: &Session) -> Option<CodeAction> {
    let reason = "disprove is still checking conditions. Ask again in a moment".into();
    let (title, disabled) = ("Looking for a precondition…".into(), Some(CodeActionDisabled { reason }));
    let can_show = session.client_can("/textDocument/codeAction/disabledSupport");
    can_show.then(|| CodeAction { title, disabled, ..CodeAction::default() })
}

fn above_function(text: &Text, byte: usize, comment: &str) -> Option<TextEdit> {
    let head = text.definition_at(byte)?.head;
    let line = text.line_of(head);
    if text.trimmed_line(line).start == head {
        return Some(above_line(text, line, comment));
    }
    let ending = text.line_ending();
    Some(TextEdit::new(text.range(&(head..head)), format!("{ending}{comment}{ending}")))
}

/// On the line itself where one above would silence the whole function, or cut a macro or a comment.
fn silence_line(text: &Text, byte: usize) -> Option<TextEdit> {
    let line = text.line_of(byte);
    let start = text.trimmed_line(line).start;
    let starts_function = text.definition_at(byte).is_none_or(|function| text.line_of(function.head) == line);
    let continues = line > 0 && text.slice(text.line(line - 1)).ends_with('\\');
    let in_comment = text.nodes_at(start).any(|node| node.kind() == "comment" && node.start_byte() < start);
    Some(if starts_function || continues || in_comment {
        TextEdit::new(text.range(&(byte..byte)), format!("{IGNORE} "))
    } else {
        above_line(text, line, IGNORE)
    })
}

pub fn above_line(text: &Text, line: usize, comment: &str) -> TextEdit {
    let start = text.line(line).start;
    let indent = text.slice(start..text.trimmed_line(line).start);
    TextEdit::new(text.range(&(start..start)), format!("{indent}{comment}{}", text.line_ending()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(source: &str, edit: impl Fn(&Text, usize) -> Option<TextEdit>) -> String {
        let text = Text::new(source);
        let edit = edit(&text, source.find("t[").unwrap()).unwrap();
        let at = text.byte(edit.range.start);
        format!("{}{}{}", &source[..at], edit.new_text, &source[at..])
    }

    #[test]
    fn a_comment_keeps_the_indentation_and_the_line_endings() {
        assert_eq!(
            edited("int f(int i) {\r\n\treturn t[i];\r\n}\r\n", silence_line),
            "int f(int i) {\r\n\t/* disprove: ignore */\r\n\treturn t[i];\r\n}\r\n"
        );
    }

    #[test]
    fn silencing_a_line_never_silences_its_function() {
        assert_eq!(
            edited("int f(int i) { return t[i]; }", silence_line),
            "int f(int i) { return /* disprove: ignore */ t[i]; }"
        );
    }

    #[test]
    fn a_comment_goes_between_the_documentation_and_the_return_type() {
        assert_eq!(
            edited("/* Doc. */\nint\nf(int i) { return t[i]; }", |text, at| above_function(
                text, at, "//@ x"
            )),
            "/* Doc. */\n//@ x\nint\nf(int i) { return t[i]; }"
        );
    }
}
