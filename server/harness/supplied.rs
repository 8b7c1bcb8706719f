//! Writes the functions that give the code values from the tape: callbacks and stubs.

use std::fmt::Write;

use super::plan::{GUESSED_BYTES, LONGEST};
use super::scenario::Supplied;
use super::sites::{Role, Sites};
use crate::source::types::{NumberClass, Records, Signature, Type};

/// The rest of a larger struct stays zero.
const MOST_FIELDS: usize = 4096;

/// One function, written twice: for the harness, and for a generated test.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Definition {
    pub name: String,
    #[serde(skip)]
    pub for_harness: String,
    /// The same, but it tells the runtime of each pointer that it may keep or write through.
    #[serde(skip)]
    pub for_native: String,
    pub for_test: String,
}

impl Definition {
    /// A function with the same head in both forms.
    pub fn new(name: &str, head: &str, for_harness: &str, for_test: &str) -> Self {
        let whole = |body: &str| format!("{head} {{\n{body}}}\n");
        let (for_harness, for_test) = (whole(for_harness), whole(for_test));
        Self { name: name.to_owned(), for_native: for_harness.clone(), for_harness, for_test }
    }

    /// Each unit has its own copy, where tests share one.
    pub fn name_in_harness(&mut self, name: &str) {
        for text in [&mut self.for_harness, &mut self.for_native] {
            *text = text.replacen(&self.name, name, 1);
        }
    }

    pub fn supplied(&self) -> Supplied {
        Supplied { name: self.name.clone(), definition: self.for_test.clone() }
    }
}

struct Body<'a> {
    sites: &'a mut Sites,
    records: &'a Records,
    label: &'a str,
    fields_left: usize,
    for_harness: String,
    for_test: String,
}

/// Whether this parameter of a callback points to as many bytes as the next one says.
pub fn is_buffer_with_length(signature: &Signature, index: usize) -> bool {
    let Some(pointee) = signature.parameters[index].pointee() else { return false };
    // A leading `void *` is the caller's own context.
    let is_context = index == 0 && pointee.is_void() && signature.parameters.len() > 2;
    (pointee.is_byte() || pointee.is_void())
        && !is_context
        && signature.parameters.get(index + 1).is_some_and(Type::is_count)
}

/// A function that draws its result, its out-parameters and the buffers that it is handed to fill.
/// `opening` comes first in the harness's form. `label` names its values for the user.
pub fn drawing_function(
    name: &str,
    label: &str,
    signature: &Signature,
    opening: &str,
    fills_buffers: bool,
    sites: &mut Sites,
    records: &Records,
) -> Definition {
    let parameter = |index: usize| format!("argument{}", index + 1);
    let mut body = Body {
        sites,
        records,
        label,
        fields_left: MOST_FIELDS,
        for_harness: opening.to_owned(),
        for_test: String::new(),
    };
    let (mut buffer_length, mut line) = (None, None);
    for (index, of_type) in signature.parameters.iter().enumerate() {
        let Some(pointee) = of_type.pointee() else { continue };
        let (pointer, next) = (parameter(index), parameter(index + 1));
        let is_bytes = pointee.is_byte() || pointee.is_void();
        let has_length = is_buffer_with_length(signature, index);
        if has_length {
            buffer_length = Some(next.clone());
        }
        if pointee.is_const() || (has_length && !fills_buffers) {
            continue;
        } else if has_length {
            let head =
                format!("for (long long i = 0; {pointer} && i < (long long){next} && i < {LONGEST}; i++) ");
            body.assign(&head, &format!("((unsigned char *){pointer})[i]"), &Type::byte());
            if pointee.is_char() && signature.result.pointee().is_some_and(Type::is_char) {
                // It reads a line as fgets does.
                body.both(&format!(
                    "if ({pointer} && {next} > 0) {pointer}[{next} > {LONGEST} ? {LONGEST} : {next} - 1] = 0;"
                ));
                line = Some(pointer);
            }
        } else if !is_bytes && pointee.number().is_some() {
            body.assign(&format!("if ({pointer}) "), &format!("*{pointer}"), pointee);
            // One that follows a buffer and its length says how much of the buffer was used.
            if let Some(length) =
                buffer_length.as_ref().filter(|it| pointee.is_count() && **it == parameter(index - 1))
            {
                body.both(&format!(
                    "if ({pointer} && (unsigned long long)*{pointer} > (unsigned long long){length}) *{pointer} = {length};"
                ));
            }
        }
    }
    let result = signature.result.writable();
    if !result.is_void() {
        body.both(&format!("{} = {{0}};", result.declare("result")));
        match result.pointee() {
            Some(pointee) if pointee.signature().is_some() => {}
            Some(_) if line.is_some() => {
                body.both("_Bool has_line;");
                body.assign("", "has_line", &Type::integer("_Bool", NumberClass::Bool, 1));
                body.both(&format!("if (has_line) result = {};", line.unwrap_or_default()));
            }
            Some(pointee) => {
                let size = GUESSED_BYTES.max(pointee.size(records, 8).unwrap_or(0));
                _ = writeln!(body.for_harness, "    result = __disprove_guessed_block({size});");
                _ = writeln!(body.for_test, "    result = calloc(1, {size});");
            }
            _ => body.assign("", "result", &result),
        }
        // What reads or writes a buffer says how much of it, and never more than all.
        if let Some(length) = buffer_length.filter(|_| result.is_count()) {
            body.both(&format!("if (result > 0 && (unsigned long long)result > (unsigned long long){length}) result = {length};"));
        }
        body.both("return result;");
    }
    let head = signature.declare(name, parameter);
    let is_lent =
        |of_type: &Type| of_type.pointee().is_some_and(|it| !it.is_const() && it.signature().is_none());
    let lent = signature.parameters.iter().enumerate().filter(|(_, of_type)| is_lent(of_type));
    let lent: String = lent.map(|(index, _)| format!("__disprove_lend({}); ", parameter(index))).collect();
    let for_native = format!("{head} {{ {lent}\n{}}}\n", body.for_harness);
    Definition { for_native, ..Definition::new(name, &head, &body.for_harness, &body.for_test) }
}

impl Body<'_> {
    fn both(&mut self, statement: &str) {
        _ = writeln!(self.for_harness, "    {statement}");
        _ = writeln!(self.for_test, "    {statement}");
    }

    /// Draws a number, or each number in a struct.
    fn assign(&mut self, before: &str, place: &str, of_type: &Type) {
        if let Some(number) = of_type.number().filter(|_| !of_type.is_const()) {
            let scalar = self.sites.number(Role::Supplied, self.label, of_type, number);
            _ = writeln!(self.for_harness, "    {before}{place} = {};", scalar.draw());
            _ = writeln!(self.for_test, "    {before}{place} = next_input();");
        } else if let Some(record) = of_type.record_key().and_then(|key| self.records.get(&key)) {
            for field in record.fields.iter().filter(|field| !field.name.is_empty()) {
                let Some(left) = self.fields_left.checked_sub(1) else { return };
                self.fields_left = left;
                self.assign(before, &format!("{place}.{}", field.name), &field.of_type);
            }
        }
    }
}
