//! A route to a proof for loops that never end: Frama-C's Eva bounds every value, and raises no alarm.

use std::path::Path;

use super::checker::{Checker, Meaning, Subject};
use super::conditions::{self, Cleared, Loops, Obstacle, dialect, unreached_items};
use super::{Proof, Refused};
use crate::harness::program::Linked;
use crate::replay::Replayer;
use crate::source::syntax::{Edit, apply_edits};
use crate::source::typed::Storage;
use crate::tools::cbmc::Query;
use crate::tools::frama_c::FramaC;

pub async fn prove(subject: &Subject<'_>, frama_c: &Path, replayer: &Replayer) -> Result<Proof, Refused> {
    let cleared = conditions::check(subject.syntax, subject.unit, Loops::Cut).map_err(Refused::Obstacle)?;
    conditions::check_for_frama_c(subject.syntax, subject.unit).map_err(Refused::Obstacle)?;
    raises_no_alarm(subject, frama_c).await.map_err(Refused::Obstacle)?;
    cbmc_agrees(subject, cleared).await.map_err(Refused::Obstacle)?;
    Proof::after_native_runs(
        subject,
        cleared,
        replayer,
        "Frama-C's value analysis, with no alarm".to_owned(),
        Vec::new(),
    )
    .await
}

async fn raises_no_alarm(subject: &Subject<'_>, path: &Path) -> Result<(), Obstacle> {
    let Subject { program, unit, limits, .. } = *subject;
    let dialect = dialect(&program.target.flags);
    if !cfg!(target_arch = "x86_64") || dialect.char_is_unsigned {
        return Err(Obstacle::new("Frama-C does not describe this machine"));
    }
    let (translation, entry) = (program.harnessed(), unit.harness_name());
    let removals =
        unreached_items(translation, &entry).into_iter().map(|range| Edit { range, text: String::new() });
    let text = apply_edits(&translation.code, removals.collect());
    // Frama-C gives such names a meaning of its own, and reads no file but this one.
    let is_redefined = |name| program.translations().iter().any(|one| one.function(name).is_some());
    let uses_linked = |linked: &Linked| {
        linked
            .translation
            .typed
            .variables
            .iter()
            .any(|it| it.storage == Storage::External && text.contains(&it.name))
    };
    if text.contains("Frama_C_")
        || ["abort", "exit", "__assert_fail"].into_iter().any(is_redefined)
        || program.linked.iter().any(uses_linked)
    {
        return Err(Obstacle::new("Frama-C would not see this program as it is"));
    }
    let library = format!(
        "const int __disprove_is_task = {};\n{}",
        u8::from(subject.is_task()),
        include_str!("values.c")
    );
    let frama_c =
        FramaC { path, entry: &entry, is_32_bit: dialect.is_32_bit, scratch: program.scratch(), limits };
    match frama_c.doubt([&text, &library], subject.is_task()).await {
        Ok(None) => Ok(()),
        Ok(Some(doubt)) => Err(Obstacle::new(format!("Frama-C's value analysis was not clean: {doubt}"))),
        Err(reason) => Err(Obstacle::new(reason.to_string())),
    }
}

/// Eva allows too many runs, so it cannot show that any run meets the assumptions. CBMC can.
async fn cbmc_agrees(subject: &Subject<'_>, cleared: Cleared) -> Result<(), Obstacle> {
    let verdicts = async {
        Checker::new(subject, &subject.program.text, Some(cleared))?
            .check(&Query::at(2), subject.limits)
            .await
    };
    let verdicts = verdicts.await.map_err(|reason| Obstacle::new(reason.to_string()))?;
    if let Some(property) = verdicts.failed(Meaning::Failure).next() {
        return Err(Obstacle::new(verdicts.explain(property)));
    }
    if cleared.needs_witness
        && !verdicts.any_failed(Meaning::Witness)
        && (cleared.assumes_on_the_way || !verdicts.any_failed(Meaning::PastBound))
    {
        return Err(Obstacle::new("no run meets the assumptions, so nothing was checked"));
    }
    Ok(())
}
