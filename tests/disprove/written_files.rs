//! The options that write files lose nothing of the user's.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::support::Project;

const SHARE: &str = "unsigned share(unsigned parts) {\n    return 60 / parts;\n}\n";

/// The status, and all that was printed.
fn check(project: &Project, arguments: &str) -> (i32, String) {
    let words = "check --no-cache --timeout 120 --branches bmc".split(' ').chain(arguments.split(' '));
    let output = project.run(&words.collect::<Vec<_>>());
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.root().join(name)).unwrap()
}

#[test]
fn no_option_replaces_a_file_of_another_kind() {
    let files = [
        ("a.c", SHARE),
        ("b.c", SHARE),
        ("package.json", r#"{"version": 1}"#),
        ("newer.json", r#"{"version": 2, "findings": []}"#),
        ("suite/metadata.xml", "<metadata/>"),
    ];
    let project = Project::with(&files);
    for (option, wanted) in [
        ("--write-baseline a.c", "a.c: it is not a baseline"),
        ("--write-baseline package.json", "not a baseline"),
        ("--write-baseline newer.json", "not a baseline"),
        ("--write-baseline suite", "not a baseline"),
        ("--test-suite suite", "metadata.xml: it is not part of a test suite"),
        ("--test-suite a.c", "a.c: it is not a folder"),
        ("--write-proofs a.c", "a.c: it is not a folder"),
        ("--model-transcripts a.c", "a.c: it is not a folder"),
    ] {
        let (status, said) = check(&project, &format!("{option} b.c"));
        assert!(status == 2 && said.contains(wanted), "{option}: {said}");
    }
    files.iter().for_each(|(name, text)| assert_eq!(read(&project, name), *text));
}

#[test]
fn a_baseline_loses_only_the_entries_of_what_was_checked() {
    let project = Project::with(&[("a.c", SHARE), ("b.c", SHARE), ("known.json", "")]);
    let listed_after = |arguments: &str| {
        assert_eq!(check(&project, &format!("{arguments} --write-baseline known.json")).0, 0);
        ["a.c", "b.c"].map(|name| read(&project, "known.json").matches(name).count())
    };
    assert_eq!(listed_after("."), [1, 1]);
    assert_eq!(listed_after("a.c --function share"), [1, 1]);
    project.write("a.c", "int broken(");
    project.write("b.c", SHARE.replace('/', "+"));
    assert_eq!(listed_after("."), [1, 0]);
    project.write("a.c", SHARE.replace('/', "+"));
    assert_eq!(listed_after("."), [0, 0]);
}

#[test]
fn a_test_is_added_after_a_rename_and_its_file_keeps_its_mode() {
    let project = Project::with(&[("a.c", SHARE)]);
    check(&project, "a.c --write-tests");
    let tests = project.root().join("disprove-tests/a_test.c");
    std::fs::set_permissions(&tests, Permissions::from_mode(0o666)).unwrap();
    project.write("a.c", SHARE.replace("share", "portion"));
    let (_, said) = check(&project, "a.c --write-tests");
    assert!(said.contains("added the test portion_") && said.contains("does not build"), "{said}");
    assert!(said.contains("disprove-tests/a_test.c:") && said.contains("share"), "{said}");
    assert!(!said.contains(project.temporary_folder().to_str().unwrap()), "{said}");
    assert_eq!(read(&project, "disprove-tests/a_test.c").matches("\nTEST(").count(), 2);
    assert_eq!(tests.metadata().unwrap().permissions().mode() & 0o777, 0o666);
}
