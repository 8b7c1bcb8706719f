//! Why a model gave no reply.

use super::Endpoint;

/// Its text is short enough for a unit's reason. [`ChatError::explain`] gives the whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChatError {
    #[error("the model's server could not be reached")]
    Unreachable(String),
    #[error("the model's server refused the key")]
    KeyRefused(u16),
    #[error("the model's account is out of credit")]
    NoCredit,
    #[error("the model was not found")]
    NotFound(String),
    #[error("the model's server redirects")]
    Redirected,
    /// Of this request alone, such as one too long for the model's context.
    #[error("the model's server refused the request: {0}")]
    Refused(String),
    /// Still so after the retries.
    #[error("the model's server failed: {0}")]
    Failing(String),
    #[error("the model did not answer in time")]
    TimedOut,
}

impl ChatError {
    /// Whether every other request would meet it too.
    pub fn is_of_the_set_up(&self) -> bool {
        !matches!(self, Self::Refused(_) | Self::Failing(_) | Self::TimedOut)
    }

    pub fn explain(&self, endpoint: &Endpoint) -> String {
        let (address, model) = (endpoint.address(), &endpoint.model);
        match self {
            Self::Unreachable(cause) => format!(
                "cannot reach {address}: {cause}. Start the server, or correct the address (DISPROVE_BASE_URL)"
            ),
            Self::KeyRefused(status) if endpoint.key().is_none() => {
                format!("{address} wants a key (HTTP {status}). Set DISPROVE_API_KEY")
            }
            Self::KeyRefused(status) => format!(
                "{address} refused the key (HTTP {status}). Check DISPROVE_API_KEY, and that it may use {model}"
            ),
            Self::NoCredit => {
                format!("the account at {address} is out of credit. Add some, or use another model")
            }
            Self::NotFound(said) => format!(
                "{address} has no model named {model} ({said}). Check the name (DISPROVE_MODEL) and the \
                 address (DISPROVE_BASE_URL), which often ends in /v1"
            ),
            Self::Redirected => format!(
                "{address} redirects, and your code and key go only where you said. \
                 Set DISPROVE_BASE_URL to the final address"
            ),
            Self::Refused(said) => {
                format!("{address} refused a request for {model}: {said}. Check the model's settings")
            }
            Self::Failing(said) => {
                format!(
                    "{address} keeps failing: {said}. Check the address (DISPROVE_BASE_URL), or try later"
                )
            }
            Self::TimedOut => {
                format!("{endpoint} did not answer in time. Check that its server is not stuck")
            }
        }
    }
}
