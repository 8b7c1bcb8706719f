//! Puts each claim to the routes, and counts what they say.

use std::collections::BTreeMap;
use std::path::Path;

use super::native;
use super::program::{Claim, Program, Truth};
use super::routes::{Route, Verdict};
use crate::core::{Fault, print};
use crate::proof::Lowered;
use crate::tools::toolbox::Toolbox;

/// Frama-C is slow to start, so it gets only every so many claims of each kind.
const CLAIMS_FOR_ONE_OF_VALUES: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub asked: usize,
    pub proved: usize,
    pub declined: usize,
}

#[derive(Default)]
pub struct Tally {
    counts: BTreeMap<(Route, Truth), Count>,
    cases: usize,
    native_runs: usize,
    pub unconfirmed: usize,
    pub wrong: usize,
}

impl Tally {
    pub fn count(&self, route: Route, truth: Truth) -> Count {
        self.counts.get(&(route, truth)).copied().unwrap_or_default()
    }

    pub async fn add(&mut self, program: &Program, scratch: &Path) {
        let tools = Toolbox::find(&Default::default());
        let sources = Lowered::of_text(&program.text, "see", true, &program.flags).sources;
        (self.cases, self.unconfirmed) = (self.cases + program.cases, self.unconfirmed + program.unconfirmed);
        let mut accepted = Vec::new();
        for claim in &program.claims {
            let has_values =
                self.count(Route::Unrolling, claim.truth).asked.is_multiple_of(CLAIMS_FOR_ONE_OF_VALUES);
            for route in Route::ALL.into_iter().filter(|&route| has_values || route != Route::Values) {
                let lowered = Lowered::of_sources(sources.clone(), &claim.entry, !claim.is_task);
                let verdict = route.verdict(lowered, &tools, scratch).await;
                let is_declined = matches!(verdict, Verdict::Declined(_));
                let count = self.counts.entry((route, claim.truth)).or_default();
                count.asked += 1;
                count.proved += usize::from(verdict == Verdict::Proved);
                count.declined += usize::from(is_declined);
                if route == Route::Unrolling && !is_declined && !claim.is_task && claim.truth.is_defined() {
                    accepted.push(claim);
                }
                if !is_right(route, claim.truth, &verdict) {
                    self.report(program, claim, &format!("{route:?} says {verdict:?}"));
                }
            }
        }
        self.run_natively(program, &accepted, scratch).await;
    }

    /// They share one core, so a claim with a gap in a static's first value would end every run.
    async fn run_natively(&mut self, program: &Program, claims: &[&Claim], scratch: &Path) {
        let call = |(at, claim): (usize, &&Claim)| format!("if (which == {at}) {}();\n", claim.entry);
        let calls: String = claims.iter().enumerate().map(call).collect();
        let text = format!(
            "{} void any_claim(void) {{ unsigned which = __disprove_choice(0, -1); {calls} }}",
            program.text
        );
        let core = Lowered::of_text(&text, "any_claim", true, &program.flags).core;
        let plain = format!("#define main core_main\n{}{}", print::plain(&core), include_str!("hooks.c"));
        let runs = native::results(native::WRAPPING_GCC, &program.flags, &plain, claims.len(), scratch).await;
        self.native_runs += runs.len();
        for (claim, run) in claims.iter().zip(runs) {
            if run.is_some() != (claim.truth == Truth::Holds) {
                self.report(program, claim, "the core, run natively, differs");
            }
        }
    }

    fn report(&mut self, program: &Program, claim: &Claim, what: &str) {
        self.wrong += 1;
        let Claim { truth, is_task, text, .. } = claim;
        println!("WRONG: {what} (seed {}, {truth:?}, a task: {is_task})\n{text}", program.seed);
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { cases, native_runs, unconfirmed, wrong, .. } = self;
        writeln!(
            out,
            "{cases} cases, {unconfirmed} unconfirmed faults, {native_runs} native runs, {wrong} wrong"
        )?;
        self.counts.iter().try_for_each(|((route, truth), Count { asked, proved, declined })| {
            writeln!(out, "  {route:?} on {truth:?}: {asked} asked, {proved} proved, {declined} declined")
        })
    }
}

fn is_right(route: Route, truth: Truth, verdict: &Verdict) -> bool {
    match (verdict, truth) {
        (Verdict::NoAnswer(_), _) => false,
        (Verdict::Proved, _) => truth == Truth::Holds,
        // The other routes know less: the exhaustive one has no floats, for example.
        (Verdict::MayFail(_), Truth::Holds) => route != Route::Unrolling,
        (Verdict::MayFail(risk), Truth::WrongValue) => {
            route != Route::Unrolling || *risk == Fault::Assertion.into()
        }
        (Verdict::MayFail(_) | Verdict::Alarm | Verdict::Declined(_), _) => true,
    }
}
