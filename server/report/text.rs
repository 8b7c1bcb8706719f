//! The report that people read. Findings are written as they come, and the verdicts at the end.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::PathBuf;

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::source_line::SourceLine;
use super::{FileReport, Report, assignments, calls_before, distinct, identity, shown};
use crate::race::{UnitResult, Verdict};
use crate::replay::{FailureKind, Finding, Severity};
use crate::tools::wording::counted;

/// Of a list of inputs or calls. JSON and a generated test have them all.
const MOST_LINES: usize = 30;

const LINE_WIDTH: usize = 96;
/// Tables of verdicts that are longer than this, in all, give way to an overview.
const SCREEN_LINES: usize = 48;
const MOST_IN_OVERVIEW: usize = 8;

pub struct Text {
    is_coloured: bool,
    already_shown: HashMap<(PathBuf, u32, FailureKind), Severity>,
}

impl Text {
    pub fn new(is_coloured: bool) -> Self {
        Self { is_coloured, already_shown: HashMap::new() }
    }

    /// Those that are not shown already.
    pub fn findings<'a>(&mut self, findings: impl IntoIterator<Item = &'a Finding>) -> String {
        let mut text = String::new();
        for finding in findings {
            let (path, line, kind) = identity(finding);
            let key = (path.to_owned(), line, kind);
            if self.already_shown.get(&key).is_none_or(|earlier| finding.severity < *earlier) {
                self.already_shown.insert(key, finding.severity);
                _ = writeln!(text, "{}\n", self.diagnostic(finding));
            }
        }
        text
    }

    /// Each file's table if they all fit a screen, and otherwise the files that most need a look.
    pub fn verdicts(&self, files: &[&FileReport], report: &Report) -> String {
        let tables: String = files.iter().take(SCREEN_LINES).map(|file| self.table(file, report)).collect();
        if tables.lines().count() <= SCREEN_LINES {
            return tables;
        }
        let mut files = files.to_vec();
        files.sort_by_cached_key(|file| std::cmp::Reverse(new_errors(&file.results, report)));
        let row = |file: &&FileReport| {
            let name = self.paint(Style::new().bold(), &printable(&shown(&file.path)));
            format!("{name}: {}", tally(file.results.iter()))
        };
        let mut seen = BTreeSet::new();
        let notes = files.iter().flat_map(|file| file.notes.iter().map(move |note| (file, note)));
        let notes = notes.filter(|(_, note)| seen.insert(*note));
        let notes = notes.map(|(file, note)| printable(&format!("note: {}: {note}", shown(&file.path))));
        let mut text = String::new();
        for (all, name) in
            [(files.iter().map(row).collect::<Vec<_>>(), "more file"), (notes.collect(), "more note")]
        {
            all.iter().take(MOST_IN_OVERVIEW).for_each(|line| _ = writeln!(text, "{line}"));
            if all.len() > MOST_IN_OVERVIEW {
                _ = writeln!(text, "and {}", counted(all.len() - MOST_IN_OVERVIEW, name));
            }
        }
        text + "--verbose lists each function, with its reasons and assumptions.\n\n"
    }

    /// Each function's verdict.
    pub fn table(&self, file: &FileReport, report: &Report) -> String {
        let mut text = self.paint(Style::new().bold(), &printable(&shown(&file.path))) + "\n";
        let width = file.results.iter().map(|result| result.function.len()).max().unwrap_or(0).min(32);
        // Most functions of a file share their assumptions, so each is spelled out once.
        let mut assumptions: Vec<&str> = Vec::new();
        for result in &file.results {
            let relied_on = result
                .conclusion
                .assumptions
                .iter()
                .filter(|_| (Verdict::Proved..=Verdict::Bounded).contains(&result.conclusion.verdict));
            let mut numbers = BTreeSet::new();
            for assumption in relied_on {
                let known = assumptions.iter().position(|known| known == assumption);
                numbers.insert(known.unwrap_or(assumptions.len()) + 1);
                assumptions.extend(known.is_none().then_some(assumption.as_str()));
            }
            let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
            let marks = if numbers.is_empty() { String::new() } else { format!(" [{}]", numbers.join(",")) };
            let (word, style) = verdict_word(result);
            let word = self.paint(style, &format!("{word:8}"));
            let how = self.paint(Style::new().dimmed(), &format!("{}{marks}", how(result)));
            _ = writeln!(
                text,
                "  {word}  {:width$}  {}{how}",
                result.function,
                printable(&detail(result, report))
            );
        }
        let notes = file.notes.iter().map(|note| format!("note: {note}"));
        for line in footnotes(&assumptions).into_iter().chain(notes) {
            _ = writeln!(text, "  {}", self.paint(Style::new().dimmed(), &printable(&line)));
        }
        text + "\n"
    }

    fn diagnostic(&self, finding: &Finding) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Hint => Level::HELP.with_name("hint"),
        };
        let kind: &str = finding.kind.into();
        let group = Group::with_title(level.primary_title(&finding.message).id(kind));
        let (path, number) = (printable(&shown(&finding.location.file)), finding.location.line as usize);
        let observed: Vec<_> =
            finding.observed.iter().filter(|it| !finding.scenario.inputs.contains(it)).cloned().collect();
        let mut group = match SourceLine::at(&finding.location) {
            Some(line) => {
                let label =
                    Some(printable(&assignments(&observed).join(", "))).filter(|label| !label.is_empty());
                let caret = AnnotationKind::Primary.span(line.word).label(label);
                group.element(Snippet::source(line.text).path(path).line_start(number).annotation(caret))
            }
            None => group.element(Origin::path(path).line(number)),
        };
        let callers = finding.frames_outwards().iter().skip(1).map(|frame| {
            format!("{} at {}:{}", frame.function, shown(&frame.location.file), frame.location.line)
        });
        let lists = [
            ("after", calls_before(finding)),
            ("input", assignments(&finding.scenario.inputs)),
            ("called from", callers.collect()),
        ];
        for (name, all) in lists.into_iter().filter(|(_, all)| !all.is_empty()) {
            let mut lines: Vec<String> = all.iter().take(MOST_LINES).map(|line| printable(line)).collect();
            lines.extend((all.len() > MOST_LINES).then(|| format!("and {} more", all.len() - MOST_LINES)));
            group = group.element(Level::NOTE.with_name(name).message(lines.join("\n")));
        }
        if self.is_coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.is_coloured { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// Several to a line, so that they do not push the findings off the screen.
fn footnotes(assumptions: &[&str]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (index, assumption) in assumptions.iter().enumerate() {
        let footnote = format!("[{}] {assumption}", index + 1);
        match lines.last_mut() {
            Some(line) if line.len() + footnote.len() < LINE_WIDTH => _ = write!(line, "  {footnote}"),
            Some(_) => lines.push(format!("         {footnote}")),
            None => lines.push(format!("assumed: {footnote}")),
        }
    }
    lines
}

/// The last line, such as `1 error. 3 functions: 1 violated, 2 proved.`
pub fn summary(report: &Report) -> String {
    let (known, new): (Vec<_>, Vec<_>) =
        distinct(report.results()).into_iter().partition(|it| report.is_known(it));
    let errors = new.iter().filter(|finding| finding.severity == Severity::Error).count();
    let mut text = if errors == 0 { "No errors".to_owned() } else { counted(errors, "error") };
    if new.len() > errors {
        _ = write!(text, ", {}", counted(new.len() - errors, "hint"));
    }
    if !known.is_empty() {
        let place =
            report.since.as_ref().map_or("in the baseline".into(), |name| format!("that {name} has too"));
        _ = write!(text, ", besides {} {}", counted(known.len(), "finding"), printable(&place));
    }
    match &report.since {
        _ if report.results().count() > 0 => _ = write!(text, ". {}", tally(report.results())),
        Some(name) => _ = write!(text, ". No change since {} affects a function", printable(name)),
        None => {}
    }
    if !report.problems.is_empty() {
        _ = write!(text, ". {} could not be checked", counted(report.problems.len(), "file"));
    }
    text + ".\n"
}

/// Such as `3 functions: 1 violated, 2 proved`.
fn tally<'a>(results: impl Iterator<Item = &'a UnitResult>) -> String {
    let mut verdicts: BTreeMap<(Verdict, &str), usize> = BTreeMap::new();
    for result in results {
        *verdicts.entry((result.conclusion.verdict, verdict_word(result).0)).or_default() += 1;
    }
    let counts: Vec<String> = verdicts.iter().map(|((_, word), count)| format!("{count} {word}")).collect();
    let colon = if counts.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", counted(verdicts.values().sum::<usize>(), "function"), counts.join(", "))
}

fn new_errors(results: &[UnitResult], report: &Report) -> usize {
    distinct(results).iter().filter(|it| it.severity == Severity::Error && !report.is_known(it)).count()
}

fn verdict_word(result: &UnitResult) -> (&'static str, Style) {
    let has_error = result.findings.iter().any(|finding| finding.severity == Severity::Error);
    match result.conclusion.verdict {
        Verdict::Violated if has_error => ("violated", AnsiColor::BrightRed.on_default().bold()),
        Verdict::Violated => ("hint", AnsiColor::Cyan.on_default()),
        Verdict::Proved => ("proved", AnsiColor::Green.on_default().bold()),
        Verdict::Scaled => ("scaled", AnsiColor::Green.on_default()),
        Verdict::Bounded => ("bounded", Style::new()),
        Verdict::Unknown => ("unknown", AnsiColor::Yellow.on_default()),
        Verdict::Skipped => ("skipped", Style::new().dimmed()),
    }
}

fn detail(result: &UnitResult, report: &Report) -> String {
    let failure = |finding: &Finding| {
        let (kind, place): (&str, _) = (finding.kind.into(), &finding.location);
        let file = place.file.file_name().unwrap_or_default().to_string_lossy();
        let known = if report.since.is_some() { " (not new)" } else { " (baseline)" };
        let known = if report.is_known(finding) { known } else { "" };
        format!("{kind} at {file}:{}{known}", place.line)
    };
    match (&result.conclusion.proof, result.conclusion.reason()) {
        _ if !result.findings.is_empty() => {
            result.findings.iter().map(failure).collect::<Vec<_>>().join(", ")
        }
        (Some(proof), _) => proof.route().to_owned(),
        (None, reason) => {
            let reached = result.conclusion.bounding_lines().map(|lines| format!("reached {lines}; "));
            reached.unwrap_or_default() + &reason.unwrap_or_default()
        }
    }
}

fn how(result: &UnitResult) -> String {
    let Some(branch) = result.conclusion.branch else { return String::new() };
    let model = result.model.map(|used| {
        format!(
            "; model: {}, {}, {:.0} s",
            counted(used.rounds, "round"),
            counted(used.tokens, "token"),
            used.seconds
        )
    });
    let by_model = if result.conclusion.proposer == Some(crate::branches::Proposer::Model) {
        " by the model"
    } else {
        ""
    };
    let branch = format!("{branch:?}").to_lowercase();
    format!(" ({branch}{by_model}, {:.2} s{})", result.conclusion.seconds, model.unwrap_or_default())
}

/// Text from the checked code must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
