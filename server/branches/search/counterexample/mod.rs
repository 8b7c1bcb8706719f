//! Counterexample generation: the model proposes inputs, and replay decides.

mod feedback;
mod generator;
mod tape_text;

use serde_json::Value as Json;

use crate::branches::model::conversation::{Conversation, Stop, Topic};
use crate::branches::model::excerpt::Excerpt;
use crate::branches::model::{self, prompt};
use crate::branches::{Branch, Job, Outcome, Proposer, Stage};
use crate::harness::tape::Tape;
use crate::project::model_settings::ModelSettings;
use crate::project::settings::BranchName;
use crate::reason::{Code, Reason};
use crate::replay::{Cause, Miss, Replayed, Severity};
use crate::source::translation::Location;

pub struct Counterexamples(pub ModelSettings);

#[derive(serde::Deserialize)]
struct Answer {
    can_fail: bool,
    #[serde(default)]
    path: Json,
    #[serde(default)]
    input: Json,
    generator: Option<String>,
}

enum Given {
    Values(Tape),
    /// C that computes them.
    Generator(String),
}

pub struct Proposal {
    pub tape: Tape,
    /// The lines that the model expects to run. The last is the one that should fail.
    pub path: Vec<Location>,
}

#[async_trait::async_trait]
impl Branch for Counterexamples {
    fn name(&self) -> BranchName {
        BranchName::Search
    }

    fn stage(&self) -> Stage {
        model::stage(&self.0)
    }

    fn proposer(&self) -> Proposer {
        Proposer::Model
    }

    async fn run(&self, job: &Job) {
        if let Err(reason) = self.search(job).await {
            job.tell(Outcome::unknown(reason));
        }
    }
}

impl Counterexamples {
    async fn search(&self, job: &Job) -> Result<(), Reason> {
        let (unit, zeros) = (job.unit(), Tape::default());
        if job.replayer.account(unit, &zeros, None, job.deadline).await?.draws.is_empty() {
            return match replay(job, &zeros).await? {
                Tried::Missed(what) => {
                    let code = if what.cause == Cause::Returned { Code::Bound } else { Code::NoCompleteRun };
                    Err(Reason::new(code, format!("it takes no input, so it was just run: {what}")))
                }
                Tried::Error | Tried::Hint(_) => Ok(()),
            };
        }
        let excerpt =
            if self.0.only { model::excerpt_of(job) } else { model::excerpt_with_earlier_calls(job) };
        let may_generate = !self.0.only && !job.profile().checks_only_main;
        let topic = Topic {
            name: "search",
            subject: opening(job, &excerpt.unnumbered(), may_generate, ""),
            most_rounds: self.0.rounds,
            most_tokens: model::share_of_tokens(job, &self.0, BranchName::Search),
        };
        let mut conversation = Conversation::new(job, &self.0, topic);
        let mut question =
            opening(job, &excerpt.numbered(), may_generate, &feedback::unreached(job).unwrap_or_default());
        // A model that gives up after this has been stopped by our limit, and the user should know.
        let mut last_alteration = None;
        loop {
            let answer =
                conversation.ask(question, |answer| read(answer, &excerpt, &unit.location, may_generate));
            let (given, path) = match (answer.await, &last_alteration) {
                (Ok(Some(answer)), _) => answer,
                (Ok(None) | Err(Stop::Rounds(_)), Some(what)) => {
                    return Err(Reason::new(
                        Code::Model,
                        format!("the model's input could not be run as it was given: {what}"),
                    ));
                }
                (Ok(None), None) => {
                    return Err(Reason::new(
                        Code::Model,
                        "the model sees no failing input, which proves nothing",
                    ));
                }
                (Err(stop), _) => return Err(stop.into()),
            };
            let tape = match given {
                Given::Values(tape) => Ok(tape),
                Given::Generator(body) => generator::run(job, &body).await,
            };
            let proposal = match tape {
                Ok(tape) => Proposal { tape, path },
                Err(problem) => {
                    question = prompt::fill(prompt::UNREADABLE, &[("problem", &problem)]);
                    continue;
                }
            };
            let mut happened = match replay(job, &proposal.tape).await? {
                Tried::Error => return Ok(()),
                Tried::Hint(what) => vec![what],
                Tried::Missed(_) => feedback::on_miss(job, &excerpt, &proposal).await?,
            };
            last_alteration = feedback::alteration(job, &proposal.tape).await?;
            happened.splice(
                ..0,
                last_alteration.iter().map(|what| format!("It was not run as you gave it: {what}.")),
            );
            job.seeds.offer(proposal.tape);
            question =
                prompt::fill(prompt::COUNTEREXAMPLE_MISSED, &[("happened", &prompt::list(&happened, ""))]);
        }
    }
}

enum Tried {
    Error,
    /// The race goes on after a hint, and so does the model.
    Hint(String),
    Missed(Miss),
}

async fn replay(job: &Job, tape: &Tape) -> Result<Tried, Reason> {
    let findings = match job.replayer.replay(job.unit(), tape, job.deadline).await? {
        Replayed::Failed(findings) => findings,
        Replayed::Missed(what) => return Ok(Tried::Missed(what)),
    };
    let tried = match findings.iter().min_by_key(|finding| finding.severity) {
        Some(finding) if finding.severity == Severity::Hint => Tried::Hint(feedback::on_hint(finding)),
        _ => Tried::Error,
    };
    job.tell_failures(findings);
    Ok(tried)
}

fn opening(job: &Job, code: &str, may_generate: bool, unreached: &str) -> String {
    let unit = job.unit();
    let generator =
        if may_generate { format!("\n\n{}", prompt::COUNTEREXAMPLE_GENERATOR) } else { String::new() };
    let values = [
        ("function", unit.function.as_str()),
        ("property", &model::property_of(job)),
        ("long_bits", if job.program.target.is_32_bit() { "32" } else { "64" }),
        ("code", code),
        ("generator", &generator),
        ("unreached", unreached),
        ("assumptions", &prompt::list(&[&unit.assumptions[..], &unit.caps].concat(), "Nothing.")),
        ("layout", &prompt::list(&unit.tape_layout, "Nothing.")),
    ];
    prompt::fill(prompt::COUNTEREXAMPLE, &values)
}

/// `None` when the model judges that nothing can fail.
fn read(
    answer: Answer,
    excerpt: &Excerpt,
    entry: &Location,
    may_generate: bool,
) -> Result<Option<(Given, Vec<Location>)>, String> {
    if !answer.can_fail {
        return Ok(None);
    }
    let given = match answer.generator.filter(|body| may_generate && !body.trim().is_empty()) {
        Some(body) => Given::Generator(body),
        None if answer.input.is_null() => return Err("it has no `input`".into()),
        None => Given::Values(
            tape_text::parse(&pieces(&answer.input).join(", "))
                .map_err(|problem| format!("its `input` cannot be read, as {problem}"))?,
        ),
    };
    // The path only sharpens the feedback, so a poor one does not cost a round.
    let path =
        pieces(&answer.path).iter().filter_map(|line| excerpt.find(line, &entry.file)).cloned().collect();
    Ok(Some((given, path)))
}

/// Models write a list as a string or as an array, whichever they were asked for.
fn pieces(json: &Json) -> Vec<String> {
    match json {
        Json::Array(items) => items.iter().flat_map(pieces).collect(),
        Json::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}
