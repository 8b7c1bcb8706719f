//! Reads why the compiler failed: on the code, or for a reason of its own.

use std::process::ExitStatus;
use std::sync::LazyLock;

use regex::Regex;

use super::cc::CompileError;
use super::process::RunError;

const NO_ROOM: [&str; 3] = ["No space left on device", "Disk quota exceeded", "File too large"];

/// How gcc and clang say that one of their own programs died.
const BREAKDOWNS: [&str; 4] = [
    "signal terminated program",
    "terminated with signal",
    "unable to execute command",
    "internal compiler error",
];

const OUT_OF_MEMORY: [&str; 3] =
    ["out of memory allocating", "virtual memory exhausted", "LLVM ERROR: out of memory"];

const REJECTIONS: [&str; 4] = ["undefined reference", "multiple definition", "cannot find", "error"];

pub(super) fn why_it_failed(messages: &str, status: ExitStatus) -> CompileError {
    // The indented lines quote the user's code.
    let saying = |sign: &&str| messages.lines().find(|line| !line.starts_with(' ') && line.contains(sign));
    if let Some(sign) = NO_ROOM.iter().find(|sign| saying(sign).is_some()) {
        return RunError::NoRoom(sign).into();
    }
    if let Some(line) = OUT_OF_MEMORY.iter().find_map(saying) {
        return broke_down(&format!("{line}. Its limit is 4 GiB of memory"));
    }
    if let Some(line) = BREAKDOWNS.iter().find_map(saying) {
        return broke_down(line);
    }
    match REJECTIONS.iter().find_map(saying).or(messages.lines().next()).filter(|_| status.code().is_some()) {
        Some(line) if quotes_cpp(line, messages) => {
            CompileError::Rejected(format!("{line}. This looks like C++, and disprove checks only C"))
        }
        Some(line) => CompileError::Rejected(line.to_owned()),
        None => broke_down(&format!("it ended with {status}")),
    }
}

/// A failure of the compiler that says nothing about the code.
pub fn broke_down(how: &str) -> CompileError {
    let how = format!("{how}. `disprove doctor` tests it");
    RunError::BrokeDown { program: "the compiler".into(), how }.into()
}

/// A C++ header often ends in `.h`, so only the line under its first error gives it away.
fn quotes_cpp(error: &str, messages: &str) -> bool {
    static CPP: LazyLock<Regex> = LazyLock::new(|| {
        let start = r#"(class|namespace|using)\s+[\w{]|template\s*<|extern\s+"C"|#\s*include\s*<\w+>"#;
        Regex::new(&format!(r"^[\s\d|]*({start})")).expect("the pattern is valid")
    });
    messages.lines().skip_while(|line| *line != error).nth(1).is_some_and(|quote| CPP.is_match(quote))
}
