//! What the tests of real editors share.

use std::path::Path;
use std::process::Command;

use crate::support::Project;

/// The first block of code under this heading of the manual, so that what is tested is what users copy.
pub fn documented_configuration(heading: &str) -> &'static str {
    let manual = include_str!("../../../docs/editors.md");
    let (_, section) = manual.split_once(&format!("\n## {heading}\n")).unwrap();
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1
}

/// A project whose verdicts do not depend on the machine's load.
pub fn patient_project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.write("disprove.toml", "timeout = 120");
    project
}

/// Starts `program` for a user with no files of their own, and with `disprove` on their `PATH`.
pub fn as_new_user(project: &Project, program: &Path) -> Command {
    let mut command = project.other_command(program);
    let ours = Path::new(env!("CARGO_BIN_EXE_disprove")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&path))).unwrap();
    command.env("PATH", path).env("HOME", project.root().with_file_name("home"));
    // The set-up's tools stay where they are.
    command.env("XDG_DATA_HOME", dirs::data_dir().unwrap());
    command
}

/// The test that an editor saved for `MONTH`.
pub fn saved_test(project: &Project) -> String {
    std::fs::read_to_string(project.root().join("disprove-tests/month_test.c")).unwrap_or_default()
}
