//! Why a file could not be checked, placed on the line that the message names.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::anchor::{Anchor, Snapshot};

#[derive(Debug)]
pub struct Problem {
    pub message: String,
    /// In the checked file.
    pub place: Anchor,
    /// The line that is at fault, when that is in another file.
    pub cause: Option<Anchor>,
}

impl Problem {
    pub fn new(message: &str, checked: &Path, snapshot: impl Fn(&Path) -> Arc<Snapshot>) -> Self {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?:^|\()(/.+?):(\d+):").expect("a valid pattern"));
        let own = snapshot(checked);
        let mut problem = Self { message: message.into(), place: own.whole_line(0), cause: None };
        let Some(found) = PLACE.captures(message) else { return problem };
        let (file, line) = (Path::new(&found[1]), found[2].parse().unwrap_or(1usize));
        let named = snapshot(file).whole_line(line.saturating_sub(1));
        if named.path == problem.place.path {
            problem.place = named;
        } else if file.is_file() {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let includes_it = |line: &usize| {
                let written = own.text.slice(own.text.trimmed_line(*line));
                written.starts_with('#') && written.split(['"', '<', '>', '/']).any(|part| part == name)
            };
            problem.place = own.whole_line((0..own.text.line_count()).find(includes_it).unwrap_or(0));
            problem.cause = Some(named);
        }
        if let Some(short) = checked.parent().and_then(|folder| file.strip_prefix(folder).ok()) {
            problem.message = message.replacen(&found[1], &short.to_string_lossy(), 1);
        }
        problem
    }
}
