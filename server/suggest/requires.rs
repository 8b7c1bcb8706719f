//! The rules of a doc comment, as `requires` clauses. Each must quote the words that it rests on.

use std::sync::LazyLock;

use regex::Regex;

use super::effect::Effect;
use super::rounds::{Refusal, until_one_holds};
use super::{NoSuggestion, Subject, Suggestion, check, check_after};
use crate::branches::model::excerpt::Excerpt;
use crate::branches::model::{prompt, vetting};
use crate::fix;
use crate::harness::program::Program;
use crate::harness::{Audience, contracts};
use crate::race::{self, Verdict};
use crate::source::comments::words;
use crate::source::translation::Location;

const MOST_CLAUSES: usize = 8;
const LONGEST_CLAUSE: usize = 300;
/// One word of a comment is evidence of nothing.
const FEWEST_WORDS_QUOTED: usize = 2;
const MAY_CALL: [&str; 3] = ["strlen", "strnlen", "abs"];

#[derive(serde::Deserialize)]
struct Answer {
    requires: Vec<Proposed>,
}

#[derive(serde::Deserialize)]
struct Proposed {
    clause: String,
    quote: String,
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub async fn ask(subject: Subject<'_>) -> Result<Suggestion, NoSuggestion> {
    let Subject { program, function, .. } = subject;
    let defined = program.source.function(function).expect("the subject is defined");
    let comment = Audience::of(program).comment(defined).trim().to_owned();
    if comment.is_empty() {
        return Err(NoSuggestion::NoneHeld(format!("no doc comment stands right above {function}")));
    }
    let code = Excerpt::of(&program.graph, function).with_comments(program).numbered();
    let question =
        prompt::fill(prompt::REQUIRES, &[("function", function), ("code", &code), ("comment", &comment)]);
    let (comment, line) = (&on_one_line(&comment), program.source.locate(defined.range.start).line);
    until_one_holds(subject, "requires", question, |answer: Answer| {
        trial(subject, line, comment, answer.requires)
    })
    .await
}

/// The error is for the model.
fn read(Proposed { clause, quote }: Proposed, comment: &str) -> Result<Proposed, String> {
    static NOT_A_TEST: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"/[*/]|\*/|[@{};]|\+\+|--|<<=|>>=|[^=!<>]=[^=]|\b(requires|ensures|assert)\b";
        Regex::new(pattern).expect("the pattern is valid")
    });
    static QUANTIFIER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\forall integer [\w, ]+;").expect("the pattern is valid"));
    vetting::text(&clause)?;
    let (clause, quote) = (on_one_line(clause.trim().trim_end_matches(';')), on_one_line(&quote));
    if clause.len() > LONGEST_CLAUSE || NOT_A_TEST.is_match(&QUANTIFIER.replace_all(&clause, "")) {
        return Err(format!("`{clause}` is not one short expression with no effect"));
    }
    if words(&quote).count() < FEWEST_WORDS_QUOTED || !comment.contains(&quote) {
        return Err(format!("\"{quote}\" is not a phrase of the doc comment"));
    }
    Ok(Proposed { clause, quote })
}

/// Each clause must be assumed, and call nothing, whatever its macros expand to.
fn vet(new: &Program, function: &str, lines: std::ops::Range<u32>) -> Result<(), String> {
    let contract = new.source.function(function).and_then(|it| new.contract_of(it));
    let all = contract.iter().flat_map(|contract| &contract.clauses);
    let added: Vec<_> = all.filter(|it| it.file == new.target.path && lines.contains(&it.line)).collect();
    if let Some(line) = lines.clone().find(|line| added.iter().all(|clause| clause.line != *line)) {
        return Err(format!("clause {} is not read as a new one of {function}", line - lines.start + 1));
    }
    for clause in added {
        let code = clause.code.as_ref().ok_or_else(|| contracts::left_out(clause))?;
        let terms = clause.facts.iter().flat_map(|fact| &fact.terms);
        let is_refused = |word: &&str| {
            vetting::is_extension(word) || (new.source.signature(word).is_some() && !MAY_CALL.contains(word))
        };
        if let Some(word) = terms.chain([code]).flat_map(|code| words(code)).find(is_refused) {
            return Err(format!("`{}` uses {word}, which is not allowed", clause.written));
        }
    }
    Ok(())
}

async fn trial(
    subject: Subject<'_>,
    line: u32,
    comment: &str,
    proposed: Vec<Proposed>,
) -> Result<Option<Suggestion>, Refusal> {
    let Subject { program, function, text, .. } = subject;
    match proposed.len() {
        0 => return Ok(None),
        1..=MOST_CLAUSES => {}
        _ => return Err(format!("it has over {MOST_CLAUSES} clauses").into()),
    }
    let clauses: Vec<_> = proposed.into_iter().map(|it| read(it, comment)).collect::<Result<_, _>>()?;
    let edits = vec![subject.annotations(line, clauses.iter().map(|it| format!("requires {}", it.clause)))];
    // A clause also binds the callers.
    let (only, settings) = (fix::nearest_entries(program, function, function), subject.without_model());
    let target = subject.edited(&edits);
    vet(
        &race::plan(target.clone(), &only[..1], &settings).await?,
        function,
        line..line + clauses.len() as u32,
    )?;
    let old = check(program.target.clone(), &only, settings.clone()).await?;
    let new = check_after(&old.results, target, &only, settings.clone()).await?;
    let result = new.results.iter().find(|result| result.function == function);
    let conclusion = &result.ok_or(format!("{function} is no longer checked"))?.conclusion;
    let verdict = match conclusion.verdict {
        Verdict::Violated => "violated",
        Verdict::Proved => "proved",
        Verdict::Scaled | Verdict::Bounded => "bounded",
        Verdict::Unknown | Verdict::Skipped => {
            let why = conclusion.reason().unwrap_or_default();
            return Err(format!("nothing could be checked with those clauses: {why}").into());
        }
    };
    let line_now = |place: &Location| match place.file == program.target.path {
        true => fix::moved(text, &edits, place.line),
        false => place.line,
    };
    let mut effect = Effect::between(&old, &new, line_now);
    if !effect.new.is_empty() {
        let old = check_after(&new.results, program.target.clone(), &only, settings).await?;
        let still_new = Effect::between(&old, &new, line_now).new;
        effect.new.retain(|it| still_new.iter().any(|other| std::ptr::eq(*it, *other)));
    }
    let all = clauses.iter().map(|it| format!("`{}`", it.clause)).collect::<Vec<_>>().join(", ");
    let title =
        format!("Precondition by the model ({verdict}{}): {function} requires {all}", effect.counts());
    let quotes = clauses.iter().map(|it| format!("`{}` rests on \"{}\"", it.clause, it.quote));
    Ok(Some(subject.in_source(title, quotes.chain(effect.notes()).collect(), edits)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clause_is_one_test_and_quotes_the_comment() {
        let is_read = |clause: &str, quote: &str| {
            read(Proposed { clause: clause.into(), quote: quote.into() }, "n must be positive").is_ok()
        };
        for clause in ["n >= 1;", "a ==> b != c", r"\forall integer i; 0 <= i < n ==> p[i] <= 9"] {
            assert!(is_read(clause, "must be\n positive"), "{clause}");
        }
        for clause in ["n = 1", "n++", "n */ int x; /*", "n; ensures 0", "n requires 0", "({ n })", "n\n#if"]
        {
            assert!(!is_read(clause, "must be positive"), "{clause}");
        }
        assert!(!is_read("n == 1", "n must be one") && !is_read("n == 1", "n") && !is_read("n == 1", ""));
    }
}
