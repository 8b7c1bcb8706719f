//! Drivers, unity builds and several builds, in an editor.

use serde_json::json;

use super::MONTH;
use super::client::Editor;
use crate::builds::database;
use crate::support::Project;

#[test]
fn an_action_writes_a_driver_and_saving_it_checks_the_source_again() {
    let project = Project::with(&[("month.c", MONTH)]);
    let mut editor = Editor::start(&project);
    editor.open("month.c");
    editor.wait_for_marks("month.c", &["violated", "proved"]);
    let driver = "disprove-drivers/month.c";
    let written = editor.act("month.c", "days_in", "Write a driver for days_in");
    assert_eq!(written, json!({"uri": editor.uri(driver), "name": "drive_days_in"}));
    editor.edit(driver, "    days_in(month);", "    if (month < 12) days_in(month);");
    editor.save(driver);
    editor.wait_for_marks("month.c", &["proved", "proved"]);
    assert!(editor.hover("month.c", "days_in").contains("drive_days_in"));
    assert!(editor.status(driver).is_null(), "a driver is not itself checked");
}

#[test]
fn a_part_that_is_built_twice_shows_the_failure_of_its_second_build() {
    let part = "static int load[LANES];\nvoid add(unsigned car) { load[car % 8] = 1; }\n\
                #if LANES == 4\nint narrow(void) { return 4; }\n#endif\n";
    let builds = database(&[("all.c", "-DLANES=8"), ("all.c", "-DLANES=4")]);
    let project = Project::with(&[
        ("all.c", "#include \"part.c\"\n"),
        ("part.c", part),
        ("compile_commands.json", &builds),
    ]);
    let mut editor = Editor::start(&project);
    editor.open("part.c");
    editor.wait_for_marks("part.c", &["violated", "proved"]);
    let [diagnostic] = editor.diagnostics("part.c") else { panic!("one diagnostic") };
    assert!(diagnostic["message"].as_str().unwrap().contains("built with -DLANES=4"), "{diagnostic}");
    let added = editor.act("part.c", "load[car", "Add failing input to a test");
    assert_eq!(added["uri"], editor.uri("disprove-tests/part_build2_test.c"));
}
