//! A file that its project builds in several ways is checked in each, and each function gets one result.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::result::without_repeats;
use super::{CheckError, Checked, Event, UnitResult, Verdict};
use crate::harness::program::Program;
use crate::harness::{Request, prepare};
use crate::project::target::{BuildName, Target};
use crate::reason::{Code, Reason};
use crate::replay::Finding;
use crate::source::preprocess::code_flags;

const MOST_CHECKED: usize = 4;
/// Reading is what tells whether two builds differ.
const MOST_READ: usize = 16;
const MOST_FLAGS_NAMED: usize = 4;

pub struct Builds {
    /// Never empty. No two give the compiler the same code.
    pub programs: Vec<Program>,
    /// Why each other build is not checked.
    pub gaps: Vec<Reason>,
}

/// The error is that of the first build, when none can be read.
pub async fn read(mut target: Target, request: Request<'_>) -> Result<Builds, CheckError> {
    let others = std::mem::take(&mut target.other_builds);
    let targets: Vec<Target> = [target].into_iter().chain(others).collect();
    let all_flags: Vec<Vec<String>> = targets.iter().map(|target| target.flags.clone()).collect();
    let (mut builds, mut first_error) = (Builds { programs: Vec::new(), gaps: Vec::new() }, None);
    let mut seen = Vec::new();
    for (index, target) in targets.into_iter().enumerate() {
        let words = name(&target.flags, &all_flags);
        let over = |limit| {
            let words = format!(
                "the file has more builds than the limit of {limit}. The first that is not checked is the one {words}"
            );
            Reason::new(Code::CappedInput, words)
        };
        if index == MOST_READ {
            builds.gaps.push(over(MOST_READ));
            break;
        }
        let path = target.path.clone();
        match prepare(target, request).await.map_err(|error| CheckError::of(error, &path)) {
            Ok(mut program) if all_flags.len() > 1 => {
                let code = code_hash(&program);
                if seen.contains(&code) {
                    continue;
                } else if seen.len() == MOST_CHECKED {
                    builds.gaps.push(over(MOST_CHECKED));
                    break;
                }
                seen.push(code);
                program.target.build = Some(BuildName { number: seen.len(), words });
                builds.programs.push(program);
            }
            Ok(program) => builds.programs.push(program),
            Err(error) => {
                builds.gaps.push(unchecked(&words, &error));
                first_error.get_or_insert(error);
            }
        }
    }
    match (&mut builds.programs[..], first_error) {
        ([], Some(error)) => return Err(error),
        ([only], _) if builds.gaps.is_empty() => only.target.build = None,
        _ => {}
    }
    Ok(builds)
}

fn unchecked(words: &str, error: &CheckError) -> Reason {
    Reason::new(Code::Unsupported, format!("the build {words} is not checked, since {error}"))
}

/// What tells these flags from the other builds', such as `with -DLANES=4`.
fn name(flags: &[String], all: &[Vec<String>]) -> String {
    let own = flags.iter().filter(|flag| all.iter().any(|other| !other.contains(flag)));
    let lacking = all.iter().flatten().filter(|flag| !flags.contains(flag));
    let (word, mut named) = match without_repeats(own.map(String::as_str)) {
        own if own.is_empty() => ("without", without_repeats(lacking.map(String::as_str))),
        own => ("with", own),
    };
    if named.is_empty() {
        return "with its flags in another order, or in another source".into();
    }
    named.sort_by_key(|flag| !flag.starts_with("-D"));
    let more = if named.len() > MOST_FLAGS_NAMED { " …" } else { "" };
    named.truncate(MOST_FLAGS_NAMED);
    format!("{word} {}{more}", named.join(" "))
}

/// Most flags of a second build, such as that of a shared library, change nothing in the code.
fn code_hash(program: &Program) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    let linked = program.linked.iter().map(|linked| (&linked.text, &linked.flags));
    for (text, flags) in [(&program.text, &program.target.flags)].into_iter().chain(linked) {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("# "));
        // A proof depends on whether the real build keeps its asserts.
        let asserts = flags.iter().map(String::as_str).filter(|flag| flag.contains("NDEBUG"));
        for line in code_flags(flags).chain(asserts).chain(lines) {
            hasher.update(line.as_bytes()).update(b"\n");
        }
    }
    hasher.update(format!("{:?}", program.target.notes).as_bytes()).finalize()
}

/// Races each build in turn with `check`. Until the last has ended, only failures are told.
pub async fn check_each<Checking: Future<Output = Result<Checked, CheckError>>>(
    Builds { programs, mut gaps }: Builds,
    tally: &Tally<'_>,
    check: impl Fn(Program) -> Checking,
) -> Result<Checked, CheckError> {
    let (mut done, mut first_error) = (Vec::new(), None);
    for program in programs {
        let words = program.target.build.clone().map(|build| build.words).unwrap_or_default();
        match check(program).await {
            Ok(Checked { program, results, .. }) => {
                for mut result in results {
                    let context = format!("in the build {words}, ");
                    let reasons = &mut result.conclusion.reasons;
                    reasons.iter_mut().take(1).for_each(|first| *first = first.clone().after(&context));
                    tally.add(result);
                }
                done.push(program);
            }
            Err(error) => {
                gaps.push(unchecked(&words, &error));
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error.filter(|_| done.is_empty()) {
        return Err(error);
    }
    let mut results = std::mem::take(&mut *tally.results());
    results.sort_by_key(|result| (result.location.file != done[0].target.path, result.location.line));
    for result in &mut results {
        conclude(result, &done, &gaps);
        (tally.on_event)(Event::Result { result: result.clone().into(), is_final: true });
    }
    let notes = gaps.iter().map(Reason::to_string).collect();
    Ok(Checked { program: done.remove(0), other_builds: done, notes, results })
}

/// A proof of some builds is not one of the function.
fn conclude(result: &mut UnitResult, programs: &[Arc<Program>], gaps: &[Reason]) {
    let conclusion = &mut result.conclusion;
    let having = programs.iter().filter(|it| it.units.iter().any(|unit| unit.function == result.function));
    let builds: Vec<&str> = having.filter_map(|it| Some(&*it.target.build.as_ref()?.words)).collect();
    conclusion.assumptions.push(format!("it is built {}", builds.join(", or ")));
    if conclusion.verdict == Verdict::Proved && !gaps.is_empty() {
        (conclusion.verdict, conclusion.proof) = (Verdict::Bounded, None);
        conclusion.reasons.push(Reason::new(Code::Bound, "no failure in the builds that were checked"));
        conclusion.reasons.extend_from_slice(gaps);
    }
}

/// The results of the builds that have ended.
pub struct Tally<'a> {
    on_event: &'a (dyn Fn(Event) + Send + Sync),
    results: Mutex<Vec<UnitResult>>,
    has_planned: AtomicBool,
}

impl<'a> Tally<'a> {
    pub fn new(on_event: &'a (dyn Fn(Event) + Send + Sync)) -> Self {
        Self { on_event, results: Mutex::default(), has_planned: false.into() }
    }

    fn results(&self) -> MutexGuard<'_, Vec<UnitResult>> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, result: UnitResult) {
        let mut results = self.results();
        match results.iter_mut().find(|known| known.function == result.function) {
            Some(known) => *known = worse(known.clone(), result),
            None => results.push(result),
        }
    }

    /// Passes on an event of the build that is racing.
    pub fn hear(&self, event: Event) {
        match event {
            Event::Planned(program) if !self.has_planned.swap(true, Ordering::Relaxed) => {
                (self.on_event)(Event::Planned(program));
            }
            Event::Planned(program) | Event::PlannedAnother(program) => {
                (self.on_event)(Event::PlannedAnother(program));
            }
            Event::Result { result, .. } | Event::AwaitsModel(result) if !result.findings.is_empty() => {
                let known = self.results().iter().find(|known| known.function == result.function).cloned();
                let result = known.into_iter().fold(*result, |new, known| worse(known, new));
                (self.on_event)(Event::Result { result: result.into(), is_final: false });
            }
            Event::Result { .. } | Event::AwaitsModel(_) => {}
        }
    }
}

/// The worse of two results, with the findings and the assumptions of both.
fn worse(earlier: UnitResult, later: UnitResult) -> UnitResult {
    let badness = |result: &UnitResult| {
        let gravest = result.findings.iter().map(|finding| std::cmp::Reverse(finding.severity)).max();
        (gravest, result.conclusion.verdict)
    };
    let mut findings = [&earlier.findings[..], &later.findings].concat();
    findings.sort_by_key(|finding| finding.severity);
    let mut seen = HashSet::new();
    let key = |it: &Finding| (it.kind, it.location.file.clone(), it.location.line);
    findings.retain(|finding| seen.insert(key(finding)));
    let assumptions = [&earlier.conclusion.assumptions[..], &later.conclusion.assumptions].concat();
    let mut result = if badness(&later) > badness(&earlier) { later } else { earlier };
    result.conclusion.assumptions = without_repeats(assumptions);
    UnitResult { findings, ..result }
}
