//! Why a model gave no answer.

use rustls::CertificateError;

use super::Endpoint;

/// Its text is short enough for a unit's reason. [`ChatError::explain`] gives the whole message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ChatError {
    #[error("the model's server could not be reached")]
    Unreachable(String),
    #[error("no secure connection to the model's server could be made")]
    Tls(rustls::Error),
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
    #[error("the model spent its whole reply on reasoning")]
    OnlyReasoning,
    #[error("the model declined to answer: {0}")]
    Declined(String),
}

impl ChatError {
    /// Whether every other request would meet it too.
    pub fn is_of_the_set_up(&self) -> bool {
        use ChatError::*;
        matches!(self, Unreachable(_) | Tls(_) | KeyRefused(_) | NoCredit | NotFound(_) | Redirected)
    }

    pub fn explain(&self, endpoint: &Endpoint) -> String {
        let (address, model) = (endpoint.address(), &endpoint.model);
        match self {
            Self::Unreachable(cause) => format!(
                "cannot reach {address}: {cause}. Start the server, or correct the address (DISPROVE_BASE_URL)"
            ),
            Self::Tls(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => format!(
                "the certificate of {address} is from an authority that this machine does not know. If you trust \
                 it, add it to the system's certificates, or name its PEM file in SSL_CERT_FILE"
            ),
            Self::Tls(cause @ rustls::Error::InvalidCertificate(_)) => format!(
                "{address} cannot be trusted ({cause}). Check the address (DISPROVE_BASE_URL) and this machine's clock"
            ),
            Self::Tls(cause) => format!(
                "no secure connection to {address} could be made: {cause}. Check that it speaks https://, and \
                 that this system has root certificates"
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
            Self::OnlyReasoning => format!(
                "{model} spent a whole reply on reasoning, and gave no answer. Raise reply-tokens and tokens under \
                 [model], or use a model that reasons less"
            ),
            Self::Declined(_) => {
                format!("{model} or its content filter declined to answer. Use another model")
            }
        }
    }
}
