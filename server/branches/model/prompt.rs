//! The files of `prompts/`, and how their `{{gaps}}` are filled.
//! The gaps come late in the longest prompt, since servers cache the start that requests share.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const SYSTEM: &str = include_str!("../../../prompts/system.md");
pub const UNREADABLE: &str = include_str!("../../../prompts/unreadable.md");
pub const PROPERTY_SAFETY: &str = include_str!("../../../prompts/property-safety.md");
pub const PROPERTY_CONTRACTS: &str = include_str!("../../../prompts/property-contracts.md");
pub const PROPERTY_UNREACH_CALL: &str = include_str!("../../../prompts/property-unreach-call.md");
pub const SCALE: &str = include_str!("../../../prompts/scale.md");
pub const INVARIANTS: &str = include_str!("../../../prompts/invariants.md");
pub const INVARIANTS_MISSED: &str = include_str!("../../../prompts/invariants-missed.md");
pub const COUNTEREXAMPLE: &str = include_str!("../../../prompts/counterexample.md");
pub const COUNTEREXAMPLE_MISSED: &str = include_str!("../../../prompts/counterexample-missed.md");
pub const COUNTEREXAMPLE_GENERATOR: &str = include_str!("../../../prompts/counterexample-generator.md");
pub const SCALE_MISSED: &str = include_str!("../../../prompts/scale-missed.md");
pub const FIX: &str = include_str!("../../../prompts/fix.md");
pub const FIX_MISSED: &str = include_str!("../../../prompts/fix-missed.md");
pub const DRIVER: &str = include_str!("../../../prompts/driver.md");
pub const REQUIRES: &str = include_str!("../../../prompts/requires.md");
pub const SUGGESTION_MISSED: &str = include_str!("../../../prompts/suggestion-missed.md");

/// Fills all gaps in one pass, so a `{{name}}` in the user's code stays as it is.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    static GAP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{(\w+)\}\}").expect("the pattern is valid"));
    let value_of = |gap: &Captures| {
        let value = values.iter().find(|(name, _)| *name == &gap[1]);
        debug_assert!(value.is_some(), "nothing fills {}", &gap[0]);
        value.map_or("", |(_, value)| value.trim_end())
    };
    GAP.replace_all(template, value_of).trim_end().to_owned()
}

/// A Markdown list, or `if_empty`.
pub fn list(items: &[String], if_empty: &str) -> String {
    if items.is_empty() {
        return if_empty.to_owned();
    }
    items.iter().map(|item| format!("- {item}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_never_read_as_a_template() {
        let filled = fill("{{code}} {{n}}", &[("code", "int a[1][1] = {{n}}; $1"), ("n", "2")]);
        assert_eq!(filled, "int a[1][1] = {{n}}; $1 2");
    }
}
