//! Shapes the fields that `counted_by` ties to a count.

use super::lengths::Member;
use super::{Planner, Refusal};
use crate::harness::guess::Scope;
use crate::harness::plan::{Count, Flexible, Shape, Slot};
use crate::harness::sites::Role;
use crate::source::types::{Field, Record, Type};

const MOST_STRUCTURED_ELEMENTS: u32 = 32;

/// The position of the field that counts this one, if the harness can set it.
pub(super) fn counter(fields: &[Field], field: &Field) -> Option<usize> {
    let name = field.counted_by.as_ref()?;
    let is_alone = fields.iter().filter(|other| other.counted_by == field.counted_by).count() == 1;
    let is_settable = |it: &Field| it.of_type.is_count() && !it.of_type.is_const() && it.bits.is_none();
    let may_be_counted = is_alone && !field.of_type.is_const();
    fields.iter().position(|it| it.name == *name && is_settable(it) && may_be_counted)
}

/// Whether it ends in a counted array, for which a plain variable of its type has no room.
pub(super) fn is_flexible(record: &Record) -> bool {
    let is_array = |last: &&Field| last.of_type.pointee().is_none();
    record.fields.last().filter(is_array).is_some_and(|last| counter(&record.fields, last).is_some())
}

/// The count of each field. What counts a field that stays zero is zero too.
pub(super) fn counts(fields: &[Field], shapes: &mut [Option<Shape>]) -> Vec<Option<Count>> {
    let count = |(index, field)| {
        let counter = counter(fields, field)?;
        if shapes.get(index).is_some_and(|shape: &Option<Shape>| shape.is_some()) {
            shapes[counter] = Some(Shape::Zero);
            return None;
        }
        Some(Count::Sibling(counter))
    };
    fields.iter().enumerate().map(count).collect()
}

impl Planner<'_, '_> {
    /// Other numbers beside a count, such as how much is in use, probably have to agree with it.
    pub(super) fn doubt_beside_count(&mut self, name: &str, fields: &[Field], slots: &[Slot]) {
        let counters: Vec<usize> = fields.iter().filter_map(|field| counter(fields, field)).collect();
        let is_stated = self.library.contracts.get(self.entry).is_some_and(|it| it.states_inputs());
        for (index, slot) in slots.iter().enumerate().filter(|_| !counters.is_empty() && !is_stated) {
            if slot.of_type.is_count() && !counters.contains(&index) {
                let condition = format!("{name}.{} may have this value", slot.name);
                self.guess(condition, Scope::Values(slot.shape.sites()));
            }
        }
    }

    /// One struct with room for as many elements as it counts. `None` if it does not end in a counted array.
    pub(super) fn flexible(&mut self, member: &Member<'_>, depth: usize) -> Result<Option<Shape>, Refusal> {
        let (name, records) = (member.name, &self.library.source.typed.records);
        let Some(of_type) = member.of_type.pointee().map(Type::writable) else { return Ok(None) };
        let record = of_type.record_key().map(|key| &records[&key]).filter(|record| !record.is_union);
        let fields = record.map_or(&[][..], |record| &record.fields);
        let Some((array, counter)) =
            fields.last().and_then(|last| Some((last, &fields[counter(fields, last)?])))
        else {
            return Ok(None);
        };
        let Type::Array(element_type, None | Some(0)) = array.of_type.bare() else { return Ok(None) };
        let most = if element_type.number().is_some() { self.longest() } else { MOST_STRUCTURED_ELEMENTS };
        let counter_name = format!("{name}->{}", counter.name);
        let Shape::Scalar(count) =
            self.limited(&Self::field(&counter_name, &counter.of_type), &counter.of_type, most)
        else {
            return Ok(None);
        };
        let head = self.value(name, &of_type, Role::Raw, depth)?;
        self.limitations.caps.retain(|cap| *cap != format!("{name}.{} is zero", array.name));
        self.assume(format!("{name}->{} has {counter_name} elements", array.name));
        // Code that raises the count has been given room for it.
        let tag = member.pointer.fields_written.contains(&counter.name).then(|| {
            self.guess(
                format!("{name} has no room beyond the {counter_name} that it comes with"),
                Scope::Overrun(Vec::new()),
            )
        });
        Ok(Some(Shape::Flexible(Box::new(Flexible {
            element: self.element(&array.name, element_type, depth + 1)?,
            element_type: element_type.writable(),
            counter: counter.name.clone(),
            array: array.name.clone(),
            offset: array.offset,
            of_type,
            count,
            head,
            tag,
        }))))
    }
}
