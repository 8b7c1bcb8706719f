//! Scale reduction: the model chooses smaller sizes, and the slices and CBMC decide.

use std::collections::BTreeMap;

use super::Attempt;
use super::constants::{self, Choice, Constant};
use crate::branches::model::conversation::{Conversation, Topic};
use crate::branches::model::{self, prompt};
use crate::branches::{Branch, Job, Outcome, Proposer, Stage};
use crate::project::model_settings::ModelSettings;
use crate::project::settings::BranchName;
use crate::reason::{Code, Reason};

/// The published method has one attempt. There, further rounds only mend a reply that could not be used.
const MOST_ROUNDS: u32 = 3;

pub struct ModelSizes(pub ModelSettings);

#[derive(serde::Deserialize)]
struct Answer {
    independent: bool,
    #[serde(default)]
    sizes: BTreeMap<String, u64>,
}

#[async_trait::async_trait]
impl Branch for ModelSizes {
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
        let constants =
            super::candidates(job, if self.0.only { constants::find } else { constants::find_related }).await;
        if constants.is_empty() {
            return;
        }
        let excerpt = model::excerpt_of(job);
        let topic = Topic {
            name: "scale",
            subject: question(job, &excerpt.unnumbered(), &constants),
            most_rounds: self.0.rounds.min(MOST_ROUNDS),
            most_tokens: model::share_of_tokens(job, &self.0, BranchName::Scale),
        };
        let mut conversation = Conversation::new(job, &self.0, topic);
        let mut question = question(job, &excerpt.numbered(), &constants);
        let reason = loop {
            match conversation.ask(question, |answer| read(answer, &constants)).await {
                Ok(Some(choices)) => match super::try_sizes(job, &choices).await {
                    Attempt::TooSlow(why) | Attempt::Unlike(why) if !self.0.only => {
                        question = prompt::fill(prompt::SCALE_MISSED, &[("problem", &why.to_string())]);
                    }
                    _ => return,
                },
                Ok(None) => break Reason::new(Code::Model, "the model judges that the real sizes matter"),
                Err(stop) => break stop.into(),
            }
        };
        job.tell(Outcome::unknown(reason));
    }
}

fn question(job: &Job, code: &str, constants: &[Constant]) -> String {
    let constants: Vec<_> =
        constants.iter().map(|one| format!("{}: {}", one.value, one.description)).collect();
    let values = [
        ("function", job.unit().function.as_str()),
        ("property", &model::property_of(job)),
        ("code", code),
        ("assumptions", &prompt::list(&job.unit().assumptions, "Nothing.")),
        ("constants", &prompt::list(&constants, "")),
    ];
    prompt::fill(prompt::SCALE, &values)
}

/// `None` when the model judges that the property depends on the sizes.
fn read(answer: Answer, constants: &[Constant]) -> Result<Option<Vec<Choice>>, String> {
    if !answer.independent {
        return Ok(None);
    }
    let mut choices = Vec::new();
    for (name, small) in answer.sizes {
        let constant = constants
            .iter()
            .find(|constant| constant.value.to_string() == name)
            .ok_or_else(|| format!("`{name}` is not the value of a listed constant"))?;
        if !(1..=constant.value).contains(&small) {
            return Err(format!("the new value of {name} must be from 1 to {name}"));
        }
        if small < constant.value {
            choices.push((constant.clone(), small));
        }
    }
    if choices.is_empty() { Err("its `sizes` makes no constant smaller".into()) } else { Ok(Some(choices)) }
}
