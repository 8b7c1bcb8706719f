//! Makes one function of an earlier call that several units have, which would else be most of what the compiler reads.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::source::types::Type;

/// Each compiler ignores the other's.
const NO_COVERAGE: &str = "__attribute__((no_sanitize_coverage, no_sanitize(\"coverage\")))";

/// What may differ between two units' texts for one call. Literals, members and tags are matched only to be skipped.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.|->|\b(?:struct|union|enum) )\w+"#;
    let draw = r"(?<draw>__disprove_(?:choice|length|bool|[iuf]\d+|drawing_call_\d+)\()(?<site>\d+)";
    Regex::new(&format!(r"{skipped}|{draw}|(?<temporary>__disprove_\d+)|(?<name>\w+)"))
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct SharedCalls {
    /// By parameters and body.
    numbers: HashMap<String, usize>,
    unwritten: String,
}

impl SharedCalls {
    /// A statement that does what `block` does. `outer` are the harness's variables around it.
    pub fn statement(&mut self, block: &str, outer: &[(String, Type)]) -> String {
        let (mut first_site, mut temporaries, mut used) = (None, Vec::new(), Vec::new());
        let body = PART.replace_all(block, |part: &Captures<'_>| {
            let variable =
                part.name("name").and_then(|it| outer.iter().rposition(|(name, _)| name == it.as_str()));
            if let Some(site) = part.name("site").and_then(|site| site.as_str().parse::<i64>().ok()) {
                format!("{}__disprove_site + {}", &part["draw"], site - *first_site.get_or_insert(site))
            } else if let Some(temporary) = part.name("temporary") {
                format!("__disprove_{}", place_in(&mut temporaries, temporary.as_str().to_owned()))
            } else if let Some(variable) = variable {
                format!("(*__disprove_outer_{})", place_in(&mut used, variable))
            } else {
                part[0].to_owned()
            }
        });
        let site = first_site.map(|site| ("unsigned __disprove_site".to_owned(), site.to_string()));
        let variables = used.iter().map(|&it| &outer[it]).enumerate().map(|(place, (name, of_type))| {
            (of_type.pointer_to().declare(&format!("__disprove_outer_{place}")), format!("&{name}"))
        });
        let (parameters, arguments): (Vec<_>, Vec<_>) = site.into_iter().chain(variables).unzip();
        let name = |number| format!("__disprove_{}call_{number}", first_site.map_or("", |_| "drawing_"));
        let next = self.numbers.len();
        let number =
            self.numbers.entry(format!("({}) {body}", parameters.join(", "))).or_insert_with_key(|rest| {
                self.unwritten += &format!("static {NO_COVERAGE} void {}{rest}", name(next));
                next
            });
        format!("{}({});\n", name(*number), arguments.join(", "))
    }

    /// The functions that are new since the last call.
    pub fn take_definitions(&mut self) -> String {
        std::mem::take(&mut self.unwritten)
    }
}

fn place_in<T: PartialEq>(seen: &mut Vec<T>, item: T) -> usize {
    seen.iter().position(|it| *it == item).unwrap_or_else(|| {
        seen.push(item);
        seen.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::types::NumberClass;

    #[test]
    fn two_units_share_a_call_whatever_their_names_and_sites() {
        let mut shared = SharedCalls::default();
        let mut statement = |object: &str, site: u32| {
            let block = format!(
                "{{ int __disprove_{site} = __disprove_i32({site}); put({object}, p->list, \"list\", __disprove_u8({})); }}",
                site + 1
            );
            shared.statement(&block, &[(object.into(), Type::integer("int", NumberClass::Signed, 4))])
        };
        assert_eq!(statement("list", 3), "__disprove_drawing_call_0(3, &list);\n");
        assert_eq!(statement("other", 40), "__disprove_drawing_call_0(40, &other);\n");
        let definition = shared.take_definitions();
        let call = "put((*__disprove_outer_0), p->list, \"list\", __disprove_u8(__disprove_site + 1)); }";
        assert!(definition.ends_with(call) && definition.matches("static").count() == 1, "{definition}");
    }
}
