//! The command line.

/// Runs the program with the process's arguments.
pub fn run() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
