//! Which model to ask, and how much. Only the user sets these, never a project.

use std::path::PathBuf;
use std::time::Duration;

use super::overrides::Seconds;
use crate::tools::chat::{Endpoint, Key};

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSettings {
    pub endpoint: Endpoint,
    /// Turns off the built-in proposers of `scale` and `search`.
    pub only: bool,
    pub temperature: f64,
    /// The most replies in one conversation.
    pub rounds: u32,
    /// The most that one unit may cost, over all its requests and replies.
    pub tokens: u64,
    pub reply_tokens: u64,
    /// Wall clock for each unit, from its start.
    pub timeout: Duration,
    /// A folder that keeps each conversation for reading.
    pub transcripts: Option<PathBuf>,
}

/// What one source says: the user's file, the environment, the editor or the flags.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ModelOptions {
    pub enabled: Option<bool>,
    pub base_url: Option<String>,
    pub name: Option<String>,
    pub api_key: Option<Key>,
    pub only: Option<bool>,
    pub temperature: Option<f64>,
    pub rounds: Option<u32>,
    pub tokens: Option<u64>,
    pub reply_tokens: Option<u64>,
    pub timeout: Option<Seconds>,
    pub transcripts: Option<PathBuf>,
}

impl ModelOptions {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        Self {
            base_url: variable("DISPROVE_BASE_URL"),
            name: variable("DISPROVE_MODEL"),
            api_key: variable("DISPROVE_API_KEY").map(Key::from),
            ..Self::default()
        }
    }

    /// These options, with `weaker` filling their gaps.
    pub fn over(self, weaker: Self) -> Self {
        let origin = |address: &str| reqwest::Url::parse(address.trim()).ok().map(|url| url.origin());
        // A key that was given together with an address is for that server alone.
        let is_elsewhere = match (&self.base_url, &weaker.base_url) {
            (Some(ours), Some(theirs)) => origin(ours) != origin(theirs),
            _ => false,
        };
        Self {
            enabled: self.enabled.or(weaker.enabled),
            base_url: self.base_url.or(weaker.base_url),
            name: self.name.or(weaker.name),
            api_key: self.api_key.or(weaker.api_key.filter(|_| !is_elsewhere)),
            only: self.only.or(weaker.only),
            temperature: self.temperature.or(weaker.temperature),
            rounds: self.rounds.or(weaker.rounds),
            tokens: self.tokens.or(weaker.tokens),
            reply_tokens: self.reply_tokens.or(weaker.reply_tokens),
            timeout: self.timeout.or(weaker.timeout),
            transcripts: self.transcripts.or(weaker.transcripts),
        }
    }

    /// `None` when no model is named. There is no default address.
    pub fn resolve(self) -> Result<Option<ModelSettings>, String> {
        if self.enabled == Some(false) {
            return Ok(None);
        }
        let only = self.only.unwrap_or(false);
        let (base_url, name) = match (self.base_url, self.name) {
            (Some(base_url), Some(name)) => (base_url, name),
            (None, Some(name)) => {
                return Err(format!(
                    "the model {name} has no address. Give one in the setting `model.base-url`, or in DISPROVE_BASE_URL"
                ));
            }
            (_, None) if only => {
                return Err("the model is to be the only proposer, but none is named. \
                            Name one in the setting `model.name`, or in DISPROVE_MODEL"
                    .into());
            }
            (_, None) => return Ok(None),
        };
        let temperature = self.temperature.unwrap_or(0.8);
        if !(0.0..=2.0).contains(&temperature) {
            return Err(format!("the model's temperature is {temperature}. Choose one from 0 to 2"));
        }
        Ok(Some(ModelSettings {
            endpoint: Endpoint::new(&base_url, name, self.api_key)?,
            only,
            temperature,
            rounds: positive("rounds", self.rounds.unwrap_or(15))?,
            tokens: positive("tokens", self.tokens.unwrap_or(150_000))?,
            reply_tokens: positive("reply-tokens", self.reply_tokens.unwrap_or(8192))?,
            timeout: self.timeout.map_or(Duration::from_secs(120), |seconds| seconds.0),
            transcripts: self.transcripts,
        }))
    }
}

fn positive<T: Copy + Into<u64>>(name: &str, value: T) -> Result<T, String> {
    if value.into() == 0 { Err(format!("the model's {name} is 0. Give 1 or more")) } else { Ok(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(text: &str) -> ModelOptions {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn there_is_no_default_model_and_no_default_address() {
        assert_eq!(options("api-key = 'k'").resolve(), Ok(None));
        assert!(options("name = 'gpt-4o'").resolve().unwrap_err().contains("DISPROVE_BASE_URL"));
        assert!(options("only = true").resolve().unwrap_err().contains("DISPROVE_MODEL"));
    }

    #[test]
    fn a_key_stays_with_the_server_that_it_was_given_for() {
        let key = |stronger: &str, weaker: &str| options(stronger).over(options(weaker)).api_key.is_some();
        let saved = "base-url = 'https://a/v1'\napi-key = 'k'";
        assert!(!key("base-url = 'https://b/v1'", saved));
        assert!(key("base-url = 'https://a/v2'", saved));
        assert!(key("name = 'other'", saved));
        assert!(key("base-url = 'https://b/v1'", "api-key = 'k'"));
    }

    #[test]
    fn numbers_out_of_range_are_named() {
        for (name, value) in [("temperature", "nan"), ("rounds", "0"), ("tokens", "0")] {
            let text = format!("base-url = 'http://h'\nname = 'm'\n{name} = {value}");
            assert!(options(&text).resolve().unwrap_err().contains(name));
        }
    }
}
