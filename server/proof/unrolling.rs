//! The plainest route to a proof: CBMC on the unit's core, with every loop unrolled to its end.

use super::checker::{Checker, Verdicts};
use super::{Obstacle, Proof, Refused, Subject};
use crate::core::Purpose;
use crate::project::settings::OptionalKind;
use crate::replay::Replayer;
use crate::tools::cbmc::{NoAnswer, Query};
use crate::tools::process::Limits;

#[derive(Debug)]
pub struct Unrolling<'a> {
    subject: Subject<'a>,
    checker: Checker,
}

/// The answer at one bound. Only this module makes one, so it is always about the unchanged program.
#[derive(Debug)]
pub struct Round<'u, 'a> {
    unrolling: &'u Unrolling<'a>,
    bound: u32,
    verdicts: Verdicts<'u>,
}

impl<'a> Unrolling<'a> {
    pub async fn start(subject: Subject<'a>) -> Result<Self, Obstacle> {
        subject.tools.cbmc.as_ref().ok_or(NoAnswer::Missing)?;
        let lowered = subject.lower(subject.sources().await?, Purpose::Proof);
        Ok(Self { checker: Checker::new(&subject, lowered).await?, subject })
    }

    pub fn checker(&self) -> &Checker {
        &self.checker
    }

    pub async fn round(&self, query: &Query, limits: Limits) -> Result<Round<'_, 'a>, NoAnswer> {
        Ok(Round { unrolling: self, bound: query.bound, verdicts: self.checker.check(query, limits).await? })
    }
}

impl Round<'_, '_> {
    pub fn verdicts(&self) -> &Verdicts<'_> {
        &self.verdicts
    }

    pub async fn prove(&self, replayer: &Replayer) -> Result<Proof, Refused> {
        let Unrolling { subject, checker } = self.unrolling;
        self.verdicts.obstacles().into_iter().next().map_or(Ok(()), Err)?;
        let route = match self.verdicts.has_loops() {
            true => format!("CBMC, with every loop unrolled to its end (bound {})", self.bound),
            false => "CBMC, on every path".to_owned(),
        };
        Proof::conclude(subject, checker.lowered(), replayer, route, Vec::new(), &[OptionalKind::Hang]).await
    }
}
