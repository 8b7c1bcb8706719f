//! Runs `editors/nvim/test/journey.lua` in a real headless Neovim.

use std::path::Path;
use std::process::Command;

use super::MONTH;
use crate::machine::assert_nothing_is_left;
use crate::support::Project;

#[test]
fn from_a_save_to_a_passing_test_in_neovim() {
    let project = Project::with(&[("month.c", MONTH)]);
    let plugin = Path::new(env!("CARGO_MANIFEST_DIR")).join("editors/nvim");
    let installed = dirs::data_dir().unwrap().join("disprove/bin/nvim");
    let mut nvim = Command::new(if installed.exists() { installed } else { "nvim".into() });
    let server = project.command();
    for (name, value) in server.get_envs() {
        match value {
            Some(value) => nvim.env(name, value),
            None => nvim.env_remove(name),
        };
    }
    nvim.current_dir(project.root()).env("XDG_STATE_HOME", project.root().with_file_name("state"));
    nvim.args(["--clean", "--headless", "-n", "-l"]).arg(plugin.join("test/journey.lua"));
    let output =
        nvim.arg(&plugin).arg(server.get_program()).output().expect("scripts/setup --dev installs Neovim");
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    // Neovim keeps its own empty folder there.
    for entry in project.temporary_folder().read_dir().unwrap().flatten() {
        if entry.file_name().to_string_lossy().starts_with("nvim") {
            std::fs::remove_dir_all(entry.path()).unwrap();
        }
    }
    assert_nothing_is_left(&project);
}
