//! A comparison of two versions, as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::text::printable;
use super::{assignments, shown};
use crate::compare::{Compared, Comparison, Difference, Sameness};
use crate::tools::wording::counted;

const MOST_CALLS_SHOWN: usize = 12;

fn verdict(sameness: &Sameness) -> &'static str {
    match sameness {
        Sameness::Differs(_) => "differs",
        Sameness::Proved(_) => "proved",
        Sameness::Bounded { .. } => "bounded",
        Sameness::Unknown(_) => "unknown",
    }
}

fn reason(sameness: &Sameness) -> Option<String> {
    Some(match sameness {
        Sameness::Differs(_) => return None,
        Sameness::Proved(route) => format!("the same for every input: {route}"),
        Sameness::Bounded { runs, lines, unseen } => {
            let reached =
                if lines.reachable > 0 { format!(", which reached {lines}") } else { String::new() };
            let unseen = if unseen.is_empty() {
                String::new()
            } else {
                format!("; calls of {} are not compared", unseen.join(", "))
            };
            format!("the same in {}{reached}{unseen}", counted(*runs, "run"))
        }
        Sameness::Unknown(why) => why.clone(),
    })
}

fn details(Difference { input, gaps }: &Difference) -> Vec<String> {
    let calls = &input.calls_before;
    let hidden = calls.len().saturating_sub(MOST_CALLS_SHOWN);
    let first = (hidden > 0).then(|| format!("after {}", counted(hidden, "call")));
    let calls = first.into_iter().chain(calls[hidden..].iter().map(|call| format!("after {call}")));
    let inputs = assignments(&input.inputs).into_iter().map(|input| format!("input {input}"));
    calls
        .chain(inputs)
        .chain(gaps.iter().map(|it| format!("{}: was {}, now {}", it.what, it.old, it.new)))
        .collect()
}

/// For an editor's message.
pub fn in_one_line(result: &Compared) -> String {
    let rest = match &result.sameness {
        Sameness::Differs(difference) => details(difference).join("; "),
        other => reason(other).unwrap_or_default(),
    };
    printable(&format!("{} {}: {rest}", result.function, verdict(&result.sameness)))
}

pub fn has_difference(comparison: &Comparison) -> bool {
    comparison.results.iter().any(|result| matches!(result.sameness, Sameness::Differs(_)))
}

pub fn text(comparison: &Comparison, revision: &str) -> String {
    let mut text = String::new();
    for file in comparison.results.chunk_by(|one, next| one.location.file == next.location.file) {
        _ = writeln!(text, "{}", printable(&shown(&file[0].location.file)));
        let width = file.iter().map(|result| result.function.len()).max().unwrap_or(0).min(32);
        for Compared { function, sameness, .. } in file {
            let line = format!(
                "  {:8} {function:width$}  {}",
                verdict(sameness),
                reason(sameness).unwrap_or_default()
            );
            _ = writeln!(text, "{}", printable(line.trim_end()));
            if let Sameness::Differs(difference) = sameness {
                details(difference)
                    .iter()
                    .for_each(|line| _ = writeln!(text, "{:13}{}", "", printable(line)));
            }
        }
        text.push('\n');
    }
    let count = |word| {
        let count = comparison.results.iter().filter(|result| verdict(&result.sameness) == word).count();
        (count > 0).then(|| format!("{count} {word}"))
    };
    let counts: Vec<_> = ["differs", "proved", "bounded", "unknown"].into_iter().filter_map(count).collect();
    let revision = printable(revision);
    match comparison.results.len() {
        0 => _ = write!(text, "No function that {revision} has too has changed"),
        all => {
            _ = write!(text, "{} changed since {revision}: {}", counted(all, "function"), counts.join(", "))
        }
    }
    if !comparison.problems.is_empty() {
        _ = write!(text, ". {} could not be compared", counted(comparison.problems.len(), "file"));
    }
    text + ".\n"
}

pub fn json(comparison: &Comparison) -> Value {
    let result = |Compared { function, location, sameness }: &Compared| {
        let difference = match sameness {
            Sameness::Differs(it) => {
                json!({"inputs": it.input.inputs, "calls_before": it.input.calls_before, "values": it.gaps})
            }
            _ => Value::Null,
        };
        json!({
            "file": shown(&location.file),
            "function": function,
            "line": location.line,
            "verdict": verdict(sameness),
            "reason": reason(sameness),
            "difference": difference,
        })
    };
    let unchecked =
        comparison.problems.iter().map(|it| json!({"file": shown(&it.path), "message": it.problem}));
    json!({
        "version": 1,
        "results": comparison.results.iter().map(result).collect::<Vec<_>>(),
        "unchecked": unchecked.collect::<Vec<_>>(),
    })
}
