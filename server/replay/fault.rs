//! Says what went wrong in a stopped run, and where.

use super::diagnose::{Stop, user_frames};
use super::examination::{Examined, Source};
use super::exchange::{Ending, MachineFrame};
use super::{FailureKind, Frame, ReplayError, hang, memory_fault, unset};
use crate::harness::CALLBACK;
use crate::harness::program::Program;
use crate::harness::scenario::Expectation;

/// The executable is not position-independent, so its constants lie in these addresses.
const PROGRAM_IMAGE: std::ops::Range<u64> = 0x40_0000..0x1000_0000;

pub struct Fault {
    pub kind: FailureKind,
    pub message: String,
    /// Innermost first.
    pub stack: Vec<(Frame, MachineFrame)>,
    /// The position of the frame on whose line it is told.
    pub place: usize,
    /// The tag of the harness's block that it went outside.
    pub overran: Option<usize>,
    /// What would make it real, as the end of "if".
    pub guess: Option<String>,
    pub expectation: Option<Expectation>,
}

/// Code that reads whole words past an end on purpose does otherwise when it is built for a sanitizer.
fn expects_checker(program: &Program, frame: &Frame) -> bool {
    let text = program.file_text(&frame.location.file);
    let text = String::from_utf8_lossy(&text);
    let mut tests = text.lines().filter(|line| line.trim_start().starts_with('#'));
    tests.any(|line| {
        ["__SANITIZE_ADDRESS__", "address_sanitizer", "VALGRIND"].iter().any(|it| line.contains(it))
    })
}

/// The inner error says why it is no finding.
pub fn read(stop: &Stop<'_>) -> Result<Result<Fault, String>, ReplayError> {
    let Stop { program, unit, session, reply, .. } = *stop;
    let executable = session.executable();
    let (info, text, examined) =
        (executable.debug_info()?, session.exchange.text()?, session.examination.reply()?);
    let mut frames = session.exchange.frames(&reply)?;
    if matches!(reply.ending, Ending::Leak | Ending::DeadResult) {
        let frame = |address: &u64| MachineFrame { address: address.wrapping_sub(1), base: 0 };
        frames = examined.callers.iter().map(frame).collect();
    }
    let plain = |kind, message: &str| Fault {
        kind,
        message: message.to_owned(),
        stack: user_frames(info, &frames),
        place: 0,
        overran: None,
        guess: None,
        expectation: None,
    };
    if let Some(source) = stop.unset {
        let (message, guess) = unset::describe(program, unit, info, source, (reply.ending, examined.parting));
        let expectation = match source {
            Source::Object(_) => Expectation::SameWithUnsetObjects,
            _ => Expectation::SameWithAnyFill,
        };
        let mut fault =
            Fault { guess, expectation: Some(expectation), ..plain(FailureKind::Uninitialized, &message) };
        if reply.ending == Ending::UnsetValue {
            let top = fault.stack.first().map(|(frame, _)| frame);
            let parted = unset::parted_at(program, unit, session, info, top)?;
            let replaced = ..fault.stack.len().min(1);
            fault.stack.splice(replaced, parted.map(|frame| (frame, MachineFrame { address: 0, base: 0 })));
        }
        return Ok(Ok(fault));
    }
    Ok(Ok(match reply.ending {
        Ending::MemoryFault => {
            let noted = session.exchange.noted_blocks(&reply)?;
            let found = match memory_fault::read(&text, &noted, |address| PROGRAM_IMAGE.contains(&address)) {
                Ok(found) => found,
                Err(reason) => return Ok(Err(reason)),
            };
            if program.devices.is_firmware() && found.is_unmapped {
                return Ok(Err("it used an address where only its own machine may have memory".into()));
            }
            let is_callback = |frame: &MachineFrame| {
                info.function_at(frame.address).is_some_and(|it| it.starts_with(CALLBACK))
            };
            if found.kind == FailureKind::ReadOnlyWrite && frames.iter().any(is_callback) {
                return Ok(Err("the harness's callback wrote to what it was only meant to read".into()));
            }
            let expectation = text.starts_with("use-after-poison").then_some(Expectation::EmptyBlocksUnused);
            let mut fault =
                Fault { overran: found.overran, expectation, ..plain(found.kind, &found.message) };
            let caller =
                found.stack_pointer.and_then(|pointer| session.memory().read(pointer, info.pointer_bytes));
            let caller = caller.map(|address| MachineFrame { address: address.wrapping_sub(1), base: 0 });
            fault.stack.splice(..0, user_frames(info, caller.as_slice()));
            let is_past_end =
                found.message.starts_with("reads past the end") && memory_fault::reads_word(&text);
            if is_past_end && fault.stack.first().is_some_and(|(top, _)| expects_checker(program, top)) {
                fault.guess =
                    Some("that is not meant, though its file has other code for a memory checker".into());
            }
            fault
        }
        Ending::Assertion if text.starts_with("reach_error") || text.starts_with("__VERIFIER_error") => {
            plain(FailureKind::Assertion, &format!("{text}() is reached"))
        }
        Ending::Assertion => plain(FailureKind::Assertion, &format!("{text} fails")),
        Ending::BadIndex => plain(
            FailureKind::OutOfBounds,
            &format!("index {} is outside an array of type {text}", reply.operand),
        ),
        Ending::NullPointer => plain(FailureKind::NullDereference, "dereferences a NULL pointer"),
        Ending::ZeroDivisor => plain(FailureKind::DivisionByZero, &text),
        Ending::Overflowed => plain(FailureKind::SignedOverflow, &text.replace('\'', "")),
        Ending::BadShiftCount | Ending::BadShiftBase => {
            plain(FailureKind::InvalidShift, &text.replace('\'', ""))
        }
        Ending::NextField => plain(FailureKind::OutOfBounds, &text),
        Ending::DeadResult => Fault {
            expectation: Some(Expectation::ReadableResult),
            ..plain(
                FailureKind::UseAfterFree,
                "returns the address of a local variable, whose life ends with the call",
            )
        },
        Ending::Leak => {
            let fault = plain(FailureKind::Leak, &leak_message(&examined, unit.teardown(), &unit.function));
            Fault {
                place: allocating_frame(program, &fault.stack),
                expectation: Some(Expectation::NoLeak),
                ..fault
            }
        }
        Ending::Hang => {
            let mut fault = Fault { expectation: Some(Expectation::Ends), ..plain(FailureKind::Hang, "") };
            let Some((top, _)) = fault.stack.first_mut() else {
                return Ok(Err("it looped in the harness".into()));
            };
            match hang::head(program, info, top, session.examination.trace(examined.trace_length)?) {
                Ok(head) => top.location = head,
                Err(reason) => return Ok(Err(reason.into())),
            }
            if examined.repeats_state {
                fault.message = "this loop never ends: it comes back to the same state".into();
            } else {
                fault.message =
                    "this loop never ends: it made the same tests on the same values for millions of turns"
                        .into();
                fault.guess = Some("nothing that it changes can end it".into());
            }
            fault
        }
        _ => return Ok(Err("it did not fail".into())),
    }))
}

fn leak_message(examined: &Examined, teardown: Option<&str>, entry: &str) -> String {
    let after = teardown.filter(|_| examined.leaked_in_teardown).unwrap_or(entry);
    let size = memory_fault::bytes(&examined.leaked_bytes.to_string());
    format!("leaks the block of {size} that is allocated here: nothing points to it after {after}")
}

/// A function that returns raw memory or text only allocates for its caller, whose line says more.
fn allocating_frame(program: &Program, stack: &[(Frame, MachineFrame)]) -> usize {
    let allocates_for_caller = |(frame, _): &&(Frame, MachineFrame)| {
        let function = program.function_at(&frame.function, &frame.location);
        let result = function.and_then(|it| it.home.type_of(it.named()).signature()?.result.pointee());
        result.is_some_and(|pointee| pointee.is_void() || pointee.is_byte())
    };
    stack.iter().take_while(allocates_for_caller).count().min(stack.len().saturating_sub(1))
}
