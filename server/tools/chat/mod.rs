//! A client for the OpenAI chat protocol, which DeepSeek, Ollama and llama.cpp speak too.

mod endpoint;
mod error;
mod protocol;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

pub use endpoint::{Endpoint, Key};
pub use error::ChatError;
use protocol::Dialect;
pub use protocol::{Message, Reply, Request, Role, estimated_tokens};
use reqwest::header::{HeaderMap, RETRY_AFTER};

const MOST_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MOST_BODY_BYTES: usize = 8 << 20;
/// How long a fault of the set-up is taken to last. A language server outlives it, and tries again.
const FAULT_MEMORY: Duration = Duration::from_secs(60);

static CLIENTS: LazyLock<Mutex<HashMap<Endpoint, Arc<Client>>>> = LazyLock::new(Mutex::default);
/// Each warning, and whether a front has taken it.
static WARNINGS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

/// Leaves a message about the model's set-up for the user, who hears it once however many units meet it.
pub fn warn_once(message: String) {
    lock(&WARNINGS).entry(message).or_insert(false);
}

/// The messages that the user has not been shown yet.
pub fn take_warnings() -> Vec<String> {
    let mut warnings = lock(&WARNINGS);
    warnings
        .iter_mut()
        .filter_map(|(text, taken)| (!std::mem::replace(taken, true)).then(|| text.clone()))
        .collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

pub struct Client {
    endpoint: Endpoint,
    http: Result<reqwest::Client, ChatError>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    dialect: Dialect,
    has_answered: bool,
    has_warned: bool,
    fault: Option<(Instant, ChatError)>,
}

enum Setback {
    Final(ChatError),
    /// Worth another try, after the wait that the server asked for.
    Passing(ChatError, Option<Duration>),
    /// The server named a field that we can do without.
    WrongDialect,
}

impl Client {
    /// One client serves all units, so what one learns of the server spares the others a request.
    pub fn shared(endpoint: &Endpoint) -> Arc<Self> {
        let new = || {
            let http = http_client(endpoint).map_err(no_connection);
            Arc::new(Self { endpoint: endpoint.clone(), http, state: Mutex::default() })
        };
        lock(&CLIENTS).entry(endpoint.clone()).or_insert_with(new).clone()
    }

    /// The deadline covers the retries and the whole body. Dropping the future closes the connection.
    pub async fn complete(&self, request: &Request<'_>, deadline: Instant) -> Result<Reply, ChatError> {
        if let Some((since, fault)) = &lock(&self.state).fault
            && since.elapsed() < FAULT_MEMORY
        {
            return Err(fault.clone());
        }
        let result = tokio::time::timeout_at(deadline.into(), self.with_retries(request, deadline))
            .await
            .unwrap_or(Err(ChatError::TimedOut));
        self.take_note(&result);
        result
    }

    /// Asks for one word, to see that the address, the key, the model's name and these settings all work.
    pub async fn test(&self, temperature: f64, most_tokens: u64, deadline: Instant) -> Result<(), ChatError> {
        let messages =
            [Message { role: Role::User, content: include_str!("../../../prompts/doctor.md").into() }];
        let request = Request { messages: &messages, temperature, most_tokens, json_only: false };
        self.complete(&request, deadline).await?.dead_end().map_or(Ok(()), Err)
    }

    fn take_note(&self, result: &Result<Reply, ChatError>) {
        let mut state = lock(&self.state);
        match result {
            Ok(_) => *state = State { dialect: state.dialect, has_answered: true, ..State::default() },
            // A budget that runs out is nothing to warn of.
            Err(ChatError::TimedOut) => {}
            Err(error) => {
                if error.is_of_the_set_up() {
                    state.fault = Some((Instant::now(), error.clone()));
                }
                if !std::mem::replace(&mut state.has_warned, true) {
                    warn_once(error.explain(&self.endpoint));
                }
            }
        }
    }

    async fn with_retries(&self, request: &Request<'_>, deadline: Instant) -> Result<Reply, ChatError> {
        let mut retries = 0;
        loop {
            match self.send(request).await {
                Ok(reply) => return Ok(reply),
                Err(Setback::Final(error)) => return Err(error),
                Err(Setback::WrongDialect) => {}
                Err(Setback::Passing(error, asked_for)) => {
                    // The jitter keeps units that failed together from coming back together.
                    let backoff = (FIRST_PAUSE * (1 << retries)).mul_f64(1.0 - fastrand::f64() / 4.0);
                    let pause = asked_for.unwrap_or(backoff);
                    if retries == MOST_RETRIES || pause >= deadline.saturating_duration_since(Instant::now())
                    {
                        return Err(error);
                    }
                    retries += 1;
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    async fn send(&self, request: &Request<'_>) -> Result<Reply, Setback> {
        let http = self.http.clone().map_err(Setback::Final)?;
        let dialect = lock(&self.state).dialect;
        let mut post =
            http.post(self.endpoint.url().clone()).json(&dialect.body(&self.endpoint.model, request));
        if let Some(key) = self.endpoint.key() {
            post = post.bearer_auth(key);
        }
        let mut response = post.send().await.map_err(|error| self.broken(error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MOST_BODY_BYTES {
                return Err(Setback::Final(ChatError::Failing(format!(
                    "its reply is over the limit of {} MB",
                    MOST_BODY_BYTES >> 20
                ))));
            }
        }
        let read =
            if response.status().is_success() { protocol::read_reply } else { protocol::reply_in_error };
        let reply = read(&body, request).ok_or_else(|| self.refusal(&response, &body, dialect))?;
        let refusal = reply.refusal.map(|words| self.one_line(&words));
        Ok(Reply { text: self.endpoint.redact(&reply.text), refusal, ..reply })
    }

    fn broken(&self, error: reqwest::Error) -> Setback {
        if !error.is_connect() {
            return Setback::Passing(ChatError::Failing("the connection was cut".into()), None);
        }
        let error = no_connection(error);
        if lock(&self.state).has_answered { Setback::Passing(error, None) } else { Setback::Final(error) }
    }

    fn refusal(&self, response: &reqwest::Response, body: &[u8], dialect: Dialect) -> Setback {
        let status = response.status().as_u16();
        let complaint = protocol::read_complaint(body).unwrap_or_default();
        let said =
            format!("HTTP {status}: {}", self.one_line(&complaint)).trim_end_matches([':', ' ']).to_owned();
        let mentions = |phrases: &[&str]| phrases.iter().any(|it| complaint.to_lowercase().contains(it));
        let is_out_of_credit = String::from_utf8_lossy(body).contains("insufficient_quota");
        Setback::Final(match status {
            200..300 if complaint.is_empty() => {
                return Setback::Passing(ChatError::Failing("its answer is not a chat reply".into()), None);
            }
            300..=399 => ChatError::Redirected,
            // These bodies echo the key, or a part of it, so they are never quoted.
            401 | 403 => ChatError::KeyRefused(status),
            402 => ChatError::NoCredit,
            429 if is_out_of_credit => ChatError::NoCredit,
            404 | 405 => ChatError::NotFound(said),
            200..300 | 408 | 409 | 429 | 500.. => {
                return Setback::Passing(ChatError::Failing(said), retry_after(response.headers()));
            }
            _ if dialect.after(&complaint) != dialect => {
                let mut state = lock(&self.state);
                state.dialect = state.dialect.after(&complaint);
                return Setback::WrongDialect;
            }
            // DeepSeek answers 400 to an unknown name, and Gemini to a wrong key.
            _ if mentions(&["model not exist", "supported api model names"]) => ChatError::NotFound(said),
            _ if mentions(&["api key"]) => ChatError::KeyRefused(status),
            _ => ChatError::Refused(said),
        })
    }

    /// A server's words, made fit for one line of a terminal.
    fn one_line(&self, said: &str) -> String {
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        let words: String = self.endpoint.redact(said).chars().map(printable).take(240).collect();
        words.trim_end_matches([':', ' ', '.']).to_owned()
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build")]
fn http_client(endpoint: &Endpoint) -> reqwest::Result<reqwest::Client> {
    // This fails only when a provider is installed already.
    _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("disprove/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .redirect(reqwest::redirect::Policy::none());
    if endpoint.is_on_this_machine() {
        // Code that is meant for a local model must not leave through a proxy.
        builder = builder.no_proxy();
        if endpoint.url().scheme() == "http" {
            // So that it works on a system with no root certificates.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

/// Names the deepest cause.
fn no_connection(error: reqwest::Error) -> ChatError {
    let error = error.without_url();
    let mut cause: &(dyn std::error::Error + 'static) = &error;
    loop {
        // The `source` of an I/O error would pass over the error that it wraps.
        let wrapped = cause.downcast_ref().and_then(std::io::Error::get_ref).map(|inner| inner as _);
        match (cause.downcast_ref::<rustls::Error>(), wrapped.or(cause.source())) {
            (Some(tls), _) => return ChatError::Tls(tls.clone()),
            (None, Some(deeper)) => cause = deeper,
            (None, None) => return ChatError::Unreachable(cause.to_string()),
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_both_forms() {
        let wait = |text: &str| retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]));
        assert_eq!(wait("7"), Some(Duration::from_secs(7)));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(wait("Fri, 31 Dec 9999 23:59:59 GMT").unwrap() > Duration::from_secs(1000));
        assert_eq!([wait("-1"), wait("1e99"), wait("soon")], [None; 3]);
    }
}
