//! Counterexample generation: the model proposes inputs, and replay decides.

mod feedback;
mod tape_text;

use serde_json::Value as Json;

use crate::branches::model::conversation::{Conversation, Topic};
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
        if job.replayer.account(unit, &zeros, None, job.deadline).await?.values_drawn == 0 {
            return match replay(job, &zeros).await? {
                Tried::Missed(what) => {
                    let code = if what.cause == Cause::Returned { Code::Bound } else { Code::NoCompleteRun };
                    Err(Reason::new(code, format!("it takes no input, so it was just run: {what}")))
                }
                Tried::Error | Tried::Hint(_) => Ok(()),
            };
        }
        let excerpt = model::excerpt_of(job);
        let topic = Topic {
            name: "search",
            subject: opening(job, &excerpt.unnumbered()),
            most_rounds: self.0.rounds,
            most_tokens: model::share_of_tokens(job, &self.0, BranchName::Search),
        };
        let mut conversation = Conversation::new(job, &self.0, topic);
        let mut question = opening(job, &excerpt.numbered());
        loop {
            let proposal =
                conversation.ask(question, |answer| read(answer, &excerpt, &unit.location)).await?;
            let proposal = proposal.ok_or_else(|| {
                Reason::new(Code::Model, "the model sees no failing input, which proves nothing")
            })?;
            let happened = match replay(job, &proposal.tape).await? {
                Tried::Error => return Ok(()),
                Tried::Hint(what) => vec![what],
                Tried::Missed(_) => feedback::on_miss(job, &excerpt, &proposal).await?,
            };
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

fn opening(job: &Job, code: &str) -> String {
    let unit = job.unit();
    let values = [
        ("function", unit.function.as_str()),
        ("property", &model::property_of(job)),
        ("long_bits", if job.program.target.is_32_bit() { "32" } else { "64" }),
        ("code", code),
        ("assumptions", &prompt::list(&unit.assumptions, "Nothing.")),
        ("layout", &prompt::list(&unit.tape_layout, "Nothing.")),
    ];
    prompt::fill(prompt::COUNTEREXAMPLE, &values)
}

/// `None` when the model judges that nothing can fail.
fn read(answer: Answer, excerpt: &Excerpt, entry: &Location) -> Result<Option<Proposal>, String> {
    if !answer.can_fail {
        return Ok(None);
    }
    if answer.input.is_null() {
        return Err("it has no `input`".into());
    }
    let tape = tape_text::parse(&pieces(&answer.input).join(", "))
        .map_err(|problem| format!("its `input` cannot be read, as {problem}"))?;
    // The path only sharpens the feedback, so a poor one does not cost a round.
    let path =
        pieces(&answer.path).iter().filter_map(|line| excerpt.find(line, &entry.file)).cloned().collect();
    Ok(Some(Proposal { tape, path }))
}

/// Models write a list as a string or as an array, whichever they were asked for.
fn pieces(json: &Json) -> Vec<String> {
    match json {
        Json::Array(items) => items.iter().flat_map(pieces).collect(),
        Json::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}
