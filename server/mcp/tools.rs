//! What each tool of `tools.json` does. A reply is a few lines of plain text.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::compare::{self, Scope};
use crate::fix;
use crate::project::git::Revision;
use crate::project::settings::Settings;
use crate::project::{
    LoadError, Overrides, absolute, is_driver, is_generated_test, load_settings, load_target,
};
use crate::race::{self, Checked, Selection, UnitResult, Verdict};
use crate::replay::{Finding, Severity};
use crate::report::text::{printable, summary};
use crate::report::{FileReport, Report, assignments, calls_before, comparison, distinct, patch, shown};

pub struct Project {
    /// Without symbolic links.
    root: PathBuf,
    /// Each call uses every core.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Deserialize)]
struct Arguments {
    path: Option<PathBuf>,
    function: Option<String>,
    since: Option<String>,
    line: Option<u32>,
}

fn described(error: LoadError) -> String {
    format!("{}: {}", shown(&error.path), error.problem)
}

impl Project {
    pub fn new(root: PathBuf) -> Self {
        Self { root, turn: tokio::sync::Mutex::default() }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let arguments: Arguments = serde_path_to_error::deserialize(arguments)
            .map_err(|error| format!("a wrong argument: {error}"))?;
        let path = arguments.path.as_deref().map(|path| self.inside(path)).transpose()?;
        let functions = Vec::from_iter(arguments.function);
        let _turn = self.turn.lock().await;
        let revision = async || {
            Revision::named(&self.root, arguments.since.as_deref().unwrap_or("HEAD")).await.map_err(described)
        };
        match (tool, path) {
            ("check", Some(path)) => check(vec![path], &functions).await,
            ("check", None) => {
                let changed = revision().await?.changed_files().await.map_err(described)?;
                let is_source = |it: &PathBuf| {
                    it.extension().is_some_and(|it| it == "c") && !is_driver(it) && !is_generated_test(it)
                };
                // A header is checked through its source.
                let sources = changed.iter().map(|it| {
                    if crate::project::is_header(it) { it.with_extension("c") } else { it.clone() }
                });
                let mut sources: Vec<_> =
                    sources.filter(is_source).filter_map(|it| self.inside(&it).ok()).collect();
                sources.dedup();
                if sources.is_empty() {
                    Ok("No C source has changed.".into())
                } else {
                    check(sources, &functions).await
                }
            }
            ("compare", path) => {
                let (revision, paths) = (&revision().await?, &[path.unwrap_or(self.root.clone())]);
                let scope = Scope {
                    revision,
                    paths,
                    functions: &functions,
                    flags: &[],
                    overrides: &Overrides::default(),
                };
                let compared = compare::since(scope).await.map_err(described)?;
                let problems = compared.problems.iter().map(|problem| described(problem.clone()) + "\n");
                Ok(problems.collect::<String>() + &comparison::text(&compared, &revision.name))
            }
            (_, Some(path)) if !functions.is_empty() => {
                let (checked, settings) = check_file(&path, &functions).await.map_err(described)?;
                let result = checked.results.first().ok_or(format!(
                    "{} defines no function `{}`",
                    shown(&path),
                    functions[0]
                ))?;
                let finding = result
                    .findings
                    .iter()
                    .find(|it| arguments.line.is_none_or(|line| line == it.location.line));
                match (tool, finding) {
                    ("fix", Some(finding)) => {
                        let (program, entry) = (checked.program_of(finding), &result.function);
                        let found = fix::find(fix::Subject {
                            program,
                            entry,
                            finding,
                            flags: &[],
                            settings: &settings,
                        })
                        .await;
                        Ok(match found {
                            Ok(fix) => format!(
                                "{}\n{}",
                                fix.title(),
                                patch::unified(&path, fix.before(), &fix.after())
                            ),
                            Err(why) => format!("No fix: {why}."),
                        })
                    }
                    (_, Some(finding)) => Ok(explanation(finding)),
                    (_, None) if result.findings.is_empty() => Ok(without_failure(result)),
                    (_, None) => Err(format!(
                        "It does not fail on that line, but here:\n{}",
                        headlines(&checked.results)
                    )),
                }
            }
            _ => Err(format!("`{tool}` needs a `path` and a `function`")),
        }
    }

    /// The same words for what is outside and for what is missing, which say nothing of other folders.
    fn inside(&self, path: &Path) -> Result<PathBuf, String> {
        let whole = absolute(&self.root.join(path));
        match whole.canonicalize() {
            Ok(real) if real.starts_with(&self.root) => {
                Ok(if whole.starts_with(&self.root) { whole } else { real })
            }
            _ => Err(format!(
                "the project has no {}. A path must lie inside {}",
                path.display(),
                self.root.display()
            )),
        }
    }
}

async fn check_file(path: &Path, functions: &[String]) -> Result<(Checked, Arc<Settings>), LoadError> {
    if path.extension().is_some_and(|it| it == "yml" || it == "yaml") {
        // A task names its source, which may lie anywhere.
        return Err(LoadError::new(path, "name a .c or .h file"));
    }
    let settings = Arc::new(load_settings(Some(path), &Overrides::default())?);
    let selection = Selection { only: functions.to_vec(), ..Selection::default() };
    let checked = race::check(load_target(path, None, &[])?, &selection, settings.clone(), &|_| {}).await;
    Ok((checked.map_err(|error| LoadError::new(path, error.to_string()))?, settings))
}

async fn check(paths: Vec<PathBuf>, functions: &[String]) -> Result<String, String> {
    let (mut report, mut text) = (Report::default(), String::new());
    for path in paths {
        match check_file(&path, functions).await {
            Ok((Checked { results, .. }, _)) => {
                text += &format!("{}\n{}{}", shown(&path), headlines(&results), verdicts(&results));
                report.files.push(FileReport { path, notes: Vec::new(), results, old_findings: Vec::new() });
            }
            Err(problem) => {
                text += &format!("{}\n", described(problem.clone()));
                report.problems.push(problem);
            }
        }
    }
    match functions.first() {
        _ if report.has_failed() => Err(text),
        Some(name) if report.results().next().is_none() => {
            Err(format!("no function `{name}` is defined there"))
        }
        _ => Ok(text + &summary(&report)),
    }
}

fn headline(finding: &Finding) -> String {
    let level = if finding.severity == Severity::Error { "error" } else { "hint" };
    let (place, kind) = (&finding.location, <&str>::from(finding.kind));
    printable(&format!("{level}[{kind}] {}:{}: {}", shown(&place.file), place.line, finding.message))
}

fn headlines(results: &[UnitResult]) -> String {
    let line = |finding: &Finding| {
        let entry = results.iter().find(|result| result.findings.iter().any(|it| std::ptr::eq(it, finding)));
        format!("  {} (function {})\n", headline(finding), entry.map_or("", |result| &result.function))
    };
    distinct(results).into_iter().map(line).collect()
}

fn word(verdict: Verdict) -> String {
    format!("{verdict:?}").to_lowercase()
}

fn verdicts(results: &[UnitResult]) -> String {
    let line = |verdict| {
        let names =
            results.iter().filter(|it| it.conclusion.verdict == verdict).map(|it| it.function.as_str());
        let names = names.collect::<Vec<_>>().join(", ");
        (!names.is_empty()).then(|| format!("  {}: {names}\n", word(verdict)))
    };
    [Verdict::Proved, Verdict::Scaled, Verdict::Bounded, Verdict::Unknown, Verdict::Skipped]
        .into_iter()
        .filter_map(line)
        .collect()
}

fn explanation(finding: &Finding) -> String {
    let callers = finding.frames_outwards().iter().skip(1);
    let callers =
        callers.map(|it| format!("{} at {}:{}", it.function, shown(&it.location.file), it.location.line));
    let lists = [
        ("after", calls_before(finding)),
        ("input", assignments(&finding.scenario.inputs)),
        ("on that line", assignments(&finding.observed)),
        ("called from", callers.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, all)| !all.is_empty());
    lists.fold(headline(finding), |text, (name, all)| {
        format!("{text}\n{name}: {}", printable(&all.join("; ")))
    })
}

fn without_failure(UnitResult { function, conclusion, .. }: &UnitResult) -> String {
    let route = conclusion.proof.as_ref().map(|proof| proof.route().to_owned());
    let head = format!(
        "{function} has no failure. {}: {}",
        word(conclusion.verdict),
        route.or(conclusion.reason()).unwrap_or_default()
    );
    conclusion
        .assumptions
        .iter()
        .fold(printable(&head), |text, it| format!("{text}\nassumed: {}", printable(it)))
}
