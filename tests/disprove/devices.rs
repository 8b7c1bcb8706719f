//! A device's registers are inputs.

use serde_json::{Value, json};

use crate::support::{Project, check, error_lines, marked_lines, shown};

const FAULTY: &str = include_str!("../cases/devices/faulty.c");

fn built_by(compiler: &str, code: &str) -> Project {
    let project = Project::with(&[("code.c", code)]);
    let command = format!("{compiler} -c code.c");
    project.write(
        "compile_commands.json",
        json!([{"directory": project.root(), "file": "code.c", "command": command}]).to_string(),
    );
    project
}

#[test]
fn each_fault_behind_a_flag_is_an_error_whose_test_fails_on_this_machine() {
    for command in ["cc", "arm-none-eabi-gcc -mcpu=cortex-m4"] {
        let project = built_by(command, FAULTY);
        let results = project.check(&["code.c", "--branches", "search", "--write-tests"]);
        assert_eq!(error_lines(&results), marked_lines(FAULTY), "{results:#?}");
        assert_eq!(
            shown(&results, "on_receive"),
            "status at 0x40011000 = {0x400 ×9}, data at 0x4001100c = {0x0 ×9}"
        );
        assert!(shown(&results, "read_all").starts_with("port = (void *)0x"));
        assert_eq!(project.failing_test_lines("code"), marked_lines(FAULTY), "{command}");
    }
}

#[test]
fn a_failure_that_needs_a_number_in_a_register_is_a_hint_that_names_it() {
    let results = check(include_str!("../cases/devices/doubtful.c"), &["--timeout", "3"]);
    let outcome = |result: &Value| match &result["findings"][0] {
        Value::Null => result["verdict"].as_str().unwrap().to_owned(),
        finding => {
            let condition = finding["message"].as_str().unwrap().split_once(", if ").unwrap_or_default().1;
            format!("{} {condition}", finding["severity"].as_str().unwrap())
        }
    };
    assert_eq!(
        results.iter().map(outcome).collect::<Vec<_>>(),
        [
            "hint setting may read as 0x80",
            "hint count may read as 0x0",
            "hint count may read as 0x0",
            "hint count may read as 0x8",
            "hint count may read as 0x8",
            "error ",
            "proved",
            "proved",
            "unknown",
        ]
    );
}

#[test]
fn a_test_of_code_with_foreign_assembly_builds_here() {
    let code = "static char log_[2];\nstatic int used;\n__attribute__((interrupt(\"IRQ\"))) void tick(void) {
        __asm volatile(\"cpsid i\" ::: \"memory\");\n    log_[used++] = *(volatile char *)0x40000000; // fails\n}\n";
    let project = built_by("arm-none-eabi-gcc", code);
    project.check(&["code.c", "--branches", "search", "--write-tests"]);
    assert_eq!(project.failing_test_lines("code"), marked_lines(code));
}

#[test]
fn no_proof_overlooks_a_device_an_interrupt_or_a_type_of_the_target() {
    let table = "#include <stdint.h>\n#include <string.h>\n#define GO (*(volatile uint32_t *)0x40000000)
        #define RARE (GO * 2654435761u == 0x12345679u)\nstatic const int table[256];\n";
    for (code, is_safe) in [
        ("volatile uint16_t rx; int f(void) { rx = 0; return table[RARE ? rx & 255 : 0]; }", true),
        (
            "volatile uint16_t rx; int f(void) { uint16_t c; rx = 0; memcpy(&c, (void *)&rx, 2); return table[c]; }",
            false,
        ),
        ("static unsigned at; void f(void) { GO = table[at]; at = (at + 1) % 256; }", true),
        (
            "static unsigned at; void f(void) { GO = table[at]; } void run(int n) { at = n; GO = 1; at = 0; }",
            false,
        ),
        ("int f(unsigned n) { uint_fast8_t at = n; return table[at]; }", false),
        ("int f(void) { struct { char c; int : 4; } s; return table[sizeof s * 100]; }", false),
    ] {
        let project = built_by("arm-none-eabi-gcc", &format!("{table}{code}"));
        let result = project
            .check(&["code.c", "--function", "f", "--route", "deduction", "--timeout", "60"])
            .remove(0);
        assert_eq!(result["verdict"], if is_safe { "proved" } else { "unknown" }, "{code}: {result}");
    }
}
