//! Plans a pointer to a device's registers, and the handle in which a driver's caller names its device.

use super::{Library, Planner, Refusal};
use crate::harness::guess::Scope;
use crate::harness::plan::{Assigned, Object, Shape, Slot};
use crate::harness::sites::Role;
use crate::source::types::{Field, Record, Type};

/// For a device whose address the code does not name. Nothing is mapped there in a checked program.
const SPARE_ADDRESS: u64 = 0x4f00_0000;
const SPARE_CHANNELS: u64 = 8;

impl Library<'_> {
    fn device_addresses(&self, pointer: &Type) -> Option<Vec<u64>> {
        self.devices.addresses_of(pointer.pointee()?, &self.source.typed.records)
    }

    pub(super) fn is_device(&self, pointer: &Type) -> bool {
        self.device_addresses(pointer).is_some()
    }

    pub(super) fn names_device(&self, record: &Record) -> bool {
        record.fields.iter().any(|field| self.is_device(&field.of_type))
    }
}

impl Planner<'_, '_> {
    /// `None` unless it points to a device's registers.
    pub(super) fn device(&mut self, name: &str, pointer: &Type) -> Option<Shape> {
        let mut addresses = self.library.device_addresses(pointer)?;
        self.assume(format!("{name} points to a device's registers"));
        if addresses.is_empty() {
            addresses.push(SPARE_ADDRESS);
            if self.library.devices.computes_with_address_of(pointer.pointee()?) {
                // The code may tell from the low bits which channel of a device it is.
                addresses.extend((1..SPARE_CHANNELS).map(|channel| SPARE_ADDRESS + 16 * channel));
                self.guess(format!("{name} may be at this address"), Scope::Any);
            }
        }
        Some(Shape::Device(self.sites.choice(name, addresses.len() - 1), addresses))
    }

    /// What a caller puts in such a handle before its constructor: the device, and structs of settings.
    pub(super) fn device_settings(&mut self, object: &Object) -> Result<Option<Assigned>, Refusal> {
        let (library, name) = (self.library, &object.name);
        let (records, of_type) =
            (&library.source.typed.records, object.of_type.pointee().unwrap_or(&object.of_type));
        let record = of_type.record_key().map(|key| &records[&key]);
        let Some(record) = record.filter(|record| library.names_device(record)) else { return Ok(None) };
        let is_never_set = |field: &&Field| {
            let usage = library.fields().get(of_type, &field.name);
            field.of_type.pointee().is_some()
                && !library.is_device(&field.of_type)
                && usage.is_none_or(|it| it.set_by.is_empty())
        };
        let unset: Vec<&str> = record.fields.iter().filter(is_never_set).map(|it| it.name.as_str()).collect();
        if !unset.is_empty() {
            self.guess(format!("callers may leave {} unset in {name}", unset.join(" or ")), Scope::AnyNull);
        }
        let mut fields = Vec::new();
        for field in record.fields.iter().filter(|field| !field.name.is_empty() && !field.of_type.is_const())
        {
            let shape = if let Some(device) = self.device(&field.name, &field.of_type) {
                device
            } else if field.of_type.record_key().is_some() && !field.of_type.holds_pointer(records) {
                let settings = self.value(&field.name, &field.of_type, Role::Raw, 1)?;
                self.guess(
                    format!("{name}.{} may have these values", field.name),
                    Scope::Values(settings.sites()),
                );
                settings
            } else {
                continue;
            };
            fields.push(Slot { name: field.name.clone(), of_type: field.of_type.clone(), shape });
        }
        let object = format!("{name}{}", if object.of_type.pointee().is_some() { "->" } else { "." });
        Ok(Some(Assigned { object, fields }))
    }
}
