//! One line of progress on standard error, when that is a terminal.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::race::Event;
use crate::report::text::printable;

pub struct Progress {
    bar: ProgressBar,
    /// For each file in hand, the functions that have no final verdict yet.
    open: Mutex<BTreeMap<String, Vec<String>>>,
}

impl Progress {
    pub fn over(files: usize) -> Self {
        let template = if files > 1 {
            "{spinner} {elapsed} {pos}/{len} files  {wide_msg}"
        } else {
            "{spinner} {elapsed} {wide_msg}"
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(files as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(150));
        }
        Self { bar, open: Mutex::default() }
    }

    pub fn follow(&self, file: &str, event: &Event) {
        self.update(|open| {
            let functions = open.entry(file.to_owned()).or_default();
            match event {
                Event::Planned(program) => {
                    *functions = program.units.iter().map(|it| it.function.clone()).collect()
                }
                Event::Result { result, is_final: true } => functions.retain(|name| *name != result.function),
                Event::PlannedAnother(_) | Event::Result { .. } | Event::AwaitsModel(_) => {}
            }
        });
    }

    pub fn finish(&self, file: &str) {
        self.bar.inc(1);
        self.update(|open| _ = open.remove(file));
    }

    /// Takes the line away while `print` runs.
    pub fn aside(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn update(&self, change: impl FnOnce(&mut BTreeMap<String, Vec<String>>)) {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut open);
        let message = open.iter().next().map(|(file, names)| {
            format!("{file}: {} to go: {}", names.len(), names[..names.len().min(12)].join(", "))
        });
        self.bar.set_message(printable(&message.unwrap_or_default()));
    }
}
