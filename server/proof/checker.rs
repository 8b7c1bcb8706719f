//! Runs CBMC on a unit's core, and says what its verdicts mean.

use std::path::Path;

use super::{Line, Lowered, Obstacle, Subject};
use crate::core::print::{self, ENDS, OBJECT_BITS};
use crate::core::{Fault, Gap, Position, Risk, Stmt};
use crate::harness::tape::{Kind, Value};
use crate::reason::{Code, Reason};
use crate::tools::cbmc::{Class, Input, LoadedProgram, Machine, NoAnswer, Property, Query, Report, Status};
use crate::tools::process::Limits;

/// CBMC reads a longer text once, and not again for each query.
const LONGEST_REREAD: usize = 200_000;

/// One version of a unit, loaded for CBMC.
#[derive(Debug)]
pub struct Checker {
    lowered: Lowered,
    program: LoadedProgram,
    risks: Vec<(Risk, Position)>,
    lines: Vec<Position>,
    needs_witness: bool,
}

impl Checker {
    pub async fn new(subject: &Subject<'_>, lowered: Lowered) -> Result<Self, NoAnswer> {
        let cbmc = subject.tools.cbmc.as_ref().ok_or(NoAnswer::Missing)?;
        Self::load(cbmc, lowered, subject.program.scratch(), subject.limits).await
    }

    pub async fn load(
        cbmc: &Path,
        lowered: Lowered,
        scratch: &Path,
        limits: Limits,
    ) -> Result<Self, NoAnswer> {
        let Lowered { core, sources, obstacle } = &lowered;
        // CBMC must show that some run ends. That can be slow, so a task without assumptions is spared.
        let needs_witness = obstacle.is_none()
            && (core.checks_memory || core.statements().any(|one| matches!(one, Stmt::Assume(_))));
        let print::ForCbmc { text, risks, lines } =
            print::for_cbmc(core, needs_witness, &|at| sources.is_users(at));
        let is_32_bit = core.pointer_bits == 32;
        let mut program = LoadedProgram::new(
            cbmc,
            &text,
            Machine { is_32_bit, object_bits: OBJECT_BITS[usize::from(!is_32_bit)] },
            scratch,
        )?;
        if text.len() > LONGEST_REREAD {
            program = program.compiled(limits).await?;
        }
        Ok(Self { lowered, program, risks, lines, needs_witness })
    }

    pub fn lowered(&self) -> &Lowered {
        &self.lowered
    }

    pub async fn check(&self, query: &Query, limits: Limits) -> Result<Verdicts<'_>, NoAnswer> {
        Ok(Verdicts {
            checker: self,
            report: self.program.check(query, limits).await?,
            is_whole: query.is_whole(),
        })
    }
}

/// What it means when a property fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning<'a> {
    Fault(Fault, Position),
    Gap(&'a Gap, Position),
    /// The bound is too low.
    PastBound(Option<Position>),
    /// Some run ends, so the assumptions can be met.
    Witness,
    /// It is none of ours.
    Foreign,
}

/// A value that a trace draws.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub site: u32,
    /// Tells the calls of one nondeterministic function apart, since they share a site.
    pub line: u32,
    pub value: Value,
}

/// The answer to one query.
#[derive(Clone, Debug)]
pub struct Verdicts<'a> {
    checker: &'a Checker,
    report: Report,
    /// No property was left out.
    is_whole: bool,
}

impl<'a> Verdicts<'a> {
    fn meaning(&self, property: &Property) -> Meaning<'a> {
        let Checker { risks, lines, .. } = self.checker;
        match (property.class, property.description.parse().ok().and_then(|number: usize| risks.get(number)))
        {
            (Class::Unwinding, _) => Meaning::PastBound(
                (property.line as usize).checked_sub(1).and_then(|line| lines.get(line)).copied(),
            ),
            (Class::Assertion, Some((Risk::Fault(fault), at))) => Meaning::Fault(*fault, *at),
            (Class::Assertion, Some((Risk::Gap(gap), at))) => Meaning::Gap(gap, *at),
            (Class::Assertion, None) if property.description == ENDS => Meaning::Witness,
            _ => Meaning::Foreign,
        }
    }

    /// Each property that fails, by its id.
    pub fn failed(&self) -> impl Iterator<Item = (&str, Meaning<'a>)> {
        let failed = self.report.properties.iter().filter(|one| one.status == Status::Fails);
        failed.map(|one| (one.id.as_str(), self.meaning(one)))
    }

    pub fn faults(&self) -> impl Iterator<Item = (&str, Fault, Position)> {
        self.failed().filter_map(|(id, meaning)| {
            if let Meaning::Fault(fault, at) = meaning { Some((id, fault, at)) } else { None }
        })
    }

    pub fn has_fault(&self) -> bool {
        self.faults().next().is_some()
    }

    pub fn is_past_bound(&self) -> bool {
        self.failed().any(|(_, meaning)| matches!(meaning, Meaning::PastBound(_)))
    }

    pub fn has_loops(&self) -> bool {
        self.report.properties.iter().any(|property| property.class == Class::Unwinding)
    }

    pub(super) fn has_witness(&self) -> bool {
        !self.checker.needs_witness || self.failed().any(|(_, meaning)| meaning == Meaning::Witness)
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

    /// All that stands in the way of a proof. What hides most of the code comes first.
    pub fn obstacles(&self) -> Vec<Obstacle> {
        let Lowered { sources, obstacle, .. } = &self.checker.lowered;
        let line = |at| Line::of(sources, at);
        let untrusted = |words: String| Obstacle::Tool(Reason::new(Code::ToolFailed, words));
        let open =
            self.report.properties.iter().filter(|one| one.status != Status::Holds).filter_map(|one| {
                match self.meaning(one) {
                    Meaning::Fault(fault, at) => Some(Obstacle::MayFail(fault, line(at))),
                    Meaning::Gap(gap, at) => Some(Obstacle::Gap(gap.clone(), line(at))),
                    Meaning::PastBound(at) => Some(Obstacle::PastBound(at.map(line).unwrap_or_default())),
                    Meaning::Witness => None,
                    Meaning::Foreign => {
                        Some(untrusted(format!("CBMC cannot rule out a failure of \"{}\"", one.description)))
                    }
                }
            });
        let warning =
            self.report.warnings.first().map(|warning| untrusted(format!("CBMC warned: {warning}")));
        let partial = (!self.is_whole).then(|| untrusted("CBMC did not check every property".into()));
        let mut all: Vec<Obstacle> =
            obstacle.iter().cloned().chain(open).chain(warning).chain(partial).collect();
        if all.is_empty() && !self.has_witness() {
            all.push(Obstacle::Vacuous);
        }
        all.sort_by_key(|one| {
            (matches!(one, Obstacle::MayFail(..)), one.only_narrows(), matches!(one, Obstacle::PastBound(_)))
        });
        all
    }
}
