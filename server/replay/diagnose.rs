//! Turns a run that waits at its failure into a finding, or says why it is none.

use std::path::{Component, Path};

use super::changes::Changes;
use super::examination::Source;
use super::exchange::{Ending, MachineFrame, Reply};
use super::fault::{self, Fault};
use super::finding::Failure;
use super::observe::{self, Stopped};
use super::session::Session;
use super::{Cause, FailureKind, Finding, Frame, Miss, ReplayError, Severity};
use crate::harness::guess::Scope;
use crate::harness::program::{Program, user_function};
use crate::harness::sites::Role;
use crate::harness::tape::{Draw, Tape};
use crate::harness::unit::Unit;
use crate::harness::world::Topic;
use crate::harness::{GENERATED_FILE, decode, is_verifier_helper};
use crate::source::comments::is_silenced;
use crate::source::debug_info::DebugInfo;
use crate::source::libc::{Does, any_does};
use crate::source::translation::{Location, Named};
use crate::source::typed::ExprKind;

/// A number beyond this is one that callers may never pass.
const LARGEST_ORDINARY: f64 = 1000.0;

pub enum Diagnosis {
    Found(Finding),
    Dismissed(Miss),
}

/// The frames that are in the user's code, innermost first. Their columns are those of the preprocessed text.
pub fn user_frames(info: &DebugInfo, frames: &[MachineFrame]) -> Vec<(Frame, MachineFrame)> {
    let describe = |frame: &MachineFrame| {
        let function = user_function(info.function_at(frame.address)?)?.to_owned();
        let location = info.location_at(frame.address)?;
        let is_users = !location.file.ends_with(GENERATED_FILE)
            && !location.file.starts_with("/usr/include")
            && !location.file.starts_with("/usr/lib");
        is_users.then_some((Frame { function, location }, *frame))
    };
    frames.iter().filter_map(describe).collect()
}

/// A run that waits at its failure.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub program: &'a Program,
    pub unit: &'a Unit,
    pub session: &'a Session,
    pub reply: Reply,
    /// The unset memory with whose fill the run changes.
    pub unset: Option<Source>,
}

/// `draws` are the whole input, though a run with another fill may have stopped before it drew them all.
pub fn diagnose(stop: &Stop<'_>, draws: &[Draw]) -> Result<Diagnosis, ReplayError> {
    let Stop { program, unit, session, reply, .. } = *stop;
    let dismissed =
        |reason: &str| Ok(Diagnosis::Dismissed(Miss { cause: Cause::Stopped, words: reason.to_owned() }));
    let executable = session.executable();
    let (info, memory, text) = (executable.debug_info()?, session.memory(), session.exchange.text()?);
    let profile = program.target.profile;
    if !profile.checks_safety && (reply.ending != Ending::Assertion || text != "reach_error") {
        return dismissed("it failed before it could call reach_error()");
    }
    let facts = session.exchange.facts()?;
    let real_calls = program.graph.undefined(&unit.reaches).filter(|name| !program.stand_ins.has(name));
    if facts.iter().any(|fact| fact.topic == Topic::Unmodelled)
        || (matches!(reply.error_number, libc::EPERM | libc::EACCES | libc::ENOSYS | libc::ENOENT)
            && any_does(real_calls, Does::LeaveSandbox))
    {
        return dismissed("it failed after the sandbox kept it from a file, a socket or a process");
    }
    let Fault { kind, mut message, mut stack, place, overran, guess, expectation } = match fault::read(stop)?
    {
        Ok(fault) => fault,
        Err(reason) => return dismissed(&reason),
    };

    let is_made_up = unit.guesses().iter().any(|guess| matches!(guess.scope, Scope::State(_)));
    if is_made_up && kind == FailureKind::Assertion && text.starts_with("assert") && text.contains("->") {
        return dismissed("an assertion refused the struct that the harness made up");
    }
    // These only say what must hold. The line that calls them is the one that fails.
    while stack.len() > 1 && is_verifier_helper(&stack[0].0.function) {
        stack.remove(0);
    }
    if let Some((top, _)) = stack.first().filter(|_| kind == FailureKind::Assertion)
        && (text.starts_with("requires ") || program.is_precondition(&top.function, top.location.line))
    {
        message =
            format!("breaks a precondition of {}: {}", top.function, text.trim_start_matches("requires "));
        stack.remove(0);
    }
    let Some((top, machine_frame)) = stack.get_mut(place) else {
        return dismissed("it failed in the harness, and not in the user's code");
    };
    if reply.line != 0 {
        (top.location.line, top.location.column) = (reply.line, reply.column);
    }
    let silenced_function = || {
        program
            .function_at(&top.function, &top.location)
            .is_some_and(|function| program.is_silenced(function))
    };
    if profile.follows_annotations
        && (is_silenced(&program.file_text(&top.location.file), top.location.line) || silenced_function())
    {
        let words = "it failed on a line that a `disprove: ignore` comment silences".into();
        return Ok(Diagnosis::Dismissed(Miss { cause: Cause::Silenced, words }));
    }
    if reply.ending == Ending::BadIndex && kind == FailureKind::OutOfBounds {
        message = describe_index(program, &mut top.location, reply.operand, &text).unwrap_or(message);
    }
    let is_memory_fault =
        matches!(reply.ending, Ending::MemoryFault | Ending::BadIndex | Ending::NullPointer);
    // What these kinds are about is not in the variables of the line where they are told.
    let observed = match matches!(kind, FailureKind::Leak | FailureKind::Uninitialized)
        || reply.ending == Ending::DeadResult
    {
        true => Vec::new(),
        false => Stopped { info, memory: &memory, frame: *machine_frame }.values_on(
            program,
            &top.location,
            !is_memory_fault,
            &Changes::before_failure(program, &top.location),
        ),
    };
    let stack: Vec<Frame> = stack
        .into_iter()
        .map(|(frame, _)| Frame { location: tidy(program.in_original(frame.location)), ..frame })
        .collect();

    let receiver = |draw: &Draw| {
        let function = program.sites.get(draw.site)?.name.strip_suffix("()")?;
        observe::receiver(program, &info.location_at(u64::from(draw.caller).wrapping_sub(1))?, function)
    };
    let decoded = decode(program, unit, draws, &facts, &receiver, expectation);
    let stub = reply.stub.and_then(|index| program.stubs.get(index)).or(unit.stubs.iter().find(|name| {
        program.translations().iter().any(|source| matches!(source.named(name), Some(Named::Variable(_))))
    }));
    let doubt = match stub {
        Some(stub) => Some(format!(", if {stub}, which is {}, allows it", program.why_stubbed())),
        None if profile.states_its_inputs => None,
        None if guess.is_some() => guess.map(|guess| format!(", if {guess}")),
        None if kind == FailureKind::Uninitialized => None,
        None => needs_extreme_number(program, reply.ending, draws).then(String::new),
    };
    Ok(Diagnosis::Found(Finding(Box::new(Failure {
        kind,
        severity: if doubt.is_some() { Severity::Hint } else { Severity::Error },
        location: stack[place].location.clone(),
        message: message + &doubt.unwrap_or_default() + &program.target.build_remark(),
        stack,
        observed,
        arguments: decoded.terms,
        scenario: decoded.scenario,
        tape: Tape::of(draws),
        build: program.target.build.clone(),
        overran,
    }))))
}

/// Whether an overflow, a shift or a NULL rests on a number that the caller simply chose.
fn needs_extreme_number(program: &Program, ending: Ending, draws: &[Draw]) -> bool {
    let is_chosen = |draw: &&Draw| {
        matches!(
            program.sites.role(draw.site),
            Role::Raw | Role::Supplied | Role::Unassigned | Role::Register
        )
    };
    let largest = draws.iter().filter(is_chosen).map(|draw| draw.value.float().abs()).fold(0.0, f64::max);
    let has_contents = draws
        .iter()
        .any(|draw| program.sites.role(draw.site) != Role::Raw && !is_chosen(&draw) && draw.value.bits != 0);
    match ending {
        // Every compiler in use defines a left shift into or of the sign bit.
        Ending::BadShiftBase => true,
        Ending::BadShiftCount => largest > 0.0,
        // As when `localtime` has no year for a time.
        Ending::NullPointer => largest > f64::from(u32::MAX),
        Ending::Overflowed => largest > LARGEST_ORDINARY || (largest > 0.0 && !has_contents),
        _ => false,
    }
}

/// "reads days[12], but days has 12 elements". Moves the column to the array's name.
fn describe_index(program: &Program, location: &mut Location, index: i64, type_name: &str) -> Option<String> {
    let count = type_name.split_once('[')?.1.split_once(']')?.0;
    let subscripts =
        observe::expressions_on(program, location).into_iter().filter_map(|it| match &it.expr.kind {
            ExprKind::Index(array, _) => Some((it, array)),
            _ => None,
        });
    // gcc points at the bracket, and clang at the start.
    let (subscript, array) = subscripts.min_by_key(|(it, array)| {
        let places = [it.expr.range.start, array.range.end];
        places.map(|byte| (byte + 1).abs_diff(it.line_start + location.column as usize)).into_iter().min()
    })?;
    let array = subscript.function.home.code_of(&array.range);
    location.column = (subscript.expr.range.start - subscript.line_start) as u32 + 1;
    let verb = if subscript.is_assigned { "writes" } else { "reads" };
    Some(match count {
        "*" | "" => format!("{verb} {array}[{index}], which is outside {array}"),
        _ => format!(
            "{verb} {array}[{index}], but {array} has {count} element{}",
            if count == "1" { "" } else { "s" }
        ),
    })
}

/// Removes the `..` that an include folder can leave in a path.
fn tidy(location: Location) -> Location {
    let is_roundabout = |path: &Path| path.components().any(|part| part == Component::ParentDir);
    match location.file.canonicalize() {
        Ok(file) if is_roundabout(&location.file) => Location { file, ..location },
        _ => location,
    }
}
