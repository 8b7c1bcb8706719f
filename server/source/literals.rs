//! The constants that code mentions, which make good inputs.

use std::collections::HashMap;

use super::c_text::unescape;
use super::syntax::{descendants, integer_literal};
use super::translation::Translation;

/// Each list starts with the most frequent.
#[derive(Debug, Default)]
pub struct Literals {
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    pub strings: Vec<Vec<u8>>,
}

impl Literals {
    /// Those in the definitions of these names.
    pub fn of<'a>(translations: &[&Translation], names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
        for name in names {
            for source in translations {
                let Some((_, range)) = source.definition_of(name) else { continue };
                // The arguments of a failed assertion are its text and place, and no input.
                let mut skip_until = 0;
                for node in descendants(source.node_at(range)) {
                    match node.kind() {
                        "call_expression" if source.code_of(node).starts_with("__assert_fail") => {
                            skip_until = node.end_byte()
                        }
                        kind @ ("number_literal" | "char_literal" | "string_literal")
                            if node.start_byte() >= skip_until =>
                        {
                            *counts.entry((kind, source.code_of(node))).or_default() += 1;
                        }
                        _ => {}
                    }
                }
            }
        }
        let mut ranked: Vec<_> = counts.into_iter().collect();
        ranked.sort_by_key(|&(literal, count)| (std::cmp::Reverse(count), literal));
        let mut literals = Self::default();
        for ((kind, text), _) in ranked {
            let quoted = || unescape(text.get(1..text.len().saturating_sub(1)).unwrap_or_default());
            match (kind, integer_literal(text)) {
                ("string_literal", _) => literals.strings.push(quoted()),
                ("char_literal", _) => {
                    literals.integers.extend(quoted().first().map(|&byte| i128::from(byte)))
                }
                (_, Some(integer)) => literals.integers.push(integer),
                _ => literals.floats.extend(text.trim_end_matches(['f', 'F', 'l', 'L']).parse::<f64>()),
            }
        }
        literals.strings.retain(|string| !string.is_empty() && string.len() <= 100);
        literals
    }
}
