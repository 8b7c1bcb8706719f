//! Runs C that a model wrote to compute an input. It only yields a tape, which the unit's own harness then reads,
//! so whatever it does, the calls that can make a finding stay legal.

use std::sync::Arc;

use crate::branches::Job;
use crate::branches::model::vetting;
use crate::harness::tape::{Kind, Tape, Value};
use crate::harness::{Request, prepare, prepare_paired};
use crate::project::target::Target;
use crate::replay::{Ending, Mode, Record, Replayer};

const NAME: &str = "disprove_generator";

/// The error is for the model.
pub async fn run(job: &Job, body: &str) -> Result<Tape, String> {
    vetting::text(body)?;
    let failed = |error: &dyn std::fmt::Display| format!("the generator cannot be run: {error}");
    let own = &job.program.target;
    let ending = format!("\n\n{}\nvoid {NAME}(void) {{\n{body}\n}}\n", include_str!("generator.c"));
    let target = Target { text: [&own.text[..], ending.as_bytes()].concat().into(), ..own.clone() };
    let compiler = job.tools.cc.as_ref().ok_or("there is no compiler")?;
    let (only, libclang) = (&[NAME.to_owned()], job.tools.libclang.as_deref());
    let request =
        Request { only, left_out: &[], settings: &job.settings, compiler, libclang, limits: job.limits() };
    let read = prepare(target, request).await.map_err(|error| failed(&error))?;
    vetting::expansion(&job.program, &read)?;
    let program = Arc::new(prepare_paired(&read, None, request).map_err(|error| failed(&error))?);
    let unit = program.units.first().ok_or("the generator is not a function's body")?;
    unit.skipped.as_ref().map_or(Ok(()), |why| Err(failed(why)))?;
    let replayer = Replayer::new(program.clone(), compiler, job.settings.clone());
    let run = async { replayer.runner(unit, job.deadline).await?.run(&[], 0, Mode::Inspect).await };
    let run = run.await.map_err(|error| failed(&error))?;
    let run = run.filter(|run| matches!(run.ending, Ending::Returned | Ending::Leak));
    let run = run.ok_or("the generator itself failed, or took too long. It must only compute the values")?;
    if run.shown.is_cut_short {
        return Err(
            "the generator gave more values than there is room for. Write long runs with `repeat`".into()
        );
    }
    let output = run
        .shown
        .records()
        .filter_map(|record| if let Record::Output(bytes) = record { Some(bytes) } else { None });
    let output = String::from_utf8_lossy(&output.collect::<Vec<_>>().concat()).into_owned();
    let numbers = output.split('\u{1}').filter_map(|piece| piece.split_once('\u{2}')?.0.parse().ok());
    Ok(Tape(numbers.map(|number| Value::from_integer(Kind::I64, number)).collect()))
}
