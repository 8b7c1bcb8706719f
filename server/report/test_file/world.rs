//! Gives a test file the model of the outside world: only the parts that its code calls, and each of them once.

use crate::harness::world::{FACTS, PARTS, StandIns};
use crate::source::syntax::Edit;

const END_MARK: &str = "// ---- The end of the outside world. ----";

/// The model stands before the code under test, whose macros could change it.
pub fn insertion(stand_ins: &StandIns, test: &str, text: &str, before_source: usize) -> Edit {
    let end = text.find(END_MARK);
    let is_handed_one =
        ["WORLD_STREAM(", "WORLD_OPEN_FILE(", "WORLD_PEER("].iter().any(|it| test.contains(it));
    let mut is_needed = PARTS.each_ref().map(|part| stand_ins.names().any(|name| part.has(name)));
    is_needed[0] |= is_needed[1] || is_handed_one;
    let first_line = |part: &'static str| part.lines().next().unwrap_or_default();
    let parts =
        PARTS.iter().zip(is_needed).filter(|(part, needed)| *needed && !text.contains(first_line(part.text)));
    let mut added: String = parts.map(|(part, _)| format!("{}\n", part.text)).collect();
    let lines = stand_ins.names().map(|name| format!("DISPROVE_STAND_IN({name});"));
    added.extend(lines.filter(|line| !text.contains(line)).map(|line| line + "\n"));
    match end {
        Some(end) => Edit::insert(end, added),
        None => {
            let (names, script) = (include_str!("world_names.c"), include_str!("world.c"));
            Edit::insert(before_source, format!("{FACTS}\n{names}\n{script}\n{added}{END_MARK}\n\n"))
        }
    }
}
