//! Runs the built program in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::create_dir(project.root()).unwrap();
        std::fs::create_dir(project.temporary_folder()).unwrap();
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// A git repository whose one commit holds these files.
    pub fn committed(files: &[(&str, &str)]) -> Self {
        let project = Self::with(files);
        for words in ["init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm first"] {
            let mut git = Command::new("git");
            git.current_dir(project.root()).env("GIT_CONFIG_GLOBAL", "/dev/null").args(words.split(' '));
            assert!(git.status().unwrap().success());
        }
        project
    }

    pub fn root(&self) -> PathBuf {
        self.folder.path().join("project")
    }

    /// The program's `TMPDIR`.
    pub fn temporary_folder(&self) -> PathBuf {
        self.folder.path().join("tmp")
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.root().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// `disprove`, with none of the developer's own settings.
    pub fn command(&self) -> Command {
        self.other_command(env!("CARGO_BIN_EXE_disprove"))
    }

    /// Another program, in the same folder and environment.
    pub fn other_command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.root()).env("TMPDIR", self.temporary_folder());
        command.env("XDG_CONFIG_HOME", self.folder.path().join("config"));
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        for name in ["DISPROVE_BASE_URL", "DISPROVE_MODEL", "DISPROVE_API_KEY"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command().args(arguments).output().unwrap()
    }

    /// The results of `disprove check` with these arguments.
    pub fn check(&self, arguments: &[&str]) -> Vec<Value> {
        let output = self.run(&[&["check", "--format", "json", "--no-cache"], arguments].concat());
        assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        report["results"].as_array().unwrap().clone()
    }

    /// Builds a source's generated tests by the command in their comment. Each must fail on the line that it names.
    pub fn failing_test_lines(&self, stem: &str) -> Vec<u64> {
        let folder = self.root().join("disprove-tests");
        let text = std::fs::read_to_string(folder.join(format!("{stem}_test.c"))).unwrap();
        let command =
            text.lines().find_map(|line| line.strip_prefix("//   ")?.strip_suffix(" && ./a.out")).unwrap();
        let built = Command::new("sh").args(["-c", command]).current_dir(&folder).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let mut lines = Vec::new();
        for test in text.split(&format!("// Failed at {stem}.c:")).skip(1) {
            let (line, name) = (test.split(':').next().unwrap(), test.split("TEST(").nth(1).unwrap());
            let name = name.split(')').next().unwrap();
            let run = Command::new(folder.join("a.out")).arg(name).current_dir(&folder).output().unwrap();
            let complaint = String::from_utf8_lossy(&run.stderr);
            assert!(
                !run.status.success() && complaint.contains(&format!("{stem}.c:{line}")),
                "{name}: {complaint}"
            );
            lines.push(line.parse().unwrap());
        }
        lines.sort_unstable();
        lines
    }
}

/// The results for one C source, saved as `code.c`.
pub fn check(source: &str, arguments: &[&str]) -> Vec<Value> {
    Project::with(&[("code.c", source)]).check(&[&["code.c"], arguments].concat())
}

pub fn reason_codes(result: &Value) -> Vec<&str> {
    result["reason_codes"].as_array().unwrap().iter().map(|code| code.as_str().unwrap()).collect()
}

/// `code` is among the reasons. A verdict alone would not tell a refusal from a timeout.
#[track_caller]
pub fn assert_verdict(result: &Value, verdict: &str, code: &str) {
    assert!(
        result["verdict"] == verdict && reason_codes(result).contains(&code),
        "not {verdict} with the reason {code}: {result}"
    );
}

/// A failure was found, or one of `codes` kept a prover from a proof.
#[track_caller]
pub fn assert_not_proved(result: &Value, codes: &[&str]) {
    let is_declined = reason_codes(result).iter().any(|code| codes.contains(code));
    assert!(
        result["verdict"] == "violated"
            || (is_declined && matches!(result["verdict"].as_str(), Some("bounded" | "unknown"))),
        "neither violated nor declined with one of {codes:?}: {result}"
    );
}

/// The reasons that lie in the code, and not in a tool or the clock.
pub const ABOUT_THE_CODE: &[&str] = &["possible-failure", "unsupported", "capped-input", "no-complete-run"];

pub fn marked_lines(source: &str) -> Vec<u64> {
    source.lines().zip(1..).filter(|(line, _)| line.ends_with("// fails")).map(|(_, number)| number).collect()
}

pub fn findings(results: &[Value]) -> impl Iterator<Item = &Value> {
    results.iter().flat_map(|result| result["findings"].as_array().unwrap())
}

pub fn error_lines(results: &[Value]) -> Vec<u64> {
    findings(results).filter(|it| it["severity"] == "error").map(|it| it["line"].as_u64().unwrap()).collect()
}

pub fn shown(results: &[Value], function: &str) -> String {
    let result = results.iter().find(|result| result["function"] == function).unwrap();
    let inputs = result["findings"][0]["inputs"].as_array().unwrap().iter();
    let one =
        |input: &Value| format!("{} = {}", input["name"].as_str().unwrap(), input["value"].as_str().unwrap());
    inputs.map(one).collect::<Vec<_>>().join(", ")
}
