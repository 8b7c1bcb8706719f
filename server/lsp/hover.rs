//! Hovers: on a failure, its input and how the run got there; on a function's name, its verdict.

use std::path::Path;

use tower_lsp::lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::state::{Failure, State};
use super::status::{FunctionStatus, plain, statuses};
use crate::branches::Proposer;
use crate::harness::scenario::Input;
use crate::project::settings::BranchName;
use crate::race::{Conclusion, UnitResult, Verdict};
use crate::replay::Severity;
use crate::report::calls_before;

pub fn at(state: &State, path: &Path, position: Position) -> Option<Hover> {
    let text = &state.documents.get(path)?.text;
    let byte = text.byte(position);
    let named = statuses(state, path).into_iter().find(|status| status.name_bytes.contains(&byte));
    let (sections, bytes) = match named {
        Some(status) => (vec![of_function(&status)], status.name_bytes),
        None => {
            let failures = state.failures_on(path, position.line);
            let sections = failures.iter().map(|failure| of_failure(state, failure)).collect();
            (sections, text.trimmed_line(position.line as usize))
        }
    };
    let value = sections.join("\n\n---\n\n");
    (!value.is_empty()).then(|| Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(text.range(&bytes)),
    })
}

fn of_failure(state: &State, failure: &Failure) -> String {
    let (finding, scenario) = (&failure.finding, &failure.finding.scenario);
    let entry = code(&failure.entry_name);
    let mut parts = Vec::new();
    if scenario.inputs.is_empty() {
        parts.push(format!("**disprove** ran {entry} and saw it fail here: {}", prose(&finding.message)));
    } else {
        parts.push(format!("**disprove** ran {entry} and saw it fail here, on this input:"));
        parts.push(block(scenario.inputs.iter().map(declaration)));
    }
    if !scenario.calls_before.is_empty() {
        parts.extend(["These calls came first:".into(), block(calls_before(finding).into_iter())]);
    }
    let observed: Vec<_> = finding.observed.iter().filter(|value| !scenario.inputs.contains(value)).collect();
    if !observed.is_empty() {
        parts.extend(["The failing line read:".into(), block(observed.into_iter().map(declaration))]);
    }
    if finding.stack.len() > 1 {
        let steps = finding.stack.iter().zip(&failure.frames).rev().map(|(frame, place)| {
            let line = state.locate(place).map_or(frame.location.line, |place| place.range.start.line + 1);
            let file = frame.location.file.file_name().unwrap_or_default().to_string_lossy();
            format!("{} ({}:{line})", code(&frame.function), prose(&file))
        });
        parts.push(format!("Call path: {}", steps.collect::<Vec<_>>().join(" → ")));
    }
    if finding.severity == Severity::Hint {
        parts.push("This is only a hint: it takes an extreme value, or one that disprove made up.".into());
    }
    parts.join("\n\n")
}

fn of_function(status: &FunctionStatus) -> String {
    let mut parts = vec![format!("**disprove** {}: {}", code(status.function), prose(&status.summary))];
    if let Some(UnitResult { conclusion, .. }) = status.result {
        parts.extend(meaning(conclusion.verdict).map(str::to_owned));
        parts.extend(conclusion.bounding_lines().map(|lines| {
            format!("Its runs reached {lines}, counting those of the functions that it calls.")
        }));
        parts.extend(origin(conclusion));
        if !conclusion.assumptions.is_empty() {
            let items: Vec<_> =
                conclusion.assumptions.iter().map(|item| format!("- {}", prose(&plain(item)))).collect();
            parts.push(format!("Assumed:\n{}", items.join("\n")));
        }
    }
    parts.join("\n\n")
}

fn meaning(verdict: Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Proved => Some("No input that the assumptions allow makes the saved code fail."),
        Verdict::Scaled => {
            Some("A copy with smaller constants is proved. At the real sizes it may still fail.")
        }
        Verdict::Bounded => Some("This is not a proof: it may still fail beyond those limits."),
        Verdict::Violated | Verdict::Unknown | Verdict::Skipped => None,
    }
}

fn origin(conclusion: &Conclusion) -> Option<String> {
    let branch = match conclusion.branch? {
        BranchName::Bmc => "model checking (`bmc`)",
        BranchName::Scale => "scale reduction (`scale`)",
        BranchName::Search => "running the code (`search`)",
    };
    let help = if conclusion.proposer == Some(Proposer::Model) { ", on a model's proposal," } else { "" };
    Some(format!("Decided by {branch}{help} in {:.2} s.", conclusion.seconds))
}

/// As C declares it: `int month = 12`, `char *name = ""`, `int a[2] = {0, 1}`.
fn declaration(input: &Input) -> String {
    let Input { name, type_name, value } = input;
    let is_identifier = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if !is_identifier || type_name.contains('(') {
        return format!("{name} = {value}  // {type_name}");
    }
    let (base, sizes) = type_name.split_at(type_name.find('[').unwrap_or(type_name.len()));
    let gap = if base.ends_with(['*', ' ']) { "" } else { " " };
    format!("{base}{gap}{name}{sizes} = {value}")
}

/// Text that Markdown shows as it is. A span keeps C readable in editors that show the backslashes.
fn prose(text: &str) -> String {
    let is_markup = |word: &str| {
        word.contains(['\\', '`', '[', ']', '&', '~', '$', '@'])
            || word.contains("://")
            || word.len() > 1 && word.contains(['*', '_']) | (word.contains('<') && word != "<=")
    };
    let words = text.split_whitespace().map(|word| {
        let bare = word.trim_end_matches([',', ';', ':', '.']);
        if is_markup(bare) { code(bare) + &word[bare.len()..] } else { word.to_owned() }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn code(text: &str) -> String {
    let (fence, pad) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn block(lines: impl Iterator<Item = String>) -> String {
    let text = lines.collect::<Vec<_>>().join("\n");
    let fence = fence(&text, 3);
    format!("{fence}c\n{text}\n{fence}")
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_read_as_declarations() {
        let declare = |name: &str, type_name: &str| {
            declaration(&Input { name: name.into(), type_name: type_name.into(), value: "0".into() })
        };
        assert_eq!(declare("n", "int"), "int n = 0");
        assert_eq!(declare("s", "const char *"), "const char *s = 0");
        assert_eq!(declare("a", "int[2]"), "int a[2] = 0");
        assert_eq!(declare("p->x", "int"), "p->x = 0  // int");
    }

    #[test]
    fn the_users_text_never_becomes_markup() {
        assert_eq!(prose("reads days[12], but n <= 3"), "reads `days[12]`, but n <= 3");
        assert_eq!(prose("*p* <img ![a](b) a`b\n# c"), "`*p*` `<img` `![a](b)` `` a`b `` # c");
        assert_eq!(block(["\"```\"".to_owned()].into_iter()), "````c\n\"```\"\n````");
    }
}
