//! Plans what comes from outside the program: streams and descriptors that are handed over, and the world's own draws.

use std::collections::BTreeSet;

use super::{Library, Planner, Refusal};
use crate::harness::plan::{Opened, Plan, Shape, World};
use crate::harness::sites::Role;
use crate::harness::tape::Kind;
use crate::source::graph::Reach;
use crate::source::libc;
use crate::source::translation::{Function, Named};
use crate::source::typed::{ExprKind, Node};
use crate::source::types::Type;

/// Only a file allows these, so code that calls one is not handed a pipe or a socket.
const NEED_A_FILE: &str =
    "lseek lseek64 fstat fstat64 mmap mmap64 pread pwrite ftruncate fseek fseeko ftell ftello rewind";
const TAKE_A_DESCRIPTOR: &str = "read write recv recvfrom send sendto fdopen lseek lseek64 fstat fstat64 pread pwrite readv writev dprintf";
const READ_A_STREAM: &str = "fread fgets fgetc getc fscanf vfscanf getline getdelim fileno fseek fseeko fgetwc fgetws \
                             fread_unlocked fgets_unlocked fgetc_unlocked getc_unlocked";

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

impl<'a> Library<'a> {
    /// Whether a parameter goes as it is, through any calls, to an undefined function and a position that `is_it` accepts.
    pub(super) fn is_passed_to(
        &self,
        function: Function<'a>,
        parameter: usize,
        is_it: impl Fn(&str, usize, usize) -> bool,
    ) -> bool {
        let (mut pending, mut seen) = (vec![(function, parameter)], BTreeSet::new());
        while let Some((function, parameter)) = pending.pop() {
            if !seen.insert((self.graph.symbol_of(function), parameter)) {
                continue;
            }
            for call in function.definition.nodes().filter_map(Node::expr) {
                let (ExprKind::Call(_, arguments), Some(id)) = (&call.kind, call.callee()) else { continue };
                let callee = self.graph.symbol(function.home, Named::Function(id));
                for (position, argument) in arguments.iter().enumerate() {
                    let Some(place) = argument.loaded() else { continue };
                    match self.graph.function(callee) {
                        _ if function.parameter_of(place) != Some(parameter) => {}
                        Some(callee) => pending.push((callee, position)),
                        None if is_it(self.graph.name(callee), position, arguments.len()) => return true,
                        None => {}
                    }
                }
            }
        }
        false
    }

    pub(super) fn asks_world(&self, reach: &Reach) -> bool {
        self.graph.undefined(reach).any(|name| self.stand_ins.asks(name))
    }

    fn calls_any(&self, reach: &Reach, names: &str) -> bool {
        self.graph.undefined(reach).any(|name| is_among(names, name))
    }

    /// A function that takes a path, and that the world has no model of.
    fn unmodelled_use_of_paths(&self, function: Function<'a>) -> Option<&'a str> {
        let takes_path =
            |name: &&str| libc::find(name).is_some_and(|it| it.role(0) == b'p' || it.role(1) == b'p');
        let reach = self.reaches(function);
        let names = reach.symbols().filter(|&symbol| self.graph.definition(symbol).is_none());
        names.map(|symbol| self.graph.name(symbol)).filter(takes_path).find(|name| !self.stand_ins.has(name))
    }

    fn is_descriptor(&self, function: Function<'a>, parameter: usize, of_type: &Type) -> bool {
        let takes_one = |name: &str, position: usize, _| {
            (position == 0 && is_among(TAKE_A_DESCRIPTOR, name)) || (position == 4 && name == "mmap")
        };
        let is_the_systems =
            |name: &str| self.stand_ins.has(name) || !crate::harness::world::PARTS[0].has(name);
        of_type.number().is_some_and(|number| number.name == "int")
            && self.calls_any(&self.reaches(function), &format!("{TAKE_A_DESCRIPTOR} mmap"))
            && self.is_passed_to(function, parameter, |name, position, count| {
                takes_one(name, position, count) && is_the_systems(name)
            })
    }
}

impl<'a> Planner<'a, '_> {
    /// Opens each parameter that is a descriptor. A path is a string like any other, if the world can follow it.
    pub(super) fn outside_arguments(
        &mut self,
        function: Function<'a>,
        parameters: &[(&str, &Type)],
        shapes: &mut [Option<Shape>],
    ) -> Result<(), Refusal> {
        let library = self.library;
        for (index, (&(name, of_type), shape)) in parameters.iter().zip(shapes).enumerate() {
            if shape.is_none() && library.is_descriptor(function, index, of_type) {
                *shape = Some(self.opened(name, Opened::Descriptor));
            } else if of_type.pointee().is_some_and(Type::is_byte)
                && library.pointer_use(function, index).as_path
                && let Some(call) = library.unmodelled_use_of_paths(function)
            {
                return Err(format!(
                    "opens the path in `{name}`, and disprove has no model of {call}. Check the functions that it hands the contents to"
                ));
            }
        }
        Ok(())
    }

    /// An open stream or descriptor, with the bytes that it will give.
    pub(super) fn opened(&mut self, name: &str, opened: Opened) -> Shape {
        let library = self.library;
        let entry = library.source.function(self.entry).map(|entry| library.reaches(entry));
        // A constructor may keep it for others to read.
        let is_read = opened == Opened::Descriptor
            || !self.is_entry
            || entry.is_none_or(|reach| library.calls_any(&reach, READ_A_STREAM));
        self.has_opened = true;
        self.cap(format!(
            "{name} is open{}",
            if opened == Opened::Stream { ", on a regular file" } else { "" }
        ));
        Shape::Opened(opened, is_read.then(|| self.text(name, false, false)))
    }

    /// `None` when no call of the plan can tell that there is a world.
    pub(super) fn world(&mut self, plan: &Plan) -> Option<World> {
        let library = self.library;
        let reach = library.graph.reach(plan.calls().filter_map(|call| library.graph.find(&call.function)));
        if !self.has_opened && !library.asks_world(&reach) {
            return None;
        }
        let name = "the outside world";
        let event = self.sites.add(Role::Structure, name, &Type::Void, Kind::U8, 0);
        // It leaves nothing out of a proof, which does not get past a call of the world.
        let contents = self.text(name, false, false);
        self.sites.add(Role::Supplied, name, &Type::Void, Kind::U32, 0);
        Some(World {
            sites: event.site..self.sites.count() as u32,
            longest: contents.length.most,
            descriptors_are_files: library.calls_any(&reach, NEED_A_FILE),
        })
    }
}
