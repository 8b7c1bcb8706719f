//! A chat server on loopback that follows a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// What every scripted reply claims to have cost.
pub const TOKENS_PER_REPLY: u64 = 1000;

#[derive(Clone)]
pub enum Step {
    Respond {
        status: u16,
        headers: String,
        body: String,
    },
    /// Sends blank lines, as DeepSeek does under load, until the client goes away.
    Hang,
    /// Closes the connection in the middle of the body.
    Cut,
}

pub fn say(content: impl Into<Value>) -> Step {
    let choice =
        json!({ "message": { "role": "assistant", "content": content.into() }, "finish_reason": "stop" });
    raw(200, &json!({ "choices": [choice], "usage": { "total_tokens": TOKENS_PER_REPLY } }).to_string())
}

/// Some analysis, then the JSON object in a fence, as real models answer.
pub fn answer(object: Value) -> Step {
    say(format!("Step 1: I look at {{the code}}.\n```json\n{object:#}\n```"))
}

pub fn raw(status: u16, body: &str) -> Step {
    Step::Respond { status, headers: String::new(), body: body.into() }
}

pub fn error(status: u16, message: &str) -> Step {
    raw(status, &json!({ "error": { "message": message } }).to_string())
}

impl Step {
    pub fn with_header(mut self, header: &str) -> Self {
        if let Self::Respond { headers, .. } = &mut self {
            *headers += &format!("{header}\r\n");
        }
        self
    }
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

impl Request {
    pub fn last_message(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// The last step repeats for ever.
    pub fn following(script: &[Step]) -> Self {
        Self::serving(script, "http", |stream| stream)
    }

    /// Also gives, as PEM, the authority that signed its certificate for `host`.
    #[expect(deprecated, reason = "the client uses ring too")]
    pub fn over_https(script: &[Step], host: &str) -> (Self, String) {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "An authority for one test");
        let new_key = || rcgen::KeyPair::generate().unwrap();
        let (authority, key) =
            (rcgen::CertifiedIssuer::self_signed(authority, new_key()).unwrap(), new_key());
        let certificate =
            rcgen::CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority).unwrap();
        let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let config = Arc::new(config.unwrap());
        let secure = move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        (Self::serving(script, "https", secure), authority.pem())
    }

    fn serving<Stream: Read + Write + Send + 'static>(
        script: &[Step],
        scheme: &str,
        wrap: impl Fn(TcpStream) -> Stream + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("{scheme}://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (script, requests) = (script.to_vec(), server.requests.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let Some(request) = read_request(&mut stream) else { continue };
                let mut requests = requests.lock().unwrap();
                let step = script[requests.len().min(script.len() - 1)].clone();
                requests.push(request);
                std::thread::spawn(move || perform(step, stream));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: impl Read) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&count| count > 0)?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let mut body = vec![0; length.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Request { head, body: serde_json::from_slice(&body).ok()? })
}

fn perform(step: Step, mut stream: impl Write) -> std::io::Result<()> {
    match step {
        Step::Respond { status, headers, body } => {
            let length = body.len();
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            )
        }
        Step::Cut => write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{{\"choices\": ["),
        Step::Hang => {
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
            loop {
                writeln!(stream)?;
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        }
    }
}
