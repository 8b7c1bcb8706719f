//! The flags that choose a model.

use std::path::PathBuf;

use crate::project::absolute;
use crate::project::model_settings::ModelOptions;
use crate::project::overrides::Seconds;

// There is no flag for the key, since every user of a machine can read a command line.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model (its key comes from DISPROVE_API_KEY)")]
pub struct ModelFlags {
    /// The language model that proposes inputs, sizes and invariants [default: DISPROVE_MODEL, else none]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Its address, such as http://localhost:11434/v1 [default: DISPROVE_BASE_URL]
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
    /// Ask no model, whatever is set elsewhere
    #[arg(long, conflicts_with_all = ["model", "model_url", "model_only"])]
    no_model: bool,
    /// Make the model the only proposer in the branches scale and search
    #[arg(long)]
    model_only: bool,
    /// From 0 to 2 [default: 0.8]
    #[arg(long, value_name = "NUMBER")]
    model_temperature: Option<f64>,
    /// The most replies in one conversation [default: 15]
    #[arg(long, value_name = "N")]
    model_rounds: Option<u32>,
    /// The most tokens for each function [default: 150000]
    #[arg(long, value_name = "N")]
    model_tokens: Option<u64>,
    /// Keep each conversation in this folder
    #[arg(long, value_name = "FOLDER")]
    model_transcripts: Option<PathBuf>,
}

impl ModelFlags {
    /// `timeout` is `--timeout`, which covers the model too.
    pub fn options(&self, timeout: Option<Seconds>) -> ModelOptions {
        ModelOptions {
            enabled: if self.no_model { Some(false) } else { self.model.is_some().then_some(true) },
            base_url: self.model_url.clone(),
            name: self.model.clone(),
            only: self.model_only.then_some(true),
            temperature: self.model_temperature,
            rounds: self.model_rounds,
            tokens: self.model_tokens,
            timeout,
            transcripts: self.model_transcripts.as_deref().map(absolute),
            ..ModelOptions::default()
        }
    }
}
