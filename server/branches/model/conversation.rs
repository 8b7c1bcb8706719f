//! One conversation about one unit, within its limits on rounds, tokens and time.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::excerpt::file_name;
use super::memo::Memo;
use super::prompt;
use crate::branches::{Job, ModelUsage, Outcome};
use crate::harness::program::Program;
use crate::project::model_settings::ModelSettings;
use crate::project::settings::Settings;
use crate::reason::{Code, Reason};
use crate::tools::chat::{self, ChatError, Client, Message, Reply, Request, Role};

/// A reply with less room than this could not hold an answer.
const FEWEST_REPLY_TOKENS: u64 = 64;
/// A model that ignores the format so often in a row is refusing in prose, or cannot keep to it.
const MOST_UNREADABLE_REPLIES: u32 = 3;
const MOST_ROUNDS_ON_REQUEST: u32 = 4;
/// A request ends this long before the race does, so that its cost and its failure can be told.
const TIME_TO_TELL: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Topic {
    /// One word, for the transcript's name.
    pub name: &'static str,
    /// All that the questions depend on. Conversations with the same subject share their replies.
    pub subject: String,
    pub most_rounds: u32,
    pub most_tokens: u64,
}

/// Why a conversation cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the model had no answer that held up by round {0}")]
    Rounds(u32),
    #[error("another request to the model would pass the limit on tokens; raise the setting `model.tokens`")]
    Tokens,
    #[error("{MOST_UNREADABLE_REPLIES} replies of the model in a row held no answer. As for the last, {0}")]
    Unreadable(String),
    #[error(transparent)]
    Chat(#[from] ChatError),
}

impl From<Stop> for Reason {
    fn from(stop: Stop) -> Self {
        Self::new(Code::Model, stop)
    }
}

/// What a conversation is about, and who hears of its cost.
struct Occasion<'a> {
    path: &'a Path,
    function: &'a str,
    uses_cache: bool,
    /// Of a request that starts now.
    deadline: Box<dyn Fn() -> Instant + Send + Sync + 'a>,
    on_spending: Box<dyn Fn(ModelUsage) + Send + Sync + 'a>,
}

pub struct Conversation<'a> {
    occasion: Occasion<'a>,
    model: &'a ModelSettings,
    topic: Topic,
    memo: Memo,
    messages: Vec<Message>,
    rounds: u32,
    tokens: u64,
}

impl<'a> Conversation<'a> {
    pub fn new(job: &'a Job, model: &'a ModelSettings, topic: Topic) -> Self {
        let occasion = Occasion {
            path: &job.program.target.path,
            function: &job.unit().function,
            uses_cache: job.settings.use_cache,
            deadline: Box::new(|| job.deadline),
            on_spending: Box::new(|usage| job.tell(Outcome::Spent(usage))),
        };
        Self::on(occasion, model, topic)
    }

    /// Outside a race, for an edit that the user has asked for. A trial comes between two replies, so each
    /// has the model's whole timeout.
    pub fn on_request(
        program: &'a Program,
        function: &'a str,
        settings: &Settings,
        model: &'a ModelSettings,
        name: &'static str,
        question: &str,
    ) -> Self {
        let occasion = Occasion {
            path: &program.target.path,
            function,
            uses_cache: settings.use_cache,
            deadline: Box::new(|| Instant::now() + model.timeout),
            on_spending: Box::new(|_| {}),
        };
        let most_rounds = model.rounds.min(MOST_ROUNDS_ON_REQUEST);
        Self::on(
            occasion,
            model,
            Topic { name, subject: question.into(), most_rounds, most_tokens: model.tokens },
        )
    }

    fn on(occasion: Occasion<'a>, model: &'a ModelSettings, topic: Topic) -> Self {
        let memo = if occasion.uses_cache { Memo::open(model, &topic.subject) } else { Memo::default() };
        let messages = vec![Message { role: Role::System, content: prompt::SYSTEM.trim_end().into() }];
        Self { occasion, model, topic, memo, messages, rounds: 0, tokens: 0 }
    }

    /// Asks until a reply ends in a JSON object that `accept` takes. Its refusals go back to the model.
    pub async fn ask<Answer: DeserializeOwned, Accepted>(
        &mut self,
        mut question: String,
        accept: impl Fn(Answer) -> Result<Accepted, String>,
    ) -> Result<Accepted, Stop> {
        let mut unreadable = 0;
        loop {
            let reply = self.exchange(question).await?;
            if let Some(dead_end) = reply.dead_end() {
                chat::warn_once(dead_end.explain(&self.model.endpoint));
                return Err(dead_end.into());
            }
            let answer = last_object(&reply.text);
            unreadable = if answer.is_ok() { 0 } else { unreadable + 1 };
            let problem = match answer.map(&accept) {
                Ok(Ok(accepted)) => return Ok(accepted),
                Err(_) if reply.is_cut_short => "it was cut off before its JSON object ended".to_owned(),
                Ok(Err(problem)) | Err(problem) => problem,
            };
            if unreadable == MOST_UNREADABLE_REPLIES {
                chat::warn_once(format!(
                    "{} gave {unreadable} replies in a row with no answer in them, and was not asked further. \
                     Keep transcripts to see why, or use another model",
                    self.model.endpoint.model
                ));
                return Err(Stop::Unreadable(problem));
            }
            question = prompt::fill(prompt::UNREADABLE, &[("problem", &problem)]);
        }
    }

    async fn exchange(&mut self, question: String) -> Result<Reply, Stop> {
        if self.rounds >= self.topic.most_rounds {
            return Err(Stop::Rounds(self.rounds));
        }
        self.messages.push(Message { role: Role::User, content: self.without_folders(question) });
        let reply = match self.memo.reply(self.rounds) {
            Some(reply) => {
                (self.occasion.on_spending)(ModelUsage { rounds: 1, ..ModelUsage::default() });
                reply.clone()
            }
            None => self.request().await?,
        };
        self.rounds += 1;
        // Remembered replies count too, or each save would take the conversation past its limit.
        self.tokens = self.tokens.saturating_add(reply.tokens);
        // Some servers refuse an empty message.
        let content = if reply.text.is_empty() { "(nothing)".into() } else { reply.text.clone() };
        self.messages.push(Message { role: Role::Assistant, content });
        self.keep_transcript();
        Ok(reply)
    }

    async fn request(&mut self) -> Result<Reply, Stop> {
        let committed = self.tokens.saturating_add(chat::estimated_tokens(&self.messages));
        let room = self.topic.most_tokens.saturating_sub(committed);
        if room < FEWEST_REPLY_TOKENS {
            return Err(Stop::Tokens);
        }
        let request = Request {
            messages: &self.messages,
            temperature: self.model.temperature,
            most_tokens: room.min(self.model.reply_tokens),
            // One long analysis comes first, and later replies are short.
            json_only: self.rounds > 0,
        };
        // The race may end during the request, and the code has been sent all the same.
        self.keep_transcript();
        (self.occasion.on_spending)(ModelUsage { rounds: 1, ..ModelUsage::default() });
        let started = Instant::now();
        let client = Client::shared(&self.model.endpoint);
        let result = client.complete(&request, (self.occasion.deadline)() - TIME_TO_TELL).await;
        let tokens = result.as_ref().map_or(0, |reply| reply.tokens);
        (self.occasion.on_spending)(ModelUsage {
            rounds: 0,
            tokens,
            seconds: started.elapsed().as_secs_f64(),
        });
        Ok(result.inspect(|reply| self.memo.add(reply))?)
    }

    /// `__FILE__` and the accounts of runs hold absolute paths, which are no business of the model's.
    fn without_folders(&self, text: String) -> String {
        match self.occasion.path.parent().filter(|folder| folder.parent().is_some()) {
            Some(folder) => text.replace(&format!("{}/", folder.display()), ""),
            None => text,
        }
    }

    fn keep_transcript(&self) {
        let Some(folder) = &self.model.transcripts else { return };
        if let Err(error) = self.write_transcript(folder) {
            chat::warn_once(format!(
                "cannot keep transcripts in {}: {error}. Choose another folder",
                folder.display()
            ));
        }
    }

    fn write_transcript(&self, folder: &Path) -> std::io::Result<()> {
        let Occasion { path, function, .. } = self.occasion;
        let mut text = format!("{function} in {}, with {}\n", path.display(), self.model.endpoint);
        for message in &self.messages {
            _ = write!(text, "\n======== {:?} ========\n\n{}\n", message.role, message.content);
        }
        // Files in different folders can have one name.
        let tag = blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex();
        let name = format!("{}-{}.{function}.{}.txt", file_name(path), &tag[..6], self.topic.name);
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join(name), self.model.endpoint.redact(&text))
    }
}

/// The last JSON object in a text that has the wanted shape, whatever prose or fences surround it.
fn last_object<Answer: DeserializeOwned>(text: &str) -> Result<Answer, String> {
    let mut problem = "it holds no JSON object".to_owned();
    let starts = text.rmatch_indices('{').map(|(start, _)| start);
    for start in starts.filter(|start| text[start + 1..].trim_start().starts_with('"')).take(32) {
        match serde_json::Deserializer::from_str(&text[start..]).into_iter().next() {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(error)) => problem = format!("its JSON object is not as asked ({error})"),
            None => {}
        }
    }
    Err(problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Sized {
        size: u32,
    }

    #[test]
    fn the_last_object_of_the_right_shape_is_the_answer() {
        let text =
            "if (x) { y; } {\"size\": 1}\n```json\n{ \"size\": 2, \"why\": {\"a\": \"}\"} }\n``` {done}";
        assert_eq!(last_object(text), Ok(Sized { size: 2 }));
    }

    #[test]
    fn a_reply_without_one_is_told_why() {
        assert_eq!(last_object::<Sized>("It is { safe }."), Err("it holds no JSON object".into()));
        assert!(last_object::<Sized>("{\"length\": 1}").unwrap_err().contains("missing field `size`"));
        assert!(last_object::<Sized>("{\"size\": 1").unwrap_err().contains("EOF"));
    }

    #[test]
    fn a_damaged_reply_is_read_or_refused_briefly() {
        let sample = "So: if (x) { y; }\n```json\n{ \"size\": 2, \"why\": {\"a\": [\"}\", 1.5]} }\n```";
        crate::fuzz::text(&[sample], &["{", "}", "{\"", "\"size\":", "[", "\\u"], |text| {
            match last_object::<Sized>(text) {
                Ok(answer) => assert!(text.contains(&answer.size.to_string())),
                Err(problem) => assert!(problem.starts_with("it")),
            }
        });
    }
}
