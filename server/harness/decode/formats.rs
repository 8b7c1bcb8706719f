//! Decodes a format and the arguments that follow it.

use super::show::shorten;
use super::{Decoder, Term, Written};
use crate::harness::plan::{Format, Slot};
use crate::source::c_text::string_literal;

impl Decoder<'_> {
    /// Completes a call's arguments. Returns the function to call in its place, if it takes a `va_list`.
    pub(super) fn format(
        &mut self,
        format: &Format,
        slots: &mut Vec<Slot>,
        values: &mut Vec<Written>,
    ) -> Option<String> {
        let conversion = format.conversions.get(self.draw(&format.choice).bits as usize)?;
        let spelling = conversion.spellings.get(self.draw(&conversion.choice).bits as usize)?;
        let mut more = self.slots(&conversion.arguments);
        // No prototype converts these.
        for (slot, value) in conversion.arguments.iter().zip(&mut more) {
            if let Some(number) = slot.of_type.number().filter(|it| it.bytes >= 4 && it.name != "int") {
                value.code = format!("({}){}", number.name, value.code);
            }
        }
        let [before, after] = [&format.before, &format.after].map(|text| {
            let plain = |byte| if byte == 0 || byte == b'%' { b'a' } else { byte };
            self.bytes(text).into_iter().map(plain).collect::<Vec<u8>>()
        });
        let bytes = [&before, spelling.as_bytes(), &after].concat();
        let code = string_literal(&bytes);
        *values.last_mut()? =
            Written { shown: shorten(code.clone()), code, integer: 0, term: Some(Term::Text(bytes)) };
        slots.extend(conversion.arguments.iter().cloned());
        values.extend(more.into_iter().map(|value| Written { term: None, ..value }));
        let (_, definition) = format.through.as_ref()?;
        self.needs_callback(definition);
        Some(definition.name.clone())
    }
}
