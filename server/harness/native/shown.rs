//! The lines with which a harness shows what its calls did, for a comparison of two versions.
//! `replay/runtime/show.c` follows the types that they describe.

use std::collections::HashMap;
use std::fmt::Write;

use crate::harness::plan::{Call, Shape};
use crate::source::graph::Graph;
use crate::source::translation::{Named, Translation};
use crate::source::typed::Storage;
use crate::source::types::{NumberClass, Type};

pub const START: &str = "__disprove_start_showing();\n";
const MOST_ROWS: usize = 2000;

/// The arguments and the variables, as the entry finds them.
pub fn before_entry(source: &Translation, graph: &Graph, call: &Call, arguments: &[String]) -> String {
    let mut table = Table::new(source);
    table.state(graph, call, arguments);
    table.finish('b')
}

/// The result of any call, and all else that the entry has left.
pub fn after_call(
    source: &Translation,
    graph: &Graph,
    call: &Call,
    arguments: &[String],
    is_last: bool,
) -> String {
    let mut table = Table::new(source);
    let result = source.signature(&call.function).map(|it| &it.result).filter(|it| !it.is_void());
    if is_last {
        table.state(graph, call, arguments);
    }
    let name = if is_last { "result".into() } else { format!("{}(…)", call.function) };
    match result {
        Some(result) if is_last || result.number().is_some() => {
            table.show(&name, result, "__disprove_returned", false);
        }
        _ => {}
    }
    table.finish(if is_last { 'a' } else { 'e' })
}

struct Table<'a> {
    source: &'a Translation,
    rows: Vec<String>,
    records: HashMap<usize, usize>,
    calls: String,
}

fn row(sort: char, size: u64, inner: usize, count: u64, name: &str) -> String {
    format!("{{'{sort}', {size}, {inner}, {count}, \"{name}\"}}")
}

impl<'a> Table<'a> {
    /// Row 0 is for whatever is not looked into.
    fn new(source: &'a Translation) -> Self {
        Self { source, rows: vec![row('-', 0, 0, 0, "")], records: HashMap::new(), calls: String::new() }
    }

    fn state(&mut self, graph: &Graph, call: &Call, arguments: &[String]) {
        let source = self.source;
        let parameters = source.signature(&call.function).map_or(&[][..], |it| &it.parameters);
        for ((slot, argument), of_type) in call.arguments.iter().zip(arguments).zip(parameters) {
            let of_type = of_type.as_parameter();
            let is_block = matches!(slot.shape.without_null(), Shape::Block(_) | Shape::Text(_));
            match of_type.pointee() {
                Some(to) if to.is_void() && is_block => {
                    self.show(&slot.name, &Type::byte().pointer_to(), argument, true);
                }
                Some(_) => self.show(&slot.name, &of_type, argument, true),
                None => {}
            }
        }
        // Also those that only the other version uses.
        let reach = graph.reach(graph.find(&call.function));
        for named in source.all_named() {
            let Named::Variable(id) = named else { continue };
            let (variable, of_type) = (&source.typed[id], source.type_of(named));
            let is_relevant = variable.is_defined || reach.contains(&variable.name);
            let is_hidden = variable.storage == Storage::StaticLocal
                || !source.declares(&variable.name)
                || source.lines.in_system_header(variable.range.start);
            if is_relevant && !is_hidden && !of_type.is_const() {
                self.show(&variable.name, of_type, &variable.name, false);
            }
        }
    }

    fn show(&mut self, name: &str, of_type: &Type, place: &str, is_argument: bool) {
        let shape = self.add(of_type);
        _ = writeln!(
            self.calls,
            "__disprove_show(\"{name}\", {shape}, &{place}, {});",
            u8::from(is_argument)
        );
    }

    fn add(&mut self, of_type: &Type) -> usize {
        let typed = &self.source.typed;
        let size = of_type.size(&typed.records, typed.pointer_bytes);
        let Some(size) = size.filter(|_| self.rows.len() < MOST_ROWS) else { return 0 };
        let new = match of_type.bare() {
            Type::Number(number) if number.bytes <= 8 => {
                let sort = match number.class {
                    _ if of_type.is_char() => 'c',
                    NumberClass::Signed => 'i',
                    _ if of_type.is_byte() => 'b',
                    NumberClass::Unsigned | NumberClass::Bool => 'u',
                    NumberClass::Float => 'f',
                };
                row(sort, size, 0, 0, "")
            }
            Type::Pointer(to) => row('p', size, self.add(to), 0, ""),
            Type::Array(element, Some(count)) => row('a', size, self.add(element), *count, ""),
            Type::Record(key, spelling) => return self.add_record(*key, spelling, size),
            _ => return 0,
        };
        self.rows.push(new);
        self.rows.len() - 1
    }

    /// Which member of a union is in use is not known, and the C library's own structs are its own business.
    fn add_record(&mut self, key: usize, spelling: &str, size: u64) -> usize {
        let record = &self.source.typed.records[&key];
        if record.is_union || spelling.starts_with("struct _IO_") || spelling.starts_with("struct __") {
            return 0;
        }
        if let Some(&known) = self.records.get(&key) {
            return known;
        }
        let own = self.rows.len();
        self.records.insert(key, own);
        self.rows.push(row('s', size, own + 1, record.fields.len() as u64, ""));
        self.rows.resize(own + 1 + record.fields.len(), String::new());
        for (position, field) in record.fields.iter().enumerate() {
            let (offset, width) =
                field.bits.as_ref().map_or((field.offset, 0), |it| (it.start, (it.end - it.start).min(64)));
            self.rows[own + 1 + position] = row('.', offset, self.add(&field.of_type), width, &field.name);
        }
        own
    }

    fn finish(self, moment: char) -> String {
        format!(
            "{{ static const struct __disprove_shape __disprove_shapes[] = {{{}}};\n\
             __disprove_show_from(__disprove_shapes, '{moment}');\n{}}}\n",
            self.rows.join(", "),
            self.calls
        )
    }
}
