//! `disprove check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::StreamExt;
use tokio::sync::Semaphore;

use super::arguments::{CheckArguments, Format};
use super::budget::Budget;
use super::output::{complain, described, print};
use super::progress::Progress;
use super::stream::Stream;
use super::{changed, files};
use crate::harness::share_readings;
use crate::project::git::Revision;
use crate::project::settings::{FuzzerInput, Settings};
use crate::project::target::Target;
use crate::project::task::{self, Task};
use crate::project::{LoadError, load_settings, load_target, load_task};
use crate::race::{self, CheckError, Checked, Selection};
use crate::report::baseline::{Baseline, fingerprint, have_same_line};
use crate::report::test_file::{self, Change};
use crate::report::text;
use crate::report::{FileReport, Report, coverage, distinct, github, json, sarif, save, shown, test_suite};

/// More than any machine has cores, and few enough for a semaphore.
const MOST_JOBS: usize = 4096;

/// What the files of one run share.
struct Run {
    arguments: CheckArguments,
    replayed: Vec<FuzzerInput>,
    change: Option<race::Change>,
    /// For a change, when there is no budget.
    share: Option<changed::Share>,
    budget: Option<Budget>,
    stream: Stream,
    is_one_file: bool,
    jobs: usize,
    /// One permit for each function that may race at once.
    cores: Semaphore,
    progress: Progress,
    cannot_run: AtomicBool,
}

pub async fn run(arguments: CheckArguments) -> ExitCode {
    match check_all(arguments).await {
        Ok(report) if report.has_new_error() => ExitCode::from(1),
        Ok(report) if report.has_failed() => ExitCode::from(2),
        Ok(_) => ExitCode::SUCCESS,
        Err(message) => {
            complain("error", message);
            ExitCode::from(2)
        }
    }
}

async fn check_all(mut arguments: CheckArguments) -> Result<Report, String> {
    // In `--changed src`, the option has taken a path for its value.
    if let Some(Some(name)) = &arguments.changed
        && Path::new(name).exists()
        && Revision::named(Path::new(name), name).await.is_err()
    {
        arguments.paths.insert(0, name.into());
        arguments.changed = Some(None);
    }
    refuse_to_overwrite(&arguments).map_err(described)?;
    let (started, here) = (Instant::now(), [PathBuf::from(".")]);
    let paths = if arguments.paths.is_empty() { &here[..] } else { &arguments.paths };
    let files = files::to_check(paths).map_err(described)?;
    if arguments.test_suite.is_some() && files.len() != 1 {
        return Err("--test-suite needs exactly one task".into());
    }
    if !arguments.replay.is_empty() && (files.len(), arguments.functions.len()) != (1, 1) {
        return Err("--replay needs exactly one file and one --function: those that were exported".into());
    }
    let replayed = arguments.replay.iter().map(|path| FuzzerInput::read(path));
    let replayed = replayed.collect::<Result<_, _>>().map_err(described)?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose().map_err(described)?;
    let jobs = load_settings(None, &arguments.overrides()).map_err(described)?.jobs.min(MOST_JOBS);
    let change = match &arguments.changed {
        Some(name) => {
            let revision = Revision::fork_point(&paths[0], name.as_deref()).await.map_err(described)?;
            Some(race::Change::since(revision).await.map_err(described)?)
        }
        None => None,
    };
    share_readings();
    let (mut files, share) = match &change {
        Some(change) => {
            let affected = changed::affected(change, files, &arguments, jobs).await;
            (affected.files, Some(affected.share))
        }
        None => (files.into_iter().map(|path| (path, Selection::default())).collect(), None),
    };
    arguments.shard.iter().for_each(|shard| shard.keep_own(&mut files, |(path, _)| path.clone()));
    let since = change.as_ref().map(|change| change.revision.name.clone());
    let run = Arc::new(Run {
        budget: arguments.budget.map(|it| Budget::new(started + it.0, files.iter().map(|(path, _)| &**path))),
        stream: Stream::new(baseline.clone()),
        is_one_file: files.len() == 1,
        cores: Semaphore::new(jobs),
        progress: Progress::over(files.len()),
        cannot_run: false.into(),
        arguments,
        replayed,
        change,
        share,
        jobs,
    });
    let arguments = &run.arguments;

    let mut report = Report { baseline, since, ..Report::default() };
    let is_shown = |file: &FileReport| !file.results.is_empty() || arguments.functions.is_empty();
    let in_a_task = |(path, selection)| run.clone().in_a_task(path, selection);
    let mut outcomes = futures_util::stream::iter(files).map(in_a_task).buffered(jobs * 8);
    let gather = async {
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(file) => {
                    if run.change.is_some() {
                        report.baseline.get_or_insert_default().add(file.old_findings.clone());
                    }
                    if arguments.format == Format::Text && is_shown(&file) {
                        run.progress.aside(|| _ = print(&run.stream.file(&file, &report, arguments.verbose)));
                    }
                    report.files.push(file);
                }
                Err(error) => {
                    // A broken project file stops many sources, and is told once.
                    if !report.problems.iter().any(|it| it.path == error.path && it.problem == error.problem)
                    {
                        run.progress.aside(|| complain("error", described(error.clone())));
                    }
                    report.problems.push(error);
                }
            }
        }
    };
    tokio::select! {
        () = gather => {}
        never = run.stream.flow(&run.progress) => match never {},
    }
    run.progress.clear();
    if arguments.format == Format::Text && !arguments.verbose {
        print(
            &run.stream
                .verdicts(&report.files.iter().filter(|file| is_shown(file)).collect::<Vec<_>>(), &report),
        )?;
    }
    report.cannot_run = run.cannot_run.load(Ordering::Relaxed);

    let is_defined = |name: &&String| report.results().any(|result| result.function == **name);
    let unknown = arguments.functions.iter().find(|name| !is_defined(name));
    if let Some(name) = unknown.filter(|_| arguments.shard.is_none() && !report.files.is_empty()) {
        return Err(format!(
            "no file that was checked defines a function `{name}`. Without --function, all are listed"
        ));
    }
    let has_checked = !report.has_failed();
    if let Some(path) = arguments.write_baseline.as_ref().filter(|_| has_checked) {
        let is_by_name = !arguments.functions.is_empty();
        let whole_files: Vec<&Path> =
            report.files.iter().filter(|_| !is_by_name).map(|file| &*file.path).collect();
        let whole_files = (is_by_name || !report.problems.is_empty()).then_some(&whole_files[..]);
        let written = Baseline::write(path, &report.results().collect::<Vec<_>>(), whole_files);
        report.baseline = Some(written.map_err(described)?);
    }
    if let Some(path) = arguments.lcov.as_ref().filter(|_| has_checked) {
        save(path, &coverage::lcov(report.results())).map_err(described)?;
    }
    match arguments.format {
        Format::Text if has_checked => print(&text::summary(&report))?,
        Format::Text => {}
        Format::Github => print(&github::render(&report))?,
        Format::Json => print(&format!("{:#}\n", json::render(&report)))?,
        Format::Sarif => print(&format!("{:#}\n", sarif::render(&report)))?,
    }
    Ok(report)
}

/// An option that lacks its value takes the first source for it, as in `--write-baseline *.c`.
fn refuse_to_overwrite(arguments: &CheckArguments) -> Result<(), LoadError> {
    let overrides = arguments.overrides();
    let folders = [&arguments.test_suite, &overrides.write_proofs, &overrides.model.transcripts];
    if let Some(file) = folders.into_iter().flatten().find(|path| path.exists() && !path.is_dir()) {
        return Err(LoadError::new(file, "it is not a folder. Give the option a folder to write into"));
    }
    arguments.test_suite.as_deref().map_or(Ok(()), test_suite::may_write)?;
    arguments.lcov.as_deref().map_or(Ok(()), coverage::may_write)?;
    arguments.write_baseline.as_deref().map_or(Ok(()), Baseline::may_write)
}

impl Run {
    /// In a task of its own, a panic ends only this file.
    async fn in_a_task(
        self: Arc<Self>,
        path: PathBuf,
        selection: Selection,
    ) -> Result<FileReport, LoadError> {
        let (run, file) = (self.clone(), path.clone());
        let outcome = tokio::spawn(async move { run.check_file(&file, selection).await }).await;
        self.progress.finish(&shown(&path));
        outcome
            .unwrap_or_else(|_| Err(LoadError::new(&path, "disprove crashed on this file. Please report it")))
    }

    async fn check_file(&self, path: &Path, mut selection: Selection) -> Result<FileReport, LoadError> {
        let arguments = &self.arguments;
        let mut settings = load_settings(Some(path), &arguments.overrides())?;
        settings.replayed.clone_from(&self.replayed);
        settings.use_cache &= self.replayed.is_empty();
        let target = match arguments.unreach_call.filter(|_| !task::is_task(path)) {
            Some(sizes) => load_task(Task { source: path.to_owned(), sizes }, &arguments.flags)?,
            None => load_target(path, None, &arguments.flags)?,
        };
        if target.text.trim_ascii().is_empty() {
            return Err(LoadError::new(&target.path, "the file is empty"));
        }
        if arguments.test_suite.is_some() && target.profile.checks_safety {
            return Err(LoadError::new(
                path,
                "--test-suite needs an SV-COMP task (.yml). For C, use --write-tests",
            ));
        }
        let share = if self.is_one_file { MOST_JOBS } else { likely_units(&target).min(MOST_JOBS) };
        settings.jobs = settings.jobs.min(share);
        let _cores = self.cores.acquire_many(settings.jobs as u32).await;
        let (settings, name) = (Arc::new(settings), shown(path));
        selection.only.extend_from_slice(&arguments.functions);
        selection.budget = match &self.budget {
            Some(budget) => Some(budget.take(path, settings.jobs as f64 / self.jobs as f64)),
            None => self.share.map(|share| share.of(settings.timeout)),
        };
        selection.spares_build = self.budget.is_none();
        let on_event = |event| {
            self.progress.follow(&name, &event);
            // Whether a finding is new to a change is known only at the end.
            if arguments.format == Format::Text && self.change.is_none() {
                self.stream.hear(event);
            }
        };
        let checked =
            race::check(target.clone(), &selection, settings.clone(), &on_event).await.map_err(|error| {
                self.cannot_run.fetch_or(matches!(error, CheckError::CannotRun(_)), Ordering::Relaxed);
                LoadError::new(path, error.to_string().replace(&*path.to_string_lossy(), &name))
            })?;
        let mut notes = [&checked.program.target.notes[..], &checked.program.notes, &checked.notes].concat();
        for other in &checked.other_builds {
            let further: Vec<_> =
                other.target.notes.iter().chain(&other.notes).filter(|it| !notes.contains(it)).collect();
            notes.extend(further.into_iter().cloned());
        }
        if !std::fs::read(&target.path).is_ok_and(|now| *now == *target.text) {
            notes.push(
                "the file was changed or removed during the check. These results are for its old text".into(),
            );
        }
        if checked.results.is_empty() && arguments.functions.is_empty() {
            notes.push("the file defines no function to check".into());
        }
        if arguments.write_tests {
            notes.extend(write_tests(&checked, &settings).await);
        }
        if let (Some(folder), Some(finding)) = (&arguments.test_suite, distinct(&checked.results).first()) {
            notes.push(match test_suite::write(folder, &checked.program.target, finding) {
                Ok(()) => format!("wrote the test suite {}", folder.display()),
                Err(error) => described(error),
            });
        }
        let old_findings = match &self.change {
            Some(change) => change.old_findings(&target, &checked, &settings, have_same_line).await,
            None => Vec::new(),
        };
        let old_findings = old_findings.into_iter().map(fingerprint).collect();
        Ok(FileReport { path: path.to_owned(), notes, results: checked.results, old_findings })
    }
}

/// A rough count, so that small files can share the cores and a large one gets them all.
fn likely_units(target: &Target) -> usize {
    let closing_braces = || target.text.windows(2).filter(|pair| pair == b"\n}").count();
    if target.profile.checks_only_main { 1 } else { closing_braces().max(1) }
}

/// Returns a note on each test.
async fn write_tests(checked: &Checked, settings: &Settings) -> Vec<String> {
    let mut notes = Vec::new();
    for finding in distinct(&checked.results) {
        let program = checked.program_of(finding);
        let path = test_file::path_for(&program.target);
        let add = async || {
            let read = || {
                let text = path.exists().then(|| std::fs::read_to_string(&path)).transpose();
                text.map_err(|error| described(LoadError::unreadable(&path, &error)))
            };
            let existing = read()?;
            let addition = test_file::add(program, finding, existing.as_deref(), settings).await;
            let addition = addition.map_err(|error| error.to_string())?;
            if addition.change == Change::AlreadyThere {
                return Ok(format!("{} already has the test {}", shown(&path), addition.name));
            }
            if read()? != existing {
                return Err(format!(
                    "{} changed while the test was being built. Run this again",
                    shown(&path)
                ));
            }
            save(&path, &addition.change.applied_to(existing.as_deref())).map_err(described)?;
            let warning = addition.warning.map(|warning| format!(", but {warning}")).unwrap_or_default();
            Ok(format!("added the test {} to {}{warning}", addition.name, shown(&path)))
        };
        notes.push(
            add()
                .await
                .unwrap_or_else(|why: String| format!("no test for line {}: {why}", finding.location.line)),
        );
    }
    notes
}
