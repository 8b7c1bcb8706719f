//! Writing to the terminal, or to wherever it was redirected.

use std::io::Write;

use crate::project::LoadError;
use crate::report::shown;
use crate::report::text::printable;

/// A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), String> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("the report could not be written: {error}"))
        }
        _ => Ok(()),
    }
}

/// One line on standard error. `eprintln!` would panic when that is a log on a full disk.
pub fn complain(level: &str, message: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{level}: {message}");
}

/// `file: problem`, with nothing in it that could steer the terminal.
pub fn described(error: LoadError) -> String {
    let lines: Vec<String> = error.problem.lines().map(printable).collect();
    format!("{}: {}", printable(&shown(&error.path)), lines.join("\n"))
}
