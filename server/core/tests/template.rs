//! Turns the templates in `themes/` into C. A file has sections that start with `//// case NAME` or `//// rule NAME`.
//!
//! | Text | Becomes |
//! |---|---|
//! | `@(a @ b)` | One of these. Deep in a case, it is the first. |
//! | `$name` | One alternative of that rule, likewise |
//! | `$name1` | The same, chosen once in a case for each digit |
//! | `@!(a @ b @ c)` | `a`. Planting a fault takes another, which a sanitizer must then see. |
//! | `@?(a @ b @ c)` | The same for a fault that no sanitizer sees |

use std::collections::HashMap;

use fastrand::Rng;

const DEEPEST: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Planted {
    Visible,
    Invisible,
}

#[derive(Default)]
pub struct Theme {
    pub cases: Vec<String>,
    rules: HashMap<String, String>,
}

pub struct Expansion {
    pub text: String,
    /// How many faults could be planted.
    pub faults: usize,
    pub planted: Option<Planted>,
}

struct Expander<'a> {
    theme: &'a Theme,
    random: Rng,
    chosen: HashMap<String, String>,
    wanted_fault: Option<usize>,
    faults: usize,
    planted: Option<Planted>,
}

impl Theme {
    pub fn read(name: &str) -> Self {
        let mut theme = Self::default();
        for file in ["common", name] {
            let path = format!("{}/server/core/tests/themes/{file}.txt", env!("CARGO_MANIFEST_DIR"));
            for section in std::fs::read_to_string(path).unwrap().split("//// ").skip(1) {
                let (head, body) = section.split_once('\n').unwrap();
                match head.strip_prefix("rule ") {
                    Some(name) => _ = theme.rules.insert(name.into(), body.into()),
                    None => theme.cases.push(format!("/* {head} */\n{body}")),
                }
            }
        }
        theme
    }

    /// With the same seed, the text is the same up to the fault.
    pub fn expand(&self, template: &str, seed: u64, wanted_fault: Option<usize>) -> Expansion {
        let (random, chosen) = (Rng::with_seed(seed), HashMap::new());
        let mut expander = Expander { theme: self, random, chosen, wanted_fault, faults: 0, planted: None };
        let text = expander.expand(template, 0);
        Expansion { text, faults: expander.faults, planted: expander.planted }
    }
}

impl Expander<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize) -> String {
        let mut text = String::new();
        while let Some(at) = rest.find(['@', '$']) {
            text += &rest[..at];
            if let Some(after) = rest[at..].strip_prefix('$') {
                let name;
                (name, rest) = after.split_at(
                    after
                        .find(|letter: char| !letter.is_alphanumeric() && letter != '_')
                        .unwrap_or(after.len()),
                );
                text += &self.rule(name, depth);
                continue;
            }
            let (mark, after) = rest[at + 1..].split_once('(').unwrap();
            let all;
            (all, rest) = alternatives(after);
            text += &match mark {
                "" => self.choose(&all, depth),
                "!" => self.plant(&all, Planted::Visible, depth),
                "?" => self.plant(&all, Planted::Invisible, depth),
                _ => panic!("`@{mark}(` means nothing"),
            };
        }
        text + rest
    }

    fn rule(&mut self, name: &str, depth: usize) -> String {
        let rule = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        if let Some(known) = self.chosen.get(name) {
            return known.clone();
        }
        let body = self.theme.rules.get(rule).unwrap_or_else(|| panic!("there is no rule `{rule}`"));
        // A rule that names no other cannot go on for ever.
        let text = self.choose(&alternatives(body).0, if body.contains('$') { depth } else { 0 });
        self.chosen.extend((rule != name).then(|| (name.to_owned(), text.clone())));
        text
    }

    fn choose(&mut self, all: &[&str], depth: usize) -> String {
        let at = if depth < DEEPEST { self.random.usize(..all.len()) } else { 0 };
        self.expand(all[at], depth + 1)
    }

    fn plant(&mut self, all: &[&str], kind: Planted, depth: usize) -> String {
        let first = self.faults;
        self.faults += all.len() - 1;
        let wanted = self.wanted_fault.filter(|wanted| (first..self.faults).contains(wanted));
        self.planted = self.planted.or(wanted.map(|_| kind));
        self.expand(all[wanted.map_or(0, |wanted| wanted - first + 1)], depth)
    }
}

/// Those up to the first `)` that closes nothing, and the text after it.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut all, mut start, mut open) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        match letter {
            '(' => open += 1,
            ')' if open == 0 => {
                all.push(text[start..at].trim());
                return (all, &text[at + 1..]);
            }
            ')' => open -= 1,
            '@' if open == 0 && text[at + 1..].starts_with(char::is_whitespace) => {
                all.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    all.push(text[start..].trim());
    (all, "")
}
