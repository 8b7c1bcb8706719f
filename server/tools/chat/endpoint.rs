//! Where a model is, and the key that opens it.

use std::fmt;
use std::net::IpAddr;

use reqwest::Url;

/// An API key. It has no `Display` and no `Serialize`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key(String);

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self(text.trim().to_owned())
    }
}

impl<'de> serde::Deserialize<'de> for Key {
    fn deserialize<D: serde::Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        // The usual error would quote the value.
        String::deserialize(value).map(Self::from).map_err(|_| serde::de::Error::custom("expected a string"))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Key(hidden)")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Endpoint {
    url: Url,
    pub model: String,
    key: Option<Key>,
}

impl Endpoint {
    /// The errors never quote the address, which may hold a password.
    pub fn new(base_url: &str, model: String, key: Option<Key>) -> Result<Self, &'static str> {
        let mut url = Url::parse(base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("the model's address is not an http:// or https:// URL. Write it like http://localhost:11434/v1")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the model's address holds a user name or password. Put the key in DISPROVE_API_KEY");
        }
        let key = key.filter(|key| !key.0.is_empty());
        if key.as_ref().is_some_and(|key| !key.0.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err("the model's key holds a space or a character that is not ASCII. Copy it again");
        }
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        Ok(Self { url, model, key })
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn key(&self) -> Option<&str> {
        self.key.as_ref().map(|key| key.0.as_str())
    }

    /// For messages. It leaves out the query, where some gateways take a key.
    pub fn address(&self) -> String {
        let base = self.url.path().trim_end_matches("/chat/completions");
        format!("{}{base}", self.url.origin().ascii_serialization())
    }

    pub fn is_on_this_machine(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// The text without the key. A placeholder such as `none`, which local servers take, is left
    /// alone: it guards nothing, and taking it out would garble replies.
    pub fn redact(&self, text: &str) -> String {
        match self.key() {
            Some(key) if key.len() >= 8 => text.replace(key, "[key]"),
            _ => text.to_owned(),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at {}", self.model, self.address())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> Result<Endpoint, &'static str> {
        Endpoint::new(address, "m".into(), Some("sk-secret-secret\n".to_owned().into()))
    }

    #[test]
    fn an_address_may_be_written_in_the_usual_ways() {
        for address in ["http://h/v1", "http://h/v1/", " http://h/v1/chat/completions"] {
            assert_eq!(at(address).unwrap().url().as_str(), "http://h/v1/chat/completions");
        }
        assert_eq!(at("https://h?v=1").unwrap().url().as_str(), "https://h/chat/completions?v=1");
    }

    #[test]
    fn an_address_that_cannot_work_is_refused() {
        for address in ["", "localhost:11434", "ftp://h", "http://me:password@h/v1"] {
            assert!(at(address).is_err(), "{address}");
        }
    }

    #[test]
    fn debug_output_holds_no_secret() {
        let endpoint = at("https://h/v1?key=secret").unwrap();
        assert_eq!(format!("{endpoint:?} {:?}", endpoint.key), "m at https://h/v1 Some(Key(hidden))");
        assert_eq!(endpoint.redact("bad sk-secret-secret!"), "bad [key]!");
    }
}
