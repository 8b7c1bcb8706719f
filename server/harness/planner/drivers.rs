//! Plans what the user has stated in C: a driver's functions, and a libFuzzer target.

use super::handles::{Handle, Makes, handle_of};
use super::{Library, Planner, Refusal};
use crate::harness::drivers::{DRIVES, FUZZ_SET_UP, FUZZ_TARGET, driver};
use crate::harness::plan::{Block, Call, Count, Shape, Slot};
use crate::harness::sites::Role;
use crate::harness::tape::Kind;
use crate::source::translation::Function;
use crate::source::types::Type;

/// What a `make_*` function makes: what it returns, or else what its first parameter points to.
fn made_by(function: Function<'_>) -> Option<(Handle, Makes)> {
    match handle_of(&function.home.signature(function.name)?.result) {
        Some((handle, depth @ (0 | 1))) => Some((handle, Makes::AsResult(depth))),
        Some(_) => None,
        None => {
            let (_, first) = function.typed_parameters().next()?;
            first.pointee().filter(|pointee| !pointee.is_const())?;
            let (handle, depth) = handle_of(first).filter(|(_, depth)| (1..=2).contains(depth))?;
            let is_filled_in = depth == 2 || matches!(handle, Handle::Record(_));
            is_filled_in.then_some((handle, Makes::Through { parameter: 0, depth: depth - 1 }))
        }
    }
}

pub fn makes_a_value(function: Function<'_>) -> bool {
    made_by(function).is_some()
}

/// Whether it is the driver of `main`, with the same parameters.
pub(super) fn hands_on_command_line(function: Function<'_>) -> bool {
    let parameters = |name| function.home.signature(name).map(|signature| &signature.parameters);
    function.name.strip_prefix(DRIVES) == Some("main") && parameters(function.name) == parameters("main")
}

impl<'a> Library<'a> {
    /// The driver's constructors of this type, which overrule all others. One variable takes what each makes.
    pub(super) fn stated_constructors(&self, handle: &Handle) -> Vec<(Function<'a>, Makes)> {
        let making = |&function: &Function<'a>| {
            made_by(function).filter(|(made, _)| made == handle).map(|(_, makes)| (function, makes))
        };
        let mut found: Vec<_> = self.makers.iter().filter_map(making).collect();
        let depth = found.first().map(|(_, makes)| makes.depth());
        found.retain(|(_, makes)| Some(makes.depth()) == depth);
        found
    }
}

fn block(of_pointer: &Type, element: Shape, count: Count) -> Shape {
    let element_type =
        of_pointer.pointee().filter(|it| !it.is_void()).map_or_else(Type::byte, Type::writable);
    Shape::Block(Block {
        element_type,
        element: element.into(),
        count,
        terminated: false,
        freed: false,
        tag: None,
    })
}

fn call_with(function: Function<'_>, shapes: impl IntoIterator<Item = Shape>) -> Call {
    let slot = |(index, ((name, of_type), shape)): (usize, ((&str, &Type), Shape))| {
        let name = if name.is_empty() { format!("argument{index}") } else { name.to_owned() };
        Slot { name, of_type: of_type.clone(), shape }
    };
    let arguments = function.typed_parameters().zip(shapes).enumerate().map(slot).collect();
    Call {
        function: function.name.to_owned(),
        arguments,
        assigned_to: None,
        must_be: None,
        needs: Vec::new(),
        assigned: Vec::new(),
        format: None,
        marks: Vec::new(),
        fresh: Vec::new(),
        within: Vec::new(),
    }
}

impl<'a> Planner<'a, '_> {
    /// The calls that come first and the entry, where the user has said what they are. No other call may set up globals.
    pub(super) fn stated_calls(
        &mut self,
        function: Function<'a>,
    ) -> Result<Option<(Vec<Call>, Call)>, Refusal> {
        let library = self.library;
        if let Some(driver) = driver(library.target, function) {
            if !library.reaches(driver).has(library.graph.symbol_of(function)) {
                return Err(format!(
                    "is never called by its driver, {}. Add the call, or remove the driver",
                    driver.name
                ));
            }
            let entry = self
                .call(driver, None)
                .map_err(|why| format!("has a driver, {}, that {why}", driver.name))?;
            return Ok(Some((Vec::new(), entry)));
        }
        if library.makers.iter().any(|maker| maker.id == function.id) {
            let filled = match (made_by(function), function.typed_parameters().next()) {
                (Some((_, Makes::Through { parameter, .. })), Some((name, of_type))) => {
                    self.assume(format!("what {name} points to starts as zero"));
                    Some((parameter, block(of_type, Shape::Zero, Count::Fixed(1))))
                }
                _ => None,
            };
            return Ok(Some((Vec::new(), self.call(function, filled)?)));
        }
        Ok(self.fuzz_target(function))
    }

    /// As libFuzzer calls it: with exactly so many bytes, and never with NULL.
    fn fuzz_target(&mut self, function: Function<'a>) -> Option<(Vec<Call>, Call)> {
        let parameters: Vec<_> = function.typed_parameters().collect();
        let [(data, bytes), (size, count)] = parameters[..] else { return None };
        if function.name != FUZZ_TARGET || bytes.pointee().is_none() || !count.is_count() {
            return None;
        }
        let longest = self.longest();
        let length = self.sites.add(Role::Structure, size, count, Kind::Length, longest);
        let byte = self.sites.add(Role::Byte, data, &Type::byte(), Kind::U8, 0);
        self.assume(format!("{data} points to {size} bytes"));
        self.cap(format!("{size} is from 0 to {longest}"));
        let entry = call_with(
            function,
            [block(bytes, Shape::Scalar(byte), Count::Sibling(1)), Shape::Scalar(length)],
        );
        let hooks = self.library.public.iter().copied().chain(function.home.function(FUZZ_SET_UP));
        let set_up = hooks.filter(|hook| hook.name == FUZZ_SET_UP).take(1).filter_map(|hook| {
            let types: Vec<&Type> = hook.typed_parameters().map(|(_, of_type)| of_type).collect();
            let shapes = match types[..] {
                [] => Vec::new(),
                [count, words] => {
                    let name = Shape::Named("\"fuzzer\"".into());
                    let list = block(words.pointee()?, name, Count::Guessed { drawn: 1, total: 2 });
                    vec![
                        block(count, Shape::Named("1".into()), Count::Fixed(1)),
                        block(words, list, Count::Fixed(1)),
                    ]
                }
                _ => return None,
            };
            Some(call_with(hook, shapes))
        });
        let set_up: Vec<Call> = set_up.collect();
        if !set_up.is_empty() {
            self.cap(format!("{FUZZ_SET_UP} is called first, with no arguments"));
        }
        Some((set_up, entry))
    }
}
