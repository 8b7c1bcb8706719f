//! Keeps long values short enough to read.

const LONGEST_SHOWN: usize = 120;

/// `{1, 0 ×500, 7}`
pub fn list_with_runs(values: impl Iterator<Item = String>) -> String {
    let values: Vec<String> = values.collect();
    let run = |equal: &[String]| {
        if equal.len() > 3 { format!("{} ×{}", equal[0], equal.len()) } else { equal.join(", ") }
    };
    shorten(format!(
        "{{{}}}",
        values.chunk_by(|a, b| a == b).take(LONGEST_SHOWN).map(run).collect::<Vec<_>>().join(", ")
    ))
}

pub fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_SHOWN) {
        text.replace_range(end..text.len() - 1, "…");
    }
    text
}
