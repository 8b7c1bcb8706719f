//! Edits and saves at random, while the server's tools are killed at random.
//!
//! `DISPROVE_SOAK_EDITS=2000` makes it the long run, across 20 files.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::client::{Editor, list};
use crate::machine::{assert_nothing_is_left, eventually, processes_of, scratch_of};
use crate::support::Project;

const WARM_UP_EDITS: usize = 200;
const EDITS_BETWEEN_RESTS: usize = 600;
const FILES_AT_ONCE: usize = 4;
/// After a failure the search goes on for a share of this, so a longer one would keep the cores from the checks.
const BUDGET_SECONDS: u32 = 30;

/// The fault is in the function, where an edit clears its diagnostic at once.
const FAULTY: &str = "n / (d % 8);";
const SOUND: &str = "n / (d % 8 + 1);";

fn source(file: usize) -> String {
    let function =
        |name| format!("unsigned {name}{file}(unsigned n, unsigned d) {{\n    return {FAULTY}\n}}\n");
    format!("// 0\n\n{}", ["first", "second"].map(function).join("\n"))
}

fn faulty_lines(text: &str) -> Vec<u64> {
    (0..).zip(text.lines()).filter(|(_, line)| line.contains(FAULTY)).map(|(number, _)| number).collect()
}

/// Whether a function's mark could be shown for this text.
fn is_true_of(text: &str, function: &Value) -> bool {
    let mut lines = text.lines().skip(function["line"].as_u64().unwrap() as usize);
    let (head, body) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    head.contains(function["name"].as_str().unwrap())
        && (function["mark"] != "proved" || body.contains(SOUND))
        && (function["mark"] != "violated" || body.contains(FAULTY))
}

struct Soak<'a> {
    editor: Editor<'a>,
    names: Vec<String>,
    random: fastrand::Rng,
    /// For each file, the earliest version that its next status can be about.
    shown_versions: HashMap<String, usize>,
    kills: usize,
    diagnostics: usize,
    proofs: usize,
}

impl Soak<'_> {
    fn edit(&mut self) {
        let Self { editor, names, random, .. } = self;
        let name = random.choice(&*names).unwrap();
        let text = editor.text(name);
        match random.u8(..4) {
            0 if text.contains(FAULTY) => editor.edit(name, FAULTY, SOUND),
            1 if text.contains(SOUND) => editor.edit(name, SOUND, FAULTY),
            2 if text.starts_with("\n\n") => editor.edit(name, "\n\n", ""),
            _ => editor.edit(name, "", "\n"),
        }
        if random.u8(..3) > 0 {
            editor.save(name);
        }
        let next_edit = Instant::now() + Duration::from_millis(random.u64(..200));
        editor.hover(name, "return");
        std::thread::sleep(next_edit.saturating_duration_since(Instant::now()));
        if random.u8(..4) == 0 {
            self.kill_a_tool();
        }
        self.assert_none_was_stale();
    }

    fn kill_a_tool(&mut self) {
        let mut tools = processes_of(self.editor.project);
        tools.retain(|&id| id != self.editor.server.id());
        // SAFETY: a plain system call, on a process that our own server started.
        let kill = |id| unsafe { libc::kill(id as libc::pid_t, libc::SIGKILL) } == 0;
        self.kills += usize::from(self.random.choice(tools).is_some_and(kill));
    }

    /// A diagnostic must be true of the version that it names. A status names none, so it must be true of one
    /// that is no older than the last status's.
    fn assert_none_was_stale(&mut self) {
        for message in std::mem::take(&mut self.editor.heard) {
            let params = &message["params"];
            let Some(name) = params["uri"].as_str().and_then(|uri| uri.rsplit('/').next()) else { continue };
            let versions = &self.editor.versions[name];
            let shown = self.shown_versions.entry(name.into()).or_default();
            for failure in list(&params["diagnostics"]).iter().filter(|each| each["severity"] != 3) {
                let text = &versions[params["version"].as_u64().unwrap() as usize];
                let line = failure["range"]["start"]["line"].as_u64().unwrap();
                assert!(faulty_lines(text).contains(&line), "{message} is stale for {text}");
                self.diagnostics += 1;
            }
            self.proofs += list(&params["functions"]).iter().filter(|each| each["mark"] == "proved").count();
            let fits = |text: &String| list(&params["functions"]).iter().all(|each| is_true_of(text, each));
            *shown +=
                versions[*shown..].iter().position(fits).unwrap_or_else(|| panic!("{message} is stale"));
        }
    }

    /// Saves each file, and waits until what is shown is exactly what is true and nothing runs.
    fn rest(&mut self) -> Footprint {
        let editor = &mut self.editor;
        editor.execute("disprove.cancel", json!({})).unwrap();
        for names in self.names.chunks(FILES_AT_ONCE) {
            for name in names {
                editor.edit(name, "// ", "// .");
                editor.save(name);
            }
            for name in names {
                let mark = |line: &str| if line.contains(FAULTY) { "violated" } else { "proved" };
                let marks: Vec<_> =
                    editor.text(name).lines().filter(|line| line.contains("return")).map(mark).collect();
                editor.hover(name, "return");
                editor.wait_for_marks(name, &marks);
                editor.wait_until(name, |editor| {
                    editor.diagnostic_lines(name) == faulty_lines(editor.text(name))
                });
            }
        }
        eventually("only the server is left", || processes_of(editor.project) == [editor.server.id()]);
        // A file with a failure keeps its build, for the commands that add a test and debug.
        let failing = self.names.iter().filter(|name| editor.text(name).contains(FAULTY)).count();
        eventually("no other scratch folder is left", || {
            let inside = scratch_of(editor.project).into_iter().filter_map(|parent| parent.read_dir().ok());
            inside.flatten().flatten().filter(|entry| entry.path().is_dir()).count() <= failing
        });
        self.assert_none_was_stale();
        Footprint::of(self.editor.server.id())
    }
}

#[derive(Debug)]
struct Footprint {
    memory_kb: u64,
    open_files: usize,
}

impl Footprint {
    fn of(process: u32) -> Self {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        Self {
            memory_kb: line.trim().trim_end_matches(" kB").parse().unwrap(),
            open_files: std::fs::read_dir(format!("/proc/{process}/fd")).unwrap().count(),
        }
    }
}

#[test]
fn edits_and_killed_tools_leave_nothing_stale() {
    let edits: usize = std::env::var("DISPROVE_SOAK_EDITS").map_or(80, |edits| edits.parse().unwrap());
    let files = if edits < WARM_UP_EDITS { 4 } else { 20 };
    let names: Vec<String> = (0..files).map(|file| format!("file{file}.c")).collect();
    let project = Project::with(&[]);
    let mut editor = Editor::start_with(&project, project.command(), json!({"timeout": BUDGET_SECONDS}));
    for (file, name) in names.iter().enumerate() {
        project.write(name, source(file));
        editor.open(name);
    }
    let random = fastrand::Rng::with_seed(8);
    let mut soak =
        Soak { editor, names, random, shown_versions: HashMap::new(), kills: 0, diagnostics: 0, proofs: 0 };
    let (started, mut rests) = (Instant::now(), Vec::new());
    for edit in 1..=edits {
        soak.edit();
        if edit % EDITS_BETWEEN_RESTS == WARM_UP_EDITS || edit == edits {
            let footprint = soak.rest();
            println!(
                "{edit} edits in {files} files, {:.0?}: {} tools killed, {} diagnostics and {} proofs checked, {footprint:?}",
                started.elapsed(),
                soak.kills,
                soak.diagnostics,
                soak.proofs
            );
            rests.push(footprint);
        }
    }
    assert!(soak.kills > 0 && soak.diagnostics > 0 && soak.proofs > 0);
    let is_flat = |later: &Footprint| {
        later.memory_kb < rests[0].memory_kb * 5 / 4 && later.open_files < rests[0].open_files + 8
    };
    assert!(rests.iter().all(is_flat), "the server grew: {rests:?}");
    soak.editor.quit();
    assert_nothing_is_left(&project);
}
