//! Edits and saves at random, while the server's tools are killed at random.
//!
//! `DISPROVE_SOAK_EDITS=2000` makes it the long run, across 20 files.

use std::time::Duration;

use serde_json::json;

use super::client::{Editor, assert_nothing_is_left, list, processes_of};
use crate::support::Project;

const WARM_UP_EDITS: usize = 200;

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

/// Each diagnostic so far must be true of the version that it names.
fn assert_none_was_stale(editor: &mut Editor) {
    for message in std::mem::take(&mut editor.heard) {
        let params = &message["params"];
        for failure in list(&params["diagnostics"]).iter().filter(|each| each["severity"] != 3) {
            let name = params["uri"].as_str().unwrap().rsplit('/').next().unwrap();
            let text = &editor.versions[name][params["version"].as_u64().unwrap() as usize];
            let line = failure["range"]["start"]["line"].as_u64().unwrap();
            assert!(faulty_lines(text).contains(&line), "{message} is stale for {text}");
        }
    }
}

fn kill_a_tool(editor: &Editor, random: &mut fastrand::Rng) -> bool {
    let tools: Vec<u32> =
        processes_of(editor.project).into_iter().filter(|&id| id != editor.server.id()).collect();
    // SAFETY: a plain system call, on a process that our own server started.
    random.choice(tools).is_some_and(|id| unsafe { libc::kill(id as libc::pid_t, libc::SIGKILL) } == 0)
}

/// Saves each file, and waits until what is shown is exactly what is true.
fn settle(editor: &mut Editor, names: &[String]) {
    editor.execute("disprove.cancel", json!({})).unwrap();
    for name in names {
        editor.edit(name, "// ", "// .");
        editor.save(name);
        let mark = |line: &str| if line.contains(FAULTY) { "violated" } else { "proved" };
        let marks: Vec<_> =
            editor.text(name).lines().filter(|line| line.contains("return")).map(mark).collect();
        editor.wait_for_marks(name, &marks);
        editor.wait_until(name, |editor| editor.diagnostic_lines(name) == faulty_lines(editor.text(name)));
    }
    assert_none_was_stale(editor);
}

fn resident_kb(editor: &Editor) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.server.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

#[test]
fn edits_and_killed_tools_leave_nothing_stale() {
    let edits: usize = std::env::var("DISPROVE_SOAK_EDITS").map_or(80, |edits| edits.parse().unwrap());
    let names: Vec<String> = (0..(edits / 20).clamp(2, 20)).map(|file| format!("file{file}.c")).collect();
    let project = Project::with(&[]);
    let mut editor = Editor::start(&project);
    for (file, name) in names.iter().enumerate() {
        project.write(name, source(file));
        editor.open(name);
    }
    let mut random = fastrand::Rng::with_seed(8);
    let (mut warm_kb, mut kills) = (None, 0);
    for edit in 0..edits {
        let name = random.choice(&names).unwrap();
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
        std::thread::sleep(Duration::from_millis(random.u64(..150)));
        kills += usize::from(random.u8(..4) == 0 && kill_a_tool(&editor, &mut random));
        editor.hover(name, "return");
        assert_none_was_stale(&mut editor);
        if edit + 1 == WARM_UP_EDITS {
            settle(&mut editor, &names);
            warm_kb = Some(resident_kb(&editor));
        }
    }
    settle(&mut editor, &names);
    let final_kb = resident_kb(&editor);
    println!("{edits} edits, {kills} tools killed; {warm_kb:?} kB when warm, {final_kb} kB at the end");
    assert!(warm_kb.is_none_or(|warm_kb| final_kb < warm_kb * 3 / 2), "memory grew");
    editor.quit();
    assert_nothing_is_left(&project);
}
