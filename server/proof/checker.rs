//! Runs CBMC on a unit with a check for each kind of failure, and says what its verdicts mean.

use super::conditions::{Cleared, Obstacle, Syntax, dialect, short_place};
use super::model;
use crate::harness::program::Program;
use crate::harness::tape::{Kind, Value};
use crate::harness::unit::Unit;
use crate::project::settings::Settings;
use crate::project::target;
use crate::tools::cbmc::{Check, Class, Input, Model, NoAnswer, Property, Query, Report, Status};
use crate::tools::process::Limits;
use crate::tools::toolbox::Toolbox;

const MEMORY: [Check; 3] = [Check::Bounds, Check::Pointer, Check::DivisionByZero];
const ARITHMETIC: [Check; 2] = [Check::SignedOverflow, Check::Shift];

/// A unit, with what it takes to check it.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub program: &'a Program,
    /// That of `program`.
    pub syntax: &'a Syntax,
    pub unit: &'a Unit,
    pub settings: &'a Settings,
    pub tools: &'a Toolbox,
    pub limits: Limits,
}

impl Subject<'_> {
    pub fn is_task(&self) -> bool {
        self.program.target.property == target::Property::UnreachCall
    }

    pub(super) fn malloc_may_fail(&self) -> bool {
        self.settings.malloc_may_fail && !self.is_task()
    }
}

/// One version of a unit's program, loaded for CBMC.
#[derive(Debug)]
pub struct Checker {
    model: Model,
    coverage: Coverage,
}

#[derive(Clone, Copy, Debug)]
struct Coverage {
    /// No run and no property was left out.
    is_whole: bool,
    checks_conversions: bool,
    overflow_wraps: bool,
}

impl Checker {
    /// `text` is the program's own text, or an edit of it. Only with `cleared` can a proof follow.
    pub fn new(subject: &Subject<'_>, text: &str, cleared: Option<Cleared>) -> Result<Self, NoAnswer> {
        let Subject { program, tools, .. } = subject;
        let cbmc = tools.cbmc.as_ref().ok_or(NoAnswer::Missing)?;
        let flags = &program.target.flags;
        let coverage = Coverage {
            is_whole: true,
            checks_conversions: cleared.is_some_and(|cleared| cleared.uses_floats),
            overflow_wraps: program
                .linked
                .iter()
                .map(|linked| &linked.flags)
                .chain([flags])
                .all(|flags| flags.iter().any(|flag| flag == "-fwrapv")),
        };
        let mut checks = if subject.is_task() { Vec::new() } else { [&MEMORY[..], &ARITHMETIC].concat() };
        checks.extend(coverage.checks_conversions.then_some(Check::Conversion));
        let texts = model::texts(subject, text, cleared);
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let model = Model::new(cbmc, &texts, model::ENTRY, dialect(flags), checks, program.scratch())?;
        Ok(Self { model, coverage })
    }

    /// Parses the text once and for all. It pays from the second query on.
    pub async fn compiled(self, limits: Limits) -> Result<Self, NoAnswer> {
        Ok(Self { model: self.model.compiled(limits).await?, ..self })
    }

    /// Leaves out the runs that a native build would end early: with a memory fault in a task, else with
    /// an overflow or a bad shift. It is for finding failures only.
    pub async fn without_early_faults(subject: &Subject<'_>, text: &str) -> Result<Self, NoAnswer> {
        let Self { model, coverage } = Self::new(subject, text, None)?;
        let assumed = if subject.is_task() { &MEMORY[..] } else { &ARITHMETIC };
        let model = model.assuming(assumed, subject.limits).await?;
        Ok(Self { model, coverage: Coverage { is_whole: false, ..coverage } })
    }

    pub async fn check(&self, query: &Query, limits: Limits) -> Result<Verdicts, NoAnswer> {
        let coverage =
            Coverage { is_whole: self.coverage.is_whole && query.only.is_empty(), ..self.coverage };
        Ok(Verdicts { report: self.model.check(query, limits).await?, coverage })
    }
}

/// What it means when a property fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The code can fail, or an assertion of a rewrite can.
    Failure,
    /// The bound is too low.
    PastBound,
    /// Some run ends, so the assumptions can be met.
    Witness,
    /// A run can call a stub, allocate more than CBMC can address, or do what CBMC computes wrongly.
    Inexact,
    /// A run can call a function that CBMC knows nothing of.
    NoModel,
    /// Defined behaviour, such as a narrowing conversion.
    Harmless,
}

/// A value that a trace draws.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub site: u32,
    /// The user's line that takes it. One nondeterministic function has one site for all its calls.
    pub line: u32,
    pub value: Value,
}

/// The answer to one query.
#[derive(Clone, Debug)]
pub struct Verdicts {
    report: Report,
    coverage: Coverage,
}

impl Verdicts {
    pub fn properties(&self) -> &[Property] {
        &self.report.properties
    }

    pub fn meaning(&self, property: &Property) -> Meaning {
        let text = property.description.as_str();
        let is_ours = property.id.starts_with("__disprove_") && text.starts_with("disprove: ");
        let overflows = |operations: &[&str]| {
            let operation = text.strip_prefix("arithmetic overflow on ").unwrap_or_default();
            operations.iter().any(|start| operation.starts_with(start))
        };
        let narrows = [
            "signed to unsigned type",
            "unsigned to signed type",
            "unsigned to unsigned type",
            "signed type",
        ];
        let wraps = ["signed + ", "signed - ", "signed * ", "signed unary minus"];
        match property.class {
            Class::Unwinding => Meaning::PastBound,
            Class::NoBody => Meaning::NoModel,
            Class::Assertion if is_ours && property.id.starts_with("__disprove_witness") => Meaning::Witness,
            Class::Assertion if is_ours => Meaning::Inexact,
            Class::Arithmetic if overflows(&["float to "]) => Meaning::Inexact,
            Class::Arithmetic
                if overflows(&narrows) || (self.coverage.overflow_wraps && overflows(&wraps)) =>
            {
                Meaning::Harmless
            }
            _ => Meaning::Failure,
        }
    }

    pub fn failed(&self, meaning: Meaning) -> impl Iterator<Item = &Property> {
        self.properties()
            .iter()
            .filter(move |one| one.status == Status::Fails && self.meaning(one) == meaning)
    }

    pub fn any_failed(&self, meaning: Meaning) -> bool {
        self.failed(meaning).next().is_some()
    }

    /// The id of each property that has a trace, with what that trace draws.
    pub fn traces(&self) -> impl Iterator<Item = (&str, Vec<Drawn>)> {
        let draw = |input: &Input| {
            let kind = Kind::ALL.into_iter().find(|kind| kind.name() == input.name)?;
            let &[site, bits] = input.values.as_slice() else { return None };
            Some(Drawn { site: site as u32, line: input.calling_line, value: Value::from_bits(kind, bits) })
        };
        self.report
            .traces
            .iter()
            .map(move |trace| (trace.property.as_str(), trace.inputs.iter().filter_map(draw).collect()))
    }

    /// Why a property that does not hold stands in the way of a proof.
    pub fn explain(&self, property: &Property) -> String {
        let what = match (self.meaning(property), property.description.as_str()) {
            (_, "disprove: a stub is called") => {
                return "it can call a function that is not defined".to_owned();
            }
            (_, "disprove: a block is too large") => {
                return "it can allocate more than CBMC can address".to_owned();
            }
            (_, "disprove: bytes are misplaced") => {
                return "CBMC cannot follow a `memcpy`, `memmove` or `memset` of this size".to_owned();
            }
            (Meaning::Inexact, _) => "a float may not fit the integer that it is converted to".to_owned(),
            (Meaning::PastBound, _) => "a loop or recursion can go past the bound".to_owned(),
            (Meaning::NoModel, _) => {
                format!("CBMC has no model of `{}`", property.id.rsplit('.').next().unwrap_or_default())
            }
            (_, text) => format!(
                "CBMC cannot rule out a failure of \"{}\"",
                text.chars().take(120).collect::<String>()
            ),
        };
        format!("{what} ({})", short_place(&property.file, property.line))
    }

    /// The conditions of a proof that CBMC's answer decides.
    pub fn all_hold(&self, cleared: Cleared) -> Result<(), Obstacle> {
        if !self.coverage.is_whole || (cleared.uses_floats && !self.coverage.checks_conversions) {
            return Err(Obstacle::new("CBMC did not check every property on every run"));
        }
        if let Some(warning) = self.report.warnings.first() {
            return Err(Obstacle::new(format!("CBMC warned: {warning}")));
        }
        let must_hold = |one: &&Property| !matches!(self.meaning(one), Meaning::Witness | Meaning::Harmless);
        let open = self.properties().iter().filter(must_hold).filter(|one| one.status != Status::Holds);
        if let Some(property) = open.min_by_key(|one| one.status != Status::Fails) {
            let only_narrows = self.meaning(property) == Meaning::Inexact;
            return Err(Obstacle { reason: self.explain(property), only_narrows });
        }
        if cleared.needs_witness && !self.any_failed(Meaning::Witness) {
            return Err(Obstacle::new("no run meets the assumptions and ends, so nothing was checked"));
        }
        Ok(())
    }
}
