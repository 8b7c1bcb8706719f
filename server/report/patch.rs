//! A change to a file, as a unified diff.

use std::path::Path;

use similar::TextDiff;

use super::shown;
use crate::source::c_text::string_literal;

/// In the form that `git apply` and `patch -p1` take.
pub fn unified(path: &Path, before: &str, after: &str) -> String {
    let name = |side: &str| match format!("{side}/{}", shown(path).trim_start_matches('/')) {
        name if name
            .contains(|it: char| it.is_control() || it.is_whitespace() || it == '"' || it == '\\') =>
        {
            string_literal(name.as_bytes())
        }
        name => name,
    };
    TextDiff::from_lines(before, after).unified_diff().header(&name("a"), &name("b")).to_string()
}
