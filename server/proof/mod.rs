//! What a proof needs. Only this module can construct a [`Proof`].

pub mod checker;
pub mod conditions;
pub mod induction;
mod model;
pub mod unrolling;
pub mod values;

use checker::{Subject, Verdicts};
use conditions::{Cleared, Obstacle, dialect};

use crate::harness::exports;
use crate::replay::{Finding, Replayed, Replayer};

/// The cache may read one back, for code that has not changed since it was made.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Proof {
    route: String,
    invariants: Vec<String>,
    assumptions: Vec<String>,
}

/// Why a route's last step gave no proof.
#[derive(Debug)]
pub enum Refused {
    Obstacle(Obstacle),
    /// A native run failed, whatever CBMC said.
    Failed(Vec<Finding>),
}

impl Proof {
    /// The last step of every route. `verdicts` are those of the program, or of a sound rewrite of it.
    async fn conclude(
        subject: &Subject<'_>,
        cleared: Cleared,
        verdicts: &Verdicts,
        replayer: &Replayer,
        route: String,
        invariants: Vec<String>,
    ) -> Result<Self, Refused> {
        verdicts.all_hold(cleared).map_err(Refused::Obstacle)?;
        Self::after_native_runs(subject, cleared, replayer, route, invariants).await
    }

    async fn after_native_runs(
        subject: &Subject<'_>,
        cleared: Cleared,
        replayer: &Replayer,
        route: String,
        invariants: Vec<String>,
    ) -> Result<Self, Refused> {
        match replayer.spot_check(subject.unit, subject.limits.deadline).await {
            Ok(Replayed::Missed(_)) => {}
            Ok(Replayed::Failed(findings)) => return Err(Refused::Failed(findings)),
            Err(error) => {
                return Err(Refused::Obstacle(Obstacle::new(format!(
                    "no native run could confirm the proof: {error}"
                ))));
            }
        }
        Ok(Self { route, invariants, assumptions: assumptions(subject, cleared) })
    }

    /// How it was proved, in a few words.
    pub fn route(&self) -> &str {
        &self.route
    }

    /// The loop invariants that it rests on, in the user's own names.
    pub fn invariants(&self) -> &[String] {
        &self.invariants
    }

    /// What it assumes beyond the unit's own assumptions.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }
}

fn assumptions(subject: &Subject<'_>, cleared: Cleared) -> Vec<String> {
    let Subject { program, unit, .. } = subject;
    let flags = &program.target.flags;
    let mut all = vec!["there is enough stack", "no access runs from one field or row into the next"];
    if subject.is_task() {
        all.push("there is no memory fault, invalid shift or division by zero");
    } else if cleared.uses_floats
        && dialect(flags).is_32_bit
        && !flags.iter().any(|flag| flag == "-mfpmath=sse")
    {
        all.push("floats are rounded to their types at each step, as with -mfpmath=sse");
    }
    // A project may hold several versions of a function, one for each board.
    let linked = program.linked.iter().filter_map(|linked| {
        let used = unit.reaches.iter().filter(|name| exports(&linked.translation, name));
        let names = used.map(String::as_str).collect::<Vec<_>>().join(", ");
        let file = linked.path.file_name().unwrap_or_default().display();
        (!names.is_empty()).then(|| format!("{file} is the file that defines {names}"))
    });
    all.into_iter().map(str::to_owned).chain(linked).collect()
}
