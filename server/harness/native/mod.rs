//! What the native build has beyond the text that provers read: calls that show the runtime what the sanitizers
//! cannot see. No line moves, and no value that the code has set in memory changes.

mod fields;
mod halts;
mod registers;
mod returns;
pub mod sharing;
pub mod shown;
mod unset;
pub mod watches;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::assemble::with_primitives;
use super::contracts;
use super::program::Program;
use super::sites::Sites;
use crate::project::settings::{OptionalKind, Settings};
use crate::source::syntax::{Edit, apply_edits};
use crate::source::translation::{Function, Location, Translation};
use crate::source::typed::VariableId;

const DECLARATIONS: &str = include_str!("../native.h");

#[derive(Debug, Default)]
pub struct Native {
    /// For the file and then each linked source. Empty when the program's own texts serve.
    pub texts: Vec<String>,
    /// The kinds that its runs look for.
    pub kinds: Vec<OptionalKind>,
    /// By the number that each tells the runtime: its source's position, and the local.
    pub unset_variables: HashMap<usize, (usize, VariableId)>,
}

impl Native {
    /// `edits` and `ending` are those of the program's own text, with the native harnesses.
    pub(super) fn of(
        program: &Program,
        settings: &Settings,
        edits: Vec<Edit>,
        ending: String,
        sites: &mut Sites,
    ) -> Self {
        let mut native = Self { kinds: settings.optional_kinds().collect(), ..Self::default() };
        let linked = program.linked.iter().map(|linked| {
            let checks = contracts::checks(&linked.translation, &linked.contracts, |it| !it.is_static);
            (&*linked.translation, checks)
        });
        for (source, (edits, ending)) in [(&*program.source, (edits, ending))].into_iter().chain(linked) {
            let text = native.watched(source, edits, program.devices.is_firmware().then_some(sites));
            native.texts.push(with_primitives(&[DECLARATIONS, &text].concat(), &ending));
        }
        native
    }

    /// It hardly ever depends on the other sources, so that a linked one's object serves many programs.
    fn number(&mut self, source: &Translation, variable: VariableId) -> usize {
        let mut hasher = DefaultHasher::new();
        (source.lines.files[0].file_name(), variable).hash(&mut hasher);
        let mut number = (hasher.finish() >> 34) as usize;
        while self.unset_variables.contains_key(&number) {
            number += 1;
        }
        self.unset_variables.insert(number, (self.texts.len(), variable));
        number
    }

    /// With `registers`, which gains a site for each read, the code may use devices.
    fn watched(
        &mut self,
        source: &Translation,
        mut edits: Vec<Edit>,
        registers: Option<&mut Sites>,
    ) -> String {
        let replaced: Vec<_> =
            edits.iter().map(|edit| edit.range.clone()).filter(|it| !it.is_empty()).collect();
        let is_watched =
            |function: &Function<'_>| !function.is_in_system_header() && function.error.is_none();
        let functions: Vec<_> = source.functions().filter(is_watched).collect();
        let mut more = Vec::new();
        for &function in &functions {
            if self.kinds.contains(&OptionalKind::Uninitialized) {
                more.extend(unset::fills(function, |variable| self.number(source, variable)));
            }
            more.extend(returns::watches(function));
            more.extend(halts::endings(function));
        }
        if let Some(sites) = registers {
            more.extend(functions.iter().flat_map(|&function| registers::watches(function, sites)));
        }
        more.extend(fields::watches(source, &functions));
        let is_replaced = |at: usize| replaced.iter().any(|range| range.start < at && at < range.end);
        more.retain(|wrap| !is_replaced(wrap.start) && !is_replaced(wrap.end));
        let in_place = |edit: Edit| Edit { text: edit.text + &position_of(source, edit.range.start), ..edit };
        edits.extend(nested(more).into_iter().map(in_place));
        apply_edits(&source.text, edits)
    }
}

/// Text for both sides of some code.
struct Wrap {
    start: usize,
    end: usize,
    before: String,
    after: String,
    is_innermost: bool,
}

impl Wrap {
    fn around(range: &std::ops::Range<usize>, before: impl Into<String>, after: impl Into<String>) -> Self {
        Self {
            start: range.start,
            end: range.end,
            before: before.into(),
            after: after.into(),
            is_innermost: false,
        }
    }

    /// It is about the expression itself, and not about the use of its value.
    fn innermost(self) -> Self {
        Self { is_innermost: true, ..self }
    }

    fn at(byte: usize, text: String) -> Self {
        Self::around(&(byte..byte), "", text)
    }
}

/// Insertions in which a wrap lies inside any longer one, and inside an earlier one of the same code.
fn nested(mut wraps: Vec<Wrap>) -> Vec<Edit> {
    wraps.sort_by_key(|wrap| (std::cmp::Reverse(wrap.end - wrap.start), wrap.is_innermost));
    let closing = wraps.iter().rev().map(|wrap| Edit::insert(wrap.end, &wrap.after));
    closing
        .chain(wraps.iter().map(|wrap| Edit::insert(wrap.start, &wrap.before)))
        .filter(|it| !it.text.is_empty())
        .collect()
}

/// Starts a line on which what follows has the line and the column of this byte.
fn position_of(source: &Translation, byte: usize) -> String {
    // gcc gives no column beyond this.
    const WIDEST: u32 = 4096;
    let Location { line, column, .. } = source.locate(byte);
    format!("\n# {line}\n{}", " ".repeat(if column < WIDEST { column as usize - 1 } else { 0 }))
}
