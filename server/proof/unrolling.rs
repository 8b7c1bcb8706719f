//! The plainest route to a proof: CBMC on the program as written, with every loop unrolled to its end.

use super::checker::{Checker, Subject, Verdicts};
use super::conditions::{self, Cleared, Loops, Obstacle};
use super::{Proof, Refused};
use crate::replay::Replayer;
use crate::tools::cbmc::{Class, NoAnswer, Query};
use crate::tools::process::Limits;

#[derive(Debug)]
pub struct Unrolling<'a> {
    subject: Subject<'a>,
    checker: Checker,
    conditions: Result<Cleared, Obstacle>,
}

/// The answer at one bound. Only this module makes one, so it is always about the unchanged program.
#[derive(Debug)]
pub struct Round<'u, 'a> {
    unrolling: &'u Unrolling<'a>,
    bound: u32,
    verdicts: Verdicts,
}

impl<'a> Unrolling<'a> {
    pub async fn start(subject: Subject<'a>) -> Result<Self, NoAnswer> {
        let conditions = conditions::check(subject.syntax, subject.unit, Loops::Unrolled);
        let checker = Checker::new(&subject, &subject.program.text, conditions.as_ref().ok().copied())?;
        Ok(Self { subject, checker: checker.compiled(subject.limits).await?, conditions })
    }

    pub fn checker(&self) -> &Checker {
        &self.checker
    }

    /// What rules out a proof at any bound.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        self.conditions.as_ref().err()
    }

    pub async fn round(&self, query: &Query, limits: Limits) -> Result<Round<'_, 'a>, NoAnswer> {
        Ok(Round { unrolling: self, bound: query.bound, verdicts: self.checker.check(query, limits).await? })
    }
}

impl Round<'_, '_> {
    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    pub async fn prove(&self, replayer: &Replayer) -> Result<Proof, Refused> {
        let Unrolling { subject, conditions, .. } = self.unrolling;
        let cleared = conditions.clone().map_err(Refused::Obstacle)?;
        let route = if self.verdicts.properties().iter().any(|property| property.class == Class::Unwinding) {
            format!("CBMC, with every loop unrolled to its end (bound {})", self.bound)
        } else {
            "CBMC, on every path".to_owned()
        };
        Proof::conclude(subject, cleared, &self.verdicts, replayer, route, Vec::new()).await
    }
}
