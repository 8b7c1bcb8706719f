//! The lines that the searches of many functions reached, taken together, and the same as an lcov tracefile.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::{may_replace, shown};
use crate::project::{LoadError, read_text};
use crate::race::{UnitResult, Verdict};

/// Each count is of the checked functions whose runs got there.
#[derive(Debug, Default)]
pub struct FileCoverage<'a> {
    pub lines: BTreeMap<u32, u32>,
    /// By first line and name.
    functions: BTreeMap<(u32, &'a str), u32>,
}

/// A line that no run reached is listed only if it matters to a result that `lacks_lines`.
pub fn merged<'a>(
    results: impl IntoIterator<Item = &'a UnitResult>,
    lacks_lines: impl Fn(Verdict) -> bool,
) -> BTreeMap<&'a Path, FileCoverage<'a>> {
    let mut files = BTreeMap::<&Path, FileCoverage>::new();
    for UnitResult { conclusion, .. } in results {
        let lacks_lines = lacks_lines(conclusion.verdict);
        let functions = conclusion.lines.iter().flat_map(|lines| &lines.functions);
        for function in functions.filter(|it| lacks_lines || !it.reached.is_empty()) {
            let file = files.entry(&function.file).or_default();
            *file.functions.entry((function.extent.0, &function.name)).or_default() +=
                u32::from(!function.reached.is_empty());
            function.reached.iter().for_each(|&line| *file.lines.entry(line).or_default() += 1);
            for &line in function.unreached.iter().filter(|_| lacks_lines) {
                file.lines.entry(line).or_default();
            }
        }
    }
    files
}

pub fn may_write(path: &Path) -> Result<(), LoadError> {
    let is_tracefile =
        || read_text(path).is_ok_and(|text| text.starts_with("TN:") || text.starts_with("SF:"));
    may_replace(path, "an lcov tracefile", is_tracefile)
}

/// A proof ends the search early, and covers the lines that were left.
pub fn lcov<'a>(results: impl IntoIterator<Item = &'a UnitResult>) -> String {
    let mut text = String::new();
    for (path, FileCoverage { lines, functions }) in merged(results, |verdict| verdict != Verdict::Proved) {
        let path = shown(path);
        // The format has no escapes.
        if path.contains(['\n', '\r']) {
            continue;
        }
        _ = writeln!(text, "TN:disprove\nSF:{path}");
        functions.keys().for_each(|(line, name)| _ = writeln!(text, "FN:{line},{name}"));
        functions.iter().for_each(|((_, name), count)| _ = writeln!(text, "FNDA:{count},{name}"));
        let entered = functions.values().filter(|&&count| count > 0).count();
        _ = writeln!(text, "FNF:{}\nFNH:{entered}", functions.len());
        lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        let reached = lines.values().filter(|&&count| count > 0).count();
        _ = writeln!(text, "LF:{}\nLH:{reached}\nend_of_record", lines.len());
    }
    text
}
