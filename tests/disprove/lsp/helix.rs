//! A real Helix in tmux, with the manual's configuration.

use std::process::Output;
use std::time::Duration;

use super::MONTH;
use super::editor::{as_new_user, documented_configuration, patient_project, saved_test};
use crate::machine::{eventually, installed, processes_of};
use crate::support::Project;

/// Helix puts this in the gutter and the status line while a file has diagnostics.
const SIGN: char = '●';

/// A tmux server of the project's own, which ends with this.
struct Terminal<'a>(&'a Project);

impl Terminal<'_> {
    fn tmux(&self, arguments: &[&str]) -> Output {
        let mut tmux = as_new_user(self.0, &installed("tmux"));
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.root().with_file_name("socket"));
        tmux.args(arguments).output().unwrap()
    }

    fn press(&self, keys: &[&str]) {
        assert!(self.tmux(&[&["send-keys"], keys].concat()).status.success());
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&self.tmux(&["capture-pane", "-p"]).stdout).into_owned()
    }

    fn sees(&self, text: &str) {
        eventually(&format!("Helix shows {text:?}"), || self.screen().contains(text));
    }

    /// For what Helix shows or does only when it is asked.
    fn press_until(&self, keys: &[&str], awaited: &str, is_so: impl Fn() -> bool) {
        let mut patience = Duration::from_millis(50);
        eventually(awaited, || {
            self.press(keys);
            // A key closes the last answer, so a slow machine gets ever longer to show one.
            std::thread::sleep(patience);
            patience += patience / 4;
            is_so()
        });
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn from_a_failure_to_a_proof_in_helix() {
    let project = patient_project(&[
        ("month.c", MONTH),
        ("../config/helix/languages.toml", documented_configuration("Helix")),
    ]);
    let (terminal, helix) = (Terminal(&project), installed("hx"));
    let started =
        terminal.tmux(&["new-session", "-d", "-x160", "-y50", helix.to_str().unwrap(), "month.c:5:12"]);
    assert!(started.status.success(), "{}", String::from_utf8_lossy(&started.stderr));

    terminal.sees("reads days[12], but days has 12 elements");
    assert!(terminal.screen().contains(SIGN));
    terminal.press(&["Space", "k"]);
    terminal.sees("int month = 12");

    terminal.press(&["Space", "a"]);
    terminal.sees("Add failing input to a test");
    terminal.press(&["Enter"]);
    let is_saved = || saved_test(&project).contains("days_in(12);");
    terminal.press_until(&[":write-all", "Enter"], "the test is saved", is_saved);

    // Each key makes a new version before the server can answer, and Helix drops what is about an older one.
    terminal.press(&["f];i - 1", "Escape"]);
    eventually("the edit is made", || {
        let screen = terminal.screen();
        screen.contains("month - 1") && screen.contains("NOR")
    });
    terminal.press(&[":write", "Enter", "3Gfy"]);
    terminal.press_until(&["Space", "k"], "it is proved", || terminal.screen().contains("days_in: proved"));
    eventually("the diagnostic goes", || !terminal.screen().contains(SIGN));

    terminal.press(&[":quit-all", "Enter"]);
    eventually("the server ends", || processes_of(&project).is_empty());
}
