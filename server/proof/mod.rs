//! What a proof needs. Only this module can construct a [`Proof`].

mod aliases;
pub mod checker;
pub mod deduction;
mod exceptions;
mod flags;
pub mod induction;
mod obstacle;
mod subject;
pub mod unrolling;
pub mod values;

pub use obstacle::{Line, Obstacle, short_place};
pub use subject::{Lowered, Reading, Subject};

use std::collections::BTreeSet;

use crate::core::{Core, Mutability, Type, Variable};
use crate::harness::contracts::{Contract, ENSURES};
use crate::harness::exports;
use crate::project::is_header;
use crate::project::settings::OptionalKind;
use crate::reason::Reason;
use crate::replay::{Finding, Replayer};
use crate::source::libc;
use crate::source::translation::Function;

/// The cache may read one back, for code that has not changed since it was made.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Proof {
    route: String,
    invariants: Vec<String>,
    assumptions: Vec<String>,
    has_exceptions: bool,
}

/// Why a route's last step gave no proof.
#[derive(Debug)]
pub enum Refused {
    Obstacle(Obstacle),
    /// A native run failed, whatever the prover said.
    Failed(Vec<Finding>),
}

impl From<Obstacle> for Refused {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl Proof {
    /// The last step of every route, once it has shown that no check of the core can fail.
    async fn conclude(
        subject: &Subject<'_>,
        lowered: &Lowered,
        replayer: &Replayer,
        route: String,
        invariants: Vec<String>,
        covered: &[OptionalKind],
    ) -> Result<Self, Refused> {
        lowered.obstacle.clone().map_or(Ok(()), Err)?;
        match replayer.spot_check(subject.unit, subject.limits.deadline).await {
            Ok(findings) if findings.is_empty() => {
                let exceptions = exceptions::exceptions(subject, covered);
                let mut assumptions = assumptions(subject, &lowered.core);
                assumptions.extend(exceptions.iter().map(|&kind| exceptions::in_words(kind).to_owned()));
                Ok(Self { route, invariants, assumptions, has_exceptions: !exceptions.is_empty() })
            }
            Ok(findings) => Err(Refused::Failed(findings)),
            Err(error) => {
                Err(Obstacle::Tool(Reason::from(error).after("no native run could confirm the proof: "))
                    .into())
            }
        }
    }

    /// How it was proved, in a few words.
    pub fn route(&self) -> &str {
        &self.route
    }

    /// The loop invariants that it rests on, in the user's own names.
    pub fn invariants(&self) -> &[String] {
        &self.invariants
    }

    /// Whether it leaves a leak, an unset value or a hang for the search to find.
    pub fn has_exceptions(&self) -> bool {
        self.has_exceptions
    }

    /// What it assumes beyond the unit's own assumptions.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }
}

fn assumptions(subject: &Subject<'_>, core: &Core) -> Vec<String> {
    let Subject { program, unit, .. } = subject;
    let mut all = vec!["there is enough stack"];
    let uses_floats =
        || core.expressions().any(|expr| matches!(expr.of(), Type::Scalar(scalar) if scalar.is_float()));
    if !core.checks_memory {
        all.push("there is no memory fault, invalid shift or division by zero");
        all.push("no access runs from one field or row into the next");
    } else if core.pointer_bits == 32 && !flags::has(&program.target.flags, "-mfpmath=sse") && uses_floats() {
        all.push("floats are rounded to their types at each step, as with -mfpmath=sse");
    }
    // Dropping an assert that holds and has no effect changes nothing, but the code may also test the macro itself.
    if subject.flags().any(flags::drop_asserts) && program.names_ndebug() {
        all.push("NDEBUG is not defined: the code that the real build has in its place is not covered");
    }
    let is_open_to_includers = |variable: &Variable| {
        variable.owner.is_none() && !variable.name.is_empty() && variable.mutability == Mutability::Writable
    };
    if is_header(&unit.location.file) && core.variables.iter().any(is_open_to_includers) {
        all.push("no file that includes the header changes its static variables");
    }
    let promises = |function: &Function<'_>| {
        function.name != unit.function
            // Deduction has them only for a callee that it has proved.
            && core.open.as_ref().is_none_or(|it| !it.entries.contains_key(&format!("{ENSURES}{}", function.name)))
            && program.contract_of(*function).is_some_and(Contract::checks_result)
    };
    let unchecked = program.graph.functions(&unit.reaches).filter(promises).map(|function| {
        format!(
            "the `ensures` clauses of {0} are not checked here. `--function {0}` checks them",
            function.name
        )
    });
    // Firmware often has its own `putchar` or `malloc`, in a file that nothing else makes us link.
    let is_modelled =
        |name: &&str| !name.starts_with("__") && (libc::find(name).is_some() || libc::has_contract(name));
    let modelled: BTreeSet<&str> = program.graph.undefined(&unit.reaches).filter(is_modelled).collect();
    let library = (core.checks_memory && !modelled.is_empty())
        .then(|| format!("the C library defines {}", Vec::from_iter(modelled).join(", ")));
    // A project may hold several versions of a function, one for each board.
    let linked = program.linked.iter().filter_map(|linked| {
        let used = unit.reaches.iter().filter(|name| exports(&linked.translation, name));
        let names = used.map(String::as_str).collect::<Vec<_>>().join(", ");
        let file = linked.path.file_name().unwrap_or_default().display();
        (!names.is_empty()).then(|| format!("{file} is the file that defines {names}"))
    });
    all.into_iter()
        .map(str::to_owned)
        .chain(aliases::assumption(subject))
        .chain(unchecked)
        .chain(library)
        .chain(linked)
        .collect()
}
