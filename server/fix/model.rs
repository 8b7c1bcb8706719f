//! Asks a model for an edit, when no template's has held up. It gets the same trial.

use std::ops::RangeInclusive;

use similar::TextDiff;

use super::site::brief;
use super::trial::{Author, Trial};
use super::{Fix, NoFix, Subject};
use crate::branches::model::conversation::Conversation;
use crate::branches::model::excerpt::{Excerpt, file_name};
use crate::branches::model::{prompt, vetting};
use crate::project::model_settings::ModelSettings;
use crate::source::syntax::{Edit, apply_edits};

/// Added and removed. A fix must be small enough to read.
const MOST_LINES: usize = 40;
const MOST_CALLS_TOLD: usize = 30;

#[derive(serde::Deserialize)]
struct Answer {
    edits: Vec<Replacement>,
}

#[derive(serde::Deserialize)]
struct Replacement {
    first: usize,
    last: usize,
    text: String,
}

/// `untried` says why the templates gave nothing.
pub async fn ask(
    subject: Subject<'_>,
    model: &ModelSettings,
    trial: &mut Trial<'_>,
    text: &str,
    untried: NoFix,
) -> Result<Fix, NoFix> {
    let Subject { program, entry, settings, .. } = subject;
    let open = open_lines(subject);
    let mut question = question(subject, text, &open);
    let mut conversation = Conversation::on_request(program, entry, settings, model, "fix", &question);
    let gave_up = |why: &dyn std::fmt::Display| NoFix::CannotTry(format!("{untried}, and {why}"));
    loop {
        let edits = conversation
            .ask(question, |answer| read(answer, text, &open))
            .await
            .map_err(|stop| gave_up(&stop))?;
        let Some(first) = edits.first() else { return Err(gave_up(&"the model sees none")) };
        let title = match (first.text.trim(), edits.len()) {
            ("", 1) => format!("remove {}", brief(&text[first.range.clone()])),
            (new, 1) if first.range.is_empty() => format!("add {}", brief(new)),
            (new, 1) => format!("change {} to {}", brief(&text[first.range.clone()]), brief(new)),
            (_, count) => format!("change {count} places"),
        };
        match trial.of(title, edits, Author::Model).await? {
            Ok(fix) => return Ok(fix),
            Err(problem) => question = prompt::fill(prompt::FIX_MISSED, &[("problem", &problem)]),
        }
    }
}

/// The bodies of the file's functions that were running.
fn open_lines(Subject { program, finding, entry, .. }: Subject<'_>) -> Vec<RangeInclusive<usize>> {
    let (source, running) = (&program.source, finding.stack.iter().map(|frame| frame.function.as_str()));
    let bodies =
        running.chain([entry]).filter_map(|name| source.function(name)).map(|it| &it.definition.body.range);
    let bodies = bodies.filter(|body| source.locate(body.start).file == program.target.path);
    let line = |byte| source.locate(byte).line as usize;
    let mut open: Vec<_> = bodies.map(|body| line(body.start)..=line(body.end - 1)).collect();
    open.sort_by_key(|lines| *lines.start());
    open.dedup();
    open
}

fn question(
    Subject { program, entry, finding, .. }: Subject<'_>,
    text: &str,
    open: &[RangeInclusive<usize>],
) -> String {
    let place = &finding.location;
    let mut facts = vec![format!(
        "{}:{}: {} ({})",
        file_name(&place.file),
        place.line,
        finding.message,
        <&str>::from(finding.kind)
    )];
    let calls = &finding.scenario.calls_before;
    let left_out = calls.len().saturating_sub(MOST_CALLS_TOLD);
    facts.extend((left_out > 0).then(|| format!("after {left_out} other calls")));
    facts.extend(calls[left_out..].iter().map(|call| format!("after {call}")));
    facts.extend(finding.scenario.inputs.iter().map(|it| format!("input: {} = {}", it.name, it.value)));
    facts.extend(finding.observed.iter().map(|it| format!("on that line: {} = {}", it.name, it.value)));
    let numbered =
        text.lines().zip(1..).filter(|(_, number)| open.iter().any(|lines| lines.contains(number)));
    let lines: String = numbered.map(|(line, number)| format!("{number} | {line}\n")).collect();
    let code = Excerpt::of(&program.graph, entry).with_comments(program).numbered();
    let (failure, file) = (prompt::list(&facts, ""), file_name(&program.target.path));
    prompt::fill(
        prompt::FIX,
        &[("function", entry), ("failure", &failure), ("code", &code), ("file", &file), ("lines", &lines)],
    )
}

/// The lines that really change, as edits. The error is for the model.
fn read(answer: Answer, text: &str, open: &[RangeInclusive<usize>]) -> Result<Vec<Edit>, String> {
    let start_of =
        |text: &str, index: usize| text.split_inclusive('\n').take(index).map(str::len).sum::<usize>();
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut edits = Vec::new();
    for Replacement { first, last, text: new } in answer.edits {
        if first > last || !open.iter().any(|lines| lines.contains(&first) && lines.contains(&last)) {
            return Err(format!("lines {first} to {last} are not among those that you may change"));
        }
        let new = new.lines().flat_map(|line| [line, ending]).collect();
        edits.push(Edit { range: start_of(text, first - 1)..start_of(text, last), text: new });
    }
    if !super::are_apart(&edits) {
        return Err("two of its edits overlap".into());
    }
    let (has_given_up, after) = (edits.is_empty(), apply_edits(text, edits));
    let (diff, mut edits, mut changed) = (TextDiff::from_lines(text, &after), Vec::new(), 0);
    for (tag, old, new) in diff.ops().iter().map(|change| change.as_tag_tuple()) {
        if tag == similar::DiffTag::Equal {
            continue;
        }
        changed += old.len() + new.len();
        let range = start_of(text, old.start)..start_of(text, old.end);
        let new = &after[start_of(&after, new.start)..start_of(&after, new.end)];
        for lines in [&text[range.clone()], new] {
            vetting::text(lines)?;
            if lines.to_lowercase().contains("assert") {
                return Err("it adds or changes a line with an assertion".into());
            }
        }
        edits.push(Edit { range, text: new.into() });
    }
    match changed {
        0 if !has_given_up => Err("it changes nothing".into()),
        ..=MOST_LINES => Ok(edits),
        _ => Err(format!("it adds and removes over {MOST_LINES} lines")),
    }
}
