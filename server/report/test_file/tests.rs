//! Each test builds and runs real test files.

use std::process::Command;

use super::*;
use crate::harness::scenario::{Scenario, Supplied};
use crate::project::profile::Profile;
use crate::project::target::Target;

const MONTH: &str = "static const int days[12] = {31};\nstatic int days_in(int month) { return days[month]; }\n\
                     int main(void) { return days_in(0); }\n";

struct Bench {
    folder: tempfile::TempDir,
    target: Target,
    linked: Vec<PathBuf>,
    supplied: Vec<Supplied>,
    text: Option<String>,
}

impl Bench {
    fn new(name: &str, source: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("it's a \"project\"").tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, source).unwrap();
        let text = source.as_bytes().into();
        let target = Target::alone(path, text, Profile::ORDINARY);
        Self { folder, target, linked: Vec::new(), supplied: Vec::new(), text: None }
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    async fn add(&mut self, scenario: &Scenario) -> Result<Addition, TestError> {
        let linked = self.linked.iter().map(|path| (path.as_path(), &[][..])).collect();
        let subject = Subject {
            target: &self.target,
            linked,
            supplied: &self.supplied,
            stand_ins: &Default::default(),
            needs_maths: false,
        };
        let case = Case { function: "f", summary: "Failed */\n#error at the end \\".into(), scenario };
        let addition = add_case(&subject, &case, self.text.as_deref(), &Settings::default()).await?;
        self.text = Some(addition.change.applied_to(self.text.as_deref()));
        Ok(addition)
    }

    /// Saves the file and runs the command in its comment. Returns the first word of each line.
    fn outcomes(&self) -> Vec<String> {
        let (path, text) = (path_for(&self.target), self.text.as_ref().unwrap());
        self.write(path.to_str().unwrap(), text);
        let command = text.lines().find_map(|line| line.strip_prefix("//   ")).unwrap();
        let output =
            Command::new("sh").args(["-c", command]).current_dir(path.parent().unwrap()).output().unwrap();
        let lines = String::from_utf8(output.stdout).unwrap();
        assert_eq!(
            output.status.success(),
            !lines.contains("FAIL"),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        lines.lines().map(|line| line[..4].to_owned()).collect()
    }
}

fn calling(statement: &str) -> Scenario {
    Scenario { statements: vec![statement.into()], ..Scenario::default() }
}

#[tokio::test]
async fn a_test_fails_until_the_fix_and_is_added_once() {
    let mut bench = Bench::new("-month.c", MONTH);
    bench.add(&calling("days_in(12);")).await.unwrap();
    bench.add(&calling("days_in(-1);")).await.unwrap();
    assert_eq!(bench.add(&calling("days_in(12);")).await.unwrap().change, Change::AlreadyThere);
    assert_eq!(bench.outcomes(), ["FAIL", "FAIL"]);
    bench.write("-month.c", "void exit(int);\nstatic int days_in(int m) { if (m < 0) exit(1); return 0; }\n");
    assert_eq!(bench.outcomes(), ["PASS", "PASS"]);
}

#[tokio::test]
async fn a_test_that_passes_is_not_handed_over() {
    let error = Bench::new("month.c", MONTH).add(&calling("days_in(1);")).await.unwrap_err();
    assert!(error.0.contains("passes in a plain build"), "{error}");
}

#[tokio::test]
async fn an_edited_file_of_format_1_is_extended() {
    let mut bench = Bench::new("month.c", MONTH);
    let old = include_str!("../../../tests/fixtures/format_1_test.c").replace('\n', "\r\n");
    bench.text = Some(old.clone());
    assert_eq!(bench.add(&calling("days_in(12);")).await.unwrap().change, Change::AlreadyThere);
    bench.add(&calling("days_in(13);")).await.unwrap();
    let (above, below) = old.split_once("// ---- The runner").unwrap();
    let new = bench.text.clone().unwrap();
    assert!(new.starts_with(above) && new.ends_with(below) && !new.replace("\r\n", "").contains('\n'));
    assert_eq!(bench.outcomes(), ["FAIL", "PASS", "FAIL"]);

    bench.text = Some(old.replace("format 1", "format 12"));
    assert!(bench.add(&calling("days_in(13);")).await.unwrap_err().0.contains("newer disprove"));
}

#[tokio::test]
async fn every_kind_of_input_reaches_the_code() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint sensor(void);\nstatic int calls;\n\
                  int ratio(void) { return calls++ ? 0 : 1 / (sensor() - sensor() - LIMIT); }\n\
                  int first(void) { return getchar() == 0 ? 1 / (getchar() - '\"') : 0; }\n\
                  void fill(char *from) { free(malloc(1)); *(char *)malloc(1) = *from; }\n";
    let mut bench = Bench::new("inputs.c", source);
    bench.target.flags.push("-DLIMIT=4".into());
    let definition = "int sensor(void) { static int n; return n++ ? 0 : (int)next_input(); }".into();
    bench.supplied.push(Supplied { name: "sensor".into(), definition });
    let scenarios = [
        Scenario { supplied_values: vec!["4".into()], ..calling("ratio();") },
        Scenario { supplied_values: vec!["4".into(); 90], ..calling("ratio();") },
        Scenario { standard_input: Some(b"\0\"".to_vec()), ..calling("first();") },
        Scenario { failing_allocations: vec![1], ..calling("fill(calloc(1, 1));") },
    ];
    for scenario in &scenarios {
        bench.add(scenario).await.unwrap();
    }
    assert_eq!(bench.outcomes(), ["FAIL"; 4]);
}

#[tokio::test]
async fn other_sources_are_included_unless_their_names_clash() {
    for (their_static, is_included) in [("other", true), ("scale", false)] {
        let source =
            "#include <part.h>\nstatic int scale = 1;\nint whole(int n) { return part(n * scale); }\n";
        let mut bench = Bench::new("whole.c", source);
        let header = bench.write("my include/part.h", "int part(int);\n");
        bench.target.flags.push(format!("-I{}", header.parent().unwrap().display()));
        let part =
            format!("static int {their_static} = 9;\nint part(int n) {{ return {their_static} / n; }}\n");
        bench.linked.push(bench.write("lib/part.c", &part));
        bench.add(&calling("whole(0);")).await.unwrap();
        assert_eq!(bench.text.as_ref().unwrap().contains("#include \"../lib/part.c\""), is_included);
        assert_eq!(bench.outcomes(), ["FAIL"]);
    }
}

#[test]
fn a_damaged_test_file_is_refused_or_only_added_to() {
    let bench = Bench::new("month.c", MONTH);
    let subject = Subject {
        target: &bench.target,
        linked: Vec::new(),
        supplied: &[],
        stand_ins: &Default::default(),
        needs_maths: false,
    };
    let scenario = Scenario { failing_allocations: vec![0], ..calling("days_in(12);") };
    let case = Case { function: "f", summary: "Failed".into(), scenario: &scenario };
    let sample = include_str!("../../../tests/fixtures/format_1_test.c");
    crate::fuzz::text(&[sample], &["#undef main", "// ---- The runner.", "// cc '", "TEST("], |text| {
        let Ok(edits) = compose::insertions(&subject, &case, text) else { return };
        assert!(edits.iter().all(|edit| edit.range.is_empty()));
        assert!(tests_in(&apply_edits(text, edits)).iter().any(|(name, _)| *name == case.name()));
    });
}

const ENDINGS: &str = "#include <assert.h>\n#include <string.h>\n\
                       void copies(void) { char b[4] = \"abc\", *volatile s = \"long text\"; strcpy(b, s); }\n\
                       void asserts(void) { char b[4] = \"abc\"; assert(!b[0]); }\n\
                       void indexes(void) { char b[4] = \"abc\"; int n = 4; b[n] = 0; }\n\
                       void points(void) { char b[4] = \"abc\", *p = b; p[4] = 0; b[0] = 0; }\n";

#[tokio::test]
async fn a_failing_test_ends_with_the_users_line_and_a_debugger_reads_its_arrays() {
    let settings = Settings::default();
    for (function, line) in [("copies", 3), ("asserts", 4), ("indexes", 5), ("points", 6)] {
        let bench = Bench::new("endings.c", ENDINGS);
        let only = [function.to_owned()];
        let selection = crate::race::Selection { only: only.into(), ..Default::default() };
        let search = Settings {
            branches: vec![crate::project::settings::BranchName::Search],
            timeout: std::time::Duration::from_secs(120),
            use_cache: false,
            ..Settings::default()
        };
        let checked =
            crate::race::check(bench.target.clone(), &selection, search.into(), &|_| {}).await.unwrap();
        let (finding, scratch) = (&checked.results[0].findings[0], scratch().unwrap());
        let program = scratch.path().join("failure");
        let name = build_failure(&checked.program, finding, &program, &settings).await.unwrap();

        let said = run(&program, &name, scratch.path(), true, &settings).await.unwrap().stderr;
        let said = String::from_utf8(said).unwrap();
        assert!(said.lines().last().unwrap().contains(&format!("endings.c:{line}")), "{said}");
        assert!(["SEGV", "libsanitizer", "Shadow"].iter().all(|noise| !said.contains(noise)), "{said}");

        let mut gdb = Command::new("gdb");
        gdb.args(["-batch", "-nx", "-iex", "set debuginfod enabled off", "-ex", "run", "-ex"]);
        gdb.arg(format!("frame function {function}")).args(["-ex", "info locals", "--args"]);
        let shown = String::from_utf8(gdb.arg(&program).arg(&name).output().unwrap().stdout).unwrap();
        assert!(shown.contains("b = \"abc\""), "{shown}");
    }
}
