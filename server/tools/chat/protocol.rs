//! The bodies of the OpenAI chat protocol, and the ways in which servers differ on them.

use serde_json::{Value, json};

use super::ChatError;

const FILTERED: &str = "a content filter stopped it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Debug)]
pub struct Request<'a> {
    pub messages: &'a [Message],
    pub temperature: f64,
    pub most_tokens: u64,
    /// Asks for one JSON object and nothing else. The messages must say "JSON" too.
    pub json_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reply {
    /// Without the model's private reasoning. It may be empty.
    pub text: String,
    /// It ran into the limit on tokens.
    pub is_cut_short: bool,
    /// Of the request and the reply together.
    pub tokens: u64,
    /// The model, or a filter before it, declined with these words.
    pub refusal: Option<String>,
}

impl Reply {
    /// Why it holds no answer, if asking again would end in the same way.
    pub fn dead_end(&self) -> Option<ChatError> {
        let is_all_reasoning = self.is_cut_short && self.text.is_empty();
        self.refusal.clone().map(ChatError::Declined).or(is_all_reasoning.then_some(ChatError::OnlyReasoning))
    }
}

/// For use before a server has counted. C takes about a token for every three bytes.
pub fn estimated_tokens(messages: &[Message]) -> u64 {
    messages.iter().map(|message| message.content.len() as u64 / 3).sum()
}

/// What a server has refused so far. Its own errors teach us, so no list of providers can go stale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Dialect {
    /// OpenAI's newer models need this name for the limit. Ollama would ignore it.
    max_completion_tokens: bool,
    no_temperature: bool,
    no_response_format: bool,
}

impl Dialect {
    pub fn body(self, model: &str, request: &Request) -> Value {
        let mut body = json!({ "model": model, "messages": request.messages });
        let limit = if self.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        body[limit] = request.most_tokens.into();
        if !self.no_temperature {
            body["temperature"] = request.temperature.into();
        }
        if request.json_only && !self.no_response_format {
            body["response_format"] = json!({ "type": "json_object" });
        }
        body
    }

    /// The dialect that avoids what a server complained of.
    pub fn after(self, complaint: &str) -> Self {
        Self {
            max_completion_tokens: self.max_completion_tokens || complaint.contains("max_completion_tokens"),
            no_temperature: self.no_temperature || complaint.contains("temperature"),
            no_response_format: self.no_response_format || complaint.contains("response_format"),
        }
    }
}

pub(super) fn read_reply(body: &[u8], request: &Request) -> Option<Reply> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let choice = &body["choices"][0];
    let (message, ending) = (&choice["message"], choice["finish_reason"].as_str().unwrap_or_default());
    let refusal = match parts(message, "refusal", "refusal") {
        words if !words.is_empty() => Some(words),
        // Gemini adds the filter's name, and sends no message.
        _ if ending.starts_with("content_filter") => Some(FILTERED.into()),
        _ => (ending == "refusal").then(|| "it gave no reason".into()),
    };
    if !message.is_object() && refusal.is_none() && ending != "length" {
        return None;
    }
    let content = parts(message, "content", "text");
    let estimate = || estimated_tokens(request.messages) + content.len() as u64 / 3;
    Some(Reply {
        text: without_reasoning(&content).trim().to_owned(),
        is_cut_short: ending == "length",
        tokens: body["usage"]["total_tokens"].as_u64().filter(|&count| count > 0).unwrap_or_else(estimate),
        refusal,
    })
}

/// A message's text of one kind: in a field of its own, or in the typed parts of its content.
fn parts(message: &Value, field: &str, kind: &str) -> String {
    let parts = message["content"].as_array().into_iter().flatten().filter(|part| part["type"] == kind);
    parts.map(|part| &part[kind]).chain([&message[field]]).filter_map(Value::as_str).collect()
}

/// OpenAI and Azure answer 400 where others send a reply that is empty or filtered.
pub(super) fn reply_in_error(body: &[u8], request: &Request) -> Option<Reply> {
    let error = &serde_json::from_slice::<Value>(body).ok()?["error"];
    let is_cut_short = error["message"].as_str()?.contains("output limit was reached");
    let is_filtered = matches!(error["code"].as_str(), Some("content_filter" | "invalid_prompt"));
    (is_cut_short || is_filtered).then(|| Reply {
        text: String::new(),
        is_cut_short,
        tokens: estimated_tokens(request.messages) + if is_cut_short { request.most_tokens } else { 0 },
        refusal: is_filtered.then(|| FILTERED.into()),
    })
}

fn without_reasoning(content: &str) -> &str {
    match content.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if content.trim_start().starts_with("<think>") => "",
        None => content,
    }
}

/// The server's own words for an error, if it gave any as JSON.
pub(super) fn read_complaint(body: &[u8]) -> Option<String> {
    fn words(value: &Value) -> Option<&str> {
        match value {
            Value::Array(items) => items.iter().find_map(words),
            Value::Object(fields) => ["error", "errors", "message", "msg", "detail"]
                .iter()
                .find_map(|name| words(fields.get(*name)?)),
            other => other.as_str(),
        }
    }
    words(&serde_json::from_slice(body).ok()?).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: Request = Request { messages: &[], temperature: 0.8, most_tokens: 50, json_only: true };

    fn text_of(message: Value) -> String {
        let body = format!("\n\n{}", json!({ "choices": [{ "message": message }] }));
        read_reply(body.as_bytes(), &REQUEST).unwrap().text
    }

    #[test]
    fn reasoning_is_never_taken_for_the_answer() {
        assert_eq!(text_of(json!({ "content": "<think>{1}</think> yes" })), "yes");
        assert_eq!(text_of(json!({ "content": "<think>{1}" })), "");
        assert_eq!(text_of(json!({ "content": null, "reasoning_content": "{1}" })), "");
    }

    #[test]
    fn content_in_parts_is_joined_without_its_reasoning() {
        let text = |text| json!({ "type": "text", "text": text });
        let content = json!([{ "type": "thinking", "thinking": [text("{1}")] }, text("ye"), text("s")]);
        assert_eq!(text_of(json!({ "content": content })), "yes");
    }

    #[test]
    fn a_complaint_is_found_in_objects_and_arrays() {
        for body in [
            json!({ "error": "no" }),
            json!([{ "error": { "code": 400, "message": "no" } }]),
            json!({ "errors": [{ "message": "no" }] }),
            json!({ "detail": [{ "loc": ["body"], "msg": "no" }] }),
        ] {
            assert_eq!(read_complaint(body.to_string().as_bytes()).as_deref(), Some("no"), "{body}");
        }
    }

    #[test]
    fn other_bodies_are_not_replies() {
        for body in ["", "<html>", "{}", r#"{"choices": []}"#, r#"{"choices": [{"mess"#] {
            assert_eq!(read_reply(body.as_bytes(), &REQUEST), None);
        }
    }

    #[test]
    fn refused_fields_are_renamed_or_left_out() {
        let dialect = Dialect::default()
            .after("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
            .after("'temperature' does not support 0.8")
            .after("response_format is unavailable");
        let expected = json!({ "model": "m", "messages": [], "max_completion_tokens": 50 });
        assert_eq!(dialect.body("m", &REQUEST), expected);
    }

    #[test]
    fn a_damaged_body_never_passes_reasoning_on() {
        let samples = [
            r#"{"choices":[{"message":{"role":"assistant","content":"<think>a</think> {}"},"finish_reason":"stop"}],"usage":{"total_tokens":41}}"#,
            r#"{"error":{"message":"no such model","type":"invalid_request_error","param":null}}"#,
        ];
        crate::fuzz::bytes(&samples, &["<think>", "</think>", "null", "[", "]", "{", "}", ","], |body| {
            assert!(read_reply(body, &REQUEST).is_none_or(|reply| !reply.text.contains("</think>")));
            assert!(read_complaint(body).is_none_or(|complaint| complaint.len() < body.len()));
        });
    }
}
