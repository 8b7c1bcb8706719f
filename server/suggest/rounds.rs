//! Asks the model until a proposal holds up, and tells it why each one did not.

use serde::de::DeserializeOwned;

use super::{NoSuggestion, Subject, Suggestion};
use crate::branches::model::conversation::Conversation;
use crate::branches::model::prompt;
use crate::race::CheckError;

/// Why a proposal does not hold up.
pub enum Refusal {
    /// The model hears this, and may try again.
    Told(String),
    Fault(CheckError),
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self::Told(problem)
    }
}

impl From<CheckError> for Refusal {
    fn from(error: CheckError) -> Self {
        match error {
            CheckError::DoesNotCompile(_) => Self::Told(error.to_string()),
            fault => Self::Fault(fault),
        }
    }
}

/// `trial` gives `None` for an answer that gives up.
pub async fn until_one_holds<Answer: DeserializeOwned, Trial>(
    Subject { program, function, settings, model, .. }: Subject<'_>,
    name: &'static str,
    mut question: String,
    trial: impl Fn(Answer) -> Trial,
) -> Result<Suggestion, NoSuggestion>
where
    Trial: Future<Output = Result<Option<Suggestion>, Refusal>>,
{
    let mut conversation = Conversation::on_request(program, function, settings, model, name, &question);
    let mut last = String::new();
    loop {
        let none = |why: &dyn std::fmt::Display| NoSuggestion::NoneHeld(format!("{why}{last}"));
        let answer = conversation.ask(question, Ok).await.map_err(|stop| none(&stop))?;
        match trial(answer).await {
            Ok(Some(suggestion)) => return Ok(suggestion),
            Ok(None) => return Err(none(&"the model has none to give")),
            Err(Refusal::Fault(error)) => return Err(error.into()),
            Err(Refusal::Told(problem)) => {
                question = prompt::fill(prompt::SUGGESTION_MISSED, &[("problem", &problem)]);
                last = format!(". The last was refused: {problem}");
            }
        }
    }
}
