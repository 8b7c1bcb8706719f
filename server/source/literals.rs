//! The constants that code mentions, which make good inputs.

use std::collections::HashMap;
use std::ops::Range;

use super::c_text::unescape;
use super::syntax::{descendants, integer_literal};
use super::translation::Translation;

const KINDS: [&str; 3] = ["number_literal", "char_literal", "string_literal"];

/// The kind and the bytes of each literal in one definition.
pub(super) type Places = Vec<(&'static str, Range<usize>)>;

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
                let places =
                    source.literals.entry(range.start).or_insert_with(|| places(source, range)).clone();
                for (kind, place) in places {
                    *counts.entry((kind, &source.code[place])).or_default() += 1;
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

fn places(source: &Translation, definition: &Range<usize>) -> Places {
    // The arguments of a failed assertion are its text and place, and no input.
    let (mut places, mut skip_until) = (Vec::new(), 0);
    for node in descendants(source.node_at(definition)) {
        if node.kind() == "call_expression" && source.code_of(node).starts_with("__assert_fail") {
            skip_until = node.end_byte();
        }
        let kind = KINDS.into_iter().find(|kind| *kind == node.kind() && node.start_byte() >= skip_until);
        places.extend(kind.map(|kind| (kind, node.byte_range())));
    }
    places
}
