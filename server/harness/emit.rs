//! Writes a plan as a C function that draws an input and calls the entry with it.

use std::collections::HashMap;
use std::fmt::Write;

use super::contracts::{ACCEPTS, Contract, ENSURES};
use super::native::sharing::SharedCalls;
use super::native::{shown, watches};
use super::plan::{
    Block, Call, Count, Flexible, Format, GUESSED_BYTES, Mark, Object, Opened, Plan, Shape, Slot, Text,
    World, drawing_order, length_of_null,
};
use super::sites::Scalar;
use crate::source::graph::Graph;
use crate::source::translation::Translation;
use crate::source::types::{NumberClass, Type};

struct Emitter<'a> {
    plan: &'a Plan,
    contracts: &'a HashMap<String, Contract>,
    source: &'a Translation,
    /// With this, the native harness shows what its calls do.
    shown: Option<&'a Graph>,
    code: String,
    /// The same, with the lines that only the native build has.
    native: String,
    shared_calls: &'a mut SharedCalls,
    /// The variables that outlive a call.
    outer: Vec<(String, Type)>,
    /// Numbers the harness's own variables.
    temporaries: usize,
    /// The variable that holds the count of the last block that drew its own.
    drawn_count: String,
}

macro_rules! line {
    ($emitter:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        _ = (writeln!($emitter.code, "{line}"), writeln!($emitter.native, "{line}"));
    }};
}

/// For the provers, and for the native build.
pub fn harness(
    name: &str,
    plan: &Plan,
    contracts: &HashMap<String, Contract>,
    source: &Translation,
    shown: Option<&Graph>,
    shared_calls: &mut SharedCalls,
) -> (String, String) {
    let (code, native, drawn_count) = Default::default();
    let outer = plan.shared.iter().map(|slot| (slot.name.clone(), slot.of_type.writable())).collect();
    let mut emitter = Emitter {
        plan,
        contracts,
        source,
        shown,
        code,
        native,
        shared_calls,
        outer,
        temporaries: 0,
        drawn_count,
    };
    line!(emitter, "void {name}(void) {{");
    emitter.native.extend(shown.map(|_| shown::START));
    emitter.body();
    line!(emitter, "}}");
    (emitter.code, emitter.native)
}

impl Emitter<'_> {
    fn body(&mut self) {
        let plan = self.plan;
        if let Some(World { sites, longest, descriptors_are_files }) = &plan.world {
            line!(
                self,
                "__disprove_world({}, {longest}, {});",
                sites.start,
                u8::from(*descriptors_are_files)
            );
        }
        self.variables(&plan.shared, "");
        if let Some(input) = &plan.standard_input {
            let (bytes, length) = self.bytes(input, false);
            line!(self, "__disprove_standard_input({bytes}, {length});");
        }
        plan.set_up.iter().for_each(|call| self.call(call));
        plan.objects.iter().enumerate().for_each(|(position, object)| self.object(Some(position), object));
        if let Some((Scalar { site, most, .. }, calls)) = &plan.steps {
            let most_calls = plan.most_calls;
            line!(self, "for (unsigned __disprove_step = 0;; __disprove_step++) {{");
            line!(
                self,
                "unsigned __disprove_next = __disprove_choice({site}, __disprove_step < {most_calls} ? {most} : 0);"
            );
            line!(self, "if (__disprove_next == 0) break;");
            self.one_of("__disprove_next", calls, 1);
            line!(self, "}}");
        }
        self.call(&plan.entry);
    }

    /// One that is made for a single call has no position in the plan.
    fn object(&mut self, position: Option<usize>, object: &Object) {
        let name = &object.name;
        let start = if object.on_heap { format!("__disprove_block(sizeof *{name})") } else { "{0}".into() };
        line!(self, "{} = {start};", object.of_type.declare(name));
        self.outer.push((name.clone(), object.of_type.clone()));
        self.native.extend(position.map(|position| watches::of_object(position, object)));
        for (choice, calls) in object.constructors.iter().chain(&object.set_up) {
            let chosen = self.temporary();
            line!(self, "unsigned {chosen} = {};", choice.draw());
            self.one_of(&chosen, calls, 0);
        }
    }

    fn one_of(&mut self, chosen: &str, calls: &[Call], first: usize) {
        for (index, call) in calls.iter().enumerate() {
            line!(self, "if ({chosen} == {})", first + index);
            let (start, outer) = (self.native.len(), self.outer.len());
            self.call(call);
            self.outer.truncate(outer);
            let block = self.native.split_off(start);
            self.native += &self.shared_calls.statement(&block, &self.outer);
        }
    }

    fn call(&mut self, call: &Call) {
        let function = &call.function;
        let is_entry = *function == self.plan.entry.function;
        let contract = self.contracts.get(function);
        line!(self, "{{");
        for object in &call.fresh {
            self.object(None, object);
            self.native += &watches::of_fresh(object);
        }
        call.needs.iter().for_each(|object| line!(self, "__disprove_assume({object} != 0);"));
        for (index, assigned) in call.assigned.iter().enumerate() {
            let values = self.variables(&assigned.fields, &format!("__disprove_field_{index}_"));
            for (field, value) in assigned.fields.iter().zip(values) {
                line!(self, "{}{} = {value};", assigned.object, field.name);
            }
        }
        let mut arguments = self.variables(&call.arguments, "__disprove_argument_");
        for &(number, limit) in &call.within {
            line!(self, "__disprove_assume({} <= {});", arguments[number], arguments[limit]);
        }
        let made = match &call.format {
            Some(format) => self.formatted_call(function, format, &mut arguments),
            None => format!("{function}({})", arguments.join(", ")),
        };
        line!(self, "__disprove_in_entry(0);");
        if contract.is_some_and(Contract::narrows_inputs) {
            line!(self, "__disprove_assume({ACCEPTS}{function}({}));", arguments.join(", "));
        }
        let is_last = std::ptr::eq(call, &self.plan.entry);
        if is_last {
            self.native.extend(self.shown.map(|it| shown::before_entry(self.source, it, call, &arguments)));
            self.native += &watches::before_entry(self.plan);
        }
        if is_entry {
            line!(self, "__disprove_in_entry(1);");
        }
        let checks_result = is_entry && contract.is_some_and(Contract::checks_result);
        let result_type = self.source.signature(function).map(|signature| &signature.result);
        // The compiler drops a call of a `const` or `pure` function whose result is not kept.
        let result_type = result_type.filter(|result| !result.is_void());
        let keep = result_type.map_or(String::new(), |result| result.declare("__disprove_returned") + " = ");
        line!(self, "{keep}{made};");
        self.native
            .extend(self.shown.map(|it| shown::after_call(self.source, it, call, &arguments, is_last)));
        if checks_result {
            let with_result: Vec<_> =
                arguments.iter().cloned().chain(result_type.map(|_| "__disprove_returned".into())).collect();
            line!(self, "{ENSURES}{function}({});", with_result.join(", "));
        }
        self.native += &watches::after_call(call, result_type);
        if is_last {
            self.native += &watches::after_entry(self.plan, &arguments, result_type);
        } else {
            self.native += &watches::after_earlier_call(self.plan, call, &self.outer);
        }
        if let Some(condition) = &call.must_be {
            line!(self, "__disprove_assume(__disprove_returned {condition});");
        }
        for Mark { results, tag } in &call.marks {
            let tests: Vec<String> =
                results.iter().map(|test| format!("__disprove_returned {test}")).collect();
            let test = if tests.is_empty() { "1".into() } else { tests.join(" || ") };
            line!(self, "if ({test}) __disprove_tag(0, {tag});");
        }
        if let Some(variable) = &call.assigned_to {
            line!(self, "{variable} = __disprove_returned;");
        }
        line!(self, "}}");
    }

    /// Draws the format and its arguments, and returns the call. `named` gains a `va_list` for a contract to ignore.
    fn formatted_call(&mut self, function: &str, format: &Format, named: &mut Vec<String>) -> String {
        let (chosen, spelling, text) = (self.temporary(), self.temporary(), self.temporary());
        let callee = format.through.as_ref().map_or(function, |(name, _)| name);
        line!(self, "unsigned {chosen} = {};", format.choice.draw());
        line!(self, "const char *{spelling} = 0;");
        let mut calls = Vec::new();
        for (index, conversion) in format.conversions.iter().enumerate() {
            let values = self.declared(&conversion.arguments, &format!("{chosen}_{index}_"));
            let all = conversion.spellings.join("\", \"");
            line!(self, "if ({chosen} == {index}) {{");
            line!(self, "{spelling} = ((const char *[]){{\"{all}\"}})[{}];", conversion.choice.draw());
            self.slots(&conversion.arguments, &values);
            line!(self, "}}");
            let is_last = index + 1 == format.conversions.len();
            let test = if is_last { String::new() } else { format!("{chosen} == {index} ? ") };
            calls.push(format!("{test}{callee}({})", [&named[..], &values].concat().join(", ")));
        }
        let [(before, first), (after, second)] =
            [&format.before, &format.after].map(|it| self.bytes(it, true));
        line!(
            self,
            "char *{text} = __disprove_block({first} + __builtin_strlen({spelling}) + {second} + 1);"
        );
        line!(self, "{} = {text};", named.last().map_or("", String::as_str));
        for (part, is_plain) in [(before, 1), (spelling, 0), (after, 1)] {
            line!(
                self,
                "for (; *{part}; {part}++) *{text}++ = {is_plain} && *{part} == '%' ? 'a' : *{part};"
            );
        }
        if format.through.is_some() {
            named.push(self.temporary());
            line!(self, "__builtin_va_list {};", named[named.len() - 1]);
        }
        calls.join("\n: ")
    }

    /// Declares and fills a variable for each slot, and returns their names.
    fn variables(&mut self, slots: &[Slot], prefix: &str) -> Vec<String> {
        let names = self.declared(slots, prefix);
        self.slots(slots, &names);
        names
    }

    fn declared(&mut self, slots: &[Slot], prefix: &str) -> Vec<String> {
        let names: Vec<String> = slots.iter().map(|slot| format!("{prefix}{}", slot.name)).collect();
        for (slot, name) in slots.iter().zip(&names) {
            let start = if slot.of_type.record_key().is_some() { "{0}" } else { "0" };
            line!(self, "{} = {start};", slot.of_type.writable().declare(name));
        }
        names
    }

    fn slots(&mut self, slots: &[Slot], places: &[String]) {
        for index in drawing_order(slots) {
            self.fill(&places[index], &slots[index].shape, places);
            if let Some(length) = length_of_null(slots, index) {
                line!(self, "if (!{}) {} = 0;", places[index], places[length]);
            }
        }
    }

    /// Draws into a place. What it leaves alone is zero in a native run, and may be anything in a proof.
    fn fill(&mut self, place: &str, shape: &Shape, siblings: &[String]) {
        match shape {
            Shape::Zero => {}
            Shape::Scalar(scalar) => line!(self, "{place} = {};", scalar.draw()),
            Shape::Named(expression) => line!(self, "{place} = {expression};"),
            Shape::End(start) => line!(self, "{place} = {} + {};", siblings[*start], self.drawn_count),
            Shape::Callback(name, _) => line!(self, "{place} = {name};"),
            Shape::Array(element, _, count) => self.elements(place, element, &count.to_string(), &[]),
            Shape::Flexible(flexible) => self.flexible(place, flexible),
            Shape::Struct(fields) => {
                let place_of = |field: &Slot| {
                    if field.name.is_empty() { place.to_owned() } else { format!("{place}.{}", field.name) }
                };
                self.slots(fields, &fields.iter().map(place_of).collect::<Vec<_>>());
            }
            Shape::Text(text) => {
                let (bytes, _) = self.bytes(text, true);
                line!(self, "{place} = (void *){bytes};");
            }
            Shape::Opened(opened, text) => {
                let (bytes, length) =
                    text.as_ref().map_or(("0".into(), "0".into()), |it| self.bytes(it, false));
                let maker = if *opened == Opened::Stream { "stream" } else { "descriptor" };
                line!(self, "{place} = __disprove_{maker}({bytes}, {length});");
            }
            Shape::Device(choice, addresses) => {
                let (draw, list) = (choice.draw(), format!("{addresses:?}").replace(['[', ']'], ""));
                _ = writeln!(self.code, "{draw}; {place} = __disprove_unset_block(sizeof *{place});");
                _ = writeln!(self.native, "{place} = (void *)((unsigned long[]){{{list}}})[{draw}];");
            }
            Shape::Block(block) => self.block(place, block, siblings),
            Shape::Nullable(is_null, inner) => {
                line!(self, "if (!{}) {{", is_null.draw());
                self.fill(place, inner, siblings);
                line!(self, "}} else {place} = 0;");
            }
        }
    }

    fn block(&mut self, place: &str, block: &Block, siblings: &[String]) {
        let (maker, drawn, total) = match block.count {
            Count::Fixed(count) => ("unset_block", count.to_string(), count.to_string()),
            Count::Sibling(index) => ("unset_block", siblings[index].clone(), siblings[index].clone()),
            Count::BehindSibling(index) => {
                ("unset_block", format!("*{}", siblings[index]), format!("*{}", siblings[index]))
            }
            Count::Drawn { site, most } => {
                let count = self.temporary();
                line!(self, "unsigned long {count} = __disprove_length({site}, {most});");
                ("unset_block", count.clone(), count)
            }
            Count::Computed { amount, least } => {
                let count = self.temporary();
                line!(self, "long long {count} = {};", amount.as_c(siblings));
                line!(self, "if ({count} < {least}) {count} = {least};");
                ("unset_block", count.clone(), count)
            }
            Count::Guessed { drawn, total } => ("guessed_block", drawn.to_string(), total.to_string()),
        };
        let (start, extra) = (self.temporary(), if block.terminated { " + 1" } else { "" });
        line!(
            self,
            "{} = __disprove_{maker}(({total}{extra}) * sizeof *{start});",
            block.element_type.pointer_to().declare(&start)
        );
        block.tag.iter().for_each(|tag| line!(self, "__disprove_tag({start}, {tag});"));
        self.elements(&start, &block.element, &drawn, siblings);
        if block.terminated {
            line!(self, "{start}[{total}] = 0;");
        }
        line!(self, "{place} = (void *){start};");
        self.drawn_count = total;
    }

    fn flexible(&mut self, place: &str, flexible: &Flexible) {
        let Flexible { counter, array, offset, .. } = flexible;
        let (start, count) = (self.temporary(), self.temporary());
        let end = format!("{offset} + {count} * sizeof *{start}->{array}");
        line!(self, "unsigned long {count} = {};", flexible.count.draw());
        line!(
            self,
            "{} = __disprove_unset_block({end} < sizeof *{start} ? sizeof *{start} : {end});",
            flexible.of_type.pointer_to().declare(&start)
        );
        flexible.tag.iter().for_each(|tag| line!(self, "__disprove_tag({start}, {tag});"));
        self.fill(&format!("{start}[0]"), &flexible.head, &[]);
        line!(self, "{start}->{counter} = {count};");
        self.elements(&format!("{start}->{array}"), &flexible.element, &count, &[]);
        line!(self, "{place} = (void *){start};");
    }

    /// Moves the element that was just drawn into its stated bounds.
    fn fit(&mut self, array: &str, index: &str, element: &Shape, siblings: &[String]) {
        let Shape::Scalar(Scalar { bounds, of_type, .. }) = element else { return };
        let Some(number) = of_type.number().filter(|_| !bounds.is_empty()) else { return };
        let (is_signed, name) = (number.class == NumberClass::Signed, self.temporary());
        let most = (u64::MAX >> (64 - 8 * number.bytes.min(8) + u64::from(is_signed))).min(i64::MAX as u64);
        let least = if is_signed { format!("-{most}LL - 1") } else { "0".into() };
        line!(self, "long long {name}_least = {least}, {name}_most = {most}LL, {name}_applies = 0;");
        for bound in bounds {
            let [from, to, limit] = [bound.from, bound.to, bound.limit].map(|amount| amount.as_c(siblings));
            let (end, sign) = if bound.is_upper { ("most", '<') } else { ("least", '>') };
            line!(self, "if ({from} <= (long long){index} && (long long){index} < {to}) {{");
            line!(self, "{name}_applies = 1;");
            line!(self, "if ({limit} {sign} {name}_{end}) {name}_{end} = {limit};");
            line!(self, "}}");
        }
        let place = format!("{array}[{index}]");
        line!(self, "if ({name}_applies) {place} = __disprove_fit({place}, {name}_least, {name}_most);");
    }

    fn elements(&mut self, array: &str, element: &Shape, count: &str, siblings: &[String]) {
        if count == "1" {
            self.fill(&format!("{array}[0]"), element, &[]);
            self.fit(array, "0", element, siblings);
        } else if !matches!(element, Shape::Zero) {
            let index = self.temporary();
            line!(self, "for (unsigned long {index} = 0; {index} < (unsigned long){count}; {index}++) {{");
            self.fill(&format!("{array}[{index}]"), element, &[]);
            self.fit(array, &index, element, siblings);
            line!(self, "}}");
        }
    }

    /// Draws text, and returns the names of its bytes and its length. In a string, a drawn zero becomes `a`.
    fn bytes(&mut self, text: &Text, is_string: bool) -> (String, String) {
        let (bytes, length, index) = (self.temporary(), self.temporary(), self.temporary());
        let block = if text.has_room {
            format!("guessed_block({GUESSED_BYTES})")
        } else {
            format!("block({length} + 1)")
        };
        line!(self, "unsigned long {length} = {};", text.length.draw());
        line!(self, "char *{bytes} = __disprove_{block};");
        text.tag.iter().for_each(|tag| line!(self, "__disprove_tag({bytes}, {tag});"));
        line!(self, "for (unsigned long {index} = 0; {index} < {length}; {index}++) {{");
        line!(self, "{bytes}[{index}] = {};", text.byte.draw());
        if is_string {
            line!(self, "if (!{bytes}[{index}]) {bytes}[{index}] = 'a';");
        }
        line!(self, "}}");
        (bytes, length)
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("__disprove_{}", self.temporaries)
    }
}
