//! Plans a pointer to a device's registers.

use super::Planner;
use crate::harness::guess::Scope;
use crate::harness::plan::Shape;
use crate::source::types::Type;

/// For a device whose address the code does not name. Nothing is mapped there in a checked program.
const SPARE_ADDRESS: u64 = 0x4f00_0000;

impl Planner<'_, '_> {
    pub(super) fn is_device(&self, pointer: &Type) -> bool {
        self.device_addresses(pointer).is_some()
    }

    fn device_addresses(&self, pointer: &Type) -> Option<Vec<u64>> {
        self.library.devices.addresses_of(pointer.pointee()?, &self.library.source.typed.records)
    }

    /// `None` unless it points to a device's registers.
    pub(super) fn device(&mut self, name: &str, pointer: &Type) -> Option<Shape> {
        let mut addresses = self.device_addresses(pointer)?;
        self.assume(format!("{name} points to a device's registers"));
        if addresses.is_empty() {
            addresses.push(SPARE_ADDRESS);
            if self.library.devices.computes_with_address_of(pointer.pointee()?) {
                self.guess(format!("{name} may be at {SPARE_ADDRESS:#x}"), Scope::Any);
            }
        }
        Some(Shape::Device(self.sites.choice(name, addresses.len() - 1), addresses))
    }
}
