//! Decides what inputs are legal for a function. `docs/inputs.md` has the rules.

mod arguments;
mod audience;
mod callees;
mod conventions;
mod counted;
mod devices;
mod drivers;
pub mod entries;
mod exposure;
mod formats;
mod globals;
mod guesses;
mod handed_on;
mod handles;
mod lengths;
mod library;
mod lives;
mod objects;
mod opening;
mod ownership;
mod set_up;
mod shapes;
mod sizes;
mod stated;
mod statuses;
mod steps;
mod variants;
mod world;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::mem::take;

pub use audience::Audience;
pub use drivers::makes_a_value;
pub use library::Library;

use super::guess::{Guess, Scope};
use super::plan::{Block, Call, Count, Object, Plan, Shape, Slot};
use super::sites::Sites;
use super::supplied::Definition;
use super::tape::Kind;
use super::unit::Parameter;
use crate::source::libc::{self, Does};
use crate::source::translation::Function;
use crate::source::types::Type;

/// What the plan leaves out, and what it rests on.
#[derive(Clone, Debug, Default)]
pub struct Limitations {
    pub assumptions: Vec<String>,
    pub caps: Vec<String>,
    /// It made up a struct whose fields probably have to agree with each other.
    invents_state: bool,
    /// Where it draws the numbers in such a struct.
    made_up_sites: Vec<u32>,
}

#[derive(Clone)]
pub struct Planned {
    pub plan: Plan,
    pub limitations: Limitations,
    pub callbacks: Vec<Definition>,
    pub opening: Option<super::opening::Opening>,
}

/// Why a function cannot be checked, as the end of a sentence that starts with its name.
type Refusal = String;

struct Planner<'a, 'b> {
    library: &'b Library<'a>,
    sites: &'b mut Sites,
    unit_index: usize,
    entry: &'a str,
    limitations: Limitations,
    guesses: Vec<Guess>,
    /// Only the entry's own rules are listed, and not those of the calls before it.
    is_entry: bool,
    objects: Vec<(handles::Handle, Object)>,
    under_construction: Vec<handles::Handle>,
    /// While a step is planned: the handles of which it gets an object of its own, though the entry has one.
    step_takes: Option<Vec<handles::Handle>>,
    shared: Vec<Slot>,
    callbacks: Vec<Definition>,
    names: BTreeSet<String>,
    /// How many calls have been tried, and how many values are in those that are kept.
    calls_tried: usize,
    values: usize,
    /// How many structs, arrays and pointers are around the value that is being shaped.
    nesting: usize,
    longest: OnceCell<u32>,
    /// Whether a call is handed a stream or a descriptor.
    has_opened: bool,
}

pub fn plan<'a>(
    library: &Library<'a>,
    function: Function<'a>,
    unit_index: usize,
    sites: &mut Sites,
) -> Result<Planned, Refusal> {
    let mut planner = Planner::new(library, function, unit_index, sites);
    let stated = planner.stated_calls(function)?;
    let is_stated = stated.is_some();
    let (mut set_up, entry) =
        stated.map_or_else(|| planner.call(function, None).map(|it| (Vec::new(), it)), Ok)?;
    let reached = library.reaches(library.source.function(&entry.function).unwrap_or(function));
    if planner.limitations.invents_state {
        let sites = take(&mut planner.limitations.made_up_sites);
        planner.guess("the fields of its argument can be like this".into(), Scope::State(sites));
    }
    if !is_stated {
        planner.doubt_direct_call(function);
        planner.doubt_handed_on(function);
        planner.doubt_trusted_pointers(&reached);
    }
    let reads_input = libc::any_does(library.graph.undefined(&reached), Does::ReadStandardInput);
    let standard_input = reads_input.then(|| planner.text("standard input", false, false));
    planner.is_entry = false;
    let mut steps = planner.methods(&entry);
    let is_whole_program =
        function.name == "main" || library.nondeterministic.iter().any(|name| reached.contains(name));
    if !is_whole_program && !is_stated {
        planner.add_global_state(function, &mut set_up, &mut steps);
    }
    let is_sized = !steps.is_empty() || planner.longest.get().is_some() || library.asks_world(&reached);
    let sizes = if is_sized { planner.sizes(steps.iter().chain([&entry])) } else { Vec::new() };
    let most_calls = sizes::most_calls(&sizes);
    let steps = (!steps.is_empty()).then(|| {
        planner.limitations.caps.push(format!("at most {most_calls} public calls come first"));
        (planner.sites.choice("the next call", steps.len()), steps)
    });
    // A whole program, or the user's own driver, may leave its blocks to the end of the process.
    let ownership =
        (!is_whole_program && entry.function == function.name).then(|| planner.ownership(function)).flatten();
    let objects = take(&mut planner.objects).into_iter().map(|(_, object)| object).collect();
    let mut plan = Plan {
        shared: take(&mut planner.shared),
        standard_input,
        world: None,
        objects,
        set_up,
        steps,
        most_calls,
        sizes,
        entry,
        guesses: take(&mut planner.guesses),
        ownership,
    };
    plan.world = planner.world(&plan);
    for Call { function, arguments, within, .. } in plan.calls() {
        let words = |&(number, limit): &(usize, usize)| {
            format!("{} is at most {} in {function}", arguments[number].name, arguments[limit].name)
        };
        planner.limitations.assumptions.extend(within.iter().map(words));
    }
    let opening = lives::opening(library, function, &plan).filter(|_| !is_stated);
    Ok(Planned { plan, opening, limitations: planner.limitations, callbacks: planner.callbacks })
}

impl<'a, 'b> Planner<'a, 'b> {
    fn new(
        library: &'b Library<'a>,
        function: Function<'a>,
        unit_index: usize,
        sites: &'b mut Sites,
    ) -> Self {
        Self {
            library,
            sites,
            unit_index,
            limitations: Limitations::default(),
            entry: function.name,
            guesses: Vec::new(),
            is_entry: true,
            objects: Vec::new(),
            under_construction: Vec::new(),
            step_takes: None,
            shared: Vec::new(),
            callbacks: Vec::new(),
            names: BTreeSet::new(),
            calls_tried: 0,
            values: 0,
            nesting: 0,
            longest: OnceCell::new(),
            has_opened: false,
        }
    }

    fn assume(&mut self, assumption: String) {
        if self.is_entry && !self.limitations.assumptions.contains(&assumption) {
            self.limitations.assumptions.push(assumption);
        }
    }

    fn cap(&mut self, cap: String) {
        if self.is_entry && !self.limitations.caps.contains(&cap) {
            self.limitations.caps.push(cap);
        }
    }

    /// A name for a variable of the harness that hides nothing of the user's.
    fn variable_name(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.library.source.declares(&name) || !self.names.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    /// Plans a call that comes before the entry. One that cannot be planned leaves no trace.
    fn optional(&mut self, plan: impl FnOnce(&mut Self) -> Result<Call, Refusal>) -> Option<Call> {
        let before = (
            self.limitations.clone(),
            self.is_entry,
            self.objects.len(),
            self.shared.len(),
            self.callbacks.len(),
            self.sites.count(),
            self.values,
            self.guesses.len(),
        );
        self.is_entry = false;
        self.limitations.invents_state = false;
        let call = plan(self).ok().filter(|_| !self.limitations.invents_state);
        (self.limitations, self.is_entry) = (before.0, before.1);
        if call.is_none() {
            self.objects.truncate(before.2);
            self.shared.truncate(before.3);
            self.callbacks.truncate(before.4);
            self.sites.keep(before.5);
            self.values = before.6;
            self.guesses.truncate(before.7);
        }
        call
    }
}

/// The entry's parameters, when the lengths of its buffers are all that the plan limits.
pub fn any_length(plan: &Plan) -> Option<Vec<Parameter>> {
    let slots = &plan.entry.arguments;
    let is_whole = |shape: &Shape| matches!(shape, Shape::Scalar(scalar) if scalar.kind != Kind::Length && scalar.of_type.number().is_some_and(|number| number.bytes <= 8));
    let is_element = |shape: &Shape, of_type: &Type| {
        is_whole(shape) || (matches!(shape, Shape::Zero) && of_type.number().is_some())
    };
    let parameter = |(index, slot): (usize, &Slot)| match &slot.shape {
        Shape::Scalar(_)
            if is_whole(&slot.shape)
                || slots.iter().any(|other| other.shape.length_slot() == Some(index)) =>
        {
            Some(Parameter::Scalar)
        }
        Shape::Block(Block { element, element_type, count, terminated: false, .. })
            if is_element(element, element_type) =>
        {
            match *count {
                Count::Sibling(length) => Some(Parameter::Buffer { length }),
                Count::Fixed(count) => Some(Parameter::Array { count }),
                _ => None,
            }
        }
        _ => None,
    };
    let stands_alone = plan.steps.is_none() && plan.set_up.is_empty() && plan.standard_input.is_none();
    stands_alone.then(|| slots.iter().enumerate().map(parameter).collect())?
}
