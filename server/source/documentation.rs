//! The comment that documents a function, and the rules of use that it states in prose.

use std::sync::LazyLock;

use regex::Regex;

use super::comments::words;

/// The comment that ends the text, past blank lines and the lines of the declaration that it stands above.
pub fn last_comment(text: &str) -> String {
    const MOST_LINES_BETWEEN: usize = 2;
    let is_head = |line: &str| !line.ends_with([';', '}', '{', '/']) && !line.starts_with(['#', '/']);
    let mut upward = text.lines().rev().map(str::trim).peekable();
    (0..MOST_LINES_BETWEEN).for_each(|_| _ = upward.next_if(|line| is_head(line)));
    let mut lines = Vec::new();
    if upward.peek().is_some_and(|line| line.ends_with("*/")) {
        lines.extend(std::iter::from_fn(|| upward.next_if(|line| !line.contains("/*"))));
        // One that follows code is about that code.
        match upward.next() {
            Some(first) if first.starts_with("/*") => lines.push(first),
            _ => lines.clear(),
        }
    } else {
        lines.extend(upward.take_while(|line| line.starts_with("//") && !line.starts_with("//@")));
    }
    let bare =
        lines.iter().rev().map(|line| line.trim_end_matches("*/").trim_start_matches(['/', '*', '!']).trim());
    if lines.last().is_some_and(|first| first.starts_with("/*@")) {
        String::new()
    } else {
        bare.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub sentence: String,
    /// The positions of the parameters that it is about. With none, it is about the whole input.
    pub parameters: Vec<usize>,
    /// It limits a value, or else only says how large a buffer is.
    pub limits_value: bool,
    pub is_warning: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// `head` is a declaration as it was written, with its macros.
pub fn says_deprecated(comment: &str, head: &str) -> bool {
    static DEPRECATED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\A\s*(deprecated|obsolete)\b|[@\\]deprecated\b"));
    DEPRECATED.is_match(comment) || head.to_lowercase().contains("deprecated")
}

pub fn says_private(comment: &str) -> bool {
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\A\s*(private|internal)\b|[@\\](private|internal)\b|internal use|not part of the (public )?(api|interface)",
        )
    });
    PRIVATE.is_match(comment)
}

/// The sentences that ask something of the caller.
pub fn rules(comment: &str, parameters: &[&str]) -> Vec<Rule> {
    static PARAGRAPH: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\s*\n|\n[@\\-]"));
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A[@\\]?param\s*(?:\[[^\]]*\])?\s*(\w+)"));
    static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.;]\s+"));
    static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(must|shall|should|ha(s|ve) to|needs? to|cannot|make sure|assum(es|ed)|(is|are) (required|expected) to|in the range|at (least|most))\b",
        )
    });
    static OF_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)[<>]|\b(\d\w*|(non-?)?(zero|negative)|positive|range|less|greater|larger|smaller|longer|shorter|exceed|multiple|power|even|odd|between|within|least|most|sorted|valid (index|position|offset))\b",
        )
    });
    static OF_SIZE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\b(size|space|room|large|big|hold|length|bytes|terminat\w*|padd\w*)\b")
    });
    static UNSAFE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(un-?trusted|unsafe|undefined behaviou?r|behaviou?r is undefined|no (\w+ ){0,2}check(s|ing)?|(does not|doesn't|do not|don't) (check|validate))\b",
        )
    });
    let mut found = Vec::new();
    for paragraph in PARAGRAPH.split(comment).map(str::trim) {
        let subject =
            TAGGED.captures(paragraph).and_then(|tag| parameters.iter().position(|name| *name == &tag[1]));
        let is_warning = words(paragraph)
            .next()
            .is_some_and(|first| ["warning", "pre", "attention"].contains(&&*first.to_lowercase()));
        for sentence in SENTENCE_END.split(paragraph) {
            let named =
                (0..parameters.len()).filter(|&at| words(sentence).any(|word| word == parameters[at]));
            let is_order = sentence.to_lowercase().trim_start().starts_with("make sure");
            let subject = subject.or((is_order && parameters.len() == 1).then_some(0));
            let about: Vec<usize> = subject.map_or_else(|| named.collect(), |subject| vec![subject]);
            let asked = DEMAND.find(sentence).map_or("", |demand| &sentence[demand.start()..]);
            let (is_unsafe, limits_value) = (UNSAFE.is_match(sentence), OF_VALUE.is_match(asked));
            let demands = !asked.is_empty() && (limits_value || OF_SIZE.is_match(sentence));
            if is_unsafe || (demands && (is_warning || !about.is_empty())) {
                let sentence =
                    sentence.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches('.').into();
                let (limits_value, is_warning) =
                    (limits_value || is_unsafe, is_warning || is_unsafe || is_order);
                found.push(Rule { sentence, parameters: about, limits_value, is_warning });
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comment_is_the_one_just_above() {
        assert_eq!(last_comment("/* One. */\nint a;\n/**\r\n * Two.\r\n */\r\nAPI int\r\n").trim(), "Two.");
        assert_eq!(last_comment("// One\n// and two.\n"), "One\nand two.");
        for other in ["/* One. */\nint a;\n", "int a; /* Of a. */\n", "/*@ requires n > 0; */\n"] {
            assert_eq!(last_comment(other), "", "{other}");
        }
    }

    #[test]
    fn a_rule_is_a_demand_on_a_parameter() {
        let comment = "Copies text. The result must be freed. Note 2: `to` must be given.\n@param to Must not be NULL.\n\
            @param size The room. It must be\neven.\n@return The length, which should be small.\n\nNo bounds checks.";
        let found: Vec<_> =
            rules(comment, &["to", "size"]).into_iter().map(|it| (it.sentence, it.parameters)).collect();
        assert_eq!(found, [("It must be even".into(), vec![1]), ("No bounds checks".into(), vec![])]);
    }
}
