//! Reads the values that a run drew against its plan, and writes the input as C.

mod expectation;
mod formats;
#[cfg(test)]
mod fuzz;
mod registers;
mod show;
mod supplied;
mod values;
mod world;

use std::collections::{HashMap, HashSet, VecDeque};

use crate::harness::plan::{Call, Object, Plan, Shape, Slot};
use crate::harness::program::Program;
use crate::harness::scenario::{Expectation, Input, Scenario};
use crate::harness::sites::{Role, Scalar};
use crate::harness::tape::{Draw, Value};
use crate::harness::unit::Unit;
use crate::harness::world::Fact;
use crate::source::c_text::string_literal;
use show::shorten;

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
    /// The number, the one number that it points to, or how many elements it has.
    integer: i128,
    term: Option<Term>,
}

impl Written {
    fn plain(code: impl Into<String>) -> Self {
        let code = code.into();
        Self { shown: code.clone(), code, ..Self::default() }
    }

    fn as_expression(&self, slot: &Slot) -> String {
        match self.code.starts_with('{') {
            true => format!("({}){}", slot.of_type.writable().declare(""), self.code),
            false => self.code.clone(),
        }
    }
}

struct Decoder<'a> {
    program: &'a Program,
    unit: &'a Unit,
    values: VecDeque<Value>,
    decoded: Decoded,
    /// How often each variable name has been used.
    names: HashMap<String, usize>,
    /// The objects that have a variable. One that is made for each call takes the same one again.
    declared: HashSet<String>,
    last_call: Option<String>,
    expectation: Option<Expectation>,
    /// The variable that holds the result of the last call.
    last_result: Option<String>,
}

/// `name_of` tells which variable took the value of a nondeterministic call.
pub fn decode(
    program: &Program,
    unit: &Unit,
    draws: &[Draw],
    facts: &[Fact],
    name_of: &dyn Fn(&Draw) -> Option<String>,
    expectation: Option<Expectation>,
) -> Decoded {
    // The facts say what came of the world's draws.
    let world = unit.plan.as_ref().and_then(|plan| plan.world.as_ref());
    let is_own = |draw: &Draw| world.is_none_or(|world| !world.sites.contains(&draw.site));
    let draws = &draws.iter().copied().filter(is_own).collect::<Vec<_>>();
    let is_planned =
        |draw: &&Draw| matches!(program.sites.role(draw.site), Role::Structure | Role::Byte | Role::Raw);
    let values = draws.iter().filter(is_planned).map(|draw| draw.value).collect();
    let mut decoder = Decoder {
        program,
        unit,
        values,
        decoded: Decoded::default(),
        names: HashMap::new(),
        declared: HashSet::new(),
        last_call: None,
        expectation,
        last_result: None,
    };
    if let Some(plan) = &unit.plan {
        decoder.plan(plan);
        decoder.expect(plan);
    }
    if world.is_some() {
        decoder.world(facts);
    }
    if unit.uses_devices {
        decoder.registers(draws);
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
        let fresh = plan.calls().flat_map(|call| &call.fresh);
        plan.objects.iter().chain(fresh).for_each(|object| _ = self.names.insert(object.name.clone(), 1));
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
        let declaration = match self.declared.insert(object.name.clone()) {
            true => object.of_type.declare(&object.name),
            false => object.name.clone(),
        };
        let constructor = object
            .constructors
            .as_ref()
            .and_then(|(choice, calls)| calls.get(self.draw(choice).bits as usize));
        match constructor {
            Some(call) if call.assigned_to.is_some() && !object.on_heap => {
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
                self.unset(object);
                constructor.into_iter().for_each(|call| self.call(call));
            }
        }
        for (choice, calls) in &object.set_up {
            calls.get(self.draw(choice).bits as usize).into_iter().for_each(|call| self.call(call));
        }
    }

    fn call(&mut self, call: &Call) {
        call.fresh.iter().for_each(|object| self.object(object));
        let mut fields = Vec::new();
        for assigned in &call.assigned {
            for (field, value) in assigned.fields.iter().zip(self.slots(&assigned.fields)) {
                let name = format!("{}{}", assigned.object, field.name);
                self.statement(format!("{name} = {};", value.as_expression(field)));
                fields.push(Input { name, type_name: field.of_type.declare(""), value: value.shown });
            }
        }
        let (mut slots, mut values) = (call.arguments.clone(), self.slots(&call.arguments));
        let through = call.format.as_ref().and_then(|format| self.format(format, &mut slots, &mut values));
        let arguments: Vec<String> =
            slots.iter().zip(&values).map(|(slot, value)| value.as_expression(slot)).collect();
        let shown: Vec<&str> = values.iter().map(|value| value.shown.as_str()).collect();
        let assignment = call.assigned_to.as_ref().map_or(String::new(), |variable| format!("{variable} = "));
        let function = if call.function == "main" { "program_main" } else { &call.function };
        let function = through.as_deref().unwrap_or(function);
        if call.function == self.unit.function && !self.unit.promises.is_empty() {
            self.checked_call(call, &arguments);
        } else if let Some(of_type) = self.kept_result(call) {
            let result = self.fresh("result");
            self.statement(format!("{} = {function}({});", of_type.declare(&result), arguments.join(", ")));
            self.last_result = Some(result);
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
            slots.iter().zip(&values).filter(|(slot, value)| {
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
            .chain(fields)
            .collect();
        self.decoded.terms =
            own().filter_map(|(slot, value)| Some((slot.name.clone(), value.term.clone()?))).collect();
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
