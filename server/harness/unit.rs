//! A unit: one entry function with its harness.

use super::guess::Guess;
use super::plan::Plan;
use crate::source::graph::Reach;
use crate::source::translation::Location;
use crate::source::types::Type;

#[derive(Debug)]
pub struct Unit {
    pub function: String,
    /// Where the function's name stands.
    pub location: Location,
    /// Its harness is the C function `void __disprove_unit_<index>(void)`.
    pub index: usize,
    /// Why it cannot be checked, and what to do about it. Such a unit has no harness.
    pub skipped: Option<String>,
    /// Each rule that narrowed its inputs.
    pub assumptions: Vec<String>,
    /// Each limit that the harness put on sizes or calls. With any, nothing can be proved.
    pub caps: Vec<String>,
    /// The undefined functions and variables that it may reach. With any, nothing can be proved.
    pub stubs: Vec<String>,
    /// Whether it may read or write a device's registers.
    pub uses_devices: bool,
    /// What the harness draws before the call, in order and in words, for a proposer that reads.
    pub tape_layout: Vec<String>,
    /// The entry's parameters, when the lengths of its buffers are its only caps.
    pub any_length: Option<Vec<Parameter>>,
    /// Its legal inputs with no cap, where the plan has a form for them.
    pub opening: Option<super::opening::Opening>,
    /// All that it may use, the calls before the entry included.
    pub reaches: Reach,
    /// The function of the user's that its harness calls in its place.
    pub driver: Option<String>,
    /// The C of its harness, which is also in the program's text.
    pub harness: String,
    pub(super) plan: Option<Plan>,
    /// The conditions of its `ensures` clauses.
    pub(super) promises: Vec<String>,
    pub(super) result_type: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Scalar,
    /// `length` is the index of the parameter that holds its number of elements.
    Buffer {
        length: usize,
    },
    Array {
        count: u64,
    },
}

impl Unit {
    pub(super) fn named(function: String, location: Location, index: usize) -> Self {
        Self {
            function,
            location,
            index,
            skipped: None,
            assumptions: Vec::new(),
            caps: Vec::new(),
            stubs: Vec::new(),
            uses_devices: false,
            tape_layout: Vec::new(),
            any_length: None,
            opening: None,
            reaches: Reach::default(),
            driver: None,
            harness: String::new(),
            plan: None,
            promises: Vec::new(),
            result_type: Type::Void,
        }
    }

    pub fn guesses(&self) -> &[Guess] {
        self.plan.as_ref().map_or(&[], |plan| &plan.guesses)
    }

    /// The sizes that its code names, in rising order.
    pub fn sizes(&self) -> &[u32] {
        self.plan.as_ref().map_or(&[], |plan| &plan.sizes)
    }

    /// The site that chooses each call before the entry, and how many such calls there may be.
    pub fn calls_first(&self) -> Option<(u32, u32)> {
        let plan = self.plan.as_ref()?;
        Some((plan.steps.as_ref()?.0.site, plan.most_calls))
    }

    /// The number of the entry's own function among those calls.
    pub fn own_call(&self) -> Option<u64> {
        let plan = self.plan.as_ref()?;
        let position = plan.steps.as_ref()?.1.iter().position(|call| call.function == plan.entry.function)?;
        Some(position as u64 + 1)
    }

    /// The constructors of each of its objects. Units with the same ones start their tapes alike.
    pub fn constructors(&self) -> Vec<Vec<&str>> {
        let objects = self.plan.iter().flat_map(|plan| &plan.objects);
        let calls = objects.filter_map(|object| object.constructors.as_ref());
        calls.map(|(_, calls)| calls.iter().map(|call| call.function.as_str()).collect()).collect()
    }

    pub fn object_name(&self, position: usize) -> Option<&str> {
        Some(&self.plan.as_ref()?.objects.get(position)?.name)
    }

    /// The function that ends its object's life after the entry, in a search for leaks.
    pub fn teardown(&self) -> Option<&str> {
        self.plan.as_ref()?.ownership.as_ref()?.teardown.as_ref()?.function.as_deref()
    }

    /// Whether its harness may call anything but the entry.
    pub fn has_earlier_calls(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.calls().count() > 1)
    }

    pub fn harness_name(&self) -> String {
        format!("__disprove_unit_{}", self.index)
    }
}
