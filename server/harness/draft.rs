//! Writes a unit's plan as a `drive_*` function for the user to improve. What the plan draws becomes its parameters.

use std::collections::BTreeSet;

use super::drivers::DRIVES;
use super::plan::{Block, Call, Count, Object, Plan, Shape, Slot};
use super::program::Program;
use super::tape::Kind;
use super::unit::Unit;
use crate::source::types::Type;

const MOST_STEPS_NAMED: usize = 6;

/// The best first. The last asks nothing of the planner, and leaves each object to the user.
pub fn drafts(program: &Program, unit: &Unit) -> Vec<String> {
    let new = || Draft {
        program,
        name: format!("{DRIVES}{}", unit.function),
        names: BTreeSet::from([unit.function.clone()]),
        parameters: Vec::new(),
        lines: Vec::new(),
        helpers: String::new(),
    };
    let planned =
        unit.plan.as_ref().filter(|plan| plan.entry.format.is_none()).map(|plan| new().of_plan(plan));
    planned.into_iter().chain([new().bare(&unit.function)]).collect()
}

struct Draft<'a> {
    program: &'a Program,
    name: String,
    /// Those that a new variable must not take.
    names: BTreeSet<String>,
    parameters: Vec<String>,
    lines: Vec<String>,
    helpers: String,
}

impl Draft<'_> {
    fn of_plan(mut self, plan: &Plan) -> String {
        self.names.extend(plan.calls().map(|call| call.function.clone()));
        self.names.extend(plan.objects.iter().map(|object| object.name.clone()));
        self.arguments(&plan.shared);
        // The entry's parameters keep their own names where two calls have the same.
        let entry = self.arguments(&plan.entry.arguments);
        plan.set_up.iter().for_each(|call| self.earlier_call(call));
        plan.objects.iter().for_each(|object| self.object(object));
        if let Some((_, steps)) = &plan.steps {
            let names: Vec<&str> = steps.iter().take(MOST_STEPS_NAMED).map(|it| &*it.function).collect();
            self.lines
                .push(format!("/* Add the calls that may come first, such as {}. */", names.join(", ")));
        }
        self.call(&plan.entry, &entry);
        self.finish()
    }

    fn bare(mut self, name: &str) -> String {
        let source = &self.program.source;
        let is_variadic = source.signature(name).is_some_and(|signature| signature.is_variadic);
        let mut arguments = Vec::new();
        for (wanted, of_type) in source.function(name).into_iter().flat_map(|it| it.typed_parameters()) {
            let variable = self.fresh(wanted);
            let is_string = of_type.pointee().is_some_and(|it| it.is_char() && it.is_const()) && !is_variadic;
            if of_type.pointee().is_some() && !is_string {
                let declaration = of_type.writable().declare(&variable);
                self.lines.push(format!("{declaration} = 0; /* Make a legal one. */"));
                self.lines.push(format!("if (!{variable}) return;"));
            } else {
                self.parameters.push(of_type.declare(&variable));
            }
            arguments.push(variable);
        }
        self.precondition(name, &arguments);
        self.lines.push(format!("{name}({});", arguments.join(", ")));
        self.finish()
    }

    fn finish(self) -> String {
        let parameters = if self.parameters.is_empty() { "void".into() } else { self.parameters.join(", ") };
        let body: String = self.lines.iter().map(|line| format!("    {line}\n")).collect();
        format!("{}void {}({parameters})\n{{\n{body}}}\n", self.helpers, self.name)
    }

    fn fresh(&mut self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() { "value" } else { wanted };
        let mut names =
            [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}{number}")));
        names.find(|name| self.names.insert(name.clone())).expect("there is no end of names")
    }

    fn object(&mut self, object: &Object) {
        let start = match object.of_type.pointee() {
            _ if object.on_heap => format!("__builtin_calloc(1, sizeof *{})", object.name),
            Some(_) => "0".into(),
            None => "{0}".into(),
        };
        self.lines.push(format!("{} = {start};", object.of_type.declare(&object.name)));
        if object.on_heap {
            self.lines.push(format!("if (!{}) return;", object.name));
        }
        let stages = object.constructors.iter().chain(&object.set_up);
        stages.flat_map(|(_, calls)| calls.first()).for_each(|it| self.earlier_call(it));
    }

    fn earlier_call(&mut self, call: &Call) {
        let arguments = self.arguments(&call.arguments);
        self.call(call, &arguments);
    }

    fn call(&mut self, call: &Call, arguments: &[String]) {
        for object in &call.needs {
            let guard = format!("if (!{object}) return;");
            if !self.lines.contains(&guard) {
                self.lines.push(guard);
            }
        }
        for assigned in &call.assigned {
            for (field, value) in assigned.fields.iter().zip(self.arguments(&assigned.fields)) {
                self.lines.push(format!("{}{} = {value};", assigned.object, field.name));
            }
        }
        self.precondition(&call.function, arguments);
        let made = format!("{}({})", call.function, arguments.join(", "));
        let result = call.assigned_to.as_ref().unwrap_or(&made);
        self.lines.extend(call.assigned_to.iter().map(|variable| format!("{variable} = {made};")));
        match call.must_be.as_deref() {
            Some("!= 0") => self.lines.push(format!("if (!{result}) return;")),
            Some(condition) => self.lines.push(format!("if (!({result} {condition})) return;")),
            None if call.assigned_to.is_none() => self.lines.push(format!("{made};")),
            None => {}
        }
    }

    /// A driver is a caller like any other, so it has to keep to the contract.
    fn precondition(&mut self, name: &str, arguments: &[String]) {
        let (Some(contract), Some(function)) = (
            self.program.contracts.get(name),
            self.program.graph.find(name).and_then(|symbol| self.program.graph.function(symbol)),
        ) else {
            return;
        };
        let required =
            contract.clauses.iter().filter(|it| it.is_precondition()).filter_map(|it| it.code.as_deref());
        let required = required.filter(|code| code.trim() != "1");
        let all = required.chain(contract.opening.iter().map(|assertion| assertion.condition.as_str()));
        let conditions: Vec<String> = all.map(|code| code.trim().replace('\n', " ")).collect();
        if function.typed_parameters().map(|(name, _)| name).eq(arguments) {
            self.lines.extend(conditions.iter().map(|condition| format!("if (!({condition})) return;")));
        } else if !conditions.is_empty() {
            let helper = self.fresh(&format!("{}_may_call_{name}", &self.name[DRIVES.len()..]));
            let parameters: Vec<_> = function.typed_parameters().map(|(name, it)| it.declare(name)).collect();
            let (parameters, all) = (parameters.join(", "), conditions.join(") && ("));
            self.helpers += &format!("static int {helper}({parameters})\n{{\n    return ({all});\n}}\n\n");
            self.lines.push(format!("if (!{helper}({})) return;", arguments.join(", ")));
        }
    }

    fn arguments(&mut self, slots: &[Slot]) -> Vec<String> {
        let mut arguments = Vec::new();
        for (index, slot) in slots.iter().enumerate() {
            let of_type = match slot.shape.without_null() {
                Shape::Named(expression) => {
                    arguments.push(expression.clone());
                    continue;
                }
                Shape::Zero => {
                    arguments.push("0".into());
                    continue;
                }
                Shape::Block(Block { count: Count::Fixed(count @ 2..), .. }) => {
                    Type::Array(slot.of_type.pointee().unwrap_or(&Type::Void).clone().into(), Some(*count))
                }
                _ => slot.of_type.clone(),
            };
            let name = self.fresh(&slot.name);
            self.parameters.push(of_type.declare(&name));
            if let Shape::Scalar(scalar) = &slot.shape
                && scalar.kind == Kind::Length
                && (scalar.least > 0 || slots.iter().all(|other| other.shape.length_slot() != Some(index)))
            {
                let (least, most) = (scalar.least, scalar.least + scalar.most);
                self.lines.push(format!("if ({name} < {least} || {name} > {most}) return;"));
            }
            arguments.push(name);
        }
        arguments
    }
}
