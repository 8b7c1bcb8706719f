//! The tasks that show the state to the client. They alone publish, always from the state as it is now,
//! so an old result cannot overtake a new one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{Notification, Progress};
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::*;

use super::session::Session;
use super::state::State;
use super::status::{statuses, unreached_lines};
use super::{diagnostics, workspace};
use crate::tools::wording::counted;

/// Changes that come faster than this are shown together.
const PAUSE: Duration = Duration::from_millis(5);

pub fn start(session: &Arc<Session>) {
    tokio::spawn(results(session.clone()));
    if session.client_can("/window/workDoneProgress") {
        tokio::spawn(progress(session.clone(), "disprove", "Checking", activity));
        tokio::spawn(progress(
            session.clone(),
            "disprove/workspace",
            "Checking the workspace",
            workspace::activity,
        ));
    }
}

/// How the functions of one open file stand. It has none once the file is closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Status {
    uri: Url,
    checking: bool,
    functions: Vec<Value>,
    unreached: Vec<u32>,
}

impl Notification for Status {
    type Params = Self;
    const METHOD: &'static str = "disprove/status";
}

fn status_by_file(state: &State) -> BTreeMap<Url, Status> {
    let checked = state.documents.iter().filter_map(|(path, document)| {
        let checking = !state.checks.get(path)?.runs.is_empty();
        let functions = statuses(state, path).into_iter().map(|status| {
            let line = document.text.line_of(status.name_bytes.start);
            json!({"name": status.function, "line": line, "mark": status.mark, "summary": status.summary})
        });
        let uri = document.uri.clone();
        Some((
            uri.clone(),
            Status { uri, checking, functions: functions.collect(), unreached: unreached_lines(state, path) },
        ))
    });
    checked.collect()
}

/// What differs from `sent`, with `None` for what has gone. `sent` becomes `now`.
fn news<T: Clone + PartialEq>(sent: &mut BTreeMap<Url, T>, now: BTreeMap<Url, T>) -> Vec<(Url, Option<T>)> {
    let gone = sent.keys().filter(|uri| !now.contains_key(uri)).map(|uri| (uri.clone(), None));
    let changed = now.iter().filter(|(uri, value)| sent.get(uri) != Some(value));
    let news = gone.chain(changed.map(|(uri, value)| (uri.clone(), Some(value.clone())))).collect();
    *sent = now;
    news
}

async fn results(session: Arc<Session>) {
    let mut changes = session.changes();
    let (mut sent_diagnostics, mut sent_statuses) = (BTreeMap::<Url, _>::new(), BTreeMap::new());
    loop {
        let (diagnostics, statuses, versions) = {
            let state = session.state();
            let versions: BTreeMap<_, _> =
                state.documents.values().map(|d| (d.uri.clone(), d.version)).collect();
            // A client may have dropped those for an older version, so each version gets its own.
            let stamp = |(uri, list): (Url, _)| (uri.clone(), (versions.get(&uri).copied(), list));
            let mut lists = diagnostics::by_file(&state);
            // So does a list that has been emptied, or Helix would keep the last failure.
            for uri in sent_diagnostics.keys().filter(|uri| versions.contains_key(uri)) {
                lists.entry(uri.clone()).or_default();
            }
            let diagnostics = lists.into_iter().map(stamp).collect();
            (
                news(&mut sent_diagnostics, diagnostics),
                news(&mut sent_statuses, status_by_file(&state)),
                versions,
            )
        };
        let has_news = !diagnostics.is_empty() || !statuses.is_empty();
        for (uri, stamped) in diagnostics {
            let version = versions.get(&uri).copied();
            session
                .client
                .publish_diagnostics(uri, stamped.map_or(Vec::new(), |(_, list)| list), version)
                .await;
        }
        for (uri, status) in statuses.into_iter().filter(|_| session.client_is_ours()) {
            let none = Status { uri, checking: false, functions: Vec::new(), unreached: Vec::new() };
            session.client.send_notification::<Status>(status.unwrap_or(none)).await;
        }
        if has_news {
            refresh(&session);
        }
        tokio::time::sleep(PAUSE).await;
        _ = changes.changed().await;
    }
}

/// In tasks of their own, since these are requests and the client may be slow to answer.
fn refresh(session: &Session) {
    if session.client_can("/workspace/codeLens/refreshSupport") {
        let client = session.client.clone();
        tokio::spawn(async move { client.code_lens_refresh().await });
    }
    if session.client_can("/workspace/inlayHint/refreshSupport") {
        let client = session.client.clone();
        tokio::spawn(async move { client.inlay_hint_refresh().await });
    }
}

/// What is being checked, and how far along it is.
fn activity(state: &State) -> Option<String> {
    let running = state.checks.iter().filter(|(_, check)| !check.runs.is_empty());
    let running: Vec<_> = running.filter(|(path, _)| !state.workspace_files.contains(*path)).collect();
    match running[..] {
        [] => None,
        [(path, check)] => {
            let name = path.file_name().unwrap_or_default().display();
            let done = check.units.iter().filter(|unit| unit.run.is_none()).count();
            Some(match check.units.len() {
                0 => name.to_string(),
                all => format!("{name}: {done} of {}", counted(all, "function")),
            })
        }
        _ => Some(format!("{} files to go", running.len())),
    }
}

/// One progress bar lasts for as long as there is an `activity`.
async fn progress(session: Arc<Session>, name: &str, title: &str, activity: fn(&State) -> Option<String>) {
    let mut changes = session.changes();
    let (mut shown, mut bars) = (None, 0);
    loop {
        let now = activity(&session.state());
        bars += u64::from(shown.is_none() && now.is_some());
        let token = NumberOrString::String(format!("{name}/{bars}"));
        let step = match (&shown, now.clone()) {
            _ if shown == now => None,
            (None, message) => {
                let create = WorkDoneProgressCreateParams { token: token.clone() };
                if session.client.send_request::<WorkDoneProgressCreate>(create).await.is_err() {
                    return;
                }
                let title = title.into();
                Some(WorkDoneProgress::Begin(WorkDoneProgressBegin { title, message, ..Default::default() }))
            }
            (_, None) => Some(WorkDoneProgress::End(Default::default())),
            (_, message) => {
                Some(WorkDoneProgress::Report(WorkDoneProgressReport { message, ..Default::default() }))
            }
        };
        if let Some(step) = step {
            let value = ProgressParamsValue::WorkDone(step);
            session.client.send_notification::<Progress>(ProgressParams { token, value }).await;
        }
        shown = now;
        tokio::time::sleep(PAUSE).await;
        _ = changes.changed().await;
    }
}
