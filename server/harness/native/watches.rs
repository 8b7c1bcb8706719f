//! The lines that a harness has in the native build alone: they tell the runtime what the caller holds and got.

use crate::harness::plan::{Call, Object, Ownership, Plan, Shape};
use crate::source::types::Type;

const RESULT: &str = "&__disprove_returned, sizeof __disprove_returned";

pub fn of_object(position: usize, object: &Object) -> String {
    let name = &object.name;
    let held = format!("__disprove_hold(&{name}, sizeof {name});\n");
    match object.is_filled_in() {
        true => held + &format!("__disprove_zeroed_at({position}, &{name}, sizeof {name});\n"),
        false => held,
    }
}

/// A call may or may not take it over, so it is never lost.
pub fn of_fresh(object: &Object) -> String {
    format!("__disprove_keep(&{0}, sizeof {0});\n", object.name)
}

pub fn before_entry(plan: &Plan) -> String {
    let line =
        |it: &Ownership| format!("__disprove_before_entry({});\n", u8::from(it.answers_for_earlier_blocks));
    plan.ownership.iter().map(line).collect()
}

pub fn after_call(call: &Call, result: Option<&Type>) -> String {
    match result.is_some() && call.assigned_to.is_none() {
        true => format!("__disprove_keep({RESULT});\n"),
        false => String::new(),
    }
}

/// No summary sees every way to free an object, so an earlier call is watched. One that hands the object back answers
/// for it. So does one that gets its address, unless the harness also walks along from it.
pub fn after_earlier_call(plan: &Plan, call: &Call, declared: &[(String, Type)]) -> String {
    let answers_for = |name: &String| {
        let is_walked =
            plan.steps.iter().flat_map(|(_, calls)| calls).any(|it| it.assigned_to.as_ref() == Some(name));
        let is_address =
            |shape: &Shape| matches!(shape, Shape::Named(it) if it.strip_prefix('&') == Some(name));
        call.assigned_to.as_ref() == Some(name)
            || (!is_walked && call.arguments.iter().any(|slot| is_address(&slot.shape)))
    };
    let held = plan.objects.iter().filter(|it| it.of_type.pointee().is_some()).map(|it| &it.name);
    let watched = held.filter(|name| declared.iter().any(|(other, _)| other == *name) && !answers_for(name));
    watched.map(|name| format!("__disprove_still_lives({name});\n")).collect()
}

/// `arguments` are the variables that the entry was passed.
pub fn after_entry(plan: &Plan, arguments: &[String], result: Option<&Type>) -> String {
    let mut lines = vec![match result {
        // A wider number has padding.
        Some(result) if result.number().is_some_and(|it| it.bytes <= 8) => {
            format!("__disprove_result({RESULT}, 1);")
        }
        Some(result) if result.pointee().is_some() => format!("__disprove_result({RESULT}, 2);"),
        _ => "__disprove_result(0, 0, 0);".into(),
    }];
    let find = "__disprove_find_leaks();";
    if let Some(Ownership { teardown, .. }) = &plan.ownership {
        // A pointer to an object that was freed keeps nothing, and one that is still shared keeps it all.
        let let_go = teardown
            .iter()
            .filter(|it| !it.is_pointer)
            .map(|it| format!("__disprove_let_go(&{});", it.object));
        let let_go: String = let_go.collect();
        lines.push(match teardown.as_ref().and_then(|teardown| teardown.call()) {
            Some(call) => format!("{find} if (__disprove_start_teardown()) {{ {call} {let_go} {find} }}"),
            // An entry that was passed NULL has torn nothing down.
            None => format!(
                "if ({}) {{ {let_go} }} {find}",
                arguments.first().filter(|_| !let_go.is_empty()).map_or("1", String::as_str)
            ),
        });
    }
    lines.join("\n") + "\n"
}
