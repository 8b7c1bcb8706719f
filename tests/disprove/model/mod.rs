//! The model's branches, against a scripted server and the real compiler, CBMC and Frama-C.

mod counterexamples;
mod dead_ends;
mod faults;
mod fixes;
mod https;
mod invariants;
mod privacy;
pub mod server;
mod sizes;
mod suggestions;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Project, assert_verdict};
use server::{Server, Step, answer};

const KEY: &str = "sk-test-0123456789abcdef";

/// Fails only for `code == 4242` with `level == 7`.
const LOCK: &str = "\
#include <assert.h>
void __VERIFIER_assume(int);
int unlock(int code, int level) {
    __VERIFIER_assume(level > 0 && level < 10);
    if (code == 4242) {
        int rank = level * 3;
        assert(rank != 21);
    }
    return 0;
}
";

/// The model is the only contender, so whatever is found is its doing.
const MODEL_ALONE: &[&str] = &["--model-only", "--branches", "search", "--timeout", "300", "--no-cache"];

fn propose(input: &str) -> Step {
    answer(json!({ "can_fail": true, "path": [5, 7], "input": input }))
}

struct Bench {
    project: Project,
    server: Server,
}

struct Run {
    results: Vec<Value>,
    stdout: String,
    stderr: String,
}

impl Bench {
    fn new(source: &str, script: &[Step]) -> Self {
        Self::with(Project::with(&[("code.c", source)]), Server::following(script))
    }

    fn with(project: Project, server: Server) -> Self {
        // The replies are this bench's own. To compile the runtime again would cost more than most tests do.
        let own = project.root().join("../cache/disprove");
        let runtime = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/disprove/runtime");
        [&own, &runtime].into_iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        std::os::unix::fs::symlink(runtime, own.join("runtime")).unwrap();
        Self { project, server }
    }

    /// `disprove`, with this bench's model and a cache of its own.
    fn command(&self) -> Command {
        let mut command = self.project.command();
        command.env("DISPROVE_BASE_URL", &self.server.url).env("DISPROVE_MODEL", "scripted");
        command.env("DISPROVE_API_KEY", KEY).env("XDG_CACHE_HOME", self.project.root().join("../cache"));
        command
    }

    fn configure(&self, text: &str) {
        self.project.write("../config/disprove/config.toml", text);
    }

    fn check(&self, arguments: &[&str]) -> Run {
        check_with(&mut self.command(), arguments)
    }
}

fn check_with(command: &mut Command, arguments: &[&str]) -> Run {
    let output = command.args(["check", "code.c", "--format", "json"]).args(arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(output.status.code(), Some(0 | 1)), "{stderr}");
    let report: Value = serde_json::from_str(&stdout).unwrap();
    Run { results: report["results"].as_array().unwrap().clone(), stdout, stderr }
}

impl Run {
    fn verdicts(&self) -> Vec<&str> {
        self.results.iter().map(|result| result["verdict"].as_str().unwrap()).collect()
    }

    /// The one function has no verdict, for this reason.
    #[track_caller]
    fn assert_unknown(&self, code: &str) {
        assert_eq!(self.results.len(), 1);
        assert_verdict(&self.results[0], "unknown", code);
    }

    fn reason(&self) -> &str {
        self.results[0]["reason"].as_str().unwrap()
    }
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
