//! Snapshots of `disprove plan`. After a change that is meant, run with `INSTA_UPDATE=always` and read the diff.

use std::path::Path;

use crate::support::Project;

#[test]
fn the_plans_are_as_they_were() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    for file in ["functions", "plans"].iter().flat_map(|folder| cases.join(folder).read_dir().unwrap()) {
        let path = file.unwrap().path();
        let project = Project::with(&[("code.c", &std::fs::read_to_string(&path).unwrap())]);
        let output = project.run(&["plan", "code.c"]);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let name = path.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(name, String::from_utf8_lossy(&output.stdout), "disprove plan");
    }
}

#[test]
fn one_function_can_be_asked_for() {
    let project = Project::with(&[(
        "code.c",
        "static int half(int x) { return x / 2; } int f(void) { return half(4); }",
    )]);
    assert!(
        project.run(&["plan", "code.c", "--function", "half"]).stdout.starts_with(b"half\n  draws    int x")
    );
    let missing = project.run(&["plan", "code.c", "--function", "third"]);
    assert_eq!(missing.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&missing.stderr).contains("defines no function `third`"));
}
