//! An editor for tests: it speaks the protocol to the built server, and keeps what it was last told.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::machine::{PATIENCE, eventually};
use crate::support::Project;

pub struct Editor<'a> {
    pub project: &'a Project,
    pub server: Child,
    incoming: Receiver<Value>,
    last_id: u64,
    /// By file name: the text of each version, from 0.
    pub versions: BTreeMap<String, Vec<String>>,
    /// Every notification so far, unless a test has taken them.
    pub heard: Vec<Value>,
    /// The latest parameters, by method and URI.
    latest: BTreeMap<(String, String), Value>,
}

impl<'a> Editor<'a> {
    pub fn start(project: &'a Project) -> Self {
        Self::start_with(project, project.command(), json!({}))
    }

    pub fn start_with(project: &'a Project, command: Command, settings: Value) -> Self {
        Self::start_as(project, command, settings, None)
    }

    /// `process` is the one that the server is told is the editor.
    pub fn start_as(
        project: &'a Project,
        mut command: Command,
        mut settings: Value,
        process: Option<u32>,
    ) -> Self {
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, incoming) = channel();
        std::thread::spawn(move || std::iter::from_fn(|| read(&mut output)).try_for_each(|m| sender.send(m)));
        let (versions, heard, latest) = Default::default();
        let mut editor = Self { project, server, incoming, last_id: 0, versions, heard, latest };
        let capabilities = json!({
            "experimental": {"disprove": true},
            "textDocument": {"codeAction": {"disabledSupport": true}},
            "window": {"workDoneProgress": true},
            "workspace": {"workspaceEdit": {"documentChanges": true, "resourceOperations": ["create"]}},
        });
        // A verdict ends a race early, so a long budget costs nothing and spares a busy machine.
        settings.as_object_mut().unwrap().entry("timeout").or_insert(json!(120));
        let root = editor.uri("");
        let params = json!({"processId": process, "rootUri": root, "capabilities": capabilities, "initializationOptions": settings});
        editor.request("initialize", params).unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        Url::from_file_path(self.project.root().join(name)).unwrap().into()
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(mut answer) = self.receive(deadline, method) {
                let error = answer["error"]["message"].as_str().map(str::to_owned);
                return error.map_or(Ok(answer["result"].take()), Err);
            }
        }
    }

    /// Takes one message, and returns it if it is an answer.
    fn receive(&mut self, deadline: Instant, awaited: &str) -> Option<Value> {
        let message = self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let message =
            message.unwrap_or_else(|why| panic!("{awaited}: {why}. Last heard: {:#?}", self.latest));
        let Some(method) = message["method"].as_str() else { return Some(message) };
        let params = &message["params"];
        if method == "workspace/applyEdit" {
            self.apply(&params["edit"]);
            self.send(json!({"id": message["id"], "result": {"applied": true}}));
        } else if !message["id"].is_null() {
            self.send(json!({"id": message["id"], "result": null}));
        } else {
            let uri = params["uri"].as_str().unwrap_or_default();
            self.latest.insert((method.into(), uri.into()), params.clone());
            self.heard.push(message);
        }
        None
    }

    pub fn wait_until(&mut self, awaited: &str, is_so: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_so(self) {
            self.receive(deadline, awaited);
        }
    }

    /// Waits until no check of the file runs, and its functions bear these marks.
    pub fn wait_for_marks(&mut self, name: &str, marks: &[&str]) {
        self.wait_until(&format!("{marks:?} in {name}"), |editor| {
            editor.status(name)["checking"] == false && editor.marks(name) == marks
        });
    }

    fn latest(&self, method: &str, name: &str) -> &Value {
        self.latest.get(&(method.into(), self.uri(name))).unwrap_or(&Value::Null)
    }

    pub fn status(&self, name: &str) -> &Value {
        self.latest("disprove/status", name)
    }

    pub fn marks(&self, name: &str) -> Vec<&str> {
        list(&self.status(name)["functions"])
            .iter()
            .map(|function| function["mark"].as_str().unwrap())
            .collect()
    }

    pub fn summaries(&self, name: &str) -> Vec<&str> {
        let functions = list(&self.status(name)["functions"]).iter();
        functions.map(|function| function["summary"].as_str().unwrap()).collect()
    }

    pub fn diagnostics(&self, name: &str) -> &[Value] {
        list(&self.latest("textDocument/publishDiagnostics", name)["diagnostics"])
    }

    pub fn diagnostic_lines(&self, name: &str) -> Vec<u64> {
        self.diagnostics(name).iter().map(|each| each["range"]["start"]["line"].as_u64().unwrap()).collect()
    }

    /// How many messages to the user held these words.
    pub fn told(&self, words: &str) -> usize {
        let messages = self.heard.iter().filter(|message| message["method"] == "window/showMessage");
        messages.filter(|message| message["params"]["message"].as_str().unwrap().contains(words)).count()
    }

    pub fn text(&self, name: &str) -> &str {
        self.versions[name].last().unwrap()
    }

    pub fn open(&mut self, name: &str) {
        self.open_as(name, &std::fs::read_to_string(self.project.root().join(name)).unwrap_or_default());
    }

    pub fn open_as(&mut self, name: &str, text: &str) {
        self.versions.insert(name.into(), vec![text.into()]);
        let document = json!({"uri": self.uri(name), "languageId": "c", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces the first `old` in the buffer.
    pub fn edit(&mut self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        let start = text.find(old).unwrap_or_else(|| panic!("no {old} in {text}"));
        let range = json!({"start": position(text, start), "end": position(text, start + old.len())});
        self.change(name, &range, new);
    }

    fn change(&mut self, name: &str, range: &Value, new: &str) {
        let mut text = self.text(name).to_owned();
        text.replace_range(offset(&text, &range["start"])..offset(&text, &range["end"]), new);
        let document = json!({"uri": self.uri(name), "version": self.versions[name].len()});
        self.versions.get_mut(name).unwrap().push(text);
        let changes = json!([{"range": range, "text": new}]);
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    }

    pub fn save(&mut self, name: &str) {
        self.project.write(name, self.text(name));
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    /// Applies a workspace edit, and saves what it touched.
    pub fn apply(&mut self, edit: &Value) {
        let plain =
            edit["changes"].as_object().into_iter().flatten().map(|(uri, edits)| (uri.as_str(), edits));
        let versioned = list(&edit["documentChanges"]).iter();
        let versioned =
            versioned.filter_map(|each| Some((each["textDocument"]["uri"].as_str()?, &each["edits"])));
        for (uri, edits) in plain.chain(versioned) {
            let name = uri.strip_prefix(&self.uri("")).unwrap().trim_start_matches('/');
            if !self.versions.contains_key(name) {
                self.open(name);
            }
            for edit in list(edits).iter().rev() {
                self.change(name, &edit["range"], edit["newText"].as_str().unwrap());
            }
            self.save(name);
        }
    }

    /// A request about the first `words` in the buffer.
    pub fn ask(&mut self, method: &str, name: &str, words: &str) -> Value {
        let at = position(self.text(name), self.text(name).find(words).unwrap());
        let end = if method == "inlayHint" { json!({"line": 9999, "character": 0}) } else { at.clone() };
        let params = json!({
            "textDocument": {"uri": self.uri(name)},
            "position": at,
            "range": {"start": at, "end": end},
            "context": {"diagnostics": []},
        });
        self.request(&format!("textDocument/{method}"), params).unwrap()
    }

    pub fn hover(&mut self, name: &str, words: &str) -> String {
        self.ask("hover", name, words)["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// The code actions, once the server has stopped looking for more.
    pub fn actions(&mut self, name: &str, words: &str) -> Vec<Value> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let actions = list(&self.ask("codeAction", name, words)).to_vec();
            if actions.iter().all(|action| action["disabled"].is_null()) {
                return actions;
            }
            assert!(Instant::now() < deadline, "still {actions:#?}");
        }
    }

    /// Carries out the code action whose title starts so, and returns its command's result.
    pub fn act(&mut self, name: &str, words: &str, title: &str) -> Value {
        let actions = self.actions(name, words);
        let action = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        let action = action.unwrap_or_else(|| panic!("no {title} in {actions:#?}"));
        self.apply(&action["edit"]);
        match &action["command"] {
            Value::Null => Value::Null,
            command => self.request("workspace/executeCommand", command.clone()).unwrap(),
        }
    }

    pub fn execute(&mut self, command: &str, subject: Value) -> Result<Value, String> {
        self.request("workspace/executeCommand", json!({"command": command, "arguments": [subject]}))
    }

    /// The text that a diagnostic underlines.
    pub fn underlined(&self, name: &str, diagnostic: &Value) -> &str {
        let (text, range) = (self.text(name), &diagnostic["range"]);
        &text[offset(text, &range["start"])..offset(text, &range["end"])]
    }

    /// With its input still open, as some editors leave it.
    pub fn quit(&mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        eventually("the server exits", || self.server.try_wait().unwrap().is_some());
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

fn read(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let headers: Vec<String> =
        output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.first()?.strip_prefix("Content-Length: ").expect("only the protocol is printed");
    let mut body = vec![0; length.parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn position(text: &str, byte: usize) -> Value {
    let line = text[..byte].rsplit('\n').next().unwrap();
    json!({"line": text[..byte].matches('\n').count(), "character": line.encode_utf16().count()})
}

fn offset(text: &str, place: &Value) -> usize {
    (0..=text.len()).find(|&byte| text.is_char_boundary(byte) && position(text, byte) == *place).unwrap()
}
