//! The model proposes loop invariants, and the checker of inductions decides.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Offer, Session};
use crate::branches::model::conversation::{Conversation, Topic};
use crate::branches::model::excerpt::file_name;
use crate::branches::model::{self, prompt};
use crate::branches::{Branch, Job, Outcome, Proposer, Stage};
use crate::project::model_settings::ModelSettings;
use crate::project::settings::BranchName;
use crate::reason::{Code, Reason};
use crate::source::translation::Location;

const MOST_ROUNDS: u32 = 4;
const MOST_INVARIANTS: usize = 40;

pub struct ModelInvariants(pub ModelSettings);

#[derive(serde::Deserialize)]
struct Answer {
    invariants: Vec<Proposed>,
}

#[derive(serde::Deserialize)]
struct Proposed {
    /// `12` or `"a.c:12"`.
    r#loop: Json,
    holds: String,
}

#[async_trait::async_trait]
impl Branch for ModelInvariants {
    fn name(&self) -> BranchName {
        BranchName::Scale
    }

    fn stage(&self) -> Stage {
        model::stage(&self.0)
    }

    fn proposer(&self) -> Proposer {
        Proposer::Model
    }

    async fn run(&self, job: &Job) {
        // The built-in proposer has said why induction does not apply.
        let Ok(Some(session)) = Session::open(job).await else { return };
        if let Err(reason) = self.converse(job, &session).await {
            job.tell(Outcome::unknown(reason));
        }
    }
}

impl ModelInvariants {
    async fn converse(&self, job: &Job, session: &Session<'_>) -> Result<(), Reason> {
        let loops: BTreeSet<Location> = session.loops().collect();
        let excerpt = model::excerpt_of(job);
        let topic = Topic {
            name: "invariants",
            subject: opening(job, &excerpt.numbered(), &loops),
            most_rounds: self.0.rounds.min(MOST_ROUNDS),
            most_tokens: model::share_of_tokens(job, &self.0, BranchName::Scale),
        };
        let mut conversation = Conversation::new(job, &self.0, topic);
        let mut question = opening(job, &excerpt.numbered(), &loops);
        loop {
            let offers = conversation.ask(question, |answer| read(answer, &loops)).await?;
            if offers.is_empty() {
                return Err(Reason::new(Code::Model, "the model found no invariant"));
            }
            let mut problem = String::new();
            if session.offer(&offers, |reason| problem = reason.to_string()).await? {
                return Ok(());
            }
            question = prompt::fill(prompt::INVARIANTS_MISSED, &[("problem", &problem)]);
        }
    }
}

fn named(start: &Location) -> String {
    format!("{}:{}", file_name(&start.file), start.line)
}

fn opening(job: &Job, code: &str, loops: &BTreeSet<Location>) -> String {
    let starts = prompt::list(&loops.iter().map(named).collect::<Vec<_>>(), "");
    let values = [
        ("function", job.unit().function.as_str()),
        ("property", &model::property_of(job)),
        ("long_bits", if job.program.target.is_32_bit() { "32" } else { "64" }),
        ("code", code),
        ("loops", &starts),
    ];
    prompt::fill(prompt::INVARIANTS, &values)
}

fn read(answer: Answer, loops: &BTreeSet<Location>) -> Result<Vec<Offer>, String> {
    let offer = |proposed: Proposed| {
        let line = proposed.r#loop.as_str().map_or_else(|| proposed.r#loop.to_string(), str::to_owned);
        let start = loops.iter().find(|start| named(start) == line || start.line.to_string() == line);
        let start = start.ok_or_else(|| format!("no loop starts on line {line}"))?;
        Ok(Offer { file: start.file.clone(), line: start.line, text: proposed.holds })
    };
    answer.invariants.into_iter().take(MOST_INVARIANTS).map(offer).collect()
}
