//! Cuts what a failing test printed down to the user's own code.

use std::sync::LazyLock;

use regex::Regex;

/// Leaves out the frames of the sanitizer, the C library and the runner, and the map of shadow memory.
/// AddressSanitizer's report gets a last line that names the user's.
pub fn in_users_terms(complaint: &str) -> String {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s+#\d+ 0x\w+ +(?:in (\S+) (/.*?)(:\d+))?").expect("the pattern is valid")
    });
    let (mut text, mut first_place) = (String::new(), None);
    for line in complaint.lines().take_while(|line| !line.starts_with("Shadow bytes around")) {
        if let Some(frame) = FRAME.captures(line) {
            // The libraries' sources are where they were built, and not on this machine.
            let is_here = frame.get(2).is_some_and(|file| std::path::Path::new(file.as_str()).is_file());
            if !is_here || frame[1] == *"main" || frame[1].starts_with("disprove_") {
                continue;
            }
            first_place.get_or_insert_with(|| format!(" at {}{} in {}", &frame[2], &frame[3], &frame[1]));
        }
        text.extend([line, "\n"]);
    }
    if let Some((_, rest)) = complaint.split_once("ERROR: AddressSanitizer: ") {
        let kind = rest.lines().next().unwrap_or_default().split(" on ").next().unwrap_or_default();
        text += &format!("SUMMARY: {kind}{}\n", first_place.unwrap_or_default());
    }
    text
}
