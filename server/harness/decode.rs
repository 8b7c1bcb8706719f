//! Reads the values that a run drew against its plan, and writes the input as C.

use std::collections::{HashMap, VecDeque};

use super::plan::{Block, Call, Count, GUESSED_BYTES, Object, Plan, Shape, Slot, Text, drawing_order};
use super::program::Program;
use super::scenario::{Input, Scenario};
use super::sites::{Role, Scalar, spell};
use super::tape::{Draw, Value};
use super::unit::Unit;
use crate::source::c_text::string_literal;
use crate::source::types::Type;

const LONGEST_SHOWN: usize = 120;
const MOST_INPUTS_SHOWN: usize = 40;

#[derive(Debug, Default)]
pub struct Decoded {
    pub scenario: Scenario,
    /// What a `requires` could say about each parameter of the last call.
    pub terms: Vec<(String, Term)>,
}

#[derive(Clone, Debug)]
pub enum Term {
    /// Its value, and how that is spelled.
    Number(f64, String),
    Null,
    Text(Vec<u8>),
}

/// A decoded value: as an initialiser or argument, and as it is shown.
#[derive(Clone, Default)]
struct Written {
    code: String,
    shown: String,
    /// The number, or the number that it points to.
    integer: i128,
    term: Option<Term>,
}

impl Written {
    fn plain(code: impl Into<String>) -> Self {
        let code = code.into();
        Self { shown: code.clone(), code, ..Self::default() }
    }
}

struct Decoder<'a> {
    program: &'a Program,
    unit: &'a Unit,
    values: VecDeque<Value>,
    decoded: Decoded,
    /// How often each variable name has been used.
    names: HashMap<String, usize>,
    last_call: Option<String>,
}

/// `name_of` tells which variable took the value of a nondeterministic call.
pub fn decode(
    program: &Program,
    unit: &Unit,
    draws: &[Draw],
    name_of: &dyn Fn(&Draw) -> Option<String>,
) -> Decoded {
    let is_planned =
        |draw: &&Draw| matches!(program.sites.role(draw.site), Role::Structure | Role::Byte | Role::Raw);
    let values = draws.iter().filter(is_planned).map(|draw| draw.value).collect();
    let mut decoder = Decoder {
        program,
        unit,
        values,
        decoded: Decoded::default(),
        names: HashMap::new(),
        last_call: None,
    };
    if let Some(plan) = &unit.plan {
        decoder.plan(plan);
    }
    decoder.supplied(draws, name_of);
    decoder.decoded
}

impl Decoder<'_> {
    fn plan(&mut self, plan: &Plan) {
        let shared = self.slots(&plan.shared);
        let mut lasting = Vec::new();
        for (slot, value) in plan.shared.iter().zip(shared) {
            if value.code != slot.name {
                self.statement(format!("{} = {};", slot.of_type.declare(&slot.name), value.code));
            }
            lasting.push(Input {
                name: slot.name.clone(),
                type_name: slot.of_type.declare(""),
                value: value.shown,
            });
        }
        if let Some(input) = &plan.standard_input {
            let bytes = self.bytes(input);
            lasting.push(Input {
                name: "stdin".into(),
                type_name: "FILE *".into(),
                value: shorten(string_literal(&bytes)),
            });
            self.decoded.scenario.standard_input = Some(bytes);
        }
        plan.objects.iter().for_each(|object| _ = self.names.insert(object.name.clone(), 1));
        plan.set_up.iter().for_each(|call| self.call(call));
        plan.objects.iter().for_each(|object| self.object(object));
        // With no draw left for the next step, the run failed in the one before.
        let mut reaches_entry = plan.steps.is_none();
        while let Some((_, calls)) = &plan.steps
            && let Some(next) = self.values.pop_front()
        {
            match calls.get((next.bits as usize).wrapping_sub(1)) {
                Some(call) => self.call(call),
                None => {
                    reaches_entry = true;
                    break;
                }
            }
        }
        if reaches_entry {
            self.call(&plan.entry);
        }
        self.decoded.scenario.inputs.extend(lasting);
    }

    fn object(&mut self, object: &Object) {
        let declaration = object.of_type.declare(&object.name);
        let constructor = object
            .constructors
            .as_ref()
            .and_then(|(choice, calls)| calls.get(self.draw(choice).bits as usize));
        match constructor {
            Some(call) if call.assigned_to.is_some() => {
                self.call(call);
                if let Some(last) = self.decoded.scenario.statements.last_mut() {
                    last.replace_range(..object.name.len(), &declaration);
                }
            }
            _ => {
                let start = match object.of_type.pointee() {
                    _ if object.on_heap => format!("calloc(1, sizeof *{})", object.name),
                    Some(_) => "NULL".into(),
                    None => "{0}".into(),
                };
                self.statement(format!("{declaration} = {start};"));
                constructor.into_iter().for_each(|call| self.call(call));
            }
        }
    }

    fn call(&mut self, call: &Call) {
        let values = self.slots(&call.arguments);
        let argument = |(slot, value): (&Slot, &Written)| match value.code.starts_with('{') {
            true => format!("({}){}", slot.of_type.writable().declare(""), value.code),
            false => value.code.clone(),
        };
        let arguments: Vec<String> = call.arguments.iter().zip(&values).map(argument).collect();
        let shown: Vec<&str> = values.iter().map(|value| value.shown.as_str()).collect();
        let assignment = call.assigned_to.as_ref().map_or(String::new(), |variable| format!("{variable} = "));
        let function = if call.function == "main" { "program_main" } else { &call.function };
        if call.function == self.unit.function && !self.unit.promises.is_empty() {
            self.checked_call(call, &arguments);
        } else if assignment.is_empty() && call.function == self.unit.function && self.is_pure(function) {
            let result = self.fresh("result");
            self.statement(format!(
                "{} = {function}({});",
                self.unit.result_type.declare(&result),
                arguments.join(", ")
            ));
        } else {
            self.statement(format!("{assignment}{function}({});", arguments.join(", ")));
        }
        let scenario = &mut self.decoded.scenario;
        scenario.calls_before.extend(self.last_call.replace(format!(
            "{assignment}{}({})",
            call.function,
            shown.join(", ")
        )));
        let own = || {
            call.arguments.iter().zip(&values).filter(|(slot, value)| {
                value.term.is_some()
                    || !matches!(slot.shape.without_null(), Shape::Named(_) | Shape::Callback(..))
            })
        };
        scenario.inputs = own()
            .map(|(slot, value)| Input {
                name: slot.name.clone(),
                type_name: slot.of_type.declare(""),
                value: value.shown.clone(),
            })
            .collect();
        self.decoded.terms =
            own().filter_map(|(slot, value)| Some((slot.name.clone(), value.term.clone()?))).collect();
    }

    /// Whether the compiler may drop a call whose result is not kept.
    fn is_pure(&self, function: &str) -> bool {
        let source = &self.program.source;
        let head = source.function(function).map(|function| function.range.start..function.body.start);
        let attributes = head
            .iter()
            .chain(source.prototypes.get(function))
            .filter_map(|range| source.code[range.clone()].split_once("__attribute"));
        !self.unit.result_type.is_void()
            && attributes.into_iter().any(|(_, rest)| rest.contains("const") || rest.contains("pure"))
    }

    /// A call with its `ensures` clauses, in a block where the parameters have their own names.
    fn checked_call(&mut self, call: &Call, arguments: &[String]) {
        self.statement("{".into());
        for (slot, argument) in
            call.arguments.iter().zip(arguments).filter(|(slot, argument)| slot.name != **argument)
        {
            // `T *q = &q` would name itself.
            let value = match argument.trim_start_matches(['&', '*']) == slot.name {
                true => {
                    self.statement(format!(
                        "    {} = {argument};",
                        slot.of_type.declare(&format!("outer_{}", slot.name))
                    ));
                    format!("outer_{}", slot.name)
                }
                false => argument.clone(),
            };
            self.statement(format!("    {} = {value};", slot.of_type.declare(&slot.name)));
        }
        let names: Vec<&str> = call.arguments.iter().map(|slot| slot.name.as_str()).collect();
        let keep = if self.unit.result_type.is_void() {
            String::new()
        } else {
            self.unit.result_type.declare("result") + " = "
        };
        self.statement(format!("    {keep}{}({});", call.function, names.join(", ")));
        self.unit.promises.iter().for_each(|promise| self.statement(format!("    assert({promise});")));
        call.assigned_to.iter().for_each(|variable| self.statement(format!("    {variable} = result;")));
        self.statement("}".into());
    }

    fn slots(&mut self, slots: &[Slot]) -> Vec<Written> {
        let mut values = vec![Written::default(); slots.len()];
        for index in drawing_order(slots) {
            values[index] =
                self.value(&slots[index].name, &slots[index].of_type, &slots[index].shape, &values);
        }
        values
    }

    fn value(&mut self, name: &str, of_type: &Type, shape: &Shape, siblings: &[Written]) -> Written {
        match shape {
            Shape::Zero if of_type.pointee().is_some() => Written::plain("NULL"),
            Shape::Zero => Written::plain(if of_type.number().is_some() { "0" } else { "{0}" }),
            Shape::Named(expression) => Written::plain(expression),
            Shape::Scalar(scalar) => {
                let drawn = self.draw(scalar);
                let value = if scalar.least > 0 {
                    Value::from_integer(drawn.kind, drawn.integer() + i128::from(scalar.least))
                } else {
                    drawn
                };
                let spelled = spell(value, &scalar.of_type);
                Written {
                    integer: value.integer(),
                    term: Some(Term::Number(value.float(), spelled.clone())),
                    ..Written::plain(spelled)
                }
            }
            Shape::Callback(_, definition) => {
                let callbacks = &mut self.decoded.scenario.callbacks;
                if callbacks.iter().all(|known| known.name != definition.name) {
                    callbacks.push(definition.supplied());
                }
                Written::plain(&definition.name)
            }
            Shape::Nullable(is_null, _) if self.draw(is_null).bits != 0 => {
                Written { term: Some(Term::Null), ..Written::plain("NULL") }
            }
            Shape::Nullable(_, inner) => self.value(name, of_type, inner, siblings),
            Shape::Array(element, element_type, count) => self.elements(name, element_type, element, *count),
            Shape::Struct(fields) => {
                let values = self.slots(fields);
                let list = |part: fn(&Written) -> &String| {
                    let set = fields
                        .iter()
                        .zip(&values)
                        .filter(|(_, value)| !matches!(value.code.as_str(), "0" | "{0}" | "NULL"));
                    let one = |(field, value): (&Slot, &Written)| match field.name.as_str() {
                        "" => part(value).trim_start_matches('{').trim_end_matches('}').to_owned(),
                        name => format!(".{name} = {}", part(value)),
                    };
                    let entries: Vec<String> = set.map(one).collect();
                    format!("{{{}}}", if entries.is_empty() { "0".into() } else { entries.join(", ") })
                };
                Written {
                    code: list(|value| &value.code),
                    shown: shorten(list(|value| &value.shown)),
                    ..Written::default()
                }
            }
            Shape::Text(text) => {
                let bytes: Vec<u8> =
                    self.bytes(text).into_iter().map(|byte| if byte == 0 { b'a' } else { byte }).collect();
                let (literal, room) = (string_literal(&bytes), text.has_room.then_some(GUESSED_BYTES));
                let element = of_type.pointee().map_or_else(Type::byte, Type::writable);
                let code = self.array(name, &element, room, &literal, text.freed);
                Written { code, shown: shorten(literal), integer: 0, term: Some(Term::Text(bytes)) }
            }
            Shape::Block(block) => self.block(name, block, siblings),
        }
    }

    fn block(&mut self, name: &str, block: &Block, siblings: &[Written]) -> Written {
        let (drawn, total) = match block.count {
            Count::Fixed(count) => (count, count),
            Count::Sibling(index) | Count::BehindSibling(index) => {
                (siblings[index].integer as u64, siblings[index].integer as u64)
            }
            Count::Guessed { drawn, total } => (drawn, total),
        };
        let total = total + u64::from(block.terminated);
        if block.count == Count::Fixed(1) && !block.freed {
            let value = self.value(name, &block.element_type, &block.element, &[]);
            let variable = self.fresh(name);
            self.statement(format!("{} = {};", block.element_type.declare(&variable), value.code));
            let shown = if value.shown.starts_with('{') {
                format!("&{}", value.shown)
            } else {
                format!("&{{{}}}", value.shown)
            };
            return Written { code: format!("&{variable}"), shown, integer: value.integer, term: None };
        }
        let values = self.elements(name, &block.element_type, &block.element, drawn);
        if total == 0 {
            let variable = self.fresh(name);
            let (declaration, cast) = (
                block.element_type.pointer_to().declare(&variable),
                block.element_type.pointer_to().declare(""),
            );
            let start = if block.freed {
                "malloc(0);".into()
            } else {
                format!("({cast})malloc(sizeof *{variable}) + 1; /* no elements */")
            };
            self.statement(format!("{declaration} = {start}"));
            return Written { code: variable, shown: "{}".into(), ..Written::default() };
        }
        let code = self.array(name, &block.element_type, Some(total), &values.code, block.freed);
        let shown = match &*block.element {
            Shape::Zero => {
                format!("({}){{0}}", Type::Array(block.element_type.clone().into(), Some(total)).declare(""))
            }
            _ => values.shown,
        };
        Written { code, shown, ..Written::default() }
    }

    fn elements(&mut self, name: &str, of_type: &Type, element: &Shape, count: u64) -> Written {
        // A log that checked code wrote over can name any count.
        let count = if matches!(element, Shape::Zero) { 0 } else { count.min(1 << 16) };
        let values: Vec<Written> = (0..count).map(|_| self.value(name, of_type, element, &[])).collect();
        let kept = values
            .iter()
            .rposition(|value| value.code != "0" && value.code != "{0}")
            .map_or(0, |last| last + 1);
        let bytes: Vec<u8> = values.iter().map(|value| value.integer as u8).collect();
        if of_type.is_byte()
            && kept > 0
            && (of_type.is_char() || bytes.iter().all(|byte| (32..127).contains(byte)))
        {
            return Written {
                code: string_literal(&bytes[..kept]),
                shown: shorten(string_literal(&bytes)),
                ..Written::default()
            };
        }
        let code: Vec<&str> = values[..kept].iter().map(|value| value.code.as_str()).collect();
        let code = format!("{{{}}}", if code.is_empty() { "0".into() } else { code.join(", ") });
        let shown = if values.is_empty() {
            code.clone()
        } else {
            list_with_runs(values.into_iter().map(|value| value.shown))
        };
        Written { code, shown, ..Written::default() }
    }

    /// Declares an array of exactly this size, and returns its name.
    fn array(
        &mut self,
        name: &str,
        element: &Type,
        count: Option<u64>,
        values: &str,
        on_heap: bool,
    ) -> String {
        let (variable, of_type) = (self.fresh(name), Type::Array(element.clone().into(), count));
        let stored = if on_heap { format!("{variable}_value") } else { variable.clone() };
        self.statement(format!("{} = {values};", of_type.declare(&stored)));
        if on_heap {
            self.statement(format!(
                "{} = memcpy(malloc(sizeof {stored}), {stored}, sizeof {stored});",
                element.pointer_to().declare(&variable)
            ));
        }
        variable
    }

    /// The values that the code asked for while it ran.
    fn supplied(&mut self, draws: &[Draw], name_of: &dyn Fn(&Draw) -> Option<String>) {
        let scenario = &mut self.decoded.scenario;
        let mut groups: Vec<(&Draw, Vec<String>)> = Vec::new();
        let mut allocations = 0;
        for draw in draws {
            let Some(site) = self.program.sites.get(draw.site) else { continue };
            match site.role {
                Role::Allocation => {
                    scenario.failing_allocations.extend((draw.value.bits != 0).then_some(allocations));
                    allocations += 1;
                    continue;
                }
                Role::Supplied => scenario.supplied_values.push(spell(draw.value, &site.of_type)),
                Role::Unassigned => {}
                _ => continue,
            }
            let spelled = spell(draw.value, &site.of_type);
            let has_room = groups.len() < MOST_INPUTS_SHOWN;
            match groups.iter_mut().find(|(first, _)| (first.site, first.caller) == (draw.site, draw.caller))
            {
                Some((_, values)) => values.push(spelled),
                None if has_room => groups.push((draw, vec![spelled])),
                None => {}
            }
        }
        for (first, mut values) in groups {
            let Some(site) = self.program.sites.get(first.site) else { continue };
            let name = match site.role {
                Role::Unassigned => format!("{} (never assigned)", site.name),
                _ => name_of(first).unwrap_or_else(|| site.name.clone()),
            };
            let value = if values.len() == 1 { values.remove(0) } else { list_with_runs(values.into_iter()) };
            scenario.inputs.push(Input { name, type_name: site.of_type.declare(""), value });
        }
        for index in &scenario.failing_allocations {
            scenario.inputs.push(Input {
                name: format!("allocation {}", index + 1),
                type_name: "void *".into(),
                value: "NULL".into(),
            });
        }
    }

    fn bytes(&mut self, text: &Text) -> Vec<u8> {
        let length = self.draw(&text.length).bits.min(text.length.most.into());
        (0..length).map(|_| self.draw(&text.byte).bits as u8).collect()
    }

    fn draw(&mut self, scalar: &Scalar) -> Value {
        self.values.pop_front().unwrap_or(Value::from_bits(scalar.kind, 0))
    }

    fn statement(&mut self, text: String) {
        self.decoded.scenario.statements.push(text);
    }

    fn fresh(&mut self, name: &str) -> String {
        let is_taken = self.program.source.declares(name) || name.is_empty();
        let uses = self.names.entry(name.to_owned()).or_insert(usize::from(is_taken));
        *uses += 1;
        if *uses == 1 { name.to_owned() } else { format!("{name}_{uses}") }
    }
}

/// `{1, 0 ×500, 7}`
fn list_with_runs(values: impl Iterator<Item = String>) -> String {
    let values: Vec<String> = values.collect();
    let run = |equal: &[String]| {
        if equal.len() > 3 { format!("{} ×{}", equal[0], equal.len()) } else { equal.join(", ") }
    };
    shorten(format!(
        "{{{}}}",
        values.chunk_by(|a, b| a == b).take(LONGEST_SHOWN).map(run).collect::<Vec<_>>().join(", ")
    ))
}

fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_SHOWN) {
        text.replace_range(end..text.len() - 1, "…");
    }
    text
}
