//! Reads what CBMC prints.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::LazyLock;

use regex::Regex;

use super::NoAnswer;
use crate::tools::process::was_killed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Holds,
    Fails,
    /// Undecided, or only reached after undefined behaviour.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `assert`, or `__CPROVER_assert` with its text as the description.
    Assertion,
    /// A loop or a recursion can go past the bound.
    Unwinding,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    /// Such as `main.assertion.1`.
    pub id: String,
    pub class: Class,
    pub description: String,
    pub file: PathBuf,
    pub line: u32,
    pub status: Status,
}

/// One call of `__CPROVER_input`: its name, and the bits of each further argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub values: Vec<u64>,
    /// The next line to run in a file whose name is not in angle brackets, or 0.
    pub calling_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub property: String,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub properties: Vec<Property>,
    pub traces: Vec<Trace>,
    /// Each warning that CBMC left something out.
    pub warnings: Vec<String>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `None` unless the list of results agrees with CBMC's own count and exit status.
pub(super) fn report(stdout: &str, exit_code: Option<i32>) -> Option<Report> {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\*\* (\d+) of (\d+) failed"));
    let mut report = Report::default();
    let mut file = "";
    let mut counts = None;
    for line in stdout.lines() {
        if let Some(id) = line.strip_prefix("Trace for ") {
            report.traces.push(Trace { property: id.trim_end_matches(':').to_owned(), inputs: Vec::new() });
        } else if line.starts_with("** ") {
            counts = SUMMARY
                .captures(line)
                .and_then(|found| Some((found[1].parse().ok()?, found[2].parse().ok()?)));
        } else if let Some(trace) = report.traces.last_mut() {
            trace.inputs.extend(line.strip_prefix("  INPUT ").and_then(input));
            if let Some(number) = real_line(line) {
                let unplaced = trace.inputs.iter_mut().rev().take_while(|input| input.calling_line == 0);
                unplaced.for_each(|input| input.calling_line = number);
            }
        } else if let Some(property) = property(line, file) {
            report.properties.push(property);
        } else if let Some((name, _)) = line.rsplit_once(" function ") {
            file = name;
        }
    }
    let failed = report.properties.iter().filter(|property| property.status == Status::Fails).count();
    // A program with no property gets no count, and then only the banner shows that CBMC spoke.
    let counts = counts.or(stdout.contains("CBMC version ").then_some((0, 0)));
    let is_whole = counts == Some((failed, report.properties.len()));
    let (code, last_words) =
        if failed == 0 { (0, "VERIFICATION SUCCESSFUL") } else { (10, "VERIFICATION FAILED") };
    (is_whole && exit_code == Some(code) && stdout.trim_end().ends_with(last_words)).then_some(report)
}

/// Reads `[main.unwind.0] line 7 unwinding assertion loop 0: FAILURE`.
fn property(line: &str, file: &str) -> Option<Property> {
    let (id, rest) = line.strip_prefix('[')?.split_once("] ")?;
    let (rest, status) = rest.rsplit_once(": ")?;
    let status = match status {
        "SUCCESS" => Status::Holds,
        "FAILURE" => Status::Fails,
        "UNKNOWN" | "ERROR" => Status::Unknown,
        _ => return None,
    };
    // The file is named here when it is not that of the heading.
    let elsewhere = rest.strip_prefix("file ").and_then(|rest| rest.split_once(" line "));
    let (file, placed) =
        elsewhere.map_or((file, rest.strip_prefix("line ")), |(file, rest)| (file, Some(rest)));
    let numbered = placed.and_then(|rest| rest.split_once(' '));
    let (line, description) = numbered.map_or((0, rest), |(line, text)| (line.parse().unwrap_or(0), text));
    let class = match id.split('.').nth(1).unwrap_or_default() {
        "assertion" => Class::Assertion,
        "unwind" | "recursion" => Class::Unwinding,
        _ => Class::Other,
    };
    Some(Property {
        id: id.to_owned(),
        class,
        description: description.to_owned(),
        file: file.into(),
        line,
        status,
    })
}

/// Reads `State 13 file a.c function u line 6 thread 0`.
fn real_line(heading: &str) -> Option<u32> {
    let (place, rest) = heading.strip_prefix("State ")?.rsplit_once(" line ")?;
    rest.split(' ').next()?.parse().ok().filter(|_| !place.contains(" file <"))
}

/// Reads `i32: 9u (00001001); -1 (11111111 11111111)`.
fn input(text: &str) -> Option<Input> {
    let (name, values) = text.split_once(": ")?;
    let bits = |value: &str| {
        let (_, digits) = value.strip_suffix(')')?.rsplit_once('(')?;
        u64::from_str_radix(&digits.replace(' ', ""), 2).ok()
    };
    // A value that the formula does not mention has no bits, and any will do.
    Some(Input {
        name: name.to_owned(),
        calling_line: 0,
        values: values.split("; ").map(|value| bits(value).unwrap_or(0)).collect(),
    })
}

pub(super) fn warnings(stderr: &str) -> Vec<String> {
    static LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "(?i)ignor|no body|not enough arguments|unsound|unsupported|not supported|conflicting|duplicate",
        )
    });
    stderr.lines().filter(|line| LEFT_OUT.is_match(line)).map(shortened).collect()
}

pub(super) fn old_version(stdout: &[u8]) -> Option<String> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"CBMC (?:version )?((\d+)\.\d+)"));
    let banner = String::from_utf8_lossy(&stdout[..stdout.len().min(400)]);
    let found = VERSION.captures(&banner)?;
    (found[2].parse::<u32>().ok()? < 6).then(|| found[1].to_owned())
}

pub(super) fn why_no_answer(stdout: &str, stderr: &str, status: ExitStatus) -> NoAnswer {
    let says = |sign: &str| stderr.contains(sign) || stdout.contains(sign);
    let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
    if says("ut of memory") || says("bad_alloc") {
        return NoAnswer::OutOfMemory;
    }
    if let Some(end) = lines.iter().position(|line| matches!(*line, "PARSING ERROR" | "CONVERSION ERROR")) {
        let cause = lines[..end].iter().rfind(|line| line.starts_with("file ")).unwrap_or(&lines[end]);
        return NoAnswer::Rejected(shortened(cause));
    }
    if was_killed(status) {
        return NoAnswer::Killed(status);
    }
    // What it said last is not why it crashed.
    let last_words = lines.last().filter(|_| status.code().is_some());
    let reason = lines.iter().find(|line| line.starts_with("Reason: ")).or(last_words);
    NoAnswer::GaveUp(
        reason.map_or_else(|| format!("it ended with {status} and no result"), |line| shortened(line)),
    )
}

fn shortened(line: &str) -> String {
    line.trim().chars().take(300).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    const FAILED: &str = "CBMC version 6.6.0 (cbmc-6.6.0) 64-bit x86_64 linux

** Results:
my dir/a.c function u
[u.unwind.0] line 7 unwinding assertion loop 0: SUCCESS
[u.overflow.1] file b.h line 2 arithmetic overflow on signed + in i + 1: UNKNOWN
[u.assertion.1] line 9 assertion k && \"b: SUCCESS\": FAILURE

Trace for u.assertion.1:

State 10 file m.i function __disprove_i32 line 2 thread 0
----------------------------------------------------
  INPUT i16: 9u (00000000 00001001); -1 (11111111 11111111)
  INPUT f32: 1u (00000001); v (?)

** 1 of 3 failed (2 iterations)
VERIFICATION FAILED
";

    #[test]
    fn reads_statuses_places_and_inputs() {
        let report = report(FAILED, Some(10)).unwrap();
        let seen: Vec<_> =
            report.properties.iter().map(|p| (p.class, p.status, p.file.to_str().unwrap(), p.line)).collect();
        let expected = [
            (Class::Unwinding, Status::Holds, "my dir/a.c", 7),
            (Class::Other, Status::Unknown, "b.h", 2),
            (Class::Assertion, Status::Fails, "my dir/a.c", 9),
        ];
        assert_eq!(seen, expected);
        let values: Vec<_> = report.traces[0].inputs.iter().map(|input| input.values.clone()).collect();
        assert_eq!(values, [[9, 0xffff], [1, 0]]);
    }

    #[test]
    fn damaged_output_never_loses_a_failure() {
        let samples = [FAILED, include_str!("../../fuzz/samples/cbmc.txt")];
        assert!(samples.iter().all(|sample| report(sample, Some(10)).is_some()));
        let words =
            ["[", "] ", ": ", "; ", "(", ")", "** ", "SUCCESS", "Trace for ", " line ", "file ", "  INPUT "];
        crate::fuzz::text(&samples, &words, |text| {
            assert!(report(text, Some(0)).is_none());
            if let Some(report) = report(text, Some(10)) {
                assert!(report.properties.iter().any(|property| property.status == Status::Fails));
            }
            assert!(why_no_answer(text, text, ExitStatus::from_raw(6 << 8)).to_string().len() < 1300);
            assert!(warnings(text).iter().all(|warning| !warning.is_empty()));
            old_version(text.as_bytes());
        });
    }

    #[test]
    fn the_last_line_alone_is_no_result() {
        assert!(report("VERIFICATION SUCCESSFUL\n", Some(0)).is_none());
        assert!(report("CBMC version 6.6.0\nVERIFICATION SUCCESSFUL\n", Some(0)).is_some());
    }

    #[test]
    fn names_the_cause_of_no_answer() {
        let why = |stderr| why_no_answer("", stderr, ExitStatus::from_raw(6 << 8)).to_string();
        assert!(why("file a.c line 2: syntax error\nPARSING ERROR\n").ends_with("a.c line 2: syntax error"));
        assert_eq!(why("Out of memory\n"), "CBMC ran out of memory");
        assert_eq!(old_version(b"* *   CBMC 5.12 (cbmc-5.12) 64-bit").as_deref(), Some("5.12"));
        assert_eq!(old_version(FAILED.as_bytes()), None);
    }
}
