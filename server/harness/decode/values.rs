//! Decodes one value of each shape.

use super::show::{list_with_runs, shorten};
use super::{Decoder, Term, Written};
use crate::harness::plan::{
    Block, Count, Flexible, GUESSED_BYTES, Shape, Slot, Text, drawing_order, length_of_null,
};
use crate::harness::sites::spell;
use crate::harness::supplied::Definition;
use crate::harness::tape::Value;
use crate::source::c_text::string_literal;
use crate::source::types::Type;

impl Decoder<'_> {
    pub(super) fn slots(&mut self, slots: &[Slot]) -> Vec<Written> {
        let mut values = vec![Written::default(); slots.len()];
        for index in drawing_order(slots) {
            values[index] =
                self.value(&slots[index].name, &slots[index].of_type, &slots[index].shape, &values);
            if let (Some(length), Some(Term::Null)) = (length_of_null(slots, index), &values[index].term) {
                values[length] = Written { term: Some(Term::Number(0.0, "0".into())), ..Written::plain("0") };
            }
        }
        values
    }

    fn value(&mut self, name: &str, of_type: &Type, shape: &Shape, siblings: &[Written]) -> Written {
        match shape {
            Shape::Zero if of_type.pointee().is_some() => Written::plain("NULL"),
            Shape::Zero => Written::plain(if of_type.number().is_some() { "0" } else { "{0}" }),
            Shape::Named(expression) => Written::plain(expression),
            Shape::End(start) => {
                let Written { code, integer: count, .. } = &siblings[*start];
                Written::plain(format!("{code} + {count}"))
            }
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
                self.needs_callback(definition);
                Written::plain(&definition.name)
            }
            Shape::Opened(opened, text) => self.opened(name, of_type, *opened, text.as_ref()),
            Shape::Device(choice, addresses) => {
                let address = addresses.get(self.draw(choice).bits as usize).copied().unwrap_or_default();
                Written::plain(format!("(void *){address:#x}"))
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
            Shape::Flexible(flexible) => self.flexible(name, flexible),
        }
    }

    pub(super) fn needs_callback(&mut self, definition: &Definition) {
        let callbacks = &mut self.decoded.scenario.callbacks;
        if callbacks.iter().all(|known| known.name != definition.name) {
            callbacks.push(definition.supplied());
        }
    }

    fn flexible(&mut self, name: &str, flexible: &Flexible) -> Written {
        let Flexible { of_type, counter, array, offset, element_type, .. } = flexible;
        let count =
            self.draw(&flexible.count).bits.min(flexible.count.most.into()) + u64::from(flexible.count.least);
        let head = self.value(name, of_type, &flexible.head, &[]);
        let elements = self.elements(array, element_type, &flexible.element, count);
        let (variable, record) = (self.fresh(name), of_type.declare(""));
        let end = format!("{offset} + {count} * sizeof *{variable}->{array}");
        self.statement(format!(
            "{} = calloc(1, {end} < sizeof *{variable} ? sizeof *{variable} : {end});",
            of_type.pointer_to().declare(&variable)
        ));
        if head.code != "{0}" {
            self.statement(format!("memcpy({variable}, (&({record}){}), sizeof *{variable});", head.code));
        }
        self.statement(format!("{variable}->{counter} = {count};"));
        if count > 0 {
            let values = self.array(array, element_type, Some(count), &elements.code, false);
            self.statement(format!("memcpy({variable}->{array}, {values}, sizeof {values});"));
        }
        let others = head.shown.strip_prefix("{.").and_then(|it| it.strip_suffix('}'));
        let others = others.map_or(String::new(), |others| format!(".{others}, "));
        let elements = if count > 0 { format!(", .{array} = {}", elements.shown) } else { String::new() };
        Written {
            code: variable,
            shown: format!("&{{{others}.{counter} = {count}{elements}}}"),
            ..Written::default()
        }
    }

    fn block(&mut self, name: &str, block: &Block, siblings: &[Written]) -> Written {
        let (drawn, total) = match block.count {
            Count::Fixed(count) => (count, count),
            Count::Sibling(index) | Count::BehindSibling(index) => {
                (siblings[index].integer as u64, siblings[index].integer as u64)
            }
            Count::Drawn { most, .. } => {
                let count = self.values.pop_front().map_or(0, |value| value.bits.min(most.into()));
                (count, count)
            }
            Count::Computed { amount, least } => {
                let count =
                    amount.value(|at| siblings[at].integer).clamp(least.into(), u64::MAX.into()) as u64;
                (count, count)
            }
            Count::Guessed { drawn, total } => (drawn, total),
        };
        let total = total.saturating_add(block.terminated.into());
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
        Written { code, shown, integer: drawn.into(), term: None }
    }

    fn elements(&mut self, name: &str, of_type: &Type, element: &Shape, count: u64) -> Written {
        // A log that checked code wrote over can name any count.
        let count = if matches!(element, Shape::Zero) { 0 } else { count.min(1 << 17) };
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

    pub(super) fn bytes(&mut self, text: &Text) -> Vec<u8> {
        let length = self.draw(&text.length).bits.min(text.length.most.into());
        (0..length).map(|_| self.draw(&text.byte).bits as u8).collect()
    }
}
