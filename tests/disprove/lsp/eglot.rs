//! Runs `eglot.el` in a real Emacs, with the manual's configuration.

use super::MONTH;
use super::editor::{as_new_user, documented_configuration, patient_project, saved_test};
use crate::machine::{eventually, installed, processes_of};

#[test]
fn from_a_failure_to_a_proof_in_emacs() {
    let project = patient_project(&[
        ("month.c", MONTH),
        ("../init.el", documented_configuration("Emacs")),
        ("../journey.el", include_str!("eglot.el")),
    ]);
    let mut emacs = as_new_user(&project, &installed("emacs"));
    let output = emacs.args(["--batch", "-l", "../init.el", "-l", "../journey.el"]).output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    assert!(saved_test(&project).contains("days_in(12);"));
    eventually("the server ends", || processes_of(&project).is_empty());
}
