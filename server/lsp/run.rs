//! One background check of one file. A run writes to the state only while its check still lists it.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::OwnedSemaphorePermit;
use tower_lsp::lsp_types::MessageType;

use super::anchor::{Snapshot, real_path};
use super::compiled::{hash_of_sources, uncompiled_functions};
use super::problem::Problem;
use super::session::Session;
use super::state::{Check, Failure, RunId, Running, Stage, State, Unit, file_path};
use super::trial::Trial;
use crate::harness::program::Program;
use crate::project::settings::{BranchName, Settings};
use crate::project::{LoadError, is_driver, is_generated_test, load_target};
use crate::race::{self, CheckError, Event, Selection, UnitResult};
use crate::replay::{Finding, ReplayError};
use crate::source::translation::Location;
use crate::tools::toolbox::Toolbox;
use crate::tools::{advice, chat, sandbox};

/// "Save all" and format-on-save write several times in a row.
const DEBOUNCE: Duration = Duration::from_millis(2);

/// How many times the usual budget "check for longer" takes.
const LONGER: u32 = 6;

/// A file's budget, in the budgets of one function: with no edit to follow, and with one.
const WHOLE_FILE: f64 = 3.5;
const AFTER_AN_EDIT: f64 = 0.8;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Without one, the whole file.
    pub function: Option<String>,
    pub is_longer: bool,
    pub ignores_cache: bool,
    /// Nothing is known to have changed, so the earlier verdicts hold until it has new ones.
    pub is_repeat: bool,
    /// It waits its turn among the files that nobody is looking at.
    pub is_queued: bool,
    /// It goes deeper with functions that have their verdicts, and gives way to any other run.
    pub is_idle: bool,
}

impl Request {
    pub fn queued() -> Self {
        Self { is_queued: true, ..Self::default() }
    }

    fn is_about(&self, unit: &Unit) -> bool {
        self.function.as_ref().is_none_or(|name| *name == unit.function)
    }
}

/// A run of the whole file cancels all earlier ones. A run of one function only takes over that function.
pub fn start(session: &Arc<Session>, state: &mut State, path: &Path, request: Request) {
    if is_generated_test(path) || is_driver(path) {
        return;
    }
    if request.is_idle && state.checks.get(path).is_none_or(|check| !check.runs.is_empty()) {
        return;
    }
    state.checks.values_mut().for_each(|check| check.idle_run = None);
    state.last_run += 1;
    let id = state.last_run;
    let spelled = state.documents.get(path).and_then(|document| file_path(&document.uri));
    let check = state.checks.entry(path.to_owned()).or_default();
    let (function, is_idle) = (request.function.clone(), request.is_idle);
    check.runs.retain(|_, earlier| function.is_some() && earlier.function != function);
    check.is_cancelled = false;
    for unit in check.units.iter_mut().filter(|unit| request.is_about(unit) && !request.is_idle) {
        (unit.run, unit.stage) = (Some(id), Stage::Racing(None));
        unit.result.take_if(|_| !request.is_repeat);
    }
    let run = Run {
        session: session.clone(),
        id,
        path: path.to_owned(),
        spelled: spelled.unwrap_or_else(|| path.to_owned()),
        request,
        snapshots: Mutex::default(),
        programs: Mutex::default(),
        turn: Mutex::default(),
    };
    let running = Running { task: session.runs.spawn(run.complete()).abort_handle(), function };
    if is_idle {
        check.idle_run = Some((id, running));
    } else {
        check.runs.insert(id, running);
    }
}

struct Run {
    session: Arc<Session>,
    id: RunId,
    path: PathBuf,
    /// The path that the editor opened, which decides what project the file is in.
    spelled: PathBuf,
    request: Request,
    snapshots: Mutex<HashMap<PathBuf, Arc<Snapshot>>>,
    /// One for each build of the file.
    programs: Mutex<Vec<Arc<Program>>>,
    /// Its place among the queued files that may run.
    turn: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Run {
    async fn complete(self) {
        tokio::time::sleep(DEBOUNCE).await;
        if self.request.is_queued {
            self.set_turn(self.session.queue.clone().acquire_owned().await.ok());
        }
        let problem = match AssertUnwindSafe(self.check()).catch_unwind().await {
            Ok(outcome) => outcome.err(),
            Err(_) => Some("disprove met a fault of its own. Please report it, with the server's log".into()),
        };
        if self.request.is_idle {
            return;
        }
        // A file that was deleted or renamed meanwhile has nowhere to show anything.
        let exists = self.path.exists();
        let problem =
            problem.map(|message| Problem::new(&message, &self.spelled, |file| self.snapshot(file)));
        self.update(|check| {
            check.end_run(self.id);
            if problem.is_some() || !exists {
                check.runs.clear();
                check.units.clear();
                check.text_hash = None;
                check.problem = problem.filter(|_| exists);
            }
        });
        if self.settings().is_ok_and(|it| it.use_cache && !it.idle_budget.is_zero()) {
            self.session.update(|state| {
                let is_checked =
                    state.checks.get(&self.path).is_some_and(|it| it.problem.is_none() && !it.is_cancelled);
                if is_checked
                    && state.documents.contains_key(&self.path)
                    && state.checks.values().all(|it| it.runs.is_empty())
                {
                    start(&self.session, state, &self.path, Request { is_idle: true, ..Request::default() });
                }
            });
        }
    }

    fn set_turn(&self, turn: Option<OwnedSemaphorePermit>) {
        *self.turn.lock().unwrap_or_else(PoisonError::into_inner) = turn;
    }

    async fn check(&self) -> Result<(), String> {
        let explain =
            |error: LoadError| if error.path == self.spelled { error.problem } else { error.to_string() };
        let settings = self.settings().map_err(explain)?;
        let path = self.spelled.clone();
        let target = tokio::task::spawn_blocking(move || load_target(&path, None, &[])).await;
        let target = target.map_err(|error| error.to_string())?.map_err(explain)?;
        for note in &target.notes {
            self.session.tell_once(MessageType::INFO, note);
        }
        self.mention_missing_tools(&settings);
        let snapshot = self.snapshot_from(&target.path, || target.text.clone());
        let selection = self.selection(&snapshot, &settings);
        let on_event = |event| match event {
            Event::Planned(program) | Event::PlannedAnother(program) if self.request.is_idle => {
                self.programs().push(program)
            }
            Event::Result { result, is_final } if self.request.is_idle => {
                if is_final || !result.findings.is_empty() {
                    self.answer(*result, Stage::Finished);
                }
            }
            Event::Planned(program) => self.plan(program, &snapshot),
            Event::PlannedAnother(program) => self.plan_another(program, &snapshot),
            Event::Result { result, is_final: true } => self.answer(*result, Stage::Finished),
            Event::Result { result, .. } => self.answer((*result).clone(), Stage::Racing(Some(result))),
            Event::AwaitsModel(result) => self.answer(*result, Stage::AwaitsModel),
        };
        match race::check(target, &selection, Arc::new(settings), &on_event).await {
            Ok(_) if self.request.function.is_some() => {}
            Ok(checked) => {
                checked.notes.iter().for_each(|note| self.session.tell_once(MessageType::WARNING, note));
                self.update(|check| {
                    check.finished_functions = snapshot.text.definitions.iter().map(|f| f.hash).collect();
                });
            }
            // The compiler's own server has the details.
            Err(CheckError::DoesNotCompile(first_error)) => {
                return Err(format!("the code does not compile yet ({first_error})"));
            }
            Err(error) => return Err(error.to_string()),
        }
        Ok(())
    }

    fn settings(&self) -> Result<Settings, LoadError> {
        let mut settings = self.session.settings_for(&self.spelled)?;
        settings.background = true;
        settings.use_cache &= !self.request.ignores_cache;
        if self.request.is_longer {
            settings.timeout *= LONGER;
        }
        Ok(settings)
    }

    fn mention_missing_tools(&self, settings: &Settings) {
        let tools = Toolbox::find(&settings.tools);
        let message = if tools.cc.is_none() {
            format!("no C compiler was found, so nothing is checked. {}", advice::install("gcc libc6-dev"))
        } else if let Some(why) = sandbox::unavailable().filter(|_| !settings.allow_unsandboxed) {
            ReplayError::NoSandbox(why).to_string()
        } else if tools.cbmc.is_none() && settings.branches.contains(&BranchName::Bmc) {
            let advice = advice::install_cbmc().replace('\n', ". ");
            format!("CBMC was not found, so failures are found but nothing is proved. {advice}")
        } else {
            return;
        };
        self.session.tell_once(MessageType::WARNING, &message);
    }

    fn selection(&self, snapshot: &Snapshot, settings: &Settings) -> Selection {
        let state = self.session.state();
        let mut edited = Vec::new();
        if let Some(check) = state.checks.get(&self.path).filter(|check| !check.finished_functions.is_empty())
        {
            let changed =
                snapshot.text.definitions.iter().filter(|f| !check.finished_functions.contains(&f.hash));
            edited.extend(changed.map(|function| function.name.clone()));
        }
        let mut first = edited.clone();
        first.extend(state.documents.get(&self.path).and_then(|document| document.visited_function.clone()));
        // Their diagnostics are still on show, and the edit may have mended them.
        let units = state.checks.get(&self.path).into_iter().flat_map(|check| &check.units);
        first.extend(units.filter(|unit| !unit.failures.is_empty()).map(|unit| unit.function.clone()));
        let budget = match &self.request {
            Request { is_idle: true, .. } => Some(settings.idle_budget),
            Request { function: Some(_), .. } | Request { is_longer: true, .. } => None,
            _ => Some(settings.timeout.mul_f64(if edited.is_empty() { WHOLE_FILE } else { AFTER_AN_EDIT })),
        };
        let (only, leaves_unfinished) =
            (self.request.function.iter().cloned().collect(), budget.is_some() && !self.request.is_idle);
        Selection { only, first, edited, budget, leaves_unfinished, ..Selection::default() }
    }

    fn programs(&self) -> MutexGuard<'_, Vec<Arc<Program>>> {
        self.programs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its units, and the files that it uses.
    fn take_in(&self, program: &Arc<Program>) -> (Vec<Unit>, Vec<PathBuf>) {
        self.programs().push(program.clone());
        program.notes.iter().for_each(|note| self.session.tell_once(MessageType::WARNING, note));
        let translations = program.linked.iter().map(|linked| &linked.translation).chain([&program.source]);
        let files = translations.flat_map(|translation| &translation.lines.files);
        let uses: Vec<_> = files.filter(|file| file.is_absolute()).map(|file| real_path(file)).collect();
        let planned = program.units.iter().map(|unit| Unit {
            function: unit.function.clone(),
            name: self.snapshot(&unit.location.file).function_name(&unit.location, &unit.function),
            run: Some(self.id),
            result: None,
            failures: Vec::new(),
            stage: Stage::Racing(None),
            trial: Default::default(),
        });
        (planned.filter(|unit| self.request.is_about(unit)).collect(), uses)
    }

    fn plan_another(&self, program: Arc<Program>, snapshot: &Snapshot) {
        let (mut planned, uses) = self.take_in(&program);
        let uncompiled = uncompiled_functions(&program, &snapshot.text);
        self.update(|check| {
            planned.retain(|unit| check.units.iter().all(|known| known.function != unit.function));
            check.units.extend(planned);
            check.units.sort_by_key(|unit| unit.name.saved_range.start);
            check.uses.extend(uses);
            check.uncompiled_functions.retain(|function| uncompiled.contains(function));
        });
    }

    fn plan(&self, program: Arc<Program>, snapshot: &Snapshot) {
        let (planned, uses) = self.take_in(&program);
        let program_hash = Some(hash_of_sources(&program));
        let (stubs, uncompiled) = (program.stubs.clone(), uncompiled_functions(&program, &snapshot.text));
        self.update(|check| {
            let mut earlier: HashMap<_, _> =
                check.units.drain(..).map(|unit| (unit.function.clone(), unit)).collect();
            for mut unit in planned {
                if let Some(old) = earlier.remove(&unit.function) {
                    unit.result = old.result.filter(|_| check.program_hash == program_hash);
                    unit.failures = old.failures;
                    unit.run = unit.run.max(old.run);
                }
                check.units.push(unit);
            }
            if self.request.function.is_some() {
                // The others' answers are about other code if a file changed behind the editor's back.
                let is_same = check.program_hash == program_hash;
                earlier.retain(|_, unit| is_same || unit.run.is_some());
                earlier.values_mut().for_each(|unit| _ = unit.result.take_if(|_| !is_same));
                check.units.extend(earlier.into_values());
            } else {
                check.units.extend(earlier.into_values().filter(|unit| unit.run > Some(self.id)));
                check.uses.clear();
            }
            check.units.sort_by_key(|unit| unit.name.saved_range.start);
            check.uses.extend(uses);
            (check.text_hash, check.program_hash) = (Some(snapshot.text.hash), program_hash);
            (check.stubs, check.uncompiled_functions) = (stubs, uncompiled);
            check.problem = None;
        });
    }

    fn answer(&self, result: UnitResult, stage: Stage) {
        for warning in chat::take_warnings() {
            self.session.tell(MessageType::WARNING, warning);
        }
        let programs = self.programs().clone();
        let entry = self.snapshot(&result.location.file).function_name(&result.location, &result.function);
        let expression =
            |location: &Location, kind| self.snapshot(&location.file).failing_expression(location, kind);
        let failure = |finding: &Finding| {
            let program = programs.iter().find(|program| program.target.build == finding.build)?;
            Some(Arc::new(Failure {
                finding: finding.clone(),
                entry_name: result.function.clone(),
                place: expression(&finding.location, Some(finding.kind)),
                entry: entry.clone(),
                frames: finding.stack.iter().map(|frame| expression(&frame.location, None)).collect(),
                program: program.clone(),
                trial: Trial::default(),
            }))
        };
        let failures = result.findings.iter().filter_map(failure).collect();
        self.update(|check| {
            let is_it = |unit: &&mut Unit| {
                unit.function == result.function && (unit.run == Some(self.id) || self.request.is_idle)
            };
            if let Some(unit) = check.units.iter_mut().find(is_it) {
                unit.take_answer(result, failures, stage);
            }
            // A model that hangs must not keep the queued files waiting.
            if !check.units.iter().any(|u| u.run == Some(self.id) && matches!(u.stage, Stage::Racing(_))) {
                self.set_turn(None);
            }
        });
    }

    fn snapshot(&self, path: &Path) -> Arc<Snapshot> {
        // A `#line` directive can name anything, or nothing that exists.
        let path = self.spelled.with_file_name("").join(path);
        let read = || path.is_file().then(|| std::fs::read(&path).ok()).flatten().unwrap_or_default().into();
        self.snapshot_from(&path, read)
    }

    fn snapshot_from(&self, path: &Path, read: impl FnOnce() -> Arc<[u8]>) -> Arc<Snapshot> {
        let mut snapshots = self.snapshots.lock().unwrap_or_else(PoisonError::into_inner);
        let take = |path: &PathBuf| {
            let buffer = self.session.state().documents.get(path).map(|document| document.text.clone());
            Arc::new(Snapshot::new(path.clone(), read(), buffer))
        };
        snapshots.entry(real_path(path)).or_insert_with_key(take).clone()
    }

    fn update(&self, change: impl FnOnce(&mut Check)) {
        self.session.update(|state| {
            state.checks.get_mut(&self.path).filter(|check| check.lists(self.id)).map(change);
        });
    }
}
