//! Keeps a proof that needed the model, as `loop invariant` comments with which it needs none.

use std::collections::BTreeMap;

use super::{NoSuggestion, Subject, Suggestion, check};
use crate::branches::Proposer;
use crate::branches::model::excerpt::file_name;
use crate::race::{Conclusion, Verdict};
use crate::tools::wording::counted;

pub fn can_be_kept(conclusion: &Conclusion) -> bool {
    conclusion.proposer == Some(Proposer::Model)
        && conclusion.proof.as_ref().is_some_and(|proof| !proof.invariants().is_empty())
}

pub async fn ask(subject: Subject<'_>) -> Result<Suggestion, NoSuggestion> {
    let Subject { program, function, settings, .. } = subject;
    let only = [function.to_owned()];
    let conclude = async |target, settings| {
        let result = check(target, &only, settings).await?.results.pop();
        result.map(|it| it.conclusion).ok_or(NoSuggestion::CannotAsk(format!("{function} is not checked")))
    };
    let found = conclude(program.target.clone(), settings.clone()).await?;
    let Some(proof) = found.proof.as_ref().filter(|_| can_be_kept(&found)) else {
        return Err(NoSuggestion::NoneHeld(match found.verdict {
            Verdict::Proved => format!("{function} is proved without the model"),
            Verdict::Violated => format!("{function} can fail"),
            _ => format!("{function} has no proof: {}", found.reason().unwrap_or_default()),
        }));
    };
    // The text is the checker's own, and none of it is the model's.
    let (file, mut by_loop) = (file_name(&program.target.path) + ":", BTreeMap::<u32, Vec<&str>>::new());
    for (line, holds) in proof.invariants().iter().filter_map(|it| it.strip_prefix(&file)?.split_once(": ")) {
        line.parse().into_iter().for_each(|line| by_loop.entry(line).or_default().push(holds));
    }
    let above = |(line, all): (&u32, &Vec<&str>)| {
        subject.annotations(*line, all.iter().map(|holds| format!("loop invariant {holds}")))
    };
    let edits: Vec<_> = by_loop.iter().map(above).collect();
    let kept = conclude(subject.edited(&edits), subject.without_model()).await?;
    if edits.is_empty() || kept.verdict != Verdict::Proved {
        let why = kept.reason().unwrap_or("its loops are in another file".into());
        return Err(NoSuggestion::NoneHeld(format!("as comments in this file, they give no proof: {why}")));
    }
    let count = counted(by_loop.values().map(Vec::len).sum::<usize>(), "loop invariant");
    Ok(subject.in_source(format!("Invariants (proved with no model): add {count}"), Vec::new(), edits))
}
