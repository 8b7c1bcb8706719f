//! Says in words what a harness draws, for a proposer that reads.

use super::plan::{Call, Conversion, Count, Format, Object, Plan, Shape, Slot, drawing_order};
use super::tape::Kind;

pub fn describe(plan: &Plan) -> Vec<String> {
    let mut lines = slots(&plan.shared);
    if plan.standard_input.is_some() {
        lines.push("standard input: its length, then each byte".into());
    }
    lines.extend(plan.set_up.iter().flat_map(drawn_for));
    lines.extend(plan.objects.iter().flat_map(made));
    if let Some((_, steps)) = &plan.steps {
        lines.push(format!(
            "any number of earlier calls, each as its number and then its values, and 0 to end them: {}",
            calls(steps, 1)
        ));
    }
    lines.extend(drawn_for(&plan.entry));
    if plan.world.is_some() {
        lines.push(
            "then, as the code first asks for each: a file (0, its length, each byte; or 7 if it is missing), an \
             environment variable (1, its length, each character; or 0 if it is unset), and for each read or write \
             of a descriptor 0 for all, 5 and a count less 1 for fewer, or 7 for an error"
                .into(),
        );
    }
    lines
}

fn made(object: &Object) -> impl Iterator<Item = String> {
    let stages = object.constructors.iter().chain(&object.set_up);
    stages.map(|(_, all)| format!("how {} is made, then that call's values: {}", object.name, calls(all, 0)))
}

fn drawn_for(call: &Call) -> Vec<String> {
    let own = call.assigned.iter().map(|assigned| &assigned.fields).chain([&call.arguments]);
    let fresh = call.fresh.iter().flat_map(made);
    fresh.chain(own.flat_map(|all| slots(all))).chain(call.format.iter().map(format)).collect()
}

fn format(format: &Format) -> String {
    let one = |(index, it): (usize, &Conversion)| {
        let values: String = slots(&it.arguments).iter().map(|value| format!("; {value}")).collect();
        format!("{index} = (a position in {:?}{values})", it.spellings)
    };
    let all: Vec<String> = format.conversions.iter().enumerate().map(one).collect();
    format!(
        "the format's conversion: {}. Then the texts before and after it, each as a string",
        all.join(", ")
    )
}

fn calls(calls: &[Call], first: usize) -> String {
    let one = |(index, call): (usize, &Call)| {
        format!("{} = {}({})", first + index, call.function, drawn_for(call).join("; "))
    };
    calls.iter().enumerate().map(one).collect::<Vec<_>>().join(", ")
}

fn slots(slots: &[Slot]) -> Vec<String> {
    let one = |index: usize| {
        Some(format!(
            "{}: {}",
            slots[index].of_type.declare(&slots[index].name),
            shape(&slots[index].shape, slots)?
        ))
    };
    drawing_order(slots).into_iter().filter_map(one).collect()
}

/// `None` when it draws nothing.
fn times(count: &str, element: &str) -> String {
    if count == "1" { element.to_owned() } else { format!("{count} times {element}") }
}

fn shape(of: &Shape, siblings: &[Slot]) -> Option<String> {
    Some(match of {
        Shape::Zero | Shape::End(_) | Shape::Named(_) | Shape::Callback(..) | Shape::Opened(_, None) => {
            return None;
        }
        Shape::Device(..) => "which device it is, from 0".into(),
        Shape::Opened(..) => "how many bytes it gives, then each of them".into(),
        Shape::Scalar(scalar) => match scalar.kind {
            Kind::Choice => "the position of its value in the enum, from 0".into(),
            Kind::Length if scalar.least > 0 => format!("its value less {}", scalar.least),
            Kind::Length => format!("one value, at most {}", scalar.most),
            _ => "one value".into(),
        },
        Shape::Text(_) => "its length, then each character's code".into(),
        Shape::Struct(fields) => format!("{{{}}}", slots(fields).join("; ")),
        Shape::Array(element, _, count) => times(&count.to_string(), &shape(element, &[])?),
        Shape::Block(block) => {
            let count = match block.count {
                Count::Fixed(count) | Count::Guessed { drawn: count, .. } => count.to_string(),
                Count::Drawn { .. } => "a count, then that many".into(),
                Count::Computed { amount, least } => {
                    let names: Vec<&str> = siblings.iter().map(|slot| slot.name.as_str()).collect();
                    format!("{} (at least {least})", amount.in_words(&names))
                }
                Count::Sibling(index) | Count::BehindSibling(index) => siblings[index].name.clone(),
            };
            times(&count, &shape(&block.element, &[])?)
        }
        Shape::Flexible(it) => {
            let elements = shape(&it.element, &[]).map(|element| times(&it.counter, &element));
            let parts = [Some(it.counter.clone()), shape(&it.head, &[]), elements];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", then ")
        }
        Shape::Nullable(_, inner) => match shape(inner, siblings) {
            Some(rest) => format!("1 for NULL, or 0 and then {rest}"),
            None => "1 for NULL, else 0".into(),
        },
    })
}
