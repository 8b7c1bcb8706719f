//! What each release wrote still opens, and its flags and JSON fields remain. Never edit those files.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::Project;

/// The path of each field, such as `.results.findings.kind`.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    let with_parts = |(key, part)| {
        let path = format!("{path}.{key}");
        fields(part, &path).into_iter().chain([path])
    };
    match value {
        Value::Object(parts) => parts.iter().flat_map(with_parts).collect(),
        Value::Array(parts) => parts.iter().flat_map(|part| fields(part, path)).collect(),
        _ => BTreeSet::new(),
    }
}

fn assert_holds(release: &Path) {
    let project = Project::with(&[]);
    assert!(
        Command::new("cp").arg("-r").arg(release.join(".")).arg(project.root()).status().unwrap().success()
    );
    let read = |folder: &Path, name: &Path| std::fs::read_to_string(folder.join(name)).unwrap();

    let help = String::from_utf8(project.run(&["check", "--help"]).stdout).unwrap();
    for flag in read(release, "flags.txt".as_ref()).split_whitespace() {
        assert!(help.split([' ', ',', '\n']).any(|word| word == flag), "{flag} is gone");
    }

    let arguments = "check . --no-cache --baseline baseline.json --write-tests --format json --timeout 20";
    let run = project.run(&arguments.split(' ').collect::<Vec<_>>());
    let report: Value = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(run.status.code(), Some(0), "the baseline no longer covers its findings: {report:#}");
    let old = fields(&serde_json::from_str(&read(release, "report.json".as_ref())).unwrap(), "");
    assert_eq!(&old - &fields(&report, ""), BTreeSet::new(), "the JSON lacks fields");
    assert!(!report["notes"].to_string().contains("no test for"), "{}", report["notes"]);

    for file in release.join("disprove-tests").read_dir().unwrap() {
        let name = Path::new("disprove-tests").join(file.unwrap().file_name());
        let now = read(&project.root(), &name);
        let mut remaining = now.lines();
        assert!(
            read(release, &name).lines().all(|line| remaining.any(|kept| kept == line)),
            "{name:?} lost a line"
        );
    }
}

#[test]
fn the_files_flags_and_fields_of_each_release_hold() {
    let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released");
    releases.read_dir().unwrap().for_each(|release| assert_holds(&release.unwrap().path()));
}
