//! Keeps the lines that a stored verdict names, as in `ring.c:12`, right when comments move the code.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::Conclusion;
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::proof::short_place;
use crate::source::translation::Function;

static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.\w+:\d+\b").expect("a valid pattern"));

/// A line as it was written, and where it is among the lines of code of its function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    written: String,
    function: String,
    position: usize,
}

fn as_text(conclusion: &Conclusion) -> String {
    serde_json::to_string(conclusion).expect("every conclusion can be written")
}

fn lines_of_code(function: Function<'_>) -> impl Iterator<Item = String> {
    let lines = function.home.code[function.range.clone()].split_inclusive('\n');
    let starts =
        lines.scan(function.range.start, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    starts.filter(|(_, line)| !line.trim().is_empty()).map(move |(start, _)| {
        let place = function.home.locate(start);
        short_place(&place.file, place.line)
    })
}

/// `None` if it names a line that is in none of the unit's functions.
pub fn named_in(conclusion: &Conclusion, program: &Program, unit: &Unit) -> Option<Vec<Place>> {
    let text = as_text(conclusion);
    let mut ends: Vec<usize> = PLACE.find_iter(&text).map(|found| found.end()).collect();
    let mut places = Vec::new();
    for function in program.graph.functions(&unit.reaches) {
        for (position, written) in lines_of_code(function).enumerate() {
            if ends.is_empty() {
                return Some(places);
            }
            if ends.extract_if(.., |end| text[..*end].ends_with(&written)).count() > 0 {
                places.push(Place { written, function: function.name.to_owned(), position });
            }
        }
    }
    ends.is_empty().then_some(places)
}

/// The same conclusion about the same code, with today's lines.
pub fn followed(
    conclusion: &Conclusion,
    places: &[Place],
    program: &Program,
    unit: &Unit,
) -> Option<Conclusion> {
    let now = |place: &Place| {
        let function = program.graph.functions(&unit.reaches).find(|it| it.name == place.function)?;
        Some((place.written.clone(), lines_of_code(function).nth(place.position)?))
    };
    let moves: Vec<(String, String)> = places.iter().map(now).collect::<Option<_>>()?;
    let text = as_text(conclusion);
    let moved = PLACE.replace_all(&text, |found: &Captures<'_>| {
        let found = found.get_match();
        let line = moves
            .iter()
            .find(|(old, _)| text[..found.end()].ends_with(old))
            .and_then(|it| it.1.rsplit_once(':'));
        let (extension, old_line) = found.as_str().split_once(':').unwrap_or_default();
        format!("{extension}:{}", line.map_or(old_line, |(_, line)| line))
    });
    let mut conclusion: Conclusion = serde_json::from_str(&moved).ok()?;
    conclusion.lines.iter_mut().for_each(|lines| lines.follow(program));
    Some(conclusion)
}
