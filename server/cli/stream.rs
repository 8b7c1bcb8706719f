//! Prints the text report while the run goes on.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::output::print;
use super::progress::Progress;
use crate::race::{Event, UnitResult};
use crate::replay::Severity;
use crate::report::baseline::Baseline;
use crate::report::text::Text;
use crate::report::{FileReport, Report, distinct};

/// Errors wait this long, so that of several ways to one the shortest is shown.
const PERIOD: Duration = Duration::from_millis(700);

pub struct Stream {
    text: Mutex<Text>,
    baseline: Option<Baseline>,
    waiting: Mutex<Vec<UnitResult>>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stream {
    pub fn new(baseline: Option<Baseline>) -> Self {
        let is_coloured =
            std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
        Self { text: Text::new(is_coloured).into(), baseline, waiting: Mutex::default() }
    }

    pub fn hear(&self, event: Event) {
        if let Event::Result { result, .. } = event {
            locked(&self.waiting).extend((!result.findings.is_empty()).then_some(*result));
        }
    }

    /// Prints each new error soon after it is heard. A hint waits for its file, since it may yet become an error.
    pub async fn flow(&self, progress: &Progress) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(PERIOD).await;
            let results = std::mem::take(&mut *locked(&self.waiting));
            let errors = distinct(&results).into_iter().filter(|it| it.severity == Severity::Error);
            let text = locked(&self.text)
                .findings(errors.filter(|it| !self.baseline.iter().any(|known| known.has(it))));
            if !text.is_empty() {
                progress.aside(|| _ = print(&text));
            }
        }
    }

    /// The rest of a file's findings, and its table if that is wanted now.
    pub fn file(&self, file: &FileReport, report: &Report, with_table: bool) -> String {
        let mut text = locked(&self.text);
        let findings = text.findings(distinct(&file.results).into_iter().filter(|it| !report.is_known(it)));
        if with_table { findings + &text.table(file, report) } else { findings }
    }

    pub fn verdicts(&self, files: &[&FileReport], report: &Report) -> String {
        locked(&self.text).verdicts(files, report)
    }
}
