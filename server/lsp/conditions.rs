//! Proposes preconditions that the known failing inputs break. Only a trial says whether one is enough.

use crate::harness::Term;
use crate::replay::FailureKind;
use crate::source::c_text::string_literal;

/// The arguments of one failing call, shrunk as far as they go.
pub type Arguments = Vec<(String, Term)>;

/// Round limits, from the loosest. Sums and products of numbers within them fit the usual types.
const ROUND_LIMITS: [f64; 6] = [1e18, 1e9, 1e6, 1e4, 1e3, 1e2];

/// What a condition speaks of.
#[derive(Clone, Debug, PartialEq)]
pub enum Guess {
    Parameter(String),
    /// The size of every number that plays a part.
    Magnitudes,
}

/// The likeliest first. Shrinking leaves zero in what the failure does not need, or needs to be zero.
pub fn guesses(kind: FailureKind, failing: &Arguments) -> Vec<Guess> {
    let weight = |term: &Term| match term {
        Term::Null if kind == FailureKind::NullDereference => f64::INFINITY,
        Term::Null => -1.0,
        Term::Number(value, _) if *value == 0.0 && kind == FailureKind::DivisionByZero => f64::INFINITY,
        Term::Number(value, _) => value.abs(),
        Term::Text(bytes) => bytes.len() as f64,
    };
    // Among equals the last goes first, as a divisor or an index tends to.
    let mut parameters: Vec<_> = failing.iter().rev().collect();
    parameters.sort_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)));
    let mut guesses: Vec<_> = parameters.iter().map(|(name, _)| Guess::Parameter(name.clone())).collect();
    if kind == FailureKind::SignedOverflow {
        let is_one_number = numbers(failing).filter(|(_, value)| *value != 0.0).count() < 2;
        guesses.insert(usize::from(is_one_number).min(guesses.len()), Guess::Magnitudes);
    }
    guesses
}

impl Guess {
    /// A C condition that each of the `failing` calls breaks. `None` when this guess has no more to offer.
    pub fn condition(&self, kind: FailureKind, failing: &[Arguments]) -> Option<String> {
        let Self::Parameter(name) = self else { return magnitudes(failing) };
        let term = |call| <[_]>::iter(call).find(|(other, _): &&(String, Term)| other == name);
        let terms: Vec<&Term> = failing.iter().map(|call| Some(&term(call)?.1)).collect::<Option<_>>()?;
        // For these, what lies beyond the smallest failing input fails too.
        let is_threshold = matches!(
            kind,
            FailureKind::OutOfBounds | FailureKind::SignedOverflow | FailureKind::InvalidShift
        );
        match terms[..] {
            [Term::Null] => Some(format!("{name} != 0")),
            [Term::Number(value, spelled)] if !is_threshold && value.is_finite() => {
                Some(format!("{name} != {spelled}"))
            }
            [Term::Text(bytes)] if bytes.is_empty() => Some(format!("{name}[0] != '\\0'")),
            [Term::Text(bytes)] if is_threshold => {
                Some(format!("__builtin_strlen({name}) < {}", bytes.len()))
            }
            [Term::Text(bytes)] => {
                // These would end the clause or its comment.
                let literal = string_literal(bytes).replace(';', "\\073").replace('/', "\\057");
                Some(format!("__builtin_strcmp({name}, {literal}) != 0"))
            }
            _ => range(name, &terms),
        }
    }
}

/// The widest range near zero that holds none of the values.
fn range(name: &str, terms: &[&Term]) -> Option<String> {
    // Each bound needs an example or two. After more, the limit depends on something else.
    const MOST_EXAMPLES: usize = 4;
    let mut values = Vec::new();
    for term in terms {
        match term {
            Term::Number(value, spelled) if value.is_finite() => values.push((*value, spelled)),
            _ => return None,
        }
    }
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut split = values.partition_point(|(value, _)| *value <= 0.0);
    while split > 0 && values.get(split).is_some_and(|next| next.0 - values[split - 1].0 == 1.0) {
        split += 1;
    }
    let lower = values[..split].last().map(|(_, spelled)| match spelled.as_str() {
        "-1" => format!("{name} >= 0"),
        _ => format!("{name} > {spelled}"),
    });
    let upper = values.get(split).map(|(_, spelled)| format!("{name} < {spelled}"));
    (values.len() <= MOST_EXAMPLES).then(|| lower.into_iter().chain(upper).collect::<Vec<_>>().join(" && "))
}

/// A lower limit only for what was seen negative, since C would misread one for an unsigned number.
fn magnitudes(failing: &[Arguments]) -> Option<String> {
    let largest = |call| numbers(call).map(|(_, value)| value.abs()).fold(0.0, f64::max);
    let limit = ROUND_LIMITS.into_iter().find(|limit| failing.iter().all(|call| largest(call) > *limit))?;
    let mut bounds = Vec::new();
    for (name, _) in numbers(failing.first()?) {
        let values = || failing.iter().flat_map(numbers).filter(|(other, _)| *other == name).map(|(_, v)| v);
        let is_signed = values().any(|value| value < 0.0);
        bounds.extend(is_signed.then(|| format!("{name} >= -{limit}")));
        bounds.extend(values().any(|value| value != 0.0).then(|| format!("{name} <= {limit}")));
    }
    (!bounds.is_empty()).then(|| bounds.join(" && "))
}

fn numbers(call: &Arguments) -> impl Iterator<Item = (&str, f64)> {
    call.iter().filter_map(|(name, term)| match term {
        Term::Number(value, _) => Some((name.as_str(), *value)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_index(failing: &[i32]) -> Option<String> {
        let call = |value: &i32| vec![("i".into(), Term::Number((*value).into(), value.to_string()))];
        let calls: Vec<Arguments> = failing.iter().map(call).collect();
        Guess::Parameter("i".into()).condition(FailureKind::OutOfBounds, &calls)
    }

    #[test]
    fn a_range_is_never_empty_and_holds_no_failing_value() {
        assert_eq!(for_index(&[8, -1]).unwrap(), "i >= 0 && i < 8");
        assert_eq!(for_index(&[0, 13]).unwrap(), "i > 0 && i < 13");
        assert_eq!(for_index(&[0, 1, 10]).unwrap(), "i > 1 && i < 10");
        assert_eq!(for_index(&[9, 8, 7, 6, 5]), None);
    }

    #[test]
    fn a_string_cannot_end_the_comment() {
        let calls = [vec![("s".into(), Term::Text(b"*/;".into()))]];
        let condition = Guess::Parameter("s".into()).condition(FailureKind::Assertion, &calls);
        assert_eq!(condition.unwrap(), r#"__builtin_strcmp(s, "*\057\073") != 0"#);
    }
}
